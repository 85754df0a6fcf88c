#include "core/output/result_layout.hpp"

#include "core/base/dates.hpp"
#include "core/config/look.hpp"
#include "core/config/quantity.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/grid_mapping.hpp"
#include "core/io/hdf5.hpp"
#include "core/io/netcdf.hpp"
#include "core/model/schedule.hpp"
#include "core/parallel/layout.hpp"

#include <fmt/format.h>
#include <netcdf.h>
#include <sim/catalogue.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {
namespace {

using netcdf::check;
using netcdf::Variable;

Variable define(int group, const std::string& name, int type, const std::vector<int>& dimensions,
                std::string_view long_name, std::string_view units) {
    Variable variable{group};
    check(nc_def_var(group, name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &variable.id));
    variable.set("long_name", long_name);
    variable.set("units", units.empty() ? "1" : units);
    return variable;
}

int define_group(int parent, const std::string& name) {
    int group = -1;
    check(nc_def_grp(parent, name.c_str(), &group));
    return group;
}

void set_number(const Variable& variable, const char* attribute, double value) {
    check(nc_put_att_double(variable.group, variable.id, attribute, variable.type(), 1, &value));
}

std::string series_of_package(const std::string& name) { return "sources_" + name; }

constexpr const char *mask_meaning = "1 in the fluid, 0 on land", *volume_meaning = "volume of the cell";

/// Makes a variable contiguous and allocates all of it, filled with NaN or, for a variable of bytes, with `byte`.
Variable in_one_piece(const Variable& variable, signed char byte = 0) {
    check(nc_def_var_chunking(variable.group, variable.id, NC_CONTIGUOUS, nullptr));
    const bool of_bytes = variable.type() == NC_BYTE;
    const double value = of_bytes ? byte : std::nan("");
    set_number(variable, "_FillValue", value);
    const std::vector<std::size_t> first(variable.dimensions().size());
    check(nc_put_var1_double(variable.group, variable.id, first.data(), &value));
    if (of_bytes) check(nc_del_att(variable.group, variable.id, "_FillValue"));
    return variable;
}

/// Returns the chunk shape in the file's order of axes: one record, and whole rows and layers of about a million
/// values. A compressed chunk must not span two slabs, or it would be stored twice.
std::vector<std::size_t> chunk_of(const Model& model, const Box& slab) {
    std::size_t room = std::size_t{1} << 20U;
    std::vector<std::size_t> chunk;
    for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
        const auto cells = static_cast<std::size_t>(model.grid.axis(axis).cells()),
                   in_slab = static_cast<std::size_t>(slab.size(axis));
        const std::size_t parts = (cells + room - 1) / room; // equal parts waste no space in the last chunk
        std::size_t length = (cells + parts - 1) / parts;
        while (model.output.compression > 0 && in_slab < cells && in_slab % length != 0) --length;
        chunk.push_back(length);
        room = std::max<std::size_t>(1, room / cells);
    }
    chunk.push_back(1);
    std::ranges::reverse(chunk);
    return chunk;
}

void define_layers(int root, int dimension, int count) {
    const Variable layer = define(root, "layer", NC_INT, {dimension}, "layer, counted from the lowest", "1");
    layer.set("standard_name", "model_level_number");
    layer.set("axis", "Z");
    layer.set("positive", "up");
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    check(nc_put_var_int(root, layer.id, numbers.data()));
}

struct RegionSeries {
    std::string name, long_name, units;
    std::optional<double> threshold;
};

std::vector<RegionSeries> series_of_a_region(const Species& species, const Grid& grid) {
    constexpr const char* units_of_area[] = {"1", "m", "m2"};
    std::vector<RegionSeries> all{{"mass", "total in the region", species.mass_units},
                                  {"mean", "mean over the region", species.units},
                                  {"max", "largest value in the region", species.units}};
    for (std::size_t level = 0; const double threshold : species.thresholds)
        all.push_back({"area_above" + ending_of_level(level++), fmt::format("area above {:g}", threshold),
                       units_of_area[grid.dimensions() - (grid.vertical_axis() < 0 ? 0 : 1)], threshold});
    return all;
}

