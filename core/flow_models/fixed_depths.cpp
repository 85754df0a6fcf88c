// CF files with currents at the centres of their cells, on fixed depths or at one level, as Copernicus, HYCOM and MET
// Norway publish them. A level stands for the water up to halfway to the next, and the lowest one with a current
// reaches to the bed. The transport through a face is from the mean of the currents beside it.
#include "core/flow_models/centred_fields.hpp"
#include "core/flow_models/flow_model.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

class FixedDepths : public FlowModel {
public:
    FixedDepths(std::shared_ptr<const ModelFiles> files, CentredNames names);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        survey(box);
        return Block::of(box, [&](Cell at) { return at.z >= site(at).lowest ? 1.0 : 0.0; });
    }
    bool has(Quantity quantity) const override {
        return FlowModel::has(quantity) || (quantity == Quantity::diffusivity && mixing_) ||
               (quantity == Quantity::density && fluid == Fluid::air) ||
               (is_a_velocity(quantity) && (layers > 1 || column == Column::one_level));
    }
    Variable variable(const std::string& called) override;

private:
    /// What is constant in a column.
    struct Site {
        int lowest = -1; ///< its lowest layer of fluid, which is `layers` on land and -1 until it is surveyed
        bool has_a_surface = false; ///< in some record, so that a gap in the surface means that it is dry
        double bed = 0;             ///< the height
        MapFrame frame;
    };

    std::optional<CentredField> beside_currents(const std::string& called, const std::string& units) const;
    void find_directions();
    void find_bed();

    void find_surface_and_mixing();

    Block depths(const Box& box) const;
    /// Reads the levels that are the layers, under the indices of the layers.
    Block read_layers(const CentredField& field, std::size_t record, const Box& box) const;
    /// Returns the nearest cell of the grid, or the same one on the other side of the seam.
    Cell within(Cell at) const {
        const int x = std::clamp(at.x, 0, axes[0].cells() - 1);
        return {x != at.x && axes[0].circles_the_globe() ? axes[0].stored(at.x) : x,
                std::clamp(at.y, 0, axes[1].cells() - 1), at.z};
    }
    /// Fills in the sites of a box and of the cells round it, unless that has been done.
    void survey(const Box& box);
    void settle_bed(Site& own, double depth) const;
    const Site& site(Cell at) const {
        const Cell cell = within(at);
        return sites_[cell.y][cell.x];
    }
    Block interfaces(std::size_t record, const Box& box) const;
    Block current_along(int axis, std::size_t record, const Box& box) const;
    Block transport(int axis, std::size_t record, const Box& faces) const;
    Block diffusivity(const CentredField& mixing, std::size_t record, const Box& box) const;

    std::shared_ptr<const ModelFiles> files_;
    CentredNames names_;
    std::vector<CentredField> currents_;
    bool are_earth_relative_ = false; ///< and so must be turned to the axes of a map
    std::optional<CentredField> bed_, surface_, mixing_, land_;
    double downwards_ = 1, on_land_ = 1;   ///< the sign of the bed's values, and the value of the mask on land
    std::vector<std::vector<Site>> sites_; ///< by row, each of which is empty until it is needed
};

FixedDepths::FixedDepths(std::shared_ptr<const ModelFiles> files, CentredNames names)
    : files_(std::move(files)), names_(std::move(names)) {
    for (const std::string& called : names_.flow)
        currents_.emplace_back(*files_, called, files_->keys.velocity_units, "m s-1");
    const Dataset& data = currents_[0].data();
    take_times(data);
    check_times(currents_[1].data(), names_.flow[1]);
    currents_[1].take_cells_of(currents_[0]);
    if (currents_[1].levels() != currents_[0].levels() || currents_[1].data().records() != data.records())
        throw DataError(
            fmt::format("its '{}' and '{}' differ in their levels or records", names_.flow[0], names_.flow[1]), "");
    name = names_.is_wind ? "CF winds" : "CF currents";
    fluid = names_.is_wind ? Fluid::air : Fluid::water;
    axes = {data.axes[0], data.axes[1]};
    sites_.resize(axes[1].cells());
    find_directions();

    column = Column::one_level;
    if (names_.is_wind) {
        if (currents_[0].levels() > 1) notes.emplace_back("Only the lowest of its heights is used.");
        return;
    }

    land_ = beside_currents(names_.land.empty() ? names_.sea : names_.land, "1");
    on_land_ = names_.land.empty() ? 0 : 1;
    if (currents_[0].levels() == 1 && data.layer != Meaning::Layer::average) {
        if (data.layer == Meaning::Layer::unknown)
            notes.emplace_back(
                "Its currents are taken for those at the surface. A mean over the depth would need the attribute "
                "cell_methods = \"depth: mean\".");
        return;
    }
    find_bed();
    if (currents_[0].levels() > 1 &&
        !spans_the_column(currents_[0], bed_ ? depths(cells()) : Block{}, projection || axes[0].in_degrees, notes))
        return;
    column = Column::whole;
    layers = currents_[0].levels();
    find_surface_and_mixing();
}

