// Reads [observations]: which column of its table holds which species, and where each row was measured.
#include "core/base/text.hpp"
#include "core/config/places.hpp"
#include "core/config/readers.hpp"
#include "core/io/csv_dataset.hpp"
#include "core/io/lab_table.hpp"
#include "core/model/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

#include <algorithm>
#include <numeric>
#include <regex>
#include <set>

namespace sim {
namespace {

constexpr std::size_t most_observations = 1'000'000, most_sites = 20'000;
/// So many places that are given by their coordinates become probes, which can be plotted.
constexpr std::size_t most_new_probes = 12;

constexpr std::array<std::string_view, 3> vertical_names{"z", "depth", "height"};

class ObservationReader {
public:
    ObservationReader(const Entry& entry, std::shared_ptr<const SourceFile> file, Model& model, Values& values)
        : entry_(entry), file_(std::move(file)), model_(model), values_(values),
          lab_(file_->text, spelling_of_a_table(entry)), table_(lab_.table()), is_used_(table_.columns.size()) {}

    void read() {
        if (table_.rows.size() > most_observations) throw DataError("it has more than a million rows", "");
        if (lab_.is_dated() && !model_.timing.epoch)
            throw DataError("it has dates, so time.start must be a date-time", "");
        find_species();
        find_places();
        find_companions();
        for (const auto& [species, substance] : measured_) add_observations(species, substance);
        std::ranges::stable_sort(model_.observations, {},
                                 [](const Observation& each) { return std::pair(each.species, each.time); });
        add_probes();
        warn_of_what_is_left_out();
    }

private:
    /// Returns the one column that has such a name, or 0.
    std::size_t take_column(const std::vector<std::string>& names) {
        std::vector<std::size_t> found = lab_.columns_named(names);
        std::erase_if(found, [&](std::size_t n) { return is_used_[n]; });
        if (found.size() > 1)
            throw DataError(fmt::format("both '{}' and '{}' may be its column for {}", table_.columns[found[0]].heading,
                                        table_.columns[found[1]].heading, names[0]),
                            "rename one of them");
        if (found.empty()) return 0;
        is_used_[found[0]] = true;
        return found[0];
    }

    std::vector<std::string> unused_headings() const {
        std::vector<std::string> headings;
        for (std::size_t n = 1; n < table_.columns.size(); ++n)
            if (!is_used_[n] && !table_.columns[n].heading.empty()) headings.push_back(table_.columns[n].heading);
        return headings;
    }

    /// Returns a name that the table has for a species. Its very name comes before one in another case, as CO differs
    /// from Co.
    std::string name_among(const std::vector<std::string>& names, int species) const {
        const std::string& own = model_.species[species].name;
        if (const Entry given = entry_["columns"][own]) return given.text();
        if (std::ranges::count(names, own) > 0) return own;
        for (const std::string& name : names)
            if (lower_case(name) == lower_case(own) && std::ranges::count(model_.species, name, &Species::name) == 0)
                return name;
        return "";
    }

    /// Reads a table that has a row for each value.
    void find_species_by_rows(std::size_t substances, std::size_t values) {
        std::map<std::string, std::vector<std::size_t>> rows;
        for (std::size_t n = 0; n < table_.rows.size(); ++n) rows[table_.rows[n].cells[substances]].push_back(n);
        for (const auto& each : rows) other_substances_.push_back(each.first);
        for (int s = 0; s < std::ssize(model_.species); ++s)
            for (std::string name;
                 !(name = name_among(other_substances_, s)).empty() && std::erase(other_substances_, name) > 0;) {
                measured_[s].values = values;
                std::ranges::copy(rows[name], std::back_inserter(measured_[s].rows));
            }
    }

