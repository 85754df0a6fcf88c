#include "core/balancing/columns.hpp"
#include "core/device/precision.hpp"

#include <algorithm>

namespace sim {
namespace work {

SIM_POINT double value_or_zero(const Array& array, Cell at) {
    return array.origin != nullptr ? array.load<double>(at) : 0;
}

struct Measure {
    using Result = Norms;
    Array values;
    Geometry cells;

    SIM_POINT void operator()(Norms& norms, Cell at) const {
        if (cells.is_fluid(at)) norms.add(values.load<double>(at));
    }
};

/// Zeroes the flow through each face with no weight, which has a dry cell beside it.
struct CloseDry {
    using Result = Norms;
    Array faces, weight;

    SIM_POINT void operator()(Norms& norms, Cell face) const {
        double& discharge = *faces.address<double>(face);
        if (!(weight.load<double>(face) > 0)) discharge = 0;
        norms.add(discharge);
    }
};

template <class Real> struct NoteBrought {
    Pass pass;
    int species;
    Openings openings;
    bool with_wall_fluxes;
    Array brought;

    SIM_POINT void operator()(Cell item) const {
        double sum = 0;
        if (with_wall_fluxes)
            sum = fluid_brought<Real>(pass, openings, item.x, species);
        else
            each_well<Real>(pass, openings, item.x, species,
                            [&](double flow, double /*concentration*/) { sum += flow; });
        *brought.address<double>(openings.cells[item.x]) = sum;
    }
};

struct Imbalance {
    using Result = Norms;
    Discharge flow;
    Array brought, storage;
    Geometry cells;

    SIM_POINT void operator()(Norms& norms, Cell at) const {
        if (cells.is_fluid(at))
            norms.add(brought.load<double>(at) - value_or_zero(storage, at) - flow.net_outflow<double>(at));
    }
};

/// Sums `levels` cells along an axis. Land holds zero or NaN, and adds nothing.
struct SumColumn {
    Array values, sums;
    int axis, levels, apart; ///< `apart` is the distance in cells from one node to the next

    SIM_POINT void operator()(Cell node) const {
        double sum = 0;
        for (int level = 0; level < levels; ++level) {
            const double value = values.load<double>(node.with(axis, node[axis] * apart + level));
            sum += is_fluid(value) ? value : 0;
        }
        *sums.address<double>(node) = sum;
    }
};

struct AddChange {
    using Result = Norms;
    Array faces, weight, factor;
    int columns, axis, levels;

    SIM_POINT void operator()(Norms& norms, Cell face) const {
        if (axis == columns && face[axis] % levels != 0) return;
        const Cell node = columns < 0 ? face : face.with(columns, axis == columns ? face[axis] / levels : 0);
        const double change = factor.load<double>(node) * weight.load<double>(face);
        *faces.address<double>(face) += change;
        norms.add(change);
    }
};

/// It is launched over the lowest layer, and each call takes one column.
struct IntegrateUpward {
    using Result = Norms;
    Discharge flow;
    Array weight, brought, storage;
    Array volume, level; ///< a cell's volume, and the relative rate at which its node's volume grows
    Geometry cells;
    int axis;
    bool to_the_top;

    SIM_POINT void operator()(Norms& norms, Cell foot) const {
        const int levels = cells.domain.cells[axis] - (to_the_top ? 0 : 1);
        for (int n = 0; n < levels; ++n) {
            const Cell at = foot.with(axis, n), above = at.moved(axis, 1);
            if (!(weight.load<double>(above) > 0)) continue;
            const double surplus = value_or_zero(brought, at) - value_or_zero(storage, at) -
                                   value_or_zero(level, foot) * volume.load<double>(at) - flow.net_outflow<double>(at);
            *flow.faces[axis].address<double>(above) += surplus;
            norms.add(surplus);
        }
    }
};

struct AddToCentres {
    Array faces, centres;
    int axis;
    double factor;

