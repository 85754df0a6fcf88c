// A substance may be counted by its mass, in moles or in molecules, and a gas also as a share of the air. These convert
// between those, through the molar mass, Avogadro's constant and the density of the air.
#pragma once

#include "core/config/quantity.hpp"

namespace sim {

/// Returns the moles in one unit of a species, per volume or per area as the species is. Fails at `needer` if its units
/// count no substance, or if the molar mass or the air is unknown.
formula::Symbol moles_in_a_unit(const Species& species, const Origin& needer, Air& air);

/// Whether units are those of a mixing ratio by volume, or of moles or molecules per volume.
bool counts_molecules(const std::string& units);

/// If a value counts a species in another way than the measure does, these return it in the units of the measure.
std::optional<formula::Term> counted_otherwise(const Quantity& quantity, const Measure& measure, const Origin& origin,
                                               Air& air);
/// Throws formula::UnitError if a plain number in the term may be that conversion already.
std::optional<formula::Term> counted_otherwise(const formula::Term& term, const Measure& measure, const Origin& origin,
                                               Air& air);

} // namespace sim
