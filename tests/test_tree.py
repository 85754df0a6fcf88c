"""The layers of the code, and the manual's agreement with the program."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT


@pytest.mark.parametrize(
    ("folder", "may_include"),
    [
        ("app", ("sim/",)),
        ("core", ("core/", "sim/", "textures/")),
        ("textures", ("textures/",)),
        ("modules", ("sim/module/", "textures/")),
    ],
)
def test_a_layer_includes_only_what_it_may(folder, may_include):
    ours = r'#include [<"]((?:app|core|modules|sim|tests|textures)/[^>"]+)'
    used = {name for file in (ROOT / folder).rglob("*.*") for name in re.findall(ours, file.read_text())}
    assert used
    assert [name for name in used if not name.startswith(may_include)] == []


def test_the_manual_has_every_key(sim):
    manual = " ".join(re.findall(r"`([^`\n]+)`", "".join(page.read_text() for page in ROOT.glob("docs/*.md"))))
    keys = re.findall(r"^  (\w+)", sim("keys").stdout, re.MULTILINE)
    assert len(keys) > 50
    assert [key for key in keys if not re.search(rf"\b{key}\b", manual)] == []


def test_the_config_of_the_readme_runs(sim):
    config = re.search(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert sim.run(config)["budget/dye/sources"][-1] == pytest.approx(2000)


def test_an_editor_can_open_the_build():
    presets = subprocess.check_output(["cmake", "--list-presets"], cwd=ROOT, text=True)
    assert re.findall(r'^  "(\w+)"', presets, re.MULTILINE) == ["default", "cpu", "debug"]
    if not shutil.which("clangd-22"):
        pytest.skip("there is no clangd-22")
    build = Path(PROGRAM).parent.parent
    for file in ("modules/advection/mc.cu", "modules/diffusion/row_sweep.cu"):
        command = ["clangd-22", f"--compile-commands-dir={build}", f"--check={ROOT / file}", "--check-locations=false"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "Compile command from CDB" in done.stderr
        assert done.returncode == 0, done.stderr


def test_a_package_has_machine_code_for_every_gpu_in_use(tmp_path, monkeypatch):
    if os.environ.get("SIM_CUDA") != "ON":
        pytest.skip("this build has no CUDA")
    monkeypatch.delenv("CUDAARCHS", raising=False)
    subprocess.run(["cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, "-DSIM_TESTS=OFF"], check=True)
    listing = subprocess.check_output(["ninja", "-v", "-C", tmp_path, "sim_textures"], text=True)
    assert set(re.findall(r"sm_(\d+)", listing)) == {"75", "80", "90", "100", "120"}
