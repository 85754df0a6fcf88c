#include "core/stepping/time_step_controller.hpp"

#include "core/model/schedule.hpp"
#include "core/scheme/reciprocal.hpp"
#include "core/stepping/backgrounds.hpp"
#include "core/stepping/clean_water.hpp"
#include "core/stepping/scales.hpp"

#include <algorithm>
#include <utility>

namespace sim {

TimeStepController::TimeStepController(Workspace& workspace)
    : workspace_(workspace), model_(workspace.model), stability_(workspace), balancing_(workspace),
      error_control_(workspace, stability_), feedbacks_(workspace.boundary_cells.feedbacks) {
    std::ranges::copy(workspace.sources.feedbacks(), std::back_inserter(feedbacks_));
    std::ranges::copy(workspace.equations.feedbacks, std::back_inserter(feedbacks_));
    find_accuracy_limit();

    const double start = model_.timing.start, output = first_output();
    try {
        if (std::optional<Undisturbed> undisturbed = undisturbed_water(workspace)) {
            // A given step must be stable wherever the plume may go, and a check looks at all of the flow.
            if (model_.timing.step || workspace.plan.context.only_checks) plan(start, output, false);
            workspace.active.narrow_to(std::move(*undisturbed));
            if (workspace.active.leaves_out_a_background())
                workspace.flows.throughflow.emplace(workspace.coefficients, workspace.active);
            if (!workspace.active.is_whole())
                workspace.sums.reserve(workspace.device.slots_within(workspace.layout.domain.box()));
            stability_.forget_limits();
        }
        first_.interval = plan(start, output, false);
        first_.is_ready = true;
    } catch (const StepError& error) {
        if (workspace.forcing.unfed_field() == nullptr) error.origin.fail(error.what(), error.hint);
        first_.interval = {start, output, 2, (output - start) / 2}; // only the autotuner takes these steps
    }
    if (first_.is_ready) require_backgrounds();
    estimate_scales();
}

double TimeStepController::first_output() const {
    OutputSchedule schedule(model_);
    schedule.skip(model_.timing.start);
    return schedule.next();
}

StepInterval TimeStepController::plan(double now, double output, bool is_final) {
    const Sources& sources = workspace_.sources;
    ForcingStream& forcing = workspace_.forcing;
    if (const Boxes before = workspace_.active.boxes(); workspace_.active.follow()) {
        workspace_.statistics.take_up(now, before);
        stability_.forget_limits();
    }
    workspace_.refill_also_in(workspace_.active.boxes(), now);

    double next_of_flow = std::min({sources.next_edge_of_a_well(now), forcing.next_change(), breakpoints_->next(now)});
    // A depth that is given in time is exact at the end of a balancing interval, so one ends at each output.
    if (model_.treatment.depth == FlowTreatment::Depth::given && !workspace_.equations.water.has_linear_depth)
        next_of_flow = std::min(next_of_flow, output);
    if (balancing_.move_to(now, {next_of_flow, accuracy_limit_.of_formulas, output, stability_.usual_step()})) {
        stability_.forget_limits();
        forcing.read_ahead();
    }

    const double from = model_.output.statistics_from;
    const double change = std::min({has_come(from, now) ? infinity : from, sources.next_edge(now),
                                    breakpoints_->next(now), forcing.next_change(), balancing_.next_change()});
    const double event = has_come(output, change) ? output : change;
    if (!model_.timing.step) stability_.bounds.of_records = forcing.step_that_follows(accuracy_limit_.fields);
    // After n steps of backward Euler, the peak of a release is too high by 3 / (8 n).
    constexpr double steps_of_mixing = 40;
    if (workspace_.equations.layers.mixes)
        stability_.bounds.of_mixing = (output - sources.last_switch(now)) / steps_of_mixing;
    if (!workspace_.plan.context.steps.to_follow.empty()) return follow(now, event);
    return is_final ? error_control_.plan(now, event, output) : stability_.plan(now, event);
}

StepInterval TimeStepController::follow(double now, double event) {
    const std::span<const TakenSteps> all = workspace_.plan.context.steps.to_follow;
    const auto next =
        std::ranges::partition_point(all, [&](const TakenSteps& each) { return each.end < now + each.step / 8; });
    const TakenSteps& wanted = next != all.end() ? *next : all.back();
    stability_.bounds.of_error = wanted.step;
    StepInterval interval = stability_.plan(now, event, next != all.end() ? &wanted : nullptr);
    interval.source_shift = wanted.source_shift;
    return interval;
}

// A host program may still change the initial state, so the result of this check is set aside. It is used only if this
// interval is the one that is taken.
void TimeStepController::check_first_interval() {
    if (!first_.is_ready || workspace_.forcing.unfed_field() != nullptr) return;
    first_.output = first_output();
    try {
        first_.interval = plan(model_.timing.start, first_.output, true);
    } catch (const StepError& error) {
        error.origin.fail(error.what(), error.hint);
    }
    first_.control = std::exchange(error_control_.state, {});
}

StepInterval TimeStepController::next_interval(double now, double output) {
    if (!std::exchange(first_.is_ready, false) || output != first_.output) return plan(now, output, true);
    error_control_.state = first_.control;
    return first_.interval;
}

void TimeStepController::note_finished(const StepInterval& interval) {
    if (std::vector<TakenSteps>* taken = workspace_.plan.context.steps.taken)
        taken->push_back({interval.end, interval.step, interval.steps, interval.source_shift});
    error_control_.note_steps(interval.steps);
    if (has_come(workspace_.forcing.next_change(), interval.end)) error_control_.note_record();
    if (has_come(workspace_.sources.next_edge(interval.start), interval.end) ||
        has_come(breakpoints_->next(interval.start), interval.end))
        error_control_.note_event();
}

void TimeStepController::find_accuracy_limit() {
    const Discretisation& equations = workspace_.equations;
    const double longest_substep = equations.chemistry.adaptive() ? longest_substep_of(model_) : infinity;
    workspace_.reactions.longest_substep = workspace_.clock.kinetics.longest_fit = longest_substep;
    if (!model_.timing.step || equations.water.has_intervals())
        accuracy_limit_ = accuracy_limit_of(equations, feedbacks_, workspace_.ranges.initial, workspace_.ranges.fields);
    stability_.bounds.of_formulas = std::min(workspace_.plan.context.longest_step, accuracy_limit_.step);
    double growth = 0;
    for (int s = 0; !model_.timing.step && s < std::ssize(model_.species); ++s)
        if (equations.species[s].diffuses || model_.species[s].nonlinear.diffusivity[0][0])
            growth = std::max(growth, growth_at_fronts(model_, s, workspace_.ranges.initial, workspace_.ranges.fields));
    stability_.growth_at_fronts = growth;
    breakpoints_ = std::make_unique<Breakpoints>(model_, workspace_.forcing, accuracy_limit_.step, longest_substep);
}

void TimeStepController::estimate_scales() { set_scales(scales_of(workspace_, first_.interval.step)); }

void TimeStepController::set_scales(std::vector<double> scales) {
    constexpr double share = 1e-12;
    scales_ = std::move(scales);
    std::vector<double> tolerances;
    const double least = model_.doubles ? least_normal<double> : least_normal<float>; // errors are divided by them
    for (const double scale : scales_)
        tolerances.push_back(std::max(least, model_.absolute_tolerance.value_or(share * scale)));
    workspace_.reactions.set_absolute_tolerances(tolerances);
    error_control_.reaction_rate_at_sources = reaction_rate_at_sources(workspace_, scales_);
    error_control_.entering = sizes_on_sides(workspace_);
}

void TimeStepController::require_backgrounds() {
    if (workspace_.forcing.unfed_field() != nullptr || std::exchange(knows_backgrounds_, true)) return;
    warnings_ = check_backgrounds(workspace_, first_.interval.end);
    stability_.evaluate_ends(first_.interval);
}

void TimeStepController::note_release() {
    if (!workspace_.active.is_whole()) drop_first_interval();
    error_control_.note_event();
}

void TimeStepController::note_new_species_values() {
    has_new_fields_ |= !feedbacks_.empty(); // their limit on the step follows the range of the species
    drop_first_interval();
    error_control_.note_event();
    estimate_scales();
}

void TimeStepController::check_clean_water(double now) {
    if (workspace_.active.is_whole()) return;
    const std::optional<Undisturbed> undisturbed = undisturbed_water(workspace_);
    if (undisturbed && workspace_.active.reseed(*undisturbed)) return;
    const Boxes before = workspace_.active.boxes();
    workspace_.active.widen_to_the_grid();
    workspace_.statistics.take_up(now, before);
}

void TimeStepController::note_new_parameter(double now) {
    check_clean_water(now);
    stability_.start_afresh();
    balancing_.forget();
    error_control_.note_event();
    find_accuracy_limit();
    estimate_scales();
}

void TimeStepController::take_up_fields(double now, bool plans) {
    has_new_fields_ = false;
    check_clean_water(now);
    stability_.start_afresh();
    balancing_.note_feeding();
    error_control_.note_event();
    if (!feedbacks_.empty()) find_accuracy_limit();
    if (plans || !knows_backgrounds_) first_.interval = plan(now, model_.timing.end, false);
    require_backgrounds();
}

StabilityLimit TimeStepController::limit_at(double time, const Box& box) {
    drop_first_interval();
    workspace_.refill_also_in({box}, time);
    return stability_.limit_at(time, box);
}

void TimeStepController::return_to(double time, const BalancingState& water, double forcing_step) {
    balancing_.return_to(water, forcing_step);
    if (workspace_.forcing.move_to(time)) workspace_.refill_from_records(time);
    workspace_.refill_also_in(workspace_.active.boxes(), time);
}

void TimeStepController::save(RestartState& restart) const {
    restart.control = error_control_.state;
    restart.water = balancing_.state();
    restart.scales = scales_;
    restart.active = workspace_.active.saved();
    stability_.save(restart);
}

void TimeStepController::restore(const RestartState& restart) {
    drop_first_interval();
    workspace_.active.restore(restart.active);
    const double now = restart.interval.time_after(restart.done);
    const double ahead = restart.done == 0 || restart.is_between_intervals() ? 0 : restart.interval.step / 2;
    if (!restart.active.boxes.empty()) workspace_.statistics.take_up(now, restart.active.boxes, ahead);
    error_control_.state = restart.control;
    if (!restart.scales.empty()) set_scales(restart.scales);
    balancing_.restore(restart.water, restart.interval.start, accuracy_limit_.of_formulas);
    // Balancing has moved the fields back to the start of the interval.
    if (restart.is_between_intervals() && !model_.output.formulas.empty() &&
        workspace_.forcing.move_to(restart.interval.end, true))
        workspace_.refill_from_records(restart.interval.end);
    workspace_.refill_also_in(workspace_.active.boxes(), restart.interval.start);
    stability_.forget_limits();
    stability_.restore(restart);
}

} // namespace sim
