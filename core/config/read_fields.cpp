// The keys of [fields] that tie a field to the grid and the clock.
#include "core/base/dates.hpp"
#include "core/base/text.hpp"
#include "core/config/flow_fields.hpp"
#include "core/config/maps.hpp"
#include "core/config/readers.hpp"
#include "core/formula/symbol.hpp"
#include "core/io/gaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {

using formula::Id;
using formula::Op;

namespace {

/// The grid's axis that an axis of a field lies along.
int matching_axis(const Field& field, const Axis& axis, const std::vector<Axis>& grid) {
    const auto found = std::ranges::find(grid, axis.direction, &Axis::direction);
    if (found != grid.end() && found->in_degrees != axis.in_degrees && field.data->has_a_map())
        field.origin.reject(fmt::format("varies along {}, and the grid along {}, with no projection between them",
                                        axis.name(), found->name()),
                            axis.in_degrees ? R"(name that of the grid, as in grid.crs = "EPSG:32633")"
                                            : R"(name that of the field, as in crs = "EPSG:32633")");
    if (found == grid.end() || found->in_degrees != axis.in_degrees)
        field.origin.reject(fmt::format("varies along {}, which the grid lacks", axis.name()),
                            "give the grid that axis, or fix it with `select`");
    return static_cast<int>(found - grid.begin());
}

/// Whether a field holds classes, such as land and water, between which there is nothing to interpolate.
bool holds_classes(const Field& field, bool shapes_the_land) {
    constexpr std::size_t most_classes = 8;
    Dataset& data = *field.data;
    if (data.is_categorical || data.axes.empty()) return data.is_categorical;
    const std::string names = lower_case(field.name + " " + field.request.variable);
    if (data.units != "1" || !(shapes_the_land || names.find("mask") != std::string::npos || names.ends_with(" lsm")))
        return false;
    std::set<double> seen;
    with_file_of(field, [&] {
        for (const double value : data.read(0, data.whole()))
            if (!std::isnan(value) && seen.size() <= most_classes) seen.insert(value);
    });
    return seen.size() <= most_classes &&
           std::ranges::all_of(seen, [](double value) { return value == std::trunc(value); });
}

/// The fields that say how much is released, or where.
std::set<int> emissions_of(const Model& model) {
    std::set<int> found;
    const auto add = [&](const Formula& value) {
        if (!value) return;
        const bool is_a_pure_source = !model.graph.depends(value.id, formula::on_species);
        for (const int number : fields_in(model.graph, value.id)) {
            const std::optional<Unit> unit = Unit::parse(model.fields[number].data->units);
            if (is_a_pure_source || (unit && (unit->mixes_time() || unit->length_and_time() == Dimension{0, -1})))
                found.insert(number);
        }
    };
    for (const Species& species : model.species) {
        add(species.rate);
        for (const Species::Sides* sides : {&species.sides, &species.against_land})
            for (const auto& ends : *sides)
                for (const Boundary& side : ends)
                    if (side.kind == Boundary::Kind::flux) add(side.value);
    }
    for (const Source& source : model.sources) {
        add(source.region);
        if (source.kind != Source::Kind::hold) add(source.strength);
    }
    for (const Well& well : model.wells) add(well.region);
    return found;
}

void fit_in_space(const Entry& entry, Field& field, bool nearest, const std::shared_ptr<Dataset>& partner,
                  const Model& model, Values& values) {
    const Grid& grid = model.grid;
    const Entry beyond = entry["beyond"];
    const bool refuses = !beyond || beyond.is_word("error"), extends = beyond.is_word("nearest");
    const Species in_its_units{.name = field.name, .units = field.data->units};
    const Measure measure{"in the field's units", Dimension{0, 0}, &in_its_units};
    if (!refuses && !extends) field.beyond = values.number(beyond, measure);
    if (entry["missing"] && !entry["missing"].is_word("neighbours"))
        field.missing = values.number(entry["missing"], measure);

    if (comes_onto_the_map(field, grid.axes, model)) {
        const bool moves = is_on_another_map(*field.data, grid);
        if (moves && refuses && !covers(*field.data, grid))
            field.origin.reject(
                fmt::format("does not cover the grid, once {} is brought onto its map", field.files_text()),
                "shrink the grid, or set `beyond` to \"nearest\" or a value");
        if (moves || partner || !field.data->has_a_map() || field.data->is_a_bearing)
            field.data =
                reprojected({.source = field.data,
                             .partner = partner,
                             .nearest = nearest,
                             .spreads_gaps = field.is_an_emission,
                             .missing = field.missing,
                             .beyond = moves && !refuses && !extends ? std::optional(field.beyond) : std::nullopt},
                            grid);
    }
    for (std::size_t n = 0; const Axis& own : field.data->axes) {
        const int number = matching_axis(field, own, grid.axes);
        const Axis& axis = grid.axis(number);
        const bool on_faces = lies_on_faces(own, axis);
        if (on_faces) field.on_faces = number;
        // Linear slopes jump at the file's points. Water would sink on one side of each, and well up on the other.
        const bool is_smooth = is_a_surface_current_along(number, field, model) && !entry["interpolation"];
        const Interpolant interpolant =
            nearest ? Interpolant::nearest : (is_smooth ? Interpolant::smooth : Interpolant::linear);
        AxisWeights& interpolation = field.interpolation[number].emplace(
            weights_between(own, axis, interpolant, extends || (on_faces && refuses)));
        if (interpolation.leaves_the_file && refuses && !on_faces)
            field.origin.reject(
                fmt::format(
                    "does not cover the grid: {} has {} from {:.7g} to {:.7g}, and the grid from {:.7g} to {:.7g}",
                    field.files_text(), axis.name(), own.position.front(), own.position.back(), axis.position.front(),
                    axis.position.back()),
                "shrink the grid, or set `beyond` to \"nearest\" or a value");
        const auto [first, count] = narrow(interpolation, own.cells(), own.circles_the_globe());
        field.region[n++] = {first, count};
    }
}

/// Repeats the times until they enclose the run. A last record that begins the next cycle is left out.
void go_round(const Entry& entry, Field& field, double period, const Timing& timing) {
    constexpr double most_records = 1e7;
    std::vector<double> once = std::exchange(field.times, {});
    const double span = once.back() - once.front();
    if (span > period * (1 + 1e-9))
        entry.origin().reject(fmt::format("is {:.7g} s, and the records span {:.7g} s", period, span));
    if (span > period * (1 - 1e-9)) once.pop_back();
    const double first = std::floor((timing.start - once[0]) / period),
                 turns = std::ceil((timing.end - once[0]) / period) - first + 1;
    if (turns * static_cast<double>(once.size()) > most_records)
        entry.origin().reject("is so short that the run would pass more than 10 million records");
    for (int turn = 0; turn < turns; ++turn)
        for (const double time : once) field.times.push_back(time + (first + turn) * period);
    field.cycle = once.size();
}

std::string moment_text(const Timing& timing, double time) {
    return timing.epoch ? date_text(*timing.epoch + time) + "Z" : timing.describe(time);
}

/// `begins` and `ends` are those of the records on the clock of t, and are equal for values at moments.
void refuse_long_gaps(const Entry& entry, const Field& field, const std::vector<double>& begins,
                      const std::vector<double>& ends, bool cycles, const Timing& timing, Values& values) {
    const Dataset& data = *field.data;
    const double longest = entry["longest_gap"] ? values.positive(entry["longest_gap"], measures::time()) : 0;
    // Times without dates are mostly typed by hand, and are as far apart as they are meant to be.
    const std::optional<double> usual =
        data.interval || !data.dated || data.is_a_result ? data.interval : usual_interval(begins, !field.stepwise);
    for (std::size_t n = 0; n + 1 < begins.size(); ++n) {
        const bool is_needed = cycles || (begins[n + 1] > timing.start &&
                                          (field.at_start_only ? ends[n] < timing.start : ends[n] < timing.end));
        const double gap = begins[n + 1] - ends[n];
        // A mean says nothing of the time past its bounds, which may miss the next by a second or a day.
        const bool is_long = field.stepwise && ends[n] > begins[n] ? gap > 0.05 * (ends[n] - begins[n])
                                                                   : usual && is_a_long_gap(begins, n, *usual);
        if (field.uses > 0 && is_needed && gap > 0 && (longest > 0 ? gap > longest * (1 + 1e-9) : is_long))
            field.origin.reject(
                fmt::format("has a gap: {} has no value from {} to {}", field.files_text(),
                            moment_text(timing, ends[n]), moment_text(timing, begins[n + 1])),
                fmt::format("fill it, or have it bridged with longest_gap = \"{} h\"", std::ceil(gap / 36) / 100));
    }
}

void fit_in_time(const Entry& entry, Field& field, const Timing& timing, Values& values) {
    const int outside = entry["outside"].choice({"error", "hold", "cycle"});
    const bool cycles = outside == 2;
    if (entry["period"] && !cycles) entry["period"].name_origin().reject("needs outside = \"cycle\"");
    const double period = cycles ? values.positive(entry.required("period"), measures::time()) : 0;
    field.times = field.data->times;
    if (field.times.empty()) return;
    if (field.data->lacks_time_units && outside != 0)
        field.origin.reject("has times with no units", "give them with the key `time_units`, as in \"h\"");
    std::vector<double> ends = field.data->ends.empty() ? field.times : field.data->ends;
    if (field.data->dated) {
        if (!timing.epoch)
            field.origin.reject(
                "has dates, so time.start must be a date-time",
                fmt::format("its records run from {}Z to {}Z", date_text(field.times.front()), date_text(ends.back())));
        for (std::vector<double>* moments : {&field.times, &ends})
            for (double& time : *moments) time -= *timing.epoch;
    }
    const double slack = 1e-12 * (timing.end - timing.start), end = field.at_start_only ? timing.start : timing.end;
    if (outside == 0 && (timing.start < field.times.front() - slack || end > ends.back() + slack))
        field.origin.reject(
            fmt::format("does not cover the run: {} runs from {} to {}, and the run from {} to {}", field.files_text(),
                        moment_text(timing, field.times.front()), moment_text(timing, ends.back()),
                        moment_text(timing, timing.start), moment_text(timing, timing.end)),
            field.data->lacks_time_units ? "its times were taken for seconds; give their units with `time_units`"
                                         : "change [time], or set `outside` to \"hold\" or \"cycle\"");
    refuse_long_gaps(entry, field, field.times, ends, cycles, timing, values);
    if (!field.stepwise)
        std::ranges::transform(field.times, ends, field.times.begin(),
                               [](double a, double b) { return std::midpoint(a, b); });
    if (cycles) go_round(entry["period"], field, period, timing);
}

/// An angle takes the short way round, and stays in the range that its records have.
formula::Symbol between(formula::Symbol earlier, formula::Symbol later, formula::Symbol share, double full_turn) {
    if (full_turn == 0) return earlier.apply(Op::add, share.apply(Op::multiply, later.apply(Op::subtract, earlier)));
    const formula::Symbol turn = earlier.of(full_turn), change = later - earlier;
    const formula::Symbol shift = (change.apply(Op::abs) > turn).select(0, (change > turn / 2) - (change < -turn / 2));
    const formula::Symbol value = earlier + share * (change - shift * turn);
    const formula::Symbol least = (earlier.apply(Op::min, later) < 0).select(-turn / 2, 0);
    return shift.select((value - least).apply(Op::mod, turn) + least, value);
}

} // namespace