class Definitions {
public:
    Definitions(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene, const Box& slab,
                std::span<const Scenario> scenarios = {})
        : model_(model), scene_(scene), path_(path), scenarios_(scenarios), file_(netcdf::File::create(path)),
          root_(file_.id()), chunk_(chunk_of(model, slab)) {}

    void define_all();
    void define_maps(std::span<const double> times, std::span<const MapVariable> variables);

private:
    void describe_the_file() const;
    void describe_the_places() const;
    void place_probe(int group, const Probe& probe) const;
    std::string time_units() const;
    int define_time(int group, const Schedule& schedule) const;
    /// Defines a variable. In a sweep, it gets the member as its first dimension.
    Variable define_values(int group, const std::string& name, int type, std::vector<int> dimensions,
                           std::string_view long_name, std::string_view units) const;
    void define_members();
    void define_cells_of_a_run();
    void define_axes();
    void define_areas() const;
    // Call these after the variables on the grid are defined.
    void define_coordinates() const;
    void define_projection() const;
    Variable define_field(int time, const std::string& name, std::string_view long_name, std::string_view units) const;
    void define_statistic(const KeptStatistic& kept) const;
    Variable define_series(int group, const std::string& name, int time, std::size_t length, std::string_view long_name,
                           std::string_view units) const;
    void define_budget(int time) const;
    void define_regions() const;
    void define_observations(int group, std::span<const Observation> part) const;
    void define_first_probe() const;
    void copy_first_probe() const;
    void define_flow(int time) const;

    const Model& model_;
    const graphics::Scene& scene_;
    std::filesystem::path path_;
    std::span<const Scenario> scenarios_; ///< empty for a single run
    int members_ = -1;
    netcdf::File file_;
    int root_;
    std::vector<std::size_t> chunk_;
    std::vector<int> axes_;
};

void Definitions::describe_the_file() const {
    const Variable global{root_, NC_GLOBAL};
    global.set("Conventions", "CF-1.8");
    global.set("title", scene_.title);
    global.set("source", "sim " + version());
    global.set("history", "computed by sim from the attribute config");
    global.set("sim_version", version());
    global.set("config", model_.config_text);
    check(nc_put_att_int(root_, NC_GLOBAL, "format_version", NC_INT, 1, &result_format_version));
    std::vector<double> coast;
    for (const std::vector<Pair>& line : scene_.coastline) {
        for (const Pair& point : line) coast.insert(coast.end(), point.begin(), point.end());
        coast.insert(coast.end(), 2, std::nan(""));
    }
    if (!coast.empty()) check(nc_put_att_double(root_, NC_GLOBAL, "coastline", NC_DOUBLE, coast.size(), coast.data()));
    if (scene_.ground_over_map != 1)
        check(nc_put_att_double(root_, NC_GLOBAL, "ground_over_map", NC_DOUBLE, 1, &scene_.ground_over_map));
}

void Definitions::describe_the_places() const {
    if (model_.has_layers() && !Variable::find(root_, "cell_area")) define_areas();
    if (model_.flow) define_coordinates();
    if (model_.grid.projection && !model_.grid.curvilinear) define_projection();
}

void Definitions::define_maps(std::span<const double> times, std::span<const MapVariable> variables) {
    describe_the_file();
    Variable{root_, NC_GLOBAL}.set("direction", "backward");
    const int time = define_time(root_, OutputSchedule(model_).records);
    const std::size_t first = 0, count = times.size();
    check(
        nc_put_vara_double(root_, Variable::find(root_, "time").value_or(Variable{}).id, &first, &count, times.data()));
    define_axes();
    define_cells_of_a_run();
    if (model_.records_volumes()) define_field(time, "cell_volume", volume_meaning, "m3");
    for (const auto& [name, long_name, units, by_record, is_shown] : variables) {
        const Variable variable = by_record ? define_field(time, name, long_name, units)
                                            : define(root_, name, NC_DOUBLE, axes_, long_name, units);
        if (!by_record) {
            set_number(variable, "_FillValue", std::nan(""));
            set_number(variable, "until", model_.timing.end);
        }
        set_number(variable, "is_shown", is_shown ? 1 : 0);
    }
    for (const OutputFormula& formula : model_.output.formulas)
        define_field(time, formula.name, formula.long_name, formula.units);
    describe_the_places();
    const int probes = model_.probes.empty() ? -1 : define_group(root_, "probes");
    for (const Probe& probe : model_.probes) place_probe(define_group(probes, probe.name), probe);
    file_.close();
}

