// Keeps the flow balanced, so that it conserves the volume of water, as time goes on.
//
// Time is cut into intervals within which the flow is linear in time. For a flow from a file these lie between records,
// and for a formula they last as long as it stays nearly linear. The flow is balanced at both ends of an interval, and
// is therefore balanced in between. This takes Poisson solves for each interval, not for each step, and the intervals
// do not depend on the rounding in the steps.
#pragma once

#include "core/balancing/balancer.hpp"
#include "core/balancing/balancing_state.hpp"

#include <deque>

namespace sim {

class FlowBalancing {
public:
    /// The times and steps that decide how long an interval is.
    struct Bounds {
        double event;        ///< the next record, switch, or start or end of a well
        double forcing_step; ///< a step that resolves the formulas in time
        double output;       ///< the time of the next record of the result or of the probes
        double usual_step;   ///< infinite if it is not known
    };

    FlowBalancing(Workspace& workspace);

    /// Begins a new interval at `now` if the present one has ended, and returns whether the flow has changed. Throws
    /// StepError.
    bool move_to(double now, const Bounds& bounds);
    double next_change() const { return formulas_.has_intervals() ? clock_.interval.end : infinity; }

    /// Discards the present interval. Call it after a change to anything that the flow depends on.
    void forget();
    /// Call it after the host program has fed a field. It discards the interval if the flow or a well reads the host's
    /// fields.
    void note_feeding();

    /// Returns a description, for the user, of what is done to the flow. It is empty if nothing is.
    std::string describe() const;
    double seconds_spent() const { return seconds_spent_; }

    const BalancingState& state() const { return clock_; }
    /// Balances the flow again for a saved interval. The depth must be restored first.
    void restore(const BalancingState& clock, double now, double forcing_step);
    /// The same for a backward run, which keeps what it can of the present interval.
    void return_to(const BalancingState& earlier, double forcing_step);

private:
    static constexpr Span never{-infinity, -infinity};

    void survey(double forcing_step);
    /// A steady flow needs no separate survey, since its one solve measures the correction, unless part of that is due
    /// to sources of water.
    bool is_its_own_survey() const { return formulas_.is_steady && !has_sources_; }
    void judge(const Balancer& balancer, const Balancer::Sizes& sizes, double time) const;
    double find_lasting(double now, double forcing_step);
    /// These two leave the arrays that only the steps read out of date, until `refill_other_arrays` is called.
    void refill_own_arrays(double time) const;
    void move_records(double time);
    void set_moments(Span span);
    /// Returns the time until which the given flow needs no correction, which is `now` if it needs one already.
    double end_of_balance(double now, const Bounds& bounds);
    double departure_within(Span span);
    double end_of_a_line(double now, const Bounds& bounds);
    void fill();
    void refill_other_arrays() const;
    double moment(formula::Id input) const { return model_.graph.input_value(input); }

    Workspace& workspace_;
    const Model& model_;
    const WaterFormulas& formulas_;
    ForcingStream& forcing_;
    std::vector<int> own_arrays_; ///< those of the coefficients that the balancing reads
    std::deque<Balancer> balancers_;
    BalancingState clock_{.interval = never, .epoch = never};
    std::vector<Balancer::Sizes> surveyed_; ///< means over the run, by flow; empty before the survey
    bool has_sources_, needs_a_survey_ = true;
    double seconds_spent_ = 0;
};

} // namespace sim
