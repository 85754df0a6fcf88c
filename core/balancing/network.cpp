#include "core/balancing/network.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace sim {
namespace {

using ByNode = Network::ByNode;

double largest(const std::vector<double>& values) {
    double most = 0;
    for (const double value : values) most = std::max(most, std::abs(value));
    return most;
}

double largest(const Network::ByFace& faces) {
    return std::max({largest(faces[0]), largest(faces[1]), largest(faces[2])});
}

/// An open face. `below` or `above` is -1 if it lies outside the grid.
struct Face {
    int axis;
    Index place, below, above;
};

template <class Visit> void each_face(const Network& network, Visit visit) {
    const Box nodes = network.nodes();
    const auto node = [&](Cell at) {
        at = network.domain.wrapped(at);
        return nodes.holds(at) ? nodes.rank(at) : -1;
    };
    for (int axis = 0; axis < 3; ++axis) {
        if (network.weight[axis].empty()) continue;
        const Box all = network.faces(axis);
        cpu::each_cell(network.domain.wraps(axis) ? nodes : all, [&](Cell at) {
            if (network.weight[axis][all.rank(at)] > 0)
                visit(Face{axis, all.rank(at), node(at.moved(axis, -1)), node(at)});
        });
    }
}

/// The nodes that a change may touch, numbered for the solver, with the faces between them and those on the sides.
struct Unknowns {
    std::vector<Index> nodes;
    std::vector<Face> inner, outer; ///< their `below` and `above` are indices into `nodes`

    Unknowns(const Network& network, const std::vector<bool>& is_taken) {
        std::vector<Index> numbers(is_taken.size(), -1);
        for (std::size_t node = 0; node < is_taken.size(); ++node) {
            if (!is_taken[node] || !(network.volume[node] > 0)) continue;
            numbers[node] = std::ssize(nodes);
            nodes.push_back(static_cast<Index>(node));
        }
        each_face(network, [&](Face face) {
            const bool is_a_side = face.below < 0 || face.above < 0;
            for (Index* node : {&face.below, &face.above}) *node = *node < 0 ? -1 : numbers[*node];
            if (is_a_side && face.below != face.above) outer.push_back(face);
            if (face.below >= 0 && face.above >= 0 && face.below != face.above) inner.push_back(face);
        });
    }

    Poisson::System system(const Network& network) const {
        Poisson::System result{.ground = std::vector<double>(nodes.size())};
        for (const Face& face : inner)
            result.edges.push_back(
                {static_cast<int>(face.below), static_cast<int>(face.above), network.weight[face.axis][face.place]});
        for (const Face& face : outer)
            result.ground[std::max(face.below, face.above)] += network.weight[face.axis][face.place];
        return result;
    }

