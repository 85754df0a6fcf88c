#include "core/io/csv_cells.hpp"

#include "core/base/dates.hpp"
#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace sim::csv {
namespace {

constexpr std::size_t longest_cell = 64;

/// In lower case, with plain spaces and signs.
std::string plain(std::string_view cell) {
    std::string text = lower_case(cell);
    for (const auto& [fancy, simple] : {std::pair<std::string_view, char>{"\u00a0", ' '},
                                        {"\u202f", ' '},
                                        {"\u2009", ' '},
                                        {"\u2019", '\''},
                                        {"\u2212", '-'}})
        for (std::size_t at = 0; (at = text.find(fancy, at)) != std::string::npos;)
            text.replace(at, fancy.size(), 1, simple);
    return std::string(trimmed(text));
}

/// 0 where it is none.
int month_named(std::string_view word) {
    constexpr std::string_view months[] = {"january", "february", "march",     "april",   "may",      "june",
                                           "july",    "august",   "september", "october", "november", "december"};
    const auto* found = std::ranges::find_if(months, [&](std::string_view month) { return month.starts_with(word); });
    return found == std::end(months) ? 0 : static_cast<int>(found - months) + 1;
}

/// `rest` is what follows the day: perhaps a time, and perhaps a zone after that.
std::optional<double> moment(const std::string& year, int month, const std::string& day, const std::string& rest) {
    static const std::regex with_clock(R"((?:t|,? +)(\d\d?(?::[\d:.]+)? *[ap]\.?m\.?)(.*))");
    const int given = std::stoi(year), full = year.size() > 2 ? given : given + (given < 69 ? 2000 : 1900);
    const std::string date = fmt::format("{}-{}-{}", full, month, day);
    std::smatch parts;
    if (!std::regex_match(rest, parts, with_clock))
        return parse_date(date + rest.substr(rest.starts_with(',') ? 1 : 0));
    const std::optional<double> midnight = parse_date(date + " 0:00" + parts[2].str()),
                                clock = clock_in(parts[1].str());
    return midnight && clock ? std::optional(*midnight + *clock) : std::nullopt;
}

} // namespace

std::optional<double> number_in(std::string_view cell, char decimal) {
    if (cell.size() > longest_cell) return std::nullopt;
    std::string text = plain(cell);
    if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
    const char grouping[] = {decimal == '.' ? ',' : '.', ' ', '\'', '\0'};
    if (text.find_first_of(grouping) != std::string::npos) {
        static const std::regex grouped(R"(-?[1-9]\d?\d?([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?)");
        std::smatch parts;
        if (!std::regex_match(text, parts, grouped) || parts[1] == decimal) return std::nullopt;
        std::erase(text, parts[1].str()[0]);
        if (text.find(grouping[0]) != std::string::npos) return std::nullopt;
    }
    std::ranges::replace(text, ',', '.');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() && std::isfinite(value) ? std::optional(value)
                                                                                            : std::nullopt;
}

std::string_view without_a_less_than(std::string_view cell) {
    for (const std::string_view sign : {"<=", "<", "\u2264"})
        if (cell.starts_with(sign) && is_number(cell.substr(sign.size()))) return trimmed(cell.substr(sign.size()));
    return cell;
}

bool is_gap(std::string_view cell) {
    constexpr std::string_view words[] = {
        "", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "---", ".", "?", "***", "m", "mm", "missing",
        "#value!", "#div/0!",
        // The USGS's reasons: ice, equipment, season, discontinued, backwater, maintenance and rating.
        "ice", "eqp", "ssn", "dis", "bkw", "mnt", "rat"};
    return cell.size() <= longest_cell && std::ranges::count(words, plain(cell)) > 0;
}

std::optional<double> clock_in(std::string_view cell) {
    static const std::regex clock(R"((\d{1,6})(?::([0-5]\d)(?::([0-5]\d(?:\.\d*)?))?)? *(?:([ap])\.?m\.?)?)");
    const std::string text = cell.size() <= longest_cell ? plain(cell) : "";
    std::smatch parts;
    if (!std::regex_match(text, parts, clock) || !(parts[2].matched || parts[4].matched)) return std::nullopt;
    const auto part = [&](std::size_t n) { return parts[n].matched ? std::stod(parts[n].str()) : 0.0; };
    if (parts[4].matched && part(1) > 12) return std::nullopt;
    const double hour = parts[4].matched ? std::fmod(part(1), 12) + (parts[4] == "p" ? 12 : 0) : part(1);
    return 3600 * hour + 60 * part(2) + part(3);
}

bool is_dotted(std::string_view date) {
    const std::size_t mark = date.find_first_not_of("0123456789");
    return mark <= 2 && date[mark] == '.';
}

bool has_zone(std::string_view cell) {
    static const std::regex zone(R"(:\d\d[\d.]* *(?:[ap]\.?m\.?)? *(?:z|utc|gmt|[+-]))");
    return std::regex_search(plain(cell.substr(0, longest_cell)), zone);
}

std::optional<double> date_in(std::string_view cell, DateOrder order) {
    static const std::string weekday = R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?)", rest = "((?:[ ,tz].*)?)";
    static const std::string day = R"((\d\d?)(?:st|nd|rd|th|\.)?)", month = R"(([a-z]{3,9})\.?)",
                             year = R"((\d{4}|\d\d))";
    static const std::regex year_first(R"((\d{4})([-/.]?)(\d\d?)\2(\d\d?))" + rest), whole_month(R"((\d{4})-(\d\d))"),
        year_last(weekday + R"((\d\d?)([-/.]) ?(\d\d?)\2 ?)" + year + rest),
        day_and_word(weekday + day + "[- /]?" + month + ",?[- /]?" + year + rest),
        word_and_day(weekday + month + "[- /]" + day + "(?:, ?|[- /])" + year + rest);
    const std::string text = cell.size() <= longest_cell ? plain(cell) : "";
    std::smatch parts;
    const auto matches = [&](const std::regex& pattern) { return std::regex_match(text, parts, pattern); };
    const auto number = [&](std::size_t n) { return std::stoi(parts[n].str()); };

    static const std::regex packed(R"((\d{4})(\d\d)(\d\d)(\d\d)(\d\d)?(\d\d)?)");
    if (matches(packed))
        return moment(parts[1], number(2), parts[3],
                      fmt::format(" {}:{:0>2}:{:0>2}", parts[4].str(), parts[5].str(), parts[6].str()));
    if (matches(year_first)) {
        if (parts.length(2) == 0 && parts.length(3) + parts.length(4) < 4) return std::nullopt;
        if (const std::optional<double> exact = parse_date(text)) return exact;
        return moment(parts[1], number(3), parts[4], parts[5]);
    }
    if (matches(whole_month)) return moment(parts[1], number(2), "1", "");
    if (matches(year_last)) {
        const bool day_first = order == DateOrder::day_first;
        return moment(parts[4], number(day_first ? 3 : 1), parts[day_first ? 1 : 3], parts[5]);
    }
    if (matches(day_and_word)) return moment(parts[3], month_named(parts[2].str()), parts[1], parts[4]);
    if (matches(word_and_day)) return moment(parts[3], month_named(parts[1].str()), parts[2], parts[4]);
    return std::nullopt;
}

} // namespace sim::csv
