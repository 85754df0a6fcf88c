#include "core/balancing/balancer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

using ByNode = Network::ByNode;

/// An imbalance below this fraction of the largest discharge counts as rounding error.
constexpr double balanced_within = 1e-13;

ByNode plus(ByNode values, double factor, const ByNode& others) {
    for (std::size_t node = 0; node < values.size(); ++node) values[node] += factor * others[node];
    return values;
}

double magnitude(const ByNode& values) {
    double sum = 0;
    for (const double value : values) sum += std::abs(value);
    return sum;
}

/// Returns the coarsest mean horizontal spacing in metres, or 0 if no axis has enough cells to tell.
double widest_spacing(const std::vector<Axis>& axes) {
    double widest = 0;
    for (const Axis& axis : axes)
        if (axis.direction != Direction::up && axis.cells() > 3)
            widest = std::max(widest, axis.extent() / axis.cells() * axis.metres_in_a_unit(0));
    return widest;
}

/// Returns the coarsest spacing of the grid and of the files that the flow comes from.
double resolution_of(const Model& model) {
    double widest = widest_spacing(model.grid.axes);
    for (const int number : model.treatment.fields) {
        const Dataset& data = *model.fields[number].data;
        widest = std::max(widest, data.resolution > 0 ? data.resolution : widest_spacing(data.axes));
    }
    return widest > 0 ? widest : model.grid.axis(0).extent();
}

/// Returns how many cells of the grid span one of the coarsest.
int refinement_of(const Model& model) {
    const double spacing = widest_spacing(model.grid.axes);
    return spacing > 0 ? static_cast<int>(std::lround(resolution_of(model) / spacing)) : 1;
}

} // namespace

Norms Balancer::evaluate(const Columns& columns, const FaceArrays& faces, double time) const {
    const Norms size = columns.evaluate(faces, time, !flow.balanced.empty());
    const Discretisation& equations = workspace_.equations;
    if (!is_finite(size.most))
        throw StepError(fmt::format("the flow is not finite at {}, so {} cannot be moved",
                                    equations.model.timing.describe(time), equations.model.species[flow.species].name),
                        equations.flow_origin);
    return size;
}

bool Balancer::has_an_open_side() const {
    return std::ranges::any_of(flow.axes, [&](int axis) {
        return !std::ranges::all_of(workspace_.model.species[flow.species].sides[axis], &Boundary::is_closed);
    });
}

bool Balancer::is_balanced_at(double time) const {
    if (flow.balanced.empty()) return false;
    const Norms size = evaluate(flow.balanced[0], time);
    return columns_.imbalance(flow.balanced[0], -1).most <= balanced_within * size.most;
}

ByNode Balancer::net_inflow_at(double time) const {
    evaluate(flow.balanced[0], time);
    return columns_.network(flow.balanced[0]).net_inflow();
}

void Balancer::note_outlets_at(double time) {
    const FaceArrays& faces = flow.balanced.empty() ? flow.routed[0] : flow.balanced[0];
    evaluate(faces, time);
    columns_.network(faces).note_outward(most_outward);
}

// A window reaches so far beyond a plume that its own sides hardly matter there. It grows by whole blocks, so seldom.
Boxes Balancer::coastal_windows() const {
    constexpr int read_beyond_the_region = 8, least_block = 32;
    const int cells = refinement_of(workspace_.model), block = std::max(2 * cells, least_block);
    const int reach = Coast::width_of_the_band * cells + read_beyond_the_region;
    const Domain& domain = workspace_.layout.domain;
    Boxes windows;
    for (const Box& box : workspace_.active.boxes()) {
        const Box around = box.grown({reach, reach, 0}), own = around.within(domain.box());
        if (!workspace_.communicator.any(workspace_.coefficients.land().fluid_cells(own) < own.count())) continue;
        Box window = around.grown({Coast::reach * cells, Coast::reach * cells, 0}).within(domain.whole());
        for (const int axis : {0, 1})
            window =
                window.with(axis, window.begin[axis] / block * block, (window.end[axis] + block - 1) / block * block);
        windows.push_back(window.within(domain.whole()));
    }
    return merged(windows, block);
}

Network Balancer::network_of(const FaceArrays& faces) const {
    Network network = columns_.network(faces);
    if (!flow.axes.empty() && !most_outward[flow.axes[0]].empty()) network.most_outward = &most_outward;
    return network;
}

FlowChange Balancer::routed_change(std::size_t end, const Network& network, const ByNode& wells, ByNode surplus) {
    if (treatment_.routes_storage()) { // route the stored water that the discharge does not bring itself
        const ByNode stored = columns_.by_node(flow.storage[end]),
                     brought = plus(plus(network.net_inflow(), 1, wells), -1, surplus);
        for (std::size_t node = 0; node < surplus.size(); ++node)
            surplus[node] -= stored[node] - point::minmod(stored[node], brought[node]);
    }
    return least_change(network, surplus, to_the_sides_);
}

