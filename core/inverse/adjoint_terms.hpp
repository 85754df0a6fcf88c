// The terms of a backward step that no forward stage has. They change the chosen sheet, in which a species' value λ is
// what one unit of its mass in a cell adds to a reading.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// Adds the weights with which a reading interpolates the concentrations of a species.
void add_reading(const Workspace& workspace, int species, std::span<const Land::Share> shares);

/// Multiplies a species by the ratio of two volumes.
void scale_by(const Workspace& workspace, int species, const Product& over, const Product& under);

/// The stage with which mass crosses a boundary face.
enum class Crossing : unsigned char {
    sweep,     ///< with the flow, through the sides on the axis of the pass's sweep
    balance,   ///< with the flow, through the other faces
    diffusion, ///< through all faces or, if columns are solved, through those on their sides
    mixing,    ///< through the bed and the surface
};

/// The mass that a species passes `into` another counts as that one's. This adds its worth to the species.
void add_worth_of_deposits(const Workspace& workspace, const Pass& pass, int species, Crossing crossing);

/// A species that boundary values depend on, and the one that holds its gain.
struct ReadSpecies {
    int own, tally;
};

/// Adds to the tally of a species the worth of the mass that it makes enter, through boundary values that depend on it.
/// Those must hold their slopes by that species. `entered` has λ of the species that enters.
void add_worth_of_entries(const Workspace& workspace, const Pass& pass, int species, const Store& entered,
                          ReadSpecies read, Crossing crossing);

} // namespace sim
