#include "chart.hpp"

#include <algorithm>
#include <cmath>

namespace sim::graphics {

ImU32 line_colour(std::size_t number) {
    constexpr unsigned colours[] = {0x0072b2, 0xd55e00, 0x009e73, 0xe69f00, 0xcc79a7, 0x56b4e9, 0x444444};
    return colour(colours[number % std::size(colours)]);
}

void Chart::draw_axes(const Gui& gui, bool with_grid) const {
    ImDrawList& page = Gui::page();
    const float s = gui.scale, thin = std::max(1.0F, std::floor(s));
    const auto rule = [&](ImVec2 from, ImVec2 to, ImU32 ink) {
        page.AddRectFilled({std::floor(from.x), std::floor(from.y)}, {std::floor(to.x) + thin, std::floor(to.y) + thin},
                           ink);
    };
    for (const Tick& tick : across.ticks(static_cast<int>(plot.width() / (75 * s)))) {
        const ImVec2 at = plot.at(across.scale.share(tick.value), 0);
        if (with_grid) rule({at.x, plot.least.y}, at, faint);
        rule(at, at + ImVec2(0, 4 * s), muted);
        gui.write(tick.text, at + ImVec2(0, 7 * s), {0.5, 0}, Type::small, muted);
    }
    float widest = 0;
    for (const Tick& tick : up.ticks(static_cast<int>(plot.height() / (36 * s)))) {
        const ImVec2 at = plot.at(0, up.scale.share(tick.value));
        if (with_grid) rule(at, {plot.most.x, at.y}, faint);
        rule(at - ImVec2(5 * s, 0), at - ImVec2(thin, 0), muted);
        gui.write(tick.text, at - ImVec2(8 * s, 0), {1, 0.5}, Type::small, muted);
        widest = std::max(widest, gui.size_of(tick.text, Type::small).x);
    }
    page.AddRect(plot.least - ImVec2(1, 1), plot.most + ImVec2(1, 1), muted, 0, 0, thin);
    gui.write(across.label, plot.at(0.5, 0) + ImVec2(0, 24 * s), {0.5, 0}, Type::small);
    gui.write_upright(up.label, plot.at(0, 0.5) -
                                    ImVec2(std::min(widest + 20 * s, std::max(widest + 15 * s, (left - 7) * s)), 0));
}

void Chart::draw_line(const Gui& gui, std::span<const double> x, std::span<const double> y, ImU32 ink,
                      float width) const {
    ImDrawList& page = Gui::page();
    const ImVec2 margin(gui.scale, gui.scale);
    page.PushClipRect(plot.least - margin, plot.most + margin);
    const auto near = [](const Scale& scale, double value) { return std::clamp(scale.share(value), -100.0, 100.0); };
    for (std::size_t n = 0; n <= x.size(); ++n)
        if (n < x.size() && std::isfinite(x[n] + y[n]))
            page.PathLineTo(plot.at(near(across.scale, x[n]), near(up.scale, y[n])));
        else
            page.PathStroke(ink, 0, width * gui.scale);
    page.PopClipRect();
}

namespace {

/// A limit of detection is an open triangle that points down.
void draw_measured(const Gui& gui, const Chart& chart, const Measured& measured) {
    ImDrawList& page = Gui::page();
    const ImU32 ink = line_colour(static_cast<std::size_t>(measured.probe));
    const float size = 4 * gui.scale;
    for (std::size_t n = 0; n < measured.times.size(); ++n) {
        if (const double share = chart.across.scale.share(measured.times[n]); share < 0 || share > 1) continue;
        const ImVec2 at = chart.point(measured.times[n], measured.values[n]);
        if (measured.are_limits[n]) {
            page.AddTriangle(at - ImVec2(size, size), at + ImVec2(size, -size), at + ImVec2(0, size), ink, gui.scale);
        } else {
            page.AddCircleFilled(at, size, dark);
            page.AddCircleFilled(at, size - gui.scale, ink);
        }
    }
}

} // namespace

void draw_probes(const Gui& gui, const Scene& scene, Rect area, int species, const Picture& picture) {
    const Quantity& quantity = scene.quantities[species];
    const bool is_measured = std::ranges::count(scene.measured, species, &Measured::species) > 0;
    draw_series(gui, scene, area,
                label_of({quantity.name, "", quantity.units}) + " at the probes" +
                    (is_measured ? "; the points are measured" : ""),
                picture.probes, picture.time, species);
}

void draw_series(const Gui& gui, const Scene& scene, Rect area, const std::string& heading,
                 std::span<const Curve> curves, double now, int measured) {
    const float s = gui.scale, legend = 110 * s;
    Range values{0, 0}, times{scene.span[0], std::max(now, std::lerp(scene.span[0], scene.span[1], 1e-6))};
    for (const Curve& curve : curves) {
        for (const double value : curve.values) values = {std::fmin(values[0], value), std::fmax(values[1], value)};
        if (!curve.times.empty()) times[1] = std::max(times[1], curve.times.back());
    }
    for (const Measured& each : scene.measured)
        for (const double value : each.species == measured ? std::span(each.values) : std::span<const double>())
            values = {std::fmin(values[0], value), std::fmax(values[1], value)};
    if (times[1] == times[0]) times[1] += 1;
    const Chart chart{{area.least + s * ImVec2(Chart::left, Chart::top), area.most - ImVec2(legend, s * Chart::bottom)},
                      Ruler::of_time(scene, times),
                      {Scale::around(values, false)}};
    if (chart.plot.width() < 20) return;
    chart.draw_axes(gui, true);
    gui.write(gui.fitted(heading, Type::small, chart.plot.width() + legend), chart.plot.least - ImVec2(0, 6 * s),
              {0, 1}, Type::small);
    for (std::size_t n = 0; n < curves.size(); ++n) // the first is wider, so that it shows under an equal one
        chart.draw_line(gui, curves[n].times, curves[n].values, line_colour(n), n == 0 ? 3.5F : 1.6F);
    for (const Measured& each : scene.measured)
        if (each.species == measured) draw_measured(gui, chart, each);
    for (std::size_t n = 0, row = 0; n < curves.size(); ++n) {
        if (curves[n].times.empty()) continue;
        const ImVec2 entry(chart.plot.most.x + 8 * s, chart.plot.least.y + (7 + 16 * static_cast<float>(row++)) * s);
        if (entry.y >= area.most.y - 8 * s) break;
        Gui::page().AddLine(entry, entry + ImVec2(12 * s, 0), line_colour(n), 3 * s);
        gui.write(gui.fitted(curves[n].name, Type::small, legend - 26 * s), entry + ImVec2(17 * s, 0), {0, 0.5},
                  Type::small, muted);
    }
    if (const double share = chart.across.scale.share(now); share < 1)
        Gui::page().AddLine(chart.plot.at(share, 0), chart.plot.at(share, 1), dark, s);
}

} // namespace sim::graphics