void Definitions::define_all() {
    describe_the_file();
    const int time = define_time(root_, OutputSchedule(model_).records);
    define_axes();
    if (scenarios_.empty()) {
        define_cells_of_a_run();
    } else {
        define_members();
        define_values(root_, "mask", NC_BYTE, axes_, mask_meaning, "1");
        if (!model_.records_volumes()) define_values(root_, "cell_volume", NC_DOUBLE, axes_, volume_meaning, "m3");
        for (const SweepMap& map : sweep_maps(model_)) {
            std::vector<int> dimensions = axes_;
            if (map.by_record) dimensions.insert(dimensions.begin(), time);
            const Variable variable =
                in_one_piece(define(root_, map.name, NC_DOUBLE, dimensions, map.long_name, map.units));
            if (map.threshold) set_number(variable, "threshold", *map.threshold);
        }
    }

    if (model_.records_volumes()) define_field(time, "cell_volume", volume_meaning, "m3");
    for (const Species& species : model_.species)
        if (species.written) define_field(time, species.name, species.long_name, species.units);
    for (const Species& species : model_.species)
        if (const std::vector<double>& levels = species.thresholds; !levels.empty())
            check(nc_put_att_double(root_, NC_GLOBAL, ("thresholds_of_" + species.name).c_str(), NC_DOUBLE,
                                    levels.size(), levels.data()));
    for (const OutputFormula& formula : model_.output.formulas)
        define_field(time, formula.name, formula.long_name, formula.units);
    for (const KeptStatistic& kept : model_.output.statistics) define_statistic(kept);
    describe_the_places();
    define_budget(time);
    define_regions();
    const int observations = model_.observations.empty() ? -1 : define_group(root_, "observations");
    for (const std::span<const Observation> part : by_species(model_.observations))
        define_observations(define_group(observations, model_.species[part[0].species].name), part);
    define_first_probe();
    define_flow(time);
    std::vector<double> sources;
    for (const Point& source : source_points(model_))
        sources.insert(sources.end(), source.begin(), source.begin() + model_.grid.dimensions());
    if (!sources.empty() && scenarios_.empty())
        check(nc_put_att_double(root_, NC_GLOBAL, "source_points", NC_DOUBLE, sources.size(), sources.data()));
    file_.close();
    copy_first_probe();
}

void Definitions::define_cells_of_a_run() {
    // A uniform variable is never written, since HDF5 returns the fill value for absent data. The attribute
    // `_FillValue` would tell readers that those values are missing, so it is deleted.
    const auto define_cells = [&](const char* name, int type, const char* meaning, const char* units,
                                  const void* only_value) {
        const Variable variable = define(root_, name, type, axes_, meaning, units);
        check(nc_def_var_fill(root_, variable.id, only_value != nullptr ? NC_FILL : NC_NOFILL, only_value));
        check(nc_sync(root_));
        if (only_value != nullptr) check(nc_del_att(root_, variable.id, "_FillValue"));
    };
    const signed char fluid = 1;
    const double volume = model_.grid.volume({0, 0, 0});
    define_cells("mask", NC_BYTE, mask_meaning, "1", model_.has_land() ? nullptr : &fluid);
    if (!model_.records_volumes())
        define_cells("cell_volume", NC_DOUBLE, volume_meaning, "m3", has_equal_cells(model_) ? &volume : nullptr);
}

Variable Definitions::define_values(int group, const std::string& name, int type, std::vector<int> dimensions,
                                    std::string_view long_name, std::string_view units) const {
    if (scenarios_.empty()) return define(group, name, type, dimensions, long_name, units);
    dimensions.insert(dimensions.begin(), members_);
    return in_one_piece(define(group, name, type, dimensions, long_name, units),
                        type == NC_BYTE && name != status_name ? 1 : 0);
}

