#include "core/gpu/fused/launches.hpp"

#include "core/gpu/sizes.hpp"

#include <algorithm>
#include <map>

namespace sim::gpu {
namespace {

static_assert(Riders::most == Convoy::most_riders && sizeof(Riders) <= 32764);

/// The launch number `n` of each run that has so many. Those with the same code go as one.
bool launch_together(Gpu& gpu, std::span<const void* const> loads, std::size_t n, Riders& riders) {
    std::map<std::size_t, std::vector<const FusedLaunch*>> by_code;
    for (const void* load : loads)
        if (const auto& launches = *static_cast<const std::vector<FusedLaunch>*>(load); n < launches.size())
            by_code[launches[n].code].push_back(&launches[n]);
    for (const auto& [code, alike] : by_code) {
        Extent blocks{0, 0};
        for (const FusedLaunch* launch : alike) {
            riders.tiles[blocks.y] = launch->tiles;
            riders.passes[blocks.y] = launch->arguments;
            blocks = {std::max(blocks.x, launch->tiles), blocks.y + 1};
        }
        gpu.launch_blocks({.gpu = alike[0]->kernel}, blocks, {warp_size, alike[0]->warps}, &riders);
    }
    return !by_code.empty();
}

} // namespace

void launch_alone(Gpu& gpu, const FusedLaunch& launch) {
    gpu.launch_blocks({.gpu = launch.kernel}, {launch.tiles}, {warp_size, launch.warps}, &launch.arguments);
}

// Each run has a stream of its own, so waiting on the host puts them in order. Other convoys keep the GPU busy.
void launch_in_convoy(Gpu& gpu, Convoy& convoy, const std::vector<FusedLaunch>& launches) {
    gpu.fence()();
    convoy.ride(&launches, [&](std::span<const void* const> loads) {
        const auto riders = std::make_unique<Riders>();
        for (std::size_t n = 0; launch_together(gpu, loads, n, *riders);) ++n;
        gpu.fence()();
    });
}

} // namespace sim::gpu
