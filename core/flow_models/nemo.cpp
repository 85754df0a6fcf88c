// NEMO, on its C-grid. The point U(i, j) lies between T(i, j) and T(i + 1, j), so the files lack the faces before their
// first row and column, unless the grid is cyclic. Their levels count down from the surface, and W(k) lies on top of
// T(k). "Points" have the indices of the files, and "cells" those of the flow.
#include "core/flow_models/flow_model.hpp"
#include "core/flow_models/nemo_mesh.hpp"
#include "core/io/conventions.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// The names under which NEMO writes its flow, with the most exact first.
struct NemoCurrents {
    enum class Kind : unsigned char { transport, transport_per_width, velocity, surface_velocity };
    const char *x, *y;
    Kind kind = Kind::velocity;
};

constexpr NemoCurrents nemo_currents[] = {{"uocetr_eff", "vocetr_eff", NemoCurrents::Kind::transport},
                                          {"uoce_e3u", "voce_e3v", NemoCurrents::Kind::transport_per_width},
                                          {"uo", "vo"},
                                          {"uoce", "voce"},
                                          {"vozocrtx", "vomecrty"},
                                          {"uos", "vos", NemoCurrents::Kind::surface_velocity},
                                          {"ssu", "ssv", NemoCurrents::Kind::surface_velocity},
                                          {"sozocrtx", "somecrty", NemoCurrents::Kind::surface_velocity}};

class Nemo : public FlowModel {
public:
    Nemo(std::shared_ptr<const ModelFiles> files, const NemoCurrents& currents);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        const Block water = mesh_.water(points_of(box));
        return Block::of(box, [&](Cell at) { return water(point_of(at)); });
    }
    bool has(Quantity quantity) const override {
        return FlowModel::has(quantity) || (quantity == Quantity::diffusivity && mixing_);
    }
    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override;
    Variable variable(const std::string& called) override;

private:
    using Kind = NemoCurrents::Kind;

    ModelVariable open(const std::string& called, std::vector<std::filesystem::path> paths) const;
    /// Returns the first of these variables that the output has for the T, U, V or W points.
    std::optional<ModelVariable> output(std::initializer_list<const char*> names, char points) const;
    void count_layers(const std::string& current);
    void find_thicknesses();

    void find_rivers();

    Cell point_of(Cell at) const { return {at.x + first_.x, at.y + first_.y, layers - 1 - at.z}; }
    Box points_of(const Box& box) const { return box.moved(0, first_.x).moved(1, first_.y).with(2, 0, layers); }
    /// Returns what `read` gives for some points and for the next line along an axis, which across a cyclic seam is the
    /// first.
    Block with_next_line(int axis, const Box& points, const std::function<Block(const Box&)>& read) const;
    /// It is 0 on land.
    Block thickness(std::size_t record, const Box& points) const;
    Block face_thickness(int axis, std::size_t record, const Box& points) const;
    Block transport(int axis, std::size_t record, const Box& points) const;
    Block interfaces(std::size_t record, const Box& box) const;

    std::shared_ptr<const ModelFiles> files_;
    Kind kind_;
    std::vector<ModelVariable> currents_; ///< along x and y
    NemoMesh mesh_;
    Cell first_{}; ///< the point of the first cell
    std::optional<ModelVariable> thickness_, surface_, mixing_, runoff_;
    std::array<std::optional<ModelVariable>, 2> face_thickness_;
    bool faces_are_fixed_ = false; ///< as under a linear free surface
};

Nemo::Nemo(std::shared_ptr<const ModelFiles> files, const NemoCurrents& currents)
    : files_(std::move(files)), kind_(currents.kind), currents_{open(currents.x, files_->holding(currents.x))},
      mesh_(files_, currents_[0].shape()) {
    name = "NEMO";
    take_times(currents_[0].data());
    const std::optional<ModelVariable> along_y = output({currents.y}, 'v');
    if (!along_y)
        throw DataError(fmt::format("it lacks '{}', the current along its second axis", currents.y),
                        "list the grid_V files in flow.file too");
    currents_.push_back(*along_y);
    if (const ModelVariable means = files_->open(currents.x, ""); !means.data().ends.empty())
        span = {means.data().times.front(), means.data().ends.back()};
    if (times.size() > 1 && files_->has("time_counter") &&
        files_->header("time_counter").text("calendar").starts_with("360"))
        notes.emplace_back("Its year has 360 days. Each record is used on the real day with the same date.");

    count_layers(currents.x);
    if (column == Column::whole) find_thicknesses();
    const Box kept = usable_nemo_points(mesh_, layers, times.size(), std::bind_front(&Nemo::transport, this), notes);
    first_ = kept.begin;
    is_cyclic = {mesh_.is_cyclic(0), mesh_.is_cyclic(1)};
    take_cells(mesh_.cells(kept));
    if (column != Column::whole) return;
    follows_terrain = mesh_.follows_terrain();
    if (layers > 1) mixing_ = output({"avt", "difvho", "votkeavt", "avs", "difvso"}, 'w');
    find_rivers();
}