// A varied key is stored as numbers if all its values are numbers, in the same units or in none. Otherwise it is stored
// as text.
void Definitions::define_members() {
    Variable{root_, NC_GLOBAL}.set("scenarios", listing_of(scenarios_));
    check(nc_def_dim(root_, "member", scenarios_.size(), &members_));
    std::vector<int> numbers(scenarios_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    const Variable member = define(root_, "member", NC_INT, {members_}, "member of the sweep", "1");
    member.set("standard_name", "realization");
    check(nc_put_var_int(root_, member.id, numbers.data()));
    define_values(root_, status_name, NC_BYTE, {}, "0 waiting, 1 done, 2 failed", "1");
    const int fingerprints = define_group(root_, fingerprint_group);
    for (const char* name : fingerprint_names)
        define_values(fingerprints, name, NC_DOUBLE, {}, "hash of what the member ran on", "1");

    std::map<std::string, std::vector<const char*>> columns;
    for (std::size_t n = 0; n < scenarios_.size(); ++n) {
        const auto note = [&](const std::string& key, const std::string& text) {
            columns.try_emplace(key, scenarios_.size(), "").first->second[n] = text.c_str();
        };
        if (!scenarios_[n].name.empty()) note("member_name", scenarios_[n].name);
        for (const Setting& setting : scenarios_[n].settings) note(setting.key, setting.value);
    }
    for (auto& [key, texts] : columns) {
        const std::string units = Quantity::split(texts[0]).value_or(Quantity{}).unit;
        std::vector<double> values;
        for (const char* text : texts) {
            if (const std::optional<double> value = csv::number_in(text, '.'); value && units.empty())
                values.push_back(*value);
            if (const std::optional<Quantity> given = Quantity::split(text); given && given->unit == units)
                values.push_back(given->number);
        }
        const bool are_numbers =
            values.size() == texts.size() && key != "member_name" && (units.empty() || Unit::parse(units));
        Variable variable{root_};
        check(nc_def_var(root_, key.c_str(), are_numbers ? NC_DOUBLE : NC_STRING, 1, &members_, &variable.id));
        variable.set("long_name", key);
        if (are_numbers && !units.empty()) variable.set("units", units);
        check(are_numbers ? nc_put_var_double(root_, variable.id, values.data())
                          : nc_put_var_string(root_, variable.id, texts.data()));
    }
}

std::string Definitions::time_units() const {
    const std::optional<double> epoch = shared_epoch(model_, scenarios_);
    std::string units = epoch ? "seconds since " + date_text(*epoch) : "s";
    std::ranges::replace(units, 'T', ' ');
    return units;
}

int Definitions::define_time(int group, const Schedule& schedule) const {
    int dimension = -1;
    check(nc_def_dim(group, "time", scenarios_.empty() ? NC_UNLIMITED : schedule.count(), &dimension));
    const Variable time = define(group, "time", NC_DOUBLE, {dimension}, "time", time_units());
    time.set("axis", "T");
    if (shared_epoch(model_, scenarios_)) {
        time.set("standard_name", "time");
        time.set("calendar", "proleptic_gregorian");
    }
    if (!scenarios_.empty()) check(nc_put_var_double(group, time.id, schedule.all().data()));
    return dimension;
}

void Definitions::define_axes() {
    for (const Axis& axis : model_.grid.axes) {
        int dimension = -1;
        check(nc_def_dim(root_, axis.name().c_str(), static_cast<std::size_t>(axis.cells()), &dimension));
        axes_.insert(axes_.begin(), dimension);

        if (axis.counts_layers) {
            define_layers(root_, dimension, axis.cells());
            continue;
        }
        constexpr const char* flat[] = {"projection_x_coordinate", "projection_y_coordinate", "height"};
        const char* round = axis.is_longitude() ? "longitude" : "latitude";
        const char* degrees = axis.is_longitude() ? "degrees_east" : "degrees_north";
        const auto direction = static_cast<std::size_t>(axis.direction);
        const Variable centres = define(root_, axis.name(), NC_DOUBLE, {dimension},
                                        axis.in_degrees ? round : axis.name(), axis.in_degrees ? degrees : "m");
        // VTK takes the axes X and Y for longitude and latitude, whatever their units.
        if (axis.in_degrees || axis.direction == Direction::up)
            centres.set("axis", std::string_view("XYZ").substr(direction, 1));
        if (model_.grid.curvilinear)
            centres.set("long_name", "distance along the model's grid, at its mean cell size");
        else
            centres.set("standard_name", axis.in_degrees ? round : flat[direction]);
        if (axis.direction == Direction::up) centres.set("positive", "up");
        std::vector<double> values = axis.edges();
        if (!axis.uniform || axis.cells() == 1)
            check(nc_put_att_double(root_, centres.id, "cell_edges", NC_DOUBLE, values.size(), values.data()));
        for (int cell = 0; cell < axis.cells(); ++cell) values[cell] = axis.centre(cell);
        check(nc_put_var_double(root_, centres.id, values.data()));
    }
}

void Definitions::define_areas() const {
    const Variable area =
        define(root_, "cell_area", NC_DOUBLE, {axes_.end() - 2, axes_.end()}, "area of the column", "m2");
    area.set("standard_name", "cell_area");
    const std::vector<double> areas = cell_volumes(model_.grid, model_.grid.domain().whole().with(2, 0, 1), {});
    check(nc_put_var_double(root_, area.id, areas.data()));
}

// The places of the cells and the heights of the layers are CF's auxiliary coordinates.
void Definitions::define_coordinates() const {
    const Grid& grid = model_.grid;
    const bool is_in_a_plane = grid.projection && grid.projection->is_in_a_plane();
    const std::array<std::string, 2> names{is_in_a_plane ? "easting" : "lon", is_in_a_plane ? "northing" : "lat"};
    const std::optional<Variable> heights = model_.has_layers() ? Variable::find(root_, "z") : std::nullopt;
    if (heights) heights->set("positive", "up");
    for (const Variable& variable : Variable::all(root_)) {
        const std::size_t rank = variable.dimensions().size();
        std::string all = grid.projection ? names[0] + " " + names[1] : "";
        if (heights && variable.id != heights->id && rank == heights->dimensions().size() &&
            variable.dimensions()[rank - 4].name == "time")
            all += all.empty() ? "z" : " z";
        if (rank > 1 && !all.empty()) variable.set("coordinates", all);
    }
    if (!grid.projection) return;

    const std::vector<int> map(axes_.end() - 2, axes_.end());
    std::vector<Variable> places;
    for (const std::size_t n : {0, 1}) {
        constexpr const char *meanings[] = {"longitude", "latitude"}, *degrees[] = {"degrees_east", "degrees_north"};
        places.push_back(define(root_, names[n], NC_DOUBLE, map, is_in_a_plane ? names[n] : meanings[n],
                                is_in_a_plane ? "m" : degrees[n]));
        if (!is_in_a_plane) places.back().set("standard_name", meanings[n]);
    }
    const auto width = static_cast<std::size_t>(grid.axis(0).cells()),
               rows = static_cast<std::size_t>(grid.axis(1).cells());
    const std::size_t rows_at_once = 1 + (std::size_t{1} << 16U) / width;
    std::array<std::vector<double>, 2> values;
    for (std::vector<double>& own : values) own.resize(rows_at_once * width);
    for (std::size_t first = 0; first < rows; first += rows_at_once) {
        const std::size_t start[] = {first, 0}, count[] = {std::min(rows_at_once, rows - first), width};
        for (std::size_t row = first, cell = 0; row < first + count[0]; ++row)
            for (const Pair& place : grid.places_of_row(static_cast<int>(row))) {
                values[0][cell] = place[0];
                values[1][cell++] = place[1];
            }
        for (const std::size_t n : {0, 1})
            check(nc_put_vara_double(root_, places[n].id, start, count, values[n].data()));
    }
}

void Definitions::define_projection() const {
    std::string name = "crs";
    while (Variable::find(root_, name)) name += '_';
    for (const Variable& variable : Variable::all(root_))
        if (variable.dimensions().size() > 1) variable.set("grid_mapping", name);
    netcdf::describe_projection(define(root_, name, NC_INT, {}, "projection of x and y", "1"), *model_.grid.projection);
}

Variable Definitions::define_field(int time, const std::string& name, std::string_view long_name,
                                   std::string_view units) const {
    std::vector<int> dimensions{time};
    dimensions.insert(dimensions.end(), axes_.begin(), axes_.end());
    const Variable variable =
        define_values(root_, name, model_.doubles ? NC_DOUBLE : NC_FLOAT, dimensions, long_name, units);
    if (!scenarios_.empty()) return variable;
    check(nc_def_var_chunking(root_, variable.id, NC_CHUNKED, chunk_.data()));
    if (model_.output.compression > 0) check(nc_def_var_deflate(root_, variable.id, 1, 1, model_.output.compression));
    check(nc_def_var_fill(root_, variable.id, NC_NOFILL, nullptr));
    set_number(variable, "_FillValue", std::nan(""));
    return variable;
}

// It is rewritten in place, and so is not compressed.
void Definitions::define_statistic(const KeptStatistic& kept) const {
    const Variable variable = define_values(root_, kept.name, NC_DOUBLE, axes_, kept.long_name, kept.units);
    if (scenarios_.empty()) {
        check(nc_def_var_fill(root_, variable.id, NC_NOFILL, nullptr));
        set_number(variable, "_FillValue", std::nan(""));
        set_number(variable, "until", model_.timing.start);
    }
    if (model_.output.statistics_from > model_.timing.start)
        set_number(variable, "from", model_.output.statistics_from);
    if (kept.has_a_threshold()) set_number(variable, "threshold", model_.species[kept.species].thresholds[kept.level]);
}

Variable Definitions::define_series(int group, const std::string& name, int time, std::size_t length,
                                    std::string_view long_name, std::string_view units) const {
    const Variable variable = define_values(group, name, NC_DOUBLE, {time}, long_name, units);
    const std::size_t chunk = chunk_of_a_series(length);
    if (scenarios_.empty()) check(nc_def_var_chunking(group, variable.id, NC_CHUNKED, &chunk));
    return variable;
}

void Definitions::define_budget(int time) const {
    const int budget = define_group(root_, "budget");
    const std::size_t records = OutputSchedule(model_).records.count();
    for (const Species& species : model_.species) {
        const int group = define_group(budget, species.name);
        for (const BudgetTerm& term : budget_terms)
            define_series(group, term.name, time, records, term.meaning, species.mass_units);
        for (const std::string& package : model_.packages)
            define_series(group, series_of_package(package), time, records,
                          "the part of sources that is due to " + package, species.mass_units);
    }
}

void Definitions::define_regions() const {
    if (model_.regions.empty()) return;
    const Schedule schedule = OutputSchedule(model_).probes;
    const int regions = define_group(root_, "regions"), time = define_time(regions, schedule);
    for (const Region& region : model_.regions) {
        const int of_region = define_group(regions, region.name);
        for (const Species& species : model_.species) {
            const int group = define_group(of_region, species.name);
            for (const auto& [name, long_name, units, threshold] : series_of_a_region(species, model_.grid)) {
                const Variable series = define_series(group, name, time, schedule.count(), long_name, units);
                if (threshold) set_number(series, "threshold", *threshold);
            }
        }
    }
}

void Definitions::define_observations(int group, std::span<const Observation> part) const {
    const std::string& units = model_.species[part[0].species].units;
    int row = -1;
    check(nc_def_dim(group, "observation", part.size(), &row));
    const auto column = [&](const std::string& name, int type, std::string_view meaning, std::string_view own_units,
                            const auto& value_of) {
        std::vector<double> values;
        for (const Observation& each : part) values.push_back(std::invoke(value_of, each));
        check(nc_put_var_double(group, define(group, name, type, {row}, meaning, own_units).id, values.data()));
    };
    column("time", NC_DOUBLE, "time", time_units(), &Observation::time);
    std::vector<const char*> names;
    for (const Observation& each : part) names.push_back(model_.sites[each.site].name.c_str());
    check(
        nc_put_var_string(group, define(group, "probe", NC_STRING, {row}, "name of the place", "1").id, names.data()));
    for (int n = 0; n < model_.grid.dimensions(); ++n) {
        const Axis& axis = model_.grid.axis(n);
        column(axis.name(), NC_DOUBLE, axis.name(), axis.counts_layers ? "1" : (axis.in_degrees ? "degrees" : "m"),
               [&](const Observation& each) { return model_.sites[each.site].at.point[n]; });
    }
    column("measured", NC_DOUBLE, "measured value, or limit of detection", units, &Observation::value);
    column("sigma", NC_DOUBLE, "standard deviation of the measured value", units, &Observation::sigma);
    column("is_below_limit", NC_BYTE, "1 if only the limit of detection is known", "1", &Observation::is_a_limit);
    for (const auto& [name, meaning] : {std::pair<std::string, const char*>{"modelled", "modelled value"},
                                        {"bias", "mean of modelled less measured"},
                                        {"rmse", "root mean square of modelled less measured"}}) {
        const Variable variable = define_values(
            group, name, NC_DOUBLE, name == "modelled" ? std::vector{row} : std::vector<int>(), meaning, units);
        if (scenarios_.empty()) in_one_piece(variable);
    }
}

void Definitions::place_probe(int group, const Probe& probe) const {
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
        check(nc_put_att_double(group, NC_GLOBAL, model_.grid.axis(axis).name().c_str(), NC_DOUBLE, 1,
                                &probe.at.point[axis]));
}

void Definitions::define_first_probe() const {
    if (model_.probes.empty()) return;
    const Schedule schedule = OutputSchedule(model_).probes;
    const int probes = define_group(root_, "probes"), time = define_time(probes, schedule),
              group = define_group(probes, model_.probes[0].name);
    place_probe(group, model_.probes[0]);
    for (const Species& species : model_.species)
        define_series(group, species.name, time, schedule.count(), species.long_name, species.units);
}

// The other probes are copied with HDF5. NetCDF would rewrite a dimension's list of its variables for each new one, at
// a cost quadratic in their number, and no reader needs that list.
void Definitions::copy_first_probe() const {
    if (model_.probes.size() < 2) return;
    std::vector<hdf5::GroupCopy> copies;
    for (const Probe& probe : std::span(model_.probes).subspan(1)) {
        hdf5::GroupCopy& copy = copies.emplace_back(hdf5::GroupCopy{"probes/" + probe.name});
        for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
            copy.numbers[model_.grid.axis(axis).name()] = probe.at.point[axis];
    }
    hdf5::copy_group(path_, "probes/" + model_.probes[0].name, copies);
}

void Definitions::define_flow(int time) const {
    if (!keeps_the_flow(model_, scene_) || !scenarios_.empty()) return;
    const int group = define_group(root_, "flow_arrows");
    std::size_t count = 1;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis) {
        const std::vector<int>& cells = scene_.lattice[axis];
        check(nc_put_att_int(group, NC_GLOBAL, (model_.grid.axis(axis).name() + "_cells").c_str(), NC_INT, cells.size(),
                             cells.data()));
        count *= cells.size();
    }
    int points = -1, components = -1;
    check(nc_def_dim(group, "point", count, &points));
    check(nc_def_dim(group, "component", model_.grid.axes.size(), &components));
    const Variable velocity =
        define(group, "velocity", NC_FLOAT, {time, points, components}, "velocity for arrows", "m s-1");
    check(nc_def_var_fill(group, velocity.id, NC_NOFILL, nullptr));
}

} // namespace

