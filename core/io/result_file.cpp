#include "core/io/result_file.hpp"

#include "core/config/dates.hpp"
#include "core/cpu/cells.hpp"

#include <netcdf.h>
#include <sim/catalogue.hpp>

#include <algorithm>
#include <cmath>

namespace sim {

using netcdf::check;
using netcdf::Variable;

namespace {

struct BudgetTerm {
    const char *name, *meaning;
    double (*value)(const Budget&);
};

constexpr BudgetTerm budget_terms[] = {
    {"mass", "total in the fluid", [](const Budget& b) { return b.mass; }},
    {"inflow", "entered through the boundary since the start", [](const Budget& b) { return b.inflow; }},
    {"outflow", "left through the boundary since the start", [](const Budget& b) { return b.outflow; }},
    {"sources", "added by sources since the start", [](const Budget& b) { return b.sources; }},
    {"reaction", "made by reactions since the start", [](const Budget& b) { return b.reaction; }},
    {"divergence", "made by advection that does not keep mass since the start",
     [](const Budget& b) { return b.divergence; }},
    {"residual", "change of mass that the other terms leave unexplained", [](const Budget& b) { return b.residual(); }},
};

Variable define(int group, const std::string& name, int type, const std::vector<int>& dimensions,
                std::string_view long_name, std::string_view units) {
    Variable variable{group};
    check(nc_def_var(group, name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &variable.id));
    variable.set("long_name", long_name);
    if (!units.empty()) variable.set("units", units);
    return variable;
}

int define_group(int parent, const std::string& name) {
    int group = -1;
    check(nc_def_grp(parent, name.c_str(), &group));
    return group;
}

void append(const Variable& series, std::size_t record, double value) {
    check(nc_put_var1_double(series.group, series.id, &record, &value));
}

/// Whole rows and layers of about a million values, in the file's order of axes, after one record.
std::vector<std::size_t> chunk_of(const Grid& grid) {
    std::size_t room = std::size_t{1} << 20U;
    std::vector<std::size_t> chunk;
    for (const Axis& axis : grid.axes) {
        const auto cells = static_cast<std::size_t>(axis.cells());
        const std::size_t parts = (cells + room - 1) / room; // equal parts waste no space in the last chunk
        chunk.push_back((cells + parts - 1) / parts);
        room = std::max<std::size_t>(1, room / cells);
    }
    chunk.push_back(1);
    std::ranges::reverse(chunk);
    return chunk;
}

} // namespace

ResultFile::ResultFile(const std::filesystem::path& path, const Model& model)
    : model_(model), file_(netcdf::File::create(path)),
      equal_cells_(!model.grid.spherical() && !model.has_breadth() &&
                   std::ranges::all_of(model.grid.axes, &Axis::uniform)) {
    const int root = file_.id();
    const Variable global{root, NC_GLOBAL};
    global.set("Conventions", "CF-1.8");
    global.set("title", model.title.empty() ? model.config_file.stem().string() : model.title);
    global.set("source", "sim " + version());
    global.set("sim_version", version());
    global.set("config", model.config_text);
    check(nc_put_att_int(root, NC_GLOBAL, "format_version", NC_INT, 1, &format_version));

    int time = -1;
    time_ = define_time(root, time);
    const std::vector<int> axes = define_axes();
    mask_ = define(root, "mask", NC_BYTE, axes, "1 in the fluid, 0 on land", "1");
    volume_ = define(root, "cell_volume", NC_DOUBLE, axes, "volume of the cell", "m3");
    // A variable that has one value is never written: HDF5 gives its fill value in place of what is absent. The
    // attribute that comes with that would tell readers that the values are missing, so it goes again.
    const signed char fluid = 1;
    const double volume = model.grid.volume({0, 0, 0});
    check(nc_def_var_fill(root, mask_.id, model.has_land() ? NC_NOFILL : NC_FILL, model.has_land() ? nullptr : &fluid));
    check(nc_def_var_fill(root, volume_.id, equal_cells_ ? NC_FILL : NC_NOFILL, equal_cells_ ? &volume : nullptr));
    define_species(time, axes);
    define_budget(time);
    define_probes();
    flush();
    if (!model.has_land()) check(nc_del_att(root, mask_.id, "_FillValue"));
    if (equal_cells_) check(nc_del_att(root, volume_.id, "_FillValue"));
}

Variable ResultFile::define_time(int group, int& dimension) const {
    check(nc_def_dim(group, "time", NC_UNLIMITED, &dimension));
    const std::optional<double> epoch = model_.timing.epoch;
    std::string units = epoch ? "seconds since " + date_text(*epoch) : "s";
    std::ranges::replace(units, 'T', ' ');
    const Variable time = define(group, "time", NC_DOUBLE, {dimension}, "time", units);
    time.set("axis", "T");
    if (epoch) {
        time.set("standard_name", "time");
        time.set("calendar", "proleptic_gregorian");
    }
    return time;
}

std::vector<int> ResultFile::define_axes() {
    std::vector<int> dimensions;
    for (const Axis& axis : model_.grid.axes) {
        int dimension = -1;
        check(nc_def_dim(file_.id(), axis.name().c_str(), static_cast<std::size_t>(axis.cells()), &dimension));
        dimensions.insert(dimensions.begin(), dimension);

        const char* standard = axis.is_longitude() ? "longitude" : "latitude";
        const char* degrees = axis.is_longitude() ? "degrees_east" : "degrees_north";
        const Variable centres = define(file_.id(), axis.name(), NC_DOUBLE, {dimension},
                                        axis.in_degrees ? standard : axis.name(), axis.in_degrees ? degrees : "m");
        centres.set("axis", std::string_view("XYZ").substr(static_cast<std::size_t>(axis.direction), 1));
        if (axis.in_degrees) centres.set("standard_name", standard);
        if (axis.direction == Direction::up) centres.set("positive", "up");
        std::vector<double> values(static_cast<std::size_t>(axis.cells()));
        for (int cell = 0; cell < axis.cells(); ++cell) values[cell] = axis.centre(cell);
        check(nc_put_var_double(file_.id(), centres.id, values.data()));
    }
    return dimensions;
}

void ResultFile::define_species(int time, const std::vector<int>& axes) {
    std::vector<int> dimensions{time};
    dimensions.insert(dimensions.end(), axes.begin(), axes.end());
    const std::vector<std::size_t> chunk = chunk_of(model_.grid);
    const double gap = std::nan("");
    for (const Species& species : model_.species) {
        Variable& variable = species_.emplace_back();
        if (!species.written) continue;
        variable = define(file_.id(), species.name, model_.doubles ? NC_DOUBLE : NC_FLOAT, dimensions,
                          species.long_name, species.units);
        check(nc_def_var_chunking(file_.id(), variable.id, NC_CHUNKED, chunk.data()));
        // With no fill and no cache, a chunk goes from the caller's memory straight to the file.
        check(nc_def_var_fill(file_.id(), variable.id, NC_NOFILL, nullptr));
        check(nc_set_var_chunk_cache(file_.id(), variable.id, 1, 1, 1));
        check(nc_put_att_double(file_.id(), variable.id, "_FillValue", variable.type(), 1, &gap));
    }
}

void ResultFile::define_budget(int time) {
    const int budget = define_group(file_.id(), "budget");
    for (const Species& species : model_.species) {
        const int group = define_group(budget, species.name);
        for (const BudgetTerm& term : budget_terms)
            budget_.push_back(define(group, term.name, NC_DOUBLE, {time}, term.meaning, species.mass_units));
    }
}

void ResultFile::define_probes() {
    if (model_.probes.empty()) return;
    const int probes = define_group(file_.id(), "probes");
    int time = -1;
    probe_time_ = define_time(probes, time);
    for (const Probe& probe : model_.probes) {
        const int group = define_group(probes, probe.name);
        for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
            check(nc_put_att_double(group, NC_GLOBAL, model_.grid.axis(axis).name().c_str(), NC_DOUBLE, 1,
                                    &probe.at.point[axis]));
        for (const Species& species : model_.species)
            probes_.push_back(define(group, species.name, NC_DOUBLE, {time}, species.long_name, species.units));
    }
}

void ResultFile::write_box(const Variable& variable, const Box& box, const void* values, bool in_time) const {
    std::vector<std::size_t> start, count;
    if (in_time) {
        start.push_back(records_);
        count.push_back(1);
    }
    for (int axis = model_.grid.dimensions() - 1; axis >= 0; --axis) {
        start.push_back(static_cast<std::size_t>(box.begin[axis]));
        count.push_back(static_cast<std::size_t>(box.size(axis)));
    }
    check(nc_put_vara(variable.group, variable.id, start.data(), count.data(), values));
}

void ResultFile::write_cells(const Box& box, std::span<const unsigned char> fluid, std::span<const double> breadths) {
    const Grid& grid = model_.grid;
    if (!fluid.empty()) write_box(mask_, box, fluid.data() + grid.domain().box().rank(box.begin), false);
    if (equal_cells_) return;

    std::array<std::vector<double>, 3> factors;
    for (int axis = 0; axis < 3; ++axis)
        for (int cell = box.begin[axis]; cell < box.end[axis]; ++cell)
            factors[axis].push_back(axis < grid.dimensions() ? grid.volume_factor(axis, cell) : 1);
    volumes_.resize(static_cast<std::size_t>(box.count()));
    double* next = volumes_.data();
    for (const double depth : factors[2])
        for (const double height : factors[1])
            for (const double width : factors[0]) *next++ = width * height * depth;
    for (std::size_t n = 0; n < breadths.size(); ++n) volumes_[n] *= breadths[n];
    write_box(volume_, box, volumes_.data(), false);
}

void ResultFile::write_species(int species, const Box& box, const void* values) {
    write_box(species_[species], box, values, true);
}

void ResultFile::end_record(double time, std::span<const Budget> budgets) {
    auto variable = budget_.begin();
    for (const Budget& budget : budgets)
        for (const BudgetTerm& term : budget_terms) append(*variable++, records_, term.value(budget));
    append(time_, records_++, time);
}

void ResultFile::add_probe_values(double time, std::span<const double> values) {
    if (model_.probes.empty()) return;
    for (std::size_t n = 0; n < values.size(); ++n) append(probes_[n], probe_records_, values[n]);
    append(probe_time_, probe_records_++, time);
}

void ResultFile::flush() { check(nc_sync(file_.id())); }

} // namespace sim
