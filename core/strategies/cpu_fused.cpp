// `fused` on the CPU: temporal blocking with trapezoidal tiles. Each tile goes through all the stages of several steps
// while it is in the cache.
//
// Each axis is cut into pieces. With each stage, every other piece shrinks by the stage's reach, and those between grow
// by as much. A tile is the product of one piece of each axis. Tiles that shrink along all axes need no neighbour and
// run first. Those that grow along one axis then fill the gaps that these left, then those that grow along two, and so
// on. No cell is computed twice, and no memory is needed beyond the two copies of the state.
//
// Only at a border between ranks is work repeated. The outermost pieces grow, and also compute as much of the halo as
// the later stages will read. The halo exchange overlaps with the work on the tiles that only shrink.
#include "core/base/cell_loops.hpp"
#include "core/base/threads.hpp"
#include "core/runtime/corrections.hpp"
#include "core/runtime/stages.hpp"
#include "core/strategies/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace sim::cpu {

namespace {

constexpr int line_bytes = 64, thinnest = 8; // rows of a tile

/// A stage of a pass, and how far the edges of the pieces have moved by then.
struct Link {
    Pass pass;
    StageKind kind;
    Kernel kernel; ///< the balance and the wall fluxes have none
    Cell moved;
    /// The reach along the decomposed axis: of this stage, and of all the later stages together.
    int reach, still_to_reach = 0;
};

/// Where two pieces meet.
struct Edge {
    int at;
    int moves = 0;   ///< +1 or -1: its direction as `Link::moved` grows; 0 if it is fixed
    int outward = 0; ///< +1 or -1: the direction of the neighbouring rank, if it borders one
};

/// The tiles of one box of the active region.
struct Tiling {
    Box box;
    std::array<std::vector<Edge>, 3> edges;
    Box tiles{};
    std::array<std::vector<Cell>, 4> phases; ///< the tiles, by how many axes they grow along
};

/// The most that the edges of the pieces move in one step. Along axis 0 they move by whole cache lines.
Cell movement_of_a_step(const RunPlan& plan) {
    const Model& model = plan.model;
    const int radius = plan.equations.radius(), stages = plan.step.transport_stages();
    return {stages * line_bytes / static_cast<int>(model.value_bytes()), stages * radius, stages * radius};
}

/// Whether a stage can be taken tile by tile. The balance and the wall fluxes can, but their lists of cells leave out
/// the halo that a rank would have to compute too.
bool takes_tiles(const RunPlan& plan, const Stage& stage) {
    if (stage.can_fuse) return true;
    if (plan.decomposition.axis >= 0 || plan.model.solves_columns()) return false;
    if (stage.kind == StageKind::balance) return !plan.model.treatment.changes_volumes();
    if (stage.kind != StageKind::diffusion && stage.kind != StageKind::wall_fluxes) return false;
    return !plan.model.diffusion.module->is_kernel_module() &&
           std::ranges::all_of(plan.step.stages(), [](const Stage& each) {
               return !each.corrects_previous || each.kind == StageKind::wall_fluxes;
           });
}

class TemporalBlocking : public Strategy {
public:
    TemporalBlocking(const RunPlan& plan, const FusedShape& shape)
        : plan_(plan), shape_(shape), threads_(thread_count(plan.settings.threads)),
          line_(line_bytes / static_cast<int>(plan.model.value_bytes())) {}

    StrategyChoice kind() const override { return StrategyChoice::fused; }
    std::string shape() const override { return shape_.text(); }
    int steps_in_a_pass() const override { return shape_.steps; }

    void start(Workspace& workspace, const Programs& /*programs*/) override {
        workspace_ = &workspace;
        domain_ = workspace.layout.domain;
        fit_to_region(workspace);
        const Index slots = workspace.active.is_whole() ? tilings_[0].tiles.count() : most_tiles();
        workspace.sums.reserve(static_cast<int>(slots));
        unbooked_.resize(static_cast<std::size_t>(slots * workspace.state.species() * term_count));
        links_.reserve(static_cast<std::size_t>(shape_.steps) * plan_.step.stages().size());
        images_ = workspace.layout.halo.with(0, plan_.equations.radius());
        if (domain_.part.margin > 0) images_ = images_.with(domain_.part.axis, 0);
    }

    void advance(Workspace& workspace, const StepInterval& steps, int count) override {
        has_halos_ = false;
        for (int row = 0; row < count; ++row) {
            for (const Stage& stage : plan_.step.stages_in_row(row)) take(workspace, stage, steps, row);
            if ((row + 1) % fitted_.steps == 0) finish_pass(workspace);
        }
        finish_pass(workspace);
    }

