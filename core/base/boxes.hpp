// Sets of cells that are made of a few boxes.
#pragma once

#include "core/base/indices.hpp"

#include <vector>

namespace sim {

using Boxes = std::vector<Box>;

Index cells_in(const Boxes& boxes);

/// Replaces boxes by their hull wherever they overlap, or lie less than `gap` cells apart. Empty ones are dropped.
Boxes merged(const Boxes& boxes, int gap = 0);

/// Returns the parts of some boxes that lie in another one.
Boxes parts_within(const Boxes& boxes, const Box& within);

/// Returns the parts of some boxes that lie in none of the `holes`.
Boxes parts_outside(Boxes boxes, const Boxes& holes);

} // namespace sim
