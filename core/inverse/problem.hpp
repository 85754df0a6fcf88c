// The weighted residuals of a fit, and their slopes.
#pragma once

#include "core/inverse/trial_runs.hpp"
#include "core/inverse/unknowns.hpp"
#include "core/model/model.hpp"

#include <unsupported/Eigen/LevenbergMarquardt>

namespace sim {

/// The optimiser's view of the fit. A coordinate beyond its bound stands for the bound.
class Problem : public Eigen::DenseFunctor<double> {
public:
    Problem(const Options& options, const FitOptions& how, const Model& model, std::vector<Unknown> all)
        : DenseFunctor(static_cast<int>(all.size()), static_cast<int>(model.observations.size())),
          unknowns(std::move(all)), runs(options, how.progress), model_(model), increment_(model.doubles ? 1e-4 : 3e-3),
          fineness_(Eigen::VectorXd::Ones(inputs())) {}

    const std::vector<Unknown> unknowns;
    TrialRuns runs;

    /// The share of a slope that its finite difference may be off by.
    double noise() const { return 10 * increment_; }

    /// Returns the least share of its own size over which any parameter changes the modelled values thoroughly.
    double finest() const { return fineness_.minCoeff(); }

    bool counts(int observation) const { return weights_[observation] > 0; }

    /// The sum of squares that the errors of the runs themselves may leave.
    double round_off() const;
    double squares_of_nothing() const;
    Eigen::VectorXd bounded(Eigen::VectorXd at) const;
    /// Chooses the steps anew.
    void lead(const Eigen::VectorXd& at);
    /// Returns the modelled values at a point that has been tried.
    const std::vector<double>& modelled(const Eigen::VectorXd& at) const;
    Eigen::VectorXd residuals(const std::vector<double>& modelled) const;
    /// A run that fails is far worse than any other, so the optimiser takes a shorter step.
    int operator()(const Eigen::VectorXd& wanted, Eigen::VectorXd& weighted);
    /// A parameter that presses against its bound has no slope, and so stays there.
    int df(const Eigen::VectorXd& at, Eigen::MatrixXd& slopes);
    /// Returns how far the sum of squares could fall if the residuals were linear in the parameters.
    double gain_in_sight(const Eigen::VectorXd& at);
    const Eigen::MatrixXd& jacobian(const Eigen::VectorXd& at);
    /// Returns the slopes from which the standard errors follow, given the standard deviation of a weighted residual.
    Eigen::MatrixXd slopes_across_errors(const Eigen::VectorXd& at, double deviation);

private:
    using Point = std::pair<Eigen::VectorXd, std::vector<double>>;

    /// Returns the size of the weighted observations, counted from their backgrounds.
    double signal() const;
    std::vector<Setting> settings_at(const Eigen::VectorXd& at) const;
    Eigen::VectorXd moved(const Eigen::VectorXd& at, int n, double side) const;
    std::vector<std::vector<Setting>> settings_beside(const Eigen::VectorXd& at) const;
    /// Returns the slopes for one parameter from the run beside `at`. If that has failed, it tries the other side.
    Eigen::VectorXd slopes_of(int n, const Eigen::VectorXd& at, TrialRuns::Outcome beside);
    /// The first trial of an iteration is mostly taken, so the runs for its slopes go side by side with it.
    void try_out(const Eigen::VectorXd& at);

    const Model& model_;
    Eigen::VectorXd weights_;
    double increment_;         ///< the share by which a finite difference should change the modelled values
    Eigen::VectorXd fineness_; ///< by parameter, a factor of at most 1 on its increment
    std::vector<Point> known_; ///< the points since the last Jacobian, with their modelled values
    std::pair<Eigen::VectorXd, std::vector<TrialRuns::Outcome>> beside_; ///< a point, and the runs for its slopes
    Eigen::VectorXd slopes_at_;
    std::vector<double> slopes_from_;
    Eigen::MatrixXd slopes_;
};

} // namespace sim
