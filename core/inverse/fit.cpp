// Minimises Σ (residual / σ)² by the method of Levenberg and Marquardt, in Eigen's version of MINPACK.
//
// The slopes are finite differences between runs that take the same steps, or else a change of the steps would pass for
// one of the parameters. So a round of iterations keeps to the steps of its first run. The next round chooses them
// anew, and the fit ends when that makes no difference.
#include "core/base/floating_point.hpp"
#include "core/config/read_config.hpp"
#include "core/inverse/trial_runs.hpp"
#include "core/inverse/uncertainty.hpp"
#include "core/inverse/unknowns.hpp"
#include "core/tools/unwritten_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>
#include <unsupported/Eigen/LevenbergMarquardt>

namespace sim {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t most_unknowns = 100;
constexpr int most_rounds = 5, most_iterations = 100;
/// The iterations end once the sum of squares can fall by less than this many variances of a residual, since no
/// parameter can then move by more than a tenth of its error.
constexpr double least_gain = 0.01;
constexpr double least_move = 1e-6; ///< of the coordinates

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

/// The optimiser's view of the fit. A coordinate beyond its bound stands for the bound.
class Problem : public Eigen::DenseFunctor<double> {
public:
    Problem(const Options& options, const FitOptions& how, const Model& model, std::vector<Unknown> all)
        : DenseFunctor(static_cast<int>(all.size()), static_cast<int>(model.observations.size())),
          unknowns(std::move(all)), runs(options, how.progress), model_(model),
          increment_(model.doubles ? 1e-4 : 3e-3) {}

    const std::vector<Unknown> unknowns;
    TrialRuns runs;

    /// The share of a slope that its finite difference may be off by.
    double noise() const { return 10 * increment_; }

    bool counts(int observation) const { return weights_[observation] > 0; }

    /// The sum of squares that the errors of the runs themselves may leave.
    double round_off() const { return std::pow(increment_, 3) * squares_of_nothing(); }
    double squares_of_nothing() const {
        return residuals(std::vector<double>(model_.observations.size())).squaredNorm();
    }

    VectorXd bounded(VectorXd at) const {
        for (Eigen::Index n = 0; const Unknown& each : unknowns) {
            at[n] = std::clamp(at[n], each.least(), each.most());
            ++n;
        }
        return at;
    }

    /// Chooses the steps anew.
    void lead(const VectorXd& at) {
        known_ = {{at, runs.lead(settings_at(at))}};
        beside_ = {};
        if (weights_.size() == 0) weights_ = weights_of(model_, known_[0].second);
    }

    /// Returns the modelled values at a point that has been tried.
    const std::vector<double>& modelled(const VectorXd& at) const {
        return std::ranges::find(known_, at, &Point::first)->second;
    }

    VectorXd residuals(const std::vector<double>& modelled) const {
        VectorXd weighted(values());
        for (int n = 0; n < values(); ++n)
            weighted[n] = counts(n) ? weights_[n] * model_.observations[n].residual(modelled[n]) : 0;
        return weighted;
    }

    // A run that fails is far worse than any other, so the optimiser takes a shorter step.
    int operator()(const VectorXd& wanted, VectorXd& weighted) {
        const VectorXd at = bounded(wanted);
        if (std::ranges::count(known_, at, &Point::first) == 0) try_out(at);
        if (!modelled(at).empty()) weighted = residuals(modelled(at));
        if (modelled(at).empty() || !weighted.allFinite()) weighted.setConstant(values(), 1e100);
        return 0;
    }

    // A parameter that presses against its bound has no slope, and so stays there.
    int df(const VectorXd& at, MatrixXd& slopes) {
        slopes = jacobian(at);
        const VectorXd gradient = slopes.transpose() * residuals(modelled(at));
        for (int n = 0; n < inputs(); ++n)
            if ((at[n] <= unknowns[n].least() && gradient[n] > 0) || (at[n] >= unknowns[n].most() && gradient[n] < 0))
                slopes.col(n).setZero();
        return 0;
    }

