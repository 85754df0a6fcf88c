#pragma once

#include "core/equations/run_plan.hpp"
#include "core/runtime/subdomain.hpp"

namespace sim {

/// The values of the species. There are two copies: a stage reads the present one, writes the other, and then flips
/// them. An immobile species has a single copy, since only stages that work in place change it.
class State {
public:
    /// Throws InputError if the `texture` strategy cannot hold the grid.
    State(const RunPlan& plan, Subdomain& subdomain);
    static std::size_t bytes(const Model& model, const Layout& layout);

    int species() const { return static_cast<int>(copies_[0].size()); }
    bool is_textured() const { return is_textured_; }

    const Store& present(int species) const { return copies_[present_][species].store; }
    const Store& other(int species) const { return copies_[1 - present_][species].store; }
    /// The same for all species, as tables on the device.
    const Store* present_table() const { return tables_[present_]; }
    const Store* other_table() const { return tables_[1 - present_]; }
    void flip() { present_ = 1 - present_; }
    /// Which copy is the present one: 0 or 1.
    std::size_t present_copy() const { return present_; }

    /// Sets both copies to NaN, which the halos outside the grid then keep.
    void clear();
    void fill_halos(Cell depth);
    void fill_halo(int species, Cell depth) const;
    /// Copies a box of one species, without gaps, into memory that the device can reach.
    void pack(int species, const Box& box, void* values) const;

private:
    Subdomain& subdomain_;
    std::size_t value_bytes_;
    bool is_textured_;
    std::array<std::vector<OwnedStore>, 2> copies_;
    std::array<const Store*, 2> tables_{};
    std::size_t present_ = 0;
};

} // namespace sim
