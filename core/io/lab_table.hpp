// A CSV file of measurements as a laboratory writes it: a row for each sample, and a column for each substance.
#pragma once

#include "core/io/csv_table.hpp"
#include "core/io/dataset.hpp"

namespace sim {

/// Its functions throw DataError.
class LabTable {
public:
    /// A column by rows, with NaN in the gaps.
    struct Readings {
        std::vector<double> values;
        std::vector<bool> are_limits; ///< where a cell such as <0.01 gives only the limit of detection
    };

    /// `request` has the keys that say how times and numbers are spelt.
    LabTable(std::string_view text, Dataset::Request request);

    /// The columns from 1 on are those that do not hold the time.
    const csv::Table& table() const { return table_; }
    const std::vector<double>& times() const { return times_; }
    bool is_dated() const { return is_dated_; }
    bool lacks_time_units() const { return lacks_time_units_; }

    /// Returns the columns that have one of some names, in any letter case and with any marks between the words.
    std::vector<std::size_t> columns_named(const std::vector<std::string>& names) const;
    /// Returns the conversion from the units in a heading. If either has none, the values stay as they are.
    static Conversion conversion_of(const csv::Column& column, const std::string& units);
    std::vector<double> numbers(std::size_t column, Conversion conversion = {}) const;
    Readings readings(std::size_t column, Conversion conversion);

private:
    Dataset::Request request_;
    csv::Table table_;
    std::vector<double> times_;
    bool is_dated_ = false, lacks_time_units_ = false;
};

} // namespace sim
