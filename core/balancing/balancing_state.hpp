#pragma once

namespace sim {

struct Span {
    double start = 0, end = 0;

    double length() const { return end - start; }
    bool operator==(const Span&) const = default;
};

/// The span of time for which the flow has been balanced.
struct BalancingState {
    Span interval;           ///< a blended flow is linear in time within this
    bool is_blended = false; ///< false if the given flow already balances in the interval
    Span epoch;              ///< the span over which the non-tidal divergence is averaged

    bool operator==(const BalancingState&) const = default;
};

} // namespace sim
