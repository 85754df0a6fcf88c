// Runs one config under many scenarios, into one file with a dimension `member` and maps over all of them.
#pragma once

#include <sim/compare.hpp>

namespace sim {

struct Scenario {
    std::string name; ///< may be empty
    std::vector<Setting> settings;
};

/// "storm: parameters.k = 0.2, run.seed = 3"
std::string describe(const Scenario& scenario);

struct SweepOptions {
    std::vector<Variation> variations;
    std::filesystem::path table; ///< a CSV file with a scenario in each row. The variations multiply them
    int at_once = 0;             ///< how many members share the device; 0 for what suits it
    bool overwrite = false;
    /// Called often with the share that is done. Returning false stops the sweep, which keeps its finished members.
    std::function<bool(double)> progress;
    std::function<void(const std::string&)> warn;
    /// Called before anything is written, with the output and the files that are read.
    std::function<void(const std::filesystem::path&, const std::vector<std::filesystem::path>&)> checking;
    /// Called before the first step, with the first member that runs, or with no cells where none does.
    std::function<void(const Overview&)> starting;
};

struct Member {
    Scenario scenario;
    bool is_done = false;
    std::string failure;
};

struct Sweep {
    std::filesystem::path output;
    std::vector<Member> members;
    Overview overview; ///< of the first member that ran; empty where all were done already
    Summary summary;   ///< with the steps of all members, the wall time of all, and no budget
    int at_once = 0;
};

/// With `options.resume` it runs only the members that the output lacks. Throws InputError and RunError; a member that
/// fails does not stop the others. With `options.ranks`, each rank runs some of the members.
Sweep sweep(const Options& options, const SweepOptions& how);

} // namespace sim
