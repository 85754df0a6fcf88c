#include "core/strategies/gpu_fused/shapes.hpp"

#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/kernels/gpu/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim::gpu {

namespace {

/// Returns the reason why a shape is not possible, or an empty string if it is.
std::string fault_of(const Fusion& fusion, const FusedShape& shape) {
    constexpr int most_steps = 16, most_threads = 1024, most_shared_bytes = 47 * 1024;
    const Model& model = fusion.equations.model;
    const int dimensions = model.grid.dimensions();
    const FusedPlan plan(fusion, shape);
    if (shape.steps > most_steps) return "takes at most 16 steps in a pass";
    if (std::string fault = fusion.run.decomposition.fault_of(shape.steps); !fault.empty()) return fault;
    if (shape.steps > 1 && !fusion.is_whole())
        return "takes one step in a pass here, since a stage or a coefficient that changes has a kernel of its own";
    if (shape.steps > 1 && !fusion.repeats())
        return "takes one step in a pass here, because of wells, wall fluxes or immobile species";
    if (shape.steps > 1 && shape.steps % 2 == 1 && fusion.run.step.is_paired())
        return "needs an even number of steps, which come in mirrored pairs";
    if (shape.width != 1 && shape.width != 2 && shape.width != 4) return "needs a width of 1, 2 or 4";
    if (shape.rows > 8 || shape.unroll > 4 || shape.waves > 64)
        return "takes at most 8 rows, an unroll of 4 and 64 waves";
    const bool may_be_one_warp =
        dimensions < 3 || (fusion.axis_across_sheets() >= 0 && (shape.steps == 1 || !fusion.diffuses));
    if (shape.warps == 1 ? !may_be_one_warp || shape.rows > 1 : dimensions == 1)
        return "needs one warp of one row on a line, several warps on most solids, and either on a plane";
    if (shape.blocks > 16 || shape.warps > 32 || shape.blocks * shape.warps * warp_size > most_threads)
        return "fits at most 16 blocks and 32 warps on a multiprocessor";
    if (plan.tile_size().x <= 0 || plan.tile_size().y <= 0) return "has a tile too small for the reach of its steps";
    const int shown_rows = shape.warps * std::min(shape.rows, 2 * fusion.equations.radius());
    if (2 * shown_rows * warp_size * shape.width * static_cast<int>(model.value_bytes()) > most_shared_bytes)
        return "needs too much shared memory";
    return {};
}

// The numbers below are the quickest that were found on an H100 for the workloads of bench/.

/// Returns how many cells of a row a thread takes, which is 16 bytes' worth.
int full_width(const Fusion& fusion) { return fusion.equations.model.doubles ? 2 : 4; }

/// The most steps, up to `wanted`, whose reactions still make a kernel of moderate length.
int steps_up_to(const Fusion& fusion, int wanted) {
    const Discretisation& equations = fusion.equations;
    if (!fusion.repeats()) return 1;
    const int evaluations =
        equations.model.integrator == Integrator::rk4 ? 4 : (equations.chemistry.adaptive() ? 3 : 1);
    wanted = std::min(wanted, fusion.run.decomposition.most_steps);
    int steps = std::min(wanted, 160 / std::max(1, fusion.reacts ? evaluations * equations.chemistry.length() : 0));
    if (steps > 3 || fusion.run.step.is_paired()) steps -= steps % 2;
    return std::max(steps, 1);
}

/// Returns a shape in which one warp marches along a strip of a plane or a sheet, or holds a piece of a 1D grid.
FusedShape strip(const Fusion& fusion, int steps, int width) {
    const int values = (steps + (fusion.has_contacts ? 1 : 0)) * fusion.moved() * width *
                       (fusion.sweeps > 0 ? 4 : (fusion.is_nonlinear ? 2 * fusion.reach(0) : 1)) *
                       static_cast<int>(fusion.equations.model.value_bytes() / sizeof(float));
    const bool is_light = !fusion.equations.model.doubles;
    // Adaptive reactions beside land need more registers than those of open water.
    const int most_for_twelve = is_light ? 32 : (fusion.adapts() && fusion.equations.model.has_land() ? 24 : 48);
    return {.steps = steps,
            .width = width,
            .rows = 1,
            .warps = 1,
            .blocks = values <= (is_light ? 24 : 16) ? 16 : (values <= most_for_twelve ? 12 : 8),
            .unroll = fusion.sweeps == 0 || values <= 8 ? 2 : 1,
            .waves = steps > 1 || fusion.shares_launches() ? 2 : (fusion.has_contacts ? 4 : 3)};
}

std::vector<FusedShape> solid_shapes(const Fusion& fusion) {
    const bool light = !fusion.equations.model.doubles && fusion.moved() == 1;
    if (fusion.is_nonlinear)
        return {single_step_shape(fusion), FusedShape{.rows = 4, .warps = 8}.completed_by(single_step_shape(fusion))};
    if (fusion.sweeps > 0 && fusion.axis_across_sheets() >= 0) return {single_step_shape(fusion)};
    if (fusion.sweeps > 0 && light)
        return {{.steps = 1, .width = 2, .rows = 4, .warps = 12, .blocks = 1, .unroll = 2, .waves = 4},
                {.steps = 1, .width = 2, .rows = 3, .warps = 12, .blocks = 1, .unroll = 2, .waves = 4},
                {.steps = 1, .width = 1, .rows = 4, .warps = 8, .blocks = 2, .unroll = 2, .waves = 4}};
    const FusedShape three_rows{.steps = 1, .width = 1, .rows = 3, .warps = 12, .blocks = 1, .unroll = 2, .waves = 4};
    if (fusion.sweeps > 0 && fusion.moved() == 1) {
        if (fusion.equations.flow_shape[0] != formula::on_axes) return {three_rows};
        // A flow that varies in every direction may leave too few registers, or gain from loading two cells at once.
        return {three_rows, FusedShape{.width = 2, .rows = 2, .unroll = 1}.completed_by(three_rows),
                single_step_shape(fusion)};
    }
    if (fusion.sweeps > 0) return {single_step_shape(fusion)};
    if (fusion.equations.model.doubles && fusion.moved() == 1 && steps_up_to(fusion, 3) == 3)
        return {{.steps = 3, .width = 2, .rows = 4, .warps = 8, .blocks = 1, .unroll = 2, .waves = 4},
                {.steps = 2, .width = 2, .rows = 2, .warps = 16, .blocks = 1, .unroll = 2, .waves = 4}};
    return {{.steps = steps_up_to(fusion, light ? 3 : 2),
             .width = fusion.equations.model.doubles && fusion.moved() > 1 ? 1 : 2,
             .rows = light ? 4 : 2,
             .warps = 16,
             .blocks = 1,
             .unroll = 2,
             .waves = 4}};
}

/// Nonlinear terms may be light or heavy, so both one step and several are tried.
std::vector<FusedShape> nonlinear_shapes(const Fusion& fusion, int steps) {
    const int width = full_width(fusion);
    if (fusion.equations.stencils.stages > 1) return {strip(fusion, 1, width)};
    return {strip(fusion, steps_up_to(fusion, steps), width), strip(fusion, 1, width)};
}

std::vector<FusedShape> likely_shapes(const Fusion& fusion) {
    constexpr Index tiny = 4096, small = Index{1} << 20U;
    const Domain domain = fusion.equations.model.grid.domain();
    const int width = full_width(fusion), reach = std::max({fusion.reach(0), fusion.reach(1), 1});
    const RunContext& context = fusion.run.context;
    const Index cells =
        domain.box().count() * (fusion.shares_launches() ? context.runs_on_device : 1) / context.communicator.size();
    if (cells < tiny || !fusion.transports()) return {}; // not worth the compiler's time
    if (domain.dimensions == 3) return solid_shapes(fusion);
    if (domain.dimensions == 1) return {strip(fusion, steps_up_to(fusion, 8 / reach), width)};
    if (fusion.is_nonlinear) return nonlinear_shapes(fusion, cells <= small ? 2 : 4 / (fusion.moved() * reach));
    // On a small grid, marching would leave most of the GPU idle, so a block holds its whole tile at once.
    if (cells <= small)
        return {{.steps = steps_up_to(fusion, 8 / reach),
                 .width = width == 4 && fusion.moved() <= 2 ? 2 : 1,
                 .rows = 4,
                 .warps = 8,
                 .blocks = 1,
                 .unroll = 1,
                 .waves = 1},
                single_step_shape(fusion)};
    if (fusion.sweeps == 0)
        return {
            strip(fusion, steps_up_to(fusion, std::min(8, (width == 4 ? 12 : 8) / (fusion.moved() * reach))), width)};
    // Sweeps of several species are bound by their arithmetic, so a second step would only double the time to compile.
    std::vector<FusedShape> shapes{strip(fusion, 1, width)};
    if (!fusion.equations.model.doubles || fusion.moved() == max_batch) shapes.push_back(strip(fusion, 1, width / 2));
    if (fusion.moved() == 1 && fusion.equations.model.sources.empty())
        shapes.push_back(strip(fusion, steps_up_to(fusion, 2), width));
    return shapes;
}

} // namespace

