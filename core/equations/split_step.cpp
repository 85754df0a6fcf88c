#include "core/equations/split_step.hpp"

#include "core/equations/module_probes.hpp"

#include <algorithm>

namespace sim {
namespace {

using Stages = std::vector<Stage>;
using Refresh = CoefficientTable::Refresh;

template <class Test> std::vector<int> species_where(const Discretisation& equations, Test test) {
    std::vector<int> numbers;
    for (int s = 0; s < std::ssize(equations.species); ++s)
        if (test(equations.species[s])) numbers.push_back(s);
    return numbers;
}

/// Returns a stage for each axis along which something flows, or one for all if a kernel module does the advection.
Stages advection_stages(const Discretisation& equations, const std::vector<int>& mobile, bool mirrored) {
    const Module* module = equations.model.advection.module;
    std::vector<int> axes = equations.sweep_axes;
    if (!axes.empty() && module->is_kernel_module())
        return {{StageKind::advection, Process::advection, mobile, module}};
    if (mirrored) std::ranges::reverse(axes);
    Stages sweeps;
    const bool is_linear = !has_a_nonlinear_flux(equations.model.advection);
    for (int sweep = 0; const int axis : axes) {
        sweeps.push_back({StageKind::sweep, Process::advection, mobile, module, sweep, axis,
                          Cell{0, 0, 0}.with(axis, module->radius), false, is_linear});
        if (!is_linear)
            sweeps.push_back({StageKind::own_flux, Process::advection, mobile, module, sweep, axis, {}, true});
        ++sweep;
    }
    return sweeps;
}

std::vector<int> mobile_species(const Discretisation& equations) {
    return species_where(equations, [](const SpeciesArrays& own) { return own.flow >= 0; });
}

Stages corrections_of_diffusion(const Discretisation& equations) {
    Stages stages;
    const auto correct = [&](StageKind kind, const std::vector<int>& species) {
        stages.push_back({.kind = kind, .process = Process::diffusion, .species = species, .corrects_previous = true});
    };
    if (equations.has_wall_fluxes)
        correct(StageKind::wall_fluxes, species_where(equations, std::mem_fn(&SpeciesArrays::has_wall_fluxes)));
    if (equations.has_cross_terms) correct(StageKind::cross_terms, mobile_species(equations));
    return stages;
}

/// Returns the module's stage, followed by the corrections that a point module leaves to the core.
Stages diffusion_stages(const Discretisation& equations, const std::vector<int>& mobile) {
    if (!equations.diffuses) return {};
    if (equations.layers.diffuses_on_levels)
        return {
            {.kind = StageKind::level_diffusion, .process = Process::diffusion, .species = mobile, .reach = {1, 1, 0}}};
    const Module* module = equations.model.diffusion.module;
    Stage own{StageKind::diffusion, Process::diffusion, mobile, module};
    for (int axis = 0; axis < equations.model.grid.dimensions(); ++axis)
        own.reach = own.reach.with(axis, module->radius);
    if (module->is_kernel_module()) return {own};

    Stages stages = corrections_of_diffusion(equations);
    if (has_a_nonlinear_flux(equations.model.diffusion))
        stages.push_back({StageKind::own_flux, Process::diffusion, mobile, module, 0, -1, {}, true});
    // The corrections need the state from before the diffusion, which a pass with other stages does not keep.
    own.can_fuse = stages.empty();
    stages.insert(stages.begin(), own);
    return stages;
}

Stages nonlinear_stages(const Discretisation& equations) {
    if (!equations.has_stencils()) return {};
    Stage stage{StageKind::nonlinear, Process::diffusion, equations.stencils.species};
    for (int axis = 0; axis < equations.model.grid.dimensions(); ++axis)
        stage.reach = stage.reach.with(axis, equations.stencils.stages * equations.stencils.reach);
    return {stage};
}

// Vertical mixing follows the sources in the same part of the step. What a source puts into a thin layer is then mixed
// before it is recorded, as if the source stood within the implicit solve.
Stages local_stages(const Discretisation& equations, const std::vector<int>& all) {
    const bool sums_columns = equations.coefficients.refreshes(Refresh::before_reactions);
    const bool observes = !equations.model.output.statistics.empty(), mixes = equations.layers.mixes;
    const bool apart = equations.observes_apart(), sorbs = equations.isotherms.react();
    Stages stages;
    if (apart && observes) stages.push_back({StageKind::statistics_before, Process::reaction});
    if (sums_columns) stages.push_back({StageKind::column_sums, Process::reaction});
    if (sorbs) stages.push_back({StageKind::to_totals, Process::reaction});
    if (equations.reacts_or_has_sources() || (observes && !apart))
        stages.push_back({.kind = StageKind::local,
                          .process = Process::reaction,
                          .species = all,
                          .can_fuse = !sums_columns && !mixes && equations.isotherms.all.empty()});
    if (sorbs) stages.push_back({StageKind::from_totals, Process::reaction});
    if (mixes) stages.push_back({StageKind::vertical_mixing, Process::reaction, all});
    if (apart && observes) stages.push_back({StageKind::statistics_after, Process::reaction});
    if (std::ranges::any_of(equations.model.species,
                            [](const Species& each) { return keeps(each.statistics, Statistic::latest); }))
        stages.push_back({StageKind::later_statistics, Process::reaction});
    return stages;
}

// With A for advection, D for diffusion and R for the local stage, an interval of two steps is
//
//     sequential splitting    Ax Ay Az D R   Ax Ay Az D R
//     Strang splitting        R/2   D Az Ay Ax R   Ax Ay Az D R/2
//
// The balance follows the sweeps in either order, since it completes what they leave.
Stages stages_of_a_step(const Discretisation& equations, bool mirrored) {
    const std::vector<int> all = species_where(equations, [](const SpeciesArrays&) { return true; });
    const std::vector<int> mobile = mobile_species(equations);
    const bool flow_changes = equations.flow_timing == FlowTiming::each_step && !equations.sweep_axes.empty();
    const bool may_dry = std::ranges::any_of(
        equations.flows, [](const FlowTerms& flow) { return flow.lenient_inverse_volume.has_value(); });
    const bool remaps = equations.model.solves_columns() && !equations.sweep_axes.empty();

    Stages step;
    const auto append = [&](const Stages& more) { step.insert(step.end(), more.begin(), more.end()); };
    if (equations.coefficients.refreshes(Refresh::each_step))
        step.push_back({StageKind::coefficients, Process::coefficients});
    if (flow_changes) step.push_back({StageKind::flow, Process::advection});
    if (flow_changes && may_dry) step.push_back({StageKind::outflow_limit, Process::advection});
    if (flow_changes && remaps) step.push_back({StageKind::vertical_split, Process::advection});

    const bool sorbs = !equations.isotherms.all.empty() && (equations.transports() || equations.balances);
    if (sorbs) step.push_back({.kind = StageKind::linearise, .process = Process::coefficients});
    const std::vector<int> held = equations.held_species();
    const auto hold = [&](StageKind kind) {
        if (!held.empty()) step.push_back({kind, Process::coefficients, held});
    };
    hold(StageKind::note_held);
    if (mirrored) append(nonlinear_stages(equations));
    if (mirrored) append(diffusion_stages(equations, mobile));
    if (mirrored) hold(StageKind::restore_held);
    append(advection_stages(equations, mobile, mirrored));
    if (remaps) step.push_back({StageKind::vertical_remap, Process::advection, mobile});
    if (equations.balances) step.push_back({StageKind::balance, Process::advection, all});
    if (!mirrored) hold(StageKind::restore_held);
    if (!mirrored) append(diffusion_stages(equations, mobile));
    if (!mirrored) append(nonlinear_stages(equations));
    if (sorbs) step.push_back({StageKind::equilibrate, Process::coefficients});
    append(local_stages(equations, all));
    return step;
}

} // namespace

Cell reach_of(std::span<const Stage> stages) {
    Cell sum{0, 0, 0};
    for (const Stage& stage : stages) sum = {sum.x + stage.reach.x, sum.y + stage.reach.y, sum.z + stage.reach.z};
    return sum;
}

SplitStep::SplitStep(const Discretisation& equations)
    : forward_(stages_of_a_step(equations, false)), mirrored_(stages_of_a_step(equations, true)),
      diffusion_corrections_(corrections_of_diffusion(equations)),
      is_paired_(equations.model.timing.symmetric && mirrored_ != forward_),
      is_staggered_(equations.model.timing.symmetric && transport_stages() > 0 && equations.changes_locally()) {}

int SplitStep::transport_stages() const {
    return static_cast<int>(std::ranges::count_if(
        forward_, [](const Stage& stage) { return stage.moves_species() && !stage.corrects_previous; }));
}

bool SplitStep::updates_coefficients() const {
    return !forward_.empty() && (forward_[0].kind == StageKind::coefficients || forward_[0].kind == StageKind::flow);
}

} // namespace sim
