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

std::optional<date::sys_days> day_of(int year, unsigned month, unsigned day, Calendar calendar) {
    const date::year_month_day gregorian{date::year(year), date::month(month), date::day(day)};
    if (calendar == Calendar::mixed && gregorian < date::year(1582) / 10 / 15) {
        const julian::year_month_day old{julian::year(year), julian::month(month), julian::day(day)};
        return old.ok() ? std::optional(date::sys_days(old)) : std::nullopt;
    }
    return gregorian.ok() ? std::optional(date::sys_days(gregorian)) : std::nullopt;
}

} // namespace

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
    const std::optional<date::sys_days> day =
        day_of(static_cast<int>(part(1)), static_cast<unsigned>(part(2)), static_cast<unsigned>(part(3)), calendar);
    const double clock = 3600 * part(4) + 60 * part(5) + part(6);
    if (!day || clock > seconds_per_day || part(5) >= 60 || part(6) >= 61 || part(8) >= 24) return std::nullopt;
    if (parts[7] == " " && !parts[5].matched) return std::nullopt; // "0600" after a day is no offset
    const double offset = (parts[7] == "-" ? -1 : 1) * (3600 * part(8) + 60 * part(9));
    return static_cast<double>(day->time_since_epoch().count()) * seconds_per_day + clock - offset;
}

std::string date_text(double seconds) {
    constexpr double last_printable = 2.5e11; // about the year 9900
    if (!(std::abs(seconds) < last_printable)) return fmt::format("{:g} s after 1970", seconds);
    const date::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(std::llround(seconds * 1e6))};
    const auto whole = date::floor<std::chrono::seconds>(time);
    return time == whole ? date::format("%FT%T", whole) : date::format("%FT%T", time);
}

} // namespace sim
