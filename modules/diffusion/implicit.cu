// Backward Euler along each axis in turn, by a direct solve of each line. First order in time, and positive at any
// step.
//
// A line is a chain of tanks, which are joined one by one to the next (the elimination of Grassmann, Taksar and Heyman
// 1985). Nothing is subtracted, so no length of step costs digits or a sign. It works in double, since rounded weights
// would drift the mass in single precision.
#include <sim/module/kernel.hpp>

#include <algorithm>
#include <vector>

namespace {

using sim::Cell;

struct Tank {
    double volume = 0, mass = 0;
};

/// A cell's value is own + to_next × the next one's + to_last × that of the line's last. On land, `to_next` is -1.
struct Weights {
    double own, to_next, to_last;
};

/// Joins a tank to the next one and to the last of its line, and sets what the next one gains by that.
SIM_POINT Weights join(Tank own, double link, double link_to_last, Tank& gained) {
    const double inverse = sim::reciprocal(own.volume + link + link_to_last);
    const Weights found{own.mass * inverse, link * inverse, link_to_last * inverse};
    gained = {found.to_next * own.volume, found.to_next * own.mass};
    return found;
}

/// Returns what a face on a side or against land adds to the tank of its cell.
template <class Real> SIM_POINT Tank at_a_boundary(const sim::KernelStep& step, Cell at, int axis, int end) {
    const sim::Exchange<double> exchange = step.boundary<Real>(at, axis, end);
    return {step.pass.clock.step() * exchange.conductance, step.pass.clock.step() * exchange.entering(0)};
}

template <class Real>
SIM_RARE static Tank at_a_boundary_apart(const sim::KernelStep& step, Cell at, int axis, int end) {
    return at_a_boundary<Real>(step, at, axis, end);
}

/// The steps of solving a line along an axis, from `values` to the step's result. `IsAColumn` says that the axis is z,
/// that it is not periodic, and that the result lies in linear memory.
template <class Real, bool IsAColumn> struct LineSolver {
    sim::KernelStep step;
    sim::Store values;
    int any_axis;

    SIM_POINT int axis() const { return IsAColumn ? 2 : any_axis; }

    /// How far the solve of one line has come.
    struct Line {
        Cell first;
        bool is_a_ring, is_joined_behind;
        Tank behind, last;
        double link_to_last, end_value, next;
    };

    SIM_POINT int length() const { return step.domain.cells[axis()]; }
    SIM_POINT Real value_at(Cell first, int n) const {
        return values.read<Real>(first.moved(axis(), sim::min(n, length() - 1)));
    }
    /// Returns the volume that a cell exchanges with the next one, if both are fluid.
    SIM_POINT double link_after(Cell first, int n) const {
        return step.exchanged<Real>(axis(), first.moved(axis(), n + 1));
    }

    SIM_POINT Line begin(Cell line) const {
        const Cell first =
            axis() == 0 ? Cell{0, line.x, line.y} : (axis() == 1 ? Cell{line.x, 0, line.y} : Cell{line.x, line.y, 0});
        const bool is_a_ring = !IsAColumn && step.domain.wraps(axis()) && sim::is_fluid(value_at(first, 0)) &&
                               sim::is_fluid(value_at(first, length() - 1));
        return {first, is_a_ring, is_a_ring, {}, {}, is_a_ring ? link_after(first, -1) : 0, 0, 0};
    }

    SIM_POINT Weights eliminate(Line& line, int n) const {
        return eliminate(line, n, value_at(line.first, n), value_at(line.first, n + 1), link_after(line.first, n));
    }

    /// `IsInner` says that the cell and both its neighbours are fluid.
    template <bool IsInner = false>
    SIM_POINT Weights eliminate(Line& line, int n, Real c, Real c_next, double exchanged) const {
        const Cell at = line.first.moved(axis(), n);
        const bool is_last = !IsInner && n + 1 == length();
        const bool joined[] = {IsInner || line.is_joined_behind,
                               IsInner || (is_last ? line.is_a_ring : sim::is_fluid(c_next))};
        line.is_joined_behind = IsInner || sim::is_fluid(c);
        if (!line.is_joined_behind) return {0, -1, 0};

        const double size = step.transport.volume.load<Real>(at);
        double volume = size + line.behind.volume, mass = size * c + line.behind.mass;
        const auto is_open = [&](int end) { return !joined[end] && sim::may_exchange(step.transport, axis(), end); };
        sim::each_face((is_open(0) ? 1U : 0) | (is_open(1) ? 2U : 0), [&](int /*axis*/, int end) {
            const Tank more = IsAColumn ? at_a_boundary<Real>(step, at, axis(), end)
                                        : at_a_boundary_apart<Real>(step, at, axis(), end);
            volume += more.volume;
            mass += more.mass;
        });
        if (is_last) {
            line.end_value = (mass + line.last.mass) * sim::reciprocal(volume + line.last.volume);
            return {line.end_value, 0, 0};
        }
        const Weights found = join({volume, mass}, joined[1] ? exchanged : 0, line.link_to_last, line.behind);
        if constexpr (IsAColumn) return found;
        line.last = {line.last.volume + found.to_last * volume, line.last.mass + found.to_last * mass};
        line.link_to_last *= found.to_next;
        return found;
    }

    SIM_POINT void substitute(Line& line, int n, const Weights& found) const {
        line.next = found.own + found.to_next * line.next + found.to_last * line.end_value;
        const Real value = found.to_next == -1 ? sim::not_a_number<Real>() : static_cast<Real>(line.next);
        if constexpr (IsAColumn)
            step.result.write<Real, false>(line.first.moved(2, n), value);
        else
            step.write(line.first.moved(axis(), n), value);
    }
};

/// Solves neighbouring lines on the CPU in loops that vectorise. Their axis is not x, and has two sides, beyond which
/// the values are NaN.
template <class Real> class LinesAbreast {
public:
    static constexpr int most = 256;

    /// `room` has two numbers for each cell of the lines.
    LinesAbreast(const LineSolver<Real, false>& solver, Cell first, int count, double* room)
        : solver_(solver), step_(solver.step), first_(first), axis_(solver.axis()), count_(count), room_(room) {}

    void solve() {
        for (int n = 0; n < solver_.length(); ++n) eliminate(n);
        double next[most] = {};
        for (int n = solver_.length() - 1; n >= 0; --n) {
            const double *own = weights(n), *to_next = own + count_;
            Real* result = step_.result.array.template address<Real>(first_.moved(axis_, n));
            for (int i = 0; i < count_; ++i) {
                const double value = own[i] + to_next[i] * next[i];
                result[i] = to_next[i] == -1 ? sim::not_a_number<Real>() : static_cast<Real>(value);
                next[i] = to_next[i] == -1 ? 0 : value;
            }
        }
    }

private:
    double* weights(int n) const { return room_ + sim::Index{2} * n * count_; }

    void load(const sim::Product& coefficient, Cell at, Real* row) const {
        const Real *along = coefficient.along.address<Real>(at), *rest = coefficient.rest.address<Real>(at);
        const sim::Index along_stride = coefficient.along.stride[0], rest_stride = coefficient.rest.stride[0];
        if (along_stride == 0 && rest_stride == 0) return static_cast<void>(std::fill_n(row, count_, *rest * *along));
        for (int i = 0; i < count_; ++i) row[i] = rest[i * rest_stride] * along[i * along_stride];
    }

    void eliminate(int n) {
        const Cell at = first_.moved(axis_, n);
        const sim::Index stride = solver_.values.array.stride[axis_];
        const Real* c = solver_.values.array.template address<Real>(at);
        Real sizes[most], conductances[most];
        load(step_.transport.volume, at, sizes);
        load(step_.transport.conductance[axis_], at.moved(axis_, 1), conductances);
        for (int end = 0; end < 2; ++end) {
            if (!sim::may_exchange(step_.transport, axis_, end)) continue;
            const Real* beyond = c + (2 * end - 1) * stride;
            int at_a_wall = 0;
            for (int i = 0; i < count_; ++i) at_a_wall += sim::is_fluid(c[i]) & !sim::is_fluid(beyond[i]) ? 1 : 0;
            for (int i = 0; at_a_wall > 0 && i < count_; ++i) {
                if (sim::is_fluid(beyond[i]) || !sim::is_fluid(c[i])) continue;
                const Tank more = at_a_boundary_apart<Real>(step_, at.moved(0, i), axis_, end);
                volumes_[i] += more.volume;
                masses_[i] += more.mass;
            }
        }

        const auto seconds = static_cast<Real>(step_.pass.clock.step());
        double *own = weights(n), *to_next = own + count_;
        for (int i = 0; i < count_; ++i) {
            const double size = sizes[i], exchanged = seconds * conductances[i];
            const bool fluid = sim::is_fluid(c[i]);
            Tank gained;
            const Weights found = join({size + volumes_[i], size * c[i] + masses_[i]},
                                       sim::is_fluid(c[i + stride]) ? exchanged : 0, 0, gained);
            own[i] = found.own;
            to_next[i] = fluid ? found.to_next : -1;
            volumes_[i] = fluid ? gained.volume : 0;
            masses_[i] = fluid ? gained.mass : 0;
        }
    }

    const LineSolver<Real, false>& solver_;
    const sim::KernelStep& step_;
    Cell first_;
    int axis_, count_;
    double* room_;
    double volumes_[most] = {}, masses_[most] = {}; ///< what each line's next cell gains from those behind it
};

/// Solves the line that crosses the other two axes at (x, y), with its weights in the scratch memory.
template <class Real> struct SolveLine {
    using Line = typename LineSolver<Real, false>::Line;
    using Vectorised = void;
    static constexpr int blocks_at_once = 4;

    LineSolver<Real, false> solver;

    SIM_POINT Weights& kept(const Line& line, int n) const {
        return static_cast<Weights*>(
            solver.step.scratch)[solver.step.domain.box().rank(line.first.moved(solver.axis(), n))];
    }

    /// The values are read ahead, so that a GPU does not wait for them.
    SIM_POINT void operator()(Cell place) const {
        Line line = solver.begin(place);
        Real c = solver.value_at(line.first, 0), c_next = solver.value_at(line.first, 1);
        for (int n = 0; n < solver.length(); ++n) {
            const Real ahead = solver.value_at(line.first, n + 2);
            kept(line, n) = solver.eliminate(line, n, c, c_next, solver.link_after(line.first, n));
            c = c_next;
            c_next = ahead;
        }
        for (int n = solver.length() - 1; n >= 0; --n) solver.substitute(line, n, kept(line, n));
    }

    /// A CPU takes neighbouring lines side by side, so that it reads memory in rows, and no operation waits for the one
    /// before it.
    __attribute__((flatten)) void run_row(Cell first, int count) const {
        constexpr int most_lines = 64, cells_in_the_cache = 1 << 14;
        if (solver.axis() > 0 && !solver.step.domain.wraps(solver.axis())) {
            const int abreast = solver.length() * LinesAbreast<Real>::most <= cells_in_the_cache
                                    ? LinesAbreast<Real>::most
                                    : most_lines;
            thread_local std::vector<double> room;
            room.resize(std::size_t{2} * abreast * solver.length());
            for (int done = 0; done < count; done += abreast)
                LinesAbreast<Real>(solver, solver.begin(first.moved(0, done)).first, sim::min(abreast, count - done),
                                   room.data())
                    .solve();
            return;
        }
        const int together = solver.axis() == 0 ? 4 : most_lines;
        Line lines[most_lines];
        for (int done = 0; done < count; done += together) {
            const int taken = sim::min(together, count - done);
            for (int i = 0; i < taken; ++i) lines[i] = solver.begin(first.moved(0, done + i));
            for (int n = 0; n < solver.length(); ++n)
                for (int i = 0; i < taken; ++i) kept(lines[i], n) = solver.eliminate(lines[i], n);
            for (int n = solver.length() - 1; n >= 0; --n)
                for (int i = 0; i < taken; ++i) solver.substitute(lines[i], n, kept(lines[i], n));
        }
    }
};

#ifdef __CUDACC__

/// A warp takes short columns, and keeps their weights in shared memory. It first loads all their
/// values and links into those places, so that it waits for the main memory only a few times.
template <class Real>
__global__ void __launch_bounds__(sim::gpu::warp_size, 16)
    solve_short_columns(const __grid_constant__ LineSolver<Real, true> solver, const sim::Box lines) {
    extern __shared__ double2 room[];
    const int rank = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x), length = solver.length();
    if (rank >= lines.count()) return;
    const auto kept = [&](int n) -> double2& { return room[n * sim::gpu::warp_size + threadIdx.x]; };
    auto line = solver.begin({lines.begin.x + rank % lines.size(0), lines.begin.y + rank / lines.size(0), 0});

