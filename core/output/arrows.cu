#include "core/device/launch.hpp"
#include "core/output/arrows.hpp"

namespace sim {
namespace work {

/// Computes discharge / volume along each axis, which is the velocity in cells per second.
struct CrossingRates {
    Geometry geometry;
    Flow flow;
    bool doubles;
    double start_weight, end_weight;
    const Cell* cells;
    double* rates;

    SIM_POINT double mean(const Array& faces, Cell at, int axis) const {
        if (faces.origin == nullptr) return 0;
        const Cell above = at.moved(axis, 1);
        return (doubles ? faces.load<double>(at) + faces.load<double>(above)
                        : faces.load<float>(at) + faces.load<float>(above)) /
               2;
    }

    SIM_POINT void operator()(Cell point) const {
        const Cell at = cells[point.x];
        const int dimensions = geometry.domain.dimensions;
        if (!geometry.domain.box().holds(at)) return; // the rank that owns the cell fills it in
        const double volume = doubles ? geometry.volume.load<double>(at) : geometry.volume.load<float>(at);
        for (int axis = 0; axis < dimensions; ++axis) {
            const double crossing = start_weight * mean(flow.start[axis], at, axis) +
                                    (end_weight == 0 ? 0 : end_weight * mean(flow.end[axis], at, axis));
            rates[point.x * dimensions + axis] = geometry.is_fluid(at) ? crossing / volume : 0;
        }
    }
};

} // namespace work

namespace {

/// Chooses evenly spaced cells, about as far apart along both axes of a map, and at most one in three.
std::vector<int> lattice_along(const Grid& grid, int number) {
    const Axis& axis = grid.axis(number);
    const auto length = [&](int n) {
        return grid.axis(n).extent() * grid.axis(n).metres_in_a_unit(grid.axis(1).centre(grid.axis(1).cells() / 2));
    };
    const double longest = grid.dimensions() == 2 ? 36 : 24;
    const double wanted = axis.direction == Direction::up ? longest / 3
                          : grid.axis(1).direction == Direction::up
                              ? longest
                              : std::max(4.0, longest * length(number) / std::max(length(0), length(1)));
    const int count = std::clamp(axis.cells() / 3, 1, static_cast<int>(std::lround(wanted)));
    std::vector<int> cells;
    if (axis.counts_layers) { // with the lowest and the highest
        for (int n = 0, last = std::max(count - 1, 1); n <= last; ++n) cells.push_back(n * (axis.cells() - 1) / last);
        return cells;
    }
    if (axis.uniform) {
        const int stride = (axis.cells() + count / 2) / count;
        for (int cell = (axis.cells() % stride + stride) / 2; cell < axis.cells() - stride / 3; cell += stride)
            cells.push_back(cell);
        return cells;
    }
    for (int n = 0; n < count; ++n)
        cells.push_back(axis.cell_holding(axis.edge(0) + (n + 0.5) / count * axis.extent()).value_or(0));
    cells.erase(std::ranges::unique(cells).begin(), cells.end());
    return cells;
}

} // namespace

Arrows::Arrows(Workspace& workspace) : workspace_(workspace), flows_(workspace.flows) {
    const Model& model = workspace.model;
    if (workspace.equations.flows.empty() || workspace.equations.sweep_axes.empty() || model.grid.dimensions() == 1)
        return;
    for (int axis = 0; axis < 3; ++axis)
        lattice_[axis] = axis < model.grid.dimensions() ? lattice_along(model.grid, axis) : std::vector{0};
    for (const int z : lattice_[2])
        for (const int y : lattice_[1])
            for (const int x : lattice_[0]) cells_.push_back({x, y, z});
    table_ = workspace.subdomain.keep(cells_);
    rates_ = workspace.device.allocate(3 * cells_.size() * sizeof(double));
}

void Arrows::find_rates(const Flow& flow, double start_weight, double end_weight, int first, int count) const {
    const Discretisation& equations = workspace_.equations;
    launch(workspace_.device, {{first, 0, 0}, {first + count, 1, 1}},
           work::CrossingRates{workspace_.coefficients.geometry(equations.flows[0].species), flow,
                               equations.model.doubles, start_weight, end_weight, table_,
                               static_cast<double*>(rates_.get())});
}

void Arrows::find_rates_of_the_steps(double now, double blend) const {
    const Discretisation& equations = workspace_.equations;
    if (equations.flow_timing == FlowTiming::each_step) // harmless, since the next step evaluates it again
        flows_.evaluate(Flows::End::start, workspace_.clock.at(now), workspace_.active.boxes());
    blend = equations.flow_timing == FlowTiming::blended ? workspace_.clock.blend_at(now, blend) : 0;
    const auto per_second = [&](Flows::End end) { return flows_.step(end) == 0 ? 1 : 1 / flows_.step(end); };
    find_rates(flows_.transport(equations.flows[0].species).flow, (1 - blend) * per_second(Flows::End::start),
               blend * per_second(Flows::End::finish), 0, static_cast<int>(cells_.size()));
}

void Arrows::find_rates_row_by_row(double now) const {
    const Discretisation& equations = workspace_.equations;
    const Box own = workspace_.layout.domain.box();
    const Clock clock = workspace_.clock.at(now);
    const auto count = static_cast<int>(lattice_[0].size());
    for (int first = 0; first < std::ssize(cells_); first += count) {
        const Cell at = cells_[first];
        const Box row = own.within(own.with(1, at.y, at.y + 1).with(2, at.z, at.z + 1));
        if (row.count() == 0) continue;
        Flow flow{};
        std::vector<Memory> values;
        for (const int axis : equations.sweep_axes) {
            const Box faces{row.begin, row.end.moved(axis, 1)};
            const std::size_t bytes = equations.model.value_bytes();
            values.push_back(workspace_.device.allocate(static_cast<std::size_t>(faces.count()) * bytes));
            flow.start[axis] = packed_array(values.back().get(), faces, bytes);
            workspace_.coefficients.fill(equations.flows[0].faces[axis], {.array = flow.start[axis]}, faces, clock);
        }
        find_rates(flow, 1, 0, first, count);
    }
}

std::vector<float> Arrows::read(double now, double blend) {
    if (cells_.empty()) return {};
    const Grid& grid = workspace_.model.grid;
    if (workspace_.active.is_whole())
        find_rates_of_the_steps(now, blend);
    else
        find_rates_row_by_row(now);
    const std::vector<double> rates =
        workspace_.communicator.sum(workspace_.device.download<double>(rates_.get(), cells_.size() * grid.axes.size()));
    std::vector<float> velocities;
    for (const Cell at : cells_) {
        const Pair centre{grid.axis(0).centre(at.x), grid.axis(1).centre(at.y)};
        const Pair stretch = grid.curvilinear ? grid.curvilinear->stretch_at(centre) : Pair{1, 1};
        for (int axis = 0; axis < grid.dimensions(); ++axis)
            velocities.push_back(static_cast<float>(rates[velocities.size()] * grid.axis(axis).size(2 * at[axis] + 1) *
                                                    grid.axis(axis).metres_in_a_unit(centre[1]) *
                                                    (axis < 2 ? stretch[axis] : 1)));
    }
    return velocities;
}

} // namespace sim
