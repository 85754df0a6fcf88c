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

template <class Real> __device__ Four<Real> sample_four(unsigned long long texture, Texel first) {
    const auto of = [&](bool solid) {
        const auto row = [&](int n) { return sample<Real>(texture, solid, first.x, first.y + n, first.z); };
        return Four<Real>{{row(0), row(1), row(2), row(3)}};
    };
    return first.solid ? of(true) : of(false); // one branch, so that the fetches overlap
}

template <class Real> __device__ void put_four(Four<Real> values, unsigned long long surface, Texel first, int count) {
#pragma unroll
    for (int n = 0; n < 4; ++n)
        if (n < count) put(values[n], surface, first.solid, first.x, first.y + n, first.z);
}

template __device__ Four<float> sample_four(unsigned long long, Texel);
template __device__ Four<double> sample_four(unsigned long long, Texel);
template __device__ void put_four(Four<float>, unsigned long long, Texel, int);
template __device__ void put_four(Four<double>, unsigned long long, Texel, int);

} // namespace sim::textures
