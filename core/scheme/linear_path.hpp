// Tests whether a Rodas4 sub-step has stayed where its Jacobian holds. Elsewhere the error estimate means nothing: like
// Newton's method, a long sub-step can land wherever the rates are small, such as on another equilibrium.
#pragma once

#include "core/scheme/substeps.hpp"

namespace sim {

/// The straight path of a sub-step from `c` to `next`. `factors` are those of `shift` I - J, where J is the Jacobian.
template <class System, class Factors, class Number, int Count> struct LinearPath {
    using Flag = FlagOf<Number>;
    using Lanes = typename System::Lanes;

    const System& system;
    Factors& factors;
    Number shift;
    const Number (&c)[Count], (&first_stage)[Count], (&next)[Count];
    Flag is_routine; ///< see `Substeps`

    SIM_POINT Flag is_in_doubt() const {
        return for_any([&](int s) SIM_INLINED { return is_doubted(s); });
    }

    /// Returns a species that has outrun the Jacobian, or -1. With a secant of the rates in place of J, a solve gives
    /// the change back if the two agree. The first secant is the slope at the end. Rates that are no polynomials may
    /// hide a threshold on the way, so further secants then start from all along the path.
    SIM_POINT WholeOf<Number> outrunner(Number time) const {
        WholeOf<Number> found = -1;
        Number at_end[Count], x[Count], point[Count];
        double back = 0, closer = 0.9; // the share of the path from the point to the end, and its ratio to the last
        SIM_UNROLLED_BY(1)
        for (int secant = 0;; ++secant) {
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) point[s] = fma(-back, change(s), next[s]);
            system.rates(time, point, x);
            if (secant == 0) {
                assign(at_end, x);
                back = 1. / 64;
                continue;
            }
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) x[s] = fma(1 / back, x[s] - at_end[s], shift * change(s));
            factors.solve(x);
            const auto is_tested = [&](int s) SIM_INLINED -> Flag {
                if (System::is_polynomial || secant == 1) return is_doubted(s);
                return (found < 0) & is_doubted(s) & exceeds_a_tenth(system, s, back * change(s), next[s]);
            };
            SIM_EACH_SPECIES
            for (int s = 0; s < Count; ++s) {
                const Flag agrees = fabs(x[s] - change(s)) <= leeway(s) * fabs(change(s));
                found = choose(is_tested(s) & !agrees, Lanes::species_at(s), found);
            }
            back = secant == 1 ? closer : back * (closer *= 0.995);
            if (System::is_polynomial || !in_any(for_any(is_tested))) return Lanes::most(found);
        }
    }

    template <class Test> SIM_POINT Flag for_any(Test test) const {
        Flag any = false;
        SIM_EACH_SPECIES
        for (int s = 0; s < Count; ++s) any |= test(s);
        return Lanes::any(any);
    }

    SIM_POINT Number change(int s) const { return next[s] - c[s]; }

    /// In a linear decay the change is 1 to 4 times the first stage, and a routine sub-step is trusted with 0.5 to 7.5.
    SIM_POINT Flag is_doubted(int s) const {
        const Flag looks_linear = fabs(fma(-4.0, first_stage[s], change(s))) < 3.5 * fabs(first_stage[s]);
        return exceeds_a_tenth(system, s, change(s), c[s]) & !(is_routine & looks_linear);
    }

    /// A product that gathers from nothing, as t^n, is off by n / 4 of its change in a sub-step of any length.
    SIM_POINT Number leeway(int s) const {
        const Flag is_stiff = factors.diagonal(s) * shift < 0.5;
        return choose((fabs(change(s)) >= 16 * fabs(c[s])) & !is_stiff, Number(8), Number(0.5));
    }
};

} // namespace sim
