// Measures how a species is being mixed. Mixing of any kind destroys the variance Σ V c², and an exact advection would
// not, so the variance that a sweep loses is its numerical mixing (Burchard and Rennau 2008).
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// The least and the largest value of a species. Of equal values the first in storage order is taken.
struct Extremes {
    double least = infinity, most = -infinity, mass = 0, volume = 0;
    Cell least_at{}, most_at{};

    double mean() const { return mass / volume; }
    /// Whether the largest value lies further from the mean than the least one.
    bool is_a_peak() const { return most - mean() > mean() - least; }

    SIM_POINT void merge(const Extremes& other) {
        const auto precedes = [](Cell a, Cell b) {
            return a.z != b.z ? a.z < b.z : (a.y != b.y ? a.y < b.y : a.x < b.x);
        };
        mass += other.mass;
        volume += other.volume;
        if (other.least < least || (other.least == least && precedes(other.least_at, least_at))) {
            least = other.least;
            least_at = other.least_at;
        }
        if (other.most > most || (other.most == most && precedes(other.most_at, most_at))) {
            most = other.most;
            most_at = other.most_at;
        }
    }
};

/// The variance that one step loses along one axis.
struct VarianceLoss {
    double numerical = 0, physical = 0;
    /// Σ V (Δc)² over the faces. A loss divided by this is what the step adds to the σ² of a plume, in cells².
    double roughness = 0;
    double variance = 0;

    SIM_POINT void merge(const VarianceLoss& other) {
        *this = {numerical + other.numerical, physical + other.physical, roughness + other.roughness,
                 variance + other.variance};
    }
};

struct PeakWidth {
    int cells = 0;
    double interpolated = 0; ///< between the places where the flanks cross the level, in cells
};

// All ranks must make these calls, and get the same results.

Extremes extremes_of(const Workspace& workspace, int species);

/// The result is NaN on land and outside the grid.
double value_in(const Workspace& workspace, int species, Cell at);

/// Sweeps the present state into its other copy, with the flow of the step in a `row` of the clock, and compares the
/// two. `lines` must span a box of the active region along the axis. The values are first divided by `scale`.
VarianceLoss variance_lost(Workspace& workspace, int species, int axis, int row, const Box& lines, double scale);

/// Returns over how many cells along an axis a peak stays above `level`. A peak at a wall counts with its mirror image.
/// Both widths are 0 if the values do not fall that far on either side.
PeakWidth width_of_peak(const Workspace& workspace, int species, int axis, Cell peak, double level);

} // namespace sim
