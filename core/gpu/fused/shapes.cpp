#include "core/gpu/fused/shapes.hpp"

#include "core/gpu/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim::gpu {

namespace {

/// Why a shape cannot be had; empty where it can.
std::string fault_of(const Fusion& fusion, const FusedShape& shape) {
    constexpr int most_steps = 16, most_threads = 1024, most_shared_bytes = 47 * 1024;
    const Model& model = fusion.equations.model;
    const int dimensions = model.grid.dimensions();
    const FusedPlan plan(fusion, shape);
    if (shape.steps > most_steps) return "takes at most 16 steps in a pass";
    if (shape.steps > 1 && !fusion.is_whole())
        return "takes one step in a pass here, since a stage or a coefficient that changes has a kernel of its own";
    if (shape.steps > 1 && shape.steps % 2 == 1 && fusion.equations.paired())
        return "needs an even number of steps, which come in mirrored pairs";
    if (shape.width != 1 && shape.width != 2 && shape.width != 4) return "needs a width of 1, 2 or 4";
    if (shape.rows > 8 || shape.unroll > 4 || shape.waves > 64)
        return "takes at most 8 rows, an unroll of 4 and 64 waves";
    if (shape.warps == 1 ? dimensions == 3 || shape.rows > 1 : dimensions == 1)
        return "needs one warp of one row on a line, several warps on a solid, and either on a plane";
    if (shape.blocks > 16 || shape.warps > 32 || shape.blocks * shape.warps * warp_size > most_threads)
        return "fits at most 16 blocks and 32 warps on a multiprocessor";
    if (plan.tile_size().x <= 0 || plan.tile_size().y <= 0) return "has a tile too small for the reach of its steps";
    const int shown_rows = shape.warps * std::min(shape.rows, 2 * plan.radius());
    if (2 * shown_rows * warp_size * shape.width * static_cast<int>(model.value_bytes()) > most_shared_bytes)
        return "needs too much shared memory";
    return {};
}

} // namespace

FusedShape single_step_shape(const Fusion& fusion) {
    const Model& model = fusion.equations.model;
    const bool solid = model.grid.dimensions() == 3;
    const int width = (model.doubles ? 2 : 4) / (solid || (fusion.reacts && fusion.equations.adaptive()) ? 2 : 1);
    if (solid) return {.steps = 1, .width = width, .rows = 2, .warps = 16, .blocks = 1, .unroll = 1, .waves = 4};
    return {.steps = 1,
            .width = width,
            .rows = 1,
            .warps = 1,
            .blocks = fusion.batch == 1 ? 16 : 8,
            .unroll = 1,
            .waves = 3};
}

std::vector<FusedShape> shapes_to_try(const Fusion& fusion) {
    const Model& model = fusion.equations.model;
    const FusedShape shape = model.shape.completed_by(single_step_shape(fusion));
    if (const std::string fault = fault_of(fusion, shape); !fault.empty())
        model.shape_origin.reject(fault, "it stands for " + shape.text());
    return {shape};
}

} // namespace sim::gpu
