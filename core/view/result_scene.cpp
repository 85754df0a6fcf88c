#include "core/view/result_scene.hpp"

#include "core/base/text.hpp"
#include "core/config/look.hpp"
#include "core/grid/true_places.hpp"
#include "core/output/result_layout.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>

namespace sim {
namespace {

using netcdf::Variable;

Variable required(int group, const std::string& name) {
    const std::optional<Variable> variable = Variable::find(group, name);
    if (!variable) throw netcdf::Error("it lacks " + name);
    return *variable;
}

template <class Work> auto with_file(const std::filesystem::path& path, Work work) {
    try {
        return work();
    } catch (const netcdf::Error& error) {
        throw InputError(fmt::format("error: cannot show {}: {}", path.string(), error.what()));
    }
}

Axis axis_of(const Variable& centres) {
    const std::string name = centres.name();
    if (name == "layer") {
        const auto count = static_cast<int>(centres.dimensions()[0].size);
        Axis layers = Axis::even(Direction::up, false, 0, count, count);
        layers.counts_layers = true;
        return layers;
    }
    const bool in_degrees = name == "lon" || name == "lat";
    const Direction direction =
        name == "z" ? Direction::up : (name == "y" || name == "lat" ? Direction::north : Direction::east);
    const std::vector<double> points = centres.read_all();
    std::vector<double> edges = centres.numbers("cell_edges");
    if (edges.empty() && points.size() == 1) edges = {points[0] - 0.5, points[0] + 0.5};
    return edges.size() == points.size() + 1 ? Axis::from_edges(direction, in_degrees, edges)
                                             : Axis::around(direction, in_degrees, points);
}

} // namespace

ResultScene::ResultScene(const std::filesystem::path& path, Options options) : path_(path) {
    with_file(path_, [&] {
        file_ = std::make_unique<netcdf::File>(netcdf::open_result(path, result_format_version));
        read_scene();
        read_markers();
        read_true_places();
        if (!options.config.empty()) return;
        options.config = path.string() + " (its config)";
        options.text = Variable{file_->id(), netcdf::of_the_group}.text("config");
    });
    for (const Setting& setting : options.settings)
        if (const std::string_view key = trimmed(setting.key); key != "title" && !key.starts_with("graphics"))
            Origin{}.fail(fmt::format("{} cannot be changed in a result", key), "title and the keys of [graphics] can");
    const Document document(options);
    scene_.title = document.root()["title"].text_or(scene_.title);
    read_look(document.root()["graphics"], scene_);
}

std::optional<int> ResultScene::group(int parent, std::string_view name) const {
    for (const auto& [own, id] : netcdf::groups_in(parent))
        if (own == name) return id;
    return std::nullopt;
}

void ResultScene::read_scene() {
    const int root = file_->id();
    const Variable time = required(root, "time"), mask = required(root, "mask");
    scene_.title = Variable{root, netcdf::of_the_group}.text("title");
    scene_.records = time.read_all();
    if (scene_.records.empty()) throw netcdf::Error("it has no record");
    scene_.span = {scene_.records.front(), scene_.records.back()};
    scene_.epoch = epoch_of(time.text("units"));

    const std::vector<netcdf::Dimension> dimensions = mask.dimensions();
    for (const netcdf::Dimension& dimension : dimensions)
        grid_.axes.insert(grid_.axes.begin(), axis_of(required(root, dimension.name)));
    scene_.axes = axes_to_show(grid_);
    for (const double fluid : mask.read_all()) fluid_.push_back(fluid != 0 ? 1 : 0);

    const std::optional<int> budget = group(root, "budget");
    for (const Variable& variable : Variable::all(root)) {
        const std::string name = variable.name(), units = variable.text("units");
        const std::vector<netcdf::Dimension> own = variable.dimensions();
        const bool is_field = own.size() == dimensions.size() + 1 && own[0].name == "time" && name != "cell_volume";
        const std::vector<double> until = variable.numbers("until");
        if (!is_field && until.empty()) continue;
        scene_.quantities.push_back({name, variable.text("long_name"), units == "1" ? "" : units,
                                     until.empty() ? std::nullopt : std::optional(until[0])});
        scene_.species += budget && group(*budget, name) ? 1 : 0;
    }
    if (scene_.quantities.empty()) throw netcdf::Error("its run wrote no field; --frames draws a run as it goes");

    const std::optional<int> flow = group(root, "flow_arrows");
    for (int axis = 0; flow && axis < 3; ++axis)
        for (const double cell : axis < grid_.dimensions() ? Variable{*flow, netcdf::of_the_group}.numbers(
                                                                 (grid_.axis(axis).name() + "_cells").c_str())
                                                           : std::vector{0.0})
            scene_.lattice[axis].push_back(static_cast<int>(cell));
}

void ResultScene::read_markers() {
    const std::size_t dimensions = grid_.axes.size();
    const std::vector<double> points = Variable{file_->id(), netcdf::of_the_group}.numbers("source_points");
    for (std::size_t first = 0; first + dimensions <= points.size(); first += dimensions)
        std::copy_n(&points[first], dimensions, scene_.sources.emplace_back().at.begin());
    const std::optional<int> probes = group(file_->id(), "probes");
    if (!probes) return;
    for (const auto& [name, id] : netcdf::groups_in(*probes)) {
        graphics::Marker& probe = scene_.probes.emplace_back(graphics::Marker{name});
        for (std::size_t axis = 0; axis < dimensions; ++axis)
            for (const double coordinate : Variable{id, netcdf::of_the_group}.numbers(grid_.axes[axis].name().c_str()))
                probe.at[axis] = grid_.axes[axis].in_own_terms(coordinate);
    }
}

// A result with no record of its layers' heights is shown by their numbers. One of an earlier format is shown by the
// axes of its grid, which its config may name.
void ResultScene::read_true_places() {
    const int root = file_->id();
    if (Variable{root, netcdf::of_the_group}.numbers("format_version") < std::vector<double>{4}) return;
    const std::optional<Variable> x = Variable::find(root, "x");
    TruePlaces places{.is_in_a_plane = Variable::find(root, "easting").has_value(),
                      .is_air = Variable::find(root, "air_density").has_value()};
    if (x && x->text("standard_name").empty() && grid_.dimensions() > 1) {
        const std::vector<double> east = required(root, places.is_in_a_plane ? "easting" : "lon").read_all(),
                                  north = required(root, places.is_in_a_plane ? "northing" : "lat").read_all();
        for (std::size_t n = 0; n < east.size(); ++n) places.centres.push_back({east[n], north.at(n)});
    }
    if (grid_.axes.back().counts_layers && Variable::find(root, "z") && Variable::find(root, "cell_area")) {
        const LayerHeights layers = heights(0);
        places.faces_of = [layers](Cell at) { return Pair{layers.face(at, -1), layers.face(at, 1)}; };
        Pair& range = places.heights.emplace(Pair{infinity, -infinity});
        cpu::each_cell(grid_.domain().box(), [&](Cell at) {
            if (fluid_[grid_.domain().box().rank(at)] != 0)
                range = {std::fmin(range[0], layers.face(at, -1)), std::fmax(range[1], layers.face(at, 1))};
        });
    }
    if (grid_.dimensions() > 1) show_in_true_places(scene_, places);
}

std::vector<double> ResultScene::read_grid(const std::string& name, std::size_t record) const {
    const Variable variable = required(file_->id(), name);
    std::vector<std::size_t> start, count;
    if (variable.dimensions().size() > grid_.axes.size()) {
        start.push_back(record);
        count.push_back(1);
    }
    append_box(grid_, grid_.domain().box(), start, count);
    return variable.read(start, count);
}

LayerHeights ResultScene::heights(std::size_t record) {
    const Box whole = grid_.domain().box();
    if (centres_.record != record) {
        const bool has_thickness = Variable::find(file_->id(), "dz").has_value();
        centres_ = {record, read_grid("z", record)};
        thickness_ = {record, read_grid(has_thickness ? "dz" : "cell_volume", record)};
        const std::vector<double> areas = required(file_->id(), "cell_area").read_all();
        for (std::size_t n = 0; !has_thickness && n < thickness_.values.size(); ++n)
            thickness_.values[n] /= areas[n % areas.size()];
    }
    return {{{.array = packed_array(centres_.values.data(), whole, sizeof(double))}, true},
            {{.array = packed_array(thickness_.values.data(), whole, sizeof(double))}, true}};
}

TypedStore ResultScene::subject(int quantity, std::size_t record) {
    Held& held = held_[quantity];
    const Box whole = grid_.domain().box();
    if (held.record != record) held = {record, read_grid(scene_.quantities[quantity].name, record)};
    return {{.array = packed_array(held.values.data(), whole, sizeof(double))}, true};
}

graphics::Picture ResultScene::series_of(int plotted) const {
    const std::string& species = scene_.quantities[plotted].name;
    const std::optional<int> probes = group(file_->id(), "probes"), budgets = group(file_->id(), "budget");
    const auto curve = [](const std::string& name, const std::vector<double>& times, const Variable& variable) {
        graphics::Curve own{name, times, variable.read_all()};
        own.values.resize(times.size());
        return own;
    };
    graphics::Picture picture;
    if (probes)
        for (const auto& [name, id] : netcdf::groups_in(*probes))
            picture.probes.push_back(curve(name, required(*probes, "time").read_all(), required(id, species)));
    if (const std::optional<int> own = budgets ? group(*budgets, species) : std::nullopt) {
        for (const BudgetTerm& term : budget_terms)
            picture.budget.push_back(curve(term.name, scene_.records, required(*own, term.name)));
        picture.mass_units = required(*own, "mass").text("units");
    }
    return picture;
}

graphics::Picture ResultScene::picture(std::size_t record, const graphics::Wish& wish) {
    return with_file(path_, [&] {
        if (wish.plotted >= 0 && (!series_ || series_->first != wish.plotted))
            series_ = {wish.plotted, series_of(wish.plotted)};
        graphics::Picture picture = wish.plotted >= 0 && series_ ? series_->second : graphics::Picture{};
        picture.time = scene_.records[record];
        std::erase_if(held_, [&](const auto& held) {
            return std::ranges::count(wish.panes, held.first, &graphics::Pane::quantity) == 0;
        });
        picture.planes = camera_.take(
            *cpu_, {.domain = grid_.domain(), .mask = fluid_.data()}, wish.panes,
            [&](int quantity) { return subject(quantity, record); }, [&] { return heights(record); });
        if (const std::optional<int> flow = wish.arrows ? group(file_->id(), "flow_arrows") : std::nullopt) {
            const auto& [x, y, z] = scene_.lattice;
            const std::size_t start[] = {record, 0, 0},
                              count[] = {1, x.size() * y.size() * z.size(), grid_.axes.size()};
            for (const double speed : required(*flow, "velocity").read(start, count))
                picture.arrows.push_back(static_cast<float>(speed));
        }
        return picture;
    });
}

} // namespace sim
