// What is drawn on and beside a map.
#pragma once

#include "chart.hpp"
#include "colour_maps.hpp"
#include "tiles.hpp"

namespace sim::graphics {

void draw_colour_bar(const Gui& gui, Rect plot, const Ruler& ruler, const ColourMap& colours, Range values,
                     std::span<const double> thresholds);
/// Beneath a map that is true to scale.
void draw_scale_bar(const Gui& gui, const Scene& scene, const Tile& tile);
void draw_coastline(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart);
/// Where the other slices of a solid cross this one.
void draw_cuts(const Gui& gui, const Look& look, const Tile& tile, const Chart& chart);

/// The round speed that a whole arrow stands for, or 0 where nothing moves.
double arrow_speed(const Scene& scene, const Tile& tile, std::span<const float> arrows);
/// A solid's come from the layer of the lattice that is nearest to the slice. Returns a whole arrow's length.
float draw_arrows(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart,
                  std::span<const float> arrows, double speed, ImU32 ink);
void draw_arrow(const Gui& gui, ImVec2 middle, ImVec2 way, ImU32 ink);

void draw_source(const Gui& gui, ImVec2 at);
void draw_probe(const Gui& gui, ImVec2 at);
/// A solid's are projected onto each slice. Those of a line lie on its axis, and their labels keep clear of its
/// `curve`.
void draw_markers(const Gui& gui, const Scene& scene, const Tile& tile, const Chart& chart,
                  std::span<const ImVec2> curve = {});

} // namespace sim::graphics
