#include "core/balancing/flow_balancing.hpp"

#include "core/balancing/tide.hpp"
#include "core/base/stopwatch.hpp"
#include "core/model/sampler.hpp"
#include "core/model/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {
namespace {

using Depth = FlowTreatment::Depth;
using Kind = FlowTreatment::Kind;
using Sizes = Balancer::Sizes;

/// How far the flow may depart from linear in time within an interval, relative to its size: in the rms, and at worst.
constexpr double usual_departure = 2e-3, worst_departure = 3e-2;
/// The largest relative change of the depth (rms) within an interval.
constexpr double most_change_of_depth = 0.1;
/// A flow that needs a larger correction than this (rms) is refused.
constexpr double most_correction = 0.5;

double share_changed(const Sizes& sizes) { return sizes.change > 0 ? std::sqrt(sizes.change / sizes.given) : 0; }

bool reads_the_host(const Model& model, const std::set<int>& fields) {
    return std::ranges::any_of(fields, [&](int number) { return model.fields[number].host; });
}

void add(Sizes& sum, const Sizes& part, double weight) {
    sum = {sum.given + weight * part.given, sum.change + weight * part.change, sum.kept + weight * part.kept,
           sum.stored + weight * part.stored};
}

/// Returns the arrays of coefficients that the balancing reads.
std::vector<int> arrays_to_balance_with(const Discretisation& equations) {
    std::vector<int> expressions, arrays;
    for (const BalancedFlow& flow : equations.water.flows) {
        for (const int axis : flow.axes) {
            expressions.push_back(flow.given[axis]);
            arrays.push_back(flow.weight[axis]);
        }
        arrays.insert(arrays.end(), {flow.volume, flow.storage[0], flow.storage[1]});
        for (const WellTerms& well : equations.wells) arrays.push_back(well.arrays[flow.species].first);
        for (const auto& faces : equations.species[flow.species].wall_fluxes)
            for (const auto& [lower, upper] : faces)
                arrays.insert(arrays.end(), {lower.fluid_outward, upper.fluid_outward});
    }
    return equations.coefficients.arrays_behind(expressions, arrays);
}

} // namespace

FlowBalancing::FlowBalancing(Workspace& workspace)
    : workspace_(workspace), model_(workspace.model), formulas_(workspace.equations.water), forcing_(workspace.forcing),
      own_arrays_(arrays_to_balance_with(workspace.equations)),
      has_sources_(!model_.wells.empty() || model_.treatment.depth == Depth::given) {
    for (const BalancedFlow& flow : formulas_.flows) balancers_.emplace_back(workspace, flow);
}

void FlowBalancing::forget() {
    clock_.interval = clock_.epoch = never;
    needs_a_survey_ = true;
}

void FlowBalancing::note_feeding() {
    const auto is_fed = [&](const Well& well) { return reads_the_host(model_, fields_in(model_.graph, well.flow.id)); };
    if (reads_the_host(model_, model_.treatment.fields) || std::ranges::any_of(model_.wells, is_fed)) forget();
}

void FlowBalancing::refill_own_arrays(double time) const {
    workspace_.coefficients.refill_among(own_arrays_, Coefficients::Refresh::with_records, workspace_.clock.at(time));
}

void FlowBalancing::move_records(double time) {
    if (forcing_.move_to(time)) refill_own_arrays(time);
}

// The flow is taken just inside the interval, since it may jump at either end.
void FlowBalancing::set_moments(Span span) {
    const double horizon = std::max(model_.timing.end, span.start + (model_.timing.end - model_.timing.start));
    const double end = formulas_.has_linear_depth ? span.end : std::min(span.end, horizon);
    const double length = end - span.start;
    const double inset = std::min(length / 4, 4e-12 * std::max({std::abs(span.start), std::abs(end), length}));
    model_.graph.set_input(formulas_.first_moment, span.start + inset);
    model_.graph.set_input(formulas_.last_moment, end - inset);
    model_.graph.set_input(formulas_.per_interval, 1 / length);
}

