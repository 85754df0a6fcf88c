#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Advection);

constexpr const char* limiters[] = {"mc", "van_leer", "superbee"};
constexpr const char* all_modules[] = {"upwind", "mc", "van_leer", "superbee"};

std::string with_module(std::string_view name) { return fmt::format("advection.module={}", name); }

Settings square_of(int cells, Settings more = {}) {
    more.insert(more.end(), {fmt::format("grid.x.cells={}", cells), fmt::format("grid.y.cells={}", cells)});
    return more;
}

double error_from_start(const Result& result) { return mean_difference(result.field("c"), result.field("c", 0)); }

constexpr std::string_view unit_square = R"(
    [grid]
    x = { range = [0, 1], cells = 128 }
    y = { range = [0, 1], cells = 128 }
)";

// LeVeque (1996). The errors are those of an independent solver with alternating sweeps.
TEST_P(Advection, ThreeBodiesReturnWithTheKnownErrors) {
    const std::string config = std::string(unit_square) + R"toml(
        [time]
        duration = "2 * pi"
        step = "2 * pi / 804"
        [parameters]
        cylinder = "sqrt((x - 0.5)^2 + (y - 0.75)^2) / 0.15"
        cone = "sqrt((x - 0.5)^2 + (y - 0.25)^2) / 0.15"
        hump = "sqrt((x - 0.25)^2 + (y - 0.5)^2) / 0.15"
        [advection]
        velocity = ["0.5 - y", "x - 0.5"]
        [species.c]
        initial = """(cylinder <= 1 and (abs(x - 0.5) >= 0.025 or y >= 0.85)) + max(0, 1 - cone)
                     + (hump <= 1) * (1 + cos(pi * hump)) / 4"""
    )toml";
    for (const auto& [name, known] :
         {std::pair{"upwind", 0.0874}, {"van_leer", 0.0262}, {"mc", 0.0216}, {"superbee", 0.0121}}) {
        const Result result = run(config, {with_module(name)});
        EXPECT_EQ(result.summary.steps, 804);
        EXPECT_NEAR(error_from_start(result), known, 0.1 * known) << name;
        EXPECT_GE(least(result.field("c")), -1e-15) << name;
        EXPECT_LE(most(result.field("c")), 1 + 1e-14) << name;
        fmt::print("three bodies, {}: {:.4f}\n", name, error_from_start(result));
    }
}

const std::string swirl = std::string(unit_square) + R"toml(
    [time]
    duration = 1.5
    [boundary]
    all = "wall"
    [advection]
    streamfunction = "sin(pi * x)^2 * sin(pi * y)^2 * cos(pi * t / 1.5) / pi"
    [species.c]
    initial = "exp(-((x - 0.5)^2 + (y - 0.7)^2) / 0.02)"
    [species.uniform]
    initial = 1
    [output]
    every = 0.75
)toml";

TEST_P(Advection, SwirlKeepsAUniformFieldUniform) {
    for (const char* name : all_modules)
        for (const char* form : {"advection.form=flux", "advection.form=advective"}) {
            const Result result = run(swirl, square_of(32, {with_module(name), form}));
            for (const int record : {1, 2})
                EXPECT_LT(largest_difference(result.field("uniform", record), result.field("uniform", 0)), 1e-13);
            EXPECT_GE(least(result.read("c")), 0);
        }
}

TEST_P(Advection, SwirlReturnsToItsStartAtSecondOrder) {
    const Result coarse = run(swirl, square_of(64)), fine = run(swirl, square_of(128));
    EXPECT_GT(mean_difference(fine.field("c", 1), fine.field("c", 0)), 0.05); // it did leave
    EXPECT_GT(order(error_from_start(coarse), error_from_start(fine)), 1.9);
    fmt::print("swirl, order {:.2f}\n", order(error_from_start(coarse), error_from_start(fine)));
}

