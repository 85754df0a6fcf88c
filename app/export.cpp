#include "commands.hpp"

#include <sim/error.hpp>
#include <sim/files.hpp>
#include <sim/replay.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace sim::app {

int export_series(const Arguments& arguments) {
    const std::array asked{arguments.probes, arguments.budget, arguments.regions, arguments.observations,
                           !arguments.map.empty()};
    if (std::ranges::count(asked, true) != 1)
        throw InputError("error: give one of --probes, --budget, --regions, --observations and --map");
    if (!arguments.map.empty()) {
        deliver(arguments, export_map(arguments.file, arguments.options,
                                      {arguments.map, arguments.output, arguments.levels, arguments.at}));
        return 0;
    }
    std::ostringstream table;
    sim::export_series(arguments.file, static_cast<SeriesKind>(std::ranges::find(asked, true) - asked.begin()), table);
    deliver(arguments, table.view());
    return 0;
}

} // namespace sim::app
