// Dates, as seconds since the start of 1970 in UTC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sim {

enum class Calendar : unsigned char {
    gregorian, ///< for all time
    mixed,     ///< Julian before 15 October 1582, as CF's "standard" is
};

/// Reads year, month and day, then perhaps a time and an offset from UTC: ISO 8601 and the looser spellings of CF.
std::optional<double> parse_date(std::string_view text, Calendar calendar = Calendar::gregorian);

/// "2024-10-29T00:00:00", with a fraction where there is one.
std::string date_text(double seconds);

} // namespace sim
