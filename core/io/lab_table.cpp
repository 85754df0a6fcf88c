#include "core/io/lab_table.hpp"

#include "core/base/text.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_layout.hpp"
#include "core/io/csv_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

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
    constexpr std::string_view words[] = {"nd",  "bdl",         "bld", "<dl", "<lod", "<loq",     "<mdl",
                                          "<rl", "notdetected", "nn",  "lod", "loq",  "nondetect"};
    return std::ranges::count(words, without_marks(cell)) > 0;
}

bool marks_a_limit(const std::string& flag) {
    return flag == "<" || flag == "U" || flag == "UJ" || says_not_detected(flag);
}

} // namespace

LabTable::LabTable(std::string_view text, Dataset::Request request)
    : request_(std::move(request)), table_(csv::read_table(text)), is_used_(table_.columns.size()) {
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

std::size_t LabTable::take_column(const std::vector<std::string>& names) {
    std::vector<std::size_t> found = columns_named(names);
    std::erase_if(found, [&](std::size_t n) { return is_used_[n]; });
    if (found.size() > 1)
        throw DataError(fmt::format("both '{}' and '{}' may be its column for {}", table_.columns[found[0]].heading,
                                    table_.columns[found[1]].heading, names[0]),
                        "rename one of them");
    if (found.empty()) return 0;
    is_used_[found[0]] = true;
    return found[0];
}

std::vector<std::string> LabTable::unused_headings() const {
    std::vector<std::string> headings;
    for (std::size_t n = 1; n < table_.columns.size(); ++n)
        if (!is_used_[n] && !table_.columns[n].heading.empty()) headings.push_back(table_.columns[n].heading);
    return headings;
}

Conversion LabTable::conversion_of(const csv::Column& column, const std::string& units) {
    if (column.units.empty() || column.units == "-" || units.empty() || column.units == units) return {};
    ColumnNotes notes;
    try {
        return settle_units(notes, {.variable = column.name, .convert_to = units}, column.units);
    } catch (const DataError& error) {
        throw DataError(error.what(), "convert the values to " + units + ", or give the species their units");
    }
}

std::vector<double> LabTable::numbers(std::size_t column, Conversion conversion) const {
    return csv::numbers_of(table_, column, request_.decimal, conversion, request_.gaps.value_or(std::vector<double>()));
}

bool LabTable::has_flags(std::size_t column) const {
    const auto cell = [&](const csv::Row& row) -> const std::string& { return row.cells[column]; };
    return std::ranges::any_of(
        table_.rows, [](const std::string& own) { return own == ">" || marks_a_limit(own); }, cell);
}

std::vector<LabTable::Reading> LabTable::readings(const Substance& substance, const std::string& units) const {
    const std::size_t column = substance.values;
    csv::Table own{table_.separator, table_.columns, {}, {}};
    std::vector<Reading> found;
    for (const std::size_t n : substance.rows) {
        csv::Row& row = own.rows.emplace_back(table_.rows[n]);
        const std::string cell = row.cells[column], flag = substance.flags > 0 ? row.cells[substance.flags] : "";
        if (says_not_detected(cell) || (cell.empty() && marks_a_limit(flag)))
            csv::refuse_cell(row, column, "does not give the limit of detection", "write it like <0.01");
        if (cell.starts_with('>') || flag == ">")
            csv::refuse_cell(row, column, "lies above the range of its method", "give its value, or leave it out");
        row.cells[column] = csv::without_a_less_than(cell);
        found.push_back({n, 0, 1, row.cells[column] != cell || marks_a_limit(flag)});
    }
    const std::vector<double> values =
        csv::numbers_of(own, column, request_.decimal, {}, request_.gaps.value_or(std::vector<double>()));
    if (!request_.gaps || !request_.gaps->empty()) csv::refuse_marks(own, column, values, infinity);

    std::map<std::string, Conversion> conversions;
    for (std::size_t n = 0; n < found.size(); ++n) {
        csv::Column heading = table_.columns[column];
        if (substance.units > 0 && !std::isnan(values[n])) {
            if (const std::string& given = own.rows[n].cells[substance.units]; !given.empty()) heading.units = given;
            if (heading.units.empty() && !units.empty()) csv::refuse_cell(own.rows[n], column, "has no units");
        }
        const auto [known, is_new] = conversions.try_emplace(heading.units);
        if (is_new) known->second = conversion_of(heading, units);
        found[n].value = known->second(values[n]);
        found[n].scale = known->second.scale;
    }
    std::erase_if(found, [](const Reading& each) { return std::isnan(each.value); });
    return found;
}

} // namespace sim
