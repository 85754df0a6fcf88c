#include "core/strategies/gpu_fused/plan.hpp"

#include "core/equations/generated_code.hpp"
#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/kernels/gpu/sizes.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim::gpu {
namespace {

/// The shape that covers one factor of a product for every species.
int common_shape(const Discretisation& equations, const std::vector<ProductArrays>& products, bool along) {
    const unsigned full = equations.model.grid.full_shape();
    unsigned any = 0, all = full;
    bool ones = true;
    for (const ProductArrays& product : products) {
        const unsigned shape = equations.shape_of(along ? product.along : product.rest);
        any |= shape;
        all &= shape;
        ones &= along ? product.along_is_one : product.rest_is_one;
    }
    const bool is_mixed = ((any ^ all) & (any == full ? full : 1U)) != 0;
    return ones ? shape_unit : static_cast<int>(any) | (is_mixed ? shape_mixed : 0);
}

std::array<int, 3> conductance_shapes(const Discretisation& equations, bool along) {
    std::array<int, 3> shapes{};
    for (int axis = 0; axis < 3; ++axis) {
        std::vector<ProductArrays> products;
        for (const SpeciesArrays& species : equations.species)
            if (species.flow >= 0) products.push_back(species.conductance[axis]);
        shapes[axis] = common_shape(equations, products, along);
    }
    return shapes;
}

/// Every species has the same terms, since they differ only by its pores.
int cross_shape(const Discretisation& equations, int axis) {
    std::vector<ProductArrays> terms;
    for (const SpeciesArrays& species : equations.species)
        if (species.cross[axis] >= 0) terms.push_back({.rest = species.cross[axis]});
    return terms.empty() ? shape_zero : common_shape(equations, terms, false);
}

/// Returns a bit for each axis on which some species has a boundary condition that satisfies `is_such`.
unsigned axes_with(const Discretisation& equations, bool (*is_such)(const BoundaryArrays&)) {
    unsigned axes = 0;
    for (const SpeciesArrays& species : equations.species)
        for (int axis = 0; axis < 3; ++axis)
            for (const BoundaryArrays& side : species.sides[axis]) axes |= is_such(side) ? 1U << axis : 0;
    return axes;
}

std::string linked_method(const Model& model, std::string_view type, const Module& module) {
    return fmt::format("SIM_LINKED_METHOD({}, sim_{}_{}_{}, Model::Real, {});\n", type, kind_name(module.kind),
                       module.name, model.doubles ? "f64" : "f32", module.radius);
}

/// Returns the type in core/kernels/gpu/fused/ that runs a stage in one step of a pass.
std::string type_of(const Stage& stage, int step, int sweeps, int lag_of_held, int substage) {
    switch (stage.kind) {
    case StageKind::note_held: return fmt::format("NoteHeldStage<Plan, Edges, {}>", lag_of_held);
    case StageKind::restore_held: return "RestoreHeldStage<Plan, Edges>";
    case StageKind::sweep:
        return fmt::format("SweepStage<Plan, Edges, {}, {}, {}, {}>", step, stage.axis, stage.sweep == 0,
                           stage.sweep == sweeps - 1);
    case StageKind::diffusion: return fmt::format("DiffuseStage<Plan, Edges, {}>", step);
    case StageKind::balance: return "ContactStage<Plan, Edges, true>";
    case StageKind::wall_fluxes: return "ContactStage<Plan, Edges, false>";
    case StageKind::cross_terms: return "CrossStage<Plan, Edges>";
    case StageKind::nonlinear: return fmt::format("NonlinearStage<Plan, Edges, {}, {}>", step, substage);
    case StageKind::local: return fmt::format("ReactStage<Plan, Edges, {}>", step);
    default: throw std::logic_error("a stage that can fuse has no type in the fused kernel");
    }
}

} // namespace

