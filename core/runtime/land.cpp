#include "core/runtime/land.hpp"

#include "core/base/cell_loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace sim {

namespace {

/// Returns the second cell of the linear interpolation at a coordinate, and its weight. The weight is 0 beyond the
/// outermost centres of an axis that is not periodic.
std::pair<int, double> neighbour_of(const Axis& axis, int cell, double coordinate) {
    double offset = axis.in_own_terms(coordinate) - axis.centre(cell);
    if (axis.periodic && offset > axis.size(2 * cell + 1)) offset -= axis.extent(); // the last face is the first
    const int other = cell + (offset < 0 ? -1 : 1);
    if (!axis.periodic && axis.stored(other) != other) return {cell, 0};
    const double share = offset / (axis.centre(other) - axis.centre(cell));
    return {axis.stored(other), share > 1e-9 ? share : 0};
}

} // namespace

Land::Land(const Model& model, const Subdomain& subdomain, const MaskValues& mask)
    : grid_(model.grid), communicator_(subdomain.communicator), domain_(subdomain.layout.domain), box_(domain_.held()) {
    if (model.has_land()) fluid_.resize(static_cast<std::size_t>(box_.count()), 1);
    if (model.like_fluid) take_from_like(model);
    if (model.mask) apply_mask(model, mask);
    parts_ = communicator_.all_gather(fluid_cells(domain_.box()));
    if (std::ranges::max(parts_) == 0)
        (model.mask ? model.mask.origin : model.grid_origin).reject("leaves no fluid cell");
}

std::vector<Cell> Land::shore() const {
    std::vector<Cell> found;
    const Geometry all = cells();
    const auto visit = [&](Cell at) {
        bool touches = false;
        for (int face = 0; face < 2 * domain_.dimensions && all.is_fluid(at); ++face)
            touches |= all.beyond(at, face / 2, face % 2) == Beyond::land;
        if (touches) found.push_back(at);
    };
    // Most short runs of cells lie in open water or on land, which is quick to tell.
    const Cell reach{1, domain_.dimensions > 1 ? 1 : 0, domain_.dimensions > 2 ? 1 : 0};
    cpu::each_block(domain_.box(), {64, 1, 1}, [&](const Box& run) {
        const Box around = run.grown(reach);
        if (fluid_cells(run) > 0 && fluid_cells(around.within(box_)) < around.count()) cpu::each_cell(run, visit);
    });
    return found;
}

void Land::take_from_like(const Model& model) {
    const int axis = domain_.part.axis;
    for (const int turn : {0, -domain_.cells[axis], domain_.cells[axis]}) // past a periodic side too
        if (const Box inside = box_.moved(axis, turn).within(domain_.whole()); inside.count() > 0)
            paste(model.like_fluid(inside).data(), inside.moved(axis, -turn), fluid_.data(), box_, 1);
}

void Land::apply_mask(const Model& model, const MaskValues& mask) {
    mask(box_, [&](Cell at, double value) {
        if (std::isnan(value) && domain_.box().holds(at) && is_fluid(at))
            model.mask.origin.reject(fmt::format("is not a number at {}", grid_.place(at)));
        if (value == 0) fluid_[static_cast<std::size_t>(box_.rank(at))] = 0;
    });
}

Index Land::fluid_cells(const Box& box) const {
    if (fluid_.empty() || box.count() == 0) return box.count();
    Index count = 0;
    cpu::each_cell({box.begin, box.end.with(0, box.begin.x + 1)}, [&](Cell first) {
        const auto row = fluid_.begin() + box_.rank(first);
        count += std::accumulate(row, row + box.size(0), 0);
    });
    return count;
}

std::vector<double> Land::layers() const {
    const auto [axis, begin, end, margin] = domain_.part;
    std::vector<double> counts(static_cast<std::size_t>(domain_.cells[axis]));
    for (int layer = begin; layer < end; ++layer)
        counts[layer] = static_cast<double>(fluid_cells(domain_.box().with(axis, layer, layer + 1)));
    return communicator_.sum(std::move(counts));
}

