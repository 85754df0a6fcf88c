#include "core/stepping/clean_water.hpp"

#include "core/formula/derivative.hpp"
#include "core/formula/intervals.hpp"
#include "core/formula/zeros.hpp"

#include <algorithm>

namespace sim {
namespace {

/// A slope that is taken up to this value of a species has seen both sides of any kink at zero.
constexpr double trace = 1e-150;
/// The same round a background, as a share of it.
constexpr double trace_of_a_background = 1e-12;

/// Tells what formulas do in water whose species are at their backgrounds, throughout the grid and the run.
class CleanWater {
public:
    /// The backgrounds begin as zero.
    explicit CleanWater(const Workspace& workspace)
        : backgrounds(workspace.model.species.size()), workspace_(workspace), model_(workspace.model) {}

    std::vector<double> backgrounds;

    formula::Interval bounds(formula::Id root, bool with_traces) const {
        using formula::Op;
        constexpr unsigned varying = formula::changing | formula::on_axes | formula::on_memory | formula::on_interval;
        const auto uniform = [&](const formula::Node& leaf) { return model_.metrics->value_at(leaf, {0, 0, 0}); };
        return formula::IntervalEvaluator(model_.graph, root, uniform, varying)
            .over([&](const formula::Node& leaf) -> formula::Interval {
                if (leaf.op == Op::species) {
                    const double value = backgrounds[leaf.index], margin = trace_of_a_background * std::abs(value);
                    return with_traces ? formula::Interval{value - margin, value + margin + trace}
                                       : formula::Interval{value, value};
                }
                if (leaf.op == Op::time) return {model_.timing.start, model_.timing.end};
                if (leaf.op == Op::mask || leaf.op == Op::random) return {0, 1};
                if (leaf.op == Op::position) {
                    const auto [least, most] = std::ranges::minmax(model_.grid.axis(leaf.index).position);
                    return {least, most};
                }
                // The survey of a field may have left records out, so its range serves only for the signs of slopes.
                for (const FieldRange& range : workspace_.ranges.fields)
                    if (with_traces && leaf.op == Op::record && range.name == model_.fields[leaf.index].name) {
                        const double in_gaps = model_.fields[leaf.index].missing.value_or(range.least);
                        return {std::min(range.least, in_gaps), std::max(range.most, in_gaps)};
                    }
                return {-infinity, infinity};
            });
    }

    /// Whether a formula has one value there. A product is known to be zero even if its other factor has no bounds.
    bool equals(const Formula& formula, double value) const {
        using enum formula::Op;
        const formula::Graph& graph = model_.graph;
        const auto is_bound_to = [&](formula::Id id, double number) {
            const auto [low, high] = bounds(id, false);
            return low == number && high == number;
        };
        if (!formula) return value == 0;
        if (value != 0) return is_bound_to(formula.id, value);
        const auto is_zero = [&](formula::Id id) {
            const formula::Node& node = graph[id];
            if (node.op == species) return backgrounds[node.index] == 0;
            return node.op == subtract &&
                   (graph[node.operands[0]].op == species || graph[node.operands[1]].op == species) &&
                   is_bound_to(id, 0);
        };
        return formula::vanishes(graph, formula.id, is_zero, [&](formula::Id id) { return bounds(id, true).low > 0; });
    }

    /// Returns the species whose traces may add to a departure of the species `fed`, through its rate or a boundary
    /// value with these slopes. A species may depart from a background in either direction.
    std::set<int> feeders_of(int fed, const formula::Derivatives& slopes) const {
        std::set<int> feeders;
        for (const auto& [by, slope] : slopes) {
            if (by == formula::by_time) continue;
            const auto [low, high] = bounds(slope, true);
            const bool either_way = by != fed && (backgrounds[by] != 0 || backgrounds[fed] != 0);
            if (!(high <= std::sqrt(trace)) || (either_way && !(low >= -std::sqrt(trace)))) feeders.insert(by);
        }
        return feeders;
    }

    bool may_feed(int fed, const Formula& formula) const {
        return formula && !feeders_of(fed, formula::derivatives(model_.graph, {&formula.id, 1})[0]).empty();
    }

    /// Whether a trace could outgrow the plume that it came from, as it does ahead of a front. Uniform linear kinetics
    /// treat both alike. In any others, no species may feed itself, directly or through other species.
    bool traces_may_grow() const {
        if (workspace_.equations.chemistry.linear()) return false;
        std::vector<formula::Id> rates;
        for (const Species& species : model_.species) rates.push_back(species.rate.id);
        std::map<int, std::set<int>> feeders;
        for (int s = 0; const formula::Derivatives& slopes : formula::derivatives(model_.graph, rates)) {
            if (std::set<int> own = feeders_of(s, slopes); !own.empty()) feeders[s] = std::move(own);
            ++s;
        }
        const auto starts_a_chain = [&](const auto& entry) {
            return std::ranges::none_of(entry.second, [&](int feeder) { return feeders.contains(feeder); });
        };
        for (auto first = feeders.begin(); (first = std::ranges::find_if(feeders, starts_a_chain)) != feeders.end();)
            feeders.erase(first);
        return !feeders.empty();
    }

