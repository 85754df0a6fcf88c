#include "core/flow_models/nemo_mesh.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

DataError lack_in_nemo_mesh(std::string_view what) {
    return {
        fmt::format("it is output of NEMO, and lacks {}", what),
        "list the run's mesh_mask.nc or domain_cfg.nc in flow.file too, or its mesh_hgr.nc, mesh_zgr.nc and mask.nc"};
}

} // namespace

bool is_a_nemo_mesh(int file) {
    return netcdf::Variable::find(file, "nav_lev") || netcdf::Variable::find(file, "mbathy");
}

ModelVariable nemo_constant(const std::filesystem::path& file, const std::string& called) {
    return ModelVariable(open_dataset({.files = {file}, .variable = called, .by_index = true, .reads_times = false}));
}

NemoMesh::NemoMesh(std::shared_ptr<const ModelFiles> files, Cell points)
    : files_(std::move(files)), points_{{0, 0, 0}, points.with(2, 1)} {
    widths_ = {plane("e1t", "the widths of its cells"), plane("e2t", "the widths of its cells")};
    face_widths_ = {plane("e2u", "the widths of its faces"), plane("e1v", "the widths of its faces")};
    positions_ = {plane("glamt", "the positions of its cells"), plane("gphit", "the positions of its cells")};
    fill_holes();
    unit_ = unit_of_positions();
    find_levels();
    find_seams();

    // Meshes from before version 3.6 call the thickness of each cell e3t, and that of each level e3t_0.
    thickness_ = find({"e3t_0", "e3t"}, 3);
    face_thickness_ = {find({"e3u_0", "e3u"}, 3), find({"e3v_0", "e3v"}, 3)};
    bottom_thickness_ = find({"e3t_ps"}, 2);
    follows_terrain_ = files_->has("hbatt") || setting("ln_sco") == 1 || files_->text("VertCoord") == "sco";
    const bool has_partial_cells = setting("ln_zps") == 1 || files_->text("VertCoord") == "zps";
    const std::optional<ModelVariable> levels = find({"e3t_1d", "e3t_0"}, 1);
    if (levels && !follows_terrain_ && (bottom_thickness_ || !has_partial_cells)) level_thickness_ = levels->read_all();
}

std::optional<ModelVariable> NemoMesh::find(std::initializer_list<const char*> names, std::size_t dimensions) const {
    for (const std::string called : names) {
        if (!files_->has(called)) continue;
        for (const std::filesystem::path& path : files_->holding(called)) {
            if (called.size() == 3 && called.starts_with("e3") && !is_a_nemo_mesh(netcdf::File::open(path).id()))
                continue;
            ModelVariable found = nemo_constant(path, called);
            if (found.data().axes.size() != dimensions) break;
            if (dimensions > 1) check_shape(found, called);
            return found;
        }
    }
    return std::nullopt;
}

Block NemoMesh::plane(const std::string& called, std::string_view meaning) const {
    const std::optional<ModelVariable> found = find({called.c_str()}, 2);
    if (!found) throw lack_in_nemo_mesh(fmt::format("'{}', {}", called, meaning));
    return found->read_all();
}

void NemoMesh::check_shape(const ModelVariable& variable, const std::string& called) const {
    if (variable.shape().with(2, 1) != points_.end)
        throw DataError(
            fmt::format("its '{}' has {} by {} points, and its currents have {} by {}", called, variable.shape().x,
                        variable.shape().y, points_.end.x, points_.end.y),
            "cut all the files to the same indices, and join those of several processors with rebuild_nemo");
}

// Version 4.0 keeps its settings as variables, and 4.2 as attributes.
double NemoMesh::setting(const char* name) const {
    const std::vector<double> values = files_->setting(name);
    return values.empty() ? 0 : values[0];
}

// A run leaves out the subdomains that hold only land, and its mesh is blank there. The grid goes on straight into
// them.
void NemoMesh::fill_holes() {
    const auto is_known = [&](Cell at) { return points_.holds(at) && widths_[0](at) > 0 && widths_[1](at) > 0; };
    for (int sweep = 0; sweep < 8; ++sweep) {
        const int axis = sweep / 2 % 2, back = sweep % 2 == 0 ? -1 : 1;
        cpu::each_cell(points_, [&](Cell counted) {
            const Cell at = back < 0 ? counted : counted.with(axis, points_.end[axis] - 1 - counted[axis]);
            const Cell near = at.moved(axis, back), far = near.moved(axis, back);
            if (is_known(at) || !is_known(near) || !is_known(far)) return;
            for (Block& position : positions_) position[at] = 2 * position(near) - position(far);
            for (Block& width : widths_) width[at] = width(near);
        });
    }
}

// Idealised configurations give their positions in kilometres or metres, under the same names.
double NemoMesh::unit_of_positions() const {
    const Cell middle{(points_.end.x - 1) / 2, (points_.end.y - 1) / 2, 0};
    const auto fits = [&](int axis, double unit) {
        const Cell next = middle.moved(axis, 1);
        const double step =
            std::hypot(positions_[0](next) - positions_[0](middle), positions_[1](next) - positions_[1](middle));
        return std::abs(unit * step / widths_[axis](middle) - 1) < 0.2;
    };
    for (const double unit : {1000.0, 1.0})
        if (fits(0, unit) && fits(1, unit)) return unit;
    return 0;
}

