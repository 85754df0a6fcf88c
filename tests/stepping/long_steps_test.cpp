// The modules that are stable at any step: rkl2, implicit and semi_lagrangian.
#include "tests/support/run.hpp"

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(LongSteps);

constexpr const char* solvers[] = {"diffusion.module=rkl2", "diffusion.module=implicit"};

constexpr std::string_view rod = R"toml(
    grid = { x = { range = [0, 2], cells = 16 } }
    time = { duration = 400, step = 1 }
    species.c = { diffusivity = 0.5 }
    boundary = { west = { value = 3 } }
)toml";

TEST_P(LongSteps, EachConditionGivesItsSteadyLine) {
    for (const char* solver : solvers)
        for (const auto& [east, slope] : {std::pair{"{ value = 1 }", -1.0},
                                          {"{ gradient = 0.25 }", 0.25},
                                          {"{ flux = 0.25 }", 0.5},
                                          {"open", 0.0},
                                          {"{ transfer = 2, value = 12 }", 4.0},
                                          {"{ deposition = 1 }", -3 / 2.4375}}) {
            const Result result = run(rod, {solver, fmt::format("boundary.east={}", east)});
            const Values line = on_grid(result, [&, rise = slope](double x, double) { return 3 + rise * x; });
            EXPECT_LT(largest_difference(result.field("c"), line), 1e-10) << solver << east;
        }
}

// Nothing diffuses along x, and a band of land cuts each line along y in two.
TEST_P(LongSteps, NeighbouringLinesKeepTheirOwnShoresAndDiffusivities) {
    const Result result = run(R"toml(
        time = { duration = 2000, step = 20 }
        species.c = { diffusivity = [0, "0.5 + x / 70"] }
        boundary = { south = { flux = 0.25 }, shore = { value = 1 } }
        [grid]
        x = { range = [0, 70], cells = 70 }
        y = { range = [0, 4], cells = 16 }
        mask = "abs(y - 2.75 + floor(x / 30) / 4) > 0.25 + floor(x / 30) / 4"
    )toml",
                              {solvers[1]});
    const Values lines = on_grid(result, [](double x, double y) {
        const double shore = 2.5 - std::floor(x / 30) / 2;
        if (y > shore) return y > 3 ? 1 : std::nan("");
        return 1 + 0.25 / (0.5 + x / 70) * (shore - y);
    });
    EXPECT_LT(largest_difference(result.field("c"), lines), 1e-10);
}

// A mode of the discrete operator decays at a known rate, so the error in time stands alone.
TEST_P(LongSteps, ConvergeInTimeAtTheirOrders) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 1], cells = 64 }, y = { range = [0, 1], cells = 32 } }
        time = { duration = 0.04 }
        boundary = { x = "periodic", y = "wall" }
        species.c = { initial = "1 + sin(2 * pi * x + 1) * cos(pi * y)", diffusivity = [1, 2] }
    )toml";
    const double decay =
        std::exp(-0.04 * (std::pow(128 * std::sin(pi / 64), 2) + 2 * std::pow(64 * std::sin(pi / 64), 2)));
    for (const auto& [name, expected] : {std::pair{"rkl2", 2}, {"implicit", 1}}) {
        Values steps{4e-3, 2e-3, 1e-3, 5e-4}, errors;
        for (const double step : steps) {
            const Result result =
                run(config, {fmt::format("diffusion.module={}", name), fmt::format("time.step={}", step)});
            errors.push_back(largest_difference(result.field("c"), on_grid(result, [&](double x, double y) {
                                                    return 1 + decay * std::sin(2 * pi * x + 1) * std::cos(pi * y);
                                                })));
        }
        EXPECT_NEAR(order(errors[0], errors[3], 8), expected, 0.15) << name;
        figure("Diffusion", fmt::format("a decaying mode at 6 to 49 explicit steps, `{}`", name), "exact",
               fmt::format("order {:.2f} in time", order(errors[0], errors[3], 8)));
        curve("long_steps", name, steps, errors);
    }
}

TEST_P(LongSteps, AgreeWithExplicitOverLandLayersAndEveryBoundary) {
    constexpr std::string_view config = R"toml(
        time = { duration = 0.1 }
        [grid]
        x = { range = [0, 1], cells = 9 }
        y = { range = [0, 1], cells = 7 }
        z = { edges = [0, 0.1, 0.25, 0.45, 0.7, 1] }
        mask = "random() > 0.2"
        porosity = "0.2 + x * z / 2"
        [boundary]
        x = "periodic"
        south = { gradient = 2 }
        north = { flux = "x" }
        top = { transfer = 3, value = 2 }
        bottom = { deposition = 0.5, into = "bed" }
        shore = { value = 1 }
        [species]
        c = { initial = "1 + sin(6 * x) * y", diffusivity = "0.1 + z * y", retardation = 2 }
        bed = { mobile = false }
    )toml";
    const Result fine = run(config, {"time.step=2e-5"});
    for (const Settings& settings : {Settings{solvers[0], "time.step=0.005"},
                                     {solvers[1], "time.step=2e-4"},
                                     {solvers[1], "time.step=2e-4", "diffusion.implicit.vertical_only=true"}}) {
        const Result result = run(config, settings);
        EXPECT_LT(largest_difference(result.field("c"), fine.field("c")), 2e-3) << settings.back();
        EXPECT_NEAR(result.budget(1).mass, fine.budget(1).mass, 2e-3 * fine.budget(1).mass);
        EXPECT_NEAR(result.budget().inflow, fine.budget().inflow, 0.02 * fine.budget().inflow);
    }
}

