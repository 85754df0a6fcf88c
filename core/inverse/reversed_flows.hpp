// The flows with which the sweeps of a forward step are transposed.
//
// A sweep takes a cell from the pseudo-volume W to W'. With the donor-cell scheme, its exact transpose is the same
// sweep in the advective form, against the flow, from W' back to W. So a backward step takes the sweeps in the opposite
// order, and starts from the pseudo-volume that the last of them has left. It is stable wherever the forward step is.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

class ReversedFlows {
public:
    /// How the species move, on the host and on the device.
    struct Transports {
        std::vector<Transport> by_species;
        const Transport* table = nullptr;
    };

    /// Only the `species` move.
    ReversedFlows(Workspace& workspace, const std::set<int>& species);

    /// The value 1 in every cell.
    const OwnedStore one;
    /// For the stages that are their own transposes. They are the forward ones, but pass nothing `into` a species.
    Transports unchanged;
    Transports for_sweeps, for_the_remap;

    /// Works the flows of a forward step out over the active region.
    void reverse(const Pass& step);

private:
    struct Arrays {
        std::array<OwnedStore, 3> faces;
        OwnedStore swept, per_swept; ///< the pseudo-volume after the sweeps, and its reciprocal
        OwnedStore remapped, after_the_remap;
        const Store* with_halos = nullptr; ///< a table of the pseudo-volumes on the device
    };

    Workspace& workspace_;
    OwnedStore zero_;
    std::map<int, Arrays> flows_; ///< by their numbers
};

} // namespace sim