Id value_in_time(int field, unsigned axes, Model& model) {
    formula::Graph& graph = model.graph;
    Field& own = model.fields[field];
    const Id earlier = graph.leaf(Op::record, field, axes, 0);
    if (own.data->records() == 1) return earlier;
    // A field in steps has per_span = 0. It keeps this form, which marks it as depending on time.
    own.earlier_time = graph.input(0, formula::on_interval);
    own.per_span = graph.input(0, formula::on_interval);
    const Id share = graph.multiply(graph.subtract(graph.time(), own.earlier_time), own.per_span);
    return between({graph, earlier}, {graph, graph.leaf(Op::record, field, axes, 1)}, {graph, share},
                   own.data->full_turn)
        .id();
}

void define_fields(const Entry& fields, const std::vector<Axis>& directions, Model& model, Values& values) {
    for (int number = 0; Field& field : model.fields) {
        if (field.is_internal) break;
        if (model.has_layers() && !field.is_of_the_flow && !field.data->axes.empty() &&
            field.data->axes.back().direction == Direction::up)
            field.origin.reject("varies along z, and the layers of [flow] lie at other heights in each column",
                                "fix its level with `select`, or write a profile as a formula of `depth` or `z`");
        if (field.host) field.data->axes = directions;
        const bool is_mapped = comes_onto_the_map(field, directions, model);
        unsigned axes = is_mapped || field.is_of_polygons ? 3 : 0;
        for (const Axis& axis : field.data->axes)
            if (!is_mapped || axis.direction == Direction::up) axes |= 1U << matching_axis(field, axis, directions);
        const Id value = value_in_time(number, axes, model);
        const std::optional<Unit> unit = Unit::parse(field.data->units);
        const bool is_provisional =
            unit && unit->mixes_time() && !fields[field.name]["convert_to"] && !field.data->is_a_result;
        formula::Units units =
            formula::Units::of({field.data->units, field.name, formula::StatedUnit::Of::field, is_provisional});
        units.converted_by = field.data->converted_by;
        values.define(fields[field.name], {value, units});
        ++number;
    }
}