constexpr std::string_view spike = R"toml(
    grid = { x = { range = [0, 41], cells = 41 } }
    time = { duration = 10, step = 10 }
    species.c = { initial = "abs(x - 20.5) < 0.5", diffusivity = 1 }
)toml";

// One Crank-Nicolson step would go to −0.56. Backward Euler leaves 1 / √(1 + 4 × 10) at the centre.
TEST_P(LongSteps, ImplicitKeepsASpikePositive) {
    const Result result = run(spike, {solvers[1]});
    EXPECT_GT(least(result.field("c")), 0);
    EXPECT_NEAR(most(result.field("c")), 1 / std::sqrt(41), 1e-5);
    const Result mixed = run(spike, {solvers[1], "time={ duration = 1e18, step = 1e18 }", "boundary.all=periodic"});
    EXPECT_LT(largest_difference(mixed.field("c"), Values(41, 1.0 / 41)), 1e-15);
}

TEST_P(LongSteps, AnUndershootIsReported) {
    const Result result = run(spike, {solvers[0], "boundary.west={ value = 0 }", "species.c.initial=x < 1"});
    EXPECT_EQ(least(result.field("c")) < 0, !result.warnings.empty());
    EXPECT_GT(least(result.field("c")), -0.1);
}

TEST_P(LongSteps, KeepMassInSinglePrecision) {
    for (const char* solver : solvers) {
        const Result result = run(spike, {solver, "run.precision=single", "time={ duration = 500, step = 0.1 }",
                                          "species.c.diffusivity=0.013"});
        EXPECT_NEAR(result.budget().mass, 1, 5e-6) << solver;
    }
}

TEST_P(LongSteps, ThinLayersLeaveTheStepToTheOtherAxes) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 1000], cells = 20 }, z = { range = [0, 1], cells = 50 } }
        time = { duration = 4000 }
        boundary = { x = "wall" }
        species.c = { initial = "cos(pi * x / 1000) + 1 + cos(pi * z)", diffusivity = [10, 0.1] }
        diffusion = { module = "implicit", implicit = { vertical_only = true } }
    )toml";
    const Result result = run(config);
    EXPECT_EQ(result.summary.steps, 36); // 4000 / (0.9 × 50² / 20)
    EXPECT_NEAR(result.field("c")[0], 1 + std::exp(-0.04 * pi * pi) * std::cos(pi / 40), 2e-3);
}

// Plain symmetric splitting is first order here (Einkemmer and Ostermann 2015).
TEST_P(LongSteps, SplittingIsSecondOrderAtAFixedValue) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 1], cells = 200 } }
        time = { duration = 0.1 }
        boundary = { all = { value = 1 } }
        diffusion = { module = "rkl2" }
        species.u = { initial = "1 + sin(pi * x)^2", diffusivity = 1, rate = "u^2" }
    )toml";
    const Values converged =
        run(config, {"time.step=1e-6", "diffusion.module=explicit", "reaction.integrator=euler"}).field("u");
    const auto error = [&](const char* step) { return largest_difference(run(config, {step}).field("u"), converged); };
    const double found = order(error("time.step=0.01"), error("time.step=0.0025"), 4);
    EXPECT_GT(found, 1.8);
    figure("Diffusion", "u′ = u″ + u² between fixed values, `rkl2`", "computed",
           fmt::format("order {:.2f} in time", found));
}

constexpr std::string_view turntable = R"toml(
    grid = { x = { range = [-1, 1], cells = 64 }, y = { range = [-1, 1], cells = 64 } }
    time = { duration = "2 * pi", step = "2 * pi / 40" }
    advection = { module = "semi_lagrangian", velocity = ["-y", "x"] }
    species.c = { initial = "exp(-((x - 0.4)^2 + y^2) / 0.03)", background = 0 }
)toml";

