#include "gdal_library.hpp"

#include <gdal_alg.h>
#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#include <algorithm>
#include <cmath>

namespace sim::gis {
namespace {

GDALDatasetUniquePtr create(const char* driver, const std::string& name, std::array<int, 2> cells = {},
                            const CPLStringList& options = {}) {
    GDALDatasetUniquePtr made(GetGDALDriverManager()->GetDriverByName(driver)->Create(
        name.c_str(), cells[0], cells[1], cells[0] > 0 ? 1 : 0, cells[0] > 0 ? GDT_Float64 : GDT_Unknown,
        CPLStringList(options).List()));
    Call::require(made != nullptr, "GDAL cannot create it");
    return made;
}

std::string name_in_memory(const Map& map, const char* ending) {
    return CPLSPrintf("/vsimem/sim-%p%s", static_cast<const void*>(&map), ending);
}

std::string take_bytes(const std::string& name) {
    vsi_l_offset length = 0;
    const std::unique_ptr<GByte, decltype(&VSIFree)> bytes(VSIGetMemFileBuffer(name.c_str(), &length, TRUE), VSIFree);
    Call::require(bytes != nullptr && CPLGetLastErrorType() < CE_Failure, "GDAL wrote nothing");
    return {reinterpret_cast<const char*>(bytes.get()), length};
}

void fill(GDALRasterBand* band, std::vector<double> values) {
    Call::require(band->RasterIO(GF_Write, 0, 0, band->GetXSize(), band->GetYSize(), values.data(), band->GetXSize(),
                                 band->GetYSize(), GDT_Float64, 0, 0, nullptr) == CE_None,
                  "GDAL cannot write it");
}

/// Returns how far each value lies above a level. A gap lies as far below it as its highest neighbour lies above, so
/// that a contour follows the coast.
std::vector<double> heights_over(const Map& map, double level) {
    const auto [width, rows] = map.lattice.cells;
    const auto at = [&](int x, int y) {
        const auto row = static_cast<std::size_t>(std::clamp(y, 0, map.lattice.cells[1] - 1));
        const double value = map.values[row * map.lattice.cells[0] + std::clamp(x, 0, map.lattice.cells[0] - 1)];
        return map.is_an_arrival ? level - value : value - level;
    };
    double scale = std::abs(level); // GDAL takes values within 1e-6 of a level for equal to it
    for (const double value : map.values) scale = level == 0 ? std::fmax(scale, std::abs(value)) : scale;
    std::vector<double> heights;
    for (int y = 0; y < rows; ++y)
        for (int x = 0; x < width; ++x) {
            const double beside =
                std::fmax(std::fmax(at(x - 1, y), at(x + 1, y)), std::fmax(at(x, y - 1), at(x, y + 1)));
            const double height =
                (std::isnan(at(x, y)) ? -std::fmax(beside, 0) : at(x, y)) / std::max(scale, 1e-300) * 1e6;
            heights.push_back(height > 0 ? std::clamp(height, 1e-3, 1e30) : std::clamp(height, -1e30, -1e-3));
        }
    return heights;
}

/// Its coordinates count the cells.
std::unique_ptr<OGRGeometry> area_above(const Map& map, double level) {
    const GDALDatasetUniquePtr raster = create("MEM", "", map.lattice.cells), bands = create("Memory", "");
    const std::vector<double> heights = heights_over(map, level);
    if (std::ranges::max(heights) < 0) return nullptr;
    raster->SetGeoTransform(std::array<double, 6>{0, 1, 0, 0, 0, 1}.data());
    fill(raster->GetRasterBand(1), heights);
    OGRLayer* layer = bands->CreateLayer("bands");
    OGRFieldDefn top("top", OFTReal);
    layer->CreateField(&top);
    const std::array<const char*, 4> options{"FIXED_LEVELS=0,1e31", "POLYGONIZE=YES", "ELEV_FIELD_MAX=0"};
    Call::require(GDALContourGenerateEx(raster->GetRasterBand(1), layer, options.data(), nullptr, nullptr) == CE_None,
                  "GDAL cannot find its contours");
    for (const auto& band : *layer)
        if (band->GetFieldAsDouble(0) > 0 && band->GetGeometryRef()->IsEmpty() == 0)
            return std::unique_ptr<OGRGeometry>(band->StealGeometry());
    return nullptr;
}

class Placing : public OGRDefaultGeometryVisitor {
public:
    explicit Placing(const std::function<Point(Point)>& place) : place_(place) {}

    using OGRDefaultGeometryVisitor::visit;
    void visit(OGRPoint* point) override {
        const auto [x, y] = place_({point->getX(), point->getY()});
        point->setX(x);
        point->setY(y);
    }

private:
    const std::function<Point(Point)>& place_;
};

} // namespace

std::string GdalLibrary::geotiff(const Map& map) const {
    const Call call;
    const std::string name = name_in_memory(map, ".tif");
    const auto& [crs, cells, corner, step] = map.lattice;
    GDALDatasetUniquePtr file = create("GTiff", name, cells, CPLStringList().SetNameValue("COMPRESS", "DEFLATE"));
    file->SetGeoTransform(std::array{corner[0], step[0], 0.0, corner[1], 0.0, step[1]}.data());
    if (!crs.empty()) {
        const OGRSpatialReference reference = reference_of(crs);
        file->SetSpatialRef(&reference);
    }
    GDALRasterBand* band = file->GetRasterBand(1);
    band->SetNoDataValue(NAN);
    band->SetDescription(map.name.c_str());
    band->SetUnitType(map.units.c_str());
    fill(band, map.values);
    file.reset();
    return take_bytes(name);
}

std::string GdalLibrary::contours(const Map& map, std::span<const double> levels,
                                  const std::function<Point(Point)>& place, bool as_geopackage) const {
    const Call call;
    const std::string name = name_in_memory(map, as_geopackage ? ".gpkg" : ".geojson");
    const bool has_a_place = !map.lattice.crs.empty();
    OGRSpatialReference reference =
        reference_of(has_a_place ? map.lattice.crs : R"(LOCAL_CS["Undefined Cartesian SRS"])");
    GDALDatasetUniquePtr file = create(as_geopackage ? "GPKG" : "GeoJSON", name);
    CPLStringList options; // GeoJSON is in longitude and latitude, by that standard
    if (has_a_place && !as_geopackage) options.SetNameValue("RFC7946", "YES");
    OGRLayer* layer = file->CreateLayer(map.name.c_str(), has_a_place || as_geopackage ? &reference : nullptr,
                                        wkbMultiPolygon, options.List());
    Call::require(layer != nullptr, "GDAL cannot create its layer");
    OGRFieldDefn level_field("level", OFTReal), units_field("units", OFTString);
    layer->CreateField(&level_field);
    layer->CreateField(&units_field);
    for (const double level : levels) {
        std::unique_ptr<OGRGeometry> area = area_above(map, level);
        if (!area) continue;
        area->segmentize(1);
        Placing placing(place);
        area->accept(&placing);
        OGRFeature feature(layer->GetLayerDefn());
        feature.SetField("level", level);
        feature.SetField("units", map.units.c_str());
        feature.SetGeometryDirectly(OGRGeometryFactory::forceToMultiPolygon(area.release()));
        Call::require(layer->CreateFeature(&feature) == OGRERR_NONE, "GDAL cannot write a polygon");
    }
    file.reset();
    return take_bytes(name);
}

} // namespace sim::gis
