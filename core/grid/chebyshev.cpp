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

template <class Value> Value centred(Value value, ChebyshevFit::Range range) {
    return (value - (range[0] + range[1]) / 2) * (2 / (range[1] - range[0]));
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

// The inner sums are those in y, so that all the points of a row share them.
template <class Value> std::vector<Value> ChebyshevFit::terms_in_x(Value y, Value zero) const {
    std::vector<Value> terms;
    for (std::size_t m = 0; m < coefficients_.size(); ++m)
        terms.push_back(
            clenshaw(coefficients_.size(), centred(y, y_), zero, [&](std::size_t n) { return coefficients_[n][m]; }));
    return terms;
}

template <class Value> Value ChebyshevFit::at(Value x, const std::vector<Value>& terms, Value zero) const {
    return clenshaw(terms.size(), centred(x, x_), zero, [&](std::size_t m) { return terms[m]; });
}

std::vector<double> ChebyshevFit::along_row(std::vector<double> x, double y) const {
    const std::vector<double> terms = terms_in_x(y, 0.0);
    for (double& each : x) each = at(each, terms, 0.0);
    return x;
}

double ChebyshevFit::operator()(double x, double y) const { return at(x, terms_in_x(y, 0.0), 0.0); }

formula::Symbol ChebyshevFit::operator()(formula::Symbol x, formula::Symbol y) const {
    return at(x, terms_in_x(y, x.of(0)), x.of(0));
}

} // namespace sim
