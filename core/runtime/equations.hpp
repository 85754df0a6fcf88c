// The model in finite volumes: which stages a step has, and the formula behind each of their coefficients. Nothing here
// needs a device.
#pragma once

#include "core/config/model.hpp"
#include "core/runtime/device.hpp"
#include "core/runtime/recipes.hpp"

namespace sim {

/// The numbers of the two arrays of a `Product`.
struct ProductArrays {
    int along = -1, rest = -1;
    bool along_is_one = false, rest_is_one = false;
};

struct SideArrays {
    Condition condition = Condition::wall;
    int value = -1, exchange = -1, most_exchange = -1;
};

struct SpeciesArrays {
    int initial = 0; ///< a recipe
    int flow = 0;    ///< species share a flow unless their walls differ
    std::array<ProductArrays, 3> conductance;
    std::array<std::array<SideArrays, 2>, 3> sides;
};

struct SourceArrays {
    formula::Id active = -1; ///< an input
    int active_slot = 0;
    int weight = -1; ///< of a region
};

/// A side or a source whose formula holds the species that it feeds.
struct Feedback {
    formula::Id gain; ///< times `scale`, what a cell's value gains in a second
    double scale;
    int species;
    std::string key;
    std::optional<Cell> at; ///< of a point source
};

enum class FlowTiming : unsigned char {
    steady,
    blended,   ///< linear in time between two records: evaluated at the ends of a window
    each_step, ///< evaluated in the middle of each step
};

class Equations {
public:
    explicit Equations(Model& of);

    Model& model;
    Recipes recipes;

    int mask = 0; ///< a recipe, where the model has a mask
    ProductArrays volume, inverse_volume;
    std::vector<SpeciesArrays> species;
    std::vector<SourceArrays> sources;
    std::vector<Feedback> feedbacks; ///< of the sides

    std::vector<int> sweep_axes;
    std::vector<std::array<int, 3>> flows; ///< recipes for the discharges through each axis' faces
    std::array<unsigned, 3> flow_shape{};
    std::optional<unsigned> divergence_shape; ///< none where the flow plainly has no divergence
    FlowTiming flow_timing = FlowTiming::steady;

    bool diffuses = false;
    bool diffusion_changes = false; ///< its limit on the step depends on time
    bool reacts = false;
    std::vector<bool> has_rate;

    bool adaptive() const { return reacts && model.integrator == Integrator::automatic; }
    bool has_local_stage() const { return reacts || !sources.empty(); }
    int transports() const { return static_cast<int>(sweep_axes.size()) + (diffuses ? 1 : 0); }
    int stages() const { return transports() + (has_local_stage() ? 1 : 0); }
    /// The widest stencil of the modules at work.
    int radius() const;
    /// Whether the local stage runs half a step ahead of transport, with half of one at each end of a window.
    bool staggered() const { return model.timing.symmetric && transports() > 0 && has_local_stage(); }
    /// Whether steps come in mirrored pairs.
    bool paired() const { return model.timing.symmetric && transports() > 1; }
    /// Whether arrays must be filled anew before each step.
    bool refills_each_step() const;
    /// The axes along which a stored array varies; none for the number -1.
    unsigned shape_of(int array) const { return array < 0 ? 0 : recipes.arrays()[array].shape; }
    unsigned shape_of(const ProductArrays& product) const { return shape_of(product.along) | shape_of(product.rest); }

    /// The generated model, after the header that holds the kernels for it.
    std::string model_text(std::string_view kernels_header, bool textured) const;
    /// The unit with the kernels `sim_fill` and `sim_react`.
    Code model_code(bool gpu, bool textured) const;

private:
    formula::Id fluid() const;
    formula::Id discharge(int axis, const Species& of) const;
    formula::Id face_diffusivity(formula::Id diffusivity, int axis) const;
    ProductArrays store_product(const Factors& factors, formula::Id coefficient);
    int store(formula::Id value);
    SideArrays store_side(const Species& of, int axis, int end);
    void add_flows();
    void add_diffusion();
    void add_local_stage();

    formula::Graph& graph_;
    const Metrics& metrics_;
};

} // namespace sim
