// [species].
#include "core/base/text.hpp"
#include "core/config/quantity.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

/// "kg" for kg/m2 and the power 2.
std::optional<std::string> amount_in(const std::string& units, int power) {
    std::vector<std::string> endings;
    for (const std::string_view per : {"/m{}", "/m^{}", " m-{}", " m^-{}"})
        endings.push_back(fmt::format(fmt::runtime(per), power));
    if (power == 1) endings.emplace_back("/m");
    if (power > 1) endings.emplace_back(power == 2 ? "/m²" : "/m³");
    for (const std::string& ending : endings)
        if (units.ends_with(ending)) return units.substr(0, units.size() - ending.size());
    return std::nullopt;
}

bool is_per(const std::string& units, int power) {
    if (amount_in(units, power)) return true;
    const std::optional<Unit> unit = Unit::parse(units);
    return unit && std::ranges::any_of(std::array{"kg", "mol", "1", "Bq", "J", "m3"}, [&](const char* name) {
               const std::optional<Unit> amount = Unit::parse(name);
               return amount && unit->times({power, 0}).conversion_to(*amount);
           });
}

/// A species is per area or per length where its units say so and the grid can hold it that way.
void read_extent(const Entry& entry, Species& species, const Model& model) {
    const int dimensions = model.grid.dimensions();
    if (is_per(species.units, 2)) {
        species.on_the_bed = !species.mobile && model.grid.vertical_axis() >= 0;
        if (species.on_the_bed || dimensions < 3) species.per_metres = 2;
        if (dimensions == 1 && !species.on_the_bed && model.has_breadth())
            entry["units"].origin().reject("is per area, and a grid with a cross_section has no width",
                                           "use units per volume, or per length");
    } else if (dimensions == 1 && is_per(species.units, 1)) {
        species.per_metres = 1;
    } else if (dimensions == 2 && model.grid.vertical_axis() < 0 && !species.mobile && is_per(species.units, 1)) {
        species.on_the_shore = true;
        species.per_metres = 1;
    }
    species.is_dissolved = !species.units.empty() && !is_per(species.units, 2) && !is_per(species.units, 1);
    species.mass_units = species.units.empty()
                             ? "m3"
                             : amount_in(species.units, species.per_metres)
                                   .value_or(fmt::format("({}) m{}", species.units, species.per_metres));
}

/// In air of known density, a dissolved species that is not per volume is a mixing ratio. Its amount is then the ratio
/// times the mass of the air, or times the moles of the air if the ratio is one by volume.
void count_by_the_air(Species& species) {
    const std::optional<Unit> unit = Unit::parse(species.units);
    const bool is_a_ratio = unit && unit->conversion_to(Unit::si({0, 0}));
    if (!species.is_dissolved || (is_per(species.units, 3) && !is_a_ratio)) return;
    species.units_in_air =
        fmt::format("({}) {}", species.units.empty() ? "1" : species.units,
                    species.is_a_ratio_by_volume() ? fmt::format("({:g} mol/m3)", 1 / Air::molar_mass) : "kg/m3");
    species.mass_units = species.units.empty() ? "kg" : fmt::format("({}) kg", species.units);
}

/// A flow model keeps the volume of its water, so every species in that is dissolved, with units or without.
void suit_the_flow(const Entry& entry, Species& species, const Model& model) {
    if (species.mobile && model.has_layers() && is_per(species.units, 2))
        entry["units"].origin().reject("is per area, and the flow has layers",
                                       R"(set flow.layers = "surface" for what floats, or use units per volume)");
    species.is_dissolved |= species.units.empty();
}

/// It is one formula, one for each axis, or a list of the rows of a tensor.
void read_diffusivity(const Entry& entry, Species& species, const Model& model, Values& values) {
    const std::vector<Entry> rows = per_axis(entry, true, model);
    const bool is_a_tensor = std::ranges::any_of(rows, &Entry::is_list);
    if (is_a_tensor && model.has_layers()) entry.origin().reject("cannot be a tensor in the layers of [flow]");
    const auto read = [&](int row, int column) {
        return values.coefficient(is_a_tensor ? per_axis(rows[row], false, model)[column] : rows[row],
                                  measures::area_per_time());
    };
    for (int row = 0; row < model.grid.dimensions(); ++row) {
        species.diffusivity[row] = read(row, row);
        for (int column = 0; is_a_tensor && column < row; ++column) {
            const Formula below = read(row, column), above = read(column, row);
            if (below.id != above.id)
                below.origin.reject(fmt::format("must be the same as {}", above.origin.key),
                                    "the tensor is symmetric, so write one formula in both places");
            species.cross_diffusivity[3 - row - column] = below;
        }
    }
}

} // namespace

Entry species_entry(const Entry& table, const std::string& name) { return table[name].with_defaults(table["*"]); }