    /// Returns how far the sum of squares could fall if the residuals were linear in the parameters.
    double gain_in_sight(const VectorXd& at) {
        MatrixXd slopes;
        df(at, slopes);
        for (int n = 0; n < inputs(); ++n) slopes.col(n).normalize();
        Eigen::ColPivHouseholderQR<MatrixXd> factors(slopes);
        factors.setThreshold(noise());
        const VectorXd turned = factors.householderQ().adjoint() * residuals(modelled(at));
        return turned.head(factors.rank()).squaredNorm();
    }

    /// A difference whose run fails is taken to the other side.
    const MatrixXd& jacobian(const VectorXd& at) {
        if (slopes_at_.size() > 0 && slopes_at_ == at && slopes_from_ == modelled(at)) return slopes_;
        known_ = {{at, modelled(at)}};
        const VectorXd here = residuals(modelled(at));
        auto [centre, outcomes] = std::exchange(beside_, {});
        if (outcomes.empty() || centre != at) outcomes = runs.follow(settings_beside(at));
        slopes_.resize(values(), inputs());
        for (int n = 0; n < inputs(); ++n) {
            const VectorXd there = outcomes[n].failure.empty() ? moved(at, n, 1) : bounded(moved(at, n, -1));
            if (!outcomes[n].failure.empty() && there != at) outcomes[n] = runs.follow({settings_at(there)})[0];
            if (!outcomes[n].failure.empty())
                throw RunError(fmt::format("{}\n    this was in a run that changed {} a little, from {:.6g}",
                                           outcomes[n].failure, unknowns[n].name(), unknowns[n].value_at(at[n])));
            slopes_.col(n) = (residuals(outcomes[n].modelled) - here) / (there[n] - at[n]);
        }
        slopes_ = slopes_.array().isFinite().select(slopes_, 0); // a place may have fallen dry
        slopes_at_ = at;
        slopes_from_ = modelled(at);
        return slopes_;
    }

private:
    using Point = std::pair<VectorXd, std::vector<double>>;

    std::vector<Setting> settings_at(const VectorXd& at) const {
        std::vector<Setting> settings;
        for (Eigen::Index n = 0; const Unknown& each : unknowns)
            std::ranges::copy(each.settings_of_a_run(each.value_at(at[n++])), std::back_inserter(settings));
        return settings;
    }

    VectorXd moved(const VectorXd& at, int n, double side) const {
        return at + VectorXd::Unit(inputs(), n) * side * unknowns[n].increment(at[n], increment_);
    }

    std::vector<std::vector<Setting>> settings_beside(const VectorXd& at) const {
        std::vector<std::vector<Setting>> all;
        all.reserve(unknowns.size() + 1);
        for (int n = 0; n < inputs(); ++n) all.push_back(settings_at(moved(at, n, 1)));
        return all;
    }

    /// The first trial of an iteration is mostly taken, so the runs for its slopes go side by side with it.
    void try_out(const VectorXd& at) {
        std::vector<std::vector<Setting>> all;
        if (known_.size() == 1) all = settings_beside(at);
        all.push_back(settings_at(at));
        beside_ = {at, runs.follow(all)};
        known_.emplace_back(at, beside_.second.back().modelled);
        beside_.second.pop_back();
    }

    const Model& model_;
    VectorXd weights_;
    double increment_;
    std::vector<Point> known_; ///< the points since the last Jacobian, with their modelled values
    std::pair<VectorXd, std::vector<TrialRuns::Outcome>> beside_; ///< a point, and the runs for its slopes
    VectorXd slopes_at_;
    std::vector<double> slopes_from_;
    MatrixXd slopes_;
};

class Fitter {
public:
    Fitter(const Options& options, const FitOptions& how, const Model& model, std::vector<Unknown> unknowns)
        : how_(how), model_(model), problem_(options, how, model, std::move(unknowns)), at_(problem_.inputs()) {
        for (Eigen::Index n = 0; const Unknown& each : problem_.unknowns) {
            at_[n++] = each.coordinate_of(each.first());
            fit_.parameters.push_back({each.name(), each.units(), each.first(), each.first(), std::nan("")});
        }
        fit_.first_rmse = fit_.rmse = std::nan("");
    }

