#include "core/config/molecules.hpp"

#include "core/base/physical_constants.hpp"
#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

using formula::Symbol;

enum class Basis : unsigned char { mass, moles, molecules, volume_ratio, mass_ratio };

struct Counting {
    Basis basis;
    double size; ///< of the species' unit, in the SI unit of that basis
};

std::string si_units_of(Basis basis, int per_metres) {
    constexpr std::string_view forms[] = {"kg m-{}", "mol m-{}", "m-{}", "mol/mol", "kg/kg"};
    return fmt::format(fmt::runtime(forms[static_cast<int>(basis)]), per_metres);
}

std::optional<Counting> counting_of(const Species& species) {
    const std::optional<Unit> unit = Unit::parse(species.units);
    if (!unit || trimmed(species.units) == "1") return std::nullopt;
    for (const Basis basis : {Basis::mass, Basis::moles, Basis::molecules,
                              species.is_a_ratio_by_volume() ? Basis::volume_ratio : Basis::mass_ratio})
        if (const auto conversion =
                unit->conversion_to(Unit::parse(si_units_of(basis, species.per_metres)).value_or(Unit())))
            return Counting{basis, conversion->scale};
    return std::nullopt;
}

Symbol moles_in(Counting unit, const Species& species, const Origin& needer, const std::function<Symbol()>& air,
                formula::Graph& graph) {
    const Symbol size{graph, graph.constant(unit.size)};
    if (unit.basis == Basis::moles) return size;
    if (unit.basis == Basis::molecules) return size / avogadro_constant;
    if (unit.basis == Basis::volume_ratio) return size * air();
    if (!species.molar_mass)
        needer.reject(
            fmt::format("needs the molar mass of {}, to convert between its mass and its moles", species.name),
            fmt::format(R"(add molar_mass = "46 g/mol" or the like to [species.{}])", species.name));
    const Symbol moles = size / *species.molar_mass;
    return unit.basis == Basis::mass ? moles : moles * Air::molar_mass * air();
}

bool is_a_ratio_of_masses(const std::string& units) {
    const std::optional<Unit> unit = Unit::parse(units);
    return unit && unit->counts_otherwise_than(Unit::parse("mol/mol").value_or(Unit())) &&
           !Species{.units = units}.is_a_ratio_by_volume();
}

/// Whether a value in some units may count a species on another basis than its own. Unless it is a concentration of a
/// known gas, "2 / s" is a rate constant and "5 ppb" a yield.
bool may_count_as(Basis basis, const formula::Units& units, const Measure& measure, Basis own, const Air& air) {
    const Species& species = *measure.species;
    if (basis == own) return false;
    if (basis <= Basis::moles) return species.is_molecular || own < Basis::volume_ratio || air.is_given();
    if (!species.is_molecular || measure.dimension != Dimension{}) return false;
    if (basis == Basis::molecules) return true;
    const formula::StatedUnit* lone = units.lone_unit();
    if (lone == nullptr) return basis == Basis::volume_ratio && own != Basis::mass_ratio;
    // In water, a plain ppb is by mass.
    const bool may_be_by_mass =
        own == Basis::mass_ratio && !air.is_given() && !air.of_the_mechanism &&
        !(lone->unit && lone->unit->counts_otherwise_than(Unit::parse(species.units).value_or(Unit())));
    if (basis == Basis::volume_ratio) return !is_a_ratio_of_masses(lone->text) && !may_be_by_mass;
    return is_a_ratio_of_masses(lone->text) && (air.is_given() || air.of_the_mechanism || species.units.ends_with('v'));
}

} // namespace

bool counts_molecules(const std::string& units) {
    const std::optional<Counting> unit = counting_of({.units = units});
    return unit && unit->basis != Basis::mass && unit->basis != Basis::mass_ratio;
}

Symbol moles_in_a_unit(const Species& species, const Origin& needer, Air& air) {
    const std::optional<Counting> unit = counting_of(species);
    if (!unit)
        needer.reject(fmt::format("cannot count the molecules of {}, which is in '{}'", species.name, species.units),
                      "give it units such as ppb, molecules/cm3, mol/m3 or ug/m3");
    return moles_in(*unit, species, needer, [&] { return air.moles(needer); }, air.graph());
}

std::optional<formula::Term> counted_otherwise(const Quantity& quantity, const Measure& measure, const Origin& origin,
                                               Air& air) {
    const std::optional<Unit> unit = Unit::parse(quantity.unit);
    if (!unit) return std::nullopt;
    const formula::Term term{air.graph().constant(quantity.number), formula::Units::of({quantity.unit})};
    try {
        return counted_otherwise(term, measure, origin, air);
    } catch (const formula::UnitError& error) {
        origin.reject(fmt::format("cannot be converted: {}", error.what()), error.hint);
    }
}

std::optional<formula::Term> counted_otherwise(const formula::Term& term, const Measure& measure, const Origin& origin,
                                               Air& air) {
    const formula::Units& units = term.units;
    // A plain number before a species is a rate constant. One before anything else converts it by hand, unless the
    // config has said what is needed to convert it.
    const auto is_of_a_species = [](const auto& factor) {
        return factor.stated->of == formula::StatedUnit::Of::species;
    };
    const Species* species = measure.species_power == 1 ? measure.species : nullptr;
    const std::optional<Counting> own = species != nullptr && units.is_stated ? counting_of(*species) : std::nullopt;
    if (!own || (units.is_open && !species->is_molecular) ||
        (std::ranges::any_of(units.factors, is_of_a_species) && (units.is_open || measure.dimension != Dimension{})))
        return std::nullopt;
    for (const Basis basis : {Basis::mass, Basis::moles, Basis::molecules, Basis::volume_ratio, Basis::mass_ratio}) {
        const Species other{.name = species->name, .units = si_units_of(basis, species->per_metres)};
        const formula::Units in_si = Measure{measure.name, measure.dimension, &other}.units();
        if (!may_count_as(basis, units, measure, own->basis, air) || !measures_the_same(units, in_si)) continue;
        if (units.may_convert)
            throw formula::UnitError(
                fmt::format("a term in {} must be converted to {}, and a plain number in it may do that already",
                            units.text(), measure.units().text()),
                R"(leave the number out, or make it a parameter such as { value = 0.5, units = "1" })");
        const bool are_ratios = std::min(basis, own->basis) >= Basis::volume_ratio; // then the air cancels
        const auto moles = [&](Counting unit) {
            return moles_in(
                unit, *species, origin,
                [&] { return are_ratios ? Symbol{air.graph(), air.graph().constant(1)} : air.moles(origin); },
                air.graph());
        };
        const Symbol factor = moles({basis, 1}) / moles(*own);
        return formula::Term{(factor * Symbol{air.graph(), in_units(air.graph(), {{term}}, in_si)}).id(),
                             measure.units()};
    }
    return std::nullopt;
}

} // namespace sim
