// WRF-ARW, on its C-grid with layers that follow the terrain (Skamarock et al. 2019, NCAR/TN-556+STR). The model
// conserves dry air. A layer holds -(C1H μ + C2H) DNW / g of that per area, where μ = MU + MUB is the weight of the
// column. Without the hybrid coordinate, C1H is 1 and C2H is 0.
#include "core/flow_models/flow_model.hpp"
#include "core/flow_models/wrf_grid.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

class Wrf : public FlowModel {
public:
    explicit Wrf(std::shared_ptr<const ModelFiles> files);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        return Block::of(box, [](Cell) { return 1.0; });
    }
    bool has(Quantity quantity) const override {
        return FlowModel::has(quantity) || quantity == Quantity::density ||
               (quantity == Quantity::diffusivity && fields_.contains("EXCH_H"));
    }
    Variable variable(const std::string& called) override;

private:
    /// These are the model's own constants, in SI units.
    static constexpr double gravity = 9.81, gas_constant = 287, vapour_constant = 461.6, reference_pressure = 1e5,
                            base_temperature = 300, cv_over_cp = 5.0 / 7;

    void refuse_several_domains() const;
    void read_times();
    void read_layers();
    bool read_coordinate();
    void choose_gas_law();
    void choose_mixing();

    /// Opens a variable, and returns it with 1 for each axis on whose faces it lies.
    std::pair<ModelVariable, Cell> on_the_grid(const std::string& called, std::string_view meaning) const;
    void use(const std::string& called, std::string_view meaning);
    /// Throws where the variable has a gap.
    Block field(const std::string& called, std::size_t record, const Box& box) const;
    /// Adds a perturbation and its base state, whose name ends in B.
    Block total(const std::string& called, std::size_t record, const Box& box) const;

    Block interfaces(std::size_t record, const Box& box) const;
    Block thickness(std::size_t record, const Box& box) const;
    Block density_by_gas_law(std::size_t record, const Box& box) const;
    Block mass_per_area(std::size_t record, const Box& box) const;
    Variable state_of_the_air(bool temperature);

    std::shared_ptr<const ModelFiles> files_;
    std::map<std::string, ModelVariable> fields_;
    Cell points_{};                  ///< the mass points that the files hold
    std::vector<Cell> first_points_; ///< for each record, the files' index of the grid's first cell
    std::array<Block, 2> face_lengths_;
    /// For each layer, the kg/m² for each Pa of μ, and those that it has besides. It is empty if the gas law serves.
    std::vector<Pair> coordinate_;
    std::string temperature_;
    int first_mixing_ = 0; ///< the index in EXCH_H of the ground
};

Wrf::Wrf(std::shared_ptr<const ModelFiles> files) : files_(std::move(files)) {
    name = "WRF";
    fluid = Fluid::air;
    follows_terrain = true;
    refuse_several_domains();
    read_times();
    use("V", "the wind along its second axis");
    WrfGrid grid(*files_, points_);
    axes = std::move(grid.axes);
    projection = std::move(grid.projection);
    curvilinear = std::move(grid.curvilinear);
    face_lengths_ = std::move(grid.face_lengths);
    first_points_ = std::move(grid.first_points);
    if (!first_points_.empty()) {
        check_times(files_->open("XLONG", "").data(), "XLONG");
        notes.push_back(
            fmt::format("It is a moving nest, of which only the {} by {} cells that it covers throughout are used.",
                        axes[0].cells(), axes[1].cells()));
    }
    first_points_.resize(times.size());
    read_layers();
    if (!read_coordinate()) choose_gas_law();
    choose_mixing();
    if (files_->has("AVGFLX_RUM")) notes.emplace_back("Its winds are used, and not its time-averaged mass fluxes.");
}

// Nests often have the same number of cells as their parents, and would pass for one series.
void Wrf::refuse_several_domains() const {
    std::optional<std::vector<double>> first;
    for (const std::filesystem::path& path : files_->holding("U")) {
        const netcdf::File file = netcdf::File::open(path);
        const std::vector<double> domain = netcdf::Variable{file.id(), netcdf::of_the_group}.numbers("GRID_ID");
        if (first && domain != *first)
            throw DataError("its files are of several domains", "list those of one, as in \"wrfout_d01_*\"");
        first = domain;
    }
}

