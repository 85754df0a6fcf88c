#include "core/device/precision.hpp"
#include "core/runtime/corrections.hpp"
#include "core/runtime/cross_terms_on_cpu.hpp"

namespace sim {
namespace work {

template <class Real> struct KeepMassOfDrift {
    Flow carrier;

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        keep_mass_of_drift<Real>(pass, species, carrier, at, entries);
    }
};

template <class Real> struct Balance {
    static constexpr int blocks_at_once = 3;
    Fluid fluid;
    Openings openings;
    Box active;

    SIM_POINT void operator()(const Pass& pass, int species, Cell item, Entries& entries) const {
        const Store& state = pass.from[species];
        const Cell at = openings.cells[item.x];
        if (!active.holds(at)) return;
        state.write(at, balanced<Real>(pass, species, fluid, openings, item.x, state.read<Real>(at), &entries));
    }
};

template <class Real> struct CloseCell {
    static constexpr int blocks_at_once = 4;
    Fluid fluid;
    Openings openings; ///< these cells are skipped, since `Balance` handles them

    SIM_POINT void operator()(const Pass& pass, int species, Cell at, Entries& entries) const {
        if (openings.find(pass.domain, at) < 0) close_cell<Real>(pass, species, fluid, at, entries);
    }
};

template <class Real> struct DiffuseWallFluxes {
    CellList list;
    Store before, after;
    Box active;

    SIM_POINT void operator()(const Pass& pass, int species, Cell item, Entries& entries) const {
        const Cell at = list.cells[item.x];
        if (!active.holds(at)) return;
        after.write(at,
                    with_wall_fluxes<Real>(pass, species, at, before.read<Real>(at), after.read<Real>(at), &entries));
    }
};

template <class Real> struct BookDiffusion {
    static constexpr int blocks_at_once = 4;
    CellList list;
    Store state;
    unsigned axes;

    SIM_POINT void operator()(const Pass& pass, int species, Cell item, Entries& entries) const {
        const Cell at = list.cells[item.x];
        const unsigned faces = faces_across(axes & ((1U << pass.domain.dimensions) - 1));
        const double entered = CellBoundary<Real>(pass, species, at)
                                   .book_exchange(faces, pass.clock.step(), state.read<Real>(at), entries);
        if (!is_finite(entered)) report(pass, ErrorCode::not_finite, species, at, pass.clock.time());
    }
};

/// Kernels that may call the samplers of textures take three times the registers, so those for linear memory are apart.
template <int Axes, bool Textured> struct CrossTerms {
    template <class Real> struct FindDrive : CrossStep {
        SIM_POINT void operator()(Cell at) const { CrossCell<Real, Axes, Textured>(*this, at).find_drive(); }
    };

    template <class Real> struct FindLimits : CrossStep {
        SIM_POINT void operator()(Cell at) const { CrossCell<Real, Axes, Textured>(*this, at).find_limits(); }
    };

    template <class Real> struct Apply : CrossStep {
        SIM_POINT void operator()(Cell at) const { CrossCell<Real, Axes, Textured>(*this, at).apply(); }
    };
};

} // namespace work

namespace {

/// Launches work for one species over a box, or does it on the calling thread if the box is a tile with a `slot`.
struct Booker {
    const Workspace& workspace;
    const Pass& pass;
    int species;
    Box box;
    std::optional<int> slot;

    template <template <class> class Work, class... Members> void on_cells(const Members&... members) const {
        run<Work>(box, 1, members...);
    }

