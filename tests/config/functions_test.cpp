// [functions], the sun, and the conversions between mass, moles and molecules.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

const std::string one_cell = "grid.x = { range = [0, 1], cells = 1 }\ntime.duration = 1\n";

TEST(Functions, SeeTheirArgumentsAndFollowUnits) {
    const Result result = run_text(one_cell + R"toml(
        parameters = { a = 100, half = "500 ug/L", total = "a + twice(3)" }
        species.c = { units = "mg/L", initial = 1.5 }
        output.formulas = { share = "monod(c, half)", nested = "twice(twice(1)) + plus_total(1)", own = "exp(2)" }
        [functions]
        monod = { of = ["s", "k"], value = "s / (s + k)" }
        twice = { of = "a", value = "2 * a" }
        plus_total = { of = ["a"], value = "a + total" }
        exp = { of = ["x"], value = "x + 5" }
    )toml");
    EXPECT_DOUBLE_EQ(result.field("share")[0], 0.75);
    EXPECT_EQ(result.field("nested")[0], 4 + 107);
    EXPECT_EQ(result.field("own")[0], 7);
}

TEST(Functions, AreRefusedWithTheirCause) {
    const auto refused = [](std::string_view function, std::string_view use = "1") {
        return refusal(fmt::format("{}species.c.initial = '{}'\nfunctions.f = {}", one_cell, use, function));
    };
    EXPECT_THAT(refused("{ of = ['a'], value = 'f(a)' }"), HasSubstr("functions.f is defined in terms of itself"));
    EXPECT_THAT(refused("{ of = ['a'], value = 'a * b' }"), HasSubstr("unknown name 'b' in functions.f.value"));
    EXPECT_THAT(refused("{ of = ['a'], value = 'a' }", "f(1, 2)"), HasSubstr("f() takes 1 argument, not 2"));
    EXPECT_THAT(refused("{ of = ['a', 'a'], value = 'a' }"), HasSubstr("repeats 'a'"));
    EXPECT_THAT(refused("'a + 1'"), HasSubstr("must be a table"));

    std::string doubling = one_cell + "species.c = {}\nfunctions.f0 = { of = ['a'], value = 'a' }\n";
    for (int n = 1; n < 40; ++n)
        doubling += fmt::format("functions.f{} = {{ of = ['a'], value = 'f{}(a) + f{}(2 * a)' }}\n", n, n - 1, n - 1);
    EXPECT_THAT(refusal(doubling), HasSubstr("100,000 calls"));
}

// Reda and Andreas (2004) give 50.1116° for this place and moment. Refraction has taken 0.0163° off that.
TEST(Sun, StandsWhereThePublishedAlgorithmPutsIt) {
    const std::string config = R"toml(
        grid = { lon = { range = [-105.6786, -104.6786], cells = 1 }, lat = { range = [39.242476, 40.242476], cells = 1 } }
        time = { start = 2003-10-17T11:30:30-07:00, duration = "1 h" }
        species.c = {}
        output.formulas = { here = "solar_zenith * 180 / pi", there = "acos(cos_zenith(-105.1786, 39.742476)) * 180 / pi" }
    )toml";
    const Result result = run_text(config);
    EXPECT_NEAR(result.field("here")[0], 50.1279, 0.01);
    EXPECT_NEAR(result.field("there")[0], 50.1279, 0.01);
    EXPECT_THAT(refusal(config, {"time.start=0"}), HasSubstr("solar_zenith needs the date"));
    EXPECT_THAT(refusal(one_cell + "species.c.rate = 'cos_zenith'"), HasSubstr("needs a grid with longitudes"));
}

// At the pole in June the sun stays 23.44° high.
TEST(Sun, DrivesARateInEitherPrecision) {
    for (const char* precision : {"run.precision=double", "run.precision=single"}) {
        const Result result = run_text(one_cell + "species.c.rate = 'max(cos_zenith(0, 90), 0) / day'",
                                       {"time={ start = 2024-06-20T09:00:00Z, duration = '1 day' }", precision});
        EXPECT_NEAR(result.field("c")[0], std::sin(23.44 * pi / 180), 1e-4);
    }
}

// 46 g/s is 1 mol/s, which goes into 1,000 m³ of air with 40 mol/m³.
const std::string room = R"toml(
    grid = { x = { range = [0, 10], cells = 1 }, z = { range = [0, 10], cells = 1 }, thickness = 10, density = "40 / 34.525" }
    time.duration = 1
    species.c.molar_mass = "46 g/mol"
    parameters = { load = "0.046 kg/s", flux = "0.46 g m-2 s-1", fumes = "1 mmol m-3 s-1" }
)toml";

TEST(Molecules, AnEmissionIsConvertedToAnyWayOfCounting) {
    const std::pair<const char*, double> expected[] = {{"ppb", 25000},          {"molecules/cm3", 6.02214076e14},
                                                       {"cm-3", 6.02214076e14}, {"mmol/m3", 1},
                                                       {"ug/m3", 46000},        {"mg/kg", 46 * 34.525 / 40}};
    for (const auto& [units, value] : expected)
        for (const char* emission :
             {"sources=[{ species = 'c', at = [5, 5], rate = '1 mol/s' }]",
              "sources=[{ species = 'c', at = [5, 5], rate = 'load' }]",
              "sources=[{ species = 'c', at = [5, 5], amount = '46 g' }]", "boundary.bottom.flux=flux",
              "species.c.rate=fumes", "species.c.initial=25 ppmv", "species.c.initial=46 mg/m3"}) {
            SCOPED_TRACE(fmt::format("{} in {}", emission, units));
            EXPECT_NEAR(run_text(room, {fmt::format("species.c.units={}", units), emission}).field("c")[0] / value, 1,
                        1e-6);
        }
}

TEST(Molecules, AreNotGuessed) {
    const auto refused = [](std::string_view species, std::string_view rate) {
        return refusal(room, {fmt::format("species.c={{ {} }}", species),
                              fmt::format("sources=[{{ species = 'c', at = [5, 5], rate = '{}' }}]", rate)});
    };
    EXPECT_THAT(refused("units = 'ppb'", "1 kg/s"), HasSubstr("add molar_mass"));
    EXPECT_THAT(refused("units = 'ppb', molar_mass = 46", "1 kg/s"), HasSubstr("with its unit"));
    EXPECT_THAT(refused("units = 'ppb', molar_mass = '46 g/mol'", "21.7 * load"), HasSubstr("may do that already"));
}

} // namespace
} // namespace sim::test
