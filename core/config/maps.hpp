// The run's map projection, and the fields that must be brought onto it.
#pragma once

#include "core/config/values.hpp"
#include "core/io/reprojected.hpp"

namespace sim {

/// The projection that a `crs` key names. It is null for "none", and for plain longitude and latitude.
std::shared_ptr<const Projection> read_crs(const Entry& crs);

/// From `grid.crs`, from the field that the grid is like, or from the fields that share its x and y.
void choose_projection(const Entry& grid, const Field* like, const std::vector<Axis>& directions, Model& model);

/// Once the grid has its cells.
void measure_the_map(const Entry& grid, Model& model);

/// Whether a field will have both horizontal axes of the grid, whatever its own are.
bool comes_onto_the_map(const Field& field, const std::vector<Axis>& directions, const Model& model);

/// The other component of each field that is one of a vector and must be turned, and else null.
std::vector<std::shared_ptr<Dataset>> partners_of_fields(const Entry& fields, const Model& model);

} // namespace sim
