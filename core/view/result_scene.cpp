#include "core/view/result_scene.hpp"

#include "core/base/dates.hpp"
#include "core/base/text.hpp"
#include "core/config/look.hpp"
#include "core/config/quantity.hpp"
#include "core/grid/true_places.hpp"
#include "core/output/result_layout.hpp"

#include <fmt/format.h>
#include <sim/error.hpp>

#include <charconv>
#include <regex>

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

/// Returns the species whose concentration a variable holds, if any.
std::optional<std::size_t> species_measured_by(const std::string& name, const std::vector<std::string>& species) {
    static const std::regex of_a_statistic("(.+)_(max|mean|p[0-9][0-9_]*)");
    std::smatch parts;
    const std::string stem = name.ends_with("_ensemble_mean") ? name.substr(0, name.rfind("_ensemble_mean"))
                             : std::regex_match(name, parts, of_a_statistic) ? parts[1].str()
                                                                             : name;
    for (const std::string& each : {name, stem})
        if (const auto found = std::ranges::find(species, each); found != species.end()) return found - species.begin();
    return {};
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

ResultScene::ResultScene(const std::filesystem::path& path, Options options, bool of_a_time) : path_(path) {
    const bool has_its_own_coastline =
        options.config.empty() && std::ranges::none_of(options.settings, [](const Setting& each) {
            return each.key.find("coastline") != std::string::npos || each.value.find("coastline") != std::string::npos;
        });
    with_file(path_, [&] {
        file_ = std::make_unique<netcdf::File>(netcdf::open_result(path, result_format_version));
        if (!options.config.empty()) return;
        options.config = path.string() + " (its config)";
        // The [graphics] of a config is meant for its concentrations.
        const Variable global{file_->id(), netcdf::of_the_group};
        options.text = global.text("direction").empty() ? global.text("config") : "";
    });
    for (const Setting& setting : options.settings)
        if (const std::string_view key = trimmed(setting.key); key != "title" && !key.starts_with("graphics"))
            Origin{}.fail(fmt::format("{} cannot be changed in a result", key), "title and the keys of [graphics] can");
    const Document document(options);
    with_file(path_, [&] {
        const std::optional<Variable> members = Variable::find(file_->id(), status_name);
        if (const Entry member = document.root()["graphics"]["member"]; member && members) {
            member_ = static_cast<std::size_t>(member.integer(0, static_cast<int>(members->dimensions()[0].size) - 1));
            if (members->read_all()[member_] != 1) member.origin().reject("has failed, or has not finished");
            has_a_member_ = true;
        }
        read_scene();
        choose_among_maps(of_a_time);
        read_markers();
        read_observations();
        read_true_places();
    });
    scene_.title = document.root()["title"].text_or(scene_.title);
    read_look(document.root()["graphics"], scene_);
    if (const Entry coastline = document.root()["graphics"]["coastline"]; coastline && !has_its_own_coastline)
        read_coastline(coastline, options.config.parent_path(),
                       crs().empty() ? nullptr : Projection::defined_by(crs()).get(), scene_);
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

    for (const netcdf::Dimension& dimension : mask.dimensions())
        if (dimension.name != "member") grid_.axes.insert(grid_.axes.begin(), axis_of(required(root, dimension.name)));
    scene_.axes = axes_to_show(grid_);
    for (const double fluid : read_grid("mask", 0)) fluid_.push_back(fluid != 0 ? 1 : 0);
    read_quantities();

    const std::optional<int> flow = group(root, "flow_arrows");
    for (int axis = 0; flow && axis < 3; ++axis)
        for (const double cell : axis < grid_.dimensions() ? Variable{*flow, netcdf::of_the_group}.numbers(
                                                                 (grid_.axis(axis).name() + "_cells").c_str())
                                                           : std::vector{0.0})
            scene_.lattice[axis].push_back(static_cast<int>(cell));
}

// The species come first. A sweep shows its maps of risk unless it is told otherwise, or else the members' means.
void ResultScene::read_quantities() {
    const int root = file_->id();
    const std::optional<int> budget = group(root, "budget");
    const bool is_a_sweep = Variable::find(root, status_name).has_value();
    std::vector<std::string> species;
    for (const auto& [name, id] : budget ? netcdf::groups_in(*budget) : decltype(netcdf::groups_in(root))())
        species.push_back(name);
    std::vector<graphics::Quantity> over_members;
    for (const Variable& variable : Variable::all(root)) {
        const std::string name = variable.name(), units = variable.text("units");
        const std::vector<netcdf::Dimension> own = variable.dimensions();
        const bool by_member = !own.empty() && own[0].name == "member";
        const bool by_record = std::ranges::count(own, "time", &netcdf::Dimension::name) > 0;
        const bool is_on_the_grid = own.size() == grid_.axes.size() + (by_member ? 1 : 0) + (by_record ? 1 : 0);
        const std::vector<double> until = variable.numbers("until");
        const bool is_a_map = is_a_sweep ? by_member || !variable.numbers("threshold").empty() : !until.empty();
        if (!is_on_the_grid || !(by_record || is_a_map) || name == "cell_volume" || name == "mask") continue;

        graphics::Quantity quantity{name, variable.text("long_name"), units == "1" ? "" : units};
        if (!by_record) quantity.until = until.empty() ? scene_.span[1] : until[0];
        if (by_member) quantity.long_name += fmt::format(" in member {}", member_);
        if (const std::optional<std::size_t> owner = species_measured_by(name, species))
            quantity.thresholds =
                Variable{root, netcdf::of_the_group}.numbers(("thresholds_of_" + species[*owner]).c_str());
        (is_a_sweep && !by_member ? over_members : scene_.quantities).push_back(quantity);
        scene_.species += std::ranges::count(species, name) > 0 ? 1 : 0;
    }
    scene_.look.ranges.resize(scene_.quantities.size());
    const bool has_risks =
        fluid_.size() > 1 && std::ranges::any_of(over_members, [](const auto& each) { return each.until.has_value(); });
    for (const graphics::Quantity& quantity : over_members) {
        if (quantity.until.has_value() == has_risks)
            scene_.look.shown.push_back(static_cast<int>(scene_.quantities.size()));
        scene_.quantities.push_back(quantity);
        const bool is_a_share = !required(root, quantity.name).numbers("threshold").empty();
        scene_.look.ranges.push_back(is_a_share ? std::optional(graphics::Range{0, 1}) : std::nullopt);
    }
    if (scene_.quantities.empty()) throw netcdf::Error("its run wrote no field; --frames draws a run as it goes");
}

void ResultScene::choose_among_maps(bool of_a_time) {
    for (const bool by_record : {of_a_time, false}) {
        if (!scene_.look.shown.empty()) return;
        for (int n = 0; const graphics::Quantity& each : scene_.quantities) {
            if (required(file_->id(), each.name).numbers("is_shown") == std::vector<double>{1} &&
                each.until.has_value() != by_record)
                scene_.look.shown.push_back(n);
            ++n;
        }
    }
}

bool ResultScene::is_curvilinear() const {
    const std::optional<Variable> x = Variable::find(file_->id(), "x");
    return x && x->text("standard_name").empty() && grid_.dimensions() > 1 && scene_.columns;
}

std::string ResultScene::crs() const {
    const std::string name = required(file_->id(), "mask").text("grid_mapping");
    return name.empty() ? "" : required(file_->id(), name).text("crs_wkt");
}

std::size_t ResultScene::record_at(const std::string& text, const std::string& option) const {
    if (text.empty()) return scene_.records.size() - 1;
    const Origin origin{.key = option};
    double time = 0;
    if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), time);
        error != std::errc{} || *end != 0) {
        const std::optional<double> date = parse_date(text);
        const std::optional<Quantity> quantity = Quantity::split(text);
        if (date ? !scene_.epoch : !quantity)
            origin.reject(scene_.epoch ? "must be a date or a time" : "must be a time, such as \"6 h\"");
        if (date && scene_.epoch) time = *date - *scene_.epoch;
        if (!date && quantity) time = quantity->measured_as(measures::time(), origin);
    }
    const auto [start, end] = scene_.span;
    const Timing timing{.epoch = scene_.epoch};
    if (!(std::abs(time - std::clamp(time, start, end)) <= 1e-9 * (end - start)))
        origin.reject(fmt::format("is {}, and the records run from {} to {}", timing.describe(time),
                                  timing.describe(start), timing.describe(end)));
    const auto distance = [&](double record) { return std::abs(record - time); };
    return static_cast<std::size_t>(std::ranges::min_element(scene_.records, {}, distance) - scene_.records.begin());
}

