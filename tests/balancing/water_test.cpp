// What is dissolved stays uniform and keeps its mass, whatever the flow that is given.
#include "core/base/files.hpp"
#include "tests/support/run.hpp"
#include "tests/support/same_bits.hpp"

namespace sim::test {
namespace {

using ::testing::IsEmpty;

SIM_ON_EVERY_BACKEND(Water);

double kept_or_gone(const Budget& budget) { return budget.mass + budget.outflow + budget.sinking; }

constexpr std::string_view island = R"toml(
    [grid]
    x = { range = [0, 1600], cells = 64 }
    y = { range = [0, 900], cells = 36 }
    thickness = 4
    mask = "(x - 700)^2 + (y - 450)^2 > 140^2"
    [time]
    duration = "1 h"
    [advection]
    velocity = [0.4, 0]
    [species]
    salt = { units = "psu", initial = 32, background = 32, diffusivity = 1 }
    dye = { units = "g/m3", diffusivity = 1 }
    [[sources]]
    species = "dye"
    at = [300, 470]
    amount = "5 kg"
)toml";

TEST_P(Water, GoesRoundAnIsland) {
    for (const Settings& settings : {Settings{},
                                     {"advection.velocity=['0.4 * cos(t / 900)', '0.1 + x / 8000']"},
                                     {"boundary.all=periodic", "grid.porosity=0.5 + 0.2 * sin(pi * x / 800)"}}) {
        const Result result = run(island, settings);
        EXPECT_LT(departure(result.read("salt"), 32), 1e-9);
        EXPECT_NEAR(kept_or_gone(result.budget(1)), 5000, 1e-8);
        EXPECT_GE(least(result.read("dye")), 0);
        EXPECT_THAT(result.overview.flow, HasSubstr("corrected by"));
        EXPECT_THAT(result.warnings, IsEmpty());
    }
    const Result single = run(island, {"run.precision=single"});
    EXPECT_LT(departure(single.read("salt"), 32), 32 * 1e-4);
}

// In potential flow past a cylinder of radius a, the water on the axis has the speed U (1 − a² / x²).
TEST_P(Water, TheCorrectionIsThePotentialFlow) {
    const Result result = run(R"toml(
        grid = { x = { range = [-16, 16], cells = 320 }, y = { range = [0, 12], cells = 120 }, mask = "x^2 + y^2 > 1" }
        time.duration = 5
        boundary.y = "wall"
        advection.velocity = [1, 0]
        species.c = { units = "mg/L", initial = "exp(-((x + 6) / 0.5)^2)" }
    )toml",
                              {"time.duration=4.38"});
    const auto time_at = [](double x) { return x + std::log((x - 1) / (x + 1)) / 2; };
    Values axis = result.field("c");
    axis.resize(320);
    const double taken =
        mean_over(result, axis, [&](double x, double) { return x < -1 ? time_at(x) : 0; }) - time_at(-6);
    EXPECT_NEAR(taken, 4.38, 0.02 * 4.38);
    figure("Volumes", "a current given as a constant meets a cylinder: the time along the axis",
           "computed, potential flow: 4.38", fmt::format("{:.2f}", taken));
}

// The second form hides that the flow is one pattern, so it is balanced anew in each interval.
TEST_P(Water, APatternTimesATideIsBalancedLikeAnyFlow) {
    const auto run_with = [](const char* velocity) {
        return run(island, {velocity, "parameters.tide=1 + sin(t / 600) / 2", "time.step=10",
                            "diffusion.dispersivity.longitudinal=20"});
    };
    const Result once = run_with("advection.velocity=['0.2 * tide', 'tide * (1 + x / 1600) / 50']");
    const Result often = run_with("advection.velocity=['0.2 * tide', 'abs(tide) * (1 + x / 1600) / 50']");
    EXPECT_LT(departure(once.read("salt"), 32), 1e-9);
    EXPECT_LT(largest_difference(once.field("dye"), often.field("dye")), 0.01 * most(often.field("dye")));
}

TEST_P(Water, AGustThatPassesOnceIsBalancedToo) {
    const Result result = run(
        island, {"grid={ x = { range = [0, 1600], cells = 32 }, y = { range = [0, 900], cells = 6 }, thickness = 1 }",
                 "advection.velocity=['0.4 + 0.15 * exp(-((x - 2 * (t - 40000)) / 400)^2)', 0]", "time.duration=1 day",
                 "output.every=600"});
    EXPECT_LT(departure(result.read("salt"), 32), 1e-9);
}

