// The part of `MechanismSetup` that gives KPP's rates the config's parameters and functions, in place of inline code.
#include "core/base/text.hpp"
#include "core/config/mechanism_setup.hpp"
#include "core/config/molecules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

namespace sim {

using formula::Symbol;
using formula::Term;

// A mass per volume may be that of an aerosol, so only a mechanism's own species are converted from it.
Term MechanismSetup::recounted(const std::string& name, const Term& value) {
    const Species own = gas(name);
    const Measure measure = measures::concentration(own);
    const Origin origin = table_["mechanism"].origin();
    const auto species = std::ranges::find(mechanism_.species, name, &Mechanism::Species::name);
    if (species != mechanism_.species.end())
        return {concentration(static_cast<int>(species - mechanism_.species.begin()), origin).id(), measure.units()};
    const formula::StatedUnit* lone = value.units.lone_unit();
    if (lone == nullptr || !counts_molecules(lone->text)) return value;
    return {values_.measured(origin, {{value}}, measure).id, measure.units()};
}

Symbol MechanismSetup::in_its_own_units(const std::string& name, const Origin& origin,
                                        const std::function<Term()>& read) {
    const Values::Recount before = values_.recount_with(std::bind_front(&MechanismSetup::recounted, this));
    const Term value = read();
    values_.recount_with({});

    const auto is_per_mixing_ratio = [](const formula::Units::Factor& factor) {
        static const std::regex ratio("pp[mbt]|mol/mol");
        return std::regex_search(factor.stated->text, ratio) &&
               (factor.power < 0 || !counts_molecules(factor.stated->text));
    };
    if (std::ranges::any_of(value.units.factors, is_per_mixing_ratio))
        origin.reject("is per mixing ratio, but KPP's rates count molecules",
                      "give it in cm3/s, or divide it by the air M");

    Species own = gas(name);
    if (const auto fixed = std::ranges::find(mechanism_.species, name, &Mechanism::Species::name);
        fixed != mechanism_.species.end())
        own.molar_mass = in_the_run(*fixed).molar_mass;
    Measure measure =
        value.units.factors.empty() || value.units.is_open ? measures::any() : measures::concentration(own);
    // The units of a rate constant may name the molecules or leave them out.
    Species constant;
    for (int order = 0; order <= 3; ++order)
        for (int molecules = -2; molecules <= 2; ++molecules)
            if (const Species other{.units = fmt::format("cm{} molecules{} s-1", 3 * order - 3, molecules)};
                measures_the_same(value.units, measures::concentration(other).units())) {
                constant = other;
                measure = {"a rate constant", Dimension{}, &constant};
            }
    const Symbol result{graph(), values_.measured(origin, {{value}}, measure).id};
    values_.recount_with(before);
    return result;
}

std::optional<Symbol> MechanismSetup::named(std::string_view name, const Origin& needer) {
    const std::optional<std::string> spelling = values_.spelling_of(name);
    if (!spelling) return std::nullopt;
    const bool is_a_gas = lower_case(name) == "m" || names().contains(std::string(name));
    if (is_a_gas && *spelling != name && values_.value_of(*spelling, {}).units.factors.empty())
        needer.fail(fmt::format("the config's '{}' may or may not be meant as this {}", *spelling, name),
                    fmt::format("spell it {} if it is, and else rename it", name));
    const auto read = [&] { return values_.value_of(*spelling, {0, spelling->size()}); };
    if (!names().contains(std::string(name))) return in_its_own_units(*spelling, values_.origin_of(*spelling), read);
    // This is what gives a fixed species its value, so it is not to be looked up as one.
    const Values::Recount before = values_.recount_with({});
    Term given = read();
    values_.recount_with(before);
    return in_its_own_units(std::string(name), values_.origin_of(*spelling), [&] { return given; });
}

std::optional<Symbol> MechanismSetup::called(std::string_view name, std::span<const Symbol> arguments,
                                             const Origin& needer) {
    const std::optional<std::string> spelling = values_.spelling_of_function(name);
    if (!spelling) return std::nullopt;
    std::vector<Term> terms;
    for (const Symbol& each : arguments) terms.push_back({each.id(), formula::Units::unknown()});
    try {
        return in_its_own_units(*spelling, needer, [&] { return values_.call(*spelling, terms, {}).value_or(Term{}); });
    } catch (const formula::SyntaxError& error) {
        needer.fail(error.what(), "see the config's [functions]");
    }
}

Symbol MechanismSetup::missing(Missing what) {
    const auto is_the_same = [&](const Missing& other) { return lower_case(other.line) == lower_case(what.line); };
    if (std::ranges::none_of(missing_, is_the_same)) missing_.push_back(std::move(what));
    if (has_all_rates_) refuse_what_is_missing();
    return {graph(), graph().input(1)};
}

void MechanismSetup::refuse_what_is_missing() const {
    constexpr std::size_t most_named = 100;
    if (missing_.empty()) return;
    std::map<std::string, std::vector<std::string>> lines;
    for (const Missing& each : std::span(missing_).first(std::min(missing_.size(), most_named)))
        lines[each.table].push_back(each.line);
    std::vector<std::string> advice;
    for (const auto& [table, own] : lines)
        advice.push_back(fmt::format("add {} to the config's [{}]", fmt::join(own, ", "), table));
    const std::string others =
        missing_.size() > 1 ? fmt::format(", and the rates lack {}", counted(missing_.size() - 1, "other name")) : "";
    missing_[0].needer.fail(missing_[0].cause + others, fmt::format("{}", fmt::join(advice, "; ")));
}

} // namespace sim
