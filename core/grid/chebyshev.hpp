// A smooth function on a rectangle as a sum of products of Chebyshev polynomials, which formulas can evaluate anywhere.
#pragma once

#include "core/formula/symbol.hpp"

#include <array>
#include <functional>
#include <vector>

namespace sim {

class ChebyshevFit {
public:
    using Range = std::array<double, 2>;

    /// Of the lowest degree that is within the tolerance, or else of the highest.
    ChebyshevFit(const std::function<double(double, double)>& function, Range x, Range y, double tolerance);

    /// The largest difference from the function that was found. It is NaN where that is not finite.
    double error() const { return error_; }

    double operator()(double x, double y) const;
    formula::Symbol operator()(formula::Symbol x, formula::Symbol y) const;
    std::vector<double> along_row(std::vector<double> x, double y) const;

private:
    template <class Value> std::vector<Value> terms_in_x(Value y, Value zero) const;
    template <class Value> Value at(Value x, const std::vector<Value>& terms, Value zero) const;

    Range x_, y_;
    std::vector<std::vector<double>> coefficients_; ///< by the degree in y, and then in x
    double error_ = 0;
};

} // namespace sim
