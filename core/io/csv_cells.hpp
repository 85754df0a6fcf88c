// Numbers and dates as spreadsheets spell them.
#pragma once

#include <optional>
#include <string_view>

namespace sim::csv {

/// `decimal` is '.' or ','. The other, a space or an apostrophe may part the thousands.
std::optional<double> number_in(std::string_view cell, char decimal);

/// With either mark.
inline bool is_number(std::string_view cell) { return number_in(cell, '.') || number_in(cell, ','); }

/// Empty, or a word for a missing value.
bool is_gap(std::string_view cell);

enum class DateOrder : unsigned char { day_first, month_first };

/// In seconds since 1970. The order counts only where day and month are numbers before the year.
std::optional<double> date_in(std::string_view cell, DateOrder order);

/// As in "29.10.2024", which only those write who put the day first.
bool is_dotted(std::string_view date);

/// Whether a date and time has an offset from UTC.
bool has_zone(std::string_view cell);

/// The seconds of "13:30" or "1:30:00 PM".
std::optional<double> clock_in(std::string_view cell);

} // namespace sim::csv
