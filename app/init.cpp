#include "commands.hpp"

#include <fmt/format.h>
#include <sim/files.hpp>

namespace sim::app {

int init(const Arguments& arguments) {
    const std::string config = starting_config(arguments.file);
    deliver(arguments, config);
    if (config.find("# CHECK THIS") != std::string::npos)
        fmt::print(stderr, "warning: the file does not say all that a run needs; see the lines marked CHECK THIS\n");
    return 0;
}

} // namespace sim::app
