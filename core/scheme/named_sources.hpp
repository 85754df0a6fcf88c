// Shares what the sources have added to a cell among them, for those that have a line of their own in the budget.
#pragma once

#include "core/scheme/sources.hpp"

namespace sim {

/// A supply that does not depend on the species is known exactly. The rest of what was `added` is due to the hold, if
/// there is one, and else to the other sources, in proportion to their strengths at the values `c`.
template <class Model, class Real = typename Model::Real>
SIM_RARE void book_named_sources(const Pass& pass, Clock clock, Cell at, const Real (&c)[Model::species],
                                 const Real (&added)[Model::species]) {
    constexpr int Count = Model::species;
    double expected[Count] = {}, in_doubt[Count] = {};
    const SourceTerm* holds[Count] = {};
    for (int round = 0; round < 2 && pass.source_masses != nullptr; ++round)
        each_source<Real>(pass.sources, at, [&](const SourceTerm& term, double weight) {
            const double strength = strength_of<Model>(term, pass, clock, at, c);
            const int s = Model::Lanes::place_of(term.species);
            if (Model::Lanes::count > 1 && s < 0) return;
            const double own = term.holds ? 0
                                          : clock[Clock::step_slot] * rate_of<Real>(term, pass, at, strength, weight,
                                                                                    clock[Clock::supply_slot]);
            const double doubt = term.formula >= 0 || strength < 0 ? fabs(own) + 1e-300 : 0;
            if (round == 0) {
                expected[s] += own;
                in_doubt[s] += doubt;
                if (term.holds) holds[s] = &term;
                return;
            }
            double share = holds[s] == &term ? 1 : 0;
            if (holds[s] == nullptr && doubt > 0) share = doubt / in_doubt[s];
            book_by_name(pass, term, at,
                         (own + share * (added[s] - expected[s])) * pass.transport[term.species].volume.load<Real>(at));
        });
}

} // namespace sim
