// Finds the one source that best explains the observations of a linear model.
#pragma once

#include <sim/simulation.hpp>

#include <optional>

namespace sim {

enum class Release : unsigned char {
    steady, ///< at a constant rate, from its start until after the last observation
    sudden, ///< all at once
};

struct LocateOptions {
    std::string species;            ///< the one that was released, which is needed only if there is a doubt
    std::optional<Release> release; ///< by default the more probable
    bool keeps_sources = false;     ///< the config's own sources are known ones, instead of being left out
    std::filesystem::path output;   ///< by default the config's own, with "_source" added to its name
    bool overwrite = false;
    /// It gets the share of the work that is done, and stops the work by returning false.
    std::function<bool(double)> progress;
    /// It gets the paths that the config reads and that of the output, before any run.
    std::function<void(const std::vector<std::filesystem::path>&, const std::filesystem::path&)> checking;
};

/// The value that fits best, and a range that holds the true one with a probability of 95%.
struct Ranged {
    std::string name, units;
    double best = 0, least = 0, most = 0;
};

struct FoundSource {
    bool finished = false; ///< if not, nothing has been written
    /// If it is not set, no one source matches the observations, and the rest describes the one that comes closest.
    bool explains = false;
    std::filesystem::path output;
    std::string species;
    Release release = Release::steady;
    double probability_of_release = 0; ///< that it is of this kind
    std::vector<Ranged> place;         ///< by the names that a config's `at` takes
    Ranged start;                      ///< in seconds of the run
    std::optional<double> epoch;       ///< the date at t = 0, in seconds since 1970
    Ranged size;                       ///< the `rate` or the `amount`
    double misfit = 0;                 ///< the root mean square of the residuals, over their expected errors
    std::size_t observations = 0, cells_in_the_region = 0;
    std::vector<std::string> warnings;
};

/// Throws InputError and RunError.
FoundSource locate(const Options& options, const LocateOptions& how);

} // namespace sim
