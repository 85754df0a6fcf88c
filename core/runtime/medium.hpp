// What the medium and the flow mean for a cell or a face, as formulas. Volumes are in units of the reference volume.
#pragma once

#include "core/config/model.hpp"
#include "core/formula/symbol.hpp"

namespace sim {

using formula::Symbol;

class Medium {
public:
    explicit Medium(Model& model) : model_(model), metrics_(*model.metrics) {}

    Symbol term(formula::Id id) const { return {model_.graph, id}; }
    Symbol term(const Formula& formula) const { return formula ? term(formula.id) : number(0); }
    Symbol term(const Factors& factors) const { return term(metrics_.product(factors)); }
    Symbol number(double value) const { return term(model_.graph.constant(value)); }

    /// 1 in the fluid.
    Symbol fluid() const;
    /// The thickness or the cross-section, and 1 where that is not positive, as on land it may not be.
    Symbol breadth() const;
    /// The same, but 1 for a species that is per area or per length.
    Symbol breadth(const Species& of) const;
    /// Times porosity: from the metrics' volume to that of the fluid.
    Symbol pores(const Species& of) const;
    /// From the metrics' volume to the mass that a unit of concentration makes.
    Symbol capacity(const Species& of) const;

    /// What a species sees of a volume of fluid per second, in cubic metres.
    Symbol share_of_fluid(const Species& of, Symbol volume) const;
    /// Along an axis through a face, whatever lies beside it. `pores` is taken on that face.
    Symbol discharge(const Species& of, int axis, Spot face, Symbol pores, bool with_drift) const;
    /// Through the lower face of each cell, and zero at land, walls and contacts.
    Symbol open_discharge(const Species& of, int axis, bool with_drift) const;

    /// An entry of the dispersion tensor at the centres (Burnett and Frind 1987).
    Symbol dispersion(int axis, int other) const;
    /// Diffusivity and dispersion along an axis, times `pores`: at the centres, and on the lower faces.
    Symbol conductivity(const Species& of, int axis) const;
    Symbol face_conductivity(const Species& of, int axis) const;

private:
    Symbol flux_of_streamfunction(int axis, Spot face) const;
    Symbol velocity(int axis) const;

    Model& model_;
    const Metrics& metrics_;
};

/// Whether the sweeps and the diffusion modules take a side of the grid for a wall.
inline bool is_closed(const Boundary& side) {
    return side.kind == Boundary::Kind::wall || side.deposition || side.into >= 0;
}

/// Whether fluid crosses a face, be it with the species or without. To the fluid, a face with deposition is a wall.
inline bool passes_fluid(const Boundary& side) { return side.kind != Boundary::Kind::wall && !side.deposition; }

} // namespace sim
