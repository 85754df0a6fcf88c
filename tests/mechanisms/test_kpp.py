"""KPP's files."""

import tomllib
from math import exp, log10

import numpy as np
import pytest
from conftest import figure
from scipy.integrate import solve_ivp

BOX = """
grid.x = { range = [0, 1], cells = 1 }
time.duration = 1
reaction.mechanism = "m.def"
"""
T, M = 280, 2.4e19


def write(sim, equations, more="", declared="A = IGNORE; B = IGNORE;"):
    text = f"#INCLUDE atoms.kpp\n#DEFVAR\n{declared}\n#EQUATIONS\n{equations}\n{more}\n"
    (sim.folder / "m.def").write_text(text)


def troe(low, high, broadening, width=1):
    return low / (1 + low / high) * broadening ** (1 / (1 + (log10(low / high) / width) ** 2))


def test_the_standard_laws_and_the_spellings_of_fortran_and_c(sim):
    third = 3e-20 * exp(-30 / T) * M
    low, high = 4e-20 * (300 / T) ** 2 * M, 1.5 * (300 / T) ** 0.5
    laws = {
        "ARR(2.0, 300.0, -1.5)": 2 * exp(-300 / T) * (T / 300) ** -1.5,
        "ARR_abc(2.0e0, 300.d0, -1.5_dp)": 2 * exp(-300 / T) * (T / 300) ** -1.5,
        "arr_ab(2., - 30.0)": 2 * exp(30 / T),
        "ARR_ac(.5, 2)": 0.5 * (T / 300) ** 2,
        "ARR2(2, -300)": 2 * exp(-300 / T),
        "EP2(0.1, 10, 2, 20, 3D-20, 30)": 0.1 * exp(-10 / T) + third / (1 + third / (2 * exp(-20 / T))),
        "EP3(0.1, 10, 3E-20, 30)": 0.1 * exp(-10 / T) + third,
        "FALL(4e-20, 0, -2, 1.5, 0, -0.5, 0.6)": troe(low, high, 0.6),
        "k_3rd(temp, cair, 4e-20, 2., 1.5, 0.5, 0.6)": troe(low, high, 0.6),
        "k_3rd_iupac(TEMP, M, 4e-20, 2., 1.5, 0.5, 0.4)": troe(low, high, 0.4, 0.75 - 1.27 * log10(0.4)),
        "k_arr(0.5, 400., temp)": 0.5 * exp(400 * (1 / T - 3.354e-3)),
        "DEXP(-1.0D0) * (Temp/300)**(-2) + &\n DBLE(0.1)": exp(-1) * (T / 300) ** -2 + 0.1,
        "pow(C[ind_F] / 4e6, 2) + C(ind_f) * 1e-7 { a comment }": 0.25 + 0.2,
        "mine(TEMP) * j_light": 0.28 * 2,
    }
    equations = "\n".join(f"<R{n}> A{n} = PROD : {law} ;" for n, law in enumerate(laws))
    values = "#DEFFIX F = IGNORE; #INITVALUES CFACTOR = 2.4e13; VAR_SPEC = 1e-3; F = 2e6 / CFACTOR;"
    write(sim, equations, values, "".join(f"A{n} = IGNORE;" for n in range(len(laws))))
    own = ["functions.mine={ of = ['k'], value = 'k / 1000' }", "parameters.J_light=120 / minute"]
    result = sim.run(BOX, f"reaction.temperature={T - 273.15} degC", *own)
    for n, (law, constant) in enumerate(laws.items()):
        assert result[f"A{n}"][-1, 0] == pytest.approx(2.4e10 * exp(-constant), rel=1e-9), law


def largest_error(found, known, trace):
    return max(
        np.max(abs(found[name][1:, 0] - values[1:])) / max(values)
        for name, values in known.items()
        if max(values) > trace
    )


