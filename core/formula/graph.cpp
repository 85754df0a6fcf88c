#include "core/formula/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace sim::formula {
namespace {

/// Powers up to this one become products, which are faster than `pow` and defined for a negative base.
constexpr double largest_product = 16;

unsigned leaf_dependence(const Node& node) {
    unsigned dependence = 0;
    for (std::size_t axis = 0; axis < node.place.size(); ++axis)
        if (node.place[axis] < Stagger::first_face) dependence |= node.axes & 1U << axis;
    if (node.op == Op::mask || node.op == Op::random) dependence |= on_memory;
    if (node.op == Op::record) dependence |= on_memory | on_interval;
    if (node.op == Op::species) dependence |= on_species;
    if (node.op == Op::kept) dependence |= node.dependence & ~on_axes;
    return dependence;
}

} // namespace

Id Graph::intern(const Node& node) {
    const Identity identity{node.op,    node.operands, std::bit_cast<std::uint64_t>(node.number),
                            node.index, node.record,   node.place,
                            node.shift};
    const auto [entry, is_new] = known_.try_emplace(identity, size());
    if (is_new) nodes_.push_back(node);
    return entry->second;
}

Id Graph::constant(double number) { return intern({.op = Op::constant, .number = number}); }

Id Graph::input(double value, unsigned dependence) {
    inputs_.push_back(value);
    return intern({.op = Op::input, .index = static_cast<int>(inputs_.size()) - 1, .dependence = dependence});
}

void Graph::set_input(Id id, double value) { inputs_[static_cast<std::size_t>((*this)[id].index)] = value; }

Id Graph::time() { return intern({.op = Op::time, .dependence = on_time}); }

Id Graph::placed_leaf(Node node) {
    node.dependence = leaf_dependence(node);
    return intern(node);
}

Id Graph::leaf(Op op, int index, unsigned axes, int record) {
    return placed_leaf({.op = op, .index = index, .record = record, .axes = axes});
}

Id Graph::array(int index, Id value, unsigned shape) {
    return intern(
        {.op = Op::array, .index = index, .dependence = ((*this)[value].dependence & ~on_column) | shape | on_memory});
}

Id Graph::kept(int index, bool on_faces, unsigned axes, unsigned dependence) {
    if (on_faces) return intern({.op = Op::array, .index = index, .dependence = dependence | axes | on_memory});
    return placed_leaf({.op = Op::kept, .index = index, .axes = axes, .dependence = dependence | on_memory});
}

Id Graph::sum_above(Id value, unsigned vertical) {
    return intern({.op = Op::sum_above,
                   .operands = {value, -1, -1},
                   .dependence = (*this)[value].dependence | vertical | on_memory | on_column});
}

// A power recurses on half its exponent, which is at most `largest_product`.
// NOLINTBEGIN(misc-no-recursion)
std::optional<Id> Graph::simplified(Op op, Id a, Id b, Id c) {
    if (op == Op::select && (*this)[a].op == Op::constant) return is(a, 0) ? c : b;
    if (op == Op::select && b == c) return b;
    if ((op == Op::add && is(a, 0)) || (op == Op::multiply && is(a, 1))) return b;
    if ((op == Op::add || op == Op::subtract) && is(b, 0)) return a;
    if ((op == Op::multiply || op == Op::divide || op == Op::pow) && is(b, 1)) return a;
    if (op == Op::pow && (*this)[b].op == Op::constant) {
        const double power = (*this)[b].number;
        if (power == std::trunc(power) && power >= 2 && power <= largest_product) {
            const Id root = apply(Op::pow, a, constant(std::floor(power / 2)));
            const Id square = apply(Op::multiply, root, root);
            return std::fmod(power, 2) == 0 ? square : apply(Op::multiply, square, a);
        }
    }
    return std::nullopt;
}

