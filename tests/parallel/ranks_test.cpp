// A grid that is cut among ranks gives the bits of one that is not. Here the ranks are threads; test_mpi.py has MPI.
#include "core/parallel/decomposition.hpp"
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

using ::testing::ElementsAre;

// Sources and probes lie beside the seams and the cuts.
constexpr std::string_view bay = R"toml(
    time.duration = 14
    parameters.w = "2 * pi / 90"
    output = { every = 7, probes_every = 3.5, statistics = ["max", "mean"], formulas.twice = "2 * a" }
    probes = [{ name = "seam", at = [30.2, 0.1] }, { name = "middle", at = [75, 45] }]
    sources = [{ species = "a", at = [0.5, 89.5], rate = 1 }, { species = "b", at = [74.5, 0.5], hold = 2 },
               { species = "b", region = "exp(-((x - 70)^2 + (y - 44)^2) / 300)", amount = 7, start = 2, end = 9 }]
    boundary.all = "periodic"
    advection.velocity = ["0.4 + 0.3 * sin(w * y)", "0.5 * cos(w * x) + 0.2 * sin(w * y)"]
    reaction.integrator = "rk4"
    [grid]
    x = { range = [0, 150], cells = 150 }
    y = { range = [0, 90], cells = 90 }
    mask = "(x - 110)^2 + (y - 5)^2 > 500 and sin(x * y) < 0.99"
    [species]
    a = { initial = "random()", background = 1, diffusivity = "0.1 + x / 2000", rate = "-0.1 * a * b" }
    b = { initial = "y / 90", background = 0, diffusivity = 0.05, rate = "0.1 * a * (1 - b)" }
)toml";

constexpr std::string_view river = R"toml(
    grid.x = { range = [0, 403], cells = 403 }
    time.duration = 30
    advection.velocity = ["1 + sin(x / 9) / 3"]
    species.c = { initial = "random()", background = 1, diffusivity = 0.2, rate = "-c / 50" }
    sources = [{ species = "c", at = [0.5], rate = 1 }, { species = "c", at = [200.5], rate = 1 }]
)toml";

constexpr std::string_view basin = R"toml(
    time = { duration = 6, step = 0.1 }
    boundary = { x = "periodic", y = "periodic" }
    advection.velocity = ["0.5 + sin(y * pi / 15) / 3", "cos(x * pi / 20) / 2 + sin(y * pi / 15) / 9", "continuity"]
    species.c = { initial = "random()", background = 0, diffusivity = 0.05, drift = [0, 0, -0.1], rate = "-c * integral_above(c) / 50" }
    [grid]
    x = { range = [0, 40], cells = 40 }
    y = { range = [0, 30], cells = 30 }
    z = { range = [-6, 0], cells = 6 }
    mask = "z > -7 + y / 8"
)toml";

SIM_ON_EVERY_BACKEND(OnRanks);

void expect_alike(std::string_view config, const Settings& settings, Backend backend,
                  std::initializer_list<int> counts = {2, 3}) {
    const std::filesystem::path file = write_config(config);
    const Result alone = run_file(file, settings, backend);
    for (const int count : counts) {
        const Result shared = run_on_ranks(count, file, settings, backend);
        EXPECT_EQ(std::ssize(shared.overview.parts), count);
        EXPECT_GT(shared.summary.halos.exchanges, 0);
        EXPECT_EQ(difference_between(alone, shared), "")
            << count << " ranks, with " << fmt::format("{}", fmt::join(settings, " "));
        EXPECT_EQ(alone.warnings, shared.warnings);
    }
}

TEST_P(OnRanks, APeriodicBayWithLandHasTheSameBits) { expect_alike(bay, {}, GetParam(), {2, 3, 4}); }

TEST_P(OnRanks, SoHasOneWhoseSidesFeedOnItsSpecies) {
    for (const char* time : {"time.step=0.5", "time.duration=0.5"})
        expect_alike(bay,
                     {"boundary={ x = { flux = '-a / 20' }, y = { value = 'b', transfer = 'x / 99' } }",
                      "run.precision=single", time},
                     GetParam());
}

TEST_P(OnRanks, SoHasOneWithTheLimitedCrossTermsOfDispersion) {
    expect_alike(bay, {"diffusion.dispersivity={ longitudinal = 0.5, transverse = 0.05 }"}, GetParam());
}

TEST_P(OnRanks, SoHasOneWithAChangingFlowWellsAndDispersion) {
    expect_alike(bay,
                 {"advection.velocity[0]=0.6 * cos(t / 3 + w * y)", "advection.form=advective", "diffusion.module=rkl2",
                  "time.step=0.25", "diffusion.dispersivity={ longitudinal = 0.5, transverse = 0.05 }",
                  "boundary.shore={ value = 0.5 }",
                  "sources=[{ flow = 0.7, region = 'exp(-(y - 40)^2 / 200)', concentration = { a = 1 } }]"},
                 GetParam());
}

