#pragma once

#include "core/equations/discretisation.hpp"
#include "core/runtime/budget_sums.hpp"

#include <future>

namespace sim {

/// The kernel of the local stage, with the settings of the integrator that it runs in each cell.
class ReactionSolver {
public:
    /// The program may still be compiling, so that the flow can be balanced meanwhile.
    ReactionSolver(const Discretisation& equations, Subdomain& subdomain,
                   std::shared_future<std::shared_ptr<Program>> program, BudgetSums& sums);
    /// Returns the memory for the matrices of a large mechanism.
    static std::size_t bytes(const Discretisation& equations, const Device& device, const Layout& layout);
    /// Returns the memory that the device reserves for the variables of all the threads that it can hold.
    static std::size_t bytes_of_threads(const Discretisation& equations, const Device& device);

    /// The first call waits for the compiler.
    const Kernel& kernel() const { return kernel_.get(); }
    /// The longest sub-step of an adaptive integrator. It keeps the integrator from stepping over a change of the rates
    /// in time.
    double longest_substep = infinity;

    /// Takes one tolerance for each species.
    void set_absolute_tolerances(std::span<const double> tolerances) {
        device_.upload_to(tolerances_, tolerances.data(), tolerances.size_bytes());
    }

    /// Adds the integrator's settings to a kernel's arguments.
    void describe(Pass& pass) const;

private:
    const Discretisation& equations_;
    Device& device_;
    std::shared_future<Kernel> kernel_;
    const MatrixOperation* matrix_operations_;
    const LaneOperation* lane_operations_;
    double* tolerances_;
    Memory matrices_;
};

} // namespace sim
