#include "core/runtime/stages.hpp"

#include <sim/module/kernel.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace sim {

namespace {

void refuse_what_it_lacks(const Equations& equations) {
    const Model& model = equations.model;
    const Supports& supports = model.diffusion.module->supports;
    const auto refuse_if = [&](bool needed, bool supported, std::string_view what) {
        if (needed && !supported)
            model.diffusion.origin.reject(fmt::format("\"{}\" does not support {}", model.diffusion.module->name, what),
                                          "choose another module");
    };
    refuse_if(model.grid.dimensions() > supports.dimensions, false, fmt::format("{} axes", model.grid.dimensions()));
    refuse_if(model.has_land(), supports.land, "land");
    refuse_if(model.grid.domain().periodic != 0, supports.periodic, "periodic axes");
    refuse_if(equations.shape_of(equations.volume) != 0, supports.uneven_cells, "stretched axes or the sphere");
    refuse_if(model.doubles, supports.double_precision, "double precision");
    refuse_if(!model.doubles, supports.single_precision, "single precision");
    for (std::size_t s = 0; s < model.species.size(); ++s)
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            refuse_if(model.graph.depends(model.species[s].diffusivity[axis].id, formula::on_axes),
                      supports.variable_coefficients, "a diffusivity that varies in space");
            for (const SideArrays& side : equations.species[s].sides[axis])
                refuse_if(side.condition > Condition::open, false, "a value, gradient, flux or transfer on a side");
        }
}

} // namespace

Pass pass_for(const Workspace& workspace, int row) {
    const std::vector<int>& axes = workspace.equations.sweep_axes;
    Pass pass = workspace.pass;
    pass.clock = workspace.clock(row);
    pass.mirrored = workspace.equations.paired() && row % 2 == 0;
    pass.sweep_count = static_cast<int>(axes.size());
    if (pass.mirrored)
        std::ranges::reverse_copy(axes, pass.sweep_axes);
    else
        std::ranges::copy(axes, pass.sweep_axes);
    return pass;
}

Stage stage_of(const Workspace& workspace, int row, int place) {
    const Equations& equations = workspace.equations;
    Stage stage{StageKind::local, pass_for(workspace, row), nullptr, {0, 0, 0}};
    Pass& pass = stage.pass;
    const int forward_place =
        pass.mirrored && place < equations.transports() ? equations.transports() - 1 - place : place;
    if (forward_place < pass.sweep_count) {
        stage.kind = StageKind::sweep;
        stage.module = equations.model.advection.module;
        pass.sweep = pass.mirrored ? pass.sweep_count - 1 - forward_place : forward_place;
        stage.reach = stage.reach.with(pass.sweep_axes[pass.sweep], stage.module->radius);
    } else if (forward_place == pass.sweep_count && equations.diffuses) {
        stage.kind = StageKind::diffusion;
        stage.module = equations.model.diffusion.module;
        for (int axis = 0; axis < pass.domain.dimensions; ++axis)
            stage.reach = stage.reach.with(axis, stage.module->radius);
    } else {
        pass.clock.row += pass.local_offset;
    }
    return stage;
}

StageRunner::StageRunner(Workspace& workspace, Reading reading) : workspace_(workspace), reading_(reading) {
    const Model& model = workspace.equations.model;
    if (!workspace.equations.diffuses || !model.diffusion.module->is_kernel_module() || workspace.module_scratch)
        return;
    refuse_what_it_lacks(workspace.equations);
    const Box whole = workspace.layout.domain.box();
    try {
        workspace.module_texture = workspace.device.allocate_texture(whole, model.value_bytes());
    } catch (const std::length_error& error) {
        model.diffusion.origin.reject(
            fmt::format("\"{}\" cannot hold this grid: {}", model.diffusion.module->name, error.what()));
    }
    workspace.module_scratch = workspace.device.allocate(static_cast<std::size_t>(whole.count()) * model.value_bytes());
}

void StageRunner::run(const Stage& stage) const {
    if (stage.kind == StageKind::local) return workspace_.react(stage.pass);
    if (stage.module->is_kernel_module())
        run_kernel_module(stage);
    else
        run_point_module(stage);
    workspace_.flip();
}

void StageRunner::run_point_module(const Stage& stage) const {
    const Kernel& kernel =
        stage.module->kernels[workspace_.equations.model.doubles ? 1 : 0][static_cast<int>(reading_)];
    const Box whole = stage.pass.domain.box();
    workspace_.wrap_state(stage.reach);
    if (!workspace_.device.is_gpu()) return workspace_.device.launch(kernel, &stage.pass, whole);
    for (int s = 0; s < stage.pass.species; ++s) {
        const StagePass arguments{stage.pass, s, workspace_.state(s), workspace_.next_state(s),
                                  workspace_.transport[s]};
        workspace_.device.launch(kernel, &arguments, whole);
    }
}

void StageRunner::run_kernel_module(const Stage& stage) const {
    const Pass& pass = stage.pass;
    KernelStep step{.domain = pass.domain,
                    .texture = workspace_.module_texture.store.handles.texture,
                    .scratch = workspace_.module_scratch.get(),
                    .clock = pass.clock,
                    .inverse_volume = pass.inverse_volume};
    std::ranges::copy(pass.diffusion_keys, step.keys);
    for (int s = 0; s < pass.species; ++s) {
        workspace_.operations.copy(workspace_.state(s), workspace_.module_texture.store, pass.domain.box());
        step.result = workspace_.next_state(s);
        std::ranges::copy(workspace_.transport[s].conductance, step.conductance);
        workspace_.device.launch_own([&](void* stream) {
            step.stream = static_cast<CUstream_st*>(stream);
            stage.module->launch[workspace_.equations.model.doubles ? 1 : 0](step);
        });
    }
}

} // namespace sim
