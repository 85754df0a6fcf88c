// The local stage: reactions, sources and statistics in one cell,
//
//     dc/dt = f(t, c) + supply - demand.
//
// The supply of the sources enters the integrator as a constant rate, so a fast reaction can balance it within the
// step. Their demand is split off, half before and half after the integration, so that it can stop at zero.
//
// `Model` is the generated description of a run: its precision, species, integrator, kinetics and formulas.
#pragma once

#include "core/scheme/kinetics.hpp"
#include "core/scheme/named_sources.hpp"
#include "core/scheme/statistics.hpp"

namespace sim {

/// A cell's values, and by how much each has changed through reactions and through sources.
template <class Model> struct Reacted {
    typename Model::Real c[Model::species], reaction[Model::species], sources[Model::species];
};

/// Whether the integrator first tries a `QuickStep`.
template <class Model> constexpr bool tries_quick_steps = requires { Model::Integrator::follows_a_quick_step; };

/// Integrates the reactions in a cell without sources, by code that holds no loop and no call. If that is not accurate
/// enough it returns false, and the cell's values are then of no use. Land and the rim of a tile do not `matter`.
/// A caller that names the order has already found the stage short enough, and fitted.
template <QuickStep::Order Taken = QuickStep::Order::as_needed, class Model>
SIM_POINT bool react_quickly(const Pass& pass, Clock clock, bool is_part, double seconds, Cell at, Reacted<Model>& cell,
                             bool matters = true) {
    constexpr int Count = Model::species;
    const Kinetics<Model, false> system{pass, clock, at, is_part};
    typename Model::Real before[Count];
    assign(before, cell.c);
    bool is_accurate = !Model::Integrator::adaptive;
    if constexpr (tries_quick_steps<Model> && Taken == QuickStep::Order::as_needed)
        is_accurate = QuickStep::attempt<Taken>(system, clock.time(), seconds, before, cell.c, matters) &
                      (seconds <= pass.longest_quick_step) & is_fitted<Model>(clock);
    else if constexpr (tries_quick_steps<Model>)
        is_accurate = QuickStep::attempt<Taken>(system, clock.time(), seconds, before, cell.c, matters);
    else if constexpr (Model::reacts && !Model::Integrator::adaptive)
        Model::Integrator::advance(system, clock.time(), seconds, cell.c);
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) {
        cell.reaction[s] = cell.c[s] - before[s];
        cell.sources[s] = 0;
    }
    return is_accurate;
}

/// Integrates the reactions in sub-steps, in a cell without sources.
template <class Model>
SIM_RARE void react_in_substeps(const Pass& pass, Clock clock, double seconds, Cell at, Reacted<Model>& cell) {
    constexpr int Count = Model::species;
    assign(cell.reaction, cell.c);
    Model::Integrator::advance(Kinetics<Model, false>{pass, clock, at}, clock.time(), seconds, cell.c);
    for (int s = 0; s < Count; ++s) {
        cell.reaction[s] = cell.c[s] - cell.reaction[s];
        cell.sources[s] = 0;
    }
}

