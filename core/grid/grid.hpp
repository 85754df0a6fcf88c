#pragma once

#include "core/base/arrays.hpp"
#include "core/grid/chebyshev.hpp"
#include "core/grid/projection.hpp"

#include <sim/module/scene.hpp>

#include <array>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

namespace sim {

using graphics::earth_radius;
constexpr double radian = std::numbers::pi / 180; ///< in a degree

enum class Direction : unsigned char { east, north, up };

/// "x", "y" and "z", or "lon", "lat" and "z".
std::string axis_name(Direction direction, bool spherical);

struct Axis {
    Direction direction = Direction::east;
    bool in_degrees = false;
    bool uniform = false;
    bool periodic = false;
    bool counts_layers = false; ///< its coordinate is the number of a layer, whose height differs from column to column
    std::vector<double> position; ///< edges and centres in turn, ascending

    static Axis even(Direction direction, bool in_degrees, double first_edge, double last_edge, int cells);
    static Axis from_edges(Direction direction, bool in_degrees, const std::vector<double>& edges);
    /// Cells around ascending points, with none past a pole. Their edges lie midway between them, unless they are
    /// given.
    static Axis around(Direction direction, bool in_degrees, const std::vector<double>& points,
                       std::vector<double> edges = {});
    /// Cells `first` up to `end`, each cut into `parts`.
    Axis cut(int first, int end, int parts) const;

    std::string name() const { return counts_layers ? "layer" : axis_name(direction, in_degrees); }
    int cells() const { return static_cast<int>(position.size() / 2); }
    double at_half(int half) const { return position[static_cast<std::size_t>(half)]; }
    /// Past either end, these go on into the next turn of the axis.
    double edge(int index) const {
        return index == cells() ? position.back() : at_half(2 * stored(index)) + turns(index);
    }
    double centre(int cell) const {
        return cell >= 0 && cell < cells() ? at_half(2 * cell + 1) : at_half(2 * stored(cell) + 1) + turns(cell);
    }
    int stored(int cell) const { return (cell % cells() + cells()) % cells(); }
    double turns(int cell) const { return extent() * (cell - stored(cell)) / cells(); }
    double extent() const { return position.back() - position.front(); }
    Pair range() const { return {position.front(), position.back()}; }
    bool is_longitude() const { return in_degrees && direction == Direction::east; }
    bool circles_the_globe() const;
    std::vector<double> edges() const;
    double metres_in_a_unit(double latitude) const;

    /// At a centre, the cell's width. On a face, the distance between the centres beside it.
    double size(int half) const;
    /// A longitude in this axis' own convention; any other coordinate as it is.
    double in_own_terms(double coordinate) const;
    /// The cell that holds a coordinate. A face belongs to the cell above it, and the last face to the last cell.
    std::optional<int> cell_holding(double coordinate) const;
};

/// A coordinate for each of the grid's axes.
using Point = std::array<double, 3>;

class Curvilinear;

struct Grid {
    std::vector<Axis> axes;                       ///< in storage order: east, north, up, less those that it lacks
    std::shared_ptr<const Projection> projection; ///< of x and y, where they are those of a map
    /// Then: the metres on the ground in one of x, and in one of y. A conformal map has one fit for both.
    std::vector<ChebyshevFit> stretch;
    std::shared_ptr<const Curvilinear> curvilinear; ///< the projection, if it is one of tables; it has its own stretch

    int dimensions() const { return static_cast<int>(axes.size()); }
    /// How many of its axes have more than one cell.
    int long_axes() const;
    const Axis& axis(int number) const { return axes[static_cast<std::size_t>(number)]; }
    bool spherical() const { return axes.front().in_degrees; }
    /// The number of the axis that points this way, or -1.
    int axis_towards(Direction direction) const;
    int vertical_axis() const { return axis_towards(Direction::up); }
    /// Along which ranks share the grid. Columns stay whole. So do rows, which lie together in memory, unless the halo
    /// across them would be far larger.
    int axis_to_cut() const {
        return dimensions() > 1 && vertical_axis() != 1 && axis(0).cells() <= 4LL * axis(1).cells() ? 1 : 0;
    }
    Domain domain() const;
    /// A bit for each axis.
    unsigned full_shape() const { return (1U << dimensions()) - 1; }

    Point centre(Cell cell) const;
    /// "lon = -125.2, lat = 48.1"
    std::string describe(const Point& point) const;
    std::string place(Cell cell) const { return describe(centre(cell)); }
    /// In cubic metres. A missing axis is one metre wide.
    double volume(Cell cell) const;
    /// The factor of the volume that depends on one axis.
    double volume_factor(int number, int cell) const;
    /// The other factor, for the cells of a row from `begin` to `end`: the area on the ground of a square metre of the
    /// map.
    std::vector<double> ground_areas(int begin, int end, int y) const;
    /// What `projection` gives for the centres of a row, to a centimetre.
    std::vector<Pair> places_of_row(int y) const;
};

} // namespace sim
