#include "core/runtime/initial_state.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

void set_initial_depth(const Coefficients& coefficients) {
    constexpr double dry_share = 1e-7;
    const Model& model = coefficients.equations.model;
    const WaterFormulas& water = coefficients.equations.water;
    if (!model.treatment.changes_volumes()) return;

    double deepest = 0;
    coefficients.each_value(
        water.depth.unclipped, coefficients.subdomain.layout.domain.box(), [&](Cell at, double value) {
            if (!coefficients.land().is_fluid(at)) return;
            if (!std::isfinite(value))
                model.breadth.origin.reject(fmt::format("is not finite at {}", model.grid.place(at)));
            deepest = std::max(deepest, value);
        });
    deepest = coefficients.subdomain.communicator.max(deepest);
    model.graph.set_input(water.least_depth, dry_share * (deepest > 0 ? deepest : 1));

    const Clock clock = coefficients.clock.at(model.timing.start);
    for (const int array : {water.depth.now, water.depth.before, water.depth.anchor, water.depth.initial})
        if (array >= 0) coefficients.fill_kept(water.depth.given, array, clock);
    for (const int array : {water.density.now, water.density.before})
        if (array >= 0) coefficients.fill_kept(water.density.given, array, clock);
}

} // namespace

std::vector<Totals> set_initial_state(const Coefficients& coefficients, State& state) {
    const Model& model = coefficients.equations.model;
    const Domain& domain = coefficients.subdomain.layout.domain;
    set_initial_depth(coefficients);
    const Clock start = coefficients.clock.at(model.timing.start);
    state.clear();
    for (int s = 0; s < state.species(); ++s)
        coefficients.fill(coefficients.equations.species[s].initial, state.other(s), domain.box(), start);
    state.flip();
    coefficients.fill_all(start);

    std::vector<Totals> all;
    for (int s = 0; s < state.species(); ++s)
        if (const Totals& own = all.emplace_back(coefficients.totals(state.present(s), s, domain.whole()));
            !own.all_finite())
            model.species[s].initial.origin.reject(fmt::format("is not finite at {}", model.grid.place(own.least_at)));
    return all;
}

} // namespace sim
