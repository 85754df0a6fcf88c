// The CPU kernel that contains a run's reactions, sources and statistics. It is compiled when the run starts.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/scheme/geometry.hpp"
#include "core/scheme/leaves.hpp"
#include "core/scheme/react.hpp"

namespace sim::cpu {

/// The vectorised local stage, for cells without sources and an integrator without sub-steps. It works in place. The
/// budget is first summed over a few rows for each x, in the run's precision, and then added up in double.
template <class Model> class ReactingBlock {
public:
    using Real = typename Model::Real;
    static constexpr int Count = Model::species, widest = 512, tallest = 16;
    static constexpr int volumes = Model::one_volume ? 1 : Count;

    ReactingBlock(const Pass& pass, const Box& block) : pass_(pass), block_(block), width_(block.size(0)) {}

    void advance_row(Cell first) {
        for (int s = 0; s < volumes; ++s)
            if (!has_volumes_ || (pass_.transport[s].volume.shape() & 6U) != 0) load_volumes(s, first);
        has_volumes_ = true;
        const Pass& pass = pass_;
        const Clock clock = pass.clock;
        const int width = width_;
        Real* state[Count];
        for (int s = 0; s < Count; ++s) state[s] = pass.to[s].array.address<Real>(first);
        for (int s = 0; Model::has_statistics && s < Count; ++s)
            for (int i = 0; i < width; ++i) before_[s][i] = state[s][i];
#pragma GCC ivdep
#pragma GCC unroll 2
        for (int i = 0; i < width; ++i) {
            Reacted<Model> cell;
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) cell.c[s] = state[s][i];
            const bool fluid = !Model::has_land || is_fluid(cell.c[0]);
            react_quickly(pass, clock, false, clock.own_step(), first.moved(0, i), cell);
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) {
                state[s][i] = cell.c[s];
                made_[s][i] = fma(fluid ? cell.reaction[s] : 0, volume_[s % volumes][i], made_[s][i]);
            }
        }
        if (!Model::has_statistics || pass.statistics == nullptr) return;
        for (int i = 0; i < width; ++i) {
            const double seconds = clock[Clock::part_slot];
            Reacted<Model> cell;
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) cell.c[s] = seconds == 0 ? state[s][i] : before_[s][i];
            if (!is_fluid(cell.c[0])) continue;
            if (seconds != 0) react_quickly(pass, clock, true, seconds, first.moved(0, i), cell);
            Observer<Model> observer;
            observer.recall(pass.statistics, first.moved(0, i));
            observer.observe(pass.statistics, clock, first.moved(0, i), cell);
        }
    }

    void book(LocalSums<Model>& sums) const {
        constexpr int lanes = 8;
        for (int s = 0; s < Count; ++s) {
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
    void load_volumes(int s, Cell first) {
        const Product& volume = pass_.transport[s].volume;
        const Real at_first = volume.load<Real>(first);
        const bool varies = (volume.shape() & 1U) != 0;
        for (int i = 0; !varies && i < widest; ++i) volume_[s][i] = at_first;
        for (int i = 0; varies && i < width_; ++i) volume_[s][i] = volume.load<Real>(first.moved(0, i));
    }

    void report_lost(int s) const {
        const Geometry cells{.domain = pass_.domain, .mask = pass_.inputs.mask};
        each_cell(block_, [&](Cell at) {
            if (cells.is_fluid(at) && !is_finite(pass_.to[s].array.load<Real>(at)))
                report(pass_, ErrorCode::not_finite, s, at, pass_.clock.time());
        });
    }

    const Pass& pass_;
    Box block_;
    int width_;
    bool has_volumes_ = false;
    alignas(64) Real made_[Count][widest] = {};
    alignas(64) Real volume_[volumes][widest];
    alignas(64) Real before_[Model::has_statistics ? Count : 1][widest];
};

template <class Model> void react(const Pass& pass, const Box& box, int slot) {
    LocalSums<Model> sums;
    const auto cell_by_cell = [&](Cell first, int count) {
        for (int x = 0; x < count; ++x) react_in_store<Model>(pass, first.moved(0, x), sums);
    };
    if constexpr (Model::Integrator::adaptive || Model::species > 8) {
        each_row(box, cell_by_cell);
    } else if constexpr (Model::reacts || Model::has_sources || Model::has_statistics) { // else it is never launched
        using Block = ReactingBlock<Model>;
        each_block(box, {Block::widest, Block::tallest, 1}, [&](const Box& part) {
            Block block(pass, part);
            each_row(part, [&](Cell first, int count) {
                if (Model::has_sources && row_has_sources(pass.sources, first))
                    cell_by_cell(first, count);
                else if ((Model::reacts || Model::has_statistics) && !pass.releasing)
                    block.advance_row(first);
            });
            block.book(sums);
        });
    }
    for (int s = 0; s < Model::species; ++s) {
        pass.sums_of(slot, s)[term_reaction] += sums.reaction[s];
        pass.sums_of(slot, s)[term_sources] += sums.sources[s];
    }
}

} // namespace sim::cpu

#define SIM_MODEL_KERNELS(Model)                                                                                       \
    extern "C" void sim_react(const void* arguments, const sim::Box& box, int slot) {                                  \
        sim::cpu::react<Model>(*static_cast<const sim::Pass*>(arguments), box, slot);                                  \
    }
