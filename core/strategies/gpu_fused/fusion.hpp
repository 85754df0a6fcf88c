// Decides which stages and species a run's fused GPU kernel contains.
#pragma once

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
    bool diffuses = false, crosses = false, is_nonlinear = false, reacts = false;
    bool has_contacts = false; ///< it contains the balance stage or the wall fluxes
    bool restores = false;     ///< it contains the stages that keep a held cell at its value

    bool holds(const Stage& stage) const { return std::ranges::count(stages, stage.kind, &Stage::kind) > 0; }
    /// How many species of the batch move.
    int moved() const;
    /// Whether a mirrored step has these stages in the same order.
    bool is_symmetric() const { return sweeps == 0 && !has_contacts && !(diffuses && is_nonlinear); }
    /// Whether a stage needs a cell's neighbours.
    bool transports() const { return sweeps > 0 || diffuses || is_nonlinear; }
    /// Whether it has reactions that may need sub-steps.
    bool adapts() const { return reacts && equations.chemistry.adaptive(); }
    bool meets_sources() const { return (reacts || restores) && !run.model.sources.empty(); }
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

} // namespace sim::gpu
