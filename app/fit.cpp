#include "commands.hpp"
#include "interrupts.hpp"
#include "progress_bar.hpp"
#include "report.hpp"
#include "summary_file.hpp"
#include "table.hpp"

#include <fmt/format.h>
#include <sim/fit.hpp>
#include <sim/format.hpp>

#include <cmath>

namespace sim::app {
namespace {

namespace fs = std::filesystem;

bool names_a_config(const fs::path& output) { return output.extension() == ".toml" || output.extension() == ".TOML"; }

/// A long fit must not end in an output that cannot be written.
void check_output_of_a_fit(const Arguments& arguments, const std::vector<fs::path>& inputs) {
    const fs::path output = arguments.output;
    check_summary_path(arguments.summary, inputs, output);
    if (output.empty()) return;
    const auto refuse = [&](std::string_view cause) {
        throw InputError(fmt::format("error: the output {} {}", output.string(), cause));
    };
    std::error_code ignored;
    for (const fs::path& input : std::span(inputs).subspan(names_a_config(output) ? 1 : 0))
        if (fs::equivalent(output, input, ignored)) refuse("is also an input");
    if (!fs::is_directory(fs::absolute(output).parent_path())) refuse("lies in a folder that does not exist");
    if (fs::is_directory(output)) refuse("is a folder");
    if (fs::exists(output) && !arguments.overwrite) refuse("exists already\n    replace it with --overwrite");
}

void print_iteration(const Fit& fit) {
    std::string line = fmt::format("iteration {:>2}: RMSE {:<10.5g}", fit.iterations, fit.rmse);
    for (const Estimate& each : fit.parameters)
        line += fmt::format("  {} = {}", each.name, instant_text(each.value, each.epoch));
    fmt::print(stderr, "{}\n", line);
}

void print_estimates(const Fit& fit) {
    std::vector<std::vector<std::string>> rows{{"parameter", "units", "start", "estimate", "standard error"}};
    for (const Estimate& each : fit.parameters)
        rows.push_back({each.name, each.units, instant_text(each.first, each.epoch),
                        instant_text(each.value, each.epoch),
                        std::isfinite(each.error) ? fmt::format("{:.2g}", each.error) : "unknown"});
    fmt::print("\n");
    print_table(rows, 2);
    if (fit.correlations.size() < 2) return;
    rows = {{"correlation"}};
    for (std::size_t n = 0; n < fit.parameters.size(); ++n) {
        rows[0].push_back(fit.parameters[n].name);
        rows.push_back({fit.parameters[n].name});
        for (const double each : std::span(fit.correlations[n]).first(n + 1))
            rows.back().push_back(std::isnan(each) ? "" : fmt::format("{:.3f}", each));
    }
    fmt::print("\n");
    print_table(rows, 1);
}

void print_fit(const Fit& fit) {
    print_estimates(fit);
    print_misfits(fit.misfits);
    if (fit.misfits.empty()) return;
    fmt::print("\nThe RMSE went from {:.3g} to {:.3g} in {} and {}{}.\n", fit.first_rmse, fit.rmse,
               counted(static_cast<std::size_t>(fit.iterations), "iteration"),
               counted(static_cast<std::size_t>(fit.runs), "run"),
               fit.failed_runs > 0 ? fmt::format(", of which {} failed", fit.failed_runs) : "");
}

// JSON spells a number that is not finite as null.
nlohmann::ordered_json fit_json(const Fit& fit) {
    nlohmann::ordered_json json;
    for (std::size_t n = 0; n < fit.parameters.size(); ++n) {
        const auto& [name, units, first, value, error, is_at_a_bound, epoch] = fit.parameters[n];
        json["parameters"][name] = {
            {"value", value}, {"error", error}, {"units", units}, {"start", first}, {"is_at_a_bound", is_at_a_bound}};
        if (epoch) json["parameters"][name]["date"] = instant_text(value, epoch);
        for (std::size_t other = 0; other < fit.correlations.size(); ++other)
            json["correlations"][name][fit.parameters[other].name] = fit.correlations[n][other];
    }
    json.update({{"rmse", fit.rmse},
                 {"start_rmse", fit.first_rmse},
                 {"observations", misfits_json(fit.misfits)},
                 {"converged", fit.has_converged},
                 {"iterations", fit.iterations},
                 {"runs", fit.runs},
                 {"failed_runs", fit.failed_runs},
                 {"warnings", fit.warnings}});
    return json;
}

/// Returns the exit status.
int write_output_of_a_fit(Arguments arguments, const Fit& fit) {
    std::ranges::copy(fit.settings, std::back_inserter(arguments.options.settings));
    arguments.options.ranks = nullptr;
    arguments.options.text = fit.config;
    if (names_a_config(arguments.output)) {
        deliver(arguments, edited_config(arguments.options, fs::absolute(arguments.output).parent_path()));
        return 0;
    }
    arguments.options.settings.push_back({"output.file", arguments.output, true});
    const auto goes_on = [](double /*share*/) { return caught_signal() == 0; };
    return Simulation(arguments.options).run({arguments.overwrite, goes_on}).finished ? 0 : 128 + caught_signal();
}

} // namespace

int fit(const Arguments& arguments) {
    // CUDA has 8 queues unless it is told otherwise, and runs that share one take turns.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); // NOLINT(concurrency-mt-unsafe): there is one thread
    ProgressBar bar(!arguments.quiet);
    FitOptions how;
    std::ranges::transform(arguments.fitted, std::back_inserter(how.parameters), FreeParameter::parse);
    how.checking = [&](const std::vector<fs::path>& inputs) {
        check_output_of_a_fit(arguments, inputs);
        catch_interrupts();
    };
    how.progress = [&](double share) {
        bar.show(share);
        if (arguments.job != nullptr) arguments.job->look_for_failure();
        return caught_signal() == 0;
    };
    how.report = [&](const Fit& so_far) {
        bar.clear();
        if (!arguments.quiet && !arguments.json) print_iteration(so_far);
    };
    const Fit found = sim::fit(arguments.options, how);
    bar.clear();
    const int signal = signal_of_any_rank(arguments.job);
    if (!arguments.is_first()) return 0;

    const nlohmann::ordered_json json = fit_json(found);
    if (arguments.json)
        fmt::print("{}\n", json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
    else if (!arguments.quiet)
        print_fit(found);
    std::fflush(stdout); // NOLINT(cert-err33-c): the warnings belong after the tables
    for (const std::string& warning : found.warnings) arguments.tell(warning);
    write_summary(arguments.summary, json);
    if (!found.was_stopped) return arguments.output.empty() ? 0 : write_output_of_a_fit(arguments, found);
    arguments.tell(arguments.output.empty() ? "interrupted; these are the best values so far"
                                            : "interrupted; these are the best values so far, and nothing is written");
    return 128 + signal;
}

} // namespace sim::app
