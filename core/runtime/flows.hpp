// The flow through the faces of the cells, and the limit that its Courant number sets on the step.
#pragma once

#include "core/runtime/throughflow.hpp"

#include <optional>

namespace sim {

/// Each array of faces first holds discharges (volume per second), from which the stability limit is found. It is then
/// scaled in place to the volume that crosses each face in one step.
class Flows {
public:
    /// The end of an interval at which the flow is evaluated. Only a blended flow, which is interpolated linearly in
    /// time, uses `finish`.
    enum class End : unsigned char { start, finish };

    Flows(const Coefficients& coefficients, const Openings& openings);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    /// The arrays of one of the flows that `Discretisation::flows` lists.
    const Flow& flow(int number) const { return views_[number]; }
    /// All that kernels need to move one species: its flow, volumes, conductances and boundary conditions.
    const Transport& transport(int species) const { return transport_[species]; }
    std::span<const Transport> transports() const { return transport_; }
    /// What the balance stage needs of the fluid that carries a species.
    Fluid fluid(int species) const;
    /// The `Transport` of all species, on the device.
    const Transport* transport_table() const { return transport_table_; }

    /// Evaluates the discharges that the cells of some boxes need. What is then done to them keeps to those faces too.
    void evaluate(End end, Clock clock, const Boxes& boxes);
    /// Returns the cell of `boxes` that limits the step most, over all ranks, for the discharges that were last
    /// evaluated.
    LimitingCell limit(End end, const Boxes& boxes);
    /// Turns the discharges into the volumes of one step. `clock` must hold the same step on the device.
    void scale_to(End end, double step, Clock clock);
    /// In layers, divides the vertical volumes of a step between the sweep and the remap.
    void split_vertical(End end);
    /// Fills the halo of the faces across one axis, after the volumes of a step have been changed in place.
    void fill_halo(int flow, int axis);

    /// Returns the flow of the fluid that carries a species. It leaves out the species' drift if that is stored apart.
    Discharge carrier_of(int species, End end) const {
        return arrays_of(static_cast<std::size_t>(equations_.flows[equations_.species[species].flow].carrier), end);
    }

    /// Returns the step that the arrays are scaled to, or 0 while they hold discharges.
    double step(End end) const { return steps_[static_cast<std::size_t>(end)]; }

    /// If it is set, it is evaluated together with the flow.
    std::optional<Throughflow> throughflow;

private:
    using Faces = std::array<OwnedStore, 3>;

    Discharge arrays_of(std::size_t flow, End end) const;
    /// Returns the faces across an axis that are evaluated for some boxes.
    Boxes padded(const Boxes& boxes, int axis) const;
    /// Returns the cells of `all` that lie within some cells of the boxes that an end was evaluated for.
    Boxes near(End end, int cells, const Box& all, unsigned shape) const;
    /// Like `arrays_of`, but also computes the divergence if the sweeps need it.
    Discharge discharge(std::size_t flow, End end);

    const Coefficients& coefficients_;
    Subdomain& subdomain_;
    Openings openings_;
    const Discretisation& equations_;
    std::vector<std::array<Faces, 2>> flows_;
    std::vector<std::array<const Store*, 2>> tables_;           ///< the same, on the device
    std::vector<std::array<OwnedStore, 2>> remapped_, drained_; ///< see `Flow` and `Fluid`
    std::vector<Flow> views_;
    std::vector<Transport> transport_;
    const Transport* transport_table_ = nullptr;
    OwnedStore divergence_;
    const Store* divergence_table_ = nullptr;
    std::optional<std::pair<std::size_t, End>> divergence_of_;
    std::array<double, 2> steps_{};
    std::array<Boxes, 2> boxes_; ///< for which each end was evaluated
};

} // namespace sim
