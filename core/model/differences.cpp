#include "core/model/differences.hpp"

#include <algorithm>

namespace sim {

using formula::Id;
using formula::Node;
using formula::Op;
using formula::Symbol;

// Derivatives lie at most four deep, which the config has checked.
// NOLINTBEGIN(misc-no-recursion)

Symbol Differences::with_parts(Symbol value, const std::function<Symbol(Symbol, const Node&)>& replace) const {
    const auto stops = [](const Node& node) {
        return node.is_a_derivative() || (node.dependence & formula::on_species) == 0;
    };
    return term(graph_.rebuild(value.id(), stops, [&](Id id) { return replace(term(id), Node(graph_[id])).id(); }));
}

Symbol Differences::centred(Symbol value) {
    const auto stops = [](const Node& node) {
        return node.is_a_derivative() || (node.dependence & formula::on_neighbours) == 0;
    };
    return term(graph_.rebuild(value.id(), stops, [&](Id id) {
        const Node node = graph_[id];
        if (!node.is_a_derivative()) return id;
        if (!known_.contains(id))
            known_[id] =
                (node.op == Op::laplacian ? laplacian(term(node.operands[0]))
                                          : first_derivative(term(node.operands[0]),
                                                             static_cast<int>(node.op) - static_cast<int>(Op::along_0)))
                    .id();
        return known_[id];
    }));
}

Symbol Differences::without_given_derivatives(Symbol value) {
    const auto stops = [](const Node& node) {
        return (node.dependence & formula::on_species) == 0 || (node.dependence & formula::on_neighbours) == 0;
    };
    return term(graph_.rebuild(value.id(), stops, [&](Id id) {
        return graph_.depends(id, formula::on_species) ? id : centred(term(id)).id();
    }));
}

Symbol Differences::is_on_a_side(int axis, int end) const {
    if (model_.grid.axis(axis).periodic || cells_ == Cells::inner_ones) return number(0);
    const Symbol position = term(model_.metrics->position(axis));
    return position.shifted(axis, 4 * end - 2).apply(Op::equal, position);
}

Symbol Differences::is_open(int axis, int end) const {
    const bool has_land = model_.has_land() && cells_ != Cells::unmasked;
    const Symbol is_inside = 1 - is_on_a_side(axis, end);
    if (cells_ <= Cells::unmasked)
        return has_land ? is_inside * term(model_.fluid()).shifted(axis, 4 * end - 2) : is_inside;
    const Symbol beyond = species(0).shifted(axis, 4 * end - 2);
    return has_land || !is_inside.is(1) ? beyond.apply(Op::equal, beyond) : number(1);
}

Symbol Differences::on_either(int axis, int end, Symbol open, const std::function<Symbol(Edge)>& at_an_edge) const {
    const Symbol is_fluid = is_open(axis, end), on_a_side = is_on_a_side(axis, end),
                 moved = open.shifted(axis, 2 * end);
    if (is_fluid.is(1)) return moved;
    if (!model_.has_land() || on_a_side.is(0)) return is_fluid.select(moved, at_an_edge({axis, end, on_a_side.is(0)}));
    return is_fluid.select(moved, on_a_side.select(at_an_edge({axis, end, false}), at_an_edge({axis, end, true})));
}

Symbol Differences::area(int axis, int end) const {
    return term(model_.metrics->product(model_.metrics->area(axis, Stagger::centre))).shifted(axis, 2 * end - 1);
}

Symbol Differences::slope(Symbol value, int axis) {
    const Symbol own = centred(value);
    return own.depends(1U << axis) ? (own - own.shifted(axis, -2)) * (1 / distance(axis)) : number(0);
}

Symbol Differences::on_face(Symbol value, int axis, Given given, int given_shift) {
    return with_parts(value, [&](Symbol part, const Node& node) {
        if (!part.depends(formula::on_species)) return centred(part).shifted(axis, given_shift);
        if (node.op == formula::derivative_along(axis)) return slope(term(node.operands[0]), axis);
        if (given && node.op == Op::species && node.index == given->first) return given->second;
        return 0.5 * (centred(part).shifted(axis, -2) + centred(part));
    });
}

// Against land the data of a field may end, so the cell's own serve.
Symbol Differences::condition_on(const Formula& formula, Edge edge) {
    if (!formula) return number(0);
    return with_parts(term(formula.id), [&](Symbol part, const Node& /*node*/) {
        return edge.against_land || part.depends(formula::on_species) ? part
                                                                      : part.shifted(edge.axis, 2 * edge.end - 1);
    });
}

Symbol Differences::species_on(int which, Edge edge) {
    const Boundary& side = edge.of(model_.species[which]);
    if (side.kind == Boundary::Kind::value) return condition_on(side.value, edge);
    if (side.kind != Boundary::Kind::gradient) return species(which);
    return species(which) + condition_on(side.value, edge) * (0.5 * length(edge.axis));
}

bool Differences::has_a_condition(Symbol value, Edge edge) const {
    const Id root = value.id();
    return std::ranges::any_of(graph_.needed({&root, 1}, &Node::is_a_derivative), [&](Id id) {
        if (graph_[id].op != Op::species) return false;
        const Boundary::Kind kind = edge.of(model_.species[graph_[id].index]).kind;
        return kind == Boundary::Kind::value || kind == Boundary::Kind::gradient;
    });
}

// A derivative within the formula keeps the value of the cell.
Symbol Differences::slope_at(Symbol value, Edge edge) {
    if (!has_a_condition(value, edge)) return number(0);
    const Symbol outer = with_parts(value, [&](Symbol part, const Node& node) {
        if (node.op == Op::species) return species_on(node.index, edge);
        return part.depends(formula::on_species) ? centred(part) : condition_on({centred(part).id()}, edge);
    });
    return (outer - centred(value)) * ((4 * edge.end - 2) / length(edge.axis));
}

Symbol Differences::on_edge(Symbol value, Edge edge, Given given) {
    return with_parts(value, [&](Symbol part, const Node& node) {
        if (!part.depends(formula::on_species)) return condition_on({centred(part).id()}, edge);
        if (node.op == formula::derivative_along(edge.axis)) return slope_at(term(node.operands[0]), edge);
        if (node.op != Op::species) return centred(part);
        return given && node.index == given->first ? given->second : species_on(node.index, edge);
    });
}

// Within a step the slope is only repeated, since extrapolating it would make the edges unstable.
Symbol Differences::slope_or_inner(Symbol value, int axis, int end) {
    const Symbol across = slope(value, axis);
    return on_either(axis, end, across, [&](Edge edge) {
        if (has_a_condition(value, edge)) return slope_at(value, edge);
        const int inward = 1 - 2 * end;
        const Symbol opposite = across.shifted(axis, 2 - 2 * end), is_there = is_open(axis, 1 - end);
        if (cells_ >= Cells::of_a_step) return is_there.select(opposite, 0);
        // A slope belongs midway between two centres.
        const Symbol own = distance(axis).shifted(axis, 2 * end), next = distance(axis).shifted(axis, 2 - 2 * end);
        const Symbol bend =
            (opposite - opposite.shifted(axis, 2 * inward)) * ((own + next) / (next + next.shifted(axis, 2 * inward)));
        return is_there.select(opposite + is_there.shifted(axis, 2 * inward).select(bend, 0), 0);
    });
}

// A derivative of a derivative of a species is taken between the faces, so that it couples neighbouring cells.
Symbol Differences::first_derivative(Symbol value, int axis) {
    if (value.depends(formula::on_species) && value.depends(formula::on_neighbours)) {
        const auto on = [&](int end) {
            return on_either(axis, end, on_face(value, axis), [&](Edge edge) { return on_edge(value, edge); });
        };
        return (on(1) - on(0)) * (1 / length(axis));
    }
    const Symbol below = distance(axis), above = below.shifted(axis, 2);
    const Symbol lower = slope_or_inner(value, axis, 0), upper = slope_or_inner(value, axis, 1);
    return lower + (below.id() == above.id() ? number(0.5) : below / (below + above)) * (upper - lower);
}

Symbol Differences::laplacian(Symbol value) {
    Symbol sum = number(0);
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
        for (const int end : {0, 1}) {
            const Symbol across =
                value.depends(formula::on_species)
                    ? on_either(axis, end, slope(value, axis), [&](Edge edge) { return slope_at(value, edge); })
                    : slope_or_inner(value, axis, end);
            sum = end == 0 ? sum - area(axis, end) * across : sum + area(axis, end) * across;
        }
    return sum * (1 / volume());
}

// NOLINTEND(misc-no-recursion)

int reach_of_leaves(const formula::Graph& graph, std::span<const Id> roots) {
    int halves = 0;
    for (const Id id : graph.needed(roots))
        for (const int shift : graph[id].shift) halves = std::max(halves, std::abs(shift));
    return (halves + 1) / 2;
}

} // namespace sim
