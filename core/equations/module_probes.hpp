// What the host finds out about a point module of transport by calling its function.
#pragma once

#include "core/model/model.hpp"

namespace sim {

/// Whether its flux on a straight profile is another than that of linear advection or of Fick's law.
bool has_a_nonlinear_flux(const Method& method);

/// Returns the `Module::stability` of such a module, for concentrations in a range.
double stability_between(const Method& method, double least, double most);

} // namespace sim
