// Generates the code that instantiates the fused GPU kernel, for a fusion and a shape.
#pragma once

#include "core/device/device.hpp"
#include "core/strategies/gpu_fused/fusion.hpp"

namespace sim::gpu {

/// A fusion with a choice of the kernel's shape.
struct FusedPlan : Fusion {
    FusedPlan(const Fusion& fusion, const FusedShape& of) : Fusion(fusion), shape(of) {}

    FusedShape shape;

    /// The axis along which a block marches through its tile.
    int march_axis() const { return shape.warps > 1 || axis_across_sheets() == 1 ? 2 : 1; }
    /// How far the whole pass reaches.
    Cell pass_reach() const { return {shape.steps * reach(0), shape.steps * reach(1), shape.steps * reach(2)}; }
    /// How many layers ahead of its loads the kernel prefetches from main memory. A strip of several steps reads little
    /// in each layer. Any other kernel would lose its data from the cache at the longer distance.
    int prefetch_distance() const { return shape.warps == 1 && shape.steps > 1 ? 3 : 2; }
    /// The number of cells that a block writes in each layer, along the other two axes. It excludes the tile's halo.
    Cell tile_size() const;
    /// Whether any tile can meet a side, land or a source, or end partway through the cells of one thread.
    bool has_edges() const;

    /// Returns the source of the kernel `sim_fused`. `mirrored` gives the order of its first step.
    Code code(bool mirrored) const;

private:
    std::string pipeline(bool mirrored) const;
};

} // namespace sim::gpu
