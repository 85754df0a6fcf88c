// The functions of the formula language that C lacks. Generated code and the host's evaluator both call these.
#pragma once

#include <sim/module/point.hpp>

namespace sim::formula {

// Unlike fmin and fmax, these hand on a NaN, so that none is hidden.
template <class Real> SIM_POINT Real least(Real a, Real b) { return a < b || isnan(a) ? a : b; }
template <class Real> SIM_POINT Real greatest(Real a, Real b) { return a > b || isnan(a) ? a : b; }

template <class Real> SIM_POINT Real sign(Real a) { return a > 0 ? Real(1) : (a < 0 ? Real(-1) : a); }

/// Has the sign of the divisor.
template <class Real> SIM_POINT Real mod(Real a, Real b) {
    const Real rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// 1 at the first midnight of a Gregorian year, and growing evenly from there. `seconds` count from 1970.
template <class Real> SIM_POINT Real day_of_year(Real seconds) {
    const double days = static_cast<double>(seconds) / 86400 + 719162; // since 1 January of the year 1
    const auto start = [](double years) {
        return 365 * years + floor(years / 4) - floor(years / 100) + floor(years / 400);
    };
    double years = floor(days / 365.2425);
    if (start(years) > days) years -= 1;
    if (start(years + 1) <= days) years += 1;
    return static_cast<Real>(days - start(years) + 1);
}

} // namespace sim::formula
