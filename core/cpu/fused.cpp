// `fused` on the CPU: each tile goes through all the stages of several steps while it is in the cache.
//
// Each axis is cut into pieces that shrink and grow in turn, by the reach of each stage. A tile is a piece of each
// axis. Tiles that only shrink need no neighbour and go first; those that grow along one axis then fill in what these
// left, and so on. So no cell is computed twice, and the two copies of the state are all the memory there is.
#include "core/cpu/cells.hpp"
#include "core/cpu/threads.hpp"
#include "core/runtime/stages.hpp"
#include "core/runtime/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sim::cpu {

namespace {

constexpr int line_bytes = 64;

/// A stage of a pass, and how far the edges of the pieces have moved by then.
struct Link {
    Pass pass;
    Kernel kernel;
    Cell moved;
};

/// The most that the edges of the pieces move in one step. Along axis 0 they move by whole cache lines.
Cell movement_of_a_step(const Equations& equations) {
    const Model& model = equations.model;
    const int radius = equations.radius(), stages = equations.transports();
    return {stages * line_bytes / static_cast<int>(model.value_bytes()), stages * radius, stages * radius};
}

class Tessellated : public Strategy {
public:
    Tessellated(const Equations& equations, const FusedShape& shape)
        : equations_(equations), domain_(equations.model.grid.domain()), shape_(shape),
          threads_(thread_count(equations.model.threads)),
          line_(line_bytes / static_cast<int>(equations.model.value_bytes())) {
        const Cell moves = movement_of_a_step(equations);
        for (int axis = 0; axis < 3; ++axis) {
            // A piece must have room for both its edges to move in.
            const int least = 2 * (shape.steps * moves[axis] + (axis == 0 ? line_ : 0));
            int count = domain_.cells[axis] / std::max({axis == 0 ? shape.width : shape.rows, least, 1});
            if (domain_.wraps(axis)) count -= count % 2;
            pieces_ = pieces_.with(axis, std::max(count, 1));
        }
        each_cell({{0, 0, 0}, pieces_},
                  [&](Cell tile) { phases_[tile.x % 2 + tile.y % 2 + tile.z % 2].push_back(tile); });
    }

    StrategyChoice kind() const override { return StrategyChoice::fused; }
    std::string shape() const override { return shape_.text(); }
    int steps_in_a_pass() const override { return shape_.steps; }

    void start(Workspace& workspace, const Land& /*land*/, const Sources& /*sources*/,
               const Programs& /*programs*/) override {
        workspace.reserve_tallies(static_cast<int>(Box{{0, 0, 0}, pieces_}.count()));
        links_.reserve(static_cast<std::size_t>(shape_.steps) * equations_.stages().size());
        images_ = workspace.layout.halo.with(0, equations_.radius());
    }

    void advance(Workspace& workspace, int first_row, int count) override {
        bool wrapped = false;
        const auto finish_pass = [&] {
            for (const std::vector<Cell>& tiles : phases_)
                if (!tiles.empty() && !links_.empty())
                    in_parallel(threads_, static_cast<int>(tiles.size()), [&](int n) { run_tile(tiles[n]); });
            links_.clear();
        };
        for (int row = first_row; row < first_row + count; ++row) {
            for (std::size_t place = 0; place < equations_.stages().size(); ++place) {
                const Stage stage = stage_of(workspace, row, place);
                if (equations_.is_plain(stage.kind)) {
                    if (!std::exchange(wrapped, true)) workspace.wrap_state(images_);
                    link(workspace, stage);
                } else {
                    finish_pass();
                    run_stage(workspace, stage, Reading::linear);
                    wrapped = false;
                }
            }
            if ((row + 1 - first_row) % shape_.steps == 0) finish_pass();
        }
        finish_pass();
    }

private:
    // A stage overwrites what the one before it read, so the edges move by the larger of their two reaches.
    void link(Workspace& workspace, Stage stage) {
        Cell moved = links_.empty() ? Cell{0, 0, 0} : links_.back().moved;
        if (links_.empty()) last_reach_ = {0, 0, 0};
        if (stage.kind == StageKind::local) {
            stage.pass.to = stage.pass.from;
            links_.push_back({stage.pass, workspace.react_kernel(), moved});
            return;
        }
        for (int axis = 0; !links_.empty() && axis < 3; ++axis) {
            const int by = std::max(stage.reach[axis], last_reach_[axis]);
            moved = moved.moved(axis, axis == 0 && by > 0 ? line_ : by);
        }
        last_reach_ = stage.reach;
        links_.push_back({stage.pass, stage.module->kernels[equations_.model.doubles ? 1 : 0][0], moved});
        workspace.flip();
    }

    /// Where a piece begins. Past a periodic side, the last piece grows into the room that the first leaves.
    int edge(int axis, int piece, int moved) const {
        const int count = pieces_[axis], cells = domain_.cells[axis];
        const bool is_side = piece == 0 || piece == count;
        if (is_side && (count == 1 || !domain_.wraps(axis))) return piece == 0 ? 0 : cells;
        auto start = static_cast<int>(Index{cells} * piece / count);
        if (axis == 0 && !is_side) start -= start % line_;
        return start + (piece % 2 == 0 ? moved : -moved);
    }

