#include "core/equations/water_formulas.hpp"

#include "core/equations/medium.hpp"
#include "core/formula/separation.hpp"

#include <algorithm>

namespace sim {
namespace {

using formula::Id;
using formula::on_interval;
using formula::on_time;
using formula::Op;
using DepthKind = FlowTreatment::Depth;

Symbol min(Symbol a, Symbol b) { return a.apply(Op::min, b); }
Symbol max(Symbol a, Symbol b) { return a.apply(Op::max, b); }

bool passes_land(const Species& species) {
    return std::ranges::any_of(species.against_land,
                               [](const auto& ends) { return std::ranges::any_of(ends, &Boundary::passes_fluid); });
}

} // namespace

WaterFormulas::WaterFormulas(const Model& model, CoefficientTable& coefficients)
    : model_(model), coefficients_(coefficients), flow_numbers_(model.species.size(), -1) {
    for (Id* input : {&first_moment, &last_moment, &per_interval, &per_epoch, &is_blended, &least_depth})
        *input = model.graph.input(0, on_interval);
    if (!model.treatment.changes_volumes()) return;
    least_depth_slot = coefficients.slot(least_depth);
    for (int* array : {&depth.now, &depth.before, &depth.anchor, &scratch}) *array = keep();
    if (model.treatment.depth == DepthKind::given) depth.initial = keep();
    if (model.flow && model.density)
        for (int* array : {&density.now, &density.before}) *array = keep();
}

std::vector<int> WaterFormulas::carried_arrays() const {
    std::vector<int> arrays{depth.now, density.now};
    std::erase(arrays, -1);
    return arrays;
}

std::vector<int> WaterFormulas::arrays_to_save() const {
    std::vector<int> arrays = carried_arrays();
    if (depth.anchor >= 0) arrays.push_back(depth.anchor);
    return arrays;
}

Symbol WaterFormulas::density_in(int array) const {
    if (array >= 0) return cells(array, formula::on_depth);
    return term(model_.flow && model_.density ? model_.density.id : model_.graph.constant(1));
}

Symbol WaterFormulas::cells(int array, unsigned dependence) const {
    return term(model_.graph.kept(array, false, model_.grid.full_shape(), dependence));
}

bool WaterFormulas::fills(const Species& species) const {
    const DepthKind kind = model_.treatment.depth;
    return species.per_metres == 3 && (kind == DepthKind::given || (kind != DepthKind::steady && species.is_dissolved));
}

// In air, only a mixing ratio moves with the flow of mass itself.
bool WaterFormulas::depth_follows_the_flow() const {
    return model_.treatment.corrects() && !(model_.density && model_.species[flows[0].species].units_in_air.empty());
}

const BalancedFlow* WaterFormulas::flow_of(const Species& species) const {
    const int number = flow_numbers_[&species - model_.species.data()];
    return number < 0 ? nullptr : &flows[number];
}

bool WaterFormulas::follows_the_plumes(const BalancedFlow& flow) const {
    return model_.treatment.rounds_the_coast && flow.is_dissolved && model_.wells.empty();
}

Symbol WaterFormulas::given_depth(Id moment) const {
    const Symbol given = term(model_.graph.at_time(model_.breadth.id, moment)), least = term(least_depth);
    return (given > least).select(given, least);
}

Symbol WaterFormulas::initial_depth() const {
    return depth.initial >= 0 ? cells(depth.initial, on_interval) : given_depth(first_moment);
}

// The flow is linear in time within an interval, so the depth is a parabola. This returns its middle Bézier control
// point, chosen so that the parabola stays positive and curves as the given depth does.
Symbol WaterFormulas::bulge() const {
    const Symbol last = given_depth(last_moment),
                 middle = given_depth(((term(first_moment) + term(last_moment)) / 2).id());
    const Symbol point =
        (cells(depth.anchor, on_interval) + last) / 2 + (2 * middle - given_depth(first_moment) - last);
    return max(point, term(least_depth));
}

Symbol WaterFormulas::mean_depth() const {
    return (cells(depth.anchor, on_interval) + bulge() + given_depth(last_moment)) / 3;
}

Symbol WaterFormulas::depth_for_the_step() const {
    if (model_.treatment.depth != DepthKind::given) return max(depth_now(), initial_depth() / 10);

    const Symbol first = cells(depth.anchor, on_interval), last = given_depth(last_moment);
    const Symbol fluid =
        model_.has_land() ? term(model_.graph.leaf(Op::mask, 0, model_.grid.full_shape())) : last.of(1);
    // These are read in the neighbours too, and again in those of a face, so they are worked out only once.
    const auto stored = [&](Symbol value) {
        return cells(coefficients_.store(value.id(), model_.grid.full_shape(), true), on_interval);
    };
    const Symbol highest = stored(fluid * max(max(first, last), mean_depth())),
                 dries = stored(fluid * (1 - is_wet(min(first, last))));
    Symbol deepest = max(highest, 1e4 * term(least_depth)), is_thin = dries;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
        for (const Stagger neighbour : {Stagger::previous, Stagger::next}) {
            deepest = max(deepest, highest.at(axis, neighbour));
            is_thin = is_thin + dries.at(axis, neighbour);
        }
    is_thin = is_thin + (highest > 1.25 * min(first, last)) * (deepest > 2 * min(first, last));
    return is_thin.select(2 * deepest, mean_depth());
}

// Each end is multiplied by its own weight. The form first + share × (last - first) would store the difference as a
// further array.
Symbol WaterFormulas::blend(Symbol first, Symbol last) const {
    const Symbol share =
        (term(model_.graph.time()) - term(first_moment)) * (1 / (term(last_moment) - term(first_moment)));
    return (1 - share) * first + share * last;
}

Symbol WaterFormulas::blend(Symbol value) const {
    if (!value.depends(on_time)) return value;
    return blend(term(model_.graph.at_time(value.id(), first_moment)),
                 term(model_.graph.at_time(value.id(), last_moment)));
}

Symbol WaterFormulas::blend(const std::vector<FaceArrays>& ends, int axis) const {
    const auto faces = [&](const FaceArrays& arrays) {
        return term(model_.graph.kept(arrays[axis], true, model_.grid.full_shape(), on_interval));
    };
    if (ends.empty() || ends[0][axis] < 0) return term(model_.graph.constant(0));
    return ends.size() == 1 ? faces(ends[0]) : blend(faces(ends[0]), faces(ends[1]));
}

// Tidal currents are given as velocities, so they carry more where the water stands higher. Taking the depth from the
// upwind cell keeps the depth positive.
Symbol WaterFormulas::carrying(const Species& species, int axis, Symbol given) const {
    const BalancedFlow* flow = flow_of(species);
    if (flow == nullptr) return given;
    const Symbol routed = blend(flow->routed, axis), balanced = blend(flow->balanced, axis);
    if (flow->balanced.empty()) return given + routed;

    if (flow->is_dissolved && model_.treatment.depth == DepthKind::tidal) {
        const Symbol risen = depth_now() / initial_depth();
        return balanced * (balanced > 0).select(risen.at(axis, Stagger::previous), risen) + routed;
    }
    return may_stay_as_given ? term(is_blended).select(balanced, given) : scaled(balanced);
}

Symbol WaterFormulas::in_step(const Species& species, Symbol flow) const {
    const BalancedFlow* own = flow_of(species);
    if (own == nullptr || !own->is_dissolved || is_linear) return flow;
    return may_stay_as_given ? term(is_blended).select(blend(flow), flow) : blend(flow);
}

Symbol WaterFormulas::change(int axis) const {
    const bool has_any = !flows.empty() && flows[0].change[axis] >= 0;
    return has_any ? scaled(cells(flows[0].change[axis], on_interval)) : term(model_.graph.constant(0));
}

void WaterFormulas::find_factor() {
    if (std::ranges::any_of(model_.species, passes_land)) return;
    std::vector<Id> parts;
    for (const Formula& part : {model_.velocity[0], model_.velocity[1], model_.velocity[2], model_.streamfunction})
        if (part) parts.push_back(part.id);
    factor_ = formula::common_factor_in_time(model_.graph, parts);
}

Symbol WaterFormulas::pattern(const Medium& medium, const Species& species, int axis) const {
    const Symbol given = medium.given_discharge(species, axis);
    return factor_ ? term(formula::without_factor(model_.graph, given.id(), *factor_)) : given;
}

bool WaterFormulas::may_be_unbalanced(const Medium& medium, const Species& species, bool is_dissolved) const {
    // A flow model's own currents carry the water of its packages.
    if (is_dissolved && model_.treatment.exchanges())
        return !std::ranges::all_of(model_.wells, &Well::is_a_package) || model_.treatment.routes_storage() ||
               model_.treatment.rounds_the_coast;
    if (is_dissolved && (!model_.wells.empty() || model_.treatment.changes_volumes() || passes_land(species)))
        return true;

    // A streamfunction gives a divergence-free flow, unless a face is closed or the pores vary.
    bool is_whole = model_.streamfunction && !model_.has_land() && medium.given_pores(species).shape() == 0,
         varies = false;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis) {
        const Symbol discharge = medium.given_discharge(species, axis);
        varies |= discharge.depends(1U << axis);
        is_whole &= discharge.is(0) || std::ranges::none_of(species.sides[axis], &Boundary::is_closed);
    }
    return varies && !is_whole;
}

