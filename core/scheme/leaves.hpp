// The functions through which generated code and the CPU's interpreter read the leaves of a formula: species, fields,
// the land mask and random numbers. A point `half` is counted in half cells; see `half_index`.
#pragma once

#include "core/base/splitmix.hpp"
#include "core/base/stagger.hpp"
#include "core/scheme/abreast.hpp"
#include "core/scheme/pass.hpp"

namespace sim {

SIM_POINT double mask_at(const Pass& pass, Cell half) {
    return pass.inputs.mask[pass.domain.held().rank(pass.domain.place_of(cell_of(pass.domain, half)))];
}

template <class Real> SIM_POINT Real species_at(const Pass& pass, Cell half, int which) {
    return pass.from[which].read<Real>(pass.domain.place_of(cell_of(pass.domain, half)));
}

/// Reads one of the arrays of doubles that the core maintains itself, such as the depth.
SIM_POINT double kept_at(const Pass& pass, Cell half, int which) {
    return pass.inputs.arrays[which].load<double>(pass.domain.place_of(cell_of(pass.domain, half)));
}

/// Returns a random number that is uniform in [0, 1). It has 24 bits, so single precision holds it exactly.
SIM_POINT double random_at(const Pass& pass, Cell half, unsigned call) {
    const auto cell = static_cast<unsigned long long>(pass.domain.whole().rank(cell_of(pass.domain, half)));
    return static_cast<int>(splitmix64(splitmix64(splitmix64(pass.inputs.seed) + call) ^ splitmix64(cell)) >> 40U) /
           16777216.0;
}

/// The values at one point of `Count` consecutive records.
template <int Count> struct Records {
    double values[Count];
};

/// The weighted sum of each record's valid values, and the sum of their weights.
template <int Count> struct WeightedSums {
    double values[Count], weights[Count];

    SIM_POINT WeightedSums plus(double weight, const WeightedSums& part) const {
        WeightedSums sums;
        SIM_UNROLL
        for (int n = 0; n < Count; ++n) {
            sums.values[n] = fma(weight, part.values[n], values[n]);
            sums.weights[n] = fma(weight, part.weights[n], weights[n]);
        }
        return sums;
    }
};

/// Sums `part(index)` over the values of a file that a point takes along one axis.
template <int Count, class Part>
SIM_POINT WeightedSums<Count> sum_along(const InterpolationWeights& axis, int half, Part part) {
    const bool varies = axis.first != nullptr;
    const int end = varies ? axis.first[half + 1] : 1;
    WeightedSums<Count> sums{};
    SIM_UNROLLED_BY(1)
    for (int entry = varies ? axis.first[half] : 0; entry < end; ++entry)
        sums = sums.plus(varies ? axis.weight[entry] : 1, part(varies ? axis.index[entry] : 0));
    return sums;
}

/// Sums the records along the axes 1 and 2, at the index `x` of the file.
template <int Count>
SIM_POINT WeightedSums<Count> sum_across(const Forcing& field, int first_record, int x, Cell half) {
    return sum_along<Count>(field.interpolation[2], half.z, [&](int z) SIM_INLINED {
        return sum_along<Count>(field.interpolation[1], half.y, [&](int y) SIM_INLINED {
            const bool is_outside = (x | y | z) == InterpolationWeights::beyond;
            WeightedSums<Count> one;
            SIM_UNROLL
            for (int n = 0; n < Count; ++n) {
                const Store& record = field.records[first_record + n];
                const double value = is_outside ? field.beyond : record.read<double, true>({x, y, z});
                one.values[n] = is_fluid(value) ? value : 0;
                one.weights[n] = is_fluid(value) ? 1 : 0;
            }
            return one;
        });
    });
}

/// Returns the centre of the cell that a point belongs to, in half cells.
SIM_POINT Cell centre_of(const Domain& domain, Cell half) {
    const Cell cell = cell_of(domain, half);
    return {2 * cell.x + 1, 2 * cell.y + 1, 2 * cell.z + 1};
}

SIM_POINT bool lies_beyond(const InterpolationWeights& axis, int half) {
    return axis.first != nullptr && axis.first[half] == axis.first[half + 1];
}

/// Returns the weighted mean of each record's valid values around a point, or NaN if there are none. `across(x)` must
/// give `sum_across`, which the points of a row may share.
template <int Count, class Across>
SIM_POINT Records<Count> interpolate(const Forcing& field, Cell half, Across across) {
    const WeightedSums<Count> sums = sum_along<Count>(field.interpolation[0], half.x, across);
    Records<Count> means;
    SIM_UNROLL
    for (int n = 0; n < Count; ++n) {
        if (sums.weights[n] > 0)
            means.values[n] = sums.values[n] / sums.weights[n];
        else if (lies_beyond(field.interpolation[0], half.x) || lies_beyond(field.interpolation[1], half.y) ||
                 lies_beyond(field.interpolation[2], half.z))
            means.values[n] = field.beyond;
        else
            means.values[n] = not_a_number<double>();
    }
    return means;
}

/// Interpolates records of a field to a point. A face that lies exactly on a gap in the data takes the value at the
/// centre of its cell. Generated code may read records at hundreds of places, so this is not inlined.
template <int Count> SIM_RARE Records<Count> records_at(const Pass& pass, Cell half, int which, int first_record) {
    const Forcing& field = pass.inputs.fields[which];
    Records<Count> found{};
    SIM_UNROLLED_BY(1)
    for (int attempt = 0; attempt < 2; ++attempt) {
        const Records<Count> here = interpolate<Count>(
            field, half, [&](int x) SIM_INLINED { return sum_across<Count>(field, first_record, x, half); });
        bool has_a_gap = false;
        SIM_UNROLL
        for (int n = 0; n < Count; ++n) {
            if (attempt == 0 || !is_fluid(found.values[n])) found.values[n] = here.values[n];
            has_a_gap |= !is_fluid(found.values[n]);
        }
        if (!has_a_gap) break;
        half = centre_of(pass.domain, half);
    }
    return found;
}

struct FillTarget {
    TypedStore store;
    int expression; ///< the formula's number or, if negative, minus its slot in the clock's row
};

/// The arguments of the kernel that evaluates one formula over a box.
struct Fill {
    Pass pass;
    FillTarget target;
    const Cell* cells = nullptr; ///< if it is set, the box numbers the cells of this list
    /// If it is set, these take the place of the one target, and the box numbers them along axis 2. Only a GPU does
    /// this.
    const FillTarget* targets = nullptr;
};

template <class Formulas> SIM_POINT void fill_cell(const Fill& fill, Cell at) {
    const Pass& pass = fill.pass;
    const auto [target, expression] = fill.targets != nullptr ? fill.targets[at.z] : fill.target;
    if (fill.cells != nullptr) at = fill.cells[at.x];
    target.write(at, expression < 0 ? pass.clock[-expression] : Formulas::array(expression, pass, pass.clock, at));
}

} // namespace sim
