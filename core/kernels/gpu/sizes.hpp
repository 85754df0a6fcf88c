// The sizes of a warp and of a block, which host and device code share.
#pragma once

namespace sim::gpu {

constexpr int warp_size = 32;
constexpr int block_size = 256;         ///< threads in a block of any kernel that is launched over a box
constexpr int small_block_size = 128;   ///< and of one whose blocks all run at once; see `Kernel::blocks`
constexpr int most_cells_in_warps = 16; ///< on a multiprocessor, where a warp integrates each

/// Returns how many registers each thread can have if so many warps share a multiprocessor, which has four parts.
constexpr int registers_of_a_thread(int warps) {
    constexpr int of_a_part = 16384, unit = 8, most = 255;
    const int registers = of_a_part / ((warps + 3) / 4 * warp_size) / unit * unit;
    return registers < most ? registers : most;
}

} // namespace sim::gpu
