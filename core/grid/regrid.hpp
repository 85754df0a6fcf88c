// Weights that carry a file's values to the centres and faces of the grid, one axis at a time.
#pragma once

#include "core/grid/grid.hpp"

namespace sim {

/// The host's side of `Taps`. A point beyond the file has none, unless the nearest value stands in.
struct AxisTaps {
    std::vector<int> first{0}, index;
    std::vector<double> weight;
    bool leaves_the_file = false;
};

/// Linear interpolation, or the mean over the cell where the file is finer than the grid; or else the nearest value.
AxisTaps taps_between(const Axis& file, const Axis& grid, bool nearest, bool nearest_beyond);

} // namespace sim
