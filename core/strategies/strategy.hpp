// A strategy groups the stages of a step into passes over memory. All strategies give bit-identical results.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

class Strategy {
public:
    using Programs = std::vector<std::shared_ptr<Program>>;

    virtual ~Strategy() = default;

    virtual StrategyChoice kind() const = 0;
    /// Returns the value of `run.fused` that selects this shape. It is empty for the other kinds of strategy.
    virtual std::string shape() const { return {}; }
    virtual int steps_in_a_pass() const { return 1; }
    /// Whether it launches through the `BatchedLauncher` of its context, which must then count it as a member.
    virtual bool shares_launches() const { return false; }
    /// Returns the code that it needs compiled, in addition to the model's own kernels.
    virtual std::vector<Code> code() const { return {}; }

    /// Takes the programs of `code`, in order, once the workspace is complete.
    virtual void start(Workspace& workspace, const Programs& programs) = 0;
    /// Takes note that the active region has changed. It is never called while a CUDA graph is recorded.
    virtual void fit_to_region(Workspace& /*workspace*/) {}
    /// Launches the steps in the first `count` rows of the clock, which belong to the interval `steps`.
    virtual void advance(Workspace& workspace, const StepInterval& steps, int count) = 0;
    /// Runs the wanted transport of the step in a row, if it has a quicker way for that than stage by stage, and
    /// returns whether it has. A kernel that holds the local stage is given one of no length, which changes nothing.
    virtual bool transport(Workspace& /*workspace*/, const StepInterval& /*steps*/, int /*row*/, Processes /*wanted*/) {
        return false;
    }
};

using Strategies = std::vector<std::unique_ptr<Strategy>>;

/// `texture`, `global` or `shared`: a kernel for each stage, from the module's own object.
std::unique_ptr<Strategy> make_kernel_per_stage(StrategyChoice kind);

// These return the shapes of `fused` that are worth trying, with the likely fastest first. They throw InputError if
// `run.fused` asks for a shape that is not possible.
namespace gpu {
Strategies fused_strategies(const RunPlan& plan);
}
namespace cpu {
Strategies fused_strategies(const RunPlan& plan);
}

} // namespace sim
