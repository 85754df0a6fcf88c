#include "core/strategies/gpu_fused/fusion.hpp"

#include "core/kernels/gpu/fused/arguments.hpp"
#include "core/model/registry.hpp"

#include <algorithm>
#include <ranges>

namespace sim::gpu {
namespace {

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
        equations.has_cross_terms || equations.is_nonlinear() || !equations.kernel_modules().empty() ||
        model.treatment.changes_volumes())
        return false;
    for (int s = 0; const SpeciesArrays& species : equations.species)
        if (equations.closes(s++) || (species.drifts && model.sweeps_advectively()) || draws_on_a_target(species))
            return false;
    return true;
}

/// Whether the nonlinear stage can join the kernel. An immobile species has no second copy that the overlap of a tile
/// could read, and the tile of a solid must be left with more than its overlap.
bool can_take_nonlinear_terms(const RunPlan& run) {
    constexpr int furthest_in_a_solid = 7;
    const Cell reach = reach_of(run.step.stages());
    return can_go_together(run.equations) && !run.equations.stencils.involves_the_immobile &&
           (run.model.grid.dimensions() < 3 || std::max(reach.x, reach.y) <= furthest_in_a_solid);
}

/// Returns the first unbroken run of stages that can fuse. One kernel serves both orders of a step, so it takes only
/// those that are consecutive in both.
std::vector<Stage> stages_that_fuse(const RunPlan& run) {
    const bool takes_contacts = can_take_contacts(run);
    const auto can_fuse_alone = [&](const Stage& stage) {
        if (stage.kind == StageKind::nonlinear) return can_take_nonlinear_terms(run);
        return stage.can_fuse ||
               (takes_contacts && (stage.kind == StageKind::balance || stage.process == Process::diffusion));
    };
    // The values of held cells are noted in registers, so all the transport must be in the same kernel.
    const bool takes_holds =
        run.equations.isotherms.all.empty() && std::ranges::all_of(run.step.stages(), [&](const Stage& stage) {
            return !stage.moves_species() || can_fuse_alone(stage);
        });
    const auto can_fuse = [&](const Stage& stage) {
        const bool is_of_holds = stage.kind == StageKind::note_held || stage.kind == StageKind::restore_held;
        return is_of_holds ? takes_holds : can_fuse_alone(stage);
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
    const auto is_zero = [&](int term) {
        return std::ranges::all_of(equations.species, [&](const SpeciesArrays& own) { return own.cross[term] < 0; });
    };
    if (equations.model.grid.dimensions() < 3 || !is_zero(0)) return -1;
    return is_zero(1) ? 2 : (is_zero(2) ? 1 : -1);
}

/// Whether a tile that gives up on quick steps can be done again. It cannot once an immobile species has reacted in
/// place.
bool can_redo_a_tile(const Discretisation& equations) {
    const Model& model = equations.model;
    return !equations.chemistry.adaptive() || std::ranges::all_of(model.species, [&](const Species& species) {
        return species.mobile || (model.reaction.module->formulas_only && model.graph.is(species.rate.id, 0));
    });
}

} // namespace

Fusion::Fusion(const RunPlan& of) : Fusion(of, stages_that_fuse(of)) {}

// A pass that holds only the diffusion leaves the earlier state in the other copy, where the wall fluxes find it.
Fusion Fusion::of_diffusion_beside(const Fusion& first) {
    const std::vector<Stage>& all = first.run.step.stages();
    const auto stage = std::ranges::find(all, StageKind::diffusion, &Stage::kind);
    if (stage == all.end() || first.diffuses || stage->module->is_kernel_module()) return {first.run, {}};
    if (stage->module->is_coupled()) return {first.run, {}}; // its own flux needs the halo, which a pass does not fill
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
    if (!together || !holds_transport || !equations.chemistry.is_short() || !can_redo_a_tile(equations))
        std::erase_if(stages, [](const Stage& stage) { return stage.kind == StageKind::local; });

    const auto count = [&](StageKind kind) { return static_cast<int>(std::ranges::count(stages, kind, &Stage::kind)); };
    sweeps = count(StageKind::sweep);
    diffuses = count(StageKind::diffusion) > 0;
    is_nonlinear = count(StageKind::nonlinear) > 0;
    reacts = count(StageKind::local) > 0;
    restores = count(StageKind::restore_held) > 0;
    has_contacts = count(StageKind::balance) + count(StageKind::wall_fluxes) > 0;
}

int Fusion::moved() const { return batch == 1 ? 1 : count_of_mobile(equations); }

bool Fusion::repeats() const {
    return is_whole() && !has_contacts && (!reacts || count_of_mobile(equations) == std::ssize(equations.species));
}

// The diffusion reads its neighbours across the sheet from memory, so no other stage may come before it.
int Fusion::axis_across_sheets() const {
    if (run.model.grid.dimensions() < 3 || (diffuses && sweeps > 0) || is_nonlinear) return -1;
    if (crosses) return axis_without_cross_terms(equations);
    return diffuses || reach(2) == 0 ? 2 : (reach(1) == 0 ? 1 : -1);
}

bool Fusion::shares_launches() const {
    return run.context.launcher != nullptr && is_whole() && !stages.empty() && !crosses &&
           (run.settings.launch == Launch::automatic || run.settings.launch == Launch::async);
}

} // namespace sim::gpu
