"""MICM's files, beside MICM itself."""

import csv
import json
import subprocess
from math import exp
from pathlib import Path

import pytest
from conftest import ROOT, figure

ORACLE = [ROOT / "build/oracles/bin/python", ROOT / "tests/support/with_musica.py"]
BOX = """
grid.x = { range = [0, 1], cells = 1 }
time.duration = 600
reaction = { mechanism = "mechanism.json", conditions = "conditions.csv" }
"""
AIR = {"ENV.temperature": 270.0, "ENV.pressure": 8e4}
SURFACE = ("effective radius [m]", "particle number concentration [# m-3]")
MOLECULES = 6.02214076e17  # in a cm3, for one mol/m3

# Each law takes about half of a gas of its own in ten minutes. The numbers are those of version 1.
FALLOFF = {"k0_B": -2.1, "k0_C": 40, "kinf_B": 0.7, "kinf_C": -30, "Fc": 0.5, "N": 1.3}
LAWS = [
    {"type": "ARRHENIUS", "A": 2e-3, "B": -1.5, "C": -200, "D": 280, "E": 2e-6},
    {"type": "ARRHENIUS", "A": 2e-3, "Ea": 3e-21},
    {"type": "TROE", "k0_A": 1e-4, "kinf_A": 4e-3, **FALLOFF},
    {"type": "TERNARY_CHEMICAL_ACTIVATION", "k0_A": 3e-3, "kinf_A": 0.1, **FALLOFF},
    {"type": "TUNNELING", "A": 2e-3, "B": 300, "C": 1e7},
    {"type": "BRANCHED_NO_RO2", "X": 2e-3, "Y": 150, "a0": 0.2, "n": 6},
    {"type": "PHOTOLYSIS", "name": "light", "scaling factor": 2},
    {"type": "USER_DEFINED", "name": "mine", "scaling factor": 3},
    {"type": "FIRST_ORDER_LOSS", "name": "rain", "scaling factor": 4},
    {"type": "EMISSION", "name": "cars", "scaling factor": 5},
    {"type": "SURFACE", "name": "dust", "reaction probability": 0.02},
]
LATER_LAWS = [
    {"type": "TAYLOR_SERIES", "A": 1e-3, "B": 1, "C": 20, "taylor coefficients": [1.2]},
    {
        "type": "TERNARY_CHEMICAL_ACTIVATION_JPL19",
        "k0_A": 3e-5,
        "kinf_A": 4e-3,
        "kint_A": 5e-4,
        "kint_C": -65,
        **FALLOFF,
    },
]
RATES = {"PHOTO.light": 5e-4, "USER.mine": 4e-4, "LOSS.rain": 3e-4, "EMIS.cars": 1e-4}
RATES |= {f"SURF.dust.{SURFACE[0]}": 1e-6, f"SURF.dust.{SURFACE[1]}": 1e8}


@pytest.fixture
def configs():
    if not ORACLE[0].exists():
        pytest.skip("musica is not installed; ./dev test installs it")
    return Path(subprocess.check_output(ORACLE, text=True).strip())


def write_conditions(sim, conditions):
    (sim.folder / "conditions.csv").write_text("".join(f"{name},{value}\n" for name, value in conditions.items()))


def error_beside_micm(sim, mechanism, conditions, *settings, trace=0):
    request = sim.folder / "request.json"
    request.write_text(json.dumps({"mechanism": str(mechanism), "conditions": conditions, "seconds": 600}))
    known = json.loads(subprocess.check_output([*ORACLE, request]))
    result = sim.run(BOX, f"reaction.mechanism={mechanism}", *settings)
    errors = [abs(result[name][-1, 0] / value - 1) for name, value in known.items() if value > trace and name != "M"]
    assert len(errors) > len(known) / 3
    return max(errors)


