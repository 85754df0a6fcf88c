// Where the usable part of a grid of NEMO ends.
#include "core/flow_models/nemo_mesh.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

// The points of an open boundary have land behind them. Their values are prescribed, so they are far from balance.
bool is_an_open_nemo_boundary(const Box& line, int axis, int inwards, std::size_t records,
                              const NemoTransport& transport) {
    const int corner = line.size(1 - axis) > 8 ? 2 : 0;
    const Box points = line.grown(Cell{}.with(1 - axis, -corner));
    double imbalance = 0, further_in = 0, crossing = 0;
    for (const std::size_t record : {std::size_t{0}, records / 2, records - 1}) {
        const std::array flow{transport(0, record, points.grown({2, 2, 0})),
                              transport(1, record, points.grown({2, 2, 0}))};
        const auto outflow = [&](Cell top) {
            double sum = 0;
            for (Cell at = top; at.z < points.end.z; ++at.z)
                sum += flow[0](at) - flow[0](at.moved(0, -1)) + flow[1](at) - flow[1](at.moved(1, -1));
            return std::abs(sum);
        };
        cpu::each_cell(points, [&](Cell at) {
            crossing += std::abs(flow[axis](at.moved(axis, std::min(inwards, 0))));
            if (at.z > 0) return;
            imbalance += outflow(at);
            further_in += outflow(at.moved(axis, inwards));
        });
    }
    return crossing > 0 && imbalance > 0.02 * crossing && imbalance > 4 * further_in;
}

} // namespace

Box usable_nemo_points(const NemoMesh& mesh, int levels, std::size_t records, const NemoTransport& transport,
                       std::vector<std::string>& notes) {
    constexpr int most_lines_of_land = 4;
    constexpr std::array sides{"first column", "last column", "first row", "last row"};
    const Box all = mesh.distinct_points().with(2, 0, levels);
    Box kept = all;
    for (int side = 0; side < 4; ++side) {
        const int axis = side / 2, inwards = side % 2 == 0 ? 1 : -1, outermost = inwards > 0 ? 0 : all.end[axis] - 1;
        if (mesh.is_cyclic(axis)) continue;
        const auto has_water = [&](int line) {
            return std::ranges::count(mesh.water(all.with(axis, line, line + 1)).values, 1.0) > 0;
        };
        int line = outermost;
        while (std::abs(line - outermost) < most_lines_of_land && !has_water(line)) line += inwards;
        if (line == outermost && inwards > 0) {
            kept.begin = kept.begin.with(axis, 1);
            notes.push_back(fmt::format("Its {} is left out, because the files lack the flow into it.", sides[side]));
        } else if (line != outermost && all.size(axis) > 2 * most_lines_of_land &&
                   is_an_open_nemo_boundary(all.with(axis, line, line + 1), axis, inwards, records, transport)) {
            kept = inwards > 0 ? kept.with(axis, line + 1, kept.end[axis]) : kept.with(axis, kept.begin[axis], line);
            notes.push_back(fmt::format("Its {} of water is an open boundary, and is left out.", sides[side]));
        }
    }
    if (all.end.y < mesh.shape().y && !mesh.is_cyclic(1))
        notes.emplace_back("Its grid folds in the north, but here that side is open: what crosses the fold is lost.");
    if (kept.size(0) < 1 || kept.size(1) < 1)
        throw DataError("it has no cell with all four of its faces", "cut out a wider area");
    return kept;
}

} // namespace sim
