// Weights that carry a file's values to the centres and faces of the grid, one axis at a time.
#pragma once

#include "core/grid/grid.hpp"

namespace sim {

/// The host's side of `InterpolationWeights`. A point beyond the file has none, unless the nearest value stands in.
struct AxisWeights {
    std::vector<int> first{0}, index;
    std::vector<double> weight;
    bool leaves_the_file = false, takes_means = false;
};

/// `smooth` is a quadratic B-spline where the grid is much finer than the file, and is `linear` elsewhere. It has the
/// linear values midway between the file's points, and a slope that does not jump at them.
enum class Interpolant : unsigned char { nearest, linear, smooth };

/// Where the file is finer than the grid, any but the nearest value gives way to the mean over the cell.
AxisWeights weights_between(const Axis& file, const Axis& grid, Interpolant interpolant, bool nearest_beyond);

/// For values that are given on the centres or the faces of the grid itself. They are linear in between.
AxisWeights weights_on_own_cells(const Axis& axis, bool on_faces);

/// Linear interpolation among ascending points, with the outermost values beyond them.
AxisWeights weights_among(const std::vector<double>& points, const Axis& grid);

/// Whether a file has a point on each face of the grid's axis, but perhaps for the outermost, as on a C-grid.
bool lies_on_faces(const Axis& file, const Axis& grid);

/// Gives the first and the number of the file's cells that the weights draw on, and counts their indices from that
/// first. Where the file's `cells` make a ring, those may go on past its seam.
std::pair<int, int> narrow(AxisWeights& interpolation, int cells, bool is_a_ring);

/// With none but those of the cells from `begin` to `end` and of their faces. They may lie past a periodic side.
AxisWeights weights_within(const AxisWeights& interpolation, int begin, int end);

} // namespace sim
