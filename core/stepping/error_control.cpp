#include "core/stepping/error_control.hpp"

#include "core/equations/module_support.hpp"

#include <algorithm>

namespace sim {
namespace {

constexpr double tolerance = 0.01;
constexpr int shortest_trial = 4, usual_trial = 16, longest_trial = 256;
constexpr long long shortest_gap = 8;

/// Rounds a factor down to a power of 2^(1/4), so that the rounding of a sum does not affect the step.
double rung_below(double factor) { return std::exp2(std::floor(4 * std::log2(factor)) / 4); }

/// Whether a coefficient or a source that depends on the species is frozen during a step, and so lags behind them.
bool lags(const Discretisation& equations) {
    return equations.coefficients.stores_species() ||
           equations.coefficients.refreshes(CoefficientTable::Refresh::before_reactions) ||
           equations.sources_follow_species;
}

/// A drift and the vertical mixing hold each other in balance, which is upset if the step takes them too far in turn.
bool settles_against_mixing(const Discretisation& equations) {
    return equations.layers.mixes && std::ranges::any_of(equations.species, &SpeciesArrays::drifts);
}

bool has_fixed_integrator(const Discretisation& equations) {
    return equations.chemistry.reacts() && !equations.chemistry.controls_its_error();
}

/// Whether a longer trial can go on from a shorter one. That cuts a local stage in two, which would hide a part of its
/// own error, and needs the species to be the whole state.
bool trials_can_go_on(const Discretisation& equations) {
    return !lags(equations) && !has_fixed_integrator(equations) && equations.water.carried_arrays().empty();
}

bool is_beyond_explicit(const StepInterval& interval) { return interval.step > interval.limit.of_explicit_diffusion; }

/// Whether the limit of explicit diffusion is far tighter than that of the flow.
bool is_diffusive(const StepInterval& interval) {
    return interval.limit.of_flow > 10 * interval.limit.of_explicit_diffusion;
}

} // namespace

ErrorControl::ErrorControl(Workspace& workspace, StabilityControl& stability)
    : workspace_(workspace), stability_(stability), equations_(workspace.equations), model_(equations_.model) {}

bool ErrorControl::may_compare(const Discretisation& equations) {
    return !equations.model.timing.step &&
           (equations.diffuses || equations.has_stencils() || settles_against_mixing(equations) ||
            equations.chemistry.reacts() || lags(equations) || (equations.balances && equations.sweep_axes.empty()));
}

bool ErrorControl::needs_halved_trial(const StepInterval& interval) const {
    const bool is_still = equations_.sweep_axes.empty();
    if (workspace_.plan.step.transport_stages() == 0) return lags(equations_) || has_fixed_integrator(equations_);
    return is_beyond_explicit(interval) ||
           ((equations_.diffuses || equations_.has_stencils()) && is_diffusive(interval)) || is_still;
}

bool ErrorControl::needs_doubled_trial(const StepInterval& interval) const {
    return workspace_.plan.step.transport_stages() > 0 &&
           (equations_.chemistry.reacts() || settles_against_mixing(equations_) || lags(equations_) ||
            (is_beyond_explicit(interval) && !equations_.sweep_axes.empty()));
}

bool ErrorControl::checks_statistics(const StepInterval& interval) const {
    const bool diffusion_is_resolved =
        !is_beyond_explicit(interval) && interval.step > interval.limit.of_explicit_diffusion / 100;
    const bool is_slow = interval.step < interval.limit.step / 2;
    return !model_.output.statistics.empty() &&
           (is_beyond_explicit(interval) || (is_slow && !diffusion_is_resolved) || equations_.chemistry.reacts());
}

// The shift is 0 if a species with a source reacts fast. Its reaction would see twice the supply at one end of the
// interval, and none at the other.
double ErrorControl::source_shift(const StepInterval& interval) const {
    if (!workspace_.plan.step.is_staggered() || !equations_.diffuses ||
        interval.limit.of_explicit_diffusion == infinity || reaction_rate_at_sources * interval.step > tolerance ||
        model_.timing.step)
        return 0;
    const Module& module = *model_.diffusion.module;
    if (module.stability < infinity) return is_diffusive(interval) ? 1 : 0;
    return module.order_in_time == 1 && equations_.sweep_axes.empty() && explicit_axes(model_) == 0 ? -1 : 0;
}

/// Returns the size against which a species' error is measured. One that has almost vanished uses a thousandth of its
/// earlier peak.
double ErrorControl::scale_of(std::size_t species, double peak) const {
    return std::max(peak, 1e-3 * state.peaks[species]);
}

double ErrorControl::projected_error(TrialKind kind, const StepInterval& interval, double output) {
    const Timing& timing = model_.timing;
    const bool halves = kind == TrialKind::halved;
    // The Richardson factor from the difference to the error of the usual steps, for the lowest order that they may
    // have.
    const auto factor_of = [&](int s) {
        const bool is_second_order =
            timing.symmetric && !lags(equations_) && !settles_against_a_long_step(equations_, s, interval);
        return halves ? 2 : (is_second_order ? 0.6 : 1);
    };
    // The time error of explicit diffusion is about as large as its spatial error, so only its immediate part is
    // controlled, and not its accumulation.
    const bool adds_up = !halves || is_beyond_explicit(interval) || interval.limit.of_explicit_diffusion == infinity;
    const double to_the_end = (timing.end - interval.start) / interval.step;
    const double to_the_output = model_.output.statistics.empty() ? (output - interval.start) / interval.step : 0;

    // A trial would not see the error of a whole run of implicit diffusion that is shorter than itself.
    if (halves && is_beyond_explicit(interval) && timing.end - timing.start < (shortest_trial - 0.5) * interval.step)
        return shortest_trial;

    std::vector<std::vector<Discrepancy>> trials;
    double error = 0;
    for (int taken = 0, steps = shortest_trial; steps <= longest_trial; steps *= 2) {
        // A fast reaction leaves a transient at the end of each step, which would hide the small error that
        // accumulates.
        const bool settles = !halves && steps > shortest_trial;
        const std::vector<Discrepancy> last = trials_->compare(kind, taken, steps, settles);
        if (trials_can_go_on(equations_)) taken = steps;
        if (std::ranges::count(last, infinity, &Discrepancy::largest) > 0)
            return trials.empty() && has_fixed_integrator(equations_) ? infinity : error;
        trials.push_back(last);
        state.rest = std::max(state.rest, (steps > usual_trial ? 8LL : 2LL) * steps);

        error = 0;
        double at_worst = 0; // the error if all of it accumulates
        for (std::size_t s = 0; s < last.size(); ++s) {
            state.peaks[s] = std::max(state.peaks[s], last[s].peak);
            const auto relative = [&](std::size_t n, double peak) {
                const double scale = scale_of(s, peak), noise = (model_.doubles ? 1e-12 : 3e-6) * scale;
                return trials[n][s].largest > noise ? factor_of(static_cast<int>(s)) * trials[n][s].largest / scale : 0;
            };
            const std::size_t n = trials.size() - 1;
            const double now = relative(n, last[s].peak), before = n > 0 ? relative(n - 1, trials[n - 1][s].peak) : 0;
            const double horizon = std::max(1.0, adds_up ? std::min(timing.end - timing.start, 2 * last[s].residence) /
                                                               (steps * interval.step)
                                                         : 1);
            at_worst = std::max(at_worst, now * horizon);

            const bool is_like_the_last = now > 0 && before > 0 && (halves || n > 1);
            const double power = is_like_the_last ? std::clamp(std::log2(now / before), -2.0, 1.0) : 1;
            error = std::max(error, now * std::pow(power > 0 ? horizon : std::max(1.0, to_the_output / steps), power));
            for (std::size_t earlier = 0; earlier < n; ++earlier) // an output may come before the trial's end
                if (!halves || to_the_output < shortest_trial << (earlier + 1))
                    error = std::max(error, relative(earlier, std::max(trials[earlier][s].peak, last[s].peak)));
        }
        if (at_worst <= tolerance || steps >= to_the_end) return (trials.size() == 1 ? at_worst : error) / tolerance;
        // In steps far below the limit, a trial ends before the flow has carried any error away.
        const bool may_level_off =
            error > tolerance && steps * interval.step < 8 * interval.limit.step && 8 * steps < to_the_end;
        if (steps >= usual_trial && !may_level_off) break;
    }
    return error / tolerance;
}

// The last result is reused for a while, since statistics may ask for checks far more often than these trials are
// affordable.
double ErrorControl::error_of_splitting(const StepInterval& interval, double output) {
    if (state.rest > 0 && state.tried_error <= 1 && std::abs(interval.step / state.tried_step - 1) < 0.1)
        return state.tried_error;
    state.rest = 0;
    double error = needs_halved_trial(interval) ? projected_error(TrialKind::halved, interval, output) : 0;
    if (error <= 1 && needs_doubled_trial(interval))
        error = std::max(error, projected_error(TrialKind::doubled, interval, output));
    state.tried_step = interval.step;
    return state.tried_error = error;
}

double ErrorControl::error_of(const StepInterval& interval, double output) {
    if (!needs_halved_trial(interval) && !needs_doubled_trial(interval) && !checks_statistics(interval)) return 0;
    if (!trials_) trials_ = std::make_unique<TrialSteps>(workspace_, *strategy);
    state.peaks.resize(model_.species.size());
    trials_->begin(interval);

    double error = 0;
    if (checks_statistics(interval)) {
        const double left = std::ceil((model_.timing.end - interval.start) / interval.step);
        const int steps =
            interval.step > interval.limit.step / 4 ? 1 : static_cast<int>(std::min<double>(usual_trial, left));
        for (std::size_t s = 0; const Discrepancy& own : trials_->curvature(steps)) {
            const double peak = std::max(own.peak, 2 * own.largest);
            state.peaks[s] = std::max(state.peaks[s], own.peak);
            if (own.largest > 0 && own.largest < infinity)
                error = std::max(error, 2 * own.largest / scale_of(s, peak) / tolerance);
            ++s;
        }
    }
    if (error <= 1) error = std::max(error, error_of_splitting(interval, output));
    trials_->finish();
    return error;
}

StepInterval ErrorControl::plan_within(double longest, double now, double event) {
    stability_.bounds.of_error = longest;
    StepInterval interval = stability_.plan(now, event);
    interval.source_shift = source_shift(interval);
    return interval;
}

void ErrorControl::note_steps(long long count) {
    state.since += count;
    state.rest -= count;
}

void ErrorControl::note_event() {
    state.gap = std::min(state.gap, 4 * shortest_gap);
    state.has_event = true;
}

// Each of the first events is checked, and later ones only if the step is longer than those needed. But if the last
// trial found almost no error and stability does not limit the step, any new event or record is checked.
bool ErrorControl::needs_a_new_check(const StepInterval& interval) {
    constexpr int first_events = 50;
    const bool has_record = std::exchange(state.has_record, false);
    const bool ends_a_pulse = interval.step > 4 * std::exchange(state.last_step, interval.step) && has_record;
    const bool has_event = std::exchange(state.has_event, false) || ends_a_pulse;
    if (has_event && (++state.events <= first_events || interval.step > state.after_events)) return true;
    const bool is_unbound = interval.step < interval.limit.step / 4 || is_beyond_explicit(interval);
    return (has_event || has_record) && is_unbound && state.tried_error < 1e-3;
}

// Resolving a species that is gone within a thousandth of a cell would take thousands of times the steps, for almost no
// gain.
bool ErrorControl::relax_vanishing_species() {
    bool any = false;
    for (std::size_t s = 0; s < state.peaks.size(); ++s) {
        if (state.peaks[s] >= 1e-3 * entering[s]) continue;
        state.peaks[s] = 1e3 * entering[s];
        any = true;
    }
    state.rest = 0;
    return any;
}

// A check costs some tens of steps, so checks are rare, unless nothing else would notice a sudden change.
long long ErrorControl::gap_after(const StepInterval& interval, double error, bool is_bound) const {
    const bool is_free = interval.step < interval.limit.step / 4;
    if (is_free && checks_statistics(interval)) return usual_trial;
    const bool has_seen_all = std::ranges::count(state.peaks, 0.0) == 0;
    const long long least = has_seen_all && !is_bound && !is_free ? 128 : 2 * shortest_gap;
    return std::clamp(4 * state.gap, least, error < 0.05 && !is_free ? 4096LL : 512LL);
}

StepInterval ErrorControl::plan(double now, double event, double output) {
    if (!may_compare(equations_)) return plan_within(infinity, now, event);

    const bool is_due = state.since >= state.gap;
    StepInterval interval = plan_within(is_due ? state.proposed : state.longest, now, event);
    const bool follows_event = needs_a_new_check(interval);
    if (follows_event) state.rest = state.gap = 0;
    if (is_due || follows_event || interval.step > state.trusted) {
        // The step has a floor, since an error that no shorter step removes, as at a jump in a rate, must not stop the
        // run.
        const double shortest = std::min(1e-9 * (model_.timing.end - model_.timing.start), interval.limit.step);
        const double floor = std::max(shortest, interval.limit.of_flow < infinity ? interval.limit.step / 4096 : 0);
        double error = error_of(interval, output);
        const bool was_refused = error > 1;
        while (error > 1 && interval.step > 2 * floor) {
            const double factor = rung_below(std::clamp(0.9 / std::sqrt(error), 0.1, 0.8));
            interval = plan_within(std::max(floor, factor * interval.step), now, event);
            error = error_of(interval, output);
            if (error > 1 && interval.step <= 2 * floor && relax_vanishing_species()) {
                interval = plan_within(infinity, now, event);
                error = error_of(interval, output);
            }
        }

        const double growth = rung_below(std::clamp(0.8 / std::sqrt(error), 1.0, 4.0));
        const bool is_bound = was_refused || interval.step > stability_.bounds.of_error / 2;
        state.longest = stability_.bounds.of_error;
        state.proposed = is_bound ? std::max(state.longest, growth * interval.step) : state.longest;
        state.trusted = was_refused ? state.longest : interval.step * std::max(1.1, growth / 2);
        if (follows_event && was_refused) state.after_events = std::min(state.after_events, state.longest);
        state.since = 0;
        const bool is_held_back = stability_.bounds.of_error <= stability_.longest_step(interval.limit);
        state.gap = is_bound && is_held_back && !was_refused && growth > 1.3 ? shortest_gap
                                                                             : gap_after(interval, error, is_bound);
        if (!needs_halved_trial(interval) && !needs_doubled_trial(interval) && !checks_statistics(interval))
            state.gap = std::numeric_limits<int>::max();
    }
    return stability_.shorten(interval, std::max(state.gap - state.since, 2LL));
}

} // namespace sim
