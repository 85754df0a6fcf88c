#include "commands.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>

#include <fstream>
#include <iostream>

namespace sim::app {

void deliver(const Arguments& arguments, std::string_view text) {
    const std::filesystem::path path = arguments.output;
    std::error_code ignored;
    if (std::filesystem::equivalent(path, arguments.file, ignored))
        throw InputError(fmt::format("error: the output {} is also the input", path.string()));
    if (!arguments.overwrite && std::filesystem::is_regular_file(path, ignored))
        throw InputError(
            fmt::format("error: the output {} exists already\n    replace it with --overwrite", path.string()));
    std::ofstream file;
    if (!path.empty()) file.open(path, std::ios::binary);
    if (!((path.empty() ? std::cout : file) << text << std::flush))
        throw RunError(fmt::format("error: cannot write {}: {}", path.empty() ? "the output" : path.string(),
                                   std::generic_category().message(errno)));
}

} // namespace sim::app
