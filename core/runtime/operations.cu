#include "core/device/precision.hpp"
#include "core/runtime/courant_limit_on_cpu.hpp"
#include "core/runtime/operations.hpp"
#include "core/scheme/vertical_remap.hpp"

#include <algorithm>
#include <numeric>

namespace sim {
namespace work {

template <class Real> struct Set {
    using Vectorised = void;
    Store store;
    double value;
    SIM_POINT void operator()(Cell at) const { store.write<Real>(at, static_cast<Real>(value)); }
};

template <class Real> struct Copy {
    using Vectorised = void;
    Store from, to;
    SIM_POINT void operator()(Cell at) const { to.write<Real>(at, from.read<Real>(at)); }
};

template <class Real> struct Swap {
    using Vectorised = void;
    Store one, other;

    SIM_POINT void operator()(Cell at) const {
        const Real first = one.read<Real>(at), second = other.read<Real>(at);
        one.write(at, second);
        other.write(at, first);
    }
};

template <class Real> struct Mix {
    using Vectorised = void;
    Store target, other;
    double kept, added;

    SIM_POINT void operator()(Cell at) const {
        const double own = kept == 0 ? 0 : kept * target.read<Real>(at);
        target.write(at, static_cast<Real>(own + added * other.read<Real>(at)));
    }
};

template <class Real> struct Largest {
    using Vectorised = void;
    using Result = LimitingCell;
    Array values;
    Geometry cells;
    bool smooths;

    /// The weighted sum of some fluid cells' values, and that of their weights.
    struct Weighted {
        double sum = 0, total = 0;
    };

    SIM_POINT int reach(int axis) const { return axis < cells.domain.dimensions ? 1 : 0; }

    SIM_POINT Weighted across_the_row(Cell at) const {
        Weighted all;
        SIM_UNROLL
        for (int n = 0; n < 9; ++n) { // a fixed count lets a GPU ask for all the values at once
            const int y = n % 3 - 1, z = n / 3 - 1;
            if (y * y > reach(1) || z * z > reach(2)) continue;
            const double near = values.load<Real>({at.x, at.y + y, at.z + z}), weight = (2 - y * y) * (2 - z * z);
            all = {all.sum + (is_fluid(near) ? weight * near : 0), all.total + (is_fluid(near) ? weight : 0)};
        }
        return all;
    }

    SIM_POINT void operator()(LimitingCell& largest, Cell at) const { add_cells(largest, at, 1); }

    /// Most stretches of a row hold nothing larger, in or beside them, which a quick loop can tell.
    void add_row(LimitingCell& largest, Cell first, int count) const {
        constexpr int stretch = 64;
        const Cell around = smooths ? Cell{reach(0), reach(1), reach(2)} : Cell{0, 0, 0};
        for (Cell at = first; at.x < first.x + count; at.x += stretch) {
            const int length = point::min(stretch, first.x + count - at.x);
            const Real* own = values.address<Real>(at);
            const unsigned char* mask = cells.mask != nullptr ? cells.mask + cells.domain.held().rank(at) : nullptr;
            int larger = 0;
            for (int i = 0; mask == nullptr && i < length; ++i) larger += is_fluid(own[i]) ? 0 : 1;
            for (int i = 0; mask != nullptr && i < length; ++i) larger += is_fluid(own[i]) ? 0 : mask[i];
            cpu::each_row(Box{at, {at.x + length, at.y + 1, at.z + 1}}.grown(around), [&](Cell start, int cells_in_it) {
                const Real* row = values.address<Real>(start);
                for (int i = 0; i < cells_in_it; ++i) larger += fabs(row[i]) > largest.rate ? 1 : 0;
            });
            if (larger > 0) add_cells(largest, at, length);
        }
    }

    SIM_POINT void add_cells(LimitingCell& largest, Cell first, int count) const {
        for (Cell at = first; !smooths && at.x < first.x + count; ++at.x) {
            const Real value = values.load<Real>(at);
            if (fabs(value) <= largest.rate) continue;
            if (is_finite(value) || cells.is_fluid(at)) largest.merge({is_finite(value) ? fabs(value) : infinity, at});
        }
        if (!smooths) return;
        Weighted behind = across_the_row(first.moved(0, -reach(0))), own = across_the_row(first);
        for (Cell at = first; at.x < first.x + count; ++at.x) {
            const Weighted ahead = across_the_row(at.moved(0, reach(0)));
            if (reach(0) == 0) behind = own = ahead;
            const double sum = fabs(behind.sum + 2 * own.sum + ahead.sum),
                         total = behind.total + 2 * own.total + ahead.total;
            if (!is_finite(values.load<Real>(at))) {
                if (cells.is_fluid(at)) largest.merge({infinity, at});
            } else if (sum > (1 - 1e-9) * largest.rate * total) { // this spares most cells the division
                largest.merge({sum / total, at});
            }
            behind = own;
            own = ahead;
        }
    }
};

template <class Real> struct HullOfDepartures {
    using Result = Hull;
    Store store;
    double from, least;
    SIM_POINT void operator()(Hull& hull, Cell at) const {
        if (fabs(store.read<Real>(at) - from) > least && !hull.box.holds(at)) hull.add(at);
    }
};

template <class Real> struct SetFluid {
    using Vectorised = void;
    Store store, twin;
    double value;
    SIM_POINT void operator()(Cell at) const {
        const Real before = store.read<Real>(at), after = is_fluid(before) ? static_cast<Real>(value) : before;
        store.write(at, after);
        twin.write(at, after);
    }
};

/// The launch box runs from −halo to +halo along the axis. Its upper half maps to the halo at the far end.
template <class Real> struct Wrap {
    const Store* stores;
    int count;
    Domain domain;
    int axis;
    SIM_POINT void operator()(Cell at) const {
        if (at[axis] >= 0) at = at.moved(axis, domain.cells[axis]);
        const Cell inside = domain.folded(at);
        for (int n = 0; n < count; ++n) stores[n].write<Real>(at, stores[n].read<Real>(inside));
    }
};

/// The launch box has the points along axis 0 and the stores along axis 1.
template <class Real> struct Gather {
    const Store* stores;
    const Cell* cells;
    Array values;
    SIM_POINT void operator()(Cell at) const { *values.address<double>(at) = stores[at.y].read<Real>(cells[at.x]); }
};

/// The first pass of `column_sums`. Row y of `sums` adds up the rows y, y + every, y + 2 × every, … of the table.
struct Fold {
    Array table, sums;
    int rows, every;

