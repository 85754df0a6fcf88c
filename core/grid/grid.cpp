#include "core/grid/grid.hpp"

#include "core/grid/curvilinear.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

constexpr double full_circle = 360, pole = 90;

} // namespace

std::string axis_name(Direction direction, bool spherical) {
    if (direction == Direction::up) return "z";
    if (direction == Direction::east) return spherical ? "lon" : "x";
    return spherical ? "lat" : "y";
}

Axis Axis::even(Direction direction, bool in_degrees, double first_edge, double last_edge, int cells) {
    Axis axis{.direction = direction, .in_degrees = in_degrees, .uniform = true};
    axis.position.reserve(2 * static_cast<std::size_t>(cells) + 1);
    for (int half = 0; half < 2 * cells; ++half)
        axis.position.push_back(first_edge + (last_edge - first_edge) * half / (2.0 * cells));
    axis.position.push_back(last_edge);
    return axis;
}

Axis Axis::from_edges(Direction direction, bool in_degrees, const std::vector<double>& edges) {
    Axis axis{.direction = direction, .in_degrees = in_degrees, .position = {edges.front()}};
    for (std::size_t n = 1; n < edges.size(); ++n)
        axis.position.insert(axis.position.end(), {(edges[n - 1] + edges[n]) / 2, edges[n]});
    return axis;
}

Axis Axis::around(Direction direction, bool in_degrees, const std::vector<double>& points, std::vector<double> edges) {
    const std::size_t count = points.size();
    if (edges.empty()) {
        edges = {1.5 * points[0] - 0.5 * points[1]};
        for (std::size_t n = 1; n < count; ++n) edges.push_back((points[n - 1] + points[n]) / 2);
        edges.push_back(1.5 * points[count - 1] - 0.5 * points[count - 2]);
    }

    const bool latitude = in_degrees && direction == Direction::north;
    if (latitude) {
        edges.front() = std::max(edges.front(), -pole);
        edges.back() = std::min(edges.back(), pole);
    }
    // Coordinates stored in single precision miss the full circle by a little.
    if (in_degrees && !latitude && std::abs(edges.back() - edges.front() - full_circle) < 0.01 * (edges[1] - edges[0]))
        edges.back() = edges.front() + full_circle;

    Axis axis = from_edges(direction, in_degrees, edges);
    // A point on an edge, such as a pole or the surface, stands for the middle of its cell.
    for (std::size_t n = 0; n < count; ++n)
        if (edges[n] < points[n] && points[n] < edges[n + 1]) axis.position[2 * n + 1] = points[n];
    return axis;
}

Axis Axis::cut(int first, int end, int parts) const {
    Axis result{
        .direction = direction, .in_degrees = in_degrees, .counts_layers = counts_layers, .position = {edge(first)}};
    for (int cell = first; cell < end; ++cell) {
        for (int half = 1; half < 2 * parts; ++half)
            result.position.push_back(parts == 1 ? centre(cell)
                                                 : std::lerp(edge(cell), edge(cell + 1), half / (2.0 * parts)));
        result.position.push_back(edge(cell + 1));
    }
    return result;
}

bool Axis::circles_the_globe() const { return is_longitude() && std::abs(extent() - full_circle) < 1e-9; }

std::vector<double> Axis::edges() const {
    std::vector<double> all(static_cast<std::size_t>(cells()) + 1);
    for (int index = 0; index <= cells(); ++index) all[index] = edge(index);
    return all;
}

double Axis::metres_in_a_unit(double latitude) const {
    return in_degrees ? earth_radius * radian * (is_longitude() ? std::cos(radian * latitude) : 1) : 1;
}

double Axis::size(int half) const {
    const int last = 2 * cells();
    if (uniform) return extent() / cells();
    if (half > 0 && half < last) return at_half(half + 1) - at_half(half - 1);
    if (periodic) return extent() - (at_half(last - 1) - at_half(1));
    return half == 0 ? at_half(2) - at_half(0) : at_half(last) - at_half(last - 2);
}

double Axis::in_own_terms(double coordinate) const {
    if (!is_longitude()) return coordinate;
    const double middle = position.front() + extent() / 2;
    return coordinate - full_circle * std::floor((coordinate - middle) / full_circle + 0.5);
}

std::optional<int> Axis::cell_holding(double coordinate) const {
    // A typed 0.3 must count as on a face that was computed as 0.30000000000000004.
    const double slack = 1e-13 * std::max(std::abs(position.front()), std::abs(position.back()));
    const double own = in_own_terms(coordinate);
    if (own < position.front() - slack || own > position.back() + slack) return std::nullopt;
    const auto cell = static_cast<int>(std::ranges::upper_bound(position, own + slack) - position.begin() - 1) / 2;
    return cell < cells() ? cell : (periodic ? 0 : cells() - 1);
}

int Grid::long_axes() const {
    return static_cast<int>(std::ranges::count_if(axes, [](const Axis& axis) { return axis.cells() > 1; }));
}

int Grid::axis_towards(Direction direction) const {
    const auto found = std::ranges::find(axes, direction, &Axis::direction);
    return found == axes.end() ? -1 : static_cast<int>(found - axes.begin());
}

