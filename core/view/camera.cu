#include "core/device/launch.hpp"
#include "core/view/camera.hpp"
#include "core/view/model_planes.hpp"

#include <bit>
#include <set>

namespace sim {
namespace work {

/// Calls `use(read)`, where `read(cell)` holds no branch for the common ways to store values.
template <class Use> SIM_POINT void with_reader(const TypedStore& subject, Use use) {
    const Store& store = subject.store;
    if (store.handles.texture != 0)
        use([&](Cell at) { return subject.read(at); });
    else if (subject.doubles)
        use([&](Cell at) { return store.array.load<double>(at); });
    else
        use([&](Cell at) { return store.array.load<float>(at); });
}

struct Extremes {
    struct Result {
        double least = infinity, most = -infinity;
        SIM_POINT void merge(const Result& other) {
            least = other.least < least ? other.least : least;
            most = other.most > most ? other.most : most;
        }
    };

    TypedStore subject;
    int rows, all_rows; ///< a call takes several, so that a GPU has their loads under way together

    SIM_POINT void operator()(Result& result, Cell at) const {
        with_reader(subject, [&](auto read) {
            const int end = point::min((at.y + 1) * rows, all_rows);
            auto least = static_cast<decltype(read(at))>(infinity), most = -least;
            for (int y = at.y * rows; y < end; ++y) {
                const auto value = read(at.with(1, y));
                least = is_finite(value) && value < least ? value : least;
                most = is_finite(value) && value > most ? value : most;
            }
            result.merge({least, most});
        });
    }
};

struct Bin {
    int begin, end;
    double way = 0; ///< for a pixel between the centres of two cells: how far it is from the first to the second

    SIM_POINT double weight(int cell) const { return way == 0 ? 1 : (cell == begin ? 1 - way : way); }
};

/// A bin is land where most of it is.
struct MeansOfBins {
    TypedStore subject;
    Geometry cells;
    Cell corner;
    int across, up, width;
    const Bin* bins; ///< the columns, and then the rows
    double unit;
    float* means;

