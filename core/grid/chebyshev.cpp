#include "core/grid/chebyshev.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace sim {
namespace {

/// Clenshaw's recurrence for Σ term(n) Tₙ(x).
template <class Value, class Term> Value clenshaw(std::size_t count, Value x, Value zero, Term term) {
    Value last = zero, before = zero;
    for (std::size_t n = count - 1; n > 0; --n) before = std::exchange(last, term(n) + 2 * x * last - before);
    return term(0) + x * last - before;
}

double angle_of(int node, int count) { return std::numbers::pi * (node + 0.5) / count; }

} // namespace

ChebyshevFit::ChebyshevFit(const std::function<double(double, double)>& function, Range x, Range y, double tolerance)
    : x_(x), y_(y) {
    constexpr int checks = 10;
    const auto within = [](Range range, double share) { return std::lerp(range[0], range[1], share); };
    for (const int count : {1, 2, 3, 4, 6, 8, 12, 16}) {
        const auto size = static_cast<std::size_t>(count);
        coefficients_.assign(size, std::vector<double>(size));
        for (int j = 0; j < count; ++j)
            for (int i = 0; i < count; ++i) {
                const double along_x = angle_of(i, count), along_y = angle_of(j, count);
                const double value =
                    function(within(x, (1 + std::cos(along_x)) / 2), within(y, (1 + std::cos(along_y)) / 2));
                for (int n = 0; n < count; ++n)
                    for (int m = 0; m < count; ++m)
                        coefficients_[n][m] += (n == 0 ? 1 : 2) * (m == 0 ? 1 : 2) * value * std::cos(n * along_y) *
                                               std::cos(m * along_x) / (count * count);
            }
        for (std::vector<double>& row : coefficients_)
            for (double& coefficient : row)
                if (std::abs(coefficient) < 0.01 * tolerance) coefficient = 0;

        error_ = 0;
        for (int j = 0; j <= checks; ++j)
            for (int i = 0; i <= checks; ++i) {
                const double at_x = within(x, 1.0 * i / checks), at_y = within(y, 1.0 * j / checks);
                const double miss = std::abs(function(at_x, at_y) - (*this)(at_x, at_y));
                if (miss > error_ || std::isnan(miss)) error_ = miss;
            }
        if (!(error_ > tolerance)) return;
    }
}

template <class Value> Value ChebyshevFit::at(Value x, Value y, Value zero) const {
    const auto centred = [](Value value, Range range) {
        return (value - (range[0] + range[1]) / 2) * (2 / (range[1] - range[0]));
    };
    return clenshaw(coefficients_.size(), centred(y, y_), zero, [&](std::size_t n) {
        return clenshaw(coefficients_.size(), centred(x, x_), zero, [&](std::size_t m) { return coefficients_[n][m]; });
    });
}

double ChebyshevFit::operator()(double x, double y) const { return at(x, y, 0.0); }

formula::Symbol ChebyshevFit::operator()(formula::Symbol x, formula::Symbol y) const { return at(x, y, x.of(0)); }

} // namespace sim
