#include "core/runtime/sources.hpp"

#include "core/runtime/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace sim {

namespace {

template <class Placements> double next_edge_among(const Placements& sources, double now) {
    double next = infinity;
    for (const Placement& source : sources)
        for (const double edge : {source.start, source.end})
            if (!has_come(edge, now)) next = std::min(next, edge);
    return next;
}

} // namespace

std::optional<Cell> cell_of(const Placement& source, const Grid& grid) {
    if (!source.at) return std::nullopt;
    Cell cell{};
    for (int axis = 0; axis < grid.dimensions(); ++axis)
        cell = cell.with(axis, grid.axis(axis).cell_holding(source.at->point[axis]).value_or(0));
    return cell;
}

Sources::Sources(Workspace& workspace, const Land& land)
    : workspace_(workspace), model_(workspace.equations.model), begun_(model_.sources.size()) {
    if (model_.sources.empty()) return;
    std::vector<Feed> regions;
    std::vector<std::pair<Cell, Feed>> points;
    for (std::size_t n = 0; n < model_.sources.size(); ++n) {
        if (const std::optional<Location>& at = model_.sources[n].at) {
            const bool holds = model_.sources[n].kind == Source::Kind::hold;
            double gain = 0;
            for (const auto& [cell, weight] :
                 holds ? std::vector{Land::Share{land.cell_at(*at), 1}} : land.shares_of(*at)) {
                points.emplace_back(cell, feed_of(n));
                points.back().second.scale = weight / model_.metrics->reference_volume();
                gain = std::max(gain, weight / capacity(model_.sources[n].species, cell));
            }
            note_feedback(n, gain);
        } else {
            regions.push_back(region_feed(n));
        }
    }
    workspace.pass.feeds.regions = workspace.keep(regions);
    workspace.pass.feeds.region_count = static_cast<int>(regions.size());
    place_points(std::move(points));
}

double Sources::capacity(int species, Cell at) const {
    const auto value = [&](const Array& array) {
        return model_.doubles ? workspace_.device.download<double>(array.address<double>(at), 1)[0]
                              : workspace_.device.download<float>(array.address<float>(at), 1)[0];
    };
    const Product& volume = workspace_.transport[species].volume;
    const double own = workspace_.layout.domain.box().holds(at) ? value(volume.along) * value(volume.rest) : 0;
    return workspace_.peers.sums({own})[0] * model_.metrics->reference_volume();
}

Feed Sources::feed_of(std::size_t number) const {
    const Source& source = model_.sources[number];
    return {.source = static_cast<int>(number),
            .species = source.species,
            .active_slot = workspace_.equations.sources[number].active_slot,
            .holds = source.kind == Source::Kind::hold,
            .is_steady = !model_.graph.depends(source.strength.id, formula::changing)};
}

void Sources::note_feedback(std::size_t number, double scale) {
    const Source& source = model_.sources[number];
    gains_.push_back(scale);
    if (source.kind == Source::Kind::rate && model_.graph.depends(source.strength.id, formula::on_species))
        feedbacks_.push_back(
            {source.strength.id, scale, source.species, source.strength.origin.key, cell_of(source, model_.grid)});
}

Feed Sources::region_feed(std::size_t number) {
    const Store weight = workspace_.array(workspace_.equations.sources[number].weight);
    const int species = model_.sources[number].species;
    const Totals totals = workspace_.totals(weight, species, workspace_.layout.domain.whole());
    const Origin& origin = model_.sources[number].region.origin;
    if (totals.least < 0)
        origin.reject(fmt::format("is {} at {}", totals.all_finite() ? "negative" : "not finite",
                                  model_.grid.place(totals.least_at)));
    if (totals.most <= 0)
        origin.reject("is zero at the centre of every fluid cell", "widen it, refine the grid, or use `at`");
    Feed feed = feed_of(number);
    feed.weight = weight.array;
    const auto sum = [&](double scale) {
        return workspace_.peers.joined(workspace_.operations.exact_total(weight, workspace_.geometry(species), scale));
    };
    feed.scale = 1 / (sum(sum(0).scale()).value() * model_.metrics->reference_volume());
    note_feedback(number, feed.scale * totals.most);
    return feed;
}

void Sources::place_points(std::vector<std::pair<Cell, Feed>> points) {
    const Domain& domain = workspace_.layout.domain;
    for (const auto& [at, feed] : std::exchange(points, {}))
        for (const int turn : {-1, 0, 1}) // a halo may hold it past a periodic side
            if (const Cell image = at.moved(domain.part.axis, turn * domain.cells[domain.part.axis]);
                domain.held().holds(image))
                points.emplace_back(image, feed);
    const Box padded = workspace_.layout.padded(workspace_.layout.full_shape());
    const Box rows{padded.begin.with(0, 0), padded.end.with(0, 1)};
    const auto row_of = [&](const std::pair<Cell, Feed>& point) { return rows.rank(point.first.with(0, 0)); };
    std::ranges::stable_sort(points, {}, row_of);
    std::vector<int> first(static_cast<std::size_t>(rows.count()) + 1);
    std::vector<Feed> feeds;
    for (const auto& point : points) {
        ++first[static_cast<std::size_t>(row_of(point)) + 1];
        feeds.push_back(point.second);
        feeds.back().x = point.first.x;
        cells_.push_back(point.first);
    }
    std::partial_sum(first.begin(), first.end(), first.begin());

    Feeds& table = workspace_.pass.feeds;
    table.points = workspace_.keep(feeds);
    table.first_point = packed_array(workspace_.keep(first), rows, sizeof(int));
    table.first_point.stride[0] = 0;
}

double Sources::next_edge(double now) const {
    return std::min(next_edge_among(model_.sources, now), next_edge_of_a_well(now));
}

double Sources::next_edge_of_a_well(double now) const { return next_edge_among(model_.wells, now); }

void Sources::skip_to(double time) {
    for (std::size_t n = 0; n < begun_.size(); ++n) begun_[n] = has_come(model_.sources[n].start, time);
}

bool Sources::release(double now) {
    bool any = false;
    for (std::size_t n = 0; n < model_.sources.size(); ++n) {
        const Source& source = model_.sources[n];
        const bool begins = !begun_[n] && has_come(source.start, now);
        begun_[n] = begun_[n] || begins;
        const bool acts = begins && (source.kind == Source::Kind::release
                                         ? has_come(now, source.start)
                                         : source.kind == Source::Kind::hold && !has_come(source.end, now));
        model_.graph.set_input(workspace_.equations.sources[n].active, acts ? 1 : 0);
        any |= acts;
    }
    if (!any) return false;
    Pass pass = workspace_.pass;
    pass.clock = workspace_.clock_at(now);
    pass.releasing = true;
    workspace_.react(pass);
    return true;
}

void Sources::activate(double now, bool with_given) {
    for (std::size_t n = 0; n < model_.sources.size(); ++n) {
        const Source& source = model_.sources[n];
        const bool runs = has_come(source.start, now) && !has_come(source.end, now) &&
                          (with_given || source.kind == Source::Kind::hold ||
                           model_.graph.depends(source.strength.id, formula::on_species));
        model_.graph.set_input(workspace_.equations.sources[n].active, runs ? 1 : 0);
    }
}

} // namespace sim
