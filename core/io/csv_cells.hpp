// Numbers and dates as spreadsheets spell them.
#pragma once

#include <optional>
#include <string_view>

namespace sim::csv {

/// Parses a number whose `decimal` mark is '.' or ','. The other mark, a space or an apostrophe may separate the
/// thousands.
std::optional<double> number_in(std::string_view cell, char decimal);

/// Whether a cell is a number with either decimal mark.
inline bool is_number(std::string_view cell) { return number_in(cell, '.') || number_in(cell, ','); }

/// Returns the limit of detection in a cell such as "<0.01", and any other cell as it is.
std::string_view without_a_less_than(std::string_view cell);

/// Whether a cell is empty, or a word for a missing value.
bool is_gap(std::string_view cell);

enum class DateOrder : unsigned char { day_first, month_first };

/// Parses a date into seconds since 1970. `order` matters only if the day and the month are numbers before the year.
std::optional<double> date_in(std::string_view cell, DateOrder order);

/// Whether a date has dots, as in "29.10.2024". Such dates always have the day first.
bool is_dotted(std::string_view date);

/// Whether a date and time has an offset from UTC.
bool has_zone(std::string_view cell);

/// The seconds of "13:30" or "1:30:00 PM".
std::optional<double> clock_in(std::string_view cell);

} // namespace sim::csv
