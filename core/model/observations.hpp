// Measurements that a run is compared with.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace sim {

struct Observation {
    int species = 0;
    int site = 0; ///< its number in `Model::sites`
    double time = 0;
    double value = 0;            ///< in the species' units
    double sigma = std::nan(""); ///< its standard deviation, if that is given
    bool is_a_limit = false;     ///< the true value lies below `value`, which is the limit of detection

    /// Returns by how much a modelled value is too high. Any value below a limit of detection agrees with it.
    double residual(double modelled) const { return is_a_limit && modelled < value ? 0 : modelled - value; }
};

/// Cuts a list that is sorted by species into the observations of each.
std::vector<std::span<const Observation>> by_species(std::span<const Observation> all);

/// The mean and the root mean square of some residuals.
struct Residuals {
    std::size_t count = 0;
    double bias = std::nan(""), rmse = std::nan("");

    /// `modelled` has a value for each observation. Those that are NaN are left out.
    Residuals(std::span<const Observation> observations, std::span<const double> modelled);
};

} // namespace sim
