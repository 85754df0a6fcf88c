"""Modules that are built outside the tree, and the test that any module can be put through."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import conftest
import numpy as np
import pytest
from conftest import MINMOD, ROOT, SHIFT, Sim

SWIRL = """
grid = { x = { range = [0, 1], cells = 70 }, y = { range = [0, 1], cells = 40 } }
time = { duration = 0.2, step = 0.002 }
advection.streamfunction = "(sin(pi * x) * sin(pi * y))^2 / pi"
species.c = { initial = "(x < 0.5) * y", diffusivity = 1e-3, background = 0 }
"""
STEEP = """
#include <sim/module/advection.hpp>
struct Superbee { // as the built-in one is called
    static constexpr int radius = 1;
    static constexpr bool keeps_bounds = true;
    static constexpr Key keys[] = {{"lean", 0, "towards the cell that receives"}, {"gain", 1, "of the flux"}};
    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant, Keys<Real> key) {
        return key[1] * (c[0] + key[0] * (1 - courant) * (c[1] - c[0]) / 2);
    }
};
SIM_ADVECTION_MODULE(superbee, Superbee, "upwind, or Lax-Wendroff");
"""


def build(folder, *words, status=0):
    program = Path(conftest.PROGRAM).with_name("sim-module")
    done = subprocess.run([program, *map(str, words)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my plug-ins")
    (folder / "minmod.cu").write_text(MINMOD)
    (folder / "steep.cu").write_text(STEEP)
    build(folder, "--cpu", "minmod.cu")
    build(folder, "--cpu", "steep.cu", ROOT / "tests/modules/fading.cu")
    return folder


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Built-in modules under other names, for both devices: a point module and two with kernels of their own."""
    folder = tmp_path_factory.mktemp("copies")
    for file in ("advection/mc.cu", "diffusion/implicit.cu", "diffusion/row_sweep.cu"):
        text = (ROOT / "modules" / file).read_text()
        (folder / Path(file).name).write_text(re.sub(r"(_MODULE\()(\w+)", r"\1my_\2", text))
    report = ("-Xcompiler=" if os.environ.get("SIM_CUDA") == "ON" else "") + "-fopt-info-vec-optimized"
    loops = build(folder, "mc.cu", "implicit.cu", "row_sweep.cu", "--output", "copies.so", "--", report)
    (folder / "loops.txt").write_text(loops)
    return folder / "copies.so"


def test_a_chain_of_min_and_max_is_vectorised_on_the_cpu(copies):
    lines = (ROOT / "core/kernels/cpu/sweep_rows.hpp").read_text().splitlines()
    (loop,) = (number for number, line in enumerate(lines, 1) if "compute(i, false)" in line)
    assert re.search(
        rf"sweep_rows.hpp:{loop}:.*loop vectorized using 32 byte", copies.with_name("loops.txt").read_text()
    )


def test_a_plugin_is_found_from_its_config(sim, plugins):
    shutil.copytree(plugins, sim.folder / "case")
    (sim.folder / "case/run.toml").write_text(SHIFT + "run.plugins = ['minmod.so']")
    assert "advection minmod from case/minmod.so" in sim("--config", "case/run.toml").stdout
    assert list(sim.result()["c"][-1, 1:3]) == pytest.approx([0.875, 2])
    assert "from case/minmod.so" in sim("modules", "--config", "case/run.toml").stdout
    assert "minmod" not in sim("modules").stdout


def test_a_plugin_replaces_a_built_in_module_for_its_own_run_alone(sim, plugins):
    words = [*sim.words_for(SHIFT, ["advection.module=superbee"]), "--quiet"]
    said = sim(*words, "--plugin", plugins / "steep.so").stderr
    assert re.search(r"steep.so replaces the built-in advection module 'superbee'", said)
    assert list(sim.result()["c"][-1, 1:3]) == pytest.approx([1, 2])

    lists = f"run.plugins=['{plugins}/steep.so'],[]"
    table = sim("compare", *words[:-1], "--vary", lists, "--json").stdout
    assert float(re.findall(r'"difference": ([\d.e-]+)', table)[1]) > 0.01


