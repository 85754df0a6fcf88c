#include "commands.hpp"
#include "progress_bar.hpp"
#include "report.hpp"
#include "summary_file.hpp"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <csignal>

namespace sim::app {

namespace {

volatile std::sig_atomic_t caught_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

/// The first interrupt ends the run in good order, and another, a second or more later, at once. `timeout` and some
/// launchers send each signal twice.
void on_interrupt(int signal) {
    const auto now = std::chrono::steady_clock::now();
    if (caught_signal == 0) {
        caught_at = now;
        caught_signal = signal;
    } else if (now - caught_at.load() >= std::chrono::seconds(1)) {
        std::_Exit(128 + signal);
    }
}

void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = on_interrupt;
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

Summary run_with_progress(Simulation& simulation, const Arguments& arguments) {
    ProgressBar bar(!arguments.quiet && !arguments.view);
    const auto progress = [&](double share) {
        bar.show(share);
        return caught_signal == 0;
    };
    const auto warn = [&](const std::string& warning) {
        bar.clear();
        fmt::print(stderr, "{}\n", warning);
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
    print_warnings(overview);

    catch_interrupts();
    const Summary summary = run_with_progress(simulation, arguments);
    if (!arguments.quiet) print_summary(overview, summary);
    write_summary(arguments.summary, summary_json(overview, summary));
    if (summary.finished) return 0;
    fmt::print(
        stderr, "{} at {}; {} ends with a record of that moment{}\n",
        caught_signal != 0 ? "interrupted" : "the window was closed", summary.reached, overview.output.string(),
        summary.checkpoint.empty() ? "" : ", and --resume goes on from the checkpoint " + summary.checkpoint.string());
    return caught_signal != 0 ? 128 + caught_signal : 0;
}

} // namespace sim::app
