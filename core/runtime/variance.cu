#include "core/device/launch.hpp"
#include "core/runtime/stages.hpp"
#include "core/runtime/variance.hpp"

#include <algorithm>

namespace sim {
namespace work {

template <class Real> struct FindExtremes {
    static constexpr int blocks_at_once = 4;
    using Result = Extremes;
    Store state;
    Product volume;

    SIM_POINT void operator()(Extremes& extremes, Cell at) const {
        const double c = state.read<Real>(at), size = volume.load<Real>(at);
        if (is_fluid(c)) extremes.merge({c, c, c * size, size, at, at});
    }

    /// The CPU's fast path. It goes in storage order, so only a value that is beyond the others needs its place.
    void add_row(Extremes& extremes, Cell first, int count) const {
        const Real* values = state.array.address<Real>(first);
        const bool is_even = (volume.shape() & 1U) == 0;
        double mass = 0, fluid = 0, least = extremes.least, most = extremes.most;
        for (int i = 0; i < count; ++i) {
            const double c = values[i];
            if (c >= least && c <= most) {
                const double size = is_even ? 1 : volume.load<Real>(first.moved(0, i));
                mass += c * size;
                fluid += size;
            } else if (is_fluid(c)) {
                (*this)(extremes, first.moved(0, i));
                least = extremes.least;
                most = extremes.most;
            }
        }
        const double size = is_even && fluid > 0 ? volume.load<Real>(first) : 1;
        extremes.merge({.mass = mass * size, .volume = fluid * size});
    }
};

template <class Real> struct LoseVariance {
    using Result = VarianceLoss;
    Domain domain;
    Transport transport;
    Tensor tensor;
    Array thickness;            ///< multiplies the conductance, if that is per height
    Array vertical_conductance; ///< doubles that take its place in the columns of a flow model
    Clock clock;
    Store before, after;
    int axis;
    double per_scale;

    SIM_POINT double value(Cell at) const { return before.read<Real>(at) * per_scale; }

    /// Returns the c² that the flow carries in through a face. The terms of the inner faces cancel in the sum, so any
    /// estimate serves there. This one keeps each cell's term small, and with it the round-off.
    SIM_POINT double square_brought(Cell at, int end, double volume, double c, double neighbour) const {
        if (is_fluid(neighbour)) return volume * c * neighbour;
        if (volume == 0 || !Geometry{.domain = domain}.is_on_a_side(at, axis, end)) return volume * c * c;
        const double mass = per_scale * carried_mass(transport.sides[axis][end], at, static_cast<Real>(clock.step()),
                                                     static_cast<Real>(volume), before.read<Real>(at));
        return mass * mass / volume;
    }

    SIM_POINT double conductance(Cell at) const {
        if (vertical_conductance.origin != nullptr) return vertical_conductance.load<double>(at);
        if (transport.conductance[axis].rest.origin == nullptr) return 0;
        return transport.conductance[axis].load<Real>(at) *
               (thickness.origin != nullptr ? thickness.load<Real>(at) : 1);
    }

    /// Returns the cell's part in the loss by the cross terms of the tensor, per second.
    SIM_POINT double lost_across(Cell at, double c) const {
        double gradient[3] = {}, cross[3] = {}, rise = 0;
        for (int along = 0; along < 3; ++along) {
            if (tensor.cross[along].origin != nullptr) cross[along] = tensor.cross[along].load<Real>(at);
            for (int end = 0; along < domain.dimensions && end < 2; ++end) {
                const Cell face = at.moved(along, end);
                const double step = (2 * end - 1) * (value(at.moved(along, 2 * end - 1)) - c);
                gradient[along] += half_slope<true, double>(0, step, tensor.per_distance[along].load<Real>(face));
                if (along == axis && is_fluid(step)) rise += tensor.area[axis].load<Real>(face) * step;
            }
        }
        return drive_along(axis, cross, gradient, c) * rise;
    }

    SIM_POINT void operator()(VarianceLoss& loss, Cell at) const {
        const double c = value(at), below = value(at.moved(axis, -1)), volume = transport.volume.load<Real>(at);
        if (!is_fluid(c)) return;
        loss.variance += volume * c * c;
        if (is_fluid(below)) {
            loss.roughness += volume * (c - below) * (c - below);
            loss.physical += 2 * clock.step() * conductance(at) * (c - below) * (c - below);
        }
        if (tensor.per_distance[0].origin != nullptr) {
            // The cross terms take centred gradients, and so cancel only that part of the diagonal terms. The rest
            // smears a plume across the flow.
            const double bend = value(at.moved(axis, 1)) - 2 * c + below;
            const double leaked = is_fluid(bend) ? clock.step() * conductance(at) * bend * bend / 2 : 0;
            loss.physical += clock.step() * lost_across(at, c) - leaked;
            loss.numerical += leaked;
        }
        if (transport.flow.start[axis].origin == nullptr) return;

        const double lower = entering_volume<Real>(transport, clock, axis, 0, at),
                     upper = entering_volume<Real>(transport, clock, axis, 1, at);
        const double swept = after.read<Real>(at) * per_scale;
        loss.numerical += volume * c * c - (volume + lower + upper) * swept * swept +
                          square_brought(at, 0, lower, c, below) +
                          square_brought(at, 1, upper, c, value(at.moved(axis, 1)));
    }
};

/// How far from a peak the nearest cell lies whose value is below a level, and the nearest land, on either side.
struct Flanks {
    static constexpr int far = 1 << 30;
    int low[2] = {far, far}, wall[2] = {far, far};