/// `units` are the wanted ones, which also hold if the file gives none.
std::optional<CentredField> FixedDepths::beside_currents(const std::string& called, const std::string& units) const {
    if (called.empty()) return std::nullopt;
    const bool has_units = units != "1" && !files_->header(called).text("units").empty();
    CentredField field(*files_, called, has_units ? "" : units, units);
    field.take_cells_of(currents_[0]);
    return field;
}

void FixedDepths::find_directions() {
    using enum Meaning::Component;
    const std::shared_ptr<const Projection>& given = files_->keys.projection;
    projection = given && given->has_a_rotated_pole() == axes[0].in_degrees ? given : currents_[0].data().projection;
    if (given && projection != given)
        throw DataError("its axes are not in the units of the projection that grid.crs names", "leave out grid.crs");
    const Meaning::Component first = currents_[0].data().component;
    are_earth_relative_ = projection && first == east;
    if (projection && first != east && first != x)
        notes.emplace_back(
            "It does not say which way its flow points, so that is taken to be along the axes of its map.");
    if (projection && projection->has_a_rotated_pole()) { // which a grid can have only as a curvilinear one
        Curvilinear::Cells own{axes[0].cells(), axes[1].cells()};
        cpu::each_cell(cells(), [&](Cell at) {
            own.centres.push_back(projection->to_earth({axes[0].centre(at.x), axes[1].centre(at.y)}));
        });
        take_cells(std::move(own));
    }
    if (axes[0].circles_the_globe())
        notes.emplace_back(
            "Its grid goes round the globe, but here the seam is open on both sides: what crosses it is lost.");
}

void FixedDepths::find_bed() {
    bed_ = beside_currents(names_.bed, "m");
    if (bed_ && bed_->levels() > 1) bed_.reset();
    if (!bed_) {
        if (currents_[0].levels() > 1) return;
        throw DataError("its currents are means over the depth, and it lacks the depth of the bed",
                        "list a file with the standard name sea_floor_depth_below_geoid in flow.file too");
    }
    if (bed_->data().records() > 1)
        notes.push_back(fmt::format("The bed stays as in the first record of '{}'.", bed_->name()));
    const Block depth = bed_->read(0, cells()), current = read_layers(currents_[0], 0, cells());
    double sum = 0;
    cpu::each_cell(cells(),
                   [&](Cell at) { sum += std::isnan(current(at)) || current(at) == 0 ? 0 : depth.or_zero(at); });
    downwards_ = sum < 0 ? -1 : 1;
}

void FixedDepths::find_surface_and_mixing() {
    surface_ = beside_currents(names_.surface, "m");
    if (layers > 1) mixing_ = beside_currents(names_.mixing, "m2 s-1");
    for (std::optional<CentredField>* field : {&surface_, &mixing_})
        if (*field && !(*field)->take_records_of(currents_[0])) {
            notes.push_back(
                fmt::format("Its '{}' is left out, because it lacks some times of the currents.", (*field)->name()));
            field->reset();
        }
    volumes_change = surface_ && surface_->data().records() > 1 && times.size() > 1;
    follows_terrain = layers == 1;
}

// They are NaN where the bed is unknown.
Block FixedDepths::depths(const Box& box) const {
    const Block stored = bed_ ? bed_->read(0, box) : Block{};
    return Block::of(box, [&](Cell at) { return bed_ ? downwards_ * stored(at) : std::nan(""); });
}

