#include "core/gpu/fused/plan.hpp"

#include "core/gpu/fused/arguments.hpp"
#include "core/gpu/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim::gpu {
namespace {

/// The shape that covers one factor of a product for every species.
int common_shape(const Equations& equations, const std::vector<ProductArrays>& products, bool along) {
    unsigned any = 0, all = 1;
    bool ones = true;
    for (const ProductArrays& product : products) {
        const unsigned shape = equations.shape_of(along ? product.along : product.rest);
        any |= shape;
        all &= shape;
        ones &= along ? product.along_is_one : product.rest_is_one;
    }
    return ones ? shape_unit : static_cast<int>(any) | ((any & 1U) != all ? shape_mixed : 0);
}

std::array<int, 3> conductance_shapes(const Equations& equations, bool along) {
    std::array<int, 3> shapes{};
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<ProductArrays> products;
        for (const SpeciesArrays& species : equations.species) products.push_back(species.conductance[axis]);
        shapes[axis] = common_shape(equations, products, along);
    }
    return shapes;
}

/// The axes on which some species has a side with at least this condition.
unsigned axes_with(const Equations& equations, Condition least) {
    unsigned axes = 0;
    for (const SpeciesArrays& species : equations.species)
        for (int axis = 0; axis < 3; ++axis)
            for (const SideArrays& side : species.sides[axis]) axes |= side.condition >= least ? 1U << axis : 0;
    return axes;
}

std::string linked_method(const Model& model, std::string_view type, std::string_view kind, const Module& module) {
    return fmt::format("SIM_LINKED_METHOD({}, sim_{}_{}_{}, Model::Real, {});\n", type, kind, module.name,
                       model.doubles ? "f64" : "f32", module.radius);
}

} // namespace

FusedPlan::FusedPlan(const Equations& of) : equations(of) {
    const Model& model = equations.model;
    const bool solid = model.grid.dimensions() == 3;
    const auto species = static_cast<int>(model.species.size());
    const bool adaptive = equations.reacts && model.integrator == Integrator::automatic;
    const bool together = species <= (solid ? 2 : max_batch) && equations.flows.size() == 1;
    batch = together ? species : 1;
    // Long rates and their integrators would be repeated for every cell of a patch.
    reacts = equations.has_local_stage() && together && equations.recipes.rates_length() <= (adaptive ? 40 : 150) &&
             !(solid && adaptive);

    width = model.doubles ? 2 : 4;
    if (solid || (reacts && adaptive)) width /= 2;
    if (solid) {
        rows = 2;
        warps = 16;
    }
    resident_blocks = solid ? 1 : (batch == 1 ? 16 : 8);
}

Cell FusedPlan::reach() const { return {equations.reach(0), equations.reach(1), equations.reach(2)}; }

// Along the march, a late stage reads coefficients as far behind the first layer as the pass reaches.
Cell FusedPlan::halo() const {
    const int dimensions = equations.model.grid.dimensions();
    Cell halo{reach().x + 1, dimensions == 3 ? reach().y + rows : 0, 0};
    return dimensions == 1 ? halo : halo.with(march_axis(), 2 * reach()[march_axis()] + 2);
}

Cell FusedPlan::tile_size() const {
    const int margin = (reach().x + width - 1) / width * width;
    return {warp_size * width - 2 * margin, march_axis() == 2 ? warps * rows - 2 * reach().y : 1, 1};
}

bool FusedPlan::has_edges() const {
    const Model& model = equations.model;
    return !std::ranges::all_of(model.grid.axes, &Axis::periodic) || model.has_land() || !model.sources.empty() ||
           model.grid.axis(0).cells() % width != 0;
}

Code FusedPlan::code(bool mirrored) const {
    const Model& model = equations.model;
    const int dimensions = model.grid.dimensions();
    std::array<int, 3> sweep_axes{};
    std::array<unsigned, 3> flow_shape{};
    std::ranges::copy(equations.sweep_axes, sweep_axes.begin());
    for (const int axis : equations.sweep_axes) flow_shape[axis] = equations.flow_shape[axis];

    std::string text = equations.model_text("core/gpu/fused/kernel.cuh", false) + "\nnamespace sim::generated {\n";
    text += linked_method(model, "Advection", "advection", *model.advection.module);
    text += linked_method(model, "Diffusion", "diffusion", *model.diffusion.module);
    text += R"(
struct Plan {
using Model = generated::Model;
using Real = Model::Real;
using Advection = generated::Advection;
using Diffusion = generated::Diffusion;
)";
    const auto define = [&](std::string_view type, std::string_view name, const auto& value) {
        text += fmt::format("static constexpr {} {} = {};\n", type, name, value);
    };
    const auto define_list = [&](std::string_view name, const auto& values) {
        text += fmt::format("static constexpr int {}[] = {{{}}};\n", name, fmt::join(values, ", "));
    };
    define("int", "dimensions", dimensions);
    define("int", "full_shape", (1U << dimensions) - 1);
    define("int", "batch", batch);
    define("int", "width", width);
    define("int", "rows", rows);
    define("int", "warps", warps);
    define("int", "resident_blocks", resident_blocks);
    define("int", "unroll", unroll);
    define("int", "steps", 1);
    define("int", "stages_per_step", stages());
    define("int", "sweeps", equations.sweep_axes.size());
    for (int axis = 0; axis < 3; ++axis) define("int", fmt::format("reach_{}", axis), reach()[axis]);
    define("bool", "mirrored", mirrored);
    define("bool", "paired", equations.paired());
    define("bool", "diffuses", equations.diffuses);
    define("bool", "reacts", reacts);
    define("bool", "advective", model.advective);
    define("bool", "blended", equations.flow_timing == FlowTiming::blended);
    define("bool", "has_edges", has_edges());
    define("unsigned", "advective_sides", axes_with(equations, Condition::open));
    define("unsigned", "diffusive_sides", axes_with(equations, Condition::fixed));
    define("int", "volume_along", common_shape(equations, {equations.volume}, true));
    define("int", "volume_rest", common_shape(equations, {equations.volume}, false));
    define_list("sweep_axes", sweep_axes);
    define_list("flow_shape", flow_shape);
    define_list("conductance_along", conductance_shapes(equations, true));
    define_list("conductance_rest", conductance_shapes(equations, false));
    text += "};\n}\nSIM_FUSED_KERNEL(sim_fused, sim::generated::Plan)\n";
    return {text, model.reaction.module->code, {model.advection.module->code, model.diffusion.module->code}};
}

} // namespace sim::gpu
