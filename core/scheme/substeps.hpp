// Adaptive sub-steps for the reactions, and the explicit integrator that takes them. Beside what integrators.hpp asks,
// a `system` must provide `give_up`. The code also serves several cells abreast; see abreast.hpp.
#pragma once

#include "core/scheme/integrators.hpp"

namespace sim {

template <class System, class Real>
SIM_POINT FlagOf<Real> exceeds_a_tenth(const System& system, int s, Real change, Real value) {
    return fabs(change) > fma(Real(0.1), fabs(value), absolute_tolerance<Real>(system, s));
}

/// The largest error of any species in a sub-step, in units of the tolerance.
template <class Real> struct ErrorNorm {
    static constexpr Real not_finite = 1e30;

    Real size;
    WholeOf<Real> species;

    template <class System>
    SIM_POINT void take(const System& system, double tolerance, int s, Real error, Real before, Real after) {
        const Real allowed =
            fma(static_cast<Real>(tolerance), max(fabs(before), fabs(after)), absolute_tolerance<Real>(system, s));
        const Real ratio = fabs(error) * reciprocal(allowed);
        const Real own = choose(is_finite(error + after), ratio, Real(not_finite));
        set_where(own > size, own, s);
    }

    SIM_POINT void set_where(FlagOf<Real> condition, Real new_size, WholeOf<Real> new_species) {
        size = choose(condition, new_size, size);
        species = choose(condition, new_species, species);
    }

    /// Joins what the lanes have taken.
    template <class Lanes> SIM_POINT void join() {
        if constexpr (Lanes::count > 1) {
            const Real own = size;
            size = Lanes::most(own);
            species = Lanes::most(own == size ? Lanes::species_at(species) : 0);
        }
    }

    /// Rejects a sub-step in which a species sets out to change by `factor` times `slope`, and ends far the other way.
    /// It has then overshot, perhaps to where the rates are level and the error estimate vanishes.
    template <class System, int Count>
    SIM_POINT void refuse_turn(const System& system, const Real (&before)[Count], const Real (&slope)[Count],
                               Real factor, const Real (&after)[Count]) {
        WholeOf<Real> found = -1;
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            const Real change = after[s] - before[s];
            const FlagOf<Real> is_far =
                exceeds_a_tenth(system, s, min(fabs(change), factor * fabs(slope[s])), before[s]);
            found = choose(is_far & ((change > 0) != (slope[s] > 0)), System::Lanes::species_at(s), found);
        }
        if (!in_any(System::Lanes::any(found >= 0))) return;
        found = System::Lanes::most(found);
        set_where((size <= 1) & (found >= 0), 1e3, found);
    }

    /// Rejects a sub-step that takes a species below zero, unless its rate at zero is negative. The error estimate can
    /// miss this case: a Monod rate, for example, stays level until its species is nearly gone, and has the same level
    /// again beyond zero.
    template <class System, int Count>
    SIM_POINT void refuse_leap_past_zero(const System& system, WideOf<Real> time, const Real (&before)[Count],
                                         const Real (&after)[Count]) {
        if constexpr (!System::is_polynomial) {
            Real stopped[Count], rate[Count];
            FlagOf<Real> any = false;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                const Real floor = -absolute_tolerance<Real>(system, s);
                const FlagOf<Real> crosses = (before[s] >= floor) & (after[s] < floor);
                stopped[s] = choose(crosses, Real(0), after[s]);
                any |= crosses;
            }
            any = System::Lanes::any(any) & (size <= 1);
            if (!in_any(any)) return;
            system.rates(time, stopped, rate);
            WholeOf<Real> found = -1;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s)
                found = choose((stopped[s] != after[s]) & (rate[s] >= 0), System::Lanes::species_at(s), found);
            found = System::Lanes::most(found);
            set_where(any & (found >= 0), 10, found);
        }
    }
};

/// Adaptive step-size control: divides a step into sub-steps whose errors are within the tolerance.
template <class Time> struct Substeps {
    using Flag = FlagOf<Time>;
    static constexpr int most_attempts = 1'000'000;

    double start, span;
    Flag is_running;
    Time done = 0, length = span, last_accepted = 0;
    int attempts = 0;
    Flag has_leapt = false;

    SIM_POINT Time now() const { return start + done; }
    SIM_POINT Time left() const { return span - done; }

    template <class System> SIM_POINT Time next(const System& system) {
        return length = min(min(length, Time(system.pass.longest_substep)), left());
    }

    /// Whether an attempt of Rodas4 is much like the accepted one before it: at most twice as long, and with an error
    /// above (0.9 / 2)^4, at which the next could double. The error estimate is then following the solution.
    SIM_POINT Flag is_routine(Time error) const { return (length <= 2 * last_accepted) & (error > 0.04); }

    /// Accepts one failed sub-step if it is as short as the round-off of the time, since a jump of a rate in time
    /// cannot be located more finely. A second one soon after is refused, because it indicates a rate that blows up.
    template <class Real> SIM_POINT ErrorNorm<Real> excused(ErrorNorm<Real> error) {
        const Time finest = 1e-14 * max(fabs(now()), done);
        has_leapt &= length <= 1e4 * finest;
        const Flag leaps = (!has_leapt) & (length <= finest) & (error.size > 1) & (error.size < error.not_finite);
        has_leapt |= leaps;
        error.set_where(leaps, 0, error.species);
        return error;
    }

    /// Rejects an attempt in which a species surges; see `surging`. The shortest sub-steps may, or none could leave
    /// zero.
    template <class System, class Real, int Count>
    SIM_POINT void refuse_surge(const System& system, ErrorNorm<Real>& error, const Real (&before)[Count],
                                const Real (&after)[Count]) const {
        const WholeOf<Real> found = surging(system, before, after);
        error.set_where((found >= 0) & (error.size <= 1) & (length > 1e-12 * span), 1e5, found);
    }

    template <class Real> SIM_POINT Flag accepts(const ErrorNorm<Real>& error) const {
        return is_running & (error.size <= 1);
    }

    /// Accepts or rejects an attempt and chooses the next length, assuming that the error grows as length^power.
    /// Returns false when the step is complete or has failed.
    template <class System, class Real> SIM_POINT bool go_on(const System& system, ErrorNorm<Real> error, int power) {
        is_running &= !(accepts(error) & (length >= left()));
        if (!in_any(is_running)) return false;
        done = choose(accepts(error), done + length, done);
        last_accepted = choose(accepts(error), length, Time(0));
        const auto size = static_cast<Time>(error.size);
        length *= min(5.0, max(0.1, 0.9 * (power == 4 ? 1 / sqrt(sqrt(size)) : pow(size, -1.0 / power))));

        const Flag collapses = is_running & ((length < 1e-15 * done) | (length < 1e-30 * span));
        const bool is_spent = ++attempts >= most_attempts + span / system.pass.longest_substep;
        if (!in_any(collapses) && !is_spent) return attempts % 64 != 0 || !System::Lanes::any(has_failed(system.pass));
        ErrorCode code = ErrorCode::too_many_steps;
        if (in_any(collapses))
            code = first_where(collapses, error.size < error.not_finite) ? ErrorCode::collapsed : ErrorCode::not_finite;
        system.give_up(in_any(collapses) ? collapses : is_running, code, error.species, now());
        return false;
    }
};

