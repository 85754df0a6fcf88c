#include "overlays.hpp"

#include <cmath>
#include <numbers>

namespace sim::graphics {
namespace {

struct Arrow {
    std::array<int, 2> index;       ///< in the lattice
    std::array<double, 2> at;       ///< on the tile's axes
    std::array<double, 2> velocity; ///< the second is stretched as its axis is
};

/// Moves an arrow to its column of a flow model's grid, and turns it from the grid's axes to those of the map.
void put_on_its_column(Arrow& arrow, const Scene& scene) {
    const Columns& columns = *scene.columns;
    const int x = scene.lattice[0][arrow.index[0]], y = scene.lattice[1][arrow.index[1]];
    const auto &first = columns.corner(x, y), &last = columns.corner(x + 1, y + 1);
    const auto eastwards = [&](double to) {
        return columns.in_degrees ? std::remainder(to - first[0], 360) : to - first[0];
    };
    arrow.at = {first[0] + eastwards(last[0]) / 2, (first[1] + last[1]) / 2};
    const double shortening = columns.in_degrees ? std::cos(arrow.at[1] * std::numbers::pi / 180) : 1;
    std::array<double, 2> turned{};
    for (const int n : {0, 1}) {
        const auto& next = columns.corner(x + 1 - n, y + n);
        const double east = eastwards(next[0]) * shortening, north = next[1] - first[1];
        turned = {turned[0] + arrow.velocity[n] * east / std::hypot(east, north),
                  turned[1] + arrow.velocity[n] * north / std::hypot(east, north)};
    }
    arrow.velocity = turned;
}

std::vector<Arrow> arrows_in(const Scene& scene, const Tile& tile, std::span<const float> arrows) {
    std::vector<Arrow> found;
    const auto [across, up] = tile.pane.axes;
    if (arrows.empty() || !tile.is_a_map()) return found;
    if (scene.columns && (up != 1 || (scene.layers > 0 && tile.pane.level != Level::layer))) return found;
    std::array<int, 3> index{}, counts{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::vector<int>& cells = scene.lattice[axis];
        const int own = scene.columns ? static_cast<int>(tile.pane.place[2]) : tile.pane.cell[axis];
        const auto distance = [&](int cell) { return std::abs(cell - own); };
        index[axis] = static_cast<int>(std::ranges::min_element(cells, {}, distance) - cells.begin());
        counts[axis] = static_cast<int>(cells.size());
    }
    for (index[up] = 0; index[up] < counts[up]; ++index[up])
        for (index[across] = 0; index[across] < counts[across]; ++index[across]) {
            const float* velocity =
                &arrows[static_cast<std::size_t>((index[2] * counts[1] + index[1]) * counts[0] + index[0]) *
                        scene.axes.size()];
            if (const double speed = std::hypot(velocity[across], velocity[up]); !(speed > 0) || !std::isfinite(speed))
                continue;
            Arrow& arrow = found.emplace_back(Arrow{{index[across], index[up]}, {}, {velocity[across], velocity[up]}});
            if (scene.columns) put_on_its_column(arrow, scene);
            for (std::size_t n = 0; !scene.columns && n < 2; ++n)
                arrow.at[n] = scene.axes[tile.pane.axes[n]].centre(scene.lattice[tile.pane.axes[n]][arrow.index[n]]);
            arrow.velocity[1] *= tile.stretch;
        }
    return found;
}

/// Says where a probe is that does not lie in the tile's slice.
std::string offset_of(const Scene& scene, const Tile& tile, const Marker& probe) {
    if (tile.slice < 0) return "";
    const Axis& axis = scene.axes[tile.slice];
    const bool is_in_it = tile.slice == 2 && tile.pane.level != Level::z
                              ? tile.pane.level == Level::layer && probe.layer == static_cast<int>(tile.pane.place[2])
                              : axis.cell_at(probe.at[tile.slice]) == tile.pane.cell[tile.slice];
    return is_in_it ? "" : ", " + coordinate_text(axis, probe.at[tile.slice]);
}

/// The first corner of a point at which it stays in the plot and, if that can be, clear of the others.
Rect place_for_a_label(ImVec2 at, ImVec2 size, float gap, Rect plot, std::span<const Rect> others) {
    std::vector<Rect> places;
    for (const float y : {at.y - gap - size.y, at.y + gap})
        for (const float x : {at.x + gap, at.x - gap - size.x}) places.push_back({{x, y}, ImVec2(x, y) + size});
    return std::ranges::min(places, {}, [&](const Rect& own) {
        const auto overlaps = [&](const Rect& other) {
            return own.least.x < other.most.x && other.least.x < own.most.x && own.least.y < other.most.y &&
                   other.least.y < own.most.y;
        };
        return std::pair(!plot.holds(own.least) || !plot.holds(own.most), std::ranges::count_if(others, overlaps));
    });
}

} // namespace

void draw_colour_bar(const Gui& gui, Rect plot, const Ruler& ruler, const ColourMap& colours, Range values,
                     std::span<const double> thresholds) {
    const Scale& scale = ruler.scale;
    ImDrawList& page = Gui::page();
    const float s = gui.scale, left = std::round(plot.most.x + 12 * s);
    const Rect bar{{left, plot.least.y}, {left + std::round(14 * s), plot.most.y}};
    const auto parts = static_cast<double>(colours.size() - 1);
    for (std::size_t n = 0; n + 1 < colours.size(); ++n) {
        const ImU32 lower = colour(colours[n]), upper = colour(colours[n + 1]);
        page.AddRectFilledMultiColor(bar.at(0, static_cast<double>(n + 1) / parts),
                                     bar.at(1, static_cast<double>(n) / parts), upper, upper, lower, lower);
    }
    page.AddRect(bar.least - ImVec2(1, 1), bar.most + ImVec2(1, 1), muted);
    // A tip stands for values beyond the end. A log scale nearly always has some below.
    for (const int end : {0, 1}) {
        if (end == 0 ? scale.logarithmic || scale.share(values[0]) > -0.01 : scale.share(values[1]) < 1.01) continue;
        const ImVec2 tip = bar.at(0.5, end) + ImVec2(0, end == 0 ? 9 * s : -9 * s);
        page.AddTriangleFilled(bar.at(1 - end, end), tip, bar.at(end, end),
                               colour(end == 0 ? colours.front() : colours.back()));
        page.AddTriangle(bar.at(1 - end, end), tip, bar.at(end, end), muted);
    }
    for (const double threshold : thresholds)
        if (const double share = scale.share(threshold); share > 0 && share < 1)
            page.AddLine(bar.at(0, share), bar.at(1, share), dark, 1.5F * s);
    for (const Tick& tick : ruler.ticks(static_cast<int>(bar.height() / (30 * s)))) {
        const ImVec2 at(bar.most.x, std::floor(bar.at(1, scale.share(tick.value)).y));
        page.AddLine(at, at + ImVec2(4 * s, 0), muted);
        gui.write(tick.text, at + ImVec2(7 * s, 0), {0, 0.5}, Type::small, muted);
    }
}

void draw_scale_bar(const Gui& gui, const Scene& scene, const Tile& tile) {
    const float s = gui.scale;
    if (tile.stretch != 1 || scene.axes[tile.pane.axes[1]].is_vertical || tile.plot.width() < 320 * s) return;
    constexpr double radian = std::numbers::pi / 180;
    const auto [across, up] = tile.pane.window;
    if (scene.axes[0].in_degrees && up[1] - up[0] > 30) return; // the scale varies too much over such a map
    const double metres = (across[1] - across[0]) *
                          (scene.axes[0].in_degrees ? earth_radius * radian * std::cos(radian * (up[0] + up[1]) / 2)
                                                    : scene.ground_over_map);
    const double length = round_up(metres / 12);
    const ImVec2 start(tile.plot.least.x, std::round(tile.plot.most.y + 32 * s)),
        end = start + ImVec2(static_cast<float>(length / metres) * tile.plot.width(), 0);
    Gui::page().AddRectFilled(start - ImVec2(0, 1.5F * s), end + ImVec2(0, 1.5F * s), dark);
    gui.write(length >= 1000 ? number_text(length / 1000) + " km" : number_text(length) + " m", end + ImVec2(6 * s, 0),
              {0, 0.5}, Type::small, muted);
}

// Pieces that are out of view or shorter than a pixel are left out.
void draw_coastline(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart) {
    if (tile.pane.axes != std::array{0, 1}) return;
    const auto is_beside = [&](const auto& from, const auto& to, std::size_t n) {
        return std::max(from[n], to[n]) >= tile.pane.window[n][0] && std::min(from[n], to[n]) <= tile.pane.window[n][1];
    };
    for (const auto& line : scene.coastline)
        for (std::size_t first = 0, next = 1; next < line.size(); ++next) {
            const auto &from = line[first], &to = line[next];
            const ImVec2 start = chart.point(from[0], from[1]), end = chart.point(to[0], to[1]);
            const float pixels = std::hypot(end.x - start.x, end.y - start.y);
            if (pixels < 1.5F && next + 1 < line.size()) continue;
            first = next;
            if (is_beside(from, to, 0) && is_beside(from, to, 1))
                Gui::page().AddLine(start, end, colour(0x4a4436), gui.scale);
        }
}

// A few fast ones must not make specks of all the rest.
double arrow_speed(const Scene& scene, const Tile& tile, std::span<const float> arrows) {
    std::vector<double> speeds;
    for (const Arrow& arrow : arrows_in(scene, tile, arrows))
        speeds.push_back(std::hypot(arrow.velocity[0], arrow.velocity[1]));
    std::ranges::sort(speeds);
    return speeds.empty() ? 0 : round_up(0.7 * std::max(speeds[speeds.size() * 9 / 10], speeds.back() / 2));
}

void draw_arrow(const Gui& gui, ImVec2 middle, ImVec2 way, ImU32 ink) {
    const float length = std::hypot(way.x, way.y);
    if (length < 2 * gui.scale) return;
    const ImVec2 head = std::min(0.5F, 6 * gui.scale / length) * way, tip = middle + 0.5F * way,
                 side = 0.42F * ImVec2(-head.y, head.x);
    Gui::page().AddLine(middle - 0.5F * way - ImVec2(0.5, 0.5), tip - 0.8F * head - ImVec2(0.5, 0.5), ink,
                        1.2F * gui.scale);
    Gui::page().AddTriangleFilled(tip, tip - head + side, tip - head - side, ink);
}

float draw_arrows(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart,
                  std::span<const float> arrows, double speed, ImU32 ink) {
    const float least_spacing = 26 * gui.scale;
    std::array<int, 2> strides{};
    for (std::size_t n = 0; n < 2; ++n) {
        const auto [from, to] = scene.axes[tile.pane.axes[n]].range();
        const double pixels = tile.pane.pixels[n] * (to - from) / (tile.pane.window[n][1] - tile.pane.window[n][0]);
        strides[n] = static_cast<int>(
            std::ceil(least_spacing * static_cast<double>(scene.lattice[tile.pane.axes[n]].size()) / pixels));
    }
    const float length = 0.85F * least_spacing;
    for (const auto& [index, at, velocity] : arrows_in(scene, tile, arrows)) {
        if (index[0] % strides[0] != strides[0] / 2 || index[1] % strides[1] != strides[1] / 2) continue;
        draw_arrow(gui, chart.point(at[0], at[1]),
                   length * ImVec2(static_cast<float>(velocity[0] / speed), static_cast<float>(-velocity[1] / speed)),
                   ink);
    }
    return length;
}

void draw_cuts(const Gui& gui, const Look& look, const Tile& tile, const Chart& chart) {
    for (std::size_t n = 0; n < 2; ++n) {
        const std::optional<double>& cut = look.slices[tile.pane.axes[n]];
        if (!cut || tile.slice < 0 || (tile.pane.axes[n] == 2 && look.level != Level::z)) continue;
        const double share = (n == 0 ? chart.across : chart.up).scale.share(*cut);
        const int dashes = 1 + static_cast<int>((n == 0 ? chart.plot.height() : chart.plot.width()) / (10 * gui.scale));
        const auto at = [&](double dash) {
            return n == 0 ? chart.plot.at(share, dash / dashes) : chart.plot.at(dash / dashes, share);
        };
        for (int dash = 0; dash < dashes; ++dash)
            Gui::page().AddLine(at(dash), at(dash + 0.5), colour(0x9098a0), gui.scale);
    }
}

void draw_source(const Gui& gui, ImVec2 at) {
    Gui::page().AddCircle(at, 6 * gui.scale, white, 24, 4 * gui.scale);
    Gui::page().AddCircle(at, 6 * gui.scale, colour(0xd7263d), 24, 2 * gui.scale);
}

void draw_probe(const Gui& gui, ImVec2 at) {
    Gui::page().AddNgonFilled(at, 6.5F * gui.scale, dark, 4);
    Gui::page().AddNgonFilled(at, 4.5F * gui.scale, white, 4);
}

void draw_markers(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart,
                  std::span<const ImVec2> curve) {
    const float s = gui.scale;
    const auto place = [&](const Marker& marker) -> std::optional<ImVec2> {
        const double first = marker.at[tile.pane.axes[0]];
        const double across = tile.is_profile ? 0 : chart.across.scale.share(first),
                     up = tile.is_a_map() ? chart.up.scale.share(marker.at[tile.pane.axes[1]])
                                          : (tile.is_profile ? chart.up.scale.share(first) : 0);
        if (std::min(across, up) < -1e-6 || std::max(across, up) > 1 + 1e-6) return std::nullopt;
        return chart.plot.at(across, up);
    };
    for (const Marker& source : scene.sources)
        if (const std::optional<ImVec2> at = place(source)) draw_source(gui, *at);
    std::vector<Rect> labels;
    for (const Marker& probe : scene.probes) {
        const std::optional<ImVec2> at = place(probe);
        if (!at) continue;
        draw_probe(gui, *at);
        if (probe.name.find(" = ") != std::string::npos) continue; // the axes show its coordinates already
        const std::string name = gui.fitted(probe.name, Type::small, 140 * s) + offset_of(scene, tile, probe);
        const ImVec2 size = gui.size_of(name, Type::small) + s * ImVec2(8, 2);
        Rect label = place_for_a_label(*at, size, 6 * s, chart.plot, labels);
        const ImVec2 lift(0, size.y / 2);
        while (label.least.y - lift.y > chart.plot.least.y &&
               std::ranges::any_of(curve, [&](ImVec2 point) { return label.holds(point); }))
            label = {label.least - lift, label.most - lift};
        labels.push_back(label);
        for (const ImVec2 shift : {ImVec2(-1, -1), {-1, 1}, {1, -1}, {1, 1}, {-1, 0}, {1, 0}, {0, -1}, {0, 1}})
            gui.write(name, label.middle() + s * shift, {0.5, 0.5}, Type::small, white);
        gui.write(name, label.middle(), {0.5, 0.5}, Type::small);
    }
}

} // namespace sim::graphics
