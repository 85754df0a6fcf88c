// Running statistics of each cell over time: maximum, mean, arrival time and time above a threshold. Values are taken
// to be linear in time between two steps.
#pragma once

#include "core/base/arrays.hpp"

namespace sim {

/// `latest` is the value at the end of the step. A later stage takes the percentiles and the further thresholds from
/// it.
enum class Statistic : unsigned char { max, mean, arrival, exposure, latest, percentile };
constexpr int statistic_count = 5; ///< of those that the local stage keeps

SIM_POINT constexpr unsigned bit_of(Statistic kind) { return 1U << static_cast<unsigned>(kind); }

/// Whether the bit set `kinds` includes a statistic.
SIM_POINT constexpr bool keeps(unsigned kinds, Statistic kind) { return (kinds & bit_of(kind)) != 0; }

SIM_POINT constexpr bool has_threshold(unsigned kinds) {
    return keeps(kinds, Statistic::arrival) || keeps(kinds, Statistic::exposure);
}

/// The statistics of one species, indexed by `Statistic`. The array for the mean holds the integral over time.
struct StatisticArrays {
    Array arrays[statistic_count];
    Array previous; ///< the value a step ago, for the statistics that have a threshold
    double threshold;

    SIM_POINT double& of(Statistic kind, Cell at) const { return *arrays[static_cast<int>(kind)].address<double>(at); }

    /// The values that `observe` always needs. They are loaded apart, so that a GPU can load those of all species at
    /// once.
    struct Recalled {
        double max, integral, previous;
    };

    SIM_POINT Recalled recall(unsigned kinds, Cell at) const {
        return {keeps(kinds, Statistic::max) ? of(Statistic::max, at) : 0,
                keeps(kinds, Statistic::mean) ? of(Statistic::mean, at) : 0,
                has_threshold(kinds) ? previous.load<double>(at) : 0};
    }

    /// A value that is far below the threshold is remembered as 0, which spares most cells a write. That moves a
    /// crossing by at most a thousandth of a step.
    SIM_POINT double as_remembered(double c) const { return fabs(c) < 1e-3 * threshold ? 0 : c; }

    /// Whether `observe` may write anything.
    SIM_POINT bool would_change(unsigned kinds, const Recalled& so_far, double c) const {
        return keeps(kinds, Statistic::latest) | (keeps(kinds, Statistic::max) & (c > so_far.max)) |
               (keeps(kinds, Statistic::mean) & (c != 0)) |
               (has_threshold(kinds) & ((so_far.previous != as_remembered(c)) | (c > threshold)));
    }

    /// Adds a fluid cell's value `c` at `time`, which is `elapsed` seconds after the previous value. `weight` is its
    /// weight in the time integral, in seconds.
    SIM_POINT void observe(unsigned kinds, Cell at, const Recalled& so_far, double c, double time, double weight,
                           double elapsed) const {
        if (keeps(kinds, Statistic::max) && c > so_far.max) of(Statistic::max, at) = c;
        if (keeps(kinds, Statistic::mean) && c != 0) of(Statistic::mean, at) = so_far.integral + weight * c;
        if (keeps(kinds, Statistic::latest)) of(Statistic::latest, at) = c;
        if (!has_threshold(kinds)) return;

        const double before = so_far.previous, remembered = as_remembered(c);
        if (before != remembered) *previous.address<double>(at) = remembered;
        if (!(c > threshold || before > threshold)) return;
        const double higher = c > before ? c : before, lower = c > before ? before : c;
        const double above = elapsed * (lower > threshold ? 1 : (higher - threshold) / (higher - lower));
        if (keeps(kinds, Statistic::arrival) && c > threshold && !is_fluid(of(Statistic::arrival, at)))
            of(Statistic::arrival, at) = time - above;
        if (keeps(kinds, Statistic::exposure)) of(Statistic::exposure, at) += above;
    }
};

SIM_POINT double before_any_value(Statistic kind) {
    return kind == Statistic::max ? -infinity : (kind == Statistic::arrival ? not_a_number<double>() : 0);
}

} // namespace sim