    // A front moves through the tile along the last axis, with each stage lagging the one before, so that the cache
    // need only hold the layers between the first stage and the last. A periodic axis in one piece has no start for it.
    void run_tile(Cell tile) const {
        const auto slot = static_cast<int>(Box{{0, 0, 0}, pieces_}.rank(tile));
        const int march = domain_.dimensions == 3 ? 2 : 1, lag = links_.empty() ? 0 : links_.back().moved[march];
        const int begin = edge(march, tile[march], 0), end = edge(march, tile[march] + 1, 0) + 2 * lag;
        const int depth = domain_.wraps(march) && pieces_[march] == 1 ? end : (march == 2 ? 1 : 8);
        for (int front = begin; front < end; front += depth)
            for (const Link& link : links_) {
                Box box{};
                for (int axis = 0; axis < 3; ++axis)
                    box = box.with(axis, edge(axis, tile[axis], link.moved[axis]),
                                   edge(axis, tile[axis] + 1, link.moved[axis]));
                const int first = front - link.moved[march];
                box = box.with(march, std::max(first, box.begin[march]), std::min(first + depth, box.end[march]));
                each_part(box, domain_, [&](const Box& part) {
                    link.kernel.cpu(&link.pass, part, slot);
                    copy_to_halos(link.pass, part);
                });
            }
    }

    /// Repeats the cells of a box beyond the periodic sides.
    void copy_to_halos(const Pass& pass, const Box& box) const {
        for (int axis = 0; axis < 3; ++axis) {
            const int cells = domain_.cells[axis];
            for (int n = -images_[axis]; domain_.wraps(axis) && n < images_[axis]; ++n) {
                const int image = n < 0 ? n : cells + n, original = domain_.wrapped(axis, image);
                if (original < box.begin[axis] || original >= box.end[axis]) continue;
                for (int s = 0; s < pass.species; ++s) {
                    if (equations_.model.doubles)
                        copy_slice<double>(pass.to[s].array, box.with(axis, original, original + 1), axis, image);
                    else
                        copy_slice<float>(pass.to[s].array, box.with(axis, original, original + 1), axis, image);
                }
            }
        }
    }

    template <class Real> static void copy_slice(const Array& state, const Box& slice, int axis, int to) {
        each_cell(slice, [&](Cell at) { *state.address<Real>(at.with(axis, to)) = state.load<Real>(at); });
    }

    const Equations& equations_;
    Domain domain_;
    FusedShape shape_;
    int threads_, line_;
    Cell pieces_{1, 1, 1}, images_{}, last_reach_{};
    std::array<std::vector<Cell>, 4> phases_; ///< the tiles, by how many axes they grow along
    std::vector<Link> links_;
};

/// Tiles of up to `widest` cells along a row, with as many steps as they have room for, and enough for all threads.
FusedShape shape_for(const Equations& equations, int widest, int most_steps) {
    const Model& model = equations.model;
    const Domain domain = model.grid.domain();
    const int width = std::min(widest, domain.cells.x),
              cut_axes = domain.dimensions - (domain.cells.x < 2 * width ? 1 : 0);
    const double for_each = static_cast<double>(domain.box().count()) / (thread_count(model.threads) << cut_axes);
    const double across = std::pow(for_each / width, 1.0 / std::max(1, domain.dimensions - 1));
    const int rows = std::clamp(static_cast<int>(across), 8, domain.dimensions == 3 ? 32 : 128);

    const Cell moves = movement_of_a_step(equations);
    int steps = most_steps;
    if (moves.x > 0 && domain.cells.x >= 2 * width) steps = std::min(steps, width / (2 * moves.x) - 1);
    if (moves.y > 0 && domain.dimensions > 1) steps = std::min(steps, rows / (2 * moves.y));
    const bool is_whole =
        std::ranges::all_of(equations.stages(), [&](StageKind kind) { return equations.is_plain(kind); });
    steps = equations.refills_each_step() || !is_whole ? 1 : std::max(1, steps - steps % 2);
    return {.steps = steps, .width = width, .rows = rows};
}

} // namespace

Strategies fused_strategies(const Equations& equations) {
    const Model& model = equations.model;
    const FusedShape& pinned = model.shape;
    if (pinned != FusedShape{.steps = pinned.steps, .width = pinned.width, .rows = pinned.rows})
        model.shape_origin.reject("has only steps, width and rows on the CPU");

    if (pinned.steps > 1 && equations.refills_each_step())
        model.shape_origin.reject(
            "takes one step in a pass here, since a flow, a diffusivity or a side changes with each");

    Strategies strategies;
    for (const auto& [widest, steps] : {std::pair{4096, 24}, {16384, 12}}) { // long rows suit the prefetchers
        auto strategy =
            std::make_unique<Tessellated>(equations, pinned.completed_by(shape_for(equations, widest, steps)));
        if (strategies.empty() || (pinned == FusedShape{} && strategy->shape() != strategies[0]->shape()))
            strategies.push_back(std::move(strategy));
    }
    return strategies;
}

} // namespace sim::cpu
