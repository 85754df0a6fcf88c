// Modules from libraries that were built outside the tree.
#pragma once

#include <sim/module/registry.hpp>

#include <filesystem>
#include <vector>

namespace sim {

/// They stay until the process ends. Throws std::runtime_error with what is wrong, as in "is no plug-in of sim".
std::vector<const Module*> load_plugin(const std::filesystem::path& file);

} // namespace sim
