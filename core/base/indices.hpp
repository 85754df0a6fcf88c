// Cells and boxes of cells. Axes are numbered in storage order: a grid's first axis is 0, whatever its name, and the
// axes that it lacks have one cell. Cell indices are global, so halo cells lie below 0 and from n up.
#pragma once

#include <sim/module/point.hpp>

namespace sim {

using Index = long long;

struct Cell {
    int x, y, z;

    // This selects a member instead of indexing an array, so that a GPU keeps the cell in registers even if the axis is
    // a variable.
    SIM_POINT int operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }
    SIM_POINT Cell moved(int axis, int by) const {
        return {x + (axis == 0 ? by : 0), y + (axis == 1 ? by : 0), z + (axis == 2 ? by : 0)};
    }
    SIM_POINT Cell with(int axis, int index) const { return moved(axis, index - (*this)[axis]); }
    SIM_POINT bool operator==(const Cell& other) const { return x == other.x && y == other.y && z == other.z; }
};

/// The cells from `begin` up to, but not including, `end`.
struct Box {
    Cell begin, end;

    SIM_POINT int size(int axis) const { return end[axis] - begin[axis]; }
    SIM_POINT Index count() const { return static_cast<Index>(size(0)) * size(1) * size(2); }
    SIM_POINT Box grown(Cell by) const {
        return {{begin.x - by.x, begin.y - by.y, begin.z - by.z}, {end.x + by.x, end.y + by.y, end.z + by.z}};
    }
    SIM_POINT Box moved(int axis, int by) const { return {begin.moved(axis, by), end.moved(axis, by)}; }
    SIM_POINT Box with(int axis, int first, int last) const { return {begin.with(axis, first), end.with(axis, last)}; }

    /// Returns the intersection of two boxes, which is empty if they do not overlap.
    SIM_POINT Box within(const Box& other) const {
        Box both = *this;
        for (int axis = 0; axis < 3; ++axis) {
            const int first = point::max(begin[axis], other.begin[axis]);
            both = both.with(axis, first, point::max(first, point::min(end[axis], other.end[axis])));
        }
        return both;
    }
    /// Returns the least box that holds the cells of both.
    SIM_POINT Box hull_with(const Box& other) const {
        if (count() == 0 || other.count() == 0) return count() == 0 ? other : *this;
        Box both = *this;
        for (int axis = 0; axis < 3; ++axis)
            both = both.with(axis, point::min(begin[axis], other.begin[axis]), point::max(end[axis], other.end[axis]));
        return both;
    }
    SIM_POINT bool operator==(const Box& other) const { return begin == other.begin && end == other.end; }
    SIM_POINT bool holds(Cell at) const {
        return at.x >= begin.x && at.x < end.x && at.y >= begin.y && at.y < end.y && at.z >= begin.z && at.z < end.z;
    }

    /// Returns a cell's linear index within the box, with x running fastest.
    SIM_POINT Index rank(Cell at) const {
        return (static_cast<Index>(at.z - begin.z) * size(1) + (at.y - begin.y)) * size(0) + (at.x - begin.x);
    }
};

/// A list of cells. A kernel is launched over `box()`, and uses x as the index into the list.
struct CellList {
    const Cell* cells;
    int count;

    SIM_POINT Box box() const { return {{0, 0, 0}, {count, 1, 1}}; }
};

/// The extent of the grid in cells, and the part of it that belongs to this MPI rank.
struct Domain {
    int dimensions;
    Cell cells;
    unsigned periodic; ///< a bit for each axis

    /// The domain decomposition. This rank owns the layers from `begin` to `end` along `axis`, and keeps `margin` halo
    /// layers on either side. Across a periodic side, those have indices outside the grid.
    struct {
        int axis, begin, end, margin;
    } part; ///< all zero if there is only one rank

    SIM_POINT bool is_cut(int axis) const { return part.margin > 0 && axis == part.axis; }
    SIM_POINT Box whole() const { return {{0, 0, 0}, cells}; }
    /// Returns the cells that this rank owns.
    SIM_POINT Box box() const { return part.margin > 0 ? whole().with(part.axis, part.begin, part.end) : whole(); }
    /// Returns the cells that this rank owns, and those that it copies from its neighbours.
    SIM_POINT Box held() const {
        if (part.margin == 0) return whole();
        const Box grown = whole().with(part.axis, part.begin - part.margin, part.end + part.margin);
        return wraps(part.axis) ? grown : grown.within(whole());
    }
    SIM_POINT bool wraps(int axis) const { return (periodic >> axis & 1U) != 0; }
    SIM_POINT int wrapped(int axis, int index) const {
        const int count = cells[axis];
        return !wraps(axis) || (index >= 0 && index < count) ? index : (index % count + count) % count;
    }
    SIM_POINT Cell wrapped(Cell at) const { return {wrapped(0, at.x), wrapped(1, at.y), wrapped(2, at.z)}; }

    /// Whether an axis is periodic within this rank, so that it needs no halo exchange.
    SIM_POINT bool folds(int axis) const { return wraps(axis) && !is_cut(axis); }
    SIM_POINT int folded(int axis, int index) const { return is_cut(axis) ? index : wrapped(axis, index); }
    SIM_POINT Cell folded(Cell at) const { return {folded(0, at.x), folded(1, at.y), folded(2, at.z)}; }
    /// Returns the index at which this rank stores a cell of the grid. For a cell that the rank does not hold, it
    /// returns another valid index, whose value no step uses.
    SIM_POINT Cell place_of(Cell at) const {
        if (part.margin == 0) return at;
        const int axis = part.axis, first = held().begin[axis], last = held().end[axis] - 1;
        const int turn = !wraps(axis) ? 0 : (at[axis] < first ? cells[axis] : (at[axis] > last ? -cells[axis] : 0));
        return at.with(axis, point::max(first, point::min(at[axis] + turn, last)));
    }
};

} // namespace sim
