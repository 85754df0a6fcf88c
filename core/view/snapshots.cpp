#include "core/view/snapshots.hpp"

namespace sim {

LayerHeights present_heights(Engine& engine, const Box& box, void* room) {
    Workspace& workspace = engine.workspace();
    const Store centres{.array = packed_array(room, box, sizeof(double))},
        thickness{.array = packed_array(static_cast<double*>(room) + box.count(), box, sizeof(double))};
    const Clock clock = workspace.clock.at(engine.now());
    workspace.coefficients.fill(workspace.equations.layers.middles, centres, box, clock, true);
    workspace.coefficients.fill(workspace.equations.layers.extents, thickness, box, clock, true);
    return {{centres, true}, {thickness, true}};
}

LayerHeights Snapshots::heights(Engine& engine) {
    const Box whole = engine.workspace().layout.domain.box();
    if (!heights_)
        heights_ = engine.workspace().device.allocate(2 * static_cast<std::size_t>(whole.count()) * sizeof(double));
    return present_heights(engine, whole, heights_.get());
}

TypedStore Snapshots::subject(Engine& engine, int quantity) {
    Workspace& workspace = engine.workspace();
    const Model& model = engine.model();
    if (quantity < engine.config().scene.species) return {workspace.state.present(quantity), model.doubles};

    const Box whole = workspace.layout.domain.box();
    if (!derived_) derived_ = workspace.device.allocate(static_cast<std::size_t>(whole.count()) * sizeof(double));
    const auto number = static_cast<std::size_t>(quantity - engine.config().scene.species);
    if (number >= model.output.formulas.size()) {
        engine.workspace().statistics.pack(number - model.output.formulas.size(), engine.now(), whole, derived_.get());
        return {{.array = packed_array(derived_.get(), whole, sizeof(double))}, true};
    }
    const Store store{.array = packed_array(derived_.get(), whole, model.value_bytes())};
    const Clock clock = workspace.clock.at(engine.now());
    workspace.coefficients.refill(CoefficientTable::Refresh::before_output, clock);
    workspace.coefficients.fill(workspace.equations.output_formulas[number], store, whole, clock);
    return {store, model.doubles};
}

graphics::Picture Snapshots::take(Diagnostics& diagnostics, const graphics::Wish& wish) {
    Engine& engine = diagnostics.engine;
    Workspace& workspace = engine.workspace();
    return {.time = engine.now(),
            .planes = camera_.take(
                workspace.device, workspace.coefficients.geometry(0), wish.panes,
                [&](int quantity) { return subject(engine, quantity); }, [&] { return heights(engine); }),
            .arrows = wish.arrows ? diagnostics.arrows() : std::vector<float>()};
}

} // namespace sim