/// What the sources do to a cell over the local stage or over its part, before and after the reactions are integrated.
template <class Model> class Feeding {
    using Real = typename Model::Real;
    static constexpr int Count = Model::species;

public:
    // These two are for the cell's `Kinetics`.
    Real given[Count];
    bool holds[Count];

    SIM_POINT void begin(const Pass& pass, Clock clock, bool is_part, Cell at, Reacted<Model>& cell) {
        seconds_ = clock[is_part ? Clock::part_slot : Clock::step_slot];
        const double steady_factor = clock[is_part ? Clock::part_supply_slot : Clock::supply_slot];
        for (int s = 0; s < Count; ++s) {
            given[s] = demand_[s] = held_[s] = 0;
            holds[s] = false;
        }
        any_held_ = false;
        each_source<Real>(pass.sources, at, [&](const SourceTerm& term, double weight) {
            const double strength = strength_of<Model>(term, pass, clock, at, cell.c);
            if (!is_finite(strength)) report(pass, ErrorCode::not_finite, term.species, at, clock.time());
            const int s = Model::Lanes::place_of(term.species);
            if (Model::Lanes::count > 1 && s < 0) return;
            if (term.holds) {
                any_held_ = holds[s] = true;
                held_[s] = static_cast<Real>(strength);
            } else {
                (strength < 0 ? demand_ : given)[s] +=
                    static_cast<Real>(fabs(rate_of<Real>(term, pass, at, strength, weight, steady_factor)));
            }
        });
        for (int s = 0; s < Count; ++s) cell.sources[s] = step() * supply(s);
        remove_and_hold(cell);
        for (int s = 0; s < Count; ++s) {
            before_[s] = cell.c[s];
            if (is_a_tally(s)) given[s] = held_[s];
        }
    }

    SIM_POINT static bool reacts(const Pass& pass) { return Model::reacts && !pass.releasing; }

    SIM_POINT void finish(const Pass& pass, Clock clock, Cell at, Reacted<Model>& cell) const {
        for (int s = 0; s < Count; ++s) {
            if (!reacts(pass)) cell.c[s] = fma(step(), supply(s), before_[s]);
            cell.reaction[s] =
                reacts(pass) && Model::has_rate(s) ? fma(-step(), supply(s), cell.c[s] - before_[s]) : Real(0);
        }
        // A source that holds a value must replace what the reactions consume. A tally is set back to that value below.
        if constexpr (!Model::Integrator::adaptive)
            if (reacts(pass) && any_held_) {
                Real middle[Count], rate[Count];
                for (int s = 0; s < Count; ++s) middle[s] = (before_[s] + cell.c[s]) / 2;
                Kinetics<Model, false>{pass, clock, at}.rates(clock.time() + seconds_ / 2, middle, rate);
                for (int s = 0; s < Count; ++s) {
                    if (!holds[s]) continue;
                    cell.reaction[s] = step() * rate[s];
                    cell.sources[s] -= step() * (rate[s] + supply(s));
                }
            }
        remove_and_hold(cell);
    }

private:
    SIM_POINT Real step() const { return static_cast<Real>(seconds_); }
    SIM_POINT bool is_a_tally(int s) const { return Model::tallies_held_species && holds[s]; }
    SIM_POINT Real supply(int s) const { return is_a_tally(s) ? 0 : given[s]; }

    SIM_POINT void remove_and_hold(Reacted<Model>& cell) const {
        for (int s = 0; s < Count; ++s) {
            const Real left = max(cell.c[s] - step() / 2 * demand_[s], min(cell.c[s], Real(0)));
            const Real after = holds[s] ? held_[s] : left;
            cell.sources[s] += after - cell.c[s];
            cell.c[s] = after;
        }
    }

    double seconds_;
    Real demand_[Count], held_[Count], before_[Count];
    bool any_held_;
};

/// Integrates the reactions and sources in a cell, over the local stage or over its part.
template <class Model>
SIM_RARE void react_with_sources(const Pass& pass, Clock clock, bool is_part, Cell at, Reacted<Model>& cell) {
    Feeding<Model> feeding;
    feeding.begin(pass, clock, is_part, at, cell);
    if (feeding.reacts(pass))
        Model::Integrator::advance(Kinetics<Model, true>{pass, clock, at, is_part, feeding.given, feeding.holds},
                                   clock.time(), clock[is_part ? Clock::part_slot : Clock::step_slot], cell.c);
    feeding.finish(pass, clock, at, cell);
}

/// Takes a quick step and returns true, or leaves the cell as it was.
template <class Model>
SIM_POINT bool try_quickly(const Pass& pass, Clock clock, bool is_part, double seconds, Cell at, Reacted<Model>& cell) {
    Reacted<Model> tried = cell;
    const bool is_accurate = react_quickly(pass, clock, is_part, seconds, at, tried);
    if (is_accurate) cell = tried;
    return is_accurate;
}

/// The same for many species, whose copies then do not add to the memory that the integrators take.
template <class Model>
SIM_RARE bool try_quickly_apart(const Pass& pass, Clock clock, bool is_part, double seconds, Cell at,
                                Reacted<Model>& cell) {
    return try_quickly(pass, clock, is_part, seconds, at, cell);
}

/// Integrates a fluid cell in the cheapest way that serves it. The slow way is most of what there is to compile, so
/// cells with and without sources share it, unless it is expected to be the usual way.
template <class Model>
SIM_POINT void react(const Pass& pass, Clock clock, bool is_part, Cell at, bool fed, Reacted<Model>& cell) {
    const double seconds = clock[is_part ? Clock::part_slot : Clock::step_slot];
    const bool may_be_quick = !fed && (!Model::Integrator::adaptive || seconds <= pass.longest_quick_step);
    const auto slowly = [&](auto& values) SIM_INLINED {
        constexpr bool shares_the_slow_way = Model::has_sources && !Model::expects_substeps;
        if constexpr (Model::has_sources)
            if (fed || shares_the_slow_way) react_with_sources(pass, clock, is_part, at, values);
        if constexpr (!shares_the_slow_way)
            if (!fed) react_in_substeps(pass, clock, seconds, at, values);
    };
    if constexpr (!Model::has_sources && !Model::Integrator::adaptive) {
        react_quickly(pass, clock, is_part, seconds, at, cell);
    } else if constexpr (Model::species > few_species) {
        if (!may_be_quick || !try_quickly_apart(pass, clock, is_part, seconds, at, cell)) slowly(cell);
    } else if (!may_be_quick || !try_quickly(pass, clock, is_part, seconds, at, cell)) {
        Reacted<Model> in_memory = cell; // so that the call does not push `cell` out of registers
        slowly(in_memory);
        cell = in_memory;
    }
}

