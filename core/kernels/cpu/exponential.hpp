// The exponential function for a run's rates on the CPU. A call of the C library would keep the loop over the cells
// from being vectorised, and its vector versions round differently from the scalar one, so that a cell's bits would
// depend on its place in a row. This one is within one unit in the last place.
#pragma once

#include "core/base/indices.hpp"

namespace sim::cpu {

/// An integer that is as wide as `Real`, so that a vector holds equally many of both.
template <class Real> struct SameWidth {
    using Integer = unsigned long long;
};
template <> struct SameWidth<float> {
    using Integer = unsigned;
};

/// exp(x) = 2ⁿ exp(r), with r = x - n ln 2 and a Taylor series for exp(r). Results at the very bottom of the range of
/// normal numbers become 0, as subnormal ones do in every kernel.
template <class Real> SIM_POINT Real exponential(Real x) {
    using Integer = typename SameWidth<Real>::Integer;
    constexpr bool doubles = sizeof(Real) == 8;
    constexpr int digits = doubles ? 52 : 23, bias = doubles ? 1023 : 127, degree = doubles ? 13 : 7;
    constexpr Real lowest = doubles ? -707 : -86, highest = doubles ? 710 : 89;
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

    // The last digits of `shifted` hold n. The power is 2ⁿ⁻¹, since 2ⁿ may overflow where the result does not.
    const auto half_power = __builtin_bit_cast(Real, (__builtin_bit_cast(Integer, shifted) + bias - 1) << digits);
    return x < lowest ? 0 : 2 * series * half_power;
}

} // namespace sim::cpu