TEST_P(OnRanks, SoHasARiverAndARing) {
    expect_alike(river, {}, GetParam());
    expect_alike(river, {"boundary.all=periodic"}, GetParam());
}

TEST_P(OnRanks, SoHasABasinWithWholeColumns) {
    expect_alike(basin, {}, GetParam());
    expect_alike(basin, {"diffusion.module=implicit", "diffusion.implicit.vertical_only=true"}, GetParam(), {3});
}

TEST_P(OnRanks, SoHasAChannelThatIsCutAcrossItsRows) {
    expect_alike(bay, {"grid.x.cells=403", "grid.y.cells=21", "time.step=0.15"}, GetParam());
    // The wall fluxes give the diffusion a pass of its own, in which only one of the diffusivities is an array.
    expect_alike(bay,
                 {"grid.x.cells=403", "grid.y.cells=21", "time.step=0.15", "boundary.shore={ value = 0.5 }",
                  "species.b.drift=[0.1, 0]"},
                 GetParam(), {2});
}

TEST_P(OnRanks, SoHavePassesOfSeveralSteps) {
    if (std::string_view(GetParam().strategy) != "fused") GTEST_SKIP() << "only fused has them";
    expect_alike(bay, {"run.fused={ steps = 4 }"}, GetParam());
    expect_alike(bay, {"run.fused={ steps = 2, width = 2, rows = 1 }", "boundary={}"}, GetParam());
    expect_alike(river, {"run.fused={ steps = 6, width = 4 }", "boundary.all=periodic"}, GetParam());
}

TEST_P(OnRanks, AFinishedRunIsExtendedOnAnotherNumberOfThem) {
    const std::filesystem::path file = write_config(bay);
    const std::string output = "output.file=" + std::filesystem::path(file).replace_extension("h5").string();
    const std::string step = "time.step=0.5";
    const Result whole = run_file(file, {step, "time.duration=21"}, GetParam());
    run_on_ranks(3, file, {output, step, "time.duration=7"}, GetParam());
    run_on_ranks(1, file, {output, step, "time.duration=14"}, GetParam(), true);
    EXPECT_EQ(difference_between(whole, run_on_ranks(2, file, {output, step, "time.duration=21"}, GetParam(), true)),
              "");
}

TEST(Parts, HaveEqualWeightsAsFarAsTheirLeastThicknessAllows) {
    const Values coast{0, 0, 0, 0, 0, 0, 1, 1, 2, 4, 4, 4, 4, 4};
    EXPECT_THAT(balanced_partition(1, coast, 3, 1, 1).edges, ElementsAre(0, 10, 12, 14));
    EXPECT_THAT(balanced_partition(1, coast, 3, 3, 1).edges, ElementsAre(0, 8, 11, 14));
    EXPECT_THAT(balanced_partition(0, Values(30, 1), 3, 1, 4).edges, ElementsAre(0, 8, 20, 30));
}

TEST(Parts, AreBalancedByFluidCells) {
    const Result result = run_on_ranks(4, write_config(river), {"grid.mask=x > 199", "sources=[]"}, cpu);
    for (const std::int64_t cells : result.overview.parts) EXPECT_NEAR(static_cast<double>(cells), 51, 4);
}

TEST(Parts, WhatNeedsTheWholeGridIsRefusedByName) {
    const auto refused = [](std::string_view config, const Settings& settings, int count = 2) -> std::string {
        try {
            run_on_ranks(count, write_config(config), settings, cpu_fused);
        } catch (const InputError& error) {
            return error.what();
        }
        return {};
    };
    EXPECT_THAT(refused(river, {"advection.module=semi_lagrangian"}),
                HasSubstr("\"semi_lagrangian\" does not support a grid that is cut"));
    EXPECT_THAT(refused(basin, {"diffusion.module=implicit"}), HasSubstr("only where it solves along z alone"));
    EXPECT_THAT(refused(river, {"grid.x.cells=11"}, 3), HasSubstr("too few for 3 ranks\n"));
    EXPECT_THAT(refused(bay, {"run.fused={ steps = 16 }"}), HasSubstr("more than 15 steps"));
    EXPECT_THAT(
        refused("grid.z = { range = [0, 1], cells = 64 }\ntime.duration = 1\nspecies.c.rate = 'integral_above(c)'", {}),
        HasSubstr("is one column"));
}

// Its trial steps are compared without smoothing along the column.
TEST(SettlingColumn, TakesTheSameStepsOnRanks) {
    const std::filesystem::path config = write_config(R"toml(
        grid.z = { range = [-20, 0], cells = 200 }
        time.duration = "1 day"
        diffusion.module = "rkl2"
        output.every = "6 h"
        [species.algae]
        initial = "exp(-(z + 10)^2 / 0.5)"
        diffusivity = 1e-3
        drift = ["-5 m/day"]
        rate = "2 / day * exp(z / 3) * algae * (1 - algae) - 0.5 / day * algae"
    )toml");
    EXPECT_EQ(difference_between(run_file(config), run_on_ranks(2, config, {}, cpu)), "");
}

} // namespace
} // namespace sim::test