void fit_fields(const Entry& root, const Options& options, Model& model, Values& values) {
    const Entry fields = root["fields"];
    for (const auto& given : options.fields) host_field_named(given.first, model);
    std::vector<int> later_uses;
    for (const Field& field : model.fields) later_uses.push_back(field.uses);
    for (const Species& species : model.species)
        for (const int number : fields_in(model.graph, species.initial.id)) {
            --later_uses[number];
            model.fields[number].is_initial = true;
        }
    const std::set<int> emissions = emissions_of(model),
                        masks = model.mask ? fields_in(model.graph, model.mask.id) : std::set<int>();
    const std::vector<std::shared_ptr<Dataset>> partners = partners_of_fields(fields, model);
    for (int n = 0; n < std::ssize(model.fields); ++n) {
        Field& field = model.fields[n];
        field.at_start_only = later_uses[n] == 0 && field.uses > 0;
        if (field.host) {
            fit_host_field(fields[field.name], field, model.grid, options);
            continue;
        }
        const Entry entry = fields[field.name];
        if (field.is_of_polygons) {
            fit_polygons(field, model.grid);
            continue;
        }
        if (field.is_of_the_flow) {
            if (entry["missing"]) field.missing = values.number(entry["missing"], measures::any());
            fit_field_of_the_flow(field, model);
            fit_in_time(root["flow"], field, model.timing, values);
            continue;
        }
        field.is_an_emission = emissions.contains(n) && !entry["missing"];
        const bool nearest = entry["interpolation"]
                                 ? entry["interpolation"].choice({"linear", "nearest"}) == 1
                                 : field.data->is_a_bearing || holds_classes(field, masks.contains(n));
        fit_in_space(entry, field, nearest, partners[n], model, values);
        fit_in_time(entry, field, model.timing, values);
    }
}

} // namespace sim