std::vector<double> ResultScene::values(const std::string& name, std::size_t record) const {
    return with_file(path_, [&] {
        if (required(file_->id(), name).dimensions()[0].name == "member" && !has_a_member_)
            throw netcdf::Error("each member has its own " + name + "; pick one with --set graphics.member=N");
        return read_grid(name, record);
    });
}

std::vector<double> ResultScene::read_series(const Variable& variable) const {
    const std::vector<netcdf::Dimension> own = variable.dimensions();
    if (own.size() == 1) return variable.read_all();
    return variable.read(std::vector<std::size_t>{member_, 0}, std::vector<std::size_t>{1, own[1].size});
}

void ResultScene::read_markers() {
    const std::size_t dimensions = grid_.axes.size();
    const std::vector<double> points = Variable{file_->id(), netcdf::of_the_group}.numbers("source_points");
    for (std::size_t first = 0; first + dimensions <= points.size(); first += dimensions)
        std::copy_n(&points[first], dimensions, scene_.sources.emplace_back().at.begin());
    const Variable global{file_->id(), netcdf::of_the_group};
    const std::vector<double> coast = global.numbers("coastline");
    for (std::size_t n = 0; n + 1 < coast.size(); n += 2) {
        if (n == 0 || std::isnan(coast[n])) scene_.coastline.emplace_back();
        if (!std::isnan(coast[n])) scene_.coastline.back().push_back({coast[n], coast[n + 1]});
    }
    for (const double ratio : global.numbers("ground_over_map")) scene_.ground_over_map = ratio;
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
    for (const netcdf::Dimension& dimension : variable.dimensions()) {
        if (dimension.name != "member" && dimension.name != "time") continue;
        start.push_back(dimension.name == "time" ? record : member_);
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

void ResultScene::read_observations() {
    const std::optional<int> all = group(file_->id(), "observations");
    for (int s = 0; all && s < scene_.species; ++s) {
        const std::optional<int> own = group(*all, scene_.quantities[s].name);
        if (!own) continue;
        const std::vector<double> times = required(*own, "time").read_all(),
                                  values = required(*own, "measured").read_all(),
                                  limits = required(*own, "is_below_limit").read_all();
        for (std::size_t n = 0; const std::string& place : required(*own, "probe").read_texts()) {
            add_measured({.species = s, .time = times.at(n), .value = values.at(n), .is_a_limit = limits.at(n) != 0},
                         place, scene_);
            ++n;
        }
    }
}

void ResultScene::add_modelled(const std::string& species, std::vector<graphics::Curve>& curves) const {
    const std::optional<int> all = group(file_->id(), "observations"), own = all ? group(*all, species) : std::nullopt;
    if (!own) return;
    const std::vector<double> times = required(*own, "time").read_all(),
                              values = read_series(required(*own, "modelled"));
    const std::vector<std::string> places = required(*own, "probe").read_texts();
    for (graphics::Curve& curve : curves) {
        std::map<double, double> points;
        for (std::size_t n = 0; n < curve.times.size(); ++n) points[curve.times[n]] = curve.values[n];
        for (std::size_t n = 0; n < places.size(); ++n)
            if (places[n] == curve.name && !std::isnan(values.at(n))) points[times.at(n)] = values[n];
        curve = {curve.name};
        for (const auto& [time, value] : points) {
            curve.times.push_back(time);
            curve.values.push_back(value);
        }
    }
}

graphics::Picture ResultScene::series_of(int plotted) const {
    const std::string& species = scene_.quantities[plotted].name;
    const std::optional<int> probes = group(file_->id(), "probes"), budgets = group(file_->id(), "budget");
    const auto curve = [&](const std::string& name, const std::vector<double>& times, const Variable& variable) {
        graphics::Curve own{name, times, read_series(variable)};
        own.values.resize(times.size());
        return own;
    };
    graphics::Picture picture;
    if (probes)
        for (const auto& [name, id] : netcdf::groups_in(*probes))
            picture.probes.push_back(curve(name, required(*probes, "time").read_all(), required(id, species)));
    add_modelled(species, picture.probes);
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
        for (const graphics::Pane& pane : wish.panes)
            if (const graphics::Quantity& own = scene_.quantities[pane.quantity]; fluid_.size() == 1) {
                graphics::Curve& history = picture.histories.emplace_back(graphics::Curve{own.name, scene_.records});
                const Variable variable = required(file_->id(), own.name);
                history.values = variable.read_all();
                const bool by_member = variable.dimensions()[0].name == "member";
                const std::size_t count = own.until ? 1 : scene_.records.size();
                history.values.erase(history.values.begin(),
                                     history.values.begin() + static_cast<Index>(by_member ? member_ * count : 0));
                history.values.resize(count);
                history.values.resize(scene_.records.size(), double{history.values[0]});
            }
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
