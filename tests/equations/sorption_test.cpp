// Isotherms in equilibrium.
#include "tests/support/same_bits.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Isotherm);

constexpr std::string_view column = R"toml(
    [grid]
    x = { range = [0, 10], cells = 200 }
    porosity = 0.3
    [time]
    duration = 15
    [advection]
    velocity = [1]
    [species.c]
    sorbed = "2 * c^0.7"
    [boundary]
    west = { value = 1 }
)toml";

TEST_P(Isotherm, AFreundlichFrontMovesAtTheSpeedOfItsChord) {
    const Result result = run(column);
    const Values c = result.field("c");
    const double front = 0.05 * static_cast<double>(std::ranges::count_if(c, [](double each) { return each > 0.5; }));
    EXPECT_NEAR(front, 5, 0.051);
    EXPECT_LT(departure(c, 0.5), 0.5 + 1e-12);
    EXPECT_NEAR(result.budget().mass, 0.3 * 15, 1e-11);
    figure("Nonlinear transport", "a Freundlich front, its speed over the water's", "exact: 0.333",
           fmt::format("{:.3f}", front / 15));
}

// Each value moves at the water's speed over the slope of the total, until they meet.
TEST_P(Isotherm, ASmoothWaveConvergesAtSecondOrder) {
    const auto start = [](double x) { return 1.05 + std::tanh(x - 3); };
    const auto exact = [&](double x, double) {
        double low = -10, high = 10;
        for (int n = 0; n < 60; ++n) {
            const double from = (low + high) / 2;
            (from + 9 / (1 + 1.4 * std::pow(start(from), -0.3)) < x ? low : high) = from;
        }
        return start(low);
    };
    Values errors;
    for (const int cells : {200, 400}) {
        const Result result =
            run(column, {fmt::format("grid.x={{ range = [-5, 15], cells = {} }}", cells), "time.duration=9",
                         "species.c.initial=1.05 + tanh(x - 3)", "boundary.west.value=0.05"});
        errors.push_back(mean_difference(result.field("c"), on_grid(result, exact)));
    }
    EXPECT_LT(errors[1], 2e-4);
    EXPECT_GT(order(errors[0], errors[1]), 1.8);
}

// With a Langmuir isotherm, dispersion balances the sharpening in the wave of van der Zee (1990).
TEST_P(Isotherm, ALangmuirFrontTakesItsTravellingShape) {
    const Result result =
        run(column, {"species.c={ sorbed = '4 * c / (1 + 3 * c)', diffusivity = 0.05 }", "grid.x.cells=400"});
    const Values c = result.field("c");
    const auto place_of = [&](double level) {
        const auto n = std::ranges::count_if(c, [&](double each) { return each > level; });
        return 0.025 * (static_cast<double>(n) + (c[n - 1] - level) / (c[n - 1] - c[n]));
    };
    // D c' = c - T(c) / 2 = -1.5 c (1 - c) / (1 + 3c)
    EXPECT_NEAR(place_of(0.1) - place_of(0.9), 0.05 / 1.5 * 5 * std::log(9), 0.005);
}

TEST_P(Isotherm, ALinearOneIsARetardation) {
    const Settings more{"species.c.diffusivity=0.1", "species.c.rate=0.01 - 0.1 * c"};
    Settings given = more, linear = more;
    given.insert(given.begin(), "species.c={ retardation = '3 + x / 8' }");
    linear.emplace_back("species.c.sorbed=(2 + x / 8) * c");
    EXPECT_LT(largest_difference(run(column, given).field("c"), run(column, linear).field("c")), 1e-12);
}

constexpr std::string_view batch = R"toml(
    [grid]
    x = { range = [0, 1], cells = 1 }
    [time]
    duration = 4
    [species.c]
    initial = 4
    sorbed = "2 * sqrt(c)"
    [species.product]
    sorbed = "product^2"
)toml";

TEST_P(Isotherm, ARateActsOnTheWholeMassAndAReactionOnWhatIsDissolved) {
    const auto total = [](double c) { return c + 2 * std::sqrt(c); };
    EXPECT_NEAR(total(run(batch, {"species.c.rate=-0.5 * c"}).field("c")[0]), 8 * std::exp(-2), 1e-9);

    // dT/dt = -c gives ln c - 2 / √c = ln 4 - 1 - t.
    const Result result = run(batch, {"reactions=[{ equation = 'c -> product', constant = 1 }]"});
    const double c = result.field("c")[0], product = result.field("product")[0];
    EXPECT_NEAR(std::log(c) - 2 / std::sqrt(c), std::log(4) - 5, 0.01);
    EXPECT_NEAR(total(c) + product + product * product, 8, 1e-9);
}

