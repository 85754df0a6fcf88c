#pragma once

#include "core/device/device.hpp"
#include "core/equations/run_plan.hpp"
#include "core/runtime/kinetics_slots.hpp"
#include "core/runtime/step_interval.hpp"

namespace sim {

/// A table on the device with a row for each step of a batch. A row holds the time, the length of the step, and the
/// value of every formula that is the same in all cells. Kernels read those from the table, so that a recorded CUDA
/// graph can be replayed at any time.
class StepClock {
public:
    /// The most steps in a batch, for a run that does not share its launches with other runs.
    static constexpr int most_steps = 240;

    StepClock(const RunPlan& plan, Device& device);

    /// How many steps the table holds, which is `most_steps` or more.
    int capacity() const { return static_cast<int>(rows_.size()) / stride() - 1; }
    /// How many numbers lie between a step's row and the next step's.
    int stride() const { return row_length_ + local_offset_; }
    /// The offset from a step's row to that of its local stage, which Strang splitting puts half a step later. It is 0
    /// if they share a row.
    int local_offset() const { return local_offset_; }

    /// Writes the rows of `count` steps of an interval, from its step `first`.
    void set_steps(const StepInterval& interval, long long first, int count);
    Clock row(int number) const;
    /// Takes the length of a step's local stage away. It must have a row of its own.
    void empty_local_stage(int number);

    /// Writes the one extra row that serves for work between steps. The formulas are evaluated at the time `middle`.
    Clock over(double time, double step, double middle);
    /// The same for a local stage, whose steady sources are multiplied by `steady_factor`.
    Clock for_local_stage(double time, double seconds, double steady_factor = 1);
    /// The same for one moment. Its step has the length 1, so that a rate acts as an amount.
    Clock at(double time) { return over(time, 1, time); }

    /// Names the strengths of the sources that are on and change in time, in the order of their slots in a row.
    void follow_sources(std::span<const formula::Id> strengths);

    /// Returns the two times at which to evaluate a blended flow, and makes the steps of the interval blend those. They
    /// are the ends of the interval or, if the flow has a factor, the steps in which that is least and greatest.
    /// A proportional flow has the larger of these in size second.
    std::array<double, 2> blend_over(const StepInterval& interval);
    /// Whether the flow is proportional, and does not turn between two times.
    bool keeps_direction(double first, double second);
    /// Returns the weight of the second flow of the blend at a time, which is `share` of the way through the interval.
    double blend_at(double time, double share);
    /// Returns the factor of the flow at the middle of each step of an interval.
    std::vector<double> flow_factors(const StepInterval& interval);

    KineticsSlots kinetics;

private:
    double factor_at(double time);
    double* spare_row() { return rows_.data() + Index{capacity()} * stride(); }
    Clock upload_spare_row();
    void write_row(double* row, double time, double step, double middle);

    const Discretisation& equations_;
    Device& device_;
    formula::Evaluator scalars_;
    std::optional<formula::Evaluator> strengths_, factor_;
    double start_factor_ = 0, finish_factor_ = 0;
    int row_length_, local_offset_;
    std::vector<double> rows_;
    Memory table_;
};

} // namespace sim
