// Reads whole columns of a table as numbers or times. These throw DataError.
#pragma once

#include "core/io/csv_table.hpp"
#include "core/io/dataset.hpp"

#include <span>

namespace sim::csv {

/// A gap, and any of the numbers `gaps`, becomes NaN. `decimal` is empty unless a key gives the mark.
std::vector<double> numbers_of(const Table& table, std::size_t column, const std::string& decimal,
                               Conversion conversion = {}, std::span<const double> gaps = {});

/// Refuses a number that is spelt like a mark for a gap or exceeds `largest`, and lies far from all the others.
void refuse_marks(const Table& table, std::size_t column, const std::vector<double>& values, double largest);

/// Returns the units of the heading, or the heading itself where that is a unit of this kind, as "hours" is.
std::string units_of(const Column& column, Dimension dimension);

/// Returns the time of each row in seconds. It notes in `data` whether they are dates, and whether they lack units.
std::vector<double> times_of(const Table& table, const Dataset::Request& request, Dataset& data);

} // namespace sim::csv
