// Winds on pressure levels, as reanalyses and global forecasts have them. Each level stands for a layer that reaches
// halfway in pressure to its neighbours, and holds Δp / g of air per area. The lowest layer reaches to the ground, and
// the ground cuts off whatever lies below it. A face is as deep as the thinner of the cells beside it.
#include "core/flow_models/flow_model.hpp"
#include "core/flow_models/isobaric_field.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

class PressureLevels : public FlowModel {
public:
    PressureLevels(std::shared_ptr<const ModelFiles> files, const IsobaricSource& eastward);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        return Block::of(box, [](Cell) { return 1.0; });
    }
    bool has(Quantity quantity) const override { return FlowModel::has(quantity) || quantity == Quantity::density; }
    Variable variable(const std::string& called) override;

private:
    static constexpr double gravity = 9.80665, gas_constant = 287.053;
    /// The standard atmosphere has these values at sea level, in SI units. It is isothermal above the tropopause.
    static constexpr double sea_pressure = 101325, sea_temperature = 288.15, lapse_rate = 0.0065, tropopause = 216.65;
    /// A level within this many Pa of the ground is near enough to stand for the air there.
    static constexpr double near_the_ground = 5000;

    /// A variable, and the factor that takes it to the units in which it is used.
    struct Field {
        std::string name;
        IsobaricField stored;
        double scale = 1;
    };

    static double standard_temperature(double pressure) {
        return sea_temperature * std::pow(pressure / sea_pressure, gas_constant * lapse_rate / gravity);
    }

    Field open(const IsobaricSource& source, const std::string& units, const std::string& convert_to) const;
    Field open_wind(const IsobaricSource& source) const;
    std::optional<Field> open_height(bool on_levels) const;
    std::optional<Field> open_temperature() const;
    void read_ground();
    void choose_heights();

    Block values(const Field& field, std::size_t record, const Box& box) const;
    /// Gaps below the ground take the value above them, and any other gap in the air is an error.
    Block filled(const Field& field, std::size_t record, const Block& ground) const;
    /// Its box is that of the columns that exist, which on a global grid go on past the seam.
    Block ground_pressure(std::size_t record, const Box& box) const;
    double pressure_on(int interface, double ground) const {
        return std::clamp(ground, bounds_.back(), bounds_[interface]);
    }
    /// The top of the atmosphere has no height, so the height of half the last level's pressure stands for it.
    double pressure_for_height(int interface, double ground) const {
        return std::max(pressure_on(interface, ground), levels_.back() / 2);
    }
    double mass_per_area(Cell at, const Block& ground) const {
        return (pressure_on(at.z, ground(at)) - pressure_on(at.z + 1, ground(at))) / gravity;
    }
    Block heights_by_geopotential(const Field& height, std::size_t record, const Block& ground) const;
    Block heights_by_temperature(std::size_t record, const Block& ground) const;
    Block transport(int axis, std::size_t record, const Box& faces) const;

    std::shared_ptr<const ModelFiles> files_;
    std::vector<double> levels_, bounds_; ///< in Pa, from the ground up
    std::vector<Field> winds_;
    std::optional<Field> surface_pressure_, height_, temperature_, orography_;
};

PressureLevels::PressureLevels(std::shared_ptr<const ModelFiles> files, const IsobaricSource& eastward)
    : files_(std::move(files)), levels_(eastward.pressures()) {
    name = "winds on pressure levels";
    fluid = Fluid::air;
    layers = static_cast<int>(levels_.size());
    if (layers < 2)
        throw DataError("it has winds on only one pressure level",
                        "use several levels, or give this one as fields for advection.velocity");
    winds_.push_back(open_wind(eastward));
    const Dataset& data = winds_[0].stored.data();
    axes = {data.axes[0], data.axes[1]};
    take_times(data);
    volumes_change = times.size() > 1;
    const auto northward = IsobaricSource::find(
        *files_, {"v", "V", "va", "vwnd", "VGRD", "vgrdprs", "v-component_of_wind_isobaric"}, "northward_wind", true);
    if (!northward)
        throw DataError(fmt::format("it has '{}', and lacks the northward wind", eastward.name),
                        "if another file has that, list both in flow.file");
    winds_.push_back(open_wind(*northward));

    bounds_ = {infinity};
    for (int layer = 1; layer < layers; ++layer) bounds_.push_back((levels_[layer - 1] + levels_[layer]) / 2);
    constexpr double nearly_no_air = 1000; // in Pa, above which lies 1% of the atmosphere
    const bool is_whole = levels_.back() < 1.001 * nearly_no_air;
    bounds_.push_back(is_whole ? 0 : std::max(2 * levels_.back() - bounds_.back(), levels_.back() / 2));
    if (!is_whole) {
        column = Column::open_top;
        notes.push_back(
            fmt::format("Its layers end at {:g} hPa, where air passes through the top.", bounds_.back() / 100));
    }
    read_ground();
    choose_heights();
}

