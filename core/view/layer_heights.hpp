// Finds a height among the layers of a flow model, for pictures and for the brush.
#pragma once

#include "core/scheme/geometry.hpp"

#include <sim/module/scene.hpp>

namespace sim {

/// Returns the height that a coordinate of a slice stands for, in a column with this bed and surface.
SIM_POINT double height_of(graphics::Level level, double coordinate, double bed, double surface) {
    if (level == graphics::Level::depth) return surface - coordinate;
    return level == graphics::Level::height ? bed + coordinate : coordinate;
}

struct LayerHeights {
    /// The fluid of one column.
    struct Column {
        int lowest, highest;
        double bed, surface;
    };

    TypedStore centres, thickness;

    /// Returns the height of a cell's lower face for the side -1, and of its upper face for 1.
    SIM_POINT double face(Cell at, int side) const { return centres.read(at) + side * thickness.read(at) / 2; }

    SIM_POINT Column column(const Geometry& cells, Cell at) const {
        int lowest = 0, highest = cells.domain.cells.z - 1;
        while (lowest <= highest && !cells.is_fluid(at.with(2, lowest))) ++lowest;
        while (lowest <= highest && !cells.is_fluid(at.with(2, highest))) --highest;
        if (lowest > highest) return {};
        return {lowest, highest, face(at.with(2, lowest), -1), face(at.with(2, highest), 1)};
    }

    /// Returns the number of the layer at a height. With `blends`, its fraction says how far the height lies from the
    /// middle of that layer towards the middle of the next.
    SIM_POINT double layer_at(const Column& column, Cell at, double height, bool blends) const {
        int below = column.lowest;
        for (int last = column.highest; below < last;) {
            const int middle = (below + last + 1) / 2;
            if (centres.read(at.with(2, middle)) < height)
                below = middle;
            else
                last = middle - 1;
        }
        at = at.with(2, below);
        if (below == column.highest || !(centres.read(at) < height)) return below;
        const Cell above = at.moved(2, 1);
        if (thickness.read(above) < 1e-3 * thickness.read(at)) return below; // that one is dry
        if (!blends) return height > face(at, 1) ? below + 1 : below;
        return below + (height - centres.read(at)) / (centres.read(above) - centres.read(at));
    }
};

} // namespace sim
