#include "core/equations/discretisation.hpp"

#include "core/equations/module_probes.hpp"
#include "core/equations/module_support.hpp"
#include "core/formula/separation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sim {

using formula::Id;
using formula::Op;

Discretisation::Discretisation(const Model& of)
    : model(of), coefficients(of.graph, of.has_land() ? of.grid.full_shape() : 0), water(of, coefficients),
      medium(of, water), isotherms(of, medium, coefficients), chemistry(of, isotherms, coefficients),
      stencils(of, medium, coefficients), step(of.graph.input(0, formula::on_time)), species(of.species.size()),
      metrics_(*of.metrics) {
    water.add_flows(medium);
    add_medium();
    add_sources();
    add_closures();
    add_flows();
    add_sides();
    if (divergence_shape &&
        (!wells.empty() ||
         std::ranges::any_of(species, &SpeciesArrays::has_wall_fluxes))) // the divergence is cleared cell by cell there
        flow_shape.fill(divergence_shape.emplace(model.grid.full_shape()));
    add_diffusion();
    if (model.solves_columns()) add_vertical_mixing();
    for (const OutputFormula& formula : model.output.formulas)
        output_formulas.push_back(coefficients.for_output(
            formula.is_a_coordinate ? formula.value.id
                                    : medium.fluid().select(medium.term(formula.value), std::nan("")).id()));
    for (const Region& region : model.regions)
        named_regions.push_back(coefficients.expression(medium.term(region.inside).id(), false));
    refuse_what_modules_lack(*this);
    if (!chemistry.warning().empty()) warnings.push_back(chemistry.warning());
}

/// Stores a metric times a coefficient as a `Product`. The factor along axis 0 is kept separate only if the rest is
/// then constant along that axis.
ProductArrays Discretisation::store_product(const Factors& factors, Symbol coefficient) {
    Symbol along = medium.term(factors[0]), rest = coefficient * (medium.term(factors[1]) * medium.term(factors[2]));
    if (!along.depends(1U) || rest.depends(1U)) rest = rest * std::exchange(along, medium.number(1));
    return {store(along), store(rest), along.is(1), rest.is(1)};
}

void Discretisation::add_medium() {
    if (model.mask) mask = coefficients.expression(medium.term(model.mask).apply(Op::sign).id(), false);
    const Symbol per_breadth = 1 / water.density_now();
    breadth = coefficients.expression((medium.breadth() * per_breadth).id(), false);
    if (model.treatment.changes_volumes()) {
        const Symbol size = medium.term(metrics_.volume()) / medium.term(metrics_.per_reference_volume());
        const Id end_of_step = (medium.term(model.graph.time()) + medium.term(step) / 2).id();
        cell_volume = coefficients.expression((size * water.depth_now() * per_breadth).id(), false);
        depth_after_step = coefficients.expression(water.given_depth(end_of_step).id(), true);
        if (water.density.now >= 0) {
            water.density.given = coefficients.expression(model.density.id, false);
            water.density.after_step =
                coefficients.expression(model.graph.at_time(model.density.id, end_of_step), true);
        }
    }

    if (model.has_layers()) {
        layers.middles = coefficients.expression(model.flow->heights.now, false);
        layers.extents =
            model.flow->is_groundwater() ? coefficients.expression(model.flow->thickness.now, false) : breadth;
    }
    std::set<Id> checked{medium.number(1).id()};
    const auto check = [&](const Formula& formula, double most, bool may_be_zero = false) {
        if (may_be_zero ? !model.graph.is(formula.id, 0) : checked.insert(formula.id).second)
            checks.push_back({coefficients.expression(formula.id, false), medium.term(formula).shape(), formula.origin,
                              most, may_be_zero});
    };
    check(model.porosity, 1);
    if (model.density) check(model.density, infinity);
    if (model.treatment.depth != FlowTreatment::Depth::given) check(model.breadth, infinity);
    for (const Formula& length :
         {model.dispersivity.longitudinal, model.dispersivity.transverse, model.dispersivity.vertical})
        check(length, infinity, true);

    Factors inverse = metrics_.volume();
    for (Id& factor : inverse) factor = (1 / medium.term(factor)).id();
    for (std::size_t s = 0; const Species& each : model.species) {
        check(each.retardation, infinity);
        if (const std::optional<Formula> margin = each.least_minor_of_the_tensor(model.graph))
            check(*margin, infinity, true);
        const Isotherms::Sorbing* sorbing = isotherms.of(static_cast<int>(s));
        SpeciesArrays& arrays = species[s++];
        arrays.volume = store_product(metrics_.volume(), medium.capacity(each));
        arrays.inverse_volume = store_product(inverse, 1 / medium.capacity(each));
        arrays.earlier_volume =
            water.fills(each) ? store_product(metrics_.volume(), medium.earlier_capacity(each)) : arrays.volume;
        if (sorbing != nullptr) {
            const Symbol size = medium.term(metrics_.volume()), more = isotherms.sorbing_volume(*sorbing);
            const Factors none{medium.number(1).id(), medium.number(1).id(), medium.number(1).id()};
            const auto with = [&](Symbol capacity) {
                return medium.term(coefficients.for_kernel((size * capacity).id())) + more;
            };
            arrays.volume = store_product(none, with(medium.capacity(each)));
            arrays.inverse_volume = store_product(none, 1 / with(medium.capacity(each)));
            arrays.earlier_volume =
                water.fills(each) ? store_product(none, with(medium.earlier_capacity(each))) : arrays.volume;
        }
        arrays.initial =
            coefficients.expression(medium.fluid().select(medium.term(each.initial), std::nan("")).id(), false);
    }
}

