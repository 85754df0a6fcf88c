#include "core/device/precision.hpp"
#include "core/runtime/layers.hpp"
#include "core/scheme/level_diffusion.hpp"
#include "core/scheme/limits.hpp"
#include "core/scheme/vertical_mixing.hpp"
#include "core/scheme/vertical_remap.hpp"

namespace sim {
namespace work {

/// Most columns have nothing to remap, and are left at once.
template <class Real> struct RemapColumn {
    static constexpr int blocks_at_once = 4;
    Pass pass;
    int species;
    Flow flow;
    Array flux;

    SIM_POINT void operator()(Cell foot) const {
        const int layers = pass.domain.cells.z;
        bool any = false;
        for (Cell at = foot; at.z < layers; ++at.z) any |= remapped_volume<Real>(pass, flow, at) != 0;
        if (!any) return;
        for (Cell at = foot; at.z < layers; ++at.z)
            *flux.address<double>(at) = SweptColumn<Real>{pass, species}.flux(at);
        const Store& state = pass.from[species];
        for (Cell at = foot; at.z < layers; ++at.z) {
            const double lower = flux.load<double>(at),
                         upper = at.z + 1 < layers ? flux.load<double>(at.moved(2, 1)) : 0;
            if (lower == 0 && upper == 0) continue;
            const double volume = pass.transport[species].volume.template load<Real>(at);
            state.write(at, static_cast<Real>(remapped_value(state.read<Real>(at), lower, upper, volume,
                                                             sizeof(Real) == 4 ? 1e-6 : 1e-14)));
        }
    }
};

/// The masses that `LevelDiffusion::exchange` writes, for each horizontal axis.
struct LevelMasses {
    Array lost[2], gained[2];
};

/// The box has the faces of the lowest layer, and the two horizontal axes along axis 2.
template <class Real> struct FindLevelMasses {
    static constexpr int blocks_at_once = 3;
    Domain domain;
    Array heights, thickness;
    Store state;
    Product along_x, along_y; ///< the conductances per height
    LevelMasses masses;

    SIM_POINT void operator()(Cell item) const {
        const int axis = item.z;
        if (item[1 - axis] == domain.box().end[1 - axis]) return;
        LevelDiffusion<Real>{heights, thickness}.exchange(state, axis == 0 ? along_x : along_y, domain.cells.z, axis,
                                                          item.with(2, 0), masses.lost[axis], masses.gained[axis]);
    }
};

/// Returns the mass that enters through the faces on a side of the grid or against land.
template <class Real>
SIM_RARE static double book_level_faces(const Pass& pass, int species, Cell at, double c, Entries& entries) {
    return CellBoundary<Real>(pass, species, at).book_exchange(faces_across(3), pass.clock.step(), c, entries);
}

template <class Real> struct AddLevelMasses {
    static constexpr int blocks_at_once = 4;
    Store state;
    Transport transport;
    LevelMasses masses;

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        const double c = state.read<Real>(at), volume = transport.volume.load<Real>(at);
        const Geometry cells{.domain = pass.domain, .mask = pass.inputs.mask};
        double gained = 0;
        bool has_a_condition = false;
        SIM_UNROLL
        for (int axis = 0; axis < 2; ++axis)
            gained += masses.gained[axis].load<double>(at) - masses.lost[axis].load<double>(at.moved(axis, 1));
        SIM_UNROLL
        for (int face = 0; face < 4; ++face)
            has_a_condition |=
                may_exchange(transport, face / 2, face % 2) && cells.beyond(at, face / 2, face % 2) != Beyond::fluid;
        if (!is_fluid(c)) return report_unless_land(pass, species, at);
        gained *= pass.clock.step();
        if (has_a_condition) gained += book_level_faces<Real>(pass, species, at, c, entries);
        const double result = c + gained * reciprocal(volume);
        if (!is_finite(result)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
        state.write(at, static_cast<Real>(result));
    }
};

template <class Real> struct LevelLimit {
    using Result = LimitingCell;
    Pass pass;
    int species;
    Array heights, thickness;

    SIM_POINT void operator()(LimitingCell& fastest, Cell at) const {
        if (geometry_of(pass, species).is_fluid(at))
            fastest.merge({LevelDiffusion<Real>{heights, thickness}.rate(pass, species, at), at});
    }
};

} // namespace work

namespace {

Array array_of(const Workspace& workspace, int number) { return workspace.coefficients.array(number).array; }

/// Launches work of which each call goes up a column.
template <template <class> class Work, class... Members>
void launch_in_columns(const Workspace& workspace, const Box& box, const Members&... members) {
    launch_in<Work>(workspace.model.doubles, workspace.device, box, workspace.layout.domain.cells.z, members...);
}

} // namespace

void remap_columns(const Workspace& workspace, const Pass& pass, std::span<const Transport> transports) {
    for (int s = 0; s < pass.species; ++s)
        if (const Transport& transport = transports[s]; transport.moves)
            launch_in_columns<work::RemapColumn>(workspace, pass.domain.box().with(2, 0, 1), pass, s, transport.flow,
                                                 array_of(workspace, workspace.equations.layers.scratch[0]));
}

// This stage also opens an interval of steps, so it evaluates its own coefficients.
void mix_columns(const Workspace& workspace, const Pass& pass) {
    const LayerArrays& layers = workspace.equations.layers;
    if (layers.conditions_change)
        workspace.coefficients.refill(Coefficients::Refresh::each_step, pass.clock, pass.from);
    std::optional<int> filled;
    for (int s = 0; s < pass.species; ++s) {
        const SpeciesArrays& own = workspace.equations.species[s];
        if (own.vertical_conductance < 0) continue;
        if (own.changing_conductance && std::exchange(filled, own.changing_conductance) != own.changing_conductance)
            workspace.coefficients.fill(*own.changing_conductance,
                                        workspace.coefficients.array(own.vertical_conductance), pass.domain.box(),
                                        pass.clock, true);
        const Transport& transport = workspace.flows.transport(s);
        launch_booking_in<MixedColumn>(workspace.model.doubles, workspace.device, pass.domain.box().with(2, 0, 1), pass,
                                       s, pass.domain.cells.z, workspace.state.present(s), transport.volume,
                                       array_of(workspace, own.vertical_conductance),
                                       array_of(workspace, layers.scratch[0]), array_of(workspace, layers.scratch[1]),
                                       workspace.model.has_a_hold(s), transport.wall_flux_faces);
    }
}

void diffuse_on_levels(Workspace& workspace, const Pass& pass) {
    const LayerArrays& layers = workspace.equations.layers;
    const auto scratch = [&](int n) { return array_of(workspace, layers.scratch[n]); };
    const work::LevelMasses masses{{scratch(0), scratch(1)}, {scratch(2), scratch(3)}};
    const Box cells = pass.domain.box(), faces{cells.begin, {cells.end.x + 1, cells.end.y + 1, 2}};
    workspace.state.fill_halos({1, 1, 0});
    for (int s = 0; s < pass.species; ++s) {
        const Transport& transport = workspace.flows.transport(s);
        if (!transport.moves) continue;
        const Store& state = workspace.state.present(s);
        launch_in_columns<work::FindLevelMasses>(workspace, faces, pass.domain, array_of(workspace, layers.heights),
                                                 array_of(workspace, layers.thickness), state, transport.conductance[0],
                                                 transport.conductance[1], masses);
        launch_booking_in<work::AddLevelMasses>(workspace.model.doubles, workspace.device, cells, pass, s, 1, state,
                                                transport, masses);
    }
}

LimitingCell limit_of_level_diffusion(const Workspace& workspace, int species, const Box& box) {
    const LayerArrays& layers = workspace.equations.layers;
    const Pass pass = workspace.arguments();
    const Array heights = array_of(workspace, layers.heights), thickness = array_of(workspace, layers.thickness);
    const Box own = box.within(pass.domain.box());
    return workspace.model.doubles
               ? reduce(workspace.device, own, work::LevelLimit<double>{pass, species, heights, thickness})
               : reduce(workspace.device, own, work::LevelLimit<float>{pass, species, heights, thickness});
}

} // namespace sim
