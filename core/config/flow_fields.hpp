// Presents a flow model as fields, so that its records are streamed, shared among ranks and checked on resuming like
// those of any other file.
#pragma once

#include "core/config/values.hpp"

namespace sim {

/// Adds the fields of the model's geometry and transports. It must come before any formula is read.
void add_fields_of_the_flow(Model& model);
/// Returns the field whose axes and gaps give the grid and its land, as with `grid.like`.
const Field& land_of_the_flow(const Model& model);

/// Makes a field of any other variable in the flow's files. Throws DataError.
void open_variable_of_the_flow(Field& field, const Model& model);

/// Adds such a field for the run's own use, and returns its formula. Throws DataError.
formula::Id add_variable_of_the_flow(const std::string& variable, Model& model);

/// Ties such a field to the grid, once that and the start of the run are known.
void fit_field_of_the_flow(Field& field, const Model& model);

} // namespace sim
