// What a graphics module is told of a run or of a result. It holds no GL, CUDA or HDF5 type.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sim::graphics {

constexpr double earth_radius = 6'371'000; ///< in metres

using Range = std::array<double, 2>;
using Place = std::array<double, 3>; ///< a coordinate for each of the scene's axes

struct Axis {
    std::string name;
    bool in_degrees = false, is_vertical = false;
    std::vector<double> edges; ///< ascending

    int cells() const { return static_cast<int>(edges.size()) - 1; }
    Range range() const { return {edges.front(), edges.back()}; }
    double centre(int cell) const { return (edges[cell] + edges[cell + 1]) / 2; }
    /// Or the nearest.
    int cell_at(double coordinate) const {
        return static_cast<int>(std::upper_bound(edges.begin() + 1, edges.end() - 1, coordinate) - edges.begin()) - 1;
    }
};

/// A species, one of the output's formulas, or a statistic.
struct Quantity {
    std::string name, long_name, units;
    std::optional<double> until;    ///< of a stored statistic, whatever the picture's time
    std::vector<double> thresholds; ///< of its species, if it is a concentration
};

struct Marker {
    std::string name;
    Place at{};
    int layer = 0; ///< among a flow model's
};

/// What the coordinate of a horizontal slice through a flow model's layers is.
enum class Level : unsigned char { z, layer, depth, height };
inline constexpr std::array level_names{"z", "layer", "depth", "height"};

/// The columns of a flow model's grid, by their corners on the scene's first two axes.
struct Columns {
    std::array<int, 2> count{};
    bool in_degrees = false;
    std::vector<std::array<double, 2>> corners; ///< row by row

    const std::array<double, 2>& corner(int x, int y) const {
        return corners[static_cast<std::size_t>(y) * (count[0] + 1) + x];
    }
};

/// The table [graphics].
struct Look {
    static constexpr std::size_t most_shown = 12;

    std::string module, colormap;
    std::vector<int> shown;                      ///< quantities, side by side
    std::vector<std::optional<Range>> ranges;    ///< by quantity; none follows the values
    std::array<std::optional<double>, 3> slices; ///< by axis, of a solid
    std::array<Range, 3> windows{};              ///< the part of each axis that is in view
    bool logarithmic = false, smooth = true, arrows = true, interop = true, close_at_end = false;
    std::optional<std::array<int, 2>> size; ///< none suits the figure, or the screen
    double speed = 0;                       ///< seconds of the run in one of the wall's; 0 for as fast as it can
    Level level = Level::z;                 ///< of the third slice
    bool chooses_scale = false;             ///< a plume gets a logarithmic one, whatever `logarithmic` says
};

/// One that may change while the run goes on.
struct Parameter {
    std::string name, units;
    double value = 0;
};

/// The observations of one species at one of the scene's probes.
struct Measured {
    int species = 0, probe = 0;
    std::vector<double> times, values;
    std::vector<bool> are_limits; ///< of detection
};

struct Scene {
    std::string title;
    std::vector<Axis> axes;
    std::vector<Quantity> quantities;
    int species = 0;            ///< so many of the first quantities have a budget and probes
    double ground_over_map = 1; ///< the metres in one of a projection, in the middle of the grid
    std::vector<Marker> sources, probes;
    std::vector<std::vector<std::array<double, 2>>> coastline; ///< on the first two axes
    std::array<std::vector<int>, 3> lattice; ///< the cells along each axis that have an arrow; empty with no flow
    std::optional<double> epoch;             ///< the date at t = 0, in seconds since 1970
    Range span{};
    Look look;

    std::vector<double> records; ///< the times of a result; empty for a run
    std::vector<Parameter> parameters;
    std::vector<std::string> advection_modules, strategies;

    /// Set for a curvilinear grid, and for one with layers. The cells of `axes` then only give the grid's resolution.
    std::shared_ptr<const Columns> columns;
    int layers = 0;      ///< their number, if the third axis is the height among them
    int outer_layer = 0; ///< the one at the surface of the water or at the ground
    std::vector<Measured> measured;
};

/// A part of a quantity that is wanted, and how finely.
struct Pane {
    int quantity = 0;
    std::array<int, 2> axes{0, -1}; ///< -1 where it has no extent
    std::array<int, 3> cell{};      ///< along the other axes
    std::array<Range, 2> window{};
    std::array<int, 2> pixels{1, 1};
    bool smooth = false;    ///< pixels within uneven cells lie between their values
    bool on_gpu = false;    ///< its values may stay there
    Place place{};          ///< along the other axes, which takes the place of `cell` if the scene has `columns`
    Level level = Level::z; ///< what the third of those coordinates is

    bool operator==(const Pane&) const = default;
};

struct Wish {
    std::vector<Pane> panes;
    bool arrows = false;
    int plotted = -1; ///< the species whose series are wanted

    bool operator==(const Wish&) const = default;
};

/// A pane's values: the means over equal bins, at most one for each pixel. NaN is land, and -∞ fluid with no value.
struct Plane {
    Pane pane;
    std::array<int, 2> size{};
    std::array<Range, 2> extent{};
    std::vector<float> values;    ///< by rows, over `unit`; empty where they are
    std::shared_ptr<void> on_gpu; ///< in this device memory
    double unit = 1;
    Range range{}; ///< of the whole quantity
};

struct Curve {
    std::string name;
    std::vector<double> times, values;
};

struct Picture {
    double time = 0;
    std::vector<Plane> planes;    ///< one for each pane
    std::vector<float> arrows;    ///< in m/s along each axis, by point of the lattice, with the first axis fastest
    std::vector<Curve> histories; ///< by pane, of a result that has only one cell
    std::vector<Curve> probes, budget;
    std::string mass_units; ///< of that
};

} // namespace sim::graphics
