// The multigrid solver, on systems that are too large to factorise.
#include "core/balancing/poisson.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace sim::test {
namespace {

/// A block of cells with one weight for each axis, which is grounded at one end.
Poisson::System block(std::array<int, 3> cells, std::array<double, 3> weights) {
    const int nodes = cells[0] * cells[1] * cells[2];
    const std::array strides{1, cells[0], cells[0] * cells[1]};
    Poisson::System system;
    for (int node = 0; node < nodes; ++node) {
        system.ground.push_back(node % cells[0] == 0 ? weights[0] : 0);
        for (int axis = 0; axis < 3; ++axis)
            if (node / strides[axis] % cells[axis] + 1 < cells[axis])
                system.edges.push_back({node, node + strides[axis], weights[axis]});
    }
    return system;
}

TEST(Poisson, FindsAKnownPotentialInCellsOfAnyShape) {
    for (const Poisson::System& system :
         {block({200, 200, 1}, {1, 1, 0}), block({1000, 40, 1}, {900, 1, 0}), block({40, 40, 24}, {1, 1, 2500})}) {
        std::vector<double> potential, right_side;
        for (const double ground : system.ground) {
            potential.push_back(std::sin(1e-3 * static_cast<double>(potential.size())));
            right_side.push_back(ground * potential.back());
        }
        for (const auto& [from, to, weight] : system.edges) {
            right_side[from] += weight * (potential[from] - potential[to]);
            right_side[to] -= weight * (potential[from] - potential[to]);
        }
        Poisson solver;
        solver.set(system);
        const std::vector<double> found = solver.solve(right_side);
        for (std::size_t node = 0; node < found.size(); ++node) ASSERT_NEAR(found[node], potential[node], 1e-4);
    }
}

} // namespace
} // namespace sim::test
