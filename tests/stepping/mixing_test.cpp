// The share of numerical mixing. Upwind advection adds a diffusivity of u Δx (1 − C) / 2, which gives the right
// answers.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

constexpr std::string_view hill = R"toml(
    grid = { x = { range = [0, 400], cells = 400 }, y = { range = [0, 150], cells = 150 } }
    time = { duration = 160, step = 0.5 }
    advection = { module = "upwind", velocity = [1, 0] }
    species.c = { initial = "base + exp(-((x - 60)^2 + (y - 60)^2) / 200)", background = "base", diffusivity = 0.25 }
    parameters.base = 0
)toml";

double share_of(const Result& result) { return result.summary.mixing.at(0).numerical_share.value_or(std::nan("")); }
const std::string& cause_of(const Result& result) { return result.summary.mixing.at(0).why_the_grid_sets_the_peak; }

SIM_ON_EVERY_BACKEND(NumericalMixing);

// Only x has any numerical mixing, and so y is made uniform.
TEST_P(NumericalMixing, HasTheShareOfUpwindsModifiedEquation) {
    const std::string band = "species.c.initial=base + exp(-(x - 60)^2 / 200)";
    EXPECT_NEAR(share_of(run(hill, {band})), 0.5, 0.01);
    EXPECT_NEAR(share_of(run(hill, {band, "parameters.base=35"})), 0.5, 0.01);
    EXPECT_NEAR(share_of(run(hill, {band, "run.precision=single", "species.c.retardation=2"})), 0.375 / 0.625, 0.01);
    EXPECT_NEAR(share_of(run(hill, {band, "boundary.all=periodic", "time.duration=500"})), 0.5, 0.01);
    EXPECT_NEAR(share_of(run(hill, {band, "species.c.diffusivity=0"})), 1, 1e-12);
}

TEST_P(NumericalMixing, CountsEveryAxis) {
    EXPECT_NEAR(share_of(run(hill, {"advection.velocity=[0.4, 0.4]", "species.c.diffusivity=0.04"})), 0.8, 0.01);
}

TEST(MixingShare, LeavesOutWhatCrossesTheSides) {
    const Settings front{"species.c.initial=0", "parameters.base=1", "time.duration=440"};
    EXPECT_NEAR(share_of(run_text(hill, front)), 0.5, 0.03);
}

// The hill is long in the direction of the flow, so its gradients lie across it. There the tensor gives 0.1 × 0.5 m²/s,
// and upwind 0.354 (1 − 0.088) / 2.
TEST(MixingShare, KnowsTheCrossTermsOfTheTensor) {
    const Result result =
        run_text(hill, {"advection.velocity=[0.35355, 0.35355]", "time={ duration = 20, step = 0.25 }",
                        "grid.x={ range = [0, 150], cells = 150 }", "boundary.all=periodic",
                        "species.c={ initial = '2 + sin(2 * pi * (x - y) / 50)' }",
                        "diffusion.dispersivity={ longitudinal = 1, transverse = 0.1 }"});
    EXPECT_NEAR(share_of(result), 0.1612 / 0.2112, 0.01);
}

TEST(MixingShare, IsSmallWhereThePlumeIsResolved) {
    const Result result = run_text(hill, {"advection.module=mc"});
    EXPECT_LT(share_of(result), 0.02);
    EXPECT_EQ(cause_of(result), "");
}

TEST(MixingShare, IsMissingWhereItCannotBeMeasured) {
    for (const char* setting : {"advection.module=semi_lagrangian", "advection.velocity=[0, 0]", "species.c.initial=0"})
        EXPECT_FALSE(run_text(hill, {setting}).summary.mixing.at(0).numerical_share) << setting;
}

