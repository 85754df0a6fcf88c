// Finds the table in the text of a CSV file: its separator, its header and its rows.
#pragma once

#include <string>
#include <vector>

namespace sim::csv {

struct Row {
    int line = 0;
    std::vector<std::string> cells;
};

/// "Flow (m3/s)" and "flow [m3/s]" have a name and units.
struct Column {
    std::string heading, name, units;
};

/// Its first column is the time or the position, with a column of dates and one of clock times joined.
struct Table {
    char separator = ',';
    std::vector<Column> columns;
    std::vector<Row> rows; ///< each with a cell for each column

    /// By its heading or its name, in any letter case; or the only one, where none is named. Throws DataError.
    std::size_t column(const std::string& wanted) const;
};

/// Throws DataError.
Table read_table(std::string_view text);

} // namespace sim::csv
