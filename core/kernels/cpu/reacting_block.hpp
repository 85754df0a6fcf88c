// The local stage on the CPU, vectorised across the cells of a row. It serves the cells that have no source and that
// one step of the integrator settles, and defers the others.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/kernels/cpu/land.hpp"
#include "core/kernels/cpu/same_width.hpp"
#include "core/scheme/geometry.hpp"
#include "core/scheme/react.hpp"

namespace sim::cpu {

/// A block of rows, which is advanced in place. The budget is first summed over a few rows for each x, in the run's
/// precision, and then added up in double.
template <class Model> class ReactingBlock {
public:
    using Real = typename Model::Real;
    static constexpr int Count = Model::species, widest = 512, tallest = 16, stretch = 64;
    /// Whether any cell may be deferred.
    static constexpr bool defers_cells = Model::has_sources || Model::Integrator::adaptive;

    ReactingBlock(const Pass& pass, const Box& block) : pass_(pass), block_(block), width_(block.size(0)) {}

    /// Returns whether it has deferred any cell of the row; see `is_deferred`.
    bool advance_row(Cell first) {
        for (int s = 0; s < Count; ++s) state_[s] = pass_.to[s].array.address<Real>(first);
        for (begin_ = 0, end_ = width_; Model::has_land && begin_ < end_ && !is_fluid(state_[0][begin_]);) ++begin_;
        while (Model::has_land && begin_ < end_ && !is_fluid(state_[0][end_ - 1])) --end_;
        if (begin_ == end_) return false;
        for (int s = 0; s < volumes; ++s)
            if (!has_volumes_ || (pass_.transport[s].volume.shape() & 6U) != 0) load_volumes(s, first);
        has_volumes_ = true;

        Flag any_deferred = 0;
        const bool is_fed = Model::has_sources && row_has_sources(pass_.sources, first);
        for (int i = begin_; defers_cells && i < end_; ++i) deferred_[i] = 0;
        for (int i = begin_; is_fed && i < end_; ++i)
            any_deferred |= deferred_[i] = has_source<Real>(pass_.sources, first.moved(0, i));

        // The statistics need the values after a part of the stage. That comes first, since it reads the old state.
        const bool observes = Model::has_statistics && pass_.statistics != nullptr;
        const bool has_part = observes && pass_.clock[Clock::part_slot] != 0;
        for (int part = has_part ? 1 : 0; takes_steps && part >= 0; --part)
            any_deferred |= integrate(first, part == 1, is_fed);
        if (observes) observe(first, has_part);
        return any_deferred != 0;
    }

    bool is_deferred(int i) const { return i >= begin_ && i < end_ && deferred_[i] != 0; }

    void book(LocalSums<Model>& sums) const {
        constexpr int lanes = 8;
        for (int s = 0; takes_steps && s < Count; ++s) {
            double parts[lanes] = {}, sum = 0;
            for (int i = 0; i < width_; i += lanes) {
                SIM_UNROLL
                for (int lane = 0; lane < lanes; ++lane) parts[lane] += made_[s][i + lane];
            }
            for (const double part : parts) sum += part;
            sums.reaction[s] += sum;
            if (!is_finite(sum)) report_lost(s);
        }
    }

private:
    using Flag = SameWidth<Real>;
    using Order = QuickStep::Order;
    /// The budget's sums also show up a value that is not finite, before it spoils the statistics.
    static constexpr bool takes_steps = Model::reacts || Model::has_statistics;
    static constexpr int volumes = Model::one_volume ? 1 : Count;

    /// Returns 1 if it has had to defer a cell.
    Flag integrate(Cell first, bool is_part, bool is_fed) {
        if constexpr (!Model::Integrator::adaptive)
            if (!is_fed) return attempt<Order::third, false>(first, is_part);
        for (int i = begin_; defers_cells && i < end_; ++i) waiting_[i] = 1 - deferred_[i];
        if constexpr (tries_quick_steps<Model> && Kinetics<Model, false>::may_stop_at_heun)
            if (attempt<Order::second>(first, is_part) == 0) return 0;
        if (attempt<Order::third>(first, is_part) == 0) return 0;
        for (int i = begin_; i < end_; ++i) deferred_[i] |= waiting_[i];
        return 1;
    }

    /// Takes one step in each cell that is waiting, and keeps the result where it is accurate enough. Returns 1 if any
    /// cell still waits. Without `SomeWait`, it takes all the cells.
    template <Order Taken, bool SomeWait = defers_cells> Flag attempt(Cell first, bool is_part) {
        is_part &= Model::has_statistics;
        const Pass& pass = pass_;
        const Clock clock = pass.clock;
        const double seconds = clock[is_part ? Clock::part_slot : Clock::step_slot];
        const int end = end_;
        Real *from[Count], *to[Count];
        for (int s = 0; s < Count; ++s) {
            from[s] = state_[s];
            to[s] = is_part ? after_part_[s] : from[s];
        }
        Flag any_waiting = 0;
#pragma GCC ivdep
#pragma GCC unroll 2
        for (int i = begin_; i < end; ++i) {
            Reacted<Model> cell;
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) cell.c[s] = from[s][i];
            const bool fluid = !Model::has_land || is_fluid(cell.c[0]), waits = !SomeWait || waiting_[i] != 0;
            const bool is_accurate = react_quickly<Taken>(pass, clock, is_part, seconds, first.moved(0, i), cell);
            const bool is_kept = waits & is_accurate;
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) {
                if (Model::has_rate(s)) to[s][i] = blend(is_kept, cell.c[s], to[s][i]);
                if (!Model::has_rate(s) && !Model::moves(s)) continue;
                const Real made = blend(is_kept & fluid, cell.reaction[s], Real(0));
                made_[s][i] = fma(made, blend(is_part, Real(0), volume_[s % volumes][i]), made_[s][i]);
            }
            if constexpr (Model::Integrator::adaptive) any_waiting |= waiting_[i] = waits & fluid & !is_accurate;
        }
        return any_waiting;
    }

    // Each statistic has loops of its own, since those of the maximum and the mean can then take vectors.
    void observe(Cell first, bool has_part) const {
        constexpr unsigned max = bit_of(Statistic::max), mean = bit_of(Statistic::mean);
        SIM_UNROLL
        for (int s = 0; s < Count; ++s) {
            const Real* values = has_part && Model::has_rate(s) ? after_part_[s] : state_[s];
            observe_some(s, Model::statistics(s) & max, first, values);
            observe_some(s, Model::statistics(s) & mean, first, values);
            observe_some(s, Model::statistics(s) & ~(max | mean), first, values);
        }
    }

    SIM_POINT void observe_some(int s, unsigned kinds, Cell first, const Real* values) const {
        if (kinds == 0) return;
        const double time = pass_.clock[Clock::end_slot], weight = pass_.clock[Clock::weight_slot],
                     elapsed = pass_.clock.step();
        StatisticArrays arrays = pass_.statistics[s];
        SIM_UNROLL
        for (int n = 0; n < statistic_count; ++n)
            arrays.arrays[n].stride[0] = 1; // as it is, but the compiler now knows
        arrays.previous.stride[0] = 1;
        const auto counts = [&](int i) { return (!defers_cells || deferred_[i] == 0) & is_fluid(state_[0][i]); };
        // Most stretches change no statistic, which a vectorised loop is quick to find.
        for (int begin = begin_; begin < end_; begin += stretch) {
            if (is_settled<Model>(s)) begin = first_on_the_shore(first, begin);
            const int end = min(begin + stretch, end_);
            Flag any = 0;
            for (int i = begin; i < end; i += 8) prefetch(arrays, kinds, first.moved(0, i).moved(1, 1));
            for (int i = begin; i < end; ++i)
                any |= counts(i) & arrays.would_change(kinds, arrays.recall(kinds, first.moved(0, i)), values[i]);
            if (any == 0) continue;
#pragma GCC ivdep
            for (int i = begin; i < end; ++i) {
                const Cell at = first.moved(0, i);
                const StatisticArrays::Recalled so_far = arrays.recall(kinds, at);
                const double c = values[i];
                if (counts(i)) arrays.observe(kinds, at, so_far, c, time, weight, elapsed);
            }
        }
    }

    /// The processor does not foresee the jump to the next row, and would wait there for the main memory.
    SIM_POINT static void prefetch(const StatisticArrays& arrays, unsigned kinds, Cell at) {
        if (keeps(kinds, Statistic::max)) __builtin_prefetch(&arrays.of(Statistic::max, at));
        if (keeps(kinds, Statistic::mean)) __builtin_prefetch(&arrays.of(Statistic::mean, at));
        if (has_threshold(kinds)) __builtin_prefetch(arrays.previous.address<double>(at));
    }

    /// Returns the first cell from `begin` on that has land or a side next to it, or else the end of the row.
    int first_on_the_shore(Cell first, int begin) const {
        const int dimensions = pass_.domain.dimensions;
        const Box rest{first.moved(0, begin), {first.x + end_, first.y + 1, first.z + 1}};
        return max(begin, end_of_open_water(pass_, rest.grown({1, dimensions > 1 ? 1 : 0, dimensions > 2 ? 1 : 0})) -
                              first.x - 1);
    }

    void load_volumes(int s, Cell first) {
        const Product& volume = pass_.transport[s].volume;
        const Real at_first = volume.load<Real>(first);
        const Real *along = volume.along.address<Real>(first), rest = volume.rest.load<Real>(first);
        const int width = width_;
        if (volume.rest.stride[0] != 0)
            for (int i = 0; i < width; ++i) volume_[s][i] = volume.load<Real>(first.moved(0, i));
        else if (volume.along.stride[0] != 0)
            for (int i = 0; i < width; ++i) volume_[s][i] = rest * along[i];
        else
            for (int i = 0; i < width; ++i) volume_[s][i] = at_first;
    }

    __attribute__((cold)) void report_lost(int s) const {
        const Geometry cells{.domain = pass_.domain, .mask = pass_.inputs.mask};
        each_cell(block_, [&](Cell at) {
            if (cells.is_fluid(at) && !is_finite(pass_.to[s].array.load<Real>(at)))
                report(pass_, ErrorCode::not_finite, s, at, pass_.clock.time());
        });
    }

    const Pass& pass_;
    Box block_;
    int width_, begin_ = 0, end_ = 0; ///< the last two leave out the land at the ends of the row
    bool has_volumes_ = false;
    Real* state_[Count];
    alignas(64) Real made_[Count][widest] = {};
    alignas(64) Real volume_[volumes][widest];
    alignas(64) Real after_part_[Count][Model::has_statistics ? widest : 1] = {};
    alignas(64) Flag deferred_[widest], waiting_[widest];
};

} // namespace sim::cpu