// The bounds of the times are not read, because NEMO labels a mean that is weighted by thickness as a value at a
// moment.
ModelVariable Nemo::open(const std::string& called, std::vector<std::filesystem::path> paths) const {
    return ModelVariable(open_dataset({.files = std::move(paths),
                                       .variable = called,
                                       .time_units = files_->keys.time_units,
                                       .reads_bounds = false,
                                       .by_index = true}));
}

std::optional<ModelVariable> Nemo::output(std::initializer_list<const char*> names, char points) const {
    for (const std::string called : names) {
        if (!files_->has(called)) continue;
        // The mesh may have an e3t too, and the files of all four kinds of points may have a thkcello.
        const auto is_another = [&](const std::filesystem::path& path) {
            const netcdf::File file = netcdf::File::open(path);
            const auto is_elsewhere = [&](const netcdf::Dimension& dimension) {
                return dimension.name.starts_with("depth") && dimension.name.back() != points;
            };
            const netcdf::Variable held = netcdf::Variable::find(file.id(), called).value_or(netcdf::Variable{});
            return called == "thkcello" ? std::ranges::any_of(held.dimensions(), is_elsewhere)
                                        : is_a_nemo_mesh(file.id());
        };
        std::vector<std::filesystem::path> paths = files_->holding(called);
        if (called == "thkcello" || called.starts_with("e3")) std::erase_if(paths, is_another);
        if (paths.empty()) continue;
        ModelVariable found = open(called, std::move(paths));
        check_times(found.data(), called);
        mesh_.check_shape(found, called);
        if (found.data().axes.size() == 3 && found.shape().z < std::min(currents_[0].shape().z, mesh_.wet_levels()))
            throw DataError(fmt::format("its '{}' has fewer levels than its currents", called),
                            "cut all the files to the same indices");
        return found;
    }
    return std::nullopt;
}

void Nemo::count_layers(const std::string& current) {
    const int held = currents_[0].shape().z;
    const netcdf::Variable header = files_->header(current);
    const std::vector<netcdf::Dimension> dimensions = header.dimensions();
    if (currents_[0].data().axes.size() == 3 && files_->has("e3t_1d"))
        if (const auto depth = netcdf::coordinate_of(header.group, dimensions[dimensions.size() - 3]);
            depth && depth->text("units") == "m" && depth->read_all()[0] > files_->constant("e3t_1d", "").values[0])
            throw DataError(fmt::format("its '{}' lacks the top level", current),
                            "use files with the whole water column, or with the top level");
    if (kind_ != Kind::surface_velocity && held >= mesh_.wet_levels()) {
        layers = mesh_.wet_levels();
        return;
    }
    column = Column::one_level;
    if (held > 1)
        notes.push_back(fmt::format("Its {} levels stop short of the bed, so only the top one is used.", held));
}

void Nemo::find_thicknesses() {
    thickness_ = output({"e3t", "thkcello", "vovvle3t"}, 't');
    face_thickness_ = {output({"e3u", "thkcello", "vovvle3u"}, 'u'), output({"e3v", "thkcello", "vovvle3v"}, 'v')};
    if (thickness_) {
        const Box top{{0, 0, 0}, currents_[0].shape().with(2, 1)};
        const Block last = thickness_->read(times.size() - 1, top), at_rest = mesh_.thickness_at_rest(top),
                    water = mesh_.water(top);
        faces_are_fixed_ = true;
        cpu::each_cell(top, [&](Cell at) {
            faces_are_fixed_ &= water(at) == 0 || !(std::abs(last(at) / at_rest(at) - 1) > 3e-7);
        });
        if (faces_are_fixed_) thickness_.reset();
    }
    if (!thickness_) surface_ = output({"zos", "ssh", "sossheig"}, 't');
    if (surface_ && files_->has("rn_wd_ref_depth"))
        throw DataError("it is a run with wetting and drying, and lacks 'e3t', the thickness of its cells in time",
                        "add e3t to the output of the run");
    volumes_change = (thickness_ || surface_) && times.size() > 1;
    if (surface_)
        notes.emplace_back("It has no 'e3t' that varies, so all the layers are stretched to follow the surface.");
    else if (!thickness_)
        notes.emplace_back("It has neither the surface nor an 'e3t' that varies, so the cells are as thick as at rest. "
                           "The grid_T files may have those.");
}

