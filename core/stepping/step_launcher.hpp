// Launches an interval's steps, a batch at a time, under one strategy and one launch mode.
#pragma once

#include "core/runtime/workspace.hpp"
#include "core/strategies/strategy.hpp"

#include <map>

namespace sim {

class StepLauncher {
public:
    StepLauncher(Workspace& workspace, std::shared_ptr<Strategy> strategy, Launch launch)
        : workspace_(workspace), strategy_(std::move(strategy)), launch_(launch), region_(workspace.active.boxes()) {}

    Strategy& strategy() const { return *strategy_; }
    Launch launch() const { return launch_; }

    /// Returns how many of the remaining steps go in the next batch: whole passes that take a fraction of a second. The
    /// number follows from the size of the grid and not from a timer, so that runs are repeatable.
    int batch(long long steps_left) const;
    /// The fewest steps that make whole passes and whole pairs.
    int unit() const;
    /// Launches `count` steps of an interval, from its step `first`, which is even.
    void take_steps(const StepInterval& interval, long long first, int count);
    /// Records the CUDA graph of an interval's first batch, without taking a step.
    void rehearse(const StepInterval& interval);
    /// Call it after the kernels' arguments have changed, since the graphs hold copies of them.
    void forget_graphs() { graphs_.clear(); }

private:
    struct Graph {
        std::function<void()> replay;
        bool flips;
    };

    void follow_region();
    const Graph& graph_for(const StepInterval& interval, int count);

    Workspace& workspace_;
    std::shared_ptr<Strategy> strategy_;
    Launch launch_;
    Boxes region_; ///< the active region that the strategy and the graphs are made for
    /// The key is the number of steps, the copy of the state that they start from, and the two step lengths that kernel
    /// modules receive on the host.
    std::map<std::tuple<int, std::size_t, double, double>, Graph> graphs_;
};

} // namespace sim
