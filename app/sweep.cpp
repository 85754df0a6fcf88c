#include "commands.hpp"
#include "interrupts.hpp"
#include "progress_bar.hpp"
#include "report.hpp"
#include "summary_file.hpp"

#include <fmt/format.h>
#include <sim/format.hpp>
#include <sim/sweep.hpp>

namespace sim::app {

int sweep(const Arguments& arguments) {
    if (arguments.view || !arguments.frames.empty())
        throw InputError("error: a sweep has no window and draws no frames");
    // CUDA has 8 queues unless it is told otherwise, and members that share one take turns.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); // NOLINT(concurrency-mt-unsafe): there is one thread
    ProgressBar bar(!arguments.quiet);
    const SweepOptions how{.variations = variations_of(arguments),
                           .table = arguments.file,
                           .at_once = arguments.at_once,
                           .overwrite = arguments.overwrite,
                           .progress =
                               [&](double share) {
                                   bar.show(share);
                                   if (arguments.job != nullptr) arguments.job->look_for_failure();
                                   return caught_signal() == 0;
                               },
                           .warn =
                               [&](const std::string& warning) {
                                   bar.clear();
                                   fmt::print(stderr, "{}\n", warning);
                               },
                           .checking =
                               [&](const std::filesystem::path& output, std::vector<std::filesystem::path> inputs) {
                                   inputs.emplace_back(arguments.file);
                                   check_summary_path(arguments.summary, inputs, output);
                               },
                           .starting =
                               [&](const Overview& overview) {
                                   if (!arguments.quiet && overview.cells > 0) print_overview(overview);
                                   catch_interrupts();
                               }};

    const Sweep swept = sim::sweep(arguments.options, how);
    bar.clear();

    std::size_t done = 0, failed = 0;
    for (std::size_t n = 0; n < swept.members.size(); ++n) {
        const Member& member = swept.members[n];
        done += member.is_done ? 1 : 0;
        failed += member.failure.empty() ? 0 : 1;
        if (!member.failure.empty())
            arguments.tell(fmt::format("member {} ({}) failed:\n{}", n, describe(member.scenario), member.failure));
    }
    if (!arguments.quiet)
        fmt::print(
            "\n{} has {} of {}. {} took {}, up to {} at once, after {} to set them up.\n", swept.output.string(), done,
            counted(swept.members.size(), "member"), counted(static_cast<std::size_t>(swept.summary.steps), "step"),
            duration_text(swept.summary.stepping_seconds), swept.at_once, duration_text(swept.summary.startup_seconds));
    nlohmann::ordered_json json = summary_json(swept.overview, swept.summary);
    json.update({{"ranks", arguments.job != nullptr ? arguments.job->count : 1},
                 {"members", swept.members.size()},
                 {"members_done", done},
                 {"members_failed", failed},
                 {"at_once", swept.at_once}});

    write_summary(arguments.summary, json);
    if (swept.summary.finished) return failed > 0 ? exit_failure : 0;
    arguments.tell(fmt::format("interrupted; --resume runs the members that {} lacks", swept.output.string()));
    return 128 + signal_of_any_rank(arguments.job);
}

} // namespace sim::app