PressureLevels::Field PressureLevels::open(const IsobaricSource& source, const std::string& units,
                                           const std::string& convert_to) const {
    Field field{source.name,
                {source, levels_, {.units = units, .convert_to = convert_to, .time_units = files_->keys.time_units}}};
    const Dataset& data = field.stored.data();
    if (data.axes.size() != 2 || !data.has_a_map() || !data.axes[0].in_degrees || data.projection)
        throw DataError(fmt::format("its '{}' does not lie on a grid of longitude and latitude", source.name),
                        "regrid it to longitude and latitude first");
    if (winds_.empty()) return field;
    for (const int axis : {0, 1}) {
        const auto is_near = [&](double a, double b) { return std::abs(a - b) < 0.01 * axes[axis].size(1); };
        if (!std::ranges::equal(data.axes[axis].position, axes[axis].position, is_near))
            throw DataError(fmt::format("the grid of '{}' differs from that of the winds", source.name),
                            "give each variable for the same area, at the same resolution");
    }
    if (!std::ranges::all_of(times, [&](double time) { return field.stored.record_at(time).has_value(); }) ||
        (field.stored.has_levels() && data.times.empty() && times.size() > 1))
        throw DataError(fmt::format("its '{}' lacks some of the times of the winds", source.name),
                        "list the files of the same period for each variable");
    return field;
}

PressureLevels::Field PressureLevels::open_wind(const IsobaricSource& source) const {
    if (source.units.empty() && files_->keys.velocity_units.empty())
        throw DataError(fmt::format("'{}' has no units", source.name), "give them, as in velocity_units = \"m/s\"",
                        "velocity_units");
    return open(source, files_->keys.velocity_units, "m s-1");
}

// A geopotential is told from a height by its units. GrADS servers give none, and their heights are in metres.
std::optional<PressureLevels::Field> PressureLevels::open_height(bool on_levels) const {
    const std::initializer_list<std::string_view> aloft{
        "z", "Z", "gh", "zg", "hgt", "H", "HGT", "hgtprs", "Geopotential_height_isobaric"};
    const std::initializer_list<std::string_view> of_ground{
        "z", "orog", "hgt", "PHIS", "HGT_surface", "hgtsfc", "Geopotential_height_surface"};
    auto source = on_levels ? IsobaricSource::find(*files_, aloft, "geopotential_height", true)
                            : IsobaricSource::find(*files_, of_ground, "surface_altitude", false);
    if (!source)
        source = IsobaricSource::find(*files_, {}, on_levels ? "geopotential" : "surface_geopotential", on_levels);
    const auto has_level = [&](double level) { return source && source->index_of(level); };
    if (!source || (on_levels && !std::ranges::all_of(levels_, has_level))) return std::nullopt;
    const bool is_in_metres = source->units == "gpm" || (source->units.empty() && source->name.starts_with("hgt"));
    Field field = open(*source, is_in_metres ? "m" : "", "");
    const std::string& units = field.stored.data().units;
    if (units != "m" && units != "m2 s-2")
        throw DataError(
            fmt::format("its '{}' is in '{}', and so neither a height nor a geopotential", field.name, units), "");
    field.scale = units == "m" ? 1 : 1 / gravity;
    return field;
}

void PressureLevels::read_ground() {
    if (const auto source = IsobaricSource::find(
            *files_, {"sp", "SP", "ps", "PS", "pres", "PRES_surface", "pressfc", "Pressure_surface"},
            "surface_air_pressure", false))
        surface_pressure_ = open(*source, source->units.empty() ? "Pa" : "", "Pa");
    else
        notes.emplace_back(
            "It lacks the surface pressure, so the ground is taken to lie at 1013 hPa, with no mountains.");
    if (surface_pressure_ && surface_pressure_->stored.data().records() < times.size())
        notes.emplace_back("It has one record of the surface pressure, which is used for all times.");
    const double gap = std::ranges::max(ground_pressure(0, cells()).values) - levels_[0];
    if (gap > 5 * near_the_ground)
        throw DataError(
            fmt::format("it lacks the winds near the ground: its lowest level is {:g} hPa", levels_[0] / 100),
            "use a file with the levels from the ground up");
    if (gap > near_the_ground)
        notes.push_back(fmt::format("The wind at {:g} hPa, its lowest level, is taken to reach down to the ground.",
                                    levels_[0] / 100));
}

