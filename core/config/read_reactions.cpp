// [reaction] and [[reactions]].
#include "core/base/spellings.hpp"
#include "core/base/text.hpp"
#include "core/config/equation.hpp"
#include "core/config/readers.hpp"
#include "core/formula/symbol.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

const Participant& first_of(const Equation& equation) {
    return (equation.reactants.empty() ? equation.products : equation.reactants)[0];
}

/// Per volume of fluid, and in the units of the equation's first species.
Symbol read_speed(const Entry& entry, const Equation& equation, const Numbers& numbers, Model& model, Values& values) {
    const Entry given = entry.one_of({"constant", "rate"}, true);
    const Species& first = model.species[numbers.at(first_of(equation).name)];
    const std::vector<Participant> none, &reactants = given.name() == "constant" ? equation.reactants : none;
    formula::Units factor;
    for (const Participant& reactant : reactants)
        factor = factor.times(values.species(reactant.name).units, reactant.coefficient);
    Symbol speed(model.graph, (reactants.empty() ? values.rate(given, measures::change(first))
                                                 : values.rate(given, measures::change(first), factor))
                                  .id);
    for (const Participant& reactant : reactants) {
        const Symbol c(model.graph, values.species(reactant.name).id);
        speed = speed *
                power(reactant.coefficient == std::trunc(reactant.coefficient) ? c : max(c, 0), reactant.coefficient);
    }
    if (entry["phase"].choice({"dissolved", "total"}) == 0) return speed;
    if (equation.reactants.empty()) entry["phase"].origin().reject("is \"total\", and the equation has no reactant");
    return speed * Symbol(model.graph, first.total_over_dissolved());
}

/// From the units of an equation's first species to those of another, of which one unit of the first makes `yield`.
double scale_between(const Species& first, const Species& other, double yield, bool states_a_number,
                     const Origin& origin) {
    if (first.units == other.units) return 1;
    for (const Species* species : {&first, &other})
        if (const std::string hint = ambiguity_of(species->units); !hint.empty())
            origin.fail(fmt::format("the units '{}' of {} are ambiguous", species->units, species->name), hint);
    const std::optional<Unit> from = Unit::parse(first.units), to = Unit::parse(other.units);
    if (!from || !to || first.units == "1" || other.units == "1") return 1;
    const std::string both =
        fmt::format("{} is in '{}' and {} in '{}'", first.name, first.units, other.name, other.units);
    const std::optional<Conversion> conversion = from->conversion_to(*to);
    if (!conversion && !states_a_number)
        origin.reject(
            fmt::format("joins units that do not convert: {}", both),
            fmt::format("give them the same `units`, or write the factor between them before {}", other.name));
    const double scale = conversion ? conversion->scale : 1;
    if (scale != 1 && std::abs(std::log(yield / scale)) < std::abs(std::log(yield)))
        origin.reject(fmt::format("has a coefficient that may be meant as a conversion: {}", both),
                      "`units` are converted already, so write the coefficient as it would be for equal ones");
    return scale;
}

