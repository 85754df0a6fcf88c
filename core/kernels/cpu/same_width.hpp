#pragma once

#include <type_traits>

namespace sim::cpu {

/// An integer that is as wide as `Real`, so that a vector holds equally many of both.
template <class Real> using SameWidth = std::conditional_t<sizeof(Real) == 8, unsigned long long, unsigned>;

/// Returns `a` or `b`. Unlike `?:`, this never turns a store into a masked one, which is slow on some processors.
template <class Real> inline Real blend(bool takes_a, Real a, Real b) {
    using Bits = SameWidth<Real>;
    const Bits mask = -Bits(takes_a);
    return __builtin_bit_cast(Real, (__builtin_bit_cast(Bits, a) & mask) | (__builtin_bit_cast(Bits, b) & ~mask));
}

} // namespace sim::cpu