TEST_P(Water, WhatFloatsGathersAndAGivenFormHolds) {
    EXPECT_GT(most(run(island, {"species.salt.units=kg/m2"}).field("salt")), 100);
    EXPECT_GT(most(run(island, {"advection.form=flux"}).field("salt")), 100);
    const Result advective = run(island, {"advection.form=advective"});
    EXPECT_LT(departure(advective.field("salt"), 32), 1e-9);
    EXPECT_LT(advective.budget(1).divergence, -500);
}

TEST_P(Water, AStreamfunctionLeavesNoDivergenceBesideLand) {
    const Result result = run(R"toml(
        grid = { x = { range = [0, 5000], cells = 50 }, y = { range = [0, 2400], cells = 24 }, mask = "y > shore" }
        time.duration = "4 h"
        parameters.shore = "400 + 800 * exp(-((x - 2200) / 600)^2)"
        advection.streamfunction = "600 * max(y - shore, 0) / (2400 - shore)"
        species.foam = { units = "g/m2", initial = 3, background = 3 }
    )toml");
    EXPECT_LT(departure(result.field("foam"), 3), 1e-9);
}

constexpr std::string_view river = R"toml(
    grid = { x = { range = [0, "8 km"], cells = 80 }, cross_section = "25 + x / 400" }
    time.duration = "1 day"
    advection.discharge = ["12 m3/s"]
    species.salt = { units = "mg/L", initial = 40, background = 40 }
    species.dye = { units = "mg/L", boundary.west = { value = 6 } }
)toml";

TEST_P(Water, ARiverThatLosesWaterLosesItsSaltAndOneThatGainsIsDiluted) {
    const Result losing = run(river, {"advection.discharge=['12 - x / 1000']"});
    EXPECT_LT(departure(losing.field("salt"), 40), 1e-9);
    EXPECT_LT(departure(losing.field("dye"), 6), 1e-9);
    EXPECT_NEAR(losing.budget().sinking, 8 * 40 * 86400, 0.01 * 8 * 40 * 86400);

    const Result gaining = run(river, {"advection.discharge=['12 + x / 1000']"});
    EXPECT_LT(departure(gaining.field("salt"), 40), 1e-9);
    EXPECT_LT(largest_difference(gaining.field("dye"),
                                 on_grid(gaining, [](double x, double) { return 6 * 12 / (12 + x / 1000); })),
              0.03);
    EXPECT_NEAR(gaining.budget().upwelling, 8 * 40 * 86400, 0.01 * 8 * 40 * 86400);
}

TEST_P(Water, NoCleanWaterIsDrawnInWhereTheFlowEnds) {
    const Result intake = run(river, {"advection.discharge=['if(x > 3050, 4, 12)']"});
    EXPECT_LT(departure(intake.field("dye"), 6), 1e-9);

    const Result beach = run(R"toml(
        grid = { x = { range = [0, 2000], cells = 20 }, y = { range = [0, 800], cells = 8 }, thickness = 1, mask = "x < 1500" }
        time.duration = 60000
        advection = { velocity = [0.1, 0], layer = "surface" }
        species.dye = { units = "g/m3", background = 0, boundary.west = { value = 1 } }
        species.foam = { units = "g/m2", initial = 1, background = 1 }
    )toml");
    EXPECT_LT(departure(beach.field("dye"), 1), 1e-9);
    EXPECT_NEAR(beach.field("foam")[13], 1, 1e-9);
    EXPECT_NEAR(beach.field("foam")[14], 1 + 60, 1e-9) << "60 cells have come ashore";
}

TEST_P(Water, ATributaryMixesInOnceWhetherOrNotTheDischargeHasIt) {
    for (const char* discharge : {"12", "if(x > 3050, 15, 12)"}) {
        const Result result = run(river, {fmt::format("advection.discharge=['{}']", discharge),
                                          "sources=[{ flow = 3, at = [3050], concentration = { dye = 31 } }]"});
        EXPECT_LT(departure(result.field("salt"), 40), 1e-9) << discharge;
        EXPECT_NEAR(result.field("dye")[20], 6, 1e-9) << discharge;
        EXPECT_NEAR(result.field("dye").back(), (12 * 6 + 3 * 31) / 15.0, 1e-6) << discharge;
    }
}

