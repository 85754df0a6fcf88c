#include "core/stepping/stability_control.hpp"

#include "core/equations/module_support.hpp"
#include "core/model/registry.hpp"
#include "core/model/sampler.hpp"
#include "core/runtime/layers.hpp"
#include "core/runtime/stages.hpp"
#include "core/stepping/nonlinear_limit.hpp"
#include "core/stepping/scales.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

using End = Flows::End;

namespace {

/// A step has collapsed if the run would need more than `collapsed_count` of them, and it is less than
/// `collapsed_share` of the first step.
constexpr double collapsed_count = 1e9, collapsed_share = 1e-3;
constexpr double most_steps_in_a_run = 1e13;

StabilityLimit tighter(const StabilityLimit& a, const StabilityLimit& b) {
    StabilityLimit both = b.step < a.step ? b : a;
    both.of_flow = std::min(a.of_flow, b.of_flow);
    both.of_explicit_diffusion = std::min(a.of_explicit_diffusion, b.of_explicit_diffusion);
    return both;
}

/// A rate that is not finite allows no step, whatever the method.
double step_for(double stability, double rate) { return rate < infinity ? stability / rate : 0; }

} // namespace

StabilityControl::StabilityControl(Workspace& workspace)
    : workspace_(workspace), flows_(workspace.flows), equations_(workspace.equations), model_(equations_.model),
      whole_(workspace.layout.domain.whole()), active_(workspace.active.boxes()),
      samples_(equations_.flow_timing == FlowTiming::each_step || equations_.diffusion_changes),
      is_tanks_(!model_.flow && std::ranges::all_of(equations_.sweep_axes,
                                                    [&](int axis) {
                                                        return whole_.size(axis) <= 3 &&
                                                               !workspace.layout.domain.wraps(axis);
                                                    })),
      has_an_outfall_(
          !model_.timing.step && model_.grid.dimensions() == 1 && !is_tanks_ &&
          (!model_.wells.empty() || std::ranges::count(model_.sources, Source::Kind::rate, &Source::kind) > 0)) {
    if (!equations_.nonlinear_modules().empty()) on_sides_ = sizes_on_sides(workspace);
}

std::string StabilityControl::describe(const StabilityLimit& limit) const {
    if (is_of_nonlinear_terms(limit))
        return (model_.species[limit.species].isotherm ? "the reactions of the sorbing "
                                                       : "the nonlinear transport of ") +
               model_.species[limit.species].name;
    const Method& method = limit.species < 0 ? model_.advection : model_.diffusion;
    if (stabilities_.contains(method.module->kind)) // it does not say which cell limits it
        return fmt::format("the {} module \"{}\"", kind_name(method.module->kind), method.module->name);
    return fmt::format("{} at {}",
                       limit.species < 0 ? "the flow" : "the diffusion of " + model_.species[limit.species].name,
                       model_.grid.place(limit.at));
}

const Origin& StabilityControl::origin_of(const StabilityLimit& limit) const {
    if (is_of_nonlinear_terms(limit))
        return model_.species[limit.species].isotherm ? model_.species[limit.species].rate.origin
                                                      : equations_.stencils.origin;
    if (limit.species >= 0) return model_.species[limit.species].diffusivity[0].origin;
    return equations_.flow_origin;
}

void StabilityControl::evaluate_flow(End end, double time, Boxes boxes) {
    const Clock clock = workspace_.clock.at(time);
    if (model_.by_continuity && workspace_.boundary_cells.openings.count > 0)
        workspace_.coefficients.refill(CoefficientTable::Refresh::each_step, clock);
    std::ranges::copy(active_, std::back_inserter(boxes));
    flows_.evaluate(end, clock, merged(boxes));
}

double StabilityControl::stability_of(const Method& method) const {
    const auto found = stabilities_.find(method.module->kind);
    return found != stabilities_.end() ? found->second : method.module->stability;
}

