#pragma once

#include "core/runtime/coefficients.hpp"

#include <future>

namespace sim {

/// Runs the nonlinear stage, and evaluates the formulas of its stability limit. It is empty if the run has no such
/// stage.
class NonlinearSolver {
public:
    /// Starts compiling its kernels.
    NonlinearSolver(const Discretisation& equations, Subdomain& subdomain, State& state);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    /// Waits for the kernels. It must not be called first while a CUDA graph is recorded.
    void load();
    /// Takes a step from the present state, and leaves the result as the present one.
    void advance(Pass pass);
    /// Returns the largest value of each of `Stencils::bounds` in the present state, over all ranks. Those that check
    /// signs are 0 unless they are asked for.
    std::vector<double> bounds(Pass pass, const Geometry& cells, bool checks_signs);

private:
    /// Tables of all species on the device, for one of the two copies of the state being the present one.
    struct Tables {
        std::array<const Store*, 2> after{}; ///< the stages before the last, with the other species as they are
        const Store* result = nullptr;
    };

    void fill_halos(const Store* table) const;
    const Store& result_of(std::size_t n) const;

    const Stencils& stencils_;
    const Model& model_;
    Subdomain& subdomain_;
    State& state_;
    std::shared_future<std::shared_ptr<Program>> program_;
    Kernel advance_, bound_;
    std::array<std::vector<OwnedStore>, 2>
        scratch_; ///< for each of the stage's species; the second only for three stages
    std::array<Tables, 2> tables_;
    const Store* first_scratch_ = nullptr; ///< as a table
};

} // namespace sim
