// Transport modules that are not linear, and MPDATA.
#include "tests/support/same_bits.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(OwnFluxes);

constexpr std::string_view slab = R"toml(
    [grid]
    x = { range = [0, 1], cells = 20 }
    [time]
    duration = 2
    [diffusion]
    module = "porous"
    [species.c]
    diffusivity = 1
    [boundary]
    west = { value = 30 }
    east = { value = 0 }
)toml";

// The step must fall to a sixtieth of the linear one. In the end c² is linear in x.
TEST_P(OwnFluxes, CarryAFixedValueInAndSetTheStep) {
    const auto steady = [](double x, double) { return 30 * std::sqrt(1 - x); };
    const Result result = run(slab, {"time.duration=0.5"});
    EXPECT_LT(largest_difference(result.field("c"), on_grid(result, steady)), 1e-6);

    const Result ashore =
        run(slab, {"time.duration=0.5", "grid={ x = { range = [-0.25, 1], cells = 25 }, mask = 'x > 0' }",
                   "boundary.shore={ value = 30 }"});
    const Values c = ashore.field("c");
    EXPECT_LT(largest_difference({c.begin() + 5, c.end()}, result.field("c")), 1e-6);
}

TEST_P(OwnFluxes, CarryAShockInAndOutThroughTheSides) {
    const Settings shock{"diffusion={}", "species.c={ initial = 1 }",
                         "advection={ module = 'burgers', velocity = [1] }", "boundary={ west = { value = 5 } }",
                         "grid.x={ range = [0, 10], cells = 200 }"};
    const Result result = run(slab, shock);
    EXPECT_NEAR(result.budget().inflow, 25, 1e-10);
    EXPECT_NEAR(result.budget().outflow, 1, 1e-10);
    EXPECT_LT(mean_difference(result.field("c"), on_grid(result, [](double x, double) { return x < 6 ? 5 : 1; })),
              0.02);
}

TEST_P(OwnFluxes, GiveTheSameBitsUnderAnyStrategyOnRanksAndAfterStops) {
    expect_same_on_ranks_and_after_stops(
        slab,
        {"grid.y={ range = [0, 2], cells = 32 }", "advection={ module = 'burgers', velocity = ['2 - y', 'x'] }",
         "species.c.diffusivity=0.01", "boundary.west.value=1 + y", "time.duration=0.5", "output.every=0.1"},
        GetParam());
}

// With a diffusivity of 10 (1 + x), the steady profile is a logarithm.
TEST_P(OwnFluxes, MayFollowAnotherSpeciesAndSetTheStepByIt) {
    const Settings warmed{"diffusion.module=warmed", "species.heat={ initial = '10 + 10 * x', mobile = false }",
                          "time.duration=0.2", "boundary={}",
                          "species.c.boundary={ west = { value = 1 }, east = { value = 0 } }"};
    const Result result = run(slab, warmed);
    EXPECT_LT(
        largest_difference(result.field("c"), on_grid(result, [](double x, double) { return 1 - std::log2(1 + x); })),
        1e-3);
}

TEST_P(OwnFluxes, MayHaveALimitOfTheirOwn) {
    const auto steps_with = [&](double caution) {
        return static_cast<double>(
            run(slab,
                {"diffusion={ module = 'warmed' }", fmt::format("diffusion.warmed.caution={}", caution),
                 "species.heat={ initial = 1, mobile = false }", "boundary={ all = 'wall' }", "species.c.initial=1"})
                .summary.steps);
    };
    EXPECT_NEAR(steps_with(0.01) / steps_with(0.1), 10, 0.2);
}

TEST_P(OwnFluxes, MoveAtTheSpeedThatAnotherSpeciesGives) {
    const Result result =
        run(slab, {"diffusion={}", "advection={ module = 'hurried', velocity = [-0.125] }", "grid.x.cells=100",
                   "boundary={ all = 'periodic' }", "species={ c.initial = 'sin(2 * pi * x)', heat.initial = 3 }"});
    const auto exact = [](double x, double) { return std::sin(2 * std::numbers::pi * (x + 0.75)); };
    EXPECT_LT(largest_difference(result.field("c"), on_grid(result, exact)), 1e-3);
}

TEST_P(OwnFluxes, ThatReadOtherSpeciesGiveTheSameBitsOnRanksAndAfterStops) {
    expect_same_on_ranks_and_after_stops(
        slab,
        {"grid.y={ range = [0, 2], cells = 32 }", "grid.mask=(x - 0.5)^2 + (y - 1)^2 > 0.02",
         "advection={ module = 'hurried', velocity = ['2 - y', 'x'] }", "diffusion.module=warmed",
         "species.heat={ initial = '1 + sin(pi * y)^2', diffusivity = 0.1 }", "species.c.diffusivity=0.01",
         "boundary={ y = 'periodic', west.value = 2 }", "time.duration=0.2", "output.every=0.05"},
        GetParam());
}

TEST_P(OwnFluxes, MpdataGivesTheSameBitsOnRanksAndAfterStops) {
    expect_same_on_ranks_and_after_stops(
        slab,
        {"grid.y={ range = [0, 2], cells = 32 }", "grid.mask=(x - 0.5)^2 + (y - 1)^2 > 0.02",
         "advection={ module = 'mpdata', velocity = ['2 - y', 'x'] }", "diffusion={}",
         "species.c={ initial = 'random()' }", "boundary={ y = 'periodic', west.value = 2 }", "time.duration=0.5",
         "output.every=0.1"},
        GetParam());
}

TEST_P(OwnFluxes, MpdataConvergesAtSecondOrderAcrossPeriodicSides) {
    Values errors;
    for (const int cells : {32, 64}) {
        const Result result = run(
            slab,
            {fmt::format("grid={{ x = {{ range = [0, 1], cells = {0} }}, y = {{ range = [0, 1], cells = {0} }} }}",
                         cells),
             "diffusion={}", "boundary={ all = 'periodic' }", "advection={ module = 'mpdata', velocity = [1, -0.5] }",
             "species.c={ initial = 'sin(2 * pi * x) * sin(2 * pi * y)' }"});
        errors.push_back(mean_difference(result.field("c"), result.field("c", 0)));
        EXPECT_LE(most(result.field("c")), most(result.field("c", 0)));
    }
    EXPECT_GT(order(errors[0], errors[1]), 1.8);
}

} // namespace
} // namespace sim::test
