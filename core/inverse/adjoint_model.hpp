// Turns a linear model into the one whose coefficients a backward run needs. Its species stand for λ, which is what one
// unit of their mass in a cell adds to a reading.
#pragma once

#include "core/model/config.hpp"

namespace sim {

/// Throws InputError, naming the term, unless a release adds to every value in proportion to its size.
void refuse_unless_linear(const Model& model);

/// Returns the species whose release may change one species, which is among them.
std::set<int> ancestors_of(int species, const Model& model);

/// Leaves out all that is there without a release: initial and boundary values, backgrounds and the given sources.
void make_homogeneous(Model& model);

struct Adjoint {
    std::set<int> species;        ///< those that lead to a measured one; the others stay zero
    std::map<int, int> integrals; ///< for each species that may be released, the added one that sums it over time
    formula::Id supply = -1;      ///< an input: the factor on the rates of those sums; see `StepInterval::source_shift`
    bool reactions_couple = false;
    /// Boundary values read the species at the start of a step. For each that they read, an added species holds what it
    /// gains until the backward step has come there.
    std::map<int, int> pending;
};

/// Makes the model homogeneous, transposes its kinetics, and adds the integrals.
Adjoint make_adjoint(Config& config, const std::set<int>& measured, const std::set<int>& released);

} // namespace sim
