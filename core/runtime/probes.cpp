#include "core/runtime/probes.hpp"

#include "core/cpu/cells.hpp"

namespace sim {
namespace {

/// The other cell that a coordinate draws on, and its share. Past the last centre of an axis there is none.
std::pair<int, double> neighbour_of(const Axis& axis, int cell, double coordinate) {
    double offset = axis.in_own_terms(coordinate) - axis.centre(cell);
    if (axis.periodic && offset > axis.size(2 * cell + 1)) offset -= axis.extent(); // the last face is the first
    const int other = cell + (offset < 0 ? -1 : 1);
    if (!axis.periodic && axis.stored(other) != other) return {cell, 0};
    return {axis.stored(other), offset / (axis.centre(other) - axis.centre(cell))};
}

} // namespace

Probes::Probes(Workspace& workspace, const Land& land) : workspace_(workspace) {
    const Model& model = workspace.equations.model;
    std::vector<Cell> cells;
    for (std::size_t probe = 0; probe < model.probes.size(); ++probe) {
        const Location& location = model.probes[probe].at;
        const Cell own = land.cell_at(location);
        std::array<std::pair<int, double>, 3> others{};
        for (int axis = 0; axis < model.grid.dimensions(); ++axis)
            others[axis] = neighbour_of(model.grid.axis(axis), own[axis], location.point[axis]);

        const std::size_t first = shares_.size();
        double total = 0;
        cpu::each_cell({{0, 0, 0}, {2, 2, 2}}, [&](Cell corner) {
            Cell at = own;
            double weight = 1;
            for (int axis = 0; axis < 3; ++axis) {
                if (corner[axis] == 1) at = at.with(axis, others[axis].first);
                weight *= corner[axis] == 1 ? others[axis].second : 1 - others[axis].second;
            }
            if (weight <= 0 || !land.is_fluid_anywhere(at)) return;
            cells.push_back(workspace.layout.domain.place_of(at));
            shares_.push_back({probe, weight, workspace.layout.domain.box().holds(at)});
            total += weight;
        });
        for (Share& share : std::span(shares_).subspan(first)) share.weight /= total;
    }
    cells_ = workspace.keep(cells);
    values_ = workspace.keep(std::vector<double>(cells.size() * model.species.size()));
}

std::vector<double> Probes::read() {
    const Model& model = workspace_.equations.model;
    const std::size_t species = model.species.size(), points = shares_.size();
    std::vector<double> result(model.probes.size() * species);
    if (points == 0) return result;
    workspace_.operations.gather(workspace_.pass.from, workspace_.pass.species, cells_, static_cast<int>(points),
                                 values_);
    std::vector<double> values = workspace_.device.download<double>(values_, points * species);
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = shares_[n % points].is_own ? values[n] : 0;
    values = workspace_.peers.sums(std::move(values));
    for (std::size_t s = 0; s < species; ++s)
        for (std::size_t n = 0; n < points; ++n)
            result[shares_[n].probe * species + s] += shares_[n].weight * values[s * points + n];
    return result;
}

} // namespace sim
