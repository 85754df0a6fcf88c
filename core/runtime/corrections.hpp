// Kernels that add what the transport modules leave out: wells, wall fluxes and the cross terms of the dispersion
// tensor.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Runs the balance stage of the species, in place. A depth that changes must have been advanced.
void run_balance(const Workspace& workspace, const Pass& pass);

// These do a stage's work in one tile, on the calling thread of a CPU. They serve only a grid that no ranks share, and
// a depth that does not change.

void balance_tile(const Workspace& workspace, const Pass& pass, const Box& tile, int slot);
void add_wall_fluxes_to_tile(const Workspace& workspace, const Pass& pass, const Box& tile, int slot);

// These two complete an explicit step of diffusion that has gone from `before`, whose halos are filled, to `after`.

void add_wall_fluxes(const Workspace& workspace, const Pass& pass, int species, const Store& before,
                     const Store& after);
/// If `pass.books` is set, the terms are limited so that they make no new extrema.
void add_cross_terms(const Workspace& workspace, const Pass& pass, int species, const Store& before,
                     const Store& after);

/// Adds to the mass budget one step's diffusive flux through the sides and walls, computed from the values in `state`.
/// `axes` has a bit for each axis that counts.
void book_boundaries(const Workspace& workspace, const Pass& pass, int species, const Store& state, unsigned axes);

} // namespace sim
