// The CPU's loops for the nonlinear terms. They are compiled when the run starts.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/kernels/cpu/exponential.hpp"
#include "core/scheme/sorption.hpp"

namespace sim::generated {
using cpu::exp;
} // namespace sim::generated

namespace sim::cpu {

/// Calls `visit.template operator()<Inner>(first, count)` for the parts of each row that are in and out of reach of the
/// sides.
template <class Terms, class Visit>
SIM_POINT void each_part_of_a_row(const Domain& domain, const Box& box, Visit visit) {
    const Box inner = box.within(inner_cells<Terms>(domain));
    each_row(box, [&](Cell first, int count) SIM_INLINED {
        const bool has_inner = inner.count() > 0 && inner.holds(first.with(0, inner.begin.x));
        const int begin = has_inner ? inner.begin.x : first.x + count, end = has_inner ? inner.end.x : begin;
        if (has_inner) visit.template operator()<true>(first.with(0, begin), end - begin);
#pragma GCC unroll 1
        for (int side = 0; side < 2; ++side)
            visit.template operator()<false>(side == 0 ? first : first.with(0, end),
                                             side == 0 ? begin - first.x : first.x + count - end);
    });
}

template <class Terms, bool Inner>
SIM_RARE void advance_nonlinear_row(const NonlinearPass& arguments, Cell first, int count, NonlinearSums<Terms>& sums) {
    constexpr int longest = 256;
    const NonlinearPass& own = arguments;
    typename Terms::Real entered[Terms::count][longest], made[Terms::count][longest], strain[Terms::count][longest];
    const auto most = most_strain<typename Terms::Real>(own.pass.clock);
    for (int done = 0; done < count; done += longest) {
        const int length = point::min(longest, count - done), x = first.x + done;
        bool books = false;
#pragma GCC ivdep
        for (int i = 0; i < length; ++i) {
            const Changes<Terms> changes = advance_nonlinear<Terms, Inner>(own, {x + i, first.y, first.z});
            books = changes.books;
            SIM_UNROLL
            for (int n = 0; n < Terms::count; ++n) strain[n][i] = changes.strain[n];
            SIM_UNROLL
            for (int n = 0; changes.books && n < Terms::count; ++n) {
                entered[n][i] = changes.entered[n];
                made[n][i] = changes.made[n];
            }
        }
        for (int n = 0; n < Terms::count; ++n) {
            long long unstable = 0;
            for (int i = 0; i < length; ++i) unstable += strain[n][i] > most ? 1 : 0;
            if (unstable > 0) report(own.pass, ErrorCode::unstable, Terms::species(n), first, own.pass.clock.time());
        }
        for (int n = 0; books && n < Terms::count; ++n)
            for (int i = 0; i < length; ++i) sums.add(own, n, entered[n][i], made[n][i]);
    }
}

template <class Terms> void advance_nonlinear(const NonlinearPass& own, const Box& box, int slot) {
    NonlinearSums<Terms> sums;
    each_part_of_a_row<Terms>(own.pass.domain, box, [&]<bool Inner>(Cell first, int count) {
        if (count > 0) advance_nonlinear_row<Terms, Inner>(own, first, count, sums);
    });
    sums.book(own.pass, slot, [](double& sum, double value) { sum += value; });
}

template <class Terms> void write_bounds(const NonlinearPass& own, const Box& box) {
    with_bound<Terms>(own.bound, [&]<int Which>() {
        each_part_of_a_row<Terms>(own.pass.domain, box, [&]<bool Inner>(Cell first, int count) {
#pragma GCC ivdep
            for (int x = first.x; x < first.x + count; ++x)
                write_bound<Terms, Which, Inner>(own.pass, {x, first.y, first.z});
        });
    });
}

} // namespace sim::cpu

#define SIM_SORPTION_KERNELS(Terms)                                                                                    \
    extern "C" void sim_sorb(const void* arguments, const sim::Box& box, int) {                                        \
        const auto& own = *static_cast<const sim::SorptionPass*>(arguments);                                           \
        sim::cpu::each_cell(box, [&](sim::Cell at) { sim::sorb_one_species<Terms>(own, at); });                        \
    }

#define SIM_NONLINEAR_KERNELS(Terms)                                                                                   \
    extern "C" void sim_nonlinear(const void* arguments, const sim::Box& box, int slot) {                              \
        sim::cpu::advance_nonlinear<Terms>(*static_cast<const sim::NonlinearPass*>(arguments), box, slot);             \
    }                                                                                                                  \
    extern "C" void sim_bound(const void* arguments, const sim::Box& box, int) {                                       \
        sim::cpu::write_bounds<Terms>(*static_cast<const sim::NonlinearPass*>(arguments), box);                        \
    }
