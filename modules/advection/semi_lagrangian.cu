// Semi-Lagrangian advection (Staniforth and Côté 1991): a cell takes the value at the point that its centre came from,
// by cubic interpolation that is clipped to the cells around that point (Bermejo and Staniforth 1992). It is stable at
// any Courant number, and pays where a few small or fast cells would set the step. It does not keep mass: what it makes
// or loses is booked as `divergence`.
#include <sim/module/kernel.hpp>

namespace {

using sim::Beyond;
using sim::Cell;

/// A point as a cell and an offset from its centre, in cells.
template <class Real> struct Place {
    Cell cell;
    Real offset[3];

    /// The neighbours on the point's side along the axes whose bits are set.
    SIM_POINT Cell corner(unsigned bits) const {
        Cell at = cell;
        for (int axis = 0; axis < 3; ++axis)
            at = at.moved(axis, (bits >> axis & 1U) == 0 ? 0 : (offset[axis] < 0 ? -1 : 1));
        return at;
    }

    SIM_POINT Real weight(unsigned bits) const {
        Real product = 1;
        for (int axis = 0; axis < 3; ++axis)
            product *= (bits >> axis & 1U) != 0 ? fabs(offset[axis]) : 1 - fabs(offset[axis]);
        return product;
    }
};

/// Per step, in cells.
template <class Real> struct Motion {
    Real velocity[3] = {}, divergence = 0;
};

template <class Real> struct TraceBack {
    sim::KernelStep step;

    SIM_POINT unsigned corners() const { return 1U << step.domain.dimensions; }
    SIM_POINT bool is_fluid(Cell at) const { return step.geometry().kind_of(at) == Beyond::fluid; }

    /// Whether fluid joins a cell to one that touches it, by the axes in rising or in falling order.
    SIM_POINT bool joins(Cell from, Cell to) const {
        if (!is_fluid(to)) return false;
        if (step.pass.inputs.mask == nullptr) return true;
        return (is_fluid(from.with(0, to.x)) && is_fluid(to.with(2, from.z))) ||
               (is_fluid(from.with(2, to.z)) && is_fluid(to.with(0, from.x)));
    }

    /// Each component is linear between its own faces, so none crosses a wall.
    SIM_POINT Motion<Real> motion_at(const Place<Real>& place) const {
        Motion<Real> motion;
        Real total = 0, totals[3] = {};
        for (unsigned bits = 0; bits < corners(); ++bits) {
            if (bits != 0 && !is_fluid(place.corner(bits))) continue;
            const Cell at = step.domain.wrapped(place.corner(bits));
            const Real weight = place.weight(bits),
                       per_volume = weight * step.transport.inverse_volume.template load<Real>(at);
            total += weight;
            for (int axis = 0; axis < step.domain.dimensions; ++axis) {
                const Real lower = step.moved<Real>(axis, at), upper = step.moved<Real>(axis, at.moved(axis, 1));
                motion.divergence += per_volume * (upper - lower);
                if ((bits >> axis & 1U) != 0) continue;
                motion.velocity[axis] += per_volume * (lower + (Real(0.5) + place.offset[axis]) * (upper - lower));
                totals[axis] += weight;
            }
        }
        for (int axis = 0; axis < step.domain.dimensions; ++axis) motion.velocity[axis] /= totals[axis];
        motion.divergence /= total;
        return motion;
    }

    SIM_POINT static Place<Real> back(Place<Real> place, const Motion<Real>& motion, Real share) {
        for (int axis = 0; axis < 3; ++axis) {
            const Real offset = place.offset[axis] - share * motion.velocity[axis];
            const int cells = offset > Real(0.5) ? 1 : (offset < Real(-0.5) ? -1 : 0);
            place.cell = place.cell.moved(axis, cells);
            place.offset[axis] = sim::max(Real(-0.5), sim::min(offset - static_cast<Real>(cells), Real(0.5)));
        }
        return place;
    }

    /// NaN where the four cells along some axis are not all fluid.
    SIM_POINT Real cubic(const Place<Real>& place) const {
        const auto basis = [&](int axis, int k) {
            const Real f = fabs(place.offset[axis]), outer = f * (f - 1) / 6, inner = (f + 1) * (f - 2) / 2;
            return k == -1 ? outer * (2 - f) : (k == 0 ? inner * (f - 1) : (k == 1 ? -inner * f : outer * (f + 1)));
        };
        const Real own = step.read<Real>(place.cell);
        Real sum = 0;
        for (unsigned n = 0; n < corners() * corners(); ++n) {
            Cell at = place.cell;
            Real weight = 1;
            for (int axis = 0; axis < step.domain.dimensions; ++axis) {
                const int k = static_cast<int>(n >> 2 * axis & 3U) - 1;
                at = at.moved(axis, place.offset[axis] < 0 ? -k : k);
                weight *= basis(axis, k);
            }
            if (weight == 0) continue;
            if (!is_fluid(at)) return sim::not_a_number<Real>();
            sum += weight * (step.read<Real>(step.domain.wrapped(at)) - own);
        }
        return own + sum;
    }

    /// Linear among the fluid cells, where land or a side is too near for a cubic.
    SIM_POINT Real value_at(const Place<Real>& place) const {
        const Real own = step.read<Real>(place.cell);
        Real rise = 0, total = 0, least = own, most = own;
        for (unsigned bits = 0; bits < corners(); ++bits) {
            if (place.weight(bits) == 0 || !joins(place.cell, place.corner(bits))) continue;
            const Real value = step.read<Real>(step.domain.wrapped(place.corner(bits)));
            rise += place.weight(bits) * (value - own);
            total += place.weight(bits);
            least = sim::min(least, value);
            most = sim::max(most, value);
        }
        const Real smooth = cubic(place);
        return sim::max(least, sim::min(sim::is_fluid(smooth) ? smooth : own + rise / total, most));
    }

    /// What flows in through the side that lies between two cells; NaN where nothing does.
    SIM_POINT Real inflow(Cell from, Cell to) const {
        for (int axis = 0; axis < step.domain.dimensions; ++axis) {
            const int end = to[axis] > from[axis] ? 1 : 0;
            if (to[axis] == from[axis] || step.geometry().beyond(from, axis, end) != Beyond::side) continue;
            const Real volume = static_cast<Real>(1 - 2 * end) * step.moved<Real>(axis, from.moved(axis, end));
            if (volume > 0) return step.carried_in(from, axis, end, step.read<Real>(from)) / volume;
        }
        return sim::not_a_number<Real>();
    }

    /// By the midpoint rule, at most a cell at a time. A stride that would end on land is halved.
    SIM_POINT Real arriving(Cell at) const {
        Place<Real> place{at, {}};
        Real spread = 0, caution = 1, value = sim::not_a_number<Real>();
        for (double left = 1; left > 0 && caution > Real(0.01) && !sim::is_fluid(value);) {
            Motion<Real> motion = motion_at(place);
            const Real speed =
                sim::max(fabs(motion.velocity[0]), sim::max(fabs(motion.velocity[1]), fabs(motion.velocity[2])));
            const Real haste = sim::max(speed / Real(0.8), 4 * fabs(motion.divergence));
            const double stride = haste * left > caution ? caution / haste : left;
            if (const Place<Real> middle = back(place, motion, static_cast<Real>(stride / 2));
                joins(place.cell, middle.cell))
                motion = motion_at(middle);
            const Place<Real> next = back(place, motion, static_cast<Real>(stride));
            if (joins(place.cell, next.cell)) {
                spread += static_cast<Real>(stride) * motion.divergence;
                place = next;
                place.cell = step.domain.wrapped(next.cell);
                left -= stride;
                caution = 1;
            } else {
                value = inflow(place.cell, next.cell);
                if (sim::is_fluid(value)) spread += static_cast<Real>(stride / 2) * motion.divergence;
                caution /= 2;
            }
        }
        if (!sim::is_fluid(value)) value = value_at(place);
        return step.pass.advective ? value : value * exp(-spread);
    }

    SIM_POINT void operator()(const sim::Pass& /*pass*/, int /*species*/, Cell at, sim::Entries& entries) const {
        const Real before = step.read<Real>(at);
        const Real after = sim::is_fluid(before) ? arriving(at) : before;
        step.write(at, after);
        if (!sim::is_fluid(before)) return;
        entries.divergence += static_cast<double>(after - before) * step.transport.volume.template load<Real>(at);
        for (int face = 0; face < 2 * step.domain.dimensions; ++face) {
            if (step.geometry().beyond(at, face / 2, face % 2) != Beyond::side) continue;
            const Real entered = step.carried_in(at, face / 2, face % 2, (before + after) / 2);
            entries.crossed.add(entered);
            entries.divergence -= entered;
        }
    }
};

} // namespace

struct SemiLagrangian {
    static constexpr sim::Supports supports = sim::Supports::everything();
    static constexpr sim::Needs needs{.scratch = 0};
    static constexpr double stability = sim::infinity;
    static constexpr bool keeps_bounds = true;

    template <class Real> static void launch(const sim::KernelStep& step) {
        step.launch_booking(TraceBack<Real>{step});
    }
};

SIM_ADVECTION_KERNEL_MODULE(semi_lagrangian, SemiLagrangian, "any Courant number; does not keep mass");
