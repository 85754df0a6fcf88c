// Samples the records of a model on a mesh onto its grid.
#include "core/meshes/mesh_model.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// Returns a record's entry among the few most recent ones, and makes it if there is none.
template <class Entry, class Make>
const Entry& recent_entry(std::deque<std::pair<std::size_t, Entry>>& recent, std::size_t most, std::size_t record,
                          Make make) {
    for (const auto& [held, entry] : recent)
        if (held == record) return entry;
    if (recent.size() == most) recent.pop_front();
    return recent.emplace_back(record, make()).second;
}

double weighted_sum(std::span<const MeshTerm> terms, const MeshValues& values, int level) {
    double sum = 0;
    for (const MeshTerm& term : terms) sum += term.weight * values(term.index, level);
    return sum;
}

} // namespace

const std::vector<double>& MeshModel::volumes_of_bodies(std::size_t record) {
    return recent_entry(recent_volumes_, 8, record, [&] {
        const MeshValues depth = wet_depths(record);
        std::vector<double> volumes(bodies_);
        for (int element = 0; element < mesh_.elements(); ++element)
            volumes[body_of_[element]] += mesh_.areas[element] * depth(element);
        return volumes;
    });
}

// This is the slope of the parabola through the three nearest records, in m³/s.
std::vector<double> MeshModel::slopes_of_volumes(std::size_t record) {
    const std::size_t count = std::min<std::size_t>(3, times.size()),
                      first = std::min(record - std::min<std::size_t>(record, 1), times.size() - count);
    std::vector<double> gains(bodies_);
    for (std::size_t n = first; n < first + count; ++n) {
        double slope = count == 3 ? 0 : static_cast<double>(count - 1), scale = 1;
        for (std::size_t other = first; other < first + count; ++other) {
            if (other == n) continue;
            if (count == 3) slope += times[record] - times[other];
            scale *= times[n] - times[other];
        }
        const std::vector<double>& volumes = volumes_of_bodies(n);
        for (int body = 0; body < bodies_; ++body) gains[body] += slope / scale * volumes[body];
    }
    return gains;
}

// The flows are linear between records, and the slopes alone would bring 6% too little of a tide with hourly records.
// So each record makes up half of what they miss in the intervals on either side.
std::vector<double> MeshModel::gains_of_bodies(std::size_t record) {
    const std::vector<double> slopes = slopes_of_volumes(record), volumes = volumes_of_bodies(record);
    std::vector<double> gains = slopes;
    for (const std::size_t other : {record - 1, record + 1}) {
        if (other >= times.size()) continue;
        const std::vector<double> its_slopes = slopes_of_volumes(other), its_volumes = volumes_of_bodies(other);
        for (int body = 0; body < bodies_; ++body) {
            const double needed = (its_volumes[body] - volumes[body]) / (times[other] - times[record]);
            gains[body] += (needed - (slopes[body] + its_slopes[body]) / 2) / 2;
        }
    }
    return gains;
}

// What a body of water lacks or has too much of passes through its open edges, in proportion to their usual flow.
void MeshModel::close_balance(std::size_t record, MeshFlow& flow) {
    const auto share = [&](const BoundaryEdge& edge) {
        const bool is_wet = flow.thickness.total(mesh_.edges[edge.edge].left) > 0;
        return edge.kind == BoundaryEdge::Kind::open && is_wet ? edge.gross() + 1e-12 : 0;
    };
    std::vector<double> shortfall = gains_of_bodies(record), shares(bodies_);
    for (const BoundaryEdge& edge : open_edges_) {
        for (int layer = 0; layer < layers; ++layer) {
            double& outflow = flow.discharge(edge.edge, layer);
            if (flow.thickness(mesh_.edges[edge.edge].left, layer) == 0) outflow = 0;
            if (edge.kind == BoundaryEdge::Kind::river) outflow = std::min(outflow, 0.0);
            shortfall[edge.body] += outflow;
        }
        shares[edge.body] += share(edge);
    }
    for (const BoundaryEdge& edge : open_edges_) {
        if (share(edge) == 0) continue;
        const int element = mesh_.edges[edge.edge].left;
        const double per_metre = shortfall[edge.body] * share(edge) / shares[edge.body] / flow.thickness.total(element);
        for (int layer = 0; layer < layers; ++layer)
            flow.discharge(edge.edge, layer) -= per_metre * flow.thickness(element, layer);
    }
}

const MeshFlow& MeshModel::flow_in(std::size_t record) {
    return recent_entry(recent_flows_, 2, record, [&] {
        MeshFlow flow = stored_flow(record);
        if (column == Column::whole && !open_edges_.empty()) close_balance(record, flow);
        return flow;
    });
}

double MeshModel::coverage(Cell at) const {
    double area = 0;
    for (const MeshTerm& term : sampling_.elements(at)) area += term.weight;
    return area;
}

