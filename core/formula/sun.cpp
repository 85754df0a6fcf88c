#include "core/formula/sun.hpp"

#include <numbers>

namespace sim::formula {

// These are the low-precision formulas of the Astronomical Almanac (Michalsky 1988). The result is the product of two
// unit vectors, of which the sun's depends only on the time and the vertical only on the place.
Symbol cosine_of_the_zenith_angle(Symbol longitude, Symbol latitude, Symbol seconds) {
    constexpr double degree = std::numbers::pi / 180;
    const auto sine = [](Symbol degrees) { return (degree * degrees).apply(Op::sin); };
    const auto cosine = [](Symbol degrees) { return (degree * degrees).apply(Op::cos); };

    const Symbol days = seconds / 86400 - 10957.5; // since noon on 1 January 2000
    const Symbol anomaly = 357.528 + 0.9856003 * days, obliquity = 23.439 - 4e-7 * days;
    const Symbol on_the_ecliptic = 280.46 + 0.9856474 * days + 1.915 * sine(anomaly) + 0.02 * sine(2 * anomaly);
    const Symbol x = cosine(on_the_ecliptic), y = cosine(obliquity) * sine(on_the_ecliptic),
                 z = sine(obliquity) * sine(on_the_ecliptic);

    const Symbol turn = 280.46061837 + 360.98564736629 * days; // the sidereal time at Greenwich
    const Symbol over_greenwich = x * cosine(turn) + y * sine(turn), to_the_east = y * cosine(turn) - x * sine(turn);
    return (cosine(latitude) * cosine(longitude)) * over_greenwich +
           (cosine(latitude) * sine(longitude)) * to_the_east + sine(latitude) * z;
}

} // namespace sim::formula
