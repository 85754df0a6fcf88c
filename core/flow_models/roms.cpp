// ROMS and CROCO, on their C-grid with layers that follow the bed. The outer ring of rho points holds boundary values,
// so the cells are the rho points within it. The point u(i, j) lies between rho(i, j) and rho(i + 1, j), also where a
// subset has given it the shape of the rho points.
#include "core/flow_models/flow_model.hpp"

#include <fmt/format.h>

#include <set>

namespace sim {
namespace {

/// The vertical coordinate, with `s` and the stretching `curve` at each interface.
struct SCoordinate {
    bool is_newer = false; ///< Vtransform 2
    double critical_depth = 0;
    std::vector<double> s, curve;

    double height(int interface, double depth, double surface) const {
        if (!is_newer) {
            const double at_rest = critical_depth * s[interface] + (depth - critical_depth) * curve[interface];
            return at_rest + surface * (1 + at_rest / depth);
        }
        return surface + (surface + depth) * (critical_depth * s[interface] + depth * curve[interface]) /
                             (critical_depth + depth);
    }
};

// ROMS keeps the settings of its layers as variables, and older versions of CROCO as attributes.
SCoordinate s_coordinate_of(const ModelFiles& files) {
    const std::vector<double> transform = files.setting("Vtransform"), critical = files.setting("hc");
    SCoordinate own{
        transform.empty() ? files.text("VertCoordType") == "NEW" || files.text("Vtransform") == "2" : transform[0] == 2,
        critical.empty() ? 0 : critical[0], files.setting(files.has("sc_w") ? "sc_w" : "s_w"), files.setting("Cs_w")};
    if (own.curve.size() < 2 || critical.empty())
        throw DataError(fmt::format("it lacks '{}', which shapes the layers", critical.empty() ? "hc" : "Cs_w"),
                        "if another file of the model has that, list both in flow.file");
    const auto layers = static_cast<double>(own.curve.size() - 1);
    if (own.s.size() != own.curve.size() || !(own.s[0] < 0)) { // absent, or it only counts the interfaces
        own.s.clear();
        for (std::size_t n = 0; n < own.curve.size(); ++n) own.s.push_back(static_cast<double>(n) / layers - 1);
    }
    if (!(std::abs(own.curve.front() + 1) < 1e-3 && std::abs(own.curve.back()) < 1e-3))
        throw DataError("it lacks some of the layers: its 'Cs_w' does not run from the bed to the surface",
                        "use a file with the whole water column");
    own.s.front() = own.curve.front() = -1;
    own.s.back() = own.curve.back() = 0;
    return own;
}

class Roms : public FlowModel {
public:
    explicit Roms(std::shared_ptr<const ModelFiles> files);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        return Block::of(box, [&](Cell at) { return is_sea(at) ? 1.0 : 0.0; });
    }
    bool has(Quantity quantity) const override {
        return FlowModel::has(quantity) || (quantity == Quantity::diffusivity && mixing_);
    }
    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override;
    Variable variable(const std::string& called) override;

private:
    static constexpr Cell first_rho{1, 1, 0};

    Block at_rho(const std::string& called, std::string_view meaning) const;
    void read_cells();
    void read_layers();
    void find_rivers();
    ModelVariable in_time(const std::string& called, std::string_view meaning) const;

    bool is_sea(Cell at) const { return sea_.values.empty() || sea_(at) > 0.5; }
    Cell sea_beside(Cell face, int axis) const { return is_sea(face) ? face : face.moved(axis, -1); }
    Block interfaces(std::size_t record, const Box& box) const;
    /// Unlike `read`, it keeps what flows through the coast.
    Block transport(int axis, std::size_t record, const Box& faces) const;

