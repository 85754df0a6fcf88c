#include "core/config/read_config.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/config/flow_fields.hpp"
#include "core/config/look.hpp"
#include "core/config/mechanism_setup.hpp"
#include "core/config/readers.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace sim {
namespace {

ModuleCatalogue read_plugins(const Entry& plugins, const std::filesystem::path& config) {
    ModuleCatalogue catalogue;
    for (const Entry& item : plugins.texts()) catalogue.add_plugin(config.parent_path() / item.text(), item.origin());
    return catalogue;
}

void read_run(const Entry& run, Model& model, RunSettings& settings) {
    run.check_keys("run");
    model.modules = read_plugins(run["plugins"], model.config_file);
    settings.device = static_cast<DeviceChoice>(run["device"].choice({"auto", "gpu", "cpu"}));
    settings.device_origin = run["device"].origin();
    model.doubles = run["precision"].choice({"double", "single"}) == 0;
    model.precision_origin = run["precision"].origin();
    settings.strategy = static_cast<StrategyChoice>(run["strategy"].choice(strategy_names));
    settings.strategy_origin = run["strategy"].origin();
    settings.launch = static_cast<Launch>(run["launch"].choice(launch_names));
    settings.launch_origin = run["launch"].origin();
    run["fused"].check_keys("run.fused");
    settings.shape_origin = run["fused"].origin();
    for (const auto& [name, member] : FusedShape::members)
        if (const Entry given = run["fused"][name])
            settings.shape.*member = static_cast<int>(given.integer(1, member == &FusedShape::steps ? 64 : 1 << 20));
    if (run["threads"]) settings.threads = static_cast<int>(run["threads"].integer(1, 1024));

    if (run["seed"])
        model.seed = static_cast<unsigned long long>(run["seed"].integer(0, std::numeric_limits<long long>::max()));
}

void read_timing(const Entry& time, Model& model, Values& values) {
    time.check_keys("time");
    Timing& timing = model.timing;
    timing.epoch = Values::date(time["start"]);
    if (const FlowModel* flow = model.flow ? model.flow->whole.get() : nullptr; flow != nullptr && !time["start"]) {
        if (flow->dated) timing.epoch = flow->span[0];
        if (!flow->dated && flow->times.size() > 1) timing.start = flow->span[0];
    }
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
    for (std::size_t n = 0; n < names.size(); ++n) {
        const Entry given = table[names[n]];
        const auto [concentration, length, time] = module.keys[n].powers;
        const Measure measure = length == 0 && time == 0
                                    ? measures::any()
                                    : Measure{"in the units that this key has", Dimension{length, time}};
        if (given.is_truth())
            result[n] = given.truth() ? 1 : 0;
        else // a concentration is read once the module's species are known
            result[n] = given && concentration == 0 ? values.number(given, measure) : module.keys[n].fallback;
    }
    return result;
}

} // namespace

Method read_method(const Entry& table, ModuleKind kind, Model& model, Values& values) {
    const std::vector<ModuleEntry> entries = model.modules.of(kind);
    std::vector<std::string> names;
    for (const ModuleEntry& candidate : entries) names.emplace_back(candidate.module->name);
    table.check_keys(kind_name(kind), names);

    const std::string wanted = table["module"].text_or(default_module(kind));
    Method method;
    for (const ModuleEntry& candidate : entries) {
        const Module& module = *candidate.module;
        const std::array<double, max_keys> keys = read_module_keys(table[module.name], module, values);
        if (lower_case(module.name) == lower_case(trimmed(wanted)))
            method = {candidate, keys, table["module"].origin()};
    }
    if (method.module == nullptr)
        table["module"].origin().fail(fmt::format("unknown {} module '{}'", kind_name(kind), wanted),
                                      suggest_or_list(wanted, names));
    for (const char* name : kind == ModuleKind::reaction ? std::span<const char* const>() : method.module->species) {
        const auto found = std::ranges::find(model.species, name, &Species::name);
        if (found == model.species.end())
            method.origin.reject(fmt::format("\"{}\" reads the species {}", method.module->name, name),
                                 fmt::format("add [species.{}]", name));
        method.named_species.push_back(static_cast<int>(found - model.species.begin()));
    }
    if (method.replaces)
        model.warnings.push_back(fmt::format("note: {} replaces the built-in {} module '{}'", method.plugin.string(),
                                             kind_name(kind), method.module->name));
    return method;
}

