// The backgrounds that the flow carries through the sides of the grid outside the active region. No step computes the
// cells there, but their inflow and outflow belong in the budget.
#pragma once

#include "core/runtime/active_region.hpp"

namespace sim {

class Throughflow {
public:
    Throughflow(const Coefficients& coefficients, const ActiveRegion& active);

    /// Evaluates the discharges through the sides, for the start (0) or the finish (1) of the blend.
    void evaluate(std::size_t end, Clock clock) const;
    /// Books the steps in `count` rows of the clock, from that of `pass`.
    void book(const Pass& pass, int count) const;

private:
    struct Side {
        int species, axis, end;
        Box cells;
        std::array<OwnedStore, 2> discharges; ///< at the two ends of the blend; empty where it needs none
    };

    const Coefficients& coefficients_;
    const ActiveRegion& active_;
    std::vector<Side> sides_;
};

} // namespace sim