def test_saprc_99_is_the_mechanism_that_was_written_out(sim, models):
    written = (models / "kpp/saprc99_by_hand.toml").read_text()
    tables = tomllib.loads(written)
    with sim.run(written, "time.duration=24 h") as result:
        known = {name: result[name][:, 0] for name in tables["species"]}
    config = f"""
        grid.x = {{ range = [0, 1], cells = 1 }}
        time = {{ start = "12 h", duration = "24 h" }}
        output.every = "1 h"
        reaction.mechanism = "{models / "kpp/saprc99.eqn"}"
        parameters = {{ TEMP = 300, AIR = 2.4476e19, O2 = 5.115484e18, H2O = "20000 ppm", H2 = 0, CH4 = "1 ppm" }}
    """
    config += "".join(f"species.{name}.initial = {own['initial']}\n" for name, own in tables["species"].items())
    error = largest_error(sim.run(config), known, 1)
    figure(
        "SAPRC-99 from KPP's files, for a day", "computed (its equations, written out)", f"{error:.1e}", "Mechanisms"
    )
    assert error < 1e-5


def test_the_small_stratosphere_follows_the_day_of_kpp(sim, models):
    start = {"O1D": 99.06, "O": 6.624e8, "O3": 5.326e11, "NO": 8.725e8, "NO2": 2.24e8}
    o2, air = 1.697e16, 8.12e16

    def rates(t, c):
        o1d, o, o3, no, no2 = c
        share = (t / 3600 % 24 - 12) / 7.5
        sun = (1 + np.cos(np.pi * share**2)) / 2 if abs(share) < 1 else 0
        r = [2.643e-10 * sun**3 * o2, 8.018e-17 * o * o2, 6.12e-4 * sun * o3, 1.576e-15 * o * o3, 1.07e-3 * sun**2 * o3]
        r += [7.11e-11 * o1d * air, 1.2e-10 * o1d * o3, 6.062e-15 * no * o3, 1.069e-11 * no2 * o, 1.289e-2 * sun * no2]
        atoms = 2 * r[0] - r[1] + r[2] - r[3] + r[5] - r[8] + r[9]
        return r[4] - r[5] - r[6], atoms, r[1] - sum(r[2:5]) - r[6] - r[7], r[8] + r[9] - r[7], r[7] - r[8] - r[9]

    hours = 3600.0 * np.arange(12, 37)
    known = solve_ivp(rates, hours[[0, -1]], list(start.values()), "Radau", hours, rtol=1e-9, atol=1e-4, max_step=900).y
    lines = [f"#include {models / 'kpp/small_strato'}.{ending}" for ending in ("spc", "eqn")]
    lines += ["#LOOKATALL", "#MONITOR O3;N;", "#INITVALUES", *(f"{name} = {value};" for name, value in start.items())]
    lines += [f"O2 = {o2}; M = {air};", "#INLINE F90_INIT", "TEMP = 270 ! {", "#ENDINLINE"]
    (sim.folder / "m.def").write_bytes("\r\n".join(lines).encode())
    result = sim.run(BOX, "time={ start = '12 h', duration = '24 h' }", "output.every=1 h")
    error = largest_error(result, dict(zip(start, known, strict=True)), 1)
    figure("KPP's small stratosphere, for a day", "computed (SciPy's Radau)", f"{error:.1e}", "Mechanisms")
    assert error < 1e-5
    assert "SUN is that of KPP" in sim.printed + sim.warned


def test_each_species_may_have_units_of_its_own(sim):
    """Two molecules of NO2 make one of N2O4, in air of 40 mol/m3."""
    write(sim, "2NO2 + M = N2O4 : 1e-31;", "#DEFFIX M = IGNORE;", "NO2 = N + 2O; N2O4 = 2N + 4O;")
    molecules = 40 * 6.02214076e17
    left = 100 / (1 + 2e-31 * molecules * 100e-9 * molecules)
    air = ["reaction.temperature=300", f"reaction.pressure={40 * 8.314462618 * 300} Pa"]
    result = sim.run(BOX, *air, "species.*.units=ppb", "species.NO2.initial=100", "species.N2O4.units=ug/m3")
    assert result["NO2"][-1, 0] == pytest.approx(left, rel=1e-5)
    assert result["N2O4"][-1, 0] == pytest.approx((100 - left) / 2 * 40e-3 * 92.01, rel=1e-5)

    result = sim.run(BOX, *air, "species.NO2.initial=100 ppb", "output.formulas.share=1e9 * NO2 / M")
    assert result["NO2"].attrs["units"].decode() == "molecules/cm3"
    assert result["share"][-1, 0] == pytest.approx(left, rel=1e-5)


