// A run computes only the part of the grid that its plume has reached.
#include "core/base/files.hpp"
#include "tests/support/run.hpp"
#include "tests/support/same_bits.hpp"

namespace sim::test {
namespace {

// The plume reaches an island and strands on it. It never comes near the jet in the east.
constexpr std::string_view sea = R"toml(
    [grid]
    x = { range = [0, 900], cells = 900 }
    y = { range = [0, 500], cells = 500 }
    mask = "(x - 190)^2 + (y - 260)^2 > 100 and (x - 700)^2 + (y - 400)^2 > 900"
    [time]
    duration = 120
    [advection]
    velocity = ["0.4 + 0.1 * sin(t / 20) * cos(y / 50) + jet * (x > 800)", "0.1 * sin(x / 40)"]
    [parameters]
    jet = 0
    [species]
    oil = { diffusivity = 0.1, drift = [0.1, 0], rate = "-0.01 * oil / (1 + oil)", threshold = 1e-3 }
    stranded = { mobile = false }
    [boundary]
    shore = { deposition = 0.1, into = "stranded" }
    [[sources]]
    species = "oil"
    at = [150, 255]
    rate = 1
    [output]
    every = 60
    statistics = ["max", "mean", "arrival"]
)toml";

/// A species that is everywhere makes the run compute the whole grid.
const std::string everywhere = "species.sand={ initial = 1, mobile = false }";

/// Whether a run leaves out the water in which the parameter `jet` speeds up the flow, and so keeps its step.
bool leaves_out_the_jet(std::string_view config, Settings settings, Backend backend = cpu) {
    settings.emplace_back("time.step=auto");
    const long long calm = run_text(config, settings, backend).summary.steps;
    settings.emplace_back("parameters.jet=5");
    return run_text(config, settings, backend).summary.steps == calm;
}

TEST(ActiveRegion, GivesWhatTheWholeGridGives) {
    const Settings common{"time.step=1", "time.splitting=sequential", "output.statistics=['max', 'mean']"};
    for (const char* velocity : {"[0.4, '0.1 * sin(x / 40)']", "['0.4 + t * y / 1e6', '0.1 * sin(x / 40)']",
                                 "['0.4 * cos(t / 60 + y / 300)', 0.05]"}) {
        Settings settings = common;
        settings.push_back(fmt::format("advection.velocity={}", velocity));
        settings.emplace_back("advection.form=flux");
        const Result part = run_text(sea, settings, cpu_fused);
        settings.push_back(everywhere);
        const Result whole = run_text(sea, settings, cpu_fused);
        for (const char* name : {"oil", "stranded", "oil_max", "oil_mean"})
            EXPECT_LT(largest_difference(part.field(name), whole.field(name)), 1e-6 * most(whole.field(name)))
                << name << " in " << velocity;
        EXPECT_LT(largest_difference(part.read("flow_arrows/velocity"), whole.read("flow_arrows/velocity")), 0.01)
            << velocity;
    }
}

SIM_ON_EVERY_BACKEND(Plume);

TEST_P(Plume, TakesTheStepThatItsOwnWaterAllows) {
    EXPECT_TRUE(leaves_out_the_jet(sea, {}, GetParam()));
    EXPECT_THAT(refusal(sea, {"parameters.jet=5", "time.step=1"}), HasSubstr("is unstable"));
}

/// A GPU's region begins larger, so it gets a wider sea, and the time to outgrow that region.
Settings on_a_gpu(Backend backend, Settings settings) {
    if (std::string_view(backend.device) == "cpu") return {};
    return settings;
}

TEST_P(Plume, GivesTheSameBitsOnRanksAndAfterStops) {
    const Settings wider{"grid.x={ range = [0, 2000], cells = 2000 }", "grid.y={ range = [0, 1500], cells = 1500 }",
                         "time.duration=500", "output.every=250"};
    const Result global = expect_same_on_ranks_and_after_stops(sea, on_a_gpu(GetParam(), wider), GetParam());
    EXPECT_GT(global.budget(1).mass, 0.1);
}

// A well injects a solute, and another pumps out a part of it. A third, far off, brings clean water.
constexpr std::string_view aquifer = R"toml(
    grid = { x = { range = [0, 500], cells = 500 }, y = { range = [0, 400], cells = 400 }, thickness = 1 }
    time = { duration = 100, step = 0.25 }
    advection = { velocity = ["0.4 + jet * (abs(y - top) < 5)", 0.3], form = "flux" }
    parameters = { jet = 0, top = 390 }
    diffusion.dispersivity = { longitudinal = 1, transverse = 0.1 }
    species.c = { rate = "-0.01 * c" }
    sources = [
      { flow = 0.1, at = [60.5, 50.5], concentration = { c = 2 } },
      { flow = -0.1, at = [80.5, 65.5] },
      { flow = 0.1, at = [450.5, 350.5] },
    ]
)toml";

