// Stands in for the rest of core/gpu in a build without the CUDA toolkit.
#include "core/runtime/strategy.hpp"

namespace sim {

std::unique_ptr<Device> open_gpu(std::string& why_not, int /*turn*/) {
    why_not = "this program was built without CUDA";
    return nullptr;
}

std::size_t gpu_memory() { return 0; }

bool copy_through_gpu(void* /*to*/, std::size_t /*to_pitch*/, const void* /*from*/, std::size_t /*from_pitch*/,
                      std::size_t /*row_bytes*/, std::size_t /*rows*/) {
    return false;
}

Strategies gpu::fused_strategies(const Equations& /*equations*/) {
    throw std::logic_error("the fused strategy was chosen without a GPU");
}

} // namespace sim