void refuse_other_configs(const std::string& text, const Communicator& communicator) {
    const std::size_t hash = std::hash<std::string>()(text);
    if (communicator.any(hash != communicator.broadcast(hash)))
        throw InputError(
            "error: the ranks were given different configs or settings\n    they share one run; for many runs, use sim sweep");
}

ModuleCatalogue catalogue_for(Options options) {
    if (options.config.empty() && !options.text) options.text = "";
    return read_plugins(Document(options).root()["run"]["plugins"], options.config);
}

std::unique_ptr<Config> read_config(const Options& options) {
    std::optional<IoLibraryLock> lock(std::in_place);
    const Document document(options);
    const Entry& root = document.root();
    root.check_keys("");
    auto config = std::make_unique<Config>();
    Model& model = config->model;
    RunSettings& settings = config->settings;
    const Communicator communicator(options.ranks);
    model.config_file = options.config;
    model.title = root["title"].text_or("");

    read_run(root["run"], model, settings);

    open_flow(root, model);
    open_fields(root["fields"], root["grid"]["like"], options, model);
    if (model.flow) add_fields_of_the_flow(model);
    const std::vector<Axis> directions = grid_directions(model.flow ? root["grid"] : root.required("grid"), model);
    std::vector<std::string> axis_names;
    for (const Axis& axis : directions) axis_names.push_back(axis.name());

    Values values(root, model);
    values.set_axes(axis_names);
    MechanismSetup mechanism(root, model, values);
    const unsigned all_axes = (1U << directions.size()) - 1;
    mechanism.define_species(all_axes);
    define_species(root["species"], mechanism.names(), all_axes, model, values);
    define_fields(root["fields"], directions, model, values);
    for (const Entry& parameter : root["parameters"].members()) values.define_parameter(parameter);
    for (const Entry& function : root["functions"].members()) values.define_function(function);
    mechanism.offer_names();

    const bool sees_land = read_grid(root["grid"], directions, communicator, model, values);
    lock.reset();
    if (!communicator.is_alone()) {
        refuse_other_configs(document.effective_text(), communicator);
        // All must find the same shapes of `fused`.
        settings.threads =
            communicator.min(cpu::thread_count(settings.threads > 0 ? settings.threads : communicator.cores()));
    }
    if (!communicator.any(sees_land)) model.like_fluid = nullptr;
    lock.emplace();
    read_periodicity(root["boundary"], model);
    model.metrics = std::make_unique<Metrics>(model.grid, model.graph, model.tables);
    read_timing(root.required("time"), model, values);
    values.read_parameters();
    read_medium(root["grid"], model, values);
    if (model.flow) take_the_flow(root["flow"], model, values);

    read_species(root["species"], model, values);
    mechanism.set_initial_values();
    read_advection(root["advection"], model, values);
    for (Species& species : model.species) {
        const Entry own = root["species"][species.name]["boundary"].with_defaults(root["species"]["*"]["boundary"]);
        read_boundaries(root["boundary"], own, species, model, values);
    }

    read_diffusion(root["diffusion"], model, values);
    read_reactions(root["reaction"], root["reactions"], mechanism.reactions(), model, values);
    read_sources(root["sources"], model, values);
    if (model.flow) read_packages(root["flow"], model, values);
    read_probes(root["probes"], model, values);
    read_output(root["output"], model, values);
    read_regions(root["regions"], model, values);
    read_observations(root["observations"], model, values);
    if (model.flow) add_output_of_the_flow(model);
    fit_fields(root, options, model, values);
    separate_nonlinear_terms(model);
    choose_treatment(model);
    refuse_sparse_parents(model);
    values.warn_of_idle_settings();
    model.parameters = values.steerable();
    config->scene = scene_of(model);
    read_look(root["graphics"], config->scene);
    read_coastline(root["graphics"]["coastline"], model.config_file.parent_path(), model.grid.projection.get(),
                   config->scene);
    model.config_text = document.effective_text();
    return config;
}

} // namespace sim
