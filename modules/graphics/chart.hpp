// Labelled axes, and lines between them.
#pragma once

#include "gui.hpp"
#include "scales.hpp"

#include <span>

namespace sim::graphics {

struct Chart {
    /// What the labels need beside the plot, at the scale 1.
    static constexpr float left = 80, bottom = 42, top = 26;

    Rect plot;
    Ruler across, up;

    ImVec2 point(double x, double y) const { return plot.at(across.scale.share(x), up.scale.share(y)); }

    void draw_axes(const Gui& gui, bool with_grid) const;
    /// It is broken where a value is not finite.
    void draw_line(const Gui& gui, std::span<const double> x, std::span<const double> y, ImU32 ink,
                   float width = 2) const;
};

/// Those that can be told apart with any colour vision (Okabe and Ito).
ImU32 line_colour(std::size_t number);

/// Curves against time, with a heading and a legend, and a mark at the present. If they are those of the probes, the
/// observations of the species `measured` are drawn beside them.
void draw_series(const Gui& gui, const Scene& scene, Rect area, const std::string& heading,
                 std::span<const Curve> curves, double now, int measured = -1);

/// Draws the curves that a picture has of one species at the probes.
void draw_probes(const Gui& gui, const Scene& scene, Rect area, int species, const Picture& picture);

} // namespace sim::graphics
