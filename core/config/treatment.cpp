// Chooses how the flow is made to keep the volume of the water. docs/flow.md has the table that this follows.
#include "core/base/cell_loops.hpp"
#include "core/config/readers.hpp"
#include "core/formula/evaluator.hpp"

#include <algorithm>

namespace sim {
namespace {

using Handling = FlowTreatment::Kind;
using Depth = FlowTreatment::Depth;
using Layer = Dataset::Layer;

bool is_carried(const Species& species) { return species.mobile && species.is_dissolved; }

/// A map of velocities, rather than a series or the depth that a velocity is worked out from.
bool is_a_current(const Field& field) {
    const std::string& units = field.data->units;
    return !field.data->axes.empty() && (units == "m s-1" || units == "1" || units.empty());
}

std::set<int> fields_of_the_flow(const Model& model) {
    std::set<int> numbers = model.treatment.fields;
    for (const Formula& part : {model.velocity[0], model.velocity[1], model.velocity[2], model.streamfunction})
        if (part) numbers.merge(fields_in(model.graph, part.id));
    return numbers;
}

bool treats_the_flow(const Model& model) {
    return model.treatment.form == FlowTreatment::Form::automatic && std::ranges::any_of(model.species, is_carried);
}

Handling kind_of(const Model& model, Layer& layer) {
    if (model.is_discharge)
        return model.flow && model.treatment.kind != Handling::discharge ? Handling::corrected : Handling::discharge;

    std::set<Layer> named;
    for (const int number : fields_of_the_flow(model))
        if (is_a_current(model.fields[number])) named.insert(model.fields[number].data->layer);
    const bool is_a_map = model.grid.dimensions() == 2 && model.grid.vertical_axis() < 0 && !model.streamfunction;
    if (layer == Layer::unknown && is_a_map && named.size() == 1) layer = *named.begin();

    if (layer == Layer::one_level && !model.streamfunction) return Handling::surface;
    if (layer == Layer::average) return Handling::corrected;
    if (model.grid.dimensions() == 1) return Handling::one_axis;
    return is_a_map && !named.empty() ? Handling::unknown : Handling::corrected;
}

/// Currents that are given through the faces of the cells have none through the coast.
bool may_run_into_steps(const Model& model) {
    const auto is_on_faces = [&](int number) { return model.fields[number].on_faces.has_value(); };
    if (!model.has_land() || model.grid.dimensions() != 2 || model.grid.vertical_axis() >= 0) return false;
    if (model.flow) return model.flow->reduced->has(FlowModel::Quantity::velocity_x);
    return std::ranges::none_of(model.treatment.fields, is_on_faces);
}

/// Whether the flow may hold a tide that no given depth accounts for.
bool may_be_tidal(const Model& model, Layer layer) {
    constexpr double resolves_a_tide = 4 * 3600;
    const auto changes = [&](const Formula& part) { return part && model.graph.depends(part.id, formula::on_time); };
    if (model.density || std::ranges::none_of(model.velocity, changes)) return false;
    if (layer == Layer::average) return true;
    if (model.flow) {
        const std::vector<double>& times = model.flow->whole->times;
        return model.flow->whole->fluid == FlowModel::Fluid::water && model.flow->packages.empty() &&
               times[1] - times[0] <= resolves_a_tide;
    }

    const int z = model.grid.vertical_axis();
    if (z < 0 || std::ranges::find_if(model.species, is_carried)->sides[z][1].passes_fluid()) return false;
    return std::ranges::any_of(model.treatment.fields, [&](int number) {
        const Field& field = model.fields[number];
        return is_a_current(field) && field.times.size() > 1 && field.times[1] - field.times[0] <= resolves_a_tide;
    });
}

/// Errs towards true where the mask needs a device.
bool has_fluid(const Model& model, const Box& box) {
    const std::vector<unsigned char> of_file = model.like_fluid ? model.like_fluid(box) : std::vector<unsigned char>();
    const bool is_known = model.mask && !model.graph.depends(model.mask.id, formula::on_memory);
    Cell cell{};
    formula::Evaluator mask(model.graph, {&model.mask.id, is_known ? 1U : 0U},
                            [&](const formula::Node& leaf) { return model.metrics->value_at(leaf, cell); });
    bool found = false;
    cpu::each_cell(box, [&](Cell at) {
        if (found || (!of_file.empty() && of_file[box.rank(at)] == 0)) return;
        double value = 1;
        cell = at;
        mask.evaluate(0, {&value, 1});
        found = value != 0;
    });
    return found;
}

bool has_an_outlet(const Model& model) {
    const Species& species = *std::ranges::find_if(model.species, is_carried);
    const Box whole = model.grid.domain().whole();
    for (int face = 0; face < 2 * model.grid.dimensions(); ++face) {
        const int axis = face / 2, outermost = face % 2 * (whole.end[axis] - 1);
        const Boundary& side = species.sides[axis][face % 2];
        if (side.kind != Boundary::Kind::periodic && !side.is_closed() &&
            has_fluid(model, whole.with(axis, outermost, outermost + 1)))
            return true;
    }
    return false;
}

/// Whether the wells plainly take out what they put in, at all times.
bool wells_cancel(const Model& model) {
    double sum = 0, size = 0;
    for (const Well& well : model.wells) {
        const bool is_plain =
            model.graph[well.flow.id].is_scalar() && !model.graph.depends(well.flow.id, formula::on_time);
        if (!is_plain || well.start != model.wells[0].start || well.end != model.wells[0].end) return false;
        double flow = 0;
        formula::Evaluator(model.graph, {&well.flow.id, 1}, [&](const formula::Node& leaf) {
            return model.metrics->value_at(leaf, {});
        }).evaluate(0, {&flow, 1});
        sum += flow;
        size += std::abs(flow);
    }
    return std::abs(sum) <= 1e-14 * size;
}

} // namespace

bool is_a_surface_current_along(int axis, const Field& field, const Model& model) {
    const auto is_along = [&](int other) {
        return model.velocity[other] && fields_in(model.graph, model.velocity[other].id)
                                            .contains(static_cast<int>(&field - model.fields.data()));
    };
    Layer layer = model.treatment.layer;
    return axis < 2 && is_a_current(field) && is_along(axis) && !is_along(1 - axis) && treats_the_flow(model) &&
           kind_of(model, layer) == Handling::surface;
}

void choose_treatment(Model& model) {
    FlowTreatment& treatment = model.treatment;
    treatment.fields = fields_of_the_flow(model);
    const bool has_dissolved = treats_the_flow(model);

    const Formula& spreading = model.dispersivity.longitudinal;
    if (!model.graph.is(spreading.id, 0) && !model.velocity[0] && !model.streamfunction &&
        !(has_dissolved && !model.wells.empty()))
        model.warnings.push_back(
            spreading.origin.describe("warning", "diffusion.dispersivity has no effect without a flow"));
    if (model.density && !model.flow && (!model.wells.empty() || treatment.changes_volumes()))
        model.density.origin.reject("cannot stand beside a `flow` source or a thickness that changes");
    if (!has_dissolved) return;

    Layer layer = treatment.layer;
    treatment.kind = kind_of(model, layer);
    treatment.rounds_the_coast = treatment.kind == Handling::surface && may_run_into_steps(model);
    if (!treatment.corrects() || treatment.depth == Depth::given) return;
    if (may_be_tidal(model, layer))
        treatment.depth = Depth::tidal;
    else if ((model.flow && !model.flow->packages.empty()) || (!wells_cancel(model) && !has_an_outlet(model)))
        treatment.depth = Depth::level;
}

} // namespace sim