StabilityLimit StabilityControl::flow_limit(End end, double time, const Boxes& boxes) {
    evaluate_flow(end, time, boxes);
    const LimitingCell fastest = flows_.limit(end, boxes);
    const double step = step_for(stability_of(model_.advection), fastest.rate);
    const StabilityLimit limit{step, -1, fastest.at, time, step};
    if (limit.step == 0)
        throw StepError(fmt::format("{} is not finite at {}, so {} cannot be moved", describe(limit),
                                    model_.timing.describe(time), model_.species[0].name),
                        origin_of(limit));
    return limit;
}

LimitingCell StabilityControl::fastest_diffusion(int s, int axes, const Box& box) const {
    if (equations_.layers.diffuses_on_levels)
        return workspace_.communicator.all_reduce(limit_of_level_diffusion(workspace_, s, box));
    const SpeciesArrays& species = equations_.species[s];
    unsigned shape =
        model_.has_land() || species.has_wall_fluxes ? formula::on_axes : equations_.shape_of(species.volume);
    for (int axis = 0; axis < 3; ++axis) {
        shape |= equations_.shape_of(species.conductance[axis]);
        for (const BoundaryArrays& side : species.sides[axis]) shape |= equations_.shape_of(side.most_exchange);
    }
    // Along an axis on which nothing varies, the two end cells and one between them stand for all.
    Geometry geometry = workspace_.coefficients.geometry(s);
    geometry.domain.dimensions = axes;
    const Box own = geometry.domain.box();
    Box cells = box.within(own);
    for (int axis = 0; axis < 3; ++axis) {
        if ((shape >> axis & 1U) != 0) continue;
        const int count = std::min(3, whole_.end[axis]);
        geometry.domain.cells = geometry.domain.cells.with(axis, count);
        // Only the rank that owns a side knows the boundary values there.
        cells = cells.with(axis, own.begin[axis] == 0 ? 0 : 1, own.end[axis] == whole_.end[axis] ? count : count - 1);
    }
    LimitingCell fastest = workspace_.communicator.all_reduce(
        workspace_.subdomain.operations.diffusion_limit(workspace_.flows.transport(s), geometry, cells));
    for (int axis = 0; axis < 3; ++axis)
        if (fastest.at[axis] == geometry.domain.cells[axis] - 1)
            fastest.at = fastest.at.with(axis, whole_.end[axis] - 1);
    // In 3D the cross terms can make the fastest mode 9/8 as fast as the diagonal terms alone do. In 2D they cannot.
    if (equations_.has_cross_terms && axes == 3) fastest.rate *= 9.0 / 8;
    if (model_.treatment.changes_volumes()) fastest.rate *= Medium::deepest_face * Medium::deepest_face;
    return fastest;
}

StabilityLimit StabilityControl::diffusion_limit(double time, const Boxes& boxes) {
    StabilityLimit limit;
    if (!equations_.diffuses) return limit;
    for (std::size_t n = 0; equations_.diffusion_changes && n < boxes.size(); ++n)
        workspace_.coefficients.refill(CoefficientTable::Refresh::each_step, workspace_.clock.at(time), nullptr,
                                       boxes[n]);
    const auto fastest_of = [&](int s, int along) {
        LimitingCell fastest;
        for (const Box& box : boxes) fastest.merge(fastest_diffusion(s, along, box));
        return fastest;
    };
    const int dimensions = model_.solves_columns() ? 2 : model_.grid.dimensions(), axes = explicit_axes(model_);
    for (int s = 0; s < workspace_.state.species(); ++s) {
        if (!workspace_.flows.transport(s).moves) continue;
        const LimitingCell all = fastest_of(s, dimensions);
        const Module& module = *model_.diffusion.module;
        limit =
            tighter(limit, {step_for(std::min(stability_of(model_.diffusion), module.most_explicit_steps), all.rate), s,
                            all.at, time, infinity, 1 / all.rate});
        if (axes == 0 || axes >= dimensions) continue;
        const LimitingCell sideways = fastest_of(s, axes);
        limit = tighter(limit, {1 / sideways.rate, s, sideways.at, time});
    }
    if (limit.step == 0)
        throw StepError(
            fmt::format("{} has a diffusivity, a transfer or a deposition that is negative or not finite at {}",
                        describe(limit), model_.timing.describe(time)),
            origin_of(limit));
    return limit;
}

