#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

using Kind = Boundary::Kind;

constexpr std::string_view side_names[3][2] = {{"west", "east"}, {"south", "north"}, {"bottom", "top"}};

std::string_view side_name(Direction direction, int end) { return side_names[static_cast<int>(direction)][end]; }

Entry both_ends(const Entry& table, Direction direction) {
    const std::string flat = axis_name(direction, false), round = axis_name(direction, true);
    return flat == round ? table[flat] : table.one_of({flat, round}, false);
}

/// The most specific entry of a table for one side, short of `all`.
Entry named_side(const Entry& table, Direction direction, int end) {
    const Entry side = table[side_name(direction, end)];
    return side ? side : both_ends(table, direction);
}

Entry side_entry(const Entry& table, Direction direction, int end) {
    const Entry side = named_side(table, direction, end);
    return side ? side : table["all"];
}

Kind word_kind(const Entry& entry) {
    if (!entry.is_text())
        entry.origin().reject("must be \"open\", \"wall\", \"periodic\" or a table",
                              "for a fixed value, write { value = ... }");
    return static_cast<Kind>(entry.choice({"open", "wall", "periodic"}));
}

/// Checks the form of every entry of a table, whether or not a side ends up using it.
void check_table(const Entry& table, const Grid& grid) {
    table.check_keys("boundary");
    for (const Entry& entry : table.members()) {
        if (entry.is_table())
            entry.check_keys("boundary.SIDE");
        else
            word_kind(entry);
    }
    if (table["shore"].is_word("periodic")) table["shore"].origin().reject("cannot be periodic");
    for (const Direction direction : {Direction::east, Direction::north, Direction::up})
        for (const int end : {0, 1})
            if (const Entry entry = named_side(table, direction, end); entry && grid.axis_towards(direction) < 0)
                entry.name_origin().reject(
                    fmt::format("is a side along {}, which the grid lacks", axis_name(direction, grid.spherical())));
}

Boundary read_exchange(const Entry& entry, const Species& species, Values& values) {
    const Species amounts = species.per_volume();
    const Measure flux{"a concentration times a velocity", Dimension{1, -1}, &amounts};
    for (const char* key : {"deposition", "transfer"})
        if (entry[key].as_number().value_or(0) < 0) entry[key].origin().reject("cannot be negative");
    if (entry["deposition"]) {
        entry.one_of({"deposition", "value", "gradient", "transfer"}, false);
        return {.kind = Kind::flux,
                .value = values.formula_or(0, entry["flux"], flux, 0),
                .deposition = values.formula(entry["deposition"], measures::velocity(), 0)};
    }
    const Entry given = entry.one_of({"value", "gradient", "flux", "deposition"}, !entry["transfer"]);
    if (entry["transfer"]) {
        if (given && given.name() != "value") entry.one_of({given.name(), "transfer"}, false);
        return {Kind::transfer, values.formula(entry.required("value"), measures::concentration(species), 0),
                values.formula(entry["transfer"], measures::velocity(), 0)};
    }
    if (given.name() == "value") return {Kind::value, values.formula(given, measures::concentration(species), 0)};
    if (given.name() == "flux") return {Kind::flux, values.formula(given, flux, 0)};
    return {Kind::gradient, values.formula(given, {"a concentration per length", Dimension{-1, 0}, &species}, 0)};
}

/// Whether no fluid of a flow model crosses a side of the grid. That is so for the bed and the surface, and for the
/// edges of a model whose packages bring and take all its water.
bool is_solid(int number, int end, const Model& model) {
    if (!model.flow || model.flow->is_one_level()) return false;
    const FlowModel& flow = *model.flow->reduced;
    if (number == 2) return end == 0 || flow.column != FlowModel::Column::open_top;
    const Box &window = model.flow->window, &whole = flow.cells();
    const bool is_an_edge = end == 0 ? window.begin[number] == 0 : window.end[number] == whole.end[number];
    return is_an_edge && (model.flow->is_groundwater() || flow.resolution > 0);
}

Boundary default_side(const Axis& axis, int number, int end, const Species& species, const Model& model) {
    if (is_solid(number, end, model)) return {Kind::wall, species.background};
    if (axis.direction != Direction::up || model.has_layers()) return {Kind::open, species.background};
    const Formula& rising = model.velocity[number];
    const bool is_crossed = rising && !model.graph.is(rising.id, 0);
    return {.kind = is_crossed ? Kind::open : Kind::wall, .value = species.background, .opens_to_flow = is_crossed};
}

/// Whether the background is an earlier run's result. What lies past an open side is then known, and diffuses in too.
bool is_nested(const Species& species, const Model& model) {
    return std::ranges::any_of(fields_in(model.graph, species.background.id),
                               [&](int number) { return model.fields[number].data->is_a_result; });
}