namespace {

/// Returns the largest number of sources that are active at once. A source that starts just as another ends counts as
/// overlapping it, since steps reach those times only to within round-off.
int most_at_once(const std::vector<const Source*>& sources) {
    std::vector<std::pair<double, int>> edges;
    for (const Source* source : sources)
        edges.insert(edges.end(), {{source->start - 1e-9 * std::abs(source->start), -1}, {source->end, 1}});
    std::ranges::sort(edges);
    int running = 0, most = 0;
    for (const auto& [time, ends] : edges) most = std::max(most, running -= ends);
    return most;
}

} // namespace

void Discretisation::add_sources() {
    // A large region is cheaper as an array than as a list of cells, unless there are many regions.
    constexpr Index small = 4096, few = 8, most_arrays = 200;
    const Index regions = std::ranges::count_if(model.sources, [](const Source& source) { return !source.at; });
    const Index most_listed = std::max(small, model.grid.domain().whole().count() / (regions > few ? 16 : 512));
    std::set<int> arrays;
    std::vector<const Source*> timed;
    for (const Source& source : model.sources) {
        SourceArrays& own = sources.emplace_back();
        if (const Id strength = isotherms.strength(source);
            strength != source.strength.id || !model.graph[strength].is_scalar())
            own.formula = coefficients.source_formula(strength);
        else
            own.needs_a_slot = model.graph.depends(source.strength.id, formula::on_time | formula::on_interval);
        if (own.needs_a_slot) timed.push_back(&source);
        sources_follow_species |= model.graph.depends(source.strength.id, formula::on_species);
        if (!source.region) continue;
        // The mass is distributed in proportion to the volume of fluid. A cell's value rises by its share divided by
        // its capacity.
        const Species& fed = model.species[source.species];
        const Symbol pores = water.fills(fed) ? medium.term(model.porosity) * water.initial_depth() : medium.pores(fed);
        own.cells = cells_of_region(source, model, most_listed);
        own.weight =
            store((own.cells ? medium.number(1) : medium.term(source.region)) * (pores / medium.capacity(fed)));
        if (!own.cells && arrays.insert(own.weight).second && std::ssize(arrays) > most_arrays)
            source.region.origin.reject("is past the limit of 200 regions that are large or that read a field",
                                        "add their weights up in one region");
    }
    first_strength_slot = coefficients.spare_slots(most_at_once(timed));

    for (const Well& well : model.wells) {
        const Symbol fluid_volume = medium.term(metrics_.volume()) * medium.term(model.porosity) * medium.breadth();
        WellTerms& own = wells.emplace_back();
        if (well.region) own.weight = coefficients.expression((medium.term(well.region) * fluid_volume).id(), false);
        const Symbol time = medium.term(model.graph.time());
        const auto moment = [&](double when) { return medium.term(model.graph.input(when)); };
        Symbol flow = medium.term(well.flow);
        if (well.start > model.timing.start) flow = (time < moment(well.start)).select(0, flow);
        if (well.end < model.timing.end) flow = (time < moment(well.end)).select(flow, 0);
        if (model.by_continuity && flow.depends(formula::on_time)) flow_timing = FlowTiming::each_step;
        for (std::size_t s = 0; s < species.size(); ++s)
            own.arrays.emplace_back(
                store(medium.share_of_fluid(model.species[s], water.in_step(model.species[s], flow))),
                store(medium.term(well.concentration[s])));
    }
    balances = !wells.empty();
}

