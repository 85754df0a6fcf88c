// What lets a module's file be built outside the library too. Such a plug-in has a CUDA runtime of its own, and only
// that one knows its kernels.
#pragma once

#ifdef __CUDACC__
#include <cuda_runtime_api.h>
#endif

/// It rises whenever a plug-in must be built again. A module's source stays valid.
#define SIM_MODULE_API "10"

#ifdef SIM_PLUGIN
// The loader looks for this text before it runs any of the file's code.
__attribute__((used, retain)) static const char sim_plugin_stamp[] = "sim module API " SIM_MODULE_API;
#endif

namespace sim {

/// The functions of the CUDA runtime that a file is linked with, without CUDA's types. Null where it has none.
struct Runtime {
    void (*launch_kernel)() = nullptr;
    void (*last_error)() = nullptr;
};

} // namespace sim

#ifdef __CUDACC__
#define SIM_RUNTIME                                                                                                    \
    sim::Runtime {                                                                                                     \
        reinterpret_cast<void (*)()>(                                                                                  \
            static_cast<cudaError_t (*)(const void*, dim3, dim3, void**, size_t, cudaStream_t)>(&cudaLaunchKernel)),   \
            reinterpret_cast<void (*)()>(&cudaGetLastError)                                                            \
    }
#else
#define SIM_RUNTIME                                                                                                    \
    sim::Runtime {}
#endif