void Wrf::read_times() {
    const ModelVariable wind = files_->open("U", "the wind along its first axis");
    const std::vector<netcdf::Dimension> dimensions = files_->header("U").dimensions();
    const bool has_records = (dimensions.size() > 3 && dimensions[0].size > 1) || files_->holding("U").size() > 1;
    if (has_records && wind.data().times.empty() && !wind.data().only_time)
        throw DataError("it lacks 'Times', the dates of its records", "keep that variable in each file");
    if (wind.data().axes.size() < 3 || wind.shape().x < 2)
        throw DataError("its 'U' lacks one of the three axes", "use a file with the layers from the ground up");
    take_times(wind.data());
    volumes_change = times.size() > 1;
    points_ = wind.shape().moved(0, -1);
    fields_.emplace("U", wind);
}

void Wrf::read_layers() {
    use("PH", "which with 'PHB' gives the heights of the layers");
    use("PHB", "which with 'PH' gives the heights of the layers");
    layers = std::min(points_.z, fields_.at("PH").shape().z - 1);
    if (layers < 1) throw DataError("its 'PH' has no whole layer", "keep one more level of it than of the winds");
    if (wrf_setting(*files_, "BOTTOM-TOP_GRID_DIMENSION") != layers + 1) {
        column = Column::open_top;
        notes.push_back(
            fmt::format("It has the lowest {} layers of the model, so air passes through its top.", layers));
    }
    if (!files_->has("HGT")) return;
    const Box corner{{0, 0, 0}, {1, 1, 1}};
    if (interfaces(0, corner).values[0] > on_the_grid("HGT", "").first.read(0, corner, first_points_[0]).values[0] + 1)
        throw DataError("it lacks the lowest layers: its 'PH' and 'PHB' start above the ground",
                        "use a file with the layers from the ground up");
}

bool Wrf::read_coordinate() {
    const auto profile = [&](const char* called) {
        return files_->has(called) ? files_->constant(called, "").values : std::vector<double>();
    };
    std::vector<double> steps = profile("DNW"), weights = profile("C1H"), offsets = profile("C2H");
    if (const std::vector<double> eta = profile("ZNW"); steps.empty())
        for (std::size_t n = 1; n < eta.size(); ++n) steps.push_back(eta[n] - eta[n - 1]);
    // The hybrid coordinate came with version 3.9, as did the attribute. A model built without it leaves C1H at 0.
    const double option = wrf_setting(*files_, "HYBRID_OPT");
    if (option <= 0 || (std::isnan(option) && files_->text("TITLE").find(" V3") != std::string::npos)) {
        weights.assign(steps.size(), 1);
        offsets.assign(steps.size(), 0);
    }
    if (!files_->has("MU") || !files_->has("MUB") ||
        std::min({std::ssize(steps), std::ssize(weights), std::ssize(offsets)}) < layers || !(weights[0] > 0))
        return false;
    use("MU", "");
    use("MUB", "");
    for (int layer = 0; layer < layers; ++layer)
        coordinate_.push_back({-weights[layer] * steps[layer] / gravity, -offsets[layer] * steps[layer] / gravity});
    return true;
}

void Wrf::choose_gas_law() {
    const double moist = wrf_setting(*files_, "USE_THETA_M");
    temperature_ = !files_->has("T") && files_->has("THM") && !std::isnan(moist) ? "THM" : "T";
    for (const std::string& called : {std::string("P"), std::string("PB"), temperature_})
        use(called, "which gives the air's density in a file without all of 'MU', 'MUB', 'DNW', 'C1H' and 'C2H'");
    const bool includes_vapour = temperature_ == "THM" && moist == 1;
    if (!includes_vapour && files_->has("QVAPOR")) use("QVAPOR", "");
    notes.push_back(
        fmt::format("It lacks the mass of its layers, so the density follows from pressure and temperature{}.",
                    includes_vapour || files_->has("QVAPOR") ? "" : ", as for dry air"));
}

