// Advection along one axis (a sweep), in flux form and in a single step. With U the volume that crosses a face in the
// step and F = U c_face the mass that it carries,
//
//     V' = V + U_lower - U_upper,        c' = (c V + F_lower - F_upper) / V'.
//
// A sweep moves fluid as well as mass, so between sweeps a cell holds a pseudo-volume V that differs from its true
// volume. This keeps a uniform field uniform through every sweep (Easter 1993). In the flux form, the last sweep takes
// the true volume for V', which conserves mass. The advective form keeps the pseudo-volume, which preserves the
// concentration instead.
#pragma once

#include "core/scheme/pass.hpp"
#include "core/scheme/reciprocal.hpp"
#include "core/scheme/stencil.hpp"

namespace sim {

template <class Real> SIM_POINT Real blended(Real start, Real end, Real blend) {
    return fma(blend, end - start, start);
}

/// Returns the volume U that crosses a face in this step, positive along the axis.
template <class Real> SIM_POINT Real moved_volume(const Flow& flow, int axis, Cell face, Real blend) {
    const Real start = flow.start[axis].load<Real>(face);
    return flow.end[axis].origin != nullptr ? blended(start, flow.end[axis].load<Real>(face), blend) : start;
}

/// A cell's pseudo-volume V, with its reciprocal.
template <class Real> struct PseudoVolume {
    Real volume, inverse;
};

/// Returns the pseudo-volume V' after a sweep. If the sweep empties the cell, at a Courant number of 1, the reciprocal
/// is set to 0 so that the cell keeps its value.
template <class Real>
SIM_POINT PseudoVolume<Real> pseudo_volume_after(Real before, Real moved_lower, Real moved_upper) {
    constexpr Real round_off = sizeof(Real) == 4 ? 1e-6 : 2e-15;
    const Real after = before + (moved_lower - moved_upper);
    const Real inverse = reciprocal(after);
    return {after, after > round_off * fabs(before) ? inverse : Real(0)};
}

/// Returns the mass F that crosses a face between two fluid cells in this step. The Courant number is the moved volume
/// divided by the pseudo-volume of the upwind cell.
template <class Method, class Real>
SIM_POINT Real upwind_flux(const Stencil<Real>& c, Real moved, Real inverse_upwind, const double* keys) {
    return moved * Method::at_face(c, fabs(moved) * inverse_upwind, keys);
}

/// The same for any face, with the values around it in the order of the axis.
template <class Method, bool Edges, class Real>
SIM_POINT Real advective_flux(const Real (&line)[2 * Method::radius], Real moved, Real inverse_below,
                              Real inverse_above, const double* keys) {
    constexpr int radius = Method::radius;
    const bool forward = moved >= 0;
    const Real flux = upwind_flux<Method>(stencil_of<radius, Edges>(line, forward), moved,
                                          forward ? inverse_below : inverse_above, keys);
    return between_fluid<Edges>(line[radius - 1], line[radius], flux);
}

/// Whether a sweep divides a cell's mass by its true volume instead of its pseudo-volume.
SIM_POINT constexpr bool ends_in_true_volume(bool is_last_sweep, bool advective) { return is_last_sweep && !advective; }

/// Returns c' of the equation above, where `before` is V and `target` is V'.
template <class Real>
SIM_POINT Real swept(Real c, Real flux_lower, Real flux_upper, Real before, PseudoVolume<Real> target) {
    return fma(fma(-c, target.volume - before, flux_lower - flux_upper), target.inverse, c);
}

/// Returns the mass that the advective form creates in a cell by treating its last pseudo-volume `held` as the true
/// one.
template <class Real> SIM_POINT Real divergence_gain(Real c, Real held, Real volume) { return c * (volume - held); }

/// Returns `divergence_gain` in the fluid and 0 on land. Without `Edges` the cell is known to be fluid.
template <bool Edges, class Real> SIM_POINT Real divergence_gain_in_fluid(Real c, Real held, Real volume) {
    return !Edges || is_fluid(c) ? divergence_gain(c, held, volume) : Real(0);
}

} // namespace sim