std::size_t chunk_of_a_series(std::size_t length) { return std::clamp<std::size_t>(length, 32, 512); }

std::vector<double> cell_volumes(const Grid& grid, const Box& box, std::span<const double> breadths) {
    std::array<std::vector<double>, 3> factors;
    for (int axis = 0; axis < 3; ++axis)
        for (int cell = box.begin[axis]; cell < box.end[axis]; ++cell)
            factors[axis].push_back(axis < grid.dimensions() ? grid.volume_factor(axis, cell) : 1);
    std::vector<double> volumes(static_cast<std::size_t>(box.count()));
    double* next = volumes.data();
    for (const double depth : factors[2])
        for (int y = 0; y < box.size(1); ++y)
            for (int x = 0; const double area : grid.ground_areas(box.begin.x, box.end.x, box.begin.y + y))
                *next++ = factors[0][x++] * factors[1][y] * depth * area;
    for (std::size_t n = 0; n < breadths.size(); ++n) volumes[n] *= breadths[n];
    return volumes;
}

std::vector<SweepMap> sweep_maps(const Model& model) {
    std::vector<SweepMap> maps;
    for (const Species& species : model.species) {
        const std::string& name = species.name;
        if (species.written)
            maps.push_back(
                {name + "_ensemble_mean", name, "mean over members of " + species.long_name, species.units, true});
        for (std::size_t level = 0; const double threshold : species.thresholds) {
            const std::string ending = ending_of_level(level++),
                              above = fmt::format("share of members in which {} is above {:g}", species.long_name,
                                                  threshold);
            if (species.written)
                maps.push_back({fmt::format("{}_probability{}", name, ending), name, above, "1", true, threshold});
            maps.push_back(
                {fmt::format("{}_risk{}", name, ending), name + "_max", above + " at any step", "1", false, threshold});
        }
    }
    return maps;
}

