// How a block of threads (a team) holds a tile of the fused kernel. The team marches through the tile layer by layer:
// either one warp holds a row, or several warps hold a plane and march along axis 2. Each thread keeps a patch of the
// current layer in registers. It gets neighbours along axis 0 by warp shuffles, those in other warps through shared
// memory, and those along the marching axis from the layers that it has already seen.
//
// In a solid, a single warp takes one sheet of cells. Only the first stage of a pass can then have neighbours across
// the sheet, which it loads from memory.
#pragma once

#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/kernels/gpu/threads.cuh"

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

/// One row of a patch, aligned so that it is loaded and stored with vector instructions.
template <class Real, int Width> struct alignas(Width * sizeof(Real)) Run {
    Real values[Width];
};

/// Loads a run if that `is_wanted`. The compiler may take a steady load out of a branch, which would then read past a
/// short array or from an address that is not aligned. So the condition is part of the instruction.
template <class Real, int Width> __device__ __forceinline__ void load_run(const Real* from, Real* to, bool is_wanted) {
    const int wanted = is_wanted ? 1 : 0;
    if constexpr (Width == 1)
        to[0] = steady(from);
    else if constexpr (sizeof(Real) == 8)
        asm("{ .reg .pred p; setp.ne.s32 p, %3, 0; @p ld.global.nc.v2.f64 {%0, %1}, [%2]; }"
            : "=d"(to[0]), "=d"(to[1])
            : "l"(from), "r"(wanted));
    else if constexpr (Width == 2)
        asm("{ .reg .pred p; setp.ne.s32 p, %3, 0; @p ld.global.nc.v2.f32 {%0, %1}, [%2]; }"
            : "=f"(to[0]), "=f"(to[1])
            : "l"(from), "r"(wanted));
    else
        asm("{ .reg .pred p; setp.ne.s32 p, %5, 0; @p ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4]; }"
            : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3])
            : "l"(from), "r"(wanted));
    constexpr int done = 16 / sizeof(Real);
    if constexpr (Width > done) load_run<Real, Width - done>(from + done, to + done, is_wanted);
}