    SIM_POINT void operator()(Cell at) const {
        double sum = 0;
        for (int row = at.y; row < rows; row += every) sum += table.load<double>(at.with(1, row));
        *sums.address<double>(at) = sum;
    }
};

template <class Real> struct Total {
    using Vectorised = void;
    static constexpr int blocks_at_once = 4;
    using Result = Totals;
    Store store;
    Geometry cells;
    SIM_POINT void operator()(Totals& totals, Cell at) const {
        const double value = store.read<Real>(at), mass = value * cells.volume.load<Real>(at);
        if (cells.is_fluid(at)) totals.merge({mass, 0, is_finite(value) ? value : -infinity, value, at});
    }

    /// The CPU's fast path. It sums 64 cells at once, without compensation, unless they hold a new minimum.
    void add_row(Totals& totals, Cell first, int count) const {
        constexpr int stretch = 64, lanes = 8;
        const bool is_even = (cells.volume.shape() & 1U) == 0;
        for (int x = 0; x < count; x += stretch) {
            const Cell at = first.moved(0, x);
            if (x + stretch <= count && store.array.stride[0] == 1) {
                Real values[stretch], volumes[stretch];
                std::copy_n(store.array.address<Real>(at), stretch, values);
                std::fill_n(volumes, stretch, cells.volume.load<Real>(at));
                const Real *along = cells.volume.along.address<Real>(at), *rest = cells.volume.rest.address<Real>(at);
                for (Index i = 0; !is_even && i < stretch; ++i)
                    volumes[i] = rest[i * cells.volume.rest.stride[0]] * along[i * cells.volume.along.stride[0]];
                if (cells.mask != nullptr) { // land takes the value of a fluid cell, and no volume
                    const unsigned char *mask = cells.mask + cells.domain.held().rank(at),
                                        *fluid = std::find_if(mask, mask + stretch, std::identity());
                    if (fluid == mask + stretch) continue;
                    const Real any = values[fluid - mask];
                    for (int i = 0; i < stretch; ++i) {
                        values[i] = mask[i] != 0 ? values[i] : any;
                        volumes[i] = mask[i] != 0 ? volumes[i] : 0;
                    }
                }
                double sums[lanes] = {};
                Real lows[lanes], highs[lanes];
                for (int lane = 0; lane < lanes; ++lane) lows[lane] = highs[lane] = values[lane];
                for (int i = 0; i < stretch; i += lanes)
                    for (int lane = 0; lane < lanes; ++lane) {
                        sums[lane] += static_cast<double>(values[i + lane]) * volumes[i + lane];
                        lows[lane] = point::min(lows[lane], values[i + lane]);
                        highs[lane] = point::max(highs[lane], values[i + lane]);
                    }
                const double sum = std::reduce(sums, sums + lanes);
                if (is_finite(sum) && std::ranges::min(lows) >= totals.least) {
                    totals.merge({sum, 0, infinity, std::ranges::max(highs)});
                    continue;
                }
            }
            for (int i = 0; i < point::min(stretch, count - x); ++i) (*this)(totals, at.moved(0, i));
        }
    }
};

template <class Real> struct ExactTotal {
    using Result = ExactSum;
    Store store;
    Geometry cells;
    double scale;
    SIM_POINT void operator()(ExactSum& sum, Cell at) const {
        if (cells.is_fluid(at)) sum.add(static_cast<double>(store.read<Real>(at)) * cells.volume.load<Real>(at), scale);
    }
};

template <class Real> struct Divergence {
    using Vectorised = void;
    Discharge flow;
    Product inverse_volume;
    SIM_POINT void operator()(Cell at) const {
        *flow.divergence.address<Real>(at) =
            static_cast<Real>(flow.net_outflow<Real>(at) * inverse_volume.load<Real>(at));
    }
};

template <class Real> struct Clear {
    Array array;
    CellList list;

    SIM_POINT void operator()(Cell item) const { *array.address<Real>(list.cells[item.x]) = 0; }
};

/// It is launched over the lowest layer, and each call takes one column.
struct SumAbove {
    Array values;
    Geometry cells;

