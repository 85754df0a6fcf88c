#include "core/device/launch.hpp"
#include "core/runtime/throughflow.hpp"

namespace sim {
namespace work {

/// Backgrounds are left out only in double precision.
struct CarryBackground {
    Array start, finish;
    int axis, end, steps;
    double background;

    SIM_POINT void operator()(const Pass& pass, int /*species*/, Cell at, Entries& entries) const {
        if (!Geometry{.domain = pass.domain, .mask = pass.inputs.mask}.is_fluid(at)) return;
        const Cell face = at.moved(axis, end);
        const double first = start.origin != nullptr ? start.load<double>(face) : 0;
        const double last = finish.origin != nullptr ? finish.load<double>(face) : first;
        for (int step = 0; step < steps; ++step) {
            const Clock clock{pass.clock.row + Index{step} * pass.clock_stride, pass.clock.row};
            entries.crossed.add((1 - 2 * end) * background * clock.step() * blended(first, last, clock.blend()));
        }
    }
};

} // namespace work

Throughflow::Throughflow(const Coefficients& coefficients, const ActiveRegion& active)
    : coefficients_(coefficients), active_(active) {
    const Discretisation& equations = coefficients.equations;
    const Domain& domain = coefficients.subdomain.layout.domain;
    const bool is_needed[] = {!equations.flow_is_proportional, equations.flow_timing == FlowTiming::blended};
    for (int s = 0; s < std::ssize(equations.species); ++s) {
        if (active.backgrounds()[s] == 0 || equations.species[s].flow < 0) continue;
        for (const int axis : equations.sweep_axes)
            for (const int end : {0, 1}) {
                const int outermost = end * (domain.cells[axis] - 1);
                const Box cells = domain.whole().with(axis, outermost, outermost + 1).within(domain.box());
                if (cells.count() == 0 || equations.species[s].sides[axis][end].condition == BoundaryKind::wall)
                    continue;
                Side& side = sides_.emplace_back(s, axis, end, cells);
                for (const std::size_t n : {0, 1}) {
                    if (!is_needed[n]) continue;
                    const Memory memory = coefficients.subdomain.device.allocate(
                        static_cast<std::size_t>(cells.count()) * sizeof(double));
                    side.discharges[n] = {{.array = packed_array(memory.get(), cells.moved(axis, end), sizeof(double))},
                                          memory};
                }
            }
    }
}

void Throughflow::evaluate(std::size_t end, Clock clock) const {
    const Discretisation& equations = coefficients_.equations;
    for (const Side& side : sides_)
        if (side.discharges[end].memory && !active_.is_whole())
            coefficients_.fill(equations.flows[equations.species[side.species].flow].faces[side.axis],
                               side.discharges[end].store, side.cells.moved(side.axis, side.end), clock);
}

void Throughflow::book(const Pass& pass, int count) const {
    for (const auto& [species, axis, end, cells, discharges] : sides_)
        for (const Box& box : parts_outside({cells}, active_.boxes()))
            launch_booking(coefficients_.subdomain.device, box, pass, species,
                           work::CarryBackground{discharges[0].store.array, discharges[1].store.array, axis, end, count,
                                                 active_.backgrounds()[species]});
}

} // namespace sim
