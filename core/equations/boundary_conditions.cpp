// The part of `Discretisation` that turns boundary conditions into arrays.
#include "core/equations/discretisation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

using formula::Id;
using formula::Op;
using Kind = Boundary::Kind;

struct Discretisation::Face {
    const Discretisation& equations;
    int species, axis, end;
    bool against_land;

    const Species& of() const { return equations.model.species[species]; }
    const Boundary& condition() const { return (against_land ? of().against_land : of().sides)[axis][end]; }

    Stagger stagger() const {
        if (against_land) return end == 0 ? Stagger::lower : Stagger::upper;
        return end == 0 ? Stagger::first_face : Stagger::last_face;
    }

    Symbol in_cell(Symbol value) const {
        return against_land ? value : value.at(axis, end == 0 ? Stagger::first_centre : Stagger::last_centre);
    }

    /// Evaluates a formula on the face. A species takes the value of the cell. Against land a field does too, since its
    /// data may end at the coast.
    Symbol on_face(Symbol value) const {
        formula::Graph& graph = equations.model.graph;
        const auto is_done = [](const formula::Node& /*node*/) { return false; };
        return {graph, graph.rebuild(value.id(), is_done, [&](Id leaf) {
                    const Op op = graph[leaf].op;
                    return against_land && op != Op::position ? leaf : graph.at(leaf, axis, stagger());
                })};
    }

    Symbol on_face(const Formula& formula) const { return on_face(equations.medium.term(formula)); }
    /// Returns the area without the thickness or cross-section.
    Symbol plain_area() const { return equations.medium.term(equations.metrics_.area(axis, stagger())); }
    /// Returns the whole area, of pores and grains alike.
    Symbol area() const { return plain_area() * in_cell(equations.medium.breadth_across(of(), axis)) * widening(); }

    /// Returns the breadth at the face divided by that of the cell. Against land it is 1, since a depth may end at the
    /// shore.
    Symbol widening() const {
        const Symbol given = equations.medium.term(equations.model.breadth);
        if (against_land || equations.model.flow || !equations.medium.breadth(of()).depends(1U << axis) ||
            given.depends(formula::on_time))
            return given.of(1);
        const Symbol ratio = given.at(axis, stagger()) / in_cell(given);
        return (ratio > 0).select(ratio, 0);
    }
    Symbol distance() const {
        const Medium& medium = equations.medium;
        return in_cell(medium.counts_layers(axis) ? medium.length(axis) / 2
                                                  : medium.term(equations.metrics_.to_face(axis, stagger())));
    }
    /// Whether the vertical mixing applies the condition, instead of the explicit diffusion.
    bool is_in_the_column() const { return axis == 2 && equations.model.solves_columns(); }
    Symbol conductivity() const { return in_cell(equations.medium.conductivity(of(), axis)); }
};

void Discretisation::add_sides() {
    for (int s = 0; s < std::ssize(species); ++s)
        for (int axis = 0; model.species[s].mobile && axis < model.grid.dimensions(); ++axis)
            for (const int end : {0, 1})
                for (const bool against_land : {false, true}) {
                    const Face face{*this, s, axis, end, against_land};
                    const Boundary& condition = face.condition();
                    if (condition.kind == Kind::wall || condition.kind == Kind::periodic) continue;
                    if (against_land || condition.is_closed())
                        species[s].wall_fluxes[against_land ? 1 : 0][axis][end] = store_wall_flux(face);
                    else if (condition.kind != Kind::open || std::ranges::count(sweep_axes, axis) > 0)
                        species[s].sides[axis][end] = store_side(face);
                    diffuses |= condition.kind == Kind::flux && !face.is_in_the_column();
                }
}

void Discretisation::note_feedback(const Face& face, Symbol entering, const Formula& cause) {
    const Symbol volume = face.in_cell(medium.term(metrics_.volume()) * medium.capacity(face.of()));
    if (entering.depends(formula::on_species))
        feedbacks.push_back({(entering / volume).id(), 1, face.species, cause.origin.key});
}

int Discretisation::store_on(const Face& face, Symbol value) {
    return face.against_land ? coefficients.store_beside_land(value.id(), face.axis, face.end) : store(value);
}

BoundaryArrays Discretisation::store_side(const Face& face) {
    const Boundary& side = face.condition();
    const Symbol value = face.on_face(side.value);
    if (side.kind == Kind::open) return {BoundaryKind::open, store_on(face, value)};
    if (side.kind == Kind::flux) {
        // The area of a mixing ratio holds the density of the air, which a flux in moles or in mass does not need.
        const bool is_an_amount = side.value.has_units && !face.of().units_in_air.empty();
        const Symbol entering = value * (is_an_amount ? face.area() / face.in_cell(medium.density()) : face.area());
        note_feedback(face, entering, side.value);
        return {BoundaryKind::flux, store_on(face, entering)};
    }

    const Symbol conductance = face.plain_area() * face.widening() * (face.conductivity() / face.distance());
    const int exchange = store_on(face, conductance);
    if (side.kind == Kind::gradient) {
        note_feedback(face, conductance * face.distance() * value, side.value);
        return {BoundaryKind::gradient, store_on(face, value * face.distance()), exchange};
    }
    if (side.kind == Kind::value)
        return {BoundaryKind::fixed,
                store_on(face, value),
                exchange,
                exchange,
                store_lead(face),
                std::ranges::count(sweep_axes, face.axis) > 0};

    if (conductance.is(0) && !face.of().nonlinear.diffusivity[face.axis][face.axis])
        warnings.push_back(side.transfer.origin.describe(
            "warning", fmt::format("{} has no effect on {}, which does not diffuse to that side",
                                   side.transfer.origin.key, face.of().name)));
    // A Robin condition: the film and the half cell are resistances in series. A negative transfer coefficient becomes
    // NaN, so that it is reported.
    const Symbol transfer = face.on_face(side.transfer);
    const int in_series =
        store_on(face, (transfer < 0).select(std::nan(""), 1 / (1 / (transfer * face.area()) + 1 / conductance)));
    return {.condition = BoundaryKind::fixed,
            .value = store_on(face, value),
            .exchange = in_series,
            .most_exchange = transfer.depends(formula::changing) ? exchange : in_series,
            .is_a_transfer = true};
}

