// The kernels that complete a stage where its module's own cannot: at wells and contacts, and for the cross terms.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// The whole stage, in place.
void run_balance(Workspace& workspace, const Pass& pass);

/// Completes an explicit step of diffusion from `before`, whose periodic halos are filled, to `after`. Where the step
/// books, it also keeps the cross terms from making new extremes.
void complete_diffusion(const Workspace& workspace, const Pass& pass, int species, const Store& before,
                        const Store& after);

/// Books a step through the sides and contacts along some axes, as the values of `state` would take it.
void book_boundaries(const Workspace& workspace, const Pass& pass, int species, const Store& state, unsigned axes);

} // namespace sim
