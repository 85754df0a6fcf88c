// Keeps the error of operator splitting and of time integration to about 1% of each species' peak.
//
// From time to time a check takes a few trial steps twice, with different step sizes. Their difference estimates the
// error, as in Richardson extrapolation. How it grows with the number of steps tells whether the error accumulates over
// the run or dies away. Every decision depends only on the state, so all strategies, numbers of ranks and resumed runs
// take the same steps.
#pragma once

#include "core/stepping/stability_control.hpp"
#include "core/stepping/trial_steps.hpp"

namespace sim {

class ErrorControl {
public:
    ErrorControl(Workspace& workspace, StabilityControl& stability);

    /// Whether a model may ever need trial steps.
    static bool may_compare(const Discretisation& equations);

    /// Plans the next interval, which ends at `event` or before it. `output` is the time of the next output. Throws
    /// StepError.
    StepInterval plan(double now, double event, double output);

    /// Call it after an interval, with the number of its steps.
    void note_steps(long long count);

    /// Call it after a release, a switch or another change that the last check could not have seen.
    void note_event();
    /// Call it after a field has reached its next record.
    void note_record() { state.has_record = true; }

    /// The largest |∂rate/∂c|, per second, among the species c that have a source.
    double reaction_rate_at_sources = 0;
    /// The largest boundary value of each species.
    std::vector<double> entering;

    /// The one that takes the run's steps. It must be set before the first plan.
    Strategy* strategy = nullptr;

    ErrorControlState state;

private:
    StepInterval plan_within(double longest, double now, double event);
    double source_shift(const StepInterval& interval) const;
    /// Whether an event or a new record has made the last check unreliable.
    bool needs_a_new_check(const StepInterval& interval);
    /// Finds the species that react away almost as soon as they enter, and from now on measures their error against
    /// their boundary value. Returns whether there are any.
    bool relax_vanishing_species();
    bool needs_halved_trial(const StepInterval& interval) const;
    bool needs_doubled_trial(const StepInterval& interval) const;
    bool checks_statistics(const StepInterval& interval) const;
    /// Estimates the error of an interval's steps, as a multiple of the tolerance.
    double error_of(const StepInterval& interval, double output);
    double error_of_splitting(const StepInterval& interval, double output);
    double projected_error(TrialKind kind, const StepInterval& interval, double output);
    long long gap_after(const StepInterval& interval, double error, bool is_bound) const;
    double scale_of(std::size_t species, double peak) const;

    Workspace& workspace_;
    StabilityControl& stability_;
    const Discretisation& equations_;
    const Model& model_;
    std::unique_ptr<TrialSteps> trials_; ///< made for the first check
};

} // namespace sim
