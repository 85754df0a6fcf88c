// Finds where and when each row of a table of observations was measured. Its functions throw DataError.
#pragma once

#include "core/config/values.hpp"
#include "core/io/lab_table.hpp"

#include <set>

namespace sim {

class ObservedSites {
public:
    ObservedSites(LabTable& lab, std::shared_ptr<const SourceFile> file, Model& model, Values& values);

    double time_of(std::size_t row) const;
    /// Returns its number in `Model::sites`, to which a new place is added.
    int site_of(std::size_t row);
    /// Makes probes of the places that are given by coordinates, if they are few enough to be plotted.
    void add_probes();

private:
    void add_coordinate(const std::string& name, std::size_t column);
    Origin origin_of(std::size_t row) const;
    /// Returns the probe that a row names, or the only one if the table gives no places.
    const Probe* probe_of(std::size_t row) const;
    bool has_levels() const;
    /// A place by coordinates is read as it would be in a config.
    Probe place_of(std::size_t row, const std::vector<std::string>& assignments) const;
    void refuse_another_place(std::size_t row, const Probe& probe, std::vector<std::string> across) const;
    /// Returns the coordinates that a row gives, and takes from its probe those that a cast or a well leaves out.
    std::vector<std::string> assignments_of(std::size_t row, const Probe* probe);

    std::shared_ptr<const SourceFile> file_;
    Model& model_;
    Values& values_;
    const LabTable& lab_;
    const csv::Table& table_;
    std::size_t names_ = 0; ///< the column that names the places
    std::map<std::string, std::vector<double>> coordinates_;
    std::map<std::vector<std::string>, int> sites_;
    std::set<std::pair<const Probe*, std::vector<std::string>>> compared_; ///< probes, and where rows place them
};

} // namespace sim