void FlowBalancing::judge(const Balancer& balancer, const Sizes& sizes, double time) const {
    const FlowTreatment& treatment = model_.treatment;
    const Origin& origin = workspace_.equations.flow_origin;
    const std::string& name = model_.species[balancer.flow.species].name;
    const Kind kind = balancer.flow.is_dissolved ? treatment.kind : Kind::corrected;
    const bool is_noise = std::sqrt(sizes.given) * (model_.timing.end - model_.timing.start) < 1e-9; // cells moved
    const double share = is_noise ? 0 : share_changed(sizes);
    const std::string when = time > model_.timing.start ? " at " + model_.timing.describe(time) : "";

    if (kind == Kind::unknown && share > 1e-4)
        throw StepError(
            fmt::format("these currents converge and diverge, and what that does to {} depends on which layer they are",
                        name),
            origin,
            R"(set advection.layer = "surface" for those of one level, or "average" for the mean over the depth)");
    if (kind == Kind::one_axis && share > 0.01)
        throw StepError(
            fmt::format(
                "this velocity does not keep the water's volume{}: the reach may change its width, or gain or lose water",
                when),
            origin, "give advection.discharge in its place, with grid.cross_section");
    if (balancer.flow.is_dissolved && treatment.layer == Dataset::Layer::average && treatment.depth != Depth::given &&
        share > 0.05 && reads_the_host(model_, treatment.fields))
        throw StepError(
            fmt::format(
                "the host's currents are {:.0f}% off balance{}, and a tide cannot be told from an error as they come",
                100 * std::min(share, 9.99), when),
            origin, R"(give grid.thickness in time, as a formula or from a file; or set advection.form = "advective")");
    if (share > most_correction && model_.flow)
        throw StepError(fmt::format("the model's transports would have to change by {:.0f}%{} to match its volumes",
                                    100 * std::min(share, 9.99), when),
                        origin, R"(check that the files are of one run, or set flow.layers = "surface")");
    if (share > most_correction)
        throw StepError(
            fmt::format("the flow would have to change by {:.0f}%{} to keep the volume of the water that carries {}",
                        100 * std::min(share, 9.99), when, name),
            origin,
            R"(check the walls and the land that it runs into, and give a grid.thickness in time for a tide; advection.form = "advective" takes it as it is)");

    // What a flow model's closed basins gain or lose unexplained goes into their level.
    if (!balancer.flow.is_dissolved || !treatment.corrects()) return;
    if (model_.flow && treatment.changes_volumes()) return;
    if (treatment.depth == Depth::given && sizes.kept > sizes.stored / 2)
        throw StepError(fmt::format("{} changes the volume of a closed basin by water that nothing brings or takes",
                                    model_.breadth.origin.key),
                        model_.breadth.origin,
                        R"(open a side or add a `flow` source; for rain or evaporation, set advection.form = "flux")");
    if (treatment.depth == Depth::steady && !model_.wells.empty() && sizes.stored > 0 &&
        sizes.kept > 1e-6 * sizes.stored)
        throw StepError(
            "a `flow` source lies in a basin that land cuts off from the open sides, so its water has nowhere to go",
            model_.wells[0].flow.origin,
            R"(add a `flow` that takes it out; or set boundary.all = "wall", and the level follows)");
}

// Measures the mean correction over a few times in the run. One time is not enough, since the relative correction means
// nothing at slack water.
void FlowBalancing::survey(double forcing_step) {
    const Timing& timing = model_.timing;
    const bool is_tidal = model_.treatment.depth == Depth::tidal;
    const double duration = std::min(timing.end - timing.start, is_tidal ? clock_.epoch.length() : infinity);
    const auto go_to_moment = [&](int n) {
        const double time = timing.start + (formulas_.is_steady ? 0 : 0.98 * scattered(n + 1) * duration);
        forcing_.move_to(time);
        set_moments({time, std::min(time + std::min(forcing_step, duration / 100), forcing_.next_change())});
        if (model_.treatment.depth == Depth::given)
            workspace_.coefficients.fill_kept(formulas_.depth.given, formulas_.depth.anchor, workspace_.clock.at(time));
        refill_own_arrays(time);
    };

    // Between two records a model's flow is linear, so two moments tell as much as more would.
    if (model_.flow) forcing_.move_to(timing.start);
    const bool is_brief = model_.flow && has_come(timing.end, forcing_.next_change());

    for (Balancer& balancer : balancers_) balancer.most_outward = {};
    const auto is_open = [&](const Balancer& balancer) { return balancer.has_an_open_side(); };
    for (int n = 0; !formulas_.is_steady && std::ranges::any_of(balancers_, is_open) && n < 12; ++n) {
        go_to_moment(n);
        for (Balancer& balancer : balancers_)
            if (!balancer.flow.balanced.empty() || model_.treatment.routes_storage())
                balancer.note_outlets_at(moment(formulas_.first_moment));
    }

    const int moments =
        formulas_.is_steady ? 1 : (is_brief || model_.grid.domain().whole().count() > 1'000'000 ? 2 : 6);
    std::vector<Sizes> means(balancers_.size());
    for (int n = 0; n < moments; ++n) {
        go_to_moment(n);
        for (std::size_t flow = 0; flow < means.size(); ++flow) {
            Balancer& balancer = balancers_[flow];
            if (balancer.flow.balanced.empty()) continue;
            Sizes sizes = balancer.balance(0, moment(formulas_.first_moment), {});
            const bool has_wells = !model_.wells.empty(), has_depth = model_.treatment.depth == Depth::given;
            // A model's transports are meant to carry the water of its own packages and volumes.
            const bool is_one_model = model_.flow && std::ranges::all_of(model_.wells, &Well::is_a_package);
            for (const Balancer::Demands fewer : {Balancer::Demands{false, true}, {true, false}, {false, false}})
                if (share_changed(sizes) > (is_one_model ? most_correction : 1e-5) && (fewer.wells || has_wells) &&
                    (fewer.depth || has_depth))
                    sizes.change =
                        std::min(sizes.change, balancer.balance(0, moment(formulas_.first_moment), fewer).change);
            add(means[flow], sizes, 1.0 / moments);
        }
    }
    for (std::size_t flow = 0; flow < means.size(); ++flow) judge(balancers_[flow], means[flow], timing.start);
    surveyed_ = means;
    needs_a_survey_ = false;
}