    std::shared_ptr<const ModelFiles> files_;
    std::vector<ModelVariable> currents_; ///< along x and y
    bool are_transports_ = false;         ///< the means of an averages file, in m³/s
    int first_layer_ = 0;
    std::optional<ModelVariable> surface_, mixing_;
    SCoordinate coordinate_;
    Block depth_, sea_;
    std::set<std::pair<int, int>> mouths_; ///< the columns that a river enters
    std::array<Block, 2> per_width_;
};

Roms::Roms(std::shared_ptr<const ModelFiles> files) : files_(std::move(files)) {
    name = files_->text("type").find("CROCO") != std::string::npos ? "CROCO" : "ROMS";
    const std::string along_x = files_->first_of({"Huon", "u", "ubar", "u_sur"});
    const std::string along_y = along_x == "Huon" ? "Hvom" : "v" + along_x.substr(1);
    are_transports_ = along_x == "Huon";
    currents_.push_back(files_->open(along_x, ""));
    take_times(currents_[0].data());
    currents_.push_back(in_time(along_y, "the current along its second axis"));
    read_cells();
    if (along_x == "u_sur")
        column = Column::one_level;
    else
        read_layers();
    if (column == Column::one_level) return;

    depth_ = at_rho("h", "the depth of the bed");
    surface_ = in_time("zeta", "the height of the surface");
    volumes_change = times.size() > 1;
    follows_terrain = true;
    if (const std::string called = files_->first_of({"AKs", "AKt"}); !called.empty() && layers > 1)
        mixing_ = in_time(called, "");
    find_rivers();
}

ModelVariable Roms::in_time(const std::string& called, std::string_view meaning) const {
    ModelVariable found = files_->open(called, meaning);
    check_times(found.data(), called);
    return found;
}

Block Roms::at_rho(const std::string& called, std::string_view meaning) const {
    Block block = files_->constant(called, meaning);
    const Cell currents = currents_[0].shape();
    if (block.box.size(1) != currents.y || block.box.size(0) < currents.x || block.box.size(0) > currents.x + 1)
        throw DataError(fmt::format("its '{}' has {} by {} points, which does not suit currents of {} by {}", called,
                                    block.box.size(0), block.box.size(1), currents.x, currents.y),
                        "list the grid file of the same run, cut to the same area");
    block.box = block.box.moved(0, -1).moved(1, -1);
    return block;
}

void Roms::read_cells() {
    const bool is_plane = files_->has("x_rho") && (!files_->has("lon_rho") || [&] {
                              const std::vector<double> longitudes = files_->constant("lon_rho", "").values;
                              return std::ranges::count(longitudes, longitudes[0]) == std::ssize(longitudes);
                          }());
    const Block x = at_rho(is_plane ? "x_rho" : "lon_rho", "the positions of its cells"),
                y = at_rho(is_plane ? "y_rho" : "lat_rho", "the positions of its cells");
    if (files_->has("mask_rho")) sea_ = at_rho("mask_rho", "");
    if (files_->has("pm")) per_width_ = {at_rho("pm", ""), at_rho("pn", "the widths of its cells")};

    const Box inner = x.box.grown({-1, -1, 0});
    Curvilinear::Cells own{inner.size(0), inner.size(1), is_plane};
    cpu::each_cell(inner, [&](Cell at) {
        own.centres.push_back({x(at), y(at)});
        if (files_->has("pm")) own.widths.push_back({1 / per_width_[0](at), 1 / per_width_[1](at)});
    });
    if (own.centres.empty()) throw DataError("its grid has no cell within the ring of boundary points", "");
    take_cells(std::move(own));
    for (int axis = 0; !files_->has("pm") && axis < 2; ++axis)
        per_width_[axis] = Block::of(inner, [&](Cell at) {
            return 1 /
                   (axes[axis].size(1) * curvilinear->stretch_at({axes[0].centre(at.x), axes[1].centre(at.y)})[axis]);
        });
}

void Roms::read_layers() {
    if (currents_[0].data().axes.size() < 3 && !files_->has("u")) { // the mean over the depth
        coordinate_ = {true, 1, {-1, 0}, {-1, 0}};
        return;
    }
    layers = currents_[0].shape().z;
    const std::vector<double> held = files_->setting("s_rho");
    const bool ends_at_the_top = std::ssize(held) == layers && held.back() < 0 && held.back() > -0.06;
    if (ends_at_the_top && held.front() > -0.8 && !are_transports_) {
        first_layer_ = std::exchange(layers, 1) - 1;
        column = Column::one_level;
        return;
    }
    coordinate_ = s_coordinate_of(*files_);
    if (std::ssize(coordinate_.s) != layers + 1)
        throw DataError(
            fmt::format("it has {} of the model's {} layers, and lacks the others, with the surface among them", layers,
                        coordinate_.s.size() - 1),
            "use a file with the whole water column, or with the top layer");
}

// A river enters through a face of the coast. Some of the records show where, and so does a face that has a value
// where the rest of the coast has gaps.
void Roms::find_rivers() {
    constexpr std::size_t most_records = 16;
    if (sea_.values.empty()) return;
    std::vector<std::size_t> records = spread_records(times.size(), most_records);
    records.back() = times.size() - 1;
    for (const int axis : {0, 1}) {
        const Box faces{{0, 0, 0}, cells().end.moved(axis, 1).with(2, 1)};
        std::vector<Cell> coast;
        cpu::each_cell(faces, [&](Cell face) {
            if (is_sea(face) != is_sea(face.moved(axis, -1)) && cells().holds(sea_beside(face, axis)))
                coast.push_back(face);
        });
        for (const std::size_t record : records) {
            const Block current = currents_[axis].read(record, faces, first_rho.with(axis, 0).with(2, layers / 2));
            const auto is_a_gap = [&](Cell face) { return std::isnan(current(face)); };
            const bool has_gaps = 2 * std::ranges::count_if(coast, is_a_gap) > std::ssize(coast);
            for (const Cell face : coast)
                if (!is_a_gap(face) && (has_gaps || current(face) != 0))
                    mouths_.emplace(sea_beside(face, axis).x, sea_beside(face, axis).y);
        }
    }
    if (mouths_.empty()) return;
    Package& rivers = packages.emplace_back(Package{"rivers", {}, true, true});
    for (const auto& [x, y] : mouths_)
        for (int layer = 0; layer < layers; ++layer) rivers.cells.push_back({x, y, layer});
}

Block Roms::interfaces(std::size_t record, const Box& box) const {
    if (column == Column::one_level || !surface_) return interfaces_of_one_level(box);
    const Block surface = surface_->read(record, box, first_rho);
    return Block::of(box, [&](Cell at) {
        const double depth = depth_.or_zero(at),
                     level = std::fmax(is_sea(at) ? surface(at) : surface.or_zero(at), -depth);
        const double height = coordinate_.height(at.z, depth, level);
        return std::isfinite(height) ? height : level;
    });
}

Block Roms::transport(int axis, std::size_t record, const Box& faces) const {
    const Block current = currents_[axis].read(record, faces, first_rho.with(axis, 0).with(2, first_layer_));
    if (are_transports_) return Block::of(faces, [&](Cell face) { return current.or_zero(face); });
    const Block heights =
        interfaces(record, faces.with(axis, faces.begin[axis] - 1, faces.end[axis]).with(2, 0, layers + 1));
    const Block& per_width = per_width_[1 - axis];
    return Block::of(faces, [&](Cell face) {
        const Cell before = face.moved(axis, -1);
        const auto thickness = [&](Cell at) { return heights(at.moved(2, 1)) - heights(at); };
        return current.or_zero(face) * (thickness(before) + thickness(face)) / (per_width(before) + per_width(face));
    });
}

Block Roms::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::interfaces) return interfaces(record, box);
    if (quantity == Quantity::diffusivity && mixing_) {
        const Block mixing = mixing_->read(record, box, first_rho);
        return Block::of(box, [&](Cell at) { return mixing.or_zero(at); });
    }
    const int axis = quantity == Quantity::transport_x ? 0 : 1;
    const Block all = transport(axis, record, box);
    return Block::of(box, [&](Cell face) {
        if (is_sea(face) == is_sea(face.moved(axis, -1))) return is_sea(face) ? all(face) : 0;
        const Cell at = sea_beside(face, axis);
        if (all(face) != 0 && column == Column::whole && cells().holds(at) && !mouths_.contains({at.x, at.y}))
            throw DataError(
                fmt::format(
                    "a river enters its column {} and row {} in record {}, and in none of the records that were searched for rivers",
                    at.x + 1, at.y + 1, record + 1),
                "list only the files of the period that you need");
        return 0.0;
    });
}

