// Integrators for the reactions in one cell. Each advances `c` over a step, given a `system` with
// `rates(time, c, rate)`, `give_up(trouble, species, time)`, `abandoned()`, `longest_substep()` and the tolerances.
#pragma once

#include "core/scheme/pass.hpp"

// Loops over few species unroll, which keeps their values in registers.
#ifdef __CUDA_ARCH__
#define SIM_EACH_SPECIES _Pragma("unroll(Count <= 24 ? Count : 1)")
#else
#define SIM_EACH_SPECIES SIM_UNROLL
#endif

namespace sim {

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
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) trial[s] = c[s];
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

/// The embedded 5(4) pair of Dormand and Prince (1980), with the sub-step controlled cell by cell.
struct DormandPrince {
    static constexpr bool adaptive = true;
    static constexpr int stages = 7, most_attempts = 1'000'000;

    /// The largest error of any species, in units of the tolerance.
    template <class Real> struct Error {
        Real size;
        int species;
    };

    /// One sub-step from `c`, whose rates are in `k[0]`, to `next`, whose rates end up in the last of `k`.
    template <class System, class Real, int Count>
    SIM_POINT static Error<Real> attempt(const System& system, double time, double step, const Real (&c)[Count],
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

        Error<Real> worst{0, 0};
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) {
            Real slope = 0;
            SIM_UNROLL
            for (int j = 0; j < stages; ++j) slope = fma(static_cast<Real>(error_weight[j]), k[j][s], slope);
            const Real error = fabs(h * slope);
            const Real allowed =
                fma(system.relative_tolerance, max(fabs(c[s]), fabs(next[s])), system.absolute_tolerance);
            const Real size = is_finite(error + next[s]) ? (error > 0 ? error / allowed : 0) : Real(1e30);
            if (size > worst.size) worst = {size, s};
        }
        return worst;
    }

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count]) {
        Real k[stages][Count], next[Count];
        system.rates(time, c, k[0]);
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            if (!is_finite(k[0][s])) return system.give_up(Trouble::not_finite, s, time);

        double done = 0, h = step;
        for (int attempts = 1;; ++attempts) {
            h = min(h, system.longest_substep());
            const bool last = h >= step - done;
            if (last) h = step - done;
            const Error<Real> error = attempt(system, time + done, h, c, k, next);
            if (error.size <= 1) {
                SIM_EACH_SPECIES
                for (int s = 0; s < Count; ++s) {
                    c[s] = next[s];
                    k[0][s] = k[stages - 1][s];
                }
                if (last) return;
                done += h;
            }
            h *= min(5.0, max(0.1, 0.9 * pow(static_cast<double>(error.size), -0.2)));
            if (h < 1e-15 * done || h < 1e-30 * step)
                return system.give_up(error.size < Real(1e30) ? Trouble::collapsed : Trouble::not_finite, error.species,
                                      time + done);
            if (attempts >= most_attempts + step / system.longest_substep())
                return system.give_up(Trouble::too_many_steps, error.species, time + done);
            if (attempts % 64 == 0 && system.abandoned()) return;
        }
    }
};

} // namespace sim
