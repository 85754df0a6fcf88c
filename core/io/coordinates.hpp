// The coordinates along a dimension of a NetCDF variable, wherever the file keeps them. These throw DataError.
#pragma once

#include "core/io/conventions.hpp"
#include "core/io/dataset.hpp"

namespace sim::netcdf {

struct Coordinate {
    Variable variable;
    Role role;
    std::vector<double> values; ///< in the file's own units and order

    /// The two bounds of each value, or none.
    std::vector<double> bounds() const;
};

/// The dimension's own coordinate or, where that only counts the cells, a table of positions that varies along this
/// dimension alone.
std::optional<Coordinate> coordinate_along(const Variable& data, const Dimension& dimension);

/// Where a dimension counts forecasts or their steps: the times for which they hold. `fixed` has the index of each
/// dimension that is selected.
std::optional<Coordinate> valid_times_along(const Variable& data, const Dimension& dimension,
                                            const std::map<std::string, std::size_t>& fixed);

/// Whether it counts levels of any kind: depths, pressures, or layers that follow the ground.
bool is_vertical(const Coordinate& coordinate);

/// The value of a vertical coordinate that is nearest to the surface of the sea or of the ground.
double surface_of(const Coordinate& coordinate);

/// An axis that rises, in metres or degrees, and whether the file has it the other way round.
struct StoredAxis {
    Axis axis;
    bool reversed;
    double metres_in_a_unit;
};
StoredAxis axis_of(const Coordinate& coordinate, const Dimension& dimension, const Dataset::Request& request,
                   bool of_a_result);

/// Positions in two-dimensional arrays mean a curvilinear grid, which must not be read as if it were straight.
void refuse_curvilinear(const Variable& data, const Dimension& dimension);

/// Whether the file has a table of latitudes for the variable, in which neither rows nor columns run from west to east.
bool has_turned_rows(const Variable& data);

/// Asks for a `select`, which `sim init` would set to `value`.
[[noreturn]] void ask_to_select(const std::string& cause, const Dimension& dimension, double value);

} // namespace sim::netcdf
