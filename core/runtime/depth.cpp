#include "core/runtime/depth.hpp"

#include <fmt/format.h>

namespace sim {

void reset_depth(Workspace& workspace, const Land& land) {
    constexpr double dry_share = 1e-7;
    Model& model = workspace.equations.model;
    const WaterFormulas& water = workspace.equations.water;
    if (!model.treatment.changes_volumes()) return;

    double deepest = 0;
    workspace.each_value(water.depth.unclipped, workspace.layout.domain.box(), [&](Cell at, double value) {
        if (!land.is_fluid(at)) return;
        if (!std::isfinite(value))
            model.breadth.origin.reject(fmt::format("is not finite at {}", model.grid.place(at)));
        deepest = std::max(deepest, value);
    });
    deepest = workspace.peers.most(deepest);
    model.graph.set_input(water.least_depth, dry_share * (deepest > 0 ? deepest : 1));

    const Clock clock = workspace.clock_at(model.timing.start);
    for (const int array : {water.depth.now, water.depth.before, water.depth.anchor, water.depth.initial})
        if (array >= 0) workspace.fill_kept(water.depth.given, array, clock);
}

} // namespace sim
