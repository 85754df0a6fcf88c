#include "core/stepping/rollback.hpp"

namespace sim {

Rollback::Rollback(Workspace& workspace) : workspace_(workspace) {
    for (int s = 0; s < workspace.state.species(); ++s)
        species_.push_back(workspace.subdomain.allocate(workspace.model.value_bytes()));
    std::vector<Store> arrays = workspace.statistics.previous_values();
    for (std::size_t n = 0; n < workspace.model.output.statistics.size(); ++n)
        arrays.push_back(workspace.statistics.store(n));
    for (const Store& array : arrays) statistics_.emplace_back(array, workspace.subdomain.allocate(sizeof(double)));
}

std::size_t Rollback::bytes(const Model& model, const Layout& layout) {
    return model.species.size() * layout.bytes(layout.full_shape(), model.value_bytes()) +
           Statistics::bytes(model, layout);
}

void Rollback::save() {
    const Subdomain& subdomain = workspace_.subdomain;
    const Box own = subdomain.layout.domain.box();
    for (int s = 0; s < workspace_.state.species(); ++s)
        subdomain.operations.copy(workspace_.state.present(s), species_[s].store, own);
    for (const auto& [array, copy] : statistics_) subdomain.operations_on_doubles.copy(array, copy.store, own);
    restore_sums_ = workspace_.sums.bookmark();
}

void Rollback::restore() {
    const Subdomain& subdomain = workspace_.subdomain;
    const Box own = subdomain.layout.domain.box();
    for (int s = 0; s < workspace_.state.species(); ++s)
        subdomain.operations.copy(species_[s].store, workspace_.state.present(s), own);
    for (const auto& [array, copy] : statistics_) subdomain.operations_on_doubles.copy(copy.store, array, own);
    restore_sums_();
}

} // namespace sim
