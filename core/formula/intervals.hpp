// Interval arithmetic (Moore 1966): bounds on a formula over a span of time, which no brief change can escape.
#pragma once

#include "core/formula/evaluator.hpp"

namespace sim::formula {

struct Interval {
    double low = 0, high = 0;

    double width() const { return high - low; }
    bool holds(double value) const { return low <= value && value <= high; }
};

/// A formula whose leaves are the same throughout, but for those that depend on `varying`. Its bounds are rounded as
/// its values are.
class IntervalEvaluator {
public:
    IntervalEvaluator(const Graph& graph, Id root, const Evaluator::Geometry& leaf_value, unsigned varying = on_time);

    Interval over(const std::function<Interval(const Node&)>& range_of_leaf);
    Interval over(Interval time) {
        return over([&](const Node&) { return time; });
    }

private:
    struct Instruction {
        Op op;
        std::array<std::size_t, 3> operands;
        bool is_square;
        std::optional<Node> leaf; ///< one that varies
    };

    std::vector<Instruction> instructions_;
    std::vector<Interval> values_;
};

/// For each place where a formula jumps or bends in time, a formula that is constant until then.
std::vector<Id> switches_of(Graph& graph, Id root);

} // namespace sim::formula
