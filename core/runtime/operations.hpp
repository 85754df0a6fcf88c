// Operations on arrays that need no user formula, on either device and in either precision.
#pragma once

#include "core/device/device.hpp"
#include "core/scheme/balance.hpp"
#include "core/scheme/limits.hpp"

#include <algorithm>
#include <cmath>

namespace sim {

/// The mass and the range of the values in the fluid cells of a store.
struct Totals {
    double sum = 0, lost_digits = 0; ///< Σ value × volume, and its correction by Neumaier's compensated summation
    double least = infinity, most = -infinity;
    Cell least_at{}; ///< where the minimum is; if `least` is −∞, a cell whose value is not finite

    SIM_POINT bool all_finite() const { return least > -infinity; }
    SIM_POINT double mass() const { return sum + lost_digits; }
    SIM_POINT void merge(const Totals& other) {
        const double total = sum + other.sum;
        lost_digits +=
            other.lost_digits + (fabs(sum) >= fabs(other.sum) ? (sum - total) + other.sum : (other.sum - total) + sum);
        sum = total;
        most = other.most > most ? other.most : most;
        if (other.least >= least) return;
        least = other.least;
        least_at = other.least_at;
    }
};

/// A sum of non-negative numbers in fixed point, so that the result does not depend on their order. It takes two
/// passes: one with the scale 0 to find the largest term, and one with the `scale()` that results.
struct ExactSum {
    __extension__ using Units = unsigned __int128;
    Units units = 0;
    double most = 0;

    SIM_POINT void add(double value, double scale) { merge({static_cast<Units>(value * scale), value}); }
    SIM_POINT void merge(const ExactSum& other) {
        units += other.units;
        most = other.most > most ? other.most : most;
    }
    /// Returns a scale that leaves room for 2^44 terms.
    double scale() const { return std::ldexp(1.0, std::min(83 - std::ilogb(most), 1000)); }
    double value() const { return static_cast<double>(units) / scale(); }
};

/// The cell that limits the step, and one over the step that it allows.
struct LimitingCell {
    double rate = 0;
    Cell at{};

    SIM_POINT void merge(const LimitingCell& other) {
        if (other.rate > rate) *this = other;
    }
};

/// The least box that holds some cells.
struct Hull {
    Box box{};

    SIM_POINT void merge(const Hull& other) { box = box.hull_with(other.box); }
    SIM_POINT void add(Cell at) { merge({{at, {at.x + 1, at.y + 1, at.z + 1}}}); }
};

/// The largest magnitudes of a species in the cells that water enters.
struct Inflows {
    double at_sides = 0, within = 0; ///< where it enters through a side, and where the flow diverges
    double sum = 0, cells = 0;       ///< the sum of the magnitudes over all fluid cells, and their number

    double mean() const { return sum / cells; }

    SIM_POINT void merge(const Inflows& other) {
        *this = {point::max(at_sides, other.at_sides), point::max(within, other.within), sum + other.sum,
                 cells + other.cells};
    }
};

class Operations {
public:
    Operations(Device& device, bool doubles) : device_(device), doubles_(doubles) {}

    void set(const Store& store, const Box& box, double value) const;
    void copy(const Store& from, const Store& to, const Box& box) const;
    void swap(const Store& one, const Store& other, const Box& box) const;
    /// target = `kept` × target + `added` × other.
    void mix(const Store& target, double kept, const Store& other, double added, const Box& box) const;

    /// Returns the largest magnitude in the fluid cells of a box, or infinity if a value is not finite. With `smooths`,
    /// the values first pass through a 1-2-1 filter along each axis, which reads the halo.
    double largest(const Store& store, const Geometry& cells, const Box& box, bool smooths) const;
    /// Finds the cells of a box whose values differ `from` a number by more than `least`.
    Hull hull_of_departures(const Store& store, double from, double least, const Box& box) const;
    /// Sets the fluid cells of a box to a value, in a store and in its `twin`.
    void set_fluid(const Store& store, const Store& twin, const Box& box, double value) const;

    /// Fills the periodic halos that need no other rank. `stores` is a table of `count` stores on the device, which
    /// vary along the axes of `shape`.
    void wrap(const Store* stores, int count, const Domain& domain, Cell halo, unsigned shape) const;
    /// Writes, as doubles, the value of each of `count` stores at each of `points` cells.
    void gather(const Store* stores, int count, const Cell* cells, int points, double* values) const;
    /// Adds up each column of a table on the device, in a fixed order.
    std::vector<double> column_sums(double* table, int columns, int rows) const;
    Totals totals(const Store& store, const Geometry& cells, const Box& box) const;
    /// Sums value × volume over this rank's own cells.
    ExactSum exact_total(const Store& store, const Geometry& cells, double scale) const;

    /// Replaces each double by the sum of those above it along the last axis, plus half of its own value.
    void sum_above(const Array& values, const Geometry& cells, const Box& box) const;

    /// Fills `flow.divergence`. It is set to zero in the cells of `open`, where wells and wall fluxes balance the
    /// faces.
    void find_divergence(const Discharge& flow, const Geometry& cells, const Box& box, const CellList& open) const;
    /// Integrates the continuity equation up each column: adds to `upward` the vertical discharge that balances the
    /// horizontal divergence of `carrier` and the water from `openings`. It overwrites `carrier.divergence`. With
    /// `lid`, the top face keeps its value.
    void add_continuity(const Discharge& carrier, const Array& upward, bool lid, const Pass& pass, int species,
                        const Openings& openings) const;
    /// Turns the discharges through the faces of `box` along an axis into the volumes of one step, in place.
    void scale_to_step(const Discharge& flow, int axis, Clock clock, const Box& box) const;
    /// `sides` has the bit 2 × axis + end set for each side that counts. With `either_way`, outflow counts as inflow
    /// does.
    Inflows inflows(const Discharge& flow, const Store& values, const Geometry& cells, unsigned sides,
                    bool either_way) const;

    LimitingCell advection_limit(const Discharge& flow, const Geometry& cells, const Box& box) const;
    LimitingCell advection_limit_in_layers(const Discharge& flow, const Geometry& cells, const Box& box,
                                           bool of_the_fluid) const;
    /// Moves the part of a step's vertical flow that a sweep could not take into `remapped`.
    void split_vertical_flow(const Discharge& flow, const Array& remapped, const Geometry& cells, double stability,
                             const Array& depth, double least_depth) const;
    LimitingCell diffusion_limit(const Transport& transport, const Geometry& cells, const Box& box) const;

private:
    template <template <class> class Work, class... Members> void run(const Box& box, const Members&... members) const;
    template <template <class> class Work, class... Members> auto sum(const Box& box, const Members&... members) const;

    Device& device_;
    bool doubles_;
};

} // namespace sim
