#include "core/grid/true_places.hpp"

#include "core/base/cell_loops.hpp"

#include <cmath>
#include <ranges>

namespace sim {
namespace {

using graphics::Columns;

Pair range_along(std::span<const Pair> points, std::size_t axis) {
    const auto [least, most] = std::ranges::minmax(points, {}, [&](const Pair& point) { return point[axis]; });
    return {least[axis], most[axis]};
}

/// Longitude and latitude would tear a grid that surrounds a pole, so that is put on a polar stereographic map. Returns
/// whether it has been.
bool map_a_polar_cap(std::vector<Pair>& centres) {
    const Pair longitudes = range_along(centres, 0), latitudes = range_along(centres, 1);
    const bool is_at_one_pole = latitudes[0] * latitudes[1] > 0 && std::max(-latitudes[0], latitudes[1]) > 80;
    if (longitudes[1] - longitudes[0] < 180 || !is_at_one_pole) return false;
    const double hemisphere = latitudes[0] > 0 ? 1 : -1;
    for (Pair& centre : centres) {
        const double radius = 2 * earth_radius * std::tan((90 - hemisphere * centre[1]) * radian / 2);
        centre = {radius * std::sin(centre[0] * radian), -hemisphere * radius * std::cos(centre[0] * radian)};
    }
    return true;
}

/// Returns a point with its longitude turned to lie near that of another, if the columns are in degrees.
Pair beside(Pair point, const Pair& other, const Columns& columns) {
    if (columns.in_degrees) point[0] = other[0] + std::remainder(point[0] - other[0], 360);
    return point;
}

/// Interpolates in a table whose rows have `width` points, and goes on straight past its ends.
Pair between_points(std::span<const Pair> table, int width, Pair index, const Columns& columns) {
    const int x = std::clamp(static_cast<int>(index[0]), 0, width - 2),
              y = std::clamp(static_cast<int>(index[1]), 0, static_cast<int>(std::ssize(table) / width) - 2);
    const auto at = [&](int right, int up, std::size_t axis) {
        return beside(table[(Index{y} + up) * width + x + right], table[Index{y} * width + x], columns)[axis];
    };
    Pair point{};
    for (const std::size_t axis : {0, 1})
        point[axis] = std::lerp(std::lerp(at(0, 0, axis), at(1, 0, axis), index[0] - x),
                                std::lerp(at(0, 1, axis), at(1, 1, axis), index[0] - x), index[1] - y);
    return point;
}

/// Returns the corners of a column in order round it.
std::array<Pair, 4> outline_of(const Columns& columns, int x, int y) {
    const Pair& first = columns.corner(x, y);
    return {first, beside(columns.corner(x + 1, y), first, columns),
            beside(columns.corner(x + 1, y + 1), first, columns), beside(columns.corner(x, y + 1), first, columns)};
}

Box plan_of(const Columns& columns, int more = 0) {
    return {{0, 0, 0}, {columns.count[0] + more, columns.count[1] + more, 1}};
}

graphics::Axis even_axis(std::string name, bool in_degrees, Pair range, double cells) {
    const int count = static_cast<int>(std::clamp(cells, 2.0, 8192.0));
    return {std::move(name), in_degrees, false, Axis::even(Direction::east, false, range[0], range[1], count).edges()};
}

/// Returns an axis that spans the columns, in cells of about their size.
graphics::Axis axis_round(const Columns& columns, std::size_t axis, const char* name) {
    double widths = 0;
    cpu::each_cell(plan_of(columns), [&](Cell at) {
        const auto [from, to] = range_along(outline_of(columns, at.x, at.y), axis);
        widths += to - from;
    });
    Pair range = range_along(columns.corners, axis);
    if (columns.in_degrees && axis == 1) range = {std::max(range[0], -90.0), std::min(range[1], 90.0)};
    return even_axis(name, columns.in_degrees, range,
                     (range[1] - range[0]) * static_cast<double>(plan_of(columns).count()) / widths);
}

/// Leaves room for a tide, and has round ends.
graphics::Axis axis_of_heights(Pair heights) {
    const double extent = std::max(heights[1] - heights[0], 1e-3),
                 step = std::pow(10, std::floor(std::log10(extent)) - 1);
    const double top = heights[1] + std::min(0.2 * extent, 3.0);
    graphics::Axis axis =
        even_axis("z", false, {step * std::floor(heights[0] / step - 0.3), step * std::ceil(top / step + 0.3)}, 100);
    axis.is_vertical = true;
    return axis;
}

void move_marker(graphics::Marker& marker, const graphics::Scene& of_the_grid, const Columns& columns,
                 const TruePlaces& places) {
    Cell cell{0, 0, 0};
    std::array<double, 3> share{};
    for (int n = 0; const graphics::Axis& axis : of_the_grid.axes) {
        cell = cell.with(n, axis.cell_at(marker.at[n]));
        share[n] = (marker.at[n] - axis.edges[cell[n]]) / (axis.edges[cell[n] + 1] - axis.edges[cell[n]]);
        ++n;
    }
    const Pair place =
        between_points(columns.corners, columns.count[0] + 1, {cell.x + share[0], cell.y + share[1]}, columns);
    std::ranges::copy(place, marker.at.begin());
    marker.layer = cell.z;
    if (!places.heights) return;
    const auto [lower, upper] = places.faces_of(cell);
    marker.at[2] = std::lerp(lower, upper, share[2]);
}

/// Calls `visit(x, y, a, b)` for the points with whole coordinates in a box that lie in a triangle. They are at
/// corners[0] + a (corners[1] - corners[0]) + b (corners[2] - corners[0]).
template <class Visit> void each_point_in(const std::array<Pair, 3>& corners, std::array<int, 2> counts, Visit visit) {
    constexpr double slack = 1e-9;
    Box box{{0, 0, 0}, {1, 1, 1}};
    for (const int axis : {0, 1}) {
        const auto [from, to] = range_along(corners, axis);
        const auto inside = [&](double index) { return static_cast<int>(std::clamp<double>(index, 0, counts[axis])); };
        box = box.with(axis, inside(std::ceil(from - slack)), inside(std::floor(to + slack) + 1));
    }
    const auto from_first = [&](const Pair& point) { return Pair{point[0] - corners[0][0], point[1] - corners[0][1]}; };
    const auto cross = [](const Pair& a, const Pair& b) { return a[0] * b[1] - a[1] * b[0]; };
    const Pair first = from_first(corners[1]), second = from_first(corners[2]);
    cpu::each_cell(box, [&](Cell at) {
        const Pair point = from_first({1.0 * at.x, 1.0 * at.y});
        const double a = cross(point, second) / cross(first, second), b = cross(first, point) / cross(first, second);
        if (a >= -slack && b >= -slack && a + b <= 1 + slack) visit(at.x, at.y, a, b);
    });
}

} // namespace

void show_in_true_places(graphics::Scene& scene, const TruePlaces& places) {
    Columns columns{{scene.axes[0].cells(), scene.axes[1].cells()}};
    const bool is_curved = !places.centres.empty() && std::ranges::min(columns.count) > 1;
    if (!is_curved && !places.heights) return;
    std::vector<Pair> centres = places.centres;
    columns.in_degrees = is_curved && !places.is_in_a_plane && !map_a_polar_cap(centres);
    cpu::each_cell(plan_of(columns, 1), [&](Cell at) {
        columns.corners.push_back(is_curved
                                      ? between_points(centres, columns.count[0], {at.x - 0.5, at.y - 0.5}, columns)
                                      : Pair{scene.axes[0].edges[at.x], scene.axes[1].edges[at.y]});
    });
    for (std::vector<graphics::Marker>* markers : {&scene.sources, &scene.probes})
        for (graphics::Marker& marker : *markers) move_marker(marker, scene, columns, places);

    constexpr const char* names[2][2] = {{"x", "y"}, {"lon", "lat"}};
    for (std::size_t axis = 0; is_curved && axis < 2; ++axis)
        scene.axes[axis] = axis_round(columns, axis, names[columns.in_degrees ? 1 : 0][axis]);
    if (places.heights) {
        scene.layers = scene.axes[2].cells();
        scene.outer_layer = places.is_air ? 0 : scene.layers - 1;
        scene.axes[2] = axis_of_heights(*places.heights);
    }
    scene.columns = std::make_shared<Columns>(std::move(columns));
}

// Each column is drawn as two triangles.
std::vector<ColumnPlace> columns_under(const Columns& columns, std::array<Pair, 2> ranges, std::array<int, 2> counts) {
    std::vector<ColumnPlace> places(static_cast<std::size_t>(counts[0]) * counts[1], {NAN, NAN});
    cpu::each_cell(plan_of(columns), [&](Cell column) {
        std::array<Pair, 4> outline = outline_of(columns, column.x, column.y);
        for (Pair& corner : outline)
            for (const std::size_t n : {0, 1})
                corner[n] = (corner[n] - ranges[n][0]) / (ranges[n][1] - ranges[n][0]) * counts[n] - 0.5;
        const auto note = [&](int x, int y, double right, double up) {
            places[Index{y} * counts[0] + x] = {static_cast<float>(column.x + right),
                                                static_cast<float>(column.y + up)};
        };
        each_point_in({outline[0], outline[1], outline[3]}, counts, note);
        each_point_in({outline[2], outline[3], outline[1]}, counts,
                      [&](int x, int y, double left, double down) { note(x, y, 1 - left, 1 - down); });
    });
    return places;
}

} // namespace sim