// Most schemes for the boundary layer store the value at a layer's bottom under its index. MYJ, QNSE and ACM2 store the
// value at its top.
void Wrf::choose_mixing() {
    const double scheme = wrf_setting(*files_, "BL_PBL_PHYSICS");
    if (!files_->has("EXCH_H") || scheme == 0) return;
    use("EXCH_H", "");
    first_mixing_ = scheme == 2 || scheme == 4 || scheme == 7 ? -1 : 0;
}

std::pair<ModelVariable, Cell> Wrf::on_the_grid(const std::string& called, std::string_view meaning) const {
    const ModelVariable stored = files_->open(called, meaning);
    const bool is_fixed = called == "PHB" || called == "PB" || called == "MUB" || called == "HGT";
    if (!is_fixed || stored.data().records() > 1) check_times(stored.data(), called);
    const std::vector<netcdf::Dimension> dimensions = files_->header(called).dimensions();
    const auto axes_held = static_cast<int>(stored.data().axes.size());
    Cell staggered{};
    bool fits = axes_held >= 2;
    for (int axis = 0; axis < axes_held; ++axis) {
        const std::string& dimension = dimensions[dimensions.size() - 1 - axis].name;
        staggered = staggered.with(axis, dimension.ends_with("_stag") ? 1 : 0);
        fits &=
            axis == 2 ? dimension.starts_with("bottom_top") : stored.shape()[axis] == points_[axis] + staggered[axis];
    }
    if (!fits || (axes_held == 3 && stored.shape().z < points_.z))
        throw DataError(fmt::format("its '{}' does not lie on the {} by {} by {} cells whose faces hold 'U'", called,
                                    points_.x, points_.y, points_.z),
                        "in a subset, keep one more point of each staggered dimension than of its partner");
    return {stored, staggered};
}

void Wrf::use(const std::string& called, std::string_view meaning) {
    fields_.emplace(called, on_the_grid(called, meaning).first);
}

Block Wrf::field(const std::string& called, std::size_t record, const Box& box) const {
    Block block = fields_.at(called).read(record, box, first_points_[record]);
    if (!std::ranges::all_of(block.values, [](double value) { return std::isfinite(value); }))
        throw DataError(fmt::format("its '{}' has gaps in record {}", called, record + 1),
                        "the file may not have been written to its end");
    return block;
}

Block Wrf::total(const std::string& called, std::size_t record, const Box& box) const {
    const Block perturbation = field(called, record, box), base = field(called + "B", record, box);
    return Block::of(perturbation.box, [&](Cell at) { return perturbation(at) + base(at); });
}

Block Wrf::interfaces(std::size_t record, const Box& box) const {
    const Block geopotential = total("PH", record, box);
    return Block::of(box, [&](Cell at) {
        if (at.z > 0 && !(geopotential(at) > geopotential(at.moved(2, -1))))
            throw DataError(fmt::format("its 'PH' and 'PHB' do not rise from layer to layer in record {}", record + 1),
                            "the file may not have been written to its end");
        return geopotential(at) / gravity;
    });
}

Block Wrf::thickness(std::size_t record, const Box& box) const {
    const Block heights = interfaces(record, box.with(2, 0, layers + 1));
    return Block::of(box, [&](Cell at) { return heights(at.moved(2, 1)) - heights(at); });
}

// The dry air's density is p₀ (p / p₀)^(cv / cp) / (R θm), with the moist potential temperature θm = θ (1 + q Rv / R).
Block Wrf::density_by_gas_law(std::size_t record, const Box& box) const {
    const Block pressure = total("P", record, box), theta = field(temperature_, record, box),
                vapour = fields_.contains("QVAPOR") ? field("QVAPOR", record, box) : Block{};
    return Block::of(box, [&](Cell at) {
        const double mixture = gas_constant + (vapour.values.empty() ? 0 : vapour_constant * vapour(at));
        return reference_pressure * std::pow(pressure(at) / reference_pressure, cv_over_cp) /
               (mixture * (theta(at) + base_temperature));
    });
}

