// Rodas4 (Hairer and Wanner, Solving Ordinary Differential Equations II, VI.4): a linearly implicit method of order 4
// for stiff kinetics, with an embedded one of order 3. Both are L-stable and stiffly accurate. It works in double
// whatever the run's precision, since a stiff system's matrix is too ill-conditioned for less.
//
// In addition to what substeps.hpp requires, `system` must provide `linearise(time, c, matrix, drift)` and the
// type `Matrix`, which describes the sparsity of the Jacobian.
#pragma once

#include "core/scheme/linear_path.hpp"
#include "core/scheme/sparse_solve.hpp"

namespace sim {

struct Rosenbrock {
    static constexpr bool adaptive = true;
    static constexpr int stages = 6;

    /// Returns a species that grows too fast for the sub-step, or -1. Such growth shows as a negative pivot, and an
    /// L-stable method would damp it without any error being seen. A species that is exactly zero cannot grow.
    template <class Lanes, class Factors, class Number, int Count>
    SIM_POINT static WholeOf<Number> outgrows(Factors& factors, const Number (&c)[Count]) {
        WholeOf<Number> found = -1;
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s)
            found = choose((factors.diagonal(s) < 0) & (c[s] != 0), Lanes::species_at(s), found);
        return in_any(Lanes::any(found >= 0)) ? Lanes::most(found) : found;
    }