FlowChange Balancer::coastal_change(const Network& network, ByNode surplus, std::size_t window) {
    return coasts_[window].round_the_steps(network, std::move(surplus), resolution_of(workspace_.model),
                                           refinement_of(workspace_.model));
}

void Balancer::store_routed(const Columns& columns, std::size_t end, const Network& network,
                            const FlowChange& change) const {
    columns.clear(flow.routed[end]);
    columns.apply(flow.routed[end], network, change,
                  is_tidal() ? std::optional(Columns::Sinks{true, -1}) : std::nullopt);
    columns.add_to_centres(flow.routed[end], 1.0 / static_cast<double>(flow.routed.size()));
}

void Balancer::route(std::size_t end, const Network& network) {
    const ByNode wells = columns_.by_node(workspace_.equations.water.scratch);
    const ByNode surplus = is_tidal() ? wells : uncarried(network, wells);
    FlowChange change = routed_change(end, network, wells, surplus);
    if (treatment_.rounds_the_coast) // the currents may carry the wells' water already
        change += coastal_change(network, plus(plus(network.net_inflow(), 1, wells), -1, surplus));
    store_routed(columns_, end, network, change);
}

void Balancer::lead_round_the_coast(std::size_t end, double time) {
    if (end == 0) {
        for (const Box& window : windows_)
            for (const FaceArrays& faces : {flow.change, flow.routed.front(), flow.routed.back()})
                columns_.within(window).clear(faces);
        windows_ = coastal_windows();
    }
    for (std::size_t n = 0; n < windows_.size(); ++n) {
        const Columns columns = columns_.within(windows_[n]);
        evaluate(columns, flow.routed[end], time);
        const Network network = columns.network(flow.routed[end]);
        store_routed(columns, end, network, coastal_change(network, network.net_inflow(), n));
    }
}

// A tide is smooth over a few cells of its file. Divergence on a smaller scale comes from currents that run into a
// stepped coast or bed, so it is smoothed before it changes the water level.
FlowChange Balancer::tidal_change(const Network& network, const ByNode& sources) {
    FlowChange change = least_change(network, plus(lasting, 1, sources), to_the_sides_);
    return change += spread(network, plus(network.net_inflow(), -1, lasting), in_place_,
                            3 * resolution_of(workspace_.model), std::vector(lasting.size(), true));
}

// A streamfunction that follows the coast is out of balance only at the staircase of land cells. On a large grid, a
// solve in a narrow band around those is tried first.
FlowChange Balancer::whole_change(const Network& network, const ByNode& surplus, double largest_flow) {
    constexpr int band = 8, many_nodes = 100'000;
    const Model& model = workspace_.model;
    if (model.streamfunction && std::ssize(surplus) > many_nodes && !treatment_.changes_volumes() &&
        model.wells.empty()) {
        FlowChange change = least_change(network, surplus, in_place_, band);
        bool fits = std::ranges::all_of(change.kept,
                                        [&](double kept) { return std::abs(kept) <= balanced_within * largest_flow; });
        for (const int axis : flow.axes)
            for (std::size_t face = 0; face < change.factor[axis].size(); ++face)
                fits &= std::abs(change.factor[axis][face] * network.weight[axis][face]) <= largest_flow;
        if (fits) return change;
    }
    return least_change(network, surplus, to_the_sides_);
}

Balancer::Sizes Balancer::balance(std::size_t end, double time, Demands demands) {
    if (follows_the_plumes()) {
        lead_round_the_coast(end, time);
        return {};
    }
    if (end == 0) columns_.clear(flow.change);
    if (flow.balanced.empty()) {
        evaluate(flow.routed[end], time);
        route(end, network_of(flow.routed[end]));
        return {};
    }

    const FaceArrays& faces = flow.balanced[end];
    const Norms given = evaluate(faces, time);
    const int storage = demands.depth ? flow.storage[end] : -1, wells = workspace_.equations.water.scratch;
    if (!is_tidal() && columns_.imbalance(faces, storage).most <= balanced_within * given.most) return {given.squares};

    const double share = 1.0 / static_cast<double>(flow.balanced.size());
    columns_.add_to_centres(faces, -share);
    const Network network = network_of(faces);
    const bool has_wells = demands.wells && flow.routed.empty();
    const ByNode sources = plus(columns_.by_node(has_wells ? wells : -1), -1, columns_.by_node(storage));
    const FlowChange change = is_tidal() ? tidal_change(network, sources)
                                         : whole_change(network, plus(network.net_inflow(), 1, sources), given.most);
    const Norms size = columns_.apply(faces, network, change, Columns::Sinks{has_wells, storage});
    columns_.add_to_centres(faces, share);
    if (!flow.routed.empty()) route(end, network);
    return {given.squares, size.squares, magnitude(change.kept), magnitude(sources)};
}

} // namespace sim
