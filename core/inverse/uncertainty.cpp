#include "core/inverse/uncertainty.hpp"

#include <Eigen/Eigenvalues>

#include <cmath>
#include <limits>

namespace sim {

Uncertainty::Uncertainty(const Eigen::MatrixXd& jacobian, double noise) {
    constexpr double most_inflation = 50; // of the variance; two parameters then have a correlation of 0.99
    constexpr double least_tie = 0.5, infinite = std::numeric_limits<double>::infinity();
    const Eigen::Index count = jacobian.cols();
    const Eigen::ArrayXd lengths = jacobian.colwise().norm();
    const Eigen::MatrixXd unit = jacobian * (lengths > 0).select(lengths.inverse(), 0).matrix().asDiagonal();
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> normal(unit.transpose() * unit);
    const Eigen::VectorXd inverses = normal.eigenvalues().cwiseMax(noise * noise).cwiseInverse();
    const Eigen::MatrixXd covariance =
        normal.eigenvectors() * inverses.asDiagonal() * normal.eigenvectors().transpose();
    const Eigen::VectorXd undetermined =
        normal.eigenvectors().cwiseAbs2() * (normal.eigenvalues().array() <= noise * noise).cast<double>().matrix();

    for (Eigen::Index n = 0; n < count; ++n) {
        errors.push_back(undetermined[n] > 0.01 ? infinite : std::sqrt(covariance(n, n)) / lengths[n]);
        std::vector<double>& row = correlations.emplace_back();
        for (Eigen::Index other = 0; other < count; ++other)
            row.push_back(lengths[n] > 0 && lengths[other] > 0
                              ? covariance(n, other) / std::sqrt(covariance(n, n) * covariance(other, other))
                              : std::nan(""));
        if (lengths[n] == 0) idle.push_back(static_cast<std::size_t>(n));
    }
    std::vector<bool> is_grouped(errors.size());
    for (std::size_t n = 0; n < errors.size(); ++n) {
        const auto at = static_cast<Eigen::Index>(n);
        if (is_grouped[n] || lengths[at] == 0 || covariance(at, at) < most_inflation) continue;
        std::vector<std::size_t> group;
        for (std::size_t other = 0; other < errors.size(); ++other)
            if (std::abs(correlations[n][other]) > least_tie) {
                group.push_back(other);
                is_grouped[other] = true;
            }
        if (group.size() > 1) entangled.push_back(group);
    }
}

} // namespace sim
