#include "core/stepping/clean_water.hpp"

#include "core/formula/derivative.hpp"
#include "core/formula/intervals.hpp"

#include <algorithm>

namespace sim {
namespace {

/// A slope that is taken up to this value of the species has seen both sides of any kink at zero.
constexpr double trace = 1e-150;

/// Returns bounds on a formula in all but clean water, throughout the grid and the run.
formula::Interval in_clean_water(const Workspace& workspace, formula::Id root) {
    using formula::Op;
    const Model& model = workspace.model;
    constexpr unsigned varying = formula::changing | formula::on_axes | formula::on_memory | formula::on_interval;
    const auto uniform = [&](const formula::Node& leaf) { return model.metrics->value_at(leaf, {0, 0, 0}); };
    return formula::IntervalEvaluator(model.graph, root, uniform, varying)
        .over([&](const formula::Node& leaf) -> formula::Interval {
            if (leaf.op == Op::species) return {0, trace};
            if (leaf.op == Op::time) return {model.timing.start, model.timing.end};
            if (leaf.op == Op::mask || leaf.op == Op::random) return {0, 1};
            if (leaf.op == Op::position) {
                const auto [least, most] = std::ranges::minmax(model.grid.axis(leaf.index).position);
                return {least, most};
            }
            for (const FieldRange& range : workspace.ranges.fields)
                if (leaf.op == Op::record && range.name == model.fields[leaf.index].name)
                    return {range.least, range.most};
            return {-infinity, infinity};
        });
}

/// Whether the form of a formula shows that it is zero where all the species are.
bool vanishes(const Workspace& workspace, const Formula& formula) {
    using enum formula::Op;
    const formula::Graph& graph = workspace.model.graph;
    if (!formula) return true;
    std::set<formula::Id> zeros;
    for (const formula::Id id : graph.needed({&formula.id, 1})) {
        const formula::Node& node = graph[id];
        const auto is_any = [&](std::initializer_list<formula::Op> ops) {
            return std::ranges::count(ops, node.op) > 0;
        };
        const bool a = zeros.contains(node.operands[0]), b = zeros.contains(node.operands[1]),
                   c = zeros.contains(node.operands[2]);
        if (graph.is(id, 0) || node.op == species || (node.op == multiply && (a || b)) ||
            (is_any({add, subtract, min, max}) && a && b) || (node.op == divide && a && !b) ||
            (node.op == pow && a && in_clean_water(workspace, node.operands[1]).low > 0) ||
            (is_any({negate, abs, sqrt, sin, tanh}) && a) || (node.op == select && b && c))
            zeros.insert(id);
    }
    return zeros.contains(formula.id);
}

/// Returns the species by whose traces each formula may rise.
std::vector<std::set<int>> feeders_of(const Workspace& workspace, std::span<const formula::Id> roots) {
    std::vector<std::set<int>> feeders;
    for (const formula::Derivatives& slopes : formula::derivatives(workspace.model.graph, roots)) {
        feeders.emplace_back();
        for (const auto& [by, slope] : slopes)
            if (by != formula::by_time && !(in_clean_water(workspace, slope).high <= std::sqrt(trace)))
                feeders.back().insert(by);
    }
    return feeders;
}

/// Whether a trace could outgrow the plume that it came from, as it does ahead of a front. Uniform linear kinetics
/// treat both alike. In any others, no species may feed itself, directly or through other species.
bool traces_may_grow(const Workspace& workspace) {
    const Model& model = workspace.model;
    if (workspace.equations.chemistry.linear()) return false;
    std::vector<formula::Id> rates;
    for (const Species& species : model.species) rates.push_back(species.rate.id);
    std::map<int, std::set<int>> feeders;
    for (int s = 0; const std::set<int>& own : feeders_of(workspace, rates))
        if (const int fed = s++; !own.empty()) feeders[fed] = own;
    const auto starts_a_chain = [&](const auto& entry) {
        return std::ranges::none_of(entry.second, [&](int feeder) { return feeders.contains(feeder); });
    };
    for (auto first = feeders.begin(); (first = std::ranges::find_if(feeders, starts_a_chain)) != feeders.end();)
        feeders.erase(first);
    return !feeders.empty();
}

/// Whether each stage reaches only a few cells, and needs nothing that is carried from step to step in all of them.
bool has_only_local_stages(const Workspace& workspace) {
    using enum StageKind;
    const Model& model = workspace.model;
    const auto is_local = [](const Stage& stage) {
        const std::array kinds{coefficients, flow, sweep, balance, diffusion, wall_fluxes, cross_terms, local};
        return std::ranges::count(kinds, stage.kind) > 0;
    };
    return std::ranges::all_of(workspace.plan.step.stages(), is_local) &&
           workspace.equations.kernel_modules().empty() && workspace.equations.water.carried_arrays().empty() &&
           !model.treatment.changes_volumes() && !model.by_continuity && !model.solves_columns();
}

} // namespace

std::optional<Box> seeds_of_a_plume(const Workspace& workspace) {
    const Model& model = workspace.model;
    if (!has_only_local_stages(workspace) || !model.reaction.module->formulas_only ||
        workspace.communicator.any(workspace.sources.has_regions()))
        return {};

    const Box whole = workspace.layout.domain.whole();
    const auto is_clean = [&](const Formula& formula) { return vanishes(workspace, formula); };
    const auto may_feed = [&](const Formula& formula) {
        return formula && !feeders_of(workspace, {&formula.id, 1})[0].empty();
    };
    Hull seeds;
    for (const Species& species : model.species) {
        if (!is_clean(species.rate) || !is_clean(species.background) || may_feed(species.background) ||
            species.threshold.value_or(1) <= 0)
            return {};
        for (int face = 0; face < 2 * model.grid.dimensions(); ++face) {
            const int axis = face / 2, end = face % 2, outermost = end * (whole.end[axis] - 1);
            const Formula &on_land = species.against_land[axis][end].value, &on_side = species.sides[axis][end].value;
            if (!is_clean(on_land) || may_feed(on_land) || may_feed(on_side)) return {};
            if (!is_clean(on_side)) seeds.merge({whole.with(axis, outermost, outermost + 1)});
        }
    }
    for (std::size_t well = 0; well < model.wells.size(); ++well) {
        const std::vector<Formula>& brought = model.wells[well].concentration;
        if (std::ranges::any_of(brought, may_feed)) return {};
        if (!std::ranges::all_of(brought, is_clean)) seeds.merge(workspace.boundary_cells.of_wells[well]);
    }
    if (traces_may_grow(workspace)) return {};
    for (const Cell at : workspace.sources.cells())
        if (workspace.layout.domain.box().holds(at)) seeds.add(at);
    return workspace.communicator.all_reduce(seeds).box;
}

} // namespace sim
