#include "core/device/launch.hpp"
#include "core/model/schedule.hpp"
#include "core/runtime/statistics.hpp"

#include <algorithm>
#include <set>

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

/// The moment at which values are observed: the end of a step, or one between two steps.
struct AfterAStep {
    Clock clock;
    SIM_POINT double time() const { return clock[Clock::end_slot]; }
    SIM_POINT double elapsed() const { return clock.step(); }
};

struct BetweenSteps {
    double now;
    SIM_POINT double time() const { return now; }
    SIM_POINT static double elapsed() { return 0; }
};

template <class When> struct ObserveFurther {
    TypedStore state;
    Array latest;
    When when;
    StatisticArrays arrays;
    unsigned kinds;
    SIM_POINT void operator()(Cell at) const {
        if (is_fluid(state.read(at)))
            arrays.observe(kinds, at, arrays.recall(kinds, at), latest.load<double>(at), when.time(), 0,
                           when.elapsed());
    }
};

template <class When> struct ObserveHistogram {
    TypedStore state;
    Array latest;
    When when;
    Histogram histogram;
    double from;
    SIM_POINT void operator()(Cell at) const {
        if (const double c = latest.load<double>(at); is_fluid(state.read(at)) && is_finite(c))
            histogram.observe(at, c, when.elapsed(), when.time() - from);
    }
};

