#include "core/io/csv_values.hpp"

#include "core/base/text.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_zones.hpp"
#include "core/io/gaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

namespace sim::csv {
namespace {

/// Clock times that turn back have passed midnight, and nothing tells how often.
std::vector<double> clock_times_of(const Table& table) {
    constexpr double day = 86400;
    std::vector<double> seconds;
    for (const Row& row : table.rows) {
        const std::optional<double> clock = clock_in(row.cells[0]);
        if (!clock) refuse_cell(row, 0, "is not a time like those above it");
        seconds.push_back(*clock);
    }
    const auto falls = std::ranges::adjacent_find(seconds, std::greater());
    const bool counts_down = std::ranges::adjacent_find(seconds, [](double a, double b) {
                                 return a < b || a - b >= day / 2;
                             }) == seconds.end();
    if (falls != seconds.end() && !counts_down && std::ranges::max(seconds) <= day)
        refuse_cell(table.rows[static_cast<std::size_t>(falls - seconds.begin()) + 1], 0,
                    "is earlier than the time above it, as if the rows ran past midnight",
                    "add a column with the date, or count the hours on: 23:00, 24:00, 25:00");
    return seconds;
}

/// Each order is followed up to the first row that it cannot read.
std::vector<double> dates_of(const Table& table, const std::string& order) {
    const auto read = [&](DateOrder way) {
        std::vector<double> dates;
        for (const Row& row : table.rows) {
            const std::optional<double> date = date_in(without_zone_name(row.cells[0]).first, way);
            if (!date) break;
            dates.push_back(*date);
        }
        return dates;
    };
    std::vector<double> dates = read(order == "mdy" ? DateOrder::month_first : DateOrder::day_first);
    const bool has_the_year_first = std::ranges::all_of(
        table.rows, [](const Row& row) { return row.cells[0].find_first_not_of("0123456789") >= 4; });
    if (order.empty() && !has_the_year_first && !is_dotted(table.rows[0].cells[0])) {
        std::vector<double> other = read(DateOrder::month_first);
        if (other.size() == table.rows.size() && dates.size() == other.size() && dates != other)
            refuse_cell(table.rows[static_cast<std::size_t>(std::ranges::mismatch(dates, other).in1 - dates.begin())],
                        0, "is ambiguous: it may have the day or the month first",
                        R"(say which: date_order = "dmy" or "mdy")");
        if (other.size() > dates.size()) dates = std::move(other);
    }
    if (dates.size() < table.rows.size())
        refuse_cell(table.rows[dates.size()], 0,
                    order.empty() ? "is not a date like those above it" : "is not a date in the order " + order,
                    "write it like 2024-10-29 06:00, and begin a row that holds no data with #");
    return dates;
}

/// That of a heading such as "date (mm.dd.yyyy)", or none.
std::string order_of(const Column& column) {
    static const std::regex pattern(R"((dd?|mm?|yy)[-/.](?:dd?|mm?)[-/.](?:yy|dd))");
    const std::string heading = lower_case(column.heading + " " + column.units).substr(0, 200);
    std::smatch parts;
    if (heading.find("yyyy") < heading.find("mm") || !std::regex_search(heading, parts, pattern)) return "";
    if (parts[1] == "yy") throw DataError("its dates begin with a year of two digits", "write the year in full");
    return parts[1].str().starts_with('d') ? "dmy" : "mdy";
}

/// A row's own zone holds before the key's, and that before the heading's.
std::vector<double> in_utc(const Table& table, const Dataset::Request& request, std::vector<double> dates) {
    const std::string& since = request.time_units.empty() ? table.columns[0].units : request.time_units;
    if (has_zone(since)) return dates;
    const std::string& usual = request.time_zone.empty() ? table.zone : request.time_zone;
    std::map<std::string_view, std::optional<double>> offsets{{"", 0}};
    const auto offset_of = [&](std::string_view zone) {
        if (!offsets.contains(zone)) offsets[zone] = zone_offset(zone);
        return offsets[zone];
    };
    for (std::size_t n = 0; n < dates.size(); ++n) {
        const auto [date, own] = without_zone_name(table.rows[n].cells[0]);
        if (has_zone(date)) continue;
        const std::string_view zone = own.empty() || (!offset_of(own) && !request.time_zone.empty()) ? usual : own;
        const std::optional<double> offset = offset_of(zone);
        if (!offset)
            throw DataError(fmt::format("its times are in '{}', whose offset from UTC is not known", zone),
                            R"(give it, as in time_zone = "UTC-6")", "time_zone");
        dates[n] -= *offset;
    }
    return dates;
}

} // namespace

std::vector<double> numbers_of(const Table& table, std::size_t column, const std::string& decimal,
                               Conversion conversion, std::span<const double> gaps) {
    const char mark =
        decimal.empty() ? table.decimal_mark(column, R"(say which mark is decimal: decimal = "." or ",")") : decimal[0];
    std::vector<double> values;
    for (const Row& row : table.rows) {
        const std::optional<double> value = number_in(row.cells[column], mark);
        if (!value && (column == 0 || !is_gap(row.cells[column])))
            refuse_cell(row, column, "is not a number",
                        number_in(row.cells[column], mark == '.' ? ',' : '.')
                            ? fmt::format("the decimal mark of this column is '{}'", mark)
                        : column == 0 ? "begin a row that holds no data with #"
                                      : "leave a missing value empty");
        values.push_back(value && std::ranges::count(gaps, *value) == 0 ? conversion(*value) : std::nan(""));
        if (std::isinf(values.back())) refuse_cell(row, column, "is too large");
    }
    return values;
}

void refuse_marks(const Table& table, std::size_t column, const std::vector<double>& values, double largest) {
    constexpr double far = 1.5;
    const auto is_suspect = [&](std::size_t n) {
        return std::abs(values[n]) > largest || is_spelt_like_a_mark(table.rows[n].cells[column], values[n]);
    };
    double least = 0, most = 0;
    for (std::size_t n = 0; n < values.size(); ++n)
        if (!is_suspect(n)) {
            least = std::fmin(least, values[n]);
            most = std::fmax(most, values[n]);
        }
    for (std::size_t n = 0; n < values.size(); ++n)
        if (is_suspect(n) && (values[n] < far * least || values[n] > far * most))
            refuse_cell(table.rows[n], column, "looks like a mark for a gap",
                        fmt::format("if it is one, say gap = {:.10g}; if it is a value, say gap = []", values[n]));
}

std::string units_of(const Column& column, Dimension dimension) {
    if (!column.units.empty() || column.name.size() < 2) return column.units;
    const std::optional<Unit> unit = Unit::parse(lower_case(column.name));
    return unit && unit->conversion_to(Unit::si(dimension)) ? lower_case(column.name) : "";
}

std::vector<double> times_of(const Table& table, const Dataset::Request& request, Dataset& data) {
    const std::string& example = table.rows[0].cells[0];
    std::string unit = request.time_units.empty() ? units_of(table.columns[0], {0, 1}) : request.time_units;
    const bool is_packed_date = (unit.empty() || lower_case(unit).starts_with("yyyymmdd")) && example.size() >= 8 &&
                                (example.starts_with("19") || example.starts_with("20")) && date_in(example, {});
    if (is_number(example) && !is_packed_date) {
        data.lacks_time_units = unit.empty();
        if (data.lacks_time_units)
            data.warnings.emplace_back(
                "has times with no units, which count as seconds; give them with the key `time_units`");
        settle_times(data, numbers_of(table, 0, request.decimal), unit.empty() ? "s" : unit, Calendar::mixed, false);
        return data.dated ? in_utc(table, request, data.times) : data.times;
    }
    if (clock_in(example)) return clock_times_of(table);
    data.dated = true;
    return in_utc(table, request,
                  dates_of(table, request.date_order.empty() ? order_of(table.columns[0]) : request.date_order));
}

} // namespace sim::csv
