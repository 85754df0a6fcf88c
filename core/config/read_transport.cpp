// The medium, [advection] and [diffusion].
#include "core/config/readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sim {
namespace {

using formula::changing;

void read_flow(const Entry& flow, Model& model, Values& values) {
    if (flow.name() == "streamfunction") {
        if (model.grid.axis_towards(Direction::north) != 1) flow.name_origin().reject("needs both horizontal axes");
        model.streamfunction = values.formula(flow, measures::area_per_time(), formula::on_species);
        return;
    }
    model.is_discharge = flow.name() == "discharge";
    const Measure measure = model.is_discharge ? measures::volume_per_time() : measures::velocity();
    for (int axis = 0; const Entry& item : per_axis(flow, false, model)) {
        if (item.is_word("continuity")) {
            if (axis != model.grid.vertical_axis())
                item.origin().reject("cannot be \"continuity\", which gives the flow along z alone");
            if (model.grid.axis(axis).periodic) item.origin().reject("cannot be \"continuity\", since z is periodic");
            model.by_continuity = true;
        }
        if (item.is_word("continuity"))
            model.velocity[axis++] = {model.graph.constant(0), item.origin()};
        else
            model.velocity[axis++] = model.is_discharge ? values.formula(item, measure, formula::on_species)
                                                        : values.coefficient(item, measure);
    }
}

} // namespace

std::vector<Entry> per_axis(const Entry& entry, bool shared, const Model& model) {
    const Grid& grid = model.grid;
    if (!entry || (!entry.is_list() && (shared || grid.dimensions() == 1))) return {grid.axes.size(), entry};
    if (entry.is_list() && entry.items().size() == grid.axes.size()) return entry.items();
    std::vector<std::string> names;
    for (const Axis& axis : grid.axes) names.push_back(axis.name());
    entry.origin().reject(fmt::format("needs a list with one value for each axis: [{}]", fmt::join(names, ", ")),
                          model.flow && grid.dimensions() == 2
                              ? "this run has a single layer; `sim inspect` on the flow's file says what it holds"
                              : "");
}

void read_medium(const Entry& grid, Model& model, Values& values) {
    if (grid["mask"]) model.mask = values.formula(grid["mask"], measures::any(), changing);
    model.porosity = values.formula_or(1, grid["porosity"], measures::number(), changing);

    if (const Entry density = grid["density"]) {
        const Species in_air{.name = "the air", .units = "kg/m3"};
        model.density = values.formula(density, measures::concentration(in_air), changing);
    }

    const Entry breadth = grid.one_of({"thickness", "cross_section"}, false);
    const bool is_area = breadth.name() == "cross_section";
    if (const int dimensions = model.grid.dimensions(); breadth && dimensions != (is_area ? 1 : 2))
        breadth.name_origin().reject(
            fmt::format("is for a grid of {}, and this one has {}", is_area ? "one axis" : "two axes", dimensions),
            dimensions == 3 ? "shape the bed with `mask`" : (is_area ? "use `thickness`" : "use `cross_section`"));
    model.states_breadth = static_cast<bool>(breadth);
    model.breadth = values.formula_or(1, breadth, is_area ? measures::area() : measures::length(), formula::on_species);
    if (model.graph.depends(model.breadth.id, formula::on_time))
        model.treatment.depth = FlowTreatment::Depth::given;
    else
        values.settle(model.breadth);
}

void read_advection(const Entry& advection, Model& model, Values& values) {
    model.advection = read_method(advection, ModuleKind::advection, model, values);
    if (const Entry form = advection["form"])
        model.treatment.form = static_cast<FlowTreatment::Form>(1 + form.choice({"flux", "advective"}));
    if (const Entry layer = advection["layer"]) {
        model.treatment.layer = static_cast<Dataset::Layer>(1 + layer.choice({"surface", "average"}));
        if (model.grid.vertical_axis() >= 0) layer.name_origin().reject("is for a grid without z");
    }
    if (const Entry flow = advection.one_of({"velocity", "streamfunction", "discharge"}, false))
        read_flow(flow, model, values);
}

void read_diffusion(const Entry& diffusion, Model& model, Values& values) {
    model.diffusion = read_method(diffusion, ModuleKind::diffusion, model, values);
    const Entry given = diffusion["dispersivity"];
    if (given && !given.is_table())
        given.origin().reject("must be a table", "write { longitudinal = 10, transverse = 1 }");
    given.check_keys("diffusion.dispersivity");
    const auto read = [&](std::string_view name) {
        return values.formula_or(0, given[name], measures::length(), formula::on_species);
    };
    model.dispersivity = {read("longitudinal"), read("transverse"), read("vertical")};
    if (given && model.solves_columns())
        given.name_origin().reject("is for groundwater, or for a flow of one layer", "give a diffusivity");
    if (given && model.by_continuity)
        given.name_origin().reject("cannot follow a vertical flow from \"continuity\"",
                                   "give that flow as a formula, or the mixing as a diffusivity");
}

} // namespace sim
