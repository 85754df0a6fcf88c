#include "core/config/readers.hpp"

#include <fmt/format.h>

namespace sim {

namespace {

/// It is for a formula that is linear in the species.
bool vanishes_with_the_species(const formula::Graph& graph, formula::Id root) {
    using enum formula::Op;
    std::set<formula::Id> vanishing;
    for (const formula::Id id : graph.needed({&root, 1})) {
        const formula::Node& node = graph[id];
        const auto all = [&](auto... operands) { return (vanishing.contains(node.operands[operands]) && ...); };
        if (graph.is(id, 0) || node.op == species || (node.op == multiply && (all(0) || all(1))) ||
            ((node.op == add || node.op == subtract) && all(0, 1)) ||
            ((node.op == divide || node.op == negate) && all(0)) || (node.op == select && all(1, 2)))
            vanishing.insert(id);
    }
    return vanishing.contains(root);
}

} // namespace

void read_isotherm(const Entry& of_a_species, Species& species, Model& model, Values& values) {
    using formula::Id;
    using formula::Symbol;
    formula::Graph& graph = model.graph;
    const Entry entry = of_a_species["sorbed"];
    if (of_a_species["retardation"])
        entry.name_origin().reject("cannot stand beside `retardation`", "add the linear part to the isotherm");
    const Symbol c{graph, values.species(species.name).id};
    const Symbol sorbed{graph, values.formula(entry, measures::concentration(species), formula::on_time).id};
    for (const Id id : graph.needed(std::vector{sorbed.id()}))
        if (graph[id].op == formula::Op::species && id != c.id())
            entry.origin().reject(fmt::format("cannot depend on another species than {}", species.name));
    if (!sorbed.depends(formula::on_species) && !sorbed.is(0))
        entry.origin().reject(fmt::format("must depend on {}", species.name),
                              fmt::format(R"(write it like "0.5 * {}^0.7")", species.name));

    if (graph.is_linear_in(sorbed.id(), formula::on_species) && vanishes_with_the_species(graph, sorbed.id())) {
        species.retardation = {(1 + with_value(sorbed, c, c.of(1))).id(), entry.origin()};
        return;
    }
    const Symbol positive = max(c, model.doubles ? 1e-100 : 1e-20);
    species.isotherm = {
        .sorbed = {sorbed.id(), entry.origin()},
        .retardation = (1 + with_value(sorbed, c, positive) / positive).id(),
        .rate_when_clean = {with_value({graph, species.rate.id}, c, c.of(0)).id(), species.rate.origin}};
}

} // namespace sim