def test_a_reaction_module_comes_from_a_plugin_too(sim, plugins):
    settings = [f"run.plugins='{plugins}/steep.so'", "advection={}", "reaction={ module = 'fading', fading.rate = 2 }"]
    assert sim.run(SHIFT, *settings)["c"][-1, 0] == pytest.approx(0.5 * np.exp(-1), rel=1e-5)


def test_a_module_adds_to_the_formulas_with_any_of_its_functions(sim):
    text = (ROOT / "tests/modules/fading.cu").read_text()
    roundabout = "max(expm1(log1p(exp2(log2(cbrt(c[s] * c[s] * c[s]))))), 0.0)"
    (sim.folder / "fading.cu").write_text(text.replace("* c[s]", "* " + roundabout))
    build(sim.folder, "--cpu", "fading.cu")
    reaction = "reaction={ module = 'fading', fading.rate = 2, integrator = 'rosenbrock' }"
    result = sim.run(SHIFT, "run.plugins=fading.so", "advection={}", reaction, "species.c.rate=-4 * c")
    assert result["c"][-1, 0] == pytest.approx(0.5 * np.exp(-3), rel=1e-5)


def test_the_test_finds_a_radius_that_is_too_small(sim):
    (sim.folder / "minmod.cu").write_text(MINMOD.replace("radius = 2", "radius = 1"))
    build(sim.folder, "--cpu", "minmod.cu")
    found = verdicts(sim, "minmod", "--plugin", "minmod.so", status=1)
    assert found["radius"] == ("FAILED", "it reads c[-1], past its radius of 1")


def test_the_kernel_module_of_the_manual_passes_the_test(sim):
    (sim.folder / "plain.cu").write_text(
        re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/modules.md").read_text(), re.DOTALL)[2]
    )
    build(sim.folder, "--cpu", "plain.cu")
    assert verdicts(sim, "plain", "--plugin", "plain.so")["order"][1].startswith("2.0")


def test_a_definition_reaches_a_reaction_and_a_moved_plugin_resumes(sim):
    text = (ROOT / "tests/modules/fading.cu").read_text()
    (sim.folder / "fading.cu").write_text("#ifndef K\n#define K 1\n#endif\n" + text.replace("cell.key(0)", "K"))
    build(sim.folder, "--cpu", "fading.cu", "--", "-DK=3")
    words = sim.words_for(SHIFT, ["advection={}", "reaction.module=fading"])
    sim(*words, "--plugin", "fading.so")
    (sim.folder / "moved").mkdir()
    sim(
        *words,
        "--plugin",
        shutil.move(sim.folder / "fading.so", sim.folder / "moved"),
        "--resume",
        "--set=time.duration=1",
    )
    assert list(sim.result()["c"][:, 0]) == pytest.approx(0.5 * np.exp([0, -1.5, -3]), rel=1e-5)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_copy_of_a_built_in_module_gives_its_bits(sim, copies, device):
    if device == "gpu" and "device   gpu" not in sim("check", *sim.words_for(SWIRL)).stdout:
        pytest.skip("there is no GPU")
    ways = [("global", "sync"), ("fused", "async")] + [("texture", "graph"), ("shared", "async")] * (device == "gpu")
    for diffusion in ["implicit"] + ["row_sweep"] * (device == "gpu"):
        built_in = sim.run(SWIRL, f"run.device={device}", "run.strategy=global", f"diffusion.module={diffusion}")["c"]
        assert np.abs(built_in[-1] - built_in[0]).max() > 0.5
        for strategy, launch in ways:
            own = [f"run.plugins=['{copies}']", "advection.module=my_mc", f"diffusion.module=my_{diffusion}"]
            result = sim.run(SWIRL, *own, f"run.device={device}", f"run.strategy={strategy}", f"run.launch={launch}")
            assert np.array_equal(result["c"], built_in)


def test_a_plugin_without_cuda_keeps_a_run_on_the_cpu(sim, plugins):
    setting = f"run.plugins=['{plugins}/minmod.so']"
    sim.run(SHIFT, setting)
    assert "minmod.so was built without CUDA" in sim.printed
    assert "minmod.so was built without CUDA" in sim.refusal(SHIFT, setting, "run.device=gpu")


