// NVRTC and nvJitLink need no GPU, so a program of every example is built wherever there is a toolkit.
#include "core/config/read_config.hpp"
#include "core/device/gpu/compiler.hpp"
#include "core/equations/generated_code.hpp"
#include "core/strategies/batched_launcher.hpp"
#include "core/strategies/strategy.hpp"
#include "tests/support/examples.hpp"

namespace sim::test {
namespace {

using GpuKernels = Example;

void expect_kernels(const Code& code, int architecture, std::initializer_list<const char*> names) {
    const std::string cubin = gpu::build(code, architecture);
    EXPECT_TRUE(cubin.starts_with("\177ELF"));
    for (const char* name : names) EXPECT_NE(cubin.find(fmt::format(".text.{}", name)), std::string::npos) << name;
    EXPECT_EQ(cubin.find(".text.sim_advection"), std::string::npos) << "the module was not inlined";
}

// A program takes up to half a minute, so the examples take turns at the precisions and at the two kinds of program.
TEST_P(GpuKernels, CompileAndLink) {
    const auto all = examples();
    const auto number = std::ranges::find(all, GetParam()) - all.begin();
    const bool doubles = number % 2 == 0, is_fused = number % 6 < 4;
    const std::unique_ptr<Config> config =
        read_config(options_for(GetParam(), {doubles ? "run.precision=double" : "run.precision=single"}));
    const RunPlan plan(*config, {});
    const int architecture = doubles ? 90 : 75;
    if (plan.equations.has_stencils())
        return expect_kernels(stencil_code(plan.equations, true, false), architecture, {"sim_nonlinear"});
    const std::vector<Code> fused = gpu::fused_strategies(plan).front()->code();
    ASSERT_FALSE(fused.empty());
    if (is_fused) return expect_kernels(doubles ? fused.front() : fused.back(), architecture, {"sim_fused"});
    expect_kernels(fill_code(plan.equations), architecture, {"sim_fill"});
    expect_kernels(local_code(plan.equations, true, doubles), architecture, {"sim_react"});
}

TEST(FusedKernels, CompileForBatchedLaunchesAndForPartsOfAGrid) {
    BatchedLauncher launcher;
    for (const int cut : {-1, 0, 1}) {
        const std::unique_ptr<Config> config = read_config(options_for("configs/gray_scott.toml", {}));
        RunPlan plan(*config, {.launcher = cut < 0 ? &launcher : nullptr});
        plan.decomposition.axis = cut;
        const Strategies strategies = gpu::fused_strategies(plan);
        EXPECT_EQ(strategies.front()->shares_launches(), cut < 0);
        expect_kernels(strategies.front()->code().front(), 90, {"sim_fused"});
    }
}

TEST(FusedKernels, CompileForTheDispersionTensor) {
    const std::unique_ptr<Config> config = read_config(options_for("bench/everyday/aquifer.toml", {}));
    const RunPlan plan(*config, {});
    const Code last = gpu::fused_strategies(plan).front()->code().back();
    EXPECT_THAT(last.text, HasSubstr("CrossStage"));
    expect_kernels(last, 75, {"sim_fused"});
}

TEST(FusedKernels, CompileForWallFluxesAndImmobileSpecies) {
    const std::unique_ptr<Config> config = read_config(options_for(
        "configs/coastal_plume.toml", {"species.bed={ mobile = false }", "boundary.shore={ deposition = 0.1 }"}));
    const RunPlan plan(*config, {});
    const Code code = gpu::fused_strategies(plan).front()->code().front();
    EXPECT_THAT(code.text, ::testing::AllOf(HasSubstr("ContactStage"), HasSubstr("ReactStage")));
    expect_kernels(code, 90, {"sim_fused"});
}

TEST(FusedKernels, CompileForNonlinearWavesInASolid) {
    const std::unique_ptr<Config> config = read_config(options_for(write_config(R"toml(
        grid = { x = { range = [0, 9], cells = 99 }, y = { range = [0, 6], cells = 60 }, z = { range = [0, 4], cells = 40 } }
        time.duration = 9
        advection.velocity = ["u / 2", "u * z", "u / 4"]
        species = { u.initial = "sin(x)", bed = { mobile = false, rate = "u" } }
    )toml"),
                                                                   {}));
    const RunPlan plan(*config, {});
    const Code code = gpu::fused_strategies(plan).front()->code().front();
    EXPECT_THAT(code.text, HasSubstr("NonlinearStage<Plan, Edges, 0, 2>"));
    expect_kernels(code, 90, {"sim_fused"});
}

TEST(FusedKernels, CompileForHoldsAndNamedSources) {
    const std::unique_ptr<Config> config = read_config(options_for(write_config(R"toml(
        grid = { x = { range = [0, 99], cells = 99 }, y = { range = [0, 60], cells = 60 } }
        time.duration = 9
        advection.velocity = [1, 0.2]
        species.c = { diffusivity = 0.1, background = 0 }
        sources = [{ name = "wreck", species = "c", at = [20, 30], hold = 1 }]
        run.fused.steps = 2
    )toml"),
                                                                   {}));
    const RunPlan plan(*config, {});
    const Code code = gpu::fused_strategies(plan).front()->code().front();
    EXPECT_THAT(code.text, HasSubstr("RestoreHeldStage"));
    expect_kernels(code, 90, {"sim_fused"});
}

TEST(LocalKernel, CompilesForTheLanesOfAWarp) {
    std::string text = "grid.x = { range = [0, 1], cells = 4 }\ntime.duration = 1\n"
                       "sources = [{ name = 'a', species = 's3', at = [0.5], rate = 1 }]\n";
    for (int s = 0; s < 20; ++s) {
        text += fmt::format("species.s{0}.rate = '-sin(t) * s{0} * (x", s);
        for (int other = 0; other < 20; ++other) text += fmt::format(" + s{}", other);
        text += ")'\n";
    }
    const std::unique_ptr<Config> config = read_config(options_for(write_config(text), {}));
    const RunPlan plan(*config, {});
    ASSERT_TRUE(plan.equations.chemistry.for_warps());
    expect_kernels(local_code(plan.equations, true, false), 75, {"sim_react"});
}

TEST(FusedKernels, CompileForNonlinearTerms) {
    const std::unique_ptr<Config> config = read_config(options_for("bench/keller_segel.toml", {"boundary.all=wall"}));
    const RunPlan plan(*config, {});
    const Code code = gpu::fused_strategies(plan).front()->code().front();
    EXPECT_THAT(code.text, ::testing::AllOf(HasSubstr("NonlinearStage"), HasSubstr("ReactStage")));
    expect_kernels(code, 90, {"sim_fused"});
}

TEST(NonlinearKernels, CompileForAGpu) {
    for (const bool doubles : {true, false}) {
        const std::unique_ptr<Config> config = read_config(
            options_for("configs/gray_scott.toml",
                        {doubles ? "run.precision=double" : "run.precision=single", "reaction={}",
                         "species.u.rate=-u * v", "species.v.drift=['v', 'ddy(u)']", "species.u.sorbed=sqrt(u)"}));
        const RunPlan plan(*config, {});
        expect_kernels(stencil_code(plan.equations, true, !doubles), 75, {"sim_nonlinear", "sim_bound"});
        expect_kernels(sorption_code(plan.equations, true), 75, {"sim_sorb"});
        expect_kernels(local_code(plan.equations, true, false), 75, {"sim_react"});
        expect_kernels(gpu::fused_strategies(plan).front()->code().front(), 75, {"sim_fused"});
    }
}

INSTANTIATE_TEST_SUITE_P(Of, GpuKernels, ::testing::ValuesIn(examples()), example_name);

} // namespace
} // namespace sim::test