Block Roms::package_flow(std::size_t /*package*/, bool taken, std::size_t record, const Box& box) {
    const std::array all{transport(0, record, {box.begin, box.end.moved(0, 1)}),
                         transport(1, record, {box.begin, box.end.moved(1, 1)})};
    return Block::of(box, [&](Cell at) {
        double sum = 0;
        for (int face = 0; face < 4 && is_sea(at); ++face) {
            const int axis = face / 2, end = face % 2;
            if (is_sea(at.moved(axis, 2 * end - 1))) continue;
            sum += std::max(0.0, ((end == 1) == taken ? 1 : -1) * all[axis](at.moved(axis, end)));
        }
        return sum;
    });
}

// A variable on the faces of an axis has one point fewer along it than the rho points, or one more along z.
FlowModel::Variable Roms::variable(const std::string& called) {
    const ModelVariable stored = in_time(called, "");
    const std::vector<netcdf::Dimension> dimensions = files_->header(called).dimensions();
    const Cell shape = stored.shape(), rho = cells().grown({1, 1, 0}).end.moved(0, 1).moved(1, 1);
    if (stored.data().axes.size() < 2 || shape.x < rho.x - 1 || shape.y < rho.y - 1)
        throw DataError(fmt::format("its variable '{}' does not lie on the model's grid", called), "");
    const auto is_staggered = [&](std::size_t from_the_end, const char* ending) {
        const std::string& dimension = dimensions[dimensions.size() - from_the_end].name;
        return dimension.ends_with(ending) || dimension.ends_with("_psi") ? 1 : 0;
    };
    const Cell between{is_staggered(1, "_u"), is_staggered(2, "_v"), shape.z == first_layer_ + layers + 1 ? 1 : 0};
    const Cell first{1 - between.x, 1 - between.y, shape.z > 1 ? first_layer_ : 0};
    return {stored.data().units, shape.z > 1, stored.data().records() > 1, [=](std::size_t record, const Box& box) {
                const Block values = stored.read(record, box.grown(between), first);
                return Block::of(box, [&](Cell at) {
                    double sum = 0;
                    int count = 0;
                    cpu::each_cell({at, {at.x + between.x + 1, at.y + between.y + 1, at.z + between.z + 1}},
                                   [&](Cell point) {
                                       sum += between.x + between.y > 0 ? values.or_zero(point) : values(point);
                                       ++count;
                                   });
                    return sum / count;
                });
            }};
}

std::unique_ptr<FlowModel> open_roms(const std::shared_ptr<const ModelFiles>& files) {
    const std::string current = files->first_of({"Huon", "u", "ubar", "u_sur"});
    const auto is_of_roms = [](const netcdf::Dimension& dimension) { return dimension.name.starts_with("xi_"); };
    if (!current.empty() && std::ranges::any_of(files->header(current).dimensions(), is_of_roms))
        return std::make_unique<Roms>(files);
    if (current.empty() && files->has("pm") && files->has("h"))
        throw DataError("it has the grid of ROMS, and lacks the currents 'u' and 'v'",
                        "list the history or averages files in flow.file too");
    return nullptr;
}

const FlowReader roms_reader("ROMS, CROCO", FlowReader::Scope::one_model, open_roms);

} // namespace
} // namespace sim