    /// The list is in storage order. Its part between the corners of the box may hold cells that lie outside that.
    template <template <class> class Work, class... Members>
    void on_list(const CellList& list, const Members&... members) const {
        Box items = list.box();
        if (slot) {
            const auto place_of = [&, whole = pass.domain.whole()](Cell at) {
                const auto* found = std::ranges::lower_bound(list.cells, list.cells + list.count, whole.rank(at), {},
                                                             [&](Cell each) { return whole.rank(each); });
                return static_cast<int>(found - list.cells);
            };
            items = items.with(0, place_of(box.begin), place_of({box.end.x, box.end.y - 1, box.end.z - 1}));
        }
        run<Work>(items, Device::cost_of_a_listed_cell, members...);
    }

private:
    template <template <class> class Work, class... Members>
    void run(const Box& items, int cost, const Members&... members) const {
        if (items.count() == 0) return;
        if (!slot)
            launch_booking_in<Work>(workspace.model.doubles, workspace.device, items, pass, species, cost, members...);
        else if (workspace.model.doubles)
            book_in_a_tile(items, *slot, pass, species, Work<double>{members...});
        else
            book_in_a_tile(items, *slot, pass, species, Work<float>{members...});
    }
};

// The immobile species come first, since a wall flux may pass mass into their new volumes.
void balance(const Workspace& workspace, const Pass& pass, const Box& box, std::optional<int> slot) {
    const Discretisation& equations = workspace.equations;
    for (const bool moves : {false, true})
        for (int s = 0; s < pass.species; ++s) {
            if (workspace.flows.transport(s).moves != moves) continue;
            const Fluid fluid = workspace.flows.fluid(s);
            const Openings openings = moves ? workspace.boundary_cells.openings : Openings{};
            const Booker booker{workspace, pass, s, box, slot};
            if (pass.advective && equations.species[s].drifts) booker.on_cells<work::KeepMassOfDrift>(fluid.carrier);
            if (equations.closes(s)) booker.on_cells<work::CloseCell>(fluid, openings);
            booker.on_list<work::Balance>(openings, fluid, openings, box);
        }
}

/// `axes` has a bit for each axis. Those along which the pass does not diffuse do not count.
bool may_exchange_along(const Workspace& workspace, const Pass& pass, int species, unsigned axes) {
    for (int face = 0; face < 2 * pass.domain.dimensions; ++face)
        if ((axes >> face / 2 & 1U) != 0 && may_exchange(workspace.flows.transport(species), face / 2, face % 2))
            return true;
    return false;
}

void diffuse_at_walls(const Booker& booker, const Store& before, const Store& after) {
    const CellList& cells = booker.workspace.boundary_cells.diffusive;
    if (may_exchange_along(booker.workspace, booker.pass, booker.species, 7))
        booker.on_list<work::DiffuseWallFluxes>(cells, cells, before, after, booker.box);
}

template <template <class> class Work>
void run_cross_part(const Workspace& workspace, CrossPart part, const CrossStep& step) {
    for (const Box& box : workspace.active.own())
        if (workspace.device.is_gpu())
            launch_in<Work>(workspace.model.doubles, workspace.device, box, 1, step);
        else
            run_on_cpu(workspace.device, box, part, step, workspace.model.doubles);
}

template <class Works> void run_cross_step(const Workspace& workspace, CrossStep step, bool is_limited) {
    const int first = workspace.scratch.first_for_cross_terms(), factors = first + step.dimensions;
    for (int axis = 0; axis < step.dimensions; ++axis) step.drive[axis] = workspace.scratch.array(first + axis).array;
    run_cross_part<Works::template FindDrive>(workspace, CrossPart::find_drive, step);
    workspace.scratch.fill_halos(first, step.dimensions);
    if (is_limited) {
        step.may_gain = workspace.scratch.array(factors).array;
        step.may_lose = workspace.scratch.array(factors + 1).array;
        run_cross_part<Works::template FindLimits>(workspace, CrossPart::find_limits, step);
        workspace.scratch.fill_halos(factors, 2);
    }
    run_cross_part<Works::template Apply>(workspace, CrossPart::apply, step);
}

} // namespace

void run_balance(const Workspace& workspace, const Pass& pass) {
    for (const Box& box : workspace.active.own()) balance(workspace, pass, box, {});
}

void balance_tile(const Workspace& workspace, const Pass& pass, const Box& tile, int slot) {
    balance(workspace, pass, tile, slot);
}

void add_wall_fluxes(const Workspace& workspace, const Pass& pass, int species, const Store& before,
                     const Store& after) {
    for (const Box& box : workspace.active.own()) diffuse_at_walls({workspace, pass, species, box, {}}, before, after);
}

void add_wall_fluxes_to_tile(const Workspace& workspace, const Pass& pass, const Box& tile, int slot) {
    for (int s = 0; s < pass.species; ++s)
        if (workspace.equations.species[s].has_wall_fluxes)
            diffuse_at_walls({workspace, pass, s, tile, slot}, pass.from[s], pass.to[s]);
}

void add_cross_terms(const Workspace& workspace, const Pass& pass, int species, const Store& before,
                     const Store& after) {
    const Transport& transport = workspace.flows.transport(species);
    const int dimensions = pass.domain.dimensions;
    if (dimensions == 1) return;
    const CrossStep step{workspace.coefficients.tensor(species),
                         transport.volume,
                         transport.inverse_volume,
                         dimensions,
                         pass.clock,
                         pass.share,
                         before,
                         after};
    if (before.handles.texture != 0)
        run_cross_step<work::CrossTerms<0, true>>(workspace, step, pass.books);
    else if (dimensions == 3)
        run_cross_step<work::CrossTerms<3, false>>(workspace, step, pass.books);
    else
        run_cross_step<work::CrossTerms<2, false>>(workspace, step, pass.books);
}

void book_boundaries(const Workspace& workspace, const Pass& pass, int species, const Store& state, unsigned axes) {
    const CellList& cells = workspace.boundary_cells.diffusive;
    if (!may_exchange_along(workspace, pass, species, axes)) return;
    Booker{workspace, pass, species, {}, {}}.on_list<work::BookDiffusion>(cells, cells, state, axes);
}

} // namespace sim