/// Whether a species' statistics stay as they are in open water. Nothing but a source changes an immobile species there
/// if it has no rate, so its maximum and its arrival stay too.
template <class Model> SIM_POINT constexpr bool is_settled(int s) {
    constexpr unsigned lasting = bit_of(Statistic::max) | bit_of(Statistic::arrival);
    return !Model::moves(s) && !Model::has_rate(s) && (Model::statistics(s) & ~lasting) == 0;
}

/// The statistics of one cell, on their way from memory.
template <class Model> struct Observer {
    static constexpr int Count = Model::species;
    StatisticArrays::Recalled so_far[Count];

    SIM_POINT void recall(const StatisticArrays* arrays, Cell at) {
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            so_far[s] = arrays[Model::Lanes::species_at(s)].recall(Model::statistics(s), at);
    }

    /// Adds the values that an output record at the end of the step would have. Under Strang splitting the local stage
    /// runs past that moment. A copy of the cell is then integrated up to it, because linear interpolation would be
    /// poor for a held value or a fast reaction.
    SIM_POINT void observe(const StatisticArrays* arrays, Clock clock, Cell at, const Reacted<Model>& cell) const {
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            arrays[Model::Lanes::species_at(s)].observe(Model::statistics(s), at, so_far[s], cell.c[s],
                                                        clock[Clock::end_slot], clock[Clock::weight_slot],
                                                        clock.step());
    }
};

/// Runs the local stage in a fluid cell, with its statistics if it `observes`.
template <class Model>
SIM_POINT void react_and_observe(const Pass& pass, Clock clock, Cell at, bool fed, bool observes,
                                 Reacted<Model>& cell) {
    [[maybe_unused]] Reacted<Model> copy = cell;
    [[maybe_unused]] Observer<Model> observer;
    if (Model::has_statistics && observes) observer.recall(pass.statistics, at);
    react(pass, clock, false, at, fed, cell);
    if constexpr (Model::has_statistics) {
        if (!observes) return;
        if (clock[Clock::part_slot] == 0)
            assign(copy.c, cell.c);
        else
            react(pass, clock, true, at, fed, copy);
        observer.observe(pass.statistics, clock, at, copy);
    }
}

template <class Model> SIM_POINT const Product& volume_of(const Pass& pass, int species) {
    return pass.transport[Model::one_volume ? 0 : species].volume;
}

/// The mass that the local stage has added to each species, for the budget.
template <class Model> struct LocalSums {
    static constexpr int Count = Model::species;
    double reaction[Count] = {}, sources[Count] = {};

    SIM_POINT void add(const Pass& pass, Cell at, bool fed, const Reacted<Model>& cell) {
        using Real = typename Model::Real;
        if constexpr (Model::names_sources)
            if (fed) book_named_sources<Model>(pass, pass.clock, at, cell.c, cell.sources);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            if (!fed && !Model::has_rate(s) && is_finite(cell.c[s])) continue;
            const int species = Model::Lanes::species_at(s);
            const Real volume = volume_of<Model>(pass, species).template load<Real>(at);
            if (!is_finite(cell.c[s])) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
            reaction[s] += cell.reaction[s] * volume;
            if (fed) sources[s] += cell.sources[s] * volume;
        }
    }
};

/// Whether the local stage must write a species. In linear memory it works in place.
template <class Model> SIM_POINT constexpr bool is_written(int species) {
    return Model::textured || Model::has_rate(species) || Model::is_fed(species);
}

template <class Model> SIM_POINT Reacted<Model> read_cell(const Pass& pass, Cell at) {
    constexpr int Count = Model::species;
    using Lanes = typename Model::Lanes;
    Reacted<Model> cell{};
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s)
        if (Lanes::holds(s))
            cell.c[s] = pass.from[Lanes::species_at(s)].template read<typename Model::Real, Model::textured>(at);
    return cell;
}

template <class Model> SIM_POINT void write_cell(const Pass& pass, Cell at, const Reacted<Model>& cell) {
    constexpr int Count = Model::species;
    using Lanes = typename Model::Lanes;
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s)
        if (Lanes::holds(s) && is_written<Model>(s))
            pass.to[Lanes::species_at(s)].template write<typename Model::Real, Model::textured>(at, cell.c[s]);
}

/// Runs the whole local stage in a cell, and adds the changes of mass to `sums`.
template <class Model> SIM_POINT void react_in_store(const Pass& pass, Cell at, LocalSums<Model>& sums) {
    Reacted<Model> cell = read_cell<Model>(pass, at);
    const bool is_in_the_fluid = is_fluid(Model::Lanes::of_first(cell.c[0]));
    const bool fed = is_in_the_fluid && Model::has_sources && has_source<typename Model::Real>(pass.sources, at);
    if (is_in_the_fluid && (fed || !pass.releasing)) {
        react_and_observe(pass, pass.clock, at, fed, pass.statistics != nullptr, cell);
        sums.add(pass, at, fed, cell);
    }
    if (Model::textured || is_in_the_fluid) write_cell(pass, at, cell);
}

} // namespace sim
