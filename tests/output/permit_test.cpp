// What a permit asks for: percentiles, several thresholds, a spin-up, regions, and the budget by source.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Permit);

/// Each cell swings on its own, as a × sin(t / 50) + b.
constexpr std::string_view swings = R"toml(
    grid.x = { range = [0, 40], cells = 40 }
    time = { duration = "400 * pi", step = 2 }
    parameters = { a = "10^(x / 4 - 6)", b = "a * (x / 15 - 0.6)" }
    species.c = { initial = "b", rate = "a / 50 * cos(t / 50)" }
    output.statistics = ["p50", "p95", "P99.9", "p10"]
)toml";

TEST_P(Permit, PercentilesAreWithinTwoPercentAtAnySizeAndSign) {
    const Result result = run(swings);
    double worst = 0;
    for (const auto& [name, share] : {std::pair{"c_p50", 0.5}, {"c_p95", 0.95}, {"c_p99_9", 0.999}, {"c_p10", 0.1}})
        for (std::size_t n = 0; const double found : result.read(name)) {
            const double x = static_cast<double>(n++) + 0.5, a = std::pow(10, x / 4 - 6);
            const double exact = a * (std::sin(pi * (share - 0.5)) + x / 15 - 0.6);
            if (exact > -0.11 * a && exact < 0.01 * a)
                EXPECT_NEAR(found, exact, 0.05 * a) << name << " at " << x;
            else
                worst = std::max(worst, std::abs(found / exact - 1));
        }
    EXPECT_LT(worst, 0.02);
}

TEST_P(Permit, APercentileFollowsADecayBetweenLongSteps) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 2], cells = 2 }
        time = { duration = 8, step = 0.25 }
        species.c = { initial = 3, rate = "-c" }
        output.statistics = ["p5", "p42", "p90"]
    )toml");
    for (const int percent : {5, 42, 90})
        EXPECT_NEAR(result.read(fmt::format("c_p{}", percent))[0] / (3 * std::exp(-0.08 * (100 - percent))), 1, 0.02);
}

TEST_P(Permit, EachThresholdHasItsTimesAndASpinUpIsLeftOut) {
    const Result result = run(R"toml(
        grid.x = { range = [0, 2], cells = 2 }
        time.duration = 100
        species.c = { initial = 100, rate = -1, threshold = [50, 80, 10] }
        species.d = { rate = 1, threshold = [70, 45] }
        output = { statistics = ["max", "mean", "arrival", "exposure", "p75"], statistics_from = 33.3 }
    )toml");
    for (const auto& [name, exact] : {std::pair{"c_max", 66.7},
                                      {"c_mean", 33.35},
                                      {"c_exposure", 16.7},
                                      {"c_exposure_2", 0.0},
                                      {"c_exposure_3", 56.7},
                                      {"c_arrival", 33.3},
                                      {"d_arrival", 70.0},
                                      {"d_arrival_2", 45.0},
                                      {"d_exposure_2", 55.0}})
        EXPECT_NEAR(result.read(name)[1], exact, 1e-6) << name;
    EXPECT_TRUE(std::isnan(result.read("c_arrival_2")[0]));
    EXPECT_NEAR(result.read("d_p75")[0] / (33.3 + 0.75 * 66.7), 1, 0.02);
}

constexpr std::string_view sea = R"toml(
    grid = { x = { range = [0, 6000], cells = 600 }, y = { range = [0, 5000], cells = 500 }, thickness = 2 }
    time.duration = 400
    advection.velocity = [0.5, 0]
    species.c = { units = "g/m3", diffusivity = 2, background = 1, initial = 1, threshold = [1.01, 0.5] }
    sources = [{ species = "c", at = [1005, 2005], amount = 5000 }]
    probes = [{ name = "buoy", at = [1155, 2005] }]
    output = { species = [], statistics = ["mean", "exposure", "p30", "p80"], statistics_from = 100, probes_every = 2 }
)toml";

TEST_P(Permit, CellsThatThePlumeReachesLateCountTheirBackground) {
    const Result result = run(sea, {"species.c.background=0", "species.c.initial=0", "species.c.threshold=[0.01, -1]"}),
                 above_one = run(sea);
    for (const Result* each : {&result, &above_one}) {
        Values series = each->read("probes/buoy/c");
        series.erase(series.begin(), series.begin() + 50);
        std::ranges::sort(series);
        const std::size_t buoy = 200 * 600 + 115;
        EXPECT_NEAR(each->read("c_p80")[buoy] / series[120], 1, 0.02);
        EXPECT_NEAR(each->read("c_p30")[buoy] / series[45], 1, 0.04); // the series itself is that coarse here
        EXPECT_LT(departure(each->read("c_exposure_2"), 300), 1e-9);
    }
    EXPECT_NEAR(least(above_one.read("c_p30")), 1, 1e-9);
    EXPECT_NEAR(least(above_one.read("c_mean")), 1, 1e-9);
}

