#include "commands.hpp"

#include <sim/error.hpp>
#include <sim/files.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace sim::app {

int export_series(const Arguments& arguments) {
    const std::array asked{arguments.probes, arguments.budget, arguments.regions};
    if (std::ranges::count(asked, true) != 1) throw InputError("error: give one of --probes, --budget and --regions");
    std::ostringstream table;
    sim::export_series(arguments.file, static_cast<SeriesKind>(std::ranges::find(asked, true) - asked.begin()), table);
    deliver(arguments, table.view());
    return 0;
}

} // namespace sim::app
