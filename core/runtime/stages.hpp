// The stages of a step, and how each runs by itself.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

enum class StageKind : unsigned char { sweep, diffusion, local };

struct Stage {
    StageKind kind;
    Pass pass;
    const Module* module; ///< null for the local stage
    Cell reach;
};

/// The arguments for the step of one row.
Pass pass_for(const Workspace& workspace, int row);
/// The stage at a place in the step of one row, from the present state to the next.
Stage stage_of(const Workspace& workspace, int row, int place);

/// Runs single stages over the whole grid.
class StageRunner {
public:
    /// Throws InputError where a kernel module cannot serve the run.
    StageRunner(Workspace& workspace, Reading reading);
    void run(const Stage& stage) const;

private:
    void run_point_module(const Stage& stage) const;
    void run_kernel_module(const Stage& stage) const;

    Workspace& workspace_;
    Reading reading_;
};

} // namespace sim
