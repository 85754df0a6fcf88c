// A kernel module launches its own CUDA kernels on a texture that the core fills:
//
//     struct Mine {
//         static constexpr sim::Supports supports{.dimensions = 2};
//         template <class Real> static void launch(const sim::KernelStep& step);
//     };
//     SIM_DIFFUSION_KERNEL_MODULE(mine, Mine, "what it is good for");
//
// It runs on the GPU alone. docs/modules.md has the rest.
#pragma once

#include "core/scheme/pass.hpp"

#include <sim/module/registry.hpp>

struct CUstream_st;

namespace sim {

/// One step of one species. Pass it to a kernel by value.
struct KernelStep {
    Domain domain;
    unsigned long long texture; ///< a cudaTextureObject_t of exactly the grid's cells: clamped, with NaN on land
    void* scratch;              ///< room for a value in each cell
    CUstream_st* stream;        ///< launch on this, and neither wait nor allocate, so that a graph can record it
    double keys[max_keys];

    // The core's side of the functions below.
    Store result;
    Clock clock;
    Product conductance[3], inverse_volume;

#ifdef __CUDACC__
    template <class Real> __device__ Real read(Cell at) const {
        return textures::sample<Real>(texture, domain.cells.z > 1, at.x, at.y, at.z);
    }

    /// Every cell must be written, land too.
    template <class Real> __device__ void write(Cell at, Real value) const { result.write<Real>(at, value); }

    /// Step × diffusivity × area / distance on the lower face of a cell, over the cell's volume: D dt / dx².
    template <class Real> __device__ Real diffusion_number(int axis, Cell at) const {
        return static_cast<Real>(clock.step()) * conductance[axis].load<Real>(at) * inverse_volume.load<Real>(at);
    }
#endif
};

} // namespace sim

#define SIM_DIFFUSION_KERNEL_MODULE(name, Type, summary)                                                               \
    static bool sim_diffusion_##name##_register() noexcept {                                                           \
        sim::Module entry = sim::describe_module<Type>(sim::ModuleKind::diffusion, #name, summary);                    \
        entry.supports = Type::supports;                                                                               \
        entry.launch[0] = &Type::launch<float>;                                                                        \
        entry.launch[1] = &Type::launch<double>;                                                                       \
        return sim::register_module(entry);                                                                            \
    }                                                                                                                  \
    [[maybe_unused]] static const bool sim_diffusion_##name##_registered = sim_diffusion_##name##_register()