    /// Whether a boundary condition leaves a species at its background.
    bool is_neutral(int species, const Boundary& side) const {
        using enum Boundary::Kind;
        if (backgrounds[species] == 0) return equals(side.value, 0);
        if (side.kind == wall || side.kind == periodic) return true;
        return !side.is_closed() && side.kind != flux &&
               equals(side.value, side.kind == gradient ? 0 : backgrounds[species]);
    }

private:
    const Workspace& workspace_;
    const Model& model_;
};

/// Whether each stage reaches only a few cells, and needs nothing that is carried from step to step in all of them.
bool has_only_local_stages(const Workspace& workspace) {
    using enum StageKind;
    const Model& model = workspace.model;
    const auto is_local = [](const Stage& stage) {
        const std::array kinds{coefficients, flow,  sweep,     balance,      diffusion,       wall_fluxes,
                               cross_terms,  local, note_held, restore_held, later_statistics};
        return std::ranges::count(kinds, stage.kind) > 0;
    };
    return std::ranges::all_of(workspace.plan.step.stages(), is_local) &&
           workspace.equations.kernel_modules().empty() && !workspace.equations.is_nonlinear() &&
           workspace.equations.water.carried_arrays().empty() && !model.treatment.changes_volumes() &&
           !model.by_continuity && !model.solves_columns();
}

/// Such a scheme is chosen because its runs add up exactly, and match their footprints. Its mixing depends on the step,
/// so that must not depend on where the plume lies.
bool advects_at_first_order(const Workspace& workspace) {
    return !workspace.equations.sweep_axes.empty() && workspace.model.advection.module->radius == 1;
}

/// Whether the transport keeps a species uniform, with a round-off that could not hide a plume.
bool stays_uniform(const Discretisation& equations, int s) {
    const Model& model = equations.model;
    const Species& species = model.species[s];
    const bool is_balanced = model.treatment.form == FlowTreatment::Form::automatic &&
                             (model.streamfunction || (species.is_dissolved && model.treatment.corrects()));
    const auto is_a_wall = [](const Boundary& face) { return face.kind == Boundary::Kind::wall; };
    return model.doubles && !equations.species[s].drifts && equations.species[s].closure < Closure::exchange &&
           (!equations.divergence_shape || is_balanced) && !model.density &&
           std::ranges::all_of(
               species.against_land, [&](const auto& ends) { return std::ranges::all_of(ends, is_a_wall); });
}

} // namespace

std::optional<Undisturbed> undisturbed_water(const Workspace& workspace) {
    const Model& model = workspace.model;
    if (!has_only_local_stages(workspace) || advects_at_first_order(workspace) ||
        !model.reaction.module->formulas_only || workspace.communicator.any(workspace.sources.has_regions()))
        return {};

    CleanWater water(workspace);
    const int count = workspace.state.species();
    for (int s = 0; s < count; ++s)
        if (const Formula& given = model.species[s].background)
            water.backgrounds[s] = water.bounds(given.id, false).low;
    Boxes seeds;
    const Box whole = workspace.layout.domain.whole();
    for (int s = 0; s < count; ++s) {
        const Species& species = model.species[s];
        const double background = water.backgrounds[s];
        if (!std::isfinite(background) || std::ranges::count(species.thresholds, background) > 0 ||
            !water.equals(species.background, background) || water.may_feed(s, species.background) ||
            !water.equals(species.rate, 0) || (background != 0 && !stays_uniform(workspace.equations, s)))
            return {};
        for (int face = 0; face < 2 * model.grid.dimensions(); ++face) {
            const int axis = face / 2, end = face % 2, outermost = end * (whole.end[axis] - 1);
            const Boundary &on_land = species.against_land[axis][end], &side = species.sides[axis][end];
            if (!water.is_neutral(s, on_land) || water.may_feed(s, on_land.value) || water.may_feed(s, side.value))
                return {};
            if (!water.is_neutral(s, side)) seeds.push_back(whole.with(axis, outermost, outermost + 1));
        }
        // The budget counts a background that a well brings or takes, so the steps must compute its cells.
        for (std::size_t well = 0; well < model.wells.size(); ++well) {
            const Formula& brought = model.wells[well].concentration[s];
            if (water.may_feed(s, brought)) return {};
            if (background != 0 || !water.equals(brought, 0))
                seeds.push_back(workspace.boundary_cells.of_wells[well].box);
        }
    }
    if (water.traces_may_grow()) return {};
    for (const Cell at : workspace.sources.cells())
        if (workspace.layout.domain.box().holds(at)) seeds.push_back({at, {at.x + 1, at.y + 1, at.z + 1}});
    return Undisturbed{water.backgrounds, seeds};
}

} // namespace sim
