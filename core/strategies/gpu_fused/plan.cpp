#include "core/strategies/gpu_fused/plan.hpp"

#include "core/equations/generated_code.hpp"
#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/kernels/gpu/sizes.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace sim::gpu {
namespace {

/// The shape that covers one factor of a product for every species.
int common_shape(const Discretisation& equations, const std::vector<ProductArrays>& products, bool along) {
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

int count_of_mobile(const Discretisation& equations) {
    return static_cast<int>(std::ranges::count(equations.model.species, true, &Species::mobile));
}

int first_mobile(const Discretisation& equations) {
    const std::vector<Species>& species = equations.model.species;
    return static_cast<int>(std::ranges::find(species, true, &Species::mobile) - species.begin());
}

/// Whether one kernel can hold all the species in its registers, and move the mobile ones with one flow.
bool can_go_together(const Discretisation& equations) {
    const int mobile = count_of_mobile(equations);
    return mobile > 0 && std::ssize(equations.species) <= max_batch &&
           mobile <= (equations.model.grid.dimensions() == 3 ? 2 : max_batch) &&
           std::ranges::count(equations.species, equations.species[first_mobile(equations)].flow,
                              &SpeciesArrays::flow) == mobile;
}

/// Whether all the species move, and differ only in the values of their volumes, as retardation makes them do.
bool move_alike(const Discretisation& equations) {
    const SpeciesArrays& first = equations.species[0];
    const auto are_laid_out_alike = [&](const ProductArrays& a, const ProductArrays& b) {
        return equations.shape_of(a.along) == equations.shape_of(b.along) &&
               equations.shape_of(a.rest) == equations.shape_of(b.rest);
    };
    const auto have_equal_volumes_in_a_step = [&](const FlowTerms& a, const FlowTerms& b) {
        const bool is_corrected = (equations.divergence_shape && (a.has_divergence || b.has_divergence)) ||
                                  equations.model.by_continuity || equations.model.solves_columns() ||
                                  equations.model.treatment.changes_volumes();
        return &a == &b || (a.faces == b.faces && !is_corrected);
    };
    return std::ranges::all_of(equations.species, [&](const SpeciesArrays& own) {
        return own.flow >= 0 && first.flow >= 0 && own.conductance == first.conductance && own.cross == first.cross &&
               are_laid_out_alike(own.volume, first.volume) &&
               are_laid_out_alike(own.inverse_volume, first.inverse_volume) &&
               have_equal_volumes_in_a_step(equations.flows[own.flow], equations.flows[first.flow]);
    });
}

/// Whether a flux through some wall takes its mass from another species, whose stock a tile cannot know in its overlap.
bool draws_on_a_target(const SpeciesArrays& species) {
    return std::ranges::any_of(species.wall_fluxes | std::views::join | std::views::join,
                               [](const WallFluxArrays& flux) { return flux.target >= 0 && flux.deposition < 0; });
}

/// Whether the balance stage and the wall fluxes can join the kernel. They must visit listed cells only, and a rank has
/// no lists for its halo. In a solid, a bed would put them into nearly every tile.
bool can_take_contacts(const RunPlan& run) {
    const Discretisation& equations = run.equations;
    const Model& model = run.model;
    if (model.grid.dimensions() == 3 || run.decomposition.axis >= 0 || !can_go_together(equations) ||
        equations.has_cross_terms || !equations.kernel_modules().empty() || model.treatment.changes_volumes())
        return false;
    for (int s = 0; const SpeciesArrays& species : equations.species)
        if (equations.closes(s++) || (species.drifts && model.sweeps_advectively()) || draws_on_a_target(species))
            return false;
    return true;
}

/// Returns the first unbroken run of stages that can fuse. One kernel serves both orders of a step, so it takes only
/// those that are consecutive in both.
std::vector<Stage> stages_that_fuse(const RunPlan& run) {
    const bool takes_contacts = can_take_contacts(run);
    const auto can_fuse = [&](const Stage& stage) {
        return stage.can_fuse ||
               (takes_contacts && (stage.kind == StageKind::balance || stage.process == Process::diffusion));
    };
    const auto run_around = [&](std::span<const Stage> stages, StageKind kind) {
        auto first = std::ranges::find(stages, kind, &Stage::kind);
        while (first != stages.begin() && can_fuse(first[-1])) --first;
        return std::span(first, std::ranges::find_if_not(first, stages.end(), can_fuse));
    };
    const SplitStep& step = run.step;
    const auto first = std::ranges::find_if(step.stages(), can_fuse);
    if (first == step.stages().end()) return {};
    std::vector<Stage> stages;
    for (const Stage& stage : run_around(step.stages(), first->kind))
        if (std::ranges::count(run_around(step.stages(true), first->kind), stage.kind, &Stage::kind) > 0)
            stages.push_back(stage);
    return stages;
}

/// In a solid, returns an axis that none of the cross terms involves, or else -1.
int axis_without_cross_terms(const Discretisation& equations) {
    const auto is_zero = [&](int term) { return cross_shape(equations, term) == shape_zero; };
    if (equations.model.grid.dimensions() < 3 || !is_zero(0)) return -1;
    return is_zero(1) ? 2 : (is_zero(2) ? 1 : -1);
}

/// Whether the local stage leaves every immobile species to a single write. A tile that gives up would repeat it.
bool writes_once_in_place(const Discretisation& equations) {
    const Model& model = equations.model;
    return !equations.chemistry.adaptive() || std::ranges::all_of(model.species, [&](const Species& species) {
        return species.mobile || (model.reaction.module->formulas_only && model.graph.is(species.rate.id, 0));
    });
}

/// Returns the type in core/kernels/gpu/fused/ that runs a stage in one step of a pass.
std::string type_of(const Stage& stage, int step, int sweeps) {
    switch (stage.kind) {
    case StageKind::sweep:
        return fmt::format("SweepStage<Plan, Edges, {}, {}, {}, {}>", step, stage.axis, stage.sweep == 0,
                           stage.sweep == sweeps - 1);
    case StageKind::diffusion: return fmt::format("DiffuseStage<Plan, Edges, {}>", step);
    case StageKind::balance: return "ContactStage<Plan, Edges, true>";
    case StageKind::wall_fluxes: return "ContactStage<Plan, Edges, false>";
    case StageKind::cross_terms: return "CrossStage<Plan, Edges>";
    case StageKind::local: return fmt::format("ReactStage<Plan, Edges, {}>", step);
    default: throw std::logic_error("a stage that can fuse has no type in the fused kernel");
    }
}

} // namespace

Fusion::Fusion(const RunPlan& of) : Fusion(of, stages_that_fuse(of)) {}

// A pass that holds only the diffusion leaves the earlier state in the other copy, where the wall fluxes find it.
Fusion Fusion::of_diffusion_beside(const Fusion& first) {
    const std::vector<Stage>& all = first.run.step.stages();
    const auto stage = std::ranges::find(all, StageKind::diffusion, &Stage::kind);
    if (stage == all.end() || first.diffuses || stage->module->is_kernel_module()) return {first.run, {}};
    if (!first.equations.has_cross_terms) return {first.run, {*stage}};
    // If the cross terms cannot join the diffusion, it is not fused either. Their kernels need its halo across a
    // periodic side, which a pass does not fill.
    const RunPlan& run = first.run;
    std::vector<Stage> both{stage[0], stage[1]};
    both[1].reach = reach_of_cross_terms(run.model.grid.dimensions(), axis_without_cross_terms(run.equations));
    const bool follow_at_once = both[1].kind == StageKind::cross_terms, take_every_axis = !run.model.solves_columns();
    const bool fit_the_halo =
        run.decomposition.axis < 0 || reach_of(both)[run.decomposition.axis] <= run.decomposition.reach;
    return {run, follow_at_once && take_every_axis && fit_the_halo ? both : std::vector<Stage>()};
}

Fusion::Fusion(const RunPlan& of, std::vector<Stage> wanted)
    : run(of), equations(of.equations), stages(std::move(wanted)),
      crosses(std::ranges::count(stages, StageKind::cross_terms, &Stage::kind) > 0) {
    const bool together = !crosses && can_go_together(equations);
    batch = together ? static_cast<int>(equations.species.size()) : 1;

    if (!together && move_alike(equations)) side_by_side = static_cast<int>(equations.species.size());

    // The local stage needs every species in registers, and is worth fusing only if all of the transport is fused too.
    const bool holds_transport = std::ranges::all_of(
        run.step.stages(), [&](const Stage& stage) { return holds(stage) || !stage.moves_species(); });
    if (!together || !holds_transport || !equations.chemistry.is_short() || !writes_once_in_place(equations))
        std::erase_if(stages, [](const Stage& stage) { return stage.kind == StageKind::local; });

    const auto count = [&](StageKind kind) { return static_cast<int>(std::ranges::count(stages, kind, &Stage::kind)); };
    sweeps = count(StageKind::sweep);
    diffuses = count(StageKind::diffusion) > 0;
    reacts = count(StageKind::local) > 0;
    has_contacts = count(StageKind::balance) + count(StageKind::wall_fluxes) > 0;
}

int Fusion::moved() const { return batch == 1 ? 1 : count_of_mobile(equations); }

bool Fusion::repeats() const {
    return is_whole() && !has_contacts && (!reacts || count_of_mobile(equations) == std::ssize(equations.species));
}

// The diffusion reads its neighbours across the sheet from memory, so no other stage may come before it.
int Fusion::axis_across_sheets() const {
    if (run.model.grid.dimensions() < 3 || (diffuses && sweeps > 0)) return -1;
    if (crosses) return axis_without_cross_terms(equations);
    return diffuses || reach(2) == 0 ? 2 : (reach(1) == 0 ? 1 : -1);
}

bool Fusion::shares_launches() const {
    return run.context.launcher != nullptr && is_whole() && !stages.empty() && !crosses &&
           (run.settings.launch == Launch::automatic || run.settings.launch == Launch::async);
}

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
    for (int step = 0; step < shape.steps; ++step)
        for (const Stage& stage : run.step.stages_in_row(mirrored ? step : step + 1))
            if (holds(stage)) text += ",\ngpu::" + type_of(stage, step, sweeps);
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
    text += R"(
struct Plan {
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
    std::string moves;
    for (const Species& species : model.species) moves += batch == 1 || species.mobile ? '1' : '0';
    text += fmt::format("SIM_POINT static constexpr bool moves(int s) {{ return \"{}\"[s] == '1'; }}\n",
                        moves.substr(0, batch));
    define("int", "first_mobile", moves.find('1'));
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
    define("bool", "crosses", crosses);
    define("bool", "advective", sweeps > 0 && model.sweeps_advectively());
    std::array<int, 3> blended{};
    for (int axis = 0; axis < 3; ++axis)
        blended[axis] = equations.flow_timing == FlowTiming::blended && !equations.is_steady_along[axis] ? 1 : 0;
    define_list("blended", blended);
    define("bool", "proportional", equations.flow_is_proportional);
    define("bool", "has_contacts", has_contacts);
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
    const bool has_long_rare_parts = has_contacts || (reacts && equations.chemistry.adaptive());
    return {text, model.reaction.module->code, linked,
            has_long_rare_parts ? registers_of_a_thread(shape.blocks * shape.warps) : 0};
}

} // namespace sim::gpu
