#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

/// A total: concentration times volume. On a grid that lacks axes, a species may also be per area or per length.
Measure total_of(const Species& species, const Grid& grid, bool per_time) {
    Measure measure{per_time ? "an amount per time" : "an amount", {}, &species};
    for (int length = 3; length >= grid.dimensions(); --length)
        measure.dimensions.push_back({length, per_time ? -1 : 0});
    return measure;
}

void read_strength(const Entry& entry, Source& source, Model& model, Values& values) {
    const Species& species = model.species[source.species];
    const Entry given = entry.one_of({"rate", "amount", "hold"}, true);
    if (given.name() == "hold") {
        source.kind = Source::Kind::hold;
        source.strength = values.formula(given, measures::concentration(species), 0);
    } else if (given.name() == "rate") {
        source.strength = values.formula(given, total_of(species, model.grid, true), 0);
    } else {
        const double amount = values.number(given, total_of(species, model.grid, false));
        if (!entry["end"]) {
            source.kind = Source::Kind::release;
            source.end = source.start;
        }
        source.strength = {model.graph.input(entry["end"] ? amount / (source.end - source.start) : amount),
                           given.origin()};
    }
}

void warn_if_outside_the_run(const Entry& entry, const Source& source, Model& model) {
    const Timing& timing = model.timing;
    const bool at_once = source.kind == Source::Kind::release;
    const bool misses = at_once ? source.start < timing.start || source.start > timing.end
                                : source.end <= timing.start || source.start >= timing.end;
    const bool cut_short = entry["amount"] && (source.start < timing.start || source.end > timing.end);
    if (misses || cut_short)
        model.warnings.push_back(entry.origin().describe(
            "warning", fmt::format("{} lies {}outside the run, so {} of it is released", entry.origin().key,
                                   misses ? "" : "partly ", misses ? "none" : "only a part")));
}

} // namespace

void read_sources(const Entry& sources, Model& model, Values& values) {
    for (const Entry& entry : sources.items()) {
        entry.check_keys("sources");
        Source source{.species = species_named(entry.required("species"), model)};
        source.start = entry["start"] ? values.moment(entry["start"]) : model.timing.start;
        source.end = entry["end"] ? values.moment(entry["end"]) : infinity;
        if (entry["end"] && source.end - source.start <= 1e-11 * std::abs(source.end))
            entry["end"].origin().reject("must come after the source's start",
                                         "without `end`, an amount is released at once");
        read_strength(entry, source, model, values);

        const Entry place = entry.one_of({"at", "region"}, true);
        if (place.name() == "at")
            source.at = values.location(place);
        else
            source.region = values.formula(place, measures::any(), formula::on_species | formula::on_time);
        warn_if_outside_the_run(entry, source, model);
        model.sources.push_back(std::move(source));
    }
}

} // namespace sim
