// How `texture`, `global` and `shared` walk the grid and read the state. A block takes a tile at a time, and each
// thread a column of four cells in it. All four are loaded at once, since one load in flight leaves memory mostly idle.
#pragma once

#include "core/gpu/threads.cuh"

#define SIM_EACH_OF_COLUMN                                                                                             \
    SIM_UNROLL                                                                                                         \
    for (int n = 0; n < 4; ++n)

namespace sim::gpu {

using textures::Four;

/// A thread's cells. Those that would lie past the tile repeat the last.
struct Column {
    Cell first;
    int axis, spacing, count;

    __device__ int offset(int n) const { return point::min(n, count - 1) * spacing; }
    __device__ Cell cell(int n) const { return first.moved(axis, offset(n)); }

    /// An array's values at these cells, or at those `by` further along `towards`.
    template <class Real> __device__ Four<Real> load(const Array& array, int towards = 0, int by = 0) const {
        const Real* start = array.address<Real>(first) + Index{by} * array.stride[towards];
        const int stride = array.stride[axis];
        Four<Real> values;
        SIM_EACH_OF_COLUMN values[n] = __ldg(start + Index{offset(n)} * stride);
        return values;
    }

    template <class Real> __device__ Four<Real> load(const Product& product, int towards = 0, int by = 0) const {
        Four<Real> values = load<Real>(product.rest, towards, by);
        const Four<Real> along = load<Real>(product.along, towards, by);
        SIM_EACH_OF_COLUMN values[n] *= along[n];
        return values;
    }

