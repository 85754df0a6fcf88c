#include "core/config/places.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

/// A concentration times the volume, area or length that it is per.
Measure total_of(const Species& species, bool per_time) {
    return {per_time ? "an amount per time" : "an amount", Dimension{species.per_metres, per_time ? -1 : 0}, &species};
}

void check_total(const Formula& total, const Source& source, const Model& model) {
    const Species& species = model.species[source.species];
    const int dimensions = model.grid.dimensions();
    if (total.has_units && !species.units.empty() && species.per_metres == 3 && dimensions < 3 && !model.states_breadth)
        total.origin.reject(
            fmt::format("becomes a concentration in {} only with the volume of the water, and the grid has no `{}`",
                        species.units, dimensions == 2 ? "thickness" : "cross_section"),
            dimensions == 2
                ? R"(add thickness = "5 m" or the like to [grid], or give the species units per area)"
                : R"(add cross_section = "20 m2" or the like to [grid], or give the species units per length)");
    const formula::Graph& graph = model.graph;
    const auto varies = [&](formula::Id id) {
        return graph[id].is_leaf() && graph[id].op != formula::Op::species && graph.depends(id, formula::on_axes);
    };
    if (source.region && std::ranges::any_of(graph.needed({&total.id, 1}), varies))
        total.origin.reject(
            "varies in space, but it is the total for the whole region",
            fmt::format("put the pattern into `region`, or write an emission per volume as species.{}.rate",
                        species.name));
}

void read_strength(const Entry& entry, Source& source, Model& model, Values& values) {
    const Species& species = model.species[source.species];
    const Species per_volume = species.per_volume();
    const Entry given = entry.one_of({"rate", "amount", "hold"}, true);
    if (given.name() == "hold") {
        source.kind = Source::Kind::hold;
        source.strength = values.formula(given, measures::concentration(species), 0);
    } else if (given.name() == "rate") {
        source.strength = values.formula(given, total_of(per_volume, true), 0);
        check_total(source.strength, source, model);
    } else {
        const Formula total = values.formula(given, total_of(per_volume, false), ~0U);
        const double amount = values.number(total);
        check_total(total, source, model);
        if (!entry["end"]) {
            source.kind = Source::Kind::release;
            source.end = source.start;
        }
        source.strength = {model.graph.input(entry["end"] ? amount / (source.end - source.start) : amount),
                           given.origin()};
    }
}

void warn_if_outside_the_run(const Entry& entry, const Placement& source, Model& model) {
    const Timing& timing = model.timing;
    const bool at_once = entry["amount"] && !entry["end"];
    const bool misses = at_once ? source.start < timing.start || source.start > timing.end
                                : source.end <= timing.start || source.start >= timing.end;
    const bool cut_short = entry["amount"] && (source.start < timing.start || source.end > timing.end);
    if (misses || cut_short)
        model.warnings.push_back(entry.origin().describe(
            "warning", fmt::format("{} lies {}outside the run, so {} of it is released", entry.origin().key,
                                   misses ? "" : "partly ", misses ? "none" : "only a part")));
}

/// Sources of the same name share a line of the budget.
int line_named(const Entry& entry, Model& model) {
    constexpr std::size_t most_series = 2000;
    const std::string name = read_name_of_a_group(entry);
    const auto line = std::ranges::find(model.packages, name) - model.packages.begin();
    if (line == std::ssize(model.packages)) model.packages.push_back(name);
    if (model.packages.size() * model.species.size() > most_series)
        entry.origin().reject("is past the limit of 2,000 lines in the budget, which has one for each name and species",
                              "give several sources the same name");
    return static_cast<int>(line);
}

Placement read_placement(const Entry& entry, Model& model, Values& values) {
    Placement placement{.start = entry["start"] ? values.moment(entry["start"]) : model.timing.start,
                        .end = entry["end"] ? values.moment(entry["end"]) : infinity};
    if (entry["end"] && placement.end - placement.start <= 1e-11 * std::abs(placement.end))
        entry["end"].origin().reject("must come after the source's start",
                                     "without `end`, an amount is released at once");
    const Entry place = entry.one_of({"at", "region"}, true);
    if (place.name() == "at")
        placement.at = read_location(place, placement.start, model, values);
    else
        placement.region = values.formula(place, measures::any(), formula::changing);
    if (entry["name"]) placement.line = line_named(entry["name"], model);
    return placement;
}

Well read_well(const Entry& entry, Model& model, Values& values) {
    entry.one_of({"flow", "species", "rate", "amount", "hold"}, false);
    Well well{read_placement(entry, model, values),
              values.formula(entry["flow"], measures::volume_per_time(), formula::on_species)};
    if (model.flow && model.flow->counts_mass())
        entry["flow"].name_origin().reject("is for water", "in the air of a flow model, give a `rate`");
    if (well.at && well.at->track &&
        std::ranges::mismatch(well.at->point, well.at->track(model.timing.end)).in1 < well.at->point.begin() + 2)
        entry["at"].origin().reject("moves, which a source with a `flow` cannot");
    well.concentration = concentrations_brought(entry["concentration"], model, values);
    return well;
}

} // namespace

std::vector<Formula> concentrations_brought(const Entry& given, const Model& model, Values& values) {
    std::vector<Formula> all;
    for (const Species& species : model.species) all.push_back(species.background);
    if (given && !given.is_table())
        given.origin().reject("must name its species", fmt::format("write {{ {} = ... }}", model.species[0].name));
    for (const Entry& own : given.members()) {
        const int s = species_named(own.name(), own.name_origin(), model);
        if (!model.species[s].mobile) own.name_origin().reject("is not mobile, so no fluid can bring it");
        all[s] = values.formula(own, measures::concentration(model.species[s]), 0);
    }
    return all;
}

void read_sources(const Entry& sources, Model& model, Values& values) {
    constexpr std::size_t most_sources = 100'000;
    const std::vector<Entry> entries = sources.items();
    if (entries.size() > most_sources)
        sources.origin().reject(fmt::format("has {} entries, and the limit is 100,000", entries.size()));
    for (const Entry& entry : entries) {
        entry.check_keys("sources");
        if (entry["flow"]) {
            warn_if_outside_the_run(entry, model.wells.emplace_back(read_well(entry, model, values)), model);
            continue;
        }
        if (entry["concentration"])
            entry["concentration"].name_origin().reject("needs a `flow`", "`hold` fixes a concentration");
        const int species = species_named(entry.required("species"), model);
        Source source{read_placement(entry, model, values), species};
        read_strength(entry, source, model, values);
        warn_if_outside_the_run(entry, source, model);
        add_along_its_track(source, model);
    }
}

} // namespace sim
