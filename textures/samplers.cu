#include "textures/samplers.hpp"

namespace sim::textures {
namespace {

template <class Texel> __device__ Texel fetch(cudaTextureObject_t texture, bool solid, int x, int y, int z) {
    const auto centre = [](int index) { return static_cast<float>(index) + 0.5F; };
    return solid ? tex3D<Texel>(texture, centre(x), centre(y), centre(z)) : tex2D<Texel>(texture, centre(x), centre(y));
}

template <class Texel>
__device__ void write(Texel texel, cudaSurfaceObject_t surface, bool solid, int x, int y, int z) {
    const int byte = x * static_cast<int>(sizeof(Texel));
    if (solid)
        surf3Dwrite(texel, surface, byte, y, z);
    else
        surf2Dwrite(texel, surface, byte, y);
}

} // namespace

__device__ float sample_single(unsigned long long texture, bool solid, int x, int y, int z) {
    return fetch<float>(texture, solid, x, y, z);
}

// Textures have no 64-bit format, so a double travels as two integers.
__device__ double sample_double(unsigned long long texture, bool solid, int x, int y, int z) {
    const int2 halves = fetch<int2>(texture, solid, x, y, z);
    return __hiloint2double(halves.y, halves.x);
}

__device__ void put(float value, unsigned long long surface, bool solid, int x, int y, int z) {
    write(value, surface, solid, x, y, z);
}

__device__ void put(double value, unsigned long long surface, bool solid, int x, int y, int z) {
    write(make_int2(__double2loint(value), __double2hiint(value)), surface, solid, x, y, z);
}

} // namespace sim::textures
