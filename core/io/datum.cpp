#include "core/io/datum.hpp"

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

/// Whether a definition plainly has the datum WGS 84. That saves a search of PROJ's database for most files.
bool names_wgs84(const std::string& crs) {
    return std::ranges::any_of(
        std::array{"DATUM[\"WGS_1984\"", "[\"World Geodetic System 1984", "+datum=WGS84", "EPSG:4326"},
        [&](const char* name) { return crs.find(name) != std::string::npos && !crs.starts_with("BOUNDCRS"); });
}

std::shared_ptr<const Projection> datum_of(const std::string& crs) {
    try {
        return crs.empty() || names_wgs84(crs) ? nullptr : Projection::of_datum(crs);
    } catch (const std::invalid_argument&) {
        return nullptr; // files often carry a loose label, and mean WGS 84 by it
    }
}

} // namespace

// Each axis is moved by the shifts at its two ends, which are taken midway along the other.
void move_to_wgs84(Dataset& data, const std::string& crs) {
    constexpr double accuracy_of_a_datum = 5; // metres
    const std::shared_ptr<const Projection> datum = datum_of(crs);
    if (!datum) return;
    const std::array<Pair, 2> before{data.axes[0].range(), data.axes[1].range()};
    const auto shifted = [&](double across, double up) {
        const Pair own{std::lerp(before[0][0], before[0][1], across), std::lerp(before[1][0], before[1][1], up)};
        const Pair place = datum->to_earth(own);
        return Pair{own[0] + std::remainder(place[0] - own[0], 360), place[1]};
    };
    const std::array<Pair, 2> after{Pair{shifted(0, 0.5)[0], shifted(1, 0.5)[0]},
                                    Pair{shifted(0.5, 0)[1], shifted(0.5, 1)[1]}};

    const double allowed = std::max(accuracy_of_a_datum, data.axes[1].size(1) * radian * earth_radius / 4);
    for (const double across : {0.0, 0.5, 1.0})
        for (const double up : {0.0, 0.5, 1.0})
            if (!(chord_between(shifted(across, up), {std::lerp(after[0][0], after[0][1], across),
                                                      std::lerp(after[1][0], after[1][1], up)}) < allowed))
                throw DataError("its datum is not WGS 84, and the shift between the two varies too much over it",
                                "convert it with gdalwarp -t_srs EPSG:4326");
    for (const std::size_t n : {0, 1})
        for (double& place : data.axes[n].position)
            place += std::lerp(after[n][0] - before[n][0], after[n][1] - before[n][1],
                               (place - before[n][0]) / (before[n][1] - before[n][0]));
}

} // namespace sim
