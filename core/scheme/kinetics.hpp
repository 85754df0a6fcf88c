// The reaction equations of one cell, dc/dt = f(t, c). This adapts a reaction module to the integrators.
//
// `Model` is the generated description of a run: its precision, species, integrator, kinetics and formulas.
#pragma once

#include "core/scheme/substeps.hpp"
#include "core/scheme/time_fit.hpp"

namespace sim {

/// Replaces a derivative that is not finite, such as that of sqrt(c) at 0, by 0. The error control makes up for it.
template <class Number> SIM_POINT Number usable_slope(Number slope) {
    return choose(is_finite(slope), slope, Number(0));
}

/// What a reaction module sees of the cell that it works on.
template <class Model, class Number, class Time> struct ReactingCell {
    static constexpr int species = Model::species;

    const Pass& pass;
    Clock clock;
    typename Model::Place at;
    Time time;
    int quarter; ///< see `part_in_time`

    /// Returns the run's index of the n-th species that the module names.
    SIM_POINT static constexpr int index(int n) { return Model::role(n); }
    SIM_POINT Number key(int which) const { return static_cast<Number>(pass.reaction_keys[which]); }
    /// Sets the rate of every species from the config's `rate` and `[[reactions]]`.
    SIM_POINT void formula_rates(const Number* c, Number* rate) const {
        Model::rates(pass, clock, at, time, quarter, c, rate);
    }
};

/// The system that an integrator solves. If `Fed` is set, the cell has sources: `supply` is added to the rates, and the
/// species marked in `holds` stay constant.
///
/// With sub-steps, what the reactions take of a held species cannot be told from the two ends of the step. Its place in
/// the state then keeps a tally: it changes at the species' own rate, while the rates see the value in `supply`.
template <class Model, bool Fed> struct Kinetics {
    using Lanes = typename Model::Lanes;
    using Matrix = typename Model::Matrix;
    using Propagator = typename Model::Propagator;
    static constexpr int Count = Model::species;
    static constexpr bool is_fed = Fed, tallies = Fed && Model::tallies_held_species;
    /// Only formulas with functions or quotients are known to cost more to evaluate again than to test.
    static constexpr bool may_stop_at_heun = !Model::is_polynomial && requires { Model::Module::formulas_only; };
    /// Unrolling keeps the stages of a few species in registers, but takes longer to compile.
    static constexpr bool unrolls_stages = Model::expects_substeps && !Fed && Count <= 10;
    static constexpr bool is_polynomial = Model::is_polynomial; ///< whether the rates are polynomials in the species

    const Pass& pass;
    Clock clock;
    typename Model::Place at;
    bool is_part; ///< it covers only the first half of the stage, which ends with the step
    const typename Model::Real* supply;
    const FlagOf<typename Model::Real>* holds;

    SIM_POINT static constexpr bool changes(int species) { return Fed || Model::has_rate(species); }

    template <class Number, class Time>
    SIM_POINT void rates(Time time, const Number* c, Number* rate, int quarter = -1) const {
        if constexpr (tallies) {
            Number seen[Count];
            Kinetics<Model, false>{pass, clock, at}.rates(time, with_held_values(c, seen), rate, quarter);
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) rate[s] = choose(holds[s], rate[s], rate[s] + supply[s]);
            return;
        }
        const ReactingCell<Model, Number, Time> cell{pass, clock, at, time, quarter};
        if constexpr (!requires { Model::Module::formulas_only; })
            cell.formula_rates(c, rate); // a module adds to these
        Model::Module::rates(cell, c, rate);
        if constexpr (Fed) {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s)
                rate[s] = Model::Integrator::adaptive ? rate[s] + supply[s]
                                                      : choose(holds[s], Number(0), rate[s] + supply[s]);
        }
    }

    /// Computes minus the Jacobian, -∂f/∂c, into `matrix`, and ∂f/∂t into `drift`.
    template <class Number>
    SIM_POINT void linearise(Number time, const Number* c, Number* matrix, Number* drift) const {
        const auto each_entry = [&](auto visit) SIM_INLINED {
            Matrix::each_entry(pass, [&](int row, int column, int entry)
                                         SIM_INLINED { visit(row, column, entry * Matrix::stride); });
        };
        if constexpr (tallies) {
            Number seen[Count];
            Kinetics<Model, false>{pass, clock, at}.linearise(time, with_held_values(c, seen), matrix, drift);
            each_entry([&](int, int column, int entry)
                           SIM_INLINED { matrix[entry] = choose(holds[column], Number(0), matrix[entry]); });
        } else if constexpr (Model::has_jacobian) {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) drift[s] = 0;
            Model::jacobian(pass, clock, at, time, c, matrix, drift);
        } else {
            using Dual = typename Model::Dual;
            for (int by = 0; by <= Count; ++by) { // the last round differentiates by time
                Dual values[Count], rate[Count];
                SIM_EACH_SPECIES
                for (int s = 0; s < Count; ++s) values[s] = Dual(c[s], s == by);
                rates(Dual(time, by == Count), values, rate);
                SIM_EACH_SPECIES
                for (int s = 0; s < Count; ++s) drift[s] = usable_slope(rate[s].slope);
                each_entry([&](int row, int column, int entry) SIM_INLINED {
                    if (column == by) matrix[entry] = -drift[row];
                });
            }
        }
    }

    template <class Number> SIM_POINT const Number* with_held_values(const Number* c, Number* seen) const {
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) seen[s] = choose(holds[s], Number(supply[s]), c[s]);
        return seen;
    }

    template <class Flag, class Whole, class Time>
    SIM_POINT void give_up(Flag fails, ErrorCode code, Whole species, Time time) const {
        report(pass, code, static_cast<int>(first_where(fails, species)), first_where(fails, at),
               first_where(fails, time));
    }
};

} // namespace sim