    /// Attempts one sub-step from `c` to `next`. `matrix` holds minus the Jacobian, and is factorised in place.
    template <class System, class Factors, class Number, int Count>
    SIM_POINT static ErrorNorm<Number> attempt(const System& system, const Substeps<Number>& substeps,
                                               const Number (&c)[Count], Factors& matrix, const Number (&drift)[Count],
                                               Number (&next)[Count]) {
        using Matrix = typename System::Matrix;
        constexpr double node[stages] = {0, 0.386, 0.21, 0.63, 1, 1}, gamma[stages] = {0.25, -0.1043, 0.1035, -0.0362};
        constexpr double weight[stages][stages] = {
            {},
            {1.544},
            {0.9466785280815826, 0.2557011698983284},
            {3.314825187068521, 2.896124015972201, 0.9986419139977817},
            {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
            {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1}};
        constexpr double coupling[stages][stages] = {
            {},
            {-5.6688},
            {-2.430093356833875, -0.2063599157091915},
            {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
            {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160},
            {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054}};
        const Number time = substeps.now(), step = substeps.length, frequency = reciprocal(step);

        matrix.factorise(frequency / gamma[0]);
        const WholeOf<Number> growing = outgrows<typename System::Lanes>(matrix, c);
        if (in_all(growing >= 0)) return {1e3, growing};

        Number k[stages - 1][Count], x[Count];
        [[maybe_unused]] constexpr int unrolled = System::unrolls_stages ? stages : 1;
        SIM_UNROLLED_BY(unrolled)
        for (int stage = 0; stage < stages; ++stage) {
            // Each stage has its own loop, which takes both sums of a species whole. The earlier stages then pass
            // through memory only once.
            const auto each_species = [&](auto visit) SIM_INLINED {
                SIM_UNROLL
                for (int known = 0; known < stages; ++known) {
                    if (known != stage) continue;
                    SIM_EACH_SPECIES
                    for (int s = 0; s < Count; ++s) visit(known, s);
                }
            };
            Number coupled[Count]; // what the other stages add to the rates, times the step
            each_species([&](int known, int s) SIM_INLINED {
                Number value = c[s];
                Number added = Matrix::drifts && gamma[known] != 0 ? gamma[known] * step * step * drift[s] : 0;
                SIM_UNROLL
                for (int j = 0; j < known; ++j) {
                    value = fma(weight[known][j], k[j][s], value);
                    added = fma(coupling[known][j], k[j][s], added);
                }
                next[s] = value;
                coupled[s] = added;
            });
            system.rates(time + node[stage] * step, next, x);
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) x[s] = fma(frequency, coupled[s], x[s]);
            matrix.solve(x);
            if constexpr (System::Lanes::count > 1) // constant indices keep the few values of a lane in registers
                each_species([&](int known, int s) SIM_INLINED {
                    if (known < stages - 1) k[known][s] = x[s];
                });
            else if (stage < stages - 1)
                assign(k[stage], x);
        }

        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) next[s] += x[s];

        // Only the end of the step counts, and an error in a short-lived species is gone by then. An error that is
        // somewhat too large is therefore carried on, by backward Euler steps that the factors are at hand for, and
        // judged again.
        constexpr int most_carried = 8, largest_carried = 100;
        ErrorNorm<Number> worst{1e3, growing};
        FlagOf<Number> is_open = substeps.is_running & (growing < 0);
        SIM_UNROLLED_BY(1)
        for (int carried = 1;; ++carried) {
            ErrorNorm<Number> error{0, 0};
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) error.take(system, system.pass.loose_tolerance, s, x[s], c[s], next[s]);
            error.template join<typename System::Lanes>();
            worst.set_where(is_open, error.size, error.species);
            is_open &= (error.size > 1) & (error.size <= largest_carried) &
                       ((1 + carried * gamma[0]) * step <= substeps.left());
            if (!in_any(is_open) || carried > most_carried) break;
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) x[s] *= frequency / gamma[0];
            matrix.solve(x);
        }
        const LinearPath<System, Factors, Number, Count> path{system, matrix, frequency / gamma[0],           c,
                                                              k[0],   next,   substeps.is_routine(worst.size)};
        if (in_any(worst.size <= 1) && in_any(path.is_in_doubt())) {
            worst.refuse_turn(system, c, k[0], Number(1 / gamma[0]), next);
            const auto outrunner = path.outrunner(time + step);
            worst.set_where((worst.size <= 1) & (outrunner >= 0), 1e3, outrunner);
        }
        worst.refuse_leap_past_zero(system, time + step, c, next);
        substeps.refuse_surge(system, worst, c, next);
        return worst;
    }

    /// Integrates the rest of the step and returns true. If `only_if_stiff` is set, it first tests for stiffness, and
    /// returns false unless stability would hold an explicit method to many more sub-steps of about the current length.
    template <class System, class Real, int Count>
    SIM_RARE static FlagOf<Real> take_over(const System system, Substeps<WideOf<Real>> substeps, Real (&state)[Count],
                                           bool only_if_stiff) {
        using Number = WideOf<Real>;
        Number c[Count], next[Count], drift[Count];
        SparseSystem<typename System::Matrix, Number> matrix(system.pass);
        assign(c, state);
        FlagOf<Real> takes = substeps.is_running;
        for (;; only_if_stiff = false) {
            system.linearise(substeps.now(), c, matrix.values(), drift);
            if (only_if_stiff) {
                Number fastest = 0;
                SIM_EACH_SPECIES
                for (int s = 0; s < Count; ++s) fastest = max(fastest, matrix.diagonal(s));
                fastest = System::Lanes::most(fastest);
                substeps.is_running = takes &= (fastest * substeps.length > 1) & (fastest * substeps.left() > 20);
                if (!in_any(takes)) return false;
            }
            substeps.next(system);
            const ErrorNorm<Number> error = substeps.excused(attempt(system, substeps, c, matrix, drift, next));
            assign_where(substeps.accepts(error), c, next);
            if (!substeps.go_on(system, error, 4)) break;
        }
        assign(state, c);
        return takes;
    }

    template <class System, class Real, int Count>
    SIM_POINT static FlagOf<Real> take_over_copy(const System& system, const Substeps<WideOf<Real>>& substeps,
                                                 Real (&c)[Count], bool only_if_stiff) {
        if constexpr (Count > few_species) return take_over(system, substeps, c, only_if_stiff);
        Real in_memory[Count]; // so that the call does not push `c` out of registers
        assign(in_memory, c);
        const FlagOf<Real> taken = take_over(system, substeps, in_memory, only_if_stiff);
        assign(c, in_memory);
        return taken;
    }

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count],
                                  FlagOf<Real> is_wanted = true) {
        take_over_copy(system, {time, step, is_wanted}, c, false);
    }
};

/// The integrator `auto`, in a cell for which a `QuickStep` is not enough. It takes sub-steps with Dormand-Prince, and
/// switches to Rodas4 as soon as the cell proves stiff.
struct Switching {
    static constexpr bool adaptive = true, follows_a_quick_step = true;

    template <class System, class Real, int Count>
    SIM_POINT static void advance(const System& system, double time, double step, Real (&c)[Count],
                                  FlagOf<Real> is_wanted = true) {
        const auto relief = [&](const Substeps<WideOf<Real>>& substeps)
                                SIM_INLINED { return Rosenbrock::take_over_copy(system, substeps, c, true); };
        Substeps<WideOf<Real>> whole{time, step, is_wanted};
        whole.next(system);
        whole.is_running &= !relief(whole);
        if (in_any(whole.is_running)) DormandPrince::take(system, whole, c, relief);
    }
};

} // namespace sim
