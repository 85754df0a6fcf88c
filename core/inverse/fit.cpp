// Minimises Σ (residual / σ)² by the method of Levenberg and Marquardt, in Eigen's version of MINPACK.
//
// The slopes are finite differences between runs that take the same steps, or else a change of the steps would pass for
// one of the parameters. So a round of iterations keeps to the steps of its first run. The next round chooses them
// anew, and the fit ends when that makes no difference.
#include "core/base/floating_point.hpp"
#include "core/config/read_config.hpp"
#include "core/inverse/problem.hpp"
#include "core/inverse/uncertainty.hpp"
#include "core/tools/unwritten_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

namespace sim {
namespace {

using Eigen::VectorXd;

constexpr std::size_t most_unknowns = 100;
constexpr int most_rounds = 5, most_iterations = 100;
/// The iterations end once the sum of squares can fall by less than this many variances of a residual, since no
/// parameter can then move by more than a tenth of its error.
constexpr double least_gain = 0.01;

class Fitter {
public:
    Fitter(const Options& options, const FitOptions& how, const Model& model, std::vector<Unknown> unknowns)
        : how_(how), model_(model), problem_(options, how, model, std::move(unknowns)), at_(problem_.inputs()) {
        for (Eigen::Index n = 0; const Unknown& each : problem_.unknowns) {
            at_[n++] = each.coordinate_of(each.first());
            fit_.parameters.push_back(
                {each.name(), each.units(), each.first(), each.first(), std::nan(""), false, each.epoch()});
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

    /// A move of the coordinates below this one counts as none.
    double least_move() const { return 1e-6 * problem_.finest(); }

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
        optimiser.setMaxfev(10 * most_iterations);
        Status status = optimiser.minimizeInit(at_);
        for (bool gains_little = false; !is_within(gains_little ? 1 : least_gain);) {
            if ((status != NotStarted && status != Running) || fit_.iterations >= most_iterations) break;
            const VectorXd last = at_;
            const double last_squares = squares();
            VectorXd next = at_;
            optimiser.setXtol(least_move());
            status = optimiser.minimizeOneStep(next);
            at_ = problem_.bounded(next);
            gains_little = last_squares - squares() <= least_gain * variance();
            if (at_ == last) continue;
            note_the_values();
            ++fit_.iterations;
            if (how_.report) how_.report(fit_);
        }
        has_stalled_ = before - squares() <= least_gain * variance() ||
                       (at_ - start).lpNorm<Eigen::Infinity>() < 10 * least_move();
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
        const Uncertainty uncertainty(problem_.slopes_across_errors(at_, std::sqrt(variance())), problem_.noise());
        const auto warn = [&](const std::string& text) { fit_.warnings.push_back("warning: " + text); };
        fit_.correlations = uncertainty.correlations;
        for (std::size_t n = 0; n < fit_.parameters.size(); ++n) {
            Estimate& estimate = fit_.parameters[n];
            const double slope = problem_.unknowns[n].slope_at(at_[static_cast<Eigen::Index>(n)]);
            const double error = uncertainty.errors[n] * slope * std::sqrt(variance());
            estimate.error = std::isnan(error) ? infinity : error;
            if (estimate.epoch && estimate.value == 0)
                warn(fmt::format("{} has reached the start of the run, so the best date may lie before that\n"
                                 "    give an earlier time.start",
                                 estimate.name));
            else if (estimate.is_at_a_bound)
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
    bool has_stalled_ = false; ///< the last round made no difference
    Fit fit_;
};

std::vector<Unknown> unknowns_of(const FitOptions& how, const Document& document, const Timing& timing) {
    if (how.parameters.empty() || how.parameters.size() > most_unknowns)
        throw InputError("error: a fit needs from 1 to 100 parameters");
    std::vector<Unknown> unknowns;
    std::set<std::string> keys;
    for (const FreeParameter& wanted : how.parameters)
        if (!keys.insert(unknowns.emplace_back(wanted, document, timing, unknowns.size()).setting(0).key).second)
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
    Fit found = Fitter(own, how, model, unknowns_of(how, document, model.timing)).run();
    found.config = *own.text;
    return found;
}

} // namespace sim