// Corrects a Dirichlet value for Strang splitting (LeVeque 1986). Half a step of reactions moves the cells beside the
// boundary away from its value, which would leave a layer of first-order error. The boundary value therefore leads by
// that change when the diffusion begins, and lags by as much when it ends.
//
// The correction fades out for stiff reactions, which do not sustain their initial rate. It is omitted if a flow
// through the face undoes the reactions' work. It is also omitted if the face exchanges mass with another species,
// since the budget could not follow a limit on that mass which differs from stage to stage.
int Discretisation::store_lead(const Face& face) {
    const Symbol rate = medium.term(face.of().rate);
    const bool flows_through = std::ranges::count(sweep_axes, face.axis) > 0;
    if (model.diffusion.module->order_in_time < 2 || !model.timing.symmetric || flows_through ||
        face.condition().into >= 0 || rate.is(0) || rate.depends(formula::on_column))
        return -1;

    // In the rate, each species with a Dirichlet condition on this face takes its boundary value.
    const auto on_face = [&](Id root) {
        const auto is_given = [](const formula::Node& node) { return (node.dependence & formula::on_species) == 0; };
        return face.on_face(medium.term(model.graph.rebuild(root, is_given, [&](Id id) {
            if (model.graph[id].op != Op::species) return id;
            const Face other{*this, model.graph[id].index, face.axis, face.end, face.against_land};
            return other.condition().kind == Kind::value ? other.condition().value.id : id;
        })));
    };
    const Id root = rate.id();
    const std::vector<formula::Derivatives> slopes = formula::derivatives(model.graph, {&root, 1});
    Symbol stiffness = medium.number(0);
    for (const auto& [by, slope] : slopes[0])
        if (by != formula::by_time) stiffness = stiffness + on_face(slope).apply(Op::abs);
    const Symbol seconds = medium.term(step), lead = seconds / 2 * on_face(root) / (1 + power(seconds * stiffness, 2));
    return store_on(face, (lead.apply(Op::abs) < infinity).select(lead, 0));
}

WallFluxArrays Discretisation::store_wall_flux(const Face& face) {
    const Boundary& side = face.condition();
    SpeciesArrays& own = species[face.species];
    WallFluxArrays wall_flux{store_side(face)};
    own.has_wall_fluxes = true;
    has_wall_fluxes |= side.kind != Kind::open && !face.is_in_the_column();

    const auto store_outward = [&](bool with_drift) {
        const Symbol pores =
            medium.counts_layers(face.axis)
                ? face.in_cell(medium.term(model.porosity) * medium.breadth_across(face.of(), face.axis))
                : face.in_cell(medium.pores(face.of())) * face.widening();
        Symbol along = water.in_step(face.of(), medium.discharge(face.of(), face.axis, face.stagger(), pores));
        if (side.is_solid) along = medium.number(0);
        if (with_drift) along = along + medium.drift(face.of(), face.axis, face.stagger(), pores);
        const Symbol outward = face.end == 0 ? -along : along;
        return std::pair(outward, outward.is(0) ? -1 : store_on(face, outward));
    };
    // Along an axis of a single cell nothing piles up against the face, so deposition need not be applied with the
    // flow.
    Symbol outward = medium.number(0);
    if (!side.deposition || model.grid.axis(face.axis).cells() > 1)
        std::tie(outward, wall_flux.outward) = store_outward(true);
    if (side.passes_fluid() && (model.sweeps_advectively() || model.by_continuity || own.closure != Closure::none)) {
        const auto [fluid, array] = store_outward(false);
        wall_flux.fluid_outward = array;
        if (model.by_continuity && fluid.depends(formula::on_time)) {
            flow_timing = FlowTiming::each_step;
            flow_factor.reset();
        }
    }
    balances |= wall_flux.outward >= 0 || (model.sweeps_advectively() && wall_flux.fluid_outward >= 0);

    if (side.deposition) {
        const Symbol conductance = face.on_face(side.deposition) * face.area();
        wall_flux.deposition = store_on(face, conductance);
        diffusion_changes |= conductance.depends(formula::changing) && !face.is_in_the_column();
        const Symbol c = medium.term(model.graph.leaf(Op::species, face.species, model.grid.full_shape()));
        const bool is_explicit = model.diffusion.module->stability < infinity && !face.is_in_the_column();
        if (is_explicit || face.conductivity().is(0))
            note_feedback(face, max(conductance - max(outward, 0), 0) * (1 - c), side.deposition);
    }
    if (side.into >= 0) {
        if (std::ranges::count(own.targets, side.into, &DepositTarget::species) == 0)
            own.targets.push_back({side.into, side.into_scale});
        wall_flux.target =
            static_cast<int>(std::ranges::find(own.targets, side.into, &DepositTarget::species) - own.targets.begin());
        if (wall_flux.target >= max_targets)
            side.value.origin.fail(fmt::format("{} passes into more than {} species", face.of().name, max_targets));
    }
    return wall_flux;
}

} // namespace sim
