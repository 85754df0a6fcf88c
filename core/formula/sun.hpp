// The position of the sun, as a formula.
#pragma once

#include "core/formula/symbol.hpp"

namespace sim::formula {

/// Returns the cosine of the sun's zenith angle, without refraction. The place is in degrees, and `seconds` count from
/// 1970 in UTC. The angle is right to about 0.01° between 1950 and 2050.
Symbol cosine_of_the_zenith_angle(Symbol longitude, Symbol latitude, Symbol seconds);

} // namespace sim::formula
