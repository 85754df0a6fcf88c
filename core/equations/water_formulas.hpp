// The formulas and arrays for balancing the flow, so that it conserves the water's volume, and for a depth that
// changes. `FlowBalancing` and `advance_depth` fill the arrays, and the species' flows and volumes read them like
// fields.
//
// A flow that changes is balanced at both ends of an interval of time, and interpolated linearly between them. For a
// tide, an epoch is the longer period over which the persistent divergence is measured.
#pragma once

#include "core/equations/coefficient_table.hpp"
#include "core/formula/symbol.hpp"
#include "core/model/model.hpp"

namespace sim {

class Medium;
using formula::Symbol;

// An array is given by its number in the `CoefficientTable`, and -1 means none. All the arrays here hold doubles.

/// Volumes per second through the lower faces, by axis.
using FaceArrays = std::array<int, 3>;

/// One flow that is to be balanced.
struct BalancedFlow {
    int species = 0;           ///< the species whose volumes the flow fills
    bool is_dissolved = false; ///< if false, it is only a streamfunction, and ignores wells and changes of depth
    std::vector<int> axes;
    std::array<int, 3> given{}; ///< expressions for the discharges before balancing

    FaceArrays weight{}; ///< a face's weight in the correction: area over distance, or 0 if it is closed
    int volume = -1;
    std::array<int, 2> storage{-1, -1}; ///< the volume that a cell must gain per second, at each end of the interval

    // These have an entry for each end of the interval, or only one if the flow is steady.
    std::vector<FaceArrays> balanced;
    std::vector<FaceArrays>
        routed; ///< the flow due to wells, a rising depth and a stepped coast, if that is kept separate
    FaceArrays change{-1, -1, -1}; ///< the correction of the discharge at the centres, for the dispersion
};

class WaterFormulas {
public:
    WaterFormulas(const Model& model, CoefficientTable& coefficients);

    /// Decides which flows need balancing. It must be called before any species' flow is requested.
    void add_flows(const Medium& medium);

    std::vector<BalancedFlow> flows;
    bool is_steady = true;
    bool is_linear = true; ///< the flow is linear in time between records and the switching of wells
    /// The depth is a flow model's, and linear between its records. It is then exact all through an interval, which
    /// need end neither at an output nor with the run.
    bool has_linear_depth = false;
    bool may_stay_as_given = false; ///< the flow is not linear in time, and is used as given whenever it balances
    bool has_curved_wells = false;  ///< some well's flow is not linear in time
    int scratch = -1;

    // Inputs of the formula graph.
    formula::Id first_moment, last_moment; ///< the ends of the interval, moved just inside it
    formula::Id per_interval, per_epoch;   ///< one over the lengths of the interval and of the epoch
    formula::Id is_blended;                ///< 0 while the given flow balances as it is
    static constexpr double wet_over_dry = 10;
    formula::Id least_depth; ///< the depth of a dry cell
    int least_depth_slot = 0;

    /// The thickness or the cross-section. In 3D it is a cell's volume relative to its initial volume.
    struct Depth {
        int now = -1, before = -1; ///< after and before the last step's flow
        int anchor = -1;           ///< the depth at the start of the interval, or of a tide's epoch
        int initial = -1;
        int volume = -1;                             ///< a cell's volume per unit of depth
        int given = 0, departure = 0, unclipped = 0; ///< expressions
    } depth;

    /// The density of a flow model's air, if that changes. It moves on with the depth, which is the mass of that air.
    struct Density {
        int now = -1, before = -1;
        int given = 0, after_step = 0; ///< expressions
    } density;

    /// Returns the arrays that a step takes over from the one before it.
    std::vector<int> carried_arrays() const;
    /// Returns those and the anchor, from which a run can go on.
    std::vector<int> arrays_to_save() const;

    bool has_intervals() const { return !flows.empty() || model_.treatment.depth == FlowTreatment::Depth::given; }

    /// Whether the depth changes by what the balanced flow brings, instead of following its formula.
    bool depth_follows_the_flow() const;
    /// Whether a species' volume is that of the water, and changes with it.
    bool fills(const Species& species) const;
    /// Returns null if the species uses the flow as it is given.
    const BalancedFlow* flow_of(const Species& species) const;
    /// Whether a flow is only led round the coast, and only near the plumes.
    bool follows_the_plumes(const BalancedFlow& flow) const;

    Symbol depth_now() const { return cells(depth.now, formula::on_depth); }
    Symbol depth_before() const { return cells(depth.before, formula::on_depth); }
    /// These are for a flow model's air.
    Symbol density_now() const { return density_in(density.now); }
    Symbol density_before() const { return density_in(density.before); }
    /// Returns the config's depth at a time, but at least the depth of a dry cell.
    Symbol given_depth(formula::Id moment) const;
    Symbol initial_depth() const;
    /// Returns the depth that the Courant limit uses. A cell that dries or floods counts as twice as deep as its
    /// deepest neighbour.
    Symbol depth_for_the_step() const;
    /// Returns 1 where a depth is well above that of a dry cell, and 0 elsewhere.
    Symbol is_wet(Symbol of) const { return of > wet_over_dry * term(least_depth); }

    /// Returns the discharge that carries a species through the lower faces, in place of the `given` one.
    Symbol carrying(const Species& species, int axis, Symbol given) const;
    /// Interpolates the flow of a well or a boundary face in time in the same way as the balanced discharges.
    Symbol in_step(const Species& species, Symbol flow) const;
    /// Returns what the balancing has added to the discharge along an axis, at the centres.
    Symbol change(int axis) const;

private:
    Symbol term(formula::Id id) const { return {model_.graph, id}; }
    Symbol cells(int array, unsigned dependence) const;
    Symbol density_in(int array) const;
    Symbol blend(Symbol first, Symbol last) const;
    Symbol blend(Symbol value) const;
    Symbol blend(const std::vector<FaceArrays>& ends, int axis) const;

    Symbol bulge() const;
    Symbol mean_depth() const;
    int store(Symbol value) { return coefficients_.store(value.id(), value.shape(), true); }
    int keep() { return coefficients_.keep(model_.grid.full_shape()); }

    void find_factor();
    /// Returns the discharge to be balanced, which is the given one without `factor_`.
    Symbol pattern(const Medium& medium, const Species& species, int axis) const;
    Symbol scaled(Symbol value) const { return factor_ ? term(*factor_) * value : value; }
    bool may_be_unbalanced(const Medium& medium, const Species& species, bool is_dissolved) const;
    void note_timing(const Medium& medium, const BalancedFlow& flow);
    void add_coefficients(const Medium& medium, BalancedFlow& flow);
    void add_arrays(BalancedFlow& flow);

    const Model& model_;
    CoefficientTable& coefficients_;
    std::vector<int> flow_numbers_; ///< by species
    /// Set if the flow is a steady pattern times this function of time. The pattern is then balanced only once.
    std::optional<formula::Id> factor_;
};

} // namespace sim