void WaterFormulas::note_timing(const Medium& medium, const BalancedFlow& flow) {
    const auto note = [&](Symbol part) {
        is_steady &= !part.depends(on_time);
        is_linear &= model_.graph.is_linear_in_time(part.id());
    };
    for (const int axis : flow.axes) note(pattern(medium, model_.species[flow.species], axis));
    if (!flow.is_dissolved) return;
    for (const Well& well : model_.wells) {
        note(medium.term(well.flow));
        is_steady &= well.start <= model_.timing.start && well.end == infinity;
        has_curved_wells |= !model_.graph.is_linear_in_time(well.flow.id);
    }
}

void WaterFormulas::add_coefficients(const Medium& medium, BalancedFlow& flow) {
    const Species& species = model_.species[flow.species];
    const DepthKind kind = flow.is_dissolved ? model_.treatment.depth : DepthKind::steady;
    const Symbol porosity = medium.term(model_.porosity), size = medium.term(model_.metrics->volume());
    const Symbol pores =
        kind == DepthKind::given ? is_wet(mean_depth()) * mean_depth() * porosity : medium.given_pores(species);
    flow.volume = store(medium.fluid().select(size * pores, 0));

    // The parts of a repeated formula are stored, which for a file's records means on the whole grid.
    const bool is_repeated = !is_steady && !(is_linear && follows_the_plumes(flow));
    for (const int axis : flow.axes) {
        flow.given[axis] = coefficients_.expression(pattern(medium, species, axis).id(), is_repeated);

        Symbol across = min(pores.at(axis, Stagger::previous), pores);
        if (model_.has_layers() && axis == 2) // the thickness is the distance here, and not the area
            across = (across > 0).select(2 * porosity * porosity / (pores.at(axis, Stagger::previous) + pores), 0);
        const Symbol weight = medium.term(model_.metrics->area_over_distance(axis)) * across;
        flow.weight[axis] = store(medium.is_open(species, axis).select(weight, 0));
    }

    if (kind != DepthKind::given && kind != DepthKind::tidal) return;
    const Symbol anchor = cells(depth.anchor, on_interval), rate = size * porosity * term(per_interval);
    if (kind == DepthKind::given) {
        flow.storage = {store(2 * rate * (bulge() - anchor)), store(2 * rate * (given_depth(last_moment) - bulge()))};
    } else { // the drift of the depth that the last epoch has left is undone during this one
        const Symbol risen = max(min((anchor / initial_depth()).apply(Op::log), anchor.of(2)), -2);
        flow.storage.fill(store(-(size * pores * risen * term(per_epoch))));
    }
}

