// The automatic step keeps the error of splitting and of integration in time to about 1% of a species' peak.
#include "core/base/files.hpp"
#include "tests/support/run.hpp"
#include "tests/support/same_bits.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(AutomaticStep);

constexpr std::string_view creek = R"toml(
    grid.x = { range = [0, "5 km"], cells = 10 }
    time.duration = "200 days"
    advection.velocity = ["2 mm/s"]
    species.c.units = "g/m"
    sources = [{ species = "c", at = [750], rate = 0 }]
)toml";

TEST_P(AutomaticStep, LandsOnSwitchesAndFollowsPulsesHoweverBrief) {
    const std::tuple<const char*, double, double> cases[] = {
        {"if(t > 71 * day and t < 71 * day + 20 * minute, 1, 0)", 1200, 1e-8},
        {"abs(t - 1234567) < 0.5", 1, 1e-8},
        {"mod(t, 7 * day) < 90", 29 * 90, 1e-8},
        {"max(0, 1 - abs(t - 50 * day) / 60)", 60, 1e-6},
        {"exp(-((t - 123 * day) / 100)^2)", 100 * std::sqrt(pi), 0.01}};
    for (const auto& [rate, total, tolerance] : cases)
        EXPECT_NEAR(run(creek, {fmt::format("sources[0].rate={}", rate)}).budget().sources / total, 1, tolerance)
            << rate;
}

TEST_P(AutomaticStep, OnePulseLeavesTheOtherStepsLong) {
    EXPECT_LT(run(creek, {"sources[0].rate=exp(-((t - 123 * day) / 3000)^2)"}).summary.steps, 600);
}

TEST_P(AutomaticStep, ARateMaySwitchOnFromNothingAndMove) {
    const Settings still{"advection={}", "sources=[]", "time.duration=10 days"};
    for (const auto& [rate, total] :
         {std::pair{"(t >= day and t < day + 600) / hour", 1.0 / 6}, {"abs(x - 5 * (t - 300000)) < 100", 40.0}}) {
        Settings settings = still;
        settings.push_back(fmt::format("species.c.rate={}", rate));
        EXPECT_LT(departure(run(creek, settings).field("c"), total), 1e-4 * total) << rate;
    }
}

// The error lies in the top layer alone, which settling empties and mixing fills again.
TEST_P(AutomaticStep, FollowsSettlingAgainstImplicitMixing) {
    constexpr std::string_view column = R"toml(
        grid = { x = { range = [0, 100], cells = 1 }, z = { range = [-10, 0], cells = 20 } }
        time.duration = "6 h"
        diffusion.module = "implicit"
        species.c = { initial = 50, diffusivity = 0.002, drift = [0, -2e-4], boundary.bottom = { deposition = 2e-4 } }
    )toml";
    const Values converged = run(column, {"time.step=5"}).field("c");
    EXPECT_LT(largest_difference(run(column).field("c"), converged), 0.015 * most(converged));
}

// A side that is raised for a day leaves the difference of two error functions.
TEST_P(AutomaticStep, ShortensAfterAQuietStart) {
    write_file(scratch() / "raised.csv", "time (day),side (1)\n0,0\n10,1\n11,0\n15,0\n");
    for (const char* module : {"implicit", "rkl2"})
        for (const char* side : {"10 * day < t < 11 * day", "side"}) {
            const Result result = run(
                R"toml(
                grid.x = { range = [0, 0.5], cells = 200 }
                time.duration = "15 days"
                fields.side = { file = "raised.csv", column = "side", time_interpolation = "previous" }
                species.c.diffusivity = 1e-8
            )toml",
                {fmt::format("diffusion.module={}", module), fmt::format("boundary.west={{ value = '{}' }}", side)});
            const Values exact = on_grid(result, [](double x, double) {
                return std::erfc(x / std::sqrt(4e-8 * 5 * 86400)) - std::erfc(x / std::sqrt(4e-8 * 4 * 86400));
            });
            EXPECT_LT(largest_difference(result.field("c"), exact), 0.02 * most(exact)) << module << ' ' << side;
        }
}