/// The embedded 5(4) pair of Dormand and Prince (1980), with the sub-step controlled cell by cell.
struct DormandPrince {
    static constexpr bool adaptive = true;
    static constexpr int stages = 7;

    /// Attempts one sub-step from `c` to `next`. `k[0]` must hold the rates at `c`, and the last row of `k` receives
    /// the rates at `next`.
    template <class System, class Real, int Count>
    SIM_POINT static ErrorNorm<Real> attempt(const System& system, WideOf<Real> time, WideOf<Real> step,
                                             const Real (&c)[Count], Real (&k)[stages][Count], Real (&next)[Count]) {
        constexpr double node[stages] = {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
        constexpr double weight[stages][stages] = {{},
                                                   {1. / 5},
                                                   {3. / 40, 9. / 40},
                                                   {44. / 45, -56. / 15, 32. / 9},
                                                   {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
                                                   {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
                                                   {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}};
        constexpr double error_weight[stages] = {71. / 57600,      0,         -71. / 16695, 71. / 1920,
                                                 -17253. / 339200, 22. / 525, -1. / 40};
        const Real h = static_cast<Real>(step);
        SIM_UNROLL
        for (int stage = 1; stage < stages; ++stage) {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                Real slope = 0;
                SIM_UNROLL
                for (int j = 0; j < stage; ++j) slope = fma(static_cast<Real>(weight[stage][j]), k[j][s], slope);
                next[s] = fma(h, slope, c[s]);
            }
            system.rates(time + node[stage] * step, next, k[stage]);
        }

        ErrorNorm<Real> worst{0, 0};
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            Real slope = 0;
            SIM_UNROLL
            for (int j = 0; j < stages; ++j) slope = fma(static_cast<Real>(error_weight[j]), k[j][s], slope);
            worst.take(system, system.pass.relative_tolerance, s, h * slope, c[s], next[s]);
        }
        worst.template join<typename System::Lanes>();
        worst.refuse_turn(system, c, k[0], h, next);
        worst.refuse_leap_past_zero(system, time + step, c, next);
        return worst;
    }

    /// After a rejected sub-step, and after every 32 attempts, `relief(substeps)` may take over the rest of the step.
    /// It returns whether it has done so.
    template <class System, class Real, int Count, class Relief>
    SIM_POINT static void take(const System& system, Substeps<WideOf<Real>> substeps, Real (&c)[Count], Relief relief) {
        using Lanes = typename System::Lanes;
        Real k[stages][Count], next[Count];
        system.rates(substeps.now(), c, k[0]);
        WholeOf<Real> lost = -1;
        SIM_EACH_SPECIES
        for (int s = Count - 1; s >= 0; --s) lost = choose(is_finite(k[0][s]), lost, Lanes::species_at(s));
        lost = Lanes::most(lost);
        if (const FlagOf<Real> fails = substeps.is_running & (lost >= 0); in_any(fails))
            return system.give_up(fails, ErrorCode::not_finite, lost, substeps.now());

        for (;;) {
            const WideOf<Real> length = substeps.next(system);
            ErrorNorm<Real> error = attempt(system, substeps.now(), length, c, k, next);
            substeps.refuse_surge(system, error, c, next);
            error = substeps.excused(error);
            auto in_doubt = substeps;
            in_doubt.is_running &= (error.size > 1) | (substeps.attempts % 32 == 31);
            if (in_any(in_doubt.is_running)) substeps.is_running &= !relief(in_doubt);
            assign_where(substeps.accepts(error), c, next);
            assign_where(substeps.accepts(error), k[0], k[stages - 1]);
            if (!substeps.go_on(system, error, 5)) return;
        }
    }

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count],
                                  FlagOf<Real> is_wanted = true) {
        take(system, {time, step, is_wanted}, c, [](const auto& /*substeps*/) { return false; });
    }
};

} // namespace sim
