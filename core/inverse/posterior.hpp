// The probability of a source's place, start and size, summed over the fits of each cell at each time. A fit counts as
// its prior times exp(gain / 2 T), where T is the factor by which the misfit shows the variances to be too small.
//
// Small releases are more common than large ones, so the prior of a mass M is M^(-1/2) for each factor of e. Otherwise
// a huge source that barely reaches the probes would count as much as a modest one upstream of them.
#pragma once

#include "core/inverse/source_fits.hpp"

namespace sim {

class Posterior {
public:
    /// A fit that gains less than the best by so many T counts for nothing.
    static constexpr double negligible = 50;

    Posterior(const Grid& grid, double temperature);

    /// Adds the fits of a source that starts at a time, which has some prior probability. Their sizes times
    /// `mass_per_size` are the masses that they release.
    void add(std::span<const CellFit> fits, double start, double prior, double mass_per_size);
    void add(const Posterior& other);

    bool is_empty() const { return best_.gain == 0; }
    const CellFit& best() const { return best_; }
    double best_start() const { return best_start_; }
    /// Returns the logarithm of the sum over all fits.
    double log_evidence() const;

    // These ranges hold 95% of the probability.
    Pair range_of_starts() const;
    Pair range_of_sizes() const;
    /// Returns the probability of each cell. It is spread over the neighbours, since the grid blurs a place as much.
    std::vector<double> map(const Geometry& cells) const;

private:
    static constexpr double bins_of_size = 500; ///< in a factor of e

    /// Counts all weights from a larger gain, if they would otherwise overflow.
    void count_from(double gain);

    const Grid& grid_;
    double temperature_, reference_ = 0;
    CellFit best_{};
    double best_start_ = 0, best_merit_ = -std::numeric_limits<double>::infinity();
    std::vector<double> by_cell_;
    std::map<double, double> by_start_;
    std::map<long, double> by_size_;
};

/// Returns the fewest cells that hold 95% of a map of probabilities.
std::vector<Cell> credible_region(std::span<const double> map, const Box& cells);

} // namespace sim
