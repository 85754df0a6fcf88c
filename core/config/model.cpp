#include "core/config/model.hpp"

#include "core/config/dates.hpp"
#include "core/config/readers.hpp"
#include "core/runtime/registry.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace sim {
namespace {

constexpr std::size_t most_species = 1000;

void read_run(const Entry& run, Model& model) {
    run.check_keys("run");
    model.device = static_cast<DeviceChoice>(run["device"].choice({"auto", "gpu", "cpu"}));
    model.device_origin = run["device"].origin();
    model.doubles = run["precision"].choice({"double", "single"}) == 0;
    model.strategy = static_cast<StrategyChoice>(run["strategy"].choice(strategy_names));
    model.strategy_origin = run["strategy"].origin();
    model.launch = static_cast<Launch>(run["launch"].choice(launch_names));
    model.launch_origin = run["launch"].origin();
    run["fused"].check_keys("run.fused");
    model.shape_origin = run["fused"].origin();
    for (const auto& [name, member] : FusedShape::members)
        if (const Entry given = run["fused"][name])
            model.shape.*member = static_cast<int>(given.integer(1, member == &FusedShape::steps ? 64 : 1 << 20));
    if (run["threads"]) model.threads = static_cast<int>(run["threads"].integer(1, 1024));
    if (run["seed"])
        model.seed = static_cast<unsigned long long>(run["seed"].integer(0, std::numeric_limits<long long>::max()));
}

void read_timing(const Entry& time, Model& model, Values& values) {
    time.check_keys("time");
    Timing& timing = model.timing;
    timing.epoch = Values::date(time["start"]);
    values.set_epoch(timing.epoch.value_or(0));
    if (time["start"] && !timing.epoch) timing.start = values.number(time["start"], measures::time());
    const Entry span = time.one_of({"duration", "end"}, true);
    timing.end = span.name() == "end" ? values.moment(span) : timing.start + values.positive(span, measures::time());
    if (!(timing.end - timing.start > 1e-11 * std::abs(timing.start)))
        span.origin().reject("must end the run after its start");

    timing.step_origin = time["step"].origin();
    if (time["step"] && !time["step"].is_word("auto")) timing.step = values.positive(time["step"], measures::time());
    if (time["courant"]) timing.courant = values.positive(time["courant"], measures::number());
    if (timing.courant > 1) time["courant"].origin().reject("must be at most 1");
    if (timing.step && time["courant"])
        model.warnings.push_back(
            time["courant"].origin().describe("warning", "time.courant has no effect beside a given time.step"));
    timing.symmetric = time["splitting"].choice({"symmetric", "sequential"}) == 0;
}

std::array<double, max_keys> read_module_keys(const Entry& table, const Module& module, Values& values) {
    std::vector<std::string> names;
    for (const Key& key : module.keys) names.emplace_back(key.name);
    table.check_keys("MODULE", names);
    std::array<double, max_keys> result{};
    for (std::size_t n = 0; n < names.size(); ++n)
        result[n] = table[names[n]] ? values.number(table[names[n]], measures::any()) : module.keys[n].fallback;
    return result;
}

/// The tables of the modules that are not chosen are checked too.
Method read_method(const Entry& table, ModuleKind kind, Values& values) {
    const std::vector<const Module*> modules = modules_of(kind);
    std::vector<std::string> names;
    for (const Module* module : modules) names.emplace_back(module->name);
    table.check_keys(kind_name(kind), names);

    const std::string wanted = table["module"].text_or(default_module(kind));
    Method method;
    for (const Module* module : modules) {
        const std::array<double, max_keys> keys = read_module_keys(table[module->name], *module, values);
        if (lower_case(module->name) == lower_case(trimmed(wanted))) method = {module, keys, table["module"].origin()};
    }
    if (method.module == nullptr)
        table["module"].origin().fail(fmt::format("unknown {} module '{}'", kind_name(kind), wanted),
                                      suggest_or_list(wanted, names));
    return method;
}

/// A list with a formula for each axis or, where `shared` or the grid has one axis, a single formula.
std::array<Formula, 3> read_per_axis(const Entry& entry, const Measure& measure, bool shared, const Grid& grid,
                                     Values& values) {
    std::array<Formula, 3> formulas;
    if (!entry.is_list() && (shared || grid.dimensions() == 1)) {
        formulas.fill(values.formula_or_zero(entry, measure, formula::on_species));
        return formulas;
    }
    if (!entry.is_list() || entry.items().size() != grid.axes.size()) {
        std::vector<std::string> names;
        for (const Axis& axis : grid.axes) names.push_back(axis.name());
        entry.origin().reject(fmt::format("needs a list with one value for each axis: [{}]", fmt::join(names, ", ")));
    }
    for (std::size_t axis = 0; const Entry& item : entry.items()) {
        if (item.is_word("continuity")) item.origin().reject("= \"continuity\" is not supported yet");
        formulas[axis++] = values.formula(item, measure, formula::on_species);
    }
    return formulas;
}

void read_advection(const Entry& advection, Model& model, Values& values) {
    model.advection = read_method(advection, ModuleKind::advection, values);
    model.advective = advection["form"].choice({"flux", "advective"}) == 1;
    const Entry flow = advection.one_of({"velocity", "streamfunction"}, false);
    if (!flow) return;
    if (flow.name() == "velocity") {
        model.velocity = read_per_axis(flow, measures::velocity(), false, model.grid, values);
        return;
    }
    if (model.grid.axis_towards(Direction::north) != 1) flow.name_origin().reject("needs both horizontal axes");
    model.streamfunction = values.formula(flow, measures::area_per_time(), formula::on_species);
}

void read_reaction(const Entry& reaction, Model& model, Values& values) {
    model.reaction = read_method(reaction, ModuleKind::reaction, values);
    model.integrator = static_cast<Integrator>(reaction["integrator"].choice({"auto", "euler", "rk4"}, {"rosenbrock"}));
    if (const Entry relative = reaction["relative_tolerance"]) {
        model.relative_tolerance = values.positive(relative, measures::number());
        if (model.relative_tolerance >= 1) relative.origin().reject("must be less than 1");
    }
    if (const Entry absolute = reaction["absolute_tolerance"]) {
        model.absolute_tolerance = values.number(absolute, measures::number());
        if (model.absolute_tolerance < 0) absolute.origin().reject("cannot be negative");
    }
}

void define_species(const Entry& table, unsigned axes, Model& model, Values& values) {
    const std::vector<Entry> entries = table.members();
    if (entries.empty()) table.origin().fail("the config has no species", "add a table such as [species.tracer]");
    if (entries.size() > most_species)
        table.origin().reject(fmt::format("has {} entries, and the limit is 1,000", entries.size()));
    for (const Entry& entry : entries) {
        if (!entry.is_table())
            entry.origin().reject("must be a table", "each species has its own, such as [species.tracer]");
        entry.check_keys("species.NAME");
        values.define(entry, model.graph.leaf(formula::Op::species, static_cast<int>(model.species.size()), axes));
        model.species.push_back({.name = entry.name(),
                                 .units = entry["units"].text_or(""),
                                 .long_name = entry["long_name"].text_or(entry.name())});
    }
}

/// "kg" for kg/m3, and for kg/m2 on a 2D grid, whose cells are one metre thick; else the product, spelt out.
std::string mass_units(const std::string& units, int dimensions) {
    for (int power = 3; power >= dimensions; --power)
        for (const std::string_view per : {"/m{}", "/m^{}", " m-{}", " m^-{}"})
            if (const std::string ending = fmt::format(fmt::runtime(per), power); units.ends_with(ending))
                return units.substr(0, units.size() - ending.size());
    return units.empty() ? "m3" : fmt::format("({}) m3", units);
}

void read_species(const Entry& entry, const Entry& boundary, Species& species, Model& model, Values& values) {
    species.initial = values.formula_or_zero(entry["initial"], measures::concentration(species), formula::on_species);
    species.background =
        values.formula_or_zero(entry["background"], measures::concentration(species), formula::on_species);
    species.mass_units = mass_units(species.units, model.grid.dimensions());
    species.has_background = static_cast<bool>(entry["background"]);
    species.rate = values.formula_or_zero(entry["rate"], {"a concentration per time", {{0, -1}}, &species}, 0);
    species.diffusivity = read_per_axis(entry["diffusivity"], measures::area_per_time(), true, model.grid, values);
    read_boundaries(boundary, entry["boundary"], species, model, values);
}

} // namespace

