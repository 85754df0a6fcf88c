// The keys of [fields] that tie a field to the grid and the clock.
#include "core/config/dates.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

using formula::Id;
using formula::Op;

namespace {

/// The grid's axis that an axis of a field lies along.
int matching_axis(const Field& field, const Axis& axis, const std::vector<Axis>& grid) {
    const auto found = std::ranges::find(grid, axis.direction, &Axis::direction);
    if (found == grid.end() || found->in_degrees != axis.in_degrees)
        field.origin.reject(fmt::format("varies along {}, which the grid lacks", axis.name()),
                            "give the grid that axis, or fix it with `select`");
    return static_cast<int>(found - grid.begin());
}

void fit_in_space(const Entry& entry, Field& field, const Grid& grid, Values& values) {
    const bool nearest = entry["interpolation"].choice({"linear", "nearest"}) == 1;
    const Entry beyond = entry["beyond"];
    const bool refuses = !beyond || beyond.is_word("error"), extends = beyond.is_word("nearest");
    const Species in_its_units{.name = field.name, .units = field.data->units};
    const Measure measure{"in the field's units", {{0, 0}}, &in_its_units};
    if (!refuses && !extends) field.beyond = values.number(beyond, measure);
    if (entry["missing"]) field.missing = values.number(entry["missing"], measure);

    for (std::size_t n = 0; const Axis& own : field.data->axes) {
        const int number = matching_axis(field, own, grid.axes);
        const Axis& axis = grid.axis(number);
        const bool on_faces = lies_on_faces(own, axis);
        if (on_faces) field.on_faces = number;
        AxisTaps& taps = field.taps[number].emplace(taps_between(own, axis, nearest, extends || (on_faces && refuses)));
        if (taps.leaves_the_file && refuses && !on_faces)
            field.origin.reject(
                fmt::format(
                    "does not cover the grid: {} has {} from {:.7g} to {:.7g}, and the grid from {:.7g} to {:.7g}",
                    field.files_text(), axis.name(), own.position.front(), own.position.back(), axis.position.front(),
                    axis.position.back()),
                "shrink the grid, or set `beyond` to \"nearest\" or a value");
        const auto [first, count] = narrow(taps, own.cells(), own.circles_the_globe());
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

void fit_in_time(const Entry& entry, Field& field, const Timing& timing, Values& values) {
    const int outside = entry["outside"].choice({"error", "hold", "cycle"});
    const bool cycles = outside == 2;
    if (entry["period"] && !cycles) entry["period"].name_origin().reject("needs outside = \"cycle\"");
    const double period = cycles ? values.positive(entry.required("period"), measures::time()) : 0;
    field.times = field.data->times;
    if (field.times.empty()) return;
    if (field.data->dated) {
        if (!timing.epoch)
            field.origin.reject("has dates, so time.start must be a date-time",
                                fmt::format("its records run from {}Z to {}Z", date_text(field.times.front()),
                                            date_text(field.times.back())));
        for (double& time : field.times) time -= *timing.epoch;
    }
    if (cycles) go_round(entry["period"], field, period, timing);

    const double slack = 1e-12 * (timing.end - timing.start), end = field.at_start_only ? timing.start : timing.end;
    const auto when = [&](double time) {
        return timing.epoch ? date_text(*timing.epoch + time) + "Z" : timing.describe(time);
    };
    if (outside == 0 && (timing.start < field.times.front() - slack || end > field.times.back() + slack))
        field.origin.reject(fmt::format("does not cover the run: {} runs from {} to {}, and the run from {} to {}",
                                        field.files_text(), when(field.times.front()), when(field.times.back()),
                                        when(timing.start), when(timing.end)),
                            "change [time], or set `outside` to \"hold\" or \"cycle\"");
}

} // namespace

void define_fields(const Entry& fields, const std::vector<Axis>& directions, Model& model, Values& values) {
    formula::Graph& graph = model.graph;
    for (int number = 0; Field& field : model.fields) {
        if (field.host) field.data->axes = directions;
        unsigned axes = 0;
        for (const Axis& axis : field.data->axes) axes |= 1U << matching_axis(field, axis, directions);
        Id value = graph.leaf(Op::record, number, axes, 0);
        if (field.data->records() > 1) {
            // A field in steps has per_span = 0. It keeps this form, which marks it as depending on time.
            field.earlier_time = graph.input(0, formula::on_window);
            field.per_span = graph.input(0, formula::on_window);
            const Id share = graph.multiply(graph.subtract(graph.time(), field.earlier_time), field.per_span);
            value =
                graph.add(value, graph.multiply(share, graph.subtract(graph.leaf(Op::record, number, axes, 1), value)));
        }
        values.define(fields[field.name], value, field.data->units);
        ++number;
    }
}

void fit_fields(const Entry& fields, const Options& options, Model& model, Values& values) {
    for (const auto& given : options.fields) host_field_named(given.first, model);
    std::vector<int> later_uses;
    for (const Field& field : model.fields) later_uses.push_back(field.uses);
    for (const Species& species : model.species)
        for (const int number : fields_in(model.graph, species.initial.id)) {
            --later_uses[number];
            model.fields[number].is_initial = true;
        }
    for (std::size_t n = 0; Field& field : model.fields) {
        field.at_start_only = later_uses[n++] == 0 && field.uses > 0;
        if (field.host) {
            fit_host_field(fields[field.name], field, model.grid, options);
            continue;
        }
        fit_in_space(fields[field.name], field, model.grid, values);
        fit_in_time(fields[field.name], field, model.timing, values);
    }
}

} // namespace sim
