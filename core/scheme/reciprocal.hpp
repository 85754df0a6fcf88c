#pragma once

#include <sim/module/point.hpp>

namespace sim {

/// The smallest positive number whose reciprocal can be taken.
template <class Real> constexpr Real least_normal = sizeof(Real) == 4 ? Real(0x1p-126) : static_cast<Real>(0x1p-1022);

/// Returns 1 / x for a finite x that is at least `least_normal` in size. The GPU's own division branches to handle the
/// other values, and that branch keeps a kernel from overlapping the work around it.
template <class Real> SIM_POINT Real reciprocal(Real x) {
#ifdef __CUDA_ARCH__
    Real inverse;
    if constexpr (sizeof(Real) == 4) {
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    } else {
        asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
        inverse = fma(inverse, fma(-x, inverse, 1.0), inverse);
    }
    return fma(inverse, fma(-x, inverse, Real(1)), inverse);
#else
    return 1 / x;
#endif
}

} // namespace sim
