#include "core/stepping/interventions.hpp"

#include <algorithm>

namespace sim {
namespace {

void set_input(Engine& engine, formula::Id input, double number) {
    Workspace& workspace = engine.workspace();
    workspace.model.graph.set_input(input, number);
    workspace.sources.forget_strengths();
    workspace.coefficients.fill_all(workspace.clock.at(engine.now()));
    engine.controller().note_new_parameter(engine.now());
    engine.integrator().launcher().forget_graphs();
}

} // namespace

void set_parameter(Engine& engine, const Parameter& parameter, double value) {
    const auto take = [&](double number) {
        set_input(engine, parameter.input, number);
        engine.workspace().coefficients.check_medium();
        engine.controller().try_to_plan(engine.now());
    };
    const double before = engine.model().graph.input_value(parameter.input);
    engine.integrator().end_interval();
    try {
        take(parameter.scale * value);
    } catch (const std::runtime_error& error) {
        take(before);
        throw InputError(error.what());
    }
}

void restore_parameter(Engine& engine, const Parameter& parameter, double value) {
    set_input(engine, parameter.input, parameter.scale * value);
}

void note_written(Engine& engine, int species, double least, double most) {
    engine.workspace().ranges.initial[species].merge({.least = least, .most = most});
    engine.workspace().active.note_written();
    engine.controller().note_new_species_values();
}

void note_release(Engine& engine) {
    engine.workspace().statistics.observe(engine.now(), 0, {engine.workspace().layout.domain.box()});
    engine.workspace().active.note_written();
    engine.controller().note_release();
}

void note_fed(Engine& engine, std::size_t field, const FieldRange& range) {
    Workspace& workspace = engine.workspace();
    workspace.forcing.note_fed(field);
    std::ranges::replace_if(
        workspace.ranges.fields, [&](const FieldRange& each) { return each.name == range.name; }, range);
    engine.controller().note_new_field_values();
}

void take_up_fields(Engine& engine, bool plans) {
    if (!engine.controller().has_new_fields()) return;
    engine.integrator().end_interval();
    engine.workspace().refill_from_records(engine.now());
    try {
        engine.controller().take_up_fields(engine.now(), plans);
    } catch (const StepError& error) {
        throw RunError(error.origin.describe("error", error.what(), error.hint));
    }
}

} // namespace sim
