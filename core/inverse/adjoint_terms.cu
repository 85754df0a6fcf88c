#include "core/device/launch.hpp"
#include "core/inverse/adjoint_terms.hpp"

namespace sim {
namespace work {

struct AddReading {
    const Land::Share* shares;
    int count;
    Array state;
    Product volume;

    SIM_POINT void operator()(Cell /*only*/) const {
        for (int n = 0; n < count; ++n)
            *state.address<double>(shares[n].at) += shares[n].weight / volume.load<double>(shares[n].at);
    }
};

struct ScaleBy {
    Array state;
    Product over, under;

    SIM_POINT void operator()(Cell at) const {
        const double divisor = under.load<double>(at);
        *state.address<double>(at) *= divisor > 0 ? over.load<double>(at) / divisor : 0;
    }
};

/// The faces of one species through which mass crosses in a stage.
struct CrossedFaces {
    Pass pass;
    int species;
    Crossing crossing;
    unsigned faces;

    SIM_POINT double seconds() const {
        return crossing == Crossing::mixing ? pass.clock.own_step() : pass.clock.step();
    }

    /// Returns what a unit of mass is worth once it has left through a face.
    SIM_POINT double worth_beyond(const WallFlux* wall_flux, Cell at) const {
        if (wall_flux == nullptr || wall_flux->target < 0) return 0;
        const DepositTarget& target = pass.transport[species].targets[wall_flux->target];
        return target.scale * pass.from[target.species].array.load<double>(at);
    }

    SIM_POINT void add(int to, int by_volume_of, Cell at, double worth) const {
        *pass.from[to].array.address<double>(at) += worth / pass.transport[by_volume_of].volume.load<double>(at);
    }
};

struct AddWorthOfDeposits : CrossedFaces {
    CellList list;

    SIM_POINT void operator()(Cell item) const {
        const Cell at = list.cells[item.x];
        const CellBoundary<double> boundary(pass, species, at);
        double lost = 0, worth = 0;
        each_face(boundary.wall_flux_faces() & faces, [&](int axis, int end) {
            const WallFlux* own = boundary.wall_flux(axis, end);
            const double volume =
                seconds() * (crossing == Crossing::balance ? max(carried_out<double>(*own, at), 0.0)
                                                           : boundary.exchange(axis, end).conductance);
            lost += volume;
            worth += volume * worth_beyond(own, at);
        });
        const Transport& transport = pass.transport[species];
        if (crossing == Crossing::diffusion && !transport.diffuses)
            worth *= share_of_a_relaxation(lost / transport.volume.load<double>(at));
        add(species, species, at, worth);
    }
};

struct AddWorthOfEntries : CrossedFaces {
    Array entered;
    ReadSpecies read;

    // These return the mass that enters a cell which is empty.
    SIM_POINT double through_a_side(int axis, int end, Cell at) const {
        const Transport& transport = pass.transport[species];
        if (crossing == Crossing::balance) return 0;
        if (crossing != Crossing::sweep)
            return seconds() * side_exchange<double>(pass, transport, pass.clock, axis, end, at).entering(0);
        return carried_mass(transport.sides[axis][end], at, seconds(),
                            entering_volume<double>(transport, pass.clock, axis, end, at), 0.0);
    }

    SIM_POINT double through_a_wall(const WallFlux& wall, Cell at) const {
        if (crossing == Crossing::sweep) return 0;
        if (crossing != Crossing::balance) return seconds() * exchange_of<double>(pass, wall.side, at).entering(0);
        const double inflow = max(-seconds() * carried_out<double>(wall, at), 0.0);
        return wall.side.condition == BoundaryKind::flux ? 0 : inflow * wall.side.value.load<double>(at);
    }

    SIM_POINT void operator()(Cell at) const {
        const Geometry cells = geometry_of(pass, species);
        if (!cells.is_fluid(at)) return;
        const Transport& transport = pass.transport[species];
        double worth = 0;
        each_face(faces, [&](int axis, int end) {
            const WallFlux* own = wall_flux_of(cells, transport, at, axis, end);
            const BoundaryCondition& side = own != nullptr ? own->side : transport.sides[axis][end];
            if ((own == nullptr && !cells.is_on_a_side(at, axis, end)) || side.condition == BoundaryKind::wall) return;
            const double mass = own != nullptr ? through_a_wall(*own, at) : through_a_side(axis, end, at);
            worth += mass * (entered.load<double>(at) - worth_beyond(own, at));
        });
        add(read.tally, read.own, at, worth);
    }
};

} // namespace work

namespace {

work::CrossedFaces crossed_faces(const Workspace& workspace, const Pass& pass, int species, Crossing crossing) {
    unsigned axes = workspace.layout.full_shape();
    if (workspace.model.solves_columns() && crossing != Crossing::balance) axes = crossing == Crossing::mixing ? 4 : 3;
    if (crossing == Crossing::sweep) axes = 1U << pass.sweep_axes[pass.sweep];
    return {pass, species, crossing, faces_across(axes)};
}

} // namespace

void add_reading(const Workspace& workspace, int species, std::span<const Land::Share> shares) {
    const Memory list = workspace.device.upload(std::vector(shares.begin(), shares.end()));
    launch(workspace.device, {{0, 0, 0}, {1, 1, 1}},
           work::AddReading{static_cast<const Land::Share*>(list.get()), static_cast<int>(shares.size()),
                            workspace.state.present(species).array, workspace.flows.transport(species).volume});
    workspace.device.fence()();
}

void scale_by(const Workspace& workspace, int species, const Product& over, const Product& under) {
    for (const Box& box : workspace.active.own())
        launch(workspace.device, box, work::ScaleBy{workspace.state.present(species).array, over, under});
}

void add_worth_of_deposits(const Workspace& workspace, const Pass& pass, int species, Crossing crossing) {
    const BoundaryCells& cells = workspace.boundary_cells;
    const CellList list =
        crossing == Crossing::balance ? CellList{cells.openings.cells, cells.openings.count} : cells.diffusive;
    if (list.count > 0)
        launch(workspace.device, list.box(),
               work::AddWorthOfDeposits{crossed_faces(workspace, pass, species, crossing), list},
               Device::cost_of_a_listed_cell);
}

void add_worth_of_entries(const Workspace& workspace, const Pass& pass, int species, const Store& entered,
                          ReadSpecies read, Crossing crossing) {
    for (const Box& box : workspace.active.own())
        launch(workspace.device, box,
               work::AddWorthOfEntries{crossed_faces(workspace, pass, species, crossing), entered.array, read});
}

} // namespace sim
