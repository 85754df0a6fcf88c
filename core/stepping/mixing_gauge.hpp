// Follows how much of each species' mixing is numerical, from a dozen or two samples in a run.
#pragma once

#include "core/runtime/workspace.hpp"
#include "core/stepping/restart_state.hpp"

#include <sim/simulation.hpp>

namespace sim {

class MixingGauge {
public:
    explicit MixingGauge(Workspace& workspace);

    MixingState state;

    /// Returns how many steps of an interval may follow the `done` ones before a sample is due.
    long long steps_until_due(const StepInterval& interval, long long done) const;
    /// Call it after a batch of `count` steps, which have brought the interval to `done`. It takes a sample if one is
    /// due.
    void note_steps(const StepInterval& interval, long long done, int count);

    /// Judges each mobile species as it is now. All ranks must call it.
    std::vector<Mixing> verdicts() const;

private:
    double next_time() const;
    Box lines_through(Cell at, int axis) const;
    void sample(int species, int row, double steps, std::span<const double> budget);

    Workspace& workspace_;
    const Model& model_;
    bool samples_;
    double first_release_ = infinity;
    int stride_; ///< the fewest steps between two samples
};

} // namespace sim
