// The operations of formulas on values that have units. Each inserts the conversions that its operands need, and throws
// UnitError where those do not fit.
#pragma once

#include "core/formula/graph.hpp"
#include "core/formula/units.hpp"

namespace sim::formula {

struct Term {
    Id id = -1;
    Units units = Units::unknown();
};

struct Addend {
    Term term;
    bool is_subtracted = false;
};

/// It is kept in its parts, so that each can be converted to the units of the key that takes it.
using Sum = std::vector<Addend>;

/// Any operation but a sum or a difference.
Term apply(Graph& graph, Op op, const Term& a, const Term& b = {}, const Term& c = {});

/// In the units of its first part that has known ones.
Term total(Graph& graph, Sum sum);

Id in_units(Graph& graph, const Sum& sum, const Units& wanted);

/// For a place that takes any units.
Term as_it_is(Graph& graph, const Term& term);

} // namespace sim::formula
