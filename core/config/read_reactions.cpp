// [reaction] and [[reactions]].
#include "core/config/equation.hpp"
#include "core/config/readers.hpp"
#include "core/formula/symbol.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {

using formula::Symbol;

namespace {

using Numbers = std::map<std::string, int, std::less<>>; ///< of the species, by name

Equation read_equation(const Entry& entry, const Numbers& numbers, const Model& model) {
    const std::string text = entry.text();
    try {
        Equation equation = parse_equation(text, [&](std::string_view name) { return numbers.contains(name); });
        for (const std::vector<Participant>* side : {&equation.reactants, &equation.products})
            for (const Participant& one : *side)
                if (!numbers.contains(one.name)) {
                    const std::string hint = did_you_mean(one.name, model.species_names());
                    throw formula::SyntaxError(
                        fmt::format("unknown species '{}'", one.name), one.span,
                        hint.empty() ? "add it to [species], or move what is not followed into `constant`" : hint);
                }
        return equation;
    } catch (const formula::SyntaxError& error) {
        entry.origin()
            .within(text, error.span.offset, error.span.length)
            .fail(fmt::format("{} in {}", error.what(), entry.origin().key), error.hint);
    }
}

/// Per volume of fluid.
Symbol read_speed(const Entry& entry, const Equation& equation, const Numbers& numbers, Model& model, Values& values) {
    const Entry given = entry.one_of({"constant", "rate"}, true);
    const Species& first =
        model.species[numbers.at((equation.reactants.empty() ? equation.products : equation.reactants)[0].name)];
    const bool mass_action = given.name() == "constant";
    const Measure measure = mass_action && !equation.reactants.empty()
                                ? Measure{"per time, as \"0.1 / day\" is", {{0, -1}}}
                                : measures::change(first);
    Symbol speed(model.graph, values.rate(given, measure).id);
    for (const Participant& reactant : mass_action ? equation.reactants : std::vector<Participant>()) {
        const Symbol c(model.graph, values.species(reactant.name));
        speed = speed *
                power(reactant.coefficient == std::trunc(reactant.coefficient) ? c : max(c, 0), reactant.coefficient);
    }
    if (entry["phase"].choice({"dissolved", "total"}) == 0) return speed;
    if (equation.reactants.empty()) entry["phase"].origin().reject("is \"total\", and the equation has no reactant");
    return speed * Symbol(model.graph, first.retardation.id);
}

/// Two spellings of one unit are alike, and so are units that have nothing to do with each other.
void warn_of_unlike_units(std::span<const int> numbers, const Origin& origin, Model& model) {
    for (const int s : numbers) {
        const Species &first = model.species[numbers[0]], &other = model.species[s];
        if (first.units == other.units && first.per_metres == other.per_metres) continue;
        const std::optional<Unit> own = Unit::parse(first.units), theirs = Unit::parse(other.units);
        const std::optional<Conversion> conversion = own && theirs ? own->conversion_to(*theirs) : std::nullopt;
        if (first.per_metres == other.per_metres && (!conversion || std::abs(conversion->scale - 1) < 1e-9)) continue;
        return model.warnings.push_back(
            origin.describe("warning",
                            fmt::format("{} is in '{}' and {} in '{}', and a reaction converts no units", first.name,
                                        first.units, other.name, other.units),
                            "give them the same units"));
    }
}

void read_mechanism(const Entry& reactions, Model& model, Values& values) {
    constexpr std::size_t most_reactions = 10'000;
    const std::vector<Entry> entries = reactions.items();
    if (entries.size() > most_reactions)
        reactions.origin().reject(fmt::format("has {} entries, and the limit is 10,000", entries.size()));
    Numbers numbers;
    for (const Species& species : model.species) numbers.emplace(species.name, numbers.size());

    const Symbol zero(model.graph, model.graph.constant(0));
    std::vector<Symbol> made(model.species.size(), zero);
    for (const Entry& entry : entries) {
        entry.check_keys("reactions");
        const Equation equation = read_equation(entry.required("equation"), numbers, model);
        const Symbol speed = read_speed(entry, equation, numbers, model, values);
        std::map<int, double> net;
        for (const Participant& one : equation.reactants) net[numbers.at(one.name)] -= one.coefficient;
        for (const Participant& one : equation.products) net[numbers.at(one.name)] += one.coefficient;
        std::vector<int> changed;
        for (const auto& [s, coefficient] : net) {
            if (coefficient != 0) changed.push_back(s);
            made[s] = coefficient > 0 ? made[s] + coefficient * speed : made[s] - -coefficient * speed;
            if (model.graph.is(model.species[s].rate.id, 0)) model.species[s].rate.origin = entry.origin();
        }
        warn_of_unlike_units(changed, entry["equation"].origin(), model);
    }
    for (std::size_t s = 0; Species& species : model.species)
        species.rate.id =
            (Symbol(model.graph, species.rate.id) + made[s++] * (1 / Symbol(model.graph, species.retardation.id))).id();
}

/// By name in any letter case; or, where the run has just as many and none of these names, in order.
std::vector<int> match_species(const Model& model) {
    const std::span<const char* const> wanted = model.reaction.module->species;
    const std::vector<std::string> names = model.species_names();
    std::vector<int> numbers;
    for (const std::string_view role : wanted) {
        auto found = std::ranges::find(names, role);
        if (found == names.end()) found = std::ranges::find(names, lower_case(role), lower_case);
        if (found != names.end()) numbers.push_back(static_cast<int>(found - names.begin()));
    }
    if (numbers.size() == wanted.size()) return numbers;
    const bool in_order = names.size() == wanted.size() && std::ranges::all_of(numbers, [&](int s) {
                              return lower_case(names[s]) == lower_case(wanted[s]);
                          });
    if (!in_order)
        model.reaction.origin.reject(
            fmt::format("\"{}\" needs the species {}", model.reaction.module->name, fmt::join(wanted, ", ")),
            fmt::format("give them these names, or list exactly {} in this order", wanted.size()));
    numbers.resize(wanted.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

} // namespace

void read_reactions(const Entry& reaction, const Entry& reactions, Model& model, Values& values) {
    model.reaction = read_method(reaction, ModuleKind::reaction, model, values);
    model.reaction_species = match_species(model);
    warn_of_unlike_units(model.reaction_species, model.reaction.origin, model);
    model.integrator = static_cast<Integrator>(reaction["integrator"].choice(integrator_names));
    model.integrator_origin = reaction["integrator"].origin();
    if (const Entry relative = reaction["relative_tolerance"]) {
        model.relative_tolerance = values.positive(relative, measures::number());
        if (model.relative_tolerance >= 1) relative.origin().reject("must be less than 1");
    }
    if (const Entry absolute = reaction["absolute_tolerance"]) {
        model.absolute_tolerance = values.number(absolute, measures::number());
        if (*model.absolute_tolerance < 0) absolute.origin().reject("cannot be negative");
    }
    read_mechanism(reactions, model, values);
}

} // namespace sim