double FlowBalancing::find_lasting(double now, double forcing_step) {
    std::vector<double> records;
    for (const int number : model_.treatment.fields)
        if (model_.fields[number].times.size() > records.size()) records = model_.fields[number].times;
    Lasting lasting =
        lasting_surplus(moments_of_an_epoch(records, now, forcing_step), !records.empty(), [&](double time) {
            move_records(time);
            return balancers_[0].net_inflow_at(time);
        });
    balancers_[0].lasting = std::move(lasting.surplus);
    model_.graph.set_input(formulas_.per_epoch, 1 / lasting.period);
    return lasting.period;
}

// A formula may be out of balance only briefly, so it is sampled about as finely as the steps resolve it.
double FlowBalancing::end_of_balance(double now, const Bounds& bounds) {
    constexpr int fewest = 7, most = 64;
    if (!formulas_.may_stay_as_given) return now;
    const double stretch = bounds.event - now, duration = model_.timing.end - model_.timing.start;
    const double spacing = std::min({bounds.forcing_step, 8 * bounds.usual_step, duration / most, stretch / fewest});
    const int moments = static_cast<int>(std::min<double>(most, std::round(stretch / spacing)));
    for (int n = 0; n < moments; ++n) {
        const double time = now + (n + 0.5 * scattered(n + 1)) * spacing;
        if (std::ranges::all_of(balancers_, [&](const Balancer& balancer) { return balancer.is_balanced_at(time); }))
            continue;
        return n > fewest ? now + (n - 1) * spacing : now;
    }
    return stretch > (most + 1) * spacing ? now + most * spacing : bounds.event;
}

/// Returns how far the flow and the depth depart from linear within a span, where 1 is the most allowed. The flow's
/// departure is relative to the larger of its present size and its mean size.
double FlowBalancing::departure_within(Span span) {
    set_moments(span);
    const auto fill = [&](int expression, int array, double time) {
        workspace_.coefficients.fill_kept(expression, array, workspace_.clock.at(time));
    };
    const auto subtract = [&](int array, double factor) {
        workspace_.subdomain.operations_on_doubles.mix(workspace_.coefficients.array(formulas_.scratch), 1,
                                                       workspace_.coefficients.array(array), -factor,
                                                       workspace_.layout.domain.box());
    };
    const auto norms = [&] { return norms_of(workspace_, formulas_.scratch); };
    double departure = 0;
    const auto note = [&](const Norms& off, const Norms& size, double usual_squares) {
        if (!(off.most > 0)) return;
        const double squares = std::max(size.squares, usual_squares);
        const double most = size.squares > 0 ? size.most * std::sqrt(squares / size.squares) : infinity;
        departure = std::max(
            {departure, std::sqrt(off.squares / squares) / usual_departure, off.most / most / worst_departure});
    };

    constexpr double shares[] = {0.3, 0.7};
    const double first = moment(formulas_.first_moment), last = moment(formulas_.last_moment);
    for (std::size_t n = 0; n < balancers_.size(); ++n) {
        const BalancedFlow& flow = balancers_[n].flow;
        if (flow.balanced.empty()) continue;
        for (const int axis : flow.axes) {
            fill(flow.given[axis], flow.balanced[0][axis], first);
            fill(flow.given[axis], flow.balanced[1][axis], last);
        }
        for (const double share : shares) {
            Norms off, size;
            for (const int axis : flow.axes) {
                fill(flow.given[axis], formulas_.scratch, std::lerp(first, last, share));
                size.merge(norms());
                subtract(flow.balanced[0][axis], 1 - share);
                subtract(flow.balanced[1][axis], share);
                off.merge(norms());
            }
            note(off, size, surveyed_[n].given);
        }
    }
    if (model_.treatment.depth != Depth::given) return departure;

    for (const double share : shares) {
        fill(formulas_.depth.given, formulas_.scratch, std::lerp(first, last, share));
        const Norms size = norms();
        fill(formulas_.depth.departure, formulas_.scratch, std::lerp(first, last, share));
        note(norms(), size, 0);
    }
    // The steps of an interval are chosen for its mean depth, so the depth must not change much within it.
    fill(formulas_.depth.given, formulas_.scratch, last);
    const double usual = std::max(norms().squares, norms_of(workspace_, formulas_.depth.initial).squares / 100);
    subtract(formulas_.depth.anchor, 1);
    return std::max(departure, norms().squares / usual / (most_change_of_depth * most_change_of_depth));
}

