// The device's part in balancing a flow: it sums the cells into the nodes of a `Network`, and applies the correction.
//
// If the grid has layers, a node is a column. Its correction is shared among the layers, and the vertical flow is then
// integrated up from the bed. If land splits any column in two, or z is periodic, each cell is a node.
#pragma once

#include "core/balancing/network.hpp"
#include "core/runtime/workspace.hpp"

namespace sim {

/// The sum of squares and the largest magnitude of some values.
struct Norms {
    double squares = 0, most = 0;

    SIM_POINT void add(double value) { merge({value * value, fabs(value)}); }
    SIM_POINT void merge(const Norms& other) {
        squares += other.squares;
        most = other.most > most || !is_fluid(other.most) ? other.most : most;
    }
};

/// Returns the norms of an array of doubles, over the fluid cells of all ranks.
Norms norms_of(const Workspace& workspace, int array);

class Columns {
public:
    Columns(Workspace& workspace, const BalancedFlow& flow);

    /// Returns the same for a part of the grid, which spans all of a periodic axis and all layers. Its `network` has
    /// that part's cells as its nodes, and the faces round it as its sides.
    Columns within(const Box& window) const;

    /// Fills `faces` with the given flow, and returns its norms. The array `WaterFormulas::scratch` receives the water
    /// that the wells and the wall fluxes bring.
    Norms evaluate(const FaceArrays& faces, double time, bool with_wall_fluxes) const;

    /// Returns the norms of the residual of continuity in each cell. `storage` is the number of an array, or -1 for
    /// none.
    Norms imbalance(const FaceArrays& faces, int storage) const;

    Network network(const FaceArrays& faces) const;
    /// Sums an array over each node. Returns zeros for the array -1.
    Network::ByNode by_node(int array) const;

    /// Which of the cells' gains and losses a vertical flow is to balance.
    struct Sinks {
        bool has_wells;
        int storage;
    };

    /// Adds a correction to `faces`, and returns its norms. Without `sinks`, the flow between the layers stays as it
    /// is.
    Norms apply(const FaceArrays& faces, const Network& network, const FlowChange& change,
                std::optional<Sinks> sinks) const;

    void clear(const FaceArrays& faces) const;
    /// Adds a multiple of the mean discharge of each cell's two faces to its entry in `BalancedFlow::change`.
    void add_to_centres(const FaceArrays& faces, double factor) const;

private:
    Discharge discharge(const FaceArrays& faces) const;
    Box own_cells() const { return domain_.box().within(window_); }
    /// Returns the window's cells and faces that this rank holds, with the halo beyond the sides of the grid.
    Box padded_cells() const;
    Box all_faces(int axis) const { return {window_.begin, window_.end.moved(axis, 1)}; }
    Box own_faces(int axis) const;
    /// Reduces a box of cells, or of their faces along `axis`, to their nodes.
    Box nodes_of(const Box& box, int axis = -1) const {
        return columns_ < 0 ? box : box.with(columns_, 0, axis == columns_ ? 2 : 1);
    }
    /// Sums each column of `own`, or with `ends_only` takes its two end faces, and assembles the results of all ranks
    /// in the box `all`.
    std::vector<double> gather(const Array& values, const Box& own, const Box& all, bool ends_only) const;
    Norms integrate_upward(const FaceArrays& faces, const Array& level, Sinks sinks, bool to_the_top) const;

    Workspace& workspace_;
    const BalancedFlow& flow_;
    Domain domain_;
    Box window_;
    int scratch_;
    int columns_ = -1; ///< the axis along which the cells of a node lie, if any
};

} // namespace sim