Cell FusedPlan::tile_size() const {
    const int margin = (pass_reach().x + shape.width - 1) / shape.width * shape.width;
    return {warp_size * shape.width - 2 * margin, shape.warps > 1 ? shape.warps * shape.rows - 2 * pass_reach().y : 1,
            1};
}

bool FusedPlan::has_edges() const {
    const Model& model = equations.model;
    return !std::ranges::all_of(model.grid.axes, &Axis::periodic) || model.has_land() || !model.sources.empty() ||
           has_contacts || model.grid.axis(0).cells() % shape.width != 0;
}

/// Prints the stages of a whole pass as the types of core/kernels/gpu/fused/.
std::string FusedPlan::pipeline(bool mirrored) const {
    std::string text = "template <bool Edges> using Stages = gpu::Pipeline<Plan, Edges";
    for (int step = 0; step < shape.steps; ++step) {
        const std::vector<Stage>& all = run.step.stages_in_row(mirrored ? step : step + 1);
        const Cell until_restored =
            reach_of({all.begin(), std::ranges::find(all, StageKind::restore_held, &Stage::kind)});
        for (const Stage& stage : all)
            for (int n = 0; holds(stage) && n < (stage.kind == StageKind::nonlinear ? equations.stencils.stages : 1);
                 ++n)
                text += ",\ngpu::" + type_of(stage, step, sweeps, until_restored[march_axis()], n);
    }
    return text + ">;\n";
}