// The first and the last record show where rivers enter.
void Nemo::find_rivers() {
    runoff_ = output({"runoffs", "friver", "sorunoff"}, 't');
    if (!runoff_) return;
    Package rivers{"rivers", {}, true};
    const Box top = cells().with(2, layers - 1, layers);
    const Block first = package_flow(0, false, 0, top), last = package_flow(0, false, times.size() - 1, top);
    cpu::each_cell(top, [&](Cell at) {
        if (first(at) + last(at) > 0) rivers.cells.push_back(at);
    });
    if (!rivers.cells.empty()) packages.push_back(std::move(rivers));
}

Block Nemo::package_flow(std::size_t /*package*/, bool taken, std::size_t record, const Box& box) {
    constexpr double density = 1026; // with which NEMO turns a flux of mass into one of volume
    if (taken || !runoff_) return FlowModel::package_flow(0, taken, record, box);
    const Block runoff = runoff_->read(record, points_of(box)), water = mesh_.water(points_of(box).with(2, 0, 1));
    return Block::of(box, [&](Cell at) {
        const Cell point = point_of(at);
        return point.z == 0 ? water(point) * std::max(runoff.or_zero(point), 0.0) * mesh_.area(point) / density : 0;
    });
}

Block Nemo::thickness(std::size_t record, const Box& points) const {
    const Block water = mesh_.water(points),
                stored = thickness_ ? thickness_->read(record, points) : mesh_.thickness_at_rest(points);
    Block own = Block::of(points, [&](Cell at) { return water(at) == 0 ? 0 : std::max(stored.or_zero(at), 0.0); });
    if (!surface_) return own;
    const Block surface = surface_->read(record, points);
    cpu::each_cell(points.with(2, 0, 1), [&](Cell top) {
        double depth = 0;
        for (Cell at = top; at.z < layers; ++at.z) depth += own(at);
        for (Cell at = top; at.z < layers && depth > 0; ++at.z)
            own[at] *= std::max(1 + surface.or_zero(top) / depth, 0.0);
    });
    return own;
}

Block Nemo::with_next_line(int axis, const Box& points, const std::function<Block(const Box&)>& read) const {
    const Box both{points.begin, points.end.moved(axis, 1)};
    const int first = mesh_.distinct_points().begin[axis], end = mesh_.distinct_points().end[axis];
    Block values = read(both);
    if (!mesh_.is_cyclic(axis) || points.end[axis] < end) return values;
    const Block across = read(points.with(axis, first, first + 1));
    return Block::of(both, [&](Cell at) { return at[axis] == end ? across(at) : values(at); });
}

// A face gains the mean of what the cells beside it have gained.
Block Nemo::face_thickness(int axis, std::size_t record, const Box& points) const {
    if (const auto& stored = face_thickness_[axis]) return stored->read(record, points);
    Block faces = mesh_.face_thickness_at_rest(axis, points);
    if (faces_are_fixed_ || !(thickness_ || surface_)) return faces;
    const Block gain = with_next_line(axis, points, [&](const Box& box) {
        const Block now = thickness(record, box), at_rest = mesh_.thickness_at_rest(box);
        return Block::of(box, [&](Cell at) { return now(at) - at_rest(at); });
    });
    return Block::of(points,
                     [&](Cell at) { return std::max(faces(at) + (gain(at) + gain(at.moved(axis, 1))) / 2, 0.0); });
}

Block Nemo::transport(int axis, std::size_t record, const Box& points) const {
    const Block current = currents_[axis].read(record, points),
                water = with_next_line(axis, points, [&](const Box& box) { return mesh_.water(box); });
    const bool is_whole = column == Column::whole, has_thickness = kind_ <= Kind::transport_per_width;
    const Block height = is_whole != has_thickness ? face_thickness(axis, record, points) : Block{};
    return Block::of(points, [&](Cell at) {
        if (water(at) == 0 || water(at.moved(axis, 1)) == 0) return 0.0;
        double flow = current(at) * (kind_ == Kind::transport ? 1 : mesh_.face_width(axis, at));
        if (is_whole != has_thickness) flow = is_whole ? flow * height(at) : flow / height(at);
        return std::isfinite(flow) ? flow : 0;
    });
}

