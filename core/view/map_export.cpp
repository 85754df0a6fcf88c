// One map of a result, as a GeoTIFF or as polygons.
#include "core/base/text.hpp"
#include "core/config/look.hpp"
#include "core/grid/true_places.hpp"
#include "core/io/gis.hpp"
#include "core/view/result_scene.hpp"

#include <fmt/format.h>
#include <sim/replay.hpp>

#include <cmath>
#include <regex>

namespace sim {
namespace {

/// The most pixels along an axis, where uneven cells are resampled.
constexpr double most_pixels = 4096;

/// Returns the largest value in each column, or the earliest arrival.
std::vector<double> of_columns(const std::vector<double>& values, std::size_t columns, bool takes_the_least) {
    std::vector<double> map(columns, std::nan(""));
    for (std::size_t n = 0; n < values.size(); ++n) {
        double& own = map[n % columns];
        own = takes_the_least ? std::fmin(own, values[n]) : std::fmax(own, values[n]);
    }
    return map;
}

/// Turns a position that counts cells into the scene's coordinates.
Pair place_in(const graphics::Scene& scene, Pair position) {
    std::array<int, 2> cell{};
    Pair place{};
    for (const std::size_t n : {0, 1}) {
        const int count = scene.columns ? scene.columns->count[n] : scene.axes[n].cells();
        cell[n] = std::clamp(static_cast<int>(position[n]), 0, count - 1);
        position[n] -= cell[n];
        if (!scene.columns)
            place[n] = std::lerp(scene.axes[n].edges[cell[n]], scene.axes[n].edges[cell[n] + 1], position[n]);
    }
    for (std::size_t n = 0; scene.columns && n < 2; ++n) {
        const auto corner = [&](int right, int up) {
            const double first = scene.columns->corner(cell[0], cell[1])[n],
                         own = scene.columns->corner(cell[0] + right, cell[1] + up)[n];
            return scene.columns->in_degrees ? first + std::remainder(own - first, 360) : own;
        };
        place[n] = std::lerp(std::lerp(corner(0, 0), corner(1, 0), position[0]),
                             std::lerp(corner(0, 1), corner(1, 1), position[0]), position[1]);
    }
    return place;
}

/// Moves the seam of a global grid to the date line, where a GIS has its own.
void begin_at_the_date_line(graphics::Axis& longitude, std::vector<double>& values) {
    std::vector<double>& edges = longitude.edges;
    const std::ptrdiff_t width = longitude.cells(), first = std::ranges::lower_bound(edges, 180 - 1e-6) - edges.begin();
    if (first == 0 || first >= width) return;
    for (auto row = values.begin(); row != values.end(); row += width) std::rotate(row, row + first, row + width);
    edges.pop_back();
    std::for_each(edges.begin() + first, edges.end(), [](double& edge) { edge -= 360; });
    std::ranges::rotate(edges, edges.begin() + first);
    edges.push_back(edges.front() + 360);
}

int pixels_along(const graphics::Axis& axis) {
    double finest = infinity;
    for (int cell = 0; cell < axis.cells(); ++cell) finest = std::min(finest, axis.edges[cell + 1] - axis.edges[cell]);
    const double wanted = (axis.edges.back() - axis.edges.front()) / finest;
    return wanted < axis.cells() + 0.01 ? axis.cells()
                                        : std::max(axis.cells(), static_cast<int>(std::min(4 * wanted, most_pixels)));
}

/// Each pixel gets the value of the cell under its centre. The first row is the northernmost.
gis::Map as_raster(const gis::Map& cells, const graphics::Scene& scene) {
    const bool is_curvilinear = scene.columns != nullptr;
    gis::Map raster{cells.name, cells.units, cells.lattice};
    auto& [crs, pixels, corner, step] = raster.lattice;
    const std::array ranges{scene.axes[0].range(), scene.axes[1].range()};
    for (const std::size_t n : {0, 1}) {
        pixels[n] = is_curvilinear ? static_cast<int>(std::min(4.0 * scene.axes[n].cells(), most_pixels))
                                   : pixels_along(scene.axes[n]);
        corner[n] = ranges[n][n];
        step[n] = (ranges[n][1 - n] - ranges[n][n]) / pixels[n];
    }
    const std::vector<ColumnPlace> under =
        is_curvilinear ? columns_under(*scene.columns, ranges, pixels) : std::vector<ColumnPlace>();
    const auto value = [&](int x, int y) {
        const auto [width, rows] = cells.lattice.cells;
        return cells.values[static_cast<std::size_t>(std::min(y, rows - 1)) * width + std::min(x, width - 1)];
    };
    for (int row = 0; row < pixels[1]; ++row)
        for (int x = 0; x < pixels[0]; ++x) {
            if (!is_curvilinear) {
                raster.values.push_back(value(scene.axes[0].cell_at(corner[0] + (x + 0.5) * step[0]),
                                              scene.axes[1].cell_at(corner[1] + (row + 0.5) * step[1])));
                continue;
            }
            const auto [i, j] = under[static_cast<std::size_t>(pixels[1] - 1 - row) * pixels[0] + x];
            raster.values.push_back(std::isnan(i) ? std::nan("") : value(static_cast<int>(i), static_cast<int>(j)));
        }
    if (scene.axes[0].in_degrees && corner[0] >= 180) corner[0] -= 360;
    return raster;
}

} // namespace

std::string export_map(const std::filesystem::path& result, const Options& options, const MapOptions& how) {
    const auto refuse = [&](std::string_view cause, std::string_view hint = {}) {
        throw InputError(
            with_hint(fmt::format("error: cannot export {} of {}: {}", how.name, result.string(), cause), hint));
    };
    const std::string ending = lower_case(how.output.extension().string());
    const bool is_a_raster = gis::is_a_raster(how.output);
    if (!is_a_raster && ending != ".geojson" && ending != ".gpkg")
        refuse("--output must name a .tif, a .geojson or a .gpkg");
    if (is_a_raster && !how.levels.empty()) refuse("--levels is for a .geojson or a .gpkg");
    if (!std::ranges::all_of(how.levels, [](double level) { return std::isfinite(level); }))
        refuse("a level is not finite");

    const ResultScene source(result, options);
    graphics::Scene scene = source.scene();
    const Grid& grid = source.grid();
    std::vector<std::string> names;
    for (const graphics::Quantity& each : scene.quantities) names.push_back(each.name);
    const auto quantity = std::ranges::find(scene.quantities, how.name, &graphics::Quantity::name);
    if (quantity == scene.quantities.end()) refuse("there is no such map", suggest_or_list(how.name, names));
    if (grid.dimensions() < 2 || grid.axis(1).direction != Direction::north) refuse("a map needs both horizontal axes");
    if (quantity->until && !how.time.empty()) refuse("it covers the whole run, so --time does not apply");
    std::vector<double> levels = how.levels.empty() ? quantity->thresholds : how.levels;
    if (!is_a_raster && levels.empty()) refuse("polygons need --levels, as in --levels 0.1,1,10");
    std::ranges::sort(levels);

    const std::array counts{grid.axis(0).cells(), grid.axis(1).cells()};
    if (!source.is_curvilinear()) {
        scene.columns = nullptr;
        scene.axes = axes_to_show(grid);
    }
    const bool is_an_arrival = quantity->until && std::regex_search(how.name, std::regex("_arrival(_[0-9]+)?$"));
    std::vector<double> values = source.values(how.name, source.record_at(how.time, "--time"));
    if (grid.axis(0).circles_the_globe()) begin_at_the_date_line(scene.axes[0], values);
    const std::string crs = scene.axes[0].in_degrees && source.crs().empty() ? "EPSG:4326" : source.crs();
    const gis::Map map{how.name,
                       quantity->units,
                       {crs, counts},
                       of_columns(values, static_cast<std::size_t>(counts[0]) * counts[1], is_an_arrival),
                       is_an_arrival};
    try {
        if (is_a_raster) return gis::library().geotiff(as_raster(map, scene));
        return gis::library().contours(map, levels, [&](Pair at) { return place_in(scene, at); }, ending == ".gpkg");
    } catch (const std::runtime_error& error) {
        refuse(error.what());
        return {};
    }
}

} // namespace sim
