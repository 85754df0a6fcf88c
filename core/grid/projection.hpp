// Map projections, through PROJ. Map coordinates are metres, or degrees for a rotated pole.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

struct pj_ctx;
struct PJconsts;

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

class Projection {
public:
    /// From an authority's code, a PROJ string or WKT. Returns null for plain longitude and latitude. Throws
    /// std::invalid_argument.
    static std::shared_ptr<const Projection> defined_by(const std::string& definition);

    /// Longitude and latitude are those of WGS 84. Both give infinity for a point that is not on the map.
    Pair to_earth(Pair map) const;
    Pair to_map(Pair lon_lat) const;
    MapFrame frame_at(Pair map) const;
    /// A unit vector from the centre of the Earth, which unlike the longitude is smooth across a pole.
    std::array<double, 3> normal_at(Pair map) const;

    bool has_a_rotated_pole() const { return rotated_; }
    const std::string& wkt() const { return wkt_; }
    const std::string& proj_string() const { return proj_string_; }
    double semi_major_axis() const { return major_; }
    double semi_minor_axis() const { return minor_; }

private:
    Projection();
    Pair transformed(Pair point, bool to_the_map) const;

    std::unique_ptr<pj_ctx, pj_ctx* (*)(pj_ctx*)> context_;
    std::unique_ptr<PJconsts, PJconsts* (*)(PJconsts*)> transformation_;
    mutable std::mutex mutex_; ///< a transformation has state
    std::string wkt_, proj_string_;
    double major_ = 0, minor_ = 0;
    bool rotated_ = false;
};

} // namespace sim
