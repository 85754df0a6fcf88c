#include "core/tools/richardson.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {

Extrapolation::Extrapolation(const std::array<std::vector<double>, 3>& results, const std::array<double, 3>& sizes,
                             double scatter) {
    const auto& [coarse, middle, fine] = results;
    double first_change = 0, second_change = 0, agreement = 0;
    for (std::size_t n = 0; n < fine.size(); ++n) {
        const double first = middle[n] - coarse[n], second = fine[n] - middle[n];
        first_change = std::max(first_change, std::abs(first));
        second_change = std::max(second_change, std::abs(second));
        agreement += first * second;
    }

    const auto fall = [&](int from, double power) {
        return std::pow(sizes[from], power) - std::pow(sizes[from + 1], power);
    };
    const auto is_below_the_order = [&](double power) {
        return second_change * fall(0, power) < first_change * fall(1, power);
    };
    // The two finer results may agree by chance, which is likely if they are nearer than the third order would bring
    // them.
    const double expected = std::min(first_change * fall(1, 3) / fall(0, 3), std::max(scatter, 3 * second_change));
    if (agreement <= 0) {
        limit = fine;
        doubt = std::max(expected, second_change);
        return;
    }
    doubt = std::max(expected - second_change, 0.0);
    double low = lowest_order, high = highest_order;
    while (high - low > 1e-3) (is_below_the_order(std::midpoint(low, high)) ? low : high) = std::midpoint(low, high);
    order = std::midpoint(low, high);
    closes_in = is_below_the_order(lowest_order);
    for (std::size_t n = 0; n < fine.size(); ++n)
        limit.push_back(fine[n] + (fine[n] - middle[n]) * std::pow(sizes[2], order) / fall(1, order));
}

} // namespace sim
