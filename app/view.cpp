#include "commands.hpp"

#include <fmt/format.h>
#include <sim/format.hpp>
#include <sim/replay.hpp>

namespace sim::app {

int view(const Arguments& arguments) {
    replay(arguments.file, arguments.options);
    return 0;
}

int render(const Arguments& arguments) {
    const std::size_t count =
        sim::render(arguments.file, arguments.options,
                    {arguments.output, arguments.at, arguments.frames_per_second, arguments.overwrite});
    if (!arguments.quiet) fmt::print("Drew {} into {}\n", counted(count, "record"), arguments.output);
    return 0;
}

} // namespace sim::app