def version_1(laws):
    """Each law turns its own gas A and the common gas B into its own C."""
    names = ["B", *(f"{kind}{n}" for n in range(len(laws)) for kind in "ACD")]
    reactions = []
    for n, law in enumerate(laws):
        a, b, c, d = ({"species name": name} for name in (f"A{n}", "B", f"C{n}", f"D{n}"))
        sides = {
            "BRANCHED_NO_RO2": {"reactants": [a, b], "alkoxy products": [c], "nitrate products": [d]},
            "PHOTOLYSIS": {"reactants": [a], "products": [c | {"coefficient": 0.7}]},
            "FIRST_ORDER_LOSS": {"reactants": [a]},
            "EMISSION": {"products": [c]},
            "SURFACE": {"gas-phase species": f"A{n}", "gas-phase products": [c]},
        }
        reactions.append(law | sides.get(law["type"], {"reactants": [a, b], "products": [c, d]}) | {"gas phase": "gas"})
    return {
        "version": "1.4.0",
        "species": [{"name": name, "molecular weight [kg mol-1]": 0.05} for name in names],
        "phases": [
            {"name": "gas", "species": [{"name": name, "diffusion coefficient [m2 s-1]": 1e-5} for name in names]}
        ],
        "reactions": reactions,
    }


def version_0(laws):
    """The same, with constants for molecules/cm3."""
    newer = version_1(laws)
    species = [one | {"type": "CHEM_SPEC", "diffusion coefficient [m2 s-1]": 1e-5} for one in newer["species"]]
    reactions = []
    for reaction in newer["reactions"]:
        kind, older = reaction["type"], {}
        powers = {"A": 1, "X": 1, "k0_A": 2, "kinf_A": 1} if kind != "TERNARY_CHEMICAL_ACTIVATION" else {"k0_A": 1}
        for key, value in reaction.items():
            if isinstance(value, list):
                older[key] = {
                    one["species name"]: {"yield": one["coefficient"]} if len(one) > 1 else {} for one in value
                }
            elif key != "gas phase":
                renamed = {"name": "MUSICA name", "gas-phase species": "gas-phase reactant"}.get(key, key)
                older[renamed] = value / MOLECULES ** powers[key] if key in powers else value
        if kind in ("EMISSION", "FIRST_ORDER_LOSS"):
            older["species"] = next(iter(older.pop("products" if kind == "EMISSION" else "reactants")))
        reactions.append(older | {"type": "BRANCHED" if kind == "BRANCHED_NO_RO2" else kind})
    return {"camp-data": [*species, {"type": "MECHANISM", "name": "all", "reactions": reactions}]}


def mixture(laws):
    return AIR | RATES | {"CONC.B": 3.0} | {f"CONC.A{n}": 0.5 for n in range(len(laws))}


@pytest.mark.usefixtures("configs")
@pytest.mark.parametrize("version", [0, 1])
def test_every_law_is_that_of_micm(sim, version):
    # In version 0, musica 0.17 converts the constants of a chemical activation as if it had one more reactant.
    laws = [*LAWS, *LATER_LAWS] if version == 1 else [law for law in LAWS if "TERNARY" not in law["type"]]
    (sim.folder / "all.json").write_text(json.dumps([version_0, version_1][version](laws), indent="\t"))
    (sim.folder / "config.json").write_text('{"camp-files": ["all.json"]}')
    write_conditions(sim, mixture(laws))
    assert error_beside_micm(sim, sim.folder / ["config.json", "all.json"][version], mixture(laws)) < 1e-5
    left = [sim.result()[f"A{n}"][-1, 0] for n, law in enumerate(laws) if law["type"] != "EMISSION"]
    assert 0.01 < min(left) < max(left) < 0.45


def test_both_versions_of_the_format_mean_the_same(sim):
    write_conditions(sim, mixture(LAWS))
    found = []
    for version in (version_0, version_1):
        (sim.folder / "mechanism.json").write_text(json.dumps(version(LAWS)))
        with sim.run(BOX) as result:
            found.append([result[f"A{n}"][-1, 0] for n in range(len(LAWS))])
    assert found[0] == pytest.approx(found[1], rel=1e-6)