void WaterFormulas::add_arrays(BalancedFlow& flow) {
    const auto faces = [&] {
        FaceArrays arrays{-1, -1, -1};
        for (const int axis : flow.axes) arrays[axis] = keep();
        return arrays;
    };
    const FlowTreatment& treatment = model_.treatment;
    const bool exchanges = flow.is_dissolved && treatment.exchanges();
    const bool routes =
        flow.is_dissolved && (treatment.routes_storage() || treatment.rounds_the_coast ||
                              (!model_.wells.empty() && (exchanges || treatment.depth == DepthKind::tidal)));
    for (int end = 0; end < (is_steady ? 1 : 2); ++end) {
        if (!exchanges) flow.balanced.push_back(faces());
        if (routes) flow.routed.push_back(faces());
    }
    const auto& [longitudinal, transverse, vertical] = model_.dispersivity;
    const auto is_given = [&](const Formula& length) { return !model_.graph.is(length.id, 0); };
    if (&flow == flows.data() && (is_given(longitudinal) || is_given(transverse) || is_given(vertical)))
        flow.change = faces();
}

// The dissolved species share one flow. Others share it too where it is the same streamfunction.
void WaterFormulas::add_flows(const Medium& medium) {
    const FlowTreatment& treatment = model_.treatment;
    const bool is_special = !model_.wells.empty() || treatment.changes_volumes() || treatment.exchanges();
    if (!is_special) find_factor();
    std::map<std::pair<bool, Id>, int> known;
    for (const bool dissolved : {true, false})
        for (int s = 0; treatment.form == FlowTreatment::Form::automatic && s < std::ssize(model_.species); ++s) {
            const Species& species = model_.species[s];
            if (!species.mobile || species.is_dissolved != dissolved || !(dissolved || model_.streamfunction)) continue;
            // A flow whose depth changes is meant to have a divergence.
            if (!dissolved && medium.given_pores(species).depends(on_time)) continue;

            const auto [entry, is_new] =
                known.try_emplace({dissolved && is_special, medium.given_pores(species).id()}, -1);
            if (is_new && may_be_unbalanced(medium, species, dissolved)) {
                entry->second = static_cast<int>(flows.size());
                flows.push_back({.species = s, .is_dissolved = dissolved});
            }
            flow_numbers_[s] = entry->second;
            if (entry->second >= 0 && !species.units_in_air.empty()) flows[entry->second].species = s;
        }

    for (BalancedFlow& flow : flows) {
        for (int axis = 0; axis < model_.grid.dimensions(); ++axis) {
            const bool is_shut = std::ranges::all_of(model_.species[flow.species].sides[axis], &Boundary::is_closed);
            if (model_.grid.axis(axis).cells() > 1 || !is_shut) flow.axes.push_back(axis);
        }
        note_timing(medium, flow);
    }
    if (treatment.depth == DepthKind::given) is_steady = is_linear = false;
    has_linear_depth =
        model_.flow && treatment.depth == DepthKind::given && model_.graph.is_linear_in_time(model_.breadth.id);
    // A streamfunction is rarely constant along a staircase coast, so with land it is always balanced. The interpolated
    // flow is also faster to step with.
    may_stay_as_given = !is_linear && !treatment.changes_volumes() && !treatment.exchanges() &&
                        !(model_.streamfunction && model_.has_land());
    if (scratch < 0 && !flows.empty()) scratch = keep();
    for (BalancedFlow& flow : flows) {
        add_coefficients(medium, flow);
        add_arrays(flow);
    }

    if (!treatment.changes_volumes()) return;
    const Symbol time = term(model_.graph.time()), given = given_depth(time.id());
    depth.volume = store(medium.term(model_.metrics->volume()) * medium.term(model_.porosity));
    depth.unclipped = coefficients_.expression(model_.breadth.id, false);
    depth.given = coefficients_.expression(given.id(), false);
    depth.departure = coefficients_.expression((given - blend(given)).id(), false);
}

} // namespace sim
