#pragma once

namespace sim::gpu {

struct Extent {
    unsigned x = 1, y = 1, z = 1;
};

/// Launches a kernel and waits for it.
void launch(const void* kernel, Extent blocks, Extent threads, const void* first_argument, const void* second_argument);

int multiprocessors();

} // namespace sim::gpu
