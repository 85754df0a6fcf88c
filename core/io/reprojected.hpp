// A field as the run's map has it: sampled on that map's axes, and with its vectors and bearings turned to them.
#pragma once

#include "core/io/dataset.hpp"

namespace sim {

struct Reprojection {
    std::shared_ptr<Dataset> source;
    std::shared_ptr<Dataset> partner; ///< the other component, where the source is one of a vector that must be turned
    bool nearest = false;
    bool spreads_gaps = false;     ///< a point that draws mostly on gaps is one too
    std::optional<double> missing; ///< the value of gaps
    std::optional<double> beyond;  ///< the value past the source's cells; by default the nearest
};

/// Whether a field's horizontal axes are in other coordinates than the grid's.
bool is_on_another_map(const Dataset& data, const Grid& grid);

/// Whether a field on another map reaches all round the grid's edge.
bool covers(const Dataset& data, const Grid& grid);

/// The largest angle, in radians, between north and the y axis of the grid or of the field, within the grid.
double largest_turn(const Dataset& data, const Grid& grid);

std::shared_ptr<Dataset> reprojected(Reprojection how, const Grid& grid);

} // namespace sim