    SIM_POINT void merge(const Flanks& other) {
        for (int end = 0; end < 2; ++end) {
            low[end] = point::min(low[end], other.low[end]);
            wall[end] = point::min(wall[end], other.wall[end]);
        }
    }
};

struct FindFlanks {
    using Result = Flanks;
    TypedStore state;
    Domain domain;
    int axis, peak;
    double level;

    SIM_POINT void operator()(Flanks& flanks, Cell at) const {
        const double c = state.read(at);
        for (int end = 0; end < 2; ++end) {
            const int distance = domain.wrapped(axis, (2 * end - 1) * (at[axis] - peak));
            int& nearest = is_fluid(c) ? flanks.low[end] : flanks.wall[end];
            if (distance > 0 && !(c >= level)) nearest = point::min(nearest, distance);
        }
    }
};

} // namespace work

namespace {

template <class Work> auto reduce_on_ranks(const Workspace& workspace, const Box& box, const Work& work) {
    return workspace.communicator.all_reduce(reduce(workspace.device, box.within(workspace.layout.domain.box()), work));
}

template <template <class> class Work, class... Members>
auto reduce_in(const Workspace& workspace, const Box& box, const Members&... members) {
    return workspace.model.doubles ? reduce_on_ranks(workspace, box, Work<double>{members...})
                                   : reduce_on_ranks(workspace, box, Work<float>{members...});
}

} // namespace

Extremes extremes_of(const Workspace& workspace, int species) {
    Extremes all;
    for (const Box& box : workspace.active.boxes())
        all.merge(reduce_in<work::FindExtremes>(workspace, box, workspace.state.present(species),
                                                workspace.flows.transport(species).volume));
    return all;
}

double value_in(const Workspace& workspace, int species, Cell at) {
    at = workspace.layout.domain.wrapped(at);
    const Extremes own =
        reduce_in<work::FindExtremes>(workspace, {at, {at.x + 1, at.y + 1, at.z + 1}}, workspace.state.present(species),
                                      workspace.flows.transport(species).volume);
    return own.most >= own.least ? own.most : std::nan("");
}

VarianceLoss variance_lost(Workspace& workspace, int species, int axis, int row, const Box& lines, double scale) {
    const Discretisation& equations = workspace.equations;
    const Coefficients& coefficients = workspace.coefficients;
    const SpeciesArrays& arrays = equations.species[species];
    const Clock clock = workspace.clock.row(row);
    const Box own = lines.within(workspace.layout.domain.box());

    Cell reach{0, 0, 0};
    for (int along = 0; along < workspace.layout.domain.dimensions; ++along) reach = reach.with(along, 1);
    workspace.state.fill_halo(species, reach.with(axis, equations.radius()));
    if (std::ranges::count(equations.sweep_axes, axis) > 0) sweep_aside(workspace, species, axis, row, own);

    const Store vertical = coefficients.array(axis == 2 ? arrays.vertical_conductance : -1);
    if (axis == 2 && arrays.changing_conductance)
        coefficients.fill(*arrays.changing_conductance, vertical, own, clock, true);
    const Store thickness = coefficients.array(equations.layers.diffuses_on_levels ? equations.layers.thickness : -1);
    return reduce_in<work::LoseVariance>(workspace, lines, workspace.layout.domain, workspace.flows.transport(species),
                                         equations.has_cross_terms ? coefficients.tensor(species) : Tensor{},
                                         thickness.array, vertical.array, clock, workspace.state.present(species),
                                         workspace.state.other(species), axis, 1 / scale);
}

PeakWidth width_of_peak(const Workspace& workspace, int species, int axis, Cell peak, double level) {
    const Domain& domain = workspace.layout.domain;
    const Box line = Box{peak, {peak.x + 1, peak.y + 1, peak.z + 1}}.with(axis, 0, domain.cells[axis]);
    const work::Flanks flanks = reduce_on_ranks(
        workspace, line,
        work::FindFlanks{{workspace.state.present(species), workspace.model.doubles}, domain, axis, peak[axis], level});

    const auto falls = [&](int end) { return flanks.low[end] < flanks.wall[end]; };
    const auto reach = [&](int end) {
        const int to_the_side = end == 0 ? peak[axis] + 1 : domain.cells[axis] - peak[axis];
        return std::min({flanks.low[end], flanks.wall[end], domain.wraps(axis) ? work::Flanks::far : to_the_side});
    };
    if (!falls(0) && !falls(1)) return {};
    const auto crossing = [&](int end) {
        if (!falls(end)) return reach(end) - 0.5;
        const auto at = [&](int cells) {
            return value_in(workspace, species, peak.moved(axis, (2 * end - 1) * cells));
        };
        const double outer = at(reach(end));
        return reach(end) - (level - outer) / (at(reach(end) - 1) - outer);
    };
    const int images = falls(0) && falls(1) ? 1 : 2;
    return {(reach(0) + reach(1) - 1) * images, (crossing(0) + crossing(1)) * images};
}

} // namespace sim