    void find_species_by_columns() {
        std::vector<std::size_t> rows(table_.rows.size());
        std::iota(rows.begin(), rows.end(), 0);
        std::vector<std::string> names;
        for (const csv::Column& column : table_.columns) names.push_back(column.name);
        for (const bool is_exact : {true, false})
            for (int s = 0; s < std::ssize(model_.species); ++s) {
                const std::string name = is_exact ? name_among(names, s) : model_.species[s].name;
                if (measured_.contains(s) || name.empty() || (!is_exact && entry_["columns"][name])) continue;
                if (const std::size_t column = take_column({name}); column > 0) measured_[s] = {column, 0, 0, rows};
            }
    }

    void find_species() {
        const std::vector<std::string> of_values{"value", "result", "concentration", "result value"};
        const std::size_t substances =
            lab_.columns_named(of_values).empty()
                ? 0
                : take_column({"substance", "parameter", "analyte", "determinand", "species", "characteristic name"});
        if (substances > 0)
            find_species_by_rows(substances, take_column(of_values));
        else
            find_species_by_columns();
        const std::vector<std::string> others = substances > 0 ? other_substances_ : unused_headings();
        for (const Entry& given : entry_["columns"].members())
            if (!measured_.contains(species_named(given.name(), given.name_origin(), model_)))
                given.origin().reject("names nothing in the table", suggest_or_list(given.text(), others));
        if (measured_.empty())
            throw DataError(fmt::format("none of its {} ({}) has the name of a species",
                                        substances > 0 ? "substances" : "columns", fmt::join(others, ", ")),
                            fmt::format(R"(say what it calls a species: observations.columns.{} = "NAME")",
                                        model_.species[0].name));
    }

    /// Such a column belongs to the one column of values or, where there are several, to the one beside it.
    void add_companion(std::size_t column, std::size_t LabTable::Substance::* role) {
        const std::size_t first = measured_.begin()->second.values;
        const bool has_one =
            std::ranges::all_of(measured_, [&](const auto& each) { return each.second.values == first; });
        const bool is_units = role == &LabTable::Substance::units;
        std::set<std::size_t> owners;
        for (auto& [species, own] : measured_)
            if (own.values + 1 == column || (!is_units && own.values == column + 1 && own.*role == 0)) {
                if (owners.empty()) own.*role = column;
                owners.insert(own.values);
            }
        for (auto& [species, own] : measured_)
            if (has_one && (own.*role == 0 || !owners.empty())) own.*role = column;
        if (has_one ? measured_.begin()->second.*role == column : owners.size() == 1) is_used_[column] = true;
        if (owners.size() > 1)
            throw DataError(
                fmt::format("the column '{}' may belong to either of its neighbours", table_.columns[column].heading),
                "write each limit in the cell of its value, like <0.01");
    }

