#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Advection);

constexpr const char* all_modules[] = {"upwind", "mc", "van_leer", "superbee", "ppm", "weno5"};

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
    for (const auto& [name, known] : {std::pair{"upwind", 0.0874},
                                      {"van_leer", 0.0262},
                                      {"mc", 0.0216},
                                      {"superbee", 0.0121},
                                      {"ppm", 0.0216},
                                      {"weno5", 0.0216}}) {
        const Result result = run(config, {with_module(name)});
        EXPECT_EQ(result.summary.steps, 804);
        const bool has_reference =
            name != std::string_view("ppm") && name != std::string_view("weno5"); // which must beat `mc`
        EXPECT_LT(error_from_start(result), has_reference ? 1.1 * known : known) << name;
        EXPECT_GT(error_from_start(result), has_reference ? 0.9 * known : 0) << name;
        EXPECT_GE(least(result.field("c")), -1e-15) << name;
        EXPECT_LE(most(result.field("c")), name == std::string_view("weno5") ? 1.1 : 1 + 1e-14) << name;
        figure("Advection", fmt::format("three bodies (LeVeque 1996), 128², L1 error, `{}`", name),
               has_reference ? fmt::format("computed: {}", known) : "",
               fmt::format("{:.4f}", error_from_start(result)));
        const Values end = result.field("c");
        curve("bodies", name, result.read("x"), {end.begin() + 96L * 128, end.begin() + 97L * 128});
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
            EXPECT_GE(least(result.read("c")), 0) << name;
        }
}

TEST_P(Advection, SwirlReturnsToItsStartAtSecondOrder) {
    const Result coarse = run(swirl, square_of(64)), fine = run(swirl, square_of(128));
    EXPECT_GT(mean_difference(fine.field("c", 1), fine.field("c", 0)), 0.05); // it did leave
    EXPECT_GT(order(error_from_start(coarse), error_from_start(fine)), 1.9);
    figure("Advection", "a swirl that reverses, `mc`", "exact",
           fmt::format("order {:.2f}", order(error_from_start(coarse), error_from_start(fine))));
}

// Jaruga et al. (2015) give 3.6731e-4 for MPDATA with flux correction, and 1.0491e-4 for their best variant.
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
    for (const auto& [name, published] :
         {std::pair{"mc", 3.6731e-4}, {"superbee", 3.6731e-4}, {"ppm", 1.0491e-4}, {"weno5", 1.0491e-4}}) {
        const Result result = run(config, {with_module(name)});
        const Values start = result.field("c", 0), end = result.field("c");
        double squares = 0;
        for (std::size_t n = 0; n < end.size(); ++n) squares += std::pow(end[n] - start[n], 2);
        const double error = std::sqrt(squares / static_cast<double>(end.size())) / 376.8;
        EXPECT_EQ(result.summary.steps, 3768);
        EXPECT_LT(error, published) << name;
        EXPECT_GE(least(end), name == std::string_view("weno5") ? 0.95 : 1 - 1e-12) << name;
        figure("Advection", fmt::format("rotating cone, rms error per unit time, `{}`", name),
               fmt::format("published (Jaruga et al. 2015), MPDATA: {:.2e}", published),
               fmt::format("{:.2e}, peak {:.3f}", error, most(end)));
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
    const Values cells{40, 80, 160, 320};
    for (const auto& [name, least_order] :
         {std::pair{"upwind", 0.9}, {"mc", 1.9}, {"van_leer", 1.9}, {"superbee", 1.9}, {"ppm", 2.2}, {"weno5", 4.5}}) {
        Values errors;
        for (const double count : cells)
            errors.push_back(error_from_start(run(sine, {with_module(name), fmt::format("grid.x.cells={}", count)})));
        EXPECT_GE(order(errors.front(), errors.back(), 8), least_order) << name;
        figure("Advection", fmt::format("a sine over one period, `{}`", name), "exact",
               fmt::format("order {:.2f}", order(errors.front(), errors.back(), 8)));
        curve("sine", name, cells, errors);
    }
}

// The means over the cells of a wave that touches zero, and a wave that crosses it.
TEST_P(Advection, TheFloorOfWenoCostsNoOrder) {
    for (const char* wave : {"species.c.initial=1 + sin(2 * pi * x) * sin(pi * dx) / (pi * dx)",
                             "species.c.initial=0.1 + sin(2 * pi * x)"})
        EXPECT_GE(order(error_from_start(run(sine, {with_module("weno5"), wave})),
                        error_from_start(run(sine, {with_module("weno5"), wave, "grid.x.cells=320"})), 8),
                  4.5)
            << wave;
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
    figure("Advection", "a steady state in a divergent flow, `mc`", "exact", fmt::format("order {:.2f}", found));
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
    for (const std::string_view name : all_modules) {
        const Result result = run(config, square_of(16, {with_module(name)}));
        EXPECT_NEAR(result.budget().mass, 36.0 / 256, 1e-15);
        EXPECT_GE(least(result.field("c")), 0);
        EXPECT_LE(most(result.field("c")), name == "weno5" ? 1.1 : 1);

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
    for (int seed = 0; seed < 36; ++seed) {
        const bool advective = seed % 2 == 1;
        const Result result = run(config, {fmt::format("run.seed={}", seed), with_module(all_modules[seed / 2 % 6]),
                                           advective ? "advection.form=advective" : "advection.form=flux"});
        EXPECT_GE(least(result.read("c")), -1e-14) << "seed " << seed;
        if (advective && seed / 2 % 6 != 5) { // weno5 may overshoot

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

// The flow is evaluated only where its factor in time is least and greatest, and each step blends those two.
TEST_P(Advection, ATideOnASteadyCurrentCarriesAPatchItsExactWay) {
    const Result result = run(R"toml(
        grid = { x = { range = [0, 200], cells = 200 }, y = { range = [0, 2], cells = 2 } }
        time.duration = 500
        advection.velocity = ["0.1 * y + (1 + y) * sin(t / 10)", 0]
        species.c = { initial = "exp(-((x - 40) / 6)^2)", background = 0 }
    )toml");
    const Values c = result.field("c");
    for (const double y : {0.5, 1.5}) {
        const auto in_row = [&](double /*x*/, double own) { return own == y ? 1.0 : 0.0; };
        const double centre = mean_over(result, c, [&](double x, double own) { return x * in_row(x, own); }) /
                              mean_over(result, c, in_row);
        EXPECT_NEAR(centre, 40 + 0.1 * y * 500 + (1 + y) * 10 * (1 - std::cos(50)), 0.02) << y;
    }
}

} // namespace
} // namespace sim::test
