#include "core/runtime/flows.hpp"

#include <algorithm>
#include <utility>

namespace sim {
namespace {

std::size_t ends_of(const Discretisation& equations) { return equations.flow_timing == FlowTiming::blended ? 2 : 1; }

/// Whether a flow has the arrays `Fluid::drained`, which spare the balance stage the reading of all its faces.
bool keeps_drained_shares(const Discretisation& equations, std::size_t flow) {
    return equations.flow_timing != FlowTiming::each_step && equations.divergence_shape &&
           std::ranges::any_of(equations.species, [&](const SpeciesArrays& species) {
               return species.closure >= Closure::exchange &&
                      std::cmp_equal(equations.flows[species.flow].carrier, flow);
           });
}

/// Returns the `part` of an array that each box needs. Boxes that lie apart share values if the array is uniform along
/// an axis, and none may be scaled twice.
template <class Part> Boxes in_an_array(Boxes boxes, Part part) {
    std::ranges::transform(boxes, boxes.begin(), part);
    return merged(boxes);
}

std::vector<Transport> describe_transport(const Coefficients& coefficients, std::span<const Flow> flows) {
    const auto array = [&](int number) { return coefficients.array(number).array; };
    std::vector<Transport> transport;
    const auto side_of = [&](const BoundaryArrays& side) {
        return BoundaryCondition{side.condition,    side.is_inlet,        side.is_a_transfer,
                                 array(side.value), array(side.exchange), array(side.most_exchange),
                                 array(side.lead)};
    };
    for (const SpeciesArrays& species : coefficients.equations.species) {
        Transport& own =
            transport.emplace_back(Transport{.moves = species.flow >= 0,
                                             .drifts = species.drifts,
                                             .diffuses = species.diffuses,
                                             .volume = coefficients.product(species.volume),
                                             .inverse_volume = coefficients.product(species.inverse_volume),
                                             .unit_volume = species.volume.along_is_one && species.volume.rest_is_one});
        std::vector<WallFluxes> wall_fluxes(1);
        for (int axis = 0; axis < 3; ++axis) {
            own.conductance[axis] = coefficients.product(species.conductance[axis]);
            for (const int end : {0, 1}) {
                own.sides[axis][end] = side_of(species.sides[axis][end]);
                for (const int against_land : {0, 1}) {
                    const WallFluxArrays& wall_flux = species.wall_fluxes[against_land][axis][end];
                    wall_fluxes[0].faces[against_land][axis][end] = {
                        side_of(wall_flux.side), array(wall_flux.deposition), array(wall_flux.outward),
                        array(wall_flux.fluid_outward), wall_flux.target};
                    if (wall_flux.side.condition == BoundaryKind::wall) continue;
                    own.wall_flux_faces |= face_bit(axis, end);
                    own.wall_flux_faces_on[against_land] |= face_bit(axis, end);
                }
            }
        }
        if (species.has_wall_fluxes) own.wall_fluxes = coefficients.subdomain.keep(wall_fluxes);
        std::ranges::copy(species.targets, own.targets);
        if (own.moves) own.flow = flows[species.flow];
    }
    return transport;
}

} // namespace

Flows::Flows(const Coefficients& coefficients, const Openings& openings)
    : coefficients_(coefficients), subdomain_(coefficients.subdomain), openings_(openings),
      equations_(coefficients.equations), flows_(equations_.flows.size()), tables_(flows_.size()),
      remapped_(flows_.size()), drained_(flows_.size()) {
    const auto allocate = [&](unsigned shape) {
        return subdomain_.layout.allocate(subdomain_.device, shape, equations_.model.value_bytes());
    };
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        for (std::size_t end = 0; end < ends_of(equations_); ++end) {
            Faces& faces = flows_[flow][end];
            for (const int axis : equations_.sweep_axes) faces[axis] = allocate(equations_.flow_shape[axis]);
            if (equations_.model.solves_columns()) remapped_[flow][end] = allocate(subdomain_.layout.full_shape());
            if (keeps_drained_shares(equations_, flow))
                drained_[flow][end] = allocate(equations_.divergence_shape.value_or(0));
            tables_[flow][end] = subdomain_.keep(std::vector{faces[0].store, faces[1].store, faces[2].store});
        }
    if (equations_.divergence_shape) divergence_ = allocate(*equations_.divergence_shape);
    divergence_table_ = subdomain_.keep(std::vector{divergence_.store});

    for (const auto& [start, finish] : flows_) {
        const auto& [first, last] = remapped_[views_.size()];
        Flow& flow = views_.emplace_back(Flow{.remapped = {first.store.array, last.store.array}});
        for (const int axis : equations_.sweep_axes) {
            flow.start[axis] = start[axis].store.array;
            flow.end[axis] = finish[axis].store.array;
        }
    }
    transport_ = describe_transport(coefficients, views_);
    transport_table_ = subdomain_.keep(transport_);
}

std::size_t Flows::bytes(const Discretisation& equations, const Layout& layout) {
    const std::size_t value_bytes = equations.model.value_bytes();
    std::size_t total = equations.divergence_shape ? layout.bytes(*equations.divergence_shape, value_bytes) : 0;
    for (const int axis : equations.sweep_axes)
        total += equations.flows.size() * ends_of(equations) * layout.bytes(equations.flow_shape[axis], value_bytes);
    if (equations.model.solves_columns())
        total += equations.flows.size() * ends_of(equations) * layout.bytes(layout.full_shape(), value_bytes);
    for (std::size_t flow = 0; equations.divergence_shape && flow < equations.flows.size(); ++flow)
        if (keeps_drained_shares(equations, flow))
            total += ends_of(equations) * layout.bytes(*equations.divergence_shape, value_bytes);
    return total;
}

Fluid Flows::fluid(int species) const {
    const SpeciesArrays& own = equations_.species[species];
    Fluid fluid{.closure = own.closure,
                .earlier_volume = coefficients_.product(own.earlier_volume),
                .background = coefficients_.array(own.background).array};
    if (own.flow < 0) return fluid;
    const int carrier = equations_.flows[own.flow].carrier;
    fluid.carrier = views_[carrier];
    for (const int end : {0, 1}) fluid.drained[end] = drained_[carrier][end].store.array;
    return fluid;
}

Boxes Flows::padded(const Boxes& boxes, int axis) const {
    return in_an_array(boxes,
                       [&](const Box& box) { return subdomain_.layout.padded(equations_.flow_shape[axis], box); });
}

// A sweep reads the faces of the cells beside its own, and those faces the divergence on both their sides.
Boxes Flows::near(End end, int cells, const Box& all, unsigned shape) const {
    return in_an_array(boxes_[static_cast<std::size_t>(end)], [&](const Box& box) {
        return all.within(representative(box.grown({cells, cells, cells}), shape));
    });
}

void Flows::evaluate(End end, Clock clock, const Boxes& boxes) {
    const auto slot = static_cast<std::size_t>(end);
    boxes_[slot] = boxes;
    if (equations_.flow_is_proportional) boxes_[0] = boxes;
    for (std::size_t flow = 0; flow < flows_.size(); ++flow)
        for (const int axis : equations_.sweep_axes)
            for (const Box& box : padded(boxes, axis))
                coefficients_.fill(equations_.flows[flow].faces[axis], flows_[flow][slot][axis].store, box, clock);
    if (throughflow) throughflow->evaluate(slot, clock);
    const Model& model = equations_.model;
    for (std::size_t flow = 0; model.by_continuity && flow < flows_.size(); ++flow) {
        const FlowTerms& own = equations_.flows[flow];
        if (own.is_balanced) continue; // a balanced flow already has its vertical component
        const int z = model.grid.vertical_axis();
        Pass pass = coefficients_.arguments();
        pass.transport = transport_table_;
        subdomain_.operations.add_continuity(
            arrays_of(static_cast<std::size_t>(own.carrier), end), flows_[flow][slot][z].store.array,
            model.species[own.species].sides[z][1].is_closed(), pass, own.species, openings_);
    }
    steps_[slot] = 0;
    divergence_of_.reset();
}

Discharge Flows::arrays_of(std::size_t flow, End end) const {
    const Faces& faces = flows_[flow][static_cast<std::size_t>(end)];
    return {subdomain_.layout.domain,
            {faces[0].store.array, faces[1].store.array, faces[2].store.array},
            divergence_.store.array};
}

// Only sweeps are corrected for the divergence.
Discharge Flows::discharge(std::size_t flow, End end) {
    Discharge result = arrays_of(flow, end);
    if (equations_.sweeps() == 0 || !equations_.flows[flow].has_divergence) {
        result.divergence = {};
    } else if (equations_.divergence_shape && divergence_of_ != std::pair(flow, end)) {
        const unsigned shape = *equations_.divergence_shape;
        for (const Box& box : near(end, 3, subdomain_.layout.interior(shape), shape))
            subdomain_.operations.find_divergence(result, coefficients_.geometry(equations_.flows[flow].species), box,
                                                  openings_);
        subdomain_.halos.exchange(divergence_table_, 1, *equations_.divergence_shape, 1);
        divergence_of_ = {flow, end};
    }
    return result;
}

LimitingCell Flows::limit(End end, const Boxes& boxes) {
    LimitingCell fastest;
    if (equations_.sweep_axes.empty()) return fastest;
    const Boxes owned = parts_within(boxes, subdomain_.layout.domain.box());
    const unsigned shape = equations_.flow_shape[0] | equations_.flow_shape[1] | equations_.flow_shape[2];
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        Geometry cells = coefficients_.geometry(equations_.flows[flow].species);
        if (const std::optional<ProductArrays>& lenient = equations_.flows[flow].lenient_inverse_volume)
            cells.inverse_volume = coefficients_.product(*lenient);
        const Operations& operations = subdomain_.operations;
        const bool of_the_fluid = std::cmp_equal(equations_.flows[flow].carrier, flow);
        const Discharge of_flow = discharge(flow, end);
        for (const Box& own : owned)
            fastest.merge(
                equations_.model.solves_columns()
                    ? operations.advection_limit_in_layers(of_flow, cells, own, of_the_fluid)
                    : operations.advection_limit(of_flow, cells, representative(own, shape | cells.volume.shape())));
    }
    return subdomain_.communicator.all_reduce(fastest);
}

