// Velocities, drifts and diffusivities that depend on species.
#include "tests/support/same_bits.hpp"

#include <fmt/ranges.h>

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Nonlinear);

constexpr std::string_view porous_medium = R"toml(
    [parameters]
    peak = 0.5
    [grid]
    x = { range = [-5, 5], cells = 200 }
    [time]
    duration = 2
    [species.u]
    initial = "max(0, peak - x^2 / 12)"
    diffusivity = "2 * u"
)toml";

double barenblatt(double peak, double x, double t) {
    return std::max(0.0, peak - x * x / (12 * std::cbrt(t * t))) / std::cbrt(t);
}

TEST_P(Nonlinear, APorousMediumGivesBarenblattsSolutionAtAnyAmplitude) {
    for (const double peak : {0.5, 20.0, 1e-4}) {
        const Result result = run(porous_medium, {fmt::format("parameters.peak={}", peak),
                                                  fmt::format("grid.x.range=[-{0}, {0}]", 7 * std::sqrt(peak))});
        const Values u = result.field("u");
        EXPECT_NEAR(most(u) / peak, 0.34668 / 0.5, 2e-4);
        EXPECT_GE(least(u), 0);
        const Values exact = on_grid(result, [&](double x, double) { return barenblatt(peak, x, 3); });
        EXPECT_LT(mean_difference(u, exact), 2e-4 * peak);
        if (peak == 0.5)
            figure("Nonlinear transport", "porous medium, the peak (Barenblatt)", "exact: 0.34668",
                   fmt::format("{:.5f}", most(u)));
    }
}

// The step at the start is unlimited, and must shorten by itself as the source fills the grid.
TEST_P(Nonlinear, TheStepFollowsAnAmplitudeThatGrowsFromNothing) {
    const Result result = run(porous_medium, {"species.u.initial=0", "species.u.rate=30 * (abs(x) < 1)",
                                              "boundary.all={ value = 0 }", "time.duration=40"});
    const auto steady = [](double x, double) { // (u²)'' = -rate
        return std::sqrt(std::abs(x) < 1 ? 30 * (4.5 - x * x / 2) : 30 * (5 - std::abs(x)));
    };
    EXPECT_LT(largest_difference(result.field("u"), on_grid(result, steady)), 2e-3);
}

constexpr std::string_view burgers = R"toml(
    [grid]
    x = { range = [-6, 6], cells = 200 }
    [time]
    duration = 2
    [advection]
    velocity = ["u / 2"]
    [species.u]
    initial = "2 * (x < 0)"
    [boundary]
    west = { value = 2 }
    east = { gradient = 0 }
)toml";

TEST_P(Nonlinear, BurgersViscousFrontConvergesAtSecondOrder) {
    Values errors;
    for (const int cells : {200, 400}) {
        const Result result = run(burgers, {fmt::format("grid.x.cells={}", cells), "species.u.diffusivity=0.2",
                                            "species.u.initial=1 - tanh(x / 0.4)"});
        errors.push_back(mean_difference(
            result.field("u"), on_grid(result, [](double x, double) { return 1 - std::tanh((x - 2) / 0.4); })));
    }
    EXPECT_LT(errors[1], 1e-4);
    EXPECT_GT(order(errors[0], errors[1]), 1.8);
    figure("Nonlinear transport", "Burgers' viscous front, the order", "exact solution; order 2",
           fmt::format("{:.2f}", order(errors[0], errors[1])));
}

TEST_P(Nonlinear, AShockMovesAtItsSpeedAndAFanOpens) {
    const Result shock = run(burgers);
    const Values u = shock.field("u");
    EXPECT_LT(mean_difference(u, on_grid(shock, [](double x, double) { return x < 2 ? 2 : 0; })), 0.01);
    EXPECT_LT(departure(u, 1), 1 + 1e-12);
    EXPECT_NEAR(shock.budget().inflow, 4, 1e-12);

    const Result fan = run(burgers, {"species.u.initial=2 * (x > 0) - 1", "boundary.west={ gradient = 0 }"});
    const Values exact = on_grid(fan, [](double x, double) { return std::clamp(x / 2, -1.0, 1.0); });
    EXPECT_LT(largest_difference(fan.field("u"), exact), 0.03);
}

