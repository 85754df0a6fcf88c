#include "core/stepping/restart.hpp"

#include "core/model/fingerprints.hpp"
#include "core/stepping/autotuner.hpp"

#include <xxhash.h>

namespace sim {
namespace {

/// Returns hashes of the land, the axes and the fields that a host program gave.
Fingerprints fingerprints_of(Workspace& workspace, const Fingerprints& earlier = {}) {
    const Model& model = workspace.model;
    const auto pack = [&](const Box& box, void* values) { workspace.coefficients.land().pack(box, values); };
    Fingerprints hashes{{"the land", workspace.subdomain.collectives.hash(
                                         model.has_land() ? workspace.layout.domain.whole() : Box{}, 1, pack)}};
    for (const Axis& axis : model.grid.axes)
        hashes["the axis " + axis.name()] = XXH3_64bits(axis.position.data(), axis.position.size() * sizeof(double));
    workspace.forcing.fingerprint(hashes, earlier);
    return hashes;
}

} // namespace

RestartState restart_state_of(Engine& engine) {
    Workspace& workspace = engine.workspace();
    TimeIntegrator& integrator = engine.integrator();
    RestartState restart{.interval = integrator.interval(),
                         .done = integrator.done(),
                         .mixing = integrator.mixing().state,
                         .choice = label_of(integrator.launcher().strategy(), integrator.launcher().launch()),
                         .initial_masses = engine.budget().initial_masses,
                         .budget_sums = workspace.sums.by_slot(),
                         .package_sums = workspace.sums.by_package(),
                         .fingerprints = fingerprints_of(workspace)};
    restart.fingerprints.merge(fingerprints_until(workspace.model, engine.now(), workspace.communicator));
    engine.controller().save(restart);
    return restart;
}

std::vector<Store> auxiliary_arrays(const Workspace& workspace) {
    std::vector<Store> stores = workspace.statistics.carried();
    for (const int array : workspace.equations.water.arrays_to_save())
        stores.push_back(workspace.coefficients.array(array));
    return stores;
}

std::vector<std::string> restore(Engine& engine, const RestartState& restart,
                                 const std::function<void()>& restore_arrays) {
    Workspace& workspace = engine.workspace();
    const double start = restart.interval.start;
    engine.integrator().resume_at(restart.interval, restart.done);

    // At the end of an interval, an output formula must see the record of a stepwise field that begins there.
    bool has_moved = workspace.forcing.move_to(start);
    if (restart.is_between_intervals() && !workspace.model.output.formulas.empty())
        has_moved |= workspace.forcing.move_to(engine.now(), true);
    if (has_moved) workspace.refill_from_records(start);
    if (std::vector<std::string> changes =
            changes_between(restart.fingerprints, fingerprints_of(workspace, restart.fingerprints));
        !changes.empty())
        return changes;

    restore_arrays();
    if (workspace.model.treatment.changes_volumes()) {
        for (const int array : workspace.equations.water.arrays_to_save())
            workspace.coefficients.fill_halo_of_kept(array);
        workspace.coefficients.refill_volumes(workspace.clock.at(start));
    }
    engine.controller().restore(restart);
    MixingState& mixing = engine.integrator().mixing().state;
    mixing.time = engine.now();
    if (!restart.mixing.species.empty()) mixing = restart.mixing;
    workspace.forcing.read_ahead();
    workspace.sources.skip_to(restart.settled());
    workspace.sums.restore_packages(restart.package_sums);
    workspace.sums.restore(restart.budget_sums);
    engine.budget().initial_masses = restart.initial_masses;
    return {};
}

} // namespace sim
