// The CPU's loops for the nonlinear terms. They are compiled when the run starts.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/kernels/cpu/exponential.hpp"
#include "core/kernels/cpu/same_width.hpp"
#include "core/scheme/sorption.hpp"

namespace sim::generated {
using cpu::exp;
} // namespace sim::generated

namespace sim::cpu {

/// Calls `visit(first, count)` for the parts of a box's rows that lie outside `inner`.
template <class Visit> SIM_POINT void each_outer_part(const Box& box, const Box& inner, Visit visit) {
    each_row(box, [&](Cell first, int count) SIM_INLINED {
        const bool has_inner = inner.count() > 0 && inner.holds(first.with(0, inner.begin.x));
        const int begin = has_inner ? inner.begin.x : first.x + count, end = has_inner ? inner.end.x : begin;
#pragma GCC unroll 1
        for (int side = 0; side < 2; ++side)
            visit(side == 0 ? first : first.with(0, end), side == 0 ? begin - first.x : first.x + count - end);
    });
}

/// The most cells of a row that are taken at once. Their values stay in the cache.
template <class Terms> constexpr int longest_run = 4096 / (Terms::values_of_a_face + Terms::count) / 16 * 16 + 16;

/// Takes the cells of a run along x. `advance(i)` must step the one with that number and return its `Changes`.
template <class Terms, class Advance>
SIM_POINT void advance_a_run(const NonlinearPass& own, Cell first, int count, NonlinearSums<Terms>& sums,
                             Advance advance) {
    typename Terms::Real entered[Terms::count][longest_run<Terms>], made[Terms::count][longest_run<Terms>];
    const auto most = most_strain<typename Terms::Real>(own.pass.clock);
    SameWidth<typename Terms::Real> unstable[Terms::count] = {};
    bool books = false;
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) {
        const Changes<Terms> changes = advance(i);
        books = changes.books;
        SIM_UNROLL
        for (int n = 0; n < Terms::count; ++n) unstable[n] += changes.strain[n] > most ? 1 : 0;
        SIM_UNROLL
        for (int n = 0; changes.books && n < Terms::count; ++n) {
            entered[n][i] = changes.entered[n];
            made[n][i] = changes.made[n];
        }
    }
    for (int n = 0; n < Terms::count; ++n)
        if (unstable[n] > 0) report(own.pass, ErrorCode::unstable, Terms::species(n), first, own.pass.clock.time());
    for (int n = 0; books && n < Terms::count; ++n)
        for (int i = 0; i < count; ++i) sums.add(own, n, entered[n][i], made[n][i]);
}

template <class Terms>
SIM_RARE void advance_outer_cells(const NonlinearPass& own, Cell first, int count, NonlinearSums<Terms>& sums) {
    for (int x = first.x; x < first.x + count; x += longest_run<Terms>)
        advance_a_run(own, first, point::min(longest_run<Terms>, first.x + count - x), sums, [&](int i) SIM_INLINED {
            return advance_nonlinear<Terms, false>(own, {x + i, first.y, first.z});
        });
}

/// The values on the lower faces of a run of inner cells.
template <class Terms, int Axis> struct FacesOfARun {
    typename Terms::Real values[Terms::values_of_a_face][longest_run<Terms> + 16];

    SIM_POINT void work_out(const Pass& pass, Cell first, int count) {
#pragma GCC ivdep
        for (int i = 0; Axis < Terms::dimensions && i < count; ++i) {
            FacesOfACell<Terms> faces;
            faces.template work_out<Axis, true>(pass, {first.x + i, first.y, first.z}, 0);
            take(i, faces, 0);
        }
    }
    SIM_POINT void take(int i, const FacesOfACell<Terms>& faces, int end) {
        SIM_UNROLL
        for (int k = 0; Axis < Terms::dimensions && k < Terms::values_of_a_face; ++k)
            values[k][i] = faces.values[Axis][end][k];
    }
    SIM_POINT void give(int i, FacesOfACell<Terms>& faces, int end) const {
        SIM_UNROLL
        for (int k = 0; Axis < Terms::dimensions && k < Terms::values_of_a_face; ++k)
            faces.values[Axis][end][k] = values[k][i];
    }
};

/// Goes through a sheet of inner cells row by row, and works out each face along x and y once.
template <class Terms>
SIM_RARE void advance_inner_sheet(const NonlinearPass& own, const Box& sheet, NonlinearSums<Terms>& sums) {
    const int count = sheet.size(0);
    FacesOfARun<Terms, 0> along_x;
    FacesOfARun<Terms, 1> along_y;
    along_y.work_out(own.pass, sheet.begin, count);
    for (Cell first = sheet.begin; first.y < sheet.end.y; ++first.y) {
        along_x.work_out(own.pass, first, count + 1);
        advance_a_run(own, first, count, sums, [&](int i) SIM_INLINED {
            const Cell at{first.x + i, first.y, first.z};
            FacesOfACell<Terms> faces;
            along_x.give(i, faces, 0);
            along_x.give(i + 1, faces, 1);
            along_y.give(i, faces, 0);
            faces.template work_out<1, true>(own.pass, at, 1);
            along_y.take(i, faces, 1);
            faces.template work_out<2, true>(own.pass, at, 0);
            faces.template work_out<2, true>(own.pass, at, 1);
            return advance_nonlinear<Terms, true>(own, at, faces);
        });
    }
}

template <class Terms> void advance_nonlinear(const NonlinearPass& own, const Box& box, int slot) {
    const Box inner = box.within(inner_cells<Terms>(own.pass.domain));
    NonlinearSums<Terms> sums;
    if (inner.count() > 0)
        each_block(inner, {longest_run<Terms>, inner.size(1), 1},
                   [&](const Box& sheet) { advance_inner_sheet(own, sheet, sums); });
    each_outer_part(box, inner, [&](Cell first, int count) { advance_outer_cells(own, first, count, sums); });
    sums.book(own.pass, slot, [](double& sum, double value) { sum += value; });
}

template <class Terms, int Which, bool Inner> void write_bounds_of_a_run(const Pass& pass, Cell first, int count) {
#pragma GCC ivdep
    for (int x = first.x; x < first.x + count; ++x) write_bound<Terms, Which, Inner>(pass, {x, first.y, first.z});
}

template <class Terms> void write_bounds(const NonlinearPass& own, const Box& box) {
    const Box inner = box.within(inner_cells<Terms>(own.pass.domain));
    with_bound<Terms>(own.bound, [&]<int Which>() {
        if (inner.count() > 0)
            each_row(inner,
                     [&](Cell first, int count) { write_bounds_of_a_run<Terms, Which, true>(own.pass, first, count); });
        each_outer_part(box, inner, [&](Cell first, int count) {
            write_bounds_of_a_run<Terms, Which, false>(own.pass, first, count);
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
