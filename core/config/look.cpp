#include "core/config/look.hpp"

#include "core/base/text.hpp"
#include "core/config/places.hpp"
#include "core/config/quantity.hpp"
#include "core/io/gis.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace sim {
namespace {

using graphics::Look;
using graphics::Range;
using graphics::Scene;

constexpr int shown_by_default = 4;

double number_of(const Entry& entry, const Measure& measure) {
    if (const std::optional<double> number = entry.as_number()) return *number;
    const std::optional<Quantity> quantity = entry.is_text() ? Quantity::split(entry.text()) : std::nullopt;
    if (!quantity) entry.origin().reject("must be a number, or a quantity in quotes");
    return quantity->measured_as(measure, entry.origin());
}

template <class Named> int number_named(const std::vector<Named>& all, const std::string& name, const Origin& origin) {
    std::vector<std::string> names;
    for (const Named& each : all) names.push_back(each.name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        origin.fail(fmt::format("there is no '{}' for {}", name, origin.key), suggest_or_list(name, names));
    return static_cast<int>(found - names.begin());
}

std::vector<Entry> pair_of(const Entry& entry, std::string_view form) {
    if (!entry.is_list() || entry.items().size() != 2) entry.origin().reject(fmt::format("must be {}", form));
    return entry.items();
}

std::optional<Range> range_of(const Entry& entry, const graphics::Quantity& quantity, bool logarithmic) {
    if (entry.is_word("auto")) return std::nullopt;
    const Species in_its_units{.name = quantity.name, .units = quantity.units};
    const std::vector<Entry> ends = pair_of(entry, "[least, most] or \"auto\"");
    const Range range{number_of(ends[0], measures::concentration(in_its_units)),
                      number_of(ends[1], measures::concentration(in_its_units))};
    if (!(range[0] < range[1]) || !std::isfinite(range[1] - range[0])) entry.origin().reject("must rise");
    if (logarithmic && range[0] <= 0) entry.origin().reject("must lie above zero on a log scale");
    return range;
}

void read_module(const Entry& table, Look& look) {
    std::vector<std::string> names;
    for (const graphics::Module& module : graphics_modules()) names.emplace_back(module.name);
    look.module = lower_case(trimmed(table["module"].text_or(default_graphics_module)));
    look.colormap = table["colormap"].text_or("");
    if (names.empty() || (!table["module"] && std::ranges::count(names, look.module) == 0)) return;
    if (std::ranges::count(names, look.module) == 0)
        table["module"].origin().fail(fmt::format("unknown graphics module '{}'", look.module),
                                      suggest_or_list(look.module, names));
    const std::span<const std::string> maps = graphics_module(look.module).colormaps;
    look.colormap = maps[table["colormap"].choice(std::vector<std::string_view>(maps.begin(), maps.end()))];
}

/// A longitude is turned to lie at most a turn east of `west`.
double coordinate_of(const Entry& entry, const graphics::Axis& axis, double west) {
    const double at = number_of(entry, measures::along(axis.in_degrees));
    return axis.name == "lon" && (at < west || at > west + 360) ? at - 360 * std::floor((at - west) / 360) : at;
}

void read_extent(const Entry& entry, Scene& scene) {
    std::ranges::transform(scene.axes, scene.look.windows.begin(), &graphics::Axis::range);
    for (const Entry& extent : entry.members()) {
        const int number = number_named(scene.axes, extent.name(), extent.name_origin());
        const graphics::Axis& axis = scene.axes[number];
        const auto [least, most] = axis.range();
        const std::vector<Entry> ends = pair_of(extent, "[from, to]");
        const double west = (least + most) / 2 - 180;
        const Range window{std::max(least, coordinate_of(ends[0], axis, west)),
                           std::min(most, coordinate_of(ends[1], axis, west))};
        if (!(window[1] - window[0] > 1e-3 * (most - least) / axis.cells()))
            extent.origin().reject(
                fmt::format("must rise, and hold a part of the grid, from {:.7g} to {:.7g}", least, most));
        scene.look.windows[number] = window;
    }
}

/// Reads a horizontal slice through a flow model's layers, unless the entry is another slice.
bool read_level(const Entry& slice, Scene& scene) {
    using graphics::Level;
    const auto* name = std::ranges::find(graphics::level_names, slice.name());
    if (scene.layers == 0 || name == graphics::level_names.end()) return false;
    if (scene.look.slices[2]) slice.name_origin().reject("is a second map", "give one of layer, depth, height and z");
    scene.look.level = static_cast<Level>(name - graphics::level_names.begin());
    if (scene.look.level == Level::z) return false;
    const auto [least, most] = scene.axes[2].range();
    const double at = scene.look.level == Level::layer ? static_cast<double>(slice.integer(0, scene.layers - 1))
                                                       : number_of(slice, measures::length());
    if (scene.look.level != Level::layer && !(at >= 0 && at <= most - least))
        slice.origin().reject(fmt::format("must lie in the grid, from 0 to {:.7g}", most - least));
    scene.look.slices[2] = at;
    return true;
}

/// By default a map and a section go through the first source or probe, or else through the top and the middle.
void read_slices(const Entry& entry, Scene& scene) {
    Look& look = scene.look;
    for (const Entry& slice : entry.members()) {
        if (scene.axes.size() < 3) slice.name_origin().reject("needs a grid of three axes");
        if (read_level(slice, scene)) continue;
        const int number = number_named(scene.axes, slice.name(), slice.name_origin());
        const graphics::Axis& axis = scene.axes[number];
        const auto [least, most] = axis.range();
        const double at = coordinate_of(slice, axis, least);
        if (!(at >= least && at <= most))
            slice.origin().reject(fmt::format("must lie in the grid, from {:.7g} to {:.7g}", least, most));
        look.slices[number] = at;
    }
    if (scene.axes.size() < 3 || !entry.members().empty()) return;
    const graphics::Axis &north = scene.axes[1], &up = scene.axes[2];
    const int surface = up.edges.back() > -up.edges.front() && up.name != "layer"
                            ? 0
                            : up.cells() - 1; // the ground, or that of the water
    const std::vector<graphics::Marker>& marks = scene.sources.empty() ? scene.probes : scene.sources;
    look.slices[1] = marks.empty() ? north.centre(north.cells() / 2) : marks[0].at[1];
    look.slices[2] = marks.empty() ? up.centre(surface) : marks[0].at[2];
    if (scene.layers == 0) return;
    look.level = graphics::Level::layer;
    look.slices[2] = marks.empty() ? scene.outer_layer : marks[0].layer;
}

Point in_own_terms(const Location& location, const Grid& grid) {
    Point at{};
    for (int axis = 0; axis < grid.dimensions(); ++axis) at[axis] = grid.axis(axis).in_own_terms(location.point[axis]);
    return at;
}

} // namespace

void add_measured(const Observation& observation, const std::string& place, Scene& scene) {
    const auto probe =
        static_cast<int>(std::ranges::find(scene.probes, place, &graphics::Marker::name) - scene.probes.begin());
    if (probe == std::ssize(scene.probes)) return;
    auto own = std::ranges::find_if(scene.measured, [&](const graphics::Measured& each) {
        return each.species == observation.species && each.probe == probe;
    });
    if (own == scene.measured.end()) own = scene.measured.insert(own, {observation.species, probe});
    own->times.push_back(observation.time);
    own->values.push_back(observation.value);
    own->are_limits.push_back(observation.is_a_limit);
}

std::vector<Point> source_points(const Model& model) {
    std::vector<Point> points;
    const auto add = [&](const Placement& source) {
        if (source.at && !source.continues) points.push_back(in_own_terms(*source.at, model.grid));
    };
    std::ranges::for_each(model.sources, add);
    std::ranges::for_each(model.wells, add);
    return points;
}

std::vector<graphics::Axis> axes_to_show(const Grid& grid) {
    std::vector<graphics::Axis> axes;
    axes.reserve(grid.axes.size());
    for (const Axis& axis : grid.axes)
        axes.push_back({axis.name(), axis.in_degrees, axis.direction == Direction::up, axis.edges()});
    return axes;
}

Scene scene_of(const Model& model) {
    Scene scene{.title = model.title.empty() ? model.config_file.stem().string() : model.title,
                .axes = axes_to_show(model.grid),
                .species = static_cast<int>(model.species.size()),
                .epoch = model.timing.epoch,
                .span = {model.timing.start, model.timing.end}};
    for (const Species& each : model.species)
        scene.quantities.push_back({each.name, each.long_name, each.units, {}, each.thresholds});
    for (const OutputFormula& each : model.output.formulas)
        scene.quantities.push_back({each.name, each.long_name, each.units});
    for (const KeptStatistic& kept : model.output.statistics)
        scene.quantities.push_back(
            {kept.name,
             kept.long_name,
             kept.units,
             {},
             kept.has_a_threshold() ? std::vector<double>() : model.species[kept.species].thresholds});

    for (const Point& point : source_points(model)) scene.sources.push_back({"", point});
    for (const Probe& probe : model.probes) scene.probes.push_back({probe.name, in_own_terms(probe.at, model.grid)});
    for (const Observation& each : model.observations) add_measured(each, model.sites[each.site].name, scene);
    for (const Parameter& each : model.parameters)
        scene.parameters.push_back({each.name, each.units, model.graph.input_value(each.input) / each.scale});
    if (const Grid& grid = model.grid; grid.projection && !grid.curvilinear && !grid.spherical()) {
        const auto [east, north] = grid.projection
                                       ->frame_at({grid.axis(0).centre(grid.axis(0).cells() / 2),
                                                   grid.axis(1).centre(grid.axis(1).cells() / 2)})
                                       .x;
        scene.ground_over_map = std::hypot(east, north);
    }
    if (model.flow) show_in_true_places(scene, true_places_of(model));
    return scene;
}

void read_look(const Entry& table, Scene& scene) {
    table.check_keys("graphics");
    Look& look = scene.look;
    read_module(table, look);
    const int scale = table["scale"].choice({"auto", "linear", "log"});
    look.chooses_scale = scale == 0;
    look.logarithmic = scale == 2;
    for (const auto& [name, member] : {std::pair{"smooth", &Look::smooth},
                                       {"arrows", &Look::arrows},
                                       {"interop", &Look::interop},
                                       {"close_at_end", &Look::close_at_end}})
        if (table[name]) look.*member = table[name].truth();

    const Entry species = table["species"];
    if (species || table["member"]) look.shown.clear();
    look.shown.resize(std::min<std::size_t>(look.shown.size(), shown_by_default));
    for (const Entry& name : species.texts())
        look.shown.push_back(number_named(scene.quantities, name.text(), name.origin()));
    if (look.shown.size() > graphics::Look::most_shown)
        species.origin().reject(fmt::format("may have {} names at most", graphics::Look::most_shown));
    const int count =
        std::min(shown_by_default, scene.species > 0 ? scene.species : static_cast<int>(scene.quantities.size()));
    for (int n = 0, given = static_cast<int>(look.shown.size()); given == 0 && n < count; ++n) look.shown.push_back(n);

    look.ranges.resize(scene.quantities.size());
    const auto read_range = [&](const Entry& entry, int number) {
        look.ranges[number] = range_of(entry, scene.quantities[number], look.logarithmic);
    };
    if (const Entry range = table["range"]; range.is_table())
        for (const Entry& own : range.members())
            read_range(own, number_named(scene.quantities, own.name(), own.name_origin()));
    else if (range)
        for (const int number : look.shown) read_range(range, number);

    read_slices(table["slice"], scene);
    read_extent(table["extent"], scene);
    if (table["size"]) {
        const std::vector<Entry> sides = pair_of(table["size"], "[width, height]");
        look.size = {static_cast<int>(sides[0].integer(64, 8192)), static_cast<int>(sides[1].integer(64, 8192))};
    }
    if (table["speed"]) look.speed = number_of(table["speed"], measures::time());
    if (!(look.speed >= 0)) table["speed"].origin().reject("cannot be negative");
}

void read_coastline(const Entry& file, const std::filesystem::path& folder, const Projection* projection,
                    Scene& scene) {
    scene.coastline.clear();
    if (file.text_or("").empty()) return;
    if (scene.axes.size() < 2 || scene.axes[1].is_vertical)
        file.origin().reject("needs a grid with both horizontal axes");
    const bool in_degrees = scene.axes[0].in_degrees;
    const bool is_projected = !in_degrees && projection != nullptr && !projection->wkt().empty();
    std::vector<std::vector<Pair>> lines;
    try {
        lines = gis::library().read_lines(folder / file.text(), in_degrees || is_projected);
    } catch (const std::runtime_error& error) {
        file.origin().reject(fmt::format("cannot be read from {}: {}", (folder / file.text()).string(), error.what()));
    }
    const double middle = std::midpoint(scene.axes[0].edges.front(), scene.axes[0].edges.back());
    const auto is_beside = [&](Pair from, Pair to, std::size_t n) {
        return std::max(from[n], to[n]) >= scene.axes[n].edges.front() &&
               std::min(from[n], to[n]) <= scene.axes[n].edges.back();
    };
    for (std::vector<Pair>& line : lines) {
        for (Pair& point : line) {
            if (is_projected) point = projection->to_map(point);
            if (in_degrees) point[0] = middle + std::remainder(point[0] - middle, 360);
        }
        for (std::size_t n = 1; n < line.size(); ++n) {
            const Pair from = line[n - 1], to = line[n];
            const double length = std::abs(to[0] - from[0]);
            if (!(length < (in_degrees ? 180 : infinity)) || !is_beside(from, to, 0) || !is_beside(from, to, 1))
                continue;
            if (scene.coastline.empty() || scene.coastline.back().back() != from) scene.coastline.push_back({from});
            scene.coastline.back().push_back(to);
        }
    }
}

std::vector<Setting> settings_of(const Look& look, const Scene& scene) {
    std::vector<std::string> names, ranges, slices, extents;
    for (const int number : look.shown) names.push_back(fmt::format("'{}'", scene.quantities[number].name));
    for (std::size_t n = 0; n < look.ranges.size(); ++n)
        if (const std::optional<Range>& range = look.ranges[n]; range && (!look.logarithmic || (*range)[0] > 0))
            ranges.push_back(fmt::format("'{}' = [{}]", scene.quantities[n].name, fmt::join(*range, ", ")));
    for (std::size_t n = 0; n < scene.axes.size(); ++n) {
        if (const std::optional<double>& at = look.slices[n])
            slices.push_back(fmt::format(
                "{} = {}",
                n == 2 && scene.layers > 0 ? graphics::level_names[static_cast<int>(look.level)] : scene.axes[n].name,
                *at));
        if (look.windows[n] != scene.axes[n].range())
            extents.push_back(fmt::format("{} = [{:.10g}]", scene.axes[n].name, fmt::join(look.windows[n], ", ")));
    }
    return {{"graphics.species", fmt::format("[{}]", fmt::join(names, ", "))},
            {"graphics.colormap", look.colormap, true},
            {"graphics.range", fmt::format("{{ {} }}", fmt::join(ranges, ", "))},
            {"graphics.scale", look.chooses_scale ? "auto" : (look.logarithmic ? "log" : "linear"), true},
            {"graphics.slice", fmt::format("{{ {} }}", fmt::join(slices, ", "))},
            {"graphics.extent", fmt::format("{{ {} }}", fmt::join(extents, ", "))},
            {"graphics.smooth", fmt::format("{}", look.smooth)},
            {"graphics.arrows", fmt::format("{}", look.arrows)},
            {"graphics.speed", fmt::format("{:.4g}", look.speed)}};
}

} // namespace sim