StabilityLimit StabilityControl::limit_at(double time, const Box& box) {
    return tighter(flow_limit(End::start, time, {box}), diffusion_limit(time, {box}));
}

StabilityLimit StabilityControl::sampled_limit(double time) {
    StabilityLimit limit;
    if (equations_.flow_timing == FlowTiming::each_step) limit = flow_limit(End::start, time, active_);
    return equations_.diffusion_changes ? tighter(limit, diffusion_limit(time, active_)) : limit;
}

// Samples the limit at quasi-random times, since the midpoints of a few long steps could all fall on the slack water of
// a tide.
StabilityLimit StabilityControl::probe(double from, double to) {
    constexpr int probes = 8;
    StabilityLimit limit;
    for (int n = 1; samples_ && n <= probes; ++n)
        limit = tighter(limit, sampled_limit(std::lerp(from, to, scattered(n))));
    if (!equations_.flow_factor) return limit;
    constexpr int samples = 239; // a prime, so that they do not keep time with a tide
    return tighter(limit, limit_of_blend({from, to, samples, (to - from) / samples}));
}

// A cell's outflow is convex in the flow, so the limits of the two flows bound those of their blends.
StabilityLimit StabilityControl::limit_of_blend(const StepInterval& interval) {
    const auto [first, second] = workspace_.clock.blend_over(interval);
    if (workspace_.clock.keeps_direction(first, second)) return flow_limit(End::finish, second, active_);
    return tighter(flow_limit(End::start, first, active_), flow_limit(End::finish, second, active_));
}

// The correction for the divergence is quadratic in the flow, so it can be blended only over a small change.
long long StabilityControl::steps_to_blend(const StepInterval& interval) const {
    if (!equations_.flow_factor || !equations_.divergence_shape ||
        std::ranges::none_of(equations_.flows, &FlowTerms::has_divergence))
        return interval.steps;
    const std::vector<double> factors = workspace_.clock.flow_factors(interval);
    const double most_change = std::max(std::ranges::max(factors), -std::ranges::min(factors)) / 8;
    double least = infinity, greatest = -infinity;
    for (long long n = 0; n < interval.steps; ++n) {
        least = std::min(least, factors[n]);
        greatest = std::max(greatest, factors[n]);
        if (greatest - least > most_change && n >= 2) return n - n % 2;
    }
    return interval.steps;
}

void StabilityControl::check(const StabilityLimit& limit) {
    const Timing& timing = model_.timing;
    const double slack = model_.doubles ? 1e-12 : 1e-6, duration = timing.end - timing.start;
    const auto cause = [&] {
        return fmt::format("{:.6g} s, set by {} at {}", limit.step, describe(limit), timing.describe(limit.time));
    };
    if (timing.step && *timing.step > limit.step * (1 + slack))
        throw StepError(fmt::format("time.step = {:.6g} s is unstable: the limit is {}", *timing.step, cause()),
                        timing.step_origin, "take a shorter step, or \"auto\"");
    const double step = timing.step.value_or(limit.step);
    if (timing.step && step * most_steps_in_a_run < duration)
        throw StepError("time.step is so short that the run would never end", timing.step_origin);
    if (step * most_steps_in_a_run < duration ||
        (step * collapsed_count < duration && step < collapsed_share * first_step_))
        throw StepError(fmt::format("the step for {} has collapsed to {}",
                                    model_.species[std::max(limit.species, 0)].name, cause()),
                        origin_of(limit));
}

double StabilityControl::bounded_step(const StabilityLimit& limit) const {
    const Timing& timing = model_.timing;
    return timing.step.value_or(std::min({timing.courant * limit.step, bounds.of_formulas, bounds.of_error,
                                          bounds.of_records, bounds.of_mixing, bounds.of_retry}));
}

