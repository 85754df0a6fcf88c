// Cuts time into intervals of equal steps, each of which is known to be stable before it is launched.
#pragma once

#include "core/runtime/workspace.hpp"
#include "core/stepping/restart_state.hpp"

namespace sim {

/// What bounds the automatic step besides its stability.
struct StepBounds {
    double of_formulas = infinity; ///< resolves the forcing and the feedbacks
    double of_error = infinity;    ///< keeps the splitting error small
    double of_records = infinity;  ///< resolves the change of the fields between their present records
    double of_mixing = infinity;   ///< resolves the vertical mixing of what was last released
    double of_retry = infinity;    ///< is below a step that the nonlinear terms have outgrown
};

class StabilityControl {
public:
    StabilityControl(Workspace& workspace);

    /// Plans the next interval, which ends at `event` or before it, and prepares the flows for it. It takes the
    /// `wanted` steps if they are stable, even a little beyond the usual Courant number. Throws StepError.
    StepInterval plan(double now, double event, const TakenSteps* wanted = nullptr);
    /// Cuts the interval that was last planned to its first `steps`, unless that would drop only a few. The flows stay
    /// ready for it.
    StepInterval shorten(StepInterval interval, long long steps);

    /// Call it when all the steps of an interval have been taken. Returns whether they are still stable for the
    /// nonlinear terms. If not, the next plan is for the same start, with fewer and shorter steps. Throws StepError.
    bool confirm(const StepInterval& interval, bool has_failed);

    /// Makes the flows ready for an interval again.
    void evaluate_ends(const StepInterval& interval);
    /// The same for an interval that was planned for another active region. Returns its limit in the present one.
    StabilityLimit limit_of(const StepInterval& interval);

    StepBounds bounds;
    double growth_at_fronts = 0; ///< per second, of the species that diffuse
    /// Returns the given step, or else the longest that the Courant number and the `bounds` allow.
    double bounded_step(const StabilityLimit& limit) const;
    /// The same, but shorter if the grid has so few cells that they act as stirred tanks, is a river with an
    /// outfall, or has reaction fronts.
    double longest_step(const StabilityLimit& limit) const;
    double step_at_an_outfall(const StabilityLimit& limit) const;
    double step_at_a_front(const StabilityLimit& limit) const;
    /// Estimates the next step from the last stability limit. An automatic step gives infinity before the first
    /// interval.
    double usual_step() const { return model_.timing.step.value_or(model_.timing.courant * last_step_); }

    /// Call it after a change to coefficients that are otherwise steady.
    void forget_limits() { steady_.reset(); }

    /// Call it after a change that may allow a very different step.
    void start_afresh() {
        forget_limits();
        first_step_ = 0;
        last_step_ = infinity;
    }

    void save(RestartState& restart) const;
    /// Restores what `save` wrote, and prepares the flows for the saved interval.
    void restore(const RestartState& restart);

    /// The limit that the cells of a box set at one time.
    StabilityLimit limit_at(double time, const Box& box);
    /// Names what sets a limit, such as "the flow at x = 5, y = 3".
    std::string describe(const StabilityLimit& limit) const;

private:
    void evaluate_flow(Flows::End end, double time, Boxes boxes = {});
    StabilityLimit flow_limit(Flows::End end, double time, const Boxes& boxes);
    /// Finds the cell that limits explicit diffusion of species `s`, counting only the first `axes` axes.
    LimitingCell fastest_diffusion(int s, int axes, const Box& box) const;
    StabilityLimit diffusion_limit(double time, const Boxes& boxes);
    double stability_of(const Method& method) const;
    StabilityLimit sampled_limit(double time);
    /// Returns the limit of what is steady, and of the flow that the steps from `now` on start their blend with.
    StabilityLimit opening_limit(double now);
    /// Returns how many steps may be taken before the nonlinear terms are looked at again.
    long long steps_to_trust(double step, const StabilityLimit& limit) const;
    StabilityLimit probe(double from, double to);
    /// Evaluates the flows that the steps of an interval blend, and returns their limit.
    StabilityLimit limit_of_blend(const StepInterval& interval);
    long long steps_to_blend(const StepInterval& interval) const;
    StepInterval divide(double now, double event, const StabilityLimit& limit) const;
    StepInterval like(const TakenSteps& wanted, double now, double event, const StabilityLimit& limit) const;
    StabilityLimit limit_over(const StepInterval& interval);
    void prepare_flows(const StepInterval& interval);

    void check(const StabilityLimit& limit);
    const Origin& origin_of(const StabilityLimit& limit) const;

    Workspace& workspace_;
    Flows& flows_;
    const Discretisation& equations_;
    const Model& model_;
    Box whole_;
    const Boxes& active_; ///< the cells that limit the step
    bool samples_;        ///< the limit must be evaluated at each planned step
    bool is_tanks_, has_an_outfall_;
    std::optional<StabilityLimit> steady_;
    std::vector<double> on_sides_;              ///< the largest boundary values, if a module is nonlinear
    std::map<ModuleKind, double> stabilities_;  ///< of the nonlinear modules, when the interval was planned
    StepInterval confirmed_;                    ///< the last interval that was
    std::optional<long long> steps_of_a_retry_; ///< set while an interval is tried again
    double first_step_ = 0, last_step_ = infinity;
};

} // namespace sim