    /// Labels each unknown with the lowest number in its connected component.
    std::vector<Index> parts() const {
        std::vector<Index> first(nodes.size());
        std::iota(first.begin(), first.end(), 0);
        const auto root = [&](Index number) {
            while (first[number] != number) number = first[number] = first[first[number]];
            return number;
        };
        for (const Face& face : inner) {
            const Index a = root(face.below), b = root(face.above);
            first[std::max(a, b)] = std::min(a, b);
        }
        for (Index number = 0; number < std::ssize(first); ++number) first[number] = root(number);
        return first;
    }
};

std::vector<bool> within_reach(const Network& network, const ByNode& surplus, int reach) {
    const double trace = 1e-13 * largest(network.flow);
    const Box nodes = network.nodes();
    const auto along = [&](int axis) { return nodes.size(axis) > 1 ? reach : 0; };
    std::vector<bool> taken(surplus.size(), reach == 0);
    cpu::each_cell(reach == 0 ? Box{} : nodes, [&](Cell at) {
        if (std::abs(surplus[nodes.rank(at)]) <= trace) return;
        const Box around = Box{at, {at.x + 1, at.y + 1, at.z + 1}}.grown({along(0), along(1), along(2)});
        cpu::each_cell(around, [&](Cell near) {
            if (near = network.domain.wrapped(near); nodes.holds(near)) taken[nodes.rank(near)] = true;
        });
    });
    return taken;
}

/// Keeps only those faces on the sides that are to take the correction. Each connected component takes the first of
/// these kinds that it has: horizontal outflow, any outflow, any flow, any open face. An outflow counts only if it
/// exceeds a tenth of the inflow.
void choose_outlets(const Network& network, Unknowns& unknowns, const std::vector<Index>& parts) {
    enum Rank : unsigned char { sideways_out, any_out, any_flow, open, shut };
    const Network::ByFace& flow = network.most_outward != nullptr ? *network.most_outward : network.flow;
    const double trace = 1e-9 * largest(flow);
    const auto outward = [&](const Face& face) { return (face.below < 0 ? -1 : 1) * flow[face.axis][face.place]; };
    const auto rank_of = [&](const Face& face) {
        if (outward(face) > trace) return face.axis == network.vertical ? any_out : sideways_out;
        if (outward(face) < -trace) return any_flow;
        return network.opens_to_flow[face.axis][face.below < 0 ? 0 : 1] ? shut : open;
    };
    const auto part_of = [&](const Face& face) { return parts[std::max(face.below, face.above)]; };

    std::map<Index, std::array<double, shut + 1>> totals;
    for (const Face& face : unknowns.outer) totals[part_of(face)][rank_of(face)] += std::abs(outward(face));
    std::erase_if(unknowns.outer, [&](const Face& face) {
        const auto& total = totals[part_of(face)];
        const double enough = total[any_flow] / 10;
        if (total[sideways_out] > enough) return rank_of(face) > sideways_out;
        if (total[sideways_out] + total[any_out] > enough) return rank_of(face) > any_out;
        return rank_of(face) > (total[any_flow] > 0 ? any_flow : open);
    });
}

/// `wanted` is what each unknown must lose through its faces or, if `is_exact` is false, through its faces and its
/// ground term together.
FlowChange solve(const Network& network, const Unknowns& unknowns, const ByNode& surplus, std::vector<double> wanted,
                 const Poisson& solver, bool is_exact) {
    FlowChange change{.kept = surplus};
    for (int axis = 0; axis < 3; ++axis) change.factor[axis].resize(network.weight[axis].size());

    // Iterative refinement: each round solves for the residual that the fluxes of the earlier rounds leave. A residual
    // below the rounding of the flow itself is not worth another.
    const double round_off = std::max(1e-14 * largest(wanted), is_exact ? 1e-15 * largest(network.flow) : 0);
    for (int round = 0; round < (is_exact ? 3 : 1) && largest(wanted) > round_off; ++round) {
        const std::vector<double> potential = solver.solve(wanted);
        for (const std::vector<Face>* faces : {&unknowns.inner, &unknowns.outer})
            for (const auto& [axis, place, below, above] : *faces) {
                const double factor = (below < 0 ? 0 : potential[below]) - (above < 0 ? 0 : potential[above]);
                change.factor[axis][place] += factor;
                for (const auto& [number, sign] : {std::pair(below, -1.0), {above, 1.0}}) {
                    if (number < 0) continue;
                    wanted[number] += sign * factor * network.weight[axis][place];
                    change.kept[unknowns.nodes[number]] += sign * factor * network.weight[axis][place];
                }
            }
    }
    return change;
}

} // namespace

ByNode Network::net_inflow() const {
    ByNode net(volume.size());
    each_face(*this, [&](const Face& face) {
        if (face.below >= 0) net[face.below] -= flow[face.axis][face.place];
        if (face.above >= 0) net[face.above] += flow[face.axis][face.place];
    });
    return net;
}

void Network::note_outward(ByFace& most) const {
    for (int axis = 0; axis < 3; ++axis) {
        if (most[axis].empty()) most[axis] = flow[axis];
        for (const int end : {0, 1}) {
            const Box all = faces(axis), side = all.with(axis, end * domain.cells[axis], end * domain.cells[axis] + 1);
            cpu::each_cell(flow[axis].empty() ? Box{} : side, [&](Cell at) {
                double& own = most[axis][all.rank(at)];
                own = end == 0 ? std::min(own, flow[axis][all.rank(at)]) : std::max(own, flow[axis][all.rank(at)]);
            });
        }
    }
}

FlowChange& FlowChange::operator+=(const FlowChange& other) {
    for (int axis = 0; axis < 3; ++axis)
        std::ranges::transform(factor[axis], other.factor[axis], factor[axis].begin(), std::plus());
    std::ranges::transform(kept, other.kept, kept.begin(), std::plus());
    return *this;
}

