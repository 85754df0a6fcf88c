#include "textures/texture.hpp"

#include "textures/check.hpp"

#include <algorithm>

namespace sim::textures {
namespace {

int attribute(cudaDeviceAttr which) {
    int device = 0, value = 0;
    check(cudaGetDevice(&device), "name itself");
    check(cudaDeviceGetAttribute(&value, which, device), "state its texture limits");
    return value;
}

Texture::Extent largest_extent(bool solid) {
    const auto both = [](cudaDeviceAttr texture, cudaDeviceAttr surface) {
        return std::min(attribute(texture), attribute(surface));
    };
    if (solid)
        return {both(cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxSurface3DWidth),
                both(cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxSurface3DHeight),
                both(cudaDevAttrMaxTexture3DDepth, cudaDevAttrMaxSurface3DDepth)};
    return {both(cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxSurface2DWidth),
            both(cudaDevAttrMaxTexture2DHeight, cudaDevAttrMaxSurface2DHeight), 1};
}

} // namespace

// Delegating makes the object whole at once, so the destructor frees what a failed call leaves behind.
Texture::Texture(Extent extent, std::size_t value_bytes) : Texture() {
    handles_.solid = extent[2] > 1;
    const Extent largest = largest_extent(handles_.solid);
    for (std::size_t axis = 0; axis < extent.size(); ++axis)
        if (extent[axis] > largest[axis])
            throw std::length_error("a texture on this GPU holds at most " + std::to_string(largest[axis]) +
                                    " values along an axis that needs " + std::to_string(extent[axis]));

    const cudaChannelFormatDesc format = value_bytes == sizeof(float)
                                             ? cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat)
                                             : cudaCreateChannelDesc(32, 32, 0, 0, cudaChannelFormatKindSigned);
    const cudaExtent size{static_cast<std::size_t>(extent[0]), static_cast<std::size_t>(extent[1]),
                          static_cast<std::size_t>(handles_.solid ? extent[2] : 0)};
    check(cudaMalloc3DArray(&array_, &format, size, cudaArraySurfaceLoadStore), "allocate a texture");

    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array_;
    cudaTextureDesc sampling{};
    std::ranges::fill(sampling.addressMode, cudaAddressModeClamp);
    sampling.filterMode = cudaFilterModePoint;
    sampling.readMode = cudaReadModeElementType;
    check(cudaCreateTextureObject(&handles_.texture, &resource, &sampling, nullptr), "create a texture object");
    check(cudaCreateSurfaceObject(&handles_.surface, &resource), "create a surface object");
}

Texture::~Texture() {
    if (handles_.surface != 0) cudaDestroySurfaceObject(handles_.surface);
    if (handles_.texture != 0) cudaDestroyTextureObject(handles_.texture);
    cudaFreeArray(array_);
}

} // namespace sim::textures
