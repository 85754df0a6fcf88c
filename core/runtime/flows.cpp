#include "core/runtime/flows.hpp"

#include "core/runtime/depth.hpp"
#include "core/runtime/stages.hpp"

namespace sim {
namespace {

std::size_t ends_of(const Equations& equations) { return equations.flow_timing == FlowTiming::blended ? 2 : 1; }

} // namespace

Flows::Flows(Workspace& workspace)
    : workspace_(workspace), equations_(workspace.equations), flows_(equations_.flows.size()), tables_(flows_.size()) {
    const auto allocate = [&](unsigned shape) {
        return workspace.layout.allocate(workspace.device, shape, equations_.model.value_bytes());
    };
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        for (std::size_t end = 0; end < ends_of(equations_); ++end) {
            Faces& faces = flows_[flow][end];
            for (const int axis : equations_.sweep_axes) faces[axis] = allocate(equations_.flow_shape[axis]);
            tables_[flow][end] = workspace.keep(std::vector{faces[0].store, faces[1].store, faces[2].store});
        }
    if (equations_.divergence_shape) divergence_ = allocate(*equations_.divergence_shape);
    divergence_table_ = workspace.keep(std::vector{divergence_.store});

    for (const auto& [start, finish] : flows_) {
        Flow& flow = workspace.flows.emplace_back();
        for (const int axis : equations_.sweep_axes) {
            flow.start[axis] = start[axis].store.array;
            flow.end[axis] = finish[axis].store.array;
        }
    }
    for (std::size_t s = 0; s < workspace.transport.size(); ++s)
        if (workspace.transport[s].moves) workspace.transport[s].flow = workspace.flows[equations_.species[s].flow];
}

std::size_t Flows::bytes(const Equations& equations, const Layout& layout) {
    const std::size_t value_bytes = equations.model.value_bytes();
    std::size_t total = equations.divergence_shape ? layout.bytes(*equations.divergence_shape, value_bytes) : 0;
    for (const int axis : equations.sweep_axes)
        total += equations.flows.size() * ends_of(equations) * layout.bytes(equations.flow_shape[axis], value_bytes);
    return total;
}

void Flows::evaluate(End end, Clock clock) {
    const auto slot = static_cast<std::size_t>(end);
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        for (const int axis : equations_.sweep_axes)
            workspace_.fill(equations_.flows[flow].faces[axis], flows_[flow][slot][axis].store,
                            workspace_.layout.padded(equations_.flow_shape[axis]), clock);
    const Model& model = equations_.model;
    for (std::size_t flow = 0; model.by_continuity && flow < flows_.size(); ++flow) {
        const FlowRecipes& own = equations_.flows[flow];
        if (own.is_balanced) continue; // which has its vertical flow
        const int z = model.grid.vertical_axis();
        workspace_.operations.add_continuity(
            arrays_of(static_cast<std::size_t>(own.carrier), end), flows_[flow][slot][z].store.array,
            model.species[own.species].sides[z][1].is_closed(), workspace_.pass, own.species, workspace_.openings);
    }
    steps_[slot] = 0;
    divergence_of_.reset();
}

Discharge Flows::arrays_of(std::size_t flow, End end) const {
    const Faces& faces = flows_[flow][static_cast<std::size_t>(end)];
    return {workspace_.layout.domain,
            {faces[0].store.array, faces[1].store.array, faces[2].store.array},
            divergence_.store.array};
}

// Only sweeps are corrected for the divergence.
Discharge Flows::discharge(std::size_t flow, End end) {
    Discharge result = arrays_of(flow, end);
    if (equations_.sweeps() == 0 || !equations_.flows[flow].has_divergence) {
        result.divergence = {};
    } else if (equations_.divergence_shape && divergence_of_ != std::pair(flow, end)) {
        workspace_.operations.find_divergence(result, workspace_.geometry(equations_.flows[flow].species),
                                              workspace_.layout.interior(*equations_.divergence_shape),
                                              workspace_.openings);
        workspace_.halos.exchange(divergence_table_, 1, *equations_.divergence_shape, 1);
        divergence_of_ = {flow, end};
    }
    return result;
}

Fastest Flows::limit(End end, const Box& box) {
    Fastest fastest;
    if (equations_.sweep_axes.empty()) return fastest;
    const Box own = box.within(workspace_.layout.domain.box());
    const unsigned shape = equations_.flow_shape[0] | equations_.flow_shape[1] | equations_.flow_shape[2];
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        Geometry cells = workspace_.geometry(equations_.flows[flow].species);
        if (const std::optional<ProductArrays>& lenient = equations_.flows[flow].lenient_inverse_volume)
            cells.inverse_volume = workspace_.product(*lenient);
        fastest.merge(workspace_.operations.advection_limit(discharge(flow, end), cells,
                                                            representative(own, shape | cells.volume.shape())));
    }
    return workspace_.peers.joined(fastest);
}

void Flows::scale_to(End end, double step, Clock clock) {
    const auto slot = static_cast<std::size_t>(end);
    const Layout& layout = workspace_.layout;
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        const Discharge of_flow = discharge(flow, end);
        for (const int axis : equations_.sweep_axes) {
            const unsigned shape = equations_.flow_shape[axis];
            workspace_.operations.scale_to_step(of_flow, axis, clock, layout.faces(shape, axis));
            workspace_.wrap(tables_[flow][slot] + axis, 1, layout.halo, shape);
        }
    }
    steps_[slot] = step;
}

void Flows::prepare_step(int row, bool with_flows) {
    const Clock clock = workspace_.clock(row);
    const Layout& layout = workspace_.layout;
    if (equations_.recipes.stores_species()) // a pass needs such a side's values in its halo too
        workspace_.halos.exchange(workspace_.pass.from, workspace_.pass.species, layout.full_shape(),
                                  layout.domain.part.margin);
    workspace_.refill(Recipes::Refresh::each_step, clock);
    if (equations_.flow_timing != FlowTiming::each_step || !with_flows) return;

    evaluate(End::start, clock);
    scale_to(End::start, workspace_.window.step, clock);
    const Pass pass = pass_for(workspace_, row);
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        for (int sweep = 0; equations_.flows[flow].lenient_inverse_volume && sweep < pass.sweep_count; ++sweep) {
            limit_outflow(workspace_, pass, workspace_.flows[flow], sweep);
            workspace_.wrap(tables_[flow][0] + pass.sweep_axes[sweep], 1, layout.halo, layout.full_shape());
        }
}

} // namespace sim