// The flux s² / (s² + (1 - s)²) is not convex. Welge's tangent puts a shock from 1/√2 at the speed (1 + √2) / 2.
TEST_P(Nonlinear, BuckleyAndLeverettsFrontHasWelgesHeight) {
    const Result result = run(burgers, {"grid.x={ range = [0, 3], cells = 600 }", "species.u.initial=0",
                                        "advection.velocity=['u / (u^2 + (1 - u)^2)']", "boundary.west.value=1"});
    const Values s = result.field("u");
    const auto front = std::ranges::count_if(s, [](double each) { return each > 0.35; });
    EXPECT_NEAR(front * 0.005, 1 + std::numbers::sqrt2, 0.015);
    EXPECT_NEAR(s.at(front - 5), 1 / std::numbers::sqrt2, 0.01);
}

constexpr std::string_view keller_segel = R"toml(
    [grid]
    x = { range = [0, "2 * pi"], cells = 64 }
    [time]
    duration = 8
    [output]
    every = 4
    [species.n]
    initial = "1 + 1e-6 * cos(x)"
    diffusivity = 1
    drift = ["5 * ddx(c)"]
    [species.c]
    initial = 1
    diffusivity = 1
    rate = "n - c"
)toml";

TEST_P(Nonlinear, ChemotaxisGrowsAtKellerAndSegelsRate) {
    const Result result = run(keller_segel);
    const double rate = std::log(departure(result.field("n", 2), 1) / departure(result.field("n", 1), 1)) / 4;
    EXPECT_NEAR(rate, 0.7913, 0.004);
    figure("Nonlinear transport", "Keller-Segel, the growth of a small mode", "exact: 0.7913",
           fmt::format("{:.4f}", rate));
}

// Once the cells have gathered, their flux vanishes, so n is proportional to exp(5c).
TEST_P(Nonlinear, ChemotaxisSettlesInABoltzmannProfile) {
    Values errors;
    for (const int cells : {100, 200}) {
        const Result result = run(keller_segel, {fmt::format("grid.x={{ range = [0, 3], cells = {} }}", cells),
                                                 "time.duration=24", "species.n.initial=1 + 0.5 * cos(x)"});
        const Values n = result.field("n"), c = result.field("c");
        EXPECT_GT(least(n), 0);
        EXPECT_GT(n[0], 5);
        EXPECT_NEAR(result.budget().mass, result.budget().initial, 1e-10);
        errors.push_back(std::abs(std::log(n[0] / n[cells / 4]) / (c[0] - c[cells / 4]) - 5));
    }
    EXPECT_LT(errors[1], 0.05);
    EXPECT_GT(order(errors[0], errors[1]), 1.8);
}

// With a diffusivity of 1 + u, the potential u + u²/2 is linear in x.
TEST_P(Nonlinear, EachKindOfSideHoldsWithADiffusivityThatDependsOnTheSpecies) {
    constexpr std::string_view wall = R"toml(
        [time]
        duration = 12
        [species.u]
        diffusivity = "1 + u"
        [boundary]
        east = { value = 0 }
    )toml";
    for (const char* west :
         {"{ value = 2 }", "{ flux = 4 }", "{ value = 4, transfer = 2 }", "{ gradient = '4 / 3' }"}) {
        Values errors;
        for (const int cells : {16, 32}) {
            Values edges;
            for (int n = 0; n <= cells; ++n)
                edges.push_back(1.0 * n / cells - 0.08 * std::sin(2 * std::numbers::pi * n / cells));
            const Result result = run(
                wall, {std::string("boundary.west=") + west, fmt::format("grid.x.edges=[{}]", fmt::join(edges, ","))});
            const Values exact = on_grid(result, [](double x, double) { return std::sqrt(9 - 8 * x) - 1; });
            errors.push_back(largest_difference(result.field("u"), exact));
        }
        EXPECT_LT(errors[1], 2e-3) << west;
        EXPECT_TRUE(errors[1] < 1e-9 || order(errors[0], errors[1]) > 1.8) << west << errors[0] << ", " << errors[1];
    }
}