Species described_by(const Entry& entry, Species species) {
    species.units = entry["units"].text_or(species.units);
    species.long_name = entry["long_name"].text_or(species.long_name);
    species.mobile = !entry["mobile"] || entry["mobile"].truth();
    if (const Entry given = entry["molar_mass"]) {
        const std::optional<Quantity> quantity = given.is_text() ? Quantity::split(given.text()) : std::nullopt;
        if (!quantity || quantity->number <= 0)
            given.origin().reject("must be a mass per mole with its unit", R"(write it like "46 g/mol")");
        species.molar_mass = quantity->converted_to("kg/mol", given.origin());
        species.is_molecular = true;
    }
    return species;
}

void add_species(const Species& species, const Origin& origin, unsigned axes, Model& model, Values& values) {
    const formula::Id value = model.graph.leaf(formula::Op::species, static_cast<int>(model.species.size()), axes);
    values.define(species.name, origin, {value, measures::concentration(species).units()});
    model.species.push_back(species);
}

void define_species(const Entry& table, const std::set<std::string>& taken, unsigned axes, Model& model,
                    Values& values) {
    constexpr std::size_t most_species = 1000;
    const std::vector<Entry> entries = table.members();
    const std::vector<std::string> of_the_mechanism(taken.begin(), taken.end());
    const auto is_new = [&](const Entry& entry) { return entry.name() != "*" && !taken.contains(entry.name()); };
    const std::size_t count = model.species.size() + static_cast<std::size_t>(std::ranges::count_if(entries, is_new));
    if (count == 0) table.origin().fail("the config has no species", "add a table such as [species.tracer]");
    if (count > most_species) table.origin().reject(fmt::format("has {} entries, and the limit is 1,000", count));
    for (const Entry& entry : entries) {
        if (!entry.is_table())
            entry.origin().reject("must be a table", "each species has its own, such as [species.tracer]");
        entry.check_keys("species.NAME");
        if (!is_new(entry)) continue;
        add_species(described_by(species_entry(table, entry.name()), {.name = entry.name(), .long_name = entry.name()}),
                    entry.name_origin(), axes, model, values);
        if (const std::string hint = did_you_mean(entry.name(), of_the_mechanism); !hint.empty())
            model.warnings.push_back(
                entry.name_origin().describe("warning", entry.name() + " is no species of the mechanism", hint));
    }
}

void read_species(const Entry& table, Model& model, Values& values) {
    for (Species& species : model.species) {
        const Entry entry = species_entry(table, species.name), moving = species.mobile ? entry : table[species.name];
        for (const std::string_view key : {"diffusivity", "drift", "background", "boundary"})
            if (moving[key] && !species.mobile && moving[key].as_number() != 0.0)
                moving[key].name_origin().reject(fmt::format("has no meaning, since {} is not mobile", species.name));
        read_extent(entry, species, model);
        if (model.flow) suit_the_flow(entry, species, model);
        if (model.density) count_by_the_air(species);
        species.initial = values.formula_or(0, entry["initial"], measures::concentration(species), formula::on_species);
        species.background =
            values.formula_or(0, moving["background"], measures::concentration(species), formula::on_species);
        if (const Entry given = entry["threshold"])
            for (const Entry& level : given.is_list() ? given.items() : std::vector{given})
                species.thresholds.push_back(values.number(level, measures::concentration(species)));
        if (constexpr std::size_t most = 16; species.thresholds.size() > most)
            entry["threshold"].origin().reject("may have at most 16 values");
        species.has_background = static_cast<bool>(moving["background"]);
        species.rate = entry["rate"] ? values.rate(entry["rate"], measures::change(species))
                                     : Formula{model.graph.constant(0), entry.origin()};
        species.retardation = values.formula_or(1, entry["retardation"], measures::number(), formula::changing);
        if (entry["sorbed"]) read_isotherm(entry, species, model, values);
        read_diffusivity(moving["diffusivity"], species, model, values);
        for (int axis = 0; const Entry& drift : per_axis(moving["drift"], false, model))
            species.drift[axis++] = values.coefficient(drift, measures::velocity());
        // One diffusivity is that of the horizontal eddies, which are far stronger than the vertical ones.
        if (model.solves_columns() && species.mobile && !moving["diffusivity"].is_list())
            species.diffusivity[2] = values.own({model.flow->diffusivity, model.flow->origin});
    }
}

int species_named(const std::string& name, const Origin& origin, const Model& model) {
    const auto found = std::ranges::find(model.species, name, &Species::name);
    if (found == model.species.end())
        origin.fail(fmt::format("unknown species '{}' in {}", name, origin.key),
                    suggest_or_list(name, model.species_names()));
    return static_cast<int>(found - model.species.begin());
}

} // namespace sim
