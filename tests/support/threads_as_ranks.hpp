// Ranks that are threads of this process. Their messages may lie on a GPU, as under an MPI that knows CUDA.
#pragma once

#include <sim/ranks.hpp>

#include <functional>

namespace sim::test {

/// Calls `work` for each rank on a thread of its own. The first failure stops the others, and is thrown.
void on_ranks(int count, const std::function<void(Ranks&)>& work);

} // namespace sim::test
