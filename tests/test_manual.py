"""Follows each page of the manual as a reader would: in an empty folder, one fenced block after another.

The words after a block's language say what is done with it:

    title="NAME"      save the block as that file
    extends="NAME"    merge this TOML over that config, and give the result to `sim check`
    output            each line must be in what the last block printed, where ... stands for anything
    fails             the command or the check must end with an error
    data="FILE:NAME"  first link these real data files into the folder; the other name is optional
    untested          skip the block

Otherwise `sh` and `python` blocks are run, and `toml` blocks are parsed.
"""

import contextlib
import io
import json
import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
ENVIRONMENT = {
    "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
    "MPLBACKEND": "Agg",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def blocks(page):
    for language, words, text in FENCE.findall(page.read_text()):
        yield language, dict(word.partition("=")[::2] for word in shlex.split(words)), text


def merged(base, fragment):
    if isinstance(base, dict) and isinstance(fragment, dict):
        return base | {key: merged(base.get(key), value) for key, value in fragment.items()}
    return fragment


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return value.isoformat() if hasattr(value, "isoformat") else json.dumps(value)


def shell(commands, fails):
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", commands], capture_output=True, text=True)
    assert done.returncode in ((1, 2) if fails else (0,)), commands + done.stderr
    return done.stdout + done.stderr


def shows(printed, line):
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
    return re.search(pattern, " ".join(printed.split()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_can_follow_the_page(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    printed, variables = "", {}
    for language, marks, text in blocks(page):
        assert marks.keys() <= {"title", "extends", "output", "fails", "data", "untested"}
        if "untested" in marks or ("mpirun" in text and os.environ.get("SIM_MPI") != "ON"):
            continue
        for names in (entry.split(":") for entry in marks.get("data", "").split()):
            Path(names[-1]).symlink_to(request.getfixturevalue("data") / names[0])
        if "title" in marks:
            Path(marks["title"]).write_text(text)
        elif "extends" in marks:
            config = merged(tomllib.loads(Path(marks["extends"]).read_text()), tomllib.loads(text))
            Path("merged.toml").write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in config.items()))
            printed = shell("sim check --config merged.toml", "fails" in marks)
        elif "output" in marks:
            assert [line for line in text.splitlines() if not shows(printed, line)] == [], printed
        elif language == "sh":
            printed = shell(text, "fails" in marks)
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(text, variables)
            printed = stream.getvalue()
        elif language == "toml":
            tomllib.loads(text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_manual_has_every_key(sim):
    manual = " ".join(re.findall(r"`([^`\n]+)`", "".join(page.read_text() for page in ROOT.glob("docs/*.md"))))
    keys = re.findall(r"^  (\w+)", sim("keys").stdout, re.MULTILINE)
    assert len(keys) > 50
    assert [key for key in keys if not re.search(rf"\b{key}\b", manual)] == []


def test_the_config_of_the_readme_runs(sim):
    config = next(text for language, _, text in blocks(ROOT / "README.md") if language == "toml")
    assert sim.run(config)["budget/dye/sources"][-1] == pytest.approx(2000)