FusedShape FusedShape::completed_by(const FusedShape& other) const {
    FusedShape shape = *this;
    for (const auto& [name, member] : members)
        if (shape.*member == 0) shape.*member = other.*member;
    return shape;
}

std::string FusedShape::text() const {
    std::vector<std::string> parts;
    for (const auto& [name, member] : members)
        if (this->*member != 0) parts.push_back(fmt::format("{} = {}", name, this->*member));
    return fmt::format("{{ {} }}", fmt::join(parts, ", "));
}

std::vector<std::filesystem::path> Model::inputs() const {
    std::vector<std::filesystem::path> paths{config_file};
    for (const Field& field : fields) paths.push_back(field.file);
    return paths;
}

std::string Timing::describe(double time) const {
    return fmt::format("t = {:.9g} s{}", time, epoch ? " (" + date_text(*epoch + std::round(time)) + "Z)" : "");
}

int species_named(const Entry& entry, const Model& model) {
    const std::string name = entry.text();
    const auto found = std::ranges::find(model.species, name, &Species::name);
    if (found != model.species.end()) return static_cast<int>(found - model.species.begin());
    std::vector<std::string> names;
    for (const Species& species : model.species) names.push_back(species.name);
    entry.origin().fail(fmt::format("unknown species '{}' in {}", name, entry.origin().key),
                        suggest_or_list(name, names));
}

