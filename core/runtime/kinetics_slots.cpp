#include "core/runtime/kinetics_slots.hpp"

#include "core/scheme/time_fit.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

// Each doubling of the time also doubles the rounding error in what fast reactions conserve, hence the extra digits.
using Square = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;

struct Exponentials {
    Square change;   ///< exp(K t) - I
    Square integral; ///< of exp(K t) over the time
};

// A Taylor series over a short time, which is then doubled (scaling and squaring). The identity is kept out of the
// result, or it would swallow the digits of slow reactions beside fast ones.
Exponentials exponentials_of(const Square& slopes, double seconds) {
    const auto norm = static_cast<double>(slopes.cwiseAbs().sum()) * seconds;
    const int doublings = std::isfinite(norm) && norm > 0 ? std::max(0, std::ilogb(norm) + 3) : 0;
    const long double moment = std::ldexp(static_cast<long double>(seconds), -doublings);
    const Square scaled = moment * slopes, identity = Square::Identity(slopes.rows(), slopes.cols());
    const auto product = [](const Square& a, const Square& b) { return Square(a.lazyProduct(b)); };
    Square series = identity;
    for (int order = 14; order > 1; --order) series = identity + product(scaled, series) / order;
    Exponentials result{product(scaled, series), moment * series};
    for (int n = 0; n < doublings; ++n) {
        result.integral = 2 * result.integral + product(result.change, result.integral);
        result.change = 2 * result.change + product(result.change, result.change);
    }

    // If no species consumes another, none can turn negative. Rounding must not make it so.
    const Square couplings = slopes - Square(slopes.diagonal().asDiagonal());
    if (std::isfinite(norm) && couplings.minCoeff() >= 0) result.change = result.change.cwiseMax(-identity);
    return result;
}

const std::vector<formula::Id>& terms_of(const Discretisation& equations) {
    const std::optional<LinearKinetics>& linear = equations.chemistry.linear();
    return linear ? linear->terms : equations.coefficients.parts_in_time();
}

} // namespace

KineticsSlots::KineticsSlots(const Discretisation& equations, const formula::Evaluator::Geometry& geometry)
    : equations_(equations), evaluator_(equations.model.graph, terms_of(equations), geometry),
      values_(terms_of(equations).size()) {}

void KineticsSlots::refresh() {
    constexpr std::size_t most_kept = 8;
    if (!equations_.chemistry.linear()) return;
    const std::vector<double> earlier = values_;
    evaluator_.evaluate(0, values_);
    if (values_ != earlier || propagators_.size() > most_kept) propagators_.clear();
}

const std::vector<double>& KineticsSlots::propagator(const LinearKinetics& kinetics, double seconds) {
    std::vector<double>& slots = propagators_[seconds];
    if (!slots.empty()) return slots;
    const int count = kinetics.species;
    const Square terms = Eigen::Map<const Eigen::MatrixXd>(values_.data(), count, count + 1).cast<long double>();
    Square slopes = Square::Zero(count, count); // or GCC 12 takes the copy for uninitialised
    slopes += terms.leftCols(count).transpose();
    const auto [change, integral] = exponentials_of(slopes, seconds);
    for (const Square* matrix : {&change, &integral})
        for (const auto& [row, column] : kinetics.entries) slots.push_back(static_cast<double>((*matrix)(row, column)));
    for (int row = 0; row < count; ++row) slots.push_back(static_cast<double>(integral.row(row).dot(terms.col(count))));
    return slots;
}

bool KineticsSlots::fit(double start, double seconds, double* slots) {
    constexpr int terms = TimeFit::terms;
    std::vector<double> sizes(values_.size());
    for (int n = 0; n < terms; ++n) {
        evaluator_.evaluate(start + TimeFit::node(n) * seconds, values_);
        for (std::size_t part = 0; part < values_.size(); ++part) {
            double* own = slots + part * TimeFit::slots;
            own[n] = values_[part];
            for (int k = 0; k < n; ++k) own[n] = (own[n] - own[k]) / (TimeFit::node(n) - TimeFit::node(k));
            sizes[part] = std::max(sizes[part], std::abs(values_[part]));
        }
    }

    const auto fitted = [&](std::size_t part, double share) {
        return TimeFit::at(share, [&](int n) { return slots[part * TimeFit::slots + n]; });
    };
    for (std::size_t part = 0; part < values_.size(); ++part)
        for (int quarter = 0; quarter <= 4; ++quarter)
            slots[part * TimeFit::slots + terms + quarter] = fitted(part, quarter / 4.0);

    // The error is largest between the nodes and at the ends. A switch may lie exactly on an end.
    const double tolerance = 1e-4 * equations_.loose_tolerance();
    std::vector<double> least(values_.size(), infinity), most(values_.size(), -infinity);
    for (const double share : {1e-6, 0.0955, 0.3455, 0.6545, 0.9045, 1 - 1e-6}) {
        evaluator_.evaluate(start + share * seconds, values_);
        for (std::size_t part = 0; part < values_.size(); ++part) {
            if (!(std::abs(fitted(part, share) - values_[part]) <= tolerance * sizes[part])) return false;
            least[part] = std::min(least[part], values_[part]);
            most[part] = std::max(most[part], values_[part]);
        }
    }

    // Where a part touches zero, its polynomial may cross it, and a root of the part would then not be a number.
    for (std::size_t part = 0; part < values_.size(); ++part)
        if ((least[part] >= 0 && least[part] < most[part] / 20) || (most[part] <= 0 && most[part] > least[part] / 20))
            return false;
    return true;
}

void KineticsSlots::write(double* row) {
    const double seconds = row[Clock::step_slot];
    if (const std::optional<LinearKinetics>& linear = equations_.chemistry.linear()) {
        double* end = std::ranges::copy(propagator(*linear, seconds), row + linear->first_slot).out;
        if (!equations_.model.output.statistics.empty())
            std::ranges::copy(propagator(*linear, row[Clock::part_slot]), end);
    } else if (!values_.empty()) {
        double* own = row + equations_.chemistry.first_fit_slot();
        const bool is_fitted = seconds <= longest_fit && fit(row[Clock::time_slot], seconds, own + 1);
        *own = is_fitted ? 1 / (seconds > 0 ? seconds : 1) : 0;
    }
}

} // namespace sim
