// Places the sources on the grid, and switches them on and off. The kernels' tables hold only those that are on, so a
// step costs nothing for the others.
#pragma once

#include "core/runtime/budget_sums.hpp"
#include "core/runtime/coefficients.hpp"

namespace sim {

class Sources {
public:
    /// The coefficients' arrays must be filled. Throws InputError if a source lies on land or has an empty region.
    Sources(const Coefficients& coefficients, BudgetSums& sums);

    /// A named source whose region is an array has an account in each cell, and a spare one for trial steps.
    static std::size_t bytes_of_accounts(const Discretisation& equations, const Layout& layout);

    /// The sources that are on, as kernels read them.
    const SourceTable& table() const { return table_; }
    /// The cells that this rank holds of all point sources, and of the regions that are stored as lists of cells.
    const std::vector<Cell>& cells() const { return cells_; }
    /// A box round all of this rank's own cells that a source may hold.
    Box hull() const { return hull_; }
    const std::vector<Feedback>& feedbacks() const { return feedbacks_; }
    /// For each source, the largest rise of a cell's value per unit of mass released.
    const std::vector<double>& gains() const { return gains_; }
    /// Whether any source's region is stored as an array of weights.
    bool has_regions() const { return table_.region_count > 0; }

    /// Returns the first time after `now` at which a source or a well starts or ends.
    double next_edge(double now) const;
    /// Returns when a source last started or stopped, or else the start of the run.
    double last_switch(double now) const;
    double next_edge_of_a_well(double now) const;
    /// Switches on only the instant releases that are due, and the holds that begin. Returns whether there are any.
    bool switch_on_releases(double now);
    /// Marks the releases that were due by `time` as done, without applying them.
    void skip_to(double time);
    /// Switches on the sources that run in the interval that begins now. Without `with_given`, it takes only those that
    /// hold a value or whose strength depends on a species.
    void activate(double now, bool with_given = true);
    /// Evaluates the strengths again. Call it after a parameter has changed.
    void forget_strengths();

private:
    /// The part of a source that lies on this rank.
    struct Placed {
        SourceTerm term;
        std::vector<WeightedCell> cells; ///< empty if the term has an array of weights
        int region = -1;                 ///< in that case, its index in `regions_`
    };

    /// Returns an array's values at cells that may belong to any rank. All ranks must call it together.
    std::vector<double> values_at(const Array& array, const std::vector<WeightedCell>& cells) const;
    /// These two place a source, and return its entry of `gains`.
    double place_cells(std::size_t number);
    double place_region(std::size_t number);
    /// How many of the sources have begun by a time.
    std::size_t begun_by(double time) const;
    void switch_on(std::vector<int> numbers);

    const Coefficients& coefficients_;
    Subdomain& subdomain_;
    const Model& model_;
    std::vector<Placed> placed_;
    std::vector<Cell> cells_;
    std::vector<double> gains_;
    std::vector<Feedback> feedbacks_;

    std::vector<double> edges_, edges_of_wells_, switches_; ///< the times of starts and ends, in ascending order
    std::vector<int> by_start_;
    std::size_t released_ = 0, started_ = 0; ///< how many entries of `by_start_` have been handled
    std::vector<int> running_;               ///< the sources that run at `last_time_`
    double last_time_ = -infinity;

    std::vector<int> switched_on_;
    std::vector<SourceTerm> regions_;
    Box rows_{}, hull_{};
    Memory region_table_, point_table_, row_table_;
    SourceTable table_{};
};

} // namespace sim
