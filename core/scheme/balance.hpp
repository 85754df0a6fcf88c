// The balance stage, which follows the sweeps. It accounts for the fluid that the sweeps do not move: wells, flow
// through the bed and the shore, upwelling and sinking, and a change of the cell's volume.
//
// Fluid that enters through a well or a boundary face fills the room that the sweeps have left. Fluid that leaves
// carries the cell's new value, as in a backward Euler step. A cell therefore stays between the values that flow into
// it, however long the step is.
#pragma once

#include "core/scheme/boundary_conditions/wall_fluxes.hpp"

namespace sim {

/// The share of a well's flow that goes to one cell.
struct Inlet {
    int well;
    double share;
};

/// A well's flow and concentration for one species.
struct WellArrays {
    Array flow, concentration;
};

/// The cells that have a well, or a `WallFlux` face that the flow crosses.
struct Openings : CellList {
    const int* first_inlet; ///< where each cell's entries begin in `inlets`, followed by their total number
    const Inlet* inlets;
    const WellArrays* wells; ///< [well][species]

    /// Returns a cell's index in the list, or -1 if it is absent. The list is sorted in storage order.
    SIM_POINT int find(const Domain& domain, Cell at) const {
        const Index wanted = domain.whole().rank(at);
        int first = 0;
        for (int last = count; first < last;) {
            const int middle = first + (last - first) / 2;
            if (domain.whole().rank(cells[middle]) < wanted)
                first = middle + 1;
            else
                last = middle;
        }
        return first < count && cells[first] == at ? first : -1;
    }
};

/// A cell's mark holds its place among the `Openings`, which may be -1, and whether it has a diffusive wall flux. The
/// mark of a cell with neither is 0.
SIM_POINT constexpr int mark_of(int opening, bool diffusive) { return 2 * (opening + 1) + (diffusive ? 1 : 0); }
SIM_POINT constexpr int opening_of(int mark) { return mark / 2 - 1; }
SIM_POINT constexpr bool has_a_diffusive_flux(int mark) { return mark % 2 != 0; }

/// Calls `visit(volume per second, concentration)` for each well in the n-th opening.
template <class Real, class Visit>
SIM_POINT void each_well(const Pass& pass, const Openings& openings, int n, int species, Visit visit) {
    SIM_UNROLLED_BY(1)
    for (int inlet = openings.first_inlet[n]; inlet < openings.first_inlet[n + 1]; ++inlet) {
        const WellArrays& well = openings.wells[Index{openings.inlets[inlet].well} * pass.species + species];
        visit(openings.inlets[inlet].share * well.flow.load<Real>(openings.cells[n]),
              well.concentration.load<Real>(openings.cells[n]));
    }
}

/// Returns the net volume per second that wells and boundary faces bring to the n-th opening.
template <class Real>
SIM_POINT double fluid_brought(const Pass& pass, const Openings& openings, int n, int species,
                               const CellBoundary<Real>& boundary) {
    double sum = 0;
    each_well<Real>(pass, openings, n, species, [&](double flow, double /*concentration*/) { sum += flow; });
    each_face(boundary.wall_flux_faces(), [&](int axis, int end) {
        sum -= discharge_at<Real>(boundary.wall_flux(axis, end)->fluid_outward, openings.cells[n]);
    });
    return sum;
}

template <class Real> SIM_POINT double fluid_brought(const Pass& pass, const Openings& openings, int n, int species) {
    return fluid_brought(pass, openings, n, species, CellBoundary<Real>(pass, species, openings.cells[n]));
}

/// Returns the pseudo-volume that a flow leaves in a cell after all the sweeps of a step.
template <class Real> SIM_POINT double volume_after_sweeps(const Pass& pass, const Flow& flow, Cell at, Real volume) {
    const auto blend = static_cast<Real>(pass.clock.blend());
    Real moved[3][2]; // all are loaded before any is needed
    SIM_UNROLL
    for (int face = 0; face < 6; ++face) {
        const int axis = face / 2, end = face % 2;
        moved[axis][end] =
            flow.start[axis].origin == nullptr ? 0 : moved_volume(flow, axis, at.moved(axis, end), blend);
    }
    SIM_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        volume = pseudo_volume_after(volume, pass.mirrored ? moved[2 - axis][0] : moved[axis][0],
                                     pass.mirrored ? moved[2 - axis][1] : moved[axis][1])
                     .volume;
    return volume;
}

/// Returns the volume that the vertical remap carries upwards through a face in this step.
template <class Real> SIM_POINT double remapped_volume(const Pass& pass, const Flow& flow, Cell face) {
    if (flow.remapped[0].origin == nullptr || face.z == pass.domain.cells.z) return 0;
    const Real start = flow.remapped[0].load<Real>(face);
    if (flow.remapped[1].origin == nullptr) return start;
    return blended(start, flow.remapped[1].load<Real>(face), static_cast<Real>(pass.clock.blend()));
}

/// Returns the pseudo-volume after all the advection of a step, which in layers includes the remap.
template <class Real> SIM_POINT double swept_volume(const Pass& pass, const Flow& flow, Cell at, Real volume) {
    return volume_after_sweeps(pass, flow, at, volume) +
           (remapped_volume<Real>(pass, flow, at) - remapped_volume<Real>(pass, flow, at.moved(2, 1)));
}

/// Where the flow leads away from a wall, the advective form replaces the missing fluid at the cell's own value. Mass
/// that a drift piles against that wall would then be duplicated in every step. To prevent this, the volume that drifts
/// towards the wall is set against the volume `lacking` that would be replaced. Returns the volume that cancels.
template <class Real>
SIM_POINT double cancelled_volume(const Pass& pass, int species, const Flow& carrier, Cell at, double lacking) {
    const Transport& transport = pass.transport[species];
    if (!transport.drifts || lacking <= 0) return 0;
    const Geometry cells = geometry_of(pass, species);
    const auto blend = static_cast<Real>(pass.clock.blend());
    double piled = 0;
    SIM_UNROLLED_BY(1)
    for (int face = 0; face < 2 * pass.sweep_count; ++face) {
        const int axis = pass.sweep_axes[face / 2], end = face % 2;
        const Beyond beyond = cells.beyond(at, axis, end);
        const WallFlux* wall_flux = wall_flux_of(cells, transport, at, axis, end);
        if (beyond == Beyond::fluid || (wall_flux != nullptr && wall_flux->deposition.origin == nullptr) ||
            (beyond == Beyond::side && transport.sides[axis][end].condition != BoundaryKind::wall))
            continue;
        const Cell across = at.moved(axis, 1 - end);
        const double drifted =
            moved_volume(transport.flow, axis, across, blend) - moved_volume(carrier, axis, across, blend);
        piled += max(end == 0 ? -drifted : drifted, 0.0);
    }
    return min(piled, lacking);
}

/// Makes a drift conserve mass under the advective form. The cell's mass is divided by the pseudo-volume that
/// `carrier`, the flow without the drift, leaves.
template <class Real>
SIM_POINT void keep_mass_of_drift(const Pass& pass, int species, const Flow& carrier, Cell at, Entries& entries) {
    const Transport& transport = pass.transport[species];
    const double c = pass.from[species].read<Real>(at);
    const Real volume = transport.volume.load<Real>(at);
    const double held = swept_volume(pass, transport.flow, at, volume), left = swept_volume(pass, carrier, at, volume);
    const double fluid = left + cancelled_volume<Real>(pass, species, carrier, at, volume - left);
    if (!is_fluid(c) || fluid <= 1e-6 * volume) return;
    const double spread = c * max(held, 0.0) / fluid;
    pass.from[species].write(at, static_cast<Real>(spread));
    entries.divergence += divergence_gain<double>(spread, fluid, volume) - divergence_gain<double>(c, held, volume);
}

/// Returns the weight of the old value in the time mean of a stirred tank whose volume is replaced `turnover` times.
SIM_POINT double share_of_old(double turnover) {
    return turnover < 1e-4 ? 0.5 - turnover / 12 : 1 / turnover - 1 / expm1(turnover);
}

/// How to treat the difference between a cell's true volume and the fluid that a step has left in it.
enum class Closure : unsigned char {
    none,      ///< the cell keeps its mass, so its value changes
    balanced,  ///< the flow leaves no difference, unless a well has run its cell dry and so pumps less
    exchange,  ///< a surplus sinks with the cell's value, and a deficit wells up with the background value
    advective, ///< fluid is added or removed at the cell's value
};

/// The fluid that carries one species.
struct Fluid {
    Flow carrier; ///< the species' flow without its drift
    Closure closure;
    Product earlier_volume; ///< the volume at the start of the step, by which the sweeps have divided the mass
    Array background;
    /// The share of each cell's volume that the carrier takes away in a step, at both ends of the blend. These are null
    /// if they are not stored, and the second also if the flow is steady.
    Array drained[2];
};

/// The fluid that a closure adds to a cell or takes from it.
struct MadeUp {
    double brought = 0; ///< the mass that is added
    double removed = 0; ///< the volume that is removed at the cell's new value; negative if it is added

