#include "commands.hpp"

#include <sim/error.hpp>
#include <sim/files.hpp>

#include <sstream>

namespace sim::app {

int export_series(const Arguments& arguments) {
    if (arguments.probes == arguments.budget) throw InputError("error: give one of --probes and --budget");
    std::ostringstream table;
    sim::export_series(arguments.file, arguments.probes ? SeriesKind::probes : SeriesKind::budget, table);
    deliver(arguments, table.view());
    return 0;
}

} // namespace sim::app
