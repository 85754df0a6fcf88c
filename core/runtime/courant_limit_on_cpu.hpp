#pragma once

#include "core/runtime/operations.hpp"

namespace sim {

/// Merges the `advection_rate` of each cell of a row into `fastest`, in a vectorised loop.
void add_advection_rates(LimitingCell& fastest, const Discharge& flow, const Product& inverse_volume, bool doubles,
                         Cell first, int count);

} // namespace sim
