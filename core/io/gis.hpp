// The formats of GIS. GDAL reads and writes them in a library of its own, which is loaded when one is first needed,
// since loading GDAL takes longer than a small run. Its functions throw std::runtime_error.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace sim::gis {

using Point = std::array<double, 2>;

/// Cells of one size along the axes of a map.
struct Lattice {
    std::string crs; ///< as PROJ reads it; empty if it has no place on the Earth
    std::array<int, 2> cells{};
    Point corner{}, step{}; ///< of the first cell; a step may be negative
};

struct Raster {
    Lattice lattice; ///< in metres or in degrees
    bool in_degrees = false;
    std::string units;
    /// Reads a block by rows, with NaN in the gaps.
    std::function<void(std::array<int, 2> first, std::array<int, 2> count, double* values)> read;
};

struct Shape {
    std::vector<std::vector<Point>> rings; ///< a point is inside if it lies within an odd number of them
    double value = 1;
};

struct Shapes {
    std::vector<Shape> all;
    /// Turns longitudes and latitudes into the coordinates of the shapes. It is empty if the file has no projection.
    std::function<void(std::span<Point>)> from_earth;
};

struct Map {
    std::string name, units;
    Lattice lattice;
    std::vector<double> values; ///< by rows, with NaN in the gaps
    bool is_an_arrival = false; ///< its contours enclose the values below their levels
};

class Library {
public:
    virtual ~Library() = default;

    /// Returns the descriptions of a raster's bands. A band that has none goes by its number.
    virtual std::vector<std::string> bands(const std::filesystem::path& file) const = 0;
    /// `band` is a number or a description. It may be empty if there is only one, and so may `layer`.
    virtual Raster open_raster(const std::filesystem::path& file, const std::string& band) const = 0;
    /// `crs` replaces the file's projection, unless it is empty.
    virtual Shapes read_shapes(const std::filesystem::path& file, const std::string& layer,
                               const std::string& attribute, const std::string& crs) const = 0;
    /// Returns the lines and the outlines of all layers: in longitude and latitude, or else as the file has them.
    virtual std::vector<std::vector<Point>> read_lines(const std::filesystem::path& file, bool on_earth) const = 0;
    /// These two return the bytes of a file.
    virtual std::string geotiff(const Map& map) const = 0;
    /// It has the area above each level. `place` turns a position that counts cells into the map's coordinates.
    virtual std::string contours(const Map& map, std::span<const double> levels,
                                 const std::function<Point(Point)>& place, bool as_geopackage) const = 0;
};

const Library& library();

bool is_a_raster(const std::filesystem::path& file);
bool has_shapes(const std::filesystem::path& file);
/// Whether it has one of the other formats that a GIS commonly saves.
bool needs_converting(const std::filesystem::path& file);

} // namespace sim::gis
