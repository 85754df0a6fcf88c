#include "core/strategies/strategy.hpp"

#include "core/kernels/gpu/sizes.hpp"
#include "core/runtime/stages.hpp"
#include "core/strategies/gpu_fused/launches.hpp"
#include "core/strategies/gpu_fused/shapes.hpp"
#include "core/strategies/gpu_fused/tiles.hpp"

#include <algorithm>
#include <utility>

namespace sim::gpu {

namespace {

using Launcher = std::function<void(const FusedLaunch&)>;

/// The kernels of one shape, and their tiles.
class Passes {
public:
    Passes(const Fusion& fusion, const FusedShape& shape) : plan_(fusion, shape) {}

    int steps() const { return plan_.shape.steps; }
    bool holds(const Stage& stage) const { return plan_.holds(stage); }

    /// With Strang splitting, a pass of several steps always begins with a mirrored step. Only single steps need a
    /// kernel for each order.
    std::vector<Code> code() const {
        if (plan_.stages.empty()) return {};
        if (!plan_.run.step.is_paired() || plan_.is_symmetric()) return {plan_.code(false)};
        if (steps() > 1) return {plan_.code(true)};
        return {plan_.code(true), plan_.code(false)};
    }

    void start(Workspace& workspace, const Strategy::Programs& programs) {
        if (programs.empty()) return;
        programs_ = programs;
        if (plan_.has_contacts) {
            Contacts contacts{workspace.boundary_cells.openings};
            for (int s = 0; s < plan_.batch; ++s) contacts.fluids[s] = workspace.flows.fluid(s);
            contacts_ = workspace.subdomain.keep(std::vector{contacts});
            marks_ = workspace.boundary_cells.marks(workspace.subdomain);
        }
        for (const auto& program : programs)
            kernels_.push_back({program->kernel("sim_fused"), 0, static_cast<unsigned>(plan_.shape.warps)});
        resident_ = workspace.device.resident_blocks(kernels_[0].kernel, warp_size * plan_.shape.warps);
        fit_to_region(workspace);
        most_tiles_ = std::max({inner_.count, outer_.count, std::size_t{1}});
        if (!workspace.active.is_whole()) most_tiles_ = std::max<std::size_t>(most_tiles_, Device::most_slots);
        workspace.sums.reserve(static_cast<int>(most_tiles_) * plan_.side_by_side);
    }

    void fit_to_region(Workspace& workspace) {
        if (kernels_.empty()) return;
        const Box own = workspace.layout.domain.box();
        const auto tiles_of = [&](const Boxes& parts) {
            Boxes boxes;
            for (const Box& part : parts)
                std::ranges::copy(parts_within(workspace.active.boxes(), part), std::back_inserter(boxes));
            const std::vector<Tile> tiles = cut_into_tiles(plan_, workspace, boxes, resident_);
            return Tiles{workspace.device.upload(tiles), tiles.size()};
        };

        // The tiles next to another rank must wait for the halo exchange. That outer layer is as thin as the reach of a
        // pass allows, but at least one tile thick.
        const Domain& domain = workspace.layout.domain;
        const auto [axis, begin, end, margin] = domain.part;
        depth_ = margin > 0 ? plan_.pass_reach()[axis] : 0;
        if (depth_ == 0) {
            inner_ = tiles_of({own});
            return;
        }
        const int rim = std::max(depth_, plan_.tile_size()[axis]), unit = axis == 0 ? plan_.shape.width : 1;
        const int thickness = (rim + unit - 1) / unit * unit;
        const int low = domain.held().begin[axis] < begin ? std::min(begin + thickness, end) : begin;
        const int high = domain.held().end[axis] > end ? std::max(low, (end - thickness) / unit * unit) : end;
        inner_ = tiles_of({own.with(axis, low, high)});
        outer_ = tiles_of({own.with(axis, begin, low), own.with(axis, high, end)});
    }

    void run(Workspace& workspace, int row, const Launcher& launcher) const {
        workspace.subdomain.halos.exchange(workspace.state.present_table(), workspace.state.species(),
                                           workspace.layout.full_shape(), depth_,
                                           [&] { launch(workspace, row, inner_, launcher); });
        launch(workspace, row, outer_, launcher);
        workspace.state.flip();
    }

private:
    struct Tiles {
        Memory on_device;
        std::size_t count = 0;
    };

    void launch(const Workspace& workspace, int row, const Tiles& tiles, const Launcher& launcher) const {
        const auto* all = static_cast<const Tile*>(tiles.on_device.get());
        for (std::size_t first = 0; first < tiles.count; first += most_tiles_)
            launch(workspace, row, {all + first, std::min(most_tiles_, tiles.count - first)}, launcher);
    }

    void launch(const Workspace& workspace, int row, std::span<const Tile> tiles, const Launcher& launcher) const {
        const Pass pass = step_arguments(workspace, row);
        FusedLaunch next = pass.mirrored ? kernels_.front() : kernels_.back();
        next.tiles = static_cast<unsigned>(tiles.size() * plan_.side_by_side);
        next.arguments = {.pass = pass, .tiles = tiles.data(), .contacts = contacts_, .marks = marks_};
        for (Fused& fused = next.arguments; fused.first_species < pass.species;
             fused.first_species += plan_.batch * plan_.side_by_side) {
            int mover = fused.first_species;
            while (plan_.batch > 1 && !workspace.flows.transport(mover).moves) ++mover;
            const Transport& transport = workspace.flows.transport(mover);
            if (!transport.moves) continue;
            fused.volume = transport.volume;
            fused.inverse_volume = transport.inverse_volume;
            fused.flow = transport.flow;
            if (plan_.crosses) fused.tensor = workspace.coefficients.tensor(fused.first_species);
            for (int n = 0; n < plan_.batch; ++n) {
                const int species = fused.first_species + n;
                fused.batch[n].from = workspace.state.present(species).array;
                fused.batch[n].to = workspace.state.other(species).array;
                std::ranges::copy(workspace.flows.transport(species).conductance, fused.batch[n].conductance);
            }
            launcher(next);
        }
    }