TEST_P(Plume, FollowsWellsAndTheDispersionTensor) {
    Settings settings =
        on_a_gpu(GetParam(), {"grid.x={ range = [0, 1000], cells = 1000 }", "grid.y={ range = [0, 900], cells = 900 }",
                              "time.duration=250", "parameters.top=890"});
    const Result part = expect_same_on_ranks_and_after_stops(aquifer, settings, GetParam());
    EXPECT_TRUE(leaves_out_the_jet(aquifer, settings, GetParam()));
    settings.push_back(everywhere);
    const Result whole = run(aquifer, settings);
    EXPECT_LT(largest_difference(part.field("c"), whole.field("c")), 1e-12);
    EXPECT_NEAR(part.budget().sources / whole.budget().sources, 1, 1e-12);
}

constexpr std::string_view warming = R"toml(
    fields.heat = { file = "heat.h5", variable = "heat" }
    grid = { x = { range = [0, 400], cells = 400 }, y = { range = [0, 250], cells = 250 } }
    time = { duration = 130, step = 0.5, splitting = "sequential" }
    advection = { velocity = ["1 + jet * (x > east)", 0.2], form = "flux" }
    parameters = { jet = 0, east = 390 }
    species.c = { diffusivity = "0.03 * heat", rate = "-0.001 * 1.2^heat * c" }
    sources = [{ species = "c", at = [20, 20], amount = 1 }]
)toml";

// The region widens between two records, at which the field differs everywhere.
TEST_P(Plume, ReadsAFieldOfItsRatesAndItsDiffusionWhereverItGets) {
    const Result heat = run_text(R"toml(
        grid = { x = { range = [0, 1600], cells = 16 }, y = { range = [0, 1000], cells = 10 } }
        time.duration = 540
        species.heat = { mobile = false, initial = "1 + x / 1000 + y / 500", rate = "heat / 500" }
        output.every = 60
    )toml");
    for (const char* between : {"linear", "previous"}) {
        Settings settings = on_a_gpu(GetParam(), {"grid.x={ range = [0, 1600], cells = 1600 }",
                                                  "grid.y={ range = [0, 1000], cells = 1000 }", "time.duration=520",
                                                  "parameters.east=1590"});
        settings.push_back("fields.heat.file=" + heat.overview.output.string());
        settings.push_back(fmt::format("fields.heat.time_interpolation={}", between));
        const Result part = expect_same_on_ranks_and_after_stops(warming, settings, GetParam());
        EXPECT_TRUE(leaves_out_the_jet(warming, settings, GetParam()));
        settings.push_back(everywhere);
        const Values whole = run(warming, settings).field("c");
        EXPECT_LT(largest_difference(part.field("c"), whole), 1e-6 * most(whole)) << between;
    }
}

// The plume stays near a depth of 200, so its mass decays at 0.02 × 200 × 0.005.
TEST_P(Plume, SumsAColumnOnceThoughItIsFarBelowTheTop) {
    write_file(scratch() / "stirring.csv", "time (s),mixing (m2/s)\n0,0.01\n10,0.02\n20,0.01\n60,0.02\n");
    const Result result = run(R"toml(
        fields.mixing = { file = "stirring.csv", column = "mixing" }
        grid = { x = { range = [0, 2000], cells = 2000 }, z = { range = [-400, 0], cells = 400 } }
        time.duration = 40
        species.c = { diffusivity = "mixing", rate = "-0.02 * c * integral_above(0.005)" }
        sources = [{ species = "c", at = [100, -200], amount = 1 }]
    )toml");
    EXPECT_NEAR(result.budget().mass, std::exp(-0.8), 0.005);
}