Domain Grid::domain() const {
    Domain domain{dimensions(), {1, 1, 1}, 0};
    for (int number = 0; number < dimensions(); ++number) {
        domain.cells = domain.cells.with(number, axis(number).cells());
        if (axis(number).periodic) domain.periodic |= 1U << number;
    }
    return domain;
}

Point Grid::centre(Cell cell) const {
    Point point{};
    for (int number = 0; number < dimensions(); ++number) point[number] = axis(number).centre(cell[number]);
    return point;
}

std::string Grid::describe(const Point& point) const {
    std::vector<std::string> parts;
    for (std::size_t n = 0; n < axes.size(); ++n) parts.push_back(fmt::format("{} = {:.7g}", axes[n].name(), point[n]));
    for (std::size_t n = 0; curvilinear && n < 2; ++n)
        parts[n] = fmt::format("{} = {:.7g}", axis_name(axes[n].direction, !curvilinear->is_in_a_plane()),
                               curvilinear->to_earth({point[0], point[1]})[n]);
    if (axes.back().counts_layers)
        parts.back() = fmt::format("layer {}", axes.back().cell_holding(point[2]).value_or(0));
    return fmt::format("{}", fmt::join(parts, ", "));
}

double Grid::volume_factor(int number, int cell) const {
    const Axis& along = axis(number);
    const double size = along.size(2 * cell + 1);
    if (!along.in_degrees) return size;
    if (along.is_longitude()) return earth_radius * radian * size;
    // The difference of two sines, in a form that loses no digits.
    return 2 * earth_radius * std::cos(radian * (along.edge(cell) + along.edge(cell + 1)) / 2) *
           std::sin(radian * size / 2);
}

std::vector<double> Grid::ground_areas(int begin, int end, int y) const {
    std::vector<double> centres, areas(static_cast<std::size_t>(end - begin), 1);
    if (!curvilinear && stretch.empty()) return areas;
    for (int x = begin; x < end; ++x) centres.push_back(axis(0).centre(x));
    if (curvilinear) {
        std::ranges::transform(centres, areas.begin(), [&](double x) {
            const Pair both = curvilinear->stretch_at({x, axis(1).centre(y)});
            return both[0] * both[1];
        });
        return areas;
    }
    areas = stretch[0].along_row(centres, axis(1).centre(y));
    std::ranges::transform(areas, stretch.size() > 1 ? stretch[1].along_row(centres, axis(1).centre(y)) : areas,
                           areas.begin(), std::multiplies());
    return areas;
}

// PROJ is slow, so a piece of the row is interpolated by a polynomial if that meets it near both ends, and is halved if
// not.
std::vector<Pair> Grid::places_of_row(int y) const {
    constexpr int degree = 5, fewest_cells = 60, most_cells = 1000;
    constexpr double tolerance = 1e-7; // degrees
    const Axis& row = axis(0);
    const auto exact = [&](double x) { return projection->to_earth({x, axis(1).centre(y)}); };
    std::vector<Pair> places(static_cast<std::size_t>(row.cells()));
    const auto interpolates = [&](int first, int end) {
        const auto within = [&](double node) {
            return std::lerp(row.centre(first), row.centre(end - 1), node / degree);
        };
        std::array<double, degree + 1> nodes{};
        std::array<Pair, degree + 1> terms{}; // Newton's divided differences
        for (int n = 0; n <= degree; ++n) {
            nodes[n] = within(n);
            terms[n] = exact(nodes[n]);
            for (int m = 0; m < n; ++m)
                for (const int part : {0, 1})
                    terms[n][part] = (terms[n][part] - terms[m][part]) / (nodes[n] - nodes[m]);
        }
        const auto interpolated = [&](double x) {
            Pair place = terms[degree];
            for (int n = degree - 1; n >= 0; --n)
                place = {terms[n][0] + (x - nodes[n]) * place[0], terms[n][1] + (x - nodes[n]) * place[1]};
            return place;
        };
        for (const double x : {within(0.5), within(degree - 0.5)})
            if (const Pair wanted = exact(x), found = interpolated(x);
                !(std::abs(found[0] - wanted[0]) + std::abs(found[1] - wanted[1]) < tolerance))
                return false;
        for (int x = first; x < end; ++x) places[x] = interpolated(row.centre(x));
        return true;
    };
    for (int first = 0, length = most_cells; first < row.cells();) {
        const int end = std::min(first + length, row.cells());
        if (curvilinear || end - first < fewest_cells) {
            for (; first < end; ++first) places[first] = exact(row.centre(first));
            length = 2 * fewest_cells;
        } else if (interpolates(first, end)) {
            first = end;
        } else {
            length = (end - first) / 2;
        }
    }
    return places;
}

double Grid::volume(Cell cell) const {
    double volume = ground_areas(cell.x, cell.x + 1, cell.y)[0];
    for (int number = 0; number < dimensions(); ++number) volume *= volume_factor(number, cell[number]);
    return volume;
}

} // namespace sim