// The coefficients on the upper sides are taken on those sides, and not a cell further in.
TEST_P(Nonlinear, AMirroredProblemHasTheMirroredAnswer) {
    const auto towards = [&](int way) {
        return run(porous_medium, {fmt::format("parameters.s={} * x", way), "grid.x.cells=40", "grid.mask=s > -3",
                                   "species.u.initial=1", "species.u.diffusivity=0.1 * u * (6 + s)",
                                   fmt::format("species.u.drift=['{} * u * (5.5 - s) / 10']", way),
                                   "boundary={ x = { value = 's' }, shore = { gradient = 0.2 } }"})
            .field("u");
    };
    Values mirrored = towards(-1);
    std::ranges::reverse(mirrored);
    EXPECT_LT(largest_difference(towards(1), mirrored), 1e-11);
    EXPECT_GT(mirrored.back(), 4.5);
}

// The diffusivity is small at both ends of a long step, and large in between.
TEST_P(Nonlinear, StepsThatAreUnstableOnlyForAWhileAreTakenAgain) {
    const Result pulse =
        run(porous_medium, {"species.heat={ initial = 1, rate = '40 * (1 - t) * exp(-20 * (t - 1)^2)' }",
                            "species.u.diffusivity=0.1 * abs(heat - 1)", "species.u.initial=x > 0"});
    const double spread = std::sqrt(0.4 * std::sqrt(std::numbers::pi / 20));
    EXPECT_LT(largest_difference(pulse.field("u"),
                                 on_grid(pulse, [&](double x, double) { return (1 + std::erf(x / spread)) / 2; })),
              0.01);

    const Settings soil{"species.u={ diffusivity = '0.001 * exp(7 * u)' }", "boundary.west={ value = 1 }",
                        "time.duration=4"};
    Settings careful = soil;
    careful.emplace_back("time.step=2e-4");
    EXPECT_LT(mean_difference(run(porous_medium, soil).field("u"), run(porous_medium, careful).field("u")), 1e-3);
}

// A jam at the inlet opens into a fan, through which the greatest flux of 1/4 passes.
TEST_P(Nonlinear, AnInletPassesTheGreatestFluxBetweenItsValueAndTheCells) {
    const Result result =
        run(burgers, {"advection.velocity=['1 - u']", "species.u.initial=0", "boundary.west.value=1"});
    EXPECT_NEAR(result.budget().inflow, 0.5, 1e-6);
}

TEST_P(Nonlinear, APrescribedFluxOfMolesFeedsAMixingRatioAsInLinearDiffusion) {
    const Result result = run(porous_medium, {"grid.density=1.2", "grid.cross_section=1", "species.u.units=ppb",
                                              "boundary.west.flux=1e-9 mol/m2/s"});
    EXPECT_NEAR(result.budget().inflow, 2 / 34.525, 1e-9);
}

TEST_P(Nonlinear, AThinHoldFillsTheWaterThatPasses) {
    const Result result =
        run(porous_medium, {"advection.velocity=[1]", "species.u={ diffusivity = '0.05 + 0.05 * u' }",
                            "time.duration=30", "sources=[{ species = 'u', at = [-2.98], hold = 1 }]"});
    EXPECT_NEAR(result.field("u")[120], 1, 1e-9);
}

