#include "core/output/comparison.hpp"

#include "core/model/schedule.hpp"

#include <numeric>

namespace sim {

ObservationSampler::ObservationSampler(Workspace& workspace)
    : model_(workspace.model), in_time_(model_.observations.size()), probes_(workspace, model_.sites) {
    std::iota(in_time_.begin(), in_time_.end(), 0);
    std::ranges::stable_sort(in_time_, {}, [&](std::size_t n) { return model_.observations[n].time; });
}

ObservationSampler::Samples ObservationSampler::sample(double now) {
    const auto time_of = [&](std::size_t n) { return model_.observations[n].time; };
    const auto first =
        std::ranges::partition_point(in_time_, [&](std::size_t n) { return !has_come(now, time_of(n)); });
    const auto last = std::ranges::partition_point(in_time_, [&](std::size_t n) { return has_come(time_of(n), now); });
    std::map<int, std::size_t> places; // of the sites among those that are read
    std::vector<std::size_t> sites;
    for (auto next = first; next < last; ++next)
        if (const int site = model_.observations[*next].site; places.try_emplace(site, sites.size()).second)
            sites.push_back(static_cast<std::size_t>(site));
    if (sites.empty()) return {};

    const std::vector<double> values = probes_.read(now, sites);
    Samples samples;
    for (auto next = first; next < last; ++next) {
        const Observation& own = model_.observations[*next];
        samples.emplace_back(*next, values[places[own.site] * model_.species.size() + own.species]);
    }
    return samples;
}

std::vector<Misfit> Modelled::misfits(const Model& model) {
    std::vector<Misfit> all;
    for (const std::span<const Observation> part : by_species(model.observations)) {
        const Residuals residuals(part, of(part, model));
        const Species& species = model.species[part[0].species];
        all.push_back({species.name, species.units, residuals.count, residuals.bias, residuals.rmse});
    }
    return all;
}

} // namespace sim