// The water of a well fills a disc of radius √(Q t / (π b θ)).
TEST_P(Water, AWellPushesTheWaterAside) {
    const Result result = run(R"toml(
        grid = { x = { range = [-101, 101], cells = 101 }, y = { range = [-101, 101], cells = 101 }, thickness = 8, porosity = 0.25 }
        time.duration = "20 days"
        species.old = { units = "mg/L", initial = 2, background = 2 }
        species.new = { units = "mg/L" }
        sources = [{ flow = "500 m3/day", at = [0, 0], concentration = { new = 1 } }]
    )toml");
    const double exact = 500 * 20 / (pi * 8 * 0.25),
                 squared = 2 * mean_over(result, result.field("new"), [](double x, double y) { return x * x + y * y; });
    EXPECT_LT(departure(result.field("old"), 2), 1e-10);
    EXPECT_LE(most(result.field("new")), 1 + 1e-12);
    EXPECT_NEAR(std::sqrt(squared / exact), 1, 0.02);
    figure("Volumes", "the radius of the water from a well", fmt::format("computed: {:.2f} m", std::sqrt(exact)),
           fmt::format("{:.2f} m", std::sqrt(squared)));
}

constexpr std::string_view sea = R"toml(
    [grid]
    x = { range = [0, 3000], cells = 30 }
    y = { range = [0, 2400], cells = 24 }
    z = { edges = [-40, -28, -18, -10, -5, -2, 0] }
    mask = "z > -45 + 32 * exp(-((x - 1500)^2 + (y - 1100)^2) / 500^2)"
    [time]
    duration = "2 h"
    [advection]
    velocity = ["0.2 * (1 + z / 80) * (1 + sin(x / 500) / 5)", "0.03 * cos(x / 700 + t / hour)", "continuity"]
    [species]
    salt = { units = "psu", initial = 34, background = 34, diffusivity = [2, 2, 1e-3] }
    dye = { units = "g/m3", diffusivity = [2, 2, 1e-3] }
    [[sources]]
    species = "dye"
    at = [600, 1000, -20]
    rate = 1
)toml";

TEST_P(Water, ASeaWithABankKeepsItsSaltAndItsDischarge) {
    for (const Settings& settings :
         {Settings{},
          {"advection.velocity[2]=0"},
          {"advection.velocity[2]=0", "grid.mask=(x - 1500)^2 / 400^2 + (z + 14)^2 / 8^2 > 1"},
          {"sources=[{ flow = 50, at = [600, 1000, -20], concentration = { dye = 0.02 } }]"}}) {
        const Result result = run(sea, settings);
        EXPECT_LT(departure(result.read("salt"), 34), 1e-9);
        EXPECT_NEAR(result.budget(1).mass + result.budget(1).outflow, 7200, 1e-6);
        EXPECT_GT(result.budget(1).mass, 0.9 * 7200);
    }
}

TEST_P(Water, SeepsThroughATopAndABottomThatAreNotMentioned) {
    constexpr std::string_view soil = R"toml(
        grid.z = { range = [-1.5, 0], cells = 30 }
        time.duration = "90 days"
        advection.velocity = ["-4 cm/day"]
        species.nitrate = { units = "mg/L", background = 20 }
        species.salt = { units = "mg/L", initial = 7, background = 7 }
    )toml";
    const Result result = run(soil);
    EXPECT_LT(departure(result.field("nitrate"), 20), 1e-6);
    EXPECT_LT(departure(result.field("salt"), 7), 1e-10);
    const Result settling = run(soil, {"advection.velocity=[0]", "species.salt.drift=['-4 cm/day']"});
    EXPECT_NEAR(settling.budget(1).mass, 7 * 1.5, 1e-10);
}

TEST_P(Water, AtTheSurfaceItWellsUpAndSinks) {
    constexpr std::string_view surface = R"toml(
        grid = { x = { range = [0, 9000], cells = 300 }, y = { range = [0, 100], cells = 2 }, thickness = 3 }
        time.duration = "1 day"
        advection = { velocity = ["x / day", 0], layer = "surface" }
        species.same = { units = "mg/L", initial = 4, background = 4 }
        species.dye = { units = "mg/L", initial = "exp(-((x - 2000) / 300)^2)", background = 0 }
    )toml";
    const auto along = [](double x, double) { return x; };
    const Result spreading = run(surface), gathering = run(surface, {"advection.velocity=['(4000 - x) / day', 0]"});
    for (const Result* result : {&spreading, &gathering}) EXPECT_LT(departure(result->field("same"), 4), 1e-10);
    EXPECT_NEAR(mean_over(spreading, spreading.field("dye"), along), 2000 * std::numbers::e, 20);
    EXPECT_NEAR(most(spreading.field("dye")), std::exp(-1), 0.01);
    EXPECT_NEAR(spreading.budget(1).mass / spreading.budget(1).initial, 1, 1e-6);
    EXPECT_NEAR(mean_over(gathering, gathering.field("dye"), along), 4000 - 2000 / std::numbers::e, 20);
    EXPECT_NEAR(gathering.budget(1).sinking / gathering.budget(1).initial, 1 - std::exp(-1), 0.01);
}

