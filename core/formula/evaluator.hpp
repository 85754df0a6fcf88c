#pragma once

#include "core/formula/graph.hpp"

namespace sim::formula {

/// Works out scalar formulas on the host.
class Evaluator {
public:
    /// The value of a position or a size that is the same for every cell.
    using Geometry = std::function<double(const Node&)>;

    Evaluator(const Graph& graph, std::span<const Id> roots, Geometry geometry);

    /// Writes the value of each root at a time.
    void evaluate(double time, std::span<double> results);

private:
    struct Instruction {
        Id id;
        double (*apply)(double, double, double); ///< null for a leaf
        std::array<std::size_t, 3> operands;
    };

    double leaf_value(Id id, double time) const;

    const Graph& graph_;
    Geometry geometry_;
    std::vector<Instruction> instructions_;
    std::vector<std::size_t> roots_;
    std::vector<double> values_;
};

} // namespace sim::formula
