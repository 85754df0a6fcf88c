#pragma once

#include "core/equations/discretisation.hpp"
#include "core/runtime/subdomain.hpp"

namespace sim {

/// The memory that a stage may use while it runs: what kernel modules ask for, and the arrays of the cross terms and
/// the holds.
class ScratchArrays {
public:
    /// Throws InputError if a module needs a texture that cannot hold the grid.
    ScratchArrays(const Discretisation& equations, Subdomain& subdomain);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    const Store& texture() const { return texture_.store; }
    void* raw_bytes() const { return raw_.get(); }
    /// The arrays have the layout of the state, with NaN outside the grid. Those of kernel modules come first.
    const Store& array(int number) const { return arrays_[number].store; }
    int first_for_cross_terms() const { return first_for_cross_terms_; }
    /// Returns the array for the n-th of `Discretisation::held_species`.
    const Store& of_held_species(int n) const {
        return arrays_[arrays_.size() - 1 - static_cast<std::size_t>(n)].store;
    }
    /// Fills the halos of some of those arrays, one cell deep.
    void fill_halos(int first, int count) const;

private:
    Subdomain& subdomain_;
    OwnedStore texture_;
    Memory raw_;
    std::vector<OwnedStore> arrays_;
    const Store* table_ = nullptr;
    int first_for_cross_terms_;
};

} // namespace sim
