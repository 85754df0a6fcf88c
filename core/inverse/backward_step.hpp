// The transpose of a time step: its stages in the opposite order, each transposed, on every sheet but the first. That
// one stays zero, so the coefficients that are evaluated on it have no part that depends on a species.
//
// Diffusion is its own transpose, and so is each term that only scales a cell's value. The kinetics of the model are
// transposed already. Limiters are not differentiated: they act on λ as they would on a concentration.
#pragma once

#include "core/inverse/adjoint_model.hpp"
#include "core/inverse/adjoint_terms.hpp"
#include "core/inverse/reversed_flows.hpp"

namespace sim {

class BackwardStep {
public:
    BackwardStep(Workspace& workspace, const Adjoint& adjoint);

    /// Call it whenever the forward flows have been made ready for an interval.
    void forget_flows() { has_steady_flows_ = false; }
    /// Takes a changing depth from the start of a step to its end, and leaves the species alone.
    void advance_the_depth(const StepInterval& interval, long long step);
    /// Goes back over a step. A changing depth must be that of its start, as it is again afterwards.
    void undo(const StepInterval& interval, long long step);
    /// Goes back over the half of a local stage with which the steps of an interval would begin after `taken` of them.
    void undo_opening(const StepInterval& interval, long long taken);

private:
    /// Writes a step's row of the clock, and evaluates its coefficients and its flow.
    void begin(const StepInterval& interval, long long step);
    void undo_stage(const Stage& stage, const StepInterval& interval);
    void undo_reactions(const Stage& stage, Clock clock);
    void undo_exchange(std::span<const Stage> stages, const StepInterval& interval, Clock clock);
    void undo_balance();
    void undo_remap();
    void undo_sweep(const Stage& stage);
    void count_deposits(Clock clock, Crossing crossing);
    void count_entries(Clock clock, Crossing crossing, bool has_flipped = false, int sweep = 0);
    void add_what_is_pending();

    /// Calls `work(pass)` on each sheet, with the arguments of the present step.
    template <class Work> void on_sheets(Work work);
    void scale_all(const std::function<std::optional<std::pair<Product, Product>>(int species)>& ratio);
    Product unity() const { return {flows_.one.store.array, flows_.one.store.array}; }

    Workspace& workspace_;
    const Adjoint& adjoint_;
    ReversedFlows flows_;
    std::array<std::vector<Stage>, 2> stages_; ///< forward and mirrored, of only the species that matter
    std::map<int, const Store*> unit_states_;  ///< on the device: states in which one species is 1 and the others are 0
    int row_ = 0;
    bool has_steady_flows_ = false;
};

} // namespace sim
