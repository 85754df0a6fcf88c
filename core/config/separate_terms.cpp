#include "core/config/readers.hpp"
#include "core/formula/addends.hpp"
#include "core/model/differences.hpp"
#include "core/model/registry.hpp"

#include <algorithm>
#include <utility>

namespace sim {
namespace {

bool follows_a_species(std::span<const Formula> formulas, const formula::Graph& graph) {
    return std::ranges::any_of(
        formulas, [&](const Formula& each) { return each && graph.depends(each.id, formula::on_species); });
}

/// Leaves a zero in its place, and returns nothing if it was one.
Formula taken_from(Formula& given, formula::Graph& graph) {
    if (!given || graph.is(given.id, 0)) return {};
    return std::exchange(given, {graph.constant(0), given.origin});
}

// Such a velocity is not that of a fluid, so it is not balanced, and each species gathers where it converges.
void make_the_velocity_a_drift(Model& model) {
    formula::Graph& graph = model.graph;
    const Origin origin = model.velocity[0].origin;
    const auto refuse_if = [&](bool holds, std::string_view what) {
        if (holds) origin.fail("a velocity that depends on a species cannot be combined with " + std::string(what));
    };
    refuse_if(model.by_continuity, "\"continuity\"");
    refuse_if(model.treatment.form == FlowTreatment::Form::advective, "the advective form");
    refuse_if(!model.wells.empty(), "a source that has a `flow`");
    for (const Formula& length :
         {model.dispersivity.longitudinal, model.dispersivity.transverse, model.dispersivity.vertical})
        refuse_if(!graph.is(length.id, 0), "a dispersivity");
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
        const Formula velocity = std::exchange(model.velocity[axis], {});
        for (Species& species : model.species) {
            if (species.mobile) species.drift[axis] = {graph.add(species.drift[axis].id, velocity.id), velocity.origin};
            for (Boundary& side : species.sides[axis]) side.opens_to_flow = false;
        }
    }
}

void separate_rate(Species& species, formula::Graph& graph) {
    if (!graph.depends(species.rate.id, formula::on_neighbours)) return;
    formula::Id local = graph.constant(0), rest = local;
    for (const auto [factor, value] : addends_round_derivatives(graph, species.rate.id)) {
        formula::Id& sum = graph.depends(value, formula::on_neighbours) ? rest : local;
        sum = graph.add(sum, graph.multiply(factor, value));
    }
    species.nonlinear.rate = {rest, species.rate.origin};
    species.rate.id = local;
}

// A tensor is checked at the start. If it changes, a negative diffusivity stops the run as soon as it is indefinite.
void spoil_an_indefinite_tensor(Species& species, formula::Graph& graph) {
    const std::optional<Formula> minor = species.least_minor_of_the_tensor(graph);
    if (!minor || !graph.depends(minor->id, formula::on_time | formula::on_interval)) return;
    Formula& first = species.diffusivity[0];
    first.id = (formula::Symbol(graph, minor->id) < 0)
                   .select(-1, formula::Symbol(graph, first ? first.id : graph.constant(0)))
                   .id();
}

// In a stage of its own, such a flux would pile up in the first cell before the diffusion could spread it.
void take_prescribed_fluxes(Species& species, Model& model) {
    const auto is_zero = [&](const Formula& each) { return !each || model.graph.is(each.id, 0); };
    if (model.streamfunction || model.by_continuity || !model.wells.empty()) return;
    for (int axis = 0; axis < model.grid.dimensions(); ++axis)
        for (const int face : {0, 1, 2, 3}) {
            Boundary& side = (face < 2 ? species.sides : species.against_land)[axis][face % 2];
            if (side.kind == Boundary::Kind::flux && !side.is_closed() && is_zero(model.velocity[axis]) &&
                is_zero(species.drift[axis]))
                species.nonlinear.entering[face / 2][axis][face % 2] = taken_from(side.value, model.graph);
        }
}

// Where nothing flows and the terms only spread or gather, the plain diffusion that balances them joins their stage.
// That saves a pass over the grid, and the error of splitting the two.
void take_plain_diffusion(Model& model) {
    constexpr std::size_t most_species = 8;
    const auto is_zero = [&](const Formula& each) { return !each || model.graph.is(each.id, 0); };
    const auto is_plain = [&](const Species& species) {
        bool has_walls_only = true;
        for (int face = 0; face < 6; ++face)
            for (const Boundary* side : {&species.sides[face / 2][face % 2], &species.against_land[face / 2][face % 2]})
                has_walls_only &= side->kind <= Boundary::Kind::periodic;
        return has_walls_only && !species.isotherm && !species.nonlinear.carry_waves(model.graph) &&
               std::ranges::all_of(species.drift, is_zero) && std::ranges::all_of(species.cross_diffusivity, is_zero);
    };
    const auto has_terms = [](const Species& species) { return !species.nonlinear.all().empty(); };
    if (std::ranges::none_of(model.species, has_terms) || model.species.size() > most_species || model.streamfunction ||
        !model.wells.empty() || !std::ranges::all_of(model.velocity, is_zero) ||
        !std::ranges::all_of(model.species, is_plain) ||
        model.diffusion.module->name != default_module(ModuleKind::diffusion) || model.diffusion.replaces)
        return;
    for (Species& species : model.species)
        for (int axis = 0; axis < model.grid.dimensions(); ++axis)
            if (const Formula given = taken_from(species.diffusivity[axis], model.graph))
                species.nonlinear.diffusivity[axis][axis] = given;
}

} // namespace

void separate_nonlinear_terms(Model& model) {
    formula::Graph& graph = model.graph;
    const bool flows = follows_a_species(model.velocity, graph);
    if (flows) make_the_velocity_a_drift(model);
    for (Species& species : model.species) {
        NonlinearTerms& own = species.nonlinear;
        const bool drifts = flows || follows_a_species(species.drift, graph);
        const bool diffuses =
            follows_a_species(species.diffusivity, graph) || follows_a_species(species.cross_diffusivity, graph);
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            if (drifts) own.drift[axis] = taken_from(species.drift[axis], graph);
            if (diffuses) own.diffusivity[axis][axis] = taken_from(species.diffusivity[axis], graph);
            for (int other = 0; diffuses && other < axis; ++other)
                own.diffusivity[axis][other] = own.diffusivity[other][axis] =
                    taken_from(species.cross_diffusivity[3 - axis - other], graph);
        }
        separate_rate(species, graph);
        spoil_an_indefinite_tensor(species, graph);
        if (diffuses) take_prescribed_fluxes(species, model);
    }
    take_plain_diffusion(model);
    for (OutputFormula& output : model.output.formulas) {
        if (!graph.depends(output.value.id, formula::on_neighbours)) continue;
        output.value.id = Differences(model, Differences::Cells::any).centred({graph, output.value.id}).id();
        model.reach_of_derivatives =
            std::max(model.reach_of_derivatives, reach_of_leaves(graph, {&output.value.id, 1}));
    }
}

} // namespace sim
