#include "core/model/observations.hpp"

#include <algorithm>

namespace sim {

std::vector<std::span<const Observation>> by_species(std::span<const Observation> all) {
    std::vector<std::span<const Observation>> parts;
    for (auto first = all.begin(); first != all.end(); first += std::ssize(parts.back()))
        parts.emplace_back(first, std::ranges::upper_bound(all, first->species, {}, &Observation::species));
    return parts;
}

Residuals::Residuals(std::span<const Observation> observations, std::span<const double> modelled) {
    double sum = 0, squares = 0;
    for (std::size_t n = 0; n < observations.size(); ++n) {
        if (std::isnan(modelled[n])) continue;
        const double residual = observations[n].residual(modelled[n]);
        sum += residual;
        squares += residual * residual;
        ++count;
    }
    if (count == 0) return;
    bias = sum / static_cast<double>(count);
    rmse = std::sqrt(squares / static_cast<double>(count));
}

} // namespace sim
