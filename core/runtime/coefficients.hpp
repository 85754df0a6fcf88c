#pragma once

#include "core/runtime/forcing_stream.hpp"
#include "core/runtime/land.hpp"
#include "core/runtime/state.hpp"
#include "core/runtime/step_clock.hpp"
#include "core/scheme/leaves.hpp"
#include "core/scheme/tensor.hpp"

namespace sim {

/// The arrays of the `CoefficientTable` and the land mask on the device, with the kernel that evaluates formulas.
class Coefficients {
public:
    using Refresh = CoefficientTable::Refresh;

    /// Finds the land. The arrays may read the species, so `set_initial_state` is what first fills them.
    Coefficients(const Discretisation& of, Subdomain& on, const Program* formulas, const State& state,
                 StepClock& timed_by, const ForcingStream& forcing);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    const Discretisation& equations;
    Subdomain& subdomain;
    StepClock& clock;

    const Land& land() const { return land_; }
    /// The cells of `Land::shore`, if some species has a condition against land.
    const std::vector<Cell>& shore() const { return shore_.cells; }
    /// Returns an empty store for the number -1.
    Store array(int number) const { return number < 0 ? Store{} : arrays_[number].store; }
    Product product(const ProductArrays& arrays) const { return {array(arrays.along).array, array(arrays.rest).array}; }
    /// The cells as one species sees them: which are fluid, and how much each holds.
    Geometry geometry(int species) const;
    /// The cross terms of a species' dispersion tensor.
    Tensor tensor(int species) const;
    /// Returns the mass and the range of some values of a species in a box, over all ranks.
    Totals totals(const Store& store, int species, const Box& box) const;
    /// Returns the part of a kernel's arguments that formulas read: the grid, the state, the arrays and the fields.
    Pass arguments() const;

    /// Evaluates an expression into a store, in the run's precision unless `doubles` is set.
    void fill(int expression, const Store& target, const Box& box, Clock when, bool doubles = false) const;
    /// Calls `visit(cell, value)` on the host for an expression that does not change in time.
    void each_value(int expression, const Box& box, const std::function<void(Cell, double)>& visit) const;

    /// Fills every array, in the order in which they read one another.
    void fill_all(Clock when) const;
    /// Fills those of one kind. They read the species from the table `species` if it is given, and else from the state.
    /// With `near`, only the values that the cells of that box need are filled.
    void refill(Refresh which, Clock when, const Store* species = nullptr, std::optional<Box> near = {}) const;
    /// Fills only those of one kind that are among `numbers`, which ascend.
    void refill_among(std::span<const int> numbers, Refresh which, Clock when) const;
    void refill_one(int number, Clock when, std::optional<Box> near = {}) const {
        fill_array(static_cast<std::size_t>(number), when, nullptr, near);
    }
    /// Fills those that depend on the depth of the cells, after that has changed.
    void refill_volumes(Clock when) const;

    // These are for the arrays of doubles that the core keeps up to date itself, such as the depth. They include the
    // halo.
    void fill_kept(int expression, int number, Clock when) const {
        fill(expression, array(number), subdomain.padded(), when, true);
    }
    void copy_kept(int from, int to) const {
        subdomain.operations_on_doubles.copy(array(from), array(to), subdomain.padded());
    }
    void fill_halo_of_kept(int number) const { subdomain.fill_halo_of_doubles(table_ + number); }

    /// Throws InputError if a property of the medium, such as the porosity, is out of range in the fluid.
    void check_medium() const;

private:
    Inputs inputs_with(const ForcingStream& forcing);
    void launch_fill(const Fill& arguments, const Box& box) const;
    void fill_array(std::size_t number, Clock when, const Store* species, std::optional<Box> near = {}) const;
    /// Some or all of the cells of the shore.
    struct Stretch {
        std::vector<Cell> cells;
        CellList on_device;
    };

    /// Returns the part of a list of cells that holds those near a box.
    Box part_near(const Stretch& list, const Box& box) const;

    const State& state_;
    Kernel fill_kernel_; ///< of a GPU
    std::vector<OwnedStore> arrays_;
    const Store* table_ = nullptr; ///< the same, on the device
    Inputs inputs_;
    Land land_;
    std::map<unsigned, Stretch> stretches_; ///< by the `face_bit`s beyond which they have land
    Stretch shore_{};
    std::span<const FillTarget> shore_targets_; ///< on a GPU: the arrays beside land that change with each step
};

} // namespace sim
