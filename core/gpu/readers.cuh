// How `texture`, `global` and `shared` walk the grid and read the state. A block takes a tile at a time, and each
// thread a short column of it, whose neighbours the caches then hold.
#pragma once

#include "core/gpu/threads.cuh"

#include <sim/module/registry.hpp>

namespace sim::gpu {

template <int Radius> struct Tiling {
    static constexpr int depth = Radius <= 2 ? 8 : 1; ///< of a solid tile, which with its rim must fit shared memory
    static constexpr int capacity = (32 + 2 * Radius) * (8 + 2 * Radius) * (depth + 2 * Radius);

    Cell size;          ///< of a tile
    Cell threads;       ///< how the block's threads lie in it
    Cell thread;        ///< this one's place among them
    Cell start, stride; ///< of its column
    int length;

    __device__ explicit Tiling(int dimensions) {
        const int rank = thread_rank();
        if (dimensions == 1)
            *this = {{8 * block_size, 1, 1}, {block_size, 1, 1}, {rank, 0, 0}, {rank, 0, 0}, {block_size, 0, 0}, 8};
        else if (dimensions == 2)
            *this = {{64, 32, 1}, {64, 4, 1}, {rank % 64, rank / 64, 0}, {rank % 64, rank / 64 * 8, 0}, {0, 1, 0}, 8};
        else
            *this = {{32, 8, depth}, {32, 8, 1}, {rank % 32, rank / 32, 0}, {rank % 32, rank / 32, 0},
                     {0, 0, 1},      depth};
    }

    /// Calls `visit(tile)` for the block's share of a box.
    template <class Visit> __device__ void each_tile(const Box& box, Visit visit) const {
        const auto along = [&](int axis) {
            return static_cast<unsigned>((box.size(axis) + size[axis] - 1) / size[axis]);
        };
        const unsigned columns = along(0), rows = along(1), all = columns * rows * along(2);
        for (unsigned n = block_rank(); n < all; n += gridDim.x * gridDim.y * gridDim.z) {
            const Cell first{box.begin.x + static_cast<int>(n % columns) * size.x,
                             box.begin.y + static_cast<int>(n / columns % rows) * size.y,
                             box.begin.z + static_cast<int>(n / columns / rows) * size.z};
            visit(Box{first,
                      {point::min(first.x + size.x, box.end.x), point::min(first.y + size.y, box.end.y),
                       point::min(first.z + size.z, box.end.z)}});
        }
    }

private:
    __device__ Tiling(Cell tile, Cell layout, Cell place, Cell first, Cell step, int count)
        : size(tile), threads(layout), thread(place), start(first), stride(step), length(count) {}
};

/// Copies a box of the state into shared memory, and returns it as an array. Were that not the method's own, the linker
/// would make room for every module's in each kernel.
template <class Real, class Method>
__device__ __forceinline__ Array staged_tile(const Tiling<Method::radius>& tiling, const Array& state, const Box& box) {
    __shared__ Real values[Tiling<Method::radius>::capacity];
    const Array tile{values, {1, box.size(0), box.size(0) * box.size(1)}};
    __syncthreads();
    for (int z = 0; z < box.size(2); ++z)
        for (int x = tiling.thread.x; x < box.size(0); x += tiling.threads.x) {
#pragma unroll 4
            for (int y = tiling.thread.y; y < box.size(1); y += tiling.threads.y)
                values[x + y * tile.stride[1] + z * tile.stride[2]] =
                    __ldg(state.address<Real>({box.begin.x + x, box.begin.y + y, box.begin.z + z}));
        }
    __syncthreads();
    return tile;
}

/// Sets each fluid cell of a box to `update(at, c, read)`, where `read(axis, k)` gives the cell k further along one of
/// the axes of `reached`.
template <class Real, Reading How, class Method, class Update>
__device__ __forceinline__ void update_cells(const StagePass& stage, const Box& box, unsigned reached, Update update) {
    constexpr int Radius = Method::radius;
    constexpr bool textured = How == Reading::texture;
    const Tiling<Radius> tiling(stage.pass.domain.dimensions);
    const auto rim_along = [&](int axis) { return (reached >> axis & 1U) != 0 ? Radius : 0; };
    const Cell rim{rim_along(0), rim_along(1), rim_along(2)};
    tiling.each_tile(box, [&](const Box& tile) {
        Array values = stage.from.array;
        if constexpr (How == Reading::tile) values = staged_tile<Real, Method>(tiling, values, tile.grown(rim));
        const Cell step{1, values.stride[1], values.stride[2]};
        const auto offset_of = [&](Cell by) { return by.x + by.y * step.y + by.z * step.z; };

        Cell at{tile.begin.x + tiling.start.x, tile.begin.y + tiling.start.y, tile.begin.z + tiling.start.z};
        const Real* centre = How == Reading::tile
                                 ? static_cast<const Real*>(values.origin) + offset_of(rim) + offset_of(tiling.start)
                                 : values.address<Real>(at);
        const auto read = [&](int axis, int k) {
            if constexpr (textured)
                return stage.from.read<Real, true>(at.moved(axis, k));
            else if constexpr (How == Reading::tile)
                return centre[k * step[axis]];
            else
                return __ldg(centre + Index{k} * step[axis]);
        };
#pragma unroll 1
        for (int n = 0; n < tiling.length && at.x < tile.end.x && at.y < tile.end.y && at.z < tile.end.z; ++n) {
            if constexpr (How == Reading::linear) // the next cells of the column come from main memory meanwhile
                if (n + 2 < tiling.length)
                    asm volatile("prefetch.global.L2 [%0];" ::"l"(centre + 3 * Index{offset_of(tiling.stride)}));
            const Real c = read(0, 0);
            stage.to.write<Real, textured>(at, is_fluid(c) ? update(at, c, read) : c);
            at = {at.x + tiling.stride.x, at.y + tiling.stride.y, at.z + tiling.stride.z};
            centre += offset_of(tiling.stride);
        }
    });
}

} // namespace sim::gpu
