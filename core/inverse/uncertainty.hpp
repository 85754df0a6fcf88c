// The errors of a least-squares estimate, from the covariance (JᵀJ)⁻¹ of the problem that is linearised there.
#pragma once

#include <Eigen/Core>

#include <vector>

namespace sim {

struct Uncertainty {
    /// `jacobian` has the slopes of the weighted residuals. A combination of its columns that is shorter than `noise`,
    /// once each has the length 1, counts as zero.
    Uncertainty(const Eigen::MatrixXd& jacobian, double noise);

    /// For residuals of the variance 1. It is infinite for a parameter that is not determined.
    std::vector<double> errors;
    std::vector<std::vector<double>> correlations;
    /// The groups of parameters in which each can make up for the others, so that its error is many times what it would
    /// be if those were known.
    std::vector<std::vector<std::size_t>> entangled;
    std::vector<std::size_t> idle; ///< the parameters that change no residual
};

} // namespace sim
