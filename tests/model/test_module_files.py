"""What a change to one file builds again, in a copy of the tree."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import conftest
import pytest
from conftest import MINMOD, ROOT, SHIFT


def compiled(build, *targets, dry=False):
    command = ["ninja", "-C", build, "-j", str(os.cpu_count()), *targets]
    if dry:  # CMake first looks for new files, and a dry run would end there
        shutil.copy(build / "build.ninja", build / "dry.ninja")
        command += ["-n", "-f", "dry.ninja"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return set(re.findall(r"Building (?:\w+ object|LTO IR of) .*?(\w+\.(?:cu|cpp|cxx))", done.stdout))


def rebuilt_after(header, tree, build, *targets):
    """Returns what a change of a header would build, and the units that include it."""
    name = header.removeprefix("include/")
    files = [file for part in ("core", "modules") for file in (tree / part).rglob("*.c*")]
    includers = [file for file in files if re.search(f'#include [<"]{name}', file.read_text())]
    assert includers
    before = (tree / header).stat()
    (tree / header).touch()
    rebuilt = compiled(build, *targets, dry=True)
    os.utime(tree / header, ns=(before.st_atime_ns, before.st_mtime_ns))
    units = {each.name if each.suffix == ".cu" else f"unity_core_{each.parent.name}_cxx.cxx" for each in includers}
    return rebuilt, units


def test_a_module_builds_its_own_object_and_ir_alone(tmp_path):
    tree, build = tmp_path / "a tree", tmp_path / "build"
    for part in ("app", "cmake", "configs", "core", "gis", "include", "modules", "textures"):
        shutil.copytree(ROOT / part, tree / part)
    shutil.copy(ROOT / "CMakeLists.txt", tree)
    for module in tree.glob("modules/*/*.cu"):  # the others would only make the build longer
        if module.stem not in ("explicit", "formula"):
            module.unlink()
    quick = ["-DCMAKE_BUILD_TYPE=None", "-DSIM_TESTS=OFF", "-DSIM_INSTALL=OFF", "-DSIM_GRAPHICS=OFF"]
    quick += [f"-DSIM_CUDA={os.environ.get('SIM_CUDA', 'OFF')}", "-DCMAKE_CUDA_ARCHITECTURES=75"]
    subprocess.run(["cmake", "-GNinja", "-S", tree, "-B", build, *quick], check=True)
    assert compiled(build, "sim_modules") == {"explicit.cu", "formula.cu"}

    module = tree / "modules/advection/minmod.cu"
    module.write_text(MINMOD)
    assert compiled(build, "sim_modules") == {"minmod.cu"}
    module.touch()
    assert compiled(build, "sim_modules", dry=True) == {"minmod.cu"}
    module.unlink()
    assert compiled(build, "sim_modules") == set()
    assert rebuilt_after("include/sim/module/diffusion.hpp", tree, build, "sim_modules")[0] == {"explicit.cu"}


def test_a_module_file_is_all_that_changes_in_a_whole_build(sim, monkeypatch):
    """A whole build takes minutes, so this changes the one that .ci/packages has fetched and has finished with."""
    if "SIM_SPARE_BUILD" not in os.environ:
        pytest.skip(".ci/packages runs this")
    build = Path(os.environ["SIM_SPARE_BUILD"])
    tree = build / "_deps/sim-src"
    monkeypatch.setattr(conftest, "PROGRAM", build / "_deps/sim-build/bin/sim")
    assert compiled(build) == set()
    assert "unknown advection module 'minmod'" in sim.refusal(SHIFT)

    # Half a cell's shift is exact for a line under a second-order scheme. Upwind differs only at its foot.
    module = tree / "modules/advection/minmod.cu"
    module.write_text(MINMOD)
    assert compiled(build) == {"minmod.cu"}
    assert list(sim.run(SHIFT)["c"][-1, 1:3]) == pytest.approx([0.875, 2])

    module.write_text(MINMOD.replace("minmod(behind, ahead)", "0 * minmod(behind, ahead)"))
    assert compiled(build) == {"minmod.cu"}
    assert list(sim.run(SHIFT)["c"][-1, 1:3]) == pytest.approx([1, 2])

    module.unlink()
    assert compiled(build) == set()
    assert "unknown advection module 'minmod'" in sim.refusal(SHIFT)

    # The second of these is also kept in the program as text.
    for header in ("include/sim/module/diffusion.hpp", "include/sim/module/reaction.hpp", "core/io/classic.hpp"):
        rebuilt, includers = rebuilt_after(header, tree, build)
        assert rebuilt == includers | ({"embedded_headers.cpp"} if "reaction" in header else set())

    subprocess.run(["cmake", build, "-DSIM_GRAPHICS=OFF"], check=True)
    compiled(build)
    plain = sim.words_for(SHIFT.replace("minmod", "mc") + "graphics.colormap = 'magma'")
    assert "this build has no graphics module" in sim(*plain, "--frames", "frames", "--overwrite", status=2).stderr
    sim(*plain, "--overwrite")
