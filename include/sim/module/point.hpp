// What every point module may use. This header compiles for the host, under nvcc and under NVRTC, which has no
// standard library.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h> // NOLINT(modernize-deprecated-headers): the global overloads are the ones that CUDA has too
#endif

#ifdef __CUDACC__
#define SIM_POINT __host__ __device__ __forceinline__
#define SIM_RARE __host__ __device__ __noinline__ // seldom called: kept out of the hot loop
#else
#define SIM_POINT inline __attribute__((always_inline))
#define SIM_RARE __attribute__((noinline))
#endif

#ifdef __CUDA_ARCH__
#define SIM_UNROLL _Pragma("unroll")
#else
#define SIM_UNROLL _Pragma("GCC unroll 8")
#endif
#if defined(__NVCC__) && !defined(__CUDA_ARCH__) // nvcc rejects GCC's pragma
#undef SIM_UNROLL
#define SIM_UNROLL

// In a module's file, min and max find CUDA's own overloads first. On the host those call the C library, and a loop
// with a call does not vectorise. These are the same functions, inline. They select twice, since GCC does not
// vectorise a chain of them that joins the two conditions.
#define SIM_INLINE_EXTREME(name, Real, beats)                                                                          \
    extern "C" inline __attribute__((gnu_inline, always_inline)) Real name(Real a, Real b) noexcept {                  \
        const Real other = b != b ? a : b;                                                                             \
        return a beats other ? a : other;                                                                              \
    }
SIM_INLINE_EXTREME(fmin, double, <)
SIM_INLINE_EXTREME(fminf, float, <)
SIM_INLINE_EXTREME(fmax, double, >)
SIM_INLINE_EXTREME(fmaxf, float, >)
#endif

namespace sim {
inline namespace point {

constexpr int max_radius = 4;
constexpr int max_keys = 16;

/// A number that a module takes from its own table of the config, such as `[advection.NAME]`.
struct Key {
    const char* name;
    double fallback;
    const char* meaning;
    /// What it measures: powers of the species' units, the metre and the second. With none, its units are not checked.
    struct Powers {
        int concentration, length, time;
    } powers{};
};

/// The values of a module's keys, in the order of its `keys` array.
template <class Real> struct Keys {
    const double* values;
    SIM_POINT Real operator[](int key) const { return static_cast<Real>(values[key]); }
};

/// The cells on a line through a face, which lies between `c[0]` and `c[1]`. A module of radius r may read `c[1 - r]`
/// to `c[r]`. Past land or the edge of the grid, the last fluid value repeats.
template <class Real> struct Stencil {
    Real values[2 * max_radius];
    SIM_POINT Real operator[](int offset) const { return values[offset + max_radius - 1]; }
    SIM_POINT Real& operator[](int offset) { return values[offset + max_radius - 1]; }
};

template <class Real> SIM_POINT Real min(Real a, Real b) { return a < b ? a : b; }
template <class Real> SIM_POINT Real max(Real a, Real b) { return a > b ? a : b; }

#ifdef __CUDA_ARCH__ // one instruction in place of two
template <> SIM_POINT float min(float a, float b) { return fminf(a, b); }
template <> SIM_POINT float max(float a, float b) { return fmaxf(a, b); }
#endif

/// The one nearer to zero, or zero where the signs differ. No product and no epsilon, so it holds at any scale.
template <class Real> SIM_POINT Real minmod(Real a, Real b) { return max(min(a, b), min(max(a, b), Real(0))); }

/// The same with a third, which must have the sign of their sum.
template <class Real> SIM_POINT Real minmod_of_three(Real a, Real b, Real mean) {
    return min(max(mean, min(max(a, b), Real(0))), max(min(a, b), Real(0)));
}

#ifdef __CUDA_ARCH__ // a minimum of doubles takes three instructions, so comparing magnitudes saves half of them
template <> SIM_POINT double minmod_of_three(double a, double b, double mean) {
    const double nearer = fabs(a) < fabs(b) ? a : b, nearest = fabs(mean) < fabs(nearer) ? mean : nearer;
    return (__double2hiint(a) ^ __double2hiint(b)) < 0 ? 0 : nearest;
}
#endif

/// The one farther from zero, or zero where the signs differ.
template <class Real> SIM_POINT Real maxmod(Real a, Real b) {
    const Real low = min(a, b), high = max(a, b);
    return low > 0 ? high : (high < 0 ? low : Real(0));
}

} // namespace point

constexpr int max_named = 8; ///< the most species that a transport module may name

/// The stencils of the species that a transport module names, in the order of its `species` array.
template <class Real> struct Named {
    Stencil<Real> stencils[max_named];
    int own; ///< the place of the species that is being moved, or -1

    SIM_POINT const Stencil<Real>& operator[](int n) const { return stencils[n]; }
    SIM_POINT bool is_for(int n) const { return n == own; }
};

template <class Type> SIM_POINT constexpr double declared_stability() {
    if constexpr (requires { Type::stability; })
        return Type::stability;
    else
        return 1;
}

/// Returns how many species a module names.
template <class Type> SIM_POINT constexpr int named_by() {
    if constexpr (requires { Type::species; }) {
        static_assert(sizeof(Type::species) <= max_named * sizeof(const char*), "a module may name up to 8 species");
        return sizeof(Type::species) / sizeof(const char*);
    } else {
        return 0;
    }
}

} // namespace sim
