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
    /// Makes room for the mass that each inlet of a well brings, if the budget has `count` lines by name. `packages`
    /// has the package of each inlet, or -1.
    void follow_packages(std::size_t count, std::vector<int> packages);
    /// Makes room for the mass that a named source brings to each of `cells`, and returns the first place. Call `clear`
    /// after the last.
    Index open_account(int species, int package, Index cells);
    /// Returns the sums of both over all ranks, by species and then by package.
    std::vector<double> by_package() const;
    void restore_packages(std::vector<double> sums);

    /// Returns the earliest failure of any rank.
    Failure failure() const;

private:
    struct Tables {
        Memory sums, failure, inlets, sources;
    };
    struct Account {
        int species, package;
        Index end;
    };

    std::size_t count() const { return static_cast<std::size_t>(slots_) * terms_; }
    std::size_t species() const { return static_cast<std::size_t>(terms_ / term_count); }
    std::size_t places_of_sources() const {
        return accounts_.empty() ? 0 : static_cast<std::size_t>(accounts_.back().end);
    }
    std::vector<double> download(const Memory& table, std::size_t count) const;
    double* sums() const { return static_cast<double*>(tables_.sums.get()); }

    Subdomain& subdomain_;
    Device& device_;
    int terms_; ///< the number of terms in one slot, over all species
    int slots_ = 0;
    std::vector<int> package_of_inlet_;
    std::vector<Account> accounts_;
    std::vector<double> earlier_by_package_; ///< up to the checkpoint that the run was resumed from
    Tables tables_, spare_tables_;           ///< `apart` uses the spare tables
};

} // namespace sim
