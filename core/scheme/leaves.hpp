// The functions through which generated code and the CPU's interpreter read the leaves of a formula: species, fields,
// the land mask and random numbers. A point `half` is counted in half cells; see `half_index`.
#pragma once

#include "core/base/splitmix.hpp"
#include "core/base/stagger.hpp"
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

/// Returns the weighted mean of a record's valid values around a point, or NaN if there are none.
SIM_POINT double interpolate(const Forcing& field, const Store& record, Cell half) {
    int begin[3], end[3];
    SIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const int* first = field.interpolation[axis].first;
        begin[axis] = first != nullptr ? first[half[axis]] : 0;
        end[axis] = first != nullptr ? first[half[axis] + 1] : 1;
        if (begin[axis] == end[axis]) return field.beyond;
    }
    const auto index = [](const InterpolationWeights& interpolation, int n) {
        return interpolation.first != nullptr ? interpolation.index[n] : 0;
    };
    const auto weight = [](const InterpolationWeights& interpolation, int n) {
        return interpolation.first != nullptr ? interpolation.weight[n] : 1.0;
    };
    const auto& [x, y, z] = field.interpolation;
    double sum = 0, total = 0;
    for (int k = begin[2]; k < end[2]; ++k)
        for (int j = begin[1]; j < end[1]; ++j)
            for (int i = begin[0]; i < end[0]; ++i) {
                const Cell tap{index(x, i), index(y, j), index(z, k)};
                const double value =
                    (tap.x | tap.y | tap.z) == InterpolationWeights::beyond ? field.beyond : record.read<double>(tap);
                if (!is_fluid(value)) continue;
                const double share = weight(x, i) * weight(y, j) * weight(z, k);
                sum = fma(share, value, sum);
                total += share;
            }
    return total > 0 ? sum / total : not_a_number<double>();
}

/// Interpolates a field's record to a point. A face that lies exactly on a gap in the data takes the value at the
/// centre of its cell.
SIM_POINT double interpolated_record(const Pass& pass, Cell half, int which, int record) {
    const Forcing& field = pass.inputs.fields[which];
    const double value = interpolate(field, field.records[record], half);
    if (is_fluid(value)) return value;
    const Cell cell = cell_of(pass.domain, half);
    return interpolate(field, field.records[record], {2 * cell.x + 1, 2 * cell.y + 1, 2 * cell.z + 1});
}

/// Generated code may read records at hundreds of places, so it calls this.
SIM_RARE inline double record_at(const Pass& pass, Cell half, int which, int record) {
    return interpolated_record(pass, half, which, record);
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
