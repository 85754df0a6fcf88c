// Runs the stages of a step one at a time, each over the active region. Strategies that fuse stages use these functions
// for the stages that they cannot fuse.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// The parts of the local stage: the reactions with the sources, and the vertical mixing of a flow model's layers.
struct LocalParts {
    bool reactions = true, mixing = true;
};

/// Returns the arguments that the stages of the step in one row of the clock share.
Pass step_arguments(const Workspace& workspace, int row);
/// Returns those of one stage of that step, for the state as it is now.
Pass stage_arguments(const Workspace& workspace, const Stage& stage, int row);

/// Returns the `Module::stability` of one of `Discretisation::nonlinear_modules`, for the present state on all ranks.
/// `on_sides` has the largest value that a boundary gives each species.
double stability_now(Workspace& workspace, const Method& method, double time, std::span<const double> on_sides);

/// Returns a point module's kernel in the run's precision.
const Kernel& kernel_of(const Workspace& workspace, const Module& module, Reading reading);

/// Runs the kernel of a point module from the present state into the other copy. `transports` is the host's copy of
/// `pass.transport`.
void run_point_module(Workspace& workspace, const Stage& stage, const Pass& pass, std::span<const Transport> transports,
                      Reading reading);
/// Runs a stage of a step of `steps`, and leaves its result in the present state. `reading` says how the kernels of
/// point modules read the state on a GPU.
void run_stage(Workspace& workspace, const Stage& stage, const Pass& pass, const StepInterval& steps, Reading reading);
/// Takes the steps in the first `count` rows of the clock in that way.
void run_stage_by_stage(Workspace& workspace, const StepInterval& steps, int count, Reading reading);

/// Sweeps a box of one species along one axis, as if that came first in the step of a row. The result goes into the
/// other copy of the state, and the run is not affected. The halo must be filled.
void sweep_aside(const Workspace& workspace, int species, int axis, int row, const Box& box);

/// Runs the reactions and the sources outside the list of stages, over the time that `clock` holds. It does not update
/// the statistics.
void run_local_stage(Workspace& workspace, Clock clock, LocalParts parts = {});
/// Runs the half of a local stage with which Strang splitting begins an interval.
void open_interval(Workspace& workspace, const StepInterval& steps);
/// Applies the instant releases that are due, and the holds that begin. Returns whether there were any.
bool release_what_is_due(Workspace& workspace, double now);

} // namespace sim
