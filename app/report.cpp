#include "report.hpp"

#include "commands.hpp"
#include "table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace sim::app {
namespace {

void print_line(std::string_view label, std::string_view text) { fmt::print("  {:<9}{}\n", label, text); }

void print_budget(const std::vector<Budget>& budgets) {
    std::size_t width = 6;
    for (const Budget& budget : budgets) width = std::max(width, budget.species.size());
    const bool exchanges =
        std::ranges::any_of(budgets, [](const Budget& budget) { return budget.upwelling != 0 || budget.sinking != 0; });
    const auto shown = [&](const Budget& budget) {
        auto terms = terms_of(budget);
        std::erase_if(terms, [&](const std::pair<std::string_view, double>& term) {
            return !exchanges && (term.first == "upwelling" || term.first == "sinking");
        });
        return terms;
    };
    fmt::print("\n{:<{}}", "budget", width);
    for (const auto& term : shown({})) fmt::print("{:>13}", term.first);
    fmt::print("\n");
    for (const Budget& budget : budgets) {
        fmt::print("{:<{}}", budget.species, width);
        for (const auto& [name, value] : shown(budget))
            fmt::print("{:>13.{}g}", value, std::string_view(name) == "residual" ? 2 : 6);
        fmt::print("  {}\n", budget.units);
    }
}

/// Prints a line for each source that has a name, with a column for each species.
void print_packages(const std::vector<Budget>& budgets) {
    if (budgets.empty() || budgets[0].packages.empty()) return;
    const auto width = [](const Budget& budget) { return std::max<std::size_t>(13, budget.species.size() + 2); };
    std::size_t longest = 18;
    for (const auto& [name, mass] : budgets[0].packages) longest = std::max(longest, name.size());
    fmt::print("\n{:<{}}", "sources by name", longest);
    for (const Budget& budget : budgets) fmt::print("{:>{}}", budget.species, width(budget));
    for (std::size_t n = 0; n < budgets[0].packages.size(); ++n) {
        fmt::print("\n{:<{}}", budgets[0].packages[n].first, longest);
        for (const Budget& budget : budgets) fmt::print("{:>{}.6g}", budget.packages[n].second, width(budget));
    }
    fmt::print("\n");
}

void print_mixing(const std::vector<Mixing>& mixing) {
    std::vector<std::string> shares;
    std::map<std::string, std::vector<std::string>> species_by_cause;
    for (const auto& [species, share, why] : mixing) {
        if (share) shares.push_back(fmt::format("{:.0f}% for {}", 100 * *share, species));
        if (!why.empty()) species_by_cause[why].push_back(species);
    }
    if (!shares.empty() || !species_by_cause.empty()) fmt::print("\n");
    if (!shares.empty()) fmt::print("The share of the mixing that was numerical is {}.\n", fmt::join(shares, ", "));
    for (const auto& [why, species] : species_by_cause)
        fmt::print("The grid, not the physics, sets the final peak of {}: {}.\n", fmt::join(species, ", "), why);
    if (!species_by_cause.empty())
        fmt::print("To see how much the grid matters at your probes and elsewhere, run sim converge.\n");
}

} // namespace

std::vector<std::pair<const char*, double>> terms_of(const Budget& budget) {
    return {{"initial", budget.initial},     {"inflow", budget.inflow},     {"outflow", budget.outflow},
            {"sources", budget.sources},     {"reaction", budget.reaction}, {"divergence", budget.divergence},
            {"upwelling", budget.upwelling}, {"sinking", budget.sinking},   {"mass", budget.mass},
            {"residual", budget.residual()}};
}

std::string duration_text(double seconds) {
    if (seconds < 9.95) return fmt::format("{:.2g} s", seconds);
    const long long whole = std::llround(std::min(seconds, 1e15));
    if (whole < 60) return fmt::format("{} s", whole);
    if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
    return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

void print_overview(const Overview& overview) {
    if (overview.is_done)
        return fmt::print("Nothing to do for {}: {}\n", overview.output.string(), overview.resumption);
    if (!overview.title.empty()) fmt::print("{}\n", overview.title);
    print_line("grid", overview.grid);
    const std::string cells = fmt::format("{}", fmt::group_digits(overview.cells));
    print_line("cells", overview.fluid_cells == overview.cells
                            ? cells
                            : fmt::format("{}, of which {} are fluid", cells, fmt::group_digits(overview.fluid_cells)));
    for (const FieldRange& field : overview.fields)
        print_line("field",
                   fmt::format("{} from {:.4g} to {:.4g} {}", field.name, field.least, field.most, field.units));
    print_line("methods", overview.methods);
    if (!overview.flow.empty()) print_line("flow", overview.flow);
    print_line("time", overview.span);
    if (!overview.resumption.empty()) print_line("resumes", overview.resumption);
    print_line("step",
               fmt::format("{:.4g} s, about {}; {}", overview.first_step,
                           counted(static_cast<std::size_t>(overview.estimated_steps), "step"), overview.step_cause));
    print_line("device", fmt::format("{} ({}), strategy {}, launch {}{}, {} precision{}", overview.device,
                                     overview.processor, overview.strategy, overview.launch,
                                     overview.choice.empty() ? "" : " (" + overview.choice + ")", overview.precision,
                                     overview.why_no_gpu.empty() ? "" : "; no GPU: " + overview.why_no_gpu));
    if (!overview.cut.empty()) print_line("ranks", overview.cut);
    if (!overview.shape.empty()) print_line("fused", overview.shape);
    print_line("memory", bytes_text(overview.memory_bytes) + (overview.cut.empty() ? "" : " on the largest rank"));
    print_line("output", fmt::format("{}, {}, {}", overview.output.string(), counted(overview.records, "record"),
                                     bytes_text(overview.output_bytes)));
    std::fflush(stdout); // NOLINT(cert-err33-c): a closed pipe must not stop the run
}

void print_misfits(const std::vector<Misfit>& misfits) {
    if (misfits.empty()) return;
    std::vector<std::vector<std::string>> rows{{"observed", "units", "values", "bias", "RMSE"}};
    for (const auto& [species, units, count, bias, rmse] : misfits)
        rows.push_back(
            {species, units, std::to_string(count), fmt::format("{:.3g}", bias), fmt::format("{:.3g}", rmse)});
    fmt::print("\n");
    print_table(rows, 2);
}

void Arguments::tell(std::string_view text) const {
    if (is_first()) fmt::print(stderr, "{}\n", text);
}

void print_summary(const Overview& overview, const Summary& summary) {
    print_budget(summary.budget);
    print_packages(summary.budget);
    print_misfits(summary.misfits);
    print_mixing(summary.mixing);
    const double rate = cell_steps_per_second(overview, summary);
    const auto [unit, word] = rate >= 0.9995e9   ? std::pair(1e9, " billion")
                              : rate >= 0.9995e6 ? std::pair(1e6, " million")
                              : rate >= 999.5    ? std::pair(1e3, " thousand")
                                                 : std::pair(1.0, "");
    fmt::print("\n{} in {} ({:.3g}{} cell-steps a second), after {} to start. Wrote {}\n",
               counted(static_cast<std::size_t>(summary.steps), "step"), duration_text(summary.stepping_seconds),
               rate / unit, word, duration_text(summary.startup_seconds), overview.output.string());
}

} // namespace sim::app
