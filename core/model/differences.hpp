// Turns the derivatives in formulas into differences between cells. docs/numerics.md describes the rules.
#pragma once

#include "core/formula/symbol.hpp"
#include "core/model/model.hpp"

namespace sim {

/// An `end` is 0 for a cell's lower face and 1 for its upper one. A face is open if it has fluid on both sides, and is
/// otherwise an edge, on a side of the grid or against land.
class Differences {
public:
    using Symbol = formula::Symbol;

    /// Where the formulas will be evaluated, which decides how they find the edges.
    enum class Cells : unsigned char {
        any,        ///< anywhere, by the mask and the position
        unmasked,   ///< the same before the land is known
        of_a_step,  ///< in a kernel whose species are NaN on land and beyond the sides
        inner_ones, ///< the same, out of reach of the sides
    };

    /// Which edge of a cell, and whose conditions hold there.
    struct Edge {
        int axis, end;
        bool against_land;

        const Boundary& of(const Species& species) const {
            return (against_land ? species.against_land : species.sides)[axis][end];
        }
    };

    /// A species whose value on a face is given, in place of the mean of the two cells.
    using Given = std::optional<std::pair<int, Symbol>>;

    Differences(const Model& model, Cells cells) : model_(model), graph_(model.graph), cells_(cells) {}

    /// Returns a formula at the centres, without any derivative.
    Symbol centred(Symbol value);
    /// The same, but it leaves the derivatives of species as they are.
    Symbol without_given_derivatives(Symbol value);

    /// Returns a formula on a lower face that is open. Its parts that depend on no species are taken `given_shift` half
    /// cells from the centre.
    Symbol on_face(Symbol value, int axis, Given given = {}, int given_shift = -1);
    /// Returns its slope across that face, per metre.
    Symbol slope(Symbol value, int axis);
    /// The same two on an edge. A species has the value or the gradient of its condition there, or else no gradient.
    Symbol on_edge(Symbol value, Edge edge, Given given = {});
    Symbol slope_at(Symbol value, Edge edge);
    /// Returns a formula of a boundary condition on its edge.
    Symbol condition_on(const Formula& formula, Edge edge);

    Symbol is_open(int axis, int end) const;
    /// Returns `open`, which is for a lower face, on the face at `end`, or what `at_an_edge` gives if that is one.
    Symbol on_either(int axis, int end, Symbol open, const std::function<Symbol(Edge)>& at_an_edge) const;

    /// These are in units of the reference volume.
    Symbol area(int axis, int end) const;
    Symbol volume() const { return term(model_.metrics->product(model_.metrics->volume())); }
    /// These are in metres: the size of the cell, and the distance between the centres beside its lower face.
    Symbol length(int axis) const { return term(model_.metrics->length(axis)); }
    Symbol distance(int axis) const { return length(axis).shifted(axis, -1); }
    Symbol species(int number) const {
        return term(graph_.leaf(formula::Op::species, number, model_.grid.full_shape()));
    }

private:
    Symbol term(formula::Id id) const { return {graph_, id}; }
    Symbol number(double value) const { return term(graph_.constant(value)); }
    /// Replaces the largest parts that depend on no species, the species and the derivatives.
    Symbol with_parts(Symbol value, const std::function<Symbol(Symbol, const formula::Node&)>& replace) const;
    Symbol is_on_a_side(int axis, int end) const;
    bool has_a_condition(Symbol value, Edge edge) const;
    Symbol species_on(int which, Edge edge);
    /// Returns the slope across a face at `end`. At an edge with no condition it follows from the slopes further in.
    Symbol slope_or_inner(Symbol value, int axis, int end);
    Symbol first_derivative(Symbol value, int axis);
    Symbol laplacian(Symbol value);

    const Model& model_;
    formula::Graph& graph_;
    Cells cells_;
    std::map<formula::Id, formula::Id> known_; ///< the derivatives at the centres
};

/// Returns how many cells away the farthest leaf of some formulas lies, along any axis.
int reach_of_leaves(const formula::Graph& graph, std::span<const formula::Id> roots);

} // namespace sim
