#include "core/io/lab_table.hpp"

#include "core/base/text.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_layout.hpp"
#include "core/io/csv_values.hpp"

#include <algorithm>

namespace sim {
namespace {

/// Takes what the readers of a column find out about it.
struct ColumnNotes : Dataset {
    std::vector<double> read(std::size_t /*record*/, const Region& /*region*/) override { return {}; }
};

std::string without_marks(std::string_view name) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char c) { return std::string_view(" _-.").find(c) != std::string_view::npos; });
    return letters;
}

bool says_not_detected(std::string_view cell) {
    constexpr std::string_view words[] = {"nd",   "bdl", "bld",         "<dl", "<lod", "<loq",
                                          "<mdl", "<rl", "notdetected", "lod", "loq",  "nondetect"};
    return std::ranges::count(words, without_marks(cell)) > 0;
}

} // namespace

LabTable::LabTable(std::string_view text, Dataset::Request request)
    : request_(std::move(request)), table_(csv::read_table(text)) {
    ColumnNotes notes;
    times_ = csv::times_of(table_, request_, notes);
    is_dated_ = notes.dated;
    lacks_time_units_ = notes.lacks_time_units;
}

std::vector<std::size_t> LabTable::columns_named(const std::vector<std::string>& names) const {
    std::vector<std::size_t> exact, similar;
    for (std::size_t n = 1; n < table_.columns.size(); ++n) {
        const csv::Column& column = table_.columns[n];
        if (std::ranges::any_of(names, [&](const std::string& name) { return column.is_named(name, false); }))
            exact.push_back(n);
        if (std::ranges::count(names, without_marks(column.name), without_marks) > 0) similar.push_back(n);
    }
    return exact.empty() ? similar : exact;
}

Conversion LabTable::conversion_of(const csv::Column& column, const std::string& units) {
    if (column.units.empty() || column.units == "-" || units.empty() || column.units == units) return {};
    ColumnNotes notes;
    try {
        return settle_units(notes, {.variable = column.name, .convert_to = units}, column.units);
    } catch (const DataError& error) {
        throw DataError(error.what(), "head the column like \"" + column.name + " (" + units + ")\"");
    }
}

std::vector<double> LabTable::numbers(std::size_t column, Conversion conversion) const {
    return csv::numbers_of(table_, column, request_.decimal, conversion, request_.gaps.value_or(std::vector<double>()));
}

LabTable::Readings LabTable::readings(std::size_t column, Conversion conversion) {
    Readings readings;
    for (csv::Row& row : table_.rows) {
        std::string& cell = row.cells[column];
        if (says_not_detected(cell))
            csv::refuse_cell(row, column, "does not give the limit of detection", "write it like <0.01");
        const std::string number(csv::without_a_less_than(cell));
        readings.are_limits.push_back(number != cell);
        cell = number;
    }
    readings.values = numbers(column);
    if (!request_.gaps || !request_.gaps->empty()) csv::refuse_marks(table_, column, readings.values, infinity);
    std::ranges::transform(readings.values, readings.values.begin(), conversion);
    return readings;
}

} // namespace sim
