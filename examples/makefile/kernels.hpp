// What main.cpp sees of the kernels: declarations, and no CUDA header. kernels.cu builds them for float and double.
#pragma once

/// A stream function on the corners of `nx` by `ny` square cells.
template <class Real> struct Corners {
    Real* psi;
    const Real* held; ///< the share of the discharge that passes south of a corner; negative where that is unknown
    int nx, ny;
    bool on_gpu;
};

/// Sweeps of successive over-relaxation towards the potential flow with that discharge.
template <class Real> void relax(Corners<Real> corners, Real discharge, int sweeps);

/// The velocities through the faces, `nx + 1` by `ny` and `nx` by `ny + 1`.
template <class Real> void differentiate(Corners<Real> corners, Real cell_size, Real* u, Real* v);
