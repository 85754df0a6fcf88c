#pragma once

#include <sim/module/graphics.hpp>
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

constexpr std::string_view default_graphics_module = "opengl";

/// There are none in a build without graphics.
std::span<const graphics::Module> graphics_modules();
/// Throws InputError where the build lacks it.
const graphics::Module& graphics_module(const std::string& name);

} // namespace sim