template <class Plan> class Team {
public:
    using Real = typename Plan::Real;
    using Cells = Patch<Plan>;
    static constexpr int width = Plan::width, rows = Plan::rows;
    static constexpr int march = Plan::march;
    static constexpr int across = 3 - march;          ///< the axis along which the rows of a patch follow each other
    static constexpr bool has_rows = Plan::warps > 1; ///< whether the team holds neighbours along that axis
    static constexpr bool is_a_sheet = !has_rows && Plan::dimensions == 3;
    static constexpr bool marches = march < Plan::dimensions; ///< otherwise the tile is a single layer

    /// Returns how many neighbours all the stages of the pass together read along an axis.
    __device__ static constexpr int reach(int axis) {
        return axis == 0 ? Plan::reach_0 : (axis == 1 ? Plan::reach_1 : Plan::reach_2);
    }

    __device__ Team(const Fused& fused, const Box& tile)
        : domain_(fused.pass.domain), state_(fused.batch[0].from), tile_(tile) {
        constexpr int margin = (reach(0) + width - 1) / width * width;
        const int count = domain_.cells.x;
        x_ = tile.begin.x - margin + static_cast<int>(threadIdx.x) * width;
        if constexpr (Plan::cut == 0)
            read_x_ = ::min(x_, (domain_.part.end + domain_.part.margin + width - 1) / width * width);
        else
            read_x_ = wraps(0) ? folded<0>(x_) : ::max(-width, ::min(x_, (count + width - 1) / width * width));
        ragged_ = Plan::ragged && (x_ < 0 || x_ + width > count);
        if constexpr (has_rows || is_a_sheet) {
            row_ = tile.begin[across] + (has_rows ? static_cast<int>(threadIdx.y) * rows - reach(across) : 0);
            SIM_UNROLL
            for (int row = -off_the_sheet; row <= rows + off_the_sheet; ++row)
                read_row_[off_the_sheet + row] = folded<across>(row_ + row);
        }
    }

    __device__ const Box& tile() const { return tile_; }

    /// Returns where a cell of the patch lies in memory. An index beyond a periodic side wraps around, and one beyond
    /// any other side is clamped to the first cells of the halo. A pass of many steps therefore needs a deeper halo
    /// only between MPI ranks. `rows_up` is 0 or 1, or in a sheet as far as a stencil reaches.
    __device__ Cell position(int cell, int layer, int rows_up = 0) const {
        const int x = ragged_ ? folded<0>(x_ + cell % width) : read_x_ + cell % width;
        return cell_at(x, read_row_[off_the_sheet + cell / width + rows_up], folded<march>(layer));
    }

    /// Like `position`, for a `cell` that is not a compile-time constant.
    __device__ Cell any_position(int cell, int layer) const {
        const Cell at = position(cell % width, layer);
        return has_rows ? at.with(across, folded<across>(row_ + cell / width)) : at;
    }

    /// The same for a cell that lies `away` from one of the patch.
    __device__ Cell position_near(int cell, int layer, Cell away) const {
        return cell_at(folded<0>(x_ + cell % width + away.x), folded<across>(row_ + cell / width + away[across]),
                       folded<march>(layer + away[march]));
    }
    /// Returns the value that lies so far along x from one of the patch, which another thread may hold.
    __device__ static Real beside(const Cells& patch, int from, int away) {
        const int offset = from % width + away, column = (offset % width + width) % width;
        const int cell = from - from % width + column, lanes = (offset - column) / width;
        if (lanes == 0) return patch[cell];
        return lanes < 0 ? __shfl_up_sync(whole_warp, patch[cell], -lanes)
                         : __shfl_down_sync(whole_warp, patch[cell], lanes);
    }

    /// Returns the layer nearest to `layer` among those of the tile, grown by so many at each end. The pipeline runs in
    /// and out over layers whose results no one reads, and loading this one in their place finds it in the cache. The
    /// tiles of several steps are too deep for that to pay.
    __device__ int needed_layer(int layer, int below, int above) const {
        return marches && Plan::steps == 1
                   ? ::max(tile_.begin[march] - below, ::min(layer, tile_.end[march] - 1 + above))
                   : layer;
    }

    /// Whether a condition holds in any thread of the team. All of them must ask.
    __device__ static bool any(bool condition) {
        return (Plan::warps == 1 ? __any_sync(whole_warp, condition) : __syncthreads_or(condition)) != 0;
    }

    /// Whether the patch may hold the first or the last cell of an axis.
    template <int Axis> __device__ bool touches_a_side(int layer) const {
        const int first = Axis == march ? layer : (Axis == 0 ? x_ : row_);
        const int last = first + (Axis == march ? 1 : (Axis == 0 ? width : rows)) - 1;
        return (first <= 0 && last >= 0) || (first < domain_.cells[Axis] && last >= domain_.cells[Axis] - 1);
    }

    /// Whether a cell lies in the tile, grown by `by` on each side. Without `Exact`, the first cell of its run decides.
    template <bool Exact> __device__ bool covers(int cell, int layer, Cell by = {0, 0, 0}) const {
        const auto within = [&](int axis, int index) {
            return index >= tile_.begin[axis] - by[axis] && index < tile_.end[axis] + by[axis];
        };
        return within(0, x_ + (Exact ? cell % width : 0)) && (!has_rows || within(across, row_ + cell / width)) &&
               within(march, layer);
    }

    /// All arrays that vary along every axis have the strides of the state, and so share one offset.
    template <int Shape, class Value = Real> __device__ Value* address(const Array& array, Cell at) const {
        const int (&stride)[3] = (Shape == Plan::full_shape ? state_ : array).stride;
        Index offset = (Shape & shape_mixed) != 0 ? at.x * stride[0] : ((Shape & 1) != 0 ? at.x : 0);
        if constexpr ((Shape & 2) != 0) offset += Index{at.y} * stride[1];
        if constexpr ((Shape & 4) != 0) offset += Index{at.z} * stride[2];
        return static_cast<Value*>(array.origin) + offset;
    }

    template <int Shape> __device__ Cells load(const Array& array, int layer, int rows_up = 0) const {
        Cells patch = Cells::of(Shape == shape_zero ? 0 : 1);
        if constexpr (Shape < shape_unit) {
            const bool in_runs = (Shape & 1) != 0 && ((Shape & shape_mixed) == 0 || array.stride[0] != 0) && !ragged_;
            SIM_UNROLL
            for (int first = 0; first < rows * width; first += width) {
                const auto from = [&](int i) { return address<Shape>(array, position(first + i, layer, rows_up)); };
                if constexpr ((Shape & 1) != 0) load_run<Real, width>(from(0), patch.values + first, in_runs);
                if (!in_runs) {
                    SIM_UNROLL
                    for (int i = 0; i < width; ++i) patch[first + i] = steady(from(i));
                }
            }
        }
        return patch;
    }

    template <int Along, int Rest> __device__ Cells load(const Product& product, int layer, int rows_up = 0) const {
        const Cells along = load<Along>(product.along, layer, rows_up);
        Cells patch = load<Rest>(product.rest, layer, rows_up);
        SIM_EACH_CELL patch[cell] *= along[cell];
        return patch;
    }

    /// Prefetches the layer that will be needed `Plan::prefetch_distance` after this one into the L2 cache. Only arrays
    /// that vary along every axis are large enough to need it.
    template <int Shape, class Value = Real> __device__ void prefetch(const Array& array, int layer) const {
        if constexpr (marches && Shape == Plan::full_shape) {
            SIM_UNROLL
            for (int row = 0; row < rows; ++row)
                asm volatile("prefetch.global.L2 [%0];" ::"l"(
                    address<Shape, Value>(array, position(row * width, layer + Plan::prefetch_distance))));
        }
    }

    __device__ static constexpr int shared_bytes() { return has_rows ? 2 * sizeof(SharedRows) : 0; }

    /// Writes the runs that belong to the tile.
    __device__ void store(const Array& array, int layer, const Cells& patch) const {
        SIM_UNROLL
        for (int row = 0; row < rows; ++row)
            if (covers<false>(row * width, layer)) {
                const Cell at = cell_at(x_, row_ + row, layer);
                *reinterpret_cast<Run<Real, width>*>(address<Plan::full_shape>(array, at)) = run_of(patch, row);
            }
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
    static constexpr int off_the_sheet = is_a_sheet ? Plan::radius : 0;

    __device__ static Cell cell_at(int x, int row, int layer) {
        return march == 2 ? Cell{x, row, layer} : Cell{x, layer, row};
    }

    __device__ static constexpr bool wraps(int axis) { return (Plan::periodic >> axis & 1U) != 0; }

    template <int Axis> __device__ int folded(int index) const {
        const int count = domain_.cells[Axis];
        if constexpr (Axis >= Plan::dimensions)
            return 0;
        else if constexpr (Axis == Plan::cut)
            return ::max(domain_.part.begin - domain_.part.margin - 1,
                         ::min(index, domain_.part.end + domain_.part.margin));
        else if constexpr (!wraps(Axis))
            return ::max(-1, ::min(index, count));
        else if constexpr (Axis == march && Plan::long_march)
            return index < 0 ? index + count : (index < count ? index : index - count);
        else
            return (index % count + count) % count;
    }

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

    /// How many of its rows a warp shares with the others. They need only those near its two ends.
    static constexpr int shown = rows < 2 * Plan::radius ? rows : 2 * Plan::radius;
    __device__ static constexpr int slot_of(int row) {
        return row < Plan::radius || shown == rows ? row : row - (rows - shown);
    }
    using SharedRows = Run<Real, width>[Plan::warps][shown][warp_size];

    /// Alternates between two buffers in shared memory, so that each exchange needs only one barrier.
    __device__ SharedRows& next_board() {
        __shared__ SharedRows boards[2];
        turn_ ^= 1;
        return boards[turn_];
    }

    template <int Below, int Above>
    __device__ void gather_rows(const Cells& patch, Cells (&shifted)[Below + Above + 1]) {
        SharedRows& board = next_board();
        const unsigned warp = threadIdx.y;
        SIM_UNROLL
        for (int row = 0; row < rows; ++row)
            if (row < Above || row >= rows - Below) board[warp][slot_of(row)][threadIdx.x] = run_of(patch, row);
        __syncthreads();
        SIM_UNROLL
        for (int row = -Below; row < rows + Above; ++row) {
            const bool mine = row >= 0 && row < rows;
            // The same row, shifted by a whole team so that it is not negative.
            const int ahead = row + Plan::warps * rows;
            const Run<Real, width> run =
                mine ? run_of(patch, row)
                     : board[(warp + ahead / rows) % Plan::warps][slot_of(ahead % rows)][threadIdx.x];
            SIM_UNROLL
            for (int k = -Below; k <= Above; ++k) {
                if (row - k < 0 || row - k >= rows) continue;
                SIM_UNROLL
                for (int i = 0; i < width; ++i) shifted[Below + k][(row - k) * width + i] = run.values[i];
            }
        }
    }

    const Domain& domain_;
    const Array& state_;
    Box tile_;
    int x_ = 0, row_ = 0, read_x_ = 0, read_row_[rows + 1 + 2 * off_the_sheet] = {};
    bool ragged_ = false; ///< the run crosses or lies beyond a periodic side, so it must be loaded cell by cell
    int turn_ = 0;
};

/// The last `Count` patches of a quantity, oldest first.
template <class Plan, int Count> struct Recent {
    Patch<Plan> patches[Count];

    __device__ Recent() {
        SIM_UNROLL
        for (int n = 0; n < Count; ++n) patches[n] = Patch<Plan>::of(1);
    }
    /// Appends a patch, and returns the oldest one that remains.
    __device__ const Patch<Plan>& push(const Patch<Plan>& newest) {
        SIM_UNROLL
        for (int n = 0; n + 1 < Count; ++n) patches[n] = patches[n + 1];
        patches[Count - 1] = newest;
        return patches[0];
    }
};

/// The 2r values around the one face that a thread computes for each of its cells. Along the marching axis that is the
/// upper face, and the result lags the input by r layers. Along the other axes it is the lower face.
template <class Plan, int Axis, int Radius> struct SlidingStencil : Recent<Plan, 2 * Radius> {
    static constexpr bool marching = Axis == Team<Plan>::march;

    __device__ void take(Team<Plan>& team, const Patch<Plan>& newest) {
        if constexpr (marching)
            this->push(newest);
        else
            team.template gather<Axis, Radius, Radius - 1>(newest, this->patches);
    }
    __device__ const Patch<Plan>& centre() const { return this->patches[marching ? Radius - 1 : Radius]; }
};

/// Copies the value of one cell from each of `Count` patches.
template <class Plan, int Count>
__device__ __forceinline__ void line_of(const Patch<Plan>* patches, int cell, typename Plan::Real (&values)[Count]) {
    SIM_UNROLL
    for (int k = 0; k < Count; ++k) values[k] = patches[k][cell];
}

/// The values on both faces of each cell. A thread computes one of them, and gets the other from the neighbouring cell.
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
