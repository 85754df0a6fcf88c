#include "core/config/places.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/formula/evaluator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace sim {
namespace {

enum class Vertical : unsigned char { z, depth, height };

/// Finds the layer at a depth, a height or a level in a flow model's columns, as the surface rises and falls.
class LayerFinder {
public:
    LayerFinder(const Model& model, Vertical kind, Origin origin)
        : model_(model), flow_(model.flow->reduced), kind_(kind), origin_(std::move(origin)) {}

    /// Returns the number of the layer, with a fraction. A level that lies outside the fluid is refused if
    /// `is_strict`, and is otherwise moved to the nearest fluid.
    double layer_at(const Point& point, double time, bool is_strict) {
        const std::optional<int> x = flow_->axes[0].cell_holding(point[0]), y = flow_->axes[1].cell_holding(point[1]);
        if (!x || !y) return 0; // it is refused as outside the grid
        const std::vector<double> heights = heights_at({*x, *y, 0}, time);
        const double bed = heights.front(), surface = heights.back(), slack = 1e-6 * (surface - bed);
        if (!(surface > bed)) return flow_->layers;
        const double z =
            kind_ == Vertical::z ? point[2] : (kind_ == Vertical::depth ? surface - point[2] : bed + point[2]);
        const bool is_near_the_surface = kind_ == Vertical::z && point[2] <= 0 && z > surface && !model_.flow->is_air();
        if (is_strict && !is_near_the_surface && !(z >= bed - slack && z <= surface + slack))
            origin_.reject(fmt::format("lies {} the fluid, which there reaches from z = {:.5g} to {:.5g} m at {}",
                                       z < bed ? "below" : "above", bed, surface, model_.timing.describe(time)),
                           "`depth` counts down from the surface, and `height` up from the bed or the ground");
        const double inside = std::clamp(z, bed + slack, surface - slack);
        const auto above = std::ranges::upper_bound(heights, inside);
        return static_cast<double>(above - heights.begin() - 1) + (inside - above[-1]) / (*above - above[-1]);
    }

private:
    const std::vector<double>& record_at(Cell column, std::size_t record) {
        constexpr std::size_t most_kept = 8;
        const std::tuple key(column.x, column.y, record);
        if (const auto found = known_.find(key); found != known_.end()) return found->second;
        if (known_.size() == most_kept) known_.clear();
        const IoLibraryLock lock;
        Block heights;
        with_file_of(Field{.origin = model_.flow->origin, .files = model_.flow->files->paths}, [&] {
            heights = flow_->read(FlowModel::Quantity::interfaces, record,
                                  {column, {column.x + 1, column.y + 1, flow_->layers + 1}});
        });
        return known_[key] = std::move(heights.values);
    }

    std::vector<double> heights_at(Cell column, double time) {
        const std::vector<double>& times = flow_->times;
        const double moment = model_.flow->among_records(time, model_.timing.epoch);
        const auto later = static_cast<std::size_t>(std::ranges::upper_bound(times, moment) - times.begin());
        std::vector<double> heights =
            record_at(column, flow_->volumes_change ? std::max<std::size_t>(later, 1) - 1 : 0);
        if (!flow_->volumes_change || later == 0 || later == times.size()) return heights;
        const double share = (moment - times[later - 1]) / (times[later] - times[later - 1]);
        std::ranges::transform(heights, record_at(column, later), heights.begin(),
                               [&](double a, double b) { return std::lerp(a, b, share); });
        return heights;
    }

