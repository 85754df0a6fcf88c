#pragma once

#include "core/equations/run_plan.hpp"
#include "core/runtime/subdomain.hpp"

#include <utility>

namespace sim {

/// The values of the species. There are two copies: a stage reads the present one, writes the other, and then flips
/// them. An immobile species has a single copy, since only stages that work in place change it.
///
/// A backward run keeps several such sets of values, which are called sheets. All else sees only the chosen one.
class State {
public:
    /// Throws InputError if the `texture` strategy cannot hold the grid.
    State(const RunPlan& plan, Subdomain& subdomain);
    static std::size_t bytes(const Model& model, const Layout& layout);

    int species() const { return static_cast<int>(sheet().copies[0].size()); }
    bool is_textured() const { return is_textured_; }

    const Store& present(int species) const { return sheet().copies[present_copy()][species].store; }
    const Store& other(int species) const { return sheet().copies[1 - present_copy()][species].store; }
    /// The same for all species, as tables on the device.
    const Store* present_table() const { return sheet().tables[present_copy()]; }
    const Store* other_table() const { return sheet().tables[1 - present_copy()]; }
    void flip() { sheets_[chosen_].present = 1 - present_copy(); }
    /// Which copy is the present one: 0 or 1.
    std::size_t present_copy() const { return sheet().present; }

    /// Adds a sheet that has the present values in both its copies, and returns its number.
    std::size_t add_sheet();
    /// Chooses a sheet while `work` runs.
    template <class Work> void on_sheet(std::size_t number, Work work) {
        const std::size_t earlier = std::exchange(chosen_, number);
        work();
        chosen_ = earlier;
    }
    template <class Work> void on_each_sheet(Work work, std::size_t first = 0) {
        for (std::size_t number = first; number < sheets_.size(); ++number) on_sheet(number, work);
    }

    /// Sets both copies to NaN, which the halos outside the grid then keep.
    void clear();
    void fill_halos(Cell depth);
    void fill_halo(int species, Cell depth) const;
    /// Copies a box of one species, without gaps, into memory that the device can reach.
    void pack(int species, const Box& box, void* values) const;

private:
    struct Sheet {
        std::array<std::vector<OwnedStore>, 2> copies;
        std::array<const Store*, 2> tables{};
        std::size_t present = 0;
    };

    const Sheet& sheet() const { return sheets_[chosen_]; }
    Sheet new_sheet() const;

    const RunPlan& plan_;
    Subdomain& subdomain_;
    std::size_t value_bytes_;
    bool is_textured_;
    std::vector<Sheet> sheets_;
    std::size_t chosen_ = 0;
};

} // namespace sim