TEST_P(LongSteps, SemiLagrangianTurnsAHillAtCourantFive) {
    const Result coarse = run(turntable),
                 fine = run(turntable, {"grid.x.cells=128", "grid.y.cells=128", "time.step=2 * pi / 80"});
    const auto error = [](const Result& result) { return mean_difference(result.field("c"), result.field("c", 0)); };
    EXPECT_EQ(coarse.summary.steps, 40);
    EXPECT_GT(order(error(coarse), error(fine)), 1.9);
    EXPECT_GE(least(fine.field("c")), 0);
    EXPECT_LE(most(fine.field("c")), most(fine.field("c", 0)));
    const double lost = fine.budget().divergence / fine.budget().initial;
    EXPECT_NE(lost, 0);
    EXPECT_LT(std::abs(lost), 1e-3);
    figure("Advection", "a turning hill at Courant 5, `semi_lagrangian`", "exact",
           fmt::format("order {:.2f}; mass off by {:.0e} at 128²", order(error(coarse), error(fine)), lost));
}

TEST_P(LongSteps, SemiLagrangianBringsInflowAndGathersWhereTheFlowConverges) {
    constexpr std::string_view config = R"toml(
        grid = { x = { range = [0, 1], cells = 100 } }
        time = { duration = 0.5, step = 0.05 }
        advection = { module = "semi_lagrangian", velocity = [1] }
        species.c = { background = 2 }
    )toml";
    const Result filled = run(config);
    EXPECT_LT(largest_difference(filled.field("c"), on_grid(filled, [](double x, double) { return x < 0.5 ? 2 : 0; })),
              1e-9);
    EXPECT_NEAR(filled.budget().inflow, 1, 1e-12);
    const Settings slowing{"advection.velocity=[\"2 - x\"]", "time.duration=1"};
    const Result gathered = run(config, slowing);
    EXPECT_LT(largest_difference(gathered.field("c"), on_grid(gathered, [](double x, double) { return 4 / (2 - x); })),
              0.02);
    EXPECT_LT(largest_difference(run(config, {slowing[0], slowing[1], "advection.form=advective"}).field("c"),
                                 Values(100, 2)),
              1e-12);
}

TEST_P(LongSteps, SemiLagrangianCrossesNoWallOfLand) {
    const Result result = run(turntable, {"grid.mask=abs(x + y) > 0.01", "species.c.initial=x + y > 0"});
    const Values values = result.field("c"), side = on_grid(result, [](double x, double y) { return x + y; });
    for (std::size_t n = 0; n < values.size(); ++n) ASSERT_TRUE(side[n] > -0.01 || values[n] == 0) << n;
}

TEST(Modules, WhatTheyCannotServeIsRefusedByName) {

    EXPECT_THAT(refusal(turntable, {"time.step=auto"}), HasSubstr("time.step is required, since \"semi_lagrangian\""));
    EXPECT_THAT(refusal(spike, {solvers[1], "diffusion.implicit.vertical_only=true"}),
                HasSubstr("which the grid lacks"));
    EXPECT_THAT(refusal(turntable, {solvers[1], "diffusion.dispersivity.longitudinal=1"}),
                HasSubstr("\"implicit\" does not support the cross terms"));
    EXPECT_EQ(refusal(turntable, {solvers[1], "diffusion.dispersivity.longitudinal=1", "advection.velocity=[1, 0]"}),
              "");
    EXPECT_THAT(refusal(turntable, {"sources=[{ flow = 1, at = [0, 0] }]"}),
                HasSubstr("\"semi_lagrangian\" does not support wells"));
    EXPECT_THAT(refusal(turntable, {"species.c.drift=[1, 0]", "advection.form=advective"}),
                HasSubstr("does not support a drift"));
    EXPECT_THAT(refusal(turntable, {"boundary.east={ deposition = 1 }"}),
                HasSubstr("does not support a flow onto a face"));
}

TEST(Modules, WhatALongStepGetsWrongIsWarnedOf) {
    EXPECT_THAT(run_text(turntable, {"grid.x.cells=12", "grid.y.cells=12"}).warnings,
                ::testing::ElementsAre(HasSubstr("\"semi_lagrangian\" has")));
    EXPECT_THAT(refusal(spike, {solvers[0], "time={ duration = 1e20, step = 1e20 }"}),
                HasSubstr("the limit is 5e+07 s"));
}

TEST(Modules, SlowExplicitDiffusionNamesTheOthers) {
    const Settings flowing{"time={ duration = 100 }", "advection.velocity=[0.1]", "species.c.background=0"};
    EXPECT_THAT(run_text(spike, flowing).warnings,
                ::testing::ElementsAre(
                    ::testing::AllOf(HasSubstr("from 10 s to 0.5 s"), HasSubstr("\"implicit\" or \"rkl2\""))));
    EXPECT_THAT(run_text(spike, {flowing[0], "advection.velocity=[0.3]", flowing[2]}).warnings, ::testing::IsEmpty());
}

} // namespace
} // namespace sim::test