def test_what_is_no_plugin_of_this_version_is_refused(sim, plugins):
    own = (plugins / "minmod.so").read_bytes()
    (sim.folder / "earlier.so").write_bytes(own.replace(b"sim module API 10\0", b"sim module API 9\0\0"))
    (sim.folder / "twin.so").write_bytes(own)
    shutil.copy("/bin/true", sim.folder / "other.so")
    for files, cause in [
        (["earlier.so"], "earlier.so was built for version 9 of the module API, and this sim has version 10"),
        (["other.so"], "other.so is no plug-in of sim"),
        ([str(plugins / "minmod.cu")], "`sim-module FILE.cu` builds one"),
        (["absent.so"], "absent.so does not exist"),
        (["twin.so", str(plugins / "minmod.so")], "both hold the advection module 'minmod'"),
    ]:
        assert cause in sim.refusal(SHIFT, f"run.plugins={files}")


@pytest.mark.parametrize("device", [["--cpu"], []])
def test_a_compiler_error_has_its_file_and_line(tmp_path, device):
    (tmp_path / "typo.cu").write_text(MINMOD.replace("const Real behind", "const Rael behind"))
    line = MINMOD[: MINMOD.index("const Real behind")].count("\n") + 1
    done = subprocess.run(
        [Path(conftest.PROGRAM).with_name("sim-module"), *device, "typo.cu"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert re.search(rf"^{tmp_path}/typo.cu:{line}:(\d+:)? error", done.stderr, re.MULTILINE)
    assert os.listdir(tmp_path) == ["typo.cu"]


def verdicts(sim, name, *words, status=0):
    printed = sim("modules", "--test", name, *words, status=status).stdout
    return {check.strip(): (verdict, text) for verdict, check, text in re.findall(r"  (\w+) +(.{14}) (.*)", printed)}


@pytest.mark.parametrize(("name", "order"), [("upwind", 1), ("weno5", 5), ("mpdata", 2), ("implicit", 2), ("npz", 4)])
def test_the_test_finds_the_known_orders(sim, name, order):
    found = verdicts(sim, name)
    assert found["conservation"][0] == found["strategies"][0] == "ok"
    assert float(found["order"][1].split(":")[0]) == pytest.approx(order, rel=0.15)


@pytest.mark.parametrize(
    ("setting", "failed"),
    [("lean=0", set()), ("lean=1", {"bounds"}), ("gain=0.5", {"order", "uniform field", "bounds"})],
)
def test_the_test_finds_what_is_wrong(tmp_path, plugins, setting, failed):
    words = ["--plugin", plugins / "steep.so", "--set", f"advection.superbee.{setting}"]
    found = verdicts(Sim(tmp_path), "superbee", *words, status=1 if failed else 0)
    assert {check for check, (verdict, _) in found.items() if verdict == "FAILED"} == failed


@pytest.mark.parametrize(("name", "order"), [("porous", 2), ("burgers", 1)])
def test_the_test_accepts_a_module_that_is_not_linear(sim, name, order):
    build(sim.folder, "--cpu", ROOT / f"tests/modules/{name}.cu")
    verdict, text = verdicts(sim, name, "--plugin", f"{name}.so")["order"]
    assert verdict == "ok"
    assert "is not linear" in text
    assert float(text.split(":")[0]) == pytest.approx(order, rel=0.2)


@pytest.mark.parametrize("command", [[], ["sweep", "--vary", "time.courant=0.5,0.6"]])
def test_a_run_is_not_resumed_with_a_plugin_that_has_changed(sim, plugins, command):
    shutil.copy(plugins / "minmod.so", sim.folder)
    words = [*command, *sim.words_for(SHIFT + "run.plugins = ['minmod.so']")]
    sim(*words)
    sim(*words, "--resume")
    with (sim.folder / "minmod.so").open("ab") as plugin:
        plugin.write(b"built again")
    assert re.search("plug-in.* changed", sim(*words, "--resume", status=2).stderr)
