// The stage after the sweeps: it completes the balance of fluid in the cells where that is more than their faces'
// flows.
//
// Fluid that a well or a contact brings fills the room that the sweeps have left, and what it takes has the cell's new
// value. So a cell stays between the values that flow into it, at any step.
#pragma once

#include "core/scheme/contacts.hpp"

namespace sim {

/// A well's part in a cell.
struct Inlet {
    int well;
    double share;
};

/// A well as one species sees it.
struct WellArrays {
    Array flow, concentration;
};

/// The cells with a well, or with a contact that the flow crosses.
struct Openings : CellList {
    const int* first_inlet; ///< one more than there are cells
    const Inlet* inlets;
    const WellArrays* wells; ///< [well][species]
};

/// Calls `visit(volume per second, concentration)` for each well in one of the cells.
template <class Real, class Visit>
SIM_POINT void each_well(const Pass& pass, const Openings& openings, int n, int species, Visit visit) {
    for (int inlet = openings.first_inlet[n]; inlet < openings.first_inlet[n + 1]; ++inlet) {
        const WellArrays& well = openings.wells[Index{openings.inlets[inlet].well} * pass.species + species];
        visit(openings.inlets[inlet].share * well.flow.load<Real>(openings.cells[n]),
              well.concentration.load<Real>(openings.cells[n]));
    }
}

/// The pseudo-volume that a flow leaves after all the sweeps of a step.
template <class Real> SIM_POINT double swept_volume(const Pass& pass, const Flow& flow, Cell at, Real volume) {
    const auto blend = static_cast<Real>(pass.clock.blend());
    for (int sweep = 0; sweep < pass.sweep_count; ++sweep) {
        const int axis = pass.sweep_axes[sweep];
        volume =
            held_after(volume, moved_volume(flow, axis, at, blend), moved_volume(flow, axis, at.moved(axis, 1), blend))
                .volume;
    }
    return volume;
}

/// Under the advective form a drift still keeps mass: the cell's mass is spread over what the flow without it has left.
template <class Real>
SIM_POINT void keep_mass_of_drift(const Pass& pass, int species, const Flow& carrier, Cell at, Entries& entries) {
    const Transport& transport = pass.transport[species];
    const double c = pass.from[species].read<Real>(at);
    const Real volume = transport.volume.load<Real>(at);
    const double held = swept_volume(pass, transport.flow, at, volume), fluid = swept_volume(pass, carrier, at, volume);
    if (!is_fluid(c) || fluid <= 1e-6 * volume) return;
    const double spread = c * max(held, 0.0) / fluid;
    pass.from[species].write(at, static_cast<Real>(spread));
    entries.divergence += divergence_gain<double>(spread, fluid, volume) - divergence_gain<double>(c, held, volume);
}

/// The share of the old value in the mean of a cell that is flushed `turnover` times.
SIM_POINT double share_of_old(double turnover) {
    return turnover < 1e-4 ? 0.5 - turnover / 12 : 1 / turnover - 1 / expm1(turnover);
}

/// `carrier` is the species' flow without its drift.
template <class Real>
SIM_POINT void balance(const Pass& pass, int species, const Flow& carrier, const Openings& openings, int n,
                       Entries& entries) {
    const Cell at = openings.cells[n];
    const Transport& transport = pass.transport[species];
    const double step = pass.clock.step(), c = pass.from[species].read<Real>(at);
    const Real volume = transport.volume.load<Real>(at);
    double brought = 0, pumped = 0, carried[6] = {}, leaving = 0, added_fluid = 0;

    each_well<Real>(pass, openings, n, species, [&](double flow, double concentration) {
        if (flow > 0)
            brought += step * flow * concentration;
        else
            pumped -= step * flow;
        added_fluid += step * flow;
    });
    entries.sources += brought;

    Rim<Real> rim(pass, species, at);
    for (int face = 0; face < 2 * pass.domain.dimensions; ++face) {
        const Contact* contact = rim.contact(face / 2, face % 2);
        if (contact == nullptr) continue;
        const double out = step * carried_out<Real>(*contact, at);
        if (contact->deposition.origin == nullptr && !transport.drifts) added_fluid -= out;
        if (out >= 0) {
            leaving += carried[face] = out;
            continue;
        }
        const double wanted = -out * inflow_value<Real>(contact->side, at, static_cast<Real>(c));
        const double mass = wanted * rim.granted(*contact, wanted);
        brought += mass;
        rim.book(face / 2, face % 2, mass, entries);
    }

    // With no sweeps, the old value is known, and the cell is flushed as a stirred tank is.
    const double held = pass.advective ? max(swept_volume(pass, carrier, at, volume), 0.0) : volume;
    const double flushing = pumped + leaving + (pass.advective ? added_fluid : 0);
    const double old = pass.sweep_count == 0 ? share_of_old(flushing / held) : 0, room = held + (1 - old) * flushing;
    const double result = room > 0 ? (c * (held - old * flushing) + brought) / room : c,
                 mean = result + old * (c - result);
    if (!is_finite(result + flushing)) report(pass, Trouble::not_finite, species, at, pass.clock.time());
    pass.from[species].write(at, static_cast<Real>(result));

    entries.sources -= pumped * mean;
    if (pass.advective) entries.divergence += divergence_gain<double>(result - c, held, volume) - mean * added_fluid;
    for (int face = 0; face < 2 * pass.domain.dimensions; ++face)
        rim.book(face / 2, face % 2, -carried[face] * mean, entries);
    rim.settle();
}

} // namespace sim
