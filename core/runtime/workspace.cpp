#include "core/runtime/workspace.hpp"

#include <algorithm>
#include <cmath>

namespace sim {

Workspace::Workspace(const Equations& of, Device& on, const Layout& laid_out, bool on_textures)
    : equations(of), device(on), layout(laid_out), operations(on, of.model.doubles), textured(on_textures),
      program_(on.compile(of.model_code(on.is_gpu(), on_textures))), fill_kernel_(program_->kernel("sim_fill")),
      react_kernel_(program_->kernel("sim_react")),
      scalars_(of.model.graph, of.recipes.scalars(),
               [&of](const formula::Node& leaf) { return of.model.metrics->fixed_value(leaf); }) {
    const Model& model = equations.model;
    pass.domain = layout.domain;
    pass.species = static_cast<int>(model.species.size());
    pass.advective = model.advective;
    pass.relative_tolerance = model.relative_tolerance;
    pass.absolute_tolerance = model.absolute_tolerance;
    std::ranges::copy(model.advection.keys, pass.advection_keys);
    std::ranges::copy(model.diffusion.keys, pass.diffusion_keys);
    std::ranges::copy(model.reaction.keys, pass.reaction_keys);

    pass.clock_stride = Clock::first_scalar + static_cast<int>(equations.recipes.scalars().size());
    rows_.resize(static_cast<std::size_t>(pass.clock_stride) * (most_steps + 1));
    clock_ = device.allocate(rows_.size() * sizeof(double));
    failure_ = device.allocate(sizeof(Failure));
    pass.failure = static_cast<Failure*>(failure_.get());
    reserve_tallies(device.slots(layout.domain.box()));

    for (std::size_t copy = 0; copy < states_.size(); ++copy) {
        std::vector<Store> table;
        for (int s = 0; s < pass.species; ++s) {
            states_[copy].push_back(
                textured ? device.allocate_texture(layout.padded(layout.full_shape()), model.value_bytes())
                         : layout.allocate(device, layout.full_shape(), model.value_bytes()));
            table.push_back(states_[copy].back().store);
        }
        state_tables_[copy] = keep(table);
    }
    point_at_states();

    std::vector<Array> table;
    for (const Recipes::Stored& stored : equations.recipes.arrays()) {
        arrays_.push_back(layout.allocate(device, stored.shape, stored.doubles ? sizeof(double) : model.value_bytes()));
        table.push_back(arrays_.back().store.array);
    }
    pass.inputs.arrays = keep(table);
    describe_grid();
    describe_transport();
}

Product Workspace::product_of(const ProductArrays& arrays) const {
    return arrays.along < 0 ? Product{} : Product{array(arrays.along).array, array(arrays.rest).array};
}

void Workspace::describe_grid() {
    const Model& model = equations.model;
    pass.volume = product_of(equations.volume);
    pass.inverse_volume = product_of(equations.inverse_volume);
    pass.inputs.seed = model.seed;
    for (int number = 0; number < model.grid.dimensions(); ++number) {
        const Axis& axis = model.grid.axis(number);
        pass.inputs.position[number] = keep(axis.position);
        if (axis.uniform) continue;
        std::vector<double> sizes;
        for (int half = 0; half <= 2 * axis.cells(); ++half) sizes.push_back(axis.size(half));
        pass.inputs.size[number] = keep(sizes);
    }
}

void Workspace::describe_transport() {
    const auto array_or_none = [&](int number) { return number < 0 ? Array{} : array(number).array; };
    for (const SpeciesArrays& species : equations.species) {
        Transport& moves = transport.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            moves.conductance[axis] = product_of(species.conductance[axis]);
            for (const int end : {0, 1}) {
                const SideArrays& side = species.sides[axis][end];
                moves.sides[axis][end] = {side.condition, array_or_none(side.value), array_or_none(side.exchange),
                                          array_or_none(side.most_exchange)};
            }
        }
    }
}

