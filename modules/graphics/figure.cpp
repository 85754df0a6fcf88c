#include "figure.hpp"

#include "overlays.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace sim::graphics {
namespace {

constexpr float heading_height = 58, margin = 16;

bool is_light(unsigned rgb) { return 2 * (rgb >> 16U) + 7 * (rgb >> 8U & 255U) + (rgb & 255U) > 1500; }

/// Whether the values rise from zero, as in a plume.
bool has_clean_water(Range values) { return std::abs(values[0]) <= 1e-3 * values[1]; }

/// Times of arrival and of exposure are shown in the unit of the run's length.
TimeUnit unit_of(const Quantity& quantity, const Scene& scene) {
    return quantity.units == "s" && quantity.until ? unit_for(scene.span[1] - scene.span[0]) : TimeUnit{1, nullptr};
}

} // namespace

Figure::Figure(const Scene& scene, const Gui& gui, bool has_gpu)
    : look(scene.look), scene_(scene), gui_(gui), uses_interop_(has_gpu && look.interop && Interop::works()) {}

void Figure::show_all() { std::ranges::transform(scene_.axes, look.windows.begin(), &Axis::range); }

Wish Figure::arrange(Rect area) {
    area_ = area;
    area.least.y += heading_height * gui_.scale;
    tiles_ = lay_out(scene_, look, area, gui_.scale);
    Wish wish{.arrows = look.arrows && !scene_.lattice[0].empty()};
    for (Tile& tile : tiles_) {
        tile.pane.on_gpu = uses_interop_ && tile.is_a_map();
        wish.panes.push_back(tile.pane);
    }
    if (wish != std::exchange(wish_, wish)) speed_ = 0;
    return wish;
}

gl::Size Figure::size_within(ImVec2 most) {
    const float s = gui_.scale;
    if (arrange({{0, 0}, most}).panes[0].axes[1] < 0 && tiles_.size() <= 2) most.y *= 0.6F;
    arrange({{0, 0}, most});
    const float spare_across = tiles_[0].plot.least.x - s * Chart::left,
                spare_up = tiles_[0].plot.least.y - s * (heading_height + Chart::top);
    const auto even = [](float pixels) { return 2 * static_cast<int>(std::ceil(pixels / 2)); };
    return {even(std::max(most.x / 2, most.x - 2 * spare_across)), even(most.y - 2 * spare_up + 8 * s)};
}

Scale Figure::scale_of(int quantity, const Picture& picture) const {
    if (const std::optional<Range>& given = look.ranges[quantity]; given && (!look.logarithmic || (*given)[0] > 0))
        return {*given, look.logarithmic};
    const auto plane =
        std::ranges::find(picture.planes, quantity, [](const Plane& each) { return each.pane.quantity; });
    Range values = plane == picture.planes.end() ? Range{} : plane->range;
    if (look.colormap == "coolwarm" && !look.logarithmic && values[0] < 0 && values[1] > 0) // its middle is zero
        values = {std::min(values[0], -values[1]), std::max(values[1], -values[0])};
    const Quantity& own = scene_.quantities[quantity];
    const TimeUnit unit = unit_of(own, scene_);
    const bool is_a_plume = plane != picture.planes.end() && plane->pane.axes[1] >= 0 && !scene_.sources.empty() &&
                            !own.units.empty() && unit.name == nullptr && values[1] > 0 && has_clean_water(values);
    Scale scale = Scale::around({values[0] / unit.seconds, values[1] / unit.seconds},
                                look.chooses_scale ? is_a_plume : look.logarithmic);
    for (double& end : scale.range) end *= unit.seconds;
    for (const double threshold : own.thresholds)
        if (scale.logarithmic && threshold > 0 && threshold > values[0])
            scale.range[0] = std::min(scale.range[0], std::pow(10, std::ceil(std::log10(threshold)) - 1));
    return scale;
}