Block Wrf::mass_per_area(std::size_t record, const Box& box) const {
    Block mass;
    if (coordinate_.empty()) {
        const Block density = density_by_gas_law(record, box), depth = thickness(record, box);
        mass = Block::of(box, [&](Cell at) { return density(at) * depth(at); });
    } else {
        const Block weight = total("MU", record, box);
        mass = Block::of(box, [&](Cell at) { return coordinate_[at.z][0] * weight(at) + coordinate_[at.z][1]; });
    }
    if (!std::ranges::all_of(mass.values, [](double value) { return value > 0 && std::isfinite(value); }))
        throw DataError(fmt::format("some of its cells hold no air in record {}", record + 1),
                        "the file may not have been written to its end");
    return mass;
}

Block Wrf::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::interfaces) return interfaces(record, box);
    if (quantity == Quantity::density) {
        const Block mass = mass_per_area(record, box), depth = thickness(record, box);
        return Block::of(box, [&](Cell at) { return mass(at) / depth(at); });
    }
    if (quantity == Quantity::diffusivity) {
        const Block mixing = fields_.at("EXCH_H").read(record, box, first_points_[record].with(2, first_mixing_));
        return Block::of(box, [&](Cell at) { return std::max(mixing.or_zero(at), 0.0); });
    }
    const int axis = quantity == Quantity::transport_x ? 0 : 1;
    const Block wind = field(axis == 0 ? "U" : "V", record, box),
                mass = mass_per_area(record, box.with(axis, box.begin[axis] - 1, box.end[axis]).within(cells()));
    return Block::of(box, [&](Cell face) {
        return wind(face) * face_lengths_[axis](face) * (mass(face.moved(axis, -1)) + mass(face)) / 2;
    });
}

// The potential temperature θ gives T = θ (p / p₀)^(R / cp).
FlowModel::Variable Wrf::state_of_the_air(bool temperature) {
    for (const char* called : {"P", "PB"}) use(called, "a part of the pressure");
    const auto pressure = [this](std::size_t record, const Box& box) { return total("P", record, box); };
    if (!temperature) return {"Pa", true, true, pressure};
    use("T", "the potential temperature");
    return {"K", true, true, [this, pressure](std::size_t record, const Box& box) {
                const Block pascals = pressure(record, box), theta = field("T", record, box);
                return Block::of(box, [&](Cell at) {
                    return (theta(at) + base_temperature) * std::pow(pascals(at) / reference_pressure, 1 - cv_over_cp);
                });
            }};
}

FlowModel::Variable Wrf::variable(const std::string& called) {
    if (called == air_temperature || called == air_pressure) return state_of_the_air(called == air_temperature);
    const std::pair<ModelVariable, Cell> found = on_the_grid(called, "");
    const Dataset& data = found.first.data();
    return {data.units, data.axes.size() > 2, data.records() > 1, [this, found](std::size_t record, const Box& box) {
                const Cell staggered = found.second;
                const Block values =
                    found.first.read(record, {box.begin, box.grown(staggered).end}, first_points_[record]);
                return Block::of(box, [&](Cell at) {
                    return (values(at) + values({at.x + staggered.x, at.y + staggered.y, at.z + staggered.z})) / 2;
                });
            }};
}

std::unique_ptr<FlowModel> open_wrf(const std::shared_ptr<const ModelFiles>& files) {
    const std::string known = files->first_of({"U", "PH", "PHB"});
    const auto is_of_wrf = [](const netcdf::Dimension& dimension) { return dimension.name.starts_with("west_east"); };
    if (known.empty() || std::ranges::none_of(files->header(known).dimensions(), is_of_wrf)) return nullptr;
    if (known == "U" && files->header("U").dimensions().back().name != "west_east_stag")
        throw DataError("it is from WRF, but its 'U' no longer lies on the faces of the cells",
                        "use the model's own wrfout files");
    return std::make_unique<Wrf>(files);
}

const FlowReader wrf_reader("WRF", FlowReader::Scope::one_model, open_wrf);

} // namespace
} // namespace sim
