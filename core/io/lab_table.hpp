// A CSV file of measurements as a laboratory writes it: a row for each sample with a column for each substance, or a
// row for each value with a column that names its substance.
#pragma once

#include "core/io/csv_table.hpp"
#include "core/io/dataset.hpp"

namespace sim {

/// Its functions throw DataError.
class LabTable {
public:
    /// Where the values of one substance stand. A column of 0 is absent.
    struct Substance {
        std::size_t values = 0;
        std::size_t units = 0, flags = 0; ///< with each value's own units, and with a mark such as <
        std::vector<std::size_t> rows;
    };

    struct Reading {
        std::size_t row;
        double value;
        double scale;    ///< of the conversion that it has had
        bool is_a_limit; ///< a cell such as <0.01 gives only the limit of detection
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
    /// Returns the one column that has such a name, or 0, and marks it as used.
    std::size_t take_column(const std::vector<std::string>& names);
    void use(std::size_t column) { is_used_[column] = true; }
    bool is_used(std::size_t column) const { return is_used_[column]; }
    std::vector<std::string> unused_headings() const;
    /// Returns the conversion from the units in a heading. If either has none, the values stay as they are.
    static Conversion conversion_of(const csv::Column& column, const std::string& units);
    std::vector<double> numbers(std::size_t column, Conversion conversion = {}) const;
    /// Leaves out the gaps.
    std::vector<Reading> readings(const Substance& substance, const std::string& units) const;
    /// Returns whether a column marks limits of detection, by a < or a U in a cell of its own.
    bool has_flags(std::size_t column) const;

private:
    Dataset::Request request_;
    csv::Table table_;
    std::vector<bool> is_used_; ///< by column
    std::vector<double> times_;
    bool is_dated_ = false, lacks_time_units_ = false;
};

} // namespace sim
