#include "core/equations/linear_kinetics.hpp"

#include "core/formula/derivative.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

bool has_linear_kinetics(const Model& model) {
    constexpr std::size_t most_species = 16;
    const auto varies = [&](formula::Id id) {
        return model.graph.depends(id, formula::on_time | formula::on_memory) ||
               (model.graph.depends(id, formula::on_axes) && !model.graph.depends(id, formula::on_species));
    };
    const auto is_linear = [&](const Species& species) {
        return std::ranges::none_of(model.graph.needed({&species.rate.id, 1}), varies) &&
               model.graph.is_linear_in(species.rate.id, formula::on_species);
    };
    return model.reaction.module->formulas_only && model.species.size() <= most_species &&
           std::ranges::all_of(model.species, is_linear) && !model.has_a_hold();
}

formula::Id with_no_species(formula::Graph& graph, formula::Id rate) {
    const formula::Id zero = graph.constant(0);
    return graph.rebuild(rate, std::mem_fn(&formula::Node::is_scalar),
                         [&](formula::Id id) { return graph[id].op == formula::Op::species ? zero : id; });
}

} // namespace

std::optional<LinearKinetics> LinearKinetics::of(const Model& model, CoefficientTable& coefficients) {
    if (!has_linear_kinetics(model)) return std::nullopt;
    formula::Graph& graph = model.graph;
    const auto count = static_cast<int>(model.species.size());
    LinearKinetics kinetics{.species = count};
    std::vector<formula::Id> rates;
    for (const Species& species : model.species) rates.push_back(species.rate.id);

    std::vector<std::set<int>> parents(rates.size());
    for (int row = 0; const formula::Derivatives& slopes : formula::derivatives(graph, rates)) {
        for (int column = 0; column < count; ++column) {
            kinetics.terms.push_back(slopes.contains(column) ? slopes.at(column) : graph.constant(0));
            if (slopes.contains(column)) parents[row].insert(column);
        }
        kinetics.entries.emplace_back(row, row);
        ++row;
    }
    bool has_offsets = false;
    for (const formula::Id rate : rates) {
        kinetics.terms.push_back(with_no_species(graph, rate));
        has_offsets |= !graph.is(kinetics.terms.back(), 0);
    }

    for (int through = 0; through < count; ++through) // Warshall's algorithm adds the parents' own ancestors
        for (int row = 0; row < count; ++row)
            if (row != through && parents[row].contains(through))
                parents[row].insert(parents[through].begin(), parents[through].end());
    std::string visits;
    for (int row = 0; row < count; ++row)
        for (const int column : parents[row]) {
            if (column == row) continue;
            visits += fmt::format("visit({}, {}, {});\n", row, column, kinetics.entries.size());
            kinetics.entries.emplace_back(row, column);
        }

    kinetics.first_slot = coefficients.spare_slots((model.output.statistics.empty() ? 1 : 2) * kinetics.slots());
    kinetics.code = fmt::format(R"(struct Propagator {{
static constexpr int first_slot = {}, entries = {};
static constexpr bool has_offsets = {};
template <class Visit> SIM_POINT static void each_coupling(Visit visit) {{
{}}}
}};
)",
                                kinetics.first_slot, kinetics.entries.size(), has_offsets, visits);
    return kinetics;
}

} // namespace sim