    Fit run() {
        try {
            for (int round = 0; round < most_rounds && !has_stalled_ && fit_.iterations < most_iterations; ++round)
                take_a_round();
            judge();
        } catch (const Stopped&) {
            fit_.was_stopped = true;
        }
        fit_.runs = problem_.runs.count;
        fit_.failed_runs = problem_.runs.failures;
        fit_.warnings.insert(fit_.warnings.begin(), problem_.runs.warnings.begin(), problem_.runs.warnings.end());
        return fit_;
    }

private:
    double squares() const { return problem_.residuals(problem_.modelled(at_)).squaredNorm(); }

    void note_the_values() {
        Modelled modelled(model_);
        modelled.values = problem_.modelled(at_);
        fit_.misfits = modelled.misfits(model_);
        fit_.rmse = Residuals(model_.observations, modelled.values).rmse;
        fit_.settings.clear();
        for (std::size_t n = 0; const Unknown& each : problem_.unknowns) {
            const double coordinate = at_[static_cast<Eigen::Index>(n)];
            Estimate& estimate = fit_.parameters[n++];
            estimate.value = each.value_at(coordinate);
            estimate.is_at_a_bound = coordinate <= each.least() || coordinate >= each.most();
            const double rounded = std::stod(fmt::format("{:.9g}", estimate.value));
            fit_.settings.push_back(each.setting(rounded));
        }
    }

    void take_a_round() {
        using namespace Eigen::LevenbergMarquardtSpace;
        const bool is_the_first = std::isnan(fit_.first_rmse);
        problem_.lead(at_);
        note_the_values();
        if (is_the_first) begin();
        const VectorXd start = at_;
        const double before = squares();
        Eigen::LevenbergMarquardt<Problem> optimiser(problem_);
        optimiser.setFactor(1);
        optimiser.setFtol(0); // a small gain may only mean that its step was still short
        optimiser.setXtol(least_move);
        optimiser.setMaxfev(10 * most_iterations);
        Status status = optimiser.minimizeInit(at_);
        for (bool gains_little = false; !is_within(gains_little ? 1 : least_gain);) {
            if ((status != NotStarted && status != Running) || fit_.iterations >= most_iterations) break;
            const VectorXd last = at_;
            const double last_squares = squares();
            VectorXd next = at_;
            status = optimiser.minimizeOneStep(next);
            at_ = problem_.bounded(next);
            gains_little = last_squares - squares() <= least_gain * variance();
            if (at_ == last) continue;
            note_the_values();
            ++fit_.iterations;
            if (how_.report) how_.report(fit_);
        }
        has_stalled_ =
            before - squares() <= least_gain * variance() || (at_ - start).lpNorm<Eigen::Infinity>() < 10 * least_move;
        fit_.has_converged = has_stalled_ && is_within(1);
    }

    /// Returns whether a whole step of Gauss and Newton would gain no more than so many variances.
    bool is_within(double variances) {
        return problem_.gain_in_sight(at_) <= std::fmax(variances * variance(), problem_.round_off());
    }

    void begin() {
        fit_.first_rmse = fit_.rmse;
        const std::size_t count = Residuals(model_.observations, problem_.modelled(at_)).count;
        if (count < problem_.unknowns.size())
            throw InputError(fmt::format("error: {} cannot be found from {}",
                                         counted(problem_.unknowns.size(), "parameter"),
                                         counted(count, "observation")));
        if (how_.report) how_.report(fit_);
    }

    bool knows_the_noise() const {
        for (int n = 0; n < problem_.values(); ++n)
            if (problem_.counts(n) && std::isnan(model_.observations[n].sigma)) return false;
        return true;
    }

    /// Returns the variance of a weighted residual. Given sigmas count as they are, unless the misfit is larger.
    double variance() const {
        double freedom = -problem_.inputs();
        const VectorXd residuals = problem_.residuals(problem_.modelled(at_));
        for (int n = 0; n < problem_.values(); ++n) // a limit that is met says nothing of the noise
            freedom += problem_.counts(n) && (!model_.observations[n].is_a_limit || residuals[n] != 0) ? 1 : 0;
        const double found = freedom > 0 ? squares() / freedom : std::nan("");
        return knows_the_noise() ? std::fmax(found, 1) : found;
    }

