#include "core/balancing/coast.hpp"

#include "core/base/cell_loops.hpp"

namespace sim {
namespace {

/// Returns how many cells each node lies from land, where a diagonal counts as one. Land has 0, and so has all that
/// is farther than `most`.
std::vector<int> distances_from_land(const Network& network, int most) {
    const Box nodes = network.nodes();
    std::vector<int> distances(network.volume.size());
    std::vector<Cell> front;
    cpu::each_cell(nodes, [&](Cell at) {
        if (!(network.volume[nodes.rank(at)] > 0)) front.push_back(at);
    });
    for (int distance = 1; distance <= most; ++distance)
        for (const Cell at : std::exchange(front, {}))
            cpu::each_cell(Box{at, {at.x + 1, at.y + 1, 1}}.grown({1, 1, 0}), [&](Cell near) {
                near = network.domain.wrapped(near);
                if (!nodes.holds(near) || !(network.volume[nodes.rank(near)] > 0)) return;
                if (int& own = distances[nodes.rank(near)]; own == 0) {
                    own = distance;
                    front.push_back(near);
                }
            });
    return distances;
}

} // namespace

FlowChange Coast::round_the_steps(const Network& network, Network::ByNode surplus, double resolution, int cells) {
    const double length = length_of_a_mean * resolution;
    const std::vector<int> distances = distances_from_land(network, width_of_the_band * cells);
    std::vector<bool> shore(distances.size()), band(distances.size());
    for (std::size_t node = 0; node < distances.size(); ++node) {
        band[node] = distances[node] > 0;
        shore[node] = band[node] && distances[node] <= cells;
        if (!shore[node]) surplus[node] = 0;
    }
    const Network::ByNode mean = spread(network, surplus, along_, length, shore, 2).kept;
    for (std::size_t node = 0; node < mean.size(); ++node) surplus[node] -= mean[node];
    return spread(network, surplus, beside_, length_of_the_routes * resolution, band);
}

} // namespace sim
