// The output of a flow model, as the geometry of its cells and the transports through their faces. Each model has a
// reader of one file in this folder, which registers itself. Everything here throws DataError.
//
// Cells are counted along x, along y and upwards, so layer 0 is the lowest. A face has the index of the cell above it,
// and there is one more face than there are cells along its axis.
#pragma once

#include "core/flow_models/model_files.hpp"
#include "core/grid/curvilinear.hpp"

#include <functional>

namespace sim {

class FlowModel {
public:
    enum class Fluid : unsigned char { water, air, groundwater };

    /// What the files hold of the fluid's depth.
    enum class Column : unsigned char {
        whole,     ///< all layers, or one layer with the transport of the whole depth
        open_top,  ///< the lower layers of the air
        one_level, ///< the currents at the surface alone, in one layer whose `interfaces` are 1 m apart
    };

    /// Values on land and in cells that are always empty are ignored.
    enum class Quantity : unsigned char {
        /// The heights of the faces between the layers, in m, with the bed first and the surface last. They never
        /// descend, and they are equal for a cell that is dry or lies below the bed.
        interfaces,
        /// In m³/s through each face, positive along the axis, or in kg/s for air. It is 0 through a closed face.
        transport_x,
        transport_y,
        transport_z, ///< only if `has(transport_z)`; it otherwise follows from continuity
        diffusivity, ///< the vertical mixing on the interfaces, in m²/s; only if `has(diffusivity)`
        density,     ///< of the air in each cell, in kg/m³, so that density × volume is the cell's mass
        storage,     ///< the m³ of groundwater that each cell has taken into storage since the first record
        /// The currents of the top layer in m/s, if the files hold them at the centres of the cells. A single level
        /// then uses them as they are, since a mean on the faces would slow narrow jets. The box has only the layer 0.
        velocity_x,
        velocity_y,
    };

    static bool is_a_velocity(Quantity quantity) {
        return quantity == Quantity::velocity_x || quantity == Quantity::velocity_y;
    }

    /// A source or sink of groundwater, such as the wells or the river.
    struct Package {
        std::string name;
        std::vector<Cell> cells; ///< where it ever acts
        bool brings = false, takes = false;
        bool is_a_boundary = false; ///< its water crosses the edge of a mesh, so it acts on a single level too
    };

    /// Any other variable of the files, at the centres of the cells.
    struct Variable {
        std::string units;
        bool has_layers = false, changes = false;
        /// The box has the single layer 0 if the variable has no layers.
        std::function<Block(std::size_t record, const Box& box)> read;
    };

    /// A model of the air gives these as a `variable` too, in K and in Pa, however its files hold them.
    static constexpr const char *air_temperature = "air temperature", *air_pressure = "air pressure";

    FlowModel() = default;
    FlowModel& operator=(const FlowModel&) = delete;
    virtual ~FlowModel() = default;

    std::string name; ///< of the model, such as "ROMS"
    Fluid fluid = Fluid::water;
    Column column = Column::whole;
    std::array<Axis, 2> axes;
    std::shared_ptr<const Projection> projection;   ///< of the axes, if they have one
    std::shared_ptr<const Curvilinear> curvilinear; ///< the same, if it is a curvilinear grid
    double resolution = 0;           ///< the size of the cells in metres, if they sample an unstructured mesh
    std::array<bool, 2> is_cyclic{}; ///< the last face along x or y is also the first
    int layers = 1;
    bool follows_terrain = false; ///< the layers slope with the bed or the surface, so that level mixing crosses them
    bool volumes_change = false;  ///< the cells' contents differ from record to record
    /// The transports and packages of a record hold until the next, instead of being values at its time.
    bool is_stepwise = false;

    std::vector<double> times; ///< of the records, ascending, in seconds; a flow with one record is steady
    bool dated = false;        ///< the times count from 1970
    Pair span{};               ///< the times that the records cover, which for means go beyond the first and the last

    std::vector<Package> packages;
    std::vector<std::filesystem::path> own_files; ///< if the reader uses only some of those that it was given
    /// What the reader has assumed or left out, each as a sentence for the user.
    std::vector<std::string> notes;

    Box cells() const { return {{0, 0, 0}, {axes[0].cells(), axes[1].cells(), layers}}; }

    /// Each box lies within the cells or the faces of the grid, and has all the layers or interfaces. The block that
    /// comes back has just that box.
    virtual Block read(Quantity quantity, std::size_t record, const Box& box) = 0;
    /// Returns 1 for the cells that hold fluid at any time, and 0 for land.
    virtual Block mask(const Box& box) = 0;
    virtual bool has(Quantity quantity) const { return quantity <= Quantity::transport_y; }
    /// Returns the m³/s that a package brings to each cell or, with `taken`, takes from it. Neither is negative. At one
    /// level, it is that of a layer of 1 m.
    virtual Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box);
    virtual Variable variable(const std::string& called) = 0;

protected:
    FlowModel(const FlowModel&) = default;

    /// Returns the `interfaces` of a single level, which is the top metre of the water or the lowest of the air.
    Block interfaces_of_one_level(const Box& box) const {
        return Block::of(box, [&](Cell at) { return at.z - (fluid == Fluid::air ? 0.0 : 1.0); });
    }
    /// Takes the times of a variable. A mean counts as the value at the middle of its span.
    void take_times(const Dataset& data);
    /// Throws unless a variable is constant or has the same records as the one whose times were taken.
    void check_times(const Dataset& data, const std::string& called) const;
    /// Sets the axes. Cells in straight rows along x and y in a plane get plain axes, and any others a curvilinear
    /// grid.
    void take_cells(Curvilinear::Cells given);
};

/// Returns the numbers of all the records, or of `most` of them from the first on. Their spacing is uneven, so that it
/// cannot match the period of a tide.
std::vector<std::size_t> spread_records(std::size_t records, std::size_t most);
/// Returns the times of a variable's records, with a mean at the middle of its span. It is empty for a constant.
std::vector<double> moments_of(const Dataset& data);
/// Throws DataError if the cells make no grid.
std::shared_ptr<const Curvilinear> curvilinear_of(Curvilinear::Cells cells);

/// A reader makes one of these at namespace scope.
struct FlowReader {
    /// A reader for one model goes before one that takes any file of some convention.
    enum class Scope : unsigned char { one_model, convention };

    std::string_view models; ///< their names, for a message
    Scope scope;
    /// Returns null if the files are not of its kind.
    std::unique_ptr<FlowModel> (*open)(const std::shared_ptr<const ModelFiles>& files);

    FlowReader(std::string_view for_models, Scope of, decltype(open) opens);
};

/// Returns null if no reader knows the files. `only` leaves out the readers of the other scope.
std::unique_ptr<FlowModel> open_flow_model(const std::shared_ptr<const ModelFiles>& files,
                                           std::optional<FlowReader::Scope> only = {});
/// Returns the names of all the models that can be read.
std::string known_flow_models();

} // namespace sim
