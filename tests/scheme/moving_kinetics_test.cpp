// The ways in which `auto` integrates kinetics beside transport: exactly, in a quick step, or in sub-steps.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(MovingKinetics);

// The values are the same in every cell, so the flow changes nothing, and the kinetics' own solution holds.
constexpr std::string_view stirred_ring = R"toml(
    grid.x = { range = [0, 1], cells = 8 }
    boundary.all = "periodic"
    advection.velocity = [0.01]
    time = { duration = 10, step = 1 }
)toml";

// A chain follows Bateman (1910). Its end is in an equilibrium that is a billion times as quick as a step.
TEST_P(MovingKinetics, LinearOnesAreExactAtAnyStep) {
    const Result result = run(std::string(stirred_ring) + R"toml(
        output.statistics = ["max"]
        sources = [{ species = "fed", region = 1, rate = 2 }]
        [species]
        a = { initial = 1, rate = "-0.7 * a" }
        b = { rate = "0.7 * a - 0.2 * b" }
        free = { rate = "0.2 * b - 1e9 * (free - 3 * bound)" }
        bound = { rate = "1e9 * (free - 3 * bound)" }
        fed = { rate = "1 - 0.5 * fed" }
    )toml");
    EXPECT_THAT(result.overview.methods, HasSubstr("(exact)"));
    const auto b = [](double t) { return 0.7 / 0.5 * (std::exp(-0.2 * t) - std::exp(-0.7 * t)); };
    EXPECT_LT(departure(result.field("a"), std::exp(-7)), 1e-15);
    EXPECT_LT(departure(result.field("b"), b(10)), 1e-14);
    EXPECT_LT(departure(result.field("b_max"), b(3)), 1e-14); // of the ends of the steps
    EXPECT_LT(departure(result.field("bound"), (1 - std::exp(-7) - b(10)) / 4), 1e-8);
    EXPECT_LT(departure(result.field("fed"), 6 * (1 - std::exp(-5))), 1e-13);
}

TEST_P(MovingKinetics, OthersGatherLessThanTheToleranceInAnEFolding) {
    for (const double rate : {0.02, 0.1, 0.5}) { // these take two evaluations, three, and sub-steps
        const Result result =
            run(std::string(stirred_ring) + "species.c = { initial = 1, rate = '-k * c / (1 + 1e-9 * c)' }",
                {fmt::format("parameters.k={}", rate)});
        EXPECT_LT(departure(result.field("c"), std::exp(-10 * rate)), 1e-4 * 10 * rate * std::exp(-10 * rate)) << rate;
    }
}

// The estimate of a quick step vanishes where k c is 1.095 or 2.608 times the step, although its result is far off.
TEST_P(MovingKinetics, NoQuickStepPassesByChance) {
    const Result result =
        run(std::string(stirred_ring) + "species.c = { initial = 1, rate = '-x * c^2' }",
            {"grid.x={ range = [0, 6], cells = 60000 }", "advection.velocity=[1e-12]", "time.duration=1"});
    EXPECT_LT(largest_difference(result.field("c"), on_grid(result, [](double x, double) { return 1 / (1 + x); })),
              1e-4);
}

TEST_P(MovingKinetics, ADeepDecayKeepsItsDigitsInSinglePrecision) {
    const Result result = run(std::string(stirred_ring) + "species.c = { initial = 1, rate = '-40 * c' }",
                              {"run.precision=single", "time.duration=1"});
    EXPECT_LT(departure(result.field("c"), std::exp(-40)), 1e-6 * std::exp(-40));
}

TEST_P(MovingKinetics, ARootOfTheSunIsANumberAtItsRise) {
    const Result result = run(std::string(stirred_ring) + R"toml(
        species.c = { initial = 1, rate = "-1e-6 * c * sqrt(max(0, sin(2 * pi * t / day)) * (1 + 1e-9 * x))" })toml",
                              {"time={ duration = '3 days', step = 60 }", "advection.velocity=[1e-9]"});
    const double integral = std::sqrt(pi) * std::tgamma(0.75) / std::tgamma(1.25); // of the root of a sine, up to π
    EXPECT_LT(departure(result.field("c"), std::exp(-1e-6 * 3 * integral * 86400 / (2 * pi))), 1e-5);
}

// A long implicit step can land near another equilibrium, where the rate and the error estimate both vanish.
TEST_P(MovingKinetics, StiffGrowthEndsAtItsCapacityFromAnyStart) {
    const std::string config = std::string(stirred_ring) + "species.c.initial = '0.35 + 3 * random()'";
    for (const char* rate : {"(100 + x) * c * (1 - c)", "(100 + x) * c * (1 - c) * (c - 0.3)"}) {
        const Result result = run(config, {"grid.x={ range = [0, 2000], cells = 20000 }", "time.duration=2",
                                           fmt::format("species.c.rate={}", rate)});
        EXPECT_LT(departure(result.field("c"), 1), 1e-3) << rate;
    }
}

