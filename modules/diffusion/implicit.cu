// Backward Euler along each axis in turn, by a direct solve of each line. First order in time, and positive at any
// step.
//
// A line is a chain of tanks, which are joined one by one to the next (the elimination of Grassmann, Taksar and Heyman
// 1985). Nothing is subtracted, so no length of step costs digits or a sign. It works in double, since rounded weights
// would drift the mass in single precision.
#include <sim/module/kernel.hpp>

namespace {

using sim::Cell;

struct Tank {
    double volume = 0, mass = 0;
};

/// A cell's value is own + to_next × the next one's + to_last × that of the line's last. On land, `to_next` is -1.
struct Weights {
    double own, to_next, to_last;
};

/// Returns what a face on a side or against land adds to the tank of its cell.
template <class Real> SIM_RARE static Tank at_a_boundary(const sim::KernelStep& step, Cell at, int axis, int end) {
    const sim::Exchange<double> exchange = step.boundary<Real>(at, axis, end);
    return {step.pass.clock.step() * exchange.conductance, step.pass.clock.step() * exchange.entering(0)};
}

/// Solves the line along `axis` that crosses the other two axes at (x, y), from `values` to the step's result.
template <class Real> struct SolveLine {
    static constexpr int blocks_at_once = 4;

    sim::KernelStep step;
    sim::Store values;
    int axis;

    /// How far the solve of one line has come.
    struct Line {
        Cell first;
        bool is_a_ring, is_joined_behind;
        Real c, c_next; ///< these are read ahead, so that a GPU does not wait for them
        Tank behind, last;
        double link_to_last, end_value, next;
    };

    SIM_POINT int length() const { return step.domain.cells[axis]; }
    SIM_POINT Real value_at(Cell first, int n) const {
        return values.read<Real>(first.moved(axis, sim::min(n, length() - 1)));
    }

    SIM_POINT Line begin(Cell line) const {
        const Cell first =
            axis == 0 ? Cell{0, line.x, line.y} : (axis == 1 ? Cell{line.x, 0, line.y} : Cell{line.x, line.y, 0});
        const Real c = value_at(first, 0), c_next = value_at(first, 1);
        const bool is_a_ring =
            step.domain.wraps(axis) && sim::is_fluid(c) && sim::is_fluid(value_at(first, length() - 1));
        return {first, is_a_ring, is_a_ring, c, c_next, {}, {}, is_a_ring ? step.exchanged<Real>(axis, first) : 0,
                0,     0};
    }

    SIM_POINT Weights eliminate(Line& line, int n) const {
        const Cell at = line.first.moved(axis, n);
        const bool is_last = n + 1 == length();
        const bool joined[] = {line.is_joined_behind, is_last ? line.is_a_ring : sim::is_fluid(line.c_next)};
        const Real c = line.c;
        line.c = line.c_next;
        line.c_next = value_at(line.first, n + 2);
        line.is_joined_behind = sim::is_fluid(c);
        if (!sim::is_fluid(c)) return {0, -1, 0};

        const double size = step.transport.volume.load<Real>(at);
        double volume = size + line.behind.volume, mass = size * c + line.behind.mass;
        SIM_UNROLL
        for (int end = 0; end < 2; ++end) {
            if (joined[end] || !sim::may_exchange(step.transport, axis, end)) continue;
            const Tank more = at_a_boundary<Real>(step, at, axis, end);
            volume += more.volume;
            mass += more.mass;
        }
        if (is_last) {
            line.end_value = (mass + line.last.mass) * sim::reciprocal(volume + line.last.volume);
            return {line.end_value, 0, 0};
        }
        const double link = joined[1] ? step.exchanged<Real>(axis, at.moved(axis, 1)) : 0;
        const double inverse = sim::reciprocal(volume + link + line.link_to_last);
        const Weights found{mass * inverse, link * inverse, line.link_to_last * inverse};
        line.behind = {found.to_next * volume, found.to_next * mass};
        line.last = {line.last.volume + found.to_last * volume, line.last.mass + found.to_last * mass};
        line.link_to_last *= found.to_next;
        return found;
    }

    SIM_POINT void substitute(Line& line, int n, const Weights& found) const {
        line.next = found.own + found.to_next * line.next + found.to_last * line.end_value;
        step.write(line.first.moved(axis, n),
                   found.to_next == -1 ? sim::not_a_number<Real>() : static_cast<Real>(line.next));
    }

    SIM_POINT Weights& kept(const Line& line, int n) const {
        return static_cast<Weights*>(step.scratch)[step.domain.box().rank(line.first.moved(axis, n))];
    }

    /// A short line keeps its weights in the thread's own memory, which stays in the cache.
    SIM_POINT void operator()(Cell place) const {
        constexpr int longest = 64;
        Line line = begin(place);
        if (length() > longest || step.domain.wraps(axis)) {
            for (int n = 0; n < length(); ++n) kept(line, n) = eliminate(line, n);
            for (int n = length() - 1; n >= 0; --n) substitute(line, n, kept(line, n));
            return;
        }
        double own[longest], to_next[longest];
        for (int n = 0; n < length(); ++n) {
            const Weights found = eliminate(line, n);
            own[n] = found.own;
            to_next[n] = found.to_next;
        }
        for (int n = length() - 1; n >= 0; --n) substitute(line, n, {own[n], to_next[n], 0});
    }

    /// A CPU takes neighbouring lines side by side, so that it reads memory in rows, and no operation waits for the one
    /// before it.
    __attribute__((flatten)) void run_row(Cell first, int count) const {
        constexpr int most_lines = 64;
        const int together = axis == 0 ? 4 : most_lines;
        Line lines[most_lines];
        for (int done = 0; done < count; done += together) {
            const int taken = sim::min(together, count - done);
            for (int i = 0; i < taken; ++i) lines[i] = begin(first.moved(0, done + i));
            for (int n = 0; n < length(); ++n)
                for (int i = 0; i < taken; ++i) kept(lines[i], n) = eliminate(lines[i], n);
            for (int n = length() - 1; n >= 0; --n)
                for (int i = 0; i < taken; ++i) substitute(lines[i], n, kept(lines[i], n));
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
            step.launch({across(cells.begin, 0), across(cells.end, 1)},
                        SolveLine<Real>{step, n == 0 ? step.state : step.result, axis}, cells.size(axis));
            step.book(step.result, 1U << axis);
        }
    }
};

SIM_DIFFUSION_KERNEL_MODULE(implicit, ImplicitDiffusion, "line solves, positive at any step");
