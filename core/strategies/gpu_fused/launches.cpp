#include "core/strategies/gpu_fused/launches.hpp"

#include "core/kernels/gpu/sizes.hpp"

#include <algorithm>
#include <map>

namespace sim::gpu {
namespace {

static_assert(BatchedArguments::most == BatchedLauncher::most_members && sizeof(BatchedArguments) <= 32764);

struct Request {
    Gpu* gpu;
    std::span<const FusedLaunch> launches;
};

/// Issues launch number `n` of every run, merging those that use the same kernel. Returns false if no run has that
/// many.
bool launch_together(Gpu& gpu, std::span<const void* const> requests, std::size_t n, BatchedArguments& batched) {
    std::map<const void*, std::vector<const FusedLaunch*>> by_kernel;
    for (const void* request : requests)
        if (const auto launches = static_cast<const Request*>(request)->launches; n < launches.size())
            by_kernel[launches[n].kernel.gpu].push_back(&launches[n]);
    for (const auto& [kernel, alike] : by_kernel) {
        Extent blocks{0, 0};
        for (const FusedLaunch* launch : alike) {
            batched.tiles[blocks.y] = launch->tiles;
            batched.passes[blocks.y] = launch->arguments;
            blocks = {std::max(blocks.x, launch->tiles), blocks.y + 1};
        }
        gpu.launch_blocks(alike[0]->kernel, blocks, {warp_size, alike[0]->warps}, &batched);
    }
    return !by_kernel.empty();
}

} // namespace

void launch_alone(Gpu& gpu, const FusedLaunch& launch) {
    gpu.launch_blocks(launch.kernel, {launch.tiles}, {warp_size, launch.warps}, &launch.arguments);
}

// The members share one stream. CUDA maps streams onto a few hardware queues, so with a stream for each run, the copies
// of one batch would wait behind the kernels of another.
void launch_batched(Gpu& gpu, BatchedLauncher& launcher, const std::vector<FusedLaunch>& launches) {
    const Request own{&gpu, launches};
    launcher.submit(&own, [&](std::span<const void* const> requests) {
        std::vector<Gpu*> gpus;
        for (const void* request : requests) gpus.push_back(static_cast<const Request*>(request)->gpu);
        Gpu::share_stream(gpus);
        const auto batched = std::make_unique<BatchedArguments>();
        for (std::size_t n = 0; launch_together(gpu, requests, n, *batched);) ++n;
        gpu.fence()(); // so that one thread waits for the GPU, and the others sleep
    });
}

} // namespace sim::gpu
