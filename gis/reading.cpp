#include "gdal_library.hpp"

#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace sim::gis {
namespace {

/// Only the named drivers are tried, since others follow references to further files and to servers.
std::shared_ptr<GDALDataset> open_with(const std::filesystem::path& file, unsigned kind,
                                       std::vector<const char*> drivers) {
    Call::require(std::filesystem::is_regular_file(file), "there is no such file");
    drivers.push_back(nullptr);
    GDALDataset* opened = GDALDataset::Open(std::filesystem::absolute(file).c_str(), kind, drivers.data());
    Call::require(opened != nullptr, "it is not in the format that its name says");
    return {opened, GDALClose};
}

/// Returns the number of the one that is named, or of the only one.
std::size_t pick(const std::vector<std::string>& names, const std::string& wanted, const std::string& what) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return EQUAL(name.c_str(), wanted.c_str()); });
    if (found != names.end() || (wanted.empty() && names.size() == 1))
        return wanted.empty() ? 0 : static_cast<std::size_t>(found - names.begin());
    std::string all;
    for (const std::string& name : names) all += (all.empty() ? "" : ", ") + name;
    throw std::runtime_error(
        (wanted.empty() ? "the field's `variable` must name one " + what : "it has no " + what + " '" + wanted + "'") +
        "; it has " + (all.empty() ? "none" : all));
}

void add_polygons(const OGRGeometry& geometry, double value, std::vector<Shape>& shapes) {
    const OGRwkbGeometryType type = wkbFlatten(geometry.getGeometryType());
    if (type == wkbMultiPolygon || type == wkbGeometryCollection)
        for (const OGRGeometry* part : *geometry.toGeometryCollection()) add_polygons(*part, value, shapes);
    if (type != wkbPolygon) return;
    Shape& shape = shapes.emplace_back(Shape{.value = value});
    for (const OGRLinearRing* ring : *geometry.toPolygon()) {
        std::vector<Point>& points = shape.rings.emplace_back();
        for (const OGRPoint& point : *ring) {
            Call::require(std::isfinite(point.getX() + point.getY()), "a corner of a polygon is not finite");
            points.push_back({point.getX(), point.getY()});
        }
    }
}

struct LineCollector : OGRDefaultConstGeometryVisitor {
    std::vector<std::vector<Point>> lines;

    using OGRDefaultConstGeometryVisitor::visit;
    void visit(const OGRLineString* line) override {
        lines.emplace_back();
        for (const OGRPoint& point : *line) lines.back().push_back({point.getX(), point.getY()});
    }
};

std::shared_ptr<GDALDataset> open_vectors(const std::filesystem::path& file) {
    return open_with(file, GDAL_OF_VECTOR, {"GeoJSON", "ESRI Shapefile", "GPKG"});
}

double value_of(const OGRFeature& feature, int attribute) {
    const char* text = feature.GetFieldAsString(attribute);
    if (!feature.IsFieldSetAndNotNull(attribute) || CPLGetValueType(text) == CPL_VALUE_STRING)
        throw std::runtime_error("the attribute of its feature " + std::to_string(feature.GetFID()) + " is '" + text +
                                 "', and not a number");
    return feature.GetFieldAsDouble(attribute);
}

std::function<void(std::span<Point>)> way_from_earth(const OGRSpatialReference& own, const std::vector<Shape>& shapes) {
    const OGRSpatialReference earth = reference_of("EPSG:4326");
    const std::shared_ptr<OGRCoordinateTransformation> way(OGRCreateCoordinateTransformation(&earth, &own));
    Call::require(way != nullptr, "its projection has no known relation to WGS 84");
    double west = HUGE_VAL; // the file's longitudes may run from -180 or from 0
    for (const Shape& shape : shapes)
        for (const std::vector<Point>& ring : shape.rings)
            for (const Point& point : ring) west = std::min(west, point[0]);
    return [way, west, in_degrees = own.IsGeographic() != 0](std::span<Point> points) {
        const Call call;
        for (auto& [x, y] : points) {
            x = std::remainder(x, 360);
            if (way->Transform(1, &x, &y) == 0) x = NAN;
            if (in_degrees) x -= 360 * std::floor((x - west) / 360);
        }
    };
}

/// A band goes by its number if it has no description, or if that number is `wanted`.
std::vector<std::string> names_of_bands(GDALDataset& dataset, const std::string& wanted) {
    std::vector<std::string> names;
    for (GDALRasterBand* each : dataset.GetBands()) {
        const std::string number = std::to_string(each->GetBand());
        names.push_back(*each->GetDescription() == 0 || wanted == number ? number : each->GetDescription());
    }
    return names;
}

} // namespace

std::vector<std::string> GdalLibrary::bands(const std::filesystem::path& file) const {
    const Call call;
    return names_of_bands(*open_with(file, GDAL_OF_RASTER, {"GTiff"}), "");
}

