#pragma once

#include "core/runtime/budget_sums.hpp"
#include "core/runtime/coefficients.hpp"

namespace sim {

/// Lists of the cells that have a well, a wall flux or a boundary condition, so that kernels can visit just those.
struct BoundaryCells {
    /// Throws InputError if a well lies on land or has an empty region.
    BoundaryCells(const Coefficients& coefficients, BudgetSums& sums);

    /// The cells whose diffusive boundary flux is applied or booked by a separate kernel.
    CellList diffusive{};
    /// The cells in which fluid enters or leaves other than through the sweeps.
    Openings openings{};
    /// The rate at which each well flushes its cell. It limits the step in a run that has no advection.
    std::vector<Feedback> feedbacks;
    /// Where each well lies, among this rank's cells.
    std::vector<Hull> of_wells;
    /// The cells of both lists, on the host. Those of `diffusive` come first.
    std::vector<Cell> all;

    /// Returns an array of the `mark_of` every cell, for a kernel that goes over the whole grid. The first call makes
    /// it.
    Array marks(Subdomain& subdomain);
    static std::size_t bytes_of_marks(const Discretisation& equations, const Device& device, const Layout& layout);

private:
    CellList keep_list(Subdomain& subdomain, BudgetSums& sums, const std::set<std::array<int, 3>>& keys);

    Array marks_{};
};

} // namespace sim
