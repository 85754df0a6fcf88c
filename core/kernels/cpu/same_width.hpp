#pragma once

#include <type_traits>

namespace sim::cpu {

/// An integer that is as wide as `Real`, so that a vector holds equally many of both.
template <class Real> using SameWidth = std::conditional_t<sizeof(Real) == 8, unsigned long long, unsigned>;

} // namespace sim::cpu