Block FixedDepths::read_layers(const CentredField& field, std::size_t record, const Box& box) const {
    const int first = std::max(field.levels() - layers, 0);
    Block values = field.read(record, box.with(2, first, first + layers));
    values.box = values.box.moved(2, -first);
    return values;
}

// Land is where there is no current in any of some records from all over the run.
void FixedDepths::survey(const Box& box) {
    const Box area = box.grown({1, 1, 0}).with(2, 0, 1);
    bool is_known = true;
    cpu::each_cell(area, [&](Cell at) {
        sites_[within(at).y].resize(axes[0].cells());
        is_known &= site(at).lowest >= 0;
    });
    if (is_known) return;

    Block lowest = Block::of(area, [&](Cell) { return 1.0 * layers; }),
          surfaces = Block::of(area, [](Cell) { return 0.0; });
    for (const std::size_t record : spread_records(times.size(), layers > 1 ? 12 : 32)) {
        const Block current = read_layers(currents_[0], record, area),
                    surface = surface_ ? surface_->read(record, area) : Block{};
        cpu::each_cell(area.with(2, 0, layers), [&](Cell at) {
            if (!std::isnan(current(at))) lowest[at.with(2, 0)] = std::min<double>(lowest(at), at.z);
            if (surface_ && at.z == 0 && !std::isnan(surface(at))) surfaces[at] = 1;
        });
    }
    const Block depth = depths(area), land = land_ ? land_->read(0, area.moved(2, land_->levels() - 1)) : Block{};
    cpu::each_cell(area, [&](Cell at) {
        const Cell cell = within(at);
        if (cell.y != at.y || (cell.x != at.x && !axes[0].circles_the_globe()) || site(at).lowest >= 0) return;
        Site& own = sites_[cell.y][cell.x];
        own = {land_ && land(at) == on_land_ ? layers : static_cast<int>(lowest(at)), surfaces(at) == 1};
        if (projection) own.frame = projection->frame_at({axes[0].centre(cell.x), axes[1].centre(cell.y)});
        if (column == Column::whole && own.lowest < layers) settle_bed(own, depth(at));
    });
}

// A sliver of a layer over the bed joins the layer above it.
void FixedDepths::settle_bed(Site& own, double depth) const {
    constexpr double thinnest = 0.2;
    const CentredField& levels = currents_[0];
    own.bed = std::isnan(depth) && layers > 1 ? levels.edge(own.lowest) : -depth;
    while (own.lowest < layers - 1 &&
           own.bed > std::lerp(levels.edge(own.lowest + 1), levels.edge(own.lowest), thinnest))
        ++own.lowest;
    if (std::isnan(own.bed) || (own.bed >= 0 && !own.has_a_surface)) own = {layers, false, 0, own.frame};
}

// The top layer follows the surface. At low water it pushes down those below, so that none is empty before all are.
Block FixedDepths::interfaces(std::size_t record, const Box& box) const {
    if (column == Column::one_level) return interfaces_of_one_level(box);
    const Block surface = surface_ ? surface_->read(record, box) : Block{};
    return Block::of(box, [&](Cell at) {
        const Site& own = site(at);
        if (at.z <= own.lowest) return own.bed;
        const double level = own.has_a_surface ? std::fmax(surface(at), own.bed) : 0;
        if (at.z == layers) return level;
        const double at_rest = currents_[0].edge(at.z);
        return std::max(own.bed, std::min(at_rest, level - 0.5 * (level - own.bed) * at_rest / own.bed));
    });
}

Block FixedDepths::current_along(int axis, std::size_t record, const Box& box) const {
    Block current = read_layers(currents_[axis], record, box);
    if (!are_earth_relative_) return current;
    const Block other = read_layers(currents_[1 - axis], record, box);
    return Block::of(box, [&](Cell at) {
        return site(at).frame.along_axes(axis == 0 ? Pair{current(at), other(at)} : Pair{other(at), current(at)})[axis];
    });
}

