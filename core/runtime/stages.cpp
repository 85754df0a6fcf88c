#include "core/runtime/stages.hpp"

#include "core/equations/module_probes.hpp"
#include "core/model/registry.hpp"
#include "core/runtime/corrections.hpp"
#include "core/runtime/depth.hpp"
#include "core/runtime/holds.hpp"
#include "core/runtime/layers.hpp"
#include "core/scheme/boundary_conditions/own_flux.hpp"
#include "core/scheme/sorption.hpp"

#include <sim/module/kernel.hpp>

#include <algorithm>

namespace sim {
namespace {

void launch_for_one(const Workspace& workspace, const Kernel& kernel, Pass pass, int species,
                    const Transport& transport, const Store& from, const Store& to, const Box& box) {
    if (workspace.device.is_gpu()) {
        const StagePass arguments{pass, species, from, to, transport};
        return workspace.device.launch(kernel, &arguments, box);
    }
    pass.species = 1;
    pass.from = &from;
    pass.to = &to;
    pass.transport += species;
    workspace.device.launch(kernel, &pass, box);
}

void launch_over_the_region(const Workspace& workspace, const Kernel& kernel, const Pass& pass) {
    for (const Box& box : workspace.active.own()) workspace.device.launch(kernel, &pass, box);
}

void correct(const Workspace& workspace, const Stage& stage, Pass pass, int species, const Store& before,
             const Store& after) {
    if (workspace.model.solves_columns()) pass.domain.dimensions = 2;
    (stage.kind == StageKind::wall_fluxes ? add_wall_fluxes : add_cross_terms)(workspace, pass, species, before, after);
}

/// What a kernel module may ask the core to do for it.
class CoreServices : public KernelServices {
public:
    explicit CoreServices(const Workspace& workspace) : workspace_(workspace) {}

    Device& device() const override { return workspace_.device; }

    void copy(const Store& from, const Store& to) const override {
        workspace_.subdomain.operations.copy(from, to, workspace_.layout.domain.box());
    }

    void share(int first_array, int count) const override { workspace_.scratch.fill_halos(first_array, count); }

    void share_species(int species) const override {
        const int radius = workspace_.equations.radius();
        workspace_.state.fill_halo(species, {radius, radius, radius});
    }

    void diffuse(const KernelStep& step, int from, int to, const ExplicitStep& how) const override {
        if (how.axes > 0) workspace_.scratch.fill_halos(from, 1);
        diffuse_between(step, step.arrays[from], step.arrays[to], how);
    }

    void diffuse_state(const KernelStep& step, const ExplicitStep& how) const override {
        if (how.axes > 0) workspace_.state.fill_halo(step.species, {1, 1, 1});
        diffuse_between(step, workspace_.state.present(step.species), step.result, how);
    }

    void book(const KernelStep& step, const Store& values, unsigned axes) const override {
        book_boundaries(workspace_, step.pass, step.species, values, axes);
    }

private:
    void diffuse_between(const KernelStep& step, const Store& from, const Store& to, const ExplicitStep& how) const {
        if (how.axes == 0) return copy(from, to);
        Pass pass = step.pass;
        pass.books = false;
        pass.share = how.share;
        pass.lead = how.lead;
        pass.domain.dimensions = std::min(how.axes, pass.domain.dimensions);
        const Reading reading = from.handles.texture != 0 ? Reading::texture : Reading::linear;
        launch_for_one(workspace_, kernel_of(workspace_, default_of(ModuleKind::diffusion), reading), pass,
                       step.species, step.transport, from, to, workspace_.layout.domain.box());
        for (const Stage& correction : workspace_.plan.step.diffusion_corrections())
            if (std::ranges::count(correction.species, step.species) > 0)
                correct(workspace_, correction, pass, step.species, from, to);
    }