    SIM_POINT void operator()(Cell foot) const {
        const int axis = cells.domain.dimensions - 1;
        double sum = 0;
        for (int level = cells.domain.cells[axis] - 1; level >= 0; --level) {
            const Cell at = foot.with(axis, level);
            const double own = cells.is_fluid(at) ? values.load<double>(at) : 0;
            *values.address<double>(at) = sum + own / 2;
            sum += own;
        }
    }
};

template <class Real> struct NoteOpenings {
    Array brought;
    Pass pass;
    int species;
    Openings openings;
    SIM_POINT void operator()(Cell item) const {
        *brought.address<Real>(openings.cells[item.x]) =
            static_cast<Real>(fluid_brought<Real>(pass, openings, item.x, species));
    }
};

/// It is launched over the lowest layer, and each call takes one column.
template <class Real> struct Continuity {
    Discharge sideways; ///< its `divergence` array holds the water that wells and wall fluxes bring
    Array upward;
    bool lid;
    Geometry cells;

    SIM_POINT void operator()(Cell foot) const {
        const int axis = cells.domain.dimensions - 1;
        double rising = 0;
        for (int level = 0; level < cells.domain.cells[axis]; ++level) {
            const Cell at = foot.with(axis, level);
            rising =
                cells.is_fluid(at) ? rising + sideways.divergence.load<Real>(at) - sideways.net_outflow<Real>(at) : 0;
            const Beyond above = cells.beyond(at, axis, 1);
            if (above == Beyond::fluid || (above == Beyond::side && !lid))
                *upward.address<Real>(at.moved(axis, 1)) += static_cast<Real>(rising);
        }
    }
};

template <class Real> struct ScaleToStep {
    using Vectorised = void;
    Discharge flow;
    int axis;
    Clock clock;

    SIM_POINT void operator()(Cell face) const {
        Real& value = *flow.faces[axis].address<Real>(face);
        value = static_cast<Real>(volume_in_step(value, flow.face_divergence<Real>(axis, face), clock.step()));
    }
};

template <class Real> struct FindInflows {
    using Result = Inflows;
    Discharge flow;
    Store values;
    Geometry cells;
    unsigned sides;
    bool either_way;

    SIM_POINT void operator()(Inflows& inflows, Cell at) const {
        if (!cells.is_fluid(at)) return;
        const double value = fabs(values.read<Real>(at));
        double passing = 0, entering = 0;
        for (int face = 0; face < 6; ++face) {
            const int axis = face / 2, end = face % 2;
            const double inward = (1 - 2 * end) * flow.at_face<Real>(axis, at.moved(axis, end));
            passing += fabs(inward);
            if ((sides >> face & 1U) != 0 && cells.beyond(at, axis, end) == Beyond::side)
                entering = point::max(entering, either_way ? fabs(inward) : inward);
        }
        const double trace = 1e-6 * passing, spreading = flow.net_outflow<Real>(at);
        inflows.merge(
            {entering > trace ? value : 0, (either_way ? fabs(spreading) : spreading) > trace ? value : 0, value, 1});
    }
};

template <class Real> struct AdvectionLimit {
    static constexpr int blocks_at_once = 4;
    using Result = LimitingCell;
    Discharge flow;
    Product inverse_volume;
    SIM_POINT void operator()(LimitingCell& fastest, Cell at) const {
        fastest.merge({advection_rate<Real>(flow, at, inverse_volume.load<Real>(at)), at});
    }

    void add_row(LimitingCell& fastest, Cell first, int count) const {
        add_advection_rates(fastest, flow, inverse_volume, sizeof(Real) == sizeof(double), first, count);
    }
};

template <class Real> struct AdvectionLimitInLayers {
    using Result = LimitingCell;
    Discharge flow;
    Product inverse_volume;
    bool of_the_fluid;
    SIM_POINT void operator()(LimitingCell& fastest, Cell at) const {
        fastest.merge({advection_rate_in_layers<Real>(flow, at, inverse_volume.load<Real>(at), of_the_fluid), at});
    }
};

template <class Real> struct SplitVerticalFlow {
    Discharge flow;
    Array remapped;
    Geometry cells;
    double stability;
    Array depth;
    double least_depth;
    SIM_POINT void operator()(Cell foot) const {
        ColumnFlow<Real>{{flow.faces[0], flow.faces[1], flow.faces[2]}, remapped, cells, stability, depth, least_depth}
            .split(foot);
    }
};

template <class Real> struct DiffusionLimit {
    using Result = LimitingCell;
    Transport transport;
    Geometry cells;
    SIM_POINT void operator()(LimitingCell& fastest, Cell at) const {
        if (cells.is_fluid(at)) fastest.merge({diffusion_rate<Real>(cells, transport, at), at});
    }
};

} // namespace work

template <template <class> class Work, class... Members>
void Operations::run(const Box& box, const Members&... members) const {
    launch_in<Work>(doubles_, device_, box, 1, members...);
}

template <template <class> class Work, class... Members>
auto Operations::sum(const Box& box, const Members&... members) const {
    return doubles_ ? reduce(device_, box, Work<double>{members...}) : reduce(device_, box, Work<float>{members...});
}

void Operations::set(const Store& store, const Box& box, double value) const { run<work::Set>(box, store, value); }

void Operations::copy(const Store& from, const Store& to, const Box& box) const { run<work::Copy>(box, from, to); }

void Operations::swap(const Store& one, const Store& other, const Box& box) const { run<work::Swap>(box, one, other); }

void Operations::mix(const Store& target, double kept, const Store& other, double added, const Box& box) const {
    run<work::Mix>(box, target, other, kept, added);
}

double Operations::largest(const Store& store, const Geometry& cells, const Box& box, bool smooths) const {
    return sum<work::Largest>(box, store.array, cells, smooths).rate;
}

Hull Operations::hull_of_departures(const Store& store, double from, double least, const Box& box) const {
    return sum<work::HullOfDepartures>(box, store, from, least);
}

void Operations::set_fluid(const Store& store, const Store& twin, const Box& box, double value) const {
    run<work::SetFluid>(box, store, twin, value);
}

void Operations::wrap(const Store* stores, int count, const Domain& domain, Cell halo, unsigned shape) const {
    const auto varies = [&](int axis) { return (shape >> axis & 1U) != 0; };
    Box filled{{0, 0, 0}, {1, 1, 1}};
    for (int axis = 0; axis < domain.dimensions; ++axis) // an array of faces has one more value
        if (varies(axis))
            filled = filled.with(axis, domain.box().begin[axis], domain.box().end[axis] + (domain.wraps(axis) ? 0 : 1));
    for (int axis = 0; axis < domain.dimensions; ++axis) {
        if (!varies(axis) || !domain.folds(axis) || halo[axis] == 0) continue;
        filled.begin = filled.begin.with(axis, -halo[axis]);
        run<work::Wrap>({filled.begin, filled.end.with(axis, halo[axis])}, stores, count, domain, axis);
        filled.end = filled.end.moved(axis, halo[axis]);
    }
}

void Operations::gather(const Store* stores, int count, const Cell* cells, int points, double* values) const {
    const Box box{{0, 0, 0}, {points, count, 1}};
    run<work::Gather>(box, stores, cells, packed_array(values, box, sizeof(double)));
}

std::vector<double> Operations::column_sums(double* table, int columns, int rows) const {
    const auto room = static_cast<int>(Device::most_slots * Device::slot_bytes / sizeof(double));
    const Box box{{0, 0, 0}, {columns, std::min(Device::few_slots, room / columns), 1}};
    const Array folded = packed_array(device_.partial_results(), box, sizeof(double));
    launch(device_, box, work::Fold{packed_array(table, box, sizeof(double)), folded, rows, box.size(1)});
    const std::vector<double> parts = device_.download<double>(folded.origin, static_cast<std::size_t>(box.count()));
    std::vector<double> sums(static_cast<std::size_t>(columns));
    for (std::size_t n = 0; n < parts.size(); ++n) sums[n % sums.size()] += parts[n];
    return sums;
}

Totals Operations::totals(const Store& store, const Geometry& cells, const Box& box) const {
    return sum<work::Total>(box, store, cells);
}

ExactSum Operations::exact_total(const Store& store, const Geometry& cells, double scale) const {
    return sum<work::ExactTotal>(cells.domain.box(), store, cells, scale);
}

void Operations::sum_above(const Array& values, const Geometry& cells, const Box& box) const {
    const int axis = cells.domain.dimensions - 1;
    launch(device_, box.with(axis, 0, 1), work::SumAbove{values, cells}, box.size(axis));
}

void Operations::find_divergence(const Discharge& flow, const Geometry& cells, const Box& box,
                                 const CellList& open) const {
    run<work::Divergence>(box, flow, cells.inverse_volume);
    if (open.count > 0) run<work::Clear>(open.box(), flow.divergence, open);
}

void Operations::add_continuity(const Discharge& carrier, const Array& upward, bool lid, const Pass& pass, int species,
                                const Openings& openings) const {
    const int axis = pass.domain.dimensions - 1;
    Discharge sideways = carrier;
    sideways.faces[axis] = {};
    set({.array = carrier.divergence}, pass.domain.box(), 0);
    if (openings.count > 0) run<work::NoteOpenings>(openings.box(), carrier.divergence, pass, species, openings);
    run<work::Continuity>(pass.domain.box().with(axis, 0, 1), sideways, upward, lid,
                          Geometry{.domain = pass.domain, .mask = pass.inputs.mask});
}

void Operations::scale_to_step(const Discharge& flow, int axis, Clock clock, const Box& box) const {
    run<work::ScaleToStep>(box, flow, axis, clock);
}

Inflows Operations::inflows(const Discharge& flow, const Store& values, const Geometry& cells, unsigned sides,
                            bool either_way) const {
    return sum<work::FindInflows>(cells.domain.box(), flow, values, cells, sides, either_way);
}

LimitingCell Operations::advection_limit(const Discharge& flow, const Geometry& cells, const Box& box) const {
    return sum<work::AdvectionLimit>(box, flow, cells.inverse_volume);
}

LimitingCell Operations::advection_limit_in_layers(const Discharge& flow, const Geometry& cells, const Box& box,
                                                   bool of_the_fluid) const {
    return sum<work::AdvectionLimitInLayers>(box, flow, cells.inverse_volume, of_the_fluid);
}

void Operations::split_vertical_flow(const Discharge& flow, const Array& remapped, const Geometry& cells,
                                     double stability, const Array& depth, double least_depth) const {
    run<work::SplitVerticalFlow>(cells.domain.box().with(2, 0, 1), flow, remapped, cells, stability, depth,
                                 least_depth);
}

LimitingCell Operations::diffusion_limit(const Transport& transport, const Geometry& cells, const Box& box) const {
    return sum<work::DiffusionLimit>(box, transport, cells);
}

} // namespace sim