// Returns the end of an interval within which the flow is nearly linear in time. The length shrinks by powers of
// 2^(1/4), so that the rounding of a sum over ranks does not affect it.
double FlowBalancing::end_of_a_line(double now, const Bounds& bounds) {
    const double pair =
                     bounds.usual_step < infinity ? 1.94 * std::min(bounds.usual_step, bounds.forcing_step) : infinity,
                 stretch = bounds.event - now;
    double length = std::min(stretch, (formulas_.has_curved_wells ? 1 : 1.5) * bounds.forcing_step);
    for (int attempt = 0; attempt < 20 && length > (pair < infinity ? pair : 1e-6 * stretch); ++attempt) {
        const double departure = departure_within({now, now + length});
        if (departure <= 1) break;
        length *= std::exp2(std::floor(-2 * std::log2(std::min(departure, 1e3))) / 4);
    }
    if (length >= stretch) return bounds.event;

    // End where an interval of steps would end anyway: at an output time, or after whole pairs of steps.
    const double to_output = bounds.output - now;
    if (to_output > 0 && to_output < 1.25 * length && to_output < stretch)
        return now + to_output * std::max(1.0, std::floor(std::min(length, stretch) / to_output - 1e-9));
    if (pair < infinity) length = pair * std::max(1.0, std::round(length / pair));
    return length > 0.8 * stretch ? bounds.event : now + length;
}

void FlowBalancing::fill() {
    set_moments(clock_.interval);
    model_.graph.set_input(formulas_.is_blended, clock_.is_blended ? 1 : 0);
    refill_own_arrays(clock_.interval.start);
    for (std::size_t n = 0; n < balancers_.size(); ++n) {
        Balancer& balancer = balancers_[n];
        if (!clock_.is_blended) balancer.leave_as_given();
        for (std::size_t end = 0; clock_.is_blended && end < (formulas_.is_steady ? 1 : 2); ++end) {
            const double time = moment(end == 0 ? formulas_.first_moment : formulas_.last_moment);
            Sizes sizes = balancer.balance(end, time, {});
            if (is_its_own_survey()) surveyed_[n] = sizes;
            sizes.given = std::max(sizes.given, surveyed_[n].given);
            if (has_sources_) sizes.change = 0; // only the survey can tell the sources' part from the rest
            if (model_.treatment.changes_volumes()) sizes.kept = 0;
            judge(balancer, sizes, clock_.interval.start);
        }
    }
}

void FlowBalancing::refill_other_arrays() const { workspace_.refill_from_records(clock_.interval.start, own_arrays_); }

bool FlowBalancing::move_to(double now, const Bounds& bounds) {
    if (!formulas_.has_intervals()) return false;
    if (!has_come(clock_.interval.end, now)) {
        if (std::ranges::none_of(balancers_, &Balancer::has_reached_more_coast)) return false;
        fill();
        refill_other_arrays();
        return true;
    }
    const Stopwatch balancing;
    const double waited_before = forcing_.seconds_waited();
    const Depth depth = model_.treatment.depth;
    model_.graph.set_input(formulas_.is_blended, 0);
    if (depth == Depth::tidal && has_come(clock_.epoch.end, now)) {
        clock_.epoch = {now, now + find_lasting(now, bounds.forcing_step)};
        workspace_.coefficients.copy_kept(formulas_.depth.now, formulas_.depth.anchor);
    }
    if (is_its_own_survey()) surveyed_.resize(balancers_.size());
    if (needs_a_survey_ && !is_its_own_survey()) survey(bounds.forcing_step);
    move_records(now);
    if (depth == Depth::given) workspace_.coefficients.copy_kept(formulas_.depth.now, formulas_.depth.anchor);

    Bounds own = bounds;
    if (depth == Depth::tidal) own.event = std::min(own.event, clock_.epoch.end);
    if (own.event == infinity || !(formulas_.is_linear || formulas_.has_linear_depth))
        own.event = std::min(own.event, std::max(model_.timing.end, now + 1e-9 * (now - model_.timing.start)));
    double end = end_of_balance(now, own);
    clock_.is_blended = end == now;
    if (clock_.is_blended) end = formulas_.is_linear ? own.event : end_of_a_line(now, own);
    clock_.interval = {now, formulas_.is_steady ? infinity : end};
    fill();
    seconds_spent_ += balancing.seconds() - (forcing_.seconds_waited() - waited_before);
    refill_other_arrays();
    return true;
}