void Discretisation::add_closures() {
    const FlowTreatment& treatment = model.treatment;
    for (int s = 0; s < std::ssize(species); ++s) {
        const Species& of = model.species[s];
        bool may_diverge = water.flow_of(of) != nullptr || treatment.changes_volumes();
        for (int axis = 0; axis < model.grid.dimensions(); ++axis)
            may_diverge |= medium.given_discharge(of, axis).depends(1U << axis);

        Closure& closure = species[s].closure;
        if (of.mobile && of.is_dissolved && may_diverge && treatment.kind != FlowTreatment::Kind::as_given)
            closure = treatment.exchanges() ? Closure::exchange : Closure::balanced;
        if (of.mobile && treatment.form == FlowTreatment::Form::advective && treatment.changes_volumes())
            closure = Closure::advective;
        if (closure == Closure::exchange) species[s].background = store(medium.term(of.background));
        balances |= closes(s);
    }
    if (!treatment.changes_volumes()) return;
    balances = true;
    flow_timing = FlowTiming::each_step;
}

void Discretisation::add_flows() {
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
        const auto mover = std::ranges::find_if(model.species, [&](const Species& each) {
            return each.mobile && !medium.open_discharge(each, axis, true).is(0);
        });
        if (mover == model.species.end() && !(model.by_continuity && axis == model.grid.vertical_axis())) continue;
        const Formula& given = model.streamfunction ? model.streamfunction : model.velocity[axis];
        if (sweep_axes.empty()) {
            flow_origin = given.origin;
            if (!given) flow_origin = model.wells.empty() ? model.breadth.origin : model.wells[0].flow.origin;
            if (medium.term(given).is(0) && mover != model.species.end() && !medium.term(mover->drift[axis]).is(0))
                flow_origin = mover->drift[axis].origin;
        }
        sweep_axes.push_back(axis);
    }

    bool diverges = model.by_continuity || model.treatment.changes_volumes();
    unsigned everywhere = diverges ? model.grid.full_shape() : 0;
    std::vector<std::array<Id, 3>> discharges;
    std::map<std::tuple<std::array<Id, 3>, Id, int, std::vector<bool>>, int> known;
    const auto flow_of = [&](int s, bool with_drift, int carrier) {
        const Species& of = model.species[s];
        std::array<Id, 3> faces{};
        for (const int axis : sweep_axes) {
            const Symbol discharge = medium.open_discharge(of, axis, with_drift);
            faces[axis] = discharge.id();
            flow_shape[axis] |= discharge.shape();
            everywhere |= discharge.shape() | shape_of(species[s].volume);
            diverges |= discharge.depends(1U << axis);
        }
        std::vector<bool> passages; // which faces let fluid through, since that decides the vertical flow
        for (int face = 0; model.by_continuity && face < 2 * model.grid.dimensions(); ++face) {
            const Boundary& side = of.sides[face / 2][face % 2];
            passages.insert(passages.end(), {side.is_closed(), side.passes_fluid(),
                                             of.against_land[face / 2][face % 2].passes_fluid()});
        }
        const auto [entry, is_new] =
            known.try_emplace({faces, of.isotherm ? -1 - s : medium.capacity(of).id(), carrier, passages},
                              static_cast<int>(flows.size()));
        if (is_new) {
            discharges.push_back(faces);
            FlowTerms& flow =
                flows.emplace_back(FlowTerms{.species = s, .carrier = carrier < 0 ? entry->second : carrier});
            const BalancedFlow* balanced = water.flow_of(of);
            flow.is_balanced = balanced != nullptr && !balanced->balanced.empty();
            flow.has_divergence =
                !water.fills(of) && !model.solves_columns() && (!flow.is_balanced || (with_drift && species[s].drifts));
            if (water.fills(of) && !model.density)
                flow.lenient_inverse_volume = store_product(
                    {medium.number(1).id(), medium.number(1).id(), medium.number(1).id()},
                    1 / (medium.term(metrics_.volume()) * medium.term(model.porosity) * water.depth_for_the_step()));
        }
        return entry->second;
    };
    for (int s = 0; s < std::ssize(species); ++s) {
        if (!model.species[s].mobile) continue;
        species[s].drifts =
            std::ranges::any_of(model.species[s].drift, [&](const Formula& part) { return !medium.term(part).is(0); });
        const bool apart = species[s].drifts && (model.sweeps_advectively() || model.by_continuity || closes(s));
        species[s].flow = flow_of(s, true, apart ? flow_of(s, false, -1) : -1);
        balances |= species[s].drifts && model.sweeps_advectively();
    }

    if (diverges) {
        for (const int axis : sweep_axes) // the faces on the sides of the grid differ from the inner ones
            everywhere |= model.grid.axis(axis).periodic ? 0 : 1U << axis;
        divergence_shape = everywhere;
        flow_shape.fill(everywhere);
    }
    std::vector<Id> all;
    for (const std::array<Id, 3>& faces : discharges)
        for (const int axis : sweep_axes) all.push_back(faces[axis]);
    settle_flow_timing(all);
    const auto changes = [&](int axis, unsigned and_varies_by) {
        return std::ranges::any_of(discharges, [&](const std::array<Id, 3>& faces) {
            return model.graph.depends(faces[axis], formula::on_time) &&
                   model.graph.depends(faces[axis], and_varies_by);
        });
    };
    const bool divergence_changes =
        model.by_continuity || model.solves_columns() ||
        std::ranges::any_of(sweep_axes, [&](int axis) { return changes(axis, 1U << axis); });
    for (const int axis : sweep_axes)
        is_steady_along[axis] = !flow_is_proportional && !divergence_changes && !changes(axis, formula::on_time);
    for (std::size_t n = 0; n < flows.size(); ++n)
        for (const int axis : sweep_axes)
            flows[n].faces[axis] =
                coefficients.expression(discharges[n][axis], flow_timing == FlowTiming::each_step || flow_factor);
}

