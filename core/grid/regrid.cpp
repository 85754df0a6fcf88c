#include "core/grid/regrid.hpp"

#include "core/base/interpolation_weights.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace sim {
namespace {

/// A share of a cell that counts as nothing. Coordinates in single precision are off by up to this much.
constexpr double negligible = 1e-3;

/// A file's axis, continued past the seam where it circles the globe.
class FileAxis {
public:
    explicit FileAxis(const Axis& axis) : axis_(axis), count_(axis.cells()), circles_(axis.circles_the_globe()) {}

    int stored(int cell) const { return axis_.stored(cell); }
    bool has(int cell) const { return circles_ || (cell >= 0 && cell < count_); }
    double centre(int cell) const { return axis_.centre(cell); }
    double lower(int cell) const { return axis_.edge(cell); }
    double upper(int cell) const { return axis_.edge(cell + 1); }
    double width(int cell) const { return upper(cell) - lower(cell); }

    /// The cell that holds a coordinate, or else the nearest.
    int holding(double coordinate) const {
        const auto cells = circles_ ? std::views::iota(-count_, 2 * count_) : std::views::iota(0, count_);
        const auto above = std::ranges::partition_point(cells, [&](int cell) { return upper(cell) <= coordinate; });
        return above == cells.end() ? cells.back() : *above;
    }

    bool covers(double coordinate) const {
        const int cell = holding(coordinate);
        return coordinate >= lower(cell) - negligible * width(cell) &&
               coordinate <= upper(cell) + negligible * width(cell);
    }

    /// What a stretch of the axis counts for in a mean: on a sphere, its area.
    double measure(double from, double to) const {
        return axis_.in_degrees && !axis_.is_longitude() ? std::sin(radian * to) - std::sin(radian * from) : to - from;
    }

private:
    const Axis& axis_;
    int count_;
    bool circles_;
};

void add_weight(AxisWeights& interpolation, const FileAxis& file, int cell, double weight) {
    if (weight <= 0) return;
    interpolation.index.push_back(file.stored(cell));
    interpolation.weight.push_back(weight);
}

void add_linear(AxisWeights& interpolation, const FileAxis& file, double coordinate) {
    const int cell = file.holding(coordinate);
    const int other = cell + (coordinate < file.centre(cell) ? -1 : 1);
    const double share =
        file.has(other) ? (coordinate - file.centre(cell)) / (file.centre(other) - file.centre(cell)) : 0;
    add_weight(interpolation, file, cell, 1 - share);
    add_weight(interpolation, file, other, share);
}

/// The parabola runs between the linear values on the two sides of a point, and has their slopes there.
void add_quadratic(AxisWeights& interpolation, const FileAxis& file, double coordinate) {
    const int cell = file.holding(coordinate);
    if (!file.has(cell - 1) || !file.has(cell + 1)) return add_linear(interpolation, file, coordinate);
    const double below = file.centre(cell) - file.centre(cell - 1), above = file.centre(cell + 1) - file.centre(cell);
    const double share = std::clamp((coordinate - file.centre(cell) + below / 2) / ((below + above) / 2), 0.0, 1.0);
    const double lower = (1 - share) * (1 - share) / 2, upper = share * share / 2;
    add_weight(interpolation, file, cell - 1, lower);
    add_weight(interpolation, file, cell, 1 - lower - upper);
    add_weight(interpolation, file, cell + 1, upper);
}

/// What lies past either end of the file counts with that end's value, or with the value `beyond`.
void add_mean(AxisWeights& interpolation, const FileAxis& file, double from, double to, bool nearest_beyond) {
    const int first = file.holding(from), last = file.holding(to);
    for (int cell = first; cell <= last; ++cell)
        add_weight(interpolation, file, cell,
                   file.measure(std::max(from, file.lower(cell)), std::min(to, file.upper(cell))));
    const auto add_rest = [&](int cell, double outermost, double weight) {
        if (file.covers(outermost)) return;
        interpolation.index.push_back(nearest_beyond ? file.stored(cell) : InterpolationWeights::beyond);
        interpolation.weight.push_back(weight);
    };
    if (from < file.lower(first)) add_rest(first, from, file.measure(from, std::min(to, file.lower(first))));
    if (to > file.upper(last)) add_rest(last, to, file.measure(std::max(from, file.upper(last)), to));
}

/// Its points are the grid's centres. On a stretched axis its edges, taken midway between them, are not the grid's.
bool has_the_same_cells(const Axis& file_axis, const Axis& grid) {
    const FileAxis file(file_axis);
    const int first = file.holding(file_axis.in_own_terms(grid.centre(0)));
    return grid.cells() > 1 && std::ranges::all_of(std::views::iota(0, grid.cells()), [&](int cell) {
               const int own = file.stored(first + cell);
               return file.has(first + cell) &&
                      std::abs(file.centre(own) - file_axis.in_own_terms(grid.centre(cell))) <=
                          negligible * file.width(own);
           });
}

} // namespace

