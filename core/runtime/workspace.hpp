#pragma once

#include "core/runtime/active_region.hpp"
#include "core/runtime/boundary_cells.hpp"
#include "core/runtime/flows.hpp"
#include "core/runtime/nonlinear_solver.hpp"
#include "core/runtime/reaction_solver.hpp"
#include "core/runtime/scratch_arrays.hpp"
#include "core/runtime/sorption.hpp"
#include "core/runtime/sources.hpp"
#include "core/runtime/statistics.hpp"

#include <future>

namespace sim {

/// What is known of the size of a run's values. The limits on the step and the tolerances are estimated from it.
struct ValueRanges {
    std::vector<FieldRange> fields;
    std::vector<Totals> initial; ///< by species. The ranges widen when a host program writes other values
};

/// Everything that a run keeps on its device. Each part is built from those above it, and none is filled in by another.
class Workspace {
public:
    /// Leaves the state at the start of the run, before any release. Throws InputError.
    Workspace(const RunPlan& of, Device& on, const Layout& laid_out, IoThread& io);

    /// Returns how much memory a workspace would take.
    static std::size_t bytes(const RunPlan& plan, const Layout& layout);
    /// Counts the fluid cells in each layer along the decomposed axis, so that the ranks can share the work evenly.
    static std::vector<double> fluid_cells_by_layer(const RunPlan& plan, Device& device, const Layout& layout,
                                                    IoThread& io);

    const RunPlan& plan;
    const Model& model;
    const Discretisation& equations;
    const Communicator& communicator;
    Device& device;

    Subdomain subdomain;
    const Layout& layout;
    const std::shared_future<std::shared_ptr<Program>> kinetics; ///< they are compiled while the rest is set up
    const std::shared_ptr<Program> formulas;                     ///< null on the CPU, which interprets them
    State state;
    NonlinearSolver nonlinear;
    StepClock clock;
    BudgetSums sums;
    ForcingStream forcing;
    const Coefficients coefficients;
    Sorption sorption;
    ValueRanges ranges;
    ActiveRegion active;
    BoundaryCells boundary_cells;
    Flows flows;
    Sources sources;
    const Statistics statistics;
    ReactionSolver reactions;
    const ScratchArrays scratch;

    /// Returns the arguments of a kernel that goes from the present state to the other copy. The caller adds the clock.
    Pass arguments() const;
    /// Returns the mass of a species, sorbed or not, and the range of its present values, over all ranks.
    Totals totals(int species) const;
    /// Fills the coefficients that read the fields, after those have moved on to other records. It leaves out the
    /// arrays that are `done`, which ascend. Those of the rates and the diffusion are filled only in the active region.
    void refill_from_records(double time, std::span<const int> done = {});
    /// Fills those in some more cells too, unless they have been.
    void refill_also_in(const Boxes& boxes, double time);

private:
    void refill_near_the_plumes(int number, Clock when) const;

    std::vector<int> near_the_plumes_; ///< the numbers of those arrays
    Boxes refilled_;                   ///< where they are up to date
};

} // namespace sim
