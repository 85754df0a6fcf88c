#include "summary_file.hpp"

#include "report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

namespace sim::app {

namespace fs = std::filesystem;

namespace {

/// Each command's summary has one of these pairs of keys.
bool is_a_summary(const fs::path& path) {
    const nlohmann::json json = nlohmann::json::parse(std::ifstream(path), nullptr, false);
    constexpr std::array<std::array<const char*, 2>, 6> marks{{{"cell_steps_per_second", "stepping_seconds"},
                                                               {"copy_bytes_per_second", "copy_bytes_per_second"},
                                                               {"needed", "runs"},
                                                               {"failed_runs", "converged"},
                                                               {"maps", "backward_seconds"},
                                                               {"explained", "misfit"}}};
    return std::ranges::any_of(marks,
                               [&](const auto& keys) { return json.contains(keys[0]) && json.contains(keys[1]); });
}

} // namespace

void check_summary_path(const fs::path& path, const std::vector<fs::path>& inputs, const fs::path& output) {
    if (path.empty()) return;
    const auto refuse = [&](std::string_view cause) {
        throw InputError(fmt::format("error: the summary {} {}", path.string(), cause));
    };
    std::error_code ignored;
    const auto resolved = [&](const fs::path& file) { return fs::weakly_canonical(fs::absolute(file), ignored); };
    const fs::path tested = fs::exists(path, ignored) ? path : fs::absolute(path).parent_path() / ".";
    if (fs::is_directory(path, ignored) || access(tested.c_str(), W_OK) != 0) refuse("cannot be written");
    if (!output.empty() && resolved(path) == resolved(output)) refuse("is also the output file");
    for (const fs::path& input : inputs)
        if (fs::equivalent(path, input, ignored)) refuse("is one of the run's own inputs");
    if (!output.empty() && resolved(path) == resolved(output).concat(".checkpoint")) refuse("is also the checkpoint");
    if (fs::is_regular_file(path, ignored) && fs::file_size(path) > 0 && !is_a_summary(path))
        refuse("would replace a file that is no summary");
}

nlohmann::ordered_json summary_json(const Overview& overview, const Summary& summary) {
    nlohmann::ordered_json json{{"device", overview.device},
                                {"processor", overview.processor},
                                {"strategy", overview.strategy},
                                {"shape", overview.shape},
                                {"launch", overview.launch},
                                {"precision", overview.precision},
                                {"ranks", overview.parts.size()},
                                {"cells", overview.fluid_cells},
                                {"grid_cells", overview.cells},
                                {"steps", summary.steps},
                                {"finished", summary.finished},
                                {"pictures", summary.pictures},
                                {"interop", summary.used_interop},
                                {"startup_seconds", summary.startup_seconds},
                                {"device_seconds", summary.device_seconds},
                                {"stepping_seconds", summary.stepping_seconds},
                                {"closing_seconds", summary.closing_seconds},
                                {"reading_seconds", summary.reading_seconds},
                                {"balancing_seconds", summary.balancing_seconds},
                                {"cell_steps_per_second", cell_steps_per_second(overview, summary)}};
    if (overview.parts.size() > 1)
        json.update({{"cells_by_rank", overview.parts},
                     {"halo_exchanges", summary.halos.exchanges},
                     {"halo_bytes", summary.halos.bytes},
                     {"halo_seconds", summary.halos.seconds}});
    for (const Budget& budget : summary.budget) {
        for (const auto& [name, value] : terms_of(budget)) json["budget"][budget.species][name] = value;
        for (const auto& [name, value] : budget.packages) json["budget"][budget.species]["sources_" + name] = value;
    }
    for (const auto& [species, share, why] : summary.mixing)
        json["mixing"][species] = {{"numerical_share", share ? nlohmann::ordered_json(*share) : nullptr},
                                   {"grid_sets_the_peak", !why.empty()}};
    if (!summary.misfits.empty()) json["observations"] = misfits_json(summary.misfits);
    return json;
}

nlohmann::ordered_json misfits_json(const std::vector<Misfit>& misfits) {
    nlohmann::ordered_json json;
    for (const auto& [species, units, count, bias, rmse] : misfits)
        json[species] = {{"units", units}, {"count", count}, {"bias", bias}, {"rmse", rmse}};
    return json;
}

void write_summary(const fs::path& path, const nlohmann::ordered_json& json) {
    if (!path.empty() && !(std::ofstream(path) << json.dump(2) << '\n' << std::flush))
        throw RunError(fmt::format("error: cannot write the summary {}", path.string()));
}

} // namespace sim::app
