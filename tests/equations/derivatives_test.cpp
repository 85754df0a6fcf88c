// Derivatives in formulas, and the tensor of diffusion.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Derivatives);

constexpr std::string_view mixture = R"toml(
    [grid]
    x = { range = [0, "4 * pi"], cells = 64 }
    [time]
    duration = 8
    [species.c]
    initial = "1e-5 * cos(x / 2)"
    rate = "laplacian(c^3 - c - laplacian(c))"
)toml";

TEST_P(Derivatives, ASmallModeOfCahnAndHilliardGrowsAtItsRate) {
    for (const double k : {0.5, 0.75, 1.25}) {
        const Result result = run(mixture, {fmt::format("species.c.initial=1e-5 * cos({} * x)", k)});
        const double rate = std::log(result.field("c")[0] / result.field("c", 0)[0]) / 8;
        EXPECT_NEAR(rate, k * k * (1 - k * k), 0.008 * std::pow(k, 4));
        if (k == 0.5)
            figure("Nonlinear transport", "Cahn-Hilliard, the growth of a small mode", "exact: 0.1875",
                   fmt::format("{:.4f}", rate));
    }
}

TEST_P(Derivatives, PhasesSeparateRoundAnIslandWithTheirMassKeptAndTheirEnergyFalling) {
    constexpr int side = 32;
    const Result result =
        run(mixture, {"grid={ x = { range = [0, 32], cells = 32 }, y = { range = [0, 32], cells = 32 "
                      "}, mask = '(x - 12)^2 + (y - 16)^2 > 16' }",
                      "species.c.initial=0.1 + 0.1 * sin(x * y)", "time.duration=100", "output.every=10"});
    double before = INFINITY;
    for (int record = 0; record <= 10; ++record) {
        const Values c = result.field("c", record);
        double energy = 0;
        const auto add = [&](double term) { energy += std::isnan(term) ? 0 : term; };
        for (int n = 0; n < side * side; ++n) {
            add(std::pow(c[n] * c[n] - 1, 2) / 4);
            if (n % side > 0) add(std::pow(c[n] - c[n - 1], 2) / 2);
            if (n >= side) add(std::pow(c[n] - c[n - side], 2) / 2);
        }
        EXPECT_LT(energy, std::exchange(before, energy));
    }
    EXPECT_NEAR(result.budget().mass, result.budget().initial, 1e-10);
    EXPECT_EQ(result.budget().reaction, 0);
    EXPECT_NEAR(most(result.field("c")), 1, 0.12);
    EXPECT_NEAR(least(result.field("c")), -1, 0.12);
}

// Korteweg and de Vries' soliton keeps its shape, and moves at twice its height.
TEST_P(Derivatives, AThirdDerivativeCarriesASoliton) {
    const Result result =
        run(mixture, {"grid.x={ range = [-15, 15], cells = 300 }", "boundary.all=periodic", "time.duration=3",
                      "species.c={ initial = '0.5 / cosh(x / 2)^2', rate = '-ddx(3 * c^2 + laplacian(c))' }"});
    const Values exact = on_grid(result, [](double x, double) { return 0.5 / std::pow(std::cosh((x - 3) / 2), 2); });
    EXPECT_LT(largest_difference(result.field("c"), exact), 2e-3);
}

TEST_P(Derivatives, TwoSpeciesMakeTheWaveEquation) {
    const Result result = run(mixture, {"species={ c = { initial = 'cos(x)', rate = 'v' }, v.rate = 'laplacian(c)' }",
                                        "grid.x.cells=256", "time.duration=20"});
    const Values exact = on_grid(result, [](double x, double) { return std::cos(x) * std::cos(20); });
    EXPECT_LT(largest_difference(result.field("c"), exact), 0.01);
}

// A spherical harmonic of degree 2 decays at 6 D / R².
TEST_P(Derivatives, TheLaplacianHoldsOnASphere) {
    const Result result = run(R"toml(
        [grid]
        lon = { range = [0, 360], cells = 48 }
        lat = { range = [-90, 90], cells = 36 }
        [time]
        duration = 1e5
        [species.c]
        initial = "sin(lat * pi / 90) * cos(lon * pi / 180)"
        rate = "5e7 * laplacian(c)"
    )toml");
    EXPECT_NEAR(most(result.field("c")) / most(result.field("c", 0)), std::exp(-6 * 5e12 / std::pow(6.371e6, 2)), 2e-3);
}

TEST_P(Derivatives, OfGivenFormulasAndOfResultsHoldUpToTheEdges) {
    const Result result = run(R"toml(
        [grid]
        x = { edges = [0, 1, 1.5, 2.5, 3, 4, 6, 7, 7.5] }
        y = { range = [0, 6], cells = 12 }
        mask = "(x < 4) + (y < 4)"
        [time]
        duration = 1
        [species.c]
        initial = "ddx(3 * x * y) + 2 * x"
        [output.formulas]
        along = "ddx(c)"
        across = "ddy(c)"
        bend = "laplacian(x + y^2)"
    )toml");
    EXPECT_LT(departure(result.field("along"), 2), 1e-12);
    EXPECT_LT(departure(result.field("across"), 3), 1e-12);
    EXPECT_LT(departure(result.field("bend"), 2), 1e-12);
}

TEST_P(Derivatives, ATensorSpreadsAHillByTwiceItself) {
    constexpr std::string_view hill = R"toml(
        [grid]
        x = { range = [-12, 12], cells = 96 }
        y = { range = [-12, 12], cells = 96 }
        [time]
        duration = 3
        [species.c]
        initial = "exp(-(x^2 + y^2) / 2)"
        diffusivity = [[0.55, 0.45], [0.45, 0.55]]
    )toml";
    // The second one takes the way of a tensor that depends on a species.
    for (const Settings& settings :
         {Settings{},
          {"species.one.initial=1", "species.c.diffusivity=[[0.55, '0.45 * one'], ['0.45 * one', 0.55]]"}}) {
        const Result result = run(hill, settings);
        const Values c = result.field("c");
        const double along = (mean_over(result, c, [](double x, double) { return x * x; }) - 1) / 6;
        const double across = mean_over(result, c, [](double x, double y) { return x * y; }) / 6;
        EXPECT_NEAR(along, 0.55, 0.005);
        EXPECT_NEAR(across, 0.45, 0.005);
        if (settings.empty())
            figure("Nonlinear transport", "a hill under a tensor, its covariance per 2t", "exact: 0.55, 0.45",
                   fmt::format("{:.4f}, {:.4f}", along, across));
    }
    EXPECT_THAT(refusal(hill, {"species.c.diffusivity=[[1, 0.5], [0.4, 1]]"}), HasSubstr("symmetric"));
    EXPECT_THAT(refusal(hill, {"species.c.diffusivity=[[1, 2], [2, 1]]"}), HasSubstr("determinant"));
    for (const char* across : {"2 * c", "t"})
        EXPECT_THAT([&] { run(hill, {fmt::format("species.c.diffusivity=[[1, '{0}'], ['{0}', 1]]", across)}); },
                    ::testing::ThrowsMessage<std::exception>(HasSubstr("negative")));
}

TEST(Derivative, ThatCannotBeTakenIsRefused) {
    EXPECT_THAT(refusal(mixture, {"species.c.rate=ddy(c)"}), HasSubstr("ddy"));
    EXPECT_THAT(refusal(mixture, {"species.c.rate=laplacian(laplacian(laplacian(c)))"}), HasSubstr("order"));
    EXPECT_THAT(refusal(mixture, {"boundary.west.flux=ddx(c)"}), HasSubstr("derivative"));
}

} // namespace
} // namespace sim::test
