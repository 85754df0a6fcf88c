#include "core/config/changes.hpp"

#include "core/base/text.hpp"
#include "core/model/model.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

namespace sim {
namespace {

using Flat = std::map<std::string, std::string>;

bool is_free(std::string_view key) {
    constexpr std::string_view keys[] = {"title",      "graphics",     "flow.file",    "time.duration",
                                         "time.end",   "output.file",  "output.times", "output.checkpoint_every",
                                         "run.device", "run.strategy", "run.launch",   "run.fused",
                                         "run.threads"};
    return std::ranges::count(keys, key) > 0 ||
           (key.starts_with("fields.") && key.ends_with(".file") && std::ranges::count(key, '.') == 2);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the parser has gone
void flatten(const toml::node& node, const std::string& key, Flat& flat) {
    if (is_free(key)) return;
    if (const toml::table* table = node.as_table()) {
        if (key.starts_with("species.") && std::ranges::count(key, '.') == 1) flat[key] = "there";
        for (const auto& [name, member] : *table)
            flatten(member, (key.empty() ? "" : key + ".") + std::string(name.str()), flat);
    } else if (const toml::array* list = node.as_array()) {
        if (list->empty() && key == "output.species") flat[key] = "[]";
        for (std::size_t n = 0; n < list->size(); ++n) flatten((*list)[n], fmt::format("{}[{}]", key, n), flat);
    } else if (node.is_floating_point()) {
        flat[key] = fmt::format("{}", node.value_or(0.0));
    } else if (key.starts_with("run.plugins")) { // wherever it lies
        flat["the plug-in " + std::filesystem::path(node.value_or("")).filename().string()] = "there";
    } else if (node.is_string()) {
        const std::string text = node.value_or("");
        flat[key] = fmt::format("\"{}\"",
                                key.ends_with(".module") || key == "run.precision" ? lower_case(trimmed(text)) : text);
    } else {
        std::ostringstream text;
        text << toml::node_view(node);
        flat[key] = text.str();
    }
}

/// What is often given on the command line counts as given, at its default.
Flat flattened(const std::string& config) {
    Flat flat{{"run.precision", "\"double\""}, {"run.seed", "0"}, {"output.compression", "0"}};
    for (const ModuleKind kind : module_kinds)
        flat[fmt::format("{}.module", kind_name(kind))] = fmt::format("\"{}\"", default_module(kind));
    try {
        flatten(toml::parse(config), "", flat);
    } catch (const toml::parse_error& error) {
        throw InputError(fmt::format("error: the config of the earlier run cannot be read: {}", error.description()));
    }
    return flat;
}

} // namespace

bool have_the_same_time(const std::string& earlier, const std::string& later) {
    return toml::parse(earlier)["time"] == toml::parse(later)["time"];
}

std::vector<std::string> changes_between(const std::string& earlier, const std::string& later) {
    Flat was = flattened(earlier), is = flattened(later);
    for (const auto& entry : was) is.try_emplace(entry.first, "absent");
    std::vector<std::string> changes;
    for (const auto& [key, value] : is)
        if (const std::string& before = was.try_emplace(key, "absent").first->second; before != value)
            changes.push_back(fmt::format("{} was {}, and is {}", key, before, value));
    return changes;
}

std::map<std::string, std::string> defaults_of_format_1(const Model& model) {
    std::map<std::string, std::string> settings;
    if (model.treatment.form == FlowTreatment::Form::automatic) settings["advection.form"] = "\"flux\"";
    if (model.grid.projection) settings["grid.crs"] = "\"none\"";
    for (const Field& field : model.fields)
        if (!field.host && !is_csv(field.request.files[0])) settings["fields." + field.name + ".bounds"] = "false";
    return settings;
}

} // namespace sim
