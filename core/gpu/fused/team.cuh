// How a block of threads holds a tile. It marches along the grid's last axis, a layer at a time, and each thread keeps
// a patch of the layer in registers. Neighbours along axis 0 come by shuffle, those along axis 1 of a 3D grid through
// shared memory, and those along the march from the thread's own past.
#pragma once

#include "core/gpu/fused/arguments.hpp"
#include "core/gpu/threads.cuh"

#define SIM_EACH_CELL                                                                                                  \
    SIM_UNROLL                                                                                                         \
    for (int cell = 0; cell < Plan::width * Plan::rows; ++cell)

namespace sim::gpu {

/// A thread's cells of one layer: `rows` runs of `width`.
template <class Plan> struct Patch {
    using Real = typename Plan::Real;
    Real values[Plan::width * Plan::rows];

    __device__ Real& operator[](int cell) { return values[cell]; }
    __device__ Real operator[](int cell) const { return values[cell]; }

    __device__ static Patch of(Real value) {
        Patch patch;
        SIM_EACH_CELL patch[cell] = value;
        return patch;
    }
};

/// A run of a patch, which moves to and from memory in one instruction.
template <class Real, int Width> struct alignas(Width * sizeof(Real)) Run {
    Real values[Width];
};

template <class Real, int Width> __device__ __forceinline__ void load_run(const Real* from, Real* to) {
    if constexpr (Width == 1)
        to[0] = steady(from);
    else if constexpr (sizeof(Real) == 8)
        asm("ld.global.nc.v2.f64 {%0, %1}, [%2];" : "=d"(to[0]), "=d"(to[1]) : "l"(from));
    else if constexpr (Width == 2)
        asm("ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(to[0]), "=f"(to[1]) : "l"(from));
    else
        asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
            : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3])
            : "l"(from));
    constexpr int done = 16 / sizeof(Real);
    if constexpr (Width > done) load_run<Real, Width - done>(from + done, to + done);
}

template <class Plan> class Team {
public:
    using Real = typename Plan::Real;
    using Cells = Patch<Plan>;
    static constexpr int width = Plan::width, rows = Plan::rows;
    static constexpr int march = Plan::dimensions == 3 ? 2 : 1;

    /// How far the whole pass reaches along an axis.
    __device__ static constexpr int reach(int axis) {
        return axis == 0 ? Plan::reach_0 : (axis == 1 ? Plan::reach_1 : Plan::reach_2);
    }

    __device__ Team(const Fused& fused, const Box& tile) : tile_(tile) {
        constexpr int margin = (reach(0) + width - 1) / width * width;
        const Cell limit = fused.pass.domain.cells;
        // Threads that hang over the end of the arrays repeat the last patch. Nothing uses what they compute.
        x_ = tile.begin.x - margin + static_cast<int>(threadIdx.x) * width;
        read_x_ = ::min(x_, (limit.x + fused.halo.x - 1) / width * width);
        if constexpr (march == 2) {
            y_ = tile.begin.y - reach(1) + static_cast<int>(threadIdx.y) * rows;
            read_y_ = ::min(y_, limit.y + fused.halo.y - rows);
        }
    }

    __device__ Cell position(int cell, int layer) const {
        const int x = read_x_ + cell % width;
        return march == 2 ? Cell{x, read_y_ + cell / width, layer} : Cell{x, layer, 0};
    }

    /// Whether a cell lies in the tile, grown by `by` on each side. Without `Exact` a run counts as a whole.
    template <bool Exact> __device__ bool covers(int cell, int layer, Cell by = {0, 0, 0}) const {
        const auto within = [&](int axis, int index) {
            return index >= tile_.begin[axis] - by[axis] && index < tile_.end[axis] + by[axis];
        };
        return within(0, x_ + (Exact ? cell % width : 0)) && (march == 1 || within(1, y_ + cell / width)) &&
               within(march, layer);
    }

    template <int Shape> __device__ Real* address(const Array& array, int row, int layer) const {
        const Cell at = position(row * width, layer);
        Index offset = (Shape & shape_mixed) != 0 ? at.x * array.stride[0] : ((Shape & 1) != 0 ? at.x : 0);
        if constexpr ((Shape & 2) != 0) offset += at.y * array.stride[1];
        if constexpr ((Shape & 4) != 0) offset += at.z * array.stride[2];
        return static_cast<Real*>(array.origin) + offset;
    }

    template <int Shape> __device__ Cells load(const Array& array, int layer) const {
        Cells patch = Cells::of(1);
        if constexpr (Shape != shape_unit) {
            SIM_UNROLL
            for (int row = 0; row < rows; ++row) {
                const Real* from = address<Shape>(array, row, layer);
                Real* to = patch.values + row * width;
                if ((Shape & 1) != 0 && ((Shape & shape_mixed) == 0 || array.stride[0] != 0)) {
                    load_run<Real, width>(from, to);
                } else {
                    SIM_UNROLL
                    for (int i = 0; i < width; ++i) to[i] = steady(from);
                }
            }
        }
        return patch;
    }

    template <int Along, int Rest> __device__ Cells load(const Product& product, int layer) const {
        const Cells along = load<Along>(product.along, layer);
        Cells patch = load<Rest>(product.rest, layer);
        SIM_EACH_CELL patch[cell] *= along[cell];
        return patch;
    }

    /// Asks for a layer that will soon be loaded, where that comes from main memory.
    template <int Shape> __device__ void prefetch(const Array& array, int layer) const {
        if constexpr (Shape == Plan::full_shape) {
            SIM_UNROLL
            for (int row = 0; row < rows; ++row)
                asm volatile("prefetch.global.L2 [%0];" ::"l"(address<Shape>(array, row, layer)));
        }
    }

    /// Writes the runs that belong to the tile.
    __device__ void store(const Array& array, int layer, const Cells& patch) const {
        SIM_UNROLL
        for (int row = 0; row < rows; ++row)
            if (covers<false>(row * width, layer))
                *reinterpret_cast<Run<Real, width>*>(address<Plan::full_shape>(array, row, layer)) = run_of(patch, row);
    }

    /// Sets `shifted[Below + k]` to the patch that lies k cells further along an axis of the layer.
    template <int Axis, int Below, int Above>
    __device__ void gather(const Cells& patch, Cells (&shifted)[Below + Above + 1]) {
        if constexpr (Axis == 0) {
            shifted[Below] = patch;
            SIM_UNROLL
            for (int k = Below; k > 0; --k) shifted[k - 1] = shuffled<-1>(shifted[k]);
            SIM_UNROLL
            for (int k = Below; k < Below + Above; ++k) shifted[k + 1] = shuffled<1>(shifted[k]);
        } else {
            gather_rows<Below, Above>(patch, shifted);
        }
    }

private:
    __device__ static Run<Real, width> run_of(const Cells& patch, int row) {
        Run<Real, width> run;
        SIM_UNROLL
        for (int i = 0; i < width; ++i) run.values[i] = patch[row * width + i];
        return run;
    }

    template <int By> __device__ static Cells shuffled(const Cells& patch) {
        Cells result;
        SIM_EACH_CELL {
            const int i = cell % width + By;
            if (i < 0)
                result[cell] = __shfl_up_sync(whole_warp, patch[cell + width - 1], 1);
            else if (i == width)
                result[cell] = __shfl_down_sync(whole_warp, patch[cell - width + 1], 1);
            else
                result[cell] = patch[cell + By];
        }
        return result;
    }

    using Board = Run<Real, width>[Plan::warps * rows][warp_size];

    /// Two boards take turns, so one barrier for each exchange is enough.
    __device__ Board& next_board() {
        __shared__ Board boards[2];
        turn_ ^= 1;
        return boards[turn_];
    }

    template <int Below, int Above>
    __device__ void gather_rows(const Cells& patch, Cells (&shifted)[Below + Above + 1]) {
        Board& board = next_board();
        const int own = static_cast<int>(threadIdx.y) * rows;
        SIM_UNROLL
        for (int row = 0; row < rows; ++row)
            if (row < Above || row >= rows - Below) board[own + row][threadIdx.x] = run_of(patch, row);
        __syncthreads();
        SIM_UNROLL
        for (int row = -Below; row < rows + Above; ++row) {
            constexpr int team_rows = Plan::warps * rows;
            const bool mine = row >= 0 && row < rows;
            const Run<Real, width> run =
                mine ? run_of(patch, row) : board[(own + row + team_rows) % team_rows][threadIdx.x];
            SIM_UNROLL
            for (int k = -Below; k <= Above; ++k) {
                if (row - k < 0 || row - k >= rows) continue;
                SIM_UNROLL
                for (int i = 0; i < width; ++i) shifted[Below + k][(row - k) * width + i] = run.values[i];
            }
        }
    }

    Box tile_;
    int x_ = 0, y_ = 0, read_x_ = 0, read_y_ = 0;
    int turn_ = 0;
};

