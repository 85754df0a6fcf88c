// The stages of a step, and how each runs by itself.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

struct Stage {
    StageKind kind;
    Pass pass;
    const Module* module; ///< null for the balance and the local stage
    Cell reach;
};

/// The arguments for the step of one row.
Pass pass_for(const Workspace& workspace, int row);

/// The stage at a place in the step of one row, from the present state to the next.
Stage stage_of(const Workspace& workspace, int row, std::size_t place);

/// Runs the half of a local stage that symmetric splitting begins a window with.
void open_window(Workspace& workspace, const Window& window);

/// Runs a stage over the whole grid. `reading` is for the kernels of point modules.
void run_stage(Workspace& workspace, const Stage& stage, Reading reading);

} // namespace sim
