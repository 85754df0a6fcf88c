// The table [flow]: the output of a flow model, which brings the grid, the volumes and the transports.
#pragma once

#include "core/base/origin.hpp"
#include "core/flow_models/flow_model.hpp"
#include "core/formula/graph.hpp"

namespace sim {

struct ModelFlow {
    /// A field of the flow as it changes, and as it is in the record at the start of the run.
    struct Value {
        formula::Id now = -1, at_start = -1;
    };

    Origin origin;
    std::shared_ptr<const ModelFiles> files;
    std::shared_ptr<FlowModel> whole;   ///< as the files have it
    std::shared_ptr<FlowModel> reduced; ///< as `flow.layers` asks for it
    Box window{};                       ///< the model's cells that the grid covers
    int refinement = 1;
    double opening_seconds = 0;
    double period = 0; ///< after which the records repeat, if they do

    /// In metres. The heights are those of a layer's lower face if they are taken there, and else of its middle.
    Value heights, thickness;
    formula::Id density = -1;                         ///< only of air
    formula::Id mass = -1;                            ///< of the air in a layer, per area
    formula::Id storage = -1;                         ///< the depth of the groundwater that has gone into storage
    formula::Id diffusivity = -1;                     ///< the model's vertical mixing, or 0
    std::array<formula::Id, 3> faces{-1, -1, -1};     ///< the transports, or the velocities of a single level
    std::vector<std::array<formula::Id, 2>> packages; ///< what each brings and takes in a cell of the model

    /// Converts a time of the run, whose t = 0 is at `epoch`, to one among the records.
    double among_records(double time, std::optional<double> epoch) const {
        const double moment = time + (whole->dated ? epoch.value_or(0) : 0), first = whole->span[0];
        return period > 0 ? moment - period * std::floor((moment - first) / period) : moment;
    }

    /// Returns the last record by such a time, or the first if the volumes do not change.
    std::size_t record_by(double time, std::optional<double> epoch) const {
        const auto later = std::ranges::upper_bound(whole->times, among_records(time, epoch)) - whole->times.begin();
        return whole->volumes_change ? std::max<std::size_t>(later, 1) - 1 : 0;
    }
    bool is_air() const { return whole->fluid == FlowModel::Fluid::air; }
    bool is_groundwater() const { return whole->fluid == FlowModel::Fluid::groundwater; }
    /// Whether the grid covers the whole of a cyclic axis.
    bool goes_round(int axis) const {
        return axis < 2 && whole->is_cyclic[axis] && window.size(axis) == whole->cells().size(axis);
    }
    bool is_one_level() const { return reduced->column == FlowModel::Column::one_level; }
    bool has_layers() const { return reduced->layers > 1; }
    /// Whether the cells hold a mass of air instead of a volume.
    bool counts_mass() const { return is_air() && !is_one_level(); }
};

} // namespace sim
