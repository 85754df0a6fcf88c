// The scenarios of a sweep or a comparison, from --vary and from a table. These throw InputError.
#pragma once

#include <sim/sweep.hpp>

namespace sim {

/// Each of `scenarios` with every combination of the variations, of which the last changes fastest.
std::vector<Scenario> combined(std::vector<Scenario> scenarios, const std::vector<Variation>& variations,
                               std::size_t most);

/// A heading is a key, the name of one of the config's parameters, or a word such as "name".
std::vector<Scenario> read_scenarios(const std::filesystem::path& table, const Options& config, std::size_t most);

} // namespace sim
