#include "core/io/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace sim {

bool is_spelt_like_a_mark(std::string_view cell, double value) {
    constexpr double others[] = {-99,   -888, -888.8, -888.88, -8888, -6999, 6999,
                                 -7999, 7999, -32767, -32768,  32767, 65535};
    if (std::abs(value) >= 1e20 || std::ranges::count(others, value) > 0) return true;
    // Nines alone, and then any zeros after the point. A bare 99 is too likely a value.
    const bool has_decimals = cell.find_first_of(".,") != std::string_view::npos;
    if (has_decimals) cell = cell.substr(0, cell.find_last_not_of('0') + 1);
    return std::abs(value) >= 99 && cell.find_first_not_of("+-9.,") == std::string_view::npos &&
           (has_decimals || std::abs(value) > 99);
}

std::optional<double> usual_interval(std::span<const double> times, bool allows_irregular) {
    constexpr std::size_t fewest = 3, many = 20;
    if (times.size() <= fewest) return std::nullopt;
    std::vector<double> spans;
    for (std::size_t n = 1; n < times.size(); ++n) spans.push_back(times[n] - times[n - 1]);
    std::ranges::sort(spans);
    const double median = spans[spans.size() / 2];
    const auto regular = std::ranges::count_if(spans, [&](double span) { return std::abs(span / median - 1) < 0.12; });
    if (3 * regular >= 2 * std::ssize(spans)) return median;
    return allows_irregular && spans.size() >= many ? std::optional(spans[3 * spans.size() / 4]) : std::nullopt;
}

bool is_a_long_gap(std::span<const double> times, std::size_t n, double usual) {
    constexpr double most_intervals = 6.5;
    const auto span = [&](std::size_t first) { return first < times.size() - 1 ? times[first + 1] - times[first] : 0; };
    // A series may change its interval for good, as a forecast does.
    const auto is_alike = [&](std::size_t other) { return std::abs(span(other) / span(n) - 1) < 0.12; };
    return span(n) > most_intervals * usual && !is_alike(n - 1) && !is_alike(n + 1);
}

} // namespace sim