def test_initial_values_keep_their_mixing_ratios_in_other_air_and_flow_in(sim):
    write(sim, "A + O2 = B : 1e-19;", "#DEFFIX O2 = 2O; #INITVALUES CFACTOR = 2.5e13; A = 0.04; O2 = 2e5;")
    air = ["grid.x.cells=2", "grid.density=1.2 * exp(-x)"]
    result = sim.run(BOX, *air)
    molecules = 1.2 * np.exp(-np.array([0.25, 0.75])) * 34.525 * 6.02214076e17
    assert result["A"][-1] == pytest.approx(40 * np.exp(-1e-19 * 0.2 * molecules), rel=1e-5)

    write(sim, "A = B : 0;", "#INITVALUES A = 5;")
    result = sim.run(BOX, "grid.x.cells=8", "advection.velocity=[3]", "species.*.diffusivity=0.1")
    assert result["A"][-1] == pytest.approx(5)


def test_an_equation_file_alone_brings_its_species(sim):
    (sim.folder / "m.eqn").write_text("#EQUATIONS\n{1.} A + hv = .5 B - 0.25C : 0.693147180560 ; // halves\n")
    result = sim.run(BOX, "reaction.mechanism=m.eqn", "species.*.initial=8", "species.B.initial=0")
    assert [result[name][-1, 0] for name in "ABC"] == pytest.approx([4, 2, 7])


def test_an_equation_file_alone_is_in_air(sim):
    (sim.folder / "m.eqn").write_text("#EQUATIONS\nA + O2 + M = 1.0E-2 B + 2E-2C : 1e-38;\nD = PROD : 1e-20 * N2;\n")
    result = sim.run(BOX, "reaction.mechanism=m.eqn", "species.*.initial=1", f"parameters.M={M}")
    used = 1 - exp(-1e-38 * 0.20946 * M * M)
    expected = [1 - used, 1 + 0.01 * used, 1 - 2 * used, exp(-1e-20 * 0.78084 * M), 1 + 2 * used]
    assert [result[name][-1, 0] for name in "ABCDE"] == pytest.approx(expected)


@pytest.mark.parametrize("others", ["", "ALL_SPEC = 0;"])
def test_initial_values_that_leave_out_oxygen_do_not_remove_it(sim, others):
    write(sim, "A + O2 = B : 1e-19;", f"#DEFFIX O2 = 2O; #INITVALUES CFACTOR = 2.4e13; {others} A = 1;")
    assert sim.run(BOX)["A"][-1, 0] == pytest.approx(2.4e13 * exp(-1e-19 * 0.20946 * M))


AIR = ["reaction.temperature=280", f"reaction.pressure={M * 1e6 * 1.380649e-23 * T} Pa"]


@pytest.mark.parametrize("units", ["ppb", "molecules/cm3"])
@pytest.mark.parametrize(
    ("rate", "definitions", "constant"),
    [
        ("1e-12 * RO2", "parameters.RO2 = 'B + C'", 0.72),
        ("K", "parameters = { RO2 = 'B + C', K = '1e-12 * RO2' }", 0.72),
        ("K", "parameters.K = 'exp(-B / 1e12)'", exp(-0.24)),
        ("K", "parameters = { most = '0.5 / s', K = 'most * B / (B + C) * 1.5' }", 0.25),
        ("B / (B + half)", "parameters.half = '30 ppb'", 0.25),
        ("law(1e-12)", "functions.law = { of = ['k'], value = 'k * (B + C)' }", 0.72),
        ("K", "parameters = { H2O = '15000 ppm', K = '0.1 + 1e-18 * H2O' }", 0.46),
        ("K * C(ind_B)", "parameters.K = '1e-12 cm3/s'", 0.24),
        ("K * C(ind_B)", "parameters.K = '1e-12 cm3 molecule-1 s-1'", 0.24),
        ("K", "parameters = { k2 = '1e-18 m3/s', K = 'k2 * B' }", 0.24),
        ("K", "parameters = { flow = '60 m3/minute', volume = '4 m3', K = 'flow / volume' }", 0.25),
    ],
)
def test_what_stands_for_inline_code_counts_molecules(sim, units, rate, definitions, constant):
    write(sim, f"A = PROD : {rate};", "#DEFFIX H2O = 2H + O;", "A = IGNORE; B = IGNORE; C = IGNORE;")
    start = [f"species.*.units={units}", "species.A.initial=1", "species.B.initial=10 ppb", "species.C.initial=20 ppb"]
    assert sim.run(BOX + definitions, *AIR, *start)["A"][-1, 0] == pytest.approx(exp(-constant), rel=1e-5)


