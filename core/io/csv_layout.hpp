// Finds the table in the text of a CSV file: its separator, its header, its rows and the columns that hold the time.
#pragma once

#include "core/io/csv_table.hpp"

namespace sim::csv {

/// `wanted` is the column that will be read, if that is known. In a `profile`, the first column of numbers is the
/// position. Throws DataError.
Table read_table(std::string_view text, const std::string& wanted = {}, bool profile = false);

} // namespace sim::csv
