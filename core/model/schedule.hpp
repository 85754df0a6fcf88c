// The times at which a run writes output.
#pragma once

#include "core/model/model.hpp"

#include <cmath>

namespace sim {

/// Whether an event is due. Times that differ only by round-off count as equal, which avoids a tiny step between them.
inline bool has_come(double event, double now) { return event <= now + 1e-12 * std::abs(now); }

/// The start, the end, and evenly spaced or listed moments between them.
class Schedule {
public:
    Schedule(const Timing& timing, std::optional<double> every, const std::vector<double>& times);

    std::size_t count() const { return count_; }
    std::size_t taken() const { return taken_; }
    /// Returns the next time, or infinity after the last.
    double next() const;
    /// Returns all the times that are still to come.
    std::vector<double> all() const;
    /// Moves past the next moment if it is due, and returns it.
    std::optional<double> take(double now);

private:
    double start_, end_;
    std::optional<double> every_;
    std::vector<double> between_;
    std::size_t count_, taken_ = 0;
};

/// The times of the output records, of the probes' samples and of the observations. Steps end exactly on all of them.
struct OutputSchedule {
    explicit OutputSchedule(const Model& model);

    Schedule records, probes, observations;

    /// Returns the next time of any schedule, or infinity after the end.
    double next() const { return std::min({records.next(), probes.next(), observations.next()}); }
    /// Moves past the times that are due.
    void skip(double now);
};

} // namespace sim
