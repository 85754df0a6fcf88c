#include "core/stepping/rollback.hpp"

namespace sim {

Rollback::Rollback(Workspace& workspace) : workspace_(workspace) {
    for (int s = 0; s < workspace.state.species(); ++s)
        species_.push_back(workspace.subdomain.allocate(workspace.model.value_bytes()));
    std::vector<Store> arrays = workspace.statistics.carried();
    std::ranges::copy(workspace.statistics.maps(), std::back_inserter(arrays));
    for (const int array : workspace.equations.water.carried_arrays())
        arrays.push_back(workspace.coefficients.array(array));
    for (const Store& array : arrays) doubles_.emplace_back(array, workspace.subdomain.allocate(sizeof(double)));
    for (const Store& array : workspace.statistics.bins())
        floats_.emplace_back(array, workspace.subdomain.allocate(sizeof(float)));
}

std::size_t Rollback::bytes(const Discretisation& equations, const Layout& layout) {
    const Model& model = equations.model;
    return model.species.size() * layout.bytes(layout.full_shape(), model.value_bytes()) +
           Statistics::bytes(model, layout) +
           equations.water.carried_arrays().size() * layout.bytes(layout.full_shape(), sizeof(double));
}

void Rollback::save() {
    const Subdomain& subdomain = workspace_.subdomain;
    const Box own = subdomain.layout.domain.box();
    for (int s = 0; s < workspace_.state.species(); ++s)
        subdomain.operations.copy(workspace_.state.present(s), species_[s].store, own);
    for (const auto& [array, copy] : doubles_)
        subdomain.operations_on_doubles.copy(array, copy.store, subdomain.padded());
    for (const auto& [array, copy] : floats_) Operations(subdomain.device, false).copy(array, copy.store, own);
    restore_sums_ = workspace_.sums.bookmark();
}

void Rollback::restore(double time) {
    const Subdomain& subdomain = workspace_.subdomain;
    const Box own = subdomain.layout.domain.box();
    for (int s = 0; s < workspace_.state.species(); ++s)
        subdomain.operations.copy(species_[s].store, workspace_.state.present(s), own);
    for (const auto& [array, copy] : doubles_)
        subdomain.operations_on_doubles.copy(copy.store, array, subdomain.padded());
    for (const auto& [array, copy] : floats_) Operations(subdomain.device, false).copy(copy.store, array, own);
    workspace_.coefficients.refill_volumes(workspace_.clock.at(time));
    restore_sums_();
}

} // namespace sim
