// Pins how often a GPU goes over the grid in a step of each example, so that none falls off the fast path unseen.
#include "core/config/read_config.hpp"
#include "core/equations/generated_code.hpp"
#include "core/strategies/gpu_fused/plan.hpp"
#include "tests/support/examples.hpp"

namespace sim::test {
namespace {

/// Counts the launches of the fused kernel, and the stages that have kernels of their own.
std::ptrdiff_t passes_of(const std::filesystem::path& example) {
    const std::unique_ptr<Config> config = read_config(options_for(example, {}));
    const RunPlan plan(*config, {});
    const gpu::Fusion fusion(plan);
    const auto mobile = std::ranges::count(plan.model.species, true, &Species::mobile);
    return (fusion.stages.empty() ? 0 : mobile / fusion.batch) +
           std::ranges::count_if(plan.step.stages(), [&](const Stage& stage) { return !fusion.holds(stage); });
}

TEST(FusedKernels, TakeEachExampleInSoManyPasses) {
    std::map<std::string, std::ptrdiff_t> passes;
    for (const std::filesystem::path& example : examples()) passes[example.stem()] = passes_of(example);
    const decltype(passes) expected{
        {"coastal_plume", 1}, {"dye", 1},           {"gray_scott", 1}, {"lake_oxygen", 2},
        {"lake_sediment", 5}, {"oil_spill", 6},     {"oxygen_sag", 4}, {"plankton_bloom", 1},
        {"river_spill", 1},   {"solvent_plume", 7}, {"stack_smog", 7}, {"volcanic_haze", 1}};
    EXPECT_EQ(passes, expected);
}

TEST(FusedKernels, AreTheSameUnderAnotherTolerance) {
    const auto code_of = [](const Settings& settings) {
        const std::unique_ptr<Config> config = read_config(options_for("configs/coastal_plume.toml", settings));
        const RunPlan plan(*config, {});
        return model_code(plan.equations, true, false).text +
               gpu::FusedPlan(gpu::Fusion(plan), {1, 1, 1, 1}).code(true).text;
    };
    EXPECT_TRUE(code_of({}) == code_of({"reaction.relative_tolerance=1e-3", "reaction.absolute_tolerance=1e-9"}));
}

} // namespace
} // namespace sim::test