    __device__ textures::Texels texels(const Store& store, int towards = 0, int by = 0) const {
        const Cell at = first.moved(towards, by);
        return {at.x - store.first.x, at.y - store.first.y, at.z - store.first.z, axis, spacing, count,
                store.handles.solid};
    }
};

/// How a grid is cut into tiles, of `Depth` layers where it is solid.
template <int Depth> struct Tiling {
    int dimensions;

    __device__ Cell size() const {
        return dimensions == 1 ? Cell{4 * block_size, 1, 1} : (dimensions == 2 ? Cell{64, 16, 1} : Cell{32, 8, Depth});
    }

    /// Its `count` is not positive where the tile has no cell for this thread.
    __device__ Column column_in(const Box& tile) const {
        const int rank = thread_rank(), axis = dimensions - 1, spacing = axis == 0 ? block_size : 1;
        const Cell place = axis == 0 ? Cell{rank, 0, 0}
                                     : (axis == 1 ? Cell{rank % 64, rank / 64 * 4, 0} : Cell{rank % 32, rank / 32, 0});
        const int left = tile.size(axis) - place[axis];
        const int count = place.x >= tile.size(0) || place.y >= tile.size(1)
                              ? 0
                              : (axis == 0 ? (left + block_size - 1) / block_size : left);
        return {{tile.begin.x + place.x, tile.begin.y + place.y, tile.begin.z}, axis, spacing, point::min(count, 4)};
    }

    /// Calls `visit(tile)` for the block's share of a box.
    template <class Visit> __device__ __forceinline__ void each_tile(const Box& box, Visit visit) const {
        const Cell step = size();
        const auto along = [&](int axis) {
            return static_cast<unsigned>((box.size(axis) + step[axis] - 1) / step[axis]);
        };
        const unsigned columns = along(0), rows = along(1), all = columns * rows * along(2);
        for (unsigned n = block_rank(); n < all; n += gridDim.x * gridDim.y * gridDim.z) {
            const unsigned row = n / columns, layer = dimensions == 3 ? row / rows : 0;
            const Cell first{box.begin.x + static_cast<int>(n - row * columns) * step.x,
                             box.begin.y + static_cast<int>(row - layer * rows) * step.y,
                             box.begin.z + static_cast<int>(layer) * step.z};
            visit(Box{first,
                      {point::min(first.x + step.x, box.end.x), point::min(first.y + step.y, box.end.y),
                       point::min(first.z + step.z, box.end.z)}});
        }
    }
};

template <class Real, bool Textured>
__device__ __forceinline__ Four<Real> read_column(const Store& store, const Column& column, int towards = 0,
                                                  int by = 0) {
    if constexpr (Textured)
        return textures::sample_four<Real>(store.handles.texture, column.texels(store, towards, by));
    else
        return column.load<Real>(store.array, towards, by);
}

template <class Real, bool Textured>
__device__ __forceinline__ void write_column(const Store& store, const Column& column, const Four<Real>& values) {
    if constexpr (Textured) {
        textures::put_four(values, store.handles.surface, column.texels(store));
    } else {
        Real* start = store.array.address<Real>(column.first);
        SIM_EACH_OF_COLUMN
            if (n < column.count) start[Index{n} * column.spacing * store.array.stride[column.axis]] = values[n];
    }
}

/// Copies a box of the state into shared memory. Were that not the method's own, the linker would make room for every
/// module's in each kernel.
template <class Real, class Method, int Capacity>
__device__ __forceinline__ const Real* staged_tile(const Array& state, const Box& box) {
    __shared__ Real values[Capacity];
    // Exact for these small numbers, and far quicker than a division of integers.
    const auto quotient = [](int n, float inverse) {
        return static_cast<int>((static_cast<float>(n) + 0.5F) * inverse);
    };
    const float per_row = 1 / static_cast<float>(box.size(0)), per_layer = 1 / static_cast<float>(box.size(1));
    const int count = box.size(0) * box.size(1) * box.size(2);
    const Real* corner = state.address<Real>(box.begin);
    __syncthreads();
    constexpr int at_once = 5;
    for (int first = thread_rank(); first < count; first += at_once * block_size) {
        Real loaded[at_once];
        SIM_UNROLL
        for (int k = 0; k < at_once; ++k) {
            const int n = point::min(first + k * block_size, count - 1), row = quotient(n, per_row),
                      z = quotient(row, per_layer);
            loaded[k] = __ldg(corner + (n - row * box.size(0)) + Index{row - z * box.size(1)} * state.stride[1] +
                              Index{z} * state.stride[2]);
        }
        SIM_UNROLL
        for (int k = 0; k < at_once; ++k)
            if (first + k * block_size < count) values[first + k * block_size] = loaded[k];
    }
    __syncthreads();
    return values;
}

/// Sets each column of a box to `update(column, read)`, where `read(axis, k)` gives the cells k further along an axis:
/// along `only` or, with `AllAxes`, along any.
template <class Real, Reading How, class Method, bool AllAxes, class Update>
__device__ __forceinline__ void update_columns(const StagePass& stage, const Box& box, int only, Update update) {
    constexpr int radius = Method::radius, rim = 2 * radius;
    constexpr int depth = How == Reading::tile && AllAxes && radius > 2 ? 1 : 4; // what fits shared memory
    constexpr int capacity = AllAxes ? (32 + rim) * (8 + rim) * (depth + rim) : 32 * 8 * (depth + rim);
    const Tiling<depth> tiling{stage.pass.domain.dimensions};
    const auto reach_along = [&](int axis) { return (AllAxes ? axis < tiling.dimensions : axis == only) ? radius : 0; };
    tiling.each_tile(box, [&](const Box& tile) {
        const Column column = tiling.column_in(tile);
        const Box staged = tile.grown({reach_along(0), reach_along(1), reach_along(2)});
        const Cell stride{1, staged.size(0), staged.size(0) * staged.size(1)};
        const Real* centre = nullptr;
        if constexpr (How == Reading::tile)
            centre = staged_tile<Real, Method, capacity>(stage.from.array, staged) +
                     static_cast<int>(staged.rank(column.first));
        if (column.count <= 0) return;

        const auto read = [&](int axis, int k) {
            Four<Real> values;
            if constexpr (How == Reading::tile) {
                SIM_EACH_OF_COLUMN values[n] = centre[k * stride[axis] + column.offset(n) * stride[column.axis]];
            } else {
                values = read_column<Real, How == Reading::texture>(stage.from, column, axis, k);
            }
            return values;
        };
        write_column<Real, How == Reading::texture>(stage.to, column, update(column, read));
    });
}

} // namespace sim::gpu
