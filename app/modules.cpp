#include "commands.hpp"

#include <fmt/format.h>
#include <sim/catalogue.hpp>

namespace sim::app {

int list_modules() {
    std::string kind;
    for (const ModuleDescription& module : modules()) {
        if (module.kind != kind) fmt::print("{}{}\n", kind.empty() ? "" : "\n", module.kind);
        kind = module.kind;
        fmt::print("  {:<20} {}{}\n", module.name + (module.is_default ? " (default)" : ""), module.summary,
                   module.properties.empty() ? "" : " (" + module.properties + ")");
        for (const KeyDescription& key : module.keys)
            fmt::print("      {}.{}.{}: {}\n", kind, module.name, key.name, key.meaning);
    }
    fmt::print("\n`sim keys` lists the keys that all modules of a kind share.\n");
    return 0;
}

} // namespace sim::app
