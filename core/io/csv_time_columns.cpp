#include "core/io/csv_time_columns.hpp"

#include "core/base/dates.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_zones.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <regex>

namespace sim::csv {
namespace {

using Place = std::optional<std::size_t>;

template <class Test> Place find_column(const Table& table, Test holds, std::size_t from = 0) {
    for (std::size_t n = from; n < table.columns.size(); ++n)
        if (holds(n)) return n;
    return std::nullopt;
}

Place column_named(const Table& table, const char* pattern, std::size_t from = 0) {
    const std::regex names(pattern, std::regex::icase);
    return find_column(
        table,
        [&](std::size_t n) {
            return table.columns[n].name.size() < 30 && std::regex_match(table.columns[n].name, names);
        },
        from);
}

/// A column of that name that is not in units of something else, as a relative humidity headed HR (%) is.
Place part_named(const Table& table, const char* pattern, std::size_t from = 0) {
    for (Place found; (found = column_named(table, pattern, from)); from = *found + 1) {
        const std::string& units = table.columns[*found].units;
        const std::optional<Unit> unit = Unit::parse(units);
        if (!unit || unit->conversion_to(Unit::si(0, 1)) || units == "mm" || !zone_in(units).empty()) return found;
    }
    return std::nullopt;
}

/// Replaces some columns by one in front.
void join(Table& table, const std::vector<Place>& parts, const std::function<std::string(const Row&)>& joined) {
    std::vector<std::size_t> places;
    for (const Place& part : parts)
        if (part) places.push_back(*part);
    Column column = table.columns[places[0]];
    for (const std::size_t place : places)
        for (const std::string& text : {table.columns[place].heading, table.columns[place].units})
            if (table.zone.empty()) table.zone = zone_in(text);
    std::ranges::sort(places, std::greater());
    places.erase(std::ranges::unique(places).begin(), places.end());
    const auto replace = [&](auto& list, auto first) {
        for (const std::size_t place : places) list.erase(list.begin() + static_cast<std::ptrdiff_t>(place));
        list.insert(list.begin(), std::move(first));
    };
    for (Row& row : table.rows) replace(row.cells, joined(row));
    replace(table.columns, column);
}

/// To follow the time in a cell. A column headed tz_cd is the USGS's, whose zones are those of the United States.
std::string zone_of(const Table& table, const Row& row, Place column) {
    if (!column || row.cells[*column].empty()) return "";
    const std::string& zone = row.cells[*column];
    if (lower_case(table.columns[*column].name) == "tz_cd" && (zone == "CST" || zone == "AST"))
        return zone == "CST" ? " UTC-6" : " UTC-4";
    if (zone_offset(zone) || !is_number(zone)) return zone[0] == '+' || zone[0] == '-' ? " UTC" + zone : " " + zone;
    const double minutes = 60 * number_in(zone, zone.find(',') == std::string::npos ? '.' : ',').value_or(0);
    return fmt::format(" UTC{}{:02.0f}:{:02.0f}", minutes < 0 ? '-' : '+', std::floor(std::abs(minutes) / 60),
                       std::fmod(std::abs(minutes), 60));
}

/// The clock time of a row, from columns of hours, minutes and seconds, or from one of 0630 or 6:30.
struct ClockColumns {
    Place hour, minute, second, half; ///< the last has AM or PM
    bool is_packed = false;

    ClockColumns() = default;

    /// `last` is the last column of the date.
    ClockColumns(const Table& table, std::size_t last) {
        const Place named =
            part_named(table, R"((hh|hr|hour|hhmm|hrmn|hour_minute|time|zeit|uhrzeit|hora|heure)([ _]\w{3,5})?)");
        const Kind kind = named ? kind_of(table.rows[0].cells[*named]) : Kind::text;
        if (named != last && (kind == Kind::clock || kind == Kind::number)) hour = named;
        if (last + 1 < table.columns.size() && kind_of(table.rows[0].cells[last + 1]) == Kind::clock) hour = last + 1;
        if (!hour) return;
        half = column_named(table, "am.?pm");
        if (!is_number(table.rows[0].cells[*hour])) return;
        if (const Place next =
                part_named(table, column_named(table, "max") ? "mm|mn|mi|minute" : "mm|mn|mi|min|minute", *hour);
            next == *hour + 1)
            minute = next;
        if (const Place next = part_named(table, "ss|sec|second", *hour); minute && next == *minute + 1) second = next;
        is_packed =
            !minute && std::ranges::any_of(table.rows, [&](const Row& row) { return row.cells[*hour].size() > 2; });
    }

    std::string of(const Row& row) const { return hours_of(row) + (half ? " " + row.cells[*half] : ""); }

