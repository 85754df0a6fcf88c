#pragma once

#include "core/io/netcdf.hpp"

#include <sim/labelled_data.hpp>

namespace sim::netcdf {

/// Returns a file in memory that has the dimensions, the attributes and the coordinates of some data, and takes no room
/// for their values. The readers of NetCDF can then tell what they mean.
File header_of(const LabelledData& data);

} // namespace sim::netcdf
