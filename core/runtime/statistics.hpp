// The arrays of the statistics over time. The local stage updates them in each step, and `observe` does so between
// steps.
#pragma once

#include "core/runtime/active_region.hpp"
#include "core/scheme/statistics.hpp"

namespace sim {

class Statistics {
public:
    Statistics(const Model& model, Subdomain& subdomain, const State& state, const ActiveRegion& active);

    static std::size_t bytes(const Model& model, const Layout& layout);

    /// The arrays of each species, on the device.
    const StatisticArrays* table() const { return table_; }

    void clear() const;
    /// Adds the present state to the statistics, with a weight of `weight` seconds.
    void observe(double time, double weight, const Boxes& boxes) const;
    /// Gives the cells that the active region has gained since it was `before` what their backgrounds have added up to.
    /// Within an interval, the integrals run `ahead` of the time by half a step.
    void take_up(double now, const Boxes& before, double ahead = 0) const;
    /// These two stand round the local stages where those mix the columns. The value at the end of the step is then
    /// interpolated between the two states. They do nothing outside the steps.
    void note_start(const Pass& pass) const;
    void observe_step(const Pass& pass) const;

    /// Returns the array of doubles for one of the output's statistics.
    const Store& store(std::size_t number) const { return stores_[number].store; }
    /// Returns the values of the previous step, for each species that has a statistic with a threshold.
    std::vector<Store> previous_values() const;

    /// Copies a box of one statistic into `values`, without gaps and in its form for output: a mean is divided by the
    /// time elapsed.
    void pack(std::size_t number, double now, const Box& box, void* values) const;

private:
    void catch_up(std::size_t number, double now, const Boxes& boxes) const;

    const Subdomain& subdomain_;
    const State& state_;
    const ActiveRegion& active_;
    const Model& model_;
    std::vector<OwnedStore> stores_, previous_;
    std::vector<OwnedStore> starts_; ///< by species, where columns are solved
    std::vector<StatisticArrays> by_species_;
    const StatisticArrays* table_ = nullptr;
};

} // namespace sim