FlowChange least_change(const Network& network, const ByNode& surplus, Poisson& solver, int reach) {
    Unknowns unknowns(network, within_reach(network, surplus, reach));
    const std::vector<Index> parts = unknowns.parts();
    choose_outlets(network, unknowns, parts);
    Poisson::System system = unknowns.system(network);

    struct Part {
        double surplus = 0, volume = 0, stiffest = 0;
        std::size_t firmest = 0; ///< the node with the largest weight on a face
        bool is_open = false;
    };
    std::map<Index, Part> totals;
    for (std::size_t n = 0; n < parts.size(); ++n) {
        Part& part = totals.try_emplace(totals.end(), parts[n], Part{.firmest = n})->second;
        part.surplus += surplus[unknowns.nodes[n]];
        part.volume += network.volume[unknowns.nodes[n]];
        part.is_open |= system.ground[n] > 0;
    }
    for (const Poisson::Edge& edge : system.edges)
        if (Part& part = totals[parts[edge.from]]; edge.weight > part.stiffest) {
            part.stiffest = edge.weight;
            part.firmest = static_cast<std::size_t>(edge.from);
        }
    // A closed component is a pure Neumann problem, so one node is grounded to make it regular. Its net surplus goes
    // into its level, so nothing flows through that ground.
    for (const auto& [first, part] : totals)
        if (!part.is_open) system.ground[part.firmest] = part.stiffest > 0 ? part.stiffest : 1;

    std::vector<double> wanted;
    for (std::size_t n = 0; n < parts.size(); ++n) {
        const Part& part = totals[parts[n]];
        const Index node = unknowns.nodes[n];
        wanted.push_back(surplus[node] - (part.is_open ? 0 : part.surplus * (network.volume[node] / part.volume)));
    }
    if (largest(wanted) > 0) solver.set(std::move(system));
    return solve(network, unknowns, surplus, std::move(wanted), solver, true);
}

FlowChange spread(const Network& network, const ByNode& surplus, Poisson& solver, double length,
                  const std::vector<bool>& taken, int passes) {
    Unknowns unknowns(network, taken);
    unknowns.outer.clear();
    Poisson::System system = unknowns.system(network);
    std::vector<double> wanted;
    for (const Index node : unknowns.nodes) {
        system.ground[wanted.size()] = network.volume[node] / (length * length);
        wanted.push_back(surplus[node]);
    }
    if (largest(wanted) > 0) solver.set(std::move(system));
    FlowChange change = solve(network, unknowns, surplus, wanted, solver, false);
    for (int pass = 1; pass < passes; ++pass) {
        std::ranges::transform(unknowns.nodes, wanted.begin(), [&](Index node) { return change.kept[node]; });
        const FlowChange next = solve(network, unknowns, change.kept, wanted, solver, false);
        std::ranges::fill(change.kept, 0);
        change += next;
    }
    return change;
}

ByNode uncarried(const Network& network, const ByNode& wells) {
    const Box nodes = network.nodes();
    ByNode inflow = network.net_inflow(), surplus = wells;
    cpu::each_cell(nodes, [&](Cell at) {
        const double flow = wells[nodes.rank(at)], sign = flow < 0 ? -1 : 1;
        if (flow == 0) return;
        std::vector<Index> around{nodes.rank(at)};
        for (int axis = 0; axis < 3; ++axis)
            for (const int by : {-2, -1, 1, 2})
                if (const Cell near = at.moved(axis, by); nodes.holds(near) && network.volume[nodes.rank(near)] > 0)
                    around.push_back(nodes.rank(near));

        // A well that is spread over many cells makes no jump, so there each cell's own gain counts.
        const auto others = std::ranges::count_if(around, [&](Index node) { return wells[node] != 0; }) - 1;
        if (2 * others >= std::ssize(around) - 1) around.resize(1);
        std::vector<double> gains;
        for (const Index node : around) gains.push_back(-sign * inflow[node]);
        std::vector<double> sorted = gains;
        std::ranges::sort(sorted, std::greater());
        const double usual = around.size() > 1 ? sorted[sorted.size() / 2] : 0;

        for (double& gain : gains) gain = std::max(gain - usual, 0.0);
        const double share = std::min(1.0, std::abs(flow) / std::reduce(gains.begin(), gains.end()));
        for (std::size_t n = 0; n < around.size(); ++n) {
            surplus[around[n]] -= sign * share * gains[n];
            inflow[around[n]] += sign * share * gains[n];
        }
    });
    return surplus;
}

} // namespace sim
