// The arrays of the statistics over time. The local stage updates them in each step, and `observe` does so between
// steps.
#pragma once

#include "core/runtime/active_region.hpp"
#include "core/runtime/histograms.hpp"
#include "core/scheme/statistics.hpp"

#include <map>

namespace sim {

class Statistics {
public:
    Statistics(const Model& model, Subdomain& subdomain, const State& state, const ActiveRegion& active);

    static std::size_t bytes(const Model& model, const Layout& layout);

    /// The arrays of each species, on the device.
    const StatisticArrays* table() const { return table_; }

    void clear() const;
    /// Starts them afresh from the present state.
    void restart(double time) const;
    /// Adds the present state to the statistics, with a weight of `weight` seconds.
    void observe(double time, double weight, const Boxes& boxes) const;
    /// Gives the cells that the active region has gained since it was `before` what their backgrounds have added up to.
    /// Within an interval, the integrals run `ahead` of the time by half a step.
    void take_up(double now, const Boxes& before, double ahead = 0) const;
    /// These two stand round the local stages where those mix the columns. The value at the end of the step is then
    /// interpolated between the two states. They do nothing outside the steps.
    void note_start(const Pass& pass) const;
    void observe_step(const Pass& pass) const;

    /// Adds the values that the local stage has left in `Statistic::latest` to the statistics that it does not keep.
    void follow_latest(const Pass& pass) const;

    /// Returns the arrays of doubles that hold the statistics, and then those that their next steps need.
    std::vector<Store> maps() const;
    std::vector<Store> carried() const;
    /// Returns the arrays of floats.
    std::vector<Store> bins() const;

    /// Copies a box of one statistic into `values`, without gaps and in its form for output: a mean is divided by the
    /// time elapsed.
    void pack(std::size_t number, double now, const Box& box, void* values) const;

private:
    /// The statistics of a threshold after a species' first.
    struct Further {
        StatisticArrays arrays{};
        unsigned kinds = 0;
    };

    const Store& store(std::size_t number) const { return stores_[number].store; }
    template <class When> void follow_latest(const When& when, const Boxes& boxes) const;
    void catch_up(std::size_t number, double now, const Boxes& boxes) const;

    const Subdomain& subdomain_;
    const State& state_;
    const ActiveRegion& active_;
    const Model& model_;
    std::vector<OwnedStore> stores_, carried_;               ///< a percentile has an empty one
    std::map<std::pair<int, std::size_t>, Further> further_; ///< by species and level
    std::map<int, Histograms> histograms_;                   ///< by species
    std::vector<OwnedStore> starts_;                         ///< by species, where columns are solved
    std::vector<StatisticArrays> by_species_;
    const StatisticArrays* table_ = nullptr;
};

} // namespace sim
