#include "core/output/probes.hpp"

#include <algorithm>
#include <numeric>

namespace sim {

Probes::Probes(Workspace& workspace, std::span<const Probe> probes)
    : workspace_(workspace), weights_(workspace), probes_(probes),
      any_moves_(std::ranges::any_of(probes, [](const Probe& each) { return bool{each.at.track}; })),
      all_(probes.size()) {
    constexpr std::size_t cells_of_a_probe = ProbeWeights::most_cells;
    const Model& model = workspace.model;
    cells_ = workspace.subdomain.keep(std::vector<Cell>(cells_of_a_probe * probes.size()));
    values_ = workspace.subdomain.keep(std::vector<double>(cells_of_a_probe * probes.size() * model.species.size()));
    std::iota(all_.begin(), all_.end(), 0);
    place(model.timing.start, all_);
}

// A probe that has moved onto land or out of the grid has no value.
void Probes::place(double time, const std::vector<std::size_t>& numbers) {
    const Domain& domain = workspace_.layout.domain;
    const Land& land = workspace_.coefficients.land();
    std::vector<Cell> cells;
    shares_.clear();
    is_own_.clear();
    placed_ = numbers;
    for (const std::size_t number : numbers) {
        const Location& given = probes_[number].at;
        const Location now{given.track ? given.track(time) : given.point, given.origin};
        const bool has_left = given.track && !land.is_in_the_fluid(now.point);
        for (const auto& [at, weight] :
             shares_.emplace_back(has_left ? Shares{{{}, std::nan("")}} : weights_.around(now))) {
            cells.push_back(domain.place_of(at));
            is_own_.push_back(domain.box().holds(at));
        }
    }
    if (!cells.empty()) workspace_.device.upload_to(cells_, cells.data(), cells.size() * sizeof(Cell));
}

std::vector<double> Probes::read(double time, const std::vector<std::size_t>& numbers) {
    if (any_moves_ || numbers != placed_) place(time, numbers);
    const Model& model = workspace_.model;
    const std::size_t species = model.species.size(), points = is_own_.size();
    std::vector<double> result(numbers.size() * species);
    if (points == 0) return result;
    workspace_.subdomain.operations.gather(workspace_.state.present_table(), workspace_.state.species(), cells_,
                                           static_cast<int>(points), values_);
    std::vector<double> values = workspace_.device.download<double>(values_, points * species);
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = is_own_[n % points] ? values[n] : 0;
    values = workspace_.communicator.sum(std::move(values));
    std::map<Habitat, std::vector<Shares>> confined;
    for (std::size_t s = 0, n = 0; s < species; ++s) {
        const auto [own, is_new] = confined.try_emplace(weights_.habitat_of(static_cast<int>(s)), shares_);
        if (is_new) weights_.confine_to(own->first, own->second);
        for (std::size_t probe = 0; probe < numbers.size(); ++probe)
            for (const Land::Share& share : own->second[probe])
                result[probe * species + s] += share.weight * values[n++];
    }
    return result;
}

} // namespace sim
