// The finite volumes of a species' `NonlinearTerms`, as formulas of the cells round one cell.
#pragma once

#include "core/equations/medium.hpp"
#include "core/model/differences.hpp"

namespace sim {

class NonlinearFluxes {
public:
    /// What the terms do to a cell in a second. Masses are in units of the reference volume.
    struct Change {
        Symbol rate;    ///< of its value
        Symbol entered; ///< the mass that comes in through its edges
        Symbol made;    ///< the mass from terms that are no fluxes
    };

    /// Takes a formula on the open lower faces of an axis, and returns what stands for it in the two cells beside one.
    using Share = std::function<Symbol(int axis, Symbol)>;

    NonlinearFluxes(const Model& model, const Medium& medium, Differences::Cells cells, int species, Share share = {})
        : model_(model), medium_(medium), differences_(model, cells), number_(species), of_(model.species[species]),
          c_(differences_.species(species)), share_(std::move(share)) {}

    Change change() { return change_with(true); }
    /// Returns the rate with a centred drift. Its slopes by the cells' values show how stiff the terms are.
    Symbol centred_rate() { return change_with(false).rate; }
    /// Returns the share of the cell that waves and the drift can cross in a second, summed over its faces.
    Symbol crossing_rate();
    /// The same for the drift alone, from the velocities that `change` has anyway.
    Symbol drifting_rate();
    /// The same for the share that diffusion exchanges.
    Symbol exchange_rate();
    /// Returns the least and the greatest of the diffusivities along the axes and within the planes of two axes.
    std::pair<Symbol, Symbol> range_of_diffusivities();

private:
    using Edge = Differences::Edge;
    /// The two values that meet on a face, and a velocity there as a function of the species' value.
    struct Meeting {
        Symbol below, above;
        std::function<Symbol(Symbol)> velocity;
    };

    Change change_with(bool upwinds);
    /// Returns the sum of `across` over the faces, per mass that the cell holds. `across` is absent for an open face.
    Symbol summed_over_faces(const std::function<Symbol(int axis, std::optional<Edge>)>& across);
    /// Returns the area of the fluid in a lower face, or in an edge.
    Symbol area(int axis, std::optional<Edge> edge) const;
    Symbol on(Symbol value, int axis, std::optional<Edge> edge, Differences::Given given = {});
    Symbol shared(int axis, Symbol open) const { return share_ ? share_(axis, open) : open; }
    Symbol mass() const { return differences_.volume() * medium_.capacity(of_); }

    Meeting meeting(int axis, std::optional<Edge> edge, bool with_slopes);
    Symbol drift_flux(int axis, std::optional<Edge> edge, bool upwinds);
    Symbol diffusivity(int axis, std::optional<Edge> edge);
    Symbol diffusivity_at(Symbol value, Edge edge);
    Symbol diffusive_flux(int axis, std::optional<Edge> edge);
    /// Returns the flux that the derivatives in the rate stand for.
    Symbol written_flux(int axis, std::optional<Edge> edge);
    bool lets_through(Edge edge) const;

    const Model& model_;
    const Medium& medium_;
    Differences differences_;
    int number_;
    const Species& of_;
    Symbol c_;
    Share share_;
};

} // namespace sim