std::optional<double> shared_epoch(const Model& model, std::span<const Scenario> scenarios) {
    const auto sets_the_start = [](const Scenario& scenario) {
        return std::ranges::any_of(scenario.settings,
                                   [](const Setting& each) { return each.key == "time.start" || each.key == "time"; });
    };
    return std::ranges::any_of(scenarios, sets_the_start) ? std::nullopt : model.timing.epoch;
}

std::string listing_of(std::span<const Scenario> scenarios) {
    std::string text;
    for (std::size_t n = 0; n < scenarios.size(); ++n) text += fmt::format("{}. {}\n", n, describe(scenarios[n]));
    return text;
}

void lay_out_sweep(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                   std::span<const Scenario> scenarios) {
    Definitions(path, model, scene, model.grid.domain().box(), scenarios).define_all();
}

void lay_out_maps(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                  std::span<const double> times, std::span<const MapVariable> variables) {
    Definitions(path, model, scene, slabs_of(model.grid.domain().box())[0]).define_maps(times, variables);
}

std::optional<double> epoch_of(const std::string& units) {
    constexpr std::string_view since = "seconds since ";
    return units.starts_with(since) ? parse_date(units.substr(since.size())) : std::nullopt;
}

bool keeps_the_flow(const Model& model, const graphics::Scene& scene) {
    return !scene.lattice[0].empty() && model.grids_in_a_record() > 0;
}