    constexpr int at_once = 11;
    for (int first = 0; first < length; first += at_once) {
        double2 loaded[at_once];
        SIM_UNROLL
        for (int k = 0; k < at_once; ++k) {
            const int n = sim::min(first + k, length - 1);
            loaded[k] = {solver.values.template read<Real, false>(line.first.moved(2, n)),
                         solver.link_after(line.first, n)};
        }
        SIM_UNROLL
        for (int k = 0; k < at_once; ++k) kept(sim::min(first + k, length - 1)) = loaded[k];
    }
    for (int n = 0; n < length;) { // the inner loop is short, since it has no code for boundaries
        double2 own = kept(n), next = kept(sim::min(n + 1, length - 1));
        Weights found = solver.eliminate(line, n, static_cast<Real>(own.x), static_cast<Real>(next.x), own.y);
        kept(n++) = {found.own, found.to_next};
        if (!line.is_joined_behind || !sim::is_fluid(next.x)) continue;
        for (; n + 1 < length; ++n) {
            own = next;
            next = kept(n + 1);
            if (!sim::is_fluid(next.x)) break;
            found = solver.template eliminate<true>(line, n, static_cast<Real>(own.x), 0, own.y);
            kept(n) = {found.own, found.to_next};
        }
    }
#pragma unroll 4
    for (int n = length - 1; n >= 0; --n) solver.substitute(line, n, {kept(n).x, kept(n).y, 0});
}