FusedShape single_step_shape(const Fusion& fusion) {
    const Model& model = fusion.equations.model;
    if (model.grid.dimensions() < 3 || (fusion.axis_across_sheets() >= 0 && (fusion.sweeps > 0 || fusion.crosses)))
        return strip(fusion, 1, full_width(fusion));
    return {.steps = 1, .width = model.doubles ? 1 : 2, .rows = 2, .warps = 16, .blocks = 1, .unroll = 1, .waves = 4};
}

FusedShape shape_of_diffusion(const Fusion& fusion) {
    const FusedShape usual = single_step_shape(fusion);
    if (usual.warps == 1) return fusion.crosses ? FusedShape{.blocks = 12, .unroll = 1}.completed_by(usual) : usual;
    return (fusion.crosses ? FusedShape{.rows = 4, .warps = 8, .waves = 2}
                           : FusedShape{.rows = 4, .warps = 8, .blocks = 2, .unroll = 2, .waves = 2})
        .completed_by(usual);
}

std::vector<FusedShape> shapes_to_try(const Fusion& fusion) {
    const Model& model = fusion.equations.model;
    const RunSettings& settings = fusion.run.settings;
    if (settings.shape != FusedShape{}) {
        const bool as_strip = model.grid.dimensions() < 3 ? settings.shape.warps <= 1 : settings.shape.warps == 1;
        const FusedShape block{.steps = 1, .width = 1, .rows = 4, .warps = 8, .blocks = 1, .unroll = 1, .waves = 4};
        const FusedShape shape = settings.shape.completed_by(
            as_strip ? strip(fusion, std::clamp(settings.shape.steps, 1, 16), full_width(fusion)) : block);
        if (const std::string fault = fault_of(fusion, shape); !fault.empty())
            settings.shape_origin.reject(fault, "it stands for " + shape.text());
        return {shape};
    }
    std::vector<FusedShape> shapes;
    for (const FusedShape& shape : likely_shapes(fusion))
        if (fault_of(fusion, shape).empty() && std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
    if (shapes.empty()) shapes.push_back(single_step_shape(fusion));
    return shapes;
}

} // namespace sim::gpu
