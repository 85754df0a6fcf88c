// A chemical equation, such as "NO + O3 -> NO2" or "TCE -> 0.79 DCE".
#pragma once

#include "core/formula/parser.hpp"

namespace sim {

struct Participant {
    double coefficient;
    std::string name;
    formula::Span span; ///< of the name
    bool states_coefficient;
};

struct Equation {
    std::vector<Participant> reactants, products;
};

/// Throws formula::SyntaxError. `is_species` settles whether "2E1" is a number or two of E1.
Equation parse_equation(std::string_view text, const std::function<bool(std::string_view)>& is_species);

} // namespace sim
