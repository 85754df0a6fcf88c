// Finds, on the host, the smallest correction that balances a flow. This is a pressure projection.
//
// The correction through a face is its weight w times the difference of a potential φ across it. In each node,
//     Σ w (φ − φ') = surplus,
// where φ' is a neighbour's potential and the surplus is the net gain of water per second. Among all corrections that
// remove the surplus, this one has the least kinetic energy.
#pragma once

#include "core/balancing/poisson.hpp"
#include "core/base/arrays.hpp"

#include <array>

namespace sim {

/// A grid whose nodes are the cells, or the columns, of the whole run. Values are packed in storage order.
struct Network {
    using ByNode = std::vector<double>;
    using ByFace = std::array<std::vector<double>, 3>; ///< empty along an axis with no flow

    Domain domain{};
    int vertical = -1;
    std::array<std::array<bool, 2>, 3> opens_to_flow{}; ///< sides that are open only where the flow crosses them
    ByNode volume;                                      ///< 0 on land and in dry nodes
    ByFace weight, flow;
    /// For a flow that changes in time, its largest outward value on each side over the run. Choosing the outlets from
    /// this keeps them fixed.
    const ByFace* most_outward = nullptr;

    Box nodes() const { return domain.whole(); }
    Box faces(int axis) const { return {{0, 0, 0}, domain.cells.moved(axis, 1)}; }

    /// Returns the net inflow that `flow` gives each node.
    ByNode net_inflow() const;
    /// Updates `most` on the sides, wherever `flow` is more outward.
    void note_outward(ByFace& most) const;
};

struct FlowChange {
    Network::ByFace factor; ///< the correction through a face is this times its weight
    Network::ByNode kept;   ///< the volume per second that stays in each node and raises its level

    FlowChange& operator+=(const FlowChange& other);
};

/// Returns the correction that sends each node's surplus out through the sides, through existing outflows if possible.
/// A connected part with no open side keeps its total surplus, spread over its volume. If `reach` is not 0, only nodes
/// within that distance of a surplus change.
FlowChange least_change(const Network& network, const Network::ByNode& surplus, Poisson& solver, int reach = 0);

/// Returns a correction that smooths the surplus over about `length` metres without removing it. The flow through the
/// sides does not change, and nor does that of the nodes that are not `taken`. Each pass smooths what the last has
/// left.
FlowChange spread(const Network& network, const Network::ByNode& surplus, Poisson& solver, double length,
                  const std::vector<bool>& taken, int passes = 1);

/// Returns the part of the wells' water that the flow does not carry already, for a flow that may gain or lose water on
/// purpose. A jump in the flow within two cells of a well is taken to be that well's water.
Network::ByNode uncarried(const Network& network, const Network::ByNode& wells);

} // namespace sim
