// What a test has measured, printed for bench/verify.py, which makes docs/verification.md of it.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>
#include <vector>

namespace sim::test {

/// A row of the table `topic`.
inline void figure(std::string_view topic, std::string_view what, std::string_view reference, std::string_view result) {
    fmt::print("figure\t{}\t{}\t{}\t{}\n", topic, what, reference, result);
}

/// A line of the plot `plot`.
inline void curve(std::string_view plot, std::string_view label, const std::vector<double>& x,
                  const std::vector<double>& y) {
    fmt::print("curve\t{}\t{}\t{:.6g}\t{:.6g}\n", plot, label, fmt::join(x, " "), fmt::join(y, " "));
}

} // namespace sim::test