Id Graph::apply(Op op, Id a, Id b, Id c) {
    Node node{.op = op, .operands = {a, b, c}};
    std::array<double, 3> numbers{};
    bool all_constant = true;
    for (std::size_t n = 0; n < numbers.size() && node.operands[n] >= 0; ++n) {
        const Node& operand = (*this)[node.operands[n]];
        node.dependence |= operand.dependence;
        numbers[n] = operand.number;
        all_constant &= operand.op == Op::constant;
    }
    if (node.is_a_derivative()) {
        const unsigned along =
            op == Op::laplacian ? on_axes : 1U << (static_cast<int>(op) - static_cast<int>(Op::along_0));
        if (!depends(a, along)) return constant(0);
        node.dependence |= on_neighbours;
    }
    if (all_constant) return constant(operation(op).apply(numbers[0], numbers[1], numbers[2]));
    if (const std::optional<Id> simpler = simplified(op, a, b, c)) return *simpler;
    return intern(node);
}

// NOLINTEND(misc-no-recursion)

// A long sum is as deep as it is long, so no walk over the graph recurses.
std::vector<Id> Graph::needed(std::span<const Id> roots, const std::function<bool(const Node&)>& stop) const {
    std::set<Id> seen;
    std::vector<Id> waiting(roots.begin(), roots.end());
    while (!waiting.empty()) {
        const Id id = waiting.back();
        waiting.pop_back();
        if (id < 0 || !seen.insert(id).second || (stop && stop((*this)[id]))) continue;
        waiting.insert(waiting.end(), (*this)[id].operands.begin(), (*this)[id].operands.end());
    }
    return {seen.begin(), seen.end()};
}

Id Graph::rebuild(Id root, const std::function<bool(const Node&)>& stop, const std::function<Id(Id)>& replace) {
    std::map<Id, Id> rebuilt{{-1, -1}};
    for (const Id id : needed({&root, 1}, stop)) {
        const Node node = (*this)[id];
        const auto [a, b, c] = node.operands;
        rebuilt[id] = node.is_leaf() || stop(node) ? replace(id) : apply(node.op, rebuilt[a], rebuilt[b], rebuilt[c]);
    }
    return rebuilt[root];
}

Id Graph::at(Id root, int axis, Stagger stagger) {
    const auto is_unaffected = [&](const Node& node) { return (node.dependence >> axis & 1U) == 0; };
    return rebuild(root, is_unaffected, [&](Id id) {
        Node node = (*this)[id];
        Stagger& present = node.place[static_cast<std::size_t>(axis)];
        if (is_unaffected(node) || present != Stagger::centre || node.op == Op::array) return id;
        present = stagger;
        return placed_leaf(node);
    });
}

Id Graph::shifted(Id root, int axis, int halves) {
    const auto is_unaffected = [&](const Node& node) { return halves == 0 || (node.dependence >> axis & 1U) == 0; };
    return rebuild(root, is_unaffected, [&](Id id) {
        Node node = (*this)[id];
        if (is_unaffected(node)) return id;
        node.shift[static_cast<std::size_t>(axis)] += halves;
        return intern(node);
    });
}

Id Graph::at_time(Id root, Id moment) {
    const auto is_steady = [](const Node& node) { return (node.dependence & on_time) == 0; };
    return rebuild(root, is_steady, [&](Id id) { return (*this)[id].op == Op::time ? moment : id; });
}

bool Graph::is_linear_in(Id root, unsigned dependence) const {
    constexpr int higher = 2;
    std::map<Id, int> degree{{-1, 0}};
    for (const Id id : needed({&root, 1})) {
        const Node& node = (*this)[id];
        const int a = degree[node.operands[0]], b = degree[node.operands[1]], c = degree[node.operands[2]];
        int result = depends(id, dependence) ? higher : 0;
        if (result > 0 && (node.op == Op::time || node.op == Op::species)) result = 1;
        if (node.op == Op::negate || node.op == Op::add || node.op == Op::subtract) result = std::max(a, b);
        if (node.op == Op::multiply) result = std::min(a + b, higher);
        if (node.op == Op::divide && b == 0) result = a;
        if (node.op == Op::select && a == 0) result = std::max(b, c);
        degree[id] = result;
    }
    return degree[root] < higher;
}

} // namespace sim::formula
