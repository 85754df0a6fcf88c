// Chooses the steps of a run. It cuts time at every event, has the flow balanced up to there, and then takes the
// longest equal steps that are stable (stability_control.hpp), follow the forcing (accuracy_limit.hpp) and keep the
// error of splitting small (error_control.hpp).
#pragma once

#include "core/balancing/flow_balancing.hpp"
#include "core/stepping/accuracy_limit.hpp"
#include "core/stepping/breakpoints.hpp"
#include "core/stepping/error_control.hpp"

namespace sim {

class TimeStepController {
public:
    /// Plans a first interval, without the trial steps that check its error. Throws InputError.
    explicit TimeStepController(Workspace& workspace);

    /// The steps up to the first record, or up to an earlier event.
    const StepInterval& first_interval() const { return first_.interval; }
    /// Checks the error of the first interval by trial steps. The releases at the start time must be in the state.
    /// Throws InputError.
    void check_first_interval();
    /// Gives the trial steps the strategy that the run has chosen. Call it before that check.
    void use(Strategy& strategy) { error_control_.strategy = &strategy; }

    /// Returns the steps from `now` towards the next output, and leaves the flows ready for them. Throws StepError.
    StepInterval next_interval(double now, double output);
    /// See `StabilityControl::confirm`.
    bool confirm(const StepInterval& interval, bool has_failed) { return stability_.confirm(interval, has_failed); }
    /// Call it when all the steps of an interval have been taken.
    void note_finished(const StepInterval& interval);

    // The functions below tell the controller of changes that are made to the run between two intervals.

    /// Discards the first interval, so that it is planned again.
    void drop_first_interval() { first_.is_ready = false; }
    void note_release();
    void note_new_species_values();
    void note_new_parameter(double now);
    /// Throws StepError if no step can be taken from `now` with the parameters as they are.
    void try_to_plan(double now) { plan(now, model_.timing.end, false); }
    /// A host program has fed a field. Nothing is worked out until `take_up_fields`, since it may feed several.
    void note_new_field_values() { has_new_fields_ = true; }
    bool has_new_fields() const { return has_new_fields_; }
    /// Updates the limits for the fields that were fed. With `plans`, it also plans an interval, which evaluates the
    /// flows. Throws StepError.
    void take_up_fields(double now, bool plans);

    void save(RestartState& restart) const;
    /// The arrays must have been restored. Leaves the flows ready for the interval that was in progress.
    void restore(const RestartState& restart);

    /// Sets the fields and the balanced flow to what another run had from a time on. `forcing_step` is that run's
    /// `AccuracyLimit::of_formulas`.
    void return_to(double time, const BalancingState& water, double forcing_step);

    const StabilityControl& stability() const { return stability_; }
    StabilityControl& stability() { return stability_; }
    const AccuracyLimit& accuracy_limit() const { return accuracy_limit_; }
    const FlowBalancing& balancing() const { return balancing_; }
    /// The size of each species' values, as far as the config shows it.
    std::span<const double> scales() const { return scales_; }
    const std::vector<std::string>& warnings() const { return warnings_; }
    /// Returns the limit that the cells of a box would set on the step by themselves.
    StabilityLimit limit_at(double time, const Box& box);

private:
    /// If `is_final` is set, the steps are about to be taken, and so their error is checked.
    StepInterval plan(double now, double output, bool is_final);
    /// Plans the steps that another run has taken from about `now` on.
    StepInterval follow(double now, double event);
    /// Gives up the active region if new parameters or fields disturb the water outside it.
    void check_clean_water(double now);
    void find_accuracy_limit();
    void set_scales(std::vector<double> scales);
    void estimate_scales();
    /// Runs `check_backgrounds` once, as soon as the flow is known.
    void require_backgrounds();
    double first_output() const;

    Workspace& workspace_;
    const Model& model_;
    StabilityControl stability_;
    FlowBalancing balancing_;
    ErrorControl error_control_;
    std::vector<Feedback> feedbacks_;
    AccuracyLimit accuracy_limit_;
    std::unique_ptr<Breakpoints> breakpoints_;
    std::vector<double> scales_;
    std::vector<std::string> warnings_;
    bool has_new_fields_ = false, knows_backgrounds_ = false;

    struct {
        StepInterval interval;
        bool is_ready = false;     ///< the flows are still prepared for it
        double output = 0;         ///< the time that it was checked for
        ErrorControlState control; ///< as that check left it
    } first_;
};

} // namespace sim
