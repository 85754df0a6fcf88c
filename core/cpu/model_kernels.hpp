// The CPU's kernels that hold a run's formulas. They are compiled when the run starts.
#pragma once

#include "core/cpu/cells.hpp"
#include "core/scheme/leaves.hpp"
#include "core/scheme/react.hpp"

namespace sim::cpu {

template <class Model> void fill(const Fill& arguments, const Box& box) {
    const Fill fill = arguments; // a copy, which no store can alias
    each_cell(box, [&](Cell at) { fill_cell<Model>(fill, at); });
}

/// A run of cells with no source, in place, under an integrator of fixed length. The loops vectorise.
template <class Model> class ReactingRun {
public:
    using Real = typename Model::Real;
    static constexpr int Count = Model::species, longest = 512;

    static void advance(const Pass& pass, Cell first, int count, LocalTally<Model>& tally) {
        const double* const row = pass.clock.row;
        Real* state[Count];
        for (int s = 0; s < Count; ++s) state[s] = pass.to[s].array.address<Real>(first);
        alignas(64) Real gained[Count][longest];
#pragma GCC ivdep
        for (int i = 0; i < count; ++i) {
            Reacted<Model> cell;
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) cell.c[s] = state[s][i];
            const bool fluid = is_fluid(cell.c[0]);
            react(pass, {row, row}, first.moved(0, i), cell);
            SIM_UNROLL
            for (int s = 0; s < Count; ++s) {
                state[s][i] = cell.c[s];
                gained[s][i] = fluid ? cell.reaction[s] : 0;
            }
        }
        for (int s = 0; s < Count; ++s) {
            const double sum = mass_of(pass, first, count, gained[s]);
            tally.reaction[s] += sum;
            for (int i = 0; !is_finite(sum) && i < count; ++i)
                if (!is_finite(gained[s][i]))
                    report(pass, Trouble::not_finite, s, first.moved(0, i), pass.clock.time());
        }
    }

private:
    static double mass_of(const Pass& pass, Cell first, int count, Real* values) {
        const bool varies = (pass.volume.shape() & 1U) != 0;
        for (int i = 0; varies && i < count; ++i) values[i] *= pass.volume.load<Real>(first.moved(0, i));
        // Each lane adds up a few values in the run's precision, in a fixed order.
        constexpr int lanes = 16;
        for (int i = count; i % lanes != 0; ++i) values[i] = 0;
        Real partial[lanes] = {};
        for (int i = 0; i < count; i += lanes) {
#pragma GCC unroll 16
            for (int lane = 0; lane < lanes; ++lane) partial[lane] += values[i + lane];
        }
        double sum = 0;
        for (const Real part : partial) sum += part;
        return varies ? sum : sum * pass.volume.load<Real>(first);
    }
};

template <class Model> void react(const Pass& pass, const Box& box, int slot) {
    LocalTally<Model> tally;
    each_row(box, [&](Cell first, int count) {
        const bool fed = Model::feeds && row_has_feeds(pass.feeds, first);
        if constexpr (!Model::Integrator::adaptive && Model::species <= 8) {
            constexpr int longest = ReactingRun<Model>::longest;
            for (int x = 0; Model::reacts && !fed && !pass.releasing && x < count; x += longest)
                ReactingRun<Model>::advance(pass, first.moved(0, x), point::min(longest, count - x), tally);
            if (!fed) return;
        }
        for (int x = 0; x < count; ++x)
            react_in_store<Model, false>(pass, pass.from, pass.to, first.moved(0, x), tally);
    });
    for (int s = 0; s < Model::species; ++s) {
        pass.tally(slot, s)[term_reaction] += tally.reaction[s];
        pass.tally(slot, s)[term_sources] += tally.sources[s];
    }
}

} // namespace sim::cpu

#define SIM_MODEL_KERNELS(Model)                                                                                       \
    extern "C" void sim_fill(const void* arguments, const sim::Box& box, int) {                                        \
        sim::cpu::fill<Model>(*static_cast<const sim::Fill*>(arguments), box);                                         \
    }                                                                                                                  \
    extern "C" void sim_react(const void* arguments, const sim::Box& box, int slot) {                                  \
        sim::cpu::react<Model>(*static_cast<const sim::Pass*>(arguments), box, slot);                                  \
    }
