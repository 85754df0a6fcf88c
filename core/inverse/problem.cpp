#include "core/inverse/problem.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// An observation counts if the first run has come to it, and its place was not dry. The others have no weight. A
/// species without a sigma is weighted by the size of its values, so that its units do not matter.
VectorXd weights_of(const Model& model, const std::vector<double>& modelled) {
    VectorXd weights(std::ssize(modelled));
    for (Eigen::Index first = 0; const std::span<const Observation> part : by_species(model.observations)) {
        const Eigen::Index count = std::ssize(part);
        const auto counts = [&](Eigen::Index n) { return !std::isnan(modelled[first + n]); };
        double squares = 0, counted = 0;
        for (Eigen::Index n = 0; n < count; ++n) {
            squares += counts(n) ? part[n].value * part[n].value : 0;
            counted += counts(n) ? 1 : 0;
        }
        const double usual = squares > 0 ? std::sqrt(squares / counted) : 1;
        for (Eigen::Index n = 0; n < count; ++n)
            weights[first + n] = counts(n) ? 1 / (std::isnan(part[n].sigma) ? usual : part[n].sigma) : 0;
        first += count;
    }
    return weights;
}

} // namespace

double Problem::round_off() const { return std::pow(increment_, 3) * std::pow(signal(), 2); }

double Problem::squares_of_nothing() const {
    return residuals(std::vector<double>(model_.observations.size())).squaredNorm();
}

// The floor keeps a difference clear of the round-off of a large background.
double Problem::signal() const {
    std::vector<double> backgrounds;
    for (const std::span<const Observation> part : by_species(model_.observations))
        backgrounds.insert(backgrounds.end(), part.size(),
                           model_.uniform_background(static_cast<std::size_t>(part[0].species)));
    const double whole = std::sqrt(squares_of_nothing());
    return std::clamp(residuals(backgrounds).norm(), noise() * whole, whole);
}

VectorXd Problem::bounded(VectorXd at) const {
    for (Eigen::Index n = 0; const Unknown& each : unknowns) {
        at[n] = std::clamp(at[n], each.least(), each.most());
        ++n;
    }
    return at;
}

void Problem::lead(const VectorXd& at) {
    known_ = {{at, runs.lead(settings_at(at))}};
    beside_ = {};
    if (weights_.size() == 0) weights_ = weights_of(model_, known_[0].second);
}

const std::vector<double>& Problem::modelled(const VectorXd& at) const {
    return std::ranges::find(known_, at, &Point::first)->second;
}

VectorXd Problem::residuals(const std::vector<double>& modelled) const {
    VectorXd weighted(values());
    for (int n = 0; n < values(); ++n)
        weighted[n] = counts(n) ? weights_[n] * model_.observations[n].residual(modelled[n]) : 0;
    return weighted;
}

int Problem::operator()(const VectorXd& wanted, VectorXd& weighted) {
    const VectorXd at = bounded(wanted);
    if (std::ranges::count(known_, at, &Point::first) == 0) try_out(at);
    if (!modelled(at).empty()) weighted = residuals(modelled(at));
    if (modelled(at).empty() || !weighted.allFinite()) weighted.setConstant(values(), 1e100);
    return 0;
}

int Problem::df(const VectorXd& at, MatrixXd& slopes) {
    slopes = jacobian(at);
    const VectorXd gradient = slopes.transpose() * residuals(modelled(at));
    for (int n = 0; n < inputs(); ++n)
        if ((at[n] <= unknowns[n].least() && gradient[n] > 0) || (at[n] >= unknowns[n].most() && gradient[n] < 0))
            slopes.col(n).setZero();
    return 0;
}

double Problem::gain_in_sight(const VectorXd& at) {
    MatrixXd slopes;
    df(at, slopes);
    for (int n = 0; n < inputs(); ++n) slopes.col(n).normalize();
    Eigen::ColPivHouseholderQR<MatrixXd> factors(slopes);
    factors.setThreshold(noise());
    const VectorXd turned = factors.householderQ().adjoint() * residuals(modelled(at));
    return turned.head(factors.rank()).squaredNorm();
}

