// What is kept of a cell's values from step to step. Sums over time follow the trapezoid rule, in double.
#pragma once

#include "core/scheme/layout.hpp"

namespace sim {

enum class Statistic : unsigned char { max, mean, arrival, exposure };
constexpr int statistic_count = 4;

/// `kinds` has a bit for each.
SIM_POINT constexpr bool keeps(unsigned kinds, Statistic kind) {
    return (kinds >> static_cast<unsigned>(kind) & 1U) != 0;
}

/// The arrays of one species, by `Statistic`. The mean's holds the integral over time.
struct Watch {
    Array arrays[statistic_count];
    double threshold;

    SIM_POINT double& of(Statistic kind, Cell at) const { return *arrays[static_cast<int>(kind)].address<double>(at); }

    /// Takes the value of a fluid cell at a time, which stands for `weight` seconds.
    SIM_POINT void observe(unsigned kinds, Cell at, double c, double time, double weight) const {
        if (keeps(kinds, Statistic::max) && c > of(Statistic::max, at)) of(Statistic::max, at) = c;
        if (keeps(kinds, Statistic::mean) && c != 0) of(Statistic::mean, at) += weight * c;
        if (!(c > threshold)) return;
        if (keeps(kinds, Statistic::arrival) && !is_fluid(of(Statistic::arrival, at)))
            of(Statistic::arrival, at) = time;
        if (keeps(kinds, Statistic::exposure)) of(Statistic::exposure, at) += weight;
    }
};

SIM_POINT double before_any_value(Statistic kind) {
    return kind == Statistic::max ? -infinity : (kind == Statistic::arrival ? not_a_number<double>() : 0);
}

} // namespace sim
