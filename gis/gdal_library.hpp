#pragma once

#include "core/io/gis.hpp"

#include <cpl_error.h>
#include <ogr_spatialref.h>

namespace sim::gis {

class GdalLibrary : public Library {
public:
    std::vector<std::string> bands(const std::filesystem::path& file) const override;
    Raster open_raster(const std::filesystem::path& file, const std::string& band) const override;
    Shapes read_shapes(const std::filesystem::path& file, const std::string& layer, const std::string& attribute,
                       const std::string& crs) const override;
    std::vector<std::vector<Point>> read_lines(const std::filesystem::path& file, bool on_earth) const override;
    std::string geotiff(const Map& map) const override;
    std::string contours(const Map& map, std::span<const double> levels, const std::function<Point(Point)>& place,
                         bool as_geopackage) const override;
};

/// While it lives, GDAL prints nothing and fetches nothing on this thread, whatever links a file may hold.
class Call {
public:
    Call();
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    /// Throws GDAL's last message, or `cause` if it has none.
    static void require(bool holds, const char* cause);
};

/// East comes first in it. The definition is never taken for the name of a file or for an address.
OGRSpatialReference reference_of(const std::string& definition);

} // namespace sim::gis