TEST_P(Water, OfATributaryThatSurfaceCurrentsCarryDoesNotSinkBetweenBanks) {
    const Result result = run(R"toml(
        grid = { x = { range = [0, 40], cells = 40 }, y = { range = [-1, 2], cells = 3 }, mask = "abs(y - 0.5) < 0.5", thickness = 1 }
        time.duration = 200
        advection = { velocity = ["if(x > 20.5, 2, 1)", 0], layer = "surface" }
        species.c = { units = "kg/m3", background = 0 }
        sources = [{ at = [20.5, 0.5], flow = 1, concentration = { c = 1 } }]
    )toml");
    EXPECT_NEAR(result.field("c")[40 + 35], 0.5, 1e-9);
    EXPECT_NEAR(result.budget().sinking, 0, 1e-9);
}

TEST_P(Water, AtTheSurfaceGoesRoundAnIslandThatAPlumeReachesLater) {
    const Result result = expect_same_on_ranks_and_after_stops(R"toml(
        grid = { x = { range = [0, 300], cells = 300 }, y = { range = [-100, 100], cells = 200 }, mask = "r2 > 25", thickness = 1 }
        parameters = { X = "x - 250", r2 = "X^2 + y^2" }
        time.duration = 260
        advection = { velocity = ["1 - 25 * (X^2 - y^2) / r2^2", "-50 * X * y / r2^2"], layer = "surface" }
        species.c = { units = "kg/m3", diffusivity = 0.02 }
        sources = [{ species = "c", at = [20, 0], amount = 1 }]
        output.every = 130
    )toml",
                                                               {}, GetParam());
    EXPECT_LT(result.budget().sinking, 0.1); // potential flow has no divergence
}

TEST_P(Water, GivesTheSameBitsUnderAnyStrategyOnRanksAndAfterStops) {
    const Settings changing{"advection.velocity=['0.4 * cos(t / 900)', '0.1 + x / 8000']", "output.every=10 min",
                            "species.dye.rate=-dye / 200"};
    write_file(scratch() / "load.csv", "time (s),load (1)\n0,0\n900,2\n1800,9\n3600,1\n");
    const std::pair<std::string_view, Settings> cases[] = {
        {island, changing},
        {island,
         {"fields.load={ file = 'load.csv', column = 'load' }",
          "sources=[{ species = 'dye', at = [300, 470], rate = 'load' }]", "time.step=1"}},
        {island, {"advection.velocity=['0.4 * cos(t / 900)', 'y / 4000']", "advection.layer=surface", changing[1]}},
        {sea, {"output.every=20 min"}},
        {river, {"sources=[{ flow = '3 + sin(t / hour)', at = [3050], start = '2 h' }]", "output.every=4 h"}}};
    for (const auto& [text, settings] : cases) expect_same_on_ranks_and_after_stops(text, settings, GetParam());
}

TEST(Waters, WhatCannotBeKnownIsRefusedWithTheLineToWrite) {
    EXPECT_THAT(refusal(river, {"advection={ velocity = [0.5] }"}), HasSubstr("give advection.discharge"));
    EXPECT_EQ(refusal(river, {"advection={ velocity = ['12 / (25 + x / 400)'] }"}), "");
    EXPECT_THAT(refusal(island, {"boundary.all=wall"}), HasSubstr("would have to change by"));
    EXPECT_THAT(refusal(island, {"species.salt={ units = 'psu', initial = 32 }"}),
                HasSubstr("set species.salt.background"));
    EXPECT_THAT(refusal(river, {"advection.discharge=['x / 1000']", "species.salt={ units = 'mg/L', initial = 4 }"}),
                HasSubstr("wells up or seeps in"));
}

TEST(Waters, NothingWashesOutWhereNothingFlowsIn) {
    for (const char* units : {"mg/L", "kg/m2"}) {
        const Result result = run_text(R"toml(
            grid = { x = { range = [0, 1], cells = 16 }, y = { range = [0, 1], cells = 16 } }
            time.duration = 1
            advection.streamfunction = "sin(pi * x) * sin(pi * y)"
            species.c.initial = "1 + x"
        )toml",
                                       {fmt::format("species.c.units={}", units)});
        EXPECT_THAT(result.warnings, IsEmpty());
    }
}

} // namespace
} // namespace sim::test