    SIM_POINT void operator()(Cell pixel) const {
        const Bin column = bins[pixel.x], row = bins[width + pixel.y];
        double sum = 0, all = 0, fluid = 0, valid = 0;
        const auto add = [&](double amount, double weight, bool has_value, bool is_wet) {
            all += weight;
            fluid += is_wet ? weight : 0;
            valid += has_value ? weight : 0;
            sum += has_value ? amount : 0;
        };
        with_reader(subject, [&](auto read) {
            for (int j = row.begin; j < row.end; ++j) {
                const Cell start = corner.moved(up, j);
                double whole = 0; // most rows are whole cells that all have a value
                for (int i = column.begin; i < column.end; ++i) whole += read(start.moved(across, i));
                if (column.way == 0 && is_finite(whole)) {
                    add(row.weight(j) * whole, row.weight(j) * (column.end - column.begin), true, true);
                    continue;
                }
                for (int i = column.begin; i < column.end; ++i) {
                    const Cell at = start.moved(across, i);
                    const double value = read(at), weight = column.weight(i) * row.weight(j);
                    add(weight * value, weight, is_finite(value), is_finite(value) || cells.is_fluid(at));
                }
            }
        });
        means[static_cast<Index>(pixel.y) * width + pixel.x] =
            2 * fluid < all ? not_a_number<float>() : static_cast<float>(valid == 0 ? -infinity : sum / valid / unit);
    }
};

} // namespace work

namespace {

/// Whole cells where those are of one size, and else pixels. Returns what they cover.
graphics::Range add_bins(const graphics::Axis& axis, graphics::Range window, int pixels, bool smooth,
                         std::vector<work::Bin>& bins) {
    const int first = std::max(0, axis.cell_at(window[0]) - 1),
              end = std::min(axis.cells(), axis.cell_at(window[1]) + 2);
    const double size = (axis.edges[end] - axis.edges[first]) / (end - first);
    bool is_even = true;
    for (int edge = first; edge < end; ++edge)
        is_even = is_even && std::abs(axis.edges[edge] - axis.edges[first] - (edge - first) * size) < 0.02 * size;
    if (is_even && end - first <= pixels) {
        for (int cell = first; cell < end; ++cell) bins.push_back({cell, cell + 1});
        return {axis.edges[first], axis.edges[end]};
    }
    const double from = std::clamp(window[0], axis.edges.front(), axis.edges.back()),
                 to = std::clamp(window[1], from, axis.edges.back());
    const auto at = [&](double pixel) { return std::lerp(from, to, pixel / pixels); };
    const auto first_centre_from = [&](double coordinate) {
        const int cell = axis.cell_at(coordinate);
        return cell + (axis.centre(cell) < coordinate ? 1 : 0);
    };
    for (int pixel = 0; pixel < pixels; ++pixel) {
        const work::Bin bin{first_centre_from(at(pixel)), first_centre_from(at(pixel + 1))};
        const double middle = at(pixel + 0.5);
        const int holder = axis.cell_at(middle), above = bin.begin;
        if (bin.begin < bin.end)
            bins.push_back(bin);
        else if (smooth && above > 0 && above < axis.cells())
            bins.push_back({above - 1, above + 1,
                            (middle - axis.centre(above - 1)) / (axis.centre(above) - axis.centre(above - 1))});
        else
            bins.push_back({holder, holder + 1});
    }
    return {from, to};
}

} // namespace

Memory Camera::unused_film(Device& device, std::size_t bytes) {
    bytes = std::bit_ceil(bytes);
    for (const Film& film : films_)
        if (film.bytes == bytes && film.memory.use_count() == 1) return film.memory;
    return films_.emplace_back(Film{device.allocate(bytes), bytes}).memory;
}

Camera::Binning Camera::columns_for(Device& device, const graphics::Pane& pane) {
    const std::vector<ColumnPlace> columns = columns_of(pane, scene_);
    Binning binning{{pane, pane.pixels, pane.window}, {}, unused_film(device, columns.size() * sizeof(ColumnPlace))};
    device.upload_to(binning.table.get(), columns.data(), columns.size() * sizeof(ColumnPlace));
    return binning;
}

Camera::Binning Camera::binning_of(Device& device, const graphics::Pane& pane) {
    for (const Binning& known : binnings_)
        if (known.blank.pane == pane) return known;
    if (scene_.columns) return columns_for(device, pane);
    Binning binning{{pane}, {pane.cell[0], pane.cell[1], pane.cell[2]}};
    std::vector<work::Bin> bins;
    for (std::size_t n = 0; n < 2; ++n) {
        const std::size_t before = bins.size();
        if (const int axis = pane.axes[n]; axis < 0) {
            bins.push_back({0, 1});
        } else {
            binning.blank.extent[n] = add_bins(scene_.axes[axis], pane.window[n], pane.pixels[n], pane.smooth, bins);
            binning.corner = binning.corner.with(axis, 0);
        }
        binning.blank.size[n] = static_cast<int>(bins.size() - before);
    }
    binning.table = unused_film(device, bins.size() * sizeof(work::Bin));
    device.upload_to(binning.table.get(), bins.data(), bins.size() * sizeof(work::Bin));
    return binning;
}

void Camera::expose(Device& device, const Geometry& cells, const TypedStore& subject, const LayerHeights& heights,
                    const Binning& binning, graphics::Plane& plane) {
    const graphics::Pane& pane = plane.pane;
    const Box pixels{{0, 0, 0}, {plane.size[0], plane.size[1], 1}};
    const auto count = static_cast<std::size_t>(pixels.count());
    const Memory means = unused_film(device, count * sizeof(float));
    if (scene_.columns)
        sample_plane(device, scene_, plane, cells, subject, heights,
                     static_cast<const ColumnPlace*>(binning.table.get()), static_cast<float*>(means.get()));
    else
        launch(device, pixels,
               work::MeansOfBins{subject, cells, binning.corner, pane.axes[0], pane.axes[1], plane.size[0],
                                 static_cast<const work::Bin*>(binning.table.get()), plane.unit,
                                 static_cast<float*>(means.get())});
    if (pane.on_gpu && device.is_gpu())
        plane.on_gpu = means;
    else
        plane.values = device.download<float>(means.get(), count);
}

std::vector<graphics::Plane> Camera::take(Device& device, const Geometry& cells, std::span<const graphics::Pane> panes,
                                          const std::function<TypedStore(int)>& subject,
                                          const std::function<LayerHeights()>& heights) {
    std::vector<Binning> binnings;
    std::vector<graphics::Plane> planes;
    std::set<int> quantities;
    for (const graphics::Pane& pane : panes) {
        planes.push_back(binnings.emplace_back(binning_of(device, pane)).blank);
        quantities.insert(pane.quantity);
    }
    binnings_ = std::move(binnings);
    const LayerHeights layers = scene_.layers > 0 ? heights() : LayerHeights{};
    for (const int quantity : quantities) {
        const TypedStore own = subject(quantity);
        const int rows = device.is_gpu() ? 16 : 1, all_rows = cells.domain.cells.y;
        const auto [least, most] = reduce(device, cells.domain.box().with(1, 0, (all_rows + rows - 1) / rows),
                                          work::Extremes{own, rows, all_rows});
        for (std::size_t n = 0; n < planes.size(); ++n) {
            graphics::Plane& plane = planes[n];
            if (plane.pane.quantity != quantity) continue;
            if (least <= most) plane.range = {least, most};
            // Single precision would lose what lies outside its range.
            plane.unit = std::ldexp(1, std::ilogb(std::max({-plane.range[0], plane.range[1], 1e-300})));
            expose(device, cells, own, layers, binnings_[n], plane);
        }
    }
    device.fence()();
    return planes;
}

} // namespace sim
