#include "core/runtime/registry.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <string>

namespace sim {
namespace {

std::deque<Module>& registered() {
    static std::deque<Module> modules;
    return modules;
}

} // namespace

bool register_module(const Module& module) noexcept {
    registered().push_back(module);
    return true;
}

std::vector<const Module*> modules_of(ModuleKind kind) {
    std::vector<const Module*> modules;
    for (const Module& module : registered())
        if (module.kind == kind) modules.push_back(&module);
    std::ranges::sort(modules, {}, [](const Module* module) { return std::string_view(module->name); });
    return modules;
}

std::string_view kind_name(ModuleKind kind) {
    constexpr std::string_view names[] = {"advection", "diffusion", "reaction"};
    return names[static_cast<int>(kind)];
}

std::string_view default_module(ModuleKind kind) {
    constexpr std::string_view names[] = {"mc", "explicit", "formula"};
    return names[static_cast<int>(kind)];
}

const Module& default_of(ModuleKind kind) {
    for (const Module& module : registered())
        if (module.kind == kind && module.name == default_module(kind)) return module;
    throw std::runtime_error("this build lacks the module " + std::string(default_module(kind)));
}

} // namespace sim
