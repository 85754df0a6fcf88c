// Arrays as kernels see them: views of memory or of textures, which own nothing.
#pragma once

#include "core/base/indices.hpp"
#include "textures/samplers.hpp"

#include <sim/module/point.hpp>

#ifdef __CUDA_ARCH__
#define SIM_PRAGMA(text) _Pragma(#text)
#define SIM_UNROLLED_BY(count) SIM_PRAGMA(unroll count)
#else
#define SIM_UNROLLED_BY(count)
#endif

#define SIM_INLINED __attribute__((always_inline)) // forces a lambda to be inlined

namespace sim {

/// A view of values in linear memory. `origin` points at cell (0, 0, 0), and the stride is 0 along an axis on which the
/// values do not vary. A face has the index of the cell above it.
struct Array {
    void* origin;
    int stride[3];

    template <class Real> SIM_POINT Real* address(Cell at) const {
        return static_cast<Real*>(origin) +
               (Index{at.x * stride[0]} + Index{at.y} * stride[1] + Index{at.z} * stride[2]);
    }
    template <class Real> SIM_POINT Real load(Cell at) const { return *address<Real>(at); }
};

/// A metric, such as a volume, stored as the product of a factor that varies along axis 0 and one for the other axes.
/// On a stretched or spherical grid the two arrays are much smaller than the full one would be.
struct Product {
    Array along, rest;

    /// Returns a bit for each axis along which the product varies.
    SIM_POINT unsigned shape() const {
        const auto bit = [&](int axis) { return (along.stride[axis] | rest.stride[axis]) != 0 ? 1U << axis : 0; };
        return bit(0) | bit(1) | bit(2);
    }

    template <class Real> SIM_POINT Real load(Cell at) const { return rest.load<Real>(at) * along.load<Real>(at); }
};

/// Values that live either in linear memory or, on a GPU, in a CUDA array.
struct Store {
    Array array;
    textures::Handles handles; ///< zero for linear memory
    Cell first;                ///< the cell at texel (0, 0, 0)

    template <class Real, bool Textured> SIM_POINT Real read(Cell at) const {
#ifdef __CUDA_ARCH__
        if constexpr (Textured)
            return textures::sample<Real>(handles.texture, handles.solid, at.x - first.x, at.y - first.y,
                                          at.z - first.z);
        else
#endif
            return array.load<Real>(at);
    }
    template <class Real, bool Textured> SIM_POINT void write(Cell at, Real value) const {
#ifdef __CUDA_ARCH__
        if constexpr (Textured)
            textures::put(value, handles.surface, handles.solid, at.x - first.x, at.y - first.y, at.z - first.z);
        else
#endif
            *array.address<Real>(at) = value;
    }

    template <class Real> SIM_POINT Real read(Cell at) const {
        return handles.texture != 0 ? read<Real, true>(at) : read<Real, false>(at);
    }
    template <class Real> SIM_POINT void write(Cell at, Real value) const {
        if (handles.texture != 0)
            write<Real, true>(at, value);
        else
            write<Real, false>(at, value);
    }
};

/// A store whose precision is chosen at run time, for work that is not worth compiling for both precisions.
struct TypedStore {
    Store store;
    bool doubles;

    SIM_POINT double read(Cell at) const { return doubles ? store.read<double>(at) : store.read<float>(at); }
    SIM_POINT double rounded(double value) const { return doubles ? value : static_cast<float>(value); }
    SIM_POINT void write(Cell at, double value) const {
        if (doubles)
            store.write(at, value);
        else
            store.write(at, static_cast<float>(value));
    }
};

/// Whether a value is not NaN. The state holds NaN on land and outside the grid, so a stencil carries its own land
/// mask.
template <class Real> SIM_POINT bool is_fluid(Real value) {
    return value == value; // NOLINT(misc-redundant-expression)
}

template <class Real> SIM_POINT bool is_finite(Real value) { return is_fluid(value * Real(0)); }

template <class Real> SIM_POINT Real not_a_number() {
    return static_cast<Real>(__builtin_bit_cast(float, 0x7fc00000U));
}

constexpr double infinity = __builtin_bit_cast(double, 0x7ff0000000000000ULL); // NVRTC has no <limits>

/// Reads a value that no running kernel writes. A GPU compiler may then move the read out of a loop.
template <class Real> SIM_POINT Real steady(const Real* address) {
#ifdef __CUDA_ARCH__
    Real value;
    if constexpr (sizeof(Real) == 4)
        asm("ld.global.nc.f32 %0, [%1];" : "=f"(value) : "l"(address));
    else
        asm("ld.global.nc.f64 %0, [%1];" : "=d"(value) : "l"(address));
    return value;
#else
    return *address;
#endif
}

} // namespace sim