void NemoMesh::find_levels() {
    mask_ = find({"tmask"}, 3);
    if (const std::optional<ModelVariable> first = find({"top_level", "misf"}, 2)) first_level_ = first->read_all();
    if (const std::optional<ModelVariable> last = find({"bottom_level", "mbathy"}, 2)) {
        constexpr double most_levels = 1e4;
        last_level_ = last->read_all();
        for (const double level : last_level_.values)
            if (level > wet_levels_ && level < most_levels) wet_levels_ = static_cast<int>(level);
    } else if (mask_) {
        const auto has_water = [&](int level) {
            return std::ranges::count(mask_->read(0, points_.moved(2, level)).values, 1.0) > 0;
        };
        // NEMO's last level is land throughout.
        for (wet_levels_ = mask_->shape().z + 1; wet_levels_ > 0 && !has_water(wet_levels_ - 1);) --wet_levels_;
    } else {
        throw lack_in_nemo_mesh("'tmask' or 'bottom_level', which tell water from land");
    }
    if (wet_levels_ == 0) throw DataError("its mesh has no water", "");
}

double NemoMesh::distance(Cell from, Cell to) const {
    const Pair a{positions_[0](from), positions_[1](from)}, b{positions_[0](to), positions_[1](to)};
    return unit_ > 0 ? unit_ * std::hypot(a[0] - b[0], a[1] - b[1]) : chord_between(a, b);
}

// A cut-out keeps the settings of the whole grid, so on the Earth the positions decide. Up to version 4.0, which has
// the setting jperio, the first and the last line of a cyclic grid repeat those across the seam.
void NemoMesh::find_seams() {
    const auto are_twins = [&](Cell a, Cell b) {
        return a != b && distance(a, b) < 0.01 * std::min(widths_[0](a), widths_[1](a));
    };
    distinct_ = points_;
    for (const int axis : {0, 1}) {
        const int last = points_.end[axis] - 1;
        const Cell first = Cell{points_.end.x / 2, points_.end.y / 2, 0}.with(axis, 0);
        bool repeats = false;
        if (unit_ > 0) {
            repeats = setting("jperio") == axis + 1 || setting("jperio") == 7;
            is_cyclic_[axis] = repeats || setting(axis == 0 ? "Iperio" : "Jperio") == 1;
        } else if (axis == 0 && last >= 8) {
            is_cyclic_[axis] = distance(first, first.with(axis, last)) < 1.5 * widths_[axis](first);
            repeats = are_twins(first, first.with(axis, last - 1));
        }
        if (repeats) distinct_ = distinct_.with(axis, 1, last);
    }

    const auto is_folded = [&](int row) {
        const Cell probe{points_.end.x / 4, row, 0};
        bool has_a_twin = false;
        cpu::each_cell(points_.with(1, row - 2, row + 1), [&](Cell at) { has_a_twin |= are_twins(probe, at); });
        return has_a_twin;
    };
    while (distinct_.end.y > 4 && is_folded(distinct_.end.y - 1)) --distinct_.end.y;
}

Curvilinear::Cells NemoMesh::cells(const Box& box) const {
    Curvilinear::Cells own{box.size(0), box.size(1), unit_ > 0};
    const double scale = unit_ > 0 ? unit_ : 1;
    cpu::each_cell(box.with(2, 0, 1), [&](Cell at) {
        own.centres.push_back({scale * positions_[0](at), scale * positions_[1](at)});
        own.widths.push_back({widths_[0](at), widths_[1](at)});
    });
    return own;
}

Block NemoMesh::water(const Box& box) const {
    if (mask_) {
        const Block mask = mask_->read(0, box);
        return Block::of(box, [&](Cell at) { return mask(at) == 1 ? 1.0 : 0.0; });
    }
    return Block::of(box, [&](Cell at) {
        const double first = first_level_.values.empty() ? 1 : first_level_(at);
        return first > 0 && at.z + 1 >= first && at.z < last_level_(at) ? 1.0 : 0.0;
    });
}

Block NemoMesh::thickness_at_rest(const Box& box) const {
    if (thickness_ && thickness_->shape().z >= box.end.z) return thickness_->read(0, box);
    if (std::ssize(level_thickness_.values) < box.end.z)
        throw lack_in_nemo_mesh("'e3t_0', the thickness of the cells on all levels");
    const bool has_steps = bottom_thickness_ && !last_level_.values.empty();
    const Block bottom = has_steps ? bottom_thickness_->read(0, box) : Block{};
    return Block::of(box, [&](Cell at) {
        return has_steps && at.z + 1 == last_level_(at) ? bottom(at) : level_thickness_.values[at.z];
    });
}

// Between partial cells, a face is as high as the thinner of them.
Block NemoMesh::face_thickness_at_rest(int axis, const Box& box) const {
    if (const auto& stored = face_thickness_[axis]) return stored->read(0, box);
    const Block cells = thickness_at_rest({box.begin, box.end.moved(axis, 1)});
    return Block::of(box, [&](Cell at) {
        const double before = cells(at), after = cells(at.moved(axis, 1));
        return follows_terrain_ ? (before + after) / 2 : std::min(before, after);
    });
}

} // namespace sim
