#pragma once

#include "core/balancing/balancing_state.hpp"
#include "core/runtime/active_region.hpp"
#include "core/runtime/step_interval.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sim {

/// What `ErrorControl` remembers between intervals.
struct ErrorControlState {
    double longest = infinity;                  ///< the present bound on the step
    double trusted = 0;                         ///< a longer step has not been checked
    double proposed = infinity;                 ///< the bound that the next check starts from
    long long gap = 0;                          ///< the number of steps between two checks
    long long since = 0;                        ///< the number of steps since the last check
    double tried_step = 0, tried_error = 0;     ///< the step and the error of the last trials
    long long rest = 0;                         ///< for how many more steps their result is reused
    long long events = 0;                       ///< the number of releases and switches so far
    double after_events = infinity;             ///< the shortest step that one of those has needed
    bool has_event = false, has_record = false; ///< since the last interval was planned
    double last_step = 0;                       ///< the step of that interval
    std::vector<double> peaks;                  ///< the largest value of each species that a check has seen
};

/// What mixing has added to the σ² of a plume, in cells².
struct Widening {
    double numerical = 0, physical = 0;

    double total() const { return std::max(numerical, 0.0) + std::max(physical, 0.0); }
};

/// What `MixingGauge` has found of one species.
struct MixingSums {
    Widening in_all;
    std::array<Widening, 3> by_axis; ///< of the mass that is there now
    double range = 0;                ///< the largest difference between two cells so far
    double made = 0, entered = 0;    ///< the mass from sources and reactions, and from outside, by the last sample
};

struct MixingState {
    double time = 0;                  ///< of the last sample
    long long steps = 0, samples = 0; ///< the steps since then, and the samples so far
    std::vector<MixingSums> species;  ///< empty in a checkpoint before version 5
};

/// Where a run stands between two batches of steps. With the arrays, it is all that the next steps depend on.
struct RestartState {
    StepInterval interval;
    long long done = 0;                   ///< how many of its steps have been taken
    double first_step = 0, last_step = 0; ///< what `StabilityControl` remembers
    ActiveRegion::Saved active;
    ErrorControlState control;
    BalancingState water;
    MixingState mixing;
    std::vector<double> scales; ///< the size of each species, for its absolute tolerance
    std::string choice;         ///< the label of the autotuner's choice
    std::vector<double> initial_masses, budget_sums, package_sums;
    /// Hashes of the land, the fields' records so far and the plug-ins.
    std::map<std::string, std::uint64_t> fingerprints;

    bool is_between_intervals() const { return done == interval.steps; }
    /// Everything that was due by this time has been written.
    double settled() const { return is_between_intervals() ? interval.end : interval.start; }
};

} // namespace sim
