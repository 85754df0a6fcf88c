// The kinetics that the config spells out: each species changes by its own `rate` formula.
#include <sim/module/reaction.hpp>

struct FormulaKinetics {
    static constexpr bool formulas_only = true;

    template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate) {
        cell.formula_rates(c, rate);
    }
};

SIM_REACTION_MODULE(formula, FormulaKinetics, "the rate formulas of the config");
