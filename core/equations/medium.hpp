// Formulas for the properties of cells and faces that follow from the medium and the flow: capacities, discharges and
// conductivities. Volumes are in units of the grid's reference volume.
#pragma once

#include "core/equations/water_formulas.hpp"
#include "core/formula/symbol.hpp"
#include "core/model/model.hpp"

namespace sim {

class Medium {
public:
    /// If the depth changes, a face is at most this many times as deep as the shallower cell beside it.
    static constexpr double deepest_face = 1.1;

    Medium(const Model& model, const WaterFormulas& water) : model_(model), metrics_(*model.metrics), water_(water) {}

    Symbol term(formula::Id id) const { return {model_.graph, id}; }
    Symbol term(const Formula& formula) const { return formula ? term(formula.id) : number(0); }
    Symbol term(const Factors& factors) const { return term(metrics_.product(factors)); }
    Symbol number(double value) const { return term(model_.graph.constant(value)); }

    /// Returns 1 in the fluid and 0 on land.
    Symbol fluid() const { return term(model_.fluid()); }
    /// Returns the thickness or the cross-section. It is replaced by 1 where it is not positive, as may happen on land.
    Symbol breadth() const;
    /// Returns the density of the air, which the model must have.
    Symbol density() const;
    /// Returns a cell's size along an axis, in metres. That of a layer follows its volume.
    Symbol length(int axis) const;
    /// Whether an axis counts layers, so that the breadth is a length along it instead of across it.
    bool counts_layers(int axis) const { return model_.grid.axis(axis).counts_layers; }
    /// Returns the breadth for one species, which is 1 if its units are per area or per length.
    Symbol breadth(const Species& of) const;
    /// Returns breadth × porosity, which converts a cell's geometric volume to its volume of fluid.
    Symbol pores(const Species& of) const;
    /// Returns the same on the lower faces along an axis.
    Symbol face_pores(const Species& of, int axis) const;
    /// Returns the factor that converts a cell's geometric volume to its mass per unit of concentration.
    Symbol capacity(const Species& of) const { return capacity(of, breadth(of), by_density(of)); }
    /// Returns that factor as it was before the last step changed the depth.
    Symbol earlier_capacity(const Species& of) const;
    Symbol initial_over_present_depth(const Species& of) const;
    /// Returns breadth × porosity exactly as the config gives them, even on land.
    Symbol given_pores(const Species& of) const;
    /// Returns the breadth of the faces normal to an axis. The faces between layers do not widen as the water rises.
    Symbol breadth_across(const Species& of, int axis) const;

    /// Converts a flow of fluid in m³/s to the units of a species' volumes.
    Symbol share_of_fluid(const Species& of, Symbol volume) const;
    /// Returns the discharge through a face along an axis, ignoring land and walls. `pores` must be taken on that face.
    Symbol discharge(const Species& of, int axis, Stagger face, Symbol pores) const;
    Symbol drift(const Species& of, int axis, Stagger face, Symbol pores) const;
    /// Returns 0 on a lower face that is against land or on a closed side of the grid, and 1 on any other.
    Symbol is_open(const Species& of, int axis) const;
    /// Returns the discharge through the open lower faces, before it is balanced.
    Symbol given_discharge(const Species& of, int axis) const;
    /// Returns the discharge that moves the species through the open lower faces, after any balancing.
    Symbol open_discharge(const Species& of, int axis, bool with_drift) const;

    /// Returns an entry of the dispersion tensor at the centres (Burnett and Frind 1987).
    Symbol dispersion(int axis, int other) const;
    /// These return (diffusivity + dispersion) × `pores` along an axis, at the centres and on the lower faces.
    Symbol conductivity(const Species& of, int axis) const;
    Symbol face_conductivity(const Species& of, int axis) const;
    /// Returns the conductivity on the lower faces along a horizontal axis, for one metre of their height.
    Symbol conductivity_per_height(const Species& of, int axis) const;

private:
    /// Returns the breadth that one metre of a layer has, which is the density if the breadth is a mass of air.
    Symbol breadth_per_metre() const { return water_.density_now(); }
    /// Returns the factor that makes the breadth a mass of air for a mixing ratio, and a volume for any other species.
    Symbol by_density(const Species& of) const { return by_density(of, breadth_per_metre()); }
    Symbol by_density(const Species& of, Symbol per_metre) const;
    Symbol capacity(const Species& of, Symbol breadth, Symbol density_factor) const;
    Symbol face_conductivity_of_layers(const Species& of) const;
    /// Returns the factor on the conductance of a lower face in groundwater, which is 1 unless the cell is a sliver.
    Symbol share_under_the_water_table() const;
    Symbol flux_of_streamfunction(int axis, Stagger face) const;
    Symbol is_side(int axis, int end) const;
    Symbol shore_length() const;
    Symbol given_velocity(int axis) const;
    Symbol velocity(int axis) const;

    const Model& model_;
    const Metrics& metrics_;
    const WaterFormulas& water_;
};

} // namespace sim
