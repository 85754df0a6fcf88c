#include "core/stepping/lost_changes.hpp"

#include "core/stepping/scales.hpp"
#include "core/stepping/time_step_controller.hpp"

#include <fmt/format.h>

namespace sim {

namespace {

const Formula& diffusivity_of(const Model& model, const Species& species, int axis) {
    const Formula& nonlinear = species.nonlinear.diffusivity[axis][axis];
    return nonlinear && !model.graph.depends(nonlinear.id, formula::on_neighbours) ? nonlinear
                                                                                   : species.diffusivity[axis];
}

/// Estimates the change per second that a Neumann condition makes in the cells that its flux reaches during the run.
double change_from_sides(const Workspace& workspace, std::span<const double> scales, const Species& species) {
    const Model& model = workspace.model;
    const auto size = [&](const Formula& formula) { return size_of(workspace, formula, scales); };
    double most = 0;
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
        const double cell = size({model.cell_length(axis)}), mixing = size(diffusivity_of(model, species, axis));
        const double reach = std::clamp(std::sqrt(mixing * (model.timing.end - model.timing.start)), cell,
                                        cell * model.grid.axis(axis).cells());
        for (const Boundary& side : species.sides[axis]) {
            if (side.kind == Boundary::Kind::flux) most = std::max(most, size(side.value) / reach);
            if (side.kind == Boundary::Kind::gradient) most = std::max(most, mixing * size(side.value) / reach);
        }
    }
    return most;
}

} // namespace

// A change of less than 25 ulps may be rounded by 2% or more, and in the same direction step after step.
void refuse_lost_changes(const Workspace& workspace, const TimeStepController& controller) {
    constexpr double last_bit = 0x1p-23;
    const Model& model = workspace.model;
    if (model.doubles) return;
    const StepInterval& interval = controller.first_interval();
    const std::span<const double> scales = controller.scales();
    const double duration = model.timing.end - model.timing.start;
    const double step =
        std::min(controller.stability().bounded_step(interval.limit), model.output.every.value_or(duration));
    const std::vector<double> from_sources = gains_from_sources(workspace, scales).first;

    for (std::size_t s = 0; const Species& species : model.species) {
        const Totals& initial = workspace.ranges.initial[s];
        const double reacting = size_of(workspace, species.rate, scales);
        double mixing = 0;
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            const double length = size_of(workspace, {model.cell_length(axis)}, {});
            mixing += (initial.most - initial.least) *
                      size_of(workspace, diffusivity_of(model, species, axis), scales) / (length * length);
        }
        // A species that is not carried away from its source grows throughout the run.
        const bool stays = interval.limit.step > duration;
        const double size = std::max(scales[s], stays ? from_sources[s] * duration : 0);
        // If the initial state is nearly uniform, the signal is the small departure from it, so a smaller loss matters.
        const bool is_level = initial.most != 0 && initial.most - initial.least < 0.01 * std::abs(initial.most);
        const double noticed = is_level ? 1e-5 : 2e-4;
        for (const double rate : {reacting, from_sources[s], mixing, change_from_sides(workspace, scales, species)}) {
            const double change = rate * step / size;
            if (change < 25 * last_bit && std::min(change, last_bit / 2) * duration / step > noticed)
                model.precision_origin.reject(
                    fmt::format(
                        "is \"single\", which would lose a slow change of {}: a step of {:.3g} s changes it by {:.1g} of its value",
                        species.name, step, change),
                    R"(set precision = "double", or take a longer time.step)");
        }
        ++s;
    }
}

void stop_at_lost_changes(const Model& model, std::span<const Budget> budgets) {
    for (const Budget& budget : budgets) {
        const double booked = budget.inflow + budget.outflow + budget.upwelling + budget.sinking +
                              std::abs(budget.sources) + std::abs(budget.reaction);
        const double lost = std::abs(budget.residual());
        if (!model.doubles && lost > 0.05 * booked && booked > 1e-4 * std::abs(budget.initial) &&
            lost > 1e-4 * std::abs(budget.mass) && lost < 2 * booked)
            throw RunError(fmt::format(
                "error: single precision has rounded away {:.0f}% of the change of {}\n    set run.precision = \"double\"",
                100 * std::min(lost / booked, 1.0), budget.species));
    }
}

} // namespace sim