// The levels within an ice shelf count towards the depth of the bed, and are empty.
Block Nemo::interfaces(std::size_t record, const Box& box) const {
    if (column == Column::one_level) return interfaces_of_one_level(box);
    const Box points = points_of(box);
    const Block now = thickness(record, points), at_rest = mesh_.thickness_at_rest(points), water = mesh_.water(points);
    Block heights = Block::of(box, [](Cell) { return 0.0; });
    cpu::each_cell(box.with(2, 0, 1), [&](Cell bed) {
        bool is_above_the_bed = false;
        for (Cell at = bed; at.z < layers; ++at.z) {
            is_above_the_bed |= water(point_of(at)) == 1;
            if (is_above_the_bed) heights[bed] -= at_rest.or_zero(point_of(at));
        }
        for (Cell at = bed; at.z < layers; ++at.z) heights[at.moved(2, 1)] = heights(at) + now(point_of(at));
    });
    return heights;
}

Block Nemo::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::interfaces) return interfaces(record, box);
    if (quantity == Quantity::diffusivity && mixing_) {
        const Block mixing = mixing_->read(record, points_of(box));
        return Block::of(box, [&](Cell at) { return at.z == 0 ? 0 : mixing.or_zero(point_of(at).moved(2, 1)); });
    }
    const int axis = quantity == Quantity::transport_x ? 0 : 1;
    const Block flow = transport(axis, record, points_of(box).moved(axis, -1));
    const int end = mesh_.distinct_points().end[axis];
    const Block seam = is_cyclic[axis] && box.begin[axis] == 0
                           ? transport(axis, record, points_of(box).with(axis, end - 1, end))
                           : Block{};
    return Block::of(box, [&](Cell face) {
        return (is_cyclic[axis] && face[axis] == 0 ? seam : flow)(point_of(face).moved(axis, -1));
    });
}

// A variable on the U, V or W points is averaged over the two faces of a cell.
FlowModel::Variable Nemo::variable(const std::string& called) {
    const netcdf::Variable header = files_->header(called);
    const std::optional<ModelVariable> in_time =
        is_a_nemo_mesh(header.group) && !called.starts_with("e3") ? std::nullopt : output({called.c_str()}, 't');
    const ModelVariable stored = in_time ? *in_time : nemo_constant(files_->holding(called)[0], called);
    mesh_.check_shape(stored, called);
    const std::vector<netcdf::Dimension> own = header.dimensions();
    const std::string levels = stored.data().axes.size() == 3 ? own[own.size() - 3].name : "",
                      file = netcdf::Variable{header.group, netcdf::of_the_group}.text("name");
    const Cell other{levels == "depthu" || file.ends_with("grid_U") ? -1 : 0,
                     levels == "depthv" || file.ends_with("grid_V") ? -1 : 0, levels == "depthw" ? 1 : 0};
    return {stored.data().units, stored.shape().z > 1, stored.data().records() > 1,
            [=, this](std::size_t record, const Box& box) {
                const Block values = stored.read(record, points_of(box).grown({-other.x, -other.y, other.z}));
                return Block::of(box, [&](Cell at) {
                    const Cell point = point_of(at), opposite{point.x + other.x, point.y + other.y, point.z + other.z};
                    return point == opposite ? values(point) : (values.or_zero(point) + values.or_zero(opposite)) / 2;
                });
            }};
}

std::unique_ptr<FlowModel> open_nemo(const std::shared_ptr<const ModelFiles>& files) {
    const bool has_a_map = !files->first_of({"nav_lon", "nav_lon_grid_T", "nav_lon_grid_U"}).empty();
    if (!files->has("e2u") && !(has_a_map && files->has("time_counter"))) return nullptr;
    const auto* currents = std::ranges::find_if(
        nemo_currents, [&](const NemoCurrents& pair) { return files->has(pair.x) && files->has(pair.y); });
    if (currents == std::end(nemo_currents))
        currents = std::ranges::find_if(nemo_currents, [&](const NemoCurrents& pair) { return files->has(pair.x); });
    if (currents == std::end(nemo_currents))
        throw DataError("it is output of NEMO, and lacks the current 'uo', 'uoce' or 'vozocrtx'",
                        "list the grid_U and grid_V files in flow.file too");
    for (const char* called : {currents->x, "e2u"}) {
        if (!files->has(called) || files->holding(called).size() < 2) continue;
        const netcdf::Variable file{files->header(called).group, netcdf::of_the_group};
        if (const auto part = file.numbers("DOMAIN_size_local");
            !part.empty() && part != file.numbers("DOMAIN_size_global"))
            throw DataError("its files each hold the part of one processor", "join them with NEMO's tool rebuild_nemo");
    }
    return std::make_unique<Nemo>(files, *currents);
}

const FlowReader nemo_reader("NEMO", FlowReader::Scope::one_model, open_nemo);

} // namespace
} // namespace sim
