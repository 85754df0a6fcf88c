#include "core/device/launch.hpp"
#include "core/inverse/reversed_flows.hpp"
#include "core/kernels/cpu/rows.hpp"

namespace sim {
namespace work {

struct ReverseFaces {
    using Vectorised = void;
    Clock clock;
    Array start, end, reversed;

    SIM_POINT void operator()(Cell at) const {
        *reversed.address<double>(at) = -blended(start.load<double>(at), end.load<double>(at), clock.blend());
    }

    void run_row(Cell first, int count) const {
        const double *from = start.address<double>(first), *to = end.address<double>(first), blend = clock.blend();
        double* result = reversed.address<double>(first);
        if (start.stride[0] == 0) return void(std::fill_n(result, count, -blended(*from, *to, blend)));
        SIM_INDEPENDENT
        for (int i = 0; i < count; ++i) result[i] = -blended(from[i], to[i], blend);
    }
};

/// Along an axis with no flow, the faces are an array of zeros.
struct FindSweptVolume {
    using Vectorised = void;
    Product volume;
    Array reversed[3], swept, per_swept;

    SIM_POINT static PseudoVolume<double> after(double before, const double (&lower)[3], const double (&upper)[3]) {
        return pseudo_volume_after(before, upper[0] + upper[1] + upper[2], lower[0] + lower[1] + lower[2]);
    }

    SIM_POINT void operator()(Cell at) const {
        const auto face = [&](int axis, int end) { return reversed[axis].load<double>(at.moved(axis, end)); };
        const PseudoVolume<double> found =
            after(volume.load<double>(at), {face(0, 0), face(1, 0), face(2, 0)}, {face(0, 1), face(1, 1), face(2, 1)});
        *swept.address<double>(at) = found.volume;
        *per_swept.address<double>(at) = found.inverse;
    }

    void run_row(Cell start, int cells) const {
        for (int done = 0; done < cells; done += cpu::run_length) {
            const Cell first = start.moved(0, done);
            const int count = std::min(cpu::run_length, cells - done);
            cpu::Row<double> scratch[4];
            const double *lower[3], *upper[3];
            for (int axis = 0; axis < 3; ++axis) {
                lower[axis] = cpu::row_of(reversed[axis], first, count, scratch[axis]);
                upper[axis] = lower[axis] + reversed[axis].stride[axis];
            }
            const cpu::ProductRow<double> before(volume, first, count, scratch[3]);
            double *volumes = swept.address<double>(first), *inverses = per_swept.address<double>(first);
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) {
                const PseudoVolume<double> found =
                    after(before[i], {lower[0][i], lower[1][i], lower[2][i]}, {upper[0][i], upper[1][i], upper[2][i]});
                volumes[i] = found.volume;
                inverses[i] = found.inverse;
            }
        }
    }
};

/// The remap divides by this volume, so a cell that it has emptied keeps a trace.
struct FindRemappedVolume {
    Array swept, reversed, result;

    SIM_POINT void operator()(Cell at) const {
        const double before = swept.load<double>(at);
        *result.address<double>(at) =
            max(before + (reversed.load<double>(at.moved(2, 1)) - reversed.load<double>(at)), 1e-9 * before);
    }
};

} // namespace work

namespace {

OwnedStore uniform(const Workspace& workspace, double value) {
    OwnedStore own = workspace.layout.allocate(workspace.device, 0, sizeof(double));
    workspace.subdomain.operations.set(own.store, workspace.layout.padded(0), value);
    return own;
}

// Under a prescribed flux the outflow leaves its mass behind, and under a gradient the inflow copies the cell's value.
// Each of these is the transpose of the other.
BoundaryKind reversed(BoundaryKind condition) {
    if (condition == BoundaryKind::flux) return BoundaryKind::gradient;
    return condition == BoundaryKind::gradient ? BoundaryKind::flux : condition;
}

} // namespace

ReversedFlows::ReversedFlows(Workspace& workspace, const std::set<int>& species)
    : one(uniform(workspace, 1)), workspace_(workspace), zero_(uniform(workspace, 0)) {
    const auto allocate = [&] { return workspace.subdomain.allocate(sizeof(double)); };
    for (int s = 0; Transport own : workspace.flows.transports()) {
        own.moves &= species.contains(s);
        for (DepositTarget& target : own.targets) target.scale = 0;
        for (Transports* each : {&unchanged, &for_sweeps, &for_the_remap}) each->by_species.push_back(own);
        const int number = workspace.equations.species[s++].flow;
        if (!own.moves) continue;

        const auto [entry, is_new] = flows_.try_emplace(number);
        Arrays& arrays = entry->second;
        if (is_new) {
            for (const int axis : workspace.equations.sweep_axes) arrays.faces[axis] = allocate();
            for (OwnedStore* each : {&arrays.swept, &arrays.per_swept}) *each = allocate();
            if (workspace.model.solves_columns())
                for (OwnedStore* each : {&arrays.remapped, &arrays.after_the_remap}) *each = allocate();
            arrays.with_halos = workspace.subdomain.keep(std::vector{arrays.swept.store, arrays.per_swept.store});
        }
        Transport& swept = for_sweeps.by_species.back();
        swept.volume = {one.store.array, arrays.swept.store.array};
        swept.inverse_volume = {one.store.array, arrays.per_swept.store.array};
        swept.unit_volume = false;
        swept.flow = {};
        for (int axis = 0; axis < 3; ++axis) {
            swept.flow.start[axis] = arrays.faces[axis].store.array;
            for (BoundaryCondition& side : swept.sides[axis])
                side = {.condition = reversed(side.condition), .value = zero_.store.array};
        }
        Transport& remapped = for_the_remap.by_species.back();
        remapped.volume = {one.store.array, arrays.after_the_remap.store.array};
        remapped.flow = {.remapped = {arrays.remapped.store.array}};
    }
    for (Transports* each : {&unchanged, &for_sweeps, &for_the_remap})
        each->table = workspace.subdomain.keep(each->by_species);
}

// A sweep reads the pseudo-volumes of the cells beside its own, and those need both their faces.
void ReversedFlows::reverse(const Pass& step) {
    Device& device = workspace_.device;
    Subdomain& subdomain = workspace_.subdomain;
    for (const auto& [number, arrays] : flows_) {
        const Flow& flow = workspace_.flows.flow(number);
        work::FindSweptVolume find{workspace_.flows.transport(workspace_.equations.flows[number].species).volume,
                                   {zero_.store.array, zero_.store.array, zero_.store.array},
                                   arrays.swept.store.array,
                                   arrays.per_swept.store.array};
        for (const Box& box : workspace_.active.own()) {
            const Box cells = box.grown({1, 1, 1}).within(step.domain.box());
            const auto turn = [&](const Array& start, const Array& end, const OwnedStore& into) {
                launch(device, box.grown({2, 2, 2}).within(subdomain.padded()),
                       work::ReverseFaces{step.clock, start, end.origin != nullptr ? end : start, into.store.array});
            };
            for (const int axis : workspace_.equations.sweep_axes) {
                turn(flow.start[axis], flow.end[axis], arrays.faces[axis]);
                find.reversed[axis] = arrays.faces[axis].store.array;
            }
            launch(device, cells, find);
            if (!workspace_.model.solves_columns()) continue;
            turn(flow.remapped[0], flow.remapped[1], arrays.remapped);
            launch(
                device, cells,
                work::FindRemappedVolume{find.swept, arrays.remapped.store.array, arrays.after_the_remap.store.array});
        }
        subdomain.fill_halos(arrays.with_halos, 2, {1, 1, 1}, subdomain.layout.full_shape());
    }
}

} // namespace sim