// Jaruga et al. (2015) give 3.6731e-4 for MPDATA with flux correction, which `mc` and `superbee` match or beat.
TEST_P(Advection, RotatingConeKeepsItsBackground) {
    constexpr std::string_view config = R"toml(
        [grid]
        x = { range = [-0.5, 100.5], cells = 101 }
        y = { range = [-0.5, 100.5], cells = 101 }
        [time]
        duration = 376.8
        step = 0.1
        [advection]
        velocity = ["0.1 * (y - 50)", "-0.1 * (x - 50)"]
        [species.c]
        initial = "1 + 4 * max(0, 1 - sqrt((x - 50)^2 + (y - 75)^2) / 15)"
        background = 1
    )toml";
    for (const char* name : {"mc", "superbee"}) {
        const Result result = run(config, {with_module(name)});
        const Values start = result.field("c", 0), end = result.field("c");
        double squares = 0;
        for (std::size_t n = 0; n < end.size(); ++n) squares += std::pow(end[n] - start[n], 2);
        const double error = std::sqrt(squares / static_cast<double>(end.size())) / 376.8;
        EXPECT_EQ(result.summary.steps, 3768);
        EXPECT_LT(error, 3.6731e-4) << name;
        EXPECT_GE(least(end), 1 - 1e-12) << name;
        fmt::print("rotating cone, {}: {:.4e}, peak {:.4f}\n", name, error, most(end));
    }
}

constexpr std::string_view sine = R"toml(
    [grid]
    x = { range = [0, 1], cells = 40 }
    [time]
    duration = 1
    [boundary]
    all = "periodic"
    [advection]
    velocity = [1]
    [species.c]
    initial = "2 + sin(2 * pi * x)"
)toml";

TEST_P(Advection, SineConvergesAtEachModulesOrder) {
    for (const char* name : all_modules) {
        const double found = order(error_from_start(run(sine, {with_module(name)})),
                                   error_from_start(run(sine, {with_module(name), "grid.x.cells=320"})), 8);
        EXPECT_GE(found, name == all_modules[0] ? 0.9 : 1.9) << name;
        fmt::print("sine, {}: order {:.2f}\n", name, found);
    }
}

TEST_P(Advection, CourantOneIsAnExactShift) {
    const Result result = run(sine, {"time.courant=1", "advection.velocity=[-1]"});
    EXPECT_EQ(result.summary.steps, 40);
    EXPECT_LT(error_from_start(result), 1e-14);
}

TEST_P(Advection, DivergentFlowKeepsItsSteadyStateToSecondOrder) {
    const std::string config = std::string(unit_square) + R"toml(
        [time]
        duration = 0.5
        [boundary]
        all = "periodic"
        [parameters]
        steady = "1 + 0.4 * sin(2 * pi * x) * cos(2 * pi * y)"
        [advection]
        velocity = ["1 / steady", "0.6 / steady"]
        [species.c]
        initial = "steady"
    )toml";
    const double found =
        order(error_from_start(run(config, square_of(64))), error_from_start(run(config, square_of(128))));
    EXPECT_GT(found, 1.9);
    fmt::print("divergent flow: order {:.2f}\n", found);
}

// In u = sin x, tan(x / 2) grows as exp t along a path, and the advective form carries c unchanged.
TEST_P(Advection, AdvectiveFormFollowsPathsToSecondOrder) {
    const auto error = [](int cells) {
        const Result result =
            run(sine, {fmt::format("grid.x.cells={}", cells), "grid.x.range=[0, \"2 * pi\"]",
                       "advection.form=advective", "advection.velocity=[\"sin(x)\"]", "species.c.initial=2 + cos(x)"});
        EXPECT_GT(std::abs(result.budget().divergence), 0.1);
        return mean_difference(result.field("c"), on_grid(result, [](double x, double) {
                                   return 2 + std::cos(2 * std::atan(std::tan(x / 2) * std::exp(-1)));
                               }));
    };
    EXPECT_GT(order(error(100), error(200)), 1.9);
}

// The exact flux-form solution for u = a(t) x, with a = t, is c = exp(−t² / 2).
TEST_P(Advection, FlowThatIsLinearInTimeIsSecondOrder) {
    const auto error = [](int cells) {
        const Result result =
            run(sine, {fmt::format("grid.x.cells={}", cells), "boundary.all=open", "advection.velocity=[\"t * x\"]",
                       "species.c.initial=1", "species.c.background=0"});
        return std::abs(result.field("c")[0] - std::exp(-0.5));
    };
    EXPECT_GT(order(error(1000), error(4000), 4), 1.7);
}

