// Finds kinetics of the form dc/dt = K c + b, where K and b are the same in every cell and do not change within a step.
// Decay and chains of first-order reactions are such, and have an exact solution. See `Exponential`.
#pragma once

#include "core/equations/coefficient_table.hpp"
#include "core/model/model.hpp"

namespace sim {

struct LinearKinetics {
    /// Returns nothing for other kinetics, for more than 16 species, and if a source holds a value.
    static std::optional<LinearKinetics> of(const Model& model, CoefficientTable& coefficients);

    int species = 0;
    std::vector<formula::Id> terms; ///< K row by row, and then b
    /// The row and the column of each entry of exp(K t) that can differ from zero, with the diagonal first.
    std::vector<std::pair<int, int>> entries;
    int first_slot = 0;

    /// How many slots of the clock's row the solution over one length of time takes.
    int slots() const { return 2 * static_cast<int>(entries.size()) + species; }

    std::string code; ///< the struct `Propagator` of the generated model
};

} // namespace sim