const MatrixXd& Problem::jacobian(const VectorXd& at) {
    if (slopes_at_.size() > 0 && slopes_at_ == at && slopes_from_ == modelled(at)) return slopes_;
    known_ = {{at, modelled(at)}};
    auto [centre, outcomes] = std::exchange(beside_, {});
    if (outcomes.empty() || centre != at) outcomes = runs.follow(settings_beside(at));
    slopes_.resize(values(), inputs());
    for (int n = 0; n < inputs(); ++n) slopes_.col(n) = slopes_of(n, at, std::move(outcomes[n]));
    slopes_at_ = at;
    slopes_from_ = modelled(at);
    return slopes_;
}

// A small share of a date or of a map coordinate can be more than the whole plume. So a difference that changes the
// modelled values too much is taken again, and the later ones are as fine unless they change them too little.
VectorXd Problem::slopes_of(int n, const VectorXd& at, TrialRuns::Outcome beside) {
    constexpr double least_fineness = 1e-7;
    const VectorXd here = residuals(modelled(at));
    const double size = std::max(here.norm(), signal());
    for (;; beside = runs.follow({settings_at(moved(at, n, 1))})[0]) {
        const VectorXd there = beside.failure.empty() ? moved(at, n, 1) : bounded(moved(at, n, -1));
        if (!beside.failure.empty() && there != at) beside = runs.follow({settings_at(there)})[0];
        const bool may_be_finer = fineness_[n] > least_fineness;
        if (!beside.failure.empty()) {
            if (!may_be_finer)
                throw RunError(fmt::format("{}\n    this was in a run that changed {} a little, from {:.6g}",
                                           beside.failure, unknowns[n].name(), unknowns[n].value_at(at[n])));
            fineness_[n] = std::max(0.01 * fineness_[n], least_fineness); // both sides may lie beyond the grid
            continue;
        }
        VectorXd change = residuals(beside.modelled) - here;
        change = change.array().isFinite().select(change, 0); // a place may have fallen dry
        const double excess = size > 0 ? change.norm() / (increment_ * size) : 1;
        const bool is_too_coarse = excess > 10 && may_be_finer;
        if (is_too_coarse || excess < 0.1) fineness_[n] = std::clamp(fineness_[n] / excess, least_fineness, 1.0);
        if (!is_too_coarse) return change / (there[n] - at[n]);
    }
}

// The slope for the place or the time of a source wavers by some 15% within a cell or a step. So its size is taken
// across two standard errors to each side, or less if the plume would move by much of its width.
MatrixXd Problem::slopes_across_errors(const VectorXd& at, double deviation) {
    MatrixXd slopes = jacobian(at);
    const double change = std::fmin(2 * deviation, 0.1 * signal());
    for (int n = 0; n < inputs(); ++n) {
        const double size = slopes.col(n).norm();
        if (!unknowns[n].places_a_source() || size == 0) continue;
        const VectorXd reach = VectorXd::Unit(inputs(), n) * change / size;
        const VectorXd low = bounded(at - reach), high = bounded(at + reach);
        if (high[n] - low[n] <= std::abs(moved(at, n, 1)[n] - at[n])) continue;
        const std::vector<TrialRuns::Outcome> ends = runs.follow({settings_at(low), settings_at(high)});
        if (!ends[0].failure.empty() || !ends[1].failure.empty()) continue;
        const double across = (residuals(ends[1].modelled) - residuals(ends[0].modelled)).norm() / (high[n] - low[n]);
        if (across > 0) slopes.col(n) *= across / size;
    }
    return slopes;
}

std::vector<Setting> Problem::settings_at(const VectorXd& at) const {
    std::vector<Setting> settings;
    for (Eigen::Index n = 0; const Unknown& each : unknowns)
        std::ranges::copy(each.settings_of_a_run(each.value_at(at[n++])), std::back_inserter(settings));
    return settings;
}

VectorXd Problem::moved(const VectorXd& at, int n, double side) const {
    return at + VectorXd::Unit(inputs(), n) * side * unknowns[n].increment(at[n], increment_ * fineness_[n]);
}

std::vector<std::vector<Setting>> Problem::settings_beside(const VectorXd& at) const {
    std::vector<std::vector<Setting>> all;
    all.reserve(unknowns.size() + 1);
    for (int n = 0; n < inputs(); ++n) all.push_back(settings_at(moved(at, n, 1)));
    return all;
}

void Problem::try_out(const VectorXd& at) {
    std::vector<std::vector<Setting>> all;
    if (known_.size() == 1) all = settings_beside(at);
    all.push_back(settings_at(at));
    beside_ = {at, runs.follow(all)};
    known_.emplace_back(at, beside_.second.back().modelled);
    beside_.second.pop_back();
}

} // namespace sim