// The flow is uniform along x, so the two boxes share its values. They meet in the longer run.
TEST_P(Plume, FollowsReleasesThatLieFarApart) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 1500], cells = 1500 }, y = { range = [0, 700], cells = 700 } }
        time.duration = 60
        advection.velocity = ["0.5 * cos(y / 300) + jet * (y > 690)", "0.2 * cos(t / 50)"]
        parameters = { jet = 0, gap = 1300 }
        species.c.diffusivity = 0.2
        sources = [
          { species = "c", at = [100, 100], rate = 1 },
          { species = "c", at = ["100 + gap", 130], amount = 5 },
          { species = "c", at = [1400, 330], amount = 5 },
        ]
    )toml";
    EXPECT_TRUE(leaves_out_the_jet(config, {}, GetParam()));
    for (const Settings& own : {Settings{}, Settings{"parameters.gap=290", "time.duration=150"}}) {
        Settings settings = own;
        settings.emplace_back("time.step=0.5");
        const Result part = expect_same_on_ranks_and_after_stops(config, settings, GetParam());
        settings.push_back(everywhere);
        EXPECT_LT(largest_difference(part.field("c"), run(config, settings).field("c")), 1e-12);
    }
}

// One box round both releases would hold the jet between them.
TEST_P(Plume, LeavesOutTheWaterBetweenTwoReleases) {
    const Settings two{
        "grid.x={ range = [0, 1700], cells = 1700 }", "advection.velocity=['0.4 + jet * (abs(x - 800) < 20)', 0.1]",
        "sources=[{ species = 'oil', at = [150, 255], rate = 1 }, { species = 'oil', at = [1500, 100], rate = 1 }]"};
    EXPECT_TRUE(leaves_out_the_jet(sea, two, GetParam()));
}

// An outfall near the south side uses up the oxygen of a sea that flows through, beside a patch of fresher water. The
// splitting is sequential, since the region cuts the intervals short, and each would cut a symmetric step in two.
constexpr std::string_view bay = R"toml(
    grid = { x = { range = [0, 600], cells = 600 }, y = { range = [0, 300], cells = 300 }, thickness = 2 }
    time = { duration = 40, step = 0.5, splitting = "sequential" }
    advection.streamfunction = "(0.3 + 0.5 * sin(t / 20)) * (y + 20 * sin(x / 100) + jet * max(y - top, 0))"
    parameters = { jet = 0, top = 280, saturation = 9 }
    [species]
    bod = { units = "mg/L", diffusivity = 0.2, rate = "-0.02 * bod * oxygen / (1 + oxygen)" }
    salt = { units = "mg/L", initial = "35 - exp(-((x - 200)^2 + (y - 30)^2) / 20)", background = 35, diffusivity = 0.2 }
    [species.oxygen]
    units = "mg/L"
    initial = 9
    background = "saturation"
    diffusivity = 0.2
    rate = "0.01 * (saturation - oxygen) - 0.02 * bod * oxygen / (1 + oxygen)"
    threshold = 8.9
    [[sources]]
    species = "bod"
    at = [200, 30]
    rate = "20 g/s"
    [output]
    every = 20
    statistics = ["max", "mean", "exposure"]
)toml";

void expect_as_on_the_whole_grid(const Result& part, const Result& whole) {
    for (const char* name : {"bod", "oxygen", "salt", "oxygen_max", "oxygen_mean", "salt_mean", "oxygen_exposure"})
        EXPECT_LT(largest_difference(part.field(name), whole.field(name)), 1e-8) << name;
    for (const Budget& own : part.summary.budget) {
        const Budget& other = *std::ranges::find(whole.summary.budget, own.species, &Budget::species);
        EXPECT_NEAR(own.inflow, other.inflow, 1e-10 * other.mass) << own.species;
        EXPECT_NEAR(own.outflow, other.outflow, 1e-10 * other.mass) << own.species;
    }
}