    const Model& model_;
    std::shared_ptr<FlowModel> flow_;
    Vertical kind_;
    Origin origin_;
    std::map<std::tuple<int, int, std::size_t>, std::vector<double>> known_;
};

/// The entries of a place, with one for each axis of the grid.
struct GivenPlace {
    std::vector<Entry> coordinates;
    bool is_on_earth = false; ///< it is in longitude and latitude, though the grid's axes are not
    Vertical vertical = Vertical::z;
};

std::vector<std::string> names_of_axes(const Grid& grid) {
    std::vector<std::string> names;
    for (const Axis& axis : grid.axes) names.push_back(axis_name(axis.direction, axis.in_degrees));
    return names;
}

GivenPlace place_by_names(const Entry& entry, const Model& model) {
    entry.check_keys("place");
    const Grid& grid = model.grid;
    GivenPlace place{.is_on_earth = !grid.spherical() && (entry["lon"] || entry["lat"])};
    if (place.is_on_earth && (!grid.projection || grid.projection->is_in_a_plane()))
        entry.origin().reject("is in longitude and latitude, and the grid has no projection",
                              grid.projection ? "give x and y" : R"(name it, as in grid.crs = "EPSG:32633")");
    std::vector<std::string> names = names_of_axes(grid);
    if (place.is_on_earth) std::ranges::copy(std::array{"lon", "lat"}, names.begin());
    const Entry level = entry.one_of({"z", "depth", "height"}, grid.vertical_axis() >= 0);
    if (grid.vertical_axis() >= 0) {
        names.back() = level.name();
        place.vertical =
            level.name() == "z" ? Vertical::z : (level.name() == "depth" ? Vertical::depth : Vertical::height);
    }
    // The one layer of a flow model has every depth, so that a config suits any flow.layers.
    for (const Entry& given : entry.members())
        if (std::ranges::count(names, given.name()) == 0 && !(model.flow && level && given.name() == level.name()))
            given.name_origin().reject(fmt::format("is not one of {}", fmt::join(names, ", ")));
    if (place.vertical == Vertical::depth && model.has_layers() && model.flow->is_air())
        level.name_origin().reject("is for water", "in the air, give the `height` above the ground");
    if (place.vertical == Vertical::height && !model.flow && model.has_land())
        level.name_origin().reject("needs a flat bed, or layers from [flow]", "give `z` or `depth`");
    for (const std::string& name : names) place.coordinates.push_back(entry.required(name));
    return place;
}

GivenPlace place_by_order(const Entry& entry, const Grid& grid) {
    if (grid.curvilinear && !grid.curvilinear->is_in_a_plane())
        entry.origin().reject("needs its coordinates by name on a curvilinear grid",
                              R"(write { lon = 5.3, lat = 60.4, depth = "2 m" })");
    if (entry.items().size() != grid.axes.size())
        entry.origin().reject(fmt::format("needs {}: [{}]", counted(grid.axes.size(), "coordinate"),
                                          fmt::join(names_of_axes(grid), ", ")));
    return {entry.items()};
}

/// Returns how far a point has moved, in shares of what one piece of a track may cover.
double moved_between(const Point& from, const Point& to, const Grid& grid) {
    double most = 0;
    for (int number = 0; number < grid.dimensions(); ++number) {
        const Axis& axis = grid.axis(number);
        const double width = axis.size(2 * axis.cell_holding(from[number]).value_or(0) + 1);
        most = std::max(most, std::abs(axis.in_own_terms(to[number]) - axis.in_own_terms(from[number])) /
                                  (axis.counts_layers ? 1 : width / 2));
    }
    return most;
}

} // namespace

TruePlaces true_places_of(const Model& model) {
    const Grid& grid = model.grid;
    const ModelFlow& flow = *model.flow;
    TruePlaces places{.is_in_a_plane = grid.curvilinear && grid.curvilinear->is_in_a_plane(), .is_air = flow.is_air()};
    cpu::each_cell(grid.curvilinear ? grid.domain().whole().with(2, 0, 1) : Box{}, [&](Cell at) {
        places.centres.push_back(grid.curvilinear->to_earth({grid.axis(0).centre(at.x), grid.axis(1).centre(at.y)}));
    });
    if (!model.has_layers()) return places;

    const auto heights_in = [&flow, record = flow.record_by(model.timing.start, model.timing.epoch)](const Box& box) {
        Block heights;
        with_file_of(Field{.origin = flow.origin, .files = flow.files->paths}, [&] {
            heights =
                flow.reduced->read(FlowModel::Quantity::interfaces, record, box.with(2, 0, flow.reduced->layers + 1));
        });
        return heights;
    };
    Pair& range = places.heights.emplace(Pair{infinity, -infinity});
    const Box window = flow.window.with(2, 0, flow.reduced->layers).within(flow.reduced->cells());
    const int rows = static_cast<int>(std::max<Index>(1, (Index{1} << 22U) / window.with(1, 0, 1).count()));
    for (int first = window.begin.y; first < window.end.y; first += rows) {
        const Box part = window.with(1, first, std::min(first + rows, window.end.y));
        const Block heights = heights_in(part), is_fluid = flow.reduced->mask(part);
        cpu::each_cell(part, [&](Cell at) {
            if (is_fluid(at) != 0)
                range = {std::fmin(range[0], heights(at)), std::fmax(range[1], heights(at.moved(2, 1)))};
        });
    }
    if (!(range[0] <= range[1])) range = {0, 1};
    places.faces_of = [&flow, window, heights_in](Cell at) {
        const Cell own{std::min(window.begin.x + at.x / flow.refinement, window.end.x - 1),
                       window.begin.y + at.y / flow.refinement, at.z};
        const Block heights = heights_in({own, {own.x + 1, own.y + 1, 1}});
        return Pair{heights(own), heights(own.moved(2, 1))};
    };
    return places;
}

