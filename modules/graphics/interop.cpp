#include "interop.hpp"

#include <stdexcept>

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

// Its own stream does not wait for the steps.
Interop::Interop(const gl::Texture& texture) : size_(texture.size) {
    cudaGraphicsResource_t resource = nullptr;
    check(cudaGraphicsGLRegisterImage(&resource, texture.id(), GL_TEXTURE_2D, cudaGraphicsRegisterFlagsWriteDiscard),
          "share a texture");
    resource_ = std::shared_ptr<cudaGraphicsResource>(resource, cudaGraphicsUnregisterResource);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_ = std::shared_ptr<CUstream_st>(stream, cudaStreamDestroy);
}

void Interop::copy_from(const void* values) const {
    auto* resource = static_cast<cudaGraphicsResource_t>(resource_.get());
    auto* stream = static_cast<cudaStream_t>(stream_.get());
    const std::size_t row_bytes = static_cast<std::size_t>(size_[0]) * sizeof(float);
    cudaArray_t array = nullptr;
    check(cudaGraphicsMapResources(1, &resource, stream), "map a texture");
    check(cudaGraphicsSubResourceGetMappedArray(&array, resource, 0, 0), "map a texture");
    check(cudaMemcpy2DToArrayAsync(array, 0, 0, values, row_bytes, row_bytes, static_cast<std::size_t>(size_[1]),
                                   cudaMemcpyDeviceToDevice, stream),
          "copy a picture");
    check(cudaGraphicsUnmapResources(1, &resource, stream), "unmap a texture");
    check(cudaStreamSynchronize(stream), "copy a picture");
}

} // namespace sim::graphics

#else

namespace sim::graphics {

bool Interop::works() { return false; }

Interop::Interop(const gl::Texture& texture) : size_(texture.size) { throw std::logic_error("this build has no CUDA"); }

void Interop::copy_from(const void* /*values*/) const {}

} // namespace sim::graphics

#endif
