// Finds where a table of observations has the values of each species. Its functions throw DataError.
#pragma once

#include "core/config/document.hpp"
#include "core/io/lab_table.hpp"
#include "core/model/model.hpp"

namespace sim {

class ObservedSpecies {
public:
    /// `entry` is [observations].
    ObservedSpecies(const Entry& entry, LabTable& lab, const Model& model);

    std::map<int, LabTable::Substance> measured; ///< by species
    std::vector<std::string> other_substances;   ///< of a table with a row for each value

    /// Looks among the columns that are still unused for those of units and of flags.
    void find_companions();

private:
    /// Returns a name that the table has for a species. Its very name comes before one in another case, as CO differs
    /// from Co.
    std::string name_among(const std::vector<std::string>& names, int species) const;
    /// Reads a table that has a row for each value.
    void find_species_by_rows(std::size_t substances, std::size_t values);
    void find_species_by_columns();
    /// Such a column belongs to the one column of values or, where there are several, to the one beside it.
    void add_companion(std::size_t column, std::size_t LabTable::Substance::* role);

    const Entry& entry_;
    const Model& model_;
    LabTable& lab_;
    const csv::Table& table_;
};

} // namespace sim
