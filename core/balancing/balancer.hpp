// Balances one flow at one time: corrects its discharges so that they conserve the volume of water in every cell.
#pragma once

#include "core/balancing/coast.hpp"
#include "core/balancing/columns.hpp"

#include <map>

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

    /// The flow is led round the coast only near the active region. This says whether that has since come near more.
    bool has_reached_more_coast() const { return follows_the_plumes() && coastal_windows() != windows_; }

    /// Replaces `balance` if the flow is used as it is given.
    void leave_as_given() const { columns_.clear(flow.change); }

private:
    bool follows_the_plumes() const { return workspace_.equations.water.follows_the_plumes(flow); }
    Boxes coastal_windows() const;
    void lead_round_the_coast(std::size_t end, double time);
    Network network_of(const FaceArrays& faces) const;
    void route(std::size_t end, const Network& network);
    FlowChange routed_change(std::size_t end, const Network& network, const Network::ByNode& wells,
                             Network::ByNode surplus);
    void store_routed(const Columns& columns, std::size_t end, const Network& network, const FlowChange& change) const;
    FlowChange coastal_change(const Network& network, Network::ByNode surplus, std::size_t window = 0);
    FlowChange tidal_change(const Network& network, const Network::ByNode& sources);
    FlowChange whole_change(const Network& network, const Network::ByNode& surplus, double largest_flow);
    Norms evaluate(const FaceArrays& faces, double time) const { return evaluate(columns_, faces, time); }
    Norms evaluate(const Columns& columns, const FaceArrays& faces, double time) const;

    Workspace& workspace_;
    const FlowTreatment& treatment_;
    Columns columns_;
    Poisson to_the_sides_, in_place_;
    Boxes windows_;                       ///< in which the flow has been led round the coast
    std::map<std::size_t, Coast> coasts_; ///< by window
};

} // namespace sim