    template <class Real> SIM_POINT static MadeUp of(const Fluid& fluid, Cell at, double lacking) {
        if (fluid.closure < Closure::exchange) return {};
        if (fluid.closure == Closure::advective || lacking <= 0) return {0, -lacking};
        return {lacking * fluid.background.load<Real>(at), 0};
    }

    SIM_POINT void book(Closure closure, double c, Entries& entries) const {
        entries.upwelling += brought;
        if (closure == Closure::advective)
            entries.divergence -= removed * c;
        else
            entries.sinking += removed * c;
    }
};

/// Runs the balance stage in a cell that is not among the `Openings`.
template <class Real>
SIM_POINT void close_cell(const Pass& pass, int species, const Fluid& fluid, Cell at, Entries& entries) {
    const auto stored = [&](int end) { return fluid.drained[end].origin != nullptr; };
    const Real first = stored(0) ? fluid.drained[0].load<Real>(at) : 0,
               last = stored(1) ? fluid.drained[1].load<Real>(at) : 0;
    const double c = pass.from[species].read<Real>(at);
    const Real before = fluid.earlier_volume.load<Real>(at), volume = pass.transport[species].volume.load<Real>(at);
    const Real drained = stored(1) ? blended(first, last, static_cast<Real>(pass.clock.blend())) : first;
    double lacking = 0;
    if (fluid.closure >= Closure::exchange) // either way, what is left is rounded as the sweeps' volumes are
        lacking = volume - (stored(0) ? fma(-drained, volume, volume) : swept_volume(pass, fluid.carrier, at, before));
    if (!is_fluid(c) || (lacking == 0 && before == volume)) return;

    const MadeUp made_up = MadeUp::of<Real>(fluid, at, lacking);
    const double room = volume + made_up.removed;
    const double result = room > 1e-9 * volume ? (c * before + made_up.brought) / room : c;
    if (!is_finite(result)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
    pass.from[species].write(at, static_cast<Real>(result));
    made_up.book(fluid.closure, result, entries);
}

/// Whether nothing flows through a cell's faces.
template <class Real> SIM_POINT bool is_still(const Pass& pass, const Flow& flow, Cell at) {
    bool still = true;
    SIM_UNROLLED_BY(1)
    for (int face = 0; still && face < 2 * pass.sweep_count; ++face) {
        const int axis = pass.sweep_axes[face / 2];
        still = moved_volume(flow, axis, at.moved(axis, face % 2), static_cast<Real>(pass.clock.blend())) == 0;
    }
    return still;
}

/// Returns the value that the balance stage makes of `c` in the n-th opening. Only a caller that gives `entries` books
/// the change, and passes mass to the target species. A kernel that is compiled for one run leaves out what that lacks:
/// wells, or a closure and the advective form.
template <class Real, bool HasWells = true, bool Closes = true>
SIM_POINT Real balanced(const Pass& pass, int species, const Fluid& fluid, const Openings& openings, int n, double c,
                        Entries* entries) {
    const Flow& carrier = fluid.carrier;
    const Cell at = openings.cells[n];
    const Transport& transport = pass.transport[species];
    const double step = pass.clock.step();
    const Real before = fluid.earlier_volume.load<Real>(at), volume = transport.volume.load<Real>(at);

    double brought = 0, pumped = 0, leaving = 0;
    if (HasWells)
        each_well<Real>(pass, openings, n, species, [&](double flow, double concentration) {
            if (flow > 0)
                brought += step * flow * concentration;
            else
                pumped -= step * flow;
        });
    if (entries != nullptr) entries->sources += brought;
    const double wanted_by_wells = pumped;

    CellBoundary<Real> boundary(pass, species, at);
    each_face(boundary.wall_flux_faces(), [&](int axis, int end) {
        const WallFlux& wall_flux = *boundary.wall_flux(axis, end);
        const double out = step * carried_out<Real>(wall_flux, at);
        if (out >= 0) {
            leaving += out;
            return;
        }
        const double wanted = (wall_flux.side.condition == BoundaryKind::flux ? step : -out) *
                              inflow_value<Real>(wall_flux.side, at, static_cast<Real>(c));
        const double granted = wanted * boundary.granted(wall_flux, wanted);
        brought += granted;
        if (entries != nullptr) boundary.book(axis, end, granted, *entries);
    });

    double held = volume, added_fluid = 0;
    MadeUp made_up;
    if (Closes && (pass.advective || fluid.closure != Closure::none)) {
        const double opened = step * fluid_brought(pass, openings, n, species, boundary);
        const double left = swept_volume(pass, carrier, at, before);
        if (pass.advective) {
            const double most = cancelled_volume<Real>(pass, species, carrier, at, infinity);
            const auto cancelled = [&](double lacking) { return min(most, max(lacking, 0.0)); };
            held = max(left + cancelled(volume - left), 0.0);
            added_fluid = opened + (cancelled(volume - left - opened) - cancelled(volume - left));
            // Fluid that leaves without its mass may not exceed the surplus that the sweeps have brought.
            added_fluid = max(added_fluid, min(volume - held, 0.0) - pumped - leaving);
        }
        const double lacking = volume - left - opened;
        if (fluid.closure == Closure::balanced && (before != volume || lacking > volume))
            pumped = max(pumped - max(lacking, 0.0), 0.0);
        made_up = MadeUp::of<Real>(fluid, at, lacking);
        brought += made_up.brought;
    }

    // A cell with a constant volume and no flow through its faces is a stirred tank, which has an exact solution.
    const double flushing = pumped + leaving + added_fluid + made_up.removed;
    const bool is_a_tank = before == volume && is_still<Real>(pass, transport.flow, at);
    const double old = is_a_tank ? share_of_old(flushing / held) : 0, room = held + (1 - old) * flushing;
    const double mass = c * (held + (before - volume) - old * flushing) + brought;
    const double result = room > 0 ? mass / room : c, mean = result + old * (c - result);
    if (entries == nullptr) return static_cast<Real>(result);

    if (!is_finite(result + flushing)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
    entries->sources -= pumped * mean;
    if (HasWells && pass.inlet_masses != nullptr) {
        const double taken = wanted_by_wells > 0 ? mean * pumped / wanted_by_wells : 0;
        double* sum =
            pass.inlet_masses + Index{species} * openings.first_inlet[openings.count] + openings.first_inlet[n];
        each_well<Real>(pass, openings, n, species, [&](double flow, double concentration) {
            *sum++ += step * flow * (flow > 0 ? concentration : taken);
        });
    }
    made_up.book(fluid.closure, mean, *entries);
    if (Closes && pass.advective)
        entries->divergence += divergence_gain<double>(result - c, held, volume) - mean * added_fluid;
    each_face(boundary.wall_flux_faces(), [&](int axis, int end) {
        const double out = step * carried_out<Real>(*boundary.wall_flux(axis, end), at);
        if (out > 0) boundary.book(axis, end, -out * mean, *entries);
    });
    boundary.settle();
    return static_cast<Real>(result);
}

} // namespace sim
