// Integrators for the reactions in one cell, dc/dt = f(t, c), that advance `c` in a single step. Each takes a `system`,
// which must provide `rates(time, c, rate)`, a member `pass` with the tolerances, and the type `Lanes`.
#pragma once

#include "core/scheme/abreast.hpp"
#include "core/scheme/pass.hpp"
#include "core/scheme/reciprocal.hpp"

// Loops over a few species are unrolled, which keeps their values in registers. With more species the values lie in
// memory, and a thread loads several at once.
#ifdef __CUDA_ARCH__
#define SIM_EACH_SPECIES _Pragma("unroll(Count <= sim::few_species ? Count : 8)")
#else
#define SIM_EACH_SPECIES SIM_UNROLL
#endif

namespace sim {

constexpr int few_species = 24;

/// Says how the threads that integrate one cell share its species. Here one thread holds them all. A system's `Lanes`
/// may instead be those of a warp, and its arrays then have only the places `s` of one lane.
struct OneLane {
    static constexpr int count = 1;

    /// Whether a place holds a species. The others hold 0.
    SIM_POINT static constexpr bool holds(int /*s*/) { return true; }
    SIM_POINT static constexpr int species_at(int s) { return s; }
    /// Returns -1 if another lane holds the species.
    SIM_POINT static constexpr int place_of(int species) { return species; }
    // These give every lane the same answer, and all must ask.
    template <class Flag> SIM_POINT static constexpr Flag any(Flag condition) { return condition; }
    template <class Value> SIM_POINT static constexpr Value of_first(Value value) { return value; }
    template <class Value> SIM_POINT static constexpr Value most(Value value) { return value; }
};

template <class To, class From, int Count> SIM_POINT void assign(To (&to)[Count], const From (&from)[Count]) {
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) to[s] = static_cast<To>(from[s]);
}

template <class Real, int Count>
SIM_POINT void assign_where(FlagOf<Real> condition, Real (&to)[Count], const Real (&from)[Count]) {
    if (!in_any(condition)) return;
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) to[s] = choose(condition, from[s], to[s]);
}

/// The host keeps it above zero, so that an error can be divided by it.
template <class Real, class System> SIM_POINT Real absolute_tolerance(const System& system, int s) {
    return static_cast<Real>(steady(system.pass.absolute_tolerances + System::Lanes::species_at(s)));
}

/// Returns a species that grows so many times over that no evaluation has seen the values on the way, or -1. Unless the
/// rates are polynomials, they may be level at both ends and yet hold it back in between, as an inhibited uptake does.
template <class System, class Real, int Count>
SIM_POINT WholeOf<Real> surging(const System& system, const Real (&before)[Count], const Real (&after)[Count]) {
    WholeOf<Real> found = -1;
    if constexpr (System::is_polynomial) return found;
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s)
        if (System::changes(s))
            found = choose(fabs(after[s]) > 16 * (fabs(before[s]) + absolute_tolerance<Real>(system, s)),
                           System::Lanes::species_at(s), found);
    return System::Lanes::most(found);
}

struct Euler {
    static constexpr bool adaptive = false;

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count]) {
        Real rate[Count];
        system.rates(time, c, rate);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) c[s] = fma(static_cast<Real>(step), rate[s], c[s]);
    }
};

/// The classical fourth-order Runge-Kutta method, in one step.
struct RungeKutta4 {
    static constexpr bool adaptive = false;

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count]) {
        constexpr Real node[] = {0, 0.5, 0.5, 1, 0}, weight[] = {1, 2, 2, 1};
        const Real h = static_cast<Real>(step);
        Real trial[Count], rate[Count], sum[Count] = {};
        assign(trial, c);
        SIM_UNROLL
        for (int stage = 0; stage < 4; ++stage) {
            system.rates(time + node[stage] * step, trial, rate);
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                sum[s] = fma(weight[stage], rate[s], sum[s]);
                trial[s] = fma(node[stage + 1] * h, rate[s], c[s]);
            }
        }
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) c[s] = fma(h / 6, sum[s], c[s]);
    }
};