TEST_P(NumericalMixing, IsTheSameOnRanksAndAfterStops) {
    const std::filesystem::path config = write_config(hill);
    const Settings settings{"advection={ velocity = ['cos(t / 90)', '0.2 * sin(x / 30)'] }",
                            "species.c.diffusivity=1e-3"};
    const double share = share_of(run_file(config, settings, {GetParam().device, "global"}));
    EXPECT_GT(share, 0.1);
    EXPECT_NEAR(share_of(run_on_ranks(2, config, settings, GetParam())), share, 1e-6);
    EXPECT_NEAR(share_of(run_with_stops(config, settings, GetParam())), share, 1e-6);
}

// The σ² along x grows from 100 to 100 + 2 × 0.45 × 300 cells², which leaves half of the peak.
TEST_P(NumericalMixing, SaysWhenItHasLoweredThePeak) {
    const Settings settings{"species.c.diffusivity=0", "time={ duration = 300, step = 0.1 }"};
    EXPECT_THAT(cause_of(run(hill, settings)), HasSubstr("numerical mixing has lowered it"));
    EXPECT_EQ(cause_of(run(hill, {"species.c.diffusivity=0", "advection.module=mc"})), "");
}

// A release of 1 has the exact peak 1 / (4 π t √(Kx Ky)), along whichever axes the tensor has.
TEST(MixingShare, SaysSoWheneverAReleasesPeakIsAThirdTooLow) {
    constexpr std::string_view release = R"toml(
        grid = { x = { range = [0, 4000], cells = 400 }, y = { range = [0, 2500], cells = 250 } }
        time.duration = 4000
        advection.velocity = [0.5, 0]
        parameters = { base = 0, k = 0.02 }
        species.c = { initial = "base", background = "base", diffusivity = "k" }
        sources = [{ species = "c", at = [805, 405], amount = 1 }]
    )toml";
    const auto expect = [&](const Settings& settings, double base, double diffusivity, bool is_low) {
        const Result result = run_text(release, settings);
        const double kept = (most(result.field("c")) - base) * 4 * pi * 4000 * diffusivity;
        EXPECT_TRUE(is_low ? kept < 0.66 : kept > 0.85) << kept;
        EXPECT_EQ(cause_of(result).empty(), !is_low) << fmt::format("{}", settings);
    };
    expect({}, 0, 0.02, true);
    expect({"parameters.k=0.5"}, 0, 0.5, false);
    expect({"parameters.base=0.035", "advection.velocity=[0.5, 0.2]"}, 0.035, 0.02, true);
    expect({"advection.velocity=[0.35355, 0.35355]", "parameters.k=0",
            "diffusion.dispersivity={ longitudinal = 20, transverse = 0.2 }"},
           0, 1, true);
}

/// Expects that a release of 1 in a cube keeps less than a share of its exact peak, (4 π K t)^(-3/2), and says so.
void expect_a_low_puff(int cells, Settings settings, double diffusivity, double share) {
    for (const char axis : {'x', 'y', 'z'})
        settings.push_back(fmt::format("grid.{0}={{ range = [0, {1}], cells = {1} }}", axis, cells));
    settings.push_back(fmt::format("species.c.diffusivity={}", diffusivity));
    const Result result = run_text(R"toml(
        time.duration = 100
        sources = [{ species = "c", amount = 1 }]
    )toml",
                                   settings);
    EXPECT_LT(most(result.field("c")) * std::pow(4 * pi * diffusivity * 100, 1.5), share);
    EXPECT_THAT(cause_of(result), HasSubstr("numerical mixing has lowered it"));
}

// Each axis loses only a little.
TEST(MixingShare, SaysSoOfASmallPuffInASolid) {
    expect_a_low_puff(44, {"advection.velocity=[0.15, 0.15, 0.15]", "sources[0].at=[14.2, 14.7, 14.4]"}, 0.0108, 0.7);
}

// This one has moved only a few cells, so nearly all of its loss comes from its first steps.
TEST(MixingShare, SaysSoOfAYoungPuff) {
    expect_a_low_puff(30, {"advection.velocity=[0.02, 0.04, 0.04]", "sources[0].at=[13.1, 13.9, 13.2]"}, 0.0112, 0.72);
}