std::vector<std::string> budget_paths(const Species& species, const Model& model) {
    const std::string group = "budget/" + species.name + "/";
    std::vector<std::string> paths;
    for (const BudgetTerm& term : budget_terms) paths.push_back(group + term.name);
    for (const std::string& package : model.packages) paths.push_back(group + series_of_package(package));
    return paths;
}

std::vector<double> values_of(const Budget& budget) {
    std::vector<double> values;
    for (const BudgetTerm& term : budget_terms) values.push_back(term.value(budget));
    for (const auto& [name, mass] : budget.packages) values.push_back(mass);
    return values;
}

std::vector<std::string> sampled_paths(const Model& model) {
    std::vector<std::string> paths;
    for (const Probe& probe : model.probes)
        for (const Species& species : model.species) paths.push_back("probes/" + probe.name + "/" + species.name);
    for (const Region& region : model.regions)
        for (const Species& species : model.species)
            for (const RegionSeries& series : series_of_a_region(species, model.grid))
                paths.push_back(fmt::format("regions/{}/{}/{}", region.name, species.name, series.name));
    return paths;
}

bool has_equal_cells(const Model& model) {
    return !model.grid.spherical() && !model.grid.projection && !model.has_breadth() &&
           std::ranges::all_of(model.grid.axes, &Axis::uniform);
}

void append_box(const Grid& grid, const Box& box, std::vector<std::size_t>& start, std::vector<std::size_t>& count) {
    for (int axis = grid.dimensions() - 1; axis >= 0; --axis) {
        start.push_back(static_cast<std::size_t>(box.begin[axis]));
        count.push_back(static_cast<std::size_t>(box.size(axis)));
    }
}

void lay_out_result(const std::filesystem::path& path, const Model& model, const graphics::Scene& scene,
                    const Box& slab) {
    Definitions(path, model, scene, slab).define_all();
}

} // namespace sim