std::unique_ptr<Model> read_model(const Options& options) {
    const Document document(options);
    const Entry& root = document.root();
    root.check_keys("");
    auto result = std::make_unique<Model>();
    Model& model = *result;
    model.config_file = options.config;
    model.title = root["title"].text_or("");
    read_run(root["run"], model);

    open_fields(root["fields"], model);
    const std::vector<Axis> directions = grid_directions(root.required("grid"), model);
    std::vector<std::string> axis_names;
    for (const Axis& axis : directions) axis_names.push_back(axis.name());

    Values values(model);
    values.set_axes(axis_names);
    define_species(root["species"], (1U << directions.size()) - 1, model, values);
    define_fields(root["fields"], directions, model, values);
    for (const Entry& parameter : root["parameters"].members()) values.define_parameter(parameter);

    read_grid(root["grid"], directions, model, values);
    read_periodicity(root["boundary"], model);
    model.metrics = std::make_unique<Metrics>(model.grid, model.graph);
    values.read_parameters();
    if (const Entry mask = root["grid"]["mask"])
        model.mask = values.formula(mask, measures::any(), formula::on_species | formula::on_time);
    read_timing(root.required("time"), model, values);
    fit_fields(root["fields"], model, values);

    for (Species& species : model.species)
        read_species(root["species"][species.name], root["boundary"], species, model, values);
    read_advection(root["advection"], model, values);
    model.diffusion = read_method(root["diffusion"], ModuleKind::diffusion, values);
    read_reaction(root["reaction"], model, values);
    read_sources(root["sources"], model, values);
    read_probes(root["probes"], model, values);
    read_output(root["output"], model, values);
    model.config_text = document.effective_text();
    return result;
}

} // namespace sim
