#include "core/runtime/equations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sim {

using formula::Id;
using formula::Op;
using Kind = Boundary::Kind;

Equations::Equations(Model& of) : model(of), recipes(of.graph), graph_(of.graph), metrics_(*of.metrics) {
    if (model.mask) mask = recipes.recipe(graph_.apply(Op::sign, model.mask.id), false);
    const Id one = graph_.constant(1);
    Factors factors = metrics_.volume();
    volume = store_product(factors, one);
    for (Id& factor : factors) factor = graph_.divide(one, factor);
    inverse_volume = store_product(factors, one);

    for (const Species& each : model.species)
        species.push_back(
            {.initial = recipes.recipe(graph_.select(fluid(), each.initial.id, graph_.constant(std::nan(""))), false)});
    add_flows();
    add_diffusion();
    for (std::size_t s = 0; s < species.size(); ++s)
        for (int axis = 0; axis < model.grid.dimensions(); ++axis)
            for (const int end : {0, 1}) species[s].sides[axis][end] = store_side(model.species[s], axis, end);
    add_local_stage();
}

Id Equations::fluid() const {
    return model.has_land() ? graph_.leaf(Op::mask, 0, (1U << model.grid.dimensions()) - 1) : graph_.constant(1);
}

int Equations::store(Id value) { return recipes.store(value, graph_[value].dependence & formula::on_axes); }

/// The factor along axis 0 stays apart only where that keeps the rest from varying along it.
ProductArrays Equations::store_product(const Factors& factors, Id coefficient) {
    Id along = factors[0], rest = graph_.multiply(coefficient, graph_.multiply(factors[1], factors[2]));
    if (!graph_.depends(along, 1U) || graph_.depends(rest, 1U))
        rest = graph_.multiply(rest, std::exchange(along, graph_.constant(1)));
    return {store(along), store(rest), graph_.is(along, 1), graph_.is(rest, 1)};
}

/// Through the lower face of each cell, and zero at land and walls.
Id Equations::discharge(int axis, const Species& of) const {
    const Id zero = graph_.constant(0);
    Id value = zero;
    if (model.streamfunction && axis < 2) {
        // A difference between corners leaves no divergence, whatever the grid.
        const int other = 1 - axis;
        const Id on_face = graph_.at(model.streamfunction.id, axis, Spot::lower);
        const Id lower = graph_.at(on_face, other, Spot::lower), upper = graph_.at(on_face, other, Spot::upper);
        const Id depth = model.grid.dimensions() == 3 ? metrics_.length(2) : graph_.constant(1);
        if (lower != upper)
            value = graph_.multiply(axis == 0 ? graph_.subtract(upper, lower) : graph_.subtract(lower, upper),
                                    graph_.multiply(depth, graph_.input(1 / metrics_.reference_volume())));
    } else if (model.velocity[axis] && !graph_.is(model.velocity[axis].id, 0)) {
        value = graph_.multiply(graph_.at(model.velocity[axis].id, axis, Spot::lower),
                                metrics_.product(metrics_.area(axis)));
    }

    Id open = model.has_land() ? graph_.apply(Op::both, fluid(), graph_.at(fluid(), axis, Spot::previous))
                               : graph_.constant(1);
    for (const int end : {0, 1}) {
        if (of.sides[axis][end].kind != Kind::wall) continue;
        const Id position = metrics_.position(axis);
        const Id side = graph_.at(position, axis, end == 0 ? Spot::first_face : Spot::last_face);
        open = graph_.multiply(open, graph_.apply(Op::not_equal, graph_.at(position, axis, Spot::lower), side));
    }
    return graph_.select(open, value, zero);
}