Location read_location(const Entry& entry, double time, const Model& model, Values& values) {
    const Grid& grid = model.grid;
    const GivenPlace place = entry.is_table() ? place_by_names(entry, model) : place_by_order(entry, grid);
    std::vector<formula::Id> formulas;
    bool moves = model.has_layers() && model.flow->reduced->volumes_change;
    for (const Entry& coordinate : place.coordinates) {
        const bool in_degrees = formulas.size() < 2 && (place.is_on_earth || grid.spherical());
        const Formula value = values.formula(coordinate, measures::along(in_degrees), ~unsigned{formula::on_time});
        if (!model.graph[value.id].is_scalar()) value.origin.reject("cannot depend on a field");
        values.settle(value);
        moves |= model.graph.depends(formulas.emplace_back(value.id), formula::on_time);
    }

    const auto layers =
        model.has_layers() ? std::make_shared<LayerFinder>(model, place.vertical, entry.origin()) : nullptr;
    const bool is_mapped = place.is_on_earth || (grid.projection && grid.projection->is_in_a_plane());
    const auto point_at = [&model, formulas, layers, is_mapped, vertical = place.vertical,
                           origin = entry.origin()](double when, bool is_strict) {
        Point point{};
        formula::Evaluator(model.graph, formulas, {}).evaluate(when, {point.data(), formulas.size()});
        if (!std::isfinite(point[0] + point[1] + point[2])) origin.reject("is not a finite number");
        if (is_mapped) std::ranges::copy(model.grid.projection->to_map({point[0], point[1]}), point.begin());
        if (!std::isfinite(point[0]))
            origin.reject("is not on the grid's map", "check the order of the coordinates, and their signs");
        const Pair range = model.grid.axes.back().range();
        double& level = point[formulas.size() - 1];
        if (layers)
            level = layers->layer_at(point, when, is_strict);
        else if (vertical != Vertical::z)
            level = vertical == Vertical::depth ? range[1] - level : range[0] + level;
        return point;
    };
    Location location{point_at(std::clamp(time, model.timing.start, model.timing.end), true), entry.origin()};
    if (moves) location.track = [point_at](double when) { return point_at(when, false); };
    return location;
}

// The track is followed in spans that grow with its age, and that are never longer than half the time between the
// flow's records. They do not depend on the end of the run, so an extended run keeps its earlier pieces.
void add_along_its_track(const Source& source, Model& model) {
    constexpr std::size_t most_pieces = 200'000;
    const Timing& timing = model.timing;
    const double start = std::max(source.start, timing.start), end = std::min(source.end, timing.end);
    if (!source.at || !source.at->track || !(end > start)) return model.sources.push_back(source);

    const auto& track = source.at->track;
    double longest = infinity;
    if (model.has_layers())
        for (std::size_t n = 1; n < model.flow->whole->times.size(); ++n)
            longest = std::min(longest, (model.flow->whole->times[n] - model.flow->whole->times[n - 1]) / 2);
    const double shortest = 1e-6 + 1e-10 * std::abs(start);
    double piece_start = start, span = shortest;
    Point first = track(start);
    const auto close_piece = [&](double piece_end, bool is_last) {
        if (model.sources.size() == most_pieces)
            source.at->origin.reject("crosses too many cells: the limit is 100,000 for all sources together");
        Source& piece = model.sources.emplace_back(source);
        piece.at = Location{track(std::midpoint(piece_start, piece_end)), source.at->origin};
        piece.continues = piece_start > start;
        for (int n = 0; piece.continues && n < model.grid.dimensions(); ++n)
            if (const Axis& axis = model.grid.axis(n);
                !axis.counts_layers && !axis.cell_holding(axis.in_own_terms(piece.at->point[n])))
                source.at->origin.reject("has left the grid by " + timing.describe(piece_end),
                                         "give the source an `end` before that");
        piece.start = piece.continues ? piece_start : source.start;
        piece.end = is_last ? source.end : piece_end;
        piece_start = piece_end;
    };
    for (double now = start; now < end;) {
        const double next = std::min(now + span, end), moved = moved_between(first, track(next), model.grid);
        if (moved <= 1 ||
            (now == piece_start && span < 1e-6 * (now - start) + shortest)) { // a jump cannot be followed more closely
            now = next;
            span = std::min({2 * span, longest, (now - start) / 16 + shortest});
        } else if (now == piece_start) {
            span /= 2;
        } else {
            close_piece(now, false);
            first = track(now);
        }
    }
    close_piece(end, true);
}

} // namespace sim
