#include "core/gpu/fused/tiles.hpp"

#include "core/cpu/cells.hpp"

#include <algorithm>

namespace sim::gpu {
namespace {

int parts(int length, int size) { return (length + size - 1) / size; }

/// Deep tiles waste less on filling the pipeline, and many tiles keep the GPU busy to the end.
Cell tile_size(const FusedPlan& plan, const Domain& domain, int blocks_at_once) {
    constexpr int waves = 3, deepest = 256;
    const int march = plan.march_axis();
    const Cell size = plan.tile_size();
    const Index in_a_layer =
        static_cast<Index>(parts(domain.cells.x, size.x)) * (march == 2 ? parts(domain.cells.y, size.y) : 1);
    const Index depth = domain.cells[march] * in_a_layer / (static_cast<Index>(waves) * blocks_at_once);
    return size.with(march, static_cast<int>(std::clamp<Index>(depth, std::max(4, 2 * plan.reach()[march]), deepest)));
}

Box grown(const Box& box, Cell by) {
    return {{box.begin.x - by.x, box.begin.y - by.y, box.begin.z - by.z},
            {box.end.x + by.x, box.end.y + by.y, box.end.z + by.z}};
}

/// Whether a box is all fluid and, where it leaves the grid, does so through a periodic side.
// NOLINTNEXTLINE(misc-no-recursion): three deep
bool is_open_water(const Box& box, const Domain& domain, const Land& land, int axis = 0) {
    if (axis == 3) return land.fluid_cells(box) == box.count();
    const int count = domain.cells[axis];
    if (!domain.wraps(axis) && (box.begin[axis] < 0 || box.end[axis] > count)) return false;
    for (int index = box.begin[axis]; index < box.end[axis];) {
        const int inside = domain.wrapped(axis, index), length = std::min(box.end[axis] - index, count - inside);
        if (!is_open_water({box.begin.with(axis, inside), box.end.with(axis, inside + length)}, domain, land, axis + 1))
            return false;
        index += length;
    }
    return true;
}

bool holds(const Box& box, Cell at) {
    return std::ranges::all_of(std::array{0, 1, 2},
                               [&](int axis) { return at[axis] >= box.begin[axis] && at[axis] < box.end[axis]; });
}

} // namespace

std::vector<Tile> cut_into_tiles(const FusedPlan& plan, const Land& land, const Sources& sources, int blocks_at_once) {
    const Domain domain = plan.equations.model.grid.domain();
    const Cell size = tile_size(plan, domain, blocks_at_once), cells = domain.cells;
    std::vector<Tile> tiles;
    cpu::each_cell({{0, 0, 0}, {parts(cells.x, size.x), parts(cells.y, size.y), parts(cells.z, size.z)}}, [&](Cell n) {
        const Cell first{n.x * size.x, n.y * size.y, n.z * size.z};
        const Box box{first,
                      {std::min(first.x + size.x, cells.x), std::min(first.y + size.y, cells.y),
                       std::min(first.z + size.z, cells.z)}};
        if (land.fluid_cells(box) == 0) return;
        const Box reached = grown(box, plan.reach());
        const bool fed = plan.reacts && (sources.has_regions() || std::ranges::any_of(sources.cells(), [&](Cell at) {
                                             return holds(reached, at);
                                         }));
        const bool lean = !fed && box.size(0) % plan.width == 0 && is_open_water(reached, domain, land);
        tiles.push_back({box, lean ? 1 : 0});
    });
    std::ranges::stable_sort(tiles, {}, &Tile::lean);
    return tiles;
}

} // namespace sim::gpu