TEST(MixingShare, SaysWhenAReleaseIsSmallerThanItsCell) {
    const Settings settings{"advection.velocity=[0, 0]", "species.c={ diffusivity = 1e-3 }",
                            "sources=[{ species = 'c', at = [60.5, 60.5], amount = 1 }]"};
    EXPECT_THAT(cause_of(run_text(hill, settings)), HasSubstr("two cells wide"));
}

// On two axes the true value at a source that is still releasing is infinite.
TEST(MixingShare, SaysWhenThePeakIsAtAPointSource) {
    const auto cause_with = [](const char* end) {
        return cause_of(
            run_text(hill, {"advection={ velocity = [0.01, 0] }", "species.c={ diffusivity = 0.25 }",
                            fmt::format("sources=[{{ species = 'c', at = [60, 60], rate = 1, end = {} }}]", end)}));
    };
    EXPECT_THAT(cause_with("160"), HasSubstr("at a point source"));
    EXPECT_EQ(cause_with("80"), "");
}

constexpr std::string_view outfall = R"toml(
    grid.x = { range = [0, 200], cells = 200 }
    time.duration = 200
    parameters = { u = 1, k = 0.4 }
    advection.velocity = ["u"]
    species.c = { diffusivity = 0.1, rate = "-k * c" }
    sources = [{ species = "c", at = [100.5], rate = 1 }]
)toml";

// With decay, a steady outfall of 1 has a cusp of 1 / √(u² + 4 k K), wherever it lies in its cell.
TEST_P(NumericalMixing, SaysWhenTheCuspAtAnOutfallIsTooLow) {
    for (const double place : {100.1, 100.5, 100.9})
        for (const auto& [speed, decay] : {std::pair(1.0, 0.4), {-1.0, 0.4}, {1.0, 0.03}, {-1.0, 0.03}}) {
            const Result result = run(outfall, {fmt::format("parameters={{ u = {}, k = {} }}", speed, decay),
                                                fmt::format("sources[0].at=[{}]", place)});
            const double kept = most(result.field("c")) * std::sqrt(1 + 0.4 * decay);
            const bool is_low = decay > 0.1;
            EXPECT_TRUE(is_low ? kept < 0.8 : kept > 0.9) << kept;
            EXPECT_EQ(cause_of(result).empty(), !is_low) << place << ' ' << speed << ' ' << decay;
        }
}

TEST(MixingShare, JudgesAnOutfallBesideASideAndNotByItsYoungFront) {
    const auto cause_with = [](const Settings& settings) { return cause_of(run_text(outfall, settings)); };
    EXPECT_THAT(cause_with({"sources[0].at=[196.5]"}), HasSubstr("at a point source"));
    EXPECT_THAT(cause_with({"sources[0].at=[199.9]", "boundary.all=periodic"}), HasSubstr("at a point source"));
    for (const char* duration : {"time.duration=3", "time.duration=4"})
        EXPECT_EQ(cause_with({duration, "parameters.k=0", "species.c.diffusivity=0.01"}), "") << duration;
}

TEST(MixingShare, DoesNotBlameTheGridForAPlateau) {
    EXPECT_EQ(cause_of(run_text(hill, {"time={ duration = 10, step = 1 }",
                                       "species.c={ initial = 'abs(x - 60) < 30 and abs(y - 60) < 30' }"})),
              "");
}

// The peak is the load over the discharge on any grid, and the water is replaced many times over.
TEST(MixingShare, DoesNotBlameTheGridForASteadyRiver) {
    constexpr std::string_view reach = R"toml(
        grid.x = { range = [0, 300], cells = 300 }
        time.duration = 30000
        advection.velocity = [1]
        species.c.rate = "-c / 100"
        sources = [{ species = "c", at = [20.5], rate = 1 }]
    )toml";
    EXPECT_EQ(cause_of(run_text(reach)), "");
}

} // namespace
} // namespace sim::test
