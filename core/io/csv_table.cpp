#include "core/io/csv_table.hpp"

#include "core/io/csv_cells.hpp"
#include "core/io/dataset.hpp"
#include "core/text.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace sim::csv {
namespace {

bool is_blank(const std::string& cell) { return cell.empty(); }

std::size_t first_filled(const Row& row) {
    return static_cast<std::size_t>(std::ranges::find_if_not(row.cells, is_blank) - row.cells.begin());
}

bool is_date(std::string_view cell) {
    return date_in(cell, DateOrder::day_first) || date_in(cell, DateOrder::month_first);
}

/// It begins with a time or a position, and has a number after that.
bool holds_data(const Row& row) {
    const std::span cells = std::span(row.cells).subspan(first_filled(row));
    return std::ranges::any_of(cells.subspan(1), is_number) &&
           (is_number(cells[0]) || is_date(cells[0]) || clock_in(cells[0]));
}

char separator_of(std::string_view text) {
    constexpr std::size_t sampled_rows = 1000;
    char best = 0;
    std::ptrdiff_t most = 0;
    for (const char separator : {'\t', ';', '|', ','}) // a comma may be a decimal one, so it must win outright
        if (const auto count = std::ranges::count_if(split(text, separator, sampled_rows), holds_data); count > most) {
            best = separator;
            most = count;
        }
    if (best == 0)
        throw DataError(
            "none of its rows has a date or a number first, and a number after that",
            "the first column is the time, as in 2024-10-29 06:00, and commas, semicolons or tabs part the columns");
    return best;
}

/// A row under the header with units, and nothing else.
bool holds_units(const Row& row, std::size_t first) {
    const auto is_unit = [](const std::string& cell) {
        const Column column = column_of(cell);
        return cell == "-" || column.name.empty() || (Unit::parse(cell) && !is_number(cell));
    };
    return row.cells.size() > first + 1 && std::ranges::all_of(std::span(row.cells).subspan(first + 1), is_unit);
}

/// `above` are the rows before the data, of which the header is the last that spans the table.
std::vector<Column> columns_above(std::span<const Row> above, std::size_t first, std::size_t width) {
    const auto spans = [&](const Row& row) { return row.cells.size() > first + 1; };
    const Row* units = nullptr;
    if (above.size() > 1 && above.end()[-2].cells.size() >= width && holds_units(above.back(), first)) {
        units = &above.back();
        above = above.first(above.size() - 1);
    }
    const auto header = std::ranges::find_if(above.rbegin(), above.rend(), spans);
    std::vector<Column> columns(header == above.rend() ? width - first : 0);
    for (std::size_t n = first; header != above.rend() && n < header->cells.size(); ++n) {
        Column& column = columns.emplace_back(column_of(header->cells[n]));
        if (n == first && column.name.starts_with('#')) column.name = trimmed(column.name.substr(1));
        if (units == nullptr || n >= units->cells.size() || units->cells[n].empty()) continue;
        const Column given = column_of(units->cells[n]);
        column.units = given.name.empty() ? given.units : given.heading;
    }
    return columns;
}

/// Loggers and pandas number their rows in a column before the dates.
void drop_row_numbers(Table& table) {
    constexpr std::string_view headings[] = {"", "#", "id", "index", "no", "no.", "record", "row"};
    if (table.columns.size() < 3 || std::ranges::count(headings, lower_case(table.columns[0].heading)) == 0 ||
        !is_number(table.rows[0].cells[0]) || is_number(table.rows[0].cells[1]) || !is_date(table.rows[0].cells[1]))
        return;
    table.columns.erase(table.columns.begin());
    for (Row& row : table.rows) row.cells.erase(row.cells.begin());
}

void join_dates_and_clocks(Table& table) {
    const auto has_clock = [](const Row& row) { return clock_in(row.cells[1]).has_value(); };
    if (table.columns.size() < 3 || !is_date(table.rows[0].cells[0]) || !has_clock(table.rows[0])) return;
    if (table.columns[0].units.empty()) table.columns[0].units = table.columns[1].units;
    table.columns.erase(table.columns.begin() + 1);
    for (Row& row : table.rows) {
        row.cells[0] += " " + row.cells[1];
        row.cells.erase(row.cells.begin() + 1);
    }
}

} // namespace

std::vector<Row> split(std::string_view text, char separator, std::size_t most_rows) {
    struct Progress {
        std::vector<Row> rows;
        Row open;
    } progress;
    const auto add_cell = [](void* bytes, std::size_t length, void* data) {
        static_cast<Progress*>(data)->open.cells.emplace_back(trimmed({static_cast<const char*>(bytes), length}));
    };
    const auto end_row = [](int /*terminator*/, void* data) {
        auto& [rows, open] = *static_cast<Progress*>(data);
        while (!open.cells.empty() && open.cells.back().empty()) open.cells.pop_back();
        if (!open.cells.empty()) rows.push_back(std::move(open));
        open = {};
    };
    csv_parser parser{};
    csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser, std::size_t{1} << 16U);

    int lines = 0;
    while (!text.empty() && progress.rows.size() < most_rows) {
        ++lines;
        std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
        if (text.substr(end, 2) == "\r\n") ++end;
        const std::string_view piece = text.substr(0, end + 1);
        text.remove_prefix(piece.size());
        const bool begins_a_row = progress.open.line == 0;
        if (begins_a_row && trimmed(piece).empty()) continue;
        if (begins_a_row) progress.open.line = lines;
        if (csv_parse(&parser, piece.data(), piece.size(), add_cell, end_row, &progress) != piece.size())
            throw std::bad_alloc();
    }
    // Only a quote keeps a row open past the end of a line.
    csv_parse(&parser, "\n", 1, add_cell, end_row, &progress);
    if (const int line = progress.open.line; most_rows == all_rows && line != 0)
        throw DataError(fmt::format("a quote in line {} is never closed", line), "");
    csv_fini(&parser, add_cell, end_row, &progress);
    return progress.rows;
}