def test_a_mixing_ratio_by_mass_is_not_one_by_volume(sim):
    write(sim, "A = B : 0;", declared="A = N + 2O; B = N + 2O;")
    start = ["species.A={ units = 'ppb', initial = '10 ug/kg' }", "species.B={ units = 'ug/kg', initial = '10 ppb' }"]
    result = sim.run(BOX, *AIR, *start)
    assert [result[name][-1, 0] for name in "AB"] == pytest.approx(
        [10 * 28.9645 / 46.005, 10 * 46.005 / 28.9645], rel=1e-4
    )


def test_all_that_the_rates_lack_is_named_at_once(sim):
    write(sim, "A = B : KMT01 * jx(ip_O1D);\nB = A : KMT02 + kmt01;")
    assert "add KMT01 = ..., ip_O1D = ..., KMT02 = ... to the config's [parameters]" in sim.refusal(BOX)
    assert "add jx = {" in sim.refusal(BOX)
    write(sim, "A = B : 1;", "#DEFFIX F = IGNORE; #INITVALUES F = NOSUCH;")
    assert "does not define 'NOSUCH'" in sim.refusal(BOX, "output.formulas.f=F")
    write(sim, "A + B = B : K;")
    assert "is per mixing ratio" in sim.refusal(BOX, *AIR, "parameters.K=0.02 1/ppb/s")
    write(sim, "A + M = B : 1e-20;", "#DEFFIX M = IGNORE;")
    assert "'m' may or may not be meant as this M" in sim.refusal(BOX, *AIR, "parameters.m=2")


def test_a_changed_mechanism_is_not_resumed(sim):
    write(sim, "A = B : 0.5;", "#INITVALUES A = 1;")
    sim.run(BOX)
    longer = sim.words_for(BOX, ["time.duration=2"])
    write(sim, "A = B : 0.6;", "#INITVALUES A = 1;")
    assert "the mechanism changed" in sim(*longer, "--resume", status=2).stderr
    write(sim, "A = B : 0.5;", "#INITVALUES A = 1;")
    sim(*longer, "--resume")
    assert sim.result()["A"][-1, 0] == pytest.approx(exp(-1))


INLINE = "#INLINE F90_RATES\nREAL(dp) FUNCTION {}(a, b)\nEND FUNCTION\n#ENDINLINE"


