// [flow].
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/config/flow_fields.hpp"
#include "core/config/maps.hpp"
#include "core/config/quantity.hpp"
#include "core/config/readers.hpp"
#include "core/flow_models/one_layer.hpp"
#include "core/flow_models/shared_flow.hpp"
#include "core/flow_models/snapshot.hpp"
#include "core/formula/symbol.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

using formula::Symbol;

double resolution_in_metres(const Entry& resolution) {
    if (!resolution) return 0;
    const std::optional<Quantity> quantity = resolution.is_text() ? Quantity::split(resolution.text()) : std::nullopt;
    const double metres =
        quantity ? quantity->measured_as(measures::length(), resolution.origin()) : resolution.as_number().value_or(0);
    if (!(metres > 0 && metres < infinity)) resolution.origin().reject("must be a length, such as \"100 m\"");
    return metres;
}

void refuse_a_second_grid(const Entry& root, const ModelFlow& flow) {
    const auto refuse = [](const Entry& entry, std::string_view hint) {
        if (entry) entry.name_origin().reject("cannot stand beside [flow]", hint);
    };
    const Entry grid = root["grid"], advection = root["advection"];
    for (const char* key : {"x", "y", "z", "lon", "lat", "like", "cross_section", "density"})
        refuse(grid[key], "the flow model brings the grid; change that with `crop` and `refine`");
    for (const char* key : {"velocity", "streamfunction", "discharge", "layer"})
        refuse(advection[key], "choose the flow's layers with flow.layers, and add to it with a species' `drift`");
    if (!flow.is_one_level()) {
        refuse(grid["thickness"], R"(the flow model brings the depth; it is for flow.layers = "surface")");
        refuse(advection["form"], "the flow model's transports keep both the mass and the concentration");
    }
    if (grid["resolution"] && flow.whole->resolution == 0)
        grid["resolution"].name_origin().reject("is for an unstructured mesh", "use `refine` for finer cells");
    if (flow.is_groundwater() && !grid["porosity"])
        flow.origin.reject("is a groundwater model, whose files hold no porosity",
                           "add it, as in porosity = 0.25 under [grid]");
    if (!flow.is_groundwater()) refuse(grid["porosity"], "it is for groundwater");
}

void choose_layers(const Entry& layers, ModelFlow& flow) {
    const int choice = layers.choice({"all", "surface", "average"});
    flow.reduced = flow.whole;
    if (flow.is_one_level()) {
        if (choice == 2) layers.origin().reject("cannot be \"average\", since the files hold only one level");
    } else if (choice == 1) {
        if (flow.is_groundwater()) layers.origin().reject("cannot be \"surface\" for groundwater");
        flow.reduced = surface_layer_of(flow.whole);
    } else if (choice == 2 && flow.has_layers()) {
        if (flow.whole->column == FlowModel::Column::open_top)
            layers.origin().reject("cannot be \"average\", since the files lack the top of the atmosphere");
        flow.reduced = depth_average_of(flow.whole);
    }
}

/// Returns the cells of the grid that lie within some cells of the model.
std::vector<Cell> refined_cells(std::vector<Cell> cells, const ModelFlow& flow) {
    const auto in_storage = [](Cell at) { return std::tuple(at.z, at.y, at.x); };
    std::ranges::sort(cells, {}, in_storage);
    cells.erase(std::ranges::unique(cells).begin(), cells.end());
    std::vector<Cell> refined;
    for (const Cell at : cells) {
        if (!flow.window.holds(at)) continue;
        const Cell first{(at.x - flow.window.begin.x) * flow.refinement, (at.y - flow.window.begin.y) * flow.refinement,
                         at.z};
        cpu::each_cell({first, {first.x + flow.refinement, first.y + flow.refinement, at.z + 1}},
                       [&](Cell part) { refined.push_back(part); });
    }
    return refined;
}

} // namespace

void open_flow(const Entry& root, Model& model) {
    const Entry table = root["flow"], grid = root["grid"];
    if (!table) {
        if (grid["resolution"]) grid["resolution"].name_origin().reject("needs [flow] with an unstructured mesh");
        return;
    }
    table.check_keys("flow");
    const Entry file = table.required("file");
    const Field about{.origin = file.origin(), .files = files_of(file, model)};
    ModelFlow& flow = *(model.flow = std::make_unique<ModelFlow>(ModelFlow{file.origin()}));
    with_file_of(about, [&] {
        const Stopwatch opening;
        const std::shared_ptr<SharedFlow> shared = SharedFlow::open(
            about.files, {table["time_units"].text_or(""), table["velocity_units"].text_or(""),
                          grid["crs"] ? read_crs(grid["crs"]) : nullptr, resolution_in_metres(grid["resolution"])});
        if (!shared)
            throw DataError("it is not the output of a flow model that sim knows",
                            fmt::format("those are {}; other currents go under [fields]", known_flow_models()));
        flow.whole = shared;
        flow.files = shared->files;
        flow.opening_seconds = opening.seconds();
    });
    choose_layers(table["layers"], flow);
    with_file_of(about, [&] {
        if (!is_a_filling_snapshot(*flow.reduced)) return;
        model.treatment.kind = FlowTreatment::Kind::discharge;
        if (flow.has_layers()) flow.reduced = with_the_flow_between_layers(flow.reduced);
    });
    refuse_a_second_grid(root, flow);
}

