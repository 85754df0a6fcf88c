// Balances one flow at one time: corrects its discharges so that they conserve the volume of water in every cell.
#pragma once

#include "core/balancing/coast.hpp"
#include "core/balancing/columns.hpp"

namespace sim {

class Balancer {
public:
    /// How large a correction was. `given` and `change` are the sums of squares, over the faces, of the given flow and
    /// of the correction.
    struct Sizes {
        double given = 0, change = 0;
        /// Sums of magnitudes over the nodes: of the water that stays in closed basins, and of the water that the wells
        /// and a given depth add or remove.
        double kept = 0, stored = 0;
    };

    /// Which sources of water the flow must carry. Leaving them out shows how much of the correction is due to the
    /// flow's own divergence.
    struct Demands {
        bool wells = true, depth = true;
    };

    Balancer(Workspace& workspace, const BalancedFlow& of)
        : flow(of), workspace_(workspace), treatment_(workspace.model.treatment), columns_(workspace, of) {}

    const BalancedFlow& flow;

    /// The part of each node's net inflow that is not tidal, and so persists over an epoch.
    Network::ByNode lasting;

    Network::ByFace most_outward; ///< the largest outflow through each side; empty for a steady flow

    bool is_tidal() const { return flow.is_dissolved && treatment_.depth == FlowTreatment::Depth::tidal; }

    bool has_an_open_side() const;

    // Each of these overwrites the flow's arrays for the start of the interval.
    bool is_balanced_at(double time) const;
    Network::ByNode net_inflow_at(double time) const;
    /// Updates `most_outward`. A face on a side may take a correction if water leaves through it at any of the times
    /// noted. Outlets that changed with the tide would rectify it into a steady current.
    void note_outlets_at(double time);

    /// Fills the arrays for one end of the interval (0 or 1) with the balanced flow. Throws StepError.
    Sizes balance(std::size_t end, double time, Demands demands);

    /// The flow is not led round a coast that the active region is far from. This says whether it has since come near.
    bool has_reached_the_coast() const { return skips_the_coast_ && is_near_the_coast(); }

    /// Replaces `balance` if the flow is used as it is given.
    void leave_as_given() const { columns_.clear(flow.change); }

private:
    bool is_near_the_coast() const;
    Network network_of(const FaceArrays& faces) const;
    void route(std::size_t end, const Network& network);
    FlowChange routed_change(std::size_t end, const Network& network);
    FlowChange coastal_change(const Network& network);
    FlowChange tidal_change(const Network& network, const Network::ByNode& sources);
    FlowChange whole_change(const Network& network, const Network::ByNode& surplus, double largest_flow);
    Norms evaluate(const FaceArrays& faces, double time) const;

    Workspace& workspace_;
    const FlowTreatment& treatment_;
    Columns columns_;
    Poisson to_the_sides_, in_place_;
    Coast coast_;
    bool skips_the_coast_ = false;
};

} // namespace sim
