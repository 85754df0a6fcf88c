#include "core/config/dates.hpp"

#include "core/text.hpp"

#include <date/date.h>
#include <date/julian.h>
#include <fmt/format.h>

#include <cmath>
#include <regex>

namespace sim {
namespace {

constexpr int seconds_per_day = 86400;

constexpr int first_year = 1970;
constexpr date::sys_days julian_start = julian::year(first_year) / 1 / 1;

bool has_equal_years(Calendar calendar) { return calendar >= Calendar::no_leap; }

/// In a calendar of equal years. The 13th month begins the next.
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
                                          {"360_day", twelve_thirties}})
        if (name == known) return calendar;
    return std::nullopt;
}

std::optional<double> real_date(double seconds, Calendar calendar) {
    if (calendar <= Calendar::mixed) return seconds;
    const double days = std::floor(seconds / seconds_per_day);
    std::optional<int> real;
    if (has_equal_years(calendar)) {
        const double years = std::floor(days / days_before(13, calendar));
        const auto within = static_cast<int>(days - years * days_before(13, calendar));
        unsigned month = 1;
        while (days_before(month + 1, calendar) <= within) ++month;
        real = day_of(first_year + static_cast<int>(years), month,
                      static_cast<unsigned>(within - days_before(month, calendar) + 1), Calendar::gregorian);
    } else {
        const julian::year_month_day old(julian_start + date::days(static_cast<int>(days)));
        real = day_of(static_cast<int>(old.year()), static_cast<unsigned>(old.month()),
                      static_cast<unsigned>(old.day()), Calendar::gregorian);
    }
    return real ? std::optional(seconds + (*real - days) * seconds_per_day) : std::nullopt;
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
    if (parts[7] == " " && !parts[5].matched) return std::nullopt; // "0600" after a day is no offset
    const double offset = (parts[7] == "-" ? -1 : 1) * (3600 * part(8) + 60 * part(9));
    return static_cast<double>(*day) * seconds_per_day + clock - offset;
}

std::string date_text(double seconds) {
    constexpr double last_printable = 2.5e11; // about the year 9900
    if (!(std::abs(seconds) < last_printable)) return fmt::format("{:g} s after 1970", seconds);
    const date::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(std::llround(seconds * 1e6))};
    const auto whole = date::floor<std::chrono::seconds>(time);
    return time == whole ? date::format("%FT%T", whole) : date::format("%FT%T", time);
}

} // namespace sim