    void judge() {
        const Uncertainty uncertainty(problem_.jacobian(at_), problem_.noise());
        const auto warn = [&](const std::string& text) { fit_.warnings.push_back("warning: " + text); };
        fit_.correlations = uncertainty.correlations;
        for (std::size_t n = 0; n < fit_.parameters.size(); ++n) {
            Estimate& estimate = fit_.parameters[n];
            const double slope = problem_.unknowns[n].slope_at(at_[static_cast<Eigen::Index>(n)]);
            const double error = uncertainty.errors[n] * slope * std::sqrt(variance());
            estimate.error = std::isnan(error) ? infinity : error;
            if (estimate.is_at_a_bound)
                warn(fmt::format("{} has ended on its bound, so the best value may lie beyond that", estimate.name));
        }
        if (squares() > 0.8 * problem_.squares_of_nothing() && problem_.squares_of_nothing() > 0) {
            fit_.has_converged = false;
            warn("the fitted run matches the observations hardly better than zero does\n"
                 "    start from values that bring the plume to the samples");
            return;
        }
        for (const std::size_t n : uncertainty.idle)
            warn(fmt::format("a small change of {} changes none of the modelled values, so they do not determine it",
                             fit_.parameters[n].name));
        for (const std::vector<std::size_t>& group : uncertainty.entangled) {
            std::vector<std::string> names;
            for (const std::size_t n : group) names.push_back(fit_.parameters[n].name);
            warn(fmt::format("the observations cannot tell {} and {} apart, since a change of one makes up for {}\n"
                             "    fix one of them, or add observations of another kind",
                             fmt::join(std::span(names).first(names.size() - 1), ", "), names.back(),
                             names.size() > 2 ? "the others" : "the other"));
        }
        if (knows_the_noise() && variance() > 4)
            warn(fmt::format("the residuals are {:.2g} times their sigma, so the errors are widened by as much",
                             std::sqrt(variance())));
        if (!fit_.has_converged)
            warn("the fit has not settled; start it again from these values, or fit fewer parameters");
    }

    const FitOptions& how_;
    const Model& model_;
    Problem problem_;
    VectorXd at_;
    std::size_t count_ = 0;    ///< of the observations that count
    bool has_stalled_ = false; ///< the last round made no difference
    Fit fit_;
};

std::vector<Unknown> unknowns_of(const FitOptions& how, const Document& document) {
    if (how.parameters.empty() || how.parameters.size() > most_unknowns)
        throw InputError("error: a fit needs from 1 to 100 parameters");
    std::vector<Unknown> unknowns;
    std::set<std::string> keys;
    for (const FreeParameter& wanted : how.parameters)
        if (!keys.insert(unknowns.emplace_back(wanted, document, unknowns.size()).setting(0).key).second)
            throw InputError(fmt::format("error: the parameter {} is named twice", wanted.name));
    return unknowns;
}

} // namespace

Fit fit(const Options& options, const FitOptions& how) {
    const DefaultFloatingPoint plain;
    Options own = options;
    const Document document(own);
    own.text = document.source_text(); // the file may be edited while the fit goes on
    refuse_other_configs(document.effective_text(), Communicator(options.ranks));
    Options alone = own;
    alone.ranks = nullptr;
    const std::unique_ptr<const Config> config = config_with(alone, {});
    const Model& model = config->model;
    if (model.observations.empty())
        throw InputError(
            "error: a fit needs observations\n    give --observations FILE.csv, or the key observations.file");
    for (const Field& field : model.fields)
        if (field.awaits_host()) field.origin.reject("has no values", "a fit cannot feed it");
    if (how.checking) how.checking(model.inputs());
    Fit found = Fitter(own, how, model, unknowns_of(how, document)).run();
    found.config = *own.text;
    return found;
}

} // namespace sim
