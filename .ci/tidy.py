"""Runs clang-tidy on the sources of a build: tidy.py BUILD [PART OF A PATH]..."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def is_united(entry: dict[str, str]) -> bool:
    """Whether it is a unit, made by CMake, that includes several of our files."""
    return Path(entry["file"]).parent.name == "Unity"


def command_for(entry: dict[str, str], build: Path) -> list[str]:
    # GCC 12's std::stable_sort uses a function that it has itself deprecated.
    tidy = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-deprecated-declarations", entry["file"]]
    if is_united(entry):
        tidy += ["--config-file=.clang-tidy", "--checks=-bugprone-suspicious-include"]
    compiler, *flags = shlex.split(entry["command"])
    if Path(compiler).name != "nvcc":
        return [*tidy, "-p", str(build)]
    # clang rejects nvcc's flags, so only the include paths and definitions carry over.
    toolkit = Path(compiler).resolve().parent.parent
    as_cuda = ["-x", "cuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-Wno-unknown-cuda-version", "-std=c++20"]
    return [*tidy, "--", *as_cuda, *(flag for flag in flags if flag.startswith(("-I", "-D")))]


def command_for_example(file: Path) -> list[str]:
    """The examples have builds of their own. Their .cu files are also valid C++."""
    language = ["-std=c99"] if file.suffix == ".c" else ["-x", "c++", "-std=c++20"]
    return ["clang-tidy-22", "--quiet", str(file), "--", *language, "-Iinclude", "-I.", "-isystem/usr/include/opencv4"]


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr, sep="", end="", flush=True)
    return done.returncode == 0


def main() -> int:
    build, wanted = Path(sys.argv[1]).resolve(), sys.argv[2:] or [""]
    commands = [
        command_for(entry, build)
        for entry in json.loads((build / "compile_commands.json").read_text())
        if (is_united(entry) or not Path(entry["file"]).is_relative_to(build))
        and any(part in entry["file"] for part in wanted)
    ]
    examples = [file for file in Path("examples").glob("*/*.c*") if file.suffix in (".c", ".cpp", ".cu")]
    commands += [command_for_example(file) for file in examples if any(part in str(file) for part in wanted)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, commands)).count(False)
    print(f"clang-tidy: {failed} of {len(commands)} units have findings")
    return 1 if failed or not commands else 0


if __name__ == "__main__":
    sys.exit(main())
