#pragma once

#include "core/equations/discretisation.hpp"
#include "core/runtime/subdomain.hpp"

namespace sim {

/// The kernel of the local stage, with the settings of the integrator that it runs in each cell.
class ReactionSolver {
public:
    ReactionSolver(const Discretisation& equations, Subdomain& subdomain, const Program& program)
        : kernel(program.kernel("sim_react")), equations_(equations), device_(subdomain.device),
          matrix_operations_(subdomain.keep(equations.chemistry.operations())),
          tolerances_(subdomain.keep(std::vector<double>(equations.species.size()))) {}

    const Kernel kernel;
    /// The longest sub-step of an adaptive integrator. It keeps the integrator from stepping over a change of the rates
    /// in time.
    double longest_substep = infinity;

    /// Takes one tolerance for each species.
    void set_absolute_tolerances(std::span<const double> tolerances) {
        device_.upload_to(tolerances_, tolerances.data(), tolerances.size_bytes());
    }

    /// Adds the integrator's settings to a kernel's arguments.
    void describe(Pass& pass) const {
        pass.matrix_operations = matrix_operations_;
        pass.relative_tolerance = equations_.relative_tolerance();
        pass.loose_tolerance = equations_.loose_tolerance();
        pass.absolute_tolerances = tolerances_;
        pass.longest_substep = longest_substep;
        // A quick step samples the rates at fewer times. If nothing moves, the reactions' own error is all there is.
        pass.longest_quick_step = equations_.transports() ? longest_substep / 3 : 0;
    }

private:
    const Discretisation& equations_;
    Device& device_;
    const MatrixOperation* matrix_operations_;
    double* tolerances_;
};

} // namespace sim
