// The model in finite volumes: the formula behind each volume, flow, conductance, boundary condition and source.
// Nothing here needs a device.
#pragma once

#include "core/equations/chemistry.hpp"
#include "core/equations/isotherms.hpp"
#include "core/equations/medium.hpp"
#include "core/equations/regions.hpp"
#include "core/equations/stencils.hpp"
#include "core/scheme/balance.hpp"

namespace sim {

// In these structs an array is given by its number in the `CoefficientTable`, and -1 means none. An "expression" is a
// number from `CoefficientTable::expression`.

struct ProductArrays {
    int along = -1, rest = -1;
    bool along_is_one = false, rest_is_one = false;

    bool operator==(const ProductArrays&) const = default;
};

struct BoundaryArrays {
    BoundaryKind condition = BoundaryKind::wall;
    int value = -1, exchange = -1, most_exchange = -1, lead = -1;
    bool is_inlet = false;
    bool is_a_transfer = false;
};

struct WallFluxArrays {
    BoundaryArrays side;
    int deposition = -1, outward = -1, fluid_outward = -1, target = -1;
};

struct SpeciesArrays {
    template <class Face> using Faces = std::array<std::array<Face, 2>, 3>; ///< by axis; lower, upper

    int initial = 0; ///< an expression
    ProductArrays volume, inverse_volume;
    ProductArrays earlier_volume; ///< the volume before the step's flow has changed it
    Closure closure = Closure::none;
    int background = -1; ///< the concentration of water that wells up
    int flow = -1;       ///< an index into `flows`; -1 if the species is immobile
    bool drifts = false, diffuses = false;
    std::array<ProductArrays, 3> conductance;
    /// Where columns are solved: the array for that, and the expression that fills it if it changes.
    int vertical_conductance = -1;
    std::optional<int> changing_conductance;
    std::array<int, 3> cross{-1, -1, -1}; ///< as in `Tensor`
    Faces<BoundaryArrays> sides;
    std::array<Faces<WallFluxArrays>, 2> wall_fluxes; ///< on the sides, and against land
    bool has_wall_fluxes = false;
    std::vector<DepositTarget> targets;
};

/// One flow field. Species share it unless their walls, drifts or capacities differ.
struct FlowTerms {
    std::array<int, 3> faces{}; ///< expressions for the discharges along each axis
    int species = 0;            ///< one of the species that use it
    int carrier = 0;            ///< the same flow without the drift if a stage needs that, and else this flow
    bool is_balanced = false;   ///< the flow is balanced, apart from its drift
    bool has_divergence = true; ///< it has a divergence beyond what wells and a changing depth account for
    /// Set if cells may run dry. Their outflow is then limited, so the Courant limit can use this more generous inverse
    /// volume. See `WaterFormulas::depth_for_the_step`.
    std::optional<ProductArrays> lenient_inverse_volume;
};

/// What the stages for the layers of an ocean or an atmosphere need.
struct LayerArrays {
    bool mixes = false;              ///< some species mixes vertically, or has a condition on the bed or the surface
    bool conditions_change = false;  ///< such a condition changes in time
    bool diffuses_on_levels = false; ///< horizontal diffusion crosses sloping layers, and `conductance` is per height
    std::array<int, 4> scratch{-1, -1, -1, -1}; ///< the last two are only for diffusion on levels
    /// Expressions for pictures, of groundwater too: the height of the middle of each cell, and its thickness.
    int middles = 0, extents = 0;
    int heights = -1, thickness = -1; ///< as in `LevelDiffusion`
};

struct SourceArrays {
    int formula = -1;          ///< as in `SourceTerm`
    bool needs_a_slot = false; ///< its strength is uniform but changes in time, so it needs a clock slot while active
    std::optional<std::vector<WeightedCell>> cells; ///< the cells of a region that is stored as a list
    /// For a region: the fluid's share of the capacity, times the region's weights unless those are in `cells`.
    int weight = -1;
};

struct WellTerms {
    int weight = 0;                          ///< an expression: a region's weight times the fluid's volume
    std::vector<std::pair<int, int>> arrays; ///< the flow and the concentration, by species
};

/// A property of the medium, which must be in range in the fluid.
struct MediumCheck {
    int expression;
    unsigned shape;
    Origin origin;
    double most;
    bool may_be_zero;
};

/// A boundary condition or a source that adds to a species at a rate which depends on that species.
struct Feedback {
    formula::Id gain; ///< gain × scale is the rise of a cell's value per second
    double scale;
    int species;
    std::string key;
    std::optional<Cell> at; ///< of a point source
};

enum class FlowTiming : unsigned char {
    steady,
    /// Linear in time between two records, or linear in `Discretisation::flow_factor`. It is evaluated twice for an
    /// interval, and each step blends the two.
    blended,
    each_step, ///< evaluated in the middle of each step
};

class Discretisation {
public:
    /// Throws InputError if the chosen modules do not support the model.
    explicit Discretisation(const Model& of);

