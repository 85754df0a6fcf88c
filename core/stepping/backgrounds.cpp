#include "core/stepping/backgrounds.hpp"

#include "core/model/sampler.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// Whether a species starts well away from zero in every cell, so that there is no clean water around it.
bool fills_the_grid(const Totals& initial) {
    return initial.least > 0.01 * initial.most || initial.most < 0.01 * initial.least;
}

/// The largest initial magnitudes in the cells that water enters at some time.
Inflows inflows_of(Workspace& workspace, int species, double first_end) {
    const Discretisation& equations = workspace.equations;
    const Model& model = equations.model;
    unsigned sides = 0;
    for (int face = 0; face < 2 * model.grid.dimensions(); ++face)
        if (model.species[species].sides[face / 2][face % 2].kind == Boundary::Kind::open) sides |= 1U << face;

    // If the flow has later records, or is not yet balanced, it may enter through any face that it now crosses.
    const bool is_known =
        equations.flow_timing == FlowTiming::steady ||
        (model.treatment.fields.empty() && (equations.water.flows.empty() || equations.water.is_steady));
    const double end = is_known ? model.timing.end : first_end;
    Inflows inflows;
    for (int n = 0; n < (equations.flow_timing == FlowTiming::steady ? 1 : 12); ++n) {
        const double time = std::lerp(model.timing.start, end, scattered(n));
        workspace.flows.evaluate(Flows::End::start, workspace.clock.at(time), workspace.active.boxes());
        inflows.merge(workspace.communicator.all_reduce(workspace.subdomain.operations.inflows(
            workspace.flows.carrier_of(species, Flows::End::start), workspace.state.present(species),
            workspace.coefficients.geometry(species), sides, !is_known)));
    }
    return inflows;
}

} // namespace

std::vector<std::string> check_backgrounds(Workspace& workspace, double first_end) {
    std::vector<std::string> warnings;
    const Model& model = workspace.model;
    const Discretisation& equations = workspace.equations;
    for (int s = 0; s < std::ssize(model.species) && !equations.sweep_axes.empty(); ++s) {
        const Species& species = model.species[s];
        const Totals& initial = workspace.ranges.initial[s];
        const double peak = std::max(initial.most, -initial.least);
        if (!species.mobile || species.has_background || peak == 0) continue;

        const Inflows inflows = inflows_of(workspace, s, first_end);
        const bool through_sides = inflows.at_sides > (fills_the_grid(initial) ? 0 : peak / 2);
        const bool from_below = equations.species[s].closure == Closure::exchange && inflows.within > 0 &&
                                (fills_the_grid(initial) || (inflows.within > peak / 2 && inflows.mean() > peak / 4));
        if (!through_sides && !from_below) continue;

        const std::string message = fmt::format(
            "the {} that {} carries no {}, and will wash out species.{}.initial",
            model.mechanism_files.empty() && !(model.flow && model.flow->is_air()) ? "water" : "air",
            through_sides ? "flows in through the open sides" : "wells up or seeps in", species.name, species.name);
        const std::string hint = fmt::format("set species.{}.background, to 0 if that is meant", species.name);
        if (species.is_dissolved && model.treatment.form == FlowTreatment::Form::automatic)
            species.initial.origin.fail(message, hint);
        warnings.push_back(species.initial.origin.describe("warning", message, hint));
    }
    return warnings;
}

} // namespace sim