void Discretisation::settle_flow_timing(std::span<const Id> discharges) {
    const auto changes = [&](Id discharge) { return model.graph.depends(discharge, formula::on_time); };
    const auto is_linear = [&](Id discharge) { return model.graph.is_linear_in_time(discharge); };
    if (flow_timing == FlowTiming::each_step || std::ranges::none_of(discharges, changes)) return;
    flow_timing = FlowTiming::blended;
    if (std::ranges::all_of(discharges, is_linear)) return;
    flow_factor = formula::sole_variable_in_time(model.graph, discharges);
    if (!flow_factor) flow_timing = FlowTiming::each_step;
    const std::optional<Id> whole_factor = formula::common_factor_in_time(model.graph, discharges);
    flow_is_proportional = flow_factor && whole_factor && model.graph[*whole_factor].is_scalar() &&
                           !model.by_continuity && !model.solves_columns() &&
                           (!divergence_shape || std::ranges::none_of(flows, &FlowTerms::has_divergence));
    if (flow_is_proportional) flow_factor = whole_factor;
}

void Discretisation::add_diffusion() {
    const int dimensions = model.grid.dimensions(), explicit_axes = model.solves_columns() ? 2 : dimensions;
    for (std::size_t s = 0; s < species.size(); ++s)
        for (int axis = 0; model.species[s].mobile && axis < explicit_axes; ++axis) {
            const Symbol conductivity = medium.conductivity(model.species[s], axis);
            species[s].diffuses |= !conductivity.is(0);
            diffuses |= species[s].diffuses;
            diffusion_changes |= conductivity.depends(formula::on_time | formula::on_depth);
        }
    layers.diffuses_on_levels = diffuses && model.solves_columns() && model.flow->reduced->follows_terrain;
    if (layers.diffuses_on_levels) return add_level_diffusion();
    for (std::size_t s = 0; diffuses && s < species.size(); ++s)
        for (int axis = 0; model.species[s].mobile && axis < dimensions; ++axis) {
            species[s].conductance[axis] = store_product(
                metrics_.area_over_distance(axis),
                axis < explicit_axes ? medium.face_conductivity(model.species[s], axis) : medium.number(0));
            for (int other = 0; other < axis; ++other)
                if (const Symbol cross = medium.pores(model.species[s]) *
                                         (medium.dispersion(other, axis) +
                                          medium.term(model.species[s].cross_diffusivity[3 - axis - other]));
                    !cross.is(0)) {
                    species[s].cross[3 - axis - other] = store(cross);
                    has_cross_terms = true;
                }
        }
    for (int axis = 0; has_cross_terms && axis < dimensions; ++axis) {
        // The tensor includes the thickness of a layer, which is no part of the area of the faces between layers.
        const Symbol length = medium.length(axis);
        const Symbol per_length = medium.counts_layers(axis) ? 2 / (length.at(axis, Stagger::previous) + length)
                                                             : 1 / length.at(axis, Stagger::lower);
        area[axis] = store_product(metrics_.area(axis), medium.counts_layers(axis) ? per_length : medium.number(1));
        per_distance[axis] = store(per_length);
    }
}

