#include "core/config/dates.hpp"
#include "core/config/readers.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

using formula::Id;
using formula::Op;

namespace {

std::filesystem::path data_path(const Entry& entry, const Model& model) {
    if (entry.is_list()) entry.origin().reject("names several files, which is not supported yet");
    std::filesystem::path path = model.config_file.parent_path() / entry.text();
    if (lower_case(path.extension().string()) == ".csv")
        entry.origin().reject("is a CSV file, which is not supported yet");
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) return path;
    if (entry.text().find_first_of("*?") != std::string::npos)
        entry.origin().reject("is a pattern, which is not supported yet");
    entry.origin().reject(fmt::format("names no file: {}", path.string()), "paths are relative to the config");
}

Dataset::Request request_of(const Entry& entry, const std::filesystem::path& file) {
    Dataset::Request request{.file = file,
                             .variable = entry.required("variable").text(),
                             .units = entry["units"].text_or(""),
                             .convert_to = entry["convert_to"].text_or(""),
                             .time_units = entry["time_units"].text_or("")};
    for (const Entry& fixed : entry["select"].members()) {
        const std::optional<double> value = fixed.as_number();
        if (!value) fixed.origin().reject("must be a number, in the file's own units");
        request.select[fixed.name()] = *value;
    }
    return request;
}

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
    const Species in_its_units{.name = field.name, .units = field.data->units()};
    const Measure measure{"in the field's units", {{0, 0}}, &in_its_units};
    if (!refuses && !extends) field.beyond = values.number(beyond, measure);
    if (entry["missing"]) field.missing = values.number(entry["missing"], measure);

    for (const Axis& own : field.data->axes()) {
        const int number = matching_axis(field, own, grid.axes);
        const Axis& axis = grid.axis(number);
        if (field.taps[number].emplace(taps_between(own, axis, nearest, extends)).leaves_the_file && refuses)
            field.origin.reject(
                fmt::format(
                    "does not cover the grid: {} has {} from {:.7g} to {:.7g}, and the grid from {:.7g} to {:.7g}",
                    field.file.string(), axis.name(), own.position.front(), own.position.back(), axis.position.front(),
                    axis.position.back()),
                "shrink the grid, or set `beyond` to \"nearest\" or a value");
    }
}

void fit_in_time(const Entry& entry, Field& field, const Timing& timing) {
    const bool holds = entry["outside"].choice({"error", "hold"}, {"cycle"}) == 1;
    field.times = field.data->times();
    if (field.times.empty()) return;
    if (field.data->dated()) {
        if (!timing.epoch)
            field.origin.reject("has dates, so time.start must be a date-time",
                                fmt::format("its records run from {}Z to {}Z", date_text(field.times.front()),
                                            date_text(field.times.back())));
        for (double& time : field.times) time -= *timing.epoch;
    }
    const double slack = 1e-12 * (timing.end - timing.start);
    const auto when = [&](double time) {
        return timing.epoch ? date_text(*timing.epoch + time) + "Z" : timing.describe(time);
    };
    if (!holds && (timing.start < field.times.front() - slack || timing.end > field.times.back() + slack))
        field.origin.reject(fmt::format("does not cover the run: {} runs from {} to {}, and the run from {} to {}",
                                        field.file.string(), when(field.times.front()), when(field.times.back()),
                                        when(timing.start), when(timing.end)),
                            "change [time], or set outside = \"hold\"");
}

} // namespace

void with_file_of(const Field& field, const std::function<void()>& work) {
    const auto fail = [&](std::string_view cause, std::string_view hint) {
        field.origin.fail(fmt::format("{}: cannot use {}: {}", field.origin.key, field.file.string(), cause), hint);
    };
    try {
        work();
    } catch (const DataError& error) {
        fail(error.what(), error.hint);
    } catch (const netcdf::Error& error) {
        fail(error.what(), "");
    }
}

void open_fields(const Entry& fields, Model& model) {
    for (const Entry& entry : fields.members()) {
        entry.check_keys("fields.NAME");
        Field& field = model.fields.emplace_back(Field{.name = entry.name(), .origin = entry.origin()});
        field.file = data_path(entry.required("file"), model);
        field.stepwise = entry["time_interpolation"].choice({"linear", "previous"}) == 1;
        with_file_of(field, [&] { field.data = std::make_unique<Dataset>(request_of(entry, field.file)); });
    }
}

void define_fields(const Entry& fields, const std::vector<Axis>& directions, Model& model, Values& values) {
    formula::Graph& graph = model.graph;
    for (int number = 0; Field& field : model.fields) {
        unsigned axes = 0;
        for (const Axis& axis : field.data->axes()) axes |= 1U << matching_axis(field, axis, directions);
        Id value = graph.leaf(Op::record, number, axes, 0);
        if (field.data->records() > 1) {
            // A field in steps has per_span = 0. It keeps this form, which marks it as depending on time.
            field.earlier_time = graph.input(0, formula::on_window);
            field.per_span = graph.input(0, formula::on_window);
            const Id share = graph.multiply(graph.subtract(graph.time(), field.earlier_time), field.per_span);
            value =
                graph.add(value, graph.multiply(share, graph.subtract(graph.leaf(Op::record, number, axes, 1), value)));
        }
        values.define(fields[field.name], value, field.data->units());
        ++number;
    }
}

void fit_fields(const Entry& fields, Model& model, Values& values) {
    for (Field& field : model.fields) {
        fit_in_space(fields[field.name], field, model.grid, values);
        fit_in_time(fields[field.name], field, model.timing);
    }
}

} // namespace sim