Block MeshModel::thicknesses(const MeshFlow& flow, const Box& box) const {
    return Block::of(box.with(2, 0, layers),
                     [&](Cell at) { return weighted_sum(sampling_.elements(at), flow.thickness, at.z); });
}

// The surface is that of the wet elements, and the layers hang from it.
Block MeshModel::heights(const MeshFlow& flow, const Box& box) const {
    if (column == Column::one_level) return interfaces_of_one_level(box);
    const Block thickness = thicknesses(flow, box);
    Block height = Block::of(box, [](Cell) { return 0.0; });
    cpu::each_cell(box.with(2, layers, layers + 1), [&](Cell top) {
        double sum = 0, area = 0;
        for (const MeshTerm& term : sampling_.elements(top)) {
            if (std::isnan(flow.surface(term.index))) continue;
            const double weight = term.weight * (flow.thickness.total(term.index) > 0 ? 1 : 1e-9);
            sum += weight * flow.surface(term.index);
            area += weight;
        }
        height[top] = area > 0 ? sum / area : 0;
        for (Cell at = top.moved(2, -1); at.z >= 0; --at.z) height[at] = height(at.moved(2, 1)) - thickness(at);
    });
    return height;
}

// Where layers end at the bed, one may be empty or a mere sliver on one side of a face. The next layer then takes its
// flow.
Block MeshModel::transport(int axis, const MeshFlow& flow, const Box& faces) const {
    Block all =
        Block::of(faces, [&](Cell face) { return weighted_sum(sampling_.faces[axis](face), flow.discharge, face.z); });
    if (column == Column::one_level) // its cells count as full, and must still have the true speed
        return Block::of(faces, [&](Cell face) {
            return all(face) == 0 ? 0 : 2 * all(face) / (coverage(face) + coverage(face.moved(axis, -1)));
        });
    const Block thickness = thicknesses(flow, faces.with(axis, faces.begin[axis] - 1, faces.end[axis]));
    cpu::each_cell(faces.with(2, 0, 1), [&](Cell lowest) {
        Pair depths{};
        for (Cell face = lowest; face.z < layers; ++face.z)
            depths = {depths[0] + thickness(face.moved(axis, -1)), depths[1] + thickness(face)};
        double passed_on = 0;
        std::optional<Cell> highest;
        for (Cell face = lowest; face.z < layers; ++face.z) {
            const double before = thickness(face.moved(axis, -1)) * depths[1], after = thickness(face) * depths[0],
                         thinner = std::min(before, after), whole = all(face) + passed_on;
            all[face] = thinner > 0 ? whole * std::min(1.0, 4 * thinner / std::max(before, after)) : 0;
            passed_on = whole - all(face);
            if (thinner > 0) highest = face;
        }
        if (highest) all[*highest] += passed_on;
    });
    return all;
}

Block MeshModel::means(const MeshValues& values, const Box& box, int first_level) const {
    return Block::of(box, [&](Cell at) {
        double sum = 0, area = 0;
        for (const MeshTerm& term : sampling_.elements(at))
            if (const double value = values(term.index, first_level + at.z); !std::isnan(value)) {
                sum += term.weight * value;
                area += term.weight;
            }
        return area > 0 ? sum / area : std::nan("");
    });
}

Block MeshModel::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::interfaces) return heights(flow_in(record), box);
    if (quantity != Quantity::diffusivity || !mixing_)
        return transport(quantity == Quantity::transport_x ? 0 : 1, flow_in(record), box);
    // A column that is shallower than the mesh must still take the same time to mix.
    const Block mixing = means(mesh_.on_elements(mixing_->read(record)), box);
    return Block::of(box, [&](Cell at) { return std::max(mixing.or_zero(at), 0.0) * std::pow(coverage(at), 2); });
}

Block MeshModel::package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) {
    const MeshFlow& flow = flow_in(record);
    return Block::of(box, [&](Cell at) {
        double outflow = 0;
        for (const MeshTerm& term : sampling_.open_edges(at))
            if (std::cmp_equal(package_of_[term.index], package))
                outflow += term.weight * flow.discharge(term.index, at.z);
        if (column == Column::one_level && outflow != 0) outflow /= coverage(at); // as for the transports
        return std::max(taken ? outflow : -outflow, 0.0);
    });
}

FlowModel::Variable MeshModel::variable(const std::string& called) {
    const MeshField stored = field(called, "");
    const bool is_top = column == Column::one_level, has_layers = stored.levels() > 1;
    if (stored.components() > 1 ||
        (has_layers && !is_top && stored.levels() != layers && stored.levels() != layers + 1))
        throw DataError(
            fmt::format("its variable '{}' does not have one value for each of the flow's {} layers", called, layers),
            "");
    return {stored.data().units, has_layers, stored.data().records() > 1,
            [=, this](std::size_t record, const Box& box) {
                MeshValues values = stored.read(record);
                if (!is_top && values.levels > layers) values = values.between_levels();
                return means(mesh_.on_elements(std::move(values)), box, is_top ? stored.levels() - 1 : 0);
            }};
}

} // namespace sim