void Equations::add_flows() {
    const int dimensions = model.grid.dimensions();
    for (int axis = 0; axis < dimensions; ++axis)
        if (!graph_.is(discharge(axis, model.species[0]), 0)) sweep_axes.push_back(axis);

    std::map<unsigned, int> flow_by_walls;
    std::vector<std::array<Id, 3>> discharges;
    for (std::size_t s = 0; s < species.size(); ++s) {
        unsigned walls = 0;
        for (const int axis : sweep_axes)
            for (const Boundary& side : model.species[s].sides[axis])
                walls = 2 * walls + (side.kind == Kind::wall ? 1 : 0);
        const auto [entry, is_new] = flow_by_walls.try_emplace(walls, static_cast<int>(discharges.size()));
        species[s].flow = entry->second;
        if (!is_new) continue;
        discharges.emplace_back();
        for (const int axis : sweep_axes) discharges.back()[axis] = discharge(axis, model.species[s]);
    }

    unsigned everywhere = graph_[metrics_.product(metrics_.volume())].dependence & formula::on_axes;
    bool diverges = false;
    for (const std::array<Id, 3>& flow : discharges)
        for (const int axis : sweep_axes) {
            flow_shape[axis] |= graph_[flow[axis]].dependence & formula::on_axes;
            everywhere |= flow_shape[axis];
            diverges |= graph_.depends(flow[axis], 1U << axis);
            if (graph_.depends(flow[axis], formula::on_time))
                flow_timing = std::max(flow_timing, graph_.is_linear_in_time(flow[axis]) ? FlowTiming::blended
                                                                                         : FlowTiming::each_step);
        }
    if (diverges) {
        for (const int axis : sweep_axes) // the faces on the sides differ from the rest
            everywhere |= model.grid.axis(axis).periodic ? 0 : 1U << axis;
        divergence_shape = everywhere;
        flow_shape.fill(everywhere);
    }
    for (const std::array<Id, 3>& flow : discharges) {
        flows.emplace_back();
        for (const int axis : sweep_axes)
            flows.back()[axis] = recipes.recipe(flow[axis], flow_timing == FlowTiming::each_step);
    }
}

/// Two half cells in series, which is exact where layers meet on a face. Negative where either cell's is.
Id Equations::face_diffusivity(Id diffusivity, int axis) const {
    if (!graph_.depends(diffusivity, 1U << axis)) return diffusivity;
    const Id length = metrics_.length(axis), resistance = graph_.divide(length, graph_.apply(Op::abs, diffusivity));
    const auto both = [&](Id value) { return graph_.add(graph_.at(value, axis, Spot::previous), value); };
    const Id least = graph_.apply(Op::min, graph_.at(diffusivity, axis, Spot::previous), diffusivity);
    return graph_.select(graph_.apply(Op::less, least, graph_.constant(0)), least,
                         graph_.divide(both(length), both(resistance)));
}

void Equations::add_diffusion() {
    const int dimensions = model.grid.dimensions();
    for (const Species& each : model.species)
        for (int axis = 0; axis < dimensions; ++axis) {
            diffuses |= !graph_.is(each.diffusivity[axis].id, 0) ||
                        std::ranges::count(each.sides[axis], Kind::flux, &Boundary::kind) > 0;
            diffusion_changes |= graph_.depends(each.diffusivity[axis].id, formula::on_time);
        }
    for (std::size_t s = 0; diffuses && s < species.size(); ++s)
        for (int axis = 0; axis < dimensions; ++axis)
            species[s].conductance[axis] = store_product(metrics_.area_over_distance(axis),
                                                         face_diffusivity(model.species[s].diffusivity[axis].id, axis));
}