TEST_P(Permit, ARegionHasItsMassAndItsAreaAboveEachThreshold) {
    const Result result = run(R"toml(
        [grid]
        x = { range = [0, 100], cells = 50 }
        y = { range = [0, 60], cells = 20 }
        z = { range = [-8, 0], cells = 4 }
        mask = "y > 6"
        porosity = 0.5
        [time]
        duration = 10
        [species]
        c = { units = "g/m3", initial = "x + z", retardation = 3, threshold = [50, 70] }
        d = { units = "g/m3", initial = 4, sorbed = "c_ref * sqrt(d)" }
        [parameters]
        c_ref = 2
        [[regions]]
        name = "east bank"
        region = "x > 40 and y < 30"
    )toml");
    const auto last = [&](const std::string& series) { return result.read("regions/east bank/" + series).back(); };
    const double water = 60 * 24 * 8 * 0.5;
    EXPECT_NEAR(last("c/mass"), 3 * water * 66, 1e-6);
    EXPECT_NEAR(last("c/mean"), 66, 1e-10);
    EXPECT_NEAR(last("c/max"), 98, 1e-10);
    EXPECT_NEAR(last("c/area_above"), 48 * 24, 1e-9);
    EXPECT_NEAR(last("c/area_above_2"), 28 * 24, 1e-9);
    EXPECT_NEAR(last("d/mass"), water * 8, 1e-6);
    EXPECT_NEAR(last("d/mean"), 4, 1e-10);
}

constexpr std::string_view harbour = R"toml(
    grid = { x = { range = [0, 150], cells = 150 }, y = { range = [0, 60], cells = 60 }, thickness = 1 }
    time.duration = 40
    advection.velocity = [0.5, 0.1]
    species.c = { units = "g/m3", diffusivity = 0.3, background = 0, rate = "-c / 30", threshold = [0.1, 1] }
    sources = [{ name = "mill", species = "c", at = [20.2, 30], rate = 2 },
               { name = "mill", species = "c", at = [80, 10], rate = "t / 10" },
               { name = "spill", species = "c", at = [20.5, 30.5], amount = 7, start = 11 },
               { name = "rain", species = "c", region = "1 + x", rate = 0.5, end = 30 },
               { name = "filter", species = "c", at = [20.5, 30.5], rate = "-0.1 * c" },
               { name = "wreck", species = "c", at = [100.5, 29.5], hold = 3 }]
    regions = [{ name = "basin", region = "y > 20" }]
    output = { every = 10, statistics = ["exposure", "p90"], statistics_from = 5 }
)toml";

TEST_P(Permit, EachNamedSourceHasALineOfTheBudget) {
    const Result result = run(harbour);
    const auto line = [&](const std::string& name) { return result.read("budget/c/sources_" + name).back(); };
    EXPECT_NEAR(line("mill"), 80 + 80, 1e-9);
    EXPECT_NEAR(line("spill"), 7, 1e-11);
    EXPECT_NEAR(line("rain"), 15, 1e-10);
    EXPECT_LT(line("filter"), -1);
    EXPECT_GT(line("wreck"), 0.5 * 3 * 40);
    EXPECT_NEAR(line("mill") + line("spill") + line("rain") + line("filter") + line("wreck"), result.budget().sources,
                1e-9);
}

TEST_P(Permit, SoHasEachNamedWell) {
    const Result result =
        run(harbour, {"species.c.rate=0", "species.c.initial=2", "species.c.background=2",
                      R"(sources=[{ name = "in", at = [20, 30], flow = 0.5, concentration = { c = 6 } },
                    { at = [40, 50], flow = 0.1 }, { name = "out", at = [130, 10], flow = -0.2 }])"});
    EXPECT_NEAR(result.read("budget/c/sources_in").back(), 0.5 * 6 * 40, 1e-8);
    EXPECT_NEAR(result.read("budget/c/sources_out").back(), -0.2 * 2 * 40, 1e-8);
}

TEST_P(Permit, AllOfItIsTheSameOnRanksAndAfterStops) {
    const std::filesystem::path file = write_config(std::string(harbour).replace(harbour.find("= 40"), 4, "= 12"));
    const Result whole = run_file(file, {}, GetParam());
    EXPECT_EQ(difference_between(whole, run_on_ranks(3, file, {}, GetParam())), "");
    EXPECT_EQ(difference_between(whole, run_with_stops(file, {}, GetParam())), "");
    EXPECT_EQ(difference_between(whole, run_file(file, {}, {GetParam().device, "global"})), "");
}

TEST(Permits, RefuseWhatTheyCannotMean) {
    EXPECT_THAT(refusal(swings, {"output.statistics=p100"}), HasSubstr("between 0 and 100"));
    EXPECT_THAT(refusal(swings, {"output.statistics=quantile"}), HasSubstr("p95"));
    EXPECT_THAT(refusal(swings, {"output.statistics_from=1e6"}), HasSubstr("must lie within the run"));
    EXPECT_THAT(refusal(harbour, {"regions[0].region=y > 99"}), HasSubstr("holds the centre of no fluid cell"));
    EXPECT_THAT(refusal(harbour, {"sources[0].name=a/b"}), HasSubstr("cannot name a group"));
}

} // namespace
} // namespace sim::test
