#include "core/config/observed_sites.hpp"

#include "core/base/text.hpp"
#include "core/config/places.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

namespace sim {
namespace {

constexpr std::size_t most_sites = 20'000, most_new_probes = 12;
constexpr std::array<std::string_view, 3> vertical_names{"z", "depth", "height"};

} // namespace

ObservedSites::ObservedSites(LabTable& lab, std::shared_ptr<const SourceFile> file, Model& model, Values& values)
    : file_(std::move(file)), model_(model), values_(values), lab_(lab), table_(lab.table()) {
    const std::vector<std::vector<std::string>> names{{"x", "easting"},    {"y", "northing"},
                                                      {"z", "elevation"},  {"lon", "longitude", "long"},
                                                      {"lat", "latitude"}, {"depth", "sample depth", "sampling depth"},
                                                      {"height"}};
    names_ = lab.take_column({"probe", "station", "site", "location", "well", "station id", "site id", "well id"});
    for (const std::vector<std::string>& spellings : names)
        if (const std::size_t column = lab.take_column(spellings); column > 0) add_coordinate(spellings[0], column);
    if (const Axis& only = model_.grid.axis(0); coordinates_.empty() && model_.grid.dimensions() == 1)
        if (const std::size_t column =
                lab.take_column({"distance", "distance downstream", "downstream distance", "chainage", "position"});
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
    if (names_ == 0 && coordinates_.empty() && model_.probes.size() != 1 && model_.grid.domain().whole().count() > 1)
        throw DataError("it does not say where its values were measured",
                        "add a column `probe` with the names of [[probes]], or columns of coordinates");
}

void ObservedSites::add_coordinate(const std::string& name, std::size_t column) {
    const bool in_degrees = name == "lon" || name == "lat";
    coordinates_[name] =
        lab_.numbers(column, in_degrees ? Conversion{} : LabTable::conversion_of(table_.columns[column], "m"));
    const std::string units = lower_case(table_.columns[column].units);
    if (in_degrees && std::regex_search(units, std::regex("(^|[^a-z]|deg)(w|s|west|south)$")))
        for (double& degrees : coordinates_[name]) degrees = -std::abs(degrees);
}

Origin ObservedSites::origin_of(std::size_t row) const {
    return {.file = file_, .line = static_cast<unsigned>(table_.rows[row].line), .column = 1, .key = "this place"};
}

const Probe* ObservedSites::probe_of(std::size_t row) const {
    if (names_ == 0) return coordinates_.empty() && model_.probes.size() == 1 ? model_.probes.data() : nullptr;
    const std::string& name = table_.rows[row].cells[names_];
    auto found = std::ranges::find(model_.probes, name, &Probe::name);
    if (found == model_.probes.end())
        found =
            std::ranges::find(model_.probes, lower_case(name), [](const Probe& each) { return lower_case(each.name); });
    if (found != model_.probes.end()) return &*found;
    if (!coordinates_.empty()) return nullptr;
    std::vector<std::string> known;
    for (const Probe& probe : model_.probes) known.push_back(probe.name);
    csv::refuse_cell(table_.rows[row], names_, "is the name of no probe",
                     known.empty() ? "add it to [[probes]], or give its coordinates" : suggest_or_list(name, known));
}

bool ObservedSites::has_levels() const {
    return std::ranges::any_of(vertical_names,
                               [&](std::string_view name) { return coordinates_.contains(std::string(name)); });
}

Probe ObservedSites::place_of(std::size_t row, const std::vector<std::string>& assignments) const {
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

void ObservedSites::refuse_another_place(std::size_t row, const Probe& probe, std::vector<std::string> across) const {
    const Grid& grid = model_.grid;
    if (grid.vertical_axis() >= 0) across.emplace_back("depth = 0");
    const Point point = place_of(row, across).at.point;
    const auto cell = [&](int n, double at) {
        return grid.axis(n).cell_holding(grid.axis(n).in_own_terms(at)).value_or(-9);
    };
    for (int n = 0; n < grid.dimensions(); ++n)
        if (n != grid.vertical_axis() && std::abs(cell(n, point[n]) - cell(n, probe.at.point[n])) > 1)
            throw DataError(
                fmt::format("line {} places '{}' over a cell away from that probe", table_.rows[row].line, probe.name),
                "mend one of the two, or remove the probe to use the table's coordinates");
}

std::vector<std::string> ObservedSites::assignments_of(std::size_t row, const Probe* probe) {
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
                (at.track && at.track(time_of(row))[n] != at.point[n]))
                throw DataError(fmt::format("line {} has a level of its own, below the probe '{}'",
                                            table_.rows[row].line, probe->name),
                                "give its other coordinates too");
            across.push_back(fmt::format("{} = {}", grid.axis(n).name(), at.point[n]));
        }
    across.insert(across.end(), vertical.begin(), vertical.end());
    return across;
}

double ObservedSites::time_of(std::size_t row) const {
    return lab_.times()[row] - (lab_.is_dated() ? model_.timing.epoch.value_or(0) : 0);
}

int ObservedSites::site_of(std::size_t row) {
    const Probe* probe = probe_of(row);
    const std::vector<std::string> assignments = assignments_of(row, probe);
    if (!assignments.empty()) probe = nullptr;
    const auto [known, is_new] = sites_.try_emplace(probe != nullptr ? std::vector{probe->name} : assignments,
                                                    static_cast<int>(model_.sites.size()));
    if (is_new && model_.sites.size() == most_sites) throw DataError("it has more than 20,000 places", "");
    if (is_new) model_.sites.push_back(probe != nullptr ? *probe : place_of(row, assignments));
    return known->second;
}

void ObservedSites::add_probes() {
    std::vector<Probe> added;
    for (const Probe& site : model_.sites)
        if (std::ranges::count(model_.probes, site.name, &Probe::name) == 0) {
            if (added.size() == most_new_probes || std::ranges::count(added, site.name, &Probe::name) > 0) return;
            if (can_name_a_probe(site.name)) added.push_back(site);
        }
    std::ranges::copy(added, std::back_inserter(model_.probes));
}

} // namespace sim