def test_a_taylor_series_has_all_its_terms(sim):
    """MICM documents them all, though musica 0.17 takes only the first."""
    law = {"type": "TAYLOR_SERIES", "A": 1e-3, "taylor coefficients": [0.5, 3e-3, -2e-6], "reactants": ["A"]}
    mechanism = {"version": "1.0.0", "species": [{"name": "A"}], "reactions": [law]}
    (sim.folder / "mechanism.json").write_text(json.dumps(mechanism))
    write_conditions(sim, AIR | {"CONC.A": 1})
    assert sim.run(BOX)["A"][-1, 0] == pytest.approx(exp(-0.6 * (0.5 + 3e-3 * 270 - 2e-6 * 270**2)))


@pytest.mark.parametrize(
    ("title", "file"), [("TS1", "v1/ts1/ts1.json"), ("Carbon Bond 5", "v0/carbon_bond_5/config.json")]
)
def test_a_published_mechanism_runs_as_in_micm(sim, configs, title, file):
    table = (configs / file).with_name("initial_conditions.csv")
    conditions = {}
    for name, *values in csv.reader(table.read_text().splitlines()):
        keys = [f"{name}.{part}" for part in SURFACE] if len(values) == 2 else [name]
        conditions |= dict(zip(keys, map(float, values), strict=True))
    # Carbon Bond 5 does not mark M as the third body, so MICM needs its value.
    conditions["CONC.M"] = conditions["ENV.pressure"] / 8.31446261815324 / conditions["ENV.temperature"]
    settings = [f"reaction.conditions={table}", "reaction.rates={ '*' = 0 }"]
    error = error_beside_micm(sim, configs / file, conditions, *settings, trace=1e-22)
    figure(f"{title} from MICM's files, for ten minutes", "computed (MICM, from musica)", f"{error:.1e}", "Mechanisms")
    assert error < 1e-4


DECAY = """
version: 1.0.0
species: [{name: A}, {name: B}, {name: M, is third body: true}]
reactions:
  - type: PHOTOLYSIS
    name: A->B
    reactants: [{species name: A}]
    products: [{species name: B}]
  - {type: ARRHENIUS, A: 0, reactants: [B, M], products: [A]}
"""
YAML = "reaction.mechanism=mechanism.yaml"
HALVED = 0.693147180560 / 600


@pytest.mark.parametrize(
    "table",
    [
        f"CONC.A,2\nPHOTO.A->B,{HALVED}\nENV.temperature,270\nENV.pressure,8e4\n",
        f"\ufeffMy run\r\n\r\nconc.A;2,0\r\nPHOTO.A->B;{HALVED}\r\nENV.Temperature;270\r\nENV.pressure;8e4".replace(
            "0.0", "0,0"
        ),
        f"time.s,CONC.A [mmol m-3],PHOTO.A->B.s-1,ENV.temperature.K,ENV.pressure [hPa]\n0,2000,{HALVED},270,800\n",
    ],
    ids=["rows", "spreadsheet", "columns"],
)
def test_conditions_are_read_as_they_are_saved(sim, table):
    (sim.folder / "mechanism.yaml").write_text(DECAY)
    (sim.folder / "conditions.csv").write_text(table)
    assert sim.run(BOX, YAML)["A"][-1, 0] == pytest.approx(1)


