#include "core/io/gis_data.hpp"

#include "core/io/gis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {
namespace {

template <class Work> auto through_gdal(Work work) {
    try {
        return work();
    } catch (const std::runtime_error& error) {
        throw DataError(error.what(), "");
    }
}

/// Points in the order of their second coordinate, so that each edge of a polygon visits only those beside it.
class SortedPoints {
public:
    explicit SortedPoints(const std::vector<Pair>& points) : is_inside_(points.size()) {
        for (std::size_t n = 0; n < points.size(); ++n)
            if (std::isfinite(points[n][0] + points[n][1])) sorted_.emplace_back(points[n], n);
        std::ranges::sort(sorted_, {}, northing);
    }

    /// Calls `visit` with the number of each point inside a shape. It counts the edges that lie to the point's east.
    template <class Visit> void each_inside(const gis::Shape& shape, Visit visit) {
        std::size_t first = sorted_.size(), end = 0;
        for (const std::vector<Pair>& ring : shape.rings)
            for (std::size_t n = 0; n < ring.size(); ++n) {
                const Pair &from = ring[n], &to = ring[(n + 1) % ring.size()];
                const std::size_t low = below(std::min(from[1], to[1])), high = below(std::max(from[1], to[1]));
                for (std::size_t k = low; k < high; ++k) {
                    const Pair& at = sorted_[k].first;
                    is_inside_[k] ^= at[0] < std::lerp(from[0], to[0], (at[1] - from[1]) / (to[1] - from[1])) ? 1 : 0;
                }
                first = std::min(first, low);
                end = std::max(end, high);
            }
        for (std::size_t k = first; k < end; ++k)
            if (std::exchange(is_inside_[k], 0) != 0) visit(sorted_[k].second);
    }

private:
    static double northing(const std::pair<Pair, std::size_t>& point) { return point.first[1]; }
    std::size_t below(double y) const {
        return static_cast<std::size_t>(std::ranges::lower_bound(sorted_, y, {}, northing) - sorted_.begin());
    }

    std::vector<std::pair<Pair, std::size_t>> sorted_;
    std::vector<unsigned char> is_inside_;
};

std::vector<Pair> centres_of_columns(const Grid& grid) {
    std::vector<Pair> centres;
    for (int y = 0; y < grid.axis(1).cells(); ++y) {
        if (grid.projection) std::ranges::copy(grid.places_of_row(y), std::back_inserter(centres));
        for (int x = 0; !grid.projection && x < grid.axis(0).cells(); ++x)
            centres.push_back({grid.axis(0).centre(x), grid.axis(1).centre(y)});
    }
    return centres;
}

} // namespace

std::shared_ptr<const LabelledData> labelled_raster(const std::filesystem::path& file, const std::string& band) {
    const gis::Raster raster = through_gdal([&] { return gis::library().open_raster(file, band); });
    const gis::Lattice& lattice = raster.lattice;
    auto data = std::make_shared<LabelledData>(LabelledData{.variable = band.empty() ? "band" : "band " + band});
    LabelledVariable values{.name = data->variable};
    for (const std::size_t n : {0, 1}) {
        const std::string name = axis_name(n == 0 ? Direction::east : Direction::north, raster.in_degrees);
        LabelledVariable& axis = data->variables.emplace_back(LabelledVariable{name, {{name, lattice.cells[n]}}});
        axis.texts["units"] = raster.in_degrees ? (n == 0 ? "degrees_east" : "degrees_north") : "m";
        for (int cell = 0; cell < lattice.cells[n]; ++cell)
            axis.values.push_back(lattice.corner[n] + (cell + 0.5) * lattice.step[n]);
        values.dimensions.insert(values.dimensions.begin(), axis.dimensions[0]);
    }
    if (!raster.units.empty()) values.texts["units"] = raster.units;
    if (!lattice.crs.empty()) {
        values.texts["grid_mapping"] = "crs";
        data->variables.push_back({.name = "crs", .texts = {{"crs_wkt", lattice.crs}}});
    }
    data->variables.push_back(values);
    data->read = [read = raster.read](const std::string& /*variable*/, const LabelledData::Counts& start,
                                      const LabelledData::Counts& count, double* into) {
        read({static_cast<int>(start[1]), static_cast<int>(start[0])},
             {static_cast<int>(count[1]), static_cast<int>(count[0])}, into);
    };
    return data;
}

std::vector<std::string> bands_of(const std::filesystem::path& file) {
    return through_gdal([&] { return gis::library().bands(file); });
}

void PolygonData::draw(const Request& request, const Grid& grid) {
    axes = {grid.axis(0), grid.axis(1)};
    const bool is_on_the_earth = grid.projection ? !grid.projection->is_in_a_plane() : grid.spherical();
    const Conversion conversion = request.units.empty() ? Conversion{} : settle_units(*this, request, "");
    const std::vector<Pair> centres = centres_of_columns(grid);
    values_.assign(centres.size(), 0);
    bool any = false;
    for (const std::filesystem::path& file : request.files) {
        const gis::Shapes shapes = through_gdal(
            [&] { return gis::library().read_shapes(file, request.variable, request.attribute, request.crs); });
        if (is_on_the_earth && !shapes.from_earth)
            throw DataError("it names no projection", "give it with the field's key `crs`, as in \"EPSG:32633\"");
        std::vector<Pair> places = centres;
        if (is_on_the_earth) shapes.from_earth(places);
        SortedPoints points(places);
        for (const gis::Shape& shape : shapes.all)
            points.each_inside(shape, [&](std::size_t n) {
                values_[n] = conversion(shape.value);
                any = true;
            });
    }
    if (!any)
        throw DataError(
            "none of its polygons holds the centre of a cell",
            is_on_the_earth
                ? "refine the grid or, if the file names a wrong projection, set the field's `crs`"
                : "the grid has no projection, so its x and y were taken for those of the file; set grid.crs");
}

std::vector<double> PolygonData::read(std::size_t /*record*/, const Region& region) {
    std::vector<double> part;
    for (int y = region[1].first; y < region[1].first + region[1].count; ++y)
        std::copy_n(values_.begin() + std::ptrdiff_t{y} * axes[0].cells() + region[0].first, region[0].count,
                    std::back_inserter(part));
    return part;
}

} // namespace sim
