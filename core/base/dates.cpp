#include "core/base/dates.hpp"

#include "core/base/text.hpp"

#include <date/date.h>
#include <date/julian.h>
#include <fmt/format.h>
#include <sim/format.hpp>

#include <cmath>
#include <regex>

namespace sim {
namespace {

constexpr int seconds_per_day = 86400;

constexpr int first_year = 1970;
constexpr date::sys_days julian_start = julian::year(first_year) / 1 / 1;

bool has_equal_years(Calendar calendar) { return calendar >= Calendar::no_leap; }

/// Returns the days of the year before a month, in a calendar whose years are all equal. Month 13 gives the whole year.
int days_before(unsigned month, Calendar calendar) {
    if (calendar == Calendar::twelve_thirties) return 30 * (static_cast<int>(month) - 1);
    const date::year_month january = date::year(calendar == Calendar::all_leap ? 2000 : 2001) / 1;
    return (date::sys_days((january + date::months(month - 1)) / 1) - date::sys_days(january / 1)).count();
}

std::optional<int> day_of(int year, unsigned month, unsigned day, Calendar calendar) {
    if (has_equal_years(calendar)) {
        if (month < 1 || month > 12 || day < 1) return std::nullopt;
        const int within = days_before(month, calendar) + static_cast<int>(day) - 1;
        if (within >= days_before(month + 1, calendar)) return std::nullopt;
        return (year - first_year) * days_before(13, calendar) + within;
    }
    const date::year_month_day gregorian{date::year(year), date::month(month), date::day(day)};
    if (calendar == Calendar::julian || (calendar == Calendar::mixed && gregorian < date::year(1582) / 10 / 15)) {
        const julian::year_month_day old{julian::year(year), julian::month(month), julian::day(day)};
        if (!old.ok()) return std::nullopt;
        return (date::sys_days(old) - (calendar == Calendar::julian ? julian_start : date::sys_days())).count();
    }
    return gregorian.ok() ? std::optional(date::sys_days(gregorian).time_since_epoch().count()) : std::nullopt;
}

/// Returns the month that contains a moment, counted from January of the year 0.
int month_holding(double seconds, Calendar calendar) {
    const double days = std::floor(seconds / seconds_per_day);
    if (has_equal_years(calendar)) {
        const double years = std::floor(days / days_before(13, calendar));
        unsigned month = 1;
        while (days_before(month + 1, calendar) <= days - years * days_before(13, calendar)) ++month;
        return 12 * (first_year + static_cast<int>(years)) + static_cast<int>(month) - 1;
    }
    const auto count = [](const auto& day) {
        return 12 * static_cast<int>(day.year()) + static_cast<int>(static_cast<unsigned>(day.month())) - 1;
    };
    const date::days since(static_cast<int>(days));
    if (calendar == Calendar::julian) return count(julian::year_month_day(julian_start + since));
    const date::sys_days day(since);
    const bool is_old = calendar == Calendar::mixed && day < date::sys_days(date::year(1582) / 10 / 15);
    return is_old ? count(julian::year_month_day(day)) : count(date::year_month_day(day));
}

double start_of(int month, Calendar calendar) {
    const int within = (month % 12 + 12) % 12;
    return 1.0 * seconds_per_day *
           day_of((month - within) / 12, static_cast<unsigned>(within) + 1, 1, calendar).value_or(0);
}

double length_of(int month, Calendar calendar) { return start_of(month + 1, calendar) - start_of(month, calendar); }

} // namespace

std::optional<Calendar> calendar_named(std::string_view name) {
    using enum Calendar;
    for (const auto& [known, calendar] : {std::pair{"", mixed},
                                          {"standard", mixed},
                                          {"gregorian", mixed},
                                          {"proleptic_gregorian", gregorian},
                                          {"julian", julian},
                                          {"noleap", no_leap},
                                          {"no_leap", no_leap},
                                          {"365_day", no_leap},
                                          {"all_leap", all_leap},
                                          {"366_day", all_leap},
                                          {"360", twelve_thirties},
                                          {"360d", twelve_thirties},
                                          {"365", no_leap},
                                          {"366", all_leap},
                                          {"360_day", twelve_thirties}})
        if (name == known) return calendar;
    return std::nullopt;
}

double real_date(double seconds, Calendar calendar) {
    if (calendar <= Calendar::mixed) return seconds;
    const int month = month_holding(seconds, calendar);
    const double last_day = length_of(month, Calendar::gregorian) - seconds_per_day,
                 rest = length_of(month, calendar) - last_day;
    double within = seconds - start_of(month, calendar);
    if (within > last_day && rest > seconds_per_day)
        within = last_day + std::round((within - last_day) * seconds_per_day / rest);
    return start_of(month, Calendar::gregorian) + within;
}

double months_later(double seconds, double months, Calendar calendar) {
    const int first = month_holding(seconds, calendar), month = first + static_cast<int>(std::floor(months));
    const double within = std::min(seconds - start_of(first, calendar), length_of(month, calendar) - 1);
    return start_of(month, calendar) + within + std::round((months - std::floor(months)) * length_of(month, calendar));
}

std::optional<double> parse_date(std::string_view text, Calendar calendar) {
    constexpr std::size_t longest = 64;
    static const std::string zone = R"( *(?:z|utc|gmt)? *(?:([-+]| )(\d\d?):?(\d\d)?)?)";
    static const std::regex spaced(
        R"((\d{1,4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:t| +)(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d*)?))?)?)?)" + zone);
    static const std::regex packed(R"((\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)?(\d\d(?:\.\d*)?)?)" + zone);
    if (text.size() > longest) return std::nullopt;
    const std::string tidy = lower_case(trimmed(text));
    std::smatch parts;
    if (!std::regex_match(tidy, parts, spaced) && !std::regex_match(tidy, parts, packed)) return std::nullopt;

    const auto part = [&](std::size_t n) { return parts[n].matched ? std::stod(parts[n].str()) : 0.0; };
    const std::optional<int> day =
        day_of(static_cast<int>(part(1)), static_cast<unsigned>(part(2)), static_cast<unsigned>(part(3)), calendar);
    const double clock = 3600 * part(4) + 60 * part(5) + part(6);
    if (!day || clock > seconds_per_day || part(5) >= 60 || part(6) >= 61 || part(8) >= 24) return std::nullopt;
    if (parts[7] == " " && !parts[5].matched) return std::nullopt; // "0600" right after a day is not an offset
    const double offset = (parts[7] == "-" ? -1 : 1) * (3600 * part(8) + 60 * part(9));
    return static_cast<double>(*day) * seconds_per_day + clock - offset;
}

std::string instant_text(double seconds, std::optional<double> epoch) {
    return epoch ? date_text(std::round(*epoch + seconds)) + "Z" : fmt::format("{:.6g}", seconds);
}

std::string date_text(double seconds) {
    constexpr double last_printable = 2.5e11; // about the year 9900
    if (!(std::abs(seconds) < last_printable)) return fmt::format("{:g} s after 1970", seconds);
    const date::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(std::llround(seconds * 1e6))};
    const auto whole = date::floor<std::chrono::seconds>(time);
    return time == whole ? date::format("%FT%T", whole) : date::format("%FT%T", time);
}

} // namespace sim
