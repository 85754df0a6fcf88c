// The bed and the shore: conditions against land, deposition and `into`.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Contacts);

// Land fills the last quarter, so the shore lies at x = 2.
TEST_P(Contacts, EachConditionHoldsOnTheShoreAsOnASide) {
    for (const char* module : {"explicit", "rkl2", "implicit"})
        for (const auto& [shore, slope] : {std::pair{"{ value = 1 }", -1.0},
                                           {"{ gradient = 0.25 }", 0.25},
                                           {"{ flux = 'x / 8' }", 0.5},
                                           {"{ transfer = 2, value = 12 }", 4.0},
                                           {"{ deposition = 1 }", -3 / 2.4375}}) {
            const Result result =
                run(R"toml(
                grid = { x = { range = [0, 2.5], cells = 20 }, mask = "x < 2" }
                time = { duration = 120, step = 0.01 }
                species.c = { diffusivity = 0.5 }
                boundary = { west = { value = 3 } }
            )toml",
                    {fmt::format("boundary.shore={}", shore), fmt::format("diffusion.module={}", module),
                     fmt::format("time.step={}", *module == 'e' ? 0.01 : 0.2)});
            const Values line =
                on_grid(result, [&, rise = slope](double x, double) { return x < 2 ? 3 + rise * x : std::nan(""); });
            EXPECT_LT(largest_difference(result.field("c"), line), 1e-10) << module << shore;
        }
}

constexpr std::string_view lake = R"toml(
    grid = { x = { range = [0, 3], cells = 3 }, z = { range = [-10, 0], cells = 40 }, mask = "z > -10 + 2 * floor(x)" }
    time = { duration = 4 }
    boundary = { x = "wall", bottom = { deposition = 0.5, into = "bed" } }
    species.silt = { units = "g/m3", initial = 6, drift = [0, -0.5] }
    species.bed = { units = "kg/m2", mobile = false }
)toml";

// Until clear water arrives from above, every bed gets w c, and the water above it stays as it was.
TEST_P(Contacts, WhatSettlesLeavesThroughEachStepOfTheBed) {
    for (const char* setting : {"advection.form=flux", "advection.form=advective", "time.splitting=sequential"}) {
        const Result result = run(lake, {setting});
        for (const std::size_t cell : {0, 25, 50}) {
            EXPECT_NEAR(result.field("silt")[cell], 6, 1e-9) << setting;
            EXPECT_NEAR(result.field("bed")[cell], 0.012, 1e-12) << setting;
        }
        EXPECT_NEAR(result.budget(0).outflow, 36, 1e-9);
        EXPECT_NEAR(result.budget(1).inflow, 0.036, 1e-12);
    }
    const Result open = run(lake, {"boundary.bottom=open", "species.silt.background=0"});
    EXPECT_NEAR(open.budget().outflow, 36, 1e-9);
    EXPECT_NEAR(open.field("silt")[50], 6, 1e-9);
    EXPECT_NEAR(run(lake, {"boundary={ x = 'wall', z = { deposition = 0.5 } }", "species.silt.drift=[0, 0]",
                           "time.duration=100"})
                    .field("silt")[50],
                6, 1e-12)
        << "`z` covers the box alone";
}

TEST_P(Contacts, SettlingAndMixingReachTheExponentialProfile) {
    const Result result = run(R"toml(
        grid = { z = { range = [0, 1], cells = 100 } }
        time = { duration = 20 }
        boundary = { bottom = { deposition = 0.5, flux = 2 } }
        species.c = { drift = [-0.5], diffusivity = 0.25 }
    )toml");
    const Values z = result.read("z");
    Values exact;
    for (const double height : z) exact.push_back(4 * std::exp(-2 * (height - z[0])));
    EXPECT_LT(largest_difference(result.field("c"), exact), 0.01 * 4);
    figure("Air and beds", "settling against mixing, with erosion and deposition", "exact",
           fmt::format("{:.2f}% of the largest value", 25 * largest_difference(result.field("c"), exact)));
}

TEST_P(Contacts, DepositionEmptiesAMixedLayerExponentially) {
    const Result result = run(R"toml(
        grid = { z = { range = [0, 500], cells = 1 } }
        time = { duration = "1 day" }
        boundary = { bottom = { deposition = "1 cm/s", flux = 0.02 } }
        species.c = { initial = 10, drift = [-0.01] }
    )toml");
    EXPECT_NEAR(result.field("c")[0], 2 + 8 * std::exp(-864.0 / 500), 1e-12);
}

constexpr std::string_view bay = R"toml(
    grid = { x = { range = [0, 30], cells = 30 }, y = { range = [0, 20], cells = 20 }, mask = "x < 20 + 3 * sin(y)", thickness = "1 + x" }
    time = { duration = 150 }
    boundary = { all = "wall", shore = { deposition = 0.2, into = "stranded" } }
    species.oil = { units = "kg/m2", initial = "x < 10", drift = [0.3, 0.05], diffusivity = 0.05 }
    species.stranded = { units = "kg/m2", mobile = false }
)toml";

TEST_P(Contacts, OilStrandsOnTheShoreAndNoneIsLost) {
    const Result result = run(bay);
    EXPECT_NEAR(result.budget(0).mass + result.budget(1).mass, 200, 1e-10);
    EXPECT_GT(result.budget(1).mass, 190);
    EXPECT_GE(least(result.read("oil")), 0);
    const Values stranded = result.field("stranded"), x = on_grid(result, [](double east, double) { return east; });
    for (std::size_t n = 0; n < x.size(); ++n) ASSERT_TRUE(x[n] > 16 || stranded[n] == 0);

    const Result sated = run(bay, {"boundary.shore.deposition=0.2 * max(0, 1 - stranded / 2)", "time.step=0.1"});
    EXPECT_NEAR(most(sated.field("stranded")), 2, 0.02);
}

TEST_P(Contacts, AFluxDrawsOnItsStockUntilThatIsSpent) {
    for (const char* module : {"explicit", "rkl2", "implicit"}) {
        const Result result =
            run(bay, {"boundary.shore={ flux = 0.1, into = 'stranded' }", "species.stranded.initial=1",
                      "time={ duration = 30, step = 1 }", fmt::format("diffusion.module={}", module)});
        EXPECT_NEAR(result.budget(0).mass + result.budget(1).mass, result.budget(0).initial + result.budget(1).initial,
                    1e-10);
        EXPECT_GE(least(result.field("stranded")), 0) << module;
        EXPECT_LT(least(result.field("stranded")), 1e-14) << module;
    }
}

TEST(Contact, FaultsAreNamed) {
    for (const auto& [setting, message] :
         {std::pair{"boundary.shore.into=oil", "which is mobile"},
          {"boundary.shore.into=sand", "unknown species 'sand'"},
          {"boundary.shore.value=1", "are alternatives"},
          {"boundary.shore.deposition=-1", "negative"},
          {"boundary.shore=periodic", "cannot be periodic"},
          {"species.stranded.units=mol/m2", "cannot turn oil"},
          {"species.stranded.diffusivity=1", "is not mobile"},
          {"species.stranded.mobile=0", "true or false"},
          {"boundary={ all = { value = 'oops' }, x = 'wall', y = 'wall' }", "unknown name 'oops'"}})
        EXPECT_THAT(refusal(bay, {setting}), HasSubstr(message)) << setting;
}

} // namespace
} // namespace sim::test
