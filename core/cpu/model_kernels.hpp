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

template <class Model> void react(const Pass& pass, const Box& box, int slot) {
    LocalTally<Model> tally;
    each_cell(box, [&](Cell at) { react_in_store<Model, false>(pass, at, tally); });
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
