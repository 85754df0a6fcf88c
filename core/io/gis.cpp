#include "core/io/gis.hpp"

#include "core/base/text.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>

namespace sim::gis {
namespace {

bool ends_in(const std::filesystem::path& file, std::initializer_list<std::string_view> endings) {
    return std::ranges::count(endings, lower_case(file.extension().string())) > 0;
}

} // namespace

const Library& library() {
    static const Library* const loaded = [] {
        void* handle = dlopen("libsim_gis.so", RTLD_NOW | RTLD_LOCAL);
        if (handle == nullptr) // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
            throw std::runtime_error(std::string("this format needs a build of sim with GDAL: ") + dlerror());
        return reinterpret_cast<const Library* (*)()>(dlsym(handle, "sim_gis_library"))();
    }();
    return *loaded;
}

bool is_a_raster(const std::filesystem::path& file) { return ends_in(file, {".tif", ".tiff"}); }

bool has_shapes(const std::filesystem::path& file) { return ends_in(file, {".geojson", ".json", ".shp", ".gpkg"}); }

bool needs_converting(const std::filesystem::path& file) {
    return ends_in(file, {".asc", ".dxf", ".gml", ".kml", ".kmz", ".vrt", ".xyz", ".zip"});
}

} // namespace sim::gis
