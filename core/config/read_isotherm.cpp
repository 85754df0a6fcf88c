#include "core/config/readers.hpp"
#include "core/formula/zeros.hpp"

#include <fmt/format.h>

namespace sim {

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

    if (graph.is_linear_in(sorbed.id(), formula::on_species) &&
        formula::vanishes(graph, sorbed.id(), [&](Id id) { return id == c.id(); })) {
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
