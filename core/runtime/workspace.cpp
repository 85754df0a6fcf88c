#include "core/runtime/workspace.hpp"

#include "core/runtime/pace.hpp"

#include <algorithm>
#include <cmath>

namespace sim {

Workspace::Workspace(const Equations& of, Device& on, const Layout& laid_out, bool on_textures)
    : equations(of), device(on), layout(laid_out), operations(on, of.model.doubles), textured(on_textures),
      program_(on.compile(of.model_code(on.is_gpu(), on_textures))), fill_kernel_(program_->kernel("sim_fill")),
      react_kernel_(program_->kernel("sim_react")),
      scalars_(of.model.graph, of.recipes.scalars(),
               [&of](const formula::Node& leaf) { return of.model.metrics->value_at(leaf, {0, 0, 0}); }) {
    const Model& model = equations.model;
    pass.domain = layout.domain;
    pass.species = static_cast<int>(model.species.size());
    pass.advective = model.advective;
    pass.relative_tolerance = model.relative_tolerance;
    pass.absolute_tolerance = model.absolute_tolerance;
    std::ranges::copy(model.advection.keys, pass.advection_keys);
    std::ranges::copy(model.diffusion.keys, pass.diffusion_keys);
    std::ranges::copy(model.reaction.keys, pass.reaction_keys);

    pass.longest_substep = equations.adaptive() ? pace_of_rates(model) : infinity;
    row_length_ = Clock::first_scalar + static_cast<int>(equations.recipes.scalars().size());
    pass.local_offset = equations.staggered() ? row_length_ : 0;
    pass.clock_stride = row_length_ + pass.local_offset;
    rows_.resize(static_cast<std::size_t>(pass.clock_stride) * (most_steps + 1));
    clock_ = device.allocate(rows_.size() * sizeof(double));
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

void Workspace::write_row(double* row, double time, double step, double middle) {
    row[Clock::time_slot] = time;
    row[Clock::step_slot] = step;
    scalars_.evaluate(middle, {row + Clock::first_scalar, row + row_length_});
}

void Workspace::set_clock(const Window& window, long long first, int count) {
    const auto time_at = [&](double steps) { return window.start + steps * window.step; };
    for (int n = 0; n < count; ++n) {
        double* row = rows_.data() + Index{n} * pass.clock_stride;
        const auto number = static_cast<double>(first + n);
        write_row(row, time_at(number), window.step, time_at(number + 0.5));
        row[Clock::blend_slot] = (number + 0.5) / static_cast<double>(window.steps);
        if (pass.local_offset == 0) continue;
        const double share = first + n == window.last_step ? 0.5 : 1;
        write_row(row + pass.local_offset, time_at(number + 0.5), share * window.step,
                  time_at(number + 0.5 + share / 2));
    }
    device.upload_to(clock_.get(), rows_.data(), Index{count} * pass.clock_stride * sizeof(double));
}

Clock Workspace::clock(int row) const {
    const double* values = static_cast<const double*>(clock_.get()) + static_cast<Index>(row) * pass.clock_stride;
    return {values, values};
}

Clock Workspace::clock_over(double time, double step, double middle) {
    const Index offset = Index{most_steps} * pass.clock_stride;
    write_row(rows_.data() + offset, time, step, middle);
    device.upload_to(static_cast<double*>(clock_.get()) + offset, rows_.data() + offset, row_length_ * sizeof(double));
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
}

void Workspace::wrap_state(Cell depth) const {
    operations.wrap(pass.from, pass.species, layout.domain, depth, layout.full_shape());
}

void Workspace::react(Pass arguments) {
    if (!textured) arguments.to = arguments.from;
    device.launch(react_kernel_, &arguments, layout.domain.box());
    if (textured) flip();
}

void Workspace::pack(int species, const Box& box, void* values) const {
    operations.copy(state(species), {.array = packed_array(values, box, equations.model.value_bytes())}, box);
}

void Workspace::reserve_tallies(int slots) {
    if (static_cast<std::size_t>(slots) <= tally_slots_) return;
    tally_slots_ = static_cast<std::size_t>(slots);
    clear_books();
}

void Workspace::clear_books() {
    const std::size_t bytes = tally_slots_ * pass.species * term_count * sizeof(double);
    tallies_ = device.allocate(bytes);
    pass.tallies = static_cast<double*>(tallies_.get());
    failure_ = device.allocate(sizeof(Failure));
    pass.failure = static_cast<Failure*>(failure_.get());
}

std::vector<double> Workspace::tallies() const {
    return operations.column_sums(pass.tallies, pass.species * term_count, static_cast<int>(tally_slots_));
}

Failure Workspace::failure() {
    Failure failure{};
    device.download_to(&failure, pass.failure, sizeof failure);
    return failure;
}

} // namespace sim
