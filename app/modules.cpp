#include "commands.hpp"

#include <fmt/format.h>
#include <sim/catalogue.hpp>

#include <utility>

namespace sim::app {

int list_modules(const Arguments& arguments) {
    std::string kind;
    for (const ModuleDescription& module : modules(arguments.options)) {
        if (module.kind != kind) fmt::print("{}{}\n", kind.empty() ? "" : "\n", module.kind);
        kind = module.kind;
        fmt::print("  {:<20} {}{}\n", module.name + (module.is_default ? " (default)" : ""), module.summary,
                   module.properties.empty() ? "" : " (" + module.properties + ")");
        if (!module.plugin.empty()) fmt::print("      from {}\n", module.plugin.string());
        for (const KeyDescription& key : module.keys)
            fmt::print("      {}.{}.{}: {}\n", kind, module.name, key.name, key.meaning);
    }
    fmt::print("\n`sim keys` lists the keys that all modules of a kind share.\n");
    return 0;
}

int test_module(const Arguments& arguments) {
    constexpr const char* verdicts[] = {"ok", "FAILED", "note", "skipped"};
    std::string module;
    bool failed = false;
    sim::test_module(arguments.module, arguments.options, [&](const ModuleCheck& check) {
        if (check.module != std::exchange(module, check.module)) fmt::print("{}\n", module);
        fmt::print("  {:<8} {:<14} {}\n", verdicts[static_cast<int>(check.verdict)], check.name, check.finding);
        failed |= check.verdict == ModuleCheck::Verdict::failed;
    });
    return failed ? exit_failure : 0;
}

} // namespace sim::app
