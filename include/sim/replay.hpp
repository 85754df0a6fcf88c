// Shows a result. These throw InputError, and RunError where a picture cannot be written.
#pragma once

#include <sim/error.hpp>
#include <sim/options.hpp>

namespace sim {

/// In a window, until that is closed. [graphics] comes from the options' config or else from the result's own.
void replay(const std::filesystem::path& result, const Options& options);

struct RenderOptions {
    std::filesystem::path output; ///< a .png for one record; a .mp4, .webm or .gif, or a folder, for all
    std::string at;               ///< the moment of that one record; by default the last
    int frames_per_second = 10;
    bool overwrite = false;
};

/// Returns how many records it drew.
std::size_t render(const std::filesystem::path& result, const Options& options, const RenderOptions& how);

struct MapOptions {
    std::string name;             ///< of a species, a formula, a statistic or a map of a sweep
    std::filesystem::path output; ///< only its ending is used: .tif, .geojson or .gpkg
    std::vector<double> levels;   ///< of the polygons; by default the species' thresholds
    std::string time;             ///< of the record; by default the last
};

/// Returns the bytes of a file for a GIS.
std::string export_map(const std::filesystem::path& result, const Options& options, const MapOptions& how);

} // namespace sim
