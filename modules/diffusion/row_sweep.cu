// The method that many CUDA programs start from: one thread for each row reads the five-point Laplacian from a clamped
// texture into a scratch row, and then updates the row. Clamping repeats the last cell, which makes each side a wall.
// It is the scheme of `explicit`, and the baseline for `sim compare`: few threads, and no coalesced access.
#ifdef __CUDACC__

#include <sim/module/kernel.hpp>

namespace {

using sim::Cell;

template <class Real> __global__ void sweep_rows(const sim::KernelStep step) {
    const int width = step.domain.cells.x, y = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (y >= step.domain.cells.y) return;
    Real* change = static_cast<Real*>(step.scratch) + sim::Index{y} * width;
    const Real along_x = step.diffusion_number<Real>(0, {0, y, 0});
    const Real along_y = step.domain.dimensions == 2 ? step.diffusion_number<Real>(1, {0, y, 0}) : Real(0);

    for (int x = 0; x < width; ++x) {
        const Real c = step.read<Real>({x, y, 0});
        const auto rise_to = [&](Cell neighbour) {
            const Real value = step.read<Real>(step.domain.wrapped(neighbour));
            return sim::is_fluid(value) ? value - c : Real(0);
        };
        change[x] = along_x * (rise_to({x - 1, y, 0}) + rise_to({x + 1, y, 0})) +
                    along_y * (rise_to({x, y - 1, 0}) + rise_to({x, y + 1, 0}));
    }
    for (int x = 0; x < width; ++x) step.write({x, y, 0}, step.read<Real>({x, y, 0}) + change[x]);
}

struct RowSweep {
    static constexpr sim::Supports supports{.dimensions = 2, .land = true, .periodic = true};
    static constexpr bool keeps_bounds = true;

    template <class Real> static void launch(const sim::KernelStep& step) {
        constexpr int threads = 32;
        sweep_rows<Real><<<(step.domain.cells.y + threads - 1) / threads, threads, 0, step.stream>>>(step);
    }
};

} // namespace

SIM_DIFFUSION_KERNEL_MODULE(row_sweep, RowSweep, "a thread for each row of a texture; the baseline");

#endif