    void find_companions() {
        const std::vector<std::size_t> of_units = lab_.columns_named({"unit", "units", "uom", "result unit"});
        for (std::size_t n = 1; n < table_.columns.size(); ++n) {
            if (is_used_[n]) continue;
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

    void find_places() {
        const std::vector<std::vector<std::string>> names{
            {"x", "easting"},    {"y", "northing"},
            {"z", "elevation"},  {"lon", "longitude", "long"},
            {"lat", "latitude"}, {"depth", "sample depth", "sampling depth"},
            {"height"}};
        names_ = take_column({"probe", "station", "site", "location", "well", "station id", "site id", "well id"});
        for (const std::vector<std::string>& spellings : names)
            if (const std::size_t column = take_column(spellings); column > 0) add_coordinate(spellings[0], column);
        if (const Axis& only = model_.grid.axis(0); coordinates_.empty() && model_.grid.dimensions() == 1)
            if (const std::size_t column =
                    take_column({"distance", "distance downstream", "downstream distance", "chainage", "position"});
                column > 0)
                add_coordinate(only.name(), column);

        // A table may give more than the grid needs.
        const bool is_on_the_earth =
            model_.grid.spherical() || (model_.grid.projection && !model_.grid.projection->is_in_a_plane());
        if (coordinates_.contains("lon") && coordinates_.contains("x"))
            for (const char* name : is_on_the_earth ? std::array{"x", "y"} : std::array{"lon", "lat"})
                coordinates_.erase(name);
        for (const std::string_view name : vertical_names)
            if (model_.grid.vertical_axis() < 0) coordinates_.erase(std::string(name));
        if (names_ == 0 && coordinates_.empty() && model_.probes.size() != 1 &&
            model_.grid.domain().whole().count() > 1)
            throw DataError("it does not say where its values were measured",
                            "add a column `probe` with the names of [[probes]], or columns of coordinates");
    }

    void add_coordinate(const std::string& name, std::size_t column) {
        const bool in_degrees = name == "lon" || name == "lat";
        coordinates_[name] =
            lab_.numbers(column, in_degrees ? Conversion{} : LabTable::conversion_of(table_.columns[column], "m"));
        const std::string units = lower_case(table_.columns[column].units);
        if (in_degrees && std::regex_search(units, std::regex("(^|[^a-z]|deg)(w|s|west|south)$")))
            for (double& degrees : coordinates_[name]) degrees = -std::abs(degrees);
    }

    Origin origin_of(std::size_t row) const {
        return {.file = file_, .line = static_cast<unsigned>(table_.rows[row].line), .column = 1, .key = "this place"};
    }

    /// Returns the probe that a row names, or the only one if the table gives no places.
    const Probe* probe_of(std::size_t row) const {
        if (names_ == 0) return coordinates_.empty() && model_.probes.size() == 1 ? model_.probes.data() : nullptr;
        const std::string& name = table_.rows[row].cells[names_];
        auto found = std::ranges::find(model_.probes, name, &Probe::name);
        if (found == model_.probes.end())
            found = std::ranges::find(model_.probes, lower_case(name),
                                      [](const Probe& each) { return lower_case(each.name); });
        if (found != model_.probes.end()) return &*found;
        if (!coordinates_.empty()) return nullptr;
        std::vector<std::string> known;
        for (const Probe& probe : model_.probes) known.push_back(probe.name);
        csv::refuse_cell(table_.rows[row], names_, "is the name of no probe",
                         known.empty() ? "add it to [[probes]], or give its coordinates"
                                       : suggest_or_list(name, known));
    }

    bool has_levels() const {
        return std::ranges::any_of(vertical_names,
                                   [&](std::string_view name) { return coordinates_.contains(std::string(name)); });
    }

    /// A place by coordinates is read as it would be in a config.
    Probe place_of(std::size_t row, const std::vector<std::string>& assignments) const {
        if (assignments.empty()) return {"the cell", {model_.grid.centre({0, 0, 0}), origin_of(row)}};
        const std::string name = fmt::format("{}", fmt::join(assignments, ", "));
        const Document place(Options{.config = fmt::format("{}, line {}", file_->name, table_.rows[row].line),
                                     .text = fmt::format("place = {{ {} }}", name)});
        std::string station = names_ > 0 ? table_.rows[row].cells[names_] : "";
        if (!station.empty() && has_levels()) station += ", " + assignments.back();
        Probe site{station.empty() ? name : station,
                   read_location(place.root()["place"], model_.timing.start, model_, values_)};
        site.at.origin = origin_of(row);
        const auto same = std::ranges::find_if(
            model_.probes, [&](const Probe& probe) { return probe.at.point == site.at.point && !probe.at.track; });
        return same != model_.probes.end() ? *same : site;
    }

    void refuse_another_place(std::size_t row, const Probe& probe, std::vector<std::string> across) const {
        const Grid& grid = model_.grid;
        if (grid.vertical_axis() >= 0) across.emplace_back("depth = 0");
        const Point point = place_of(row, across).at.point;
        const auto cell = [&](int n, double at) {
            return grid.axis(n).cell_holding(grid.axis(n).in_own_terms(at)).value_or(-9);
        };
        for (int n = 0; n < grid.dimensions(); ++n)
            if (n != grid.vertical_axis() && std::abs(cell(n, point[n]) - cell(n, probe.at.point[n])) > 1)
                throw DataError(fmt::format("line {} places '{}' over a cell away from that probe",
                                            table_.rows[row].line, probe.name),
                                "mend one of the two, or remove the probe to use the table's coordinates");
    }

    /// Returns the coordinates that a row gives, and takes from its probe those that a cast or a well leaves out.
    std::vector<std::string> assignments_of(std::size_t row, const Probe* probe) {
        std::vector<std::string> across, vertical;
        for (const auto& [name, values] : coordinates_) {
            if (probe == nullptr && std::isnan(values[row]))
                throw DataError(fmt::format("line {} has no {}", table_.rows[row].line, name), "");
            if (std::isnan(values[row])) continue;
            (std::ranges::count(vertical_names, name) > 0 ? vertical : across)
                .push_back(fmt::format("{} = {}", name, values[row]));
        }
        if (probe != nullptr && vertical.empty()) {
            if (!across.empty() && !probe->at.track && compared_.emplace(probe, across).second)
                refuse_another_place(row, *probe, across);
            return {};
        }
        if (const Grid& grid = model_.grid; probe != nullptr && across.empty())
            for (int n = 0; n < grid.vertical_axis(); ++n) {
                const Location& at = probe->at;
                if ((grid.projection && grid.projection->is_in_a_plane()) ||
                    (at.track && at.track(lab_.times()[row] - epoch())[n] != at.point[n]))
                    throw DataError(fmt::format("line {} has a level of its own, below the probe '{}'",
                                                table_.rows[row].line, probe->name),
                                    "give its other coordinates too");
                across.push_back(fmt::format("{} = {}", grid.axis(n).name(), at.point[n]));
            }
        across.insert(across.end(), vertical.begin(), vertical.end());
        return across;
    }

    double epoch() const { return lab_.is_dated() ? *model_.timing.epoch : 0; }

    int site_of(std::size_t row) {
        const Probe* probe = probe_of(row);
        const std::vector<std::string> assignments = assignments_of(row, probe);
        if (!assignments.empty()) probe = nullptr;
        const auto [known, is_new] = sites_.try_emplace(probe != nullptr ? std::vector{probe->name} : assignments,
                                                        static_cast<int>(model_.sites.size()));
        if (is_new && model_.sites.size() == most_sites) throw DataError("it has more than 20,000 places", "");
        if (is_new) model_.sites.push_back(probe != nullptr ? *probe : place_of(row, assignments));
        return known->second;
    }

    /// A column that is only called sigma belongs to the species before it or, if it is the only one, to all of them.
    std::size_t column_of_sigma(int species, std::size_t column) {
        const std::string& name = table_.columns[column].name;
        if (const std::size_t own = take_column({name + " sigma", "sigma " + name}); own > 0) return own;
        const std::vector<std::size_t> plain = lab_.columns_named({"sigma"});
        for (const std::size_t each : plain) is_used_[each] = true;
        if (plain.size() != 1) return std::ranges::count(plain, column + 1) > 0 ? column + 1 : 0;
        for (const auto& [other, its] : measured_)
            if (table_.columns[plain[0]].units.empty() &&
                table_.columns[its.values].units != table_.columns[column].units)
                throw DataError(fmt::format("its one sigma cannot be that of both {} and {}, whose units differ",
                                            model_.species[species].name, model_.species[other].name),
                                fmt::format("head it \"{}_sigma\"", name));
        return plain[0];
    }

    void add_observations(int species, const LabTable::Substance& substance) {
        const std::string& units = model_.species[species].units;
        const std::vector<LabTable::Reading> readings = lab_.readings(substance, units);
        const std::size_t of_sigma = column_of_sigma(species, substance.values);
        const csv::Column& heading = table_.columns[of_sigma];
        const bool is_relative = heading.units == "%" && units != "%";
        const double scale = is_relative || of_sigma == 0 ? 0.01 : LabTable::conversion_of(heading, units).scale;
        const std::vector<double> sigmas = of_sigma > 0 ? lab_.numbers(of_sigma) : std::vector<double>();
        const bool has_sigmas = of_sigma > 0 && std::ranges::any_of(readings, [&](const auto& each) {
                                    return !std::isnan(sigmas[each.row]);
                                });
        for (const auto& [row, value, own_scale, is_a_limit] : readings) {
            Observation& own = model_.observations.emplace_back(Observation{.species = species,
                                                                            .site = site_of(row),
                                                                            .time = lab_.times()[row] - epoch(),
                                                                            .value = value,
                                                                            .is_a_limit = is_a_limit});
            if (!has_sigmas) continue;
            own.sigma = sigmas[row] * (heading.units.empty() ? own_scale : scale) * (is_relative ? std::abs(value) : 1);
            if (own.is_a_limit && !(own.sigma > 0)) own.sigma = std::abs(own.value) / 2;
            if (!(own.sigma > 0))
                throw DataError(fmt::format("line {} has no positive sigma for {}", table_.rows[row].line,
                                            model_.species[species].name),
                                "give one for every value, or for none");
        }
    }

    void add_probes() {
        std::vector<Probe> added;
        for (const Probe& site : model_.sites)
            if (std::ranges::count(model_.probes, site.name, &Probe::name) == 0) {
                if (added.size() == most_new_probes || std::ranges::count(added, site.name, &Probe::name) > 0) return;
                if (can_name_a_probe(site.name)) added.push_back(site);
            }
        std::ranges::copy(added, std::back_inserter(model_.probes));
    }

    void warn_of_what_is_left_out() const {
        const Timing& timing = model_.timing;
        const auto warn = [&](std::string_view severity, const std::string& text) {
            model_.warnings.push_back(fmt::format("{}: {} {}", severity, file_->name, text));
        };
        const auto outside = static_cast<std::size_t>(std::ranges::count_if(model_.observations, [&](const auto& each) {
            return !has_come(timing.start, each.time) || !has_come(each.time, timing.end);
        }));
        const std::string span =
            fmt::format("from {} to {}", timing.describe(timing.start), timing.describe(timing.end));
        if (outside == model_.observations.size())
            throw DataError(outside == 0 ? "it has no value" : "none of its values lies in the run, which goes " + span,
                            lab_.lacks_time_units() ? "head its times like `time (h)`" : "");
        if (outside > 0)
            warn("warning", fmt::format("has {} outside the run, which goes {}", counted(outside, "value"), span));
        if (lab_.lacks_time_units())
            warn("warning", "has times with no units, which count as seconds; head them like `time (h)`");
        if (!other_substances_.empty())
            warn("note", fmt::format("has substances that are not used: {}", fmt::join(other_substances_, ", ")));
        if (const std::vector<std::string> unused = unused_headings(); !unused.empty())
            warn("note", fmt::format("has columns that are not used: {}", fmt::join(unused, ", ")));
    }

    const Entry& entry_;
    std::shared_ptr<const SourceFile> file_;
    Model& model_;
    Values& values_;
    LabTable lab_;
    const csv::Table& table_;
    std::vector<bool> is_used_;                   ///< by column
    std::map<int, LabTable::Substance> measured_; ///< by species
    std::vector<std::string> other_substances_;
    std::set<std::pair<const Probe*, std::vector<std::string>>> compared_;
    std::size_t names_ = 0; ///< the column that names the places
    std::map<std::string, std::vector<double>> coordinates_;
    std::map<std::vector<std::string>, int> sites_;
};

} // namespace

void read_observations(const Entry& entry, Model& model, Values& values) {
    if (!entry) return;
    entry.check_keys("observations");
    if (std::ranges::count(model.species, "observations", &Species::name) +
            std::ranges::count(model.output.formulas, "observations", &OutputFormula::name) >
        0)
        entry.origin().reject("needs its name for a group of the output",
                              "rename the species or the formula 'observations'");
    const Entry file = entry.required("file");
    model.observations_file = model.config_file.parent_path() / file.text();
    const std::string name = model.observations_file.string();
    try {
        ObservationReader(entry, std::make_shared<SourceFile>(SourceFile{name, csv_text(name)}), model, values).read();
    } catch (const DataError& error) {
        file.origin().fail(fmt::format("cannot use the observations in {}: {}", name, error.what()), error.hint);
    }
}

} // namespace sim
