#pragma once

#include <sim/module/registry.hpp>

#include <vector>

namespace sim {

/// In the order of their names.
std::vector<const Module*> modules_of(ModuleKind kind);

/// Also the name of the kind's table in the config.
std::string_view kind_name(ModuleKind kind);

/// The value of `module` in a config that gives none.
std::string_view default_module(ModuleKind kind);
const Module& default_of(ModuleKind kind);

} // namespace sim