// A few cells in a row model stirred tanks, so the step must resolve their flushing in time.
double StabilityControl::longest_step(const StabilityLimit& limit) const {
    constexpr double share_of_a_tank = 0.03;
    const double in_tanks = is_tanks_ && !model_.timing.step ? share_of_a_tank * limit.of_flow : infinity;
    return std::min({bounded_step(limit), in_tanks, step_at_an_outfall(limit), step_at_a_front(limit)});
}

// At an outfall in a river, advection, diffusion and the source are each large and cancel only together. Splitting them
// leaves stripes below it, on any grid. They stay within 1% where the diffusion number is small, or its product with
// the Courant number. With more axes, the few cells that this affects cannot resolve the source anyway.
double StabilityControl::step_at_an_outfall(const StabilityLimit& limit) const {
    constexpr double small = 0.2;
    const double diffusion = limit.of_explicit_diffusion;
    return has_an_outfall_ ? small * std::max(diffusion, std::sqrt(limit.of_flow * diffusion)) : infinity;
}

// Forward Euler slows a reaction front, and the grid speeds it up, for as long as it travels. The two errors cancel
// where D Δt / Δx² is 1/6. A longer step serves only if it shifts the front by under a hundredth of its width in the
// whole run.
double StabilityControl::step_at_a_front(const StabilityLimit& limit) const {
    const Module& module = *model_.diffusion.module;
    if (growth_at_fronts == 0 || module.order_in_time > 1 || module.stability == infinity) return infinity;
    const double harmless = 0.5 / (growth_at_fronts * growth_at_fronts * (model_.timing.end - model_.timing.start));
    return std::max(limit.of_explicit_diffusion * model_.grid.long_axes() / 3, harmless);
}

// An interval cannot be stopped on the way, so it is kept to a fraction of a second where that allows enough steps to
// be worth the checks. If the limit has been falling, it ends when half of the margin would be gone.
long long StabilityControl::steps_to_trust(double step, const StabilityLimit& limit) const {
    if (!equations_.is_nonlinear()) return std::numeric_limits<long long>::max();
    const double work = static_cast<double>(whole_.count()) * workspace_.state.species();
    double steps = std::clamp((workspace_.device.is_gpu() ? 2e10 : 2e8) / work, 64.0, 1.0 * StepClock::most_steps);
    steps = std::min(steps, 4.0 * std::max(static_cast<double>(confirmed_.steps), 4.0));
    if (const double fall = std::log(confirmed_.limit.step / limit.step); confirmed_.steps > 0 && fall > 0)
        steps = std::min(steps, 0.5 * std::log(limit.step / step) / fall * (confirmed_.end - confirmed_.start) / step);
    return 2 * std::max(1LL, std::min(static_cast<long long>(std::fmax(steps, 0)),
                                      steps_of_a_retry_.value_or(StepClock::most_steps)) /
                                 2);
}

bool StabilityControl::confirm(const StepInterval& interval, bool has_failed) {
    StabilityLimit limit = nonlinear_limit(workspace_, interval.end, false);
    for (const Method* method : equations_.nonlinear_modules()) {
        const bool advects = method == &model_.advection;
        const double of_first_order =
            advects ? interval.limit.of_flow / stability_of(*method) : interval.limit.of_explicit_diffusion;
        limit = tighter(limit, {of_first_order * stability_now(workspace_, *method, interval.end, on_sides_),
                                advects ? -1 : std::max(interval.limit.species, 0),
                                {},
                                interval.end});
    }
    const bool is_stable = !has_failed && interval.step <= limit.step * (1 + 1e-6);
    if (!is_stable && model_.timing.step && !has_failed) check(limit);
    bounds.of_retry = is_stable ? infinity : interval.step / 2;
    steps_of_a_retry_ = is_stable ? std::nullopt : std::optional(interval.steps / 2);
    if (is_stable) confirmed_ = interval;
    if (!is_stable && !has_failed) check({bounds.of_retry, limit.species, limit.at, interval.start});
    return is_stable;
}

