// Stability limits on the time step, and the correction of the flow for its divergence. Each limit is the longest step
// in which no cell gives away more than it holds, and is returned as a rate, 1 / dt.
#pragma once

#include "core/scheme/boundary_conditions/wall_fluxes.hpp"

namespace sim {

/// Volumes per second through the faces, with their divergence per unit volume at the centres.
struct Discharge {
    Domain domain;
    Array faces[3];   ///< null along an axis with no flow
    Array divergence; ///< null if the flow is divergence-free

    template <class Real> SIM_POINT double at_face(int axis, Cell face) const {
        return faces[axis].origin != nullptr ? faces[axis].load<Real>(face) : 0.0;
    }

    template <class Real> SIM_POINT double net_outflow(Cell at) const {
        double sum = 0;
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis) sum += at_face<Real>(axis, at.moved(axis, 1)) - at_face<Real>(axis, at);
        return sum;
    }

    /// Returns the divergence averaged to a face, but no more than that of the upwind cell, through which the fluid has
    /// come. On a side of the grid it is that of the cell, except that it is 0 for inflow, which has its prescribed
    /// value as it crosses and has not been diluted yet.
    template <class Real> SIM_POINT double face_divergence(int axis, Cell face) const {
        if (divergence.origin == nullptr) return 0;
        const int index = face[axis], last = domain.cells[axis] - 1;
        const double discharge = at_face<Real>(axis, face);
        const auto of_cell = [&](int which) {
            return static_cast<double>(divergence.load<Real>(face.with(axis, which)));
        };
        const auto between = [&](double below, double above) {
            return point::minmod((below + above) / 2, discharge > 0 ? below : above);
        };
        if (index > 0 && index <= last) return between(of_cell(index - 1), of_cell(index));
        if (domain.wraps(axis))
            return between(of_cell(domain.folded(axis, index - 1)), of_cell(domain.folded(axis, index)));
        return (index == 0 ? 1 : -1) * discharge > 0 ? 0 : of_cell(index == 0 ? 0 : last);
    }
};

/// Returns the volume that crosses a face in a step. Diverging fluid expands on its way to the face, for half a step on
/// average. Without the factor for this, the sweeps are only first-order accurate in a divergent flow.
SIM_POINT double volume_in_step(double discharge, double divergence, double step) {
    return step * discharge * (1 - step / 2 * divergence);
}

/// The volume drawn from a cell, as a polynomial in the step: linear × dt + square × dt².
struct Drawn {
    double linear = 0, square = 0;

    SIM_POINT Drawn operator+(const Drawn& other) const { return {linear + other.linear, square + other.square}; }
    /// Returns 1 / dt for the step that draws the cell's whole volume. A negative `square` is ignored, which keeps dt ×
    /// divergence ≤ 1.
    SIM_POINT double rate(double inverse_volume) const {
        const double half = linear * inverse_volume / 2;
        return half + (square > 0 ? sqrt(half * half + square * inverse_volume) : fabs(half));
    }
};

/// The Courant limit. Returns 1 / dt for the longest step in which no sweep takes more than the cell's pseudo-volume,
/// in either order of the sweeps. A separate limit for each axis would let cells beside a coast go negative.
template <class Real> SIM_POINT double advection_rate(const Discharge& flow, Cell at, double inverse_volume) {
    Drawn leaving[3], net[3];
    bool are_finite = true;
    SIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        if (flow.faces[axis].origin == nullptr) continue;
        SIM_UNROLL
        for (int end = 0; end < 2; ++end) {
            const Cell face = at.moved(axis, end);
            const double outward = (end == 0 ? -1 : 1) * flow.at_face<Real>(axis, face);
            are_finite &= is_finite(outward);
            const Drawn drawn{outward, -outward * flow.face_divergence<Real>(axis, face) / 2};
            net[axis] = net[axis] + drawn;
            if (outward > 0) leaving[axis] = leaving[axis] + drawn;
        }
    }
    const Drawn sweeps[] = {leaving[0], net[0] + leaving[1], net[0] + net[1] + leaving[2],
                            leaving[2], net[2] + leaving[1], net[2] + net[1] + leaving[0]};
    double fastest = 0;
    for (const Drawn& drawn : sweeps) fastest = point::max(drawn.rate(inverse_volume), fastest);
    return are_finite ? fastest : infinity;
}

/// The Courant limit in layers, where the remap takes any flow between them. A flow `of_the_fluid` may still not draw
/// more from a cell than it holds, as a well would make it do.
template <class Real>
SIM_POINT double advection_rate_in_layers(const Discharge& flow, Cell at, double inverse_volume, bool of_the_fluid) {
    Discharge horizontal = flow;
    horizontal.faces[2] = {};
    const double net = flow.net_outflow<Real>(at);
    if (!is_finite(net)) return infinity;
    const double through_the_top = at.z + 1 == flow.domain.cells.z ? flow.at_face<Real>(2, at.moved(2, 1)) : 0;
    return point::max(advection_rate<Real>(horizontal, at, inverse_volume) +
                          point::max(through_the_top, 0.0) * inverse_volume,
                      of_the_fluid ? net * inverse_volume : 0);
}

/// Returns the largest conductance of a cell's face that lies on a side of the grid or against land.
template <class Real>
SIM_POINT double largest_exchange(const Geometry& cells, const Transport& transport, Cell at, int axis, int end) {
    const WallFlux* wall_flux = wall_flux_of(cells, transport, at, axis, end);
    if (wall_flux != nullptr && wall_flux->deposition.origin != nullptr) return wall_flux->deposition.load<Real>(at);
    const BoundaryCondition& side = wall_flux != nullptr ? wall_flux->side : transport.sides[axis][end];
    const bool applies = wall_flux != nullptr || cells.beyond(at, axis, end) == Beyond::side;
    return applies && side.condition == BoundaryKind::fixed ? side.most_exchange.load<Real>(at) : 0;
}

/// The limit of explicit diffusion. Returns 1 / dt for the step in which a fluid cell exchanges its whole volume, or
/// infinity if a coefficient is negative or NaN.
template <class Real> SIM_POINT double diffusion_rate(const Geometry& cells, const Transport& transport, Cell at) {
    double sum = 0;
    for (int axis = 0; axis < cells.domain.dimensions; ++axis)
        for (int end = 0; end < 2; ++end) {
            const double conductance = cells.beyond(at, axis, end) == Beyond::fluid
                                           ? transport.conductance[axis].load<Real>(at.moved(axis, end))
                                           : largest_exchange<Real>(cells, transport, at, axis, end);
            if (!(conductance >= 0)) return infinity;
            sum += conductance;
        }
    return sum * cells.inverse_volume.load<Real>(at);
}

} // namespace sim
