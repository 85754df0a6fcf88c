#include "core/grid/metrics.hpp"

#include <cmath>

namespace sim {

using formula::Id;
using formula::Op;

// Sizes enter as inputs rather than constants, so a run at another resolution finds its code in the cache.
Metrics::Metrics(const Grid& grid, formula::Graph& graph, const CurvilinearTables& tables)
    : grid_(grid), graph_(graph), tables_(tables) {
    const Id one = graph.constant(1);
    size_ = volume_ = per_reference_ = {one, one, one};
    for (int number = 0; number < grid.dimensions(); ++number) {
        const Axis& axis = grid.axis(number);
        const double reference = grid.volume_factor(number, axis.cells() / 2);
        reference_volume_ *= reference;
        per_reference_[number] = graph.input(1 / reference);
        size_[number] = axis.uniform ? graph.input(axis.size(1)) : graph.leaf(Op::size, number, 1U << number);

        if (axis.in_degrees && !axis.is_longitude()) {
            const Id middle = graph.add(graph.at(position(number), number, Stagger::lower),
                                        graph.at(position(number), number, Stagger::upper));
            const Id band = graph.multiply(graph.apply(Op::cos, scaled(radian / 2, middle)),
                                           graph.apply(Op::sin, scaled(radian / 2, size_[number])));
            volume_[number] = graph.multiply(scaled(2 * earth_radius, per_reference_[number]), band);
        } else if (!axis.uniform) {
            volume_[number] = graph.multiply(
                scaled(axis.in_degrees ? earth_radius * radian : 1, per_reference_[number]), size_[number]);
        }
    }
    per_reference_volume_ = graph.input(1 / reference_volume_);
}

Id Metrics::scaled(double factor, Id value) const { return graph_.multiply(graph_.constant(factor), value); }

Id Metrics::product(const Factors& factors) const {
    return graph_.multiply(factors[0], graph_.multiply(factors[1], factors[2]));
}

Id Metrics::position(int axis) const { return graph_.leaf(Op::position, axis, 1U << axis); }

Id Metrics::map_stretch(int axis) const {
    if (grid_.curvilinear && axis < 2) return tables_.stretch[static_cast<std::size_t>(axis)];
    if (grid_.stretch.empty() || axis > 1) return graph_.constant(1);
    const ChebyshevFit& fit = axis == 0 ? grid_.stretch.front() : grid_.stretch.back();
    return fit({graph_, position(0)}, {graph_, position(1)}).id();
}

// The longitude is within 180 degrees of that in the middle of the grid.
Id Metrics::on_earth(int axis) const {
    constexpr double tolerance = 1e-8; // of the Earth's radius
    if (grid_.projection->is_in_a_plane()) return tables_.point[static_cast<std::size_t>(axis)];
    const Pair x = grid_.axis(0).range(), y = grid_.axis(1).range();
    const auto part = [&](std::size_t n) {
        if (grid_.curvilinear) return formula::Symbol{graph_, tables_.point[n]};
        const ChebyshevFit fit([&](double at_x, double at_y) { return grid_.projection->normal_at({at_x, at_y})[n]; },
                               x, y, tolerance);
        return fit({graph_, position(0)}, {graph_, position(1)});
    };
    const formula::Symbol a = part(0), b = part(1);
    if (axis == 1) return (part(2).apply(Op::atan2, (a * a + b * b).apply(Op::sqrt)) / radian).id();
    const double middle = grid_.projection->to_earth({(x[0] + x[1]) / 2, (y[0] + y[1]) / 2})[0];
    const double cosine = std::cos(radian * middle), sine = std::sin(radian * middle);
    return (middle + (b * cosine - a * sine).apply(Op::atan2, a * cosine + b * sine) / radian).id();
}

Factors Metrics::stretch(int axis) const {
    const Id one = graph_.constant(1);
    Factors factors{one, one, one};
    if (grid_.axis(axis).in_degrees) factors[axis] = graph_.constant(earth_radius * radian);
    if (grid_.axis(axis).is_longitude()) factors[1] = graph_.apply(Op::cos, scaled(radian, position(1)));
    if (grid_.projection) factors[1] = map_stretch(axis);
    return factors;
}

Id Metrics::length(int axis) const { return graph_.multiply(size_[axis], product(stretch(axis))); }

Factors Metrics::volume() const {
    return {volume_[0], graph_.multiply(volume_[1], graph_.multiply(map_stretch(0), map_stretch(1))), volume_[2]};
}

Factors Metrics::area(int axis, Stagger face) const {
    Factors factors = volume_;
    factors[axis] = per_reference_[axis];
    if (grid_.axis(axis).is_longitude()) // a face along a meridian does not shrink towards the pole
        factors[1] = graph_.multiply(scaled(earth_radius * radian, per_reference_[1]), size_[1]);
    else if (grid_.axis(axis).in_degrees)
        factors[1] =
            graph_.multiply(per_reference_[1], graph_.apply(Op::cos, scaled(radian, graph_.at(position(1), 1, face))));
    for (const int along : {0, 1})
        if (along != axis) factors[1] = graph_.multiply(factors[1], graph_.at(map_stretch(along), axis, face));
    return factors;
}

Factors Metrics::area_over_distance(int axis) const {
    Factors factors = area(axis);
    Factors metres = stretch(axis);
    if (grid_.projection) metres[1] = graph_.at(metres[1], axis, Stagger::lower);
    for (std::size_t n = 0; n < factors.size(); ++n) factors[n] = graph_.divide(factors[n], metres[n]);
    factors[axis] = graph_.divide(factors[axis], graph_.at(size_[axis], axis, Stagger::lower));
    return factors;
}

Id Metrics::to_face(int axis, Stagger face) const {
    const Id apart =
        grid_.axis(axis).uniform
            ? scaled(0.5, size_[axis])
            : graph_.apply(Op::abs, graph_.subtract(graph_.at(position(axis), axis, face), position(axis)));
    return graph_.multiply(apart, product(stretch(axis)));
}

double Metrics::value_at(const formula::Node& leaf, Cell at) const {
    const Domain domain = grid_.domain();
    const int half = shifted_half(domain, leaf.index, at[leaf.index],
                                  half_index(domain, leaf.index, leaf.place[leaf.index], at), leaf.shift[leaf.index]);
    return leaf.op == Op::position ? grid_.axis(leaf.index).at_half(half) : grid_.axis(leaf.index).size(half);
}

} // namespace sim