Column column_of(const std::string& heading) {
    const bool bracketed = heading.ends_with(')') || heading.ends_with(']');
    const std::size_t opening = bracketed ? heading.find(heading.ends_with(')') ? '(' : '[') : std::string::npos;
    if (opening == std::string::npos) return {heading, heading, ""};
    return {heading, std::string(trimmed(heading.substr(0, opening))),
            std::string(trimmed(heading.substr(opening + 1, heading.size() - opening - 2)))};
}

std::string_view checked_text(std::string_view text) {
    if (text.find('\0') != std::string_view::npos)
        throw DataError("it is not text in UTF-8", "save it as \"CSV UTF-8\"");
    return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

void refuse_cell(const Row& row, std::size_t column, std::string_view predicate, const std::string& hint) {
    throw DataError(fmt::format("'{}' in line {} {}", row.cells[column].substr(0, 80), row.line, predicate), hint);
}

char Table::decimal_mark(std::size_t column, const std::string& hint) const {
    const auto evidence = [](const std::string& cell) {
        if (cell.find_first_of(".,") == std::string::npos) return '\0';
        const bool point = number_in(cell, '.').has_value(), comma = number_in(cell, ',').has_value();
        return point == comma ? '\0' : (point ? '.' : ',');
    };
    const Row* ambiguous = nullptr;
    for (const Row& row : rows) {
        if (const char mark = evidence(row.cells[column])) return mark;
        if (ambiguous == nullptr && row.cells[column].find_first_of(".,") != std::string::npos &&
            number_in(row.cells[column], '.'))
            ambiguous = &row;
    }
    if (ambiguous == nullptr) return '.';
    for (const Row& row : rows)
        for (const std::string& cell : row.cells)
            if (const char mark = evidence(cell)) return mark;
    // Semicolons are there because commas are decimal; and where commas part the columns, points are.
    const bool has_comma = ambiguous->cells[column].find(',') != std::string::npos;
    if (has_comma == (separator == ';')) return has_comma ? ',' : '.';
    refuse_cell(*ambiguous, column, "may have decimals or thousands", hint);
}

std::size_t Table::column(const std::string& wanted) const {
    if (wanted.empty() && columns.size() == 2) return 1;
    std::vector<std::string> names;
    for (const Column& each : std::span(columns).subspan(1))
        if (!each.heading.empty()) names.push_back(each.heading);
    if (names.empty()) throw DataError("it has no header", "name its columns in a row above them");
    if (wanted.empty())
        throw DataError("it has several columns", fmt::format("name one with `column`: {}", fmt::join(names, ", ")));

    for (const bool any_case : {false, true}) {
        const auto is_wanted = [&](const std::string& name) {
            return any_case ? lower_case(name) == lower_case(trimmed(wanted)) : name == wanted;
        };
        std::vector<std::size_t> found;
        for (std::size_t n = 1; n < columns.size(); ++n)
            if (is_wanted(columns[n].heading) || is_wanted(columns[n].name)) found.push_back(n);
        if (found.size() == 1) return found[0];
        if (found.size() > 1)
            throw DataError(fmt::format("it has {} columns named '{}'", found.size(), wanted), "rename the others");
    }
    throw DataError(fmt::format("it has no column '{}'", wanted), suggest_or_list(wanted, names));
}

Table read_table(std::string_view text) {
    text = checked_text(text);
    Table table{separator_of(text)};
    std::vector<Row> rows = split(text, table.separator, all_rows);

    auto data = std::ranges::find_if(rows, holds_data);
    const std::size_t first = first_filled(*data), width = data->cells.size();
    // A row with a gap or with a fault in its time is no header.
    const auto is_like_data = [&](const Row& row) {
        if (first_filled(row) != first || row.cells[first].starts_with('#')) return false;
        const std::string& key = row.cells[first];
        const auto is_value = [](const std::string& cell) { return is_gap(cell) || is_number(cell) || clock_in(cell); };
        return std::isdigit(static_cast<unsigned char>(key[0])) != 0 &&
               std::ranges::all_of(std::span(row.cells).subspan(first + 1), is_value);
    };
    while (data != rows.begin() && is_like_data(data[-1])) --data;
    const std::span<const Row> above(rows.begin(), data);
    table.columns = columns_above(above, first, width);

    for (Row& row : std::span(data, rows.end())) {
        const auto is_repeated = [&](const Row& earlier) { return earlier.cells == row.cells; };
        if (row.cells[first_filled(row)].starts_with('#') ||
            std::ranges::any_of(above.last(std::min<std::size_t>(above.size(), 20)), is_repeated))
            continue;
        if (first_filled(row) < first || row.cells.size() > first + table.columns.size())
            throw DataError(fmt::format("line {} has more cells than the header", row.line),
                            table.separator == ',' ? "with decimal commas, part the columns by semicolons" : "");
        row.cells.resize(first + table.columns.size());
        row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(first));
        table.rows.push_back(std::move(row));
    }
    drop_row_numbers(table);
    join_dates_and_clocks(table);
    return table;
}

} // namespace sim::csv
