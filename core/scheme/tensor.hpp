// The cross terms of the dispersion tensor D,
//
//     ∂c/∂t = Σ ∂/∂x_i (D_ij ∂c/∂x_j)   for i ≠ j,
//
// which are added after an explicit step of the diagonal terms. The fluxes are computed at the centres and averaged to
// the faces, which keeps the operator symmetric. They could create new extrema, so they are limited as in
// flux-corrected transport (Zalesak 1979). No cross flux passes into land or through a side of the grid.
#pragma once

#include "core/scheme/diffuse.hpp"
#include "core/scheme/reciprocal.hpp"

namespace sim {

// Without `Edges`, a function takes it that no land and no side is near.

/// Returns what a face adds to the gradient in each of the two cells beside it.
template <bool Edges = true, class Real> SIM_POINT Real half_slope(Real below, Real above, Real per_distance) {
    const Real half = (above - below) * (per_distance / 2);
    return !Edges || is_fluid(half) ? half : 0;
}

/// Returns Σ D_ij ∂c/∂x_j for the axis i in a cell of value `c`, or NaN on land. `cross` is indexed as in `Tensor`.
template <class Real> SIM_POINT Real drive_along(int axis, const Real (&cross)[3], const Real (&gradient)[3], Real c) {
    const int next = (axis + 1) % 3, last = (axis + 2) % 3;
    const Real sum = fma(cross[last], gradient[next], cross[next] * gradient[last]);
    return fma(c, Real(0), sum); // a condition would keep the CPU's loop from being vectorised
}

/// Returns the mass that would cross a face against the axis, if it were not limited.
template <bool Edges = true, class Real>
SIM_POINT Real cross_mass(Real half_step, Real area, Real drive_below, Real drive_above) {
    const Real both = drive_below + drive_above;
    return !Edges || is_fluid(both) ? half_step * area * both : 0;
}

/// The range of the fluid's values around a cell.
template <class Real> struct Bounds {
    Real least = static_cast<Real>(infinity), most = static_cast<Real>(-infinity);

    SIM_POINT void take(Real low, Real high) {
        least = low < least ? low : least;
        most = high > most ? high : most;
    }
};

/// Zalesak's limiting factors R+ and R- of a cell.
template <class Real> struct Allowance {
    Real may_gain = 1, may_lose = 1;
};

/// Twice the masses that the faces of a cell would bring and take.
template <class Real> struct Turnover {
    Real gained = -Real(0), lost = -Real(0); // a compiler may leave out the addition of a negative zero

    SIM_POINT void take(Real mass_lower, Real mass_upper) {
        const Real moved = fabs(mass_lower), next = fabs(mass_upper);
        gained += (moved - mass_lower) + (next + mass_upper);
        lost += (moved + mass_lower) + (next - mass_upper);
    }

    /// `c` is the value after the diagonal terms, and `bounds` are those from before them.
    SIM_POINT Allowance<Real> allowance(Real c, Bounds<Real> bounds, Real volume) const {
        const Real size = volume * Real(2 * 0.999); // the margin keeps round-off within the bounds
        const auto share_of = [](Real room, Real wanted) {
            const Real share = room * reciprocal(wanted + least_normal<Real>);
            return wanted > room ? share : Real(1);
        };
        bounds.take(c, c);
        return {share_of(size * (bounds.most - c), gained), share_of(size * (c - bounds.least), lost)};
    }
};

/// Returns as much of a `cross_mass` as both cells allow.
template <bool Edges = true, class Real>
SIM_POINT Real limited_mass(Real mass, Allowance<Real> below, Allowance<Real> above) {
    const Real receives = mass > 0 ? below.may_gain : above.may_gain,
               gives = mass > 0 ? above.may_lose : below.may_lose;
    return Edges && mass == 0 ? mass
                              : mass * (receives < gives ? receives : gives); // beyond a side, the factors are NaN
}

struct Tensor {
    Array cross[3];        ///< D_ij, indexed by the third axis; null if it is zero
    Product area[3];       ///< of the lower faces
    Array per_distance[3]; ///< one over the distance between the centres beside each lower face
};

/// The arguments for adding the cross terms to one species' step from `before` to `after`. The stores hold NaN on land
/// and outside the grid, as the state does.
struct CrossStep {
    Tensor tensor;
    Product volume, inverse_volume;
    int dimensions;
    Clock clock;
    double share;
    Store before, after;
    Array drive[3];           ///< Σ D_ij ∂c/∂x_j at the centres, for each axis i
    Array may_gain, may_lose; ///< Zalesak's limiting factors R+ and R-; null if the fluxes are not limited
};

/// The three launches of such a step, in one cell: `find_drive`, `find_limits` and `apply`. `Axes` is how many axes
/// diffuse, or 0 if that is left to `CrossStep::dimensions`, which keeps a GPU from loading the neighbours all at once.
template <class Real, int Axes, bool Textured> class CrossCell {
public:
    SIM_POINT CrossCell(const CrossStep& step, Cell at) : step_(step), at_(at), here_(offset_of(at)) {}

    template <bool MayLackTerms = true> SIM_POINT void find_drive() const {
        const Tensor& tensor = step_.tensor;
        const Real c = read(step_.before);
        Real gradient[3] = {}, cross[3];
        each_axis([&](int axis, Cell below, Cell above) {
            const Array& per_distance = tensor.per_distance[axis];
            gradient[axis] = half_slope(read(step_.before, below), c, per_distance.load<Real>(at_)) +
                             half_slope(c, read(step_.before, above), per_distance.load<Real>(at_.moved(axis, 1)));
        });
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            cross[axis] =
                !MayLackTerms || tensor.cross[axis].origin != nullptr ? tensor.cross[axis].load<Real>(at_) : 0;
        each_axis([&](int axis, Cell, Cell) { of(step_.drive[axis]) = drive_along(axis, cross, gradient, c); });
    }

    SIM_POINT void find_limits() const {
        Bounds<Real> bounds;
        SIM_UNROLL
        for (int z = -1; z <= 1; ++z) {
            if (z != 0 && axes() < 3) continue;
#ifdef __CUDACC__
            SIM_UNROLL
#else // the CPU vectorises across cells only if this loop is gone
#pragma GCC unroll 9
#endif
            for (int n = 0; n < 9; ++n) {
                const Real near = read(step_.before, {n % 3 - 1, n / 3 - 1, z});
                bounds.take(near, near);
            }
        }
        Turnover<Real> turnover;
        each_axis([&](int axis, Cell below, Cell above) { turnover.take(mass(axis, 0, below), mass(axis, 1, above)); });
        const Allowance<Real> own = turnover.allowance(read(step_.after), bounds, step_.volume.load<Real>(at_));
        of(step_.may_gain) = own.may_gain;
        of(step_.may_lose) = own.may_lose;
    }

    SIM_POINT void apply() const {
        const auto allowance = [&](Cell by) {
            if (step_.may_gain.origin == nullptr) return Allowance<Real>{};
            return Allowance<Real>{of(step_.may_gain, by), of(step_.may_lose, by)};
        };
        const Allowance<Real> own = allowance({0, 0, 0});
        Real gain = 0;
        each_axis([&](int axis, Cell below, Cell above) {
            gain = net_gain(axis, gain, limited_mass(mass(axis, 1, above), own, allowance(above)),
                            limited_mass(mass(axis, 0, below), allowance(below), own));
        });
        step_.after.write<Real, Textured>(at_, diffused(read(step_.after), gain, step_.inverse_volume.load<Real>(at_)));
    }

private:
    SIM_POINT int axes() const { return Axes > 0 ? Axes : step_.dimensions; }

    // The work arrays are laid out alike, and so is a state in linear memory. One offset serves them all.
    SIM_POINT Index offset_of(Cell at) const {
        return at.x + Index{at.y} * step_.drive[0].stride[1] + Index{at.z} * step_.drive[0].stride[2];
    }
    SIM_POINT Real& of(const Array& array, Cell by = {0, 0, 0}) const {
        return static_cast<Real*>(array.origin)[here_ + offset_of(by)];
    }
    SIM_POINT Real read(const Store& store, Cell by = {0, 0, 0}) const {
        return Textured ? store.read<Real, Textured>({at_.x + by.x, at_.y + by.y, at_.z + by.z}) : of(store.array, by);
    }

    /// Calls `visit(axis, way to the neighbour below, way to that above)`.
    template <class Visit> SIM_POINT void each_axis(Visit visit) const {
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            if (axis < axes()) visit(axis, Cell{0, 0, 0}.with(axis, -1), Cell{0, 0, 0}.with(axis, 1));
    }

    SIM_POINT Real mass(int axis, int end, Cell by) const {
        return cross_mass(static_cast<Real>(step_.clock.step() * step_.share / 2),
                          step_.tensor.area[axis].load<Real>(at_.moved(axis, end)), of(step_.drive[axis]),
                          of(step_.drive[axis], by));
    }

    const CrossStep& step_;
    Cell at_;
    Index here_;
};

} // namespace sim
