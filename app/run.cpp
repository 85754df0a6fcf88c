#include "commands.hpp"
#include "progress_bar.hpp"
#include "report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

namespace sim::app {

namespace fs = std::filesystem;

namespace {

volatile std::sig_atomic_t caught_signal = 0;

/// The first interrupt ends the run in good order, and a second at once.
void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = [](int signal) { caught_signal = signal; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

/// A long run must not end by finding that its summary has nowhere to go, or by replacing a file that it needs.
void check_summary_path(const fs::path& path, const Overview& overview) {
    const auto refuse = [&](std::string_view cause) {
        throw InputError(fmt::format("error: the summary {} {}", path.string(), cause));
    };
    std::error_code ignored;
    const auto resolved = [&](const fs::path& file) { return fs::weakly_canonical(fs::absolute(file), ignored); };
    const fs::path tested = fs::exists(path, ignored) ? path : fs::absolute(path).parent_path() / ".";
    if (fs::is_directory(path, ignored) || access(tested.c_str(), W_OK) != 0) refuse("cannot be written");
    if (resolved(path) == resolved(overview.output)) refuse("is also the output file");
    for (const fs::path& input : overview.inputs)
        if (fs::equivalent(path, input, ignored)) refuse("is one of the run's own inputs");
}

Summary run_with_progress(Simulation& simulation, const Arguments& arguments) {
    ProgressBar bar(!arguments.quiet);
    const auto progress = [&](double share) {
        bar.show(share);
        return caught_signal == 0;
    };
    const auto warn = [&](const std::string& warning) {
        bar.clear();
        fmt::print(stderr, "{}\n", warning);
    };
    return simulation.run({arguments.overwrite, progress, warn});
}

} // namespace

int run(const Arguments& arguments) {
    Simulation simulation(arguments.options);
    const Overview& overview = simulation.overview();
    if (!arguments.summary.empty()) check_summary_path(arguments.summary, overview);
    if (!arguments.quiet) print_overview(overview);
    print_warnings(overview);

    catch_interrupts();
    const Summary summary = run_with_progress(simulation, arguments);
    if (!arguments.quiet) print_summary(overview, summary);
    if (!arguments.summary.empty() &&
        !(std::ofstream(arguments.summary) << summary_json(overview, summary) << std::flush))
        throw RunError(fmt::format("error: cannot write the summary {}", arguments.summary.string()));
    if (summary.finished) return 0;
    fmt::print(stderr, "interrupted at {}; {} ends with a record of that moment\n", summary.reached,
               overview.output.string());
    return 128 + caught_signal;
}

} // namespace sim::app
