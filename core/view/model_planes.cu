#include "core/device/launch.hpp"
#include "core/view/model_planes.hpp"

namespace sim {
namespace work {

/// A pixel is the mean over a square of the grid, which gives bilinear interpolation if that is one column wide. The
/// bed and the surface are means too, and each column gives its value at the same share of the way between its own.
struct SampleColumns {
    TypedStore subject;
    Geometry cells;
    LayerHeights heights;
    const ColumnPlace* columns;
    int pixel_axis[3]; ///< the axis of the plane that runs along each of the scene's, or -1
    int width, columns_in_a_row;
    double square; ///< in columns
    graphics::Level level;
    double first_level, level_spacing; ///< the vertical coordinate of the first pixel, and its step
    double dry; ///< a layer that is no thicker is drawn as land. It is negative if the heights are unknown
    bool blends;
    double unit;
    float* values;

    SIM_POINT int index(Cell pixel, int axis) const { return pixel_axis[axis] < 0 ? 0 : pixel[pixel_axis[axis]]; }

    /// Calls `visit(column, weight)`.
    template <class Visit> SIM_POINT void each_column(const float* place, Visit visit) const {
        const auto overlap = [&](int axis, int column) {
            return fmin(place[axis] + square / 2, column + 1.0) - fmax(place[axis] - square / 2, 1.0 * column);
        };
        const auto first = [&](int axis) { return point::max(0, static_cast<int>(place[axis] - square / 2)); };
        for (int y = first(1); y < cells.domain.cells.y && y < place[1] + square / 2; ++y)
            for (int x = first(0); x < cells.domain.cells.x && x < place[0] + square / 2; ++x)
                visit(Cell{x, y, 0}, overlap(0, x) * overlap(1, y));
    }

    SIM_POINT bool is_wet(Cell at) const { return cells.is_fluid(at) && (dry < 0 || heights.thickness.read(at) > dry); }

    SIM_POINT double value_in(Cell column, double layer) const {
        const Cell below = column.with(2, static_cast<int>(layer));
        const double way = layer - below.z, value = subject.read(below);
        return way == 0 ? value : value + way * (subject.read(below.moved(2, 1)) - value);
    }

    SIM_POINT double mean(const float* place, double coordinate) const {
        const bool by_layer = level == graphics::Level::layer;
        const int layer =
            by_layer ? point::max(0, point::min(static_cast<int>(coordinate), cells.domain.cells.z - 1)) : 0;
        double all = 0, fluid = 0, bed = 0, surface = 0;
        each_column(place, [&](Cell at, double weight) {
            const LayerHeights::Column own = by_layer ? LayerHeights::Column{} : heights.column(cells, at);
            all += weight;
            if (!(by_layer ? is_wet(at.with(2, layer)) : own.surface - own.bed > dry)) return;
            fluid += weight;
            bed += weight * own.bed;
            surface += weight * own.surface;
        });
        if (2 * fluid < all) return not_a_number<double>();
        bed /= fluid;
        surface /= fluid;
        const double share = by_layer ? 0 : (height_of(level, coordinate, bed, surface) - bed) / (surface - bed);
        if (share < 0) return not_a_number<double>();
        if (share > 1) return -infinity;

        double sum = 0, valid = 0;
        each_column(place, [&](Cell at, double weight) {
            const LayerHeights::Column own = by_layer ? LayerHeights::Column{} : heights.column(cells, at);
            if (!(by_layer ? is_wet(at.with(2, layer)) : own.surface - own.bed > dry)) return;
            const double value = value_in(
                at, by_layer ? layer : heights.layer_at(own, at, own.bed + share * (own.surface - own.bed), blends));
            sum += is_finite(value) ? weight * value : 0;
            valid += is_finite(value) ? weight : 0;
        });
        return valid > 0 ? sum / valid / unit : -infinity;
    }

    SIM_POINT void operator()(Cell pixel) const {
        const auto* place =
            reinterpret_cast<const float*>(columns + Index{index(pixel, 1)} * columns_in_a_row + index(pixel, 0));
        values[Index{pixel.y} * width + pixel.x] = static_cast<float>(
            is_fluid(place[0]) ? mean(place, first_level + level_spacing * index(pixel, 2)) : -infinity);
    }
};

} // namespace work

namespace {

int pixel_axis_along(const graphics::Pane& pane, int axis) {
    return pane.axes[0] == axis ? 0 : (pane.axes[1] == axis ? 1 : -1);
}

int pixels_along(const graphics::Pane& pane, int axis) {
    const int own = pixel_axis_along(pane, axis);
    return own < 0 ? 1 : pane.pixels[own];
}

/// Returns the coordinates that a pane spans along one of the scene's axes. A slice gets one pixel round its place.
Pair range_in(const graphics::Pane& pane, int axis) {
    const int own = pixel_axis_along(pane, axis);
    return own < 0 ? Pair{pane.place[axis] - 1, pane.place[axis] + 1} : pane.window[own];
}

} // namespace

std::vector<ColumnPlace> columns_of(const graphics::Pane& pane, const graphics::Scene& scene) {
    return columns_under(*scene.columns, {range_in(pane, 0), range_in(pane, 1)},
                         {pixels_along(pane, 0), pixels_along(pane, 1)});
}

void sample_plane(Device& device, const graphics::Scene& scene, const graphics::Plane& plane, const Geometry& cells,
                  const TypedStore& subject, const LayerHeights& heights, const ColumnPlace* columns, float* values) {
    using graphics::Level;
    constexpr double widest_square = 16;
    const graphics::Pane& pane = plane.pane;
    const auto spacing = [&](int axis) {
        return (range_in(pane, axis)[1] - range_in(pane, axis)[0]) / pixels_along(pane, axis);
    };
    double square = pane.smooth ? 1 : 1e-3;
    if (const int axis = pane.axes[0]; axis == 0 || axis == 1)
        square = std::clamp(spacing(axis) / (scene.axes[axis].range()[1] - scene.axes[axis].range()[0]) *
                                scene.axes[axis].cells(),
                            square, widest_square);
    const bool is_upright = pixel_axis_along(pane, 2) >= 0;
    launch(device, {{0, 0, 0}, {plane.size[0], plane.size[1], 1}},
           work::SampleColumns{subject,
                               cells,
                               heights,
                               columns,
                               {pixel_axis_along(pane, 0), pixel_axis_along(pane, 1), pixel_axis_along(pane, 2)},
                               plane.size[0],
                               pixels_along(pane, 0),
                               square,
                               scene.layers == 0 ? Level::layer : (is_upright ? Level::z : pane.level),
                               is_upright ? range_in(pane, 2)[0] + spacing(2) / 2 : pane.place[2],
                               spacing(2),
                               scene.layers > 0 ? 2e-6 * (scene.axes[2].range()[1] - scene.axes[2].range()[0]) : -1,
                               pane.smooth,
                               plane.unit,
                               values});
}

} // namespace sim
