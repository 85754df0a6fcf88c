// The CSV file in which MICM's programs keep a mechanism's initial values, its open rates and the state of the air.
#pragma once

#include "core/base/origin.hpp"

#include <map>

namespace sim {

struct Condition {
    double value; ///< in SI units
    Origin origin;
    std::string units; ///< as the file states them, if the value is not yet converted from them

    /// Returns the value in the units of a rate constant of that order, if it still has its own.
    double as_a_constant(int order) const;
};

std::string units_of_a_constant(int order);

/// By names such as "CONC.O3", "ENV.temperature", "PHOTO.jno2" and "SURF.uptake.radius".
using Conditions = std::map<std::string, Condition>;

/// The file has a row for each name, or a heading for each with one row of values below. Throws InputError.
Conditions read_conditions(const std::shared_ptr<const SourceFile>& file);

} // namespace sim