    bool transport(Workspace& workspace, const StepInterval& steps, int row, Processes wanted) override {
        if (!std::ranges::equal(tilings_, workspace.active.boxes(), {}, &Tiling::box)) fit_to_region(workspace);
        has_halos_ = false;
        for (const Stage& stage : plan_.step.stages_in_row(row))
            if (wanted.include(stage.process)) take(workspace, stage, steps, row);
        finish_pass(workspace);
        return true;
    }

    /// A small active region gets thinner tiles, so that all threads have some, and so fewer steps in a pass.
    void fit_to_region(Workspace& workspace) override {
        fitted_ = shape_;
        if (!workspace.active.is_whole()) {
            const int rows =
                std::ranges::min(workspace.active.boxes(), {}, [](const Box& box) { return box.size(1); }).size(1);
            fitted_.rows = std::clamp(rows / (2 * threads_), std::min(thinnest, shape_.rows), shape_.rows);
            fitted_.steps = std::clamp(fitted_.rows / std::max(2 * movement_of_a_step(plan_).y, 1), 1, shape_.steps);
        }
        tilings_.clear();
        for (const Box& box : workspace.active.boxes()) tilings_.push_back(tiling_of(box));
    }

private:
    void take(Workspace& workspace, const Stage& stage, const StepInterval& steps, int row) {
        if (takes_tiles(plan_, stage)) {
            if (!std::exchange(has_halos_, true)) workspace.state.fill_halos(images_);
            link(workspace, stage, stage_arguments(workspace, stage, row));
        } else {
            finish_pass(workspace);
            run_stage(workspace, stage, stage_arguments(workspace, stage, row), steps, Reading::linear);
            has_halos_ = false;
        }
    }

    Tiling tiling_of(const Box& box) const {
        Tiling tiling{box};
        for (int axis = 0; axis < 3; ++axis) {
            tiling.edges[axis] = edges_along(box, axis);
            tiling.tiles = tiling.tiles.with(axis, 0, static_cast<int>(tiling.edges[axis].size()) - 1);
        }
        each_cell(tiling.tiles, [&](Cell tile) {
            const auto grows = [&](int axis) { return (tile[axis] + (domain_.is_cut(axis) ? 1 : 0)) % 2; };
            tiling.phases[grows(0) + grows(1) + grows(2)].push_back(tile);
        });
        return tiling;
    }

    /// Returns how many tiles an active region of any size can have.
    Index most_tiles() const {
        const Cell cells = domain_.cells;
        const int rows = std::min(thinnest, shape_.rows);
        return Index{cells.x / shape_.width + 3} * (cells.y / rows + 3) * (cells.z > 1 ? cells.z / rows + 3 : 1);
    }

    /// On a periodic axis, the last piece grows across the side into the room that the first piece leaves.
    std::vector<Edge> edges_along(const Box& box, int axis) const {
        const bool is_cut = domain_.is_cut(axis);
        const Box cells = is_cut ? domain_.box() : box;
        const int unit = axis == 0 ? line_ : 1, begin = cells.begin[axis], end = cells.end[axis];
        // The shrinking pieces run during the halo exchange, so they must not read the halo.
        const int first = is_cut ? (begin + plan_.equations.radius() + unit - 1) / unit * unit : begin;
        const int last = is_cut ? (end - plan_.equations.radius()) / unit * unit : end;
        // A piece must have room for both its edges to move in.
        const int least = 2 * (fitted_.steps * movement_of_a_step(plan_)[axis] + (axis == 0 ? line_ : 0));
        int count = (last - first) / std::max({axis == 0 ? fitted_.width : fitted_.rows, least, 1});
        if (domain_.folds(axis)) count -= count % 2;
        if (is_cut) count = last - first < std::max(least, 1) ? 0 : std::max(1, count - 1 + count % 2);
        const bool sides_move = is_cut || (domain_.wraps(axis) && count > 1);
        if (!is_cut) count = std::max(count, 1);

        std::vector<Edge> edges;
        if (is_cut) edges.push_back({begin, 0, domain_.held().begin[axis] < begin ? -1 : 0});
        for (int n = 0; count > 0 && n <= count; ++n) {
            const int at = first + static_cast<int>(Index{last - first} * n / count), moves = n % 2 == 0 ? 1 : -1;
            const bool is_side = n == 0 || n == count;
            edges.push_back({is_side ? at : at - at % unit, is_side && !sides_move ? 0 : moves});
        }
        if (is_cut) edges.push_back({end, 0, domain_.held().end[axis] > end ? 1 : 0});
        return edges;
    }

