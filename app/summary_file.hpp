// The file of --summary. An empty path stands for none.
#pragma once

#include <nlohmann/json.hpp>
#include <sim/simulation.hpp>

namespace sim::app {

/// A long run must not end by finding that its summary has nowhere to go, or by replacing a file that it needs.
void check_summary_path(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs,
                        const std::filesystem::path& output = {});
nlohmann::ordered_json misfits_json(const std::vector<Misfit>& misfits);
nlohmann::ordered_json summary_json(const Overview& overview, const Summary& summary);
void write_summary(const std::filesystem::path& path, const nlohmann::ordered_json& json);

} // namespace sim::app
