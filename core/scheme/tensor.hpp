// The cross terms of the dispersion tensor D,
//
//     ∂c/∂t = Σ ∂/∂x_i (D_ij ∂c/∂x_j)   for i ≠ j,
//
// which are added after an explicit step of the diagonal terms. The fluxes are computed at the centres and averaged to
// the faces, which keeps the operator symmetric. They could create new extrema, so they are limited as in
// flux-corrected transport (Zalesak 1979). No cross flux passes into land or through a side of the grid.
#pragma once

#include "core/scheme/pass.hpp"

namespace sim {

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

    SIM_POINT void find_drive() const {
        const Tensor& tensor = step_.tensor;
        const Real c = read(step_.before);
        Real gradient[3] = {};
        each_face([&](int axis, int end, Cell by) {
            const Real other = read(step_.before, by);
            const Real rise =
                (end == 0 ? c - other : other - c) * tensor.per_distance[axis].load<Real>(at_.moved(axis, end));
            gradient[axis] += is_fluid(other) ? rise / 2 : 0;
        });
        Real cross[3];
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            cross[axis] = tensor.cross[axis].origin != nullptr ? tensor.cross[axis].load<Real>(at_) : 0;
        SIM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const int next = (axis + 1) % 3, last = (axis + 2) % 3;
            const Real sum = cross[last] * gradient[next] + cross[next] * gradient[last];
            if (axis < axes()) of(step_.drive[axis]) = is_fluid(c) ? sum : c;
        }
    }

    SIM_POINT void find_limits() const {
        const Real c = read(step_.after);
        Real least = c, most = c, gained = 0, lost = 0;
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
                least = near < least ? near : least;
                most = near > most ? near : most;
            }
        }
        each_flux([&](Real mass, Cell /*by*/) {
            gained += mass > 0 ? mass : 0;
            lost -= mass < 0 ? mass : 0;
        });
        const Real size = step_.volume.load<Real>(at_) * Real(0.999); // the margin keeps round-off within the bounds
        const auto share_of = [](Real room, Real wanted) { return wanted > room ? room / wanted : Real(1); };
        of(step_.may_gain) = share_of(size * (most - c), gained);
        of(step_.may_lose) = share_of(size * (c - least), lost);
    }

    SIM_POINT void apply() const {
        const bool is_limited = step_.may_gain.origin != nullptr;
        const auto factor = [&](const Array& array, Cell by) { return is_limited ? of(array, by) : Real(1); };
        const Real c = read(step_.after), may_gain = factor(step_.may_gain, {}), may_lose = factor(step_.may_lose, {});
        Real gain = 0;
        each_flux([&](Real mass, Cell by) {
            const Real entering = min(may_gain, factor(step_.may_lose, by)),
                       leaving = min(may_lose, factor(step_.may_gain, by));
            mass *= mass > 0 ? entering : leaving;
            gain += is_fluid(mass) ? mass : 0;
        });
        step_.after.write<Real, Textured>(at_, fma(gain, step_.inverse_volume.load<Real>(at_), c));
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

    /// Calls `visit(axis, end, way to the neighbour)` for each face.
    template <class Visit> SIM_POINT void each_face(Visit visit) const {
        SIM_UNROLL
        for (int face = 0; face < 6; ++face)
            if (face / 2 < axes()) visit(face / 2, face % 2, Cell{0, 0, 0}.with(face / 2, 2 * (face % 2) - 1));
    }

    /// Calls `visit(mass that enters, way to the neighbour)` for each face. The mass is NaN unless both cells are
    /// fluid.
    template <class Visit> SIM_POINT void each_flux(Visit visit) const {
        const auto half_step = static_cast<Real>(step_.clock.step() * step_.share / 2);
        each_face([&](int axis, int end, Cell by) {
            const Real both = of(step_.drive[axis]) + of(step_.drive[axis], by);
            const Real mass = half_step * step_.tensor.area[axis].load<Real>(at_.moved(axis, end)) * both;
            visit(end == 0 ? -mass : mass, by);
        });
    }

    const CrossStep& step_;
    Cell at_;
    Index here_;
};

} // namespace sim