    void finish_pass(Workspace& workspace) {
        if (links_.empty()) return;
        depth_ = 0;
        for (Link& link : std::ranges::reverse_view(links_))
            link.still_to_reach = std::exchange(depth_, depth_ + link.reach);
        const auto run = [&](std::size_t phase) {
            for (const Tiling& tiling : tilings_)
                if (const std::vector<Cell>& tiles = tiling.phases[phase]; !tiles.empty())
                    in_parallel(threads_, static_cast<int>(tiles.size()), [&](int n) {
                        workspace.subdomain.halos.nudge();
                        run_tile(tiling, tiles[n]);
                    });
        };
        workspace.subdomain.halos.exchange(links_[0].pass.from, workspace.state.species(),
                                           workspace.layout.full_shape(), depth_, [&] { run(0); });
        for (const std::size_t phase : {1, 2, 3}) run(phase);
        links_.clear();
    }

    // A stage overwrites what the one before it read, so the edges move by the larger of their two reaches.
    void link(Workspace& workspace, const Stage& stage, Pass pass) {
        Cell moved = links_.empty() ? Cell{0, 0, 0} : links_.back().moved;
        if (links_.empty()) last_reach_ = {0, 0, 0};
        if (stage.module == nullptr) { // it reads no neighbour, and changes the present copy of the state
            if (!stage.corrects_previous) pass.to = pass.from;
            links_.push_back(
                {pass, stage.kind, stage.kind == StageKind::local ? workspace.reactions.kernel() : Kernel{}, moved, 0});
            return;
        }
        for (int axis = 0; !links_.empty() && axis < 3; ++axis) {
            const int by = std::max(stage.reach[axis], last_reach_[axis]);
            moved = moved.moved(axis, axis == 0 && by > 0 ? line_ : by);
        }
        last_reach_ = stage.reach;
        links_.push_back({pass, stage.kind, kernel_of(workspace, *stage.module, Reading::linear), moved,
                          domain_.part.margin > 0 ? stage.reach[domain_.part.axis] : 0});
        workspace.state.flip();
    }

    // Wavefront blocking: a front moves through the tile along the last axis, with each stage lagging the one before,
    // so the cache need only hold the layers between the first stage and the last. A periodic axis in one piece has no
    // place for the front to start, and is taken whole.
    void run_tile(const Tiling& tiling, Cell tile) {
        const auto edge = [&](int axis, int piece, int moved, int still_to_reach) { // where a piece begins
            const Edge& own = tiling.edges[axis][piece];
            return own.at + own.moves * moved + own.outward * still_to_reach;
        };
        const auto slot = static_cast<int>(tiling.tiles.rank(tile));
        const int march = domain_.dimensions == 3 ? 2 : 1, lag = links_.back().moved[march];
        const int begin = edge(march, tile[march], 0, depth_), end = edge(march, tile[march] + 1, 0, depth_) + 2 * lag;
        const int depth = domain_.folds(march) && tiling.tiles.size(march) == 1 ? end : (march == 2 ? 1 : 8);
        for (int front = begin; front < end; front += depth)
            for (const Link& link : links_) {
                Box box{};
                for (int axis = 0; axis < 3; ++axis)
                    box = box.with(axis, edge(axis, tile[axis], link.moved[axis], link.still_to_reach),
                                   edge(axis, tile[axis] + 1, link.moved[axis], link.still_to_reach));
                const int first = front - link.moved[march];
                box = box.with(march, std::max(first, box.begin[march]), std::min(first + depth, box.end[march]));
                if (const int axis = domain_.part.axis; domain_.is_cut(axis) && !domain_.wraps(axis))
                    box = box.within(box.with(axis, tiling.box.begin[axis], tiling.box.end[axis]));
                each_part(box, domain_, [&](const Box& part) {
                    run_link(link, part, slot);
                    copy_to_halos(link.pass, part);
                });
            }
    }

    void run_link(const Link& link, const Box& box, int slot) {
        if (link.kind == StageKind::balance) return balance_tile(*workspace_, link.pass, box, slot);
        if (link.kind == StageKind::wall_fluxes) return add_wall_fluxes_to_tile(*workspace_, link.pass, box, slot);
        const Box own = box.within(domain_.box());
        if (own.count() > 0) link.kernel.cpu(&link.pass, own, slot);
        if (own.count() == box.count()) return;
        Pass of_halo = link.pass; // the neighbour books these cells
        of_halo.budget_sums = unbooked_.data();
        of_halo.source_masses = nullptr;
        const auto [axis, begin, end, margin] = domain_.part;
        for (const Box& side : {box.with(axis, begin - margin, begin), box.with(axis, end, end + margin)})
            if (const Box part = box.within(side); part.count() > 0) link.kernel.cpu(&of_halo, part, slot);
    }