AxisWeights weights_between(const Axis& file_axis, const Axis& grid, Interpolant interpolant, bool nearest_beyond) {
    const bool nearest = interpolant == Interpolant::nearest;
    const FileAxis file(file_axis);
    const bool may_be_finer = !has_the_same_cells(file_axis, grid);
    AxisWeights interpolation;
    for (int half = 0; half <= 2 * grid.cells(); ++half) {
        const double coordinate = file_axis.in_own_terms(grid.at_half(half));
        const bool inside = file.covers(coordinate);
        interpolation.leaves_the_file |= !inside;
        const double shift = coordinate - grid.at_half(half);
        const int cell = file.holding(coordinate);
        // Rounding must not make means of cells that are as large as the file's.
        const bool coarser = may_be_finer && half % 2 == 1 && grid.size(half) > (1 + negligible) * file.width(cell);
        interpolation.takes_means |= coarser && !nearest;
        if (coarser && !nearest)
            add_mean(interpolation, file, grid.at_half(half - 1) + shift, grid.at_half(half + 1) + shift,
                     nearest_beyond);
        else if (inside && interpolant == Interpolant::smooth &&
                 1.4 * grid.size(std::min(half | 1, 2 * grid.cells() - 1)) < file.width(cell))
            add_quadratic(interpolation, file, coordinate);
        else if (inside && !nearest)
            add_linear(interpolation, file, coordinate);
        else if (inside || nearest_beyond)
            add_weight(interpolation, file, cell, 1);
        interpolation.first.push_back(static_cast<int>(interpolation.index.size()));
    }
    return interpolation;
}

AxisWeights weights_among(const std::vector<double>& points, const Axis& grid) {
    AxisWeights interpolation;
    for (const double coordinate : grid.position) {
        const auto above = static_cast<int>(std::ranges::upper_bound(points, coordinate) - points.begin());
        const int lower = std::max(above - 1, 0), upper = std::min(above, static_cast<int>(points.size()) - 1);
        const double share = lower < upper ? (coordinate - points[lower]) / (points[upper] - points[lower]) : 0;
        for (const auto& [index, weight] : {std::pair(lower, 1 - share), {upper, share}})
            if (weight > 1e-9) {
                interpolation.index.push_back(index);
                interpolation.weight.push_back(weight);
            }
        interpolation.first.push_back(static_cast<int>(interpolation.index.size()));
    }
    return interpolation;
}

bool lies_on_faces(const Axis& file_axis, const Axis& grid) {
    const FileAxis file(file_axis);
    for (int face = 1; face < grid.cells(); ++face) {
        const double coordinate = file_axis.in_own_terms(grid.edge(face));
        const int cell = file.holding(coordinate);
        if (std::abs(file.centre(cell) - coordinate) > negligible * file.width(cell) ||
            std::min(grid.size(2 * face - 1), grid.size(2 * face + 1)) > (1 + negligible) * file.width(cell) ||
            std::max(grid.size(2 * face - 1), grid.size(2 * face + 1)) > 2 * file.width(cell))
            return false;
    }
    return grid.cells() > 2;
}

AxisWeights weights_within(const AxisWeights& interpolation, int begin, int end) {
    const int cells = static_cast<int>(interpolation.first.size()) / 2 - 1;
    std::vector<bool> kept(interpolation.first.size() - 1);
    for (int cell = begin; cell < end; ++cell) std::fill_n(kept.begin() + Index{2} * ((cell + cells) % cells), 3, true);
    AxisWeights part{.takes_means = interpolation.takes_means};
    for (std::size_t half = 0; half < kept.size(); ++half) {
        for (int n = interpolation.first[half]; kept[half] && n < interpolation.first[half + 1]; ++n) {
            part.index.push_back(interpolation.index[n]);
            part.weight.push_back(interpolation.weight[n]);
        }
        part.first.push_back(static_cast<int>(part.index.size()));
    }
    return part;
}

// In a ring, the cells that are left out are the longest run of unused ones.
std::pair<int, int> narrow(AxisWeights& interpolation, int cells, bool is_a_ring) {
    std::set<int> used(interpolation.index.begin(), interpolation.index.end());
    used.erase(InterpolationWeights::beyond);
    if (used.empty()) return {0, 1};
    int first = *used.begin(), count = *used.rbegin() - first + 1;
    for (int before = first; const int cell : used) {
        if (const int rest = cells - (cell - before - 1); is_a_ring && rest < count) {
            first = cell;
            count = rest;
        }
        before = cell;
    }
    for (int& index : interpolation.index)
        if (index != InterpolationWeights::beyond) index = (index - first + cells) % cells;
    return {first, count};
}

AxisWeights weights_on_own_cells(const Axis& axis, bool on_faces) {
    AxisWeights interpolation;
    const auto add = [&](int index, double weight) {
        interpolation.index.push_back(index);
        interpolation.weight.push_back(weight);
    };
    const int cells = axis.cells();
    for (int half = 0; half <= 2 * cells; ++half) {
        const int above = half / 2;
        if ((half % 2 == 0) == on_faces) {
            add(above, 1);
        } else if (on_faces) {
            add(above, 0.5);
            add(axis.periodic ? axis.stored(above + 1) : above + 1, 0.5);
        } else if (!axis.periodic && (above == 0 || above == cells)) {
            add(std::min(above, cells - 1), 1);
        } else {
            const double share =
                (axis.edge(above) - axis.centre(above - 1)) / (axis.centre(above) - axis.centre(above - 1));
            add(axis.stored(above - 1), 1 - share);
            add(axis.stored(above), share);
        }
        interpolation.first.push_back(static_cast<int>(interpolation.index.size()));
    }
    return interpolation;
}

} // namespace sim
