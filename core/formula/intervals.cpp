#include "core/formula/intervals.hpp"

#include "core/formula/symbol.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sim::formula {
namespace {

using std::numbers::pi;

constexpr Interval anything{-infinity, infinity};

Interval hull(std::initializer_list<double> values) {
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return anything;
    return {std::min(values), std::max(values)};
}

Interval truth(bool always, bool ever) { return {always ? 1.0 : 0.0, ever ? 1.0 : 0.0}; }
bool is_zero(Interval a) { return a.low == 0 && a.high == 0; }

/// Whether a span holds `phase` plus a whole number of periods.
bool passes(Interval a, double phase, double period) {
    return std::floor((a.high - phase) / period) >= std::ceil((a.low - phase) / period);
}

Interval enclose(Op op, Interval a, Interval b, Interval c) {
    const auto apply = operation(op).apply;
    const Interval corners = hull({apply(a.low, b.low, c.low), apply(a.low, b.high, c.low), apply(a.high, b.low, c.low),
                                   apply(a.high, b.high, c.low)});
    if (a.width() == 0 && b.width() == 0 && c.width() == 0) return corners;

    const auto wave = [&](double crest) {
        return Interval{passes(a, crest + pi, 2 * pi) ? -1 : corners.low, passes(a, crest, 2 * pi) ? 1 : corners.high};
    };
    const bool may_meet = a.low <= b.high && b.low <= a.high;
    switch (op) {
    case Op::divide: return b.holds(0) ? anything : corners;
    case Op::equal: return truth(false, may_meet);
    case Op::not_equal: return truth(!may_meet, true);
    case Op::both: return truth(!a.holds(0) && !b.holds(0), !is_zero(a) && !is_zero(b));
    case Op::either: return truth(!a.holds(0) || !b.holds(0), !is_zero(a) || !is_zero(b));
    case Op::invert: return truth(is_zero(a), a.holds(0));
    case Op::select: return is_zero(a) ? c : (a.holds(0) ? hull({b.low, b.high, c.low, c.high}) : b);
    case Op::abs:
    case Op::cosh:
    case Op::pow:
        return a.holds(0) ? hull({corners.low, corners.high, apply(0, b.low, 0), apply(0, b.high, 0)}) : corners;
    case Op::mod: {
        const Interval turns = hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
        const bool wraps = b.holds(0) || std::floor(turns.low) != std::floor(turns.high);
        return wraps ? hull({0, b.low, b.high}) : corners;
    }
    case Op::sin: return wave(pi / 2);
    case Op::cos: return wave(0);
    case Op::tan: return passes(a, pi / 2, pi) ? anything : corners;
    case Op::atan2: return a.holds(0) && b.low <= 0 ? Interval{-pi, pi} : corners;
    case Op::day_of_year:
        return a.width() < 365 * 86400.0 && apply(a.low, 0, 0) <= apply(a.high, 0, 0) ? corners : Interval{1, 367};
    default: return corners; // it is monotonic in each operand
    }
}

} // namespace

IntervalEvaluator::IntervalEvaluator(const Graph& graph, Id root, const Evaluator::Geometry& leaf_value,
                                     unsigned varying) {
    const auto is_steady = [&](const Node& node) { return (node.dependence & varying) == 0; };
    const std::vector<Id> order = graph.needed({&root, 1}, is_steady);
    const auto place = [&](Id id) {
        return id < 0 ? 0 : 1 + static_cast<std::size_t>(std::ranges::lower_bound(order, id) - order.begin());
    };
    values_.emplace_back(); // for the operands that an operation lacks
    for (const Id id : order) {
        const Node& node = graph[id];
        const auto [a, b, c] = node.operands;
        const bool is_fixed = is_steady(node) || (node.is_leaf() && node.op != Op::time && varying == on_time);
        double value = 0;
        if (is_fixed) Evaluator(graph, {&id, 1}, leaf_value).evaluate(0, {&value, 1});
        values_.push_back({value, value});
        instructions_.push_back({is_fixed ? Op::constant : node.op,
                                 {place(a), place(b), place(c)},
                                 node.op == Op::multiply && a == b,
                                 node.is_leaf() && !is_fixed ? std::optional(node) : std::nullopt});
    }
}

Interval IntervalEvaluator::over(const std::function<Interval(const Node&)>& range_of_leaf) {
    for (std::size_t n = 0; const auto& [op, operands, is_square, leaf] : instructions_) {
        Interval& value = values_[++n];
        if (op == Op::constant) continue;
        value =
            leaf ? range_of_leaf(*leaf) : enclose(op, values_[operands[0]], values_[operands[1]], values_[operands[2]]);
        if (is_square) value.low = std::max(value.low, 0.0);
    }
    return values_.back();
}

std::vector<Id> switches_of(Graph& graph, Id root) {
    const auto is_steady = [](const Node& node) { return (node.dependence & on_time) == 0; };
    std::vector<Id> switches;
    for (const Id id : graph.needed({&root, 1}, is_steady)) {
        const Node node = graph[id];
        if (is_steady(node)) continue;
        const Symbol a(graph, node.operands[0]), b(graph, node.operands[1]);
        switch (node.op) {
        case Op::less:
        case Op::less_equal:
        case Op::sign:
        case Op::floor:
        case Op::ceil: switches.push_back(id); break;
        case Op::min:
        case Op::max: switches.push_back((a < b).id()); break;
        case Op::abs: switches.push_back((a < 0).id()); break;
        case Op::mod: switches.push_back((a / b).apply(Op::floor).id()); break;
        default: break;
        }
    }
    return switches;
}

} // namespace sim::formula
