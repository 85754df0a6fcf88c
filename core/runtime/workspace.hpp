// What a run keeps on its device: the state, the coefficients, the clock and the tallies of the budget.
#pragma once

#include "core/formula/evaluator.hpp"
#include "core/runtime/equations.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operations.hpp"

namespace sim {

class Workspace {
public:
    /// The most steps whose rows the clock holds at once. One more row serves for work between steps.
    static constexpr int most_steps = 240;

    Workspace(const Equations& of, Device& on, const Layout& laid_out, bool on_textures);

    const Equations& equations;
    Device& device;
    const Layout layout;
    const Operations operations;
    const bool textured;
    /// The arguments of a kernel that goes from the present state to the next.
    Pass pass{};
    /// The host's copy of `pass.transport`; `publish_transport` sends it over.
    std::vector<Transport> transport;

    /// Uploads a table that lives as long as the workspace.
    template <class Value> Value* keep(const std::vector<Value>& values) {
        return static_cast<Value*>(kept_.emplace_back(device.upload(values)).get());
    }
    void publish_transport() { pass.transport = keep(transport); }
    Geometry geometry() const { return {pass.domain, pass.volume, pass.inverse_volume, pass.inputs.mask}; }
    const Store& array(int number) const { return arrays_[number].store; }

    /// Writes the rows of `count` steps. `blend(time)` says how far a time is through the flow's window.
    void set_clock(double start, double step, long long first, int count, const std::function<double(double)>& blend);
    Clock clock(int row) const;
    /// The row for work at one moment. As a step it has length 1, so a rate is an amount.
    Clock clock_at(double time);

    /// Evaluates a recipe into a store, in the run's precision unless `doubles`.
    void fill(int recipe, const Store& target, const Box& box, Clock clock, bool doubles = false);
    void refill(Recipes::Refresh which, Clock clock);
    /// Fills every array, in the order in which they read one another.
    void fill_all(Clock clock);

    const Store& state(int species) const { return states_[present_][species].store; }
    const Store& next_state(int species) const { return states_[1 - present_][species].store; }
    /// Sets both copies of the state to NaN, which is what halos outside the grid keep.
    void clear_state();
    /// Makes the next state the present one, and fills its periodic halos.
    void flip();
    /// Runs the local stage over the whole grid.
    void react(const Pass& arguments);
    /// Copies a box of a species to the host, packed, in the run's precision.
    void download(int species, const Box& box, std::vector<char>& values);

    void reserve_tallies(int slots);
    /// By species and term, in units of the reference volume.
    std::vector<double> tallies();
    Failure failure();

private:
    void fill_array(std::size_t number, Clock clock);
    void point_at_states();
    Product product_of(const ProductArrays& arrays) const;
    void describe_grid();
    void describe_transport();

    std::unique_ptr<Program> program_;
    Kernel fill_kernel_, react_kernel_;
    std::vector<Memory> kept_;
    std::vector<OwnedStore> arrays_;
    std::array<std::vector<OwnedStore>, 2> states_;
    std::array<const Store*, 2> state_tables_{};
    std::size_t present_ = 0;
    formula::Evaluator scalars_;
    std::vector<double> rows_;
    Memory clock_, tallies_, failure_, staging_;
    std::size_t tally_slots_ = 0, staging_bytes_ = 0;
};

} // namespace sim
