#include "core/equations/run_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

void refuse_what_needs_the_whole(const RunPlan& plan, int axis) {
    const Model& model = plan.model;
    constexpr std::string_view hint = "run it without mpirun";
    if (plan.settings.launch == Launch::graph)
        plan.settings.launch_origin.reject(R"("graph" cannot hold the messages between ranks)", R"(use "async")");
    for (const Field& field : model.fields)
        if (field.host) field.origin.reject("is fed by a host program, which a run on several ranks cannot be", hint);
    const bool cuts_columns = axis == model.grid.vertical_axis();
    if (cuts_columns && (model.by_continuity ||
                         std::ranges::any_of(plan.equations.coefficients.arrays(), &CoefficientTable::Stored::summed)))
        model.grid_origin.reject("is one column, which integral_above() and \"continuity\" need on one rank", hint);
    if (cuts_columns && !model.regions.empty())
        model.grid_origin.reject("is one column, which [[regions]] need on one rank", hint);
    for (const Method* method : plan.equations.kernel_modules()) {
        const Module& module = *method->module;
        const bool solves_lines = module.solves_z_alone != nullptr;
        if (!module.supports.ranks || (solves_lines && cuts_columns))
            method->origin.reject(fmt::format("\"{}\" does not support a grid that is cut among ranks", module.name),
                                  "choose another module, or run it without mpirun");
        if (solves_lines && !module.solves_z_alone(method->keys.data()))
            method->origin.reject(
                fmt::format("\"{}\" supports a grid that is cut among ranks only where it solves along z alone",
                            module.name),
                "set it so, choose another module, or run it without mpirun");
    }
}

Decomposition decomposition_for(const RunPlan& plan) {
    const Model& model = plan.model;
    if (plan.context.communicator.is_alone()) return {};
    Decomposition decomposition{model.grid.axis_to_cut()};
    refuse_what_needs_the_whole(plan, decomposition.axis);
    decomposition.reach = std::max(1, reach_of(plan.step.stages())[decomposition.axis]) + model.reach_of_derivatives;
    const Axis& axis = model.grid.axis(decomposition.axis);
    const int units = axis.cells() / decomposition.unit();
    decomposition.most_steps = units / plan.context.communicator.size() * decomposition.unit() / decomposition.reach;
    if (decomposition.most_steps == 0)
        model.grid_origin.reject(
            fmt::format("has {} cells along {}, which are too few for {} ranks", axis.cells(), axis.name(),
                        plan.context.communicator.size()),
            fmt::format("use at most {}", std::max(1, units / ((decomposition.reach + decomposition.unit() - 1) /
                                                               decomposition.unit()))));
    return decomposition;
}

} // namespace

RunPlan::RunPlan(const Config& config, const RunContext& run_context)
    : model(config.model), settings(config.settings), context(run_context), equations(model), step(equations),
      decomposition(decomposition_for(*this)) {}

} // namespace sim
