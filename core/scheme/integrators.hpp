// Explicit integrators for the reactions in one cell, dc/dt = f(t, c). Each advances `c` over one step. Its `system`
// must provide `rates(time, c, rate)`, `give_up(code, species, time)`, a member `pass` with the tolerances,
// and the type `Lanes`.
#pragma once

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
    SIM_POINT static constexpr bool any(bool condition) { return condition; }
    template <class Value> SIM_POINT static constexpr Value of_first(Value value) { return value; }
    template <class Value> SIM_POINT static constexpr Value most(Value value) { return value; }
};

template <class To, class From, int Count> SIM_POINT void assign(To (&to)[Count], const From (&from)[Count]) {
    SIM_EACH_SPECIES
    for (int s = 0; s < Count; ++s) to[s] = static_cast<To>(from[s]);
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
    SIM_POINT static bool attempt(const System& system, double time, double step, const Real (&c)[Count],
                                  Real (&next)[Count], bool matters) {
        const Real h = static_cast<Real>(step);
        Real sum[Count], rate[Count], error[Count], lower[Count];
        const auto is_accepted = [&](double margin, double most_of_lower) SIM_INLINED {
            const auto relative = static_cast<Real>(margin * system.pass.loose_tolerance);
            const auto weight = static_cast<Real>(margin / most_of_lower * system.pass.loose_tolerance);
            bool accepted = true;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                if (!System::changes(s)) continue;
                const auto absolute =
                    static_cast<Real>(steady(system.pass.absolute_tolerances + System::Lanes::species_at(s)));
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
        if (Taken == Order::as_needed && System::may_stop_at_heun && (is_accepted(3, 0.1) | !matters)) return true;

        move(h / 4);
        system.rates(time + step / 2, next, rate, quarters / 2);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            lower[s] = error[s];
            error[s] = h * Real(2. / 3) * fma(Real(-0.5), sum[s], rate[s]);
            next[s] = System::changes(s) ? fma(h / 2, sum[s], c[s]) + error[s] : c[s];
        }
        return is_accepted(4, 0.03);
    }
};

/// The largest error of any species in a sub-step, in units of the tolerance.
template <class Real> struct ErrorNorm {
    static constexpr Real not_finite = 1e30;

    Real size;
    int species;

    template <class System> SIM_POINT static Real absolute_tolerance(const System& system, int s) {
        return static_cast<Real>(steady(system.pass.absolute_tolerances + System::Lanes::species_at(s)));
    }

    template <class System>
    SIM_POINT void take(const System& system, double tolerance, int s, Real error, Real before, Real after) {
        const Real allowed =
            fma(static_cast<Real>(tolerance), max(fabs(before), fabs(after)), absolute_tolerance(system, s));
        const Real ratio = fabs(error) * reciprocal(max(allowed, least_normal<Real>));
        const Real own = is_finite(error + after) ? ratio : not_finite;
        species = own > size ? s : species;
        size = own > size ? own : size;
    }

    /// Joins what the lanes have taken.
    template <class Lanes> SIM_POINT void join() {
        if constexpr (Lanes::count > 1) {
            const Real own = size;
            size = Lanes::most(own);
            species = Lanes::most(own == size ? Lanes::species_at(species) : 0);
        }
    }

    /// Rejects a sub-step that takes a species below zero, unless its rate at zero is negative. The error estimate can
    /// miss this case: a Monod rate, for example, stays level until its species is nearly gone, and has the same level
    /// again beyond zero.
    template <class System, int Count>
    SIM_POINT void refuse_leap_past_zero(const System& system, double time, const Real (&before)[Count],
                                         const Real (&after)[Count]) {
        if constexpr (!System::is_polynomial) {
            Real stopped[Count], rate[Count];
            bool any = false;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                const Real floor = -absolute_tolerance(system, s);
                const bool crosses = before[s] >= floor && after[s] < floor;
                stopped[s] = crosses ? 0 : after[s];
                any |= crosses;
            }
            if (!System::Lanes::any(any) || size > 1) return;
            system.rates(time, stopped, rate);
            int found = -1;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s)
                if (stopped[s] != after[s] && rate[s] >= 0) found = System::Lanes::species_at(s);
            found = System::Lanes::most(found);
            if (found >= 0) *this = {10, found};
        }
    }
};