@pytest.mark.parametrize(
    ("equations", "more", "line", "cause"),
    [
        ("A = B : uptake(1., 2.);", INLINE.format("Uptake"), 5, 'add uptake = { of = ["a", "b"], value = "..." }'),
        ("A = B : ARR_ab(1., 2.);", INLINE.format("ARR_ab"), 5, "'ARR_ab' is defined by inline code"),
        (
            "A = B : KMT01;",
            "#INLINE F90_RCONST\nKMT01 = 2\n#ENDINLINE",
            5,
            "add KMT01 = ... to the config's [parameters]",
        ),
        ("A = B : SUN;", "#INLINE F90_RCONST\nSUN = 2\n#ENDINLINE", 5, "'SUN' is defined by inline code"),
        ("A = B : ARR_ab(1., 2.);", "", 5, "needs the temperature of the air"),
        ("A = B : B;", "#INLINE F90_RCONST\nB = 2\n#ENDINLINE", 5, "'B' is a species, but is also defined by inline"),
        ("A = B : 1;", "#LOOKATALL\nB = A : 1;", 7, "would pass over it"),
        ("A = B : 3*1/2;", "", 5, "round this quotient"),
        ("A = B : 2.**(1/2);", "", 5, "round this quotient"),
        ('A = B : system("ls");', "", 5, "unexpected '\"'"),
        ("A = B : 1\nB = A : 2;", "", 6, "a ; may be missing"),
        ("A = B : 1", "", 5, "does not end with a ;"),
        ("A = BB : 1;", "", 5, "the species 'BB' is not defined"),
        ("A B = B : 1;", "", 5, "a + is missing"),
        ("0.5A = B : 1;", "", 5, "must be a whole number"),
        ("A + H2O = B : 1;", "#DEFFIX H2O = IGNORE;", 5, "nothing gives the value of the fixed species H2O"),
        ("A = B : 1;", "{ never closed", 6, "never closed"),
        ("A = B : 1;", "#INCLUDE m.def", 6, "more than 10 deep"),
        ("A = B : 1;", "#INCLUDE other.spc", 6, "there is no file other.spc"),
        ("A = B : 1;", "#INITVALUE A = 1;", 6, "KPP has no such command"),
    ],
)
def test_a_refusal_has_the_line_and_the_cause(sim, equations, more, line, cause):
    write(sim, equations, more)
    message = sim.refusal(BOX)
    assert f"m.def:{line}:" in message
    assert cause in message


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("species.a.initial=1", "the mechanism spells 'a' as A"),
        ("species.A.units=NTU", "cannot count the molecules of A"),
        ("species.A.units=ug/m3", "needs the molar mass of A"),
        ("species.A.units=ppb", "needs the density of the air"),
        ("parameters.TEMP=25", "is too low for air"),
    ],
)
def test_a_config_that_does_not_suit_its_mechanism_is_refused(sim, setting, cause):
    write(sim, "A = B : 1e-3 * TEMP;")
    assert cause in sim.refusal(BOX, "parameters.TEMP=300", setting)


def test_cfactor_means_the_same_in_the_config_and_is_not_taken_from_inline_code(sim):
    air = ["reaction.temperature=298", "reaction.pressure=101325"]
    write(sim, "A = 1.5D-2 B : 1;", "#INLINE F90_INIT\nCFACTOR = 3\n#ENDINLINE\n#INITVALUES A = 1;")
    assert "add CFACTOR = ..." in sim.refusal(BOX, *air)
    result = sim.run(BOX, *air, "parameters.CFACTOR=2.5e10")
    assert result["A"][0, 0] == 2.5e10
    assert result["B"][1, 0] == pytest.approx(1.5e-2 * 2.5e10 * (1 - exp(-1)))


def test_the_air_is_given_once(sim):
    write(sim, "A + M = B : 1e-19;", "#DEFFIX M = IGNORE;")
    air = ["reaction.temperature=298", "reaction.pressure=101325", "parameters.M=1e19"]
    assert "gives both M and the pressure" in sim.refusal(BOX, *air)


def test_a_concentration_that_inline_code_sets_must_be_given(sim):
    inline = "#INLINE F90_INIT\nC(ind_A) = 5e9\nFIX(indf_W) = 1e10\n! C(ind_B) = 1\n#ENDINLINE\n#INITVALUES A = 1;"
    write(sim, "A + W = B : 1e-10;", "#DEFFIX W = IGNORE;\n" + inline)
    assert "add W = ... to the config's [parameters]" in sim.refusal(BOX, *AIR)
    assert "add A.initial = ... to the config's [species]" in sim.refusal(BOX, *AIR, "parameters.W=1e10")
    assert sim.run(BOX, *AIR, "parameters.W=1e10", "species.A.initial=5e9")["A"][-1, 0] == pytest.approx(5e9 * exp(-1))


@pytest.mark.parametrize(
    ("code", "sets_it"),
    [
        ("C_INIT\n/* C[ind_A] = 5; */", False),
        ("C_INIT\nif (!done) C[ind_A] = 5;", True),
        ("F77_INIT\nC     C(ind_A) = 5", False),
        ("F77_INIT\n      C(ind_A) = 5", True),
        ("F90_INIT\nC(:) = 5", True),
        ("MATLAB_INIT\n% C(ind_A) = 5;", False),
    ],
)
def test_inline_code_has_the_comments_of_its_language(sim, code, sets_it):
    write(sim, "A = B : 1;", f"#INLINE {code}\n#ENDINLINE\n#INITVALUES A = 1;")
    if sets_it:
        assert "set by inline code" in sim.refusal(BOX, *AIR)
    else:
        assert sim.run(BOX, *AIR)["A"][0, 0] == 1
