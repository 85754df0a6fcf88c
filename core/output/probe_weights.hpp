// A probe reads a species only from those cells around it that can hold that species.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

enum class Habitat : unsigned char { all_fluid, wet_cells, shore };

Habitat habitat_of(int species, const Workspace& workspace);

/// The cells around a place, of which the first is its own.
using Shares = std::vector<Land::Share>;

/// Gives the weight of the cells outside a habitat to those inside it. If a place is dry, its weights become NaN. All
/// ranks must call it.
void confine_to(Habitat habitat, std::span<Shares> places, const Workspace& workspace);

} // namespace sim