Raster GdalLibrary::open_raster(const std::filesystem::path& file, const std::string& band) const {
    const Call call;
    const std::shared_ptr<GDALDataset> dataset = open_with(file, GDAL_OF_RASTER, {"GTiff"});
    GDALRasterBand* own =
        dataset->GetRasterBand(1 + static_cast<int>(pick(names_of_bands(*dataset, band), band, "band")));
    std::array<double, 6> affine{};
    Call::require(dataset->GetGeoTransform(affine.data()) == CE_None, "it does not say where it lies");
    Call::require(affine[2] == 0 && affine[4] == 0, "its rows are turned against its map; straighten it with gdalwarp");

    Raster raster{.units = own->GetUnitType()};
    double unit = 1;
    if (const OGRSpatialReference* reference = dataset->GetSpatialRef()) {
        OGRSpatialReference flat = *reference;
        flat.DemoteTo2D(nullptr);
        raster.in_degrees = flat.IsGeographic() != 0;
        unit = raster.in_degrees ? 1 : flat.GetLinearUnits();
        if (unit != 1) flat.SetLinearUnitsAndUpdateParameters(SRS_UL_METER, 1);
        char* wkt = nullptr;
        flat.exportToWkt(&wkt, std::array<const char*, 2>{"FORMAT=WKT2"}.data());
        raster.lattice.crs = flat.IsLocal() != 0 ? "" : wkt;
        CPLFree(wkt);
    }
    raster.lattice.cells = {own->GetXSize(), own->GetYSize()};
    raster.lattice.corner = {unit * affine[0], unit * affine[3]};
    raster.lattice.step = {unit * affine[1], unit * affine[5]};
    raster.read = [dataset, own](std::array<int, 2> first, std::array<int, 2> count, double* values) {
        const Call reading;
        std::vector<unsigned char> is_there(static_cast<std::size_t>(count[0]) * static_cast<std::size_t>(count[1]));
        const auto read = [&](GDALRasterBand* from, void* to, GDALDataType type) {
            Call::require(from->RasterIO(GF_Read, first[0], first[1], count[0], count[1], to, count[0], count[1], type,
                                         0, 0, nullptr) == CE_None,
                          "it cannot be read");
        };
        read(own, values, GDT_Float64);
        read(own->GetMaskBand(), is_there.data(), GDT_Byte);
        const double scale = own->GetScale(), offset = own->GetOffset();
        for (std::size_t n = 0; n < is_there.size(); ++n)
            values[n] = is_there[n] != 0 ? values[n] * scale + offset : NAN;
    };
    return raster;
}

std::vector<std::vector<Point>> GdalLibrary::read_lines(const std::filesystem::path& file, bool on_earth) const {
    const Call call;
    const std::shared_ptr<GDALDataset> dataset = open_vectors(file);
    const OGRSpatialReference earth = reference_of("EPSG:4326");
    LineCollector found;
    for (OGRLayer* layer : dataset->GetLayers()) {
        if (layer->GetGeomType() == wkbNone) continue;
        Call::require(!on_earth || layer->GetSpatialRef() != nullptr, "it names no projection");
        const std::unique_ptr<OGRCoordinateTransformation> way(
            on_earth ? OGRCreateCoordinateTransformation(layer->GetSpatialRef(), &earth) : nullptr);
        for (const auto& feature : *layer) {
            if (feature->GetGeometryRef() == nullptr) continue;
            const std::unique_ptr<OGRGeometry> geometry(feature->GetGeometryRef()->getLinearGeometry());
            Call::require(!on_earth || (way && geometry->transform(way.get()) == OGRERR_NONE),
                          "it does not lie on the Earth");
            geometry->accept(&found);
        }
    }
    return found.lines;
}

Shapes GdalLibrary::read_shapes(const std::filesystem::path& file, const std::string& layer,
                                const std::string& attribute, const std::string& crs) const {
    const Call call;
    const std::shared_ptr<GDALDataset> dataset = open_vectors(file);
    std::vector<std::string> names, attributes;
    for (OGRLayer* each : dataset->GetLayers())
        if (each->GetGeomType() != wkbNone) names.emplace_back(each->GetName());
    OGRLayer* own = dataset->GetLayerByName(names[pick(names, layer, "layer")].c_str());
    for (int n = 0; n < own->GetLayerDefn()->GetFieldCount(); ++n)
        attributes.emplace_back(own->GetLayerDefn()->GetFieldDefn(n)->GetNameRef());
    const int column = attribute.empty() ? -1 : static_cast<int>(pick(attributes, attribute, "attribute"));

    Shapes shapes;
    CPLErrorReset();
    for (const auto& feature : *own)
        if (const OGRGeometry* geometry = feature->GetGeometryRef())
            add_polygons(*std::unique_ptr<OGRGeometry>(geometry->getLinearGeometry()),
                         column < 0 ? 1 : value_of(*feature, column), shapes.all);
    Call::require(CPLGetLastErrorType() < CE_Failure && !shapes.all.empty(),
                  "it has no polygon; points and lines have no inside");
    if (!crs.empty())
        shapes.from_earth = way_from_earth(reference_of(crs), shapes.all);
    else if (const OGRSpatialReference* reference = own->GetSpatialRef();
             reference != nullptr && reference->IsLocal() == 0)
        shapes.from_earth = way_from_earth(*reference, shapes.all);
    return shapes;
}

} // namespace sim::gis
