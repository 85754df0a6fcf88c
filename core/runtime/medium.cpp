#include "core/runtime/medium.hpp"

namespace sim {

using formula::Op;

namespace {

Symbol positive_or(double fallback, Symbol value) { return (value > 0).select(value, fallback); }

bool ignores_breadth(const Species& species, const Grid& grid) {
    return !species.on_the_bed && species.per_metres == grid.dimensions();
}

} // namespace

Symbol Medium::fluid() const {
    return model_.has_land() ? term(model_.graph.leaf(Op::mask, 0, model_.grid.full_shape())) : number(1);
}

Symbol Medium::breadth() const { return positive_or(1, term(model_.breadth)); }

Symbol Medium::breadth(const Species& of) const { return ignores_breadth(of, model_.grid) ? number(1) : breadth(); }

Symbol Medium::pores(const Species& of) const { return positive_or(1, term(model_.porosity)) * breadth(of); }

Symbol Medium::capacity(const Species& of) const {
    const Symbol per_volume = pores(of) * positive_or(1, term(of.retardation));
    return of.on_the_bed ? per_volume / term(metrics_.length(model_.grid.vertical_axis())) : per_volume;
}

Symbol Medium::share_of_fluid(const Species& of, Symbol volume) const {
    const Symbol scaled = volume * term(metrics_.per_reference_volume());
    return ignores_breadth(of, model_.grid) ? scaled / breadth() : scaled;
}

// A difference between corners leaves no divergence, whatever the grid.
Symbol Medium::flux_of_streamfunction(int axis, Spot face) const {
    const Symbol on_face = term(model_.streamfunction).at(axis, face);
    const Symbol lower = on_face.at(1 - axis, Spot::lower), upper = on_face.at(1 - axis, Spot::upper);
    if (lower.id() == upper.id()) return number(0);
    const Symbol depth = model_.grid.dimensions() == 3 ? term(metrics_.length(2)) : number(1);
    return (axis == 0 ? upper - lower : lower - upper) * (depth * term(metrics_.per_reference_volume()));
}

Symbol Medium::discharge(const Species& of, int axis, Spot face, Symbol pores, bool with_drift) const {
    const Symbol area = term(metrics_.area(axis, face)) * pores, given = term(model_.velocity[axis]);
    const Symbol drift = with_drift ? term(of.drift[axis]).at(axis, face) * area : number(0);
    if (model_.streamfunction && axis < 2) return flux_of_streamfunction(axis, face) * pores + drift;
    return (model_.is_discharge ? share_of_fluid(of, given).at(axis, face) : given.at(axis, face) * area) + drift;
}

// The pores are taken on the face, as the velocity is. A velocity that is a flux over them then has no divergence.
Symbol Medium::open_discharge(const Species& of, int axis, bool with_drift) const {
    const Symbol pores = term(model_.porosity) * (ignores_breadth(of, model_.grid) ? number(1) : term(model_.breadth));
    const Symbol position = term(metrics_.position(axis));
    Symbol open = model_.has_land() ? fluid().apply(Op::both, fluid().at(axis, Spot::previous)) : number(1);
    for (const int end : {0, 1})
        if (is_closed(of.sides[axis][end]))
            open = open * position.at(axis, Spot::lower)
                              .apply(Op::not_equal, position.at(axis, end == 0 ? Spot::first_face : Spot::last_face));
    return open.select(discharge(of, axis, Spot::lower, positive_or(0, pores.at(axis, Spot::lower)), with_drift), 0);
}

Symbol Medium::velocity(int axis) const {
    const auto over_faces = [&](auto flux) {
        const Symbol areas = term(metrics_.area(axis, Spot::lower)) + term(metrics_.area(axis, Spot::upper));
        return (flux(Spot::lower) + flux(Spot::upper)) / areas;
    };
    if (model_.streamfunction && axis < 2)
        return over_faces([&](Spot face) { return flux_of_streamfunction(axis, face); });
    const Symbol given = term(model_.velocity[axis]);
    if (!model_.is_discharge) return given;
    return over_faces([&](Spot face) { return given.at(axis, face); }) * term(metrics_.per_reference_volume()) /
           (term(model_.porosity) * breadth());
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
    return pores(of) * (term(of.diffusivity[axis]) + dispersion(axis, axis));
}

// For the diffusivity, two half cells are in series, which is exact where layers meet on a face; it is negative where
// either cell's is. Dispersion takes the plain mean, since fluid leaves a cell at whose centre it stands still.
Symbol Medium::face_conductivity(const Species& of, int axis) const {
    const Symbol length = term(metrics_.length(axis));
    const auto both = [&](Symbol value) { return value.at(axis, Spot::previous) + value; };
    Symbol diffusive = pores(of) * term(of.diffusivity[axis]), dispersive = pores(of) * dispersion(axis, axis);
    if (dispersive.depends(1U << axis)) dispersive = both(dispersive) / 2;
    if (diffusive.depends(1U << axis)) {
        const Symbol least = diffusive.at(axis, Spot::previous).apply(Op::min, diffusive);
        diffusive = (least < 0).select(least, both(length) / both(length / diffusive.apply(Op::abs)));
    }
    return diffusive + dispersive;
}

} // namespace sim