TEST(Nonlinears, AScaledDiffusivityHoldsAtAnySize) {
    const auto peak = [](double size, const char* precision) {
        const Result result = run_text(
            porous_medium, {fmt::format("parameters.peak={}", size), "species.u.initial=peak * exp(-x^2)",
                            "species.u.diffusivity=(u / peak)^16", fmt::format("run.precision={}", precision)});
        return most(result.field("u")) / size;
    };
    for (const double size : {1e-25, 1e25})
        for (const char* precision : {"double", "single"}) EXPECT_NEAR(peak(size, precision), peak(1, "double"), 1e-3);
}

TEST_P(Nonlinear, LandIsAWall) {
    const Settings start{"species.n.initial=1 + 0.5 * cos(x) * cos(y)", "time.duration=2", "time.step=0.002",
                         "species.n.drift=['2 * ddx(c)', '2 * ddy(c)']", "species.c.diffusivity=1 + c / 4"};
    Settings walled = start, masked = start;
    walled.emplace_back("grid={ x = { range = [0, 3], cells = 12 }, y = { range = [0, 2], cells = 8 } }");
    masked.emplace_back("grid={ x = { range = [-1, 4], cells = 20 }, y = { range = [-1, 2], cells = 12 }, "
                        "mask = '(x > 0) * (x < 3) * (y > 0)' }");
    Values inside = run(keller_segel, masked).field("n");
    std::erase_if(inside, [](double each) { return std::isnan(each); });
    EXPECT_LT(largest_difference(inside, run(keller_segel, walled).field("n")), 1e-12);
}

TEST_P(Nonlinear, GivesTheSameBitsUnderAnyStrategyOnRanksAndAfterStops) {
    const std::string plane = "grid={ x = { range = [-5, 5], cells = 40 }, y = { range = [-5, 5], cells = 48 }, "
                              "mask = '(x - 2)^2 + y^2 > 1' }";
    expect_same_on_ranks_and_after_stops(
        porous_medium, {plane, "species.u.initial=0", "species.u.rate=9 * (x^2 + y^2 < 1)", "output.every=0.7"},
        GetParam());
    expect_same_on_ranks_and_after_stops(keller_segel,
                                         {plane, "species.n.drift=['ddx(c)', 'ddy(c)']", "boundary.all=periodic",
                                          "species.n.initial=1 + cos(x) * sin(y)"},
                                         GetParam());
    expect_same_on_ranks_and_after_stops(burgers, {plane, "advection.velocity=['u / 2', 'u * sin(t) / 4']"},
                                         GetParam());
}

