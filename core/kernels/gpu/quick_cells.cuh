// The quick way through the local stage on a GPU, which the fused kernel and `sim_react` share.
#pragma once

#include "core/scheme/react.hpp"

namespace sim::gpu {

/// A copy in registers of the table of statistics. All its arrays are laid out alike, which lets the compiler share
/// their offsets.
template <class Model> struct StatisticsTable {
    static constexpr int Count = Model::species;
    StatisticArrays of_species[Count] = {};

    __device__ void copy(const Pass& pass) {
        if (!Model::has_statistics || pass.statistics == nullptr) return;
        int stride[3] = {1};
        const auto each_array = [&](auto visit) {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                SIM_UNROLL
                for (int n = 0; n < statistic_count; ++n)
                    if (keeps(Model::statistics(s), static_cast<Statistic>(n))) visit(of_species[s].arrays[n]);
                if (has_threshold(Model::statistics(s))) visit(of_species[s].previous);
            }
        };
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) of_species[s] = pass.statistics[s];
        each_array([&](const Array& array) {
            stride[1] = array.stride[1];
            stride[2] = array.stride[2];
        });
        each_array([&](Array& array) { array = {array.origin, {1, stride[1], stride[2]}}; });
    }
};

/// The result of `react_quickly` in one cell, with the values that its statistics take.
template <class Model> struct QuickCell {
    Reacted<Model> whole, observable;
    bool is_accurate;

    /// Under Strang splitting the step may end partway through the local stage, and the statistics then need a second
    /// integration up to that moment. If the caller knows that it does not, it clears `may_have_a_part`.
    __device__ __forceinline__ QuickCell(const Pass& pass, Clock clock, double seconds, Cell at,
                                         const Reacted<Model>& before, bool matters, bool may_have_a_part)
        : whole(before), observable(before),
          is_accurate(react_quickly(pass, clock, false, seconds, at, whole, matters)) {
        const double part = Model::has_statistics && may_have_a_part ? clock[Clock::part_slot] : 0;
        if (Model::has_statistics && may_have_a_part)
            is_accurate &= react_quickly(pass, clock, true, part, at, observable, matters) | (part == 0);
        SIM_UNROLL
        for (int s = 0; s < Model::species; ++s) observable.c[s] = part != 0 ? observable.c[s] : whole.c[s];
    }
};

} // namespace sim::gpu