    const Model& model;
    std::vector<std::string> warnings;
    CoefficientTable coefficients;
    WaterFormulas water;
    const Medium medium;
    const Isotherms isotherms;
    const Chemistry chemistry;
    const Stencils stencils;
    const formula::Id step;                          ///< a graph input: the length of the current step
    int mask = 0;                                    ///< an expression, if the model has a mask
    int breadth = 0;                                 ///< an expression: the thickness or cross-section
    int cell_volume = 0;                             ///< an expression, if the volumes change
    int depth_after_step = 0;                        ///< an expression, if the depth is given in time
    std::vector<int> output_formulas, named_regions; ///< expressions
    std::vector<MediumCheck> checks;
    std::vector<SpeciesArrays> species;
    std::vector<SourceArrays> sources;
    int first_strength_slot = 0;
    bool sources_follow_species = false;
    std::vector<WellTerms> wells;
    std::vector<Feedback> feedbacks; ///< those of the boundary conditions

    std::vector<int> sweep_axes; ///< the axes along which something flows
    std::vector<FlowTerms> flows;
    Origin flow_origin;
    std::array<unsigned, 3> flow_shape{};
    std::optional<unsigned> divergence_shape; ///< unset if the formulas show that the flow has no divergence
    FlowTiming flow_timing = FlowTiming::steady;
    /// Set if the flow is U + a(t) V, as a tide on a steady current is. It is the function a.
    std::optional<formula::Id> flow_factor;
    /// Set if that U is zero, and the volumes of a step are linear in the flow. The start of the blend is then no flow
    /// at all, which a kernel need not read.
    bool flow_is_proportional = false;
    /// The axes along which both ends of the blend are the same, as where only settling is vertical.
    std::array<bool, 3> is_steady_along{};
    bool balances = false;

    bool diffuses = false;
    bool diffusion_changes = false; ///< the stability limit of the diffusion changes in time
    bool has_wall_fluxes = false, has_cross_terms = false;
    std::array<ProductArrays, 3> area; ///< for the cross terms
    std::array<int, 3> per_distance{-1, -1, -1};
    LayerArrays layers;

    /// How many sweeps a step has. There are none if a kernel module does the advection.
    int sweeps() const { return model.advection.module->is_kernel_module() ? 0 : static_cast<int>(sweep_axes.size()); }
    bool reacts_or_has_sources() const { return chemistry.reacts() || !sources.empty(); }
    /// Whether anything changes the species apart from the horizontal transport and the sweeps.
    bool changes_locally() const { return reacts_or_has_sources() || layers.mixes; }
    /// Whether anything passes between cells.
    bool transports() const { return !sweep_axes.empty() || diffuses || layers.mixes || has_stencils(); }
    /// Whether some transport depends on the species.
    bool has_stencils() const { return !stencils.species.empty(); }
    /// Whether the limit on the step depends on the species.
    bool is_nonlinear() const { return has_stencils() || !isotherms.all.empty() || !nonlinear_modules().empty(); }
    /// Returns the transport modules in use whose stability depends on the species.
    std::vector<const Method*> nonlinear_modules() const;
    /// Whether the statistics have stages of their own, since the local stage does not see the final concentrations.
    bool observes_apart() const { return layers.mixes || isotherms.react(); }
    /// The relative tolerance of Dormand-Prince, for which a tight one costs little.
    double relative_tolerance() const { return model.relative_tolerance.value_or(1e-6); }
    /// That of the methods of lower order. Beside the errors of transport and splitting, a tight one would be wasted.
    double loose_tolerance() const { return model.relative_tolerance.value_or(transports() ? 1e-4 : 1e-6); }
    /// Whether the local stage takes a few operations in most cells, so that its speed is that of the memory.
    bool reacts_lightly() const {
        return species.size() <= 4 && chemistry.is_short() && (transports() || !chemistry.adaptive());
    }
    /// Returns the kernel modules that the run uses.
    std::vector<const Method*> kernel_modules() const;
    /// Returns the species that a source holds, and that have diffusion or nonlinear terms beside a flow.
    std::vector<int> held_species() const;
    /// Whether every species has the same volumes.
    bool has_one_volume() const;
    /// Returns the largest stencil radius of the modules in use.
    int radius() const;
    /// Whether the balance stage must visit every cell of a species, and not only its wells and boundary faces.
    bool closes(int s) const { return species[s].closure >= Closure::exchange || water.fills(model.species[s]); }

    /// The axes along which a stored array varies.
    unsigned shape_of(int array) const { return array < 0 ? 0 : coefficients.arrays()[array].shape; }
    unsigned shape_of(const ProductArrays& product) const { return shape_of(product.along) | shape_of(product.rest); }

private:
    /// One face of a cell, on a side of the grid or against land.
    struct Face;

    ProductArrays store_product(const Factors& factors, Symbol coefficient);
    int store(Symbol value) { return coefficients.store(value.id(), value.shape()); }
    void add_medium();
    void add_flows();
    void settle_flow_timing(std::span<const formula::Id> discharges);
    void add_closures();
    void add_diffusion();
    void add_sources();

    // These are in layer_terms.cpp.
    void add_vertical_mixing();
    void add_level_diffusion();

    // These are in boundary_conditions.cpp.
    void add_sides();
    int store_on(const Face& face, Symbol value);
    BoundaryArrays store_side(const Face& face);
    WallFluxArrays store_wall_flux(const Face& face);
    int store_lead(const Face& face);
    void note_feedback(const Face& face, Symbol entering, const Formula& cause);

    const Metrics& metrics_;
};

} // namespace sim