void Flows::scale_to(End end, double step, Clock clock) {
    const auto slot = static_cast<std::size_t>(end);
    const Layout& layout = subdomain_.layout;
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        const Discharge of_flow = discharge(flow, end);
        for (const int axis : equations_.sweep_axes) {
            const unsigned shape = equations_.flow_shape[axis];
            if (equations_.flow_is_proportional && end == End::start) {
                for (const Box& box : padded(boxes_[slot], axis))
                    subdomain_.operations.set(flows_[flow][slot][axis].store, box, 0);
                continue;
            }
            for (const Box& box : near(end, 2, layout.faces(shape, axis), shape))
                subdomain_.operations.scale_to_step(of_flow, axis, clock, box);
            subdomain_.fill_halos(tables_[flow][slot] + axis, 1, layout.halo, shape);
        }
        Discharge volumes = of_flow;
        volumes.divergence = drained_[flow][slot].store.array;
        if (const auto shape = equations_.divergence_shape; shape && volumes.divergence.origin != nullptr)
            for (const Box& box : near(end, 0, layout.interior(*shape), *shape))
                subdomain_.operations.find_divergence(volumes, coefficients_.geometry(equations_.flows[flow].species),
                                                      box, {});
    }
    steps_[slot] = step;
    if (equations_.model.solves_columns() && equations_.flow_timing != FlowTiming::each_step) split_vertical(end);
}

// A hundredth of a cell's water stays, so that the mass left in it is more than rounding error.
void Flows::split_vertical(End end) {
    const auto slot = static_cast<std::size_t>(end);
    const double stability = 0.99 * std::min(1.0, equations_.model.advection.module->stability);
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
        subdomain_.operations.split_vertical_flow(arrays_of(flow, end), remapped_[flow][slot].store.array,
                                                  coefficients_.geometry(equations_.flows[flow].species), stability,
                                                  coefficients_.array(equations_.water.depth.now).array,
                                                  equations_.model.graph.input_value(equations_.water.least_depth));
        subdomain_.fill_halos(tables_[flow][slot] + 2, 1, subdomain_.layout.halo, subdomain_.layout.full_shape());
    }
}

void Flows::fill_halo(int flow, int axis) {
    subdomain_.fill_halos(tables_[flow][0] + axis, 1, subdomain_.layout.halo, subdomain_.layout.full_shape());
}

} // namespace sim