Block FixedDepths::transport(int axis, std::size_t record, const Box& faces) const {
    const Box both = faces.with(axis, faces.begin[axis] - 1, faces.end[axis]);
    const Block current = current_along(axis, record, both);
    const Block heights = interfaces(record, both.with(2, 0, layers + 1));
    const auto thickness = [&](Cell at) { return at.z < site(at).lowest ? 0 : heights(at.moved(2, 1)) - heights(at); };
    const auto stretch = [&](Cell at) {
        const Pair& step = axis == 0 ? site(at).frame.y : site(at).frame.x;
        return std::hypot(step[0], step[1]);
    };
    const Axis& across = axes[1 - axis];
    return Block::of(faces, [&](Cell face) {
        const Cell before = face.moved(axis, -1);
        const double height = std::min(thickness(before), thickness(face));
        if (!(height > 0) || std::isnan(current(before) + current(face))) return 0.0;
        const double width =
            across.size(2 * face[1 - axis] + 1) *
            (across.in_degrees ? across.metres_in_a_unit(axes[1].edge(face.y)) : (stretch(before) + stretch(face)) / 2);
        if (layers == 1) return width * (current(before) * thickness(before) + current(face) * thickness(face)) / 2;
        return width * height * (current(before) + current(face)) / 2;
    });
}

// It is interpolated from its own levels.
Block FixedDepths::diffusivity(const CentredField& mixing, std::size_t record, const Box& box) const {
    const Block values = mixing.read(record, box.with(2, 0, mixing.levels()));
    int above = 0;
    return Block::of(box, [&](Cell at) {
        if (mixing.levels() == 1) return values.or_zero(at);
        const double height = currents_[0].edge(at.z);
        while (above == 0 || (above < mixing.levels() - 1 && mixing.centre(above) < height)) ++above;
        const double share = (height - mixing.centre(above - 1)) / (mixing.centre(above) - mixing.centre(above - 1));
        const double lower = values(at.with(2, above - 1)), upper = values.or_zero(at.with(2, above));
        return std::max(std::isnan(lower) ? upper : std::lerp(lower, upper, std::clamp(share, 0.0, 1.0)), 0.0);
    });
}

Block FixedDepths::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::density) return Block::of(box, [](Cell) { return 1.0; });
    if (quantity == Quantity::diffusivity && mixing_) return diffusivity(*mixing_, record, box);
    survey(box);
    if (quantity == Quantity::interfaces) return interfaces(record, box);
    if (is_a_velocity(quantity)) {
        const Block all = current_along(quantity == Quantity::velocity_x ? 0 : 1, record, box.with(2, 0, layers));
        return Block::of(box, [&](Cell at) { return site(at).lowest < layers ? all(at.with(2, layers - 1)) : 0; });
    }
    return transport(quantity == Quantity::transport_x ? 0 : 1, record, box);
}

// The values stay in the file's own units.
FlowModel::Variable FixedDepths::variable(const std::string& called) {
    CentredField field(*files_, called, "1", "");
    field.take_cells_of(currents_[0]);
    if (!field.take_records_of(currents_[0]))
        throw DataError(fmt::format("its '{}' lacks some times of the currents", called),
                        "list the files of the same period for each variable");
    const bool has_layers = field.levels() > 1;
    const auto is_as_high = [&](int level) {
        return std::abs(field.centre(level) - currents_[0].centre(level)) < 0.01;
    };
    if (has_layers && layers > 1 && (field.levels() != layers || !is_as_high(0) || !is_as_high(layers - 1)))
        throw DataError(fmt::format("its '{}' is not on the levels of the currents", called), "");
    return {
        files_->header(called).text("units"), has_layers, field.data().records() > 1,
        [field, this](std::size_t record, const Box& box) { return Block::of(box, read_layers(field, record, box)); }};
}

std::unique_ptr<FlowModel> open_fixed_depths(const std::shared_ptr<const ModelFiles>& files) {
    const std::optional<CentredNames> names = CentredNames::find(*files);
    return names ? std::make_unique<FixedDepths>(files, *names) : nullptr;
}

const FlowReader fixed_depths_reader("CF files on fixed depths or at one level", FlowReader::Scope::convention,
                                     open_fixed_depths);

} // namespace
} // namespace sim
