// Backward Euler along each axis in turn, by a direct solve of each line. First order in time, and positive at any
// step.
//
// A line is a chain of tanks, which are joined one by one to the next (the elimination of Grassmann, Taksar and Heyman
// 1985). Nothing is subtracted, so no length of step costs digits or a sign. It works in double, since rounded weights
// would drift the mass in single precision.
#include <sim/module/kernel.hpp>

namespace {

using sim::Cell;

/// Solves the line of `values` along `axis` that crosses the other two axes at (x, y).
template <class Real> struct SolveLine {
    sim::KernelStep step;
    sim::Array values;
    int axis;

    struct Tank {
        double volume = 0, mass = 0;
    };

    /// A cell's value is own + to_next × the next one's + to_last × that of the line's last.
    struct Weights {
        double own, to_next, to_last;
    };

    /// The cell with its boundaries along the line.
    SIM_POINT Tank tank(const sim::Geometry& cells, Cell at, const bool (&joined)[2]) const {
        const double volume = cells.volume.load<Real>(at), seconds = step.pass.clock.step();
        Tank own{volume, volume * values.load<Real>(at)};
        for (int end = 0; end < 2; ++end) {
            if (joined[end]) continue;
            const sim::Exchange<double> exchange = step.boundary<Real>(at, axis, end);
            own.volume += seconds * exchange.conductance;
            own.mass += seconds * exchange.entering(0);
        }
        return own;
    }

    /// How far the solve of one line has come.
    struct Line {
        Cell first;
        bool is_a_ring;
        Tank behind, last;
        double link_to_last, end_value, next;
    };

    SIM_POINT Weights& weights(Cell at) const {
        return static_cast<Weights*>(step.scratch)[step.domain.box().rank(at)];
    }

    SIM_POINT Line begin(const sim::Geometry& cells, Cell line) const {
        const Cell first =
            axis == 0 ? Cell{0, line.x, line.y} : (axis == 1 ? Cell{line.x, 0, line.y} : Cell{line.x, line.y, 0});
        const bool is_a_ring = step.domain.wraps(axis) && cells.is_fluid(first) &&
                               cells.is_fluid(first.moved(axis, step.domain.cells[axis] - 1));
        return {first, is_a_ring, {}, {}, is_a_ring ? step.exchanged<Real>(axis, first) : 0, 0, 0};
    }

    SIM_POINT void eliminate(const sim::Geometry& cells, Line& line, int n) const {
        const Cell at = line.first.moved(axis, n);
        if (!cells.is_fluid(at)) return;
        const bool is_last = n + 1 == step.domain.cells[axis];
        const bool joined[] = {n > 0 ? cells.is_fluid(at.moved(axis, -1)) : line.is_a_ring,
                               is_last ? line.is_a_ring : cells.is_fluid(at.moved(axis, 1))};
        const Tank own = tank(cells, at, joined);
        const double volume = own.volume + line.behind.volume, mass = own.mass + line.behind.mass;
        if (is_last) {
            line.end_value = (mass + line.last.mass) / (volume + line.last.volume);
            weights(at) = {line.end_value, 0, 0};
            return;
        }
        const double link = joined[1] ? step.exchanged<Real>(axis, at.moved(axis, 1)) : 0;
        const double inverse = 1 / (volume + link + line.link_to_last);
        const Weights found = weights(at) = {mass * inverse, link * inverse, line.link_to_last * inverse};
        line.behind = {found.to_next * volume, found.to_next * mass};
        line.last = {line.last.volume + found.to_last * volume, line.last.mass + found.to_last * mass};
        line.link_to_last *= found.to_next;
    }

    SIM_POINT void substitute(const sim::Geometry& cells, Line& line, int n) const {
        const Cell at = line.first.moved(axis, n);
        if (!cells.is_fluid(at)) return;
        const Weights found = weights(at);
        line.next = found.own + found.to_next * line.next + found.to_last * line.end_value;
        *values.address<Real>(at) = static_cast<Real>(line.next);
    }

    SIM_POINT void operator()(Cell place) const {
        const sim::Geometry cells = step.geometry();
        Line line = begin(cells, place);
        for (int n = 0; n < step.domain.cells[axis]; ++n) eliminate(cells, line, n);
        for (int n = step.domain.cells[axis] - 1; n >= 0; --n) substitute(cells, line, n);
    }

    /// A CPU takes neighbouring lines side by side, so that it reads memory in rows, and no operation waits for the one
    /// before it.
    __attribute__((flatten)) void run_row(Cell first, int count) const {
        constexpr int most_lines = 64;
        const sim::Geometry cells = step.geometry();
        const int together = axis == 0 ? 4 : most_lines, length = step.domain.cells[axis];
        Line lines[most_lines];
        for (int done = 0; done < count; done += together) {
            const int taken = sim::min(together, count - done);
            for (int i = 0; i < taken; ++i) lines[i] = begin(cells, first.moved(0, done + i));
            for (int n = 0; n < length; ++n)
                for (int i = 0; i < taken; ++i) eliminate(cells, lines[i], n);
            for (int n = length - 1; n >= 0; --n)
                for (int i = 0; i < taken; ++i) substitute(cells, lines[i], n);
        }
    }
};

} // namespace

struct ImplicitDiffusion {
    static constexpr sim::Supports supports = [] {
        sim::Supports all = sim::Supports::everything();
        all.cross_terms = false;
        all.ranks = true;
        return all;
    }();
    static constexpr sim::Needs needs{.texture = false, .scratch = sizeof(SolveLine<float>::Weights), .arrays = 2};
    static constexpr double stability = sim::infinity;
    static constexpr bool keeps_bounds = true;
    static constexpr sim::Key keys[] = {
        {"vertical_only", 0, "true solves along z alone, and takes the other axes explicitly"}};

    static bool solves_z_alone(const double* values) { return values[0] != 0; }

    template <class Real> static void launch(const sim::KernelStep& step) {
        const int dimensions = step.domain.dimensions, first = solves_z_alone(step.keys) ? dimensions - 1 : 0;
        constexpr int solved = 0, start = 1;
        step.copy(step.state, step.arrays[first > 0 ? start : solved]);
        if (first > 0) {
            step.diffuse(start, solved, {.axes = first});
            step.book(start, (1U << first) - 1);
        }
        for (int n = first; n < dimensions; ++n) {
            const int axis = step.pass.mirrored ? dimensions - 1 + first - n : n;
            const sim::Box cells = step.domain.box();
            const auto across = [&](Cell at, int z) {
                return Cell{axis == 0 ? at.y : at.x, axis == 2 ? at.y : at.z, z};
            };
            step.launch({across(cells.begin, 0), across(cells.end, 1)},
                        SolveLine<Real>{step, step.arrays[solved].array, axis}, cells.size(axis));
            step.book(solved, 1U << axis);
        }
        step.copy(step.arrays[solved], step.result);
    }
};

SIM_DIFFUSION_KERNEL_MODULE(implicit, ImplicitDiffusion, "line solves, positive at any step");
