// The shape of a run's fused kernel, and the glue that tells it to the compiler.
#pragma once

#include "core/runtime/equations.hpp"

namespace sim::gpu {

struct FusedPlan {
    /// Picks the shape that suits the equations.
    explicit FusedPlan(const Equations& of);

    const Equations& equations;
    int batch = 1;       ///< species in one launch: all of them, or one
    bool reacts = false; ///< the local stage is part of the kernel
    int width = 1;       ///< a thread's cells along axis 0
    int rows = 1;        ///< and along axis 1 of a 3D grid
    int warps = 1;       ///< a block's warps, which lie along axis 1 of a 3D grid
    int resident_blocks = 1;
    int unroll = 1;

    int stages() const { return equations.stages() - (equations.has_local_stage() && !reacts ? 1 : 0); }
    int march_axis() const { return equations.model.grid.dimensions() == 3 ? 2 : 1; }
    Cell reach() const;
    Cell halo() const;
    /// What a block produces of a layer, along axes 0 and 1.
    Cell tile_size() const;
    /// Whether a tile can meet a side, land or a source, or end within a thread's run.
    bool has_edges() const;

    /// A unit with the kernel `sim_fused`.
    Code code(bool mirrored) const;
};

} // namespace sim::gpu
