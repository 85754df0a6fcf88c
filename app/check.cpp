#include "commands.hpp"
#include "report.hpp"
#include "summary_file.hpp"

#include <fmt/format.h>

namespace sim::app {

int check(const Arguments& arguments) {
    Options options = arguments.options;
    options.only_checks = true;
    const Simulation simulation(options);
    const Overview& overview = simulation.overview();
    simulation.check_output();
    check_summary_path(arguments.summary, overview.inputs, overview.output);
    if (!arguments.quiet) print_overview(overview);
    for (const std::string& warning : overview.warnings) arguments.tell(warning);
    if (std::error_code ignored;
        !arguments.overwrite && !arguments.options.resume && std::filesystem::exists(overview.output, ignored))
        arguments.tell(
            fmt::format("note: {} exists, so a run needs --overwrite or --resume", overview.output.string()));
    if (!overview.lack_of_room.empty()) throw InputError("error: " + overview.lack_of_room);
    if (!arguments.quiet) fmt::print("{} is valid\n", arguments.options.config.string());
    return 0;
}

} // namespace sim::app