    std::string hours_of(const Row& row) const {
        if (!hour) return "";
        const std::string& own = row.cells[*hour];
        if (is_packed)
            return fmt::format(" {}:{}", fmt::format("{:0>4}", own).substr(0, 2), fmt::format("{:0>4}", own).substr(2));
        if (!is_number(own)) return " " + own;
        return fmt::format(" {}:{:0>2}:{:0>2}", own, minute ? row.cells[*minute] : "",
                           second ? row.cells[*second] : "");
    }
};

/// Returns whether the table has columns for the year and for the month or the day of the year.
bool join_parts_of_dates(Table& table, Place zone) {
    const Place year = column_named(table, "yy|yyyy|yr|year"),
                ordinal = column_named(table, "doy|jday|yday|day.of.year|julian.?day"),
                day = column_named(table, "dd|dy|da|day|day.of.(the.)?month");
    const Place month = ordinal && !day ? std::nullopt : column_named(table, "mm|mo|mon|month");
    if (!year || !(month || ordinal)) return false;
    const ClockColumns clock(table, std::max({year, month, day, ordinal}).value_or(0));
    join(table,
         {year, month, day, month ? std::nullopt : ordinal, clock.hour, clock.minute, clock.second, clock.half, zone},
         [&](const Row& row) {
             std::string full = row.cells[*year];
             if (full.size() == 2) full.insert(0, full < "69" ? "20" : "19");
             std::string date =
                 fmt::format("{}-{}-{}", full, month ? row.cells[*month] : "1", month && day ? row.cells[*day] : "1");
             if (const std::optional<double> first = month ? std::nullopt : parse_date(date); first && ordinal) {
                 const std::optional<double> number = number_in(row.cells[*ordinal], '.');
                 date = number && *number >= 1 && *number < 367 ? date_text(*first + 86400 * (*number - 1))
                                                                : row.cells[*ordinal];
                 if (clock.hour) date = date.substr(0, date.find('T'));
             }
             return date + clock.of(row) + zone_of(table, row, zone);
         });
    table.columns[0] = {"date", "date", ""};
    return true;
}

/// By its heading alone.
bool measures_time(const Column& column) {
    const std::optional<Unit> unit =
        Unit::parse(column.units.empty() && column.name.size() > 1 ? lower_case(column.name) : column.units);
    return names_a_time(column.name) || column.units.find(" since ") != std::string::npos ||
           (unit && unit->conversion_to(Unit::si(0, 1)));
}

/// As 20241029 or 2024102906, under a heading that speaks of dates.
bool holds_packed_dates(const Table& table, std::size_t column) {
    static const std::regex heading("dat|time|zeit|yyyymm", std::regex::icase), digits(R"((19|20)\d{6}(\d\d){0,3})");
    const auto& [text, name, units] = table.columns[column];
    const std::string& cell = table.rows[0].cells[column];
    return cell.size() <= 14 && std::regex_match(cell, digits) && date_in(cell, {}) &&
           std::regex_search(text.substr(0, 80), heading) && units.find(" since ") == std::string::npos &&
           !Unit::parse(units);
}

void drop_row_numbers(Table& table) {
    constexpr std::string_view headings[] = {"", "#", "id", "index", "no", "no.", "record", "row"};
    while (table.columns.size() > 2 && std::ranges::count(headings, lower_case(table.columns[1].heading)) > 0) {
        table.columns.erase(table.columns.begin() + 1);
        for (Row& row : table.rows) row.cells.erase(row.cells.begin() + 1);
    }
}

} // namespace

Kind kind_of(std::string_view cell) {
    if (cell.find_first_of("0123456789") == std::string_view::npos) return Kind::text;
    if (is_number(without_a_less_than(cell))) return Kind::number;
    if (clock_in(cell)) return Kind::clock;
    const std::string_view date = without_zone_name(cell).first;
    return date_in(date, DateOrder::day_first) || date_in(date, DateOrder::month_first) ? Kind::date : Kind::text;
}

bool names_a_time(const std::string& heading) {
    static const std::regex words(R"(#? ?(t|(elapsed |sample |local )?(time|date|zeit|datum|fecha|temps|tiempo).*))",
                                  std::regex::icase);
    return heading.size() < 80 && std::regex_match(heading, words);
}

void put_the_key_first(Table& table, std::size_t key, Kind kind, bool profile) {
    const auto has_kind = [&](std::size_t n, Kind wanted) { return kind_of(table.rows[0].cells[n]) == wanted; };
    const auto take = [&](std::size_t column) {
        join(table, {column}, [&](const Row& row) { return row.cells[column]; });
    };
    const Place numbers = find_column(table, [&](std::size_t n) { return has_kind(n, Kind::number); });
    const Place zone = column_named(table, "tz(_.*)?|(time)?[ _]?zone|utc[ _]?offset");
    const bool zones_differ =
        zone && (lower_case(table.columns[*zone].name) != "zone" || !zone_in(table.rows[0].cells[*zone]).empty());
    const Place own_zone = zones_differ ? zone : std::nullopt;
    const Place packed = find_column(table, [&](std::size_t n) { return holds_packed_dates(table, n); });
    // Of several columns of dates, one whose zone is known.
    const Place placed = find_column(table, [&](std::size_t n) {
        return has_kind(n, Kind::date) && zone_offset(zone_in(table.columns[n].heading));
    });
    if (placed && !zone_in(table.columns[key].heading).empty()) key = *placed;

    if (profile) {
        take(numbers.value_or(key));
    } else if (const std::size_t date = kind == Kind::date ? key : packed.value_or(key);
               (kind == Kind::date || packed) && !(numbers == 0 && date > 0 && names_a_time(table.columns[0].name))) {
        const bool has_a_clock = table.rows[0].cells[date].find(':') != std::string::npos ||
                                 (kind != Kind::date && table.rows[0].cells[date].size() > 8);
        const ClockColumns clock = has_a_clock ? ClockColumns() : ClockColumns(table, date);
        join(table, {date, clock.hour, clock.minute, clock.second, clock.half, own_zone}, [&](const Row& row) {
            return row.cells[date] + clock.of(row) + (has_zone(row.cells[date]) ? "" : zone_of(table, row, own_zone));
        });
    } else if (!join_parts_of_dates(table, own_zone)) {
        const auto is_time = [&](std::size_t n) {
            return kind_of(table.rows[0].cells[n]) != Kind::text && measures_time(table.columns[n]);
        };
        // A lone T that is not the first column is more likely a temperature.
        take(find_column(table, [&](std::size_t n) {
                 return is_time(n) && (n <= key || table.columns[n].name != "T");
             }).value_or(key));
    }
    drop_row_numbers(table);
}

} // namespace sim::csv
