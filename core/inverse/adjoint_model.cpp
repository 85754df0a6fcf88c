#include "core/inverse/adjoint_model.hpp"

#include "core/config/readers.hpp"
#include "core/equations/module_probes.hpp"
#include "core/formula/derivative.hpp"
#include "core/formula/intervals.hpp"
#include "core/formula/zeros.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

using formula::Id;

constexpr std::string_view forward_instead = "sim fit can find a source in any model, by runs that go forward";

/// Returns the slopes of a formula by the species, which are all that a linear one has of them.
std::map<int, Id> slopes_of(const Formula& formula, formula::Graph& graph) {
    if (!formula) return {};
    formula::Derivatives slopes = formula::derivatives(graph, {&formula.id, 1})[0];
    slopes.erase(formula::by_time);
    return slopes;
}

Id sum_over_species(const std::map<int, Id>& factors, Model& model) {
    formula::Graph& graph = model.graph;
    Id sum = graph.constant(0);
    for (const auto& [s, factor] : factors)
        sum = graph.add(sum, graph.multiply(factor, graph.leaf(formula::Op::species, s, model.grid.full_shape())));
    return sum;
}

template <class AnySpecies, class Visit> void each_boundary(AnySpecies& species, Visit visit) {
    for (auto* sides : {&species.sides, &species.against_land})
        for (auto& ends : *sides)
            for (auto& side : ends) visit(side);
}

[[noreturn]] void refuse_as_nonlinear(const Origin& origin, std::string_view cause) {
    origin.fail(fmt::format("{} {}, and only a linear model can run backward", origin.key, cause), forward_instead);
}

void refuse_unless_independent(const Formula& formula, const Model& model) {
    if (formula && model.graph.depends(formula.id, formula::on_species))
        refuse_as_nonlinear(formula.origin, "depends on a species");
}

void refuse_unless_linear(const Formula& formula, const Model& model) {
    if (formula && !model.graph.is_linear_in(formula.id, formula::on_species))
        refuse_as_nonlinear(formula.origin, "is not linear in the species");
}

bool vanishes_in_clean_water(const Formula& formula, const Model& model) {
    return formula::vanishes(model.graph, formula.id,
                             [&](Id id) { return model.graph[id].op == formula::Op::species; });
}

/// Whether a source would take mass even from an empty cell, if it did not stop there.
bool is_a_fixed_sink(const Source& source, const Model& model) {
    using formula::Op;
    const auto uniform = [&](const formula::Node& leaf) { return model.metrics->value_at(leaf, {0, 0, 0}); };
    const auto [low, high] =
        formula::IntervalEvaluator(model.graph, source.strength.id, uniform,
                                   formula::changing | formula::on_axes | formula::on_memory)
            .over([&](const formula::Node& leaf) -> formula::Interval {
                if (leaf.op == Op::time) return {model.timing.start, model.timing.end};
                return leaf.op == Op::species ? formula::Interval{} : formula::Interval{-infinity, infinity};
            });
    return source.kind != Source::Kind::hold && low < 0 && high <= 0;
}

void refuse_nonlinear_terms(const Species& species, const Model& model) {
    if (species.isotherm) refuse_as_nonlinear(species.isotherm->sorbed.origin, "is an isotherm");
    if (const Formula& rate = species.nonlinear.rate)
        rate.origin.reject("holds a derivative, which cannot run backward", forward_instead);
    for (const Formula& term : species.nonlinear.all()) refuse_unless_independent(term, model);
    refuse_unless_linear(species.rate, model);
    refuse_unless_independent(species.background, model);
    each_boundary(species, [&](const Boundary& side) {
        refuse_unless_linear(side.value, model);
        if (side.into >= 0 && side.value && !vanishes_in_clean_water(side.value, model))
            refuse_as_nonlinear(side.value.origin, "stops when the species that it draws on has run out");
        refuse_unless_independent(side.transfer, model);
        refuse_unless_independent(side.deposition, model);
    });
}

void refuse_nonlinear_modules(const Model& model) {
    if (!model.reaction.module->formulas_only)
        model.reaction.origin.reject(
            fmt::format("\"{}\" is compiled code, whose kinetics cannot be transposed", model.reaction.module->name),
            "if they are linear, write them as the `rate` of each species");
    for (const Method* method : {&model.advection, &model.diffusion})
        if (method->module->is_coupled() || has_a_nonlinear_flux(*method))
            refuse_as_nonlinear(method->origin, fmt::format("\"{}\" is not linear", method->module->name));
    if (model.advection.module->is_kernel_module())
        model.advection.origin.reject(
            fmt::format("\"{}\" takes no sweeps, and so cannot run backward", model.advection.module->name),
            "leave it out, or choose another module");
}

