#include "pointer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace sim::graphics {

double& Brush::concentration(int species, const Figure& figure, const Picture& picture) {
    const double top = figure.scale_of(species, picture).range[1];
    return concentrations.try_emplace(species, top > 0 ? round_up(top / 2) : 1).first->second;
}

Place Pointer::place_at(const Tile& tile, ImVec2 point) const {
    const double across = (point.x - tile.plot.least.x) / tile.plot.width(),
                 up = (tile.plot.most.y - point.y) / tile.plot.height();
    const auto& [axes, window] = std::tie(tile.pane.axes, tile.pane.window);
    Place place{};
    for (std::size_t n = 0; n < scene_.axes.size(); ++n)
        place[n] = scene_.columns ? tile.pane.place[n] : scene_.axes[n].centre(tile.pane.cell[n]);
    place[axes[0]] = std::lerp(window[0][0], window[0][1], tile.is_profile ? up : across);
    if (tile.is_a_map()) place[axes[1]] = std::lerp(window[1][0], window[1][1], up);
    return place;
}

// Every axis zooms alike, so each map keeps its shape.
void Pointer::move_view(const Tile& tile, const Place& fixed, const Place& to, double zoom) {
    const Axis& first = scene_.axes[tile.pane.axes[0]];
    const double before = (tile.pane.window[0][1] - tile.pane.window[0][0]) / (first.range()[1] - first.range()[0]);
    zoom = std::max(zoom, std::min(1.0, 2 / (before * first.cells())));
    for (std::size_t n = 0; n < scene_.axes.size(); ++n) {
        const auto [least, most] = scene_.axes[n].range();
        if (n == 2 && tile.level() != Level::z) return; // the map says nothing of where the heights should zoom
        Range& window = figure_.look.windows[n];
        const double length = zoom * (window[1] - window[0]);
        const double from = std::max(least, std::min(fixed[n] - (to[n] - window[0]) * zoom, most - length));
        window = {from, std::min(from + length, most)};
    }
}

void Pointer::paint(const Tile& tile, const Picture& picture, const Place& place) {
    const ImVec2 mouse = ImGui::GetIO().MousePos;
    ImGui::GetForegroundDrawList()->AddCircle(mouse, brush.radius, dark, 40, 3);
    ImGui::GetForegroundDrawList()->AddCircle(mouse, brush.radius, white, 40, 1);
    const bool has_moved = std::hypot(mouse.x - last_dab_.x, mouse.y - last_dab_.y) > brush.radius / 2;
    if (!ImGui::IsMouseClicked(ImGuiMouseButton_Left) && !(ImGui::IsMouseDown(ImGuiMouseButton_Left) && has_moved))
        return;
    last_dab_ = mouse;
    Dab dab{.species = tile.pane.quantity,
            .at = place,
            .concentration = brush.concentration(tile.pane.quantity, figure_, picture),
            .level = tile.level()};
    const Place rim = place_at(tile, mouse + ImVec2(brush.radius, -brush.radius));
    for (std::size_t n = 0; n < place.size(); ++n) dab.radius[n] = rim[n] - place[n];
    feed_.helm()->release(dab);
}

void Pointer::tell_values(const Picture& picture, const Place& place, Level level, Wish& wish) const {
    Pane pane{.axes = {-1, -1}, .place = scene_.columns ? place : Place{}, .level = level};
    std::vector<std::string> coordinates;
    for (std::size_t n = 0; n < scene_.axes.size(); ++n) {
        const Axis& axis = scene_.axes[n];
        pane.cell[n] = axis.cell_at(place[n]);
        if (axis.cells() > 1) coordinates.push_back(slice_text(scene_, static_cast<int>(n), level, place[n]));
    }
    std::string text = fmt::format("{}", fmt::join(coordinates, ", "));
    for (const int shown : figure_.look.shown) {
        pane.quantity = shown;
        wish.panes.push_back(pane);
        const auto plane = std::ranges::find(picture.planes, pane, &Plane::pane);
        const Quantity& quantity = scene_.quantities[shown];
        const double value = plane == picture.planes.end() ? 0 : plane->unit * plane->values[0];
        text += fmt::format("\n{}: {}", quantity.name,
                            plane == picture.planes.end() ? "…"
                            : std::isnan(value)           ? "land"
                                                          : number_text(value) + " " + units_text(quantity.units));
    }
    ImGui::SetTooltip("%s", text.c_str());
}

void Pointer::act(const Picture& picture, Wish& wish) {
    const ImGuiIO& io = ImGui::GetIO();
    const int held = io.MouseDown[0] ? 0 : (io.MouseDown[1] ? 1 : 2);
    const bool drags = ImGui::IsMouseDown(held);
    const auto tile = std::ranges::find_if(figure_.tiles(), [&](const Tile& each) {
        return each.plot.holds(drags ? io.MouseClickedPos[held] : io.MousePos);
    });
    if (io.WantCaptureMouse || tile == figure_.tiles().end() || !ImGui::IsMousePosValid()) return;
    const Place place = place_at(*tile, io.MousePos);
    const bool paints = brush.is_on && feed_.helm() != nullptr && tile->pane.quantity < scene_.species;
    if (paints && tile->plot.holds(io.MousePos)) paint(*tile, picture, place);
    if (io.MouseWheel != 0) move_view(*tile, place, place, std::pow(0.8, io.MouseWheel));
    if (drags && !(paints && held == 0) && !ImGui::IsMouseClicked(held))
        move_view(*tile, place_at(*tile, io.MousePos - io.MouseDelta), place, 1);
    if (!paints && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) figure_.show_all();
    if (!drags) tell_values(picture, place, tile->level(), wish);
}

} // namespace sim::graphics
