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

    SIM_POINT void operator()(Cell line) const {
        const sim::Geometry cells = step.geometry();
        const Cell first =
            axis == 0 ? Cell{0, line.x, line.y} : (axis == 1 ? Cell{line.x, 0, line.y} : Cell{line.x, line.y, 0});
        const int count = step.domain.cells[axis];
        const auto weights = [&](int n) -> Weights& {
            return static_cast<Weights*>(step.scratch)[step.domain.box().rank(first.moved(axis, n))];
        };
        const auto is_fluid = [&](int n) { return cells.is_fluid(first.moved(axis, n)); };
        const bool is_a_ring = step.domain.wraps(axis) && is_fluid(0) && is_fluid(count - 1);

        Tank behind, last;
        double link_to_last = is_a_ring ? step.exchanged<Real>(axis, first) : 0, end_value = 0;
        for (int n = 0; n < count; ++n) {
            if (!is_fluid(n)) continue;
            const Cell at = first.moved(axis, n);
            const bool joined[] = {n > 0 ? is_fluid(n - 1) : is_a_ring, n + 1 < count ? is_fluid(n + 1) : is_a_ring};
            const Tank own = tank(cells, at, joined);
            const double volume = own.volume + behind.volume, mass = own.mass + behind.mass;
            if (n + 1 == count) {
                end_value = (mass + last.mass) / (volume + last.volume);
                weights(n) = {end_value, 0, 0};
                break;
            }
            const double link = joined[1] ? step.exchanged<Real>(axis, at.moved(axis, 1)) : 0;
            const double inverse = 1 / (volume + link + link_to_last);
            const Weights found = weights(n) = {mass * inverse, link * inverse, link_to_last * inverse};
            behind = {found.to_next * volume, found.to_next * mass};
            last = {last.volume + found.to_last * volume, last.mass + found.to_last * mass};
            link_to_last *= found.to_next;
        }

        double next = 0;
        for (int n = count - 1; n >= 0; --n) {
            if (!is_fluid(n)) continue;
            const Weights found = weights(n);
            next = found.own + found.to_next * next + found.to_last * end_value;
            *values.address<Real>(first.moved(axis, n)) = static_cast<Real>(next);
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