    const Workspace& workspace_;
};

KernelStep step_for(const Workspace& workspace, const Method& method, const Pass& pass, int species,
                    const CoreServices& services) {
    KernelStep step{.domain = pass.domain,
                    .texture = workspace.scratch.texture().handles.texture,
                    .scratch = workspace.scratch.raw_bytes(),
                    .state = workspace.state.present(species),
                    .result = workspace.state.other(species),
                    .pass = pass,
                    .species = species,
                    .transport = workspace.flows.transport(species),
                    .services = &services};
    std::ranges::copy(method.keys, step.keys);
    std::ranges::copy(method.named_species, step.named);
    for (int n = 0; n < method.module->needs.arrays; ++n) step.arrays[n] = workspace.scratch.array(n);
    return step;
}

void run_kernel_module(const Workspace& workspace, const Stage& stage, const Pass& pass, const StepInterval& steps) {
    const CoreServices services(workspace);
    const Module& module = *stage.module;
    const Method& method = stage.kind == StageKind::advection ? workspace.model.advection : workspace.model.diffusion;
    for (const int s : stage.species) {
        KernelStep step = step_for(workspace, method, pass, s, services);
        step.seconds = steps.step;
        step.explicit_seconds = steps.limit.of_explicit_diffusion;
        if (module.needs.texture) step.state = workspace.scratch.texture();
        if (module.needs.texture) services.copy(workspace.state.present(s), step.state);
        workspace.device.launch_own(module.runtime, [&](void* stream) {
            step.stream = static_cast<CUstream_st*>(stream);
            module.launch[workspace.model.doubles ? 1 : 0](step);
        });
    }
}

void run_module(Workspace& workspace, const Stage& stage, const Pass& pass, const StepInterval& steps,
                Reading reading) {
    if (stage.module->is_kernel_module())
        run_kernel_module(workspace, stage, pass, steps);
    else
        run_point_module(workspace, stage, pass, workspace.flows.transports(), reading);
    workspace.state.flip();
}

// A transfer has its own resistance, and a condition with `into` draws on another species, so those stay linear.
void apply_own_flux(const Workspace& workspace, const Stage& stage, const Pass& pass) {
    for (const int s : stage.species) {
        const Species& species = workspace.model.species[s];
        OwnFluxPass own{pass, s, stage.axis, {}, {}};
        std::ranges::copy((stage.axis >= 0 ? workspace.model.advection : workspace.model.diffusion).named_species,
                          own.named);
        for (unsigned face = 0; face < 12; ++face) {
            const Boundary& side = (face < 6 ? species.sides : species.against_land)[face % 6 / 2][face % 2];
            if (!side.is_closed() && (side.kind == Boundary::Kind::value || side.kind == Boundary::Kind::gradient))
                own.faces[face / 6] |= 1U << face % 6;
        }
        if (stage.axis >= 0 || stage.module->is_coupled() || (own.faces[0] | own.faces[1]) != 0)
            stage.module->apply_own_flux[workspace.model.doubles ? 1 : 0](workspace.device, own);
    }
}

void update_coefficients(Workspace& workspace, const Pass& pass) {
    // A fused pass also reads boundary values in the halo. If they depend on a species, its halo must be filled first.
    if (workspace.equations.coefficients.stores_species())
        workspace.subdomain.halos.exchange(pass.from, pass.species, workspace.layout.full_shape(),
                                           pass.domain.part.margin);
    for (const Box& box : workspace.active.boxes())
        workspace.coefficients.refill(Coefficients::Refresh::each_step, pass.clock, pass.from, box);
}

void update_flow(Workspace& workspace, const Pass& pass, double step) {
    workspace.flows.evaluate(Flows::End::start, pass.clock, workspace.active.boxes());
    workspace.flows.scale_to(Flows::End::start, step, pass.clock);
    if (workspace.flows.throughflow) workspace.flows.throughflow->book(pass, 1);
}

void sum_columns(const Workspace& workspace, Clock clock) {
    workspace.coefficients.refill(Coefficients::Refresh::before_reactions, clock);
}

/// It works in place, unless the state is in textures, which a kernel cannot both read and write.
void react(Workspace& workspace, Pass pass) {
    if (!workspace.state.is_textured()) pass.to = pass.from;
    if (workspace.equations.observes_apart()) pass.statistics = nullptr;
    launch_over_the_region(workspace, workspace.reactions.kernel(), pass);
    if (workspace.state.is_textured()) workspace.state.flip();
}

void react_outside_a_step(Workspace& workspace, Clock clock, LocalParts parts, bool is_a_release) {
    for (const Stage& stage : workspace.plan.step.stages()) {
        const bool is_wanted = stage.kind == StageKind::vertical_mixing ? parts.mixing : parts.reactions;
        if (stage.process != Process::reaction || !is_wanted) continue;
        Pass pass = workspace.arguments();
        pass.clock = clock;
        pass.releasing = is_a_release;
        run_stage(workspace, stage, pass, {}, Reading::linear);
    }
}

} // namespace

const Kernel& kernel_of(const Workspace& workspace, const Module& module, Reading reading) {
    return module.kernels[workspace.model.doubles ? 1 : 0][static_cast<int>(reading)];
}

// On the CPU one launch takes all the species, so that their flow stays in the cache. On a GPU each has its own launch.
void run_point_module(Workspace& workspace, const Stage& stage, const Pass& pass, std::span<const Transport> transports,
                      Reading reading) {
    const Kernel& kernel = kernel_of(workspace, *stage.module, reading);
    workspace.state.fill_halos(stage.reach);
    if (!workspace.device.is_gpu()) return launch_over_the_region(workspace, kernel, pass);
    for (const Box& box : workspace.active.own())
        for (const int s : stage.species)
            launch_for_one(workspace, kernel, pass, s, transports[s], workspace.state.present(s),
                           workspace.state.other(s), box);
}

double stability_now(Workspace& workspace, const Method& method, double time, std::span<const double> on_sides) {
    const CoreServices services(workspace);
    Pass pass = workspace.arguments();
    pass.clock = workspace.clock.at(time);
    double least = method.module->stability;
    for (int s = 0; s < workspace.state.species(); ++s) {
        if (!workspace.model.species[s].mobile) continue;
        const Totals totals = workspace.totals(s);
        if (!totals.all_finite()) return 0;
        const auto own = method.module->stability_now[workspace.model.doubles ? 1 : 0];
        const double found = own != nullptr
                                 ? own(step_for(workspace, method, pass, s, services))
                                 : stability_between(method, totals.least, std::max(totals.most, on_sides[s]));
        least = found > 0 ? std::min(least, found) : 0;
    }
    return -workspace.communicator.max(-least);
}

Pass step_arguments(const Workspace& workspace, int row) {
    const std::vector<int>& axes = workspace.equations.sweep_axes;
    Pass pass = workspace.arguments();
    pass.clock = workspace.clock.row(row);
    pass.statistics = workspace.statistics.table();
    pass.mirrored = workspace.plan.step.is_mirrored(row);
    pass.sweep_count = static_cast<int>(axes.size());
    if (pass.mirrored)
        std::ranges::reverse_copy(axes, pass.sweep_axes);
    else
        std::ranges::copy(axes, pass.sweep_axes);
    return pass;
}

Pass stage_arguments(const Workspace& workspace, const Stage& stage, int row) {
    Pass pass = step_arguments(workspace, row);
    pass.sweep = stage.sweep;
    if (stage.process == Process::reaction) pass.clock.row += pass.local_offset;
    if (stage.corrects_previous) std::swap(pass.from, pass.to); // as the previous stage had them
    return pass;
}

void run_stage(Workspace& workspace, const Stage& stage, const Pass& pass, const StepInterval& steps, Reading reading) {
    switch (stage.kind) {
    case StageKind::coefficients: return update_coefficients(workspace, pass);
    case StageKind::flow: return update_flow(workspace, pass, steps.step);
    case StageKind::outflow_limit: return limit_outflow(workspace, pass);
    case StageKind::vertical_split: return workspace.flows.split_vertical(Flows::End::start);
    case StageKind::vertical_remap: return remap_columns(workspace, pass, workspace.flows.transports());
    case StageKind::level_diffusion: return diffuse_on_levels(workspace, pass);
    case StageKind::sweep:
    case StageKind::advection:
    case StageKind::diffusion: return run_module(workspace, stage, pass, steps, reading);
    case StageKind::balance:
        if (workspace.model.treatment.changes_volumes()) advance_depth(workspace, pass);
        return run_balance(workspace, pass);
    case StageKind::wall_fluxes:
    case StageKind::cross_terms:
        for (const int s : stage.species)
            correct(workspace, stage, pass, s, workspace.state.other(s), workspace.state.present(s));
        return;
    case StageKind::own_flux: return apply_own_flux(workspace, stage, pass);
    case StageKind::nonlinear: return workspace.nonlinear.advance(pass);
    case StageKind::note_held: return note_held_values(workspace, stage);
    case StageKind::restore_held: return restore_held_values(workspace, stage, pass);
    case StageKind::linearise: return workspace.sorption.run(SorptionStep::before_transport, pass);
    case StageKind::equilibrate: return workspace.sorption.run(SorptionStep::after_transport, pass);
    case StageKind::to_totals: return workspace.sorption.run(SorptionStep::before_reactions, pass);
    case StageKind::from_totals: return workspace.sorption.run(SorptionStep::after_reactions, pass);
    case StageKind::column_sums: return sum_columns(workspace, pass.clock);
    case StageKind::local: return react(workspace, pass);
    case StageKind::vertical_mixing: return mix_columns(workspace, pass);
    case StageKind::statistics_before: return workspace.statistics.note_start(pass);
    case StageKind::statistics_after: return workspace.statistics.observe_step(pass);
    case StageKind::later_statistics: return workspace.statistics.follow_latest(pass);
    }
}

void run_stage_by_stage(Workspace& workspace, const StepInterval& steps, int count, Reading reading) {
    for (int row = 0; row < count; ++row)
        for (const Stage& stage : workspace.plan.step.stages_in_row(row))
            run_stage(workspace, stage, stage_arguments(workspace, stage, row), steps, reading);
}

void sweep_aside(const Workspace& workspace, int species, int axis, int row, const Box& box) {
    Pass pass = step_arguments(workspace, row);
    pass.sweep_axes[0] = axis;
    pass.sweep_count = 2; // the last sweep of a step would end in the true volume
    pass.books = false;
    const Reading reading = workspace.state.is_textured() ? Reading::texture : Reading::linear;
    launch_for_one(workspace, kernel_of(workspace, *workspace.model.advection.module, reading), pass, species,
                   workspace.flows.transport(species), workspace.state.present(species), workspace.state.other(species),
                   box);
}

void run_local_stage(Workspace& workspace, Clock clock, LocalParts parts) {
    react_outside_a_step(workspace, clock, parts, false);
}

void open_interval(Workspace& workspace, const StepInterval& steps) {
    if (!workspace.plan.step.is_staggered()) return;
    run_local_stage(workspace, workspace.clock.for_local_stage(steps.start, steps.step / 2, 1 - steps.source_shift));
}

bool release_what_is_due(Workspace& workspace, double now) {
    if (!workspace.sources.switch_on_releases(now)) return false;
    react_outside_a_step(workspace, workspace.clock.at(now), {.mixing = false}, true);
    return true;
}

} // namespace sim