struct PackPercentile {
    TypedStore state;
    Histogram histogram;
    Array packed;
    double share, seconds;
    SIM_POINT void operator()(Cell at) const {
        const double c = state.read(at);
        *packed.address<double>(at) = is_fluid(c) && seconds > 0 ? histogram.percentile(at, share, seconds) : c;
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
    const auto one_more = [&] { return carried_.emplace_back(subdomain.allocate(sizeof(double))).store.array; };
    for (const Species& species : model_.species) {
        StatisticArrays& own = by_species_.emplace_back();
        own.threshold = species.thresholds.empty() ? infinity : species.thresholds[0];
        starts_.push_back(may_observe_apart(model) && species.statistics != 0 ? subdomain.allocate(model.value_bytes())
                                                                              : OwnedStore{});
        if (has_threshold(species.statistics)) own.previous = one_more();
        if (keeps(species.statistics, Statistic::latest)) own.arrays[static_cast<int>(Statistic::latest)] = one_more();
    }
    for (const KeptStatistic& kept : model_.output.statistics) {
        if (kept.kind == Statistic::percentile) {
            stores_.emplace_back();
            histograms_.try_emplace(kept.species, subdomain);
            continue;
        }
        StatisticArrays* own = &by_species_[kept.species];
        if (kept.level > 0) {
            Further& further = further_[{kept.species, kept.level}];
            own = &further.arrays;
            if (further.kinds == 0) own->previous = one_more();
            own->threshold = model.species[kept.species].thresholds[kept.level];
            further.kinds |= bit_of(kept.kind);
        }
        own->arrays[static_cast<int>(kept.kind)] = stores_.emplace_back(subdomain.allocate(sizeof(double))).store.array;
    }
    table_ = subdomain.keep(by_species_);
}

std::size_t Statistics::bytes(const Model& model, const Layout& layout) {
    std::size_t doubles = 0, starts = 0;
    std::set<int> with_histograms;
    for (const Species& species : model.species) {
        doubles += (has_threshold(species.statistics) ? species.thresholds.size() : 0) +
                   (keeps(species.statistics, Statistic::latest) ? 1 : 0);
        starts += may_observe_apart(model) && species.statistics != 0 ? 1 : 0;
    }
    for (const KeptStatistic& kept : model.output.statistics) {
        if (kept.kind == Statistic::percentile)
            with_histograms.insert(kept.species);
        else
            ++doubles;
    }
    return doubles * layout.bytes(layout.full_shape(), sizeof(double)) +
           starts * layout.bytes(layout.full_shape(), model.value_bytes()) +
           with_histograms.size() * Histograms::bytes(layout);
}

void Statistics::clear() const {
    for (std::size_t n = 0; n < stores_.size(); ++n)
        if (const Statistic kind = model_.output.statistics[n].kind; kind != Statistic::percentile)
            subdomain_.operations_on_doubles.set(store(n), subdomain_.layout.domain.box(), before_any_value(kind));
    for (const auto& [species, histograms] : histograms_) histograms.clear();
}

void Statistics::restart(double time) const {
    clear();
    observe(time, 0, {subdomain_.layout.domain.box()});
}

template <class When> void Statistics::follow_latest(const When& when, const Boxes& boxes) const {
    const auto state = [&](int s) { return TypedStore{state_.present(s), model_.doubles}; };
    const auto latest = [&](int s) { return by_species_[s].arrays[static_cast<int>(Statistic::latest)]; };
    for (const Box& box : parts_within(boxes, subdomain_.layout.domain.box())) {
        for (const auto& [key, further] : further_)
            launch(
                subdomain_.device, box,
                work::ObserveFurther<When>{state(key.first), latest(key.first), when, further.arrays, further.kinds});
        for (const auto& [s, histograms] : histograms_)
            launch(subdomain_.device, box,
                   work::ObserveHistogram<When>{state(s), latest(s), when, histograms.arrays(),
                                                model_.output.statistics_from});
    }
}

void Statistics::follow_latest(const Pass& pass) const {
    if (pass.statistics != nullptr) follow_latest(work::AfterAStep{pass.clock}, active_.boxes());
}

void Statistics::observe(double time, double weight, const Boxes& boxes) const {
    for (const Box& box : parts_within(boxes, subdomain_.layout.domain.box()))
        for (int s = 0; s < state_.species(); ++s)
            if (const unsigned kinds = model_.species[s].statistics; kinds != 0)
                launch(subdomain_.device, box,
                       work::Observe{{state_.present(s), model_.doubles}, by_species_[s], kinds, time, weight});
    follow_latest(work::BetweenSteps{time}, boxes);
}

// The maximum and the time of arrival are those of the start.
void Statistics::catch_up(std::size_t number, double now, const Boxes& boxes) const {
    const KeptStatistic& kept = model_.output.statistics[number];
    const double background = active_.backgrounds()[kept.species];
    double rate = kept.kind == Statistic::mean ? background : 0;
    if (kept.kind == Statistic::exposure && background > model_.species[kept.species].thresholds[kept.level]) rate = 1;
    if (rate == 0) return;
    for (const Box& box : parts_within(boxes, subdomain_.layout.domain.box()))
        subdomain_.operations_on_doubles.set(store(number), box, rate * (now - model_.output.statistics_from));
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

std::vector<Store> Statistics::maps() const {
    std::vector<Store> stores;
    for (std::size_t n = 0; n < stores_.size(); ++n)
        if (model_.output.statistics[n].kind != Statistic::percentile) stores.push_back(store(n));
    return stores;
}

std::vector<Store> Statistics::carried() const {
    std::vector<Store> stores;
    for (const OwnedStore& each : carried_) stores.push_back(each.store);
    for (const auto& [species, histograms] : histograms_)
        for (const OwnedStore& each : histograms.doubles) stores.push_back(each.store);
    return stores;
}

std::vector<Store> Statistics::bins() const {
    std::vector<Store> stores;
    for (const auto& [species, histograms] : histograms_)
        for (const OwnedStore& each : histograms.bins) stores.push_back(each.store);
    return stores;
}

void Statistics::pack(std::size_t number, double now, const Box& box, void* values) const {
    const KeptStatistic& kept = model_.output.statistics[number];
    const TypedStore state{state_.present(kept.species), model_.doubles};
    const Array packed = packed_array(values, box, sizeof(double));
    const double seconds = now - model_.output.statistics_from;
    if (!has_come(model_.output.statistics_from, now))
        return subdomain_.operations_on_doubles.set({.array = packed}, box, std::nan(""));
    if (kept.kind == Statistic::percentile)
        return launch(subdomain_.device, box,
                      work::PackPercentile{state, histograms_.at(kept.species).arrays(), packed, kept.share, seconds});
    catch_up(number, now, parts_outside({box}, active_.boxes()));
    launch(subdomain_.device, box,
           work::PackStatistic{state, store(number).array, packed, kept.kind == Statistic::mean ? seconds : 1});
}

} // namespace sim
