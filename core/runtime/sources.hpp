// Places the sources on the grid, and switches them on and off.
#pragma once

#include "core/runtime/land.hpp"

namespace sim {

/// The cell of a point source that lies in the grid.
std::optional<Cell> cell_of(const Placement& source, const Grid& grid);

class Sources {
public:
    /// Hands the table of feeds to the workspace, whose arrays must be filled.
    Sources(Workspace& workspace, const Land& land);

    /// The cells of the point sources that this rank holds.
    const std::vector<Cell>& cells() const { return cells_; }
    const std::vector<Feedback>& feedbacks() const { return feedbacks_; }
    /// By source: the most that a cell's value rises for a unit of the total.
    const std::vector<double>& gains() const { return gains_; }
    bool has_regions() const { return workspace_.pass.feeds.region_count > 0; }

    /// The first start or end after `now`.
    double next_edge(double now) const;
    double next_edge_of_a_well(double now) const;
    /// Applies the amounts that are due at once, and the holds that begin. Returns whether there were any.
    bool release(double now);
    /// Takes what was due by then as released.
    void skip_to(double time);
    /// Switches on the sources that run in the window that begins now; or only those that hold or follow a species.
    void activate(double now, bool with_given = true);

private:
    /// The mass that a unit of concentration makes in a cell.
    double capacity(int species, Cell at) const;
    Feed feed_of(std::size_t number) const;
    Feed region_feed(std::size_t number);
    /// `scale` takes the total rate to the most that a cell gains.
    void note_feedback(std::size_t number, double scale);
    void place_points(std::vector<std::pair<Cell, Feed>> points);

    Workspace& workspace_;
    Model& model_;
    std::vector<Cell> cells_;
    std::vector<bool> begun_;
    std::vector<double> gains_;
    std::vector<Feedback> feedbacks_;
};

} // namespace sim
