#include "tiles.hpp"

#include "chart.hpp"

#include <cmath>
#include <numbers>

namespace sim::graphics {
namespace {

/// True to scale, unless that would leave a sliver. Returns its width over its height.
double shape(const Scene& scene, Tile& tile, const Look& look) {
    constexpr double radian = std::numbers::pi / 180, degree = earth_radius * radian, comfortable = 3;
    if (!tile.is_a_map()) return 0;
    std::array<double, 2> metres{}; // in a unit of each coordinate
    for (std::size_t n = 0; n < 2; ++n) {
        const Axis& axis = scene.axes[tile.pane.axes[n]];
        metres[n] = axis.in_degrees ? degree : 1;
        if (axis.name != "lon" || scene.axes[1].name != "lat") continue;
        const auto [south, north] = scene.look.windows[1]; // or the map would change its shape as it is dragged
        metres[n] *= std::cos(radian * (tile.slice == 1 ? look.slices[1].value_or(0) : (south + north) / 2));
    }
    const Range across = look.windows[tile.pane.axes[0]], up = look.windows[tile.pane.axes[1]];
    // In single precision, so that the rounding of a zoom moves nothing.
    const double aspect = static_cast<float>(metres[0] * (across[1] - across[0]) / (metres[1] * (up[1] - up[0])));
    if (aspect > (scene.axes[tile.pane.axes[1]].is_vertical ? 5 : 10))
        tile.stretch = round_up(aspect / (1.5 * comfortable));
    if (aspect < 0.2) tile.stretch = 1 / round_up(1 / (comfortable * aspect));
    return aspect / tile.stretch;
}

/// One quantity's tiles, without their places. Axes of one cell count as absent.
std::vector<Tile> cuts_of(const Scene& scene, const Look& look) {
    std::vector<int> long_axes;
    Tile tile;
    for (int n = 0; n < std::ssize(scene.axes); ++n) {
        if (scene.axes[n].cells() > 1) long_axes.push_back(n);
        tile.pane.cell[n] = scene.axes[n].cell_at(look.slices[n].value_or(0));
        if (scene.columns) tile.pane.place[n] = look.slices[n].value_or(scene.axes[n].centre(0));
    }
    tile.pane.level = look.level;
    if (long_axes.size() < 3) {
        tile.pane.axes = {long_axes.empty() ? 0 : long_axes[0], long_axes.size() == 2 ? long_axes[1] : -1};
        tile.is_profile = !tile.is_a_map() && scene.axes[tile.pane.axes[0]].is_vertical;
        return {tile};
    }
    std::vector<Tile> cuts;
    for (tile.slice = 2; tile.slice >= 0; --tile.slice) {
        tile.pane.axes = {tile.slice == 0 ? 1 : 0, tile.slice == 2 ? 1 : 2};
        if (look.slices[tile.slice]) cuts.push_back(tile);
    }
    return cuts;
}

/// Places the tiles in rows of so many, close together in the middle. Returns the geometric mean of their areas.
double place(std::vector<Tile>& tiles, const std::vector<double>& aspects, std::size_t columns, Rect area, float s) {
    const std::size_t rows = (tiles.size() + columns - 1) / columns;
    const float right = s * (tiles[0].is_a_map() ? bar_room : 24), beside = s * Chart::left + right,
                above_and_below = s * (Chart::top + Chart::bottom + 4);
    const float room_across = std::max(8.0F, area.width() / static_cast<float>(columns) - beside),
                room_up = std::max(8.0F * static_cast<float>(rows),
                                   area.height() - static_cast<float>(rows) * above_and_below);
    // Maps have one width, and a row is as high as its highest needs.
    std::vector<float> heights(rows);
    float total = 0, width = room_across;
    for (std::size_t n = 0; n < tiles.size(); ++n)
        heights[n / columns] =
            std::max(heights[n / columns], aspects[n] > 0 ? static_cast<float>(width / aspects[n]) : 0.7F * width);
    for (const float height : heights) total += height;
    const float shrink = std::min(1.0F, room_up / total);
    if (tiles[0].is_a_map()) width *= shrink;

    double log_area = 0;
    float y = area.middle().y - (shrink * total + static_cast<float>(rows) * above_and_below) / 2;
    for (std::size_t n = 0; n < tiles.size(); ++n) {
        const float row_height = shrink * heights[n / columns],
                    height = aspects[n] > 0 ? static_cast<float>(width / aspects[n]) : row_height;
        const float x =
            area.middle().x + (static_cast<float>(n % columns) - static_cast<float>(columns) / 2) * (width + beside);
        const ImVec2 corner(std::round(x + s * Chart::left), std::round(y + s * Chart::top));
        tiles[n].plot = {corner,
                         corner + ImVec2(std::max(2.0F, std::round(width)), std::max(2.0F, std::round(height)))};
        log_area += std::log(width * height);
        if (n % columns == columns - 1) y += row_height + above_and_below;
    }
    return std::exp(log_area / static_cast<double>(tiles.size()));
}

} // namespace

std::vector<Tile> lay_out(const Scene& scene, const Look& look, Rect area, float scale) {
    const std::vector<Tile> cuts = cuts_of(scene, look);
    const std::size_t count = look.shown.size();
    std::vector<Tile> tiles;
    double largest = 0;
    for (std::size_t columns = 1; columns <= cuts.size() * count; ++columns) {
        // The cuts of a quantity stay together: in a column where the quantities fill whole rows, and else in a row.
        const std::size_t band = count % columns == 0 ? columns : 1;
        if (band != columns && count > 1 && columns % cuts.size() != 0) continue;
        std::vector<Tile> trial;
        std::vector<double> aspects;
        for (std::size_t n = 0; n < cuts.size() * count; ++n) {
            Tile& tile = trial.emplace_back(cuts[n / band % cuts.size()]);
            tile.pane.quantity = look.shown[n / (band * cuts.size()) * band + n % band];
            aspects.push_back(shape(scene, tile, look));
        }
        if (const double size = place(trial, aspects, columns, area, scale); tiles.empty() || size > 1.05 * largest) {
            largest = size;
            tiles = std::move(trial);
        }
    }
    for (Tile& tile : tiles) {
        const int width = static_cast<int>(tile.plot.width()), height = static_cast<int>(tile.plot.height());
        tile.pane.smooth = look.smooth;
        tile.pane.pixels = {tile.is_profile ? height : width, tile.is_a_map() ? height : 1};
        for (std::size_t n = 0; n < (tile.is_a_map() ? 2U : 1U); ++n)
            tile.pane.window[n] = look.windows[tile.pane.axes[n]];
    }
    return tiles;
}

} // namespace sim::graphics
