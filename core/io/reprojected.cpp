#include "core/io/reprojected.hpp"

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

/// A place on the run's grid, as a field's own map has it.
Pair on_map_of(const Dataset& data, const Projection* of_grid, Pair place) {
    const Pair lon_lat = of_grid != nullptr ? of_grid->to_earth(place) : place;
    return data.projection ? data.projection->to_map(lon_lat) : lon_lat;
}

MapFrame frame_of(const Projection* projection, Pair place) {
    return projection != nullptr ? projection->frame_at(place) : MapFrame{};
}

/// The two points of an axis around a coordinate, and the share of the second.
struct Bracket {
    int first = 0, second = 0;
    double share = 0;
    bool is_beyond = false;

    Bracket() = default;
    Bracket(const Axis& axis, double coordinate) {
        const double own =
            std::isfinite(coordinate) ? axis.in_own_terms(coordinate) : axis.position.back() + axis.extent();
        const std::optional<int> holder = axis.cell_holding(own);
        const int cell = holder.value_or(own < axis.position.front() ? 0 : axis.cells() - 1),
                  other = cell + (own < axis.centre(cell) ? -1 : 1);
        const bool has_other = holder && (axis.circles_the_globe() || (other >= 0 && other < axis.cells()));
        is_beyond = !holder;
        first = cell;
        second = has_other ? axis.stored(other) : cell;
        share = has_other ? (own - axis.centre(cell)) / (axis.centre(other) - axis.centre(cell)) : 0;
    }
};

/// Where the points of a region lie in one field.
class Stencils {
public:
    Stencils(Dataset& data, const Reprojection& how) : data_(data), how_(how) {}

    void add(Pair own) {
        std::array<Bracket, 2>& brackets = brackets_.emplace_back();
        for (std::size_t n = 0; data_.has_a_map() && n < 2; ++n) {
            brackets[n] = {data_.axes[n], own[n]};
            if (how_.nearest) brackets[n].share = 0;
            low_[n] = std::min({low_[n], brackets[n].first, brackets[n].second});
            high_[n] = std::max({high_[n], brackets[n].first, brackets[n].second});
        }
    }

    /// For each layer, at each point.
    std::vector<double> sample(std::size_t record, Dataset::Span layers) const {
        const int left = data_.has_a_map() ? low_[0] : 0, bottom = data_.has_a_map() ? low_[1] : 0;
        const Dataset::Span x{left, high_[0] - left + 1}, y{bottom, high_[1] - bottom + 1};
        const std::vector<double> stored =
            data_.read(record, data_.has_a_map() ? Dataset::Region{x, y, layers} : Dataset::Region{layers});
        std::vector<double> values;
        values.reserve(brackets_.size() * static_cast<std::size_t>(layers.count));
        for (Index layer = 0; layer < layers.count; ++layer)
            for (const auto& [along_x, along_y] : brackets_)
                values.push_back(blend(along_x, along_y, [&](int i, int j) {
                    return stored[static_cast<std::size_t>((layer * y.count + j - y.first) * x.count + i - x.first)];
                }));
        return values;
    }

private:
    template <class Read> double blend(const Bracket& x, const Bracket& y, Read read) const {
        if (how_.beyond && (x.is_beyond || y.is_beyond)) return *how_.beyond;
        double sum = 0, weights = 0;
        for (const auto& [j, upwards] : {std::pair(y.first, 1 - y.share), {y.second, y.share}})
            for (const auto& [i, across] : {std::pair(x.first, 1 - x.share), {x.second, x.share}}) {
                const double stored = read(i, j), value = std::isnan(stored) ? how_.missing.value_or(stored) : stored;
                if (std::isnan(value)) continue;
                sum += upwards * across * value;
                weights += upwards * across;
            }
        return weights > (how_.spreads_gaps ? 0.5 : 0) ? sum / weights : std::nan("");
    }