TEST_P(Isotherm, ASourceBringsMassAndAHoldKeepsAConcentration) {
    const Settings clean{"species.c.initial=0", "output.statistics=['max']"};
    for (const char* source : {"amount = 3", "rate = 0.75", "hold = 1"}) {
        Settings settings = clean;
        settings.push_back(fmt::format("sources=[{{ species = 'c', at = [0.5], {} }}]", source));
        const Result result = run(batch, settings);
        EXPECT_NEAR(result.field("c")[0], 1, 1e-12) << source;
        EXPECT_NEAR(result.budget().mass, 3, 1e-12) << source;
        EXPECT_NEAR(result.read("c_max")[0], 1, 1e-12) << source;
    }
}

// All that passes a held cell has its concentration, however much disperses upstream from it.
TEST_P(Isotherm, AThinHoldFillsTheWaterThatPassesWithOrWithoutOne) {
    for (const char* sorbed : {"0 * c", "0.3 * c^0.7"}) {
        const Result result = run(column, {"boundary={}", "diffusion.dispersivity.longitudinal=0.05",
                                           "time.duration=30", std::string("species.c.sorbed=") + sorbed,
                                           "sources=[{ species = 'c', at = [2.02], hold = 1 }]"});
        EXPECT_NEAR(result.field("c")[120], 1, 1e-9) << sorbed;
    }
}

constexpr std::string_view field = R"toml(
    [grid]
    x = { range = [0, 40], cells = 40 }
    y = { range = [0, 48], cells = 48 }
    mask = "(x - 25)^2 + (y - 30)^2 > 16"
    porosity = "0.3 + 0.1 * sin(x / 5)"
    [time]
    duration = 30
    [output]
    statistics = ["max"]
    [advection]
    velocity = [1, 1]
    [diffusion]
    dispersivity = { longitudinal = 0.3, transverse = 0.03 }
    [species.c]
    units = "mg/L"
    sorbed = "0.1 * (1 + y / 48) * c^0.5"
    [species.tracer]
    units = "mg/L"
    [boundary]
    west = { value = "y < 20" }
    south = { value = "x < 10" }
    [[sources]]
    at = [15, 30]
    flow = 2
    start = 10
    concentration = { c = 1 }
    [[sources]]
    species = "c"
    region = "(abs(x - 9) < 1) * (abs(y - 24) < 4)"
    hold = 1
)toml";

TEST_P(Isotherm, NothingOvershootsAtInletsAndWells) {
    const Result result = run(field, {"diffusion={}", "species.c.diffusivity=0.2"});
    EXPECT_NEAR(most(result.read("c_max")), 1, 1e-9);
    EXPECT_GE(least(result.field("c")), -1e-12);
}

TEST_P(Isotherm, GivesTheSameBitsUnderAnyStrategyOnRanksAndAfterStops) {
    expect_same_on_ranks_and_after_stops(field, {"reactions=[{ equation = 'c -> tracer', constant = 0.02 }]"},
                                         GetParam());
    expect_same_on_ranks_and_after_stops(column,
                                         {"grid.y={ range = [0, 4], cells = 32 }", "grid.x.cells=24",
                                          "advection.velocity=[1, 0.5]", "boundary={ all = 'periodic' }",
                                          "species.c.initial=(x < 3) * (y < 2)", "output.every=4"},
                                         GetParam());
}

// Clean water doubles the depth of a closed tank. The 8 units of mass then give 2c + 2√c = 8.
TEST_P(Isotherm, TheSolidsStayAsTheWaterRises) {
    const Result result = run(batch, {"grid.cross_section=1", "boundary.all=wall", "species.c.units=g/m3",
                                      "species.product={}", "sources=[{ at = [0.5], flow = 0.25 }]"});
    EXPECT_NEAR(result.field("c")[0], std::pow((std::sqrt(17) - 1) / 2, 2), 1e-10);
    EXPECT_NEAR(result.budget().mass, 8, 1e-11);
}

TEST(Isotherms, ThatMakeNoSenseAreRefused) {
    const auto fails = [](const char* setting, const char* cause) {
        EXPECT_THAT([&] { run_text(batch, {setting}); }, ::testing::ThrowsMessage<InputError>(HasSubstr(cause)))
            << setting;
    };
    fails("species.c.retardation=2", "cannot stand beside `retardation`");
    fails("species.c.sorbed=2", "must depend on c");
    fails("species.c.sorbed=c * product", "another species");
    fails("species.c.sorbed=1 + c^2", "must be 0 in clean water");
    fails("species.c.sorbed=c * (5 - c)", "must not fall");
    fails("species.c.rate=0.1 - c", "must be 0 where c is 0");
    fails("species.c.sorbed=2 * (c > 1)", "without a jump");
    EXPECT_THAT(refusal(batch, {"species.c.sorbed=c^0.1", "run.precision=single"}),
                HasSubstr("single precision would lose"));
    fails("diffusion.module=implicit", "the module \"implicit\"");
}

} // namespace
} // namespace sim::test