TEST_P(AutomaticStep, FollowsASourceThatReadsASpecies) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 50], cells = 5 }
        time.duration = "30 days"
        species.tank = { units = "g/m3", mobile = false, initial = 2, rate = "-0.4 / day * tank" }
        species.c = { units = "g/m3", diffusivity = 1e-5 }
        sources = [{ species = "c", at = [25], rate = "3 * 0.4 / day * tank" }]
    )toml");
    EXPECT_NEAR(result.budget(1).mass, 6, 0.06);
}

TEST_P(AutomaticStep, APumpThatASpeciesSwitchesOffStopsInTime) {
    const Result result = run(creek, {"advection={}", "time.duration=1 day", "species.c.initial=1",
                                      "sources=[{ species = 'c', region = '1', rate = '-(c > 0.5)' }]"});
    EXPECT_LT(departure(result.field("c"), 0.5), 0.01);
}

// At a steady state the flux through the column is the source's, so the profile is Q (H − z) / K.
TEST_P(AutomaticStep, AGroundSourceIsRightUnderEveryDiffusionModule) {
    for (const char* module : {"explicit", "implicit", "rkl2"}) {
        const Result result = run(R"toml(
            grid = { x = { range = [0, "100 km"], cells = 5 }, z = { range = [0, 400], cells = 8 } }
            time.duration = "6 h"
            boundary = { x = "periodic", top = { value = 0 } }
            advection.velocity = [4, 0]
            species.gas = { units = "ug/m3", diffusivity = [0, 80] }
            sources = [{ species = "gas", region = "z < 50", rate = 1e5 }]
        )toml",
                                  {fmt::format("diffusion.module={}", module)});
        EXPECT_LT(largest_difference(result.field("gas"),
                                     [] {
                                         Values exact;
                                         for (int level = 0; level < 8; ++level)
                                             exact.insert(exact.end(), 5, (375 - 50 * level) / 80.0);
                                         return exact;
                                     }()),
                  0.02 * 375 / 80)
            << module;
    }
}

// The pair moves at u / 2, and spreads with D / 2 + u² / (8 k).
TEST_P(AutomaticStep, QuickSorptionKeepsItsPeak) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 600], cells = 200 }
        time.duration = "600 days"
        advection.velocity = ["1 m/day"]
        parameters.k = "20 / day"
        species.c = { initial = "exp(-(x - 100)^2 / 800)", diffusivity = "0.5 m2/day", rate = "k * (s - c)" }
        species.s = { initial = "exp(-(x - 100)^2 / 800)", mobile = false, rate = "k * (c - s)" }
    )toml");
    const double exact = std::sqrt(400 / (400 + 2 * (0.25 + 1.0 / 160) * 600)), peak = most(result.field("c"));
    EXPECT_NEAR(peak, exact, 0.02 * exact);
    figure("Reactions", "the peak of a pulse that sorbs within an hour, after 600 days",
           fmt::format("computed: {:.3f}", exact), fmt::format("{:.3f}", peak));
}

// B = 1.5 (exp(−4 t) − exp(−12 t)), with t in days, peaks at 3^−½ between two records.
TEST_P(AutomaticStep, StatisticsSeeWhatNoRecordDoes) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 1], cells = 1 }
        time.duration = "20 days"
        output = { every = "2 days", statistics = ["max", "mean", "arrival", "exposure"] }
        species.A = { initial = 1, rate = "-12 / day * A" }
        species.B = { rate = "12 / day * A - 4 / day * B", threshold = "1.5 * (exp(-0.1) - exp(-0.3))" }
    )toml");
    EXPECT_NEAR(result.read("B_max")[0] * std::sqrt(3), 1, 0.01);
    EXPECT_NEAR(result.read("B_mean")[0] * 4 * 20, 1, 0.02);
    EXPECT_NEAR(result.read("B_arrival")[0] / (86400 / 40.0), 1, 0.03);
}

// The reference is the same run in steps of 5 s, since it is the error in time that is asked for.
TEST_P(AutomaticStep, StatisticsFollowWhatAPulseInASeriesLeaves) {
    write_file(scratch() / "spikes.csv", "time (h),load (1)\n0,0\n50,0\n50.5,1\n51,0\n96,0\n");
    constexpr std::string_view column = R"toml(
        grid.z = { range = [-10, 0], cells = 20 }
        time.duration = "3 days"
        fields.load = { file = "spikes.csv", column = "load" }
        species.c = { diffusivity = 1e-4, rate = "-c / day", boundary.top = { flux = "load / 1000" } }
        output = { every = "1 day", statistics = ["max"] }
    )toml";
    const Values fine = run(column, {"time.step=5"}).read("c_max");
    EXPECT_LT(largest_difference(run(column).read("c_max"), fine), 0.01 * most(fine));
}

