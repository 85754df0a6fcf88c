// The map files of D-Flow FM, which follow the UGRID conventions. The water lies on the faces of the mesh, which are
// its elements, and the discharges on its edges. Each variable's name begins with that of the mesh.
#include "core/meshes/mesh_model.hpp"

#include <fmt/format.h>

#include <future>
#include <sstream>

namespace sim {
namespace {

class DFlowFm : public MeshModel {
public:
    DFlowFm(std::shared_ptr<const ModelFiles> files, std::string topology);

private:
    MeshValues interfaces(std::size_t record) const override;
    MeshValues depths(std::size_t record) const override;
    std::optional<MeshValues> discharges(std::size_t record) const override;

    std::string named(std::string_view ending) const { return fmt::format("{}_{}", topology_, ending); }
    bool holds(std::string_view ending) const { return files_->has(named(ending)); }
    std::string attribute(const char* called) const { return files_->header(topology_).text(called); }
    std::unique_ptr<MeshField> on_faces(std::string_view ending, std::string_view meaning) const;
    void read_mesh();
    void refuse_partitions(const std::string& coordinate) const;
    int projection_code() const;
    void read_edges();
    void open_flow();
    void read_layers();

    std::string topology_;
    std::optional<MeshField> discharge_, heights_;
    std::unique_ptr<MeshField> surface_, depth_, bed_; ///< two of them
    std::vector<double> directions_; ///< 1 or -1 for each edge, if the files say which way their discharges count
    std::vector<double> sigma_, z_;  ///< of each interface; one of the two is NaN
    double sigma_depth_ = infinity;  ///< down to which sigma layers lie over fixed ones
};

DFlowFm::DFlowFm(std::shared_ptr<const ModelFiles> files, std::string topology)
    : MeshModel(std::move(files)), topology_(std::move(topology)) {
    name = "D-Flow FM";
    read_mesh();
    // PROJ opens its database while the mesh is sampled.
    const int code = projection_code();
    std::future<std::shared_ptr<const Projection>> own_projection;
    if (code > 0)
        own_projection =
            std::async(std::launch::async, [code] { return Projection::defined_by(fmt::format("EPSG:{}", code)); });
    read_edges();
    open_flow();
    if (holds("waterdepth")) depth_ = on_faces("waterdepth", "");
    if (holds("s1") || !depth_) surface_ = on_faces("s1", "the water level");
    if (!depth_ || !surface_) bed_ = on_faces(holds("mor_bl") ? "mor_bl" : "flowelem_bl", "the level of the bed");
    read_layers();
    const std::string mixing = open_mixing({named("difwws"), named("vicwws"), named("vicwwu")});
    if (!mixing.empty() && mixing != named("difwws"))
        notes.push_back(fmt::format("Its eddy viscosity '{}' is taken for the vertical diffusivity.", mixing));
    if (!files_->first_of({"mesh1d", "mesh1d_s1"}).empty()) notes.emplace_back("Its 1D network is left out.");
    sample();
    try {
        if (code > 0) projection = own_projection.get();
    } catch (const std::invalid_argument&) {
        notes.push_back(fmt::format(
            "Its projection EPSG:{} is unknown. Name it with grid.crs to use longitude and latitude.", code));
    }
}

std::unique_ptr<MeshField> DFlowFm::on_faces(std::string_view ending, std::string_view meaning) const {
    auto found = std::make_unique<MeshField>(field(named(ending), meaning));
    if (found->place() != MeshPlace::element)
        throw DataError(fmt::format("its '{}' does not lie on the faces of the mesh", named(ending)), "");
    return found;
}

void DFlowFm::read_mesh() {
    Mesh::Names names{.corners = attribute("face_node_connectivity"),
                      .first_node = 0,
                      .element_dimension = attribute("face_dimension")};
    std::istringstream(attribute("node_coordinates")) >> names.x >> names.y;
    if (names.y.empty() || names.corners.empty())
        throw DataError(
            fmt::format("its mesh '{}' lacks the attribute node_coordinates or face_node_connectivity", topology_), "");
    refuse_partitions(names.x);
    mesh_ = Mesh(*files_, names, is_longitude(names.x));
}

void DFlowFm::refuse_partitions(const std::string& coordinate) const {
    if (!holds("flowelem_domain")) return;
    const std::vector<double> first = files_->constant(coordinate, "").values;
    for (const std::filesystem::path& path : files_->holding(coordinate))
        if (ModelFiles({path}, {}).constant(coordinate, "").values != first)
            throw DataError("its files hold different partitions of the mesh",
                            "join them first, with `dfmoutput mapmerge`");
}

// Returns 0 if the file's projection is not needed. A model with no stated projection has that code too.
int DFlowFm::projection_code() const {
    if (mesh_.in_degrees || files_->keys.projection || !files_->has("projected_coordinate_system")) return 0;
    const std::vector<double> code = files_->header("projected_coordinate_system").numbers("epsg");
    return !code.empty() && code[0] > 0 ? static_cast<int>(std::min(code[0], 2e9)) : 0;
}

// A discharge is positive from the first of its edge's faces to the second. The outside is no face.
void DFlowFm::read_edges() {
    if (!files_->has(attribute("edge_node_connectivity"))) return;
    const MeshTable ends(*files_, attribute("edge_node_connectivity"), 0, attribute("edge_dimension"));
    mesh_.dimensions[2] = ends.dimension;
    mesh_.stored_edges = ends.rows;
    for (int row = 0; row < ends.rows && ends.columns == 2; ++row)
        if (const int edge = mesh_.edge_between(ends(row, 0), ends(row, 1)); edge >= 0) mesh_.edges[edge].stored = row;
    if (std::ranges::count(mesh_.edges, -1, &Mesh::Edge::stored) > 0)
        throw DataError("its list of edges lacks some of the sides of its faces", "the file may be damaged");

    if (holds("edge_type")) {
        constexpr double thin_dam = 0, coast = 3;
        const MeshValues types = field(named("edge_type"), "").read(0);
        walls_are_marked_ = types.place == MeshPlace::edge;
        for (int edge = 0; walls_are_marked_ && edge < types.count(); ++edge)
            mesh_.edges[edge].is_wall = types(edge) == thin_dam || types(edge) == coast;
    }
    if (!files_->has(attribute("edge_face_connectivity"))) return;
    const MeshTable faces(*files_, attribute("edge_face_connectivity"), 0, ends.dimension);
    for (const Mesh::Edge& edge : mesh_.edges) {
        if (faces.rows != ends.rows || faces.columns != 2 ||
            (faces(edge.stored, 0) != edge.left && faces(edge.stored, 1) != edge.left))
            throw DataError("the faces that it lists for its edges do not lie beside them", "the file may be damaged");
        directions_.push_back(faces(edge.stored, 0) == edge.left ? 1 : -1);
    }
}

// The discharges balance exactly, so they go before the currents unless only those have layers.
void DFlowFm::open_flow() {
    const std::string current = files_->first_of({named("ucx"), named("ucxa")});
    if (holds("q1") && !directions_.empty()) discharge_ = field(named("q1"), "");
    if (discharge_ && discharge_->place() == MeshPlace::edge &&
        (current.empty() || field(current, "").levels() <= discharge_->levels())) {
        layers = discharge_->levels();
        take_times(discharge_->data());
        return;
    }
    discharge_.reset();
    if (current.empty())
        throw DataError(
            fmt::format("it lacks the currents '{}' and '{}', and the discharges '{}' with the faces of each edge",
                        named("ucx"), named("ucy"), named("q1")),
            "use a map file that was written with Wrimap_flow_flux_q1 = 1 or Wrimap_velocity_vector = 1");
    open_currents(current, named(current == named("ucx") ? "ucy" : "ucya"));
    layers = currents_[0].levels();
}

void DFlowFm::read_layers() {
    const auto levels = [&](std::string_view ending) {
        return holds(ending) ? files_->constant(named(ending), "").values : std::vector<double>();
    };
    sigma_ = levels("interface_sigma");
    z_ = levels("interface_z");
    follows_terrain = !sigma_.empty() || z_.empty();
    if (holds("flowelem_zw")) heights_ = *on_faces("flowelem_zw", "");
    const int stated = (heights_ ? heights_->levels() : static_cast<int>(std::max(sigma_.size(), z_.size()))) - 1;
    const bool is_averaged = !holds("ucx") && (!discharge_ || discharge_->data().axes.size() == 1);
    if (layers == 1 && (stated < 0 || is_averaged)) {
        heights_.reset();
        sigma_ = {-1, 0};
        z_.clear();
    } else if (stated < 0) {
        throw DataError(fmt::format("it lacks '{}', '{}' or '{}', which say where its layers lie",
                                    named("interface_sigma"), named("interface_z"), named("flowelem_zw")),
                        "if another file of the model has one, list both in flow.file");
    } else if (stated != layers ||
               (z_.empty() && !sigma_.empty() && !(sigma_.front() < -0.999 && sigma_.back() > -0.001))) {
        throw DataError(fmt::format("its flow has {} layers, which are not all of the model's", layers),
                        "use a file with the whole water column");
    }
    if (!sigma_.empty() && !z_.empty() && !heights_)
        sigma_depth_ = files_->constant(named("sigmazdepth"), "the depth at which its sigma layers end").values[0];
    sigma_.resize(layers + 1, std::nan(""));
    z_.resize(layers + 1, std::nan(""));
}

MeshValues DFlowFm::depths(std::size_t record) const {
    if (depth_) return depth_->read(record);
    const MeshValues surface = surface_->read(record), bed = bed_->read(record);
    return MeshValues::of(MeshPlace::element, bed.count(), 1, [&](int face, int) { return surface(face) - bed(face); });
}

// Fixed layers are cut off by the bed and the surface, and the highest one reaches up to the surface.
MeshValues DFlowFm::interfaces(std::size_t record) const {
    const MeshValues depth = depths(record), known = (surface_ ? surface_ : bed_)->read(record),
                     stored = heights_ ? heights_->read(record) : MeshValues{};
    MeshValues height = MeshValues::of(MeshPlace::element, depth.count(), layers + 1, [](int, int) { return 0.0; });
    for (int face = 0; face < depth.count(); ++face) {
        const double water = std::fmax(depth(face), 0), surface = known(face) + (surface_ ? 0 : water),
                     bed = surface - water;
        bool is_above_the_bed = false; // the gaps of `stored` lie below the bed or above the surface
        for (int level = 0; level <= layers; ++level) {
            double own = std::abs(sigma_[level]) <= 1
                             ? surface + sigma_[level] * std::min(water, sigma_depth_ + surface)
                             : z_[level];
            if (heights_) own = stored(face, level);
            is_above_the_bed |= !std::isnan(own);
            if (std::isnan(own)) own = is_above_the_bed ? surface : bed;
            height(face, level) =
                level == 0 ? bed
                           : (level == layers ? surface : std::min(std::max(own, height(face, level - 1)), surface));
        }
    }
    return height;
}

std::optional<MeshValues> DFlowFm::discharges(std::size_t record) const {
    if (!discharge_) return std::nullopt;
    const MeshValues stored = discharge_->read(record);
    return MeshValues::of(MeshPlace::edge, stored.count(), layers,
                          [&](int edge, int layer) { return directions_[edge] * stored(edge, layer); });
}

std::unique_ptr<FlowModel> open_dflow_fm(const std::shared_ptr<const ModelFiles>& files) {
    for (const std::string& called : files->names()) {
        const netcdf::Variable header = files->header(called);
        if (header.text("cf_role") == "mesh_topology" && !header.text("face_node_connectivity").empty() &&
            !files
                 ->first_of(
                     {called + "_s1", called + "_waterdepth", called + "_ucx", called + "_q1", called + "_node_z"})
                 .empty())
            return std::make_unique<DFlowFm>(files, called);
    }
    if (files->has("NetNode_x") && files->has("FlowElem_xcc"))
        throw DataError("it is a map file of D-Flow FM in the format from before UGRID", "write it with MapFormat = 4");
    if (files->has("mesh1d_s1")) throw DataError("it has a 1D network of D-Flow FM, and lacks a 2D mesh", "");
    return nullptr;
}

const FlowReader dflow_fm_reader("D-Flow FM", FlowReader::Scope::one_model, open_dflow_fm);

} // namespace
} // namespace sim
