#include "core/base/threads.hpp"

#include <omp.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <algorithm>

namespace sim::cpu {

namespace {

void run_flushing_to_zero(const std::function<void(int)>& work, int n) {
#ifdef __x86_64__
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); // this also masks a host program's traps
    work(n);
    _mm_setcsr(mode);
#else
    work(n);
#endif
}

} // namespace

int thread_count(int wanted) { return wanted > 0 ? wanted : omp_get_max_threads(); }

void in_parallel(int threads, int count, const std::function<void(int)>& work) {
    if (count == 1 || threads == 1) {
        for (int n = 0; n < count; ++n) run_flushing_to_zero(work, n);
        return;
    }
    // Land makes the parts unequal, so no thread may take a large share at once.
    const int at_once = std::max(1, count / (16 * threads));
#pragma omp parallel for schedule(dynamic, at_once) num_threads(threads) default(none) shared(work, count, at_once)
    for (int n = 0; n < count; ++n) run_flushing_to_zero(work, n);
}

} // namespace sim::cpu
