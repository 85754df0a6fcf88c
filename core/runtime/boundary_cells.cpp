#include "core/runtime/boundary_cells.hpp"

#include "core/base/cell_loops.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {
namespace {

/// A key (z, y, x) that sorts cells in storage order.
using StorageKey = std::array<int, 3>;
StorageKey key_of(Cell at) { return {at.z, at.y, at.x}; }

/// The fluid cells with a face for which `wanted(species, against_land, axis, end)` holds for some species.
template <class Wanted> std::set<StorageKey> cells_with(const Coefficients& coefficients, Wanted wanted) {
    const Geometry cells = coefficients.land().cells();
    const Box own = cells.domain.box();
    std::set<StorageKey> found;
    for (int face = 0; face < 2 * cells.domain.dimensions; ++face)
        for (const int against_land : {0, 1}) {
            const int axis = face / 2, end = face % 2, outermost = end * (cells.domain.cells[axis] - 1);
            if (std::ranges::none_of(coefficients.equations.species, [&](const SpeciesArrays& species) {
                    return wanted(species, against_land, axis, end);
                }))
                continue;
            const auto visit = [&](Cell at) {
                if (cells.is_fluid(at) &&
                    cells.beyond(at, axis, end) == (against_land == 1 ? Beyond::land : Beyond::side))
                    found.insert(key_of(at));
            };
            if (against_land == 1)
                std::ranges::for_each(coefficients.shore(), visit);
            else
                cpu::each_cell(own.within(own.with(axis, outermost, outermost + 1)), visit);
        }
    return found;
}

/// The fraction of a well's flow that enters one cell.
struct Share {
    Cell at;
    double share;

    /// Keeps the larger, or else the first in storage order.
    void merge(const Share& other) {
        if (other.share > share || (other.share == share && key_of(other.at) < key_of(at))) *this = other;
    }
};

/// Returns the shares of a well that fall in this rank's cells. Over all ranks they add up to 1, except that each
/// cell of a package has its own flow.
std::vector<Share> shares_of(const Coefficients& coefficients, std::size_t number) {
    const Land& land = coefficients.land();
    const Model& model = coefficients.equations.model;
    const Well& well = model.wells[number];
    const Box own = coefficients.subdomain.layout.domain.box();
    std::vector<Share> shares;
    for (const Cell at : well.cells)
        if (own.holds(at) && land.is_fluid(at)) shares.push_back({at, 1});
    if (well.is_a_package) return shares;
    if (well.at) {
        // A flow that is used as given carries the water from one cell, and nothing must enter a river above its mouth.
        const bool spreads = model.treatment.corrects() && model.grid.dimensions() > 1;
        for (const auto& [at, weight] :
             spreads ? land.shares_of(*well.at) : std::vector{Land::Share{land.cell_at(*well.at), 1}})
            if (own.holds(at)) shares.push_back({at, weight});
        return shares;
    }
    coefficients.each_value(coefficients.equations.wells[number].weight, own, [&](Cell at, double weight) {
        if (weight == 0 || !land.is_fluid(at)) return;
        if (weight < 0 || !is_finite(weight))
            well.region.origin.reject(fmt::format("is negative or not finite at {}", model.grid.place(at)));
        shares.push_back({at, weight});
    });
    const auto sum = [&](double scale) {
        ExactSum total;
        for (const Share& each : shares) total.add(each.share, scale);
        return coefficients.subdomain.communicator.all_reduce(total);
    };
    const ExactSum sizes = sum(0);
    if (sizes.most == 0)
        well.region.origin.reject("is zero at the centre of every fluid cell",
                                  "widen it, refine the grid, or use `at`");
    const double total = sum(sizes.scale()).value();
    for (Share& each : shares) each.share /= total;
    return shares;
}

/// A well flushes its cell as a sink would that is proportional to the cell's value.
Feedback flushing(const Discretisation& equations, const Well& well, const Share& largest) {
    const Model& model = equations.model;
    const Medium& medium = equations.medium;
    const Symbol c = medium.term(equations.model.graph.leaf(formula::Op::species, 0, model.grid.full_shape()));
    const Symbol gain =
        medium.term(well.flow).apply(formula::Op::abs) * (1 - c) / (medium.term(model.porosity) * medium.breadth());
    return {gain.id(), largest.share / model.grid.volume(largest.at), 0, well.flow.origin.key, largest.at};
}

} // namespace