void take_the_flow(const Entry& table, Model& model, Values& values) {
    ModelFlow& flow = *model.flow;
    if (table["period"]) flow.period = values.positive(table["period"], measures::time());
    formula::Graph& graph = model.graph;
    const auto given = [&](formula::Id id) { return values.own({id, flow.origin}); };
    if (flow.reduced->curvilinear)
        for (const formula::Id stretch : model.tables.stretch) given(stretch);
    if (flow.is_one_level()) {
        model.treatment.layer = Dataset::Layer::one_level;
        model.velocity = {given(flow.faces[0]), given(flow.faces[1])};
        return;
    }

    model.is_discharge = model.states_breadth = true;
    const formula::Id share = graph.input(1.0 / flow.refinement);
    for (const int axis : {0, 1}) model.velocity[axis] = given(graph.multiply(share, flow.faces[axis]));
    if (flow.has_layers()) {
        model.by_continuity = flow.faces[2] < 0;
        model.velocity[2] = given(model.by_continuity ? graph.constant(0)
                                                      : graph.multiply(graph.multiply(share, share), flow.faces[2]));
        given(flow.heights.now);
    }

    Symbol content{graph, flow.is_air() ? flow.mass : flow.thickness.now};
    if (flow.storage >= 0)
        content =
            Symbol{graph, flow.thickness.at_start} + Symbol{graph, flow.storage} / Symbol{graph, model.porosity.id};
    model.breadth = given(content.id());
    if (flow.is_air()) model.density = given(flow.density);
    if (content.depends(formula::on_time)) model.treatment.depth = FlowTreatment::Depth::given;
}

// A package is a well in each of its cells. What it brings and what it takes are apart, since a cell may have both.
void read_packages(const Entry& table, Model& model, Values& values) {
    const ModelFlow& flow = *model.flow;
    const auto packages = std::span(flow.reduced->packages).first(flow.packages.size());
    std::vector<std::string> names;
    for (const FlowModel::Package& package : packages) names.push_back(package.name);
    const std::size_t first_line = model.packages.size();
    for (std::string name : names) {
        std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
        while (std::ranges::count(model.packages, name) > 0) name += '_';
        model.packages.push_back(name);
    }
    std::vector<Entry> given(packages.size());
    for (const Entry& entry : table["concentration"].members()) {
        const auto found = std::ranges::find(names, lower_case(entry.name()), lower_case);
        if (found == names.end())
            entry.name_origin().reject("is no source of water in the flow's files",
                                       names.empty() ? "they have none" : suggest_or_list(entry.name(), names));
        given[found - names.begin()] = entry;
    }
    for (std::size_t n = 0; n < packages.size(); ++n)
        for (const bool taken : {false, true}) {
            if (!(taken ? packages[n].takes : packages[n].brings)) continue;
            Well well{{.start = model.timing.start, .end = infinity}};
            well.is_a_package = true;
            well.line = static_cast<int>(first_line + n);
            well.cells = refined_cells(packages[n].cells, flow);
            well.concentration = concentrations_brought(given[n], model, values);
            const double share = (taken ? -1.0 : 1.0) / flow.refinement / flow.refinement;
            Symbol water =
                Symbol{model.graph, model.graph.input(share)} * Symbol{model.graph, flow.packages[n][taken ? 1 : 0]};
            if (flow.is_one_level()) water = water * Symbol{model.graph, model.breadth.id};
            well.flow = {water.id(), flow.origin};
            if (well.cells.empty()) continue;
            values.own(well.flow);
            model.wells.push_back(std::move(well));
        }
}

void add_output_of_the_flow(Model& model) {
    const ModelFlow& flow = *model.flow;
    std::vector<OutputFormula>& formulas = model.output.formulas;
    if (model.grids_in_a_record() == 0) return;
    if (flow.counts_mass() && std::ranges::count(formulas, "air_density", &OutputFormula::name) == 0)
        formulas.push_back({"air_density", "kg m-3", "density of the air", model.density});
    if (flow.has_layers())
        formulas.push_back({"z", "m", "height of the middle of the cell", {flow.heights.now, flow.origin}, true});
    // A cell of an aquifer may keep some water after the water table has left it, so its volume does not give this.
    if (flow.is_groundwater() && flow.reduced->volumes_change)
        formulas.push_back({"dz", "m", "saturated thickness", {flow.thickness.now, flow.origin}});
}

} // namespace sim
