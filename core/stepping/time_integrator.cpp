#include "core/stepping/time_integrator.hpp"

#include "core/model/schedule.hpp"
#include "core/runtime/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sim {

/// The state is searched this often for values that are not finite, besides at each record.
constexpr long long steps_between_checks = 4000;

bool TimeIntegrator::advance_to(double time, const std::function<bool(double)>& go_on) {
    try {
        // Only a release at the start can have failed unnoticed. A later check here would have to wait for an output
        // record that is being copied from the device.
        if (steps_ == 0) raise_failure();
        while (!is_between_intervals() || !has_come(time, now_)) {
            const bool may_retry = workspace_.equations.is_nonlinear();
            if (may_retry && !go_on(now_)) return false;
            if (is_between_intervals()) {
                move_to_next_records(); // a finished run that is extended has not done so yet
                interval_ = controller_.next_interval(now_, time);
                done_ = 0;
            }
            workspace_.sources.activate(interval_.start);
            if (may_retry)
                try_interval(time);
            else if (!run_interval(go_on))
                return false;
            controller_.note_finished(interval_);
            move_to_next_records();
            if (release_what_is_due(workspace_, now_))
                workspace_.statistics.observe(now_, 0, workspace_.active.boxes());
            if (const double from = workspace_.model.output.statistics_from;
                !has_come(from, interval_.start) && has_come(from, now_))
                workspace_.statistics.restart(now_);
            raise_failure();
        }
        return true;
    } catch (const StepError& error) {
        throw RunError(error.origin.describe("error", error.what(), error.hint));
    } catch (const InputError& error) { // in a record that was not surveyed
        throw RunError(error.what());
    }
}

// A run that is stopped takes one more pair of steps, so that the last local stage can end at the same time as the
// transport.
bool TimeIntegrator::run_interval(const std::function<bool(double)>& go_on) {
    for (bool stops = false; done_ <= interval_.last_step;) {
        if (!stops && !go_on(now_)) {
            if (done_ == 0) return false;
            stops = true;
            interval_.last_step = std::min(interval_.last_step, done_ + 1);
        }
        take_batch();
        raise_failure();
        check_now_and_then();
    }
    return is_between_intervals();
}

void TimeIntegrator::take_batch() {
    if (done_ == 0) workspace_.statistics.observe(now_, interval_.step / 2, workspace_.active.boxes());
    const int usual =
        launcher_->batch(std::min(interval_.last_step + 1 - done_, mixing_.steps_until_due(interval_, done_)));
    const int count = most_in_a_batch_ > 0 ? std::min(usual, most_in_a_batch_) : usual;
    launcher_->take_steps(interval_, done_, count);
    done_ += count;
    steps_ += count;
    now_ = interval_.time_after(done_);
    mixing_.note_steps(interval_, done_, count);
}

// A failure may come from steps that were too long, so it counts only if far shorter ones meet it too.
void TimeIntegrator::try_interval(double output) {
    constexpr int most_failures = 12, most_tries = 60;
    if (!rollback_) rollback_ = std::make_unique<Rollback>(workspace_);
    rollback_->save();
    const MixingState mixing = mixing_.state;
    for (int failures = 0, tries = 0;;) {
        while (!is_between_intervals()) take_batch();
        const auto code = static_cast<ErrorCode>(workspace_.sums.failure().code);
        const bool has_failed = code != ErrorCode::none;
        failures += has_failed && code != ErrorCode::unstable ? 1 : 0;
        if (has_failed && (workspace_.model.timing.step || failures > most_failures || ++tries > most_tries))
            raise_failure();
        if (controller_.confirm(interval_, has_failed)) break;
        rollback_->restore(interval_.start);
        mixing_.state = mixing;
        steps_ -= std::exchange(done_, 0);
        now_ = interval_.start;
        interval_ = controller_.next_interval(now_, output);
        workspace_.sources.activate(interval_.start);
    }
    check_now_and_then();
}

void TimeIntegrator::check_now_and_then() {
    if (steps_ - steps_at_last_check_ < steps_between_checks) return;
    for (int s = 0; s < workspace_.state.species(); ++s) checked_totals(s);
}

// At the end of the run, a new record matters only to an output formula, and only if its field is stepwise.
void TimeIntegrator::move_to_next_records() {
    const bool has_ended = has_come(workspace_.model.timing.end, now_);
    if ((has_ended && workspace_.model.output.formulas.empty()) || !workspace_.forcing.move_to(now_, has_ended)) return;
    workspace_.refill_from_records(now_);
    workspace_.forcing.read_ahead();
}

void TimeIntegrator::end_interval() {
    if (done_ == 0) interval_.start = now_;
    interval_.end = now_;
    interval_.steps = done_;
    interval_.last_step = done_ - 1;
    controller_.drop_first_interval();
}

void TimeIntegrator::resume_at(const StepInterval& interval, long long done) {
    interval_ = interval;
    done_ = done;
    now_ = interval.time_after(done);
}

Totals TimeIntegrator::checked_totals(int species) {
    const Model& model = workspace_.model;
    steps_at_last_check_ = steps_;
    const Totals totals = workspace_.totals(species);
    if (totals.all_finite()) return totals;
    has_failed_ = true;
    throw RunError(fmt::format("error: {} had become NaN or infinite by {}, at {}", model.species[species].name,
                               model.timing.describe(now_), model.grid.place(totals.least_at)));
}

void TimeIntegrator::raise_failure() {
    const Failure failure = workspace_.sums.failure();
    const Model& model = workspace_.model;
    const auto code = static_cast<ErrorCode>(failure.code);
    if (code == ErrorCode::none) return;
    has_failed_ = true;
    const std::string& species = model.species[failure.species].name;
    const std::string when =
        fmt::format("at {}, {}", model.timing.describe(failure.time), model.grid.place(failure.at));
    if (code == ErrorCode::not_finite_nearby)
        throw RunError(
            fmt::format("error: {} became NaN or infinite within {} steps and a few cells of {}\n"
                        "    check its rate, or take a shorter time.step; --strategy global finds the very cell",
                        species, launcher_->strategy().steps_in_a_pass(), when.substr(3)));
    if (code == ErrorCode::not_finite)
        throw RunError(fmt::format(
            "error: {} became NaN or infinite {}\n    check its rate, sources and boundary values{}", species, when,
            workspace_.equations.chemistry.controls_its_error() ? "" : ", or take a shorter time.step"));
    if (code == ErrorCode::unstable)
        throw RunError(fmt::format("error: the step is unstable for the nonlinear transport of {} at {}\n    {}",
                                   species, model.timing.describe(failure.time),
                                   model.timing.step ? "take a shorter time.step, or \"auto\""
                                                     : "its terms may grow without bound"));
    if (code == ErrorCode::collapsed)
        throw RunError(fmt::format(
            "error: the reaction step for {} collapsed {}\n    its rate may grow without bound there", species, when));
    throw RunError(fmt::format(
        "error: the reaction step for {} collapsed {}: a million of them did not finish one step of the run\n"
        "    time.step may be too long for kinetics that change so fast, or the tolerances too tight",
        species, when));
}

} // namespace sim