#endif

template <class Real> void solve_lines(const LineSolver<Real, false>& solver, const sim::Box& lines) {
#ifdef __CUDACC__
    constexpr int threads = sim::gpu::warp_size, longest = 96;
    const sim::KernelStep& step = solver.step;
    if (step.stream != nullptr && solver.axis() == 2 && solver.length() <= longest && !step.domain.wraps(2) &&
        step.result.handles.texture == 0) {
        const auto blocks = static_cast<unsigned>((lines.count() + threads - 1) / threads);
        const std::size_t bytes = sizeof(double2) * threads * solver.length();
        return solve_short_columns<Real><<<blocks, threads, bytes, step.stream>>>({step, solver.values}, lines);
    }
#endif
    solver.step.launch(lines, SolveLine<Real>{solver}, solver.length());
}

} // namespace

struct ImplicitDiffusion {
    static constexpr sim::Supports supports = [] {
        sim::Supports all = sim::Supports::everything();
        all.cross_terms = false;
        all.ranks = true;
        return all;
    }();
    static constexpr sim::Needs needs{.texture = false, .scratch = sizeof(Weights)};
    static constexpr double stability = sim::infinity;
    static constexpr bool keeps_bounds = true;
    static constexpr sim::Key keys[] = {
        {"vertical_only", 0, "true solves along z alone, and takes the other axes explicitly"}};

    static bool solves_z_alone(const double* values) { return values[0] != 0; }

    template <class Real> static void launch(const sim::KernelStep& step) {
        const int dimensions = step.domain.dimensions, first = solves_z_alone(step.keys) ? dimensions - 1 : 0;
        if (first > 0) {
            step.diffuse({.axes = first});
            step.book(step.state, (1U << first) - 1);
        }
        for (int n = first; n < dimensions; ++n) {
            const int axis = step.pass.mirrored ? dimensions - 1 + first - n : n;
            const sim::Box cells = step.domain.box();
            const auto across = [&](Cell at, int z) {
                return Cell{axis == 0 ? at.y : at.x, axis == 2 ? at.y : at.z, z};
            };
            solve_lines<Real>({step, n == 0 ? step.state : step.result, axis},
                              {across(cells.begin, 0), across(cells.end, 1)});
            step.book(step.result, 1U << axis);
        }
    }
};

SIM_DIFFUSION_KERNEL_MODULE(implicit, ImplicitDiffusion, "line solves, positive at any step");
