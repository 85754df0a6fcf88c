// Decides which stages a run's fused GPU kernel contains, and generates the code that instantiates it.
#pragma once

#include "core/device/device.hpp"
#include "core/equations/run_plan.hpp"

namespace sim::gpu {

/// Says which species and stages share one kernel.
struct Fusion {
    /// Takes the first run of stages that can fuse.
    explicit Fusion(const RunPlan& of);
    /// Takes the explicit diffusion with its cross terms, if a stage in between keeps it out of the `first` kernel. The
    /// stages that neither kernel holds run as they do under `global`.
    static Fusion of_diffusion_beside(const Fusion& first);

    const RunPlan& run;
    const Discretisation& equations;
    int batch = 1;        ///< how many species one block takes: all of them, or one
    int side_by_side = 1; ///< how many species one launch takes in blocks of their own
    /// The stages of a forward step that the kernel contains. They are consecutive in a mirrored step too.
    std::vector<Stage> stages;
    int sweeps = 0;
    bool diffuses = false, crosses = false, reacts = false;
    bool has_contacts = false; ///< it contains the balance stage or the wall fluxes

    bool holds(const Stage& stage) const { return std::ranges::count(stages, stage.kind, &Stage::kind) > 0; }
    /// How many species of the batch move.
    int moved() const;
    /// Whether the kernel contains every stage of a step.
    bool is_whole() const { return stages.size() == run.step.stages().size(); }
    /// Whether one pass may take several steps. Overlapping tiles could then not change an immobile species in place.
    bool repeats() const;
    /// In a solid, returns an axis across which the kernel can take each sheet of cells by itself, or else -1.
    int axis_across_sheets() const;
    /// Whether its passes share their launches with those of other runs.
    bool shares_launches() const;
    /// How far one step reaches along an axis.
    int reach(int axis) const { return reach_of(stages)[axis]; }

private:
    Fusion(const RunPlan& of, std::vector<Stage> wanted);
};

/// A fusion with a choice of the kernel's shape.
struct FusedPlan : Fusion {
    FusedPlan(const Fusion& fusion, const FusedShape& of) : Fusion(fusion), shape(of) {}

    FusedShape shape;

    /// The axis along which a block marches through its tile.
    int march_axis() const { return shape.warps > 1 || axis_across_sheets() == 1 ? 2 : 1; }
    /// How far the whole pass reaches.
    Cell pass_reach() const { return {shape.steps * reach(0), shape.steps * reach(1), shape.steps * reach(2)}; }
    /// How many layers ahead of its loads the kernel prefetches from main memory. A strip of several steps reads little
    /// in each layer. Any other kernel would lose its data from the cache at the longer distance.
    int prefetch_distance() const { return shape.warps == 1 && shape.steps > 1 ? 3 : 2; }
    /// The number of cells that a block writes in each layer, along the other two axes. It excludes the tile's halo.
    Cell tile_size() const;
    /// Whether any tile can meet a side, land or a source, or end partway through the cells of one thread.
    bool has_edges() const;

    /// Returns the source of the kernel `sim_fused`. `mirrored` gives the order of its first step.
    Code code(bool mirrored) const;

private:
    std::string pipeline(bool mirrored) const;
};

} // namespace sim::gpu
