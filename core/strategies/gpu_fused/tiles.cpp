#include "core/strategies/gpu_fused/tiles.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>
#include <cmath>

namespace sim::gpu {

namespace {

int parts(int length, int size) { return (length + size - 1) / size; }

/// A part of a column of tiles, whose layers all take about as long.
struct Stretch {
    Box cells;
    double slowness; ///< the cost of a layer, relative to that of a lean tile
};

constexpr double lean = 1, with_contacts = 8;

/// Cells in the order of the march, so that those in a box are quick to find.
class MarkedCells {
public:
    MarkedCells(std::vector<Cell> cells, int march) : cells_(std::move(cells)), march_(march) {
        std::ranges::sort(cells_, {}, [&](Cell at) { return at[march_]; });
    }

    bool any_in(const Box& box) const {
        const auto along_march = [&](Cell at) { return at[march_]; };
        return std::any_of(std::ranges::lower_bound(cells_, box.begin[march_], {}, along_march),
                           std::ranges::lower_bound(cells_, box.end[march_], {}, along_march),
                           [&](Cell at) { return box.holds(at); });
    }

private:
    std::vector<Cell> cells_;
    int march_;
};

class Cutter {
public:
    Cutter(const FusedPlan& plan, const Workspace& workspace, std::span<const Box> boxes)
        : plan_(plan), land_(workspace.coefficients.land()), domain_(land_.cells().domain), reach_(plan.pass_reach()),
          march_(plan.march_axis()), has_source_regions_(plan.meets_sources() && workspace.sources.has_regions()),
          sources_(plan.meets_sources() ? workspace.sources.cells() : std::vector<Cell>(), march_),
          contacts_(plan.has_contacts ? workspace.boundary_cells.all : std::vector<Cell>(), march_) {
        for (const Box& box : boxes)
            if (box.count() > 0)
                cpu::each_block(box, plan.tile_size().with(march_, box.size(march_)),
                                [&](const Box& column) { add_column(column); });
    }

    /// Returns tiles of about equal cost, as deep as they can be while they still fill `places` blocks.
    std::vector<Tile> tiles(double places) const {
        double low = 1, high = 2 * with_contacts * (domain_.cells[march_] + 2 * reach_[march_]);
        while (high > 1.005 * low) {
            const double middle = std::sqrt(low * high);
            (places_taken(middle) > places ? low : high) = middle;
        }
        std::vector<Stretch> pieces;
        for (const Stretch& stretch : stretches_) {
            const Index count = pieces_of(stretch, high), first = stretch.cells.begin[march_];
            const auto edge = [&](Index n) { return static_cast<int>(first + stretch.cells.size(march_) * n / count); };
            for (Index n = 0; n < count; ++n)
                pieces.push_back({stretch.cells.with(march_, edge(n), edge(n + 1)), stretch.slowness});
        }
        // Tiles on a coast go first, since their cost is the least certain, and short tiles go last, to fill the gaps.
        // Neighbours start together, and find each other's halos in the cache.
        std::ranges::stable_sort(pieces, {}, [&](const Stretch& piece) {
            return std::tuple(piece.slowness < with_contacts, piece.slowness == lean || land_.fluid().empty(),
                              cost(piece) < high / 2, piece.cells.begin[march_]);
        });
        std::vector<Tile> all;
        for (const Stretch& piece : pieces) all.push_back({piece.cells, piece.slowness == lean ? 1 : 0});
        return all;
    }

private:
    static constexpr int deepest = 1024;

    double at_an_edge() const { return plan_.adapts() ? 2.2 : 1.7; }

    /// Contacts hardly act in the layers over which the pipeline runs in and out.
    double halo_cost(const Stretch& stretch) const {
        return 2 * reach_[march_] * std::min(stretch.slowness, at_an_edge());
    }
    double cost(const Stretch& stretch) const {
        return stretch.cells.size(march_) * stretch.slowness + halo_cost(stretch);
    }

    int pieces_of(const Stretch& stretch, double budget) const {
        const double depth = (budget - halo_cost(stretch)) / stretch.slowness;
        return parts(stretch.cells.size(march_), static_cast<int>(std::clamp<double>(depth, 1, deepest)));
    }

    double places_taken(double budget) const {
        double places = 0;
        for (const Stretch& stretch : stretches_) {
            const double share = cost(stretch) / budget;
            places += share < 0.5 ? share : pieces_of(stretch, budget);
        }
        return places;
    }

    double slowness_of(const Box& box) const {
        if (contacts_.any_in(box)) return with_contacts;
        const Box reached = box.grown(reach_);
        bool is_lean = !has_source_regions_ && box.size(0) % plan_.shape.width == 0;
        for (int axis = 0; axis < 3; ++axis)
            is_lean &= domain_.wraps(axis) || (reached.begin[axis] >= 0 && reached.end[axis] <= domain_.cells[axis]);
        if (is_lean)
            cpu::each_part(reached, domain_, [&](const Box& part) {
                is_lean = is_lean && !sources_.any_in(part) && !contacts_.any_in(part) &&
                          land_.fluid_cells(part) == part.count();
            });
        return is_lean ? lean : at_an_edge();
    }

    /// Splits a column along the marching axis into stretches, and leaves out those that are all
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
            const double slowness = slowness_of(box);
            if (slowness != lean && land_.fluid_cells(box) == 0) continue;
            stretches_.push_back({box, slowness});
            if (!follows(1)) continue;
            const Stretch before = stretches_.end()[-2];
            if (before.slowness == slowness) {
                join();
            } else if (before.slowness < slowness && before.cells.size(march_) < 8 * reach && follows(2) &&
                       stretches_.end()[-3].slowness ==
                           slowness) { // the quicker stretch is too short to pay for its halo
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
    MarkedCells sources_, contacts_;
    std::vector<Stretch> stretches_;
};

} // namespace

std::vector<Tile> cut_into_tiles(const FusedPlan& plan, const Workspace& workspace, std::span<const Box> boxes,
                                 int blocks_at_once) {
    return Cutter(plan, workspace, boxes)
        .tiles(static_cast<double>(plan.shape.waves) * blocks_at_once /
               (plan.run.context.runs_on_device * plan.side_by_side));
}

} // namespace sim::gpu
