// Runs a linear model backward from its probes, to find what a release in each cell would add to their last values.
#pragma once

#include <sim/simulation.hpp>

namespace sim {

struct FootprintOptions {
    std::vector<std::string> probes;  ///< by default all
    std::vector<std::string> species; ///< those that the probes measure; by default the mobile ones
    std::filesystem::path output;     ///< by default the config's own, with "_footprint" added to its name
    bool overwrite = false;
    /// It gets the share of the work that is done, and stops the work by returning false.
    std::function<bool(double)> progress;
    /// It gets the paths that the config reads and that of the output, before any run.
    std::function<void(const std::vector<std::filesystem::path>&, const std::filesystem::path&)> checking;
};

struct FootprintMap {
    std::string name, by_record; ///< the variables for a steady release, and for a sudden one
    std::string probe, released, measured, units;
    double largest = 0;
};

struct Footprints {
    bool finished = false; ///< if not, nothing has been written
    std::filesystem::path output;
    std::vector<FootprintMap> maps;
    std::vector<std::string> warnings;
    long long steps = 0;
    double forward_seconds = 0, backward_seconds = 0;
};

/// Throws InputError and RunError.
Footprints footprint(const Options& options, const FootprintOptions& how);

} // namespace sim
