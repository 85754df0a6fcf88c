// Runs one config in several ways, and sets their speeds and results side by side. No file is written.
#pragma once

#include <sim/simulation.hpp>

#include <optional>

namespace sim {

/// A key of the config, and the values that it takes in turn.
struct Variation {
    std::string key;
    std::vector<std::string> values;
};

struct Compared {
    std::vector<Setting> settings; ///< what sets this run apart
    std::string failure;           ///< why it did not run; the rest is empty then
    Overview overview;
    Summary summary;
    /// What a copy of the state in each step would move in the same time, over the device's measured bandwidth.
    double bandwidth_share = 0;
    /// At the end, from the first run, over the largest value of that species. None where grids or species differ.
    std::optional<double> difference;
};

struct Comparison {
    std::vector<Compared> runs;
    double copy_bandwidth = 0; ///< bytes read and written in a second, on the first run's device
};

/// Runs every combination of the variations or, with none, every strategy of the device, at one common step.
/// `starting(settings)` is called before each. Throws InputError.
Comparison compare(const Options& options, std::vector<Variation> variations,
                   const std::function<void(const std::vector<Setting>&)>& starting = {});

} // namespace sim
