// The velocity of the first mobile species on a coarse lattice, for pictures.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

class Arrows {
public:
    explicit Arrows(Workspace& workspace);

    /// The cells along each axis at which there is an arrow. It is empty if nothing flows, or if the grid is 1D.
    const std::array<std::vector<int>, 3>& lattice() const { return lattice_; }

    /// Returns the velocities in the layout of `Picture::arrows`. `blend` is the fraction of the present interval that
    /// has passed.
    std::vector<float> read(double now, double blend);

private:
    /// Fills `rates_` for some cells of the lattice, from a weighted sum of the two ends of a flow.
    void find_rates(const Flow& flow, double start_weight, double end_weight, int first, int count) const;
    void find_rates_of_the_steps(double now, double blend) const;
    /// Evaluates the flow anew, since the steps keep it only in their active region.
    void find_rates_row_by_row(double now) const;

    Workspace& workspace_;
    Flows& flows_;
    std::array<std::vector<int>, 3> lattice_;
    std::vector<Cell> cells_;
    const Cell* table_ = nullptr; ///< the same, on the device
    Memory rates_;
};

} // namespace sim
