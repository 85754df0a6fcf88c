#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace sim::textures {

/// Throws where a CUDA call failed. `doing` completes "the GPU could not ...".
inline void check(cudaError_t status, const char* doing) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string("the GPU could not ") + doing + ": " + cudaGetErrorString(status));
}

} // namespace sim::textures
