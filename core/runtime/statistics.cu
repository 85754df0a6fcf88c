#include "core/device/launch.hpp"
#include "core/runtime/statistics.hpp"

#include <algorithm>

namespace sim {
namespace work {

struct Observe {
    TypedStore state;
    StatisticArrays arrays;
    unsigned kinds;
    double time, weight;
    SIM_POINT void operator()(Cell at) const {
        if (const double c = state.read(at); is_fluid(c))
            arrays.observe(kinds, at, arrays.recall(kinds, at), c, time, weight, 0);
    }
};

struct ObserveStep {
    TypedStore start, state;
    StatisticArrays arrays;
    unsigned kinds;
    Clock clock;
    SIM_POINT void operator()(Cell at) const {
        const double after = state.read(at), part = clock[Clock::part_slot];
        if (!is_fluid(after)) return;
        const double c = part == 0 ? after : after + (start.read(at) - after) * (1 - part / clock.own_step());
        arrays.observe(kinds, at, arrays.recall(kinds, at), c, clock[Clock::end_slot], clock[Clock::weight_slot],
                       clock.step());
    }
};

/// Before any time has passed, the mean is the present value.
struct PackStatistic {
    TypedStore state;
    Array kept, packed;
    double divisor;
    SIM_POINT void operator()(Cell at) const {
        const double c = state.read(at);
        *packed.address<double>(at) = is_fluid(c) && divisor > 0 ? kept.load<double>(at) / divisor : c;
    }
};

} // namespace work

namespace {

bool may_observe_apart(const Model& model) {
    return model.solves_columns() ||
           std::ranges::any_of(model.species, [](const Species& each) { return each.isotherm.has_value(); });
}

} // namespace

Statistics::Statistics(const Model& model, Subdomain& subdomain, const State& state, const ActiveRegion& active)
    : subdomain_(subdomain), state_(state), active_(active), model_(model) {
    for (const Species& species : model_.species) {
        by_species_.push_back({.threshold = species.threshold.value_or(infinity)});
        starts_.push_back(may_observe_apart(model) && species.statistics != 0 ? subdomain.allocate(model.value_bytes())
                                                                              : OwnedStore{});
        if (!has_threshold(species.statistics)) continue;
        previous_.push_back(subdomain.allocate(sizeof(double)));
        by_species_.back().previous = previous_.back().store.array;
    }
    for (const KeptStatistic& kept : model_.output.statistics) {
        stores_.push_back(subdomain.allocate(sizeof(double)));
        by_species_[kept.species].arrays[static_cast<int>(kept.kind)] = stores_.back().store.array;
    }
    table_ = subdomain.keep(by_species_);
}

std::size_t Statistics::bytes(const Model& model, const Layout& layout) {
    const auto earlier = std::ranges::count_if(model.species, has_threshold, &Species::statistics);
    const auto starts = may_observe_apart(model)
                            ? std::ssize(model.species) - std::ranges::count(model.species, 0U, &Species::statistics)
                            : 0;
    return (model.output.statistics.size() + static_cast<std::size_t>(earlier)) *
               layout.bytes(layout.full_shape(), sizeof(double)) +
           static_cast<std::size_t>(starts) * layout.bytes(layout.full_shape(), model.value_bytes());
}

void Statistics::clear() const {
    for (std::size_t n = 0; n < stores_.size(); ++n)
        subdomain_.operations_on_doubles.set(store(n), subdomain_.layout.domain.box(),
                                             before_any_value(model_.output.statistics[n].kind));
}

void Statistics::observe(double time, double weight, const Boxes& boxes) const {
    for (const Box& box : parts_within(boxes, subdomain_.layout.domain.box()))
        for (int s = 0; s < state_.species(); ++s)
            if (const unsigned kinds = model_.species[s].statistics; kinds != 0)
                launch(subdomain_.device, box,
                       work::Observe{{state_.present(s), model_.doubles}, by_species_[s], kinds, time, weight});
}

// The maximum and the time of arrival are those of the start.
void Statistics::catch_up(std::size_t number, double now, const Boxes& boxes) const {
    const KeptStatistic& kept = model_.output.statistics[number];
    const double background = active_.backgrounds()[kept.species];
    double rate = kept.kind == Statistic::mean ? background : 0;
    if (kept.kind == Statistic::exposure && background > by_species_[kept.species].threshold) rate = 1;
    if (rate == 0) return;
    for (const Box& box : parts_within(boxes, subdomain_.layout.domain.box()))
        subdomain_.operations_on_doubles.set(store(number), box, rate * (now - model_.timing.start));
}

void Statistics::take_up(double now, const Boxes& before, double ahead) const {
    for (std::size_t n = 0; n < stores_.size(); ++n)
        catch_up(n, now + (model_.output.statistics[n].kind == Statistic::mean ? ahead : 0),
                 parts_outside(active_.boxes(), before));
}

void Statistics::note_start(const Pass& pass) const {
    for (int s = 0; pass.statistics != nullptr && s < state_.species(); ++s)
        if (model_.species[s].statistics != 0)
            subdomain_.operations.copy(state_.present(s), starts_[s].store, pass.domain.box());
}

void Statistics::observe_step(const Pass& pass) const {
    for (int s = 0; pass.statistics != nullptr && s < state_.species(); ++s)
        if (const unsigned kinds = model_.species[s].statistics; kinds != 0)
            launch(subdomain_.device, pass.domain.box(),
                   work::ObserveStep{{starts_[s].store, model_.doubles},
                                     {state_.present(s), model_.doubles},
                                     by_species_[s],
                                     kinds,
                                     pass.clock});
}

std::vector<Store> Statistics::previous_values() const {
    std::vector<Store> stores;
    for (const OwnedStore& each : previous_) stores.push_back(each.store);
    return stores;
}

void Statistics::pack(std::size_t number, double now, const Box& box, void* values) const {
    const KeptStatistic& kept = model_.output.statistics[number];
    catch_up(number, now, parts_outside({box}, active_.boxes()));
    launch(subdomain_.device, box,
           work::PackStatistic{{state_.present(kept.species), model_.doubles},
                               store(number).array,
                               packed_array(values, box, sizeof(double)),
                               kept.kind == Statistic::mean ? now - model_.timing.start : 1});
}

} // namespace sim
