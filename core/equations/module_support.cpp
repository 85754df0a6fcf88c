#include "core/equations/module_support.hpp"

#include "core/equations/module_probes.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

void refuse_what_it_lacks(const Method& method, const Discretisation& equations) {
    const Model& model = equations.model;
    const Supports& supports = method.module->supports;
    const auto refuse_if = [&](bool needed, bool supported, std::string_view what) {
        if (needed && !supported)
            method.origin.reject(fmt::format("\"{}\" does not support {}", method.module->name, what),
                                 "choose another module");
    };
    refuse_if(model.grid.dimensions() > supports.dimensions, false, fmt::format("{} axes", model.grid.dimensions()));
    refuse_if(model.has_land(), supports.land, "land");
    refuse_if(model.grid.domain().periodic != 0, supports.periodic, "periodic axes");
    refuse_if(model.doubles, supports.double_precision, "double precision");
    refuse_if(!model.doubles, supports.single_precision, "single precision");

    // These features need the balance stage, which works only after the core's own sweeps.
    const bool advects = method.module->kind == ModuleKind::advection;
    refuse_if(advects && !model.wells.empty(), false, "wells and tributaries");
    refuse_if(model.solves_columns(), false, "the layers of [flow], whose vertical terms the core takes itself");
    refuse_if(advects && model.treatment.changes_volumes(), false, "a depth that changes");
    refuse_if(!advects && equations.has_cross_terms, supports.cross_terms,
              "the cross terms of a tensor, or of a dispersivity in a flow across the axes");
    for (std::size_t s = 0; s < model.species.size(); ++s) {
        const SpeciesArrays& species = equations.species[s];
        if (!model.species[s].mobile) continue;
        refuse_if(equations.shape_of(species.volume) != 0, supports.uneven_cells,
                  "stretched axes or the sphere, or a medium that varies");
        refuse_if(advects && species.drifts && model.sweeps_advectively(), false, "a drift under the advective form");
        if (advects && species.closure == Closure::exchange)
            method.origin.reject(
                fmt::format("\"{}\" does not support water that sinks or wells up", method.module->name),
                "choose another module, or set advection.form = \"advective\"");
        refuse_if(!advects && species.has_wall_fluxes, supports.conditions,
                  "deposition, `into` or conditions against land");
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            refuse_if(!advects && equations.shape_of(species.conductance[axis]) != 0, supports.variable_coefficients,
                      "a diffusivity that varies in space");
            for (const Species::Sides* sides : {&model.species[s].sides, &model.species[s].against_land})
                for (const Boundary& side : (*sides)[axis])
                    refuse_if(!advects && equations.medium.term(side.deposition).depends(formula::on_species),
                              supports.deposition_by_species, "a deposition that depends on a species");
            for (const BoundaryArrays& side : species.sides[axis])
                refuse_if(side.condition > BoundaryKind::open, supports.conditions,
                          "a value, gradient, flux or transfer on a side");
        }
    }
    refuse_if(advects && equations.balances, false,
              "a flow onto a face with deposition or `into`, or with a condition against land");
}

// The error control does not measure the error of advection, so something else must limit the step.
void require_a_step(const Discretisation& equations) {
    const Model& model = equations.model;
    if (model.timing.step || equations.sweep_axes.empty() || model.advection.module->stability < infinity) return;
    for (const Species& species : model.species)
        for (int axis = 0; species.mobile && axis < explicit_axes(model); ++axis)
            if (!equations.medium.conductivity(species, axis).is(0)) return;
    model.timing.step_origin.reject(
        fmt::format("is required, since \"{}\" is stable at any step", model.advection.module->name),
        "give one that is short beside the changes you want to see");
}

bool solves_z_alone(const Method& diffusion) {
    return diffusion.module->solves_z_alone != nullptr && diffusion.module->solves_z_alone(diffusion.keys.data());
}

} // namespace

int explicit_axes(const Model& model) {
    if (model.diffusion.module->stability < infinity) return model.grid.dimensions();
    return solves_z_alone(model.diffusion) ? model.grid.dimensions() - 1 : 0;
}

void refuse_what_modules_lack(const Discretisation& equations) {
    const Model& model = equations.model;
    for (const Method* method : equations.kernel_modules()) refuse_what_it_lacks(*method, equations);
    for (const Method* method : equations.nonlinear_modules())
        if (has_a_nonlinear_flux(*method) &&
            (model.solves_columns() || model.treatment.changes_volumes() || !equations.isotherms.all.empty()))
            method->origin.reject(fmt::format(
                "\"{}\" is not linear, and so does not support the layers of [flow], a depth that changes or `sorbed`",
                method->module->name));
    if (equations.layers.diffuses_on_levels && model.diffusion.module->name != default_module(ModuleKind::diffusion))
        model.diffusion.origin.reject(
            fmt::format("\"{}\" would diffuse along the sloping layers of [flow], and so across the depths",
                        model.diffusion.module->name),
            "leave it out");
    if (solves_z_alone(model.diffusion) && model.grid.vertical_axis() < 0)
        model.diffusion.origin.reject(
            fmt::format("\"{}\" is set to solve along z alone, which the grid lacks", model.diffusion.module->name));
    require_a_step(equations);
}

} // namespace sim