template <class EachCell> std::optional<Cell> Land::nearest(const Point& point, EachCell each_cell) const {
    std::array<std::vector<double>, 3> squared{{{0}, {0}, {0}}};
    for (int number = 0; number < grid_.dimensions(); ++number) {
        const Axis& axis = grid_.axis(number);
        const double metres = axis.metres_in_a_unit(point[1]);
        squared[number].clear();
        for (int cell = 0; cell < axis.cells(); ++cell)
            squared[number].push_back(std::pow(metres * (axis.centre(cell) - axis.in_own_terms(point[number])), 2));
    }
    struct Nearest {
        double distance = infinity;
        Cell at{};
    } found;
    each_cell([&](Cell at) {
        const double distance = squared[0][at.x] + squared[1][at.y] + squared[2][at.z];
        if (distance < found.distance && is_fluid(at)) found = {distance, at};
    });
    found = std::ranges::min(communicator_.all_gather(found), {}, &Nearest::distance);
    return found.distance < infinity ? std::optional(found.at) : std::nullopt;
}

Cell Land::nearest_fluid(const Point& point) const {
    return nearest(point, [&](const auto& visit) { cpu::each_cell(domain_.box(), visit); }).value_or(Cell{});
}

std::optional<Cell> Land::nearest_of(std::span<const Cell> cells, const Point& point) const {
    return nearest(point, [&](const auto& visit) { std::ranges::for_each(cells, visit); });
}

bool Land::is_in_the_fluid(const Point& point) const {
    Cell cell{};
    for (int number = 0; number < grid_.dimensions(); ++number)
        cell = cell.with(number, grid_.axis(number).cell_holding(point[number]).value_or(-1));
    return domain_.whole().holds(cell) && is_fluid_anywhere(cell);
}

Cell Land::cell_at(const Location& location) const {
    const auto refuse = [&](std::string_view where) {
        location.origin.reject(fmt::format("lies {}", where), fmt::format("the nearest fluid cell is at {}",
                                                                          grid_.place(nearest_fluid(location.point))));
    };
    Cell cell{};
    for (int number = 0; number < grid_.dimensions(); ++number) {
        const Axis& axis = grid_.axis(number);
        const std::optional<int> index = axis.cell_holding(location.point[number]);
        if (!index)
            refuse(fmt::format("outside the grid, whose {} runs from {:.7g} to {:.7g}", axis.name(),
                               axis.position.front(), axis.position.back()));
        cell = cell.with(number, index.value_or(0));
    }
    if (!is_fluid_anywhere(cell)) refuse("on land");
    return cell;
}

std::vector<Land::Share> Land::shares_of(const Location& location) const {
    const Cell own = cell_at(location);
    std::array<std::pair<int, double>, 3> others{};
    for (int axis = 0; axis < grid_.dimensions(); ++axis)
        others[axis] = neighbour_of(grid_.axis(axis), own[axis], location.point[axis]);

    std::vector<Share> shares;
    std::array<bool, 8> is_joined{};
    double total = 0;
    for (unsigned corner = 0; corner < is_joined.size(); ++corner) {
        Share share{own, 1};
        bool has_a_way = corner == 0; // a cell must be joined to `own` through fluid faces
        for (int axis = 0; axis < 3; ++axis) {
            const bool is_other = (corner >> axis & 1U) != 0;
            if (is_other) share.at = share.at.with(axis, others[axis].first);
            share.weight *= is_other ? others[axis].second : 1 - others[axis].second;
            has_a_way |= is_other && is_joined[corner ^ 1U << axis];
        }
        is_joined[corner] = share.weight > 0 && has_a_way && is_fluid_anywhere(share.at);
        if (is_joined[corner]) total += shares.emplace_back(share).weight;
    }
    for (Share& share : shares) share.weight /= total;
    return shares;
}

} // namespace sim
