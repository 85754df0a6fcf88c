#include "core/runtime/flows.hpp"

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

    for (std::size_t s = 0; s < workspace.transport.size(); ++s)
        for (const int axis : equations_.sweep_axes) {
            const auto& [start, finish] = flows_[equations_.species[s].flow];
            workspace.transport[s].flow.start[axis] = start[axis].store.array;
            workspace.transport[s].flow.end[axis] = finish[axis].store.array;
        }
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
            workspace_.fill(equations_.flows[flow][axis], flows_[flow][slot][axis].store,
                            workspace_.layout.padded(equations_.flow_shape[axis]), clock);
    steps_[slot] = 0;
    divergence_of_.reset();
}

Discharge Flows::discharge(std::size_t flow, End end) {
    const Faces& faces = flows_[flow][static_cast<std::size_t>(end)];
    const Discharge result{workspace_.layout.domain,
                           {faces[0].store.array, faces[1].store.array, faces[2].store.array},
                           divergence_.store.array};
    if (equations_.divergence_shape && divergence_of_ != std::pair(flow, end))
        workspace_.operations.find_divergence(result, workspace_.geometry(),
                                              workspace_.layout.interior(*equations_.divergence_shape));
    divergence_of_ = {flow, end};
    return result;
}

Fastest Flows::limit(End end, const Box& box) {
    Fastest fastest;
    if (equations_.sweep_axes.empty()) return fastest;
    const Box cells = representative(box, equations_.flow_shape[0] | equations_.flow_shape[1] |
                                              equations_.flow_shape[2] | equations_.shape_of(equations_.volume));
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        fastest.merge(workspace_.operations.advection_limit(discharge(flow, end), workspace_.geometry(), cells));
    return fastest;
}

void Flows::scale_to(End end, double step, Clock clock) {
    const auto slot = static_cast<std::size_t>(end);
    const Layout& layout = workspace_.layout;
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        const Discharge of_flow = discharge(flow, end);
        for (const int axis : equations_.sweep_axes) {
            const unsigned shape = equations_.flow_shape[axis];
            Box faces = layout.interior(shape);
            if ((shape >> axis & 1U) != 0 && !layout.domain.wraps(axis)) faces.end = faces.end.moved(axis, 1);
            workspace_.operations.scale_to_step(of_flow, axis, clock, faces);
            workspace_.operations.wrap(tables_[flow][slot] + axis, 1, layout.domain, layout.halo, shape);
        }
    }
    steps_[slot] = step;
}

} // namespace sim