def test_the_config_gives_and_scales_open_rates(sim):
    (sim.folder / "mechanism.yaml").write_text(DECAY)
    write_conditions(sim, AIR | {"CONC.A": 2})
    assert "1 rate open, which nothing gives: PHOTO.A->B" in sim.refusal(BOX, YAML)
    assert "did you mean 'A->B'?" in sim.refusal(BOX, YAML, "reaction.rates={ 'A-B' = 1, '*' = 0 }")
    for rates in (f"{{ 'A->B' = {HALVED} }}", f"{{ PHOTO.'A->B' = '{60 * HALVED} / minute' }}"):
        assert sim.run(BOX, YAML, f"reaction.rates={rates}")["A"][-1, 0] == pytest.approx(1)

    write_conditions(sim, AIR | {"CONC.A": 2, "PHOTO.A->B": HALVED})
    assert sim.run(BOX, YAML, "reaction.sun=4 * t / 600")["A"][-1, 0] == pytest.approx(0.5, rel=1e-5)
    in_ppb = sim.run(BOX, YAML, "grid.density=1.2")["A"][-1, 0]
    assert in_ppb == pytest.approx(1e9 / (8e4 / 8.314462618 / 270))
    assert sim.run(BOX, YAML, "reaction.temperature=300")["A"][-1, 0] == pytest.approx(270 / 300)


def test_only_its_own_row_gives_a_rate(sim):
    (sim.folder / "mechanism.yaml").write_text(DECAY.replace("A->B", "O2"))
    write_conditions(sim, AIR | {"CONC.A": 2, "PHOTO.O2": HALVED, "PHOTO.O3": 1})
    assert sim.run(BOX, YAML, "parameters.O2=8")["A"][-1, 0] == pytest.approx(1)
    assert "no reaction uses PHOTO.O3" in sim.warned


@pytest.mark.parametrize(
    ("old", "new", "place", "cause"),
    [
        ("A: 0,", "A: fast,", ":9:", "'A' must be a finite number"),
        ("A: 0,", "AA: 0,", ":9:", "unknown key 'AA'"),
        ("[B, M]", "[B, N]", ":9:", "the species 'N' is not defined"),
        ("type: ARRHENIUS", "type: HL_PHASE_TRANSFER", ":9:", "no reaction of the type 'HL_PHASE_TRANSFER'"),
        ("{species name: A}", "{species name: A, coefficient: 0.5}", ":5:", "must be a whole number"),
        ("{name: B}", "{name: A}", ":3:", "defined twice"),
        ("[A]}", "[A}", ":9:", "not valid JSON or YAML"),
        ("1.0.0", "2.0.0", ":2:", "versions 0 and 1"),
    ],
)
def test_a_malformed_file_gets_its_line_and_cause(sim, old, new, place, cause):
    (sim.folder / "mechanism.yaml").write_text(DECAY.replace(old, new))
    write_conditions(sim, AIR | {"PHOTO.A->B": 1})
    message = sim.refusal(BOX, YAML)
    assert "mechanism.yaml" + place in message
    assert cause in message


def test_a_constant_of_the_user_is_converted_from_its_units(sim):
    law = {"type": "USER_DEFINED", "name": "k.1", "reactants": ["A", "B"]}
    mechanism = {"version": "1.0.0", "species": [{"name": "A"}, {"name": "B"}], "reactions": [law]}
    (sim.folder / "mechanism.json").write_text(json.dumps(mechanism))
    start = "# equal amounts; no air\nCONC.A,1e-6\nCONC.B,1e-6\n"
    left = pytest.approx(1e-6 / (1 + 600 * 1e-15 * MOLECULES * 1e-6), rel=1e-5)
    for row in ("USER.k.1,602.214", "USER.k.1 [cm3 molecule-1 s-1],1e-15"):
        (sim.folder / "conditions.csv").write_text(start + row)
        assert sim.run(BOX)["A"][-1, 0] == left
    (sim.folder / "conditions.csv").write_text(start)
    assert sim.run(BOX, "reaction.rates={ '*' = '1e-15 cm3 molecule-1 s-1' }")["A"][-1, 0] == left
    assert "m3 mol-1 s-1" in sim.refusal(BOX, "reaction.rates={ '*' = '1e-15 cm3/s' }")