TEST_P(Plume, LeavesOutBackgroundsButCountsTheirThroughflow) {
    const auto with = [](const Settings& more) {
        Settings all = on_a_gpu(GetParam(), {"grid.x={ range = [0, 1700], cells = 1700 }",
                                             "grid.y={ range = [0, 900], cells = 900 }", "parameters.top=880"});
        all.insert(all.end(), more.begin(), more.end());
        return all;
    };
    const Result part = expect_same_on_ranks_and_after_stops(bay, with({}), GetParam());
    expect_as_on_the_whole_grid(part, run(bay, with({everywhere})));
    EXPECT_LT(least(part.field("oxygen")), 8.5);
    EXPECT_TRUE(leaves_out_the_jet(bay, with({}), GetParam()));
}

TEST(ActiveRegion, KeepsBackgroundsInEveryKindOfFlowAndAtEverySide) {
    for (const char* change : {"advection={ velocity = ['0.5 + t / 90 + jet * (y > top)', 0], form = 'flux' }",
                               "boundary.east={ gradient = 0 }", "boundary.x=periodic"})
        EXPECT_TRUE(leaves_out_the_jet(bay, {"time.duration=20", change})) << change;
    for (const char* change :
         {"advection={ velocity = [0.5, -0.2] }", "advection={ velocity = ['cos(t / 9)', 'sin(t / 7 + x / 200)'] }",
          "advection={ velocity = ['0.5 + t / 90', 0.1], form = 'flux' }",
          "advection={ velocity = ['0.5 + x / 2000', 0], form = 'flux' }", "grid.mask=(x - 500)^2 + (y - 200)^2 > 900",
          "boundary.y=wall", "boundary.north={ value = 3 }", "boundary.east={ gradient = 0 }",
          "species.salt.drift=[0, 0.1]", "species.salt.rate=-1e-4 * salt", "parameters.saturation=10",
          "species.salt.boundary.north={ deposition = 0.1 }"}) {
        SCOPED_TRACE(change);
        Settings settings{"time.duration=20", change};
        const Result part = run_text(bay, settings);
        settings.push_back(everywhere);
        expect_as_on_the_whole_grid(part, run_text(bay, settings));
    }
}

TEST(ActiveRegion, GivesWayWhenAHostProgramChangesTheBackground) {
    const auto oxygen_with = [](Settings settings) {
        settings.emplace_back("run.device=cpu");
        Simulation run(options_for(write_config(bay), settings));
        run.advance_to(10);
        run.set_parameter("saturation", 7);
        run.advance_to(20);
        return run.read("oxygen");
    };
    EXPECT_LT(largest_difference(oxygen_with({}), oxygen_with({everywhere})), 1e-8);
}

// The box lies across the border between the ranks, and each rank has far more rows than the box.
TEST_P(Plume, GivesTheSameBitsOnRanksInOpenWater) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 400], cells = 400 }, y = { range = [0, 3000], cells = 3000 } }
        time.duration = 40
        advection.velocity = [0.5, 0.3]
        species.c.diffusivity = 0.2
        sources = [{ species = "c", at = [200, 1490], rate = 1 }]
    )toml";
    EXPECT_EQ(difference_between(run_text(config, {}, {GetParam().device, "global"}),
                                 run_on_ranks(2, write_config(config), {}, GetParam())),
              "");
}

TEST_P(Plume, FollowsAHillAcrossASolid) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 600], cells = 600 }, y = { range = [0, 300], cells = 300 }, z = { range = [0, 4], cells = 4 } }
        time.duration = 100
        advection.velocity = [0.8, 0.3, 0]
        species.c = { initial = "exp(-((x - 50)^2 + (y - 50)^2) / 50)", diffusivity = 0.1 }
    )toml";
    const Result result = run(config);
    Values field = result.field("c");
    field.resize(std::size_t{600} * 300);
    const auto exact = [](double x, double y) {
        return 50.0 / 90 * std::exp(-((x - 130) * (x - 130) + (y - 80) * (y - 80)) / 90);
    };
    EXPECT_LT(largest_difference(field, on_grid(result, exact)), 0.01);
    EXPECT_NEAR(result.budget().mass / (4 * 50 * pi), 1, 1e-13);
    EXPECT_EQ(difference_between(result, run_text(config, {}, {GetParam().device, "global"})), "");
}

