// A held cell that has just lost mass to the advection would let too little diffuse out of it, and the other way round.
// So it gets its value back between the two.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Notes the values in the cells of the sources, before the transport.
void note_held_values(const Workspace& workspace, const Stage& stage);
/// Gives those that are held their values back, and books that as a source.
void restore_held_values(const Workspace& workspace, const Stage& stage, const Pass& pass);

} // namespace sim
