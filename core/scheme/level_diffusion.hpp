// Horizontal diffusion where the layers slope (Stelling and van Kester 1994). Diffusion along such layers would mix
// deep water with shallow water. Here a cell exchanges with each cell of the next column that overlaps it in height:
//
//     F = G × overlap × minmod(c_a - c_b(z_a), c_a(z_b) - c_b),
//
// where G is a conductance per metre of height, z_a and z_b are the heights of the two centres, and c_a(z) and c_b(z)
// are linear between the centres of each column. A species that varies only with height has no flux, and no cell leaves
// the range of its neighbours.
#pragma once

#include "core/scheme/limits.hpp"

namespace sim {

template <class Real> struct LevelDiffusion {
    Array heights;   ///< of the lower faces, in doubles
    Array thickness; ///< that the cells' volumes have, which is less than the heights say in a cell that has run dry

    /// Goes up the two columns beside the lower face of `foot` along an axis. It writes the mass per second that each
    /// cell below the face loses, and that each cell above it gains, at the face's place in the cell's own layer.
    SIM_POINT void exchange(const Store& state, const Product& per_height, int layers, int axis, Cell foot,
                            const Array& lost, const Array& gained) const {
        const auto enter = [&](Cell at, Cell beside) {
            const double low = bottom(at), high = top(at);
            return Layer{at,
                         low,
                         high,
                         state.read<Real>(at),
                         value_at(state, layers, beside, (low + high) / 2),
                         per_height.load<Real>(foot.with(2, at.z)),
                         min(thickness.load<Real>(at) * reciprocal(high - low), 1.0)};
        };
        const auto leave = [&](Layer& own, const Layer& other, const Array& sums) {
            *sums.address<double>(foot.with(2, own.at.z)) = own.mass;
            if (++own.at.z < layers) own = enter(own.at, other.at);
        };
        Layer a = enter(foot.moved(axis, -1), foot), b = enter(foot, a.at);
        while (a.at.z < layers && b.at.z < layers) {
            const double mass = flux(a, b);
            a.mass += mass;
            b.mass += mass;
            if (a.top <= b.top)
                leave(a, b, lost);
            else
                leave(b, a, gained);
        }
        const auto finish = [&](const Layer& own, const Array& sums) {
            for (int layer = own.at.z; layer < layers; ++layer)
                *sums.address<double>(foot.with(2, layer)) = layer == own.at.z ? own.mass : 0;
        };
        finish(a, lost);
        finish(b, gained);
    }

    /// Returns 1 / dt for the step in which a fluid cell exchanges its whole volume, or infinity if a coefficient is
    /// negative or NaN.
    SIM_POINT double rate(const Pass& pass, int species, Cell at) const {
        const Transport& transport = pass.transport[species];
        const Geometry cells = geometry_of(pass, species);
        double sum = 0;
        for (int face = 0; face < 4; ++face) {
            const int axis = face / 2, end = face % 2;
            double conductance = transport.conductance[axis].load<Real>(at.moved(axis, end)) * thickness.load<Real>(at);
            if (cells.beyond(at, axis, end) != Beyond::fluid)
                conductance = largest_exchange<Real>(cells, transport, at, axis, end);
            if (!(conductance >= 0)) return infinity;
            sum += conductance;
        }
        return sum * transport.inverse_volume.load<Real>(at);
    }

private:
    /// One cell of a column.
    struct Layer {
        Cell at;
        double bottom, top, c;
        double c_beside; ///< the value in the other column at the height of this centre, or NaN on land
        double per_height, fullness, mass = 0;
    };

    SIM_POINT double bottom(Cell at) const { return heights.load<double>(at); }
    SIM_POINT double top(Cell at) const { return heights.load<double>(at.moved(2, 1)); }
    SIM_POINT double middle(Cell at) const { return (bottom(at) + top(at)) / 2; }

    /// Searches from the cell `at` up or down its column, and stops at the ends.
    SIM_POINT int layer_holding(Cell at, double height, int layers) const {
        while (at.z > 0 && bottom(at) > height) --at.z;
        while (at.z + 1 < layers && top(at) <= height) ++at.z;
        return at.z;
    }

    SIM_POINT double value_at(const Store& state, int layers, Cell near, double height) const {
        const Cell at = near.with(2, layer_holding(near, height, layers));
        const Cell other = at.with(2, max(0, min(at.z + (height < middle(at) ? -1 : 1), layers - 1)));
        const double c = state.read<Real>(at), beyond = state.read<Real>(other), apart = middle(other) - middle(at);
        const double share = min((height - middle(at)) * reciprocal(apart), 1.0);
        return is_fluid(beyond) && apart != 0 ? c + (beyond - c) * share : c;
    }

    /// Returns the mass per second from `a` to `b`.
    SIM_POINT static double flux(const Layer& a, const Layer& b) {
        const double overlap = min(a.top, b.top) - max(a.bottom, b.bottom);
        const double difference =
            minmod(a.c - (is_fluid(a.c_beside) ? a.c_beside : b.c), (is_fluid(b.c_beside) ? b.c_beside : a.c) - b.c);
        const double mass = min(a.per_height, b.per_height) * min(a.fullness, b.fullness) * overlap * difference;
        return overlap > 0 && is_fluid(a.c) && is_fluid(b.c) ? mass : 0;
    }
};

} // namespace sim
