// A time step as a list of stages. Operator splitting applies each term of the equation in turn, and a stage is one
// such term or an update of its coefficients. Every strategy, the trial steps and the width of the halo follow from
// this list.
#pragma once

#include "core/equations/discretisation.hpp"

namespace sim {

/// `run_stage` in core/runtime/stages.cpp has the work of each kind.
enum class StageKind : unsigned char {
    coefficients,    ///< evaluates the coefficients that change with every step
    flow,            ///< evaluates a flow that cannot be blended
    outflow_limit,   ///< keeps a drying cell from giving more water than it holds
    vertical_split,  ///< in layers, leaves the sweep only as much of the vertical flow as is stable
    sweep,           ///< advection along one axis
    advection,       ///< advection along all axes, by a kernel module
    vertical_remap,  ///< advection by the rest of the vertical flow
    balance,         ///< wells, flow through the bed and the shore, upwelling, and the change of depth
    diffusion,       ///< diffusion along all axes
    level_diffusion, ///< horizontal diffusion across sloping layers, in its place
    wall_fluxes,     ///< deposition, and the boundary conditions against land
    cross_terms,     ///< the terms of the dispersion tensor that lie off its diagonal
    own_flux,        ///< gives the boundaries the flux of a point module that is not linear
    nonlinear,       ///< the transport that depends on the species, and the derivatives in rates
    note_held,
    restore_held, ///< these keep the cells that a source holds at their value between advection and diffusion
    linearise,    ///< gives each species that has an isotherm a retardation for this step's transport
    equilibrate,  ///< brings it back to its isotherm after that
    to_totals,
    from_totals,     ///< these do the same for the local stage, which works on its total mass
    column_sums,     ///< evaluates integral_above() for the rates
    local,           ///< reactions, sources and statistics, which need no neighbour
    vertical_mixing, ///< implicit mixing in the columns of a flow model
    statistics_before,
    statistics_after, ///< these take the statistics out of the local stage, so that they see that mixing
    later_statistics, ///< the percentiles, and the statistics of a species' further thresholds
};

/// The part of the equation that a stage serves. Trial steps leave out or regroup whole processes.
enum class Process : unsigned char { coefficients, advection, diffusion, reaction };

/// A choice among the processes that move species. It includes the coefficients, and leaves out the reactions.
struct Processes {
    bool advection = true, diffusion = true;

    bool include(Process process) const {
        return process == Process::coefficients || (process == Process::advection && advection) ||
               (process == Process::diffusion && diffusion);
    }
};

struct Stage {
    StageKind kind;
    Process process;
    std::vector<int> species;       ///< those whose values it changes
    const Module* module = nullptr; ///< null if the core does the work
    int sweep = 0, axis = 0;        ///< of a sweep: its place among the step's sweeps, and its axis
    Cell reach{0, 0, 0};            ///< how many neighbours it reads from the halo along each axis
    bool corrects_previous = false; ///< it reads the state from both before and after the stage that it follows
    bool can_fuse = false;          ///< it can take the grid tile by tile, and so share a pass over memory with others

    bool moves_species() const {
        return (process == Process::advection || process == Process::diffusion) && !species.empty();
    }
    bool operator==(const Stage&) const = default;
};

/// Returns how far some stages reach together, which is the halo that they need to run without an exchange.
Cell reach_of(std::span<const Stage> stages);

class SplitStep {
public:
    explicit SplitStep(const Discretisation& equations);

    /// The stages in order. Sequential splitting takes only the forward list. Strang splitting alternates the two.
    const std::vector<Stage>& stages(bool mirrored = false) const { return mirrored ? mirrored_ : forward_; }
    /// The stages of the step in a row of the clock.
    const std::vector<Stage>& stages_in_row(int row) const { return stages(is_mirrored(row)); }
    bool is_mirrored(int row) const { return is_paired_ && row % 2 == 0; }

    /// The stages that complete an explicit step of diffusion. They also follow each such step that a kernel module
    /// asks for.
    const std::vector<Stage>& diffusion_corrections() const { return diffusion_corrections_; }

    /// Whether steps come in pairs of a mirrored and a forward one.
    bool is_paired() const { return is_paired_; }
    /// Whether the local stage runs half a step ahead of the transport, as Strang splitting needs. An interval of steps
    /// then begins and ends with half a local stage.
    bool is_staggered() const { return is_staggered_; }
    /// How many stages move species, not counting those that only correct another.
    int transport_stages() const;
    /// Whether a step begins by evaluating coefficients or a flow.
    bool updates_coefficients() const;

private:
    std::vector<Stage> forward_, mirrored_, diffusion_corrections_;
    bool is_paired_, is_staggered_;
};

} // namespace sim
