#include "core/output/probe_weights.hpp"

namespace sim {
namespace {

std::vector<double> depths_at(const std::vector<Cell>& cells, const Workspace& workspace) {
    Device& device = workspace.device;
    const Memory depth = device.upload(std::vector{workspace.coefficients.array(workspace.equations.water.depth.now)}),
                 list = device.upload(cells), values = device.allocate(cells.size() * sizeof(double));
    workspace.subdomain.operations_on_doubles.gather(
        static_cast<const Store*>(depth.get()), 1, static_cast<const Cell*>(list.get()), static_cast<int>(cells.size()),
        static_cast<double*>(values.get()));
    return device.download<double>(values.get(), cells.size());
}

bool is_on_the_shore(Cell at, const Geometry& cells) {
    for (int face = 0; face < 4; ++face)
        if (cells.beyond(at, face / 2, face % 2) != Beyond::fluid) return true;
    return false;
}

/// Returns 1 for each share whose cell lies in the habitat, and else 0.
std::vector<double> flags_of(Habitat habitat, std::span<const Shares> places, const Workspace& workspace) {
    const Domain& domain = workspace.layout.domain;
    std::vector<Cell> cells;
    std::vector<double> flags;
    for (const Shares& place : places)
        for (const Land::Share& share : place) {
            cells.push_back(domain.place_of(share.at));
            const bool may_be =
                domain.box().holds(share.at) &&
                (habitat != Habitat::shore || is_on_the_shore(share.at, workspace.coefficients.land().cells()));
            flags.push_back(may_be ? 1 : 0);
        }
    if (habitat == Habitat::wet_cells) {
        const double dry =
            WaterFormulas::wet_over_dry * workspace.model.graph.input_value(workspace.equations.water.least_depth);
        for (std::size_t n = 0; const double depth : depths_at(cells, workspace)) flags[n++] *= depth > dry ? 1 : 0;
    }
    return workspace.communicator.sum(std::move(flags));
}

} // namespace

ProbeWeights::ProbeWeights(const Workspace& workspace) : workspace_(workspace) {
    if (std::ranges::any_of(workspace.model.species, &Species::on_the_shore))
        shore_ = workspace.coefficients.land().shore();
}

Shares ProbeWeights::around(const Location& place) const {
    const Land& land = workspace_.coefficients.land();
    Shares shares = land.shares_of(place);
    if (const std::optional<Cell> nearest = shore_ ? land.nearest_of(*shore_, place.point) : std::nullopt)
        shares.push_back({*nearest, 0});
    return shares;
}

Habitat ProbeWeights::habitat_of(int species) const {
    const Species& own = workspace_.model.species[species];
    if (own.on_the_shore) return Habitat::shore;
    const bool may_dry =
        own.mobile && workspace_.model.treatment.changes_volumes() && workspace_.equations.water.fills(own);
    return may_dry ? Habitat::wet_cells : Habitat::all_fluid;
}

void ProbeWeights::confine_to(Habitat habitat, std::span<Shares> places) const {
    if (habitat == Habitat::all_fluid || places.empty()) return;
    const std::vector<double> all_flags = flags_of(habitat, places, workspace_);
    for (const double* next = all_flags.data(); Shares& place : places) {
        const std::span flags(std::exchange(next, next + place.size()), place.size());
        double inside = 0;
        for (std::size_t n = 0; n < place.size(); ++n) inside += flags[n] * place[n].weight;
        if (habitat == Habitat::wet_cells && flags[0] == 0) inside = std::nan("");
        if (inside == 0 && flags.back() > 0) inside = place.back().weight = 1;
        if (inside == 0 || std::ranges::count(flags, 0.0) == 0) continue;
        for (std::size_t n = 0; n < place.size(); ++n) place[n].weight *= flags[n] / inside;
    }
}

} // namespace sim
