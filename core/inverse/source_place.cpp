#include "core/inverse/source_place.hpp"

#include "core/base/cell_loops.hpp"

namespace sim {
namespace {

/// Returns the values of an expression over a box.
std::vector<double> values_of(int expression, const Box& box, Workspace& workspace, double time) {
    const auto count = static_cast<std::size_t>(box.count());
    const Memory values = workspace.device.allocate(count * sizeof(double));
    workspace.coefficients.fill(expression, {.array = packed_array(values.get(), box, sizeof(double))}, box,
                                workspace.clock.at(time), true);
    return workspace.device.download<double>(values.get(), count);
}

} // namespace

Point point_of(const CellFit& fit, const Grid& grid) {
    Point point{};
    for (int n = 0; n < grid.dimensions(); ++n) {
        const Axis& axis = grid.axis(n);
        const int cell = fit.at[n], next = cell + (fit.offset[n] > 0 ? 1 : -1);
        point[n] = std::lerp(axis.centre(cell), axis.centre(next), std::abs(fit.offset[n]));
    }
    return point;
}

std::vector<Ranged> coordinates_of(const CellFit& best, std::span<const Cell> region, Workspace& workspace,
                                   double time) {
    const Grid& grid = workspace.model.grid;
    Hull hull;
    hull.add(best.at);
    for (const Cell at : region) hull.add(at);
    std::vector<double> middles, thicknesses;
    if (workspace.model.has_layers()) {
        middles = values_of(workspace.equations.layers.middles, hull.box, workspace, time);
        thicknesses = values_of(workspace.equations.layers.extents, hull.box, workspace, time);
    }
    const bool is_in_degrees = grid.curvilinear ? !grid.projection->is_in_a_plane() : grid.spherical();
    const bool is_mapped = grid.curvilinear != nullptr;
    const auto true_place = [&](Point point, Cell at) {
        if (is_mapped) std::ranges::copy(grid.projection->to_earth({point[0], point[1]}), point.begin());
        if (const Index n = hull.box.rank(at); !middles.empty())
            point[2] = middles[n] + (point[2] - at.z - 0.5) * thicknesses[n];
        return point;
    };

    const Point point = true_place(point_of(best, grid), best.at);
    std::vector<Ranged> all;
    for (int n = 0; n < grid.dimensions(); ++n) {
        const Direction direction = grid.axis(n).direction;
        all.push_back({axis_name(direction, is_in_degrees),
                       is_in_degrees && direction != Direction::up ? "degrees" : "m", point[n], point[n], point[n]});
    }
    const Box corners{{0, 0, 0}, {2, grid.dimensions() > 1 ? 2 : 1, grid.dimensions() > 2 ? 2 : 1}};
    for (const Cell at : region)
        cpu::each_cell(corners, [&](Cell ends) {
            Point corner{};
            for (int n = 0; n < grid.dimensions(); ++n) corner[n] = grid.axis(n).edge(at[n] + ends[n]);
            corner = true_place(corner, at);
            if (is_in_degrees && is_mapped) corner[0] = point[0] + std::remainder(corner[0] - point[0], 360);
            for (int n = 0; n < grid.dimensions(); ++n) {
                all[n].least = std::min(all[n].least, corner[n]);
                all[n].most = std::max(all[n].most, corner[n]);
            }
        });
    return all;
}

std::optional<int> axis_of_an_open_side(std::span<const Cell> region, const Species& species, const Grid& grid) {
    for (int face = 0; face < 2 * grid.dimensions(); ++face) {
        const int axis = face / 2, end = face % 2, last = grid.axis(axis).cells() - 1;
        const Boundary& side = species.sides[axis][end];
        if (last > 0 && side.passes_fluid() && !side.opens_to_flow && side.kind != Boundary::Kind::periodic &&
            std::ranges::any_of(region, [&](Cell at) { return at[axis] == end * last; }))
            return axis;
    }
    return {};
}

} // namespace sim