/// Adds an immobile species, and returns its number. It has the volumes of another, unless those change and would
/// dilute it.
int add_tally(int like, Id rate, Model& model) {
    const Species& own = model.species[like];
    Species tally = own.per_volume();
    if (model.treatment.changes_volumes()) tally.per_metres = 2;
    tally.mobile = false;
    tally.retardation = own.retardation;
    tally.rate = {rate, own.rate.origin};
    const Formula zero{model.graph.constant(0), own.rate.origin};
    tally.initial = tally.background = zero;
    tally.diffusivity = tally.drift = {zero, zero, zero};
    for (Well& well : model.wells) well.concentration.push_back(zero);
    model.species.push_back(tally);
    return static_cast<int>(model.species.size()) - 1;
}

} // namespace

void refuse_unless_linear(const Model& model) {
    refuse_nonlinear_modules(model);
    for (const Species& species : model.species) refuse_nonlinear_terms(species, model);
    for (const Well& well : model.wells)
        for (const Formula& brought : well.concentration)
            if (model.graph.depends(brought.id, formula::on_species))
                brought.origin.reject("depends on a species, which cannot run backward", forward_instead);
    for (const Source& source : model.sources) {
        refuse_unless_linear(source.strength, model);
        if (is_a_fixed_sink(source, model))
            refuse_as_nonlinear(source.strength.origin, "is a sink that stops when its cell is empty");
        for (const auto& [by, slope] : slopes_of(source.strength, model.graph))
            if (by != source.species || source.kind == Source::Kind::hold)
                source.strength.origin.reject(
                    fmt::format("depends on {}, which cannot run backward", model.species[by].name), forward_instead);
    }
}

std::set<int> ancestors_of(int species, const Model& model) {
    std::vector<std::set<int>> parents(model.species.size());
    for (int s = 0; const Species& each : model.species) {
        for (const auto& [by, slope] : slopes_of(each.rate, model.graph)) parents[s].insert(by);
        each_boundary(each, [&](const Boundary& side) {
            for (const auto& [by, slope] : slopes_of(side.value, model.graph)) parents[s].insert(by);
            if (side.into >= 0) parents[side.into].insert(s);
        });
        ++s;
    }
    std::set<int> found{species};
    for (std::vector<int> open{species}; !open.empty();) {
        const int next = open.back();
        open.pop_back();
        std::ranges::copy_if(parents[next], std::back_inserter(open), [&](int s) { return found.insert(s).second; });
    }
    return found;
}

void make_homogeneous(Model& model) {
    const auto keep_the_slopes = [&](Formula& formula) {
        if (formula) formula.id = sum_over_species(slopes_of(formula, model.graph), model);
    };
    for (Species& species : model.species) {
        for (Formula* own : {&species.initial, &species.background, &species.rate}) keep_the_slopes(*own);
        each_boundary(species, [&](Boundary& side) { keep_the_slopes(side.value); });
    }
    for (Well& well : model.wells) std::ranges::for_each(well.concentration, keep_the_slopes);
    for (Source& source : model.sources) keep_the_slopes(source.strength);
    std::erase_if(model.sources, [&](const Source& source) {
        return source.kind != Source::Kind::hold && model.graph.is(source.strength.id, 0);
    });

    for (Species& species : model.species) {
        species.statistics = 0;
        species.thresholds.clear();
    }
    model.output.statistics.clear();
    model.output.formulas.clear();
    model.regions.clear();
}

Adjoint make_adjoint(Config& config, const std::set<int>& measured, const std::set<int>& released) {
    Model& model = config.model;
    make_homogeneous(model);
    Adjoint adjoint{.supply = model.graph.input(1, formula::on_interval)};
    for (const int s : measured) adjoint.species.merge(ancestors_of(s, model));

    std::vector<std::map<int, Id>> transposed(model.species.size());
    for (const int s : adjoint.species) {
        for (const auto& [by, slope] : slopes_of(model.species[s].rate, model.graph)) {
            transposed[by][s] = slope;
            adjoint.reactions_couple |= by != s;
        }
        each_boundary(model.species[s], [&](const Boundary& side) {
            for (const auto& [by, slope] : slopes_of(side.value, model.graph)) adjoint.pending[by] = -1;
        });
    }
    for (std::size_t s = 0; s < transposed.size(); ++s)
        model.species[s].rate.id = sum_over_species(transposed[s], model);

    for (const int s : released)
        adjoint.integrals[s] = add_tally(s, sum_over_species({{s, adjoint.supply}}, model), model);
    for (auto& [s, tally] : adjoint.pending) tally = add_tally(s, model.graph.constant(0), model);

    if (model.flow) add_output_of_the_flow(model);
    for (Species& species : model.species) species.written = false;
    model.doubles = true;
    model.absolute_tolerance.reset();
    config.settings.strategy = StrategyChoice::global;
    config.settings.launch = Launch::async;
    config.settings.shape = {};
    return adjoint;
}

} // namespace sim
