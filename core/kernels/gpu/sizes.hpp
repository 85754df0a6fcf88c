// The sizes of a warp and of a block, which host and device code share.
#pragma once

namespace sim::gpu {

constexpr int warp_size = 32;
constexpr int block_size = 256;       ///< threads in a block of any kernel that is launched over a box
constexpr int small_block_size = 128; ///< and of one whose blocks all run at once; see `Kernel::blocks`

} // namespace sim::gpu
