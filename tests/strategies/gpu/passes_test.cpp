// Pins how often a GPU goes over the grid in a step of each example, so that none falls off the fast path unseen.
#include "core/config/read_config.hpp"
#include "core/equations/generated_code.hpp"
#include "core/strategies/gpu_fused/plan.hpp"
#include "tests/support/examples.hpp"

namespace sim::test {
namespace {

/// Counts the launches of the fused kernels, and the stages that have kernels of their own. A stage that moves
/// species counts once for each, unless it visits only the cells of a list.
std::ptrdiff_t passes_of(const std::filesystem::path& example) {
    const std::unique_ptr<Config> config = read_config(options_for(example, {}));
    const RunPlan plan(*config, {});
    const gpu::Fusion first(plan), second = gpu::Fusion::of_diffusion_beside(first);
    const auto mobile = std::ranges::count(plan.model.species, true, &Species::mobile);
    const auto launches = [&](const gpu::Fusion& fusion) {
        return fusion.stages.empty() ? 0 : mobile / (fusion.moved() * fusion.side_by_side);
    };
    std::ptrdiff_t passes = launches(first) + launches(second);
    for (const Stage& stage : plan.step.stages()) {
        if (first.holds(stage) || second.holds(stage)) continue;
        const bool is_over_a_list = stage.kind == StageKind::wall_fluxes || stage.kind == StageKind::balance;
        passes += stage.moves_species() && !is_over_a_list ? std::ssize(stage.species) : 1;
    }
    return passes;
}

TEST(FusedKernels, TakeEachExampleInSoManyPasses) {
    std::map<std::string, std::ptrdiff_t> passes;
    for (const std::filesystem::path& example : examples()) passes[example.stem()] = passes_of(example);
    const decltype(passes) expected{
        {"coastal_plume", 1}, {"dye", 1},           {"gray_scott", 1},       {"lake_oxygen", 2},
        {"lake_sediment", 6}, {"oil_spill", 2},     {"oxygen_sag", 4},       {"plankton_bloom", 1},
        {"river_spill", 1},   {"solvent_plume", 3}, {"stack_smog", 10},      {"volcanic_haze", 1},
        {"chemotaxis", 1},    {"city_smog", 6},     {"phase_separation", 1}, {"spiral_waves", 2}};
    EXPECT_EQ(passes, expected);
}

TEST(FusedKernels, AreTheSameUnderAnotherTolerance) {
    const auto code_of = [](const Settings& settings) {
        const std::unique_ptr<Config> config = read_config(options_for("configs/coastal_plume.toml", settings));
        const RunPlan plan(*config, {});
        return fill_code(plan.equations).text + local_code(plan.equations, true, false).text +
               gpu::FusedPlan(gpu::Fusion(plan), {1, 1, 1, 1}).code(true).text;
    };
    EXPECT_TRUE(code_of({}) == code_of({"reaction.relative_tolerance=1e-3", "reaction.absolute_tolerance=1e-9"}));
}

} // namespace
} // namespace sim::test
