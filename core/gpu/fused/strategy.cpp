#include "core/runtime/strategy.hpp"

#include "core/gpu/device.hpp"
#include "core/gpu/fused/shapes.hpp"
#include "core/gpu/fused/tiles.hpp"
#include "core/gpu/sizes.hpp"
#include "core/runtime/stages.hpp"

#include <algorithm>
#include <utility>

namespace sim::gpu {

namespace {

/// The kernels of one shape, and their tiles.
class Passes {
public:
    Passes(const Fusion& fusion, const FusedShape& shape) : plan_(fusion, shape) {}

    int steps() const { return plan_.shape.steps; }

    /// A pass of several steps starts a pair, so only single steps come both ways.
    std::vector<Code> code() const {
        if (plan_.stages() == 0) return {};
        if (!plan_.equations.paired()) return {plan_.code(false)};
        if (steps() > 1) return {plan_.code(true)};
        return {plan_.code(true), plan_.code(false)};
    }

    void start(Workspace& workspace, const Land& land, const Sources& sources, const Strategy::Programs& programs) {
        if (programs.empty()) return;
        programs_ = programs;
        for (const std::shared_ptr<Program>& program : programs) kernels_.push_back(program->kernel("sim_fused").gpu);
        gpu_ = &dynamic_cast<Gpu&>(workspace.device);
        const std::vector<Tile> tiles =
            cut_into_tiles(plan_, land, sources, gpu_->resident_blocks(kernels_[0], warp_size * plan_.shape.warps));
        tiles_ = workspace.keep(tiles);
        tile_count_ = static_cast<unsigned>(tiles.size());
        workspace.reserve_tallies(static_cast<int>(tiles.size()));
    }

    void run(Workspace& workspace, int row) const {
        Fused fused{.pass = pass_for(workspace, row), .tiles = tiles_};
        const void* kernel = fused.pass.mirrored ? kernels_.front() : kernels_.back();
        for (; fused.first_species < fused.pass.species; fused.first_species += plan_.batch) {
            const Transport& transport = workspace.transport[fused.first_species];
            if (!transport.moves) continue;
            fused.volume = transport.volume;
            fused.inverse_volume = transport.inverse_volume;
            fused.flow = transport.flow;
            for (int n = 0; n < plan_.batch; ++n) {
                const int species = fused.first_species + n;
                fused.batch[n].from = workspace.state(species).array;
                fused.batch[n].to = workspace.next_state(species).array;
                std::ranges::copy(workspace.transport[species].conductance, fused.batch[n].conductance);
            }
            gpu_->launch_blocks({.gpu = kernel}, {tile_count_}, {warp_size, static_cast<unsigned>(plan_.shape.warps)},
                                &fused);
        }
        workspace.flip();
    }

private:
    FusedPlan plan_;
    Gpu* gpu_ = nullptr;
    Strategy::Programs programs_;
    std::vector<const void*> kernels_;
    const Tile* tiles_ = nullptr;
    unsigned tile_count_ = 0;
};

class FusedStrategy : public Strategy {
public:
    FusedStrategy(const Fusion& fusion, const FusedShape& shape)
        : fusion_(fusion), shape_(shape), passes_{{fusion, shape}} {
        if (shape.steps > 1) passes_.emplace_back(fusion, single_step_shape(fusion));
    }

    StrategyChoice kind() const override { return StrategyChoice::fused; }
    std::string shape() const override { return shape_.text(); }
    int steps_in_a_pass() const override { return shape_.steps; }

    std::vector<Code> code() const override {
        std::vector<Code> all;
        for (const Passes& passes : passes_) std::ranges::move(passes.code(), std::back_inserter(all));
        return all;
    }

    void start(Workspace& workspace, const Land& land, const Sources& sources, const Programs& programs) override {

        auto next = programs.begin();
        for (Passes& passes : passes_) {
            const auto first = std::exchange(next, next + std::ssize(passes.code()));
            passes.start(workspace, land, sources, {first, next});
        }
    }

    void advance(Workspace& workspace, int first_row, int count) override {
        const int end = first_row + count;
        int row = first_row;
        for (; shape_.steps > 1 && row + shape_.steps <= end; row += shape_.steps) passes_.front().run(workspace, row);
        for (; row < end; ++row) {
            bool done = false;
            for (std::size_t place = 0; place < fusion_.equations.stages().size(); ++place) {
                const Stage stage = stage_of(workspace, row, place);
                if (!fusion_.holds(stage.kind))
                    run_stage(workspace, stage, Reading::linear);
                else if (!std::exchange(done, true))
                    passes_.back().run(workspace, row);
            }
        }
    }

private:
    Fusion fusion_;
    FusedShape shape_;
    std::vector<Passes> passes_; ///< of the shape, and then of single steps for what a window leaves over
};

} // namespace

Strategies fused_strategies(const Equations& equations) {
    const Fusion fusion(equations);
    Strategies strategies;
    for (const FusedShape& shape : shapes_to_try(fusion))
        strategies.push_back(std::make_unique<FusedStrategy>(fusion, shape));
    return strategies;
}

} // namespace sim::gpu
