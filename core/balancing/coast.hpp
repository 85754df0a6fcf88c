// Leads surface currents round the steps of a coast.
//
// A current that follows a smooth coast runs into each step of the land's cells, and leaves again behind it. Taken as
// it is, its water would sink at the one face and be replaced at the next, which washes a plume out. So the water that
// the cells on the shore gain or lose is averaged along the coast. The mean still sinks or wells up there, and the rest
// flows from step to step within a narrow band. The open water is left alone.
#pragma once

#include "core/balancing/network.hpp"

namespace sim {

class Coast {
public:
    /// These count the cells that the currents are given on. A coast beyond `reach` hardly changes the flow.
    static constexpr int width_of_the_band = 2, reach = 24;

    /// `surplus` is the water that each node gains and that no source accounts for.
    /// `resolution` is the size in metres of the cells that the currents are given on, which `cells` of the grid's
    /// span.
    FlowChange round_the_steps(const Network& network, Network::ByNode surplus, double resolution, int cells);

private:
    /// The mean is taken twice, which evens out the steps better than one long mean does, and reaches less far.
    static constexpr int length_of_a_mean = 4, length_of_the_routes = 20;
    /// What these solves leave over only sinks, so they can be rough.
    static constexpr double tolerance = 1e-3;

    Poisson along_{tolerance}, beside_{tolerance};
};

} // namespace sim
