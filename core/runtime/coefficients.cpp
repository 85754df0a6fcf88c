#include "core/runtime/coefficients.hpp"

#include "core/base/cell_loops.hpp"
#include "core/runtime/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

Coefficients::Coefficients(const Discretisation& of, Subdomain& on, const Program* formulas, const State& state,
                           StepClock& timed_by, const ForcingStream& forcing)
    : equations(of), subdomain(on), clock(timed_by), state_(state),
      fill_kernel_(formulas != nullptr ? formulas->kernel("sim_fill") : Kernel{}), inputs_(inputs_with(forcing)),
      land_(of.model, on, [this](const Box& box, const auto& visit) { each_value(equations.mask, box, visit); }) {
    if (land_.fluid().empty()) return;
    inputs_.mask = subdomain.keep(land_.fluid());
    if (std::ranges::none_of(equations.species, &SpeciesArrays::has_wall_fluxes)) return;
    shore_.cells = land_.shore();
    shore_.on_device = {subdomain.keep(shore_.cells), static_cast<int>(shore_.cells.size())};
    for (const CoefficientTable::Stored& stored : equations.coefficients.arrays()) {
        if (stored.beside_land == 0 || stretches_.contains(stored.beside_land)) continue;
        auto& [cells, on_device] = stretches_[stored.beside_land];
        std::ranges::copy_if(shore_.cells, std::back_inserter(cells),
                             [&](Cell at) { return land_.cells().walls_of(at, stored.beside_land).against_land != 0; });
        on_device = {subdomain.keep(cells), static_cast<int>(cells.size())};
    }
    if (!subdomain.device.is_gpu() || shore_.cells.empty()) return;
    std::vector<FillTarget> targets;
    for (std::size_t number = 0; const CoefficientTable::Stored& stored : equations.coefficients.arrays()) {
        if (stored.beside_land != 0 && stored.refresh == Refresh::each_step)
            targets.push_back({{arrays_[number].store, equations.model.doubles}, stored.expression});
        ++number;
    }
    shore_targets_ = {subdomain.keep(targets), targets.size()};
}

/// Allocates the arrays, and uploads the positions and the sizes of the cells.
Inputs Coefficients::inputs_with(const ForcingStream& forcing) {
    const Model& model = equations.model;
    std::vector<Array> views;
    std::vector<Store> stores;
    for (const CoefficientTable::Stored& stored : equations.coefficients.arrays()) {
        arrays_.push_back(subdomain.layout.allocate(subdomain.device, stored.shape,
                                                    stored.doubles ? sizeof(double) : model.value_bytes()));
        views.push_back(stores.emplace_back(arrays_.back().store).array);
    }
    table_ = subdomain.keep(stores);

    Inputs inputs{.arrays = subdomain.keep(views), .fields = forcing.table(), .seed = model.seed};
    for (int number = 0; number < model.grid.dimensions(); ++number) {
        const Axis& axis = model.grid.axis(number);
        inputs.position[number] = subdomain.keep(axis.position);
        if (axis.uniform) continue;
        std::vector<double> sizes;
        for (int half = 0; half <= 2 * axis.cells(); ++half) sizes.push_back(axis.size(half));
        inputs.size[number] = subdomain.keep(sizes);
    }
    return inputs;
}

std::size_t Coefficients::bytes(const Discretisation& equations, const Layout& layout) {
    std::size_t total = equations.model.has_land() ? static_cast<std::size_t>(layout.domain.box().count()) : 0;
    for (const CoefficientTable::Stored& stored : equations.coefficients.arrays())
        total += layout.bytes(stored.shape, stored.doubles ? sizeof(double) : equations.model.value_bytes());
    return total;
}

Geometry Coefficients::geometry(int species) const {
    const SpeciesArrays& own = equations.species[species];
    return {subdomain.layout.domain, product(own.volume), product(own.inverse_volume), inputs_.mask};
}

Tensor Coefficients::tensor(int species) const {
    Tensor own{};
    for (int axis = 0; axis < 3; ++axis) {
        own.cross[axis] = array(equations.species[species].cross[axis]).array;
        own.area[axis] = product(equations.area[axis]);
        own.per_distance[axis] = array(equations.per_distance[axis]).array;
    }
    return own;
}

Totals Coefficients::totals(const Store& store, int species, const Box& box) const {
    return subdomain.communicator.all_reduce(
        subdomain.operations.totals(store, geometry(species), box.within(subdomain.layout.domain.box())));
}

Pass Coefficients::arguments() const {
    return {.domain = subdomain.layout.domain,
            .species = state_.species(),
            .from = state_.present_table(),
            .to = state_.other_table(),
            .clock_stride = clock.stride(),
            .local_offset = clock.local_offset(),
            .inputs = inputs_};
}

void Coefficients::launch_fill(const Fill& arguments, const Box& box) const {
    if (subdomain.device.is_gpu())
        subdomain.device.launch(fill_kernel_, &arguments, box);
    else
        interpret(subdomain.device, arguments, equations.coefficients.tapes(), equations.model.doubles, box);
}

