// Longitudes and latitudes on another datum than WGS 84, which may lie hundreds of metres from its own.
#pragma once

#include "core/io/dataset.hpp"

namespace sim {

/// Moves the axes of a map in degrees from the datum of a coordinate system to WGS 84. Throws DataError if the shift
/// varies too much over the map for its rows and columns to stay straight.
void move_to_wgs84(Dataset& data, const std::string& crs);

} // namespace sim
