// The CPU kernel that contains a run's reactions, sources and statistics. It is compiled when the run starts.
#pragma once

#include "core/kernels/cpu/exponential.hpp"
#include "core/kernels/cpu/reacting_block.hpp"
#include "core/scheme/leaves.hpp"

// In the generated rates and strengths of sources, these hide the functions of the C library.
namespace sim::generated {
SIM_POINT double exp(double x) { return cpu::exponential(x); }
SIM_POINT float exp(float x) { return cpu::exponential(x); }
} // namespace sim::generated

namespace sim::cpu {

template <class Model> SIM_RARE void react_singly(const Pass& pass, Cell first, int count, LocalSums<Model>& sums) {
    for (int x = 0; x < count; ++x) react_in_store<Model>(pass, first.moved(0, x), sums);
}

template <class Model> void react_in_blocks(const Pass& pass, const Box& box, LocalSums<Model>& sums) {
    using Block = ReactingBlock<Model>;
    each_block(box, {Block::widest, Block::tallest, 1}, [&](const Box& part) {
        Block block(pass, part);
        each_row(part, [&](Cell first, int count) {
            [[maybe_unused]] const bool has_deferred = block.advance_row(first);
            if constexpr (Block::defers_cells)
                for (int i = 0; has_deferred && i < count; ++i)
                    if (block.is_deferred(i)) react_singly(pass, first.moved(0, i), 1, sums);
        });
        block.book(sums);
    });
}

template <class Model> void react(const Pass& pass, const Box& box, int slot) {
    LocalSums<Model> sums;
    const auto singly = [&](Cell first, int count) {
        if (!pass.releasing || (Model::has_sources && row_has_sources(pass.sources, first)))
            react_singly(pass, first, count, sums);
    };
    if constexpr ((Model::Integrator::adaptive && !tries_quick_steps<Model>) || Model::species > 8) {
        each_row(box, singly);
    } else if constexpr (Model::reacts || Model::has_sources || Model::has_statistics) { // else it is never launched
        const bool may_be_quick = pass.clock.own_step() <= pass.longest_quick_step && is_fitted<Model>(pass.clock);
        if (!pass.releasing && (may_be_quick || !tries_quick_steps<Model>))
            react_in_blocks(pass, box, sums);
        else if constexpr (ReactingBlock<Model>::defers_cells)
            each_row(box, singly);
    }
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