// These grids are large enough for tiles that meet no edge, and for passes of several steps.
TEST(Nonlinears, GiveTheSameBitsInTheLargeTilesOfAGpu) {
    SIM_NEEDS_GPU();
    const std::string x = "x = { range = [-5, 5], cells = 301 }", y = "y = { range = [-5, 5], cells = 260 }";
    const std::string plane = fmt::format("grid={{ {}, {} }}", x, y);
    const std::string coast = fmt::format("grid={{ {}, {}, mask = '(x - 3)^2 + y^2 > 1' }}", x, y);
    const std::string line = "grid.x.cells=5003", hills = "species.u.initial=1 + cos(x) * sin(2 * y)";
    const std::string climbs = "species.n.drift=['ddx(c)', 'ddy(c)']", clumps = "species.n.initial=1 + cos(x) * sin(y)";
    const std::string shortly = "time.duration=0.002", one_step = "run.fused={}";
    const std::string solid = "grid={ x = { range = [-5, 5], cells = 101 }, y = { range = [-5, 5], cells = 90 }, "
                              "z = { range = [-2, 2], cells = 44 } }";
    const std::vector<std::pair<std::string_view, Settings>> cases{
        {porous_medium, {plane, hills, shortly, "boundary.all=periodic"}},
        {porous_medium,
         {coast, hills, shortly, "boundary.west={ value = 2 }", "species.u.diffusivity=u * (6 + x * y / 5)"}},
        {porous_medium,
         {coast, hills, shortly, "advection.velocity=[9, 'x']", "species.u.rate=-u^2 - 0.1 * u * laplacian(u)"}},
        {porous_medium, {line, "time.duration=1e-4", "boundary.west={ value = 1 }"}},
        {porous_medium, {plane, hills, "time.duration=4e-6", "species.u.rate=-laplacian(laplacian(u))"}},
        {keller_segel, {plane, climbs, clumps, "time.duration=0.01", "boundary.all=periodic"}},
        {keller_segel, {coast, climbs, clumps, "time.duration=0.01", "run.precision=single"}},
        {burgers, {line, "time.duration=0.05", "boundary.west={ value = 2 }"}},
        {burgers, {coast, hills, "time.duration=0.1", "advection.velocity=['u / 2', 'u * y / 9']"}},
        {porous_medium, {plane, hills, shortly, "species.bed={ mobile = false, rate = 'u' }", one_step}},
        {porous_medium, {solid, hills, "time.duration=0.02", "species.u.diffusivity=u * (6 + x * z / 5)", one_step}},
        {burgers, {solid, hills, "time.duration=0.3", "advection.velocity=['u / 2', 'u / 4', 'u * z / 9']", one_step}},
        {keller_segel,
         {solid, "species.n.drift=['ddx(c)', 'ddy(c)', 'ddz(c)']", "species.n.initial=1 + cos(x) * sin(y + z)",
          "time.duration=0.05", "boundary.all=periodic", one_step}}};
    for (auto [text, settings] : cases) {
        if (settings.back() != one_step) settings.emplace_back("run.fused.steps=2");
        const std::filesystem::path config = write_config(text);
        const Result alone = run_file(config, settings, gpu_global);
        SCOPED_TRACE(fmt::format("{}", fmt::join(settings, " ")));
        EXPECT_EQ(difference_between(alone, run_file(config, settings, gpu_fused)), "");
        EXPECT_EQ(difference_between(alone, run_on_ranks(2, config, settings, gpu_fused)), "");
    }
}

// The CPU takes a long row in pieces, and hands the fluxes on from each row to the next.
TEST(Nonlinears, APatternThatRepeatsAlongALongRowStaysSo) {
    const Result result =
        run_text(keller_segel, {"grid={ x = { range = [0, 4500], cells = 4500 }, y = { range = [0, 20], cells = 20 } }",
                                "boundary.all=periodic", "species.n.drift=['ddx(c)', 'ddy(c)']",
                                "species.n.initial=1 + mod(x, 9) * mod(y, 5) / 45"});
    const Values n = result.field("n");
    EXPECT_GT(most(n), 1.0001 * least(n));
    for (std::size_t cell = 0; cell < n.size(); ++cell)
        ASSERT_EQ(n[cell], n[cell / 4500 % 5 * 4500 + cell % 9]) << cell;
}

TEST(Nonlinears, WhatHasNoAnswerIsRefused) {
    EXPECT_THAT([] { run_text(porous_medium, {"species.u.diffusivity=0.2 - u"}); },
                ::testing::ThrowsMessage<InputError>(HasSubstr("the diffusivity of u is negative")));
    EXPECT_THAT([] { run_text(porous_medium, {"time.step=0.1"}); },
                ::testing::ThrowsMessage<std::exception>(HasSubstr("the nonlinear transport of u")));
    EXPECT_THAT(refusal(burgers, {"advection.module=upwind"}),
                HasSubstr("\"upwind\" does not support advection.velocity"));
    EXPECT_THAT(refusal(porous_medium,
                        {"species.bed={ mobile = false }", "species.u.boundary.east={ value = 0, into = 'bed' }"}),
                HasSubstr("`into` needs"));
    EXPECT_THAT(refusal(burgers, {"advection.form=advective"}), HasSubstr("the advective form"));
}

} // namespace
} // namespace sim::test