// A loose tolerance lets a sub-step pass that has all but overflowed.
TEST_P(MovingKinetics, StiffGrowthEndsAtItsCapacityUnderALooseTolerance) {
    const Result result = run(R"toml(
            grid.x = { range = [0, 2000], cells = 20000 }
            time = { duration = 4, step = 4 }
            reaction = { integrator = "rosenbrock", relative_tolerance = 1e-2 }
            species.c = { initial = "0.35 + random()", rate = "(100 + x) * c * (1 - c) * (c - 0.3)" })toml");
    EXPECT_LT(departure(result.field("c"), 1), 1e-2);
}

// Where inhibition makes the uptake level, a long step can overshoot by thousands of times, to where the rate is
// constant and the error estimate vanishes. The steady state is the lesser root of c² - 4c + 0.1.
TEST_P(MovingKinetics, InhibitedUptakeEndsAtItsSteadyState) {
    const std::string config = std::string(stirred_ring) + R"toml(
        species.c = { initial = "0.5 * random()", rate = "(100 + 10 * x) * (0.2 - c / (0.1 + c + c^2))" })toml";
    for (const char* tolerances : {"{}", "{ relative_tolerance = 1e-3 }", "{ absolute_tolerance = 1e-5 }"}) {
        const Result result = run(config, {"grid.x={ range = [0, 2000], cells = 20000 }", "time.duration=2",
                                           fmt::format("reaction={}", tolerances)});
        EXPECT_LT(departure(result.field("c"), 2 - std::sqrt(3.9)), 1e-4) << tolerances;
    }
}

// This uptake has no slope at zero either, so nothing at the start shows that it is stiff.
TEST_P(MovingKinetics, InhibitedUptakeHoldsBackASupplyIntoCleanWater) {
    const Result result = run(std::string(stirred_ring) + "species.c.rate = '(1000 + x) * (0.2 - c^2 / (0.1 + c^4))'");
    EXPECT_LT(departure(result.field("c"), std::sqrt(2.5 - std::sqrt(6.15))), 1e-5);
}

// The slope of these rates is the same above and below their threshold. A falling species must stop at the first root
// that it meets, which SciPy's brentq gives.
TEST_P(MovingKinetics, AFallStopsAtTheUpperOfTwoEquilibria) {
    for (const auto& [rate, root] :
         {std::pair{"0.1 - 0.55 * c + c^8 / (1 + c^8)", 1.9927167}, {"1 - c + 8 * exp(-((c - 5) / 0.5)^2)", 5.38752}}) {
        const Result result = run(R"toml(
                grid.x = { range = [0, 20], cells = 4000 }
                time.duration = 1e6
                species.c.initial = "6 + x")toml",
                                  {fmt::format("species.c.rate={}", rate)});
        EXPECT_LT(departure(result.field("c"), root), 1e-3) << rate;
    }
}

// The product starts from next to nothing and grows as t³, so it changes by many times itself in any sub-step.
TEST_P(MovingKinetics, AProductGathersWithoutAnAbsoluteTolerance) {
    const Result result = run(R"toml(
        grid.x = { range = [10, 40], cells = 30 }
        time = { duration = 1, step = 1 }
        reaction = { integrator = "rosenbrock", absolute_tolerance = 0 }
        species = { a.rate = "1 - a", b.rate = "1 - 2 * b", c = { initial = "exp(-x^2)", rate = "a * b" } })toml");
    const double integral = (1 + std::expm1(-1) + std::expm1(-2) / 2 - std::expm1(-3) / 3) / 2;
    EXPECT_LT(departure(result.field("c"), integral), 1e-6);
}

// The sun rises and sets within steps, where no polynomial follows it.
TEST_P(MovingKinetics, FollowTheSunAcrossItsRise) {
    const Result result = run(std::string(stirred_ring) + R"toml(
            species.c = { initial = 1, rate = "-0.02 * max(0, sin((t - 3.3) / 20)) * c^2" })toml",
                              {"time.duration=100"});
    EXPECT_LT(departure(result.field("c"), 1 / (1 + 0.02 * 2 * 20)), 2e-5);
}

// A GPU first takes the tile round this patch with quick steps, and must then do it again without counting twice.
TEST(MovingKineticsOnAGpu, AStiffPatchInOpenWaterChangesNoBit) {
    SIM_NEEDS_GPU();
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 300], cells = 300 }, y = { range = [0, 200], cells = 200 } }
        boundary.all = "periodic"
        advection.velocity = [0.3, -0.2]
        time = { duration = 12, step = 1 }
        output.statistics = ["max", "mean", "exposure"]
        [species.c]
        initial = "1 + random()"
        threshold = 1.5
        diffusivity = 0.05
        rate = "(0.01 + 500 * ((x - 150)^2 + (y - 100)^2 < 25)) * c * (1 - c)"
    )toml";
    const Result reference = run_text(config, {}, gpu_global);
    for (const char* shape : {"{ steps = 1, warps = 1 }", "{ steps = 2, warps = 1 }", "{ steps = 2, warps = 8 }"})
        EXPECT_EQ(difference_between(reference, run_text(config, {fmt::format("run.fused={}", shape)}, gpu_fused)), "")
            << shape;
}

} // namespace
} // namespace sim::test
