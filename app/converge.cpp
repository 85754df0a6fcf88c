#include "commands.hpp"
#include "progress_bar.hpp"
#include "summary_file.hpp"
#include "table.hpp"

#include <fmt/format.h>
#include <sim/converge.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sim::app {

namespace {

std::string_view kind_of(const GridError& error) {
    constexpr std::string_view names[] = {"peak", "mass", "probe"};
    return names[static_cast<std::size_t>(error.of)];
}

std::string metres(double size) {
    return size < 999.5 ? fmt::format("{:.3g} m", size) : fmt::format("{:.3g} km", size / 1e3);
}
std::string percent(double share) {
    return share > 1 ? "over 100%" : fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

void print_errors(const Convergence& convergence, double tolerance) {
    std::vector<std::vector<std::string>> rows{{"species", "result", "units"}};
    for (const GridRun& run : convergence.runs)
        rows[0].push_back(metres(run.grid.cell_size) + (run.grid.fineness == 1 ? " (yours)" : ""));
    rows[0].insert(rows[0].end(), {"your error", fmt::format("cells for {:g}%", 100 * tolerance)});
    for (const GridError& error : convergence.errors) {
        rows.push_back({error.species,
                        error.probe.empty() ? fmt::format("{} at the end", kind_of(error)) : "probe " + error.probe,
                        error.units});
        for (const double value : error.values) rows.back().push_back(fmt::format("{:.4g}", value));
        const std::optional<double> size = error.cell_size;
        if (!size)
            rows.back().insert(rows.back().end(), {"", "none"});
        else if (error.error <= tolerance)
            rows.back().insert(rows.back().end(), {percent(error.error), "yours"});
        else
            rows.back().insert(rows.back().end(),
                               {percent(error.error), metres(*size) + (error.is_rough ? " or less" : "")});
    }
    print_table(rows, 3);
    for (const GridError& error : convergence.errors)
        if (error.of == GridError::Of::peak && error.background != 0)
            fmt::print("\nThe peak and the probes of {} are its departures from the background of {:g}.\n",
                       error.species, error.background);
    for (const GridError& error : convergence.errors)
        if (error.of == GridError::Of::peak && error.is_a_trace)
            fmt::print("\nOnly a trace of {} is left at the end, so its final peak says nothing about the grid.\n",
                       error.species);
    if (std::ranges::count(convergence.errors, GridError::Of::probe, &GridError::of) > 0)
        fmt::print(
            "\nA probe shows its largest value. Its error is the largest at any time, and so includes the timing.\n");
    if (!std::ranges::all_of(convergence.errors, [](const GridError& error) { return error.cell_size.has_value(); }))
        fmt::print(
            "\nNo grid resolves the peak at a point source that is still releasing, since its true value is infinite.\n");
}

void print_advice(const Convergence& convergence, double tolerance) {
    const ScaledGrid& needed = convergence.needed;
    if (needed.fineness == 1) return fmt::print("\nYour grid is fine enough for an error of {:g}%.\n", 100 * tolerance);
    fmt::print("\nAn error of {:g}% needs cells of {}. Repeat this command there, to {}:\n   ", 100 * tolerance,
               convergence.is_rough() ? metres(needed.cell_size) + " or less" : "about " + metres(needed.cell_size),
               convergence.is_rough() ? "find out more" : "be sure");
    constexpr std::size_t longest_list = 400;
    std::string left_out;
    for (const auto& [key, value, is_text] : needed.settings) {
        if (value.size() > longest_list)
            left_out += fmt::format("Set {} too. It has {} values, which --json lists.\n", key,
                                    std::ranges::count(value, ',') + 1);
        else
            fmt::print(fmt::runtime(value.starts_with('[') ? " --set '{}={}'" : " --set {}={}"), key, value);
    }
    fmt::print("\n{}", left_out);
}

nlohmann::ordered_json json_of(const ScaledGrid& grid) {
    nlohmann::ordered_json json{{"cell_size", grid.cell_size}, {"settings", nlohmann::ordered_json::object()}};
    for (const Setting& setting : grid.settings) json["settings"][setting.key] = setting.value;
    return json;
}

nlohmann::ordered_json json_of(const Convergence& convergence, double tolerance) {
    nlohmann::ordered_json json{{"tolerance", tolerance}, {"needed", json_of(convergence.needed)}};
    json["needed"]["is_rough"] = convergence.is_rough();
    for (const GridError& error : convergence.errors) {
        json["errors"].push_back({{"species", error.species},
                                  {"of", kind_of(error)},
                                  {"units", error.units},
                                  {"background", error.background},
                                  {"values", error.values},
                                  {"error", error.error},
                                  {"order", error.order},
                                  {"is_rough", error.is_rough},
                                  {"cell_size", error.cell_size.value_or(std::nan(""))}}); // which JSON spells null
        if (!error.probe.empty()) json["errors"].back()["probe"] = error.probe;
    }
    for (const GridRun& run : convergence.runs) {
        json["runs"].push_back(json_of(run.grid));
        json["runs"].back().update(summary_json(run.overview, run.summary));
    }
    return json;
}

} // namespace

int converge(const Arguments& arguments) {
    check_summary_path(arguments.summary, inputs_of(arguments.options));
    std::optional<ProgressBar> bar;
    double fineness = 0;
    const Convergence convergence =
        sim::converge(arguments.options, arguments.tolerance, [&](const ScaledGrid& grid, double share) {
            if (std::exchange(fineness, grid.fineness) != grid.fineness) {
                bar.emplace(!arguments.quiet);
                if (!arguments.quiet) fmt::print(stderr, "running with cells of {}\n", metres(grid.cell_size));
            }
            if (bar) bar->show(share);
        });
    bar.reset();

    for (const GridRun& run : convergence.runs)
        if (run.grid.fineness == 1)
            for (const std::string& warning : run.overview.warnings) arguments.tell(warning);
    const nlohmann::ordered_json json = json_of(convergence, arguments.tolerance);
    if (arguments.json) {
        fmt::print("{}\n", json.dump(2));
    } else if (!arguments.quiet) {
        print_errors(convergence, arguments.tolerance);
        print_advice(convergence, arguments.tolerance);
    }
    write_summary(arguments.summary, json);
    return 0;
}

} // namespace sim::app