/// The last `Count` patches of a quantity, oldest first.
template <class Plan, int Count> struct Recent {
    Patch<Plan> patches[Count];

    __device__ Recent() {
        SIM_UNROLL
        for (int n = 0; n < Count; ++n) patches[n] = Patch<Plan>::of(1);
    }
    /// Returns the oldest.
    __device__ const Patch<Plan>& push(const Patch<Plan>& newest) {
        SIM_UNROLL
        for (int n = 0; n + 1 < Count; ++n) patches[n] = patches[n + 1];
        patches[Count - 1] = newest;
        return patches[0];
    }
};

/// The 2r cells around the face that a thread computes for each of its cells: the lower face across the march, and the
/// upper face along it, where the result lags the input by r layers.
template <class Plan, int Axis, int Radius> struct Window : Recent<Plan, 2 * Radius> {
    static constexpr bool marching = Axis == Team<Plan>::march;

    __device__ void take(Team<Plan>& team, const Patch<Plan>& newest) {
        if constexpr (marching)
            this->push(newest);
        else
            team.template gather<Axis, Radius, Radius - 1>(newest, this->patches);
    }
    __device__ const Patch<Plan>& centre() const { return this->patches[marching ? Radius - 1 : Radius]; }
    __device__ void line(int cell, typename Plan::Real (&values)[2 * Radius]) const {
        SIM_UNROLL
        for (int k = 0; k < 2 * Radius; ++k) values[k] = this->patches[k][cell];
    }
};

/// Both faces of each cell, from the one that its thread computed.
template <class Plan, int Axis> struct Faces : Recent<Plan, 2> {
    __device__ void take(Team<Plan>& team, const Patch<Plan>& computed) {
        if constexpr (Axis == Team<Plan>::march)
            this->push(computed);
        else
            team.template gather<Axis, 0, 1>(computed, this->patches);
    }
    __device__ typename Plan::Real lower(int cell) const { return this->patches[0][cell]; }
    __device__ typename Plan::Real upper(int cell) const { return this->patches[1][cell]; }
};

} // namespace sim::gpu