/// Adaptive step-size control: divides a step into sub-steps whose errors are within the tolerance.
struct Substeps {
    static constexpr int most_attempts = 1'000'000;

    double start, span;
    double done = 0, length = span;
    int attempts = 0;
    bool has_leapt = false;

    SIM_POINT double now() const { return start + done; }
    SIM_POINT double left() const { return span - done; }

    template <class System> SIM_POINT double next(const System& system) {
        return length = min(min(length, system.pass.longest_substep), left());
    }

    /// Accepts one failed sub-step if it is as short as the round-off of the time, since a jump of a rate in time
    /// cannot be located more finely. A second one soon after is refused, because it indicates a rate that blows up.
    template <class Real> SIM_POINT ErrorNorm<Real> excused(ErrorNorm<Real> error) {
        const double finest = 1e-14 * max(fabs(now()), done);
        if (length > 1e4 * finest) has_leapt = false;
        if (has_leapt || length > finest || error.size <= 1 || error.size >= error.not_finite) return error;
        has_leapt = true;
        return {0, error.species};
    }

    /// Accepts or rejects an attempt and chooses the next length, assuming that the error grows as length^power.
    /// Returns false when the step is complete or has failed.
    template <class System, class Real> SIM_POINT bool go_on(const System& system, ErrorNorm<Real> error, int power) {
        if (error.size <= 1) {
            if (length >= left()) return false;
            done += length;
        }
        const auto size = static_cast<double>(error.size);
        length *= min(5.0, max(0.1, 0.9 * (power == 4 ? 1 / sqrt(sqrt(size)) : pow(size, -1.0 / power))));
        ErrorCode code = ErrorCode::none;
        if (++attempts >= most_attempts + span / system.pass.longest_substep) code = ErrorCode::too_many_steps;
        if (length < 1e-15 * done || length < 1e-30 * span)
            code = error.size < error.not_finite ? ErrorCode::collapsed : ErrorCode::not_finite;
        if (code != ErrorCode::none) system.give_up(code, error.species, now());
        return code == ErrorCode::none && (attempts % 64 != 0 || !System::Lanes::any(has_failed(system.pass)));
    }
};

/// The embedded 5(4) pair of Dormand and Prince (1980), with the sub-step controlled cell by cell.
struct DormandPrince {
    static constexpr bool adaptive = true;
    static constexpr int stages = 7;

    /// Attempts one sub-step from `c` to `next`. `k[0]` must hold the rates at `c`, and the last row of `k` receives
    /// the rates at `next`.
    template <class System, class Real, int Count>
    SIM_POINT static ErrorNorm<Real> attempt(const System& system, double time, double step, const Real (&c)[Count],
                                             Real (&k)[stages][Count], Real (&next)[Count]) {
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
        worst.refuse_leap_past_zero(system, time + step, c, next);
        return worst;
    }

    struct NoRelief {
        SIM_POINT bool operator()(const Substeps& /*substeps*/) const { return false; }
    };

    /// After a rejected sub-step, and after every 32 attempts, `relief(substeps)` may take over the rest of the step.
    /// It returns true if it has done so.
    template <class System, class Real, int Count, class Relief = NoRelief>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count],
                                  Relief relief = {}) {
        Real k[stages][Count], next[Count];
        system.rates(time, c, k[0]);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            using Lanes = typename System::Lanes;
            if (Lanes::any(!is_finite(k[0][s])))
                return system.give_up(ErrorCode::not_finite, Lanes::most(is_finite(k[0][s]) ? 0 : Lanes::species_at(s)),
                                      time);
        }

        for (Substeps substeps{time, step};;) {
            const double length = substeps.next(system);
            const ErrorNorm<Real> error = substeps.excused(attempt(system, substeps.now(), length, c, k, next));
            if ((error.size > 1 || substeps.attempts % 32 == 31) && relief(substeps)) return;
            if (error.size <= 1) {
                assign(c, next);
                assign(k[0], k[stages - 1]);
            }
            if (!substeps.go_on(system, error, 5)) return;
        }
    }
};

} // namespace sim
