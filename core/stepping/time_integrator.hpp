#pragma once

#include "core/stepping/mixing_gauge.hpp"
#include "core/stepping/rollback.hpp"
#include "core/stepping/step_launcher.hpp"
#include "core/stepping/time_step_controller.hpp"

namespace sim {

/// The time loop. It asks the controller for an interval of equal steps, launches those in batches, and then applies
/// what is due at its end.
class TimeIntegrator {
public:
    TimeIntegrator(Workspace& workspace, TimeStepController& controller, std::unique_ptr<StepLauncher> launcher)
        : workspace_(workspace), controller_(controller), launcher_(std::move(launcher)), mixing_(workspace),
          now_(workspace.model.timing.start) {}

    /// Steps to a time, and returns whether it got there. It calls `go_on(now)` before each batch, and stops if that
    /// returns false. Throws RunError.
    bool advance_to(double time, const std::function<bool(double)>& go_on);

    double now() const { return now_; }
    long long steps() const { return steps_; }
    /// The length of the present steps.
    double step() const { return (interval_.steps > 0 ? interval_ : controller_.first_interval()).step; }
    const StepInterval& interval() const { return interval_; }
    /// How many of the steps of that interval have been taken.
    long long done() const { return done_; }
    bool is_between_intervals() const { return done_ == interval_.steps; }
    StepLauncher& launcher() { return *launcher_; }
    MixingGauge& mixing() { return mixing_; }

    /// Limits the batches from now on to this many steps, which must be even if steps are paired. 0 sets no limit.
    void limit_batches(int steps) { most_in_a_batch_ = steps; }
    /// Drops the steps that are left after a stop, so that the run may be changed before more are planned.
    void end_interval();
    /// Goes to the place at which a checkpoint was written.
    void resume_at(const StepInterval& interval, long long done);

    /// Returns the mass and the range of a species. Throws RunError if a value is not finite.
    Totals checked_totals(int species);
    /// Whether a step has failed and left the state unusable.
    bool has_failed() const { return has_failed_; }

private:
    bool run_interval(const std::function<bool(double)>& go_on);
    /// For nonlinear terms. It takes the whole interval without a stop, and plans it again until its steps prove to be
    /// stable.
    void try_interval(double output);
    void take_batch();
    void check_now_and_then();
    void move_to_next_records();
    void raise_failure();

    Workspace& workspace_;
    TimeStepController& controller_;
    std::unique_ptr<StepLauncher> launcher_;
    MixingGauge mixing_;
    std::unique_ptr<Rollback> rollback_;
    StepInterval interval_;
    double now_;
    long long done_ = 0, steps_ = 0, steps_at_last_check_ = 0;
    int most_in_a_batch_ = 0;
    bool has_failed_ = false;
};

} // namespace sim
