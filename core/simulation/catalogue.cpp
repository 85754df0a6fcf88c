#include "core/config/keys.hpp"
#include "core/config/read_config.hpp"
#include "core/model/module_catalogue.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/catalogue.hpp>

#include <cmath>

namespace sim {

std::string version() { return SIM_VERSION; }

std::vector<ModuleDescription> modules(const Options& options) {
    const ModuleCatalogue catalogue = catalogue_for(options);
    std::vector<ModuleDescription> all;
    for (const ModuleKind kind : module_kinds)
        for (const ModuleEntry& entry : catalogue.of(kind)) {
            const Module* module = entry.module;
            ModuleDescription& description = all.emplace_back(ModuleDescription{
                std::string(kind_name(kind)), module->name, module->summary, module->name == default_module(kind)});
            description.plugin = entry.plugin;
            if (module->is_kernel_module())
                description.properties = fmt::format("its own kernels{}{}{}", module->supports.cpu ? "" : ", GPU only",
                                                     std::isinf(module->stability) ? ", stable at any step" : "",
                                                     module->keeps_bounds ? ", keeps bounds" : "");
            else if (!module->species.empty() && kind == ModuleKind::reaction)
                description.properties =
                    fmt::format("species {}{}", fmt::join(module->species, ", "),
                                module->units == nullptr ? "" : fmt::format(", with defaults for {}", module->units));
            else if (kind != ModuleKind::reaction)
                description.properties = fmt::format("radius {}, stable to {:g}{}", module->radius, module->stability,
                                                     module->keeps_bounds ? ", keeps bounds" : "");
            for (const Key& key : module->keys)
                description.keys.push_back({key.name, fmt::format("{}; default {:g}", key.meaning, key.fallback)});
        }
    for (const graphics::Module& module : graphics_modules())
        all.push_back({"graphics", module.name, module.summary, module.name == default_graphics_module});
    return all;
}

std::vector<TableDescription> config_tables() {
    std::vector<TableDescription> tables;
    for (const ConfigKey& key : config_keys()) {
        if (tables.empty() || tables.back().name != key.table) tables.push_back({std::string(key.table)});
        tables.back().keys.push_back({std::string(key.name), std::string(key.meaning)});
    }
    return tables;
}

} // namespace sim
