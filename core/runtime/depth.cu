#include "core/device/precision.hpp"
#include "core/runtime/depth.hpp"

namespace sim {
namespace work {

template <class Real> struct FollowFlow {
    Pass pass;
    int species;
    Flow flow;
    Openings openings;
    Array depth, volume;
    int least_slot;

    SIM_POINT void operator()(Cell at) const {
        if (!geometry_of(pass, species).is_fluid(at)) return;
        double gained = 0;
        for (int sweep = 0; sweep < pass.sweep_count; ++sweep) {
            const Array& moved = flow.start[pass.sweep_axes[sweep]];
            gained += static_cast<double>(moved.load<Real>(at)) - moved.load<Real>(at.moved(pass.sweep_axes[sweep], 1));
        }
        gained += remapped_volume<Real>(pass, flow, at) - remapped_volume<Real>(pass, flow, at.moved(2, 1));
        if (const int n = openings.find(pass.domain, at); n >= 0)
            gained += pass.clock.step() * fluid_brought<Real>(pass, openings, n, species);
        double& own = *depth.address<double>(at);
        own = max(own + gained / volume.load<double>(at), pass.clock[least_slot]);
    }
};

template <class Real> struct FindShare {
    Pass pass;
    Flow flow;
    int sweep;
    Array depth, volume, share;
    int least_slot;
    double most; ///< the largest fraction of a cell's water that may leave
    int axes;    ///< only the sweeps along so many axes count

    SIM_POINT void operator()(Cell at) const {
        double held = volume.load<double>(at) * (depth.load<double>(at) - pass.clock[least_slot]), leaving = 0;
        for (int n = 0; n <= sweep; ++n) {
            const int axis = pass.sweep_axes[n];
            if (axis >= axes) continue;
            const double lower = flow.start[axis].load<Real>(at),
                         upper = flow.start[axis].load<Real>(at.moved(axis, 1));
            held += n < sweep ? lower - upper : 0;
            leaving = max(upper, 0.0) - min(lower, 0.0);
        }
        held = most * max(held, 0.0);
        *share.address<double>(at) = leaving > held ? held / leaving : 1;
    }
};

template <class Real> struct TakeShare {
    Domain domain;
    int axis;
    Array moved, share;

    SIM_POINT void operator()(Cell face) const {
        Real& volume = *moved.address<Real>(face);
        const Cell donor = face.moved(axis, volume > 0 ? -1 : 0);
        if (domain.wraps(axis) || domain.whole().holds(donor)) volume *= static_cast<Real>(share.load<double>(donor));
    }
};

} // namespace work

namespace {

template <template <class> class Work, class... Members>
void run(const Workspace& workspace, const Box& box, const Members&... members) {
    launch_in<Work>(workspace.model.doubles, workspace.device, box, 1, members...);
}

// A hundredth of the water stays, so that the mass left in the cell is more than rounding error.
void limit_sweep(const Workspace& workspace, const Pass& pass, const Flow& flow, int sweep) {
    const WaterFormulas& water = workspace.equations.water;
    const Array share = workspace.coefficients.array(water.scratch).array;
    const int axis = pass.sweep_axes[sweep],
              axes = workspace.model.solves_columns() ? 2 : 3; // the remap has its own limit
    if (axis >= axes) return;
    run<work::FindShare>(workspace, pass.domain.box(), pass, flow, sweep,
                         workspace.coefficients.array(water.depth.now).array,
                         workspace.coefficients.array(water.depth.volume).array, share, water.least_depth_slot,
                         0.99 * workspace.model.advection.module->stability, axes);
    workspace.coefficients.fill_halo_of_kept(water.scratch);
    run<work::TakeShare>(workspace, workspace.layout.faces(workspace.layout.full_shape(), axis), pass.domain, axis,
                         flow.start[axis], share);
}

} // namespace

void advance_depth(Workspace& workspace, const Pass& pass) {
    const Discretisation& equations = workspace.equations;
    const WaterFormulas& water = equations.water;
    workspace.coefficients.copy_kept(water.depth.now, water.depth.before);

    if (water.depth_follows_the_flow()) {
        const int species = water.flows[0].species;
        const Flow& flow = workspace.flows.flow(equations.flows[equations.species[species].flow].carrier);
        run<work::FollowFlow>(workspace, pass.domain.box(), pass, species, flow, workspace.boundary_cells.openings,
                              workspace.coefficients.array(water.depth.now).array,
                              workspace.coefficients.array(water.depth.volume).array, water.least_depth_slot);
        workspace.coefficients.fill_halo_of_kept(water.depth.now);
    } else {
        workspace.coefficients.fill_kept(equations.depth_after_step, water.depth.now, pass.clock);
    }
    if (water.density.now >= 0) {
        workspace.coefficients.copy_kept(water.density.now, water.density.before);
        workspace.coefficients.fill_kept(water.density.after_step, water.density.now, pass.clock);
    }
    workspace.coefficients.refill_volumes(pass.clock);
}

void limit_outflow(Workspace& workspace, const Pass& pass) {
    const std::vector<FlowTerms>& flows = workspace.equations.flows;
    for (int flow = 0; flow < std::ssize(flows); ++flow)
        for (int sweep = 0; flows[flow].lenient_inverse_volume && sweep < pass.sweep_count; ++sweep) {
            limit_sweep(workspace, pass, workspace.flows.flow(flow), sweep);
            workspace.flows.fill_halo(flow, pass.sweep_axes[sweep]);
        }
}

} // namespace sim