TEST_P(AutomaticStep, AStirredTankIsFlushedExponentially) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 500], cells = 1 }
        time.duration = "10 days"
        advection.velocity = ["100 m/day"]
        species.old = { initial = 1, background = 0 }
        species.fed = { background = 1, rate = "-0.8 / day * fed" }
    )toml");
    EXPECT_NEAR(result.field("old")[0], std::exp(-2), 0.01);
    EXPECT_NEAR(result.field("fed")[0], 0.2, 0.02 * 0.2);
}

// Below the outfall the river is fully mixed, at (1 × 100) / (9 + 1) or 90 / 9, and no cell ever holds more.
TEST_P(AutomaticStep, AnOutfallInMidReachLeavesNoStripes) {
    for (const char* source : {"flow = 1, concentration.c = 100", "species = 'c', rate = 90"}) {
        const Result result = run(R"toml(
            grid = { x = { range = [0, "20 km"], cells = 80 }, cross_section = 50 }
            time.duration = "4 days"
            advection.discharge = [9]
            species.c = { units = "mg/L", diffusivity = 20 }
            output.statistics = ["max"]
        )toml",
                                  {fmt::format("sources=[{{ at = [5125], {} }}]", source)});
        const Values c = result.field("c");
        EXPECT_LT(departure(Values(c.begin() + 21, c.end()), 10), 0.1) << source;
        EXPECT_LT(std::ranges::max(result.read("c_max")), 10.1) << source;
    }
}

// The steady profile beside a fixed value is exp(−x √(k / D)).
TEST_P(AutomaticStep, AReactionBesideAFixedValueNeedsNoGivenStep) {
    for (const char* module : {"implicit", "rkl2"}) {
        const Result result = run(R"toml(
            grid.x = { range = [0, 2], cells = 100 }
            time.duration = 5
            species.c = { diffusivity = 1, rate = "-16 * c", boundary.west = { value = 1 } }
        )toml",
                                  {fmt::format("diffusion.module={}", module)});
        EXPECT_LT(
            largest_difference(result.field("c"), on_grid(result, [](double x, double) { return std::exp(-4 * x); })),
            0.02)
            << module;
    }
}

TEST_P(AutomaticStep, GivesTheSameBitsUnderAnyStrategyOnRanksAndAfterStops) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 300], cells = 60 }, y = { range = [0, 200], cells = 40 }, mask = "x > 20 or y > 30" }
        time.duration = 200
        advection.velocity = [1, 0.2]
        species.c = { diffusivity = 0.5, rate = "3 * (s - c)", threshold = 0.01 }
        species.s = { mobile = false, rate = "3 * (c - s)" }
        sources = [{ species = "c", at = [60, 80], rate = "if(mod(t, 70) < 9, 5, 0)" }]
        output = { every = 50, statistics = ["max", "arrival"] }
    )toml";
    const Result alone = expect_same_on_ranks_and_after_stops(config, {}, GetParam());
    EXPECT_GT(alone.summary.steps, 2 * 200 / 5);
}

// The first cell holds u / (u + k dx) of what enters.
TEST(AutomaticSteps, FollowAQuickDecayAtAnInflowUnlessNothingIsLeft) {
    const auto run = [](double rate) {
        return run_text(creek, {"sources=[]", "time.duration=10 days", "species.c.background=1",
                                fmt::format("parameters.k={}", rate), "species.c.rate=-k * c"});
    };
    EXPECT_NEAR(run(2e-4).field("c")[0] * (1 + 2e-4 * 500 / 0.002), 1, 0.02);
    EXPECT_LT(run(1).summary.steps, 20);
}

TEST(AutomaticSteps, AreAsLongAsTheFlowAllowsWhereThatIsAccurate) {
    const Result result = run_text(creek, {"grid.x.cells=200", "time.duration=20 days", "sources[0].rate=1",
                                           "species.c.rate=-0.1 / day * c", "species.c.diffusivity=0.005"});
    EXPECT_LE(result.summary.steps, 1.3 * 20 * 86400 / (0.9 * 25 / 0.002));
}

} // namespace
} // namespace sim::test
