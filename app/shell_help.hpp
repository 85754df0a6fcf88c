// The man page and the completion, both made from the command line's own description.
#pragma once

#include <CLI/App.hpp>

#include <string>

namespace sim::app {

std::string man_page(const CLI::App& program);
std::string bash_completion(const CLI::App& program);

} // namespace sim::app
