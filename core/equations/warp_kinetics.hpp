// Lays out a large mechanism for a GPU, where the lanes of a warp integrate one cell together. All the values of that
// cell then fit into shared memory. Its rates, Jacobian, factorisation and solution are tables of sums of products, so
// only the rate constants have to be compiled. core/kernels/gpu/warp_kinetics.cuh runs them.
#pragma once

#include "core/equations/coefficient_table.hpp"
#include "core/scheme/pass.hpp"

#include <future>

namespace sim {

struct WarpKinetics {
    struct Tables {
        std::string code; ///< of the struct `Mechanism` in the generated model
        std::vector<LaneOperation> operations;
    };
    /// They are worked out when they are first asked for, which a run on the CPU never does.
    std::shared_future<Tables> tables;

    /// Returns nothing unless the rates follow mass action, and a cell fits into the shared memory of a block.
    static std::optional<WarpKinetics> of(formula::Graph& graph, CoefficientTable& coefficients,
                                          std::span<const formula::Id> rates);
};

} // namespace sim
