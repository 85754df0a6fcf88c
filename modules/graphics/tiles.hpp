// Where each map or line of a figure lies.
#pragma once

#include "gui.hpp"

namespace sim::graphics {

/// What the colour bar needs beside a map, at the scale 1.
constexpr float bar_room = 98;

struct Tile {
    Pane pane;
    Rect plot;
    int slice = -1;          ///< the axis that it cuts
    double stretch = 1;      ///< of its second axis against the first
    bool is_profile = false; ///< a line along the vertical, which is drawn upright

    bool is_a_map() const { return pane.axes[1] >= 0; }
    /// What the third coordinate of a point in it is.
    Level level() const { return pane.axes[0] == 2 || pane.axes[1] == 2 ? Level::z : pane.level; }
};

/// As large as they fit.
std::vector<Tile> lay_out(const Scene& scene, const Look& look, Rect area, float scale);

} // namespace sim::graphics
