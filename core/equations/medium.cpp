#include "core/equations/medium.hpp"

#include <algorithm>

namespace sim {

using formula::Op;

namespace {

Symbol positive_or(double fallback, Symbol value) { return (value > 0).select(value, fallback); }

/// Returns the mean of the two cells beside a lower face.
Symbol on_face(Symbol value, int axis) {
    return value.depends(1U << axis) ? (value.at(axis, Stagger::previous) + value) / 2 : value;
}

bool ignores_breadth(const Species& species, const Grid& grid) {
    return species.on_the_shore || (species.on_the_bed && grid.axes.back().counts_layers) ||
           (!species.on_the_bed && species.per_metres == grid.dimensions() && species.per_metres < 3);
}

} // namespace

Symbol Medium::breadth() const {
    return model_.treatment.depth == FlowTreatment::Depth::given ? water_.depth_now()
                                                                 : positive_or(1, term(model_.breadth));
}

Symbol Medium::density() const { return model_.flow ? breadth_per_metre() : positive_or(1, term(model_.density)); }

Symbol Medium::by_density(const Species& of, Symbol per_metre) const {
    if (!model_.density || ignores_breadth(of, model_.grid)) return number(1);
    if (of.units_in_air.empty()) return 1 / per_metre;
    return model_.flow ? number(1) : density();
}

Symbol Medium::length(int axis) const {
    if (!counts_layers(axis)) return term(metrics_.length(axis));
    return (model_.treatment.changes_volumes() ? water_.depth_now() : breadth()) / breadth_per_metre();
}

Symbol Medium::breadth(const Species& of) const {
    if (ignores_breadth(of, model_.grid)) return number(1);
    if (water_.fills(of)) return water_.depth_now();
    return model_.treatment.depth == FlowTreatment::Depth::given ? water_.initial_depth() : breadth();
}

Symbol Medium::breadth_across(const Species& of, int axis) const {
    if (counts_layers(axis)) return breadth_per_metre() * by_density(of);
    return (water_.fills(of) && axis == model_.grid.vertical_axis() ? breadth() : breadth(of)) * by_density(of);
}

Symbol Medium::pores(const Species& of) const {
    return positive_or(1, term(model_.porosity)) * breadth(of) * by_density(of);
}

Symbol Medium::given_pores(const Species& of) const {
    return term(model_.porosity) * (ignores_breadth(of, model_.grid) ? number(1) : term(model_.breadth)) *
           (model_.flow ? number(1) : by_density(of));
}

Symbol Medium::is_side(int axis, int end) const {
    const Symbol position = term(metrics_.position(axis));
    return position.at(axis, Stagger::lower)
        .apply(Op::equal, position.at(axis, end == 0 ? Stagger::first_face : Stagger::last_face));
}

// Two faces against land that meet at a corner stand for a shore that runs diagonally. A cell that touches no land gets
// the length of one face, which is also right for a side of the grid.
Symbol Medium::shore_length() const {
    const auto across = [&](int axis) {
        return (1 - fluid().at(axis, Stagger::previous)) * term(metrics_.area(axis, Stagger::lower)) +
               (1 - fluid().at(axis, Stagger::next)) * term(metrics_.area(axis, Stagger::upper));
    };
    const Symbol length = (across(0) * across(0) + across(1) * across(1)).apply(Op::sqrt);
    const auto strands = [](const Species& each) { return each.sides[0][0].into >= 0 || each.sides[0][1].into >= 0; };
    return (length > 0).select(length, term(metrics_.area(std::ranges::any_of(model_.species, strands) ? 0 : 1)));
}

// The capacity of the sorbed phase does not change as the water rises and falls.
Symbol Medium::capacity(const Species& of, Symbol breadth, Symbol density_factor) const {
    const Symbol porosity = positive_or(1, term(model_.porosity)) * density_factor,
                 retardation = positive_or(1, term(of.retardation));
    if (water_.fills(of)) return porosity * (breadth + (retardation - 1) * water_.initial_depth());

    const Symbol per_volume = porosity * breadth * retardation;
    if (of.on_the_shore) return per_volume * shore_length() / term(metrics_.volume());
    return of.on_the_bed ? per_volume / term(metrics_.length(model_.grid.vertical_axis())) : per_volume;
}

Symbol Medium::initial_over_present_depth(const Species& of) const {
    return water_.fills(of) ? water_.initial_depth() / water_.depth_now() : number(1);
}

Symbol Medium::earlier_capacity(const Species& of) const {
    return capacity(of, water_.depth_before(), by_density(of, water_.density_before()));
}

Symbol Medium::share_of_fluid(const Species& of, Symbol volume) const {
    const Symbol scaled = volume * term(metrics_.per_reference_volume());
    return ignores_breadth(of, model_.grid) ? scaled / breadth() : scaled;
}

// The flux through a face is the difference of the streamfunction between its corners, so it is divergence-free on any
// grid.
Symbol Medium::flux_of_streamfunction(int axis, Stagger face) const {
    const Symbol on_face = term(model_.streamfunction).at(axis, face);
    const Symbol lower = on_face.at(1 - axis, Stagger::lower), upper = on_face.at(1 - axis, Stagger::upper);
    if (lower.id() == upper.id()) return number(0);
    const Symbol depth = model_.grid.dimensions() == 3 ? term(metrics_.length(2)) : number(1);
    return (axis == 0 ? upper - lower : lower - upper) * (depth * term(metrics_.per_reference_volume()));
}

Symbol Medium::discharge(const Species& of, int axis, Stagger face, Symbol pores) const {
    if (model_.streamfunction && axis < 2) return flux_of_streamfunction(axis, face) * pores;
    const Symbol given = term(model_.velocity[axis]);
    if (model_.is_discharge && model_.flow && ignores_breadth(of, model_.grid)) // it moves at the mean velocity
        return (given * term(metrics_.per_reference_volume())).at(axis, face) /
               positive_or(infinity, on_face(term(model_.breadth), axis));
    if (model_.is_discharge) return share_of_fluid(of, model_.flow ? given : given * by_density(of)).at(axis, face);
    return given.at(axis, face) * (term(metrics_.area(axis, face)) * pores);
}

Symbol Medium::drift(const Species& of, int axis, Stagger face, Symbol pores) const {
    return term(of.drift[axis]).at(axis, face) * (term(metrics_.area(axis, face)) * pores);
}

// The pores are evaluated on the face, as the velocity is. A velocity that is given as a divergence-free flux divided
// by the pores then stays divergence-free.
Symbol Medium::face_pores(const Species& of, int axis) const {
    if (model_.flow && !model_.flow->is_one_level() && !ignores_breadth(of, model_.grid))
        return on_face(term(model_.porosity) * (counts_layers(axis) ? breadth_per_metre() : term(model_.breadth)) *
                           by_density(of),
                       axis);
    return positive_or(0, given_pores(of).at(axis, Stagger::lower));
}

Symbol Medium::is_open(const Species& of, int axis) const {
    Symbol open = model_.has_land() ? fluid().apply(Op::both, fluid().at(axis, Stagger::previous)) : number(1);
    for (const int end : {0, 1})
        if (of.sides[axis][end].is_closed()) open = open * (1 - is_side(axis, end));
    return open;
}

Symbol Medium::given_discharge(const Species& of, int axis) const {
    return is_open(of, axis).select(discharge(of, axis, Stagger::lower, face_pores(of, axis)), 0);
}

Symbol Medium::open_discharge(const Species& of, int axis, bool with_drift) const {
    Symbol wet = number(1);
    if (model_.treatment.depth == FlowTreatment::Depth::given)
        wet = (term(model_.breadth) > 0) * (term(model_.breadth).at(axis, Stagger::previous) > 0);

    // Settling alone does not open a top or a bottom: a drift crosses it only where the flow does.
    Symbol may_drift = wet;
    const Symbol speed = term(model_.velocity[axis]).apply(Op::abs);
    for (const int end : {0, 1}) {
        if (!of.sides[axis][end].opens_to_flow) continue;
        const Symbol is_crossed = speed.at(axis, end == 0 ? Stagger::first_face : Stagger::last_face) >
                                  1e-6 * speed.at(axis, end == 0 ? Stagger::first_centre : Stagger::last_centre);
        may_drift = may_drift * is_side(axis, end).select(is_crossed, 1);
    }

    const Symbol pores = face_pores(of, axis);
    Symbol carried = water_.carrying(of, axis, wet * discharge(of, axis, Stagger::lower, pores));
    if (model_.flow) carried = carried * on_face(by_density(of), axis);
    return is_open(of, axis).select(
        carried + (with_drift ? may_drift * drift(of, axis, Stagger::lower, pores) : number(0)), 0);
}

Symbol Medium::velocity(int axis) const {
    if (water_.change(axis).is(0)) return given_velocity(axis);
    const Species& lead = model_.species[water_.flows[0].species];
    const Symbol depth =
        counts_layers(axis) ? number(1) : (water_.fills(lead) ? water_.depth_for_the_step() : breadth(lead));
    const Symbol areas = term(metrics_.area(axis, Stagger::lower)) + term(metrics_.area(axis, Stagger::upper));
    return given_velocity(axis) + 2 * water_.change(axis) / (areas * term(model_.porosity) * depth);
}

Symbol Medium::given_velocity(int axis) const {
    const auto over_faces = [&](auto flux) {
        const Symbol areas = term(metrics_.area(axis, Stagger::lower)) + term(metrics_.area(axis, Stagger::upper));
        return (flux(Stagger::lower) + flux(Stagger::upper)) / areas;
    };
    if (model_.streamfunction && axis < 2)
        return over_faces([&](Stagger face) { return flux_of_streamfunction(axis, face); });
    const Symbol given = term(model_.velocity[axis]);
    if (!model_.is_discharge) return given;
    Symbol depth = model_.treatment.depth == FlowTreatment::Depth::given ? water_.depth_for_the_step() : breadth();
    if (counts_layers(axis)) depth = number(1);
    return over_faces([&](Stagger face) { return given.at(axis, face); }) * term(metrics_.per_reference_volume()) /
           (term(model_.porosity) * depth);
}

Symbol Medium::dispersion(int axis, int other) const {
    const auto& [longitudinal, transverse, vertical] = model_.dispersivity;
    const auto across = [&](int a, int b) {
        return term(a == model_.grid.vertical_axis() || b == model_.grid.vertical_axis() ? vertical : transverse);
    };
    Symbol square = number(0), sum = number(0);
    for (int along = 0; along < model_.grid.dimensions(); ++along) {
        const Symbol part = velocity(along) * velocity(along);
        square = square + part;
        sum = sum + (along == axis ? term(longitudinal) : across(axis, along)) * part;
    }
    if (axis != other) {
        const bool isotropic = longitudinal.id == across(axis, other).id();
        sum = isotropic ? number(0) : (term(longitudinal) - across(axis, other)) * velocity(axis) * velocity(other);
    }
    return (square > 0).select(sum / square.apply(Op::sqrt), 0);
}

Symbol Medium::conductivity(const Species& of, int axis) const {
    return positive_or(1, term(model_.porosity)) * breadth_across(of, axis) *
           (term(of.diffusivity[axis]) + dispersion(axis, axis));
}

// The diffusivity takes the harmonic mean (two half cells in series), which is exact where layers meet on a face. The
// result is negative if either cell's value is. Dispersion takes the arithmetic mean, since fluid can leave a cell even
// if the velocity at its centre is zero.
Symbol Medium::face_conductivity(const Species& of, int axis) const {
    if (counts_layers(axis)) return face_conductivity_of_layers(of);
    const Symbol length = term(metrics_.length(axis));
    const auto both = [&](Symbol value) { return value.at(axis, Stagger::previous) + value; };
    const Symbol across = breadth_across(of, axis);
    const bool is_apart = across.depends(formula::on_depth);
    const Symbol pores = positive_or(1, term(model_.porosity)) * (is_apart ? by_density(of) : across);
    Symbol diffusive = pores * term(of.diffusivity[axis]), dispersive = pores * dispersion(axis, axis);
    if (dispersive.depends(1U << axis)) dispersive = both(dispersive) / 2;
    if (diffusive.depends(1U << axis)) {
        const Symbol least = diffusive.at(axis, Stagger::previous).apply(Op::min, diffusive);
        diffusive = (least < 0).select(least, both(length) / both(length / diffusive.apply(Op::abs)));
    }
    if (!is_apart && model_.treatment.depth != FlowTreatment::Depth::given) return diffusive + dispersive;

    // A face beside a dry cell is closed. No face is much deeper than either of its cells, so a shallow cell does not
    // tighten the stability limit.
    const Symbol depth = water_.depth_now(), thinner = depth.at(axis, Stagger::previous).apply(Op::min, depth);
    const Symbol face = is_apart ? (2 / both(1 / depth)).apply(Op::min, deepest_face * thinner) : number(1);
    return (diffusive + dispersive) * (water_.is_wet(thinner) * face);
}

// The metrics count layers, so the distance between the centres enters here. A flow model gives its mixing on the faces
// between the layers, so that is where the diffusivity is taken.
Symbol Medium::face_conductivity_of_layers(const Species& of) const {
    const Symbol pores = positive_or(1, term(model_.porosity)) * breadth_across(of, 2);
    const Symbol conductivity =
        on_face(pores, 2) * term(of.diffusivity[2]).at(2, Stagger::lower) + on_face(pores * dispersion(2, 2), 2);
    Symbol per_distance = 1 / on_face(length(2), 2);
    if (!model_.solves_columns() && model_.treatment.depth == FlowTreatment::Depth::given) // dry cells are closed
        per_distance = per_distance * water_.is_wet(breadth().at(2, Stagger::previous).apply(Op::min, breadth()));
    if (!model_.solves_columns()) per_distance = per_distance * share_under_the_water_table();
    return conductivity * per_distance;
}

// A sliver of water at the water table would follow the cell under it at once, and so set the step. It holds almost no
// mass, so it may follow only as fast as a cell would that has a twentieth of the other's thickness.
Symbol Medium::share_under_the_water_table() const {
    const Symbol own = breadth(), position = term(metrics_.position(2));
    const Symbol is_the_top = position.at(2, Stagger::upper).apply(Op::equal, position.at(2, Stagger::last_face));
    const Symbol is_covered = (1 - is_the_top) * fluid().at(2, Stagger::next) * (own.at(2, Stagger::next) > 1e-3 * own);
    return is_covered.select(1, (20 * own / own.at(2, Stagger::previous)).apply(Op::min, own.of(1)));
}

Symbol Medium::conductivity_per_height(const Species& of, int axis) const {
    return on_face(breadth_across(of, 2), axis) * term(of.diffusivity[axis]).at(axis, Stagger::lower);
}

} // namespace sim
