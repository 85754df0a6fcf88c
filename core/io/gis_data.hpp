// Rasters and polygons as the data of fields. These throw DataError.
#pragma once

#include "core/io/dataset.hpp"

namespace sim {

/// Describes a band of a GeoTIFF as a NetCDF file would.
std::shared_ptr<const LabelledData> labelled_raster(const std::filesystem::path& file, const std::string& band);

std::vector<std::string> bands_of(const std::filesystem::path& file);

/// Has a value for each column of a grid: that of the last polygon that holds its centre, or else 0.
class PolygonData : public Dataset {
public:
    void draw(const Request& request, const Grid& grid);
    std::vector<double> read(std::size_t record, const Region& region) override;

private:
    std::vector<double> values_;
};

} // namespace sim
