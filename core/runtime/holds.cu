#include "core/device/launch.hpp"
#include "core/runtime/holds.hpp"
#include "core/scheme/sources.hpp"

namespace sim {
namespace work {

template <class Real> struct RestoreHeld {
    Store noted, state;

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        const Real c = state.read<Real>(at), held = noted.read<Real>(at);
        const SourceTerm* hold = hold_of<Real>(pass.sources, species, at);
        if (hold == nullptr || !is_fluid(c)) return;
        state.write(at, held);
        entries.sources += restored_mass(pass, *hold, at, held, c);
    }
};

} // namespace work

void note_held_values(const Workspace& workspace, const Stage& stage) {
    if (const Box box = workspace.sources.hull(); box.count() > 0)
        for (int n = 0; const int s : stage.species)
            workspace.subdomain.operations.copy(workspace.state.present(s), workspace.scratch.of_held_species(n++),
                                                box);
}

void restore_held_values(const Workspace& workspace, const Stage& stage, const Pass& pass) {
    if (const Box box = workspace.sources.hull(); box.count() > 0)
        for (int n = 0; const int s : stage.species) {
            const Store &noted = workspace.scratch.of_held_species(n++), &state = workspace.state.present(s);
            if (workspace.model.doubles)
                launch_booking(workspace.device, box, pass, s, work::RestoreHeld<double>{noted, state});
            else
                launch_booking(workspace.device, box, pass, s, work::RestoreHeld<float>{noted, state});
        }
}

} // namespace sim