StepInterval StabilityControl::divide(double now, double event, const StabilityLimit& limit) const {
    const double longest = longest_step(limit);
    // The span between two records carries the rounding of both their times.
    const double span = event - now, rounding = 1e-15 * std::abs(event) + 1e-13 * span;
    auto steps = static_cast<long long>(std::max(1.0, std::ceil((span - rounding) / longest)));
    if (workspace_.plan.step.is_paired()) steps += steps % 2;
    const double step = span / static_cast<double>(steps);
    // Short intervals let the step follow the flow, and keep the linear interpolation between their ends accurate.
    const bool changes = samples_ || equations_.flow_timing == FlowTiming::blended;
    const auto first = [&](long long count) {
        return StepInterval{now, count == steps ? event : now + static_cast<double>(count) * step, count, step, limit};
    };
    const long long most = std::min({steps, workspace_.active.steps_left(), steps_to_trust(step, limit)});
    return first(changes ? steps_to_blend(first(std::min<long long>(most, StepClock::most_steps))) : most);
}

// An event may have moved a little, with the parameter that sets its time. The steps then stretch to meet it.
StepInterval StabilityControl::like(const TakenSteps& wanted, double now, double event,
                                    const StabilityLimit& limit) const {
    const double end = event < wanted.end + wanted.step / 16 ? event : wanted.end;
    const long long unit = workspace_.plan.step.is_paired() ? 2 : 1;
    const long long steps = unit * std::max(1LL, std::llround((end - now) / wanted.step / static_cast<double>(unit)));
    const double step = (end - now) / static_cast<double>(steps);
    const bool changes = samples_ || equations_.flow_timing == FlowTiming::blended;
    const long long most = std::min({steps, workspace_.active.steps_left(), changes ? StepClock::most_steps : steps});
    return {now, most == steps ? end : now + static_cast<double>(most) * step, most, step, limit};
}

StabilityLimit StabilityControl::limit_over(const StepInterval& interval) {
    StabilityLimit limit;
    if (equations_.flow_factor)
        limit = limit_of_blend(interval);
    else if (equations_.flow_timing == FlowTiming::blended) // `plan` has evaluated the start
        limit = flow_limit(End::finish, interval.end, active_);
    for (long long n = 0; samples_ && n < interval.steps; ++n)
        limit = tighter(limit, sampled_limit(interval.middle_of(n)));
    constexpr long long probes = 4;
    for (long long n = 1; equations_.stencils.follows_time && n <= probes; ++n)
        limit =
            tighter(limit, nonlinear_limit(workspace_, interval.middle_of(n * (interval.steps - 1) / probes), false));
    return limit;
}

// The start of a proportional flow need not have been evaluated, since scaling sets it to zero.
void StabilityControl::prepare_flows(const StepInterval& interval) {
    const auto clock = [&] { return workspace_.clock.over(interval.start, interval.step, interval.start); };
    if (equations_.flow_timing == FlowTiming::blended && flows_.step(End::finish) != interval.step) {
        for (const End end : {End::finish, End::start}) flows_.scale_to(end, interval.step, clock());
    } else if (equations_.flow_timing == FlowTiming::steady && flows_.step(End::start) != interval.step) {
        if (flows_.step(End::start) != 0) flows_.evaluate(End::start, clock(), active_);
        flows_.scale_to(End::start, interval.step, clock());
    }
}

StepInterval StabilityControl::shorten(StepInterval interval, long long steps) {
    steps += steps % 2;
    if (2 * interval.steps < 3 * steps) return interval;
    interval.end = interval.time_after(steps);
    interval.steps = steps;
    interval.last_step = steps - 1;
    if (equations_.flow_factor) {
        evaluate_ends(interval);
    } else if (equations_.flow_timing == FlowTiming::blended) { // its start stays as it is
        evaluate_flow(End::finish, interval.end);
        flows_.scale_to(End::finish, interval.step,
                        workspace_.clock.over(interval.start, interval.step, interval.start));
    }
    return interval;
}

