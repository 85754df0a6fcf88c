// Helpers for the CPU's stages. A stage works on runs, which are consecutive cells along axis 0, in loops that
// vectorise.
#pragma once

#include "core/kernels/cpu/land.hpp"
#include "core/kernels/cpu/vector_widths.hpp"
#include "core/scheme/boundary_conditions/sides.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sim::cpu {

/// The maximum length of a run, chosen so that a stage's scratch rows stay in the cache.
constexpr int run_length = 1024;

/// Hides a loop counter from the optimiser, so that it does not unroll or duplicate the loop's body.
inline int opaque(int value) {
    asm("" : "+r"(value));
    return value;
}

/// Scratch for a run's cells, or for their faces and neighbours. Its length keeps the next row aligned.
template <class Real> using Row = std::array<Real, run_length + 16>;

/// Returns a pointer to an array's values over a run. If the array is constant along axis 0, its value is repeated into
/// `scratch`.
template <class Real> const Real* row_of(const Array& array, Cell first, int count, Row<Real>& scratch) {
    const Real* values = array.address<Real>(first);
    if (array.stride[0] != 0) return values;
    std::fill_n(scratch.data(), count, *values);
    return scratch.data();
}

template <class Real>
constexpr Row<Real> ones = [] {
    Row<Real> row;
    row.fill(1);
    return row;
}();

/// The values of `factor` × a `Product` over a run, which a loop can read without their being stored. It rounds as
/// (factor × rest) × along does.
template <class Real> struct ProductRow {
    Real before, after = 1;
    const Real* values = ones<Real>.data();

    ProductRow(const Product& product, Cell first, int count, Row<Real>& scratch, Real factor = 1) : before(factor) {
        const Real *along = product.along.address<Real>(first), *rest = product.rest.address<Real>(first);
        if (product.rest.stride[0] == 0)
            before *= *rest;
        else
            values = rest;
        if (product.along.stride[0] == 0) {
            after = *along;
        } else if (product.rest.stride[0] == 0) {
            values = along;
        } else {
            for (int i = 0; i < count; ++i) scratch[i] = factor * rest[i] * along[i];
            before = 1;
            values = scratch.data();
        }
    }

    SIM_POINT Real operator[](int i) const { return before * values[i] * after; }
};

template <class Real> void load_row(const Product& product, Cell first, int count, Row<Real>& result) {
    const ProductRow<Real> row(product, first, count, result);
    SIM_INDEPENDENT
    for (int i = 0; i < count; ++i) result[i] = row[i];
}

/// Calls `visit(first, count)` for each run of a box. Runs that are neighbours along `axis` follow one another.
template <class Visit> void each_run(const Box& box, int axis, Visit visit) {
    const int inner = axis == 2 ? 2 : 1, outer = 3 - inner, rows = axis == 0 ? 1 : box.size(inner);
    for (int n = box.begin[outer]; n < box.end[outer]; ++n)
        for (int first = box.begin[inner]; first < box.end[inner]; first += rows)
            for (int x = box.begin.x; x < box.end.x; x += run_length)
                for (int m = first; m < first + rows; ++m)
                    visit(Cell{x, 0, 0}.with(outer, n).with(inner, m), std::min(run_length, box.end.x - x));
}

/// Holds the lower and upper faces of a run along one axis. Faces shared with the previous run are not recomputed.
template <class Faces> class FacesAround {
public:
    /// `compute(first, count, faces)` fills in a row of faces.
    template <class Compute> void move_to(int axis, Cell first, int count, Compute compute) {
        shift_ = axis == 0 ? 1 : 0;
        lower_ = upper_;
        upper_ = axis == 0 ? lower_ : 1 - lower_;
        const bool has_lower = axis != 0 && first == next_;
        next_ = first.moved(axis, 1);
        // The loop gives `compute`, which is large and inlined, a single call site.
        for (int end = has_lower ? 1 : 0; end < 2 - shift_; end = opaque(end) + 1)
            compute(first.moved(axis, end), count + shift_, rows_[end == 0 ? lower_ : upper_]);
    }

    /// Along axis 0 these are one row, in which a cell's upper face lies `shift()` after its lower one.
    Faces& lower() { return rows_[lower_]; }
    Faces& upper() { return rows_[upper_]; }
    int shift() const { return shift_; }

private:
    Faces rows_[2];
    int lower_ = 0, upper_ = 0, shift_ = 0;
    Cell next_{0, 0, -(1 << 30)};
};

/// Applies the boundary conditions to those faces of a run that lie on a side of the grid.
template <Carrier By, class Real>
void apply_sides_to_run(const Pass& pass, int species, int axis, Cell first, int count, const Real* c, Real* lower,
                        Real* upper, Crossed& crossed) {
    const auto apply = [&](int i) {
        apply_sides<By>(pass, species, pass.clock, axis, first.moved(0, i), c[i], lower[i], upper[i], true, crossed);
    };
    if (axis == 0) {
        apply(0);
        if (count > 1) apply(count - 1);
    } else if (first[axis] == 0 || first[axis] == pass.domain.cells[axis] - 1) {
        for (int i = 0; i < count; ++i) apply(i);
    }
}

struct AddInPlace {
    SIM_POINT void operator()(double& sum, double value) const { sum += value; }
};

inline void book(double* sums, const Crossed& crossed) { crossed.book(sums, AddInPlace()); }

} // namespace sim::cpu