double mass_scale(const Species& from, const Species& to, const Origin& origin) {
    if (from.units.empty() || to.units.empty() || from.mass_units == to.mass_units) return 1;
    const std::optional<Unit> own = Unit::parse(from.per_volume().units), other = Unit::parse(to.units);
    const std::optional<Conversion> conversion =
        own && other ? own->times({from.per_metres, 0}).conversion_to(other->times({to.per_metres, 0})) : std::nullopt;
    if (!conversion)
        origin.reject(fmt::format("cannot turn {} in {} into {} in {}", from.name, from.units, to.name, to.units),
                      "give the two the same kind of amount");
    return conversion->scale;
}

Boundary read_condition(const Entry& entry, const Species& species, const Model& model, Values& values) {
    if (!entry.is_table()) return {word_kind(entry), species.background};
    Boundary side = read_exchange(entry, species, values);
    if (const Entry into = entry["into"]) {
        side.into = species_named(into, model);
        const Species& target = model.species[side.into];
        if (target.mobile)
            into.origin().reject(fmt::format("names {}, which is mobile", target.name), "give it mobile = false");
        side.into_scale = mass_scale(species, target, into.origin());
    }
    return side;
}

} // namespace

void read_periodicity(const Entry& boundary, Model& model) {
    check_table(boundary, model.grid);
    for (Axis& axis : model.grid.axes) {
        const bool meets_itself =
            axis.circles_the_globe() || (model.flow && model.flow->goes_round(static_cast<int>(axis.direction)));
        const auto is_periodic = [&](int end) {
            if (meets_itself && !named_side(boundary, axis.direction, end)) return true;
            return side_entry(boundary, axis.direction, end).is_word("periodic");
        };
        axis.periodic = is_periodic(0);
        if (is_periodic(1) != axis.periodic)
            side_entry(boundary, axis.direction, named_side(boundary, axis.direction, 0) ? 0 : 1)
                .origin()
                .reject(fmt::format("leaves only one end of {} periodic", axis.name()),
                        "an axis is periodic at both ends or at neither");
        if (axis.periodic && axis.counts_layers)
            side_entry(boundary, axis.direction, 0).origin().reject("makes the layers of [flow] periodic");
        if (axis.periodic && axis.in_degrees && !axis.is_longitude())
            side_entry(boundary, axis.direction, 0)
                .origin()
                .reject("makes latitude periodic, which a sphere is not", "write x = \"periodic\"");
    }
}

void read_boundaries(const Entry& shared, const Entry& own, Species& species, Model& model, Values& values) {
    check_table(own, model.grid);
    if (!species.mobile) return;
    if (const Entry shore = own["shore"] ? own["shore"] : shared["shore"]; shore && !model.has_land()) {
        const std::string warning =
            shore.name_origin().describe("warning", shore.origin().key + " has no effect on a grid without land",
                                         "the sides are west, east and so on");
        if (std::ranges::count(model.warnings, warning) == 0) model.warnings.push_back(warning);
    }
    for (const Entry& entry : (own ? own : shared).members())
        read_condition(entry, species, model, values); // also those that no side takes
    for (const Entry& entry : own.members())
        if (entry.is_word("periodic") || (entry.is_word("wall") && entry.name() != "shore"))
            entry.origin().reject(fmt::format("cannot be \"{}\": that belongs in [boundary]", entry.text()),
                                  entry.is_word("wall") ? "to keep this species in, write { flux = 0 }" : "");
    const bool all_periodic = std::ranges::all_of(model.grid.axes, &Axis::periodic);

    for (int number = 0; number < model.grid.dimensions(); ++number) {
        const Axis& axis = model.grid.axis(number);
        for (const int end : {0, 1}) {
            Boundary& side = species.sides[number][end];
            const Entry mine = side_entry(own, axis.direction, end);
            if (axis.periodic) {
                if (mine && (mine.name() != "all" || all_periodic))
                    mine.origin().reject(fmt::format("lies on {}, which is periodic", axis.name()));
                side.kind = Kind::periodic;
                continue;
            }
            if (const Entry entry = mine ? mine : side_entry(shared, axis.direction, end))
                side = read_condition(entry, species, model, values);
            else
                side = default_side(axis, number, end, species, model);
            side.is_solid = is_solid(number, end, model);
            if (axis.counts_layers && !side.is_closed() && side.kind != Kind::open)
                (mine ? mine : side_entry(shared, axis.direction, end))
                    .origin()
                    .reject("sets a condition on the top of the flow's layers, where the air passes",
                            "use `background`");
            if (side.kind == Kind::open && !side.opens_to_flow && !axis.counts_layers && is_nested(species, model))
                side.kind = Kind::value;
        }
    }
    for (int axis = 0; model.has_land() && axis < model.grid.dimensions(); ++axis)
        for (const int end : {0, 1}) {
            const std::string_view name = axis == model.grid.vertical_axis() ? side_name(Direction::up, end) : "shore";
            if (const Entry entry = own[name] ? own[name] : shared[name]; entry && !entry.is_word("periodic"))
                species.against_land[axis][end] = read_condition(entry, species, model, values);
            species.against_land[axis][end].is_solid = model.flow && !model.flow->is_one_level();
        }
}

} // namespace sim