constexpr std::string_view river = R"toml(
    grid.x = { range = [0, 2000], cells = 2000 }
    time.duration = 100
    advection.velocity = [0.5]
    species.c = { initial = "if(x < 10, 1, 0) + if(x > 1900, trace, 0)", background = 0 }
    parameters.trace = 0
)toml";

TEST(ActiveRegion, LeavesNoTraceThatCanGrow) {
    for (const char* rate :
         {"c * (1 - c)", "if(x > 1000, c * (1 - c), 0)", "max(c, 0) * (1 - c)", "if(c > 0, c * (1 - c), 0)"}) {
        const Result result = run_text(river, {"parameters.trace=1e-30", fmt::format("species.c.rate={}", rate)});
        EXPECT_NEAR(result.field("c")[1975], 1, 1e-3) << rate;
    }
}

TEST(ActiveRegion, LeavesNoTraceThatASideCanFeed) {
    const Result result = run_text(river, {"parameters.trace=1e-30", "grid.y={ range = [0, 1], cells = 1 }",
                                           "advection.velocity=[0.5, 0]", "species.c.diffusivity=1e-3",
                                           "boundary.south={ flux = 'c * (1 - c)' }", "time.step=0.1"});
    EXPECT_NEAR(result.field("c")[1975], 1, 1e-3);
}

TEST(ActiveRegion, HoldsEveryCellThatMassCanEnter) {
    const auto mass_with = [](const Settings& settings) { return run_text(river, settings).budget().mass - 10; };
    EXPECT_NEAR(mass_with({"species.c.rate=if(abs(x - 1500) < 5, 0.01, 0)"}), 10, 1e-6);
    EXPECT_NEAR(mass_with({"sources=[{ species = 'c', at = [1500], amount = 7, start = 50 }]"}), 7, 1e-9);
    EXPECT_NEAR(mass_with({"sources=[{ species = 'c', region = 'x > 1000 and x < 1900', rate = 0.07 }]"}), 7, 1e-9);
    EXPECT_NEAR(run_text(river, {"parameters.n=0", "species.d={ mobile = false, rate = '0.01 * c^n' }"}).budget(1).mass,
                2000, 1e-6);
    const Settings from_the_east{"advection.velocity=[-0.05]", "species.c.initial=if(abs(x - 105) < 5, 1, 0)",
                                 "boundary.east={ value = 2 }"};
    EXPECT_NEAR(mass_with(from_the_east), 10, 1e-9);
}

TEST(ActiveRegion, TakesUpASideThatFeedsALongerRun) {
    const std::filesystem::path config = write_config(river), output = scratch() / "longer.h5";
    Settings settings{"advection.velocity=[-0.05]", "species.c.initial=if(abs(x - 105) < 5, 1, 0)", "output.every=50",
                      "boundary.east={ value = 'if(t > 150, 2, 0)' }", fmt::format("output.file={}", output.string())};
    run_file(config, settings);
    settings.emplace_back("time.duration=250");
    EXPECT_NEAR(run_on_ranks(1, config, settings, cpu, true).budget().mass, 20, 1e-9);
}

TEST(ActiveRegion, TakesUpWhatAHostProgramWritesOutsideIt) {
    Simulation run(options_for(write_config(river), {"run.device=cpu"}));
    run.advance_to(20);
    Values values = run.read("c");
    values[1500] = 1;
    run.write("c", values);
    run.advance_to(100);
    values = run.read("c");
    double moment = 0;
    for (int cell = 1000; cell < 2000; ++cell) moment += cell * values[cell];
    EXPECT_NEAR(moment, 1540, 0.5);
}

} // namespace
} // namespace sim::test
