// The data are the rows that have the kinds of cells that most rows have. The header is the lowest row above them that
// names the columns, and any rows between the two annotate the columns with units, formats or the like.
#include "core/io/csv_layout.hpp"

#include "core/base/spellings.hpp"
#include "core/base/text.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_time_columns.hpp"
#include "core/io/csv_zones.hpp"
#include "core/io/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <regex>
#include <span>

namespace sim::csv {
namespace {

constexpr std::size_t sampled_rows = 1000, most_annotations = 6;

const std::string& cell_of(const Row& row, std::size_t column) {
    static const std::string none;
    return column < row.cells.size() ? row.cells[column] : none;
}

bool is_comment(const Row& row) { return std::ranges::find_if_not(row.cells, &std::string::empty)->starts_with('#'); }

bool holds_data(const Row& row) {
    int numbers = 0, values = 0;
    for (auto cell = row.cells.begin(); cell != row.cells.end() && (numbers == 0 || values < 2); ++cell) {
        const Kind kind = kind_of(*cell);
        numbers += kind == Kind::number ? 1 : 0;
        values += kind != Kind::text ? 1 : 0;
    }
    return numbers > 0 && values > 1 && !is_comment(row);
}

char separator_of(std::string_view text) {
    const auto score = [&](char separator) {
        return std::ranges::count_if(split(text, separator, sampled_rows), holds_data);
    };
    char best = ' ';
    std::ptrdiff_t most = 0;
    for (const char separator : {'\t', ';', '|', ','}) // a comma may be a decimal one, so it must win outright
        if (const auto count = score(separator); count > most) {
            best = separator;
            most = count;
        }
    constexpr std::ptrdiff_t few = 3; // as a title or two may give
    if (const auto by_spaces = most < few ? score(' ') : 0; by_spaces > few * most) return ' ';
    if (most == 0)
        throw DataError(
            "none of its rows has a time and a number",
            "write times like 2024-10-29 06:00, and part the columns by commas, semicolons, tabs or spaces");
    return best;
}

/// The column by which rows of data are known: the first of dates, or else the first of clock times or numbers.
std::pair<std::size_t, Kind> key_of(std::span<const Row> rows) {
    constexpr std::size_t enough = 50;
    std::vector<const Row*> data;
    for (auto row = rows.begin(); row != rows.end() && data.size() < enough; ++row)
        if (holds_data(*row)) data.push_back(&*row);
    const std::size_t width = data.back()->cells.size();
    for (const auto& kinds : {std::vector{Kind::date}, {Kind::clock, Kind::number}})
        for (std::size_t column = 0; column < width; ++column)
            for (const Kind kind : kinds)
                if (2 * std::ranges::count(data, kind,
                                           [&](const Row* row) { return kind_of(cell_of(*row, column)); }) >=
                    std::ssize(data))
                    return {column, kind};
    throw DataError("none of its columns holds times", "write them like 2024-10-29 06:00");
}

std::size_t first_row_of_data(std::span<const Row> rows, std::size_t key, Kind kind) {
    auto data = std::ranges::find_if(
        rows, [&](const Row& row) { return kind_of(cell_of(row, key)) == kind && holds_data(row); });
    // A row with a gap, or with a fault in its time, is no header.
    const auto is_like_data = [&](const Row& row) {
        const std::string& own = cell_of(row, key);
        const auto is_value = [&](const std::string& cell) {
            return &cell == &own || is_gap(cell) || kind_of(cell) != Kind::text;
        };
        const auto is_as_below = [&](const std::string& cell) {
            return is_value(cell) ||
                   kind_of(cell_of(*data, static_cast<std::size_t>(&cell - row.cells.data()))) == Kind::text;
        };
        const bool may_be_a_time = !own.empty() && std::isdigit(static_cast<unsigned char>(own[0])) != 0;
        const bool lacks_its_time =
            own.empty() && &row != rows.data() && names_a_time(cell_of((&row)[-1], key)) &&
            std::ranges::any_of(row.cells, [](const std::string& cell) { return kind_of(cell) == Kind::number; });
        return !is_comment(row) && ((kind != Kind::number && kind_of(own) == kind) ||
                                    ((may_be_a_time || lacks_its_time) && std::ranges::all_of(row.cells, is_as_below)));
    };
    while (data != rows.begin() && is_like_data(data[-1])) --data;
    return static_cast<std::size_t>(data - rows.begin());
}

std::string units_in(const std::string& cell) {
    const Column given = column_of(cell.substr(cell.starts_with('#') && cell.size() > 1 && cell[1] != '/' ? 1 : 0));
    return given.name.empty() ? given.units : given.heading;
}

bool is_format(const std::string& cell) {
    static const std::regex format(R"(\d*[sdn]|avg|smp|tot|max|min|std|wvc|mean|sum)", std::regex::icase);
    return cell.size() > 1 && cell.size() < 5 && std::regex_match(cell, format);
}

/// At least half of the row's cells are units or formats.
bool annotates(const Row& row, std::size_t key) {
    if (names_a_time(cell_of(row, key))) return false;
    std::size_t filled = 0, fitting = 0;
    for (const std::string& cell : row.cells) {
        if (cell.empty() || &cell == &cell_of(row, key)) continue;
        const std::string units = units_in(cell);
        ++filled;
        fitting += column_of(cell).name.empty() || is_format(cell) || (!is_number(units) && Unit::parse(units)) ||
                           !ambiguity_of(units).empty()
                       ? 1
                       : 0;
    }
    return filled > 0 && 2 * fitting >= filled;
}

/// Its number, or the number of rows where there is none.
std::size_t header_among(std::span<const Row> above, std::size_t key, std::size_t width, const std::string& wanted) {
    std::size_t header = above.size();
    while (header > 0 && above[header - 1].cells.size() < std::max<std::size_t>(2, key + 1)) --header;
    if (header-- == 0) return above.size();
    const std::size_t lowest = header;
    const auto may_go_up = [&](std::size_t row) { return row > 0 && lowest - row < most_annotations; };
    while (may_go_up(header) && above[header - 1].cells.size() >= std::min(width, above[header].cells.size()) &&
           annotates(above[header], key))
        --header;

    const auto has_the_column = [&](std::size_t row) {
        return std::ranges::any_of(above[row].cells,
                                   [&](const std::string& cell) { return column_of(cell).is_named(wanted, true); });
    };
    if (wanted.empty() || has_the_column(header)) return header;
    for (std::size_t row = lowest;; --row) {
        if (has_the_column(row) && above[row].cells.size() >= width) return row;
        if (!may_go_up(row)) return header;
    }
}

/// From the header, and from the first row under it that is no list of formats.
std::vector<Column> columns_of(std::span<const Row> rows, std::size_t key) {
    std::vector<Column> columns;
    for (const std::string& cell : rows[0].cells)
        columns.push_back(
            column_of(columns.empty() && cell.starts_with('#') ? std::string(trimmed(cell.substr(1))) : cell));
    const auto units = std::ranges::find_if(rows.subspan(1), [&](const Row& row) {
        return row.cells.size() > 1 && !is_format(cell_of(row, key)) &&
               !std::ranges::all_of(row.cells, [](const std::string& cell) { return cell.empty() || is_format(cell); });
    });
    for (std::size_t n = 0; units != rows.end() && n < columns.size(); ++n)
        if (const std::string& cell = cell_of(*units, n); !cell.empty()) columns[n].units = units_in(cell);
    return columns;
}

/// That which the rows above the header give for the times, as in "Time zone: EST".
std::string zone_of_titles(std::span<const Row> titles) {
    static const std::regex offset(R"((?:UTC|GMT) ?[+-] ?\d[\d:]*)"),
        named(
            R"((?:[Tt]imes?|[Zz]one|[Zz]eit|TIMES?|ZONE)(?: (?:is|are))?(?: given)?(?: in)? ?[:=(]? ?([A-Z][\w/]+|local))");
    for (const std::regex* pattern : {&offset, &named})
        for (const Row& row : titles) {
            const std::string line = fmt::format("{}", fmt::join(row.cells, " ")).substr(0, 300);
            for (std::sregex_iterator at(line.begin(), line.end(), *pattern); at != std::sregex_iterator(); ++at)
                if (std::string zone = zone_in(at->str(at->size() - 1)); !zone.empty()) return zone;
        }
    return {};
}

} // namespace

Table read_table(std::string_view text, const std::string& wanted, bool profile) {
    text = checked_text(text);
    Table table{separator_of(text)};
    std::vector<Row> rows = split(text, table.separator, all_rows);
    const auto [key, kind] = key_of(rows);
    const std::span<const Row> above = std::span(rows).first(first_row_of_data(rows, key, kind));
    const Row& first = rows[above.size()];

    const bool splits_the_time =
        table.separator == ' ' && kind == Kind::date && kind_of(cell_of(first, key + 1)) == Kind::clock;
    const std::size_t width = first.cells.size() - (splits_the_time ? 1 : 0),
                      header = header_among(above, key, width, wanted);
    table.columns = header < above.size() ? columns_of(above.subspan(header), key) : std::vector<Column>(width);
    if (splits_the_time && table.columns.size() == width)
        table.columns.emplace(table.columns.begin() + static_cast<std::ptrdiff_t>(key) + 1);

    const std::span<const Row> repeatable = above.last(std::min<std::size_t>(above.size(), 20));
    for (Row& row : std::span(rows).subspan(above.size())) {
        if (is_comment(row) || std::ranges::count(repeatable, row.cells, &Row::cells) > 0) continue;
        if (row.cells.size() > table.columns.size())
            throw DataError(fmt::format("line {} has more cells than the header", row.line),
                            table.separator == ',' ? "with decimal commas, part the columns by semicolons" : "");
        if (table.separator == ' ' && row.cells.size() < table.columns.size())
            throw DataError(
                fmt::format("line {} has fewer cells than the header, and spaces cannot show which is missing",
                            row.line),
                "write NA for a missing value");
        row.cells.resize(table.columns.size());
        table.rows.push_back(std::move(row));
    }
    put_the_key_first(table, key, kind, profile);
    if (table.zone.empty()) table.zone = zone_of_titles(above.first(header));
    return table;
}

} // namespace sim::csv
