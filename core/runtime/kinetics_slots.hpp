// What the host works out once for a local stage, so that no cell has to: the exact solution of linear kinetics, and
// polynomials for the parts of other kinetics that depend on time alone.
#pragma once

#include "core/equations/discretisation.hpp"
#include "core/formula/evaluator.hpp"

namespace sim {

class KineticsSlots {
public:
    KineticsSlots(const Discretisation& equations, const formula::Evaluator::Geometry& geometry);

    /// Takes up the present values of the parameters. Call it before writing the rows of a batch.
    void refresh();
    /// Completes a row of the clock that has its time and its length.
    void write(double* row);

    /// A longer stage gets no polynomials, since a pulse could lie between their samples.
    double longest_fit = infinity;

private:
    const std::vector<double>& propagator(const LinearKinetics& kinetics, double seconds);
    bool fit(double start, double seconds, double* slots);

    const Discretisation& equations_;
    formula::Evaluator evaluator_; ///< of the terms of linear kinetics, or else of the parts in time
    std::vector<double> values_;
    std::map<double, std::vector<double>> propagators_; ///< by length of time
};

} // namespace sim
