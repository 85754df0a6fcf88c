// KPP's expressions for rate constants and initial values, which are Fortran or C. They are read as formulas, and never
// compiled or run as they are.
#pragma once

#include "core/mechanisms/kpp_text.hpp"
#include "core/mechanisms/mechanism.hpp"

namespace sim::kpp {

struct Expression {
    std::shared_ptr<const Text> text;
    std::string_view code; ///< a part of that
};

/// What the files of a mechanism define, by names in lower case.
struct Names {
    std::map<std::string, int, std::less<>> species;
    std::set<int> fixed; ///< the numbers of those species
    std::set<std::string> inlined;
    std::optional<Expression> cfactor;
};

formula::Symbol value_of(const Expression& expression, const Names& names, Surroundings& surroundings);

/// Returns the factor that converts the initial values to molecules/cm³, if the config or the files give one.
std::optional<formula::Symbol> cfactor_of(const Names& names, Surroundings& surroundings);

} // namespace sim::kpp
