// Super time stepping of second order (Meyer, Balsara and Aslam 2014): s explicit stages, joined by the recurrence of
// the Legendre polynomials, span about s² / 4 explicit steps. It is stable at any step, and may undershoot beside a
// spike.
//
// The coefficients are fixed within a step, so the method is c + b (P_s(1 + w dt L) c − c), and is computed as that.
#include <sim/module/kernel.hpp>

#include <cmath>
#include <utility>

namespace {

using sim::Array;
using sim::Cell;

/// `older` holds P_(j-2) and becomes P_j. `mean` gathers the state whose boundary fluxes the step has in effect
/// applied.
template <class Real> struct NextStage {
    Array older, newer, stepped, mean;
    Real factor, weight;

    SIM_POINT void operator()(Cell at) const {
        const Real before = older.load<Real>(at);
        *older.address<Real>(at) = before + factor * (stepped.load<Real>(at) - before);
        if (weight > 0) *mean.address<Real>(at) += weight * (newer.load<Real>(at) - mean.load<Real>(at));
    }
};

template <class Real> struct Finish {
    sim::Store state, result;
    Array last;
    Real share;

    SIM_POINT void operator()(Cell at) const {
        const Real c = state.read<Real>(at);
        result.write(at, c + share * (last.load<Real>(at) - c));
    }
};

} // namespace

struct RungeKuttaLegendre {
    static constexpr sim::Supports supports = [] {
        sim::Supports all = sim::Supports::everything();
        all.deposition_by_species = false; // the stages are counted before the steps
        all.ranks = true;
        return all;
    }();
    static constexpr sim::Needs needs{.texture = false, .scratch = 0, .arrays = 4};
    static constexpr double stability = sim::infinity;
    static constexpr int order_in_time = 2;
    static constexpr double most_explicit_steps = 1e8; // 20,000 stages

    template <class Real> static void launch(const sim::KernelStep& step) {
        // An even number of stages would leave the finest mode undamped.
        const double explicit_steps = step.seconds / (0.95 * step.explicit_seconds);
        const int stages = sim::max(3, static_cast<int>(std::ceil((std::sqrt(9 + 16 * explicit_steps) - 1) / 2))) | 1;
        const double pairs = stages * (stages + 1.0), w = 4 / (pairs - 2), b = (pairs - 2) / (2 * pairs);
        const bool books = sim::has_boundary_flux(step.transport);

        int older = 0, newer = 1;
        constexpr int stepped = 2, mean = 3;
        for (const int array : {older, newer, mean}) step.copy(step.state, step.arrays[array]);
        double harmonic_tail = 0, total = 0;
        for (int j = stages; j > 0; --j) harmonic_tail += 1.0 / j;
        for (int j = 0; j < stages; ++j) {
            step.diffuse(newer, stepped, {.share = w, .lead = 1 - w * j * (j + 1)});
            const double weight = (2 * j + 1) * harmonic_tail;
            total += weight;
            step.launch(step.domain.box(),
                        NextStage<Real>{step.arrays[older].array, step.arrays[newer].array, step.arrays[stepped].array,
                                        step.arrays[mean].array, static_cast<Real>((2 * j + 1.0) / (j + 1)),
                                        static_cast<Real>(books ? weight / total : 0)});
            harmonic_tail -= 1.0 / (j + 1);
            std::swap(older, newer);
        }
        step.launch(step.domain.box(),
                    Finish<Real>{step.state, step.result, step.arrays[newer].array, static_cast<Real>(b)});
        if (books) step.book(mean);
    }
};

SIM_DIFFUSION_KERNEL_MODULE(rkl2, RungeKuttaLegendre, "long steps of second order; may undershoot");
