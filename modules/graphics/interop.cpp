#include "interop.hpp"

#include <stdexcept>
#include <vector>

#ifdef SIM_HAS_CUDA
#include "textures/check.hpp"

#include <cuda_gl_interop.h>

namespace sim::graphics {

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
    resource_ = std::shared_ptr<cudaGraphicsResource>(resource, cudaGraphicsUnregisterResource);
}

void Interop::copy(std::span<const Transfer> transfers) {
    if (transfers.empty()) return;
    std::vector<cudaGraphicsResource_t> resources;
    for (const Transfer& transfer : transfers)
        resources.push_back(static_cast<cudaGraphicsResource_t>(transfer.to->resource_.get()));
    cudaStream_t stream = cudaStreamPerThread; // which does not wait for the steps
    const auto count = static_cast<int>(resources.size());
    check(cudaGraphicsMapResources(count, resources.data(), stream), "map a texture");
    for (std::size_t n = 0; n < transfers.size(); ++n) {
        const auto [width, height] = transfers[n].to->size_;
        const std::size_t row_bytes = static_cast<std::size_t>(width) * sizeof(float);
        cudaArray_t array = nullptr;
        check(cudaGraphicsSubResourceGetMappedArray(&array, resources[n], 0, 0), "map a texture");
        check(cudaMemcpy2DToArrayAsync(array, 0, 0, transfers[n].from, row_bytes, row_bytes,
                                       static_cast<std::size_t>(height), cudaMemcpyDeviceToDevice, stream),
              "copy a picture");
    }
    check(cudaGraphicsUnmapResources(count, resources.data(), stream), "unmap a texture");
    check(cudaStreamSynchronize(stream), "copy a picture");
}

} // namespace sim::graphics

#else

namespace sim::graphics {

bool Interop::works() { return false; }

Interop::Interop(const gl::Texture& texture) : size_(texture.size) { throw std::logic_error("this build has no CUDA"); }

void Interop::copy(std::span<const Transfer> /*transfers*/) {}

} // namespace sim::graphics

#endif
