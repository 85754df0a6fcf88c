// Opens a model on a mesh, and finds its land, its bodies of water and their open boundaries.
#include "core/meshes/mesh_model.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>

namespace sim {

MeshField MeshModel::field(const std::string& called, std::string_view meaning) const {
    MeshField found(*files_, mesh_, called, meaning, levels_descend_);
    if (!times.empty()) check_times(found.data(), called);
    return found;
}

void MeshModel::open_currents(const std::string& along_x, const std::string& along_y) {
    currents_.push_back(field(along_x, "the current along x"));
    take_times(currents_[0].data());
    if (!along_y.empty()) currents_.push_back(field(along_y, "the current along y"));
    const MeshField &first = currents_.front(), &last = currents_.back();
    if (first.components() != (along_y.empty() ? 2 : 1) || first.place() == MeshPlace::edge ||
        first.place() != last.place() || first.levels() != last.levels())
        throw DataError(
            fmt::format("its current '{}' does not have two components on the same nodes or elements", along_x), "");

    const std::string& units = files_->keys.velocity_units.empty() ? first.data().units : files_->keys.velocity_units;
    if (units.empty()) return; // these models compute in m/s, and do not all say so
    const std::optional<Unit> unit = Unit::parse(units);
    const std::optional<Conversion> conversion = unit ? unit->conversion_to(Unit::si(1, -1)) : std::nullopt;
    if (!conversion)
        throw DataError(fmt::format("the units '{}' of '{}' are not those of a velocity", units, along_x),
                        R"(give them, as in velocity_units = "m/s")", "velocity_units");
    metres_per_second_ = conversion->scale;
}

std::string MeshModel::open_mixing(std::initializer_list<std::string_view> names) {
    std::string called = files_->first_of(names);
    if (called.empty() || layers == 1) return "";
    mixing_ = field(called, "");
    if (mixing_->levels() != layers + 1)
        throw DataError(fmt::format("its mixing '{}' has {} levels, and its layers have {} interfaces", called,
                                    mixing_->levels(), layers + 1),
                        "keep all the levels of each variable");
    return called;
}

bool MeshModel::is_longitude(const std::string& called) const {
    const netcdf::Variable header = files_->header(called);
    return lower_case(header.text("units")).starts_with("degree") || header.text("standard_name") == "longitude";
}

MeshValues MeshModel::wet_depths(std::size_t record) const {
    MeshValues depth = MeshValues::of(MeshPlace::element, mesh_.elements(), 1, [](int, int) { return 1.0; });
    if (column != Column::one_level) {
        depth = depths(record);
        for (double& value : depth.values) value = std::fmax(value, 0);
        depth = mesh_.on_elements(std::move(depth));
    }
    MeshValues dryness; // of an element, which is dry if any of its nodes is
    if (wet_flag_) {
        dryness = wet_flag_->read(record);
        for (double& flag : dryness.values) flag = flag == flag_if_dry_ ? 1 : 0;
        dryness = mesh_.on_elements(std::move(dryness));
    }
    for (int element = 0; element < mesh_.elements(); ++element)
        if (mesh_.is_land[element] || (wet_flag_ && dryness(element) > 0)) depth(element) = 0;
    return depth;
}

MeshFlow MeshModel::stored_flow(std::size_t record) const {
    const auto require_values = [&](const MeshValues& values, std::string_view what) {
        if (std::ranges::all_of(values.values, [](double value) { return std::isnan(value); }))
            throw DataError(fmt::format("its record {} has no values for the {}", record + 1, what),
                            "the file may not have been written to its end");
    };
    std::vector<bool> is_wet;
    for (const double depth : wet_depths(record).values) is_wet.push_back(depth > 0);
    const MeshValues levels = column == Column::one_level ? MeshValues::of(MeshPlace::element, mesh_.elements(), 2,
                                                                           [](int, int level) { return level - 1.0; })
                                                          : interfaces(record);
    MeshFlow flow(mesh_, levels, is_wet);
    require_values(flow.surface, "surface");

    if (std::optional<MeshValues> given = discharges(record)) {
        require_values(*given, "discharges");
        flow.discharge = MeshValues::of(MeshPlace::edge, given->count(), layers, [&](int edge, int layer) {
            return mesh_.edges[edge].is_wall ? 0 : given->or_zero(edge, layer);
        });
        return flow;
    }
    std::vector<MeshValues> velocity = currents_[0].read_components(record);
    if (currents_.size() > 1) velocity.push_back(currents_[1].read(record));
    for (MeshValues& part : velocity) {
        require_values(part, "currents");
        if (column == Column::one_level)
            part = MeshValues::of(part.place, part.count(), 1,
                                  [&](int index, int) { return part(index, part.levels - 1); });
        if (part.levels > layers) part = part.between_levels();
        for (double& value : part.values) value *= metres_per_second_;
    }
    flow.take_velocity(mesh_, velocity);
    return flow;
}

// A dike may be part of the mesh, as elements that never flood.
void MeshModel::find_land() {
    constexpr double film = 1e-3;
    constexpr std::size_t most_records = 1000;
    std::vector<bool> is_land(mesh_.areas.size(), true);
    auto dry = std::ssize(is_land);
    for (const std::size_t record : spread_records(times.size(), most_records)) {
        const MeshValues depth = wet_depths(record);
        for (int element = 0; element < mesh_.elements(); ++element)
            if (depth(element) > film) is_land[element] = false;
        dry = std::count(is_land.begin(), is_land.end(), true);
        if (dry == 0) return;
    }
    if (dry == mesh_.elements()) throw DataError("its mesh is dry everywhere, in every record", "");
    if (times.size() > most_records)
        notes.push_back(
            fmt::format("The {} elements that are dry in each of {} records from all over the run are taken for land.",
                        dry, most_records));
    for (Mesh::Edge& edge : mesh_.edges) edge.is_wall |= is_land[edge.left] || (edge.right >= 0 && is_land[edge.right]);
    mesh_.is_land = std::move(is_land);
}

void MeshModel::find_bodies() {
    DisjointSets joined(mesh_.areas.size());
    for (const Mesh::Edge& edge : mesh_.edges)
        if (!edge.is_wall && edge.right >= 0) joined.join(edge.left, edge.right);
    body_of_.assign(mesh_.areas.size(), 0);
    for (int element = 0; element < mesh_.elements(); ++element)
        if (joined.root(element) == element && !mesh_.is_land[element]) body_of_[element] = bodies_++;
    for (int element = 0; element < mesh_.elements(); ++element) body_of_[element] = body_of_[joined.root(element)];
}

void MeshModel::find_open_boundary() {
    for (int index = 0; const Mesh::Edge& edge : mesh_.edges) {
        if (edge.right < 0 && !edge.is_wall) open_edges_.push_back({index, body_of_[edge.left]});
        ++index;
    }
    for (const std::size_t record : spread_records(open_edges_.empty() ? 0 : times.size(), 12)) {
        MeshFlow flow = stored_flow(record);
        const std::size_t next = record + 1 < times.size() ? record + 1 : record - std::min<std::size_t>(record, 1);
        const MeshValues later = wet_depths(next);
        for (BoundaryEdge& edge : open_edges_) {
            const int element = mesh_.edges[edge.edge].left;
            const double outflow = flow.discharge.total(edge.edge);
            edge.outflows.push_back(outflow);
            (outflow > 0 ? edge.outflow : edge.inflow) += std::abs(outflow);
            edge.head_on += flow.head_on[edge.edge];
            edge.section += mesh_.edges[edge.edge].length() * flow.thickness.total(element);
            if (next != record)
                edge.storage += mesh_.areas[element] * std::abs((later(element) - flow.thickness.total(element)) /
                                                                (times[next] - times[record]));
        }
    }
    classify_boundary(mesh_, open_edges_, walls_are_marked_);
    for (const BoundaryEdge& edge : open_edges_)
        mesh_.edges[edge.edge].is_wall = edge.kind == BoundaryEdge::Kind::coast;
    std::erase_if(open_edges_, [](const BoundaryEdge& edge) { return edge.kind == BoundaryEdge::Kind::coast; });

    if (walls_are_marked_) return;
    notes.push_back(open_edges_.empty()
                        ? "The currents cross the mesh's boundary nowhere, so all of it is taken for coast."
                        : fmt::format("The currents cross {} edges of the mesh's boundary, which are taken to be open.",
                                      open_edges_.size()));
}

void MeshModel::add_packages() {
    package_of_.assign(mesh_.edges.size(), -1);
    for (const BoundaryEdge::Kind kind : {BoundaryEdge::Kind::open, BoundaryEdge::Kind::river}) {
        const auto number = static_cast<int>(packages.size());
        for (const BoundaryEdge& edge : open_edges_)
            if (edge.kind == kind) package_of_[edge.edge] = number;
        const bool is_river = kind == BoundaryEdge::Kind::river;
        Package package{
            .name = is_river ? "rivers" : "open_boundary", .brings = true, .takes = !is_river, .is_a_boundary = true};
        cpu::each_cell(cells(), [&](Cell at) {
            if (std::ranges::any_of(sampling_.open_edges(at),
                                    [&](MeshTerm term) { return package_of_[term.index] == number; }))
                package.cells.push_back(at);
        });
        if (!package.cells.empty()) packages.push_back(std::move(package));
    }
}

void MeshModel::sample() {
    volumes_change = times.size() > 1 && column == Column::whole;
    if (mesh_.in_degrees && files_->keys.projection)
        notes.emplace_back("Its mesh is in longitude and latitude, so grid.crs is not used.");
    if (!mesh_.in_degrees && files_->keys.projection) projection = files_->keys.projection;
    find_land();
    find_bodies();
    find_open_boundary();
    sampling_ = MeshSampling(mesh_, files_->keys.resolution, layers);
    axes = sampling_.axes;
    resolution = sampling_.resolution;
    add_packages();
    if (sampling_.leaks.empty()) return;
    notes.push_back(
        fmt::format("In {} cells, such as at {}, waters mix that the mesh keeps apart. A finer grid.resolution "
                    "than {:g} m would part them.",
                    sampling_.leaks.size(), Grid{{axes[0], axes[1]}}.place(sampling_.leaks[0]), resolution));
}

} // namespace sim