void FlowBalancing::restore(const BalancingState& clock, double now, double forcing_step) {
    clock_ = clock;
    if (!(clock.interval.length() > 0) || !formulas_.has_intervals() || surveyed_.size() < balancers_.size()) {
        clock_.interval = never;
        return;
    }
    if (model_.treatment.depth == Depth::tidal) find_lasting(clock.epoch.start, forcing_step);
    // This happens after steering. The survey overwrites the anchor depth, which is saved in `before`, since that is
    // free between steps.
    if (needs_a_survey_ && !is_its_own_survey()) {
        if (model_.treatment.changes_volumes())
            workspace_.coefficients.copy_kept(formulas_.depth.anchor, formulas_.depth.before);
        model_.graph.set_input(formulas_.is_blended, 0);
        survey(forcing_step);
        if (model_.treatment.changes_volumes())
            workspace_.coefficients.copy_kept(formulas_.depth.before, formulas_.depth.anchor);
    }
    move_records(formulas_.is_steady ? now : clock.interval.start);
    fill();
    refill_other_arrays();
}

void FlowBalancing::return_to(const BalancingState& earlier, double forcing_step) {
    if (!formulas_.has_intervals() ||
        (earlier == clock_ && std::ranges::none_of(balancers_, &Balancer::has_reached_more_coast)))
        return;
    if (std::exchange(clock_, earlier).epoch != earlier.epoch) find_lasting(earlier.epoch.start, forcing_step);
    if (!formulas_.is_steady) move_records(earlier.interval.start);
    fill();
    refill_other_arrays();
}

std::string FlowBalancing::describe() const {
    const FlowTreatment& treatment = model_.treatment;
    std::vector<std::string> parts;
    const auto exchanges = [](const SpeciesArrays& species) { return species.closure == Closure::exchange; };
    if (model_.flow && treatment.kind == Kind::discharge)
        parts.emplace_back(
            "one record with a moving surface, used as it is; the water that the columns gain and lose is booked as upwelling and sinking");
    else if (std::ranges::any_of(workspace_.equations.species, exchanges))
        parts.emplace_back(
            treatment.kind == Kind::surface
                ? "at one level; water sinks where it converges, and wells up where it diverges"
                : "a discharge, used as it is; the water that it gains and loses is booked as upwelling and sinking");
    if (treatment.rounds_the_coast) parts.emplace_back("it goes round the steps of the coast");
    for (std::size_t n = 0; n < surveyed_.size(); ++n) {
        const BalancedFlow& flow = balancers_[n].flow;
        if (flow.balanced.empty()) continue;
        const double share = share_changed(surveyed_[n]);
        const std::string whose = surveyed_.size() > 1 ? " for " + model_.species[flow.species].name : "";
        if (share >= 1e-9)
            parts.push_back(fmt::format("corrected by {:.2g}% (rms) to keep the water's volume{}", 100 * share, whose));
        else if (!has_sources_)
            parts.push_back("balanced as it is given" + whose);
    }
    if (model_.flow && treatment.depth != Depth::tidal) return fmt::format("{}", fmt::join(parts, "; "));
    if (!model_.wells.empty() && treatment.kind != Kind::as_given)
        parts.emplace_back("it carries the water of the `flow` sources");
    if (treatment.depth == Depth::given)
        parts.push_back((treatment.corrects() || treatment.routes_storage() ? "it brings and takes the water for "
                                                                            : "the volumes follow ") +
                        model_.breadth.origin.key);
    if (treatment.depth == Depth::tidal) parts.emplace_back("the depth follows the tide");
    if (treatment.depth == Depth::level) parts.emplace_back("the basin is closed, so its level follows them");
    return fmt::format("{}", fmt::join(parts, "; "));
}

} // namespace sim