void Figure::draw_heading(const Picture& picture, float arrow_length) const {
    const float s = gui_.scale;
    const ImVec2 corner = area_.least + s * ImVec2(margin, 10);
    gui_.write(gui_.fitted(scene_.title, Type::large, area_.width() - 2 * margin * s), corner, {0, 0}, Type::large);
    const std::string time = time_text(scene_, picture.time);
    ImVec2 next(area_.most.x - margin * s, corner.y + 35 * s);
    gui_.write(time, {corner.x, next.y}, {0, 0.5}, Type::normal, muted);

    // The legend runs leftwards while there is room.
    const auto add = [&](const std::string& text, float sign_width, auto draw_sign) {
        const float width = gui_.size_of(text, Type::small).x + 6 * s;
        if (next.x - width - sign_width < corner.x + gui_.size_of(time, Type::normal).x + 10 * s) return;
        gui_.write(text, next, {1, 0.5}, Type::small, muted);
        draw_sign(next - ImVec2(width + sign_width / 2, 0));
        next.x -= width + sign_width + 16 * s;
    };
    if (arrow_length > 0)
        add(number_text(speed_) + " m/s", arrow_length,
            [&](ImVec2 at) { draw_arrow(gui_, at, {arrow_length, 0}, dark); });
    if (std::ranges::any_of(look.shown, [&](int shown) { return !scene_.quantities[shown].thresholds.empty(); }))
        add("threshold", 16 * s,
            [&](ImVec2 at) { Gui::page().AddLine(at - ImVec2(8 * s, 0), at + ImVec2(8 * s, 0), dark, s); });
    if (!scene_.probes.empty()) add("probe", 12 * s, [&](ImVec2 at) { draw_probe(gui_, at); });
    if (!scene_.sources.empty()) add("source", 14 * s, [&](ImVec2 at) { draw_source(gui_, at); });
}

void Figure::draw_caption(const Tile& tile) const {
    std::string note;
    if (tile.slice >= 0) note = slice_text(scene_, tile.slice, look.level, look.slices[tile.slice].value_or(0));
    if (tile.stretch != 1)
        note += fmt::format("{}{} stretched ×{:g}", note.empty() ? "" : ", ",
                            scene_.axes[tile.pane.axes[tile.stretch > 1 ? 1 : 0]].name,
                            std::max(tile.stretch, 1 / tile.stretch));
    if (const std::optional<double>& until = scene_.quantities[tile.pane.quantity].until)
        note += (note.empty() ? "until " : ", until ") + time_text(scene_, *until);
    const float s = gui_.scale, room = tile.plot.width() + (tile.is_a_map() ? bar_room * s : 0);
    Quantity quantity = scene_.quantities[tile.pane.quantity];
    if (const TimeUnit unit = unit_of(quantity, scene_); unit.name != nullptr) quantity.units = unit.name;
    if (gui_.size_of(label_of(quantity), Type::normal).x + gui_.size_of(note, Type::small).x + 10 * s > room)
        quantity.long_name.clear();
    const std::string label = gui_.fitted(label_of(quantity), Type::normal, room);
    const float width = gui_.size_of(label, Type::normal).x + 10 * s;
    const ImVec2 start = tile.plot.least - ImVec2(0, 6 * s);
    gui_.write(label, start, {0, 1});
    if (room > width + 30 * s)
        gui_.write(gui_.fitted(note, Type::small, room - width), start + ImVec2(width, 0), {0, 1}, Type::small, muted);
}

void Figure::draw_line(const Tile& tile, const Plane& plane, const Scale& scale) const {
    Chart chart{tile.plot,
                Ruler::along(scene_.axes[tile.pane.axes[0]], tile.pane.window[0]),
                {scale, "", unit_of(scene_.quantities[tile.pane.quantity], scene_).seconds}};
    std::vector<double> places, values;
    for (int n = -1; n <= plane.size[0]; ++n) { // the outermost values reach the ends
        places.push_back(
            std::lerp(plane.extent[0][0], plane.extent[0][1], std::clamp((n + 0.5) / plane.size[0], 0.0, 1.0)));
        values.push_back(plane.unit * plane.values[static_cast<std::size_t>(std::clamp(n, 0, plane.size[0] - 1))]);
    }
    if (tile.is_profile) {
        std::swap(chart.across, chart.up);
        std::swap(places, values);
    }
    chart.draw_axes(gui_, true);
    for (const double threshold : scene_.quantities[tile.pane.quantity].thresholds) {
        const Range level{threshold, threshold}, &whole = tile.pane.window[0];
        chart.draw_line(gui_, tile.is_profile ? level : whole, tile.is_profile ? whole : level, muted, 1);
    }
    chart.draw_line(gui_, places, values, line_colour(static_cast<std::size_t>(tile.pane.quantity)));
    std::vector<ImVec2> curve;
    for (std::size_t n = 0; n < places.size(); ++n) curve.push_back(chart.point(places[n], values[n]));
    draw_markers(gui_, scene_, tile, chart, curve);
}

