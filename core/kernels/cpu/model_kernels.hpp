// The CPU kernel that contains a run's reactions, sources and statistics. It is compiled when the run starts.
#pragma once

#include "core/kernels/cpu/cells_abreast.hpp"
#include "core/kernels/cpu/land.hpp"
#include "core/kernels/cpu/reacting_block.hpp"
#include "core/scheme/leaves.hpp"

#include <type_traits>

namespace sim::generated {
using cpu::exp;
} // namespace sim::generated

namespace sim::cpu {

/// Stands in for `CellsAbreast`, where the model cannot be taken in packs or has no sub-steps.
template <class Model> struct CellsSingly {
    const Pass& pass;
    LocalSums<Model>& sums;

    SIM_RARE void add(Cell at) { react_in_store<Model>(pass, at, sums); }
    void finish() {}
};

template <class Model, class Queue>
void react_in_blocks(const Pass& pass, const Box& box, LocalSums<Model>& sums, Queue& others) {
    using Block = ReactingBlock<Model>;
    each_block(Model::has_land ? without_land(pass, box) : box, {Block::widest, Block::tallest, 1},
               [&](const Box& part) {
                   Block block(pass, part);
                   each_row(part, [&](Cell first, int count) {
                       [[maybe_unused]] const bool has_deferred = block.advance_row(first);
                       if constexpr (Block::defers_cells)
                           for (int i = 0; has_deferred && i < count; ++i)
                               if (block.is_deferred(i)) others.add(first.moved(0, i));
                   });
                   block.book(sums);
               });
}

template <class Model> void react(const Pass& pass, const Box& box, int slot) {
    constexpr bool has_blocks = (!Model::Integrator::adaptive || tries_quick_steps<Model>) && Model::species <= 8;
    LocalSums<Model> sums;
    std::conditional_t<Model::goes_abreast, CellsAbreast<Model, !has_blocks>, CellsSingly<Model>> others{pass, sums};
    const auto add_row = [&](Cell first, int count) {
        if (!pass.releasing || (Model::has_sources && row_has_sources(pass.sources, first)))
            for (int x = 0; x < count; ++x) others.add(first.moved(0, x));
    };
    if constexpr (!has_blocks) {
        each_row(box, add_row);
    } else if constexpr (Model::reacts || Model::has_sources || Model::has_statistics) { // else it is never launched
        const bool may_be_quick = pass.clock.own_step() <= pass.longest_quick_step && is_fitted<Model>(pass.clock);
        if (!pass.releasing && (may_be_quick || !tries_quick_steps<Model>))
            react_in_blocks(pass, box, sums, others);
        else if constexpr (ReactingBlock<Model>::defers_cells)
            each_row(box, add_row);
    }
    others.finish();
    for (int s = 0; s < Model::species; ++s) {
        pass.sums_of(slot, s)[term_reaction] += sums.reaction[s];
        pass.sums_of(slot, s)[term_sources] += sums.sources[s];
    }
}

} // namespace sim::cpu

#define SIM_LOCAL_KERNEL(Model)                                                                                        \
    extern "C" void sim_react(const void* arguments, const sim::Box& box, int slot) {                                  \
        sim::cpu::react<Model>(*static_cast<const sim::Pass*>(arguments), box, slot);                                  \
    }