    Dataset& data_;
    const Reprojection& how_;
    std::vector<std::array<Bracket, 2>> brackets_;
    std::array<int, 2> low_{std::numeric_limits<int>::max(), std::numeric_limits<int>::max()}, high_{};
};

/// Points along an axis of the grid that resolve a field on another map: the grid's own centres, or more where the
/// field is finer and must be averaged, or fewer where four to each of its cells are enough.
Axis lattice_along(int number, const Dataset& data, const Grid& grid) {
    const Axis& axis = grid.axis(number);
    double crossed = 8; // cells of the field; for one with none, the map's turning must be followed
    if (data.has_a_map()) {
        Pair middle{grid.axis(0).centre(grid.axis(0).cells() / 2), grid.axis(1).centre(grid.axis(1).cells() / 2)};
        const Pair from = on_map_of(data, grid.projection.get(), middle);
        middle[number] += 1e-4 * axis.extent();
        const Pair to = on_map_of(data, grid.projection.get(), middle);
        const auto in_cells = [&](std::size_t n) {
            const Axis& own = data.axes[n];
            return (own.is_longitude() ? std::remainder(to[n] - from[n], 360) : to[n] - from[n]) /
                   own.size(2 * Bracket(own, from[n]).first + 1);
        };
        crossed = std::fmin(1e4 * std::hypot(in_cells(0), in_cells(1)), data.axes[0].cells() + data.axes[1].cells());
    }
    if (const int count = std::max(32, static_cast<int>(4 * crossed)); count < axis.cells()) {
        std::vector<double> points;
        for (int n = 0; n < count; ++n)
            points.push_back(std::lerp(axis.centre(0), axis.centre(axis.cells() - 1), n / (count - 1.0)));
        return Axis::around(axis.direction, axis.in_degrees, points);
    }
    return axis.cut(0, axis.cells(), std::max(1, static_cast<int>(std::lround(crossed / axis.cells()))));
}

class Reprojected : public Dataset {
public:
    Reprojected(Reprojection how, const Grid& grid)
        : Dataset(*how.source), how_(std::move(how)), of_grid_(grid.projection),
          moves_{is_on_another_map(*how_.source, grid), how_.partner && is_on_another_map(*how_.partner, grid)} {
        if (has_a_map() && !moves_[0]) return;
        if (has_a_map()) resolution = axes[1].extent() / axes[1].cells() * axes[1].metres_in_a_unit(0);
        axes.erase(axes.begin(), axes.begin() + (has_a_map() ? 2 : 0));
        axes.insert(axes.begin(), {lattice_along(0, *how_.source, grid), lattice_along(1, *how_.source, grid)});
        projection = of_grid_;
    }

    std::vector<double> read(std::size_t record, const Region& region) override {
        const Plan& plan = plan_for(region);
        std::vector<double> values = plan.own.sample(record, region[2]);
        const std::vector<double> others = plan.other ? plan.other->sample(record, region[2]) : std::vector<double>();
        for (std::size_t n = 0; !plan.turns.empty() && n < values.size(); ++n) {
            const Pair& turn = plan.turns[n % plan.turns.size()];
            if (plan.other)
                values[n] = turn[0] * values[n] + (std::isnan(others[n]) ? 0 : turn[1] * others[n]);
            else
                values[n] = std::fmod(values[n] - turn[0] + full_turn, full_turn);
        }
        return values;
    }

private:
    struct Plan {
        Stencils own;
        std::optional<Stencils> other;
        std::vector<Pair> turns; ///< the weights of the two components, or what a bearing loses
    };

    const Plan& plan_for(const Region& region) {
        constexpr std::size_t most_kept = 3;
        const std::array key{region[0].first, region[0].count, region[1].first, region[1].count};
        if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
        if (plans_.size() == most_kept) plans_.clear();
        Plan& plan = plans_.emplace(key, Plan{{*how_.source, how_}}).first->second;
        if (how_.partner) plan.other.emplace(*how_.partner, how_);
        for (int j = 0; j < region[1].count; ++j)
            for (int i = 0; i < region[0].count; ++i)
                add_point(plan, {axes[0].centre(region[0].first + i), axes[1].centre(region[1].first + j)});
        return plan;
    }