TEST_P(Advection, TopHatKeepsItsMassAndBounds) {
    const std::string config = std::string(unit_square) + R"toml(
        [time]
        duration = 3
        [boundary]
        all = "periodic"
        [advection]
        velocity = [1, -0.7]
        [species]
        c = { initial = "abs(x - 0.5) < 0.2 and abs(y - 0.5) < 0.2" }
        tiny = { initial = "1e-20 * (abs(x - 0.5) < 0.2 and abs(y - 0.5) < 0.2)" }
    )toml";
    for (const char* name : limiters) {
        const Result result = run(config, square_of(16, {with_module(name)}));
        EXPECT_NEAR(result.budget().mass, 36.0 / 256, 1e-15);
        EXPECT_GE(least(result.field("c")), 0);
        EXPECT_LE(most(result.field("c")), 1);

        const Result single = run(config, square_of(16, {with_module(name), "run.precision=single"}));
        Values scaled = single.field("tiny");
        for (double& value : scaled) value *= 1e20;
        EXPECT_LT(largest_difference(scaled, result.field("c")), 1e-4)
            << name << " moves a tiny field as it moves one of 1";
    }
}

// Rough flows into rough coasts. A limit for each axis alone goes negative in about a third of these.
TEST_P(Advection, StaysPositiveInRandomCoastalFlows) {
    constexpr std::string_view config = R"toml(
        [grid]
        x = { range = [0, 1], cells = 14 }
        y = { range = [0, 1], cells = 11 }
        z = { range = [0, 1], cells = 5 }
        mask = "random() > 0.25"
        [time]
        duration = 0.5
        courant = 1
        [advection]
        velocity = ["2 * random() - 0.7", "2 * random() - 1", "random() - 0.5"]
        [species.c]
        initial = "random() > 0.6"
        background = 0
        [output]
        every = 0.1
    )toml";
    for (int seed = 0; seed < 24; ++seed) {
        const bool advective = seed % 2 == 1;
        const Result result = run(config, {fmt::format("run.seed={}", seed), with_module(all_modules[seed / 2 % 4]),
                                           advective ? "advection.form=advective" : "advection.form=flux"});
        EXPECT_GE(least(result.read("c")), -1e-14) << "seed " << seed;
        if (advective) {
            EXPECT_LE(most(result.read("c")), 1 + 1e-13) << "seed " << seed;
        }
    }
}

TEST_P(Advection, SolidRotationOnTheSphereIsSecondOrder) {
    constexpr std::string_view config = R"toml(
        [grid]
        lon = { range = [0, 360], cells = 90 }
        lat = { range = [-60, 60], cells = 30 }
        [time]
        duration = "1 day"
        [advection]
        velocity = ["2 * pi * 6371e3 / day * cos(lat * pi / 180)", 0]
        [species.c]
        initial = "(2 + sin(lon * pi / 180)) * (2 + lat / 60)"
    )toml";
    const Result coarse = run(config), fine = run(config, {"grid.lon.cells=180", "grid.lat.cells=60"});
    EXPECT_GT(order(error_from_start(coarse), error_from_start(fine)), 1.9);
    EXPECT_EQ(fine.budget().inflow, 0); // 360 degrees are periodic by themselves
}

// A northward flux v cos(lat) c that is the same on every parallel keeps c steady.
TEST_P(Advection, FacesShrinkTowardsThePole) {
    const Result result = run(R"toml(
        [grid]
        lon = { range = [0, 10], cells = 2 }
        lat = { range = [20, 70], cells = 200 }
        [time]
        duration = "10 days"
        [advection]
        velocity = [0, 10]
        [species.c]
        background = 1
    )toml");
    const Values exact =
        on_grid(result, [](double, double lat) { return std::cos(20 * pi / 180) / std::cos(lat * pi / 180); });
    EXPECT_LT(mean_difference(result.field("c"), exact), 2e-4);
}

TEST_P(Advection, AModuleGetsItsKeysAndSetsItsOwnLimit) {
    const Result without_slope = run(sine, {with_module("fromm5"), "advection.fromm5.share=0"});
    EXPECT_EQ(without_slope.summary.steps, 89); // 40 / (0.9 × 0.5)
    EXPECT_EQ(without_slope.field("c"),
              run(sine, {with_module("upwind"), "time.courant=0.45", "advection.fromm5.share=0"}).field("c"));
    EXPECT_LT(error_from_start(run(sine, {with_module("fromm5")})), error_from_start(without_slope) / 10);
}

} // namespace
} // namespace sim::test
