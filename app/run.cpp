#include "commands.hpp"
#include "interrupts.hpp"
#include "progress_bar.hpp"
#include "report.hpp"
#include "summary_file.hpp"

#include <fmt/format.h>

namespace sim::app {

namespace {

Summary run_with_progress(Simulation& simulation, const Arguments& arguments) {
    ProgressBar bar(!arguments.quiet && !arguments.view);
    const auto progress = [&](double share) {
        bar.show(share);
        return caught_signal() == 0;
    };
    const auto warn = [&](const std::string& warning) {
        bar.clear();
        arguments.tell(warning);
    };
    return simulation.run({arguments.overwrite, progress, warn, arguments.view, arguments.frames});
}

} // namespace

int run(const Arguments& arguments) {
    Simulation simulation(arguments.options);
    const Overview& overview = simulation.overview();
    simulation.check_output();
    check_summary_path(arguments.summary, overview.inputs, overview.output);
    if (!arguments.quiet) print_overview(overview);
    if (overview.is_done) return 0;
    for (const std::string& warning : overview.warnings) arguments.tell(warning);

    if (!overview.lack_of_room.empty()) arguments.tell("warning: " + overview.lack_of_room);

    catch_interrupts();
    const Summary summary = run_with_progress(simulation, arguments);
    if (!arguments.quiet && !summary.kept_the_earlier_result) print_summary(overview, summary);
    write_summary(arguments.summary, summary_json(overview, summary));
    if (summary.finished) return 0;
    const int signal = signal_of_any_rank(arguments.job);
    if (summary.kept_the_earlier_result)
        arguments.tell(fmt::format("stopped before the first step, so {} is as it was", overview.output.string()));
    else
        arguments.tell(fmt::format(
            "{} at {}; {} ends with a record of that moment{}", signal != 0 ? "interrupted" : "the window was closed",
            summary.reached, overview.output.string(),
            summary.checkpoint.empty() ? ""
                                       : ", and --resume goes on from the checkpoint " + summary.checkpoint.string()));
    return signal != 0 ? 128 + signal : 0;
}

} // namespace sim::app