std::optional<PressureLevels::Field> PressureLevels::open_temperature() const {
    const auto source = IsobaricSource::find(*files_, {"t", "T", "ta", "air", "TMP", "tmpprs", "Temperature_isobaric"},
                                             "air_temperature", true);
    if (!source) return std::nullopt;
    return open(*source, source->units.empty() ? "K" : "", "K");
}

void PressureLevels::choose_heights() {
    height_ = open_height(true);
    if (height_) return;
    temperature_ = open_temperature();
    if (surface_pressure_) orography_ = open_height(false);
    notes.push_back(fmt::format("It lacks the geopotential, so the depths of its layers {}{}.",
                                temperature_ ? "follow from the temperature, as for dry air"
                                             : "are those of the standard atmosphere",
                                orography_ ? "" : ", and the ground has the standard height of its pressure"));
}

Block PressureLevels::values(const Field& field, std::size_t record, const Box& box) const {
    Block block = field.stored.read(field.stored.record_at(times[record]).value_or(0), box);
    for (double& value : block.values) value *= field.scale;
    return block;
}

Block PressureLevels::filled(const Field& field, std::size_t record, const Block& ground) const {
    Block block = values(field, record, ground.box);
    for (int layer = block.box.end.z; layer-- > 0;)
        cpu::each_cell(block.box.with(2, layer, layer + 1), [&](Cell at) {
            if (std::isfinite(block(at))) return;
            if (!field.stored.has_levels() || levels_[layer] < ground(at) - near_the_ground)
                throw DataError(fmt::format("its '{}' has gaps above the ground in record {}", field.name, record + 1),
                                surface_pressure_ ? ""
                                                  : "if they are mountains, list a file with the surface pressure too");
            block[at] = block.or_zero(at.moved(2, 1));
        });
    return block;
}

Block PressureLevels::ground_pressure(std::size_t record, const Box& box) const {
    if (!surface_pressure_) {
        const Box grid = axes[0].circles_the_globe() ? cells().with(0, box.begin.x, box.end.x) : cells();
        return Block::of(box.within(grid).with(2, 0, 1), [](Cell) { return sea_pressure; });
    }
    Block ground = values(*surface_pressure_, record, box);
    if (!std::ranges::all_of(ground.values, [](double pressure) { return pressure > 25000 && pressure < 120000; }))
        throw DataError(fmt::format("its '{}' has gaps in record {}, or values that are no pressure at the ground",
                                    surface_pressure_->name, record + 1),
                        "check its units");
    return ground;
}

// Height is linear in the logarithm of pressure between two levels, and beyond the outermost two that have a value.
Block PressureLevels::heights_by_geopotential(const Field& height, std::size_t record, const Block& ground) const {
    const Block given = values(height, record, ground.box);
    return Block::of(ground.box.with(2, 0, layers + 1), [&](Cell at) {
        const double pressure = pressure_for_height(at.z, ground(at));
        int below = std::clamp(at.z - 1, 0, layers - 2);
        const auto is_buried = [&](int level) {
            return std::isnan(given(at.with(2, level))) && levels_[level] > ground(at) - near_the_ground;
        };
        while (below < layers - 2 && (levels_[below + 1] > pressure || is_buried(below))) ++below;
        const double lower = given(at.with(2, below)), upper = given(at.with(2, below + 1));
        if (is_buried(below)) // the ground reaches to the last levels
            return (sea_temperature - standard_temperature(pressure)) / lapse_rate;
        if (!(lower < upper))
            throw DataError(fmt::format("its '{}' has gaps in record {}, or does not rise from level to level",
                                        height.name, record + 1),
                            surface_pressure_ ? ""
                                              : "if they are mountains, list a file with the surface pressure too");
        return std::lerp(lower, upper,
                         std::log(levels_[below] / pressure) / std::log(levels_[below] / levels_[below + 1]));
    });
}

