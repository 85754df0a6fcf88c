// The exponential function for a run's rates on the CPU. A call of the C library would keep the loop over the cells
// from being vectorised, and its vector versions round differently from the scalar one, so that a cell's bits would
// depend on its place in a row. This one is within one unit in the last place.
#pragma once

#include "core/kernels/cpu/same_width.hpp"

#include <sim/module/point.hpp>

namespace sim::cpu {

/// exp(x) = 2ⁿ exp(r), with r = x - n ln 2 and a Taylor series for exp(r). Subnormal results may be 0, as in every
/// kernel.
template <class Real> SIM_POINT Real exponential(Real x) {
    using Integer = SameWidth<Real>;
    constexpr bool doubles = sizeof(Real) == 8;
    constexpr int digits = doubles ? 52 : 23, bias = doubles ? 1023 : 127, degree = doubles ? 13 : 7;
    constexpr Real lowest = doubles ? -709 : -88, highest = doubles ? 710 : 89;
    constexpr Real ln2 = 0.6931471805599453, rest_of_ln2 = doubles ? 2.3190468138462996e-17 : -1.904654299957768e-9;
    constexpr auto shifter = static_cast<Real>(Integer{3} << (digits - 1)); // adding it rounds to a whole number

    const Real bounded = x > highest ? highest : x, shifted = fma(bounded, Real(1.4426950408889634), shifter);
    const Real n = shifted - shifter, r = fma(-n, rest_of_ln2, fma(-n, ln2, bounded)), square = r * r;

    // The even and the odd terms are summed apart, which halves the chain of operations that wait for one another.
    constexpr double factorial[] = {1,    1,     2,      6,       24,       120,       720,
                                    5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
    Real even = 1 / factorial[degree - 1], odd = 1 / factorial[degree];
    SIM_UNROLL
    for (int power = degree - 3; power >= 2; power -= 2) {
        even = fma(even, square, static_cast<Real>(1 / factorial[power]));
        odd = fma(odd, square, static_cast<Real>(1 / factorial[power + 1]));
    }
    const Real series = 1 + fma(fma(odd, r, even), square, r);

    // The last digits of `shifted` hold n. A factor of 2 is taken apart, since 2ⁿ may be out of range where the result
    // is not.
    const Integer exponent = __builtin_bit_cast(Integer, shifted) + (x < 0 ? Integer{bias + 1} : Integer{bias - 1});
    return x < lowest ? 0 : (x < 0 ? Real(0.5) : Real(2)) * series * __builtin_bit_cast(Real, exponent << digits);
}

// These hide the function of the C library, which is slower and cannot be vectorised.
SIM_POINT double exp(double x) { return exponential(x); }
SIM_POINT float exp(float x) { return exponential(x); }

} // namespace sim::cpu
