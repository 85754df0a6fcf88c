// Lets the CPU's stages skip land, and take a quicker way where none is near.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/scheme/pass.hpp"

#include <cstring>

namespace sim::cpu {

/// Returns the x at which a box first has land, or a cell beyond a side. That is its end if it has neither.
inline int end_of_open_water(const Pass& pass, const Box& box) {
    const Domain& domain = pass.domain;
    const unsigned char* mask = pass.inputs.mask;
    Box known = mask != nullptr ? domain.held() : domain.whole();
    for (int axis = 0; mask == nullptr && axis < 3; ++axis)
        if (domain.wraps(axis)) known = known.with(axis, box.begin[axis], box.end[axis]);
    if (!known.holds(box.begin) || box.end.y > known.end.y || box.end.z > known.end.z) return box.begin.x;
    int end = point::min(box.end.x, known.end.x);
    if (mask == nullptr) return end;
    each_row(box, [&](Cell first, int /*count*/) {
        const unsigned char* row = mask + known.rank(first);
        if (const void* land = std::memchr(row, 0, static_cast<std::size_t>(end - first.x)))
            end = first.x + static_cast<int>(static_cast<const unsigned char*>(land) - row);
    });
    return end;
}

/// Returns a box without the columns at both its ends that are all land, in steps of 16 cells.
inline Box without_land(const Pass& pass, const Box& box) {
    constexpr int step = 16;
    if (pass.inputs.mask == nullptr) return box;
    int begin = box.end.x, end = box.begin.x;
    each_row(box, [&](Cell first, int /*count*/) {
        const unsigned char* mask = pass.inputs.mask + pass.domain.held().rank(first) - first.x;
        const auto is_land = [&](int x) {
            constexpr unsigned char land[step] = {};
            return std::memcmp(mask + x, land, step) == 0;
        };
        int low = box.begin.x, high = box.end.x;
        while (low < begin && low + step <= box.end.x && is_land(low)) low += step;
        while (high > end && high - step >= box.begin.x && is_land(high - step)) high -= step;
        begin = point::min(begin, low);
        end = point::max(end, high);
    });
    return box.with(0, begin, point::max(begin, end));
}

/// If a run is all land, marks it as land in the results of some species and returns true.
template <class Real> bool pass_over_land(const Pass& pass, int first_species, int end_species, Cell first, int count) {
    if (pass.inputs.mask == nullptr) return false;
    const unsigned char* mask = pass.inputs.mask + pass.domain.held().rank(first);
    if (mask[0] != 0) return false;
    unsigned char any_fluid = 0;
    for (int i = 0; i < count; ++i) any_fluid |= mask[i];
    if (any_fluid != 0) return false;
    for (int species = first_species; species < end_species; ++species) {
        Real* result = pass.to[species].array.address<Real>(first);
        for (int i = 0; i < count; ++i) result[i] = not_a_number<Real>();
    }
    return true;
}

} // namespace sim::cpu
