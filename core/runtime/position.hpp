#pragma once

#include "core/runtime/window.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sim {

/// Where a run stands between two batches of steps. With the arrays, it is all that the next steps depend on.
struct Position {
    Window window;
    long long done = 0;                   ///< of its steps
    double first_step = 0, last_step = 0; ///< what the planner remembers
    std::string choice;                   ///< of the tuner
    std::vector<double> initial_masses, tallies;
    std::map<std::string, std::uint64_t> fingerprints; ///< of the land and of the fields' present records

    /// Everything that was due by then has been written.
    double settled() const { return done == window.steps ? window.end : window.start; }
};

} // namespace sim
