// Finds the reactions behind a run's rates, if all of them follow the law of mass action.
#pragma once

#include "core/formula/graph.hpp"

namespace sim {

/// Each rate is a sum of multiples of speeds, and each speed is a rate constant times some concentrations.
struct MassAction {
    struct Speed {
        formula::Id constant;       ///< it depends on no species
        std::vector<int> reactants; ///< in ascending order, with a species repeated for each power

        auto operator<=>(const Speed&) const = default;
    };

    std::vector<Speed> speeds;
    std::vector<std::map<int, double>> yields; ///< by species: the coefficient of each speed in its rate

    /// Returns nothing unless the rates are polynomials in the species, of a moderate length.
    static std::optional<MassAction> of(formula::Graph& graph, std::span<const formula::Id> rates);
};

} // namespace sim