std::vector<const Method*> Discretisation::kernel_modules() const {
    std::vector<const Method*> methods;
    if (!sweep_axes.empty() && model.advection.module->is_kernel_module()) methods.push_back(&model.advection);
    if (diffuses && model.diffusion.module->is_kernel_module()) methods.push_back(&model.diffusion);
    return methods;
}

std::vector<const Method*> Discretisation::nonlinear_modules() const {
    std::vector<const Method*> methods;
    for (const auto& [method, is_used] :
         {std::pair(&model.advection, !sweep_axes.empty()), {&model.diffusion, diffuses}})
        if (is_used && (method->module->stability_now[0] != nullptr || has_a_nonlinear_flux(*method)))
            methods.push_back(method);
    return methods;
}

std::vector<int> Discretisation::held_species() const {
    std::set<int> held;
    for (const Source& source : model.sources)
        if (source.kind == Source::Kind::hold && !sweep_axes.empty() &&
            (species[source.species].diffuses || !model.species[source.species].nonlinear.all().empty()))
            held.insert(source.species);
    return {held.begin(), held.end()};
}

bool Discretisation::has_one_volume() const {
    return std::ranges::count(species, species[0].volume, &SpeciesArrays::volume) == std::ssize(species);
}

int Discretisation::radius() const {
    return std::max({1, stencils.reach, sweep_axes.empty() ? 0 : model.advection.module->radius,
                     diffuses ? model.diffusion.module->radius : 0});
}

} // namespace sim
