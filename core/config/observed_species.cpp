#include "core/config/observed_species.hpp"

#include "core/base/text.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace sim {

std::string ObservedSpecies::name_among(const std::vector<std::string>& names, int species) const {
    const std::string& own = model_.species[species].name;
    if (const Entry given = entry_["columns"][own]) return given.text();
    if (std::ranges::count(names, own) > 0) return own;
    for (const std::string& name : names)
        if (lower_case(name) == lower_case(own) && std::ranges::count(model_.species, name, &Species::name) == 0)
            return name;
    return "";
}

void ObservedSpecies::find_species_by_rows(std::size_t substances, std::size_t values) {
    std::map<std::string, std::vector<std::size_t>> rows;
    for (std::size_t n = 0; n < table_.rows.size(); ++n) rows[table_.rows[n].cells[substances]].push_back(n);
    for (const auto& each : rows) other_substances.push_back(each.first);
    for (int s = 0; s < std::ssize(model_.species); ++s)
        for (std::string name;
             !(name = name_among(other_substances, s)).empty() && std::erase(other_substances, name) > 0;) {
            measured[s].values = values;
            std::ranges::copy(rows[name], std::back_inserter(measured[s].rows));
        }
}

void ObservedSpecies::find_species_by_columns() {
    std::vector<std::size_t> rows(table_.rows.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<std::string> names;
    for (const csv::Column& column : table_.columns) names.push_back(column.name);
    for (const bool is_exact : {true, false})
        for (int s = 0; s < std::ssize(model_.species); ++s) {
            const std::string name = is_exact ? name_among(names, s) : model_.species[s].name;
            if (measured.contains(s) || name.empty() || (!is_exact && entry_["columns"][name])) continue;
            if (const std::size_t column = lab_.take_column({name}); column > 0) measured[s] = {column, 0, 0, rows};
        }
}

ObservedSpecies::ObservedSpecies(const Entry& entry, LabTable& lab, const Model& model)
    : entry_(entry), model_(model), lab_(lab), table_(lab.table()) {
    const std::vector<std::string> of_values{"value", "result", "concentration", "result value"};
    const std::size_t substances =
        lab_.columns_named(of_values).empty()
            ? 0
            : lab_.take_column({"substance", "parameter", "analyte", "determinand", "species", "characteristic name"});
    if (substances > 0)
        find_species_by_rows(substances, lab_.take_column(of_values));
    else
        find_species_by_columns();
    const std::vector<std::string> others = substances > 0 ? other_substances : lab_.unused_headings();
    for (const Entry& given : entry_["columns"].members())
        if (!measured.contains(species_named(given.name(), given.name_origin(), model_)))
            given.origin().reject("names nothing in the table", suggest_or_list(given.text(), others));
    if (measured.empty())
        throw DataError(
            fmt::format("none of its {} ({}) has the name of a species", substances > 0 ? "substances" : "columns",
                        fmt::join(others, ", ")),
            fmt::format(R"(say what it calls a species: observations.columns.{} = "NAME")", model_.species[0].name));
}

void ObservedSpecies::add_companion(std::size_t column, std::size_t LabTable::Substance::* role) {
    const std::size_t first = measured.begin()->second.values;
    const bool has_one = std::ranges::all_of(measured, [&](const auto& each) { return each.second.values == first; });
    const bool is_units = role == &LabTable::Substance::units;
    std::set<std::size_t> owners;
    for (auto& [species, own] : measured)
        if (own.values + 1 == column || (!is_units && own.values == column + 1 && own.*role == 0)) {
            if (owners.empty()) own.*role = column;
            owners.insert(own.values);
        }
    for (auto& [species, own] : measured)
        if (has_one && (own.*role == 0 || !owners.empty())) own.*role = column;
    if (has_one ? measured.begin()->second.*role == column : owners.size() == 1) lab_.use(column);
    if (owners.size() > 1)
        throw DataError(
            fmt::format("the column '{}' may belong to either of its neighbours", table_.columns[column].heading),
            "write each limit in the cell of its value, like <0.01");
}

void ObservedSpecies::find_companions() {
    const std::vector<std::size_t> of_units = lab_.columns_named({"unit", "units", "uom", "result unit"});
    for (std::size_t n = 1; n < table_.columns.size(); ++n) {
        if (lab_.is_used(n)) continue;
        const std::string name = lower_case(table_.columns[n].name), time = lower_case(table_.columns[0].name);
        if (name.find("date") != std::string::npos && (name.starts_with("sampl") || name.starts_with("collect")) &&
            !time.starts_with("sampl"))
            throw DataError(fmt::format("both '{}' and '{}' may be the time of a sample", table_.columns[0].heading,
                                        table_.columns[n].heading),
                            "make the right one the first column, and remove the other");
        if (std::ranges::count(of_units, n) > 0)
            add_companion(n, &LabTable::Substance::units);
        else if (lab_.has_flags(n))
            add_companion(n, &LabTable::Substance::flags);
    }
}

} // namespace sim