Code FusedPlan::code(bool mirrored) const {
    const Model& model = equations.model;
    const int dimensions = model.grid.dimensions();
    std::array<unsigned, 3> flow_shape{};
    for (const int axis : equations.sweep_axes) flow_shape[axis] = sweeps > 0 ? equations.flow_shape[axis] : 0;
    std::vector<ProductArrays> volumes;
    for (const SpeciesArrays& species : equations.species)
        if (species.flow >= 0) volumes.push_back(species.volume);

    std::string text = model_text(equations, "core/kernels/gpu/fused/kernel.cuh", /*gpu=*/true, /*textured=*/false,
                                  /*expects_substeps=*/false) +
                       "\nnamespace sim::generated {\n";
    std::vector<std::string_view> linked;
    const auto link = [&](std::string_view type, const Module& module, bool used) {
        text += used ? linked_method(model, type, module) : fmt::format("struct {};\n", type);
        if (used) linked.push_back(module.code);
    };
    link("Advection", *model.advection.module, sweeps > 0);
    link("Diffusion", *model.diffusion.module, diffuses);
    text += is_nonlinear ? terms_text(model, /*textured=*/false, equations.stencils.code()) : "struct Terms;\n";
    text += R"(
struct Plan {
using Terms = generated::Terms;
using Model = generated::Model;
using Real = Model::Real;
using Advection = generated::Advection;
using Diffusion = generated::Diffusion;
)";
    // A batched kernel copies its arguments. A block selects them by its index, so through a reference they would be
    // loaded again in each iteration of the loop.
    text += fmt::format("using Arguments = const gpu::Fused{};\n", shares_launches() || side_by_side > 1 ? "" : "&");
    const auto define = [&](std::string_view type, std::string_view name, const auto& value) {
        text += fmt::format("static constexpr {} {} = {};\n", type, name, value);
    };
    const auto define_list = [&](std::string_view name, const auto& values) {
        text += fmt::format("static constexpr int {}[] = {{{}}};\n", name, fmt::join(values, ", "));
    };
    define("int", "dimensions", dimensions);
    define("int", "full_shape", (1U << dimensions) - 1);
    define("int", "batch", batch);
    define("int", "moved", moved());
    define("int", "side_by_side", side_by_side);
    text += "SIM_POINT static constexpr bool moves(int s) { return batch == 1 || Model::moves(s); }\n";
    std::string restored(model.species.size(), '0');
    for (const int s : equations.held_species()) restored[s] = '1';
    text += fmt::format("SIM_POINT static constexpr bool restores(int s) {{ return \"{}\"[s] == '1'; }}\n", restored);
    define("int", "first_mobile",
           batch == 1 ? 0 : std::ranges::find(model.species, true, &Species::mobile) - model.species.begin());
    for (const auto& [name, member] : FusedShape::members)
        if (member != &FusedShape::waves) define("int", name, shape.*member);
    define("int", "march", march_axis());
    define("int", "prefetch_distance", prefetch_distance());
    define("int", "radius", equations.radius());
    const Domain domain = model.grid.domain();
    define("unsigned", "periodic", domain.periodic);
    define("int", "cut", run.decomposition.axis);
    define("bool", "ragged", domain.wraps(0) && run.decomposition.axis != 0 && domain.cells.x % shape.width != 0);
    // A late stage reads coefficients as far behind the first layer as the pass reaches.
    define("bool", "long_march",
           domain.cells[march_axis()] > 2 * pass_reach()[march_axis()] + shape.unroll + prefetch_distance() + 1);
    for (int axis = 0; axis < 3; ++axis) define("int", fmt::format("reach_{}", axis), pass_reach()[axis]);
    define("bool", "staggered", run.step.is_staggered());
    define("bool", "reacts", reacts);
    define("bool", "meets_sources", meets_sources());
    define("bool", "crosses", crosses);
    define("bool", "is_nonlinear", is_nonlinear);
    define("bool", "advective", sweeps > 0 && model.sweeps_advectively());
    std::array<int, 3> blended{};
    for (int axis = 0; axis < 3; ++axis)
        blended[axis] = equations.flow_timing == FlowTiming::blended && !equations.is_steady_along[axis] ? 1 : 0;
    define_list("blended", blended);
    define("bool", "proportional", equations.flow_is_proportional);
    define("bool", "has_contacts", has_contacts);
    define("bool", "has_wells", !model.wells.empty());
    define("bool", "closes",
           model.sweeps_advectively() || std::ranges::any_of(equations.species, [](const SpeciesArrays& species) {
               return species.closure != Closure::none;
           }));
    define("bool", "has_edges", has_edges());
    define("unsigned", "advective_sides",
           axes_with(equations, [](const BoundaryArrays& side) { return side.condition >= BoundaryKind::open; }));
    define("unsigned", "diffusive_sides",
           axes_with(equations, [](const BoundaryArrays& side) { return side.condition >= BoundaryKind::fixed; }));
    define("unsigned", "inlets", axes_with(equations, [](const BoundaryArrays& side) { return side.is_inlet; }));
    define("int", "volume_along", common_shape(equations, volumes, true));
    define("int", "volume_rest", common_shape(equations, volumes, false));
    define_list("flow_shape", flow_shape);
    define_list("conductance_along", conductance_shapes(equations, true));
    define_list("conductance_rest", conductance_shapes(equations, false));
    if (crosses) {
        const auto by_axis = [&](auto shape_along) {
            return std::array{shape_along(0), shape_along(1), shape_along(2)};
        };
        const auto of_areas = [&](bool along) {
            return by_axis([&](int axis) { return common_shape(equations, {equations.area[axis]}, along); });
        };
        define_list("area_along", of_areas(true));
        define_list("area_rest", of_areas(false));
        define_list("per_distance_shape",
                    by_axis([&](int axis) { return equations.shape_of(equations.per_distance[axis]); }));
        define_list("cross_shape", by_axis([&](int axis) { return cross_shape(equations, axis); }));
    }
    text += pipeline(mirrored);
    text += fmt::format("}};\n}}\n{}(sim_fused, sim::generated::Plan)\n",
                        shares_launches() ? "SIM_BATCHED_KERNEL" : "SIM_FUSED_KERNEL");
    const bool has_long_rare_parts = has_contacts || adapts();
    return {text, model.reaction.module->code, linked,
            has_long_rare_parts ? registers_of_a_thread(shape.blocks * shape.warps) : 0};
}

} // namespace sim::gpu