void read_equations(const Entry& reactions, std::vector<Symbol> made, Model& model, Values& values) {
    constexpr std::size_t most_reactions = 10'000;
    const std::vector<Entry> entries = reactions.items();
    if (entries.size() > most_reactions)
        reactions.origin().reject(fmt::format("has {} entries, and the limit is 10,000", entries.size()));
    Numbers numbers;
    for (const Species& species : model.species) numbers.emplace(species.name, numbers.size());

    std::set<int> has_a_nonlinear_one;
    for (const Entry& entry : entries) {
        entry.check_keys("reactions");
        const Equation equation = read_equation(entry.required("equation"), numbers, model);
        const Symbol speed = read_speed(entry, equation, numbers, model, values);
        const bool is_linear = model.graph.is_linear_in(speed.id(), formula::on_species);
        std::map<int, double> net;
        for (const Participant& one : equation.reactants) net[numbers.at(one.name)] -= one.coefficient;
        for (const Participant& one : equation.products) net[numbers.at(one.name)] += one.coefficient;
        const Participant& first = first_of(equation);
        std::set<int> with_a_number;
        for (const std::vector<Participant>* side : {&equation.reactants, &equation.products})
            for (const Participant& one : *side)
                if (one.states_coefficient) with_a_number.insert(numbers.at(one.name));
        for (auto [s, coefficient] : net) {
            if (coefficient != 0)
                coefficient *= scale_between(
                    model.species[numbers.at(first.name)], model.species[s], std::abs(coefficient) / first.coefficient,
                    first.states_coefficient || with_a_number.contains(s), entry["equation"].origin());
            // A message about a rate names its first reaction, or the first that is not linear.
            Formula& rate = model.species[s].rate;
            if ((model.graph.is(rate.id, 0) && made[s].is(0)) || (!is_linear && has_a_nonlinear_one.insert(s).second))
                rate.origin = entry.origin();
            made[s] = coefficient > 0 ? made[s] + coefficient * speed : made[s] - -coefficient * speed;
        }
    }
    for (std::size_t s = 0; Species& species : model.species)
        species.rate.id = (Symbol(model.graph, species.rate.id) +
                           made[s++] * (1 / Symbol(model.graph, species.total_over_dissolved())))
                              .id();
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

/// The species of compiled kinetics share their units, and the keys that hold a concentration are brought to those.
void read_concentration_keys(const Entry& table, Model& model, Values& values) {
    const Module& module = *model.reaction.module;
    const Species& first = model.species[model.reaction_species.empty() ? 0 : model.reaction_species[0]];
    for (const int s : model.reaction_species) {
        const Species& other = model.species[s];
        const formula::Units rest = values.species(first.name).units.times(values.species(other.name).units, -1);
        if (module.units != nullptr && !rest.is_pure() && !rest.is_open)
            model.reaction.origin.reject(
                fmt::format("\"{}\" needs its species in the same units, and {} is in '{}' and {} in '{}'", module.name,
                            first.name, first.units, other.name, other.units),
                fmt::format("give {} units = \"{}\"", other.name, first.units));
    }
    const std::optional<Unit> assumed = Unit::parse(module.units == nullptr ? "" : module.units),
                              actual = Unit::parse(first.units);
    for (std::size_t n = 0; n < module.keys.size(); ++n) {
        const Key& key = module.keys[n];
        const auto [concentration, length, time] = key.powers;
        if (concentration == 0) continue;
        if (const Entry given = table[key.name]) {
            model.reaction.keys[n] = values.number(
                given, {"in the units that this key has", Dimension{length, time}, &first, concentration});
        } else if (assumed && key.fallback != 0 && !first.units.empty() && first.units != "1") {
            const std::optional<Conversion> conversion = actual ? assumed->conversion_to(*actual) : std::nullopt;
            if (!conversion)
                model.reaction.origin.reject(
                    fmt::format("\"{}\" has its default `{}` for units of {}, and {} is in '{}'", module.name, key.name,
                                module.units, first.name, first.units),
                    fmt::format("set reaction.{}.{}", module.name, key.name));
            model.reaction.keys[n] = key.fallback * std::pow(conversion->scale, concentration);
        }
    }
}

} // namespace

void read_reactions(const Entry& reaction, const Entry& reactions, std::vector<Symbol> made, Model& model,
                    Values& values) {
    model.reaction = read_method(reaction, ModuleKind::reaction, model, values);
    model.reaction_species = match_species(model);
    read_concentration_keys(reaction[model.reaction.module->name], model, values);
    model.integrator = static_cast<Integrator>(reaction["integrator"].choice(integrator_names));
    model.integrator_origin = reaction["integrator"].origin();
    if (const Entry relative = reaction["relative_tolerance"]) {
        model.relative_tolerance = values.positive(relative, measures::number());
        if (*model.relative_tolerance >= 1) relative.origin().reject("must be less than 1");
    }
    if (const Entry absolute = reaction["absolute_tolerance"]) {
        model.absolute_tolerance = values.number(absolute, measures::number());
        if (*model.absolute_tolerance < 0) absolute.origin().reject("cannot be negative");
    }
    read_equations(reactions, std::move(made), model, values);
}

} // namespace sim
