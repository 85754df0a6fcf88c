// Cells, boxes and arrays as kernels see them. Axes are numbered in storage order: a grid's first axis is 0, whatever
// its name, and the axes that it lacks have one cell. Cell indices are global; halo cells lie below 0 and from n up.
#pragma once

#include "textures/samplers.hpp"

#include <sim/module/point.hpp>

namespace sim {

using Index = long long;

struct Cell {
    int x, y, z;

    // Selections rather than an array, so that a GPU keeps a cell in registers when the axis is a variable.
    SIM_POINT int operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }
    SIM_POINT Cell moved(int axis, int by) const {
        return {x + (axis == 0 ? by : 0), y + (axis == 1 ? by : 0), z + (axis == 2 ? by : 0)};
    }
    SIM_POINT Cell with(int axis, int index) const { return moved(axis, index - (*this)[axis]); }
    SIM_POINT bool operator==(const Cell& other) const { return x == other.x && y == other.y && z == other.z; }
};

/// The cells from `begin` up to, but without, `end`.
struct Box {
    Cell begin, end;

    SIM_POINT int size(int axis) const { return end[axis] - begin[axis]; }
    SIM_POINT Index count() const { return static_cast<Index>(size(0)) * size(1) * size(2); }
    SIM_POINT Box grown(Cell by) const {
        return {{begin.x - by.x, begin.y - by.y, begin.z - by.z}, {end.x + by.x, end.y + by.y, end.z + by.z}};
    }
    SIM_POINT Box moved(int axis, int by) const { return {begin.moved(axis, by), end.moved(axis, by)}; }
    SIM_POINT Box with(int axis, int first, int last) const { return {begin.with(axis, first), end.with(axis, last)}; }

    /// It counts no cell where the two do not meet.
    SIM_POINT Box within(const Box& other) const {
        Box both = *this;
        for (int axis = 0; axis < 3; ++axis) {
            const int first = point::max(begin[axis], other.begin[axis]);
            both = both.with(axis, first, point::max(first, point::min(end[axis], other.end[axis])));
        }
        return both;
    }
    SIM_POINT bool holds(Cell at) const {
        return at.x >= begin.x && at.x < end.x && at.y >= begin.y && at.y < end.y && at.z >= begin.z && at.z < end.z;
    }

    /// The position of a cell among the box's own, with x running fastest.
    SIM_POINT Index rank(Cell at) const {
        return (static_cast<Index>(at.z - begin.z) * size(1) + (at.y - begin.y)) * size(0) + (at.x - begin.x);
    }
};

/// Some cells of the grid. A launch over them has them along axis 0.
struct CellList {
    const Cell* cells;
    int count;

    SIM_POINT Box box() const { return {{0, 0, 0}, {count, 1, 1}}; }
};

struct Domain {
    int dimensions;
    Cell cells;
    unsigned periodic; ///< a bit for each axis

    /// Where several ranks share the grid, each steps the layers from `begin` to `end` along one axis, and keeps copies
    /// of `margin` more on either side. Past a periodic side, those have indices outside the grid.
    struct {
        int axis, begin, end, margin;
    } part; ///< all zero for a rank that is alone

    SIM_POINT bool is_cut(int axis) const { return part.margin > 0 && axis == part.axis; }
    SIM_POINT Box whole() const { return {{0, 0, 0}, cells}; }
    /// The cells that this rank steps.
    SIM_POINT Box box() const { return part.margin > 0 ? whole().with(part.axis, part.begin, part.end) : whole(); }
    /// With its copies.
    SIM_POINT Box held() const {
        if (part.margin == 0) return whole();
        const Box grown = whole().with(part.axis, part.begin - part.margin, part.end + part.margin);
        return wraps(part.axis) ? grown : grown.within(whole());
    }
    SIM_POINT bool wraps(int axis) const { return (periodic >> axis & 1U) != 0; }
    SIM_POINT int wrapped(int axis, int index) const {
        const int count = cells[axis];
        return !wraps(axis) || (index >= 0 && index < count) ? index : (index % count + count) % count;
    }
    SIM_POINT Cell wrapped(Cell at) const { return {wrapped(0, at.x), wrapped(1, at.y), wrapped(2, at.z)}; }

    /// Whether what lies past a side is in this rank's own cells, at the other side.
    SIM_POINT bool folds(int axis) const { return wraps(axis) && !is_cut(axis); }
    SIM_POINT int folded(int axis, int index) const { return is_cut(axis) ? index : wrapped(axis, index); }
    SIM_POINT Cell folded(Cell at) const { return {folded(0, at.x), folded(1, at.y), folded(2, at.z)}; }
    /// Where this rank holds a cell of the grid. For one that it lacks, this is some other, whose value no step uses.
    SIM_POINT Cell place_of(Cell at) const {
        if (part.margin == 0) return at;
        const int axis = part.axis, first = held().begin[axis], last = held().end[axis] - 1;
        const int turn = !wraps(axis) ? 0 : (at[axis] < first ? cells[axis] : (at[axis] > last ? -cells[axis] : 0));
        return at.with(axis, point::max(first, point::min(at[axis] + turn, last)));
    }
};

/// Values in linear memory. `origin` points at cell (0, 0, 0), and the stride is 0 along an axis on which the values
/// do not vary. A face has the index of the cell above it.
struct Array {
    void* origin;
    int stride[3];

    template <class Real> SIM_POINT Real* address(Cell at) const {
        return static_cast<Real*>(origin) +
               (Index{at.x * stride[0]} + Index{at.y} * stride[1] + Index{at.z} * stride[2]);
    }
    template <class Real> SIM_POINT Real load(Cell at) const { return *address<Real>(at); }
};

/// A metric as the product of a factor along axis 0 and the rest. On a stretched or spherical grid both are small.
struct Product {
    Array along, rest;

    /// A bit for each axis along which it varies.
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

/// A store with its precision, for work that is not worth compiling for each.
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

/// The state holds NaN on land and outside the grid, so a window of values carries its own mask.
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
