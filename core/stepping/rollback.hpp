#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

/// A copy of all that steps change on the device: the species, their statistics, the depth and the budget. With it,
/// steps that turn out to have been too long are taken back.
class Rollback {
public:
    explicit Rollback(Workspace& workspace);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    void save();
    void restore(double time);

private:
    Workspace& workspace_;
    std::vector<OwnedStore> species_;
    std::vector<std::pair<Store, OwnedStore>> doubles_, floats_; ///< each array and its copy
    std::function<void()> restore_sums_;
};

} // namespace sim