void Figure::draw_history(const Tile& tile, const Curve& history, double now) const {
    const Quantity& quantity = scene_.quantities[tile.pane.quantity];
    Range values{history.values[0], history.values[0]};
    for (const double value : history.values) values = {std::fmin(values[0], value), std::fmax(values[1], value)};
    const std::optional<Range>& given = look.ranges[tile.pane.quantity];
    const Chart chart{tile.plot,
                      Ruler::of_time(scene_, {scene_.span[0], std::max(scene_.span[1], scene_.span[0] + 1e-30)}),
                      {given ? Scale{*given, look.logarithmic} : Scale::around(values, look.logarithmic), "",
                       unit_of(quantity, scene_).seconds}};
    chart.draw_axes(gui_, true);
    for (const double threshold : quantity.thresholds)
        chart.draw_line(gui_, scene_.span, Range{threshold, threshold}, muted, 1);
    chart.draw_line(gui_, history.times, history.values, line_colour(static_cast<std::size_t>(tile.pane.quantity)));
    if (now < scene_.span[1]) chart.draw_line(gui_, Range{now, now}, chart.up.scale.range, dark, 1);
}

void Figure::draw(const Picture& picture, bool is_new) {
    images_.resize(std::max(images_.size(), picture.planes.size()));
    std::vector<Interop*> shared;
    for (std::size_t n = 0; n < picture.planes.size(); ++n) {
        if (is_new && picture.planes[n].pane.axes[1] >= 0) images_[n].load(picture.planes[n]);
        if (images_[n].interop() != nullptr) shared.push_back(images_[n].interop());
    }
    Interop::give_to_opengl(shared);
    for (const Tile& tile : tiles_)
        speed_ = std::max(speed_, look.arrows ? arrow_speed(scene_, tile, picture.arrows) : 0);

    float arrow_length = 0;
    for (const Tile& tile : tiles_) {
        const auto plane = std::ranges::find_if(picture.planes, [&](const Plane& each) {
            return each.pane.quantity == tile.pane.quantity && each.pane.axes == tile.pane.axes;
        });
        draw_caption(tile);
        if (plane == picture.planes.end()) continue; // the next picture has it
        const Scale scale = scale_of(tile.pane.quantity, picture);
        if (const auto number = static_cast<std::size_t>(plane - picture.planes.begin());
            number < picture.histories.size()) {
            draw_history(tile, picture.histories[number], picture.time);
            continue;
        }
        if (!tile.is_a_map()) {
            draw_line(tile, *plane, scale);
            continue;
        }
        const Chart chart{tile.plot, Ruler::along(scene_.axes[tile.pane.axes[0]], tile.pane.window[0]),
                          Ruler::along(scene_.axes[tile.pane.axes[1]], tile.pane.window[1])};
        const Quantity& quantity = scene_.quantities[tile.pane.quantity];
        const bool is_an_arrival = quantity.until && quantity.name.find("_arrival") != std::string::npos;
        const ColourMap& colours =
            colour_map(look.colormap, has_clean_water(plane->range) && !is_an_arrival &&
                                          (!scene_.sources.empty() || !quantity.units.empty() || quantity.until));
        const GLuint image = images_[static_cast<std::size_t>(plane - picture.planes.begin())].paint(
            shader_, *plane, tile.pane, scale, colours, quantity.thresholds, look.smooth);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): ImGui's way to name a texture
        Gui::page().AddImage(reinterpret_cast<ImTextureID>(std::uintptr_t{image}), tile.plot.least, tile.plot.most,
                             {0, 1}, {1, 0});
        Gui::page().PushClipRect(tile.plot.least, tile.plot.most);
        if (speed_ > 0)
            arrow_length = draw_arrows(gui_, scene_, tile, chart, picture.arrows, speed_,
                                       is_light(colours[0]) || is_light(colours[4]) ? colour(0x20242a, 130)
                                                                                    : colour(0xffffff, 150));
        draw_coastline(gui_, scene_, tile, chart);
        draw_cuts(gui_, look, tile, chart);
        Gui::page().PopClipRect();
        chart.draw_axes(gui_, false);
        draw_markers(gui_, scene_, tile, chart);
        draw_colour_bar(gui_, tile.plot, {scale, "", unit_of(quantity, scene_).seconds}, colours, plane->range,
                        quantity.thresholds);
        draw_scale_bar(gui_, scene_, tile);
    }
    draw_heading(picture, arrow_length);
}

} // namespace sim::graphics
