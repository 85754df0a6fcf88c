#include "kernels.hpp"

#include <stdexcept>

#ifdef __CUDACC__
#define ON_BOTH __host__ __device__
#else
#define ON_BOTH
#endif

namespace {

template <class Real> struct Relax {
    Corners<Real> corners;
    Real discharge;
    int colour; ///< of a chessboard, so that no two threads touch neighbours

    ON_BOTH void operator()(int i, int j) const {
        if ((i + j) % 2 != colour) return;
        const int row = corners.nx + 1, at = j * row + i;
        Real* psi = corners.psi;
        psi[at] =
            corners.held[at] >= 0
                ? corners.held[at] * discharge
                : psi[at] + Real(1.9) * ((psi[at - 1] + psi[at + 1] + psi[at - row] + psi[at + row]) / 4 - psi[at]);
    }
};

template <class Real> struct Differentiate {
    Corners<Real> corners;
    Real cell_size;
    Real *u, *v;

    ON_BOTH void operator()(int i, int j) const {
        const int row = corners.nx + 1, at = j * row + i;
        if (j < corners.ny) u[at] = (corners.psi[at + row] - corners.psi[at]) / cell_size;
        if (i < corners.nx) v[j * corners.nx + i] = (corners.psi[at] - corners.psi[at + 1]) / cell_size;
    }
};

#ifdef __CUDACC__
template <class Work> __global__ void each_corner_on_gpu(Work work) {
    const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i <= work.corners.nx) work(i, static_cast<int>(blockIdx.y));
}
#endif

// sim waits for the default stream before it reads an array, so nothing here has to.
template <class Work> void each_corner(const Work& work) {
    if (work.corners.on_gpu) {
#ifdef __CUDACC__
        each_corner_on_gpu<<<dim3(work.corners.nx / 128 + 1, work.corners.ny + 1), 128>>>(work);
        if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
            throw std::runtime_error(cudaGetErrorString(status));
        return;
#else
        throw std::runtime_error("the arrays are on a GPU: build with nvcc, or run with CUDA_VISIBLE_DEVICES=");
#endif
    }
    for (int j = 0; j <= work.corners.ny; ++j)
        for (int i = 0; i <= work.corners.nx; ++i) work(i, j);
}

} // namespace

template <class Real> void relax(Corners<Real> corners, Real discharge, int sweeps) {
    for (int half = 0; half < 2 * sweeps; ++half) each_corner(Relax<Real>{corners, discharge, half % 2});
}

template <class Real> void differentiate(Corners<Real> corners, Real cell_size, Real* u, Real* v) {
    each_corner(Differentiate<Real>{corners, cell_size, u, v});
}

// Without these, a template that a .cpp file only declares would not link.
template void relax(Corners<float>, float, int);
template void relax(Corners<double>, double, int);
template void differentiate(Corners<float>, float, float*, float*);
template void differentiate(Corners<double>, double, double*, double*);
