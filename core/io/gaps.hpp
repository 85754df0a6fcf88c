// What must not pass for data: numbers that mark a gap, and long stretches with no record.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace sim {

/// Whether a cell is one of the numbers that loggers and agencies write for a missing value, such as -999.9 or 99.0.
bool is_spelt_like_a_mark(std::string_view cell, double value);

/// The usual time between rising records, where they keep to one. Records that come at any time have one only if there
/// are many, and if `allows_irregular`.
std::optional<double> usual_interval(std::span<const double> times, bool allows_irregular);

/// Whether the time from record `n` to the next is too long to interpolate over.
bool is_a_long_gap(std::span<const double> times, std::size_t n, double usual);

} // namespace sim
