// Device functions that read a texture object and write a surface object. They are defined in samplers.cu, and reach
// the modules' kernels through separable compilation and the run-time kernels through link-time optimisation.
#pragma once

namespace sim::textures {

struct Handles {
    unsigned long long texture; ///< a cudaTextureObject_t: point sampling, clamped, coordinates in texels
    unsigned long long surface; ///< a cudaSurfaceObject_t on the same array
    bool solid;                 ///< a 3D array; the others are 2D
};

struct Texel {
    int x, y, z;
    bool solid;
};

#ifdef __CUDACC__
template <class Value> struct Four {
    Value values[4];
    __device__ Value& operator[](int n) { return values[n]; }
    __device__ const Value& operator[](int n) const { return values[n]; }
};

/// Four texels along y, of float or double. One call fetches them all, since each call waits for its result.
template <class Real> __device__ Four<Real> sample_four(unsigned long long texture, Texel first);
template <class Real> __device__ void put_four(Four<Real> values, unsigned long long surface, Texel first, int count);

__device__ float sample_single(unsigned long long texture, bool solid, int x, int y, int z);
__device__ double sample_double(unsigned long long texture, bool solid, int x, int y, int z);
__device__ void put(float value, unsigned long long surface, bool solid, int x, int y, int z);
__device__ void put(double value, unsigned long long surface, bool solid, int x, int y, int z);

template <class Real> __device__ Real sample(unsigned long long texture, bool solid, int x, int y, int z) {
    if constexpr (sizeof(Real) == 4)
        return sample_single(texture, solid, x, y, z);
    else
        return sample_double(texture, solid, x, y, z);
}
#endif

} // namespace sim::textures
