// Map projections, through PROJ. Map coordinates are metres, or degrees for a rotated pole.
#pragma once

#include <array>
#include <memory>
#include <stdexcept>
#include <string>

namespace sim {

using Pair = std::array<double, 2>;

/// The steps on the ground, in metres to the east and to the north, that one unit of each map coordinate makes.
struct MapFrame {
    Pair x{1, 0}, y{0, 1};

    /// A vector's parts along the two axes, from its parts to the east and to the north, and the other way round.
    Pair along_axes(Pair east_north) const;
    Pair on_earth(Pair along_axes) const;
    /// The bearing of the y axis, in radians.
    double turn() const;
    /// By how many radians the axes miss a right angle.
    double skew() const;
};

/// A unit vector from the centre of the Earth, which unlike the longitude is smooth across a pole.
std::array<double, 3> normal_of(Pair lon_lat);
/// Returns the length of the straight line between two longitudes and latitudes, in metres.
double chord_between(Pair from, Pair to);

class Projection {
public:
    /// From an authority's code, a PROJ string or WKT. Returns null for plain longitude and latitude. Throws
    /// std::invalid_argument.
    /// `datum` defines longitudes and latitudes that take the place of the map's own, if PROJ knows it and the map
    /// has its ellipsoid or the default one.
    static std::shared_ptr<const Projection> defined_by(const std::string& definition, const std::string& datum = {});
    /// Returns the longitudes and latitudes of a definition as a map, or null if it does not define any.
    static std::shared_ptr<const Projection> of_datum(const std::string& definition);

    /// Returns the code of the longitudes and latitudes on a datum, such as "EPSG:4230" for ED50, or else an empty
    /// text.
    static std::string code_of_datum(std::string name);

    Projection() = default;
    Projection(const Projection&) = delete;
    Projection& operator=(const Projection&) = delete;
    virtual ~Projection() = default;

    /// Longitude and latitude are those of WGS 84. Both give infinity for a point that is not on the map.
    virtual Pair to_earth(Pair map) const = 0;
    virtual Pair to_map(Pair lon_lat) const = 0;
    virtual MapFrame frame_at(Pair map) const;
    std::array<double, 3> normal_at(Pair map) const { return normal_of(to_earth(map)); }

    /// Whether `to_earth` gives x and y in metres instead. That is so for a curvilinear grid with no place on the
    /// Earth.
    bool is_in_a_plane() const { return in_a_plane_; }
    bool has_a_rotated_pole() const { return rotated_; }
    /// These two are empty for a curvilinear grid.
    const std::string& wkt() const { return wkt_; }
    const std::string& proj_string() const { return proj_string_; }
    double semi_major_axis() const { return major_; }
    double semi_minor_axis() const { return minor_; }

protected:
    std::string wkt_, proj_string_;
    double major_ = 0, minor_ = 0;
    bool rotated_ = false, in_a_plane_ = false;
};

} // namespace sim