// The hypsometric equation gives a layer the depth (R T / g) ln(p below / p above).
Block PressureLevels::heights_by_temperature(std::size_t record, const Block& ground) const {
    const Block given = temperature_ ? filled(*temperature_, record, ground) : Block{},
                orography = orography_ ? filled(*orography_, record, ground) : Block{};
    Block heights = Block::of(ground.box.with(2, 0, layers + 1), [&](Cell at) {
        if (at.z > 0) return 0.0;
        return orography_ ? orography(at) : (sea_temperature - standard_temperature(ground(at))) / lapse_rate;
    });
    cpu::each_cell(ground.box.with(2, 0, layers), [&](Cell at) {
        const double below = pressure_for_height(at.z, ground(at)), above = pressure_for_height(at.z + 1, ground(at));
        heights[at.moved(2, 1)] = heights(at);
        if (below == above) return;
        const double temperature =
            temperature_ ? given(at) : std::max(standard_temperature(std::sqrt(below * above)), tropopause);
        if (!(temperature > 100 && temperature < 400))
            throw DataError(fmt::format("it has a temperature of {:g} K in record {}", temperature, record + 1),
                            "check its units");
        heights[at.moved(2, 1)] += gas_constant * temperature / gravity * std::log(below / above);
    });
    return heights;
}

// The wind is linear between the centres of the cells, and beyond the outermost two.
Block PressureLevels::transport(int axis, std::size_t record, const Box& faces) const {
    const Block ground = ground_pressure(record, faces.with(axis, faces.begin[axis] - 2, faces.end[axis] + 1)),
                wind = filled(winds_[axis], record, ground);
    const Axis &across = axes[axis], &along = axes[1 - axis];
    return Block::of(faces, [&](Cell face) {
        const int first = std::clamp(face[axis] - 1, ground.box.begin[axis], ground.box.end[axis] - 2);
        const double share =
            (across.edge(face[axis]) - across.centre(first)) / (across.centre(first + 1) - across.centre(first));
        const double latitude = axes[1].edge(face.y);
        if (axis == 1 && std::abs(latitude) >= 90) return 0.0;
        return std::lerp(wind(face.with(axis, first)), wind(face.with(axis, first + 1)), share) *
               std::min(mass_per_area(face.moved(axis, -1), ground), mass_per_area(face, ground)) *
               along.size(2 * face[1 - axis] + 1) * along.metres_in_a_unit(latitude);
    });
}

Block PressureLevels::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::transport_x) return transport(0, record, box);
    if (quantity == Quantity::transport_y) return transport(1, record, box);
    const Block ground = ground_pressure(record, box);
    Block heights =
        height_ ? heights_by_geopotential(*height_, record, ground) : heights_by_temperature(record, ground);
    if (quantity == Quantity::interfaces) return heights;
    return Block::of(box, [&](Cell at) {
        const double depth = heights(at.moved(2, 1)) - heights(at);
        return depth > 0 ? mass_per_area(at, ground) / depth
                         : ground(at) / (gas_constant * standard_temperature(ground(at)));
    });
}

FlowModel::Variable PressureLevels::variable(const std::string& called) {
    if (called == air_pressure)
        return {"Pa", true, true, [this](std::size_t record, const Box& box) {
                    const Block ground = ground_pressure(record, box);
                    return Block::of(box, [&](Cell at) {
                        return (pressure_on(at.z, ground(at)) + pressure_on(at.z + 1, ground(at))) / 2;
                    });
                }};
    if (called == air_temperature) {
        const std::optional<Field> temperature = open_temperature();
        if (!temperature) throw DataError("it has no temperature on its levels", "");
        return {"K", true, true, [this, field = *temperature](std::size_t record, const Box& box) {
                    return Block::of(box, filled(field, record, ground_pressure(record, box)));
                }};
    }
    auto source = IsobaricSource::find(*files_, {called}, "", true);
    if (!source) source = IsobaricSource::find(*files_, {called}, "", false);
    if (!source)
        throw DataError(fmt::format("it lacks '{}'", called), "if another file has that, list both in flow.file");
    const Field field = open(*source, source->units == "gpm" ? "m" : (source->units.empty() ? "1" : ""), "");
    const Dataset& data = field.stored.data();
    return {source->units.empty() ? "" : data.units, field.stored.has_levels(), data.records() > 1,
            [this, field](std::size_t record, const Box& box) { return values(field, record, box); }};
}

std::unique_ptr<FlowModel> open_pressure_levels(const std::shared_ptr<const ModelFiles>& files) {
    const auto eastward = IsobaricSource::find(
        *files, {"u", "U", "ua", "uwnd", "UGRD", "ugrdprs", "u-component_of_wind_isobaric"}, "eastward_wind", true);
    return eastward ? std::make_unique<PressureLevels>(files, *eastward) : nullptr;
}

const FlowReader pressure_levels_reader("winds on pressure levels (ERA5, GFS)", FlowReader::Scope::convention,
                                        open_pressure_levels);

} // namespace
} // namespace sim
