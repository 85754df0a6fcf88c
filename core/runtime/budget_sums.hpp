#pragma once

#include "core/runtime/subdomain.hpp"

namespace sim {

/// What kernels report: the terms of each species' mass budget, and the first failure. Masses are in units of the
/// reference volume. Each block or tile of a launch adds to a slot of its own, so the sums have a fixed order.
class BudgetSums {
public:
    BudgetSums(Subdomain& subdomain, int species);

    /// Tells a kernel where to report.
    void describe(Pass& pass) const;
    /// Makes room for a launch with this many slots. Growing clears the sums, so call it before the first step.
    void reserve(int slots);
    /// Allocates new sums, so a recorded CUDA graph must not be replayed after it.
    void clear();

    /// Books mass that has been added to the state between steps.
    void book_source(int species, double mass);
    /// Calls `steps` with sums that start at zero, and returns those. The run's own sums stay as they were.
    std::pair<std::vector<double>, Failure> apart(const std::function<void()>& steps);

    /// Returns a function that takes the sums back to what they are now, and forgets any failure.
    std::function<void()> bookmark();

    /// Returns the sums over all slots and ranks, by species and then by term.
    std::vector<double> totals() const;
    /// Returns the sums of each slot, which a restart needs in order to round later sums alike. With several ranks it
    /// returns the totals, as one slot.
    std::vector<double> by_slot() const;
    /// Restores the result of `by_slot`, from a run that may have had another number of slots.
    void restore(std::span<const double> sums);
    /// Makes room for the mass that each inlet of a well brings, if a flow model has `count` packages. `packages` has
    /// the package of each inlet, or -1.
    void follow_packages(std::size_t count, std::vector<int> packages);
    /// Returns their sums over all ranks, by species and then by package.
    std::vector<double> by_package() const;
    void restore_packages(std::vector<double> sums);

    /// Returns the earliest failure of any rank.
    Failure failure() const;

private:
    struct Tables {
        Memory sums, failure, inlets;
    };

    std::size_t count() const { return static_cast<std::size_t>(slots_) * terms_; }
    std::size_t species() const { return static_cast<std::size_t>(terms_ / term_count); }
    double* sums() const { return static_cast<double*>(tables_.sums.get()); }

    Subdomain& subdomain_;
    Device& device_;
    int terms_; ///< the number of terms in one slot, over all species
    int slots_ = 0;
    std::vector<int> package_of_inlet_;
    std::vector<double> earlier_by_package_; ///< up to the checkpoint that the run was resumed from
    Tables tables_, spare_tables_;           ///< `apart` uses the spare tables
};

} // namespace sim