void StabilityControl::evaluate_ends(const StepInterval& interval) {
    if (equations_.flow_timing == FlowTiming::each_step) return;
    if (equations_.flow_timing == FlowTiming::blended) {
        const auto [first, second] = workspace_.clock.blend_over(interval);
        if (!equations_.flow_is_proportional) evaluate_flow(End::start, first);
        evaluate_flow(End::finish, second);
    } else {
        evaluate_flow(End::start, interval.start);
    }
    prepare_flows(interval);
}

StabilityLimit StabilityControl::opening_limit(double now) {
    if (!steady_) {
        steady_ = equations_.diffusion_changes ? StabilityLimit{} : diffusion_limit(now, active_);
        if (equations_.flow_timing == FlowTiming::steady)
            steady_ = tighter(*steady_, flow_limit(End::start, now, active_));
    }
    const bool blends_the_ends = equations_.flow_timing == FlowTiming::blended && !equations_.flow_factor;
    return blends_the_ends ? tighter(*steady_, flow_limit(End::start, now, active_)) : *steady_;
}

StabilityLimit StabilityControl::limit_of(const StepInterval& interval) {
    forget_limits();
    const StabilityLimit opening = opening_limit(interval.start), limit = tighter(opening, limit_over(interval));
    prepare_flows(interval);
    return limit;
}

void StabilityControl::save(RestartState& restart) const {
    restart.first_step = first_step_;
    restart.last_step = last_step_;
}

void StabilityControl::restore(const RestartState& restart) {
    first_step_ = restart.first_step;
    last_step_ = restart.last_step;
    confirmed_ = restart.is_between_intervals() ? restart.interval : StepInterval{};
    evaluate_ends(restart.interval);
}

StepInterval StabilityControl::plan(double now, double event, const TakenSteps* wanted) {
    for (const Method* method : equations_.nonlinear_modules()) {
        stabilities_[method->module->kind] = stability_now(workspace_, *method, now, on_sides_);
        if (stability_of(*method) == 0)
            throw StepError(
                fmt::format("\"{}\" allows no step at {}", method->module->name, model_.timing.describe(now)),
                method->origin);
        steady_.reset();
    }
    StabilityLimit limit = opening_limit(now);
    if (equations_.is_nonlinear()) limit = tighter(limit, nonlinear_limit(workspace_, now, true));
    if (limit.step == 0 && is_of_nonlinear_terms(limit))
        throw StepError(fmt::format("{} is not finite at {}", describe(limit), model_.timing.describe(now)),
                        origin_of(limit));
    limit = tighter(limit, probe(now, std::min(event, now + 1.5 * StepClock::most_steps * last_step_)));

    // An interval is accepted if its step is stable, and its Courant number is at most 2% above the one requested.
    const double accepted = model_.timing.step ? infinity : std::min(1 + 1e-12, 1.02 * model_.timing.courant);
    for (double caution = 1;; caution *= 0.99) {
        check(limit);
        StabilityLimit cautious = limit;
        cautious.step *= std::min(1.0, caution / 0.99);
        const bool follows = wanted != nullptr && caution == 1 && wanted->step <= bounds.of_retry;
        StepInterval interval = follows ? like(*wanted, now, event, limit) : divide(now, event, cautious);
        interval.limit = limit = tighter(limit, limit_over(interval));
        if (interval.step > (follows ? std::midpoint(model_.timing.courant, 1.0) : accepted) * limit.step) continue;
        check(limit);
        prepare_flows(interval);
        last_step_ = std::min(limit.step, model_.timing.step.value_or(infinity));
        if (first_step_ == 0) first_step_ = std::min(last_step_, model_.timing.end - model_.timing.start);
        return interval;
    }
}

} // namespace sim
