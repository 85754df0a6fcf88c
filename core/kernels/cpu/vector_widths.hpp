// Compiles a loop of the CPU for each width of vectors, and picks the widest that the processor has.
#pragma once

#include "core/scheme/pass.hpp"

// Tells the compiler that a loop's arrays do not overlap.
#ifdef __clang__
#define SIM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define SIM_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace sim::cpu {

// `Stage::run(arguments, box, slot)` is compiled once for each vector width. All versions give bit-identical results.
#ifdef __x86_64__
template <class Stage, class Arguments>
__attribute__((flatten, target("avx512f,avx512vl,avx512dq,avx2,fma"))) void run_avx512(const Arguments& own,
                                                                                       const Box& box, int slot) {
    Stage::run(own, box, slot);
}

template <class Stage, class Arguments>
__attribute__((flatten, target("avx2,fma"))) void run_avx2(const Arguments& own, const Box& box, int slot) {
    Stage::run(own, box, slot);
}
#endif

template <class Stage, class Arguments = Pass> void run_vectorised(const void* arguments, const Box& box, int slot) {
    const Arguments& own = *static_cast<const Arguments*>(arguments);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
        return run_avx512<Stage>(own, box, slot);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_avx2<Stage>(own, box, slot);
#endif
    Stage::run(own, box, slot);
}

} // namespace sim::cpu
