// Places as people give them: by the grid's own axes or by longitude and latitude, with a depth or a height, and moving
// if they are formulas of time.
#pragma once

#include "core/config/values.hpp"
#include "core/grid/true_places.hpp"

namespace sim {

/// Reads a list of coordinates, or a table of them by name. The `point` of the result is that at `time`.
Location read_location(const Entry& entry, double time, const Model& model, Values& values);

/// Adds a source to the model. One that moves becomes a series of fixed ones, each of which stays within a quarter of
/// a cell and half a layer of the true place.
void add_along_its_track(const Source& source, Model& model);

/// Returns where the cells of a run on a flow model lie at its start.
TruePlaces true_places_of(const Model& model);

} // namespace sim