void Workspace::set_clock(double start, double step, long long first, int count,
                          const std::function<double(double)>& blend) {
    const auto stride = static_cast<std::size_t>(pass.clock_stride);
    for (int n = 0; n < count; ++n) {
        const std::span row = std::span(rows_).subspan(n * stride, stride);
        const auto number = static_cast<double>(first + n);
        const double middle = start + (number + 0.5) * step;
        row[Clock::time_slot] = start + number * step;
        row[Clock::step_slot] = step;
        row[Clock::blend_slot] = blend(middle);
        scalars_.evaluate(middle, row.subspan(Clock::first_scalar));
    }
    device.copy(clock_.get(), rows_.data(), count * stride * sizeof(double));
}

Clock Workspace::clock(int row) const {
    return {static_cast<const double*>(clock_.get()) + static_cast<Index>(row) * pass.clock_stride};
}

Clock Workspace::clock_at(double time) {
    const std::span row = std::span(rows_).last(static_cast<std::size_t>(pass.clock_stride));
    row[Clock::time_slot] = time;
    row[Clock::step_slot] = 1;
    scalars_.evaluate(time, row.subspan(Clock::first_scalar));
    device.copy(static_cast<double*>(clock_.get()) + (row.data() - rows_.data()), row.data(), row.size_bytes());
    return clock(most_steps);
}

void Workspace::fill(int recipe, const Store& target, const Box& box, Clock clock, bool doubles) {
    Fill arguments{pass, target, recipe, doubles || equations.model.doubles};
    arguments.pass.clock = clock;
    device.launch(fill_kernel_, &arguments, box);
}

void Workspace::fill_array(std::size_t number, Clock clock) {
    const Recipes::Stored& stored = equations.recipes.arrays()[number];
    fill(stored.recipe, arrays_[number].store, layout.padded(stored.shape), clock, stored.doubles);
}

void Workspace::refill(Recipes::Refresh which, Clock clock) {
    for (std::size_t number = 0; number < arrays_.size(); ++number)
        if (equations.recipes.arrays()[number].refresh == which) fill_array(number, clock);
}

void Workspace::fill_all(Clock clock) {
    for (std::size_t number = 0; number < arrays_.size(); ++number) fill_array(number, clock);
}

void Workspace::point_at_states() {
    pass.from = state_tables_[present_];
    pass.to = state_tables_[1 - present_];
}

void Workspace::clear_state() {
    for (const std::vector<OwnedStore>& copy : states_)
        for (const OwnedStore& species : copy)
            operations.set(species.store, layout.padded(layout.full_shape()), std::nan(""));
}

void Workspace::flip() {
    present_ = 1 - present_;
    point_at_states();
    operations.wrap(pass.from, pass.species, layout.domain, layout.halo, layout.full_shape());
}

void Workspace::react(const Pass& arguments) {
    device.launch(react_kernel_, &arguments, layout.domain.box());
    flip();
}

void Workspace::download(int species, const Box& box, std::vector<char>& values) {
    const std::size_t value_bytes = equations.model.value_bytes();
    values.resize(static_cast<std::size_t>(box.count()) * value_bytes);
    if (device.is_gpu() && staging_bytes_ < values.size()) staging_ = device.allocate(staging_bytes_ = values.size());
    void* packed = device.is_gpu() ? staging_.get() : values.data();
    operations.copy(state(species), {.array = packed_array(packed, box, value_bytes)}, box);
    if (device.is_gpu()) device.copy(values.data(), packed, values.size());
}

void Workspace::reserve_tallies(int slots) {
    if (static_cast<std::size_t>(slots) <= tally_slots_) return;
    tally_slots_ = static_cast<std::size_t>(slots);
    tallies_ = device.allocate(tally_slots_ * pass.species * term_count * sizeof(double));
    pass.tallies = static_cast<double*>(tallies_.get());
}

std::vector<double> Workspace::tallies() {
    std::vector<double> sums(static_cast<std::size_t>(pass.species) * term_count);
    const std::vector<double> all = device.download<double>(pass.tallies, tally_slots_ * sums.size());
    for (std::size_t slot = 0; slot < tally_slots_; ++slot)
        for (std::size_t n = 0; n < sums.size(); ++n) sums[n] += all[slot * sums.size() + n];
    return sums;
}

Failure Workspace::failure() {
    Failure failure{};
    device.copy(&failure, pass.failure, sizeof failure);
    return failure;
}

} // namespace sim
