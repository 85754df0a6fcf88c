// The rows, cells and columns of a CSV file.
#pragma once

#include <cstdint>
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

    bool is_named(const std::string& wanted, bool in_any_case) const;
};

/// Its first column is the time or the position, however many columns the file has for that.
struct Table {
    char separator = ',';
    std::vector<Column> columns;
    std::vector<Row> rows; ///< each with a cell for each column
    std::string zone;      ///< of the times, where a heading or a title names one

    /// By its heading or its name, in any letter case; or the only one, where none is named. Throws DataError.
    std::size_t column(const std::string& wanted) const;
    /// The first cell that can be read in just one way decides: in the column, or else anywhere. Throws DataError, with
    /// the hint, where that leaves a doubt.
    char decimal_mark(std::size_t column, const std::string& hint) const;
};

constexpr std::size_t all_rows = SIZE_MAX;

// These throw DataError.

[[noreturn]] void refuse_cell(const Row& row, std::size_t column, std::string_view predicate,
                              const std::string& hint = {});
/// Refuses what is not UTF-8, and leaves out a byte order mark.
std::string_view checked_text(std::string_view text);
/// The rows that are not empty, without the empty cells at their ends. A space as `separator` is any run of blanks.
std::vector<Row> split(std::string_view text, char separator, std::size_t most_rows = all_rows);
Column column_of(const std::string& heading);

} // namespace sim::csv
