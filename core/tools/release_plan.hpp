// Chooses the duration, the diffusivity and the grid with which `sim init` resolves a release in the currents of a
// file.
#pragma once

#include "core/flow_models/block.hpp"
#include "core/grid/grid.hpp"

namespace sim {

struct Currents {
    Box cells;                 ///< that a grid may have, with their layers
    int near_the_release;      ///< how many of the layers, from the first, count for its usual speed
    Cell release;              ///< its column
    Pair widths;               ///< of that column, in metres
    std::vector<double> times; ///< of the records; there may be none
    double longest;            ///< the longest run that the records allow
    bool can_be_refined = true;
    /// Returns the speeds along both axes in m/s, with NaN or 0 where there is no fluid.
    std::function<std::array<Block, 2>(std::size_t record, const Box& box)> read;
};

struct ReleasePlan {
    /// Throws DataError.
    explicit ReleasePlan(const Currents& currents);

    double duration, diffusivity;
    Box reach;                ///< the cells that the plume may get to, and those of the coast beside them
    int refine, needed;       ///< the second resolves the final peak, and the first can be afforded
    double seconds_if_needed; ///< a rough time for the run with that, on two cores

    /// Returns the line of `grid.crop`, or nothing if the plume may reach all the cells of some axes.
    std::string crop(std::span<const Axis> axes) const;
    /// Returns the comment above the line that sets the cells. `resolving` is the setting that `needed` stands for.
    std::string advice(std::string_view resolving) const;
};

} // namespace sim
