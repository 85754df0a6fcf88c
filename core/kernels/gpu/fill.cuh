// The GPU kernel that evaluates a run's formulas into arrays. NVRTC compiles it when the run starts.
#pragma once

#include "core/kernels/gpu/threads.cuh"
#include "core/scheme/leaves.hpp"

namespace sim::gpu {

/// In a struct that derives from this one, formulas call these in place of the inlined functions of the same names.
/// They then compile in a quarter of the time, which suits those that are seldom evaluated.
struct CalledFunctions {
    SIM_RARE static int half_index(const Domain& domain, int axis, Stagger stagger, Cell at) {
        return sim::half_index(domain, axis, stagger, at);
    }
    SIM_RARE static double mask_at(const Pass& pass, Cell half) { return sim::mask_at(pass, half); }
    SIM_RARE static double kept_at(const Pass& pass, Cell half, int which) { return sim::kept_at(pass, half, which); }
    SIM_RARE static double random_at(const Pass& pass, Cell half, unsigned call) {
        return sim::random_at(pass, half, call);
    }
    SIM_RARE static double sin(double x) { return ::sin(x); }
    SIM_RARE static double cos(double x) { return ::cos(x); }
    SIM_RARE static double exp(double x) { return ::exp(x); }
};

} // namespace sim::gpu

#define SIM_FILL_KERNEL(Formulas)                                                                                      \
    extern "C" __global__ void __launch_bounds__(sim::gpu::block_size, 3)                                              \
        sim_fill(const __grid_constant__ sim::Fill fill, const sim::Box box) {                                         \
        sim::gpu::each_cell(box, [&](sim::Cell at) { sim::fill_cell<Formulas>(fill, at); });                           \
    }