/// The exact solution of dc/dt = K c + b + supply,
///
///     c' = c + (exp(K t) - I) c + Φ b + Φ supply,        Φ = ∫ exp(K t) dt.
///
/// The clock's row has the entries of the two matrices and then Φ b, first for the whole stage and then for its part.
struct Exponential {
    static constexpr bool adaptive = false;

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double /*time*/, double /*step*/, Real (&c)[Count]) {
        using Propagator = typename System::Propagator;
        constexpr int entries = Propagator::entries;
        const int first = Propagator::first_slot + (system.is_part ? 2 * entries + Count : 0);
        const auto slot = [&](int n) SIM_INLINED { return static_cast<Real>(system.clock[first + n]); };
        Real next[Count];
        const auto add = [&](int row, int column, int entry) SIM_INLINED {
            // In single precision, a change of nearly -1 would leave no digits for what remains.
            const double change = system.clock[first + entry];
            const bool takes_most = sizeof(Real) == 4 && row == column && change < -0.5;
            if (System::changes(row))
                next[row] =
                    fma(static_cast<Real>(takes_most ? 1 + change : change), c[column], takes_most ? 0 : next[row]);
            if constexpr (System::is_fed) next[row] = fma(slot(entries + entry), system.supply[column], next[row]);
        };
        assign(next, c);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) add(s, s, s);
        Propagator::each_coupling(add);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            c[s] = Propagator::has_offsets && System::changes(s) ? next[s] + slot(2 * entries + s) : next[s];
    }
};

/// One step of Heun's method or, with a third evaluation, of the third-order method of Shu and Osher (1988). Each is
/// compared with the result of one order less. In a decay, that difference is three or four times the error that the
/// better result gathers in an e-folding time. The difference also passes through zero by chance in steps that are far
/// too long, so the term of one order less again must be a small share of the value.
struct QuickStep {
    /// A vectorised loop cannot branch, so it asks for one order at a time.
    enum class Order : unsigned char { as_needed, second, third };

    /// Returns whether `next` is accurate enough. Unless the result `matters`, it gets no third evaluation.
    template <Order Taken, class System, class Real, int Count>
    SIM_POINT static FlagOf<Real> attempt(const System& system, WideOf<Real> time, double step, const Real (&c)[Count],
                                          Real (&next)[Count], bool matters) {
        const Real h = static_cast<Real>(step);
        Real sum[Count], rate[Count], error[Count], lower[Count];
        const auto is_accepted = [&](double margin, double most_of_lower) SIM_INLINED {
            const auto relative = static_cast<Real>(margin * system.pass.loose_tolerance);
            const auto weight = static_cast<Real>(margin / most_of_lower * system.pass.loose_tolerance);
            FlagOf<Real> accepted = true;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                if (!System::changes(s)) continue;
                const Real absolute = absolute_tolerance<Real>(system, s);
                accepted &= fma(weight, fabs(lower[s]), fabs(error[s])) < fma(relative, fabs(next[s]), absolute);
                if constexpr (!System::is_polynomial) // see `refuse_leap_past_zero`
                    accepted &= (next[s] >= -absolute) | (c[s] < -absolute);
            }
            return !System::Lanes::any(!accepted);
        };
        const auto move = [&](Real length) SIM_INLINED {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) next[s] = System::changes(s) ? fma(length, sum[s], c[s]) : c[s];
        };

        const int quarters = system.is_part ? 2 : 4;
        system.rates(time, c, sum, 0);
        move(h);
        system.rates(time + step, next, rate, quarters);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            lower[s] = h * sum[s];
            error[s] = h / 2 * (rate[s] - sum[s]);
            sum[s] += rate[s];
        }
        move(h / 2);
        if constexpr (Taken == Order::second) return is_accepted(3, 0.1);
        if constexpr (Taken == Order::as_needed && System::may_stop_at_heun)
            if (is_accepted(3, 0.1) | !matters) return true;

        move(h / 4);
        system.rates(time + step / 2, next, rate, quarters / 2);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            lower[s] = error[s];
            error[s] = h * Real(2. / 3) * fma(Real(-0.5), sum[s], rate[s]);
            next[s] = System::changes(s) ? fma(h / 2, sum[s], c[s]) + error[s] : c[s];
        }
        return is_accepted(4, 0.03) & (surging(system, c, next) < 0);
    }
};

} // namespace sim
