// What the mouse does on the figure: it zooms, pans, reads values and releases material.
#pragma once

#include "figure.hpp"

#include <sim/module/graphics.hpp>

#include <map>

namespace sim::graphics {

struct Brush {
    bool is_on = false;
    float radius = 20;                    ///< in pixels
    std::map<int, double> concentrations; ///< by species

    /// At first, about the top of the species' colours.
    double& concentration(int species, const Figure& figure, const Picture& picture);
};

class Pointer {
public:
    Pointer(Feed& feed, Figure& figure) : feed_(feed), scene_(feed.scene()), figure_(figure) {}

    Brush brush;

    /// Once a frame, when the figure is arranged. Adds the cell under it to the wish.
    void act(const Picture& picture, Wish& wish);

private:
    Place place_at(const Tile& tile, ImVec2 point) const;
    void move_view(const Tile& tile, const Place& fixed, const Place& to, double zoom);
    void paint(const Tile& tile, const Picture& picture, const Place& place);
    void tell_values(const Picture& picture, const Place& place, Level level, Wish& wish) const;

    Feed& feed_;
    const Scene& scene_;
    Figure& figure_;
    ImVec2 last_dab_;
};

} // namespace sim::graphics
