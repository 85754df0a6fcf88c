#pragma once

#include "core/base/arrays.hpp"
#include "core/parallel/communicator.hpp"

#include <span>

namespace sim {

class BatchedLauncher;

/// A stretch of equal steps that a run has taken.
struct TakenSteps {
    double end, step;
    long long count;
    double source_shift; ///< see `StepInterval`
};

/// Lets several runs take one sequence of steps, so that their differences are not those of their steps.
struct SharedSteps {
    std::vector<TakenSteps>* taken = nullptr; ///< the run adds its own steps to these
    std::span<const TakenSteps> to_follow;    ///< it takes these wherever they are stable, and checks no error
};

/// The circumstances of a run, which come from its caller and not from its config.
struct RunContext {
    Communicator communicator;
    bool only_checks = false;            ///< the run will take no step, so no strategy is timed
    int runs_on_device = 1;              ///< how many members of a sweep step on the device at once
    BatchedLauncher* launcher = nullptr; ///< lets those members share their kernel launches
    double longest_step = infinity;      ///< a bound on the automatic step, with which several runs can be compared
    SharedSteps steps;
    bool goes_backward = false; ///< its caller takes the steps, which another run has chosen
};

} // namespace sim