    SIM_POINT void operator()(Cell at) const {
        *centres.address<double>(at) += factor * (faces.load<double>(at) + faces.load<double>(at.moved(axis, 1))) / 2;
    }
};

} // namespace work

namespace {

bool parts_a_column(const Land& land, int axis) {
    const Box own = land.cells().domain.box();
    bool is_parted = false;
    cpu::each_cell(land.fluid().empty() ? Box{} : own.with(axis, 0, 1), [&](Cell foot) {
        int pieces = 0;
        for (int level = 0; level < own.end[axis]; ++level)
            pieces +=
                land.is_fluid(foot.with(axis, level)) && (level == 0 || !land.is_fluid(foot.with(axis, level - 1))) ? 1
                                                                                                                    : 0;
        is_parted |= pieces > 1;
    });
    return is_parted;
}

} // namespace

Norms norms_of(const Workspace& workspace, int array) {
    const work::Measure measure{workspace.coefficients.array(array).array, workspace.coefficients.geometry(0)};
    return workspace.communicator.all_reduce(reduce(workspace.device, workspace.layout.domain.box(), measure));
}

Columns::Columns(Workspace& workspace, const BalancedFlow& flow)
    : workspace_(workspace), flow_(flow), domain_(workspace.layout.domain), window_(domain_.whole()),
      scratch_(workspace.equations.water.scratch) {
    const Model& model = workspace.model;
    const int z = model.grid.vertical_axis();
    // A discharge keeps its vertical flow, unless that follows from the rest.
    const bool has_layers = z > 0 && !domain_.wraps(z) && (!flow.balanced.empty() || model.by_continuity);
    if (has_layers && !workspace.communicator.any(parts_a_column(workspace.coefficients.land(), z))) columns_ = z;
}

Columns Columns::within(const Box& window) const {
    Columns part = *this;
    part.window_ = window;
    return part;
}

Box Columns::padded_cells() const {
    const Box all = workspace_.layout.padded(workspace_.layout.full_shape());
    Box box = all;
    for (int axis = 0; axis < 3; ++axis)
        box = box.with(axis, window_.begin[axis] > 0 ? window_.begin[axis] : all.begin[axis],
                       window_.end[axis] < domain_.cells[axis] ? window_.end[axis] + 1 : all.end[axis]);
    return box.within(all);
}

Box Columns::own_faces(int axis) const {
    return workspace_.layout.faces(workspace_.layout.full_shape(), axis).within(all_faces(axis));
}

Discharge Columns::discharge(const FaceArrays& faces) const {
    return {domain_,
            {workspace_.coefficients.array(faces[0]).array, workspace_.coefficients.array(faces[1]).array,
             workspace_.coefficients.array(faces[2]).array},
            {}};
}

Norms Columns::evaluate(const FaceArrays& faces, double time, bool with_wall_fluxes) const {
    const Clock clock = workspace_.clock.at(time);
    Norms size;
    for (const int axis : flow_.axes) {
        if (padded_cells().count() > 0)
            workspace_.coefficients.fill(flow_.given[axis], workspace_.coefficients.array(faces[axis]), padded_cells(),
                                         clock, true);
        size.merge(reduce(workspace_.device, own_faces(axis),
                          work::CloseDry{workspace_.coefficients.array(faces[axis]).array,
                                         workspace_.coefficients.array(flow_.weight[axis]).array}));
        workspace_.coefficients.fill_halo_of_kept(faces[axis]);
    }

    const Store brought = workspace_.coefficients.array(scratch_);
    workspace_.subdomain.operations_on_doubles.set(brought, own_cells(), 0);
    const Openings& openings = workspace_.boundary_cells.openings;
    if (flow_.is_dissolved && openings.count > 0) {
        workspace_.coefficients.refill(CoefficientTable::Refresh::each_step, clock);
        launch_in<work::NoteBrought>(workspace_.model.doubles, workspace_.device, openings.box(), 1,
                                     workspace_.arguments(), flow_.species, openings, with_wall_fluxes, brought.array);
    }

    if (workspace_.model.by_continuity && !flow_.balanced.empty()) integrate_upward(faces, {}, {false, -1}, true);
    return workspace_.communicator.all_reduce(size);
}

Norms Columns::imbalance(const FaceArrays& faces, int storage) const {
    const work::Imbalance work{discharge(faces), workspace_.coefficients.array(scratch_).array,
                               workspace_.coefficients.array(storage).array, workspace_.coefficients.geometry(0)};
    return workspace_.communicator.all_reduce(reduce(workspace_.device, own_cells(), work));
}

std::vector<double> Columns::gather(const Array& values, const Box& own, const Box& all, bool ends_only) const {
    const auto count = static_cast<std::size_t>(own.count());
    const Memory sums = workspace_.device.allocate(count * sizeof(double));
    const int axis = std::max(columns_, 0), levels = columns_ < 0 ? 1 : domain_.cells[axis];
    launch(workspace_.device, own,
           work::SumColumn{values, packed_array(sums.get(), own, sizeof(double)), axis, ends_only ? 1 : levels, levels},
           levels);
    std::vector<double> part = workspace_.device.download<double>(sums.get(), count);
    if (own.count() == all.count() && workspace_.communicator.is_alone()) return part;

    std::vector<double> whole(static_cast<std::size_t>(all.count()));
    paste(part.data(), own, whole.data(), all, sizeof(double));
    return workspace_.communicator.sum(std::move(whole));
}

Network::ByNode Columns::by_node(int array) const {
    const Box all = nodes_of(window_);
    if (array < 0) return Network::ByNode(static_cast<std::size_t>(all.count()));
    return gather(workspace_.coefficients.array(array).array, nodes_of(own_cells()), all, false);
}

Network Columns::network(const FaceArrays& faces) const {
    const Model& model = workspace_.model;
    Network network{
        .domain = model.grid.domain(), .vertical = model.grid.vertical_axis(), .volume = by_node(flow_.volume)};
    const Box nodes = nodes_of(window_);
    network.domain.cells = {nodes.size(0), nodes.size(1), nodes.size(2)};
    for (const int axis : flow_.axes) {
        const Box own = nodes_of(own_faces(axis), axis), all = nodes_of(all_faces(axis), axis);
        network.weight[axis] =
            gather(workspace_.coefficients.array(flow_.weight[axis]).array, own, all, axis == columns_);
        network.flow[axis] = gather(workspace_.coefficients.array(faces[axis]).array, own, all, axis == columns_);
        for (const int end : {0, 1})
            network.opens_to_flow[axis][end] = model.species[flow_.species].sides[axis][end].opens_to_flow;
    }
    return network;
}

Norms Columns::integrate_upward(const FaceArrays& faces, const Array& level, Sinks sinks, bool to_the_top) const {
    const int z = workspace_.model.grid.vertical_axis();
    if (faces[z] < 0) return {};
    const work::IntegrateUpward work{discharge(faces),
                                     workspace_.coefficients.array(flow_.weight[z]).array,
                                     workspace_.coefficients.array(sinks.has_wells ? scratch_ : -1).array,
                                     workspace_.coefficients.array(sinks.storage).array,
                                     workspace_.coefficients.array(flow_.volume).array,
                                     level,
                                     workspace_.coefficients.geometry(0),
                                     z,
                                     to_the_top};
    const Norms size = reduce(workspace_.device, own_cells().with(z, 0, 1), work);
    workspace_.coefficients.fill_halo_of_kept(faces[z]);
    return size;
}

Norms Columns::apply(const FaceArrays& faces, const Network& network, const FlowChange& change,
                     std::optional<Sinks> sinks) const {
    Device& device = workspace_.device;
    Norms size;
    for (const int axis : flow_.axes) {
        const Memory factor = device.upload(change.factor[axis]);
        const Array factors = packed_array(factor.get(), nodes_of(all_faces(axis), axis), sizeof(double));
        size.merge(reduce(device, own_faces(axis),
                          work::AddChange{workspace_.coefficients.array(faces[axis]).array,
                                          workspace_.coefficients.array(flow_.weight[axis]).array, factors, columns_,
                                          axis, domain_.cells[axis]}));
        workspace_.coefficients.fill_halo_of_kept(faces[axis]);
    }
    if (columns_ >= 0 && sinks) {
        Network::ByNode rates = change.kept;
        for (std::size_t node = 0; node < rates.size(); ++node)
            rates[node] = network.volume[node] > 0 ? rates[node] / network.volume[node] : 0;
        const Memory level = device.upload(rates);
        const Norms vertical =
            integrate_upward(faces, packed_array(level.get(), nodes_of(window_), sizeof(double)), *sinks, false);
        if (!workspace_.model.by_continuity) size.merge(vertical);
    }
    return workspace_.communicator.all_reduce(size);
}

void Columns::clear(const FaceArrays& faces) const {
    for (const int array : faces)
        if (array >= 0)
            workspace_.subdomain.operations_on_doubles.set(workspace_.coefficients.array(array), padded_cells(), 0);
}

void Columns::add_to_centres(const FaceArrays& faces, double factor) const {
    for (const int axis : flow_.axes) {
        if (flow_.change[axis] < 0) continue;
        launch(workspace_.device, own_cells(),
               work::AddToCentres{workspace_.coefficients.array(faces[axis]).array,
                                  workspace_.coefficients.array(flow_.change[axis]).array, axis, factor});
        workspace_.coefficients.fill_halo_of_kept(flow_.change[axis]);
    }
}

} // namespace sim
