#include "interop.hpp"

#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#ifdef SIM_HAS_CUDA
#include "textures/check.hpp"

#include <cuda_gl_interop.h>

namespace sim::graphics {

// All of it goes to cudaStreamPerThread, which does not wait for the steps.

using textures::check;

bool Interop::works() {
    try {
        const gl::Texture texture({1, 1}, GL_R32F);
        const Interop trial(texture);
        return true;
    } catch (const std::runtime_error&) {
        std::ignore = cudaGetLastError();
        return false;
    }
}

Interop::Interop(const gl::Texture& texture) : size_(texture.size) {
    cudaGraphicsResource_t resource = nullptr;
    check(cudaGraphicsGLRegisterImage(&resource, texture.id(), GL_TEXTURE_2D, cudaGraphicsRegisterFlagsWriteDiscard),
          "share a texture");
    resource_ = resource;
}

Interop::~Interop() {
    auto* resource = static_cast<cudaGraphicsResource_t>(resource_);
    if (is_with_cuda_) cudaGraphicsUnmapResources(1, &resource, cudaStreamPerThread);
    cudaGraphicsUnregisterResource(resource);
}

void Interop::copy(const void* from) {

    const std::size_t row_bytes = static_cast<std::size_t>(size_[0]) * sizeof(float);
    cudaArray_t array = nullptr;
    check(cudaGraphicsSubResourceGetMappedArray(&array, static_cast<cudaGraphicsResource_t>(resource_), 0, 0),
          "map a texture");
    check(cudaMemcpy2DToArrayAsync(array, 0, 0, from, row_bytes, row_bytes, static_cast<std::size_t>(size_[1]),
                                   cudaMemcpyDeviceToDevice, cudaStreamPerThread),
          "copy a picture");
}

void Interop::hand_over(std::span<Interop* const> all, bool to_cuda) {
    std::vector<cudaGraphicsResource_t> resources;
    for (Interop* each : all)
        if (std::exchange(each->is_with_cuda_, to_cuda) != to_cuda)
            resources.push_back(static_cast<cudaGraphicsResource_t>(each->resource_));
    if (resources.empty()) return;
    const auto count = static_cast<int>(resources.size());
    if (to_cuda) return check(cudaGraphicsMapResources(count, resources.data(), cudaStreamPerThread), "map a texture");
    check(cudaStreamSynchronize(cudaStreamPerThread), "copy a picture");
    check(cudaGraphicsUnmapResources(count, resources.data(), cudaStreamPerThread), "unmap a texture");
}

} // namespace sim::graphics

#else

namespace sim::graphics {

bool Interop::works() { return false; }

Interop::Interop(const gl::Texture& texture) : size_(texture.size) { throw std::logic_error("this build has no CUDA"); }

Interop::~Interop() = default;

void Interop::copy(const void* /*from*/) {}

void Interop::hand_over(std::span<Interop* const> /*all*/, bool /*to_cuda*/) {}

} // namespace sim::graphics

#endif
