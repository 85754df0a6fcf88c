// The volumes that cross the faces in a step, and the step that they allow.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// An array first holds discharges, from which the limit is found, and is then scaled in place to the volumes of a
/// step.
class Flows {
public:
    /// Which end of a window an evaluation is for. Only a blended flow has the second.
    enum class End : unsigned char { start, finish };

    /// Hands its arrays to the workspace's transport table.
    explicit Flows(Workspace& workspace);
    static std::size_t bytes(const Equations& equations, const Layout& layout);

    void evaluate(End end, Clock clock);
    /// Over the cells of `box`, for what was last evaluated.
    Fastest limit(End end, const Box& box);
    /// `clock` holds the same step, on the device.
    void scale_to(End end, double step, Clock clock);
    /// Fills what changes from step to step, for the step in a row of the clock.
    void prepare_step(int row, bool with_flows = true);

    /// What carries a species, without its drift where that is kept apart.
    Discharge carrier_of(int species, End end) const {
        return arrays_of(static_cast<std::size_t>(equations_.flows[equations_.species[species].flow].carrier), end);
    }

    /// The step that the arrays are scaled to, or 0 where they hold discharges.
    double step(End end) const { return steps_[static_cast<std::size_t>(end)]; }

private:
    using Faces = std::array<OwnedStore, 3>;

    Discharge arrays_of(std::size_t flow, End end) const;
    /// With the divergence filled in.
    Discharge discharge(std::size_t flow, End end);

    Workspace& workspace_;
    const Equations& equations_;
    std::vector<std::array<Faces, 2>> flows_;
    std::vector<std::array<const Store*, 2>> tables_; ///< the same, on the device
    OwnedStore divergence_;
    const Store* divergence_table_ = nullptr;
    std::optional<std::pair<std::size_t, End>> divergence_of_;
    std::array<double, 2> steps_{};
};

} // namespace sim