    FusedPlan plan_;
    Strategy::Programs programs_;
    std::vector<FusedLaunch> kernels_; ///< without tiles and arguments
    Tiles inner_, outer_;
    std::size_t most_tiles_ = 0;         ///< in one launch, since each needs a slot for its sums
    int resident_ = 0;                   ///< how many blocks the GPU runs at once
    const Contacts* contacts_ = nullptr; ///< on the device
    Array marks_{};
    int depth_ = 0; ///< the depth of the halo that a pass needs from other ranks
};

class FusedStrategy : public Strategy {
public:
    FusedStrategy(const Fusion& fusion, const FusedShape& shape)
        : fusion_(fusion), shape_(shape), passes_{{fusion, shape}} {
        if (const Fusion second = Fusion::of_diffusion_beside(fusion); !second.stages.empty())
            passes_.emplace_back(second, shape_of_diffusion(second));
        if (shape.steps > 1) passes_.emplace_back(fusion, single_step_shape(fusion));
    }

    StrategyChoice kind() const override { return StrategyChoice::fused; }
    std::string shape() const override { return shape_.text(); }
    int steps_in_a_pass() const override { return shape_.steps; }
    bool shares_launches() const override { return fusion_.shares_launches(); }

    std::vector<Code> code() const override {
        std::vector<Code> all;
        for (const Passes& passes : passes_) std::ranges::move(passes.code(), std::back_inserter(all));
        return all;
    }

    void start(Workspace& workspace, const Programs& programs) override {
        auto next = programs.begin();
        for (Passes& passes : passes_) {
            const auto first = std::exchange(next, next + std::ssize(passes.code()));
            passes.start(workspace, {first, next});
        }
        covers_the_grid_ = workspace.active.is_whole();
    }

    void fit_to_region(Workspace& workspace) override {
        for (Passes& passes : passes_) passes.fit_to_region(workspace);
        covers_the_grid_ = workspace.active.is_whole();
    }

    void advance(Workspace& workspace, const StepInterval& steps, int count) override {
        Gpu& gpu = dynamic_cast<Gpu&>(workspace.device);
        // Tiles would compute a background beyond the region's edge, where it keeps its value only to round-off.
        if (workspace.active.leaves_out_a_background())
            run_stage_by_stage(workspace, steps, std::exchange(count, 0), Reading::linear);
        if (!shares_launches())
            return launch(workspace, steps, count, [&](const FusedLaunch& next) { launch_alone(gpu, next); });
        queued_.clear();
        launch(workspace, steps, count, [&](const FusedLaunch& next) { queued_.push_back(next); });
        launch_batched(gpu, *workspace.plan.context.launcher, queued_);
    }

    bool transport(Workspace& workspace, const StepInterval& steps, int row, Processes wanted) override {
        if (!covers_the_grid_) return false; // a trial may carry the plume past the edge of the active region
        const bool holds_both = (fusion_.diffuses || fusion_.is_nonlinear) &&
                                std::ranges::count(fusion_.stages, Process::advection, &Stage::process) > 0;
        if (wanted.advection != wanted.diffusion && (holds_both || fusion_.reacts)) return false;
        if (shares_launches() || (fusion_.reacts && !fusion_.run.step.is_staggered())) return false;
        if (fusion_.reacts) workspace.clock.empty_local_stage(row);
        launch_step(workspace, steps, row, wanted, [&](FusedLaunch next) {
            next.arguments.pass.statistics = nullptr;
            launch_alone(dynamic_cast<Gpu&>(workspace.device), next);
        });
        return true;
    }

private:
    void launch(Workspace& workspace, const StepInterval& steps, int count, const Launcher& launcher) const {
        int row = 0;
        for (; shape_.steps > 1 && row + shape_.steps <= count; row += shape_.steps)
            passes_.front().run(workspace, row, launcher);
        for (; row < count; ++row) launch_step(workspace, steps, row, std::nullopt, launcher);
    }

    void launch_step(Workspace& workspace, const StepInterval& steps, int row, std::optional<Processes> only,
                     const Launcher& launcher) const {
        const Passes* latest = nullptr;
        for (const Stage& stage : workspace.plan.step.stages_in_row(row)) {
            if (only && !only->include(stage.process)) continue;
            const auto kernel = std::ranges::find_if(
                passes_, [&](const Passes& passes) { return passes.steps() == 1 && passes.holds(stage); });
            if (kernel == passes_.end())
                run_stage(workspace, stage, stage_arguments(workspace, stage, row), steps, Reading::linear);
            else if (std::exchange(latest, &*kernel) != &*kernel)
                kernel->run(workspace, row, launcher);
        }
    }

    Fusion fusion_;
    FusedShape shape_;
    bool covers_the_grid_ = false;
    /// The kernels of the shape. Those of single steps for the remainder of a batch may follow, or that of the
    /// diffusion.
    std::vector<Passes> passes_;
    /// The launches for the `BatchedLauncher`. The vector is reused, since mapping fresh pages takes longer than
    /// filling them.
    std::vector<FusedLaunch> queued_;
};

} // namespace

Strategies fused_strategies(const RunPlan& plan) {
    const Fusion fusion(plan);
    Strategies strategies;
    for (const FusedShape& shape : shapes_to_try(fusion))
        strategies.push_back(std::make_unique<FusedStrategy>(fusion, shape));
    return strategies;
}

} // namespace sim::gpu