void Coefficients::fill(int expression, const Store& target, const Box& box, Clock when, bool doubles) const {
    Fill work{arguments(), {{target, doubles || equations.model.doubles}, expression}};
    work.pass.clock = when;
    launch_fill(work, box);
}

// The list is in storage order, so these are the cells in the layers that the box spans along the last axis.
Box Coefficients::part_near(const Stretch& list, const Box& box) const {
    const int axis = subdomain.layout.domain.dimensions - 1;
    const Box layers = subdomain.layout.padded(subdomain.layout.full_shape(), box);
    const auto place_of = [&](int layer) {
        return static_cast<int>(std::ranges::lower_bound(list.cells, layer, {}, [&](Cell at) { return at[axis]; }) -
                                list.cells.begin());
    };
    return list.on_device.box().with(0, place_of(layers.begin[axis]), place_of(layers.end[axis]));
}

void Coefficients::fill_array(std::size_t number, Clock when, const Store* species, std::optional<Box> near) const {
    const CoefficientTable::Stored& stored = equations.coefficients.arrays()[number];
    if (stored.refresh == Refresh::never) return;
    const Store& target = arrays_[number].store;
    Fill work{arguments(), {{target, stored.doubles || equations.model.doubles}, stored.expression}};
    work.pass.clock = when;
    if (species != nullptr) work.pass.from = species;
    const auto list = stretches_.find(stored.beside_land);
    if (list != stretches_.end()) work.cells = list->second.on_device.cells;
    const Box wanted = near.value_or(subdomain.layout.domain.whole());
    const Box box =
        list != stretches_.end() ? part_near(list->second, wanted) : subdomain.layout.padded(stored.shape, wanted);
    if (box.count() > 0) launch_fill(work, box);
    if (stored.summed)
        subdomain.operations.sum_above(target.array, geometry(0),
                                       representative(subdomain.layout.domain.held(), stored.shape));
}

void Coefficients::each_value(int expression, const Box& box, const std::function<void(Cell, double)>& visit) const {
    const Clock start = clock.at(equations.model.timing.start);
    for (const Box& slab : slabs_of(box)) {
        const auto count = static_cast<std::size_t>(slab.count());
        const Memory memory = subdomain.device.allocate(count * sizeof(double));
        fill(expression, {.array = packed_array(memory.get(), slab, sizeof(double))}, slab, start, true);
        const std::vector<double> values = subdomain.device.download<double>(memory.get(), count);
        cpu::each_cell(slab, [&](Cell at) { visit(at, values[static_cast<std::size_t>(slab.rank(at))]); });
    }
}

void Coefficients::fill_all(Clock when) const {
    for (std::size_t number = 0; number < arrays_.size(); ++number) fill_array(number, when, nullptr);
}

// A launch over the shore is too short to fill a GPU, so the arrays there share one. No other array reads them.
void Coefficients::refill(Refresh which, Clock when, const Store* species, std::optional<Box> near) const {
    const bool shares_a_launch = which == Refresh::each_step && !shore_targets_.empty();
    for (std::size_t number = 0; number < arrays_.size(); ++number) {
        const CoefficientTable::Stored& stored = equations.coefficients.arrays()[number];
        if (stored.refresh == which && !(shares_a_launch && stored.beside_land != 0))
            fill_array(number, when, species, near);
    }
    if (!shares_a_launch) return;
    Fill work{.pass = arguments(), .cells = shore_.on_device.cells, .targets = shore_targets_.data()};
    work.pass.clock = when;
    if (species != nullptr) work.pass.from = species;
    launch_fill(work, shore_.on_device.box().with(2, 0, static_cast<int>(shore_targets_.size())));
}

void Coefficients::refill_among(std::span<const int> numbers, Refresh which, Clock when) const {
    for (const int number : numbers)
        if (equations.coefficients.arrays()[number].refresh == which) fill_array(number, when, nullptr);
}

void Coefficients::refill_volumes(Clock when) const {
    for (std::size_t number = 0; number < arrays_.size(); ++number)
        if (equations.coefficients.arrays()[number].follows_depth) fill_array(number, when, nullptr);
}

void Coefficients::check_medium() const {
    const Grid& grid = equations.model.grid;
    for (const MediumCheck& check : equations.checks) {
        const bool everywhere = check.shape == 0 || land_.fluid().empty();
        each_value(
            check.expression,
            representative(subdomain.layout.domain.box(), everywhere ? check.shape : formula::on_axes),
            [&](Cell at, double value) {
                if (((check.may_be_zero ? value >= 0 : value > 0) && value <= check.most && std::isfinite(value)) ||
                    !(everywhere || land_.is_fluid(at)))
                    return;
                check.origin.reject(fmt::format("must be {}{}, and is {:g}{}",
                                                check.may_be_zero ? "zero or more" : "more than zero",
                                                check.most < infinity ? fmt::format(" and at most {}", check.most) : "",
                                                value, check.shape == 0 ? "" : " at " + grid.place(at)),
                                    value <= 0 && check.shape != 0 ? "leave such cells out with grid.mask" : "");
            });
    }
}

} // namespace sim