    /// Repeats the cells of a box beyond the periodic sides.
    void copy_to_halos(const Pass& pass, const Box& box) const {
        for (int axis = 0; axis < 3; ++axis) {
            const int cells = domain_.cells[axis];
            for (int n = -images_[axis]; domain_.folds(axis) && n < images_[axis]; ++n) {
                const int image = n < 0 ? n : cells + n, original = domain_.wrapped(axis, image);
                if (original < box.begin[axis] || original >= box.end[axis]) continue;
                for (int s = 0; s < pass.species; ++s) {
                    if (plan_.model.doubles)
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

    const RunPlan& plan_;
    const Workspace* workspace_ = nullptr;
    Domain domain_{};
    FusedShape shape_, fitted_; ///< the second suits the active region
    std::vector<Tiling> tilings_;
    int threads_, line_, depth_ = 0;
    std::vector<double> unbooked_;
    Cell images_{}, last_reach_{};
    std::vector<Link> links_;
    bool has_halos_ = false;
};

/// Returns a shape whose tiles are at most `widest` cells long and numerous enough for all threads, with as many steps
/// as they have room for.
FusedShape shape_for(const RunPlan& plan, int widest, int most_steps) {
    const Model& model = plan.model;
    Domain domain = model.grid.domain();
    if (const int axis = plan.decomposition.axis; axis >= 0)
        domain.cells = domain.cells.with(axis, domain.cells[axis] / plan.context.communicator.size());
    const int width = std::min(widest, domain.cells.x),
              cut_axes = domain.dimensions - (domain.cells.x < 2 * width ? 1 : 0);
    const double for_each =
        static_cast<double>(domain.box().count()) / (thread_count(plan.settings.threads) << cut_axes);
    const double across = std::pow(for_each / width, 1.0 / std::max(1, domain.dimensions - 1));
    int rows = std::clamp(static_cast<int>(across), thinnest, domain.dimensions == 3 ? 32 : 128);
    if (domain.dimensions == 2 && cut_axes == 1) { // each thread gets as many tiles in both phases
        const int round = 2 * thread_count(plan.settings.threads), pieces = domain.cells.y / rows;
        if (pieces > round) rows = std::max(thinnest, domain.cells.y / ((pieces + round - 1) / round * round));
    }

    const Cell moves = movement_of_a_step(plan);
    int steps = std::min(most_steps, plan.decomposition.most_steps / 8); // so that halos add an eighth at most
    if (moves.x > 0 && domain.cells.x >= 2 * width) steps = std::min(steps, width / (2 * moves.x) - 1);
    if (moves.y > 0 && domain.dimensions > 1) steps = std::min(steps, rows / (2 * moves.y));
    const auto is_tiled = [&](const Stage& stage) { return takes_tiles(plan, stage); };
    steps = std::ranges::all_of(plan.step.stages(), is_tiled) ? std::max(1, steps - steps % 2) : 1;
    return {.steps = steps, .width = width, .rows = rows};
}

} // namespace

Strategies fused_strategies(const RunPlan& plan) {
    const FusedShape& pinned = plan.settings.shape;
    if (pinned != FusedShape{.steps = pinned.steps, .width = pinned.width, .rows = pinned.rows})
        plan.settings.shape_origin.reject("has only steps, width and rows on the CPU");

    if (pinned.steps > 1 && plan.step.updates_coefficients())
        plan.settings.shape_origin.reject(
            "takes one step in a pass here, since a flow, a diffusivity or a side changes with each");

    if (const std::string fault = plan.decomposition.fault_of(pinned.steps); !fault.empty())
        plan.settings.shape_origin.reject(fault);

    Strategies strategies;
    for (const auto& [widest, steps] : {std::pair{4096, 24}, {16384, 12}}) { // long rows suit the prefetchers
        auto strategy = std::make_unique<TemporalBlocking>(plan, pinned.completed_by(shape_for(plan, widest, steps)));
        if (strategies.empty() || (pinned == FusedShape{} && strategy->shape() != strategies[0]->shape()))
            strategies.push_back(std::move(strategy));
    }
    return strategies;
}

} // namespace sim::cpu
