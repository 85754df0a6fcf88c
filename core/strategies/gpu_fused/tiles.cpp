#include "core/strategies/gpu_fused/tiles.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>
#include <cmath>

namespace sim::gpu {

namespace {

int parts(int length, int size) { return (length + size - 1) / size; }

class Cutter {
public:
    Cutter(const FusedPlan& plan, const Land& land, const Sources& sources, std::span<const Box> boxes)
        : plan_(plan), land_(land), domain_(land.cells().domain), reach_(plan.pass_reach()), march_(plan.march_axis()),
          has_source_regions_(plan.reacts && sources.has_regions()) {
        if (plan.reacts) source_cells_ = sources.cells();
        std::ranges::sort(source_cells_, {}, [&](Cell at) { return at[march_]; });
        for (const Box& box : boxes)
            if (box.count() > 0)
                cpu::each_block(box, plan.tile_size().with(march_, box.size(march_)),
                                [&](const Box& column) { add_column(column); });
    }

    /// Returns tiles of about equal cost, as deep as they can be while they still fill `places` blocks.
    std::vector<Tile> tiles(double places) const {
        double low = 1, high = 2 * slowness * (domain_.cells[march_] + 2 * reach_[march_]);
        while (high > 1.005 * low) {
            const double middle = std::sqrt(low * high);
            (places_taken(middle) > places ? low : high) = middle;
        }
        std::vector<Tile> all;
        for (const Tile& stretch : stretches_) {
            const Index count = pieces_of(stretch, high), first = stretch.cells.begin[march_];
            const auto edge = [&](Index n) { return static_cast<int>(first + stretch.cells.size(march_) * n / count); };
            for (Index n = 0; n < count; ++n)
                all.push_back({stretch.cells.with(march_, edge(n), edge(n + 1)), stretch.lean});
        }
        // Tiles on a coast go first, since their cost is the least certain, and short tiles go last, to fill the gaps.
        // Neighbours start together, and find each other's halos in the cache.
        std::ranges::stable_sort(all, {}, [&](const Tile& tile) {
            return std::tuple(tile.lean != 0 || land_.fluid().empty(), cost(tile, tile.cells.size(march_)) < high / 2,
                              tile.cells.begin[march_]);
        });
        return all;
    }

private:
    /// The relative cost of a tile that is not lean. A lean tile meets no side, land or source.
    static constexpr double slowness = 1.7;
    static constexpr int deepest = 1024;

    double cost(const Tile& tile, double depth) const {
        return (depth + 2 * reach_[march_]) * (tile.lean != 0 ? 1 : slowness);
    }

    int pieces_of(const Tile& stretch, double budget) const {
        const double depth = budget / (stretch.lean != 0 ? 1 : slowness) - 2 * reach_[march_];
        return parts(stretch.cells.size(march_), static_cast<int>(std::clamp<double>(depth, 1, deepest)));
    }

    double places_taken(double budget) const {
        double places = 0;
        for (const Tile& stretch : stretches_) {
            const double share = cost(stretch, stretch.cells.size(march_)) / budget;
            places += share < 0.5 ? share : pieces_of(stretch, budget);
        }
        return places;
    }

    bool has_source(const Box& box) const {
        const auto along_march = [&](Cell at) { return at[march_]; };
        return std::any_of(std::ranges::lower_bound(source_cells_, box.begin[march_], {}, along_march),
                           std::ranges::lower_bound(source_cells_, box.end[march_], {}, along_march), [&](Cell at) {
                               return at.x >= box.begin.x && at.x < box.end.x && at.y >= box.begin.y &&
                                      at.y < box.end.y;
                           });
    }

    bool is_lean(const Box& box) const {
        const Box reached = box.grown(reach_);
        bool lean = !has_source_regions_ && box.size(0) % plan_.shape.width == 0;
        for (int axis = 0; axis < 3; ++axis)
            lean &= domain_.wraps(axis) || (reached.begin[axis] >= 0 && reached.end[axis] <= domain_.cells[axis]);
        if (lean)
            cpu::each_part(reached, domain_, [&](const Box& part) {
                lean = lean && !has_source(part) && land_.fluid_cells(part) == part.count();
            });
        return lean;
    }

    /// Splits a column along the marching axis into stretches that are lean or not, and leaves out those that are all
    /// land.
    void add_column(const Box& column) {
        const int end = column.end[march_], reach = reach_[march_];
        const int chunk = std::max(reach, land_.fluid().empty() && march_ == 2 ? 4 : 16);
        const std::size_t first = stretches_.size();
        const auto join = [&] {
            const Box last = stretches_.back().cells;
            stretches_.pop_back();
            stretches_.back().cells.end = last.end;
        };
        const auto follows = [&](std::size_t back) {
            const std::size_t n = stretches_.size() - back;
            return stretches_.size() > first + back &&
                   stretches_[n - 1].cells.end[march_] == stretches_[n].cells.begin[march_];
        };
        for (int begin = column.begin[march_]; begin < end; begin += chunk) {
            const Box box = column.with(march_, begin, std::min(begin + chunk, end));
            const bool lean = is_lean(box);
            if (!lean && land_.fluid_cells(box) == 0) continue;
            stretches_.push_back({box, lean ? 1 : 0});
            if (!follows(1)) continue;
            const Tile before = stretches_.end()[-2];
            if (before.lean == stretches_.back().lean) {
                join();
            } else if (!lean && before.cells.size(march_) < 8 * reach &&
                       follows(2)) { // the lean stretch is too short to pay for its halo
                join();
                join();
            }
        }
    }

    const FusedPlan& plan_;
    const Land& land_;
    Domain domain_;
    Cell reach_;
    int march_;
    bool has_source_regions_;
    std::vector<Cell> source_cells_; ///< the cells with a source, sorted along the marching axis
    std::vector<Tile> stretches_;
};

} // namespace

std::vector<Tile> cut_into_tiles(const FusedPlan& plan, const Land& land, const Sources& sources,
                                 std::span<const Box> boxes, int blocks_at_once) {
    return Cutter(plan, land, sources, boxes)
        .tiles(static_cast<double>(plan.shape.waves) * blocks_at_once / plan.run.context.runs_on_device);
}

} // namespace sim::gpu