CellList BoundaryCells::keep_list(Subdomain& subdomain, BudgetSums& sums, const std::set<StorageKey>& keys) {
    std::vector<Cell> cells;
    for (const auto& [z, y, x] : keys) cells.push_back({x, y, z});
    all.insert(all.end(), cells.begin(), cells.end());
    const CellList list{subdomain.keep(cells), static_cast<int>(cells.size())};
    if (list.count > 0) sums.reserve(subdomain.device.slots(list.box(), Device::cost_of_a_listed_cell));
    return list;
}

Array BoundaryCells::marks(Subdomain& subdomain) {
    if (marks_.origin != nullptr) return marks_;
    const Box box = subdomain.layout.allocated(subdomain.layout.full_shape());
    std::vector<int> marks(static_cast<std::size_t>(box.count()));
    for (int n = 0; n < std::ssize(all); ++n)
        marks[box.rank(all[n])] += n < diffusive.count ? mark_of(-1, true) : mark_of(n - diffusive.count, false);
    return marks_ = packed_array(subdomain.keep(marks), box, sizeof(int));
}

std::size_t BoundaryCells::bytes_of_marks(const Discretisation& equations, const Device& device, const Layout& layout) {
    const bool may_be_wanted =
        device.is_gpu() && layout.domain.dimensions < 3 && (equations.balances || equations.has_wall_fluxes);
    return may_be_wanted ? layout.bytes(layout.full_shape(), sizeof(int)) : 0;
}

BoundaryCells::BoundaryCells(const Coefficients& coefficients, BudgetSums& sums) {
    Subdomain& subdomain = coefficients.subdomain;
    const Discretisation& equations = coefficients.equations;
    const bool books_sides = equations.diffuses && equations.model.diffusion.module->is_kernel_module();
    diffusive = keep_list(
        subdomain, sums,
        cells_with(coefficients, [&](const SpeciesArrays& species, int against_land, int axis, int end) {
            return species.wall_fluxes[against_land][axis][end].side.condition > BoundaryKind::open ||
                   (books_sides && against_land == 0 && species.sides[axis][end].condition > BoundaryKind::open);
        }));

    std::set<StorageKey> open =
        cells_with(coefficients, [](const SpeciesArrays& species, int against_land, int axis, int end) {
            const WallFluxArrays& wall_flux = species.wall_fluxes[against_land][axis][end];
            return wall_flux.outward >= 0 || wall_flux.fluid_outward >= 0;
        });
    std::multimap<StorageKey, Inlet> inlets_by_cell;
    std::vector<WellArrays> wells;
    for (std::size_t number = 0; number < equations.wells.size(); ++number) {
        Share largest{};
        of_wells.emplace_back();
        for (const auto& [at, share] : shares_of(coefficients, number)) {
            largest.merge({at, share});
            of_wells.back().add(at);
            open.insert(key_of(at));
            inlets_by_cell.emplace(key_of(at), Inlet{static_cast<int>(number), share});
        }
        for (const auto& [flow, concentration] : equations.wells[number].arrays)
            wells.push_back({coefficients.array(flow).array, coefficients.array(concentration).array});
        if (equations.sweep_axes.empty())
            feedbacks.push_back(
                flushing(equations, equations.model.wells[number], subdomain.communicator.all_reduce(largest)));
    }
    std::vector<int> first{0};
    std::vector<Inlet> inlets;
    for (const StorageKey& key : open) {
        for (auto [next, end] = inlets_by_cell.equal_range(key); next != end; ++next) inlets.push_back(next->second);
        first.push_back(static_cast<int>(inlets.size()));
    }
    std::vector<int> packages;
    for (const Inlet& inlet : inlets) packages.push_back(equations.model.wells[inlet.well].line);
    sums.follow_packages(equations.model.packages.size(), std::move(packages));
    openings = {keep_list(subdomain, sums, open), subdomain.keep(first), subdomain.keep(inlets), subdomain.keep(wells)};
}

} // namespace sim
