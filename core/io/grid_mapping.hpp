// CF's `grid_mapping`: a projection as the attributes of a variable, read and written.
#pragma once

#include "core/grid/projection.hpp"
#include "core/io/netcdf.hpp"

namespace sim::netcdf {

/// Returns null where the variable has none. `metres_in_a_unit` is that of its x axis, in which CF gives a false
/// easting. Throws DataError.
std::shared_ptr<const Projection> projection_of(const Variable& data, double metres_in_a_unit);

/// Returns the coordinate system that the variable's mapping spells out or names, or an empty text.
std::string crs_of(const Variable& data);

void describe_projection(const Variable& mapping, const Projection& projection);

} // namespace sim::netcdf