    void add_point(Plan& plan, Pair place) const {
        const Pair own = moves_[0] ? on_map_of(*how_.source, of_grid_.get(), place) : place;
        plan.own.add(own);
        if (is_a_bearing)
            plan.turns.push_back({frame_of(of_grid_.get(), place).turn() / (360 * radian) * full_turn, 0});
        if (!plan.other) return;
        plan.other->add(moves_[1] ? on_map_of(*how_.partner, of_grid_.get(), place) : place);
        const bool is_first = component == Component::east || component == Component::x;
        const MapFrame given = component >= Component::x ? frame_of(how_.source->projection.get(), own) : MapFrame{},
                       wanted = frame_of(of_grid_.get(), place);
        const auto share_of = [&](bool first) {
            return wanted.along_axes(given.on_earth(first ? Pair{1, 0} : Pair{0, 1}))[is_first ? 0 : 1];
        };
        plan.turns.push_back({share_of(is_first), share_of(!is_first)});
    }

    Reprojection how_;
    std::shared_ptr<const Projection> of_grid_;
    std::array<bool, 2> moves_; ///< whether the source, and its partner, are on another map
    std::map<std::array<int, 4>, Plan> plans_;
};

/// The centres of the grid's outermost cells, or some hundreds of them.
std::vector<Pair> rim_of(const Grid& grid) {
    std::vector<Pair> rim;
    for (const int along : {0, 1}) {
        const Axis &axis = grid.axis(along), &other = grid.axis(1 - along);
        const int count = std::min(axis.cells(), 100);
        for (Index n = 0; n < count; ++n)
            for (const int end : {0, other.cells() - 1}) {
                Pair& place = rim.emplace_back();
                place[along] = axis.centre(static_cast<int>(n * (axis.cells() - 1) / std::max(1, count - 1)));
                place[1 - along] = other.centre(end);
            }
    }
    return rim;
}

} // namespace

bool is_on_another_map(const Dataset& data, const Grid& grid) {
    if (grid.projection && grid.projection->is_in_a_plane()) return data.has_a_map();
    const bool is_placed = data.has_a_map() && (data.projection || data.axes[0].in_degrees);
    if (!is_placed || (!grid.projection && !(grid.spherical() && data.projection))) return false;
    if (!grid.projection || !data.projection || data.axes[0].in_degrees) return true;
    return std::ranges::any_of(rim_of(grid), [&](Pair place) {
        const Pair own = on_map_of(data, grid.projection.get(), place);
        return !(std::hypot(own[0] - place[0], own[1] - place[1]) < 1e-3 * data.axes[0].size(1));
    });
}

bool covers(const Dataset& data, const Grid& grid) {
    return std::ranges::none_of(rim_of(grid), [&](Pair place) {
        const Pair own = on_map_of(data, grid.projection.get(), place);
        return Bracket(data.axes[0], own[0]).is_beyond || Bracket(data.axes[1], own[1]).is_beyond;
    });
}

double largest_turn(const Dataset& data, const Grid& grid) {
    double largest = 0;
    if (!grid.projection && !is_on_another_map(data, grid)) return largest;
    for (const Pair& place : rim_of(grid))
        largest = std::fmax(
            largest,
            std::fmax(std::abs(frame_of(grid.projection.get(), place).turn()),
                      std::abs(frame_of(data.projection.get(), on_map_of(data, grid.projection.get(), place)).turn())));
    return largest;
}

std::shared_ptr<Dataset> reprojected(Reprojection how, const Grid& grid) {
    return std::make_shared<Reprojected>(std::move(how), grid);
}

} // namespace sim