SideArrays Equations::store_side(const Species& of, int axis, int end) {
    const Boundary& side = of.sides[axis][end];
    const bool sweeps = std::ranges::count(sweep_axes, axis) > 0;
    if (side.kind == Kind::wall || side.kind == Kind::periodic || (side.kind == Kind::open && !sweeps)) return {};

    const Spot face = end == 0 ? Spot::first_face : Spot::last_face;
    const Id value = graph_.at(side.value.id, axis, face);
    const Id area = metrics_.product(metrics_.area(axis, face));
    if (side.kind == Kind::open) return {Condition::open, store(value)};
    const auto note_feedback = [&](Id entering) {
        if (!graph_.depends(value, formula::on_species)) return;
        const Id cell =
            graph_.at(metrics_.product(metrics_.volume()), axis, end == 0 ? Spot::first_centre : Spot::last_centre);
        feedbacks.push_back({graph_.divide(graph_.multiply(area, entering), cell), 1,
                             static_cast<int>(&of - model.species.data()), side.value.origin.key});
    };
    if (side.kind == Kind::flux) note_feedback(value);
    if (side.kind == Kind::flux) return {Condition::flux, store(graph_.multiply(value, area))};

    const Id distance = metrics_.side_distance(axis, end);
    const Id diffusivity = graph_.at(of.diffusivity[axis].id, axis, end == 0 ? Spot::first_centre : Spot::last_centre);
    const int exchange = store(graph_.multiply(area, graph_.divide(diffusivity, distance)));
    if (side.kind == Kind::gradient) note_feedback(graph_.multiply(diffusivity, value));
    if (side.kind == Kind::gradient) return {Condition::gradient, store(graph_.multiply(value, distance)), exchange};
    if (side.kind == Kind::value) return {Condition::fixed, store(value), exchange, exchange};

    if (graph_.is(diffusivity, 0))
        model.warnings.push_back(side.transfer.origin.describe(
            "warning", fmt::format("{} has no effect on {}, which does not diffuse to that side",
                                   side.transfer.origin.key, of.name)));
    // The film and the half cell are in series. A negative transfer is marked, so that it is reported.
    const Id transfer = graph_.at(side.transfer.id, axis, face);
    const Id resistance = graph_.add(graph_.divide(graph_.constant(1), transfer), graph_.divide(distance, diffusivity));
    const int in_series = store(graph_.select(graph_.apply(Op::less, transfer, graph_.constant(0)),
                                              graph_.constant(std::nan("")), graph_.divide(area, resistance)));
    const bool steady = !graph_.depends(transfer, formula::on_time | formula::on_species);
    return {Condition::fixed, store(value), in_series, steady ? in_series : exchange};
}

void Equations::add_local_stage() {
    std::vector<Id> rates, strengths;
    for (const Species& each : model.species) {
        rates.push_back(each.rate.id);
        has_rate.push_back(!model.reaction.module->formulas_only || !graph_.is(each.rate.id, 0));
        reacts |= has_rate.back();
    }
    recipes.set_rates(rates);

    for (const Source& source : model.sources) {
        const Id active = graph_.input(0, formula::on_window);
        sources.push_back({active, recipes.slot(active)});
        if (source.region) sources.back().weight = store(source.region.id);
        strengths.push_back(source.strength.id);
    }
    recipes.set_sources(strengths);
}

int Equations::radius() const {
    return std::max(
        {1, sweep_axes.empty() ? 0 : model.advection.module->radius, diffuses ? model.diffusion.module->radius : 0});
}

bool Equations::refills_each_step() const {
    return flow_timing == FlowTiming::each_step ||
           std::ranges::count(recipes.arrays(), Recipes::Refresh::each_step, &Recipes::Stored::refresh) > 0;
}

std::string Equations::model_text(std::string_view kernels_header, bool textured) const {
    constexpr std::string_view integrators[] = {"DormandPrince", "Euler", "RungeKutta4"};
    std::string rate_marks;
    for (const bool has : has_rate) rate_marks += has ? '1' : '0';
    return fmt::format(R"(#define SIM_AT_RUN_TIME
#include "core/formula/functions.hpp"
#include "{}"
#include "reaction_module.hpp"

namespace sim::generated {{
using namespace sim::formula;

struct Model {{
using Real = {};
using Module = ::SimReactionModule;
using Integrator = sim::{};
static constexpr int species = {};
static constexpr bool reacts = {}, feeds = {}, has_land = {}, textured = {};
SIM_POINT static constexpr bool has_rate(int s) {{ return "{}"[s] == '1'; }}

{}}};
}}
)",
                       kernels_header, model.doubles ? "double" : "float",
                       integrators[reacts ? static_cast<int>(model.integrator) : 1], species.size(), reacts,
                       !sources.empty(), model.has_land(), textured, rate_marks, recipes.functions());
}

Code Equations::model_code(bool gpu, bool textured) const {
    return {model_text(gpu ? "core/gpu/model_kernels.cuh" : "core/cpu/model_kernels.hpp", textured) +
                "SIM_MODEL_KERNELS(sim::generated::Model)\n",
            model.reaction.module->code};
}

} // namespace sim
