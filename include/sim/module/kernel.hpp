// The interface for kernel modules. Such a module implements a whole advection or diffusion stage, for one species at a
// time:
//
//     struct Mine {
//         static constexpr sim::Supports supports{.dimensions = 2, .cpu = true};
//         template <class Real> static void launch(const sim::KernelStep& step);
//     };
//     SIM_DIFFUSION_KERNEL_MODULE(mine, Mine, "what it is good for");
//
// The module calls `step.launch(box, functor)`, which runs as a kernel on the GPU and as a threaded loop on the CPU. A
// module for the GPU alone may launch its own `__global__` function instead. See docs/modules.md.
#pragma once

#include "core/device/launch.hpp"

#include <sim/module/registry.hpp>

struct CUstream_st;

namespace sim {

/// Describes a step of the core's explicit diffusion, including all boundary conditions and the dispersion tensor. Such
/// a step adds nothing to the mass budget and applies no limiter.
struct ExplicitStep {
    double share = 1; ///< its length, as a share of the run's step
    int axes = 3;     ///< how many axes diffuse, counted from the first
    /// Where this step lies in the run's step, from 1 at its start to -1 at its end. It shifts Dirichlet values to
    /// reduce the splitting error, and matters only to a module with `order_in_time = 2`.
    double lead = 0;
};

/// The core implements this interface, to which the host functions of `KernelStep` forward.
class KernelServices {
public:
    virtual ~KernelServices() = default;
    virtual Device& device() const = 0;
    virtual void copy(const Store& from, const Store& to) const = 0;
    virtual void share(int first_array, int count) const = 0;
    virtual void share_species(int species) const = 0;
    virtual void diffuse(const KernelStep& step, int from, int to, const ExplicitStep& how) const = 0;
    virtual void diffuse_state(const KernelStep& step, const ExplicitStep& how) const = 0;
    virtual void book(const KernelStep& step, const Store& values, unsigned axes) const = 0;
};

namespace detail {

template <class Value> struct Largest {
    struct Result {
        double value = -infinity;
        SIM_POINT void merge(const Result& other) { value = other.value > value ? other.value : value; }
    };
    Value of;
    Geometry cells;

    SIM_POINT void operator()(Result& result, Cell at) const {
        if (cells.is_fluid(at)) result.merge({static_cast<double>(of(at))});
    }
};

} // namespace detail

/// Everything that a module needs for one step of one species. Pass it to a kernel by value.
struct KernelStep {
    Domain domain;
    unsigned long long texture; ///< a cudaTextureObject_t of exactly the grid's cells: clamped, with NaN on land
    void* scratch;              ///< `Needs::scratch` bytes for each cell
    CUstream_st* stream;        ///< launch on this stream; never wait or allocate, or a CUDA graph cannot record it
    double keys[max_keys];
    double seconds;          ///< the length of the step
    double explicit_seconds; ///< the longest step that explicit diffusion could take
    Store state, result;
    Store arrays[Needs::most_arrays]; ///< work arrays in the run's precision; see `Needs::arrays`

    Pass pass;
    int species;
    int named[max_named]; ///< the numbers of the module's `species` in this run
    Transport transport;
    const KernelServices* services;

    // These functions are for use inside kernels.

    SIM_POINT Cell clamped(Cell at) const {
        const auto inside = [&](int axis) { return point::max(0, point::min(at[axis], domain.cells[axis] - 1)); };
        return {inside(0), inside(1), inside(2)};
    }

    template <class Real> SIM_POINT Real read(Cell at) const { return state.read<Real>(clamped(at)); }

    /// Reads the n-th of the module's `species`, as it was before the stage.
    template <class Real> SIM_POINT Real read_named(int n, Cell at) const {
        return pass.from[named[n]].read<Real>(clamped(at));
    }

    /// Whether this step is for the n-th of the module's `species`.
    SIM_POINT bool is_for(int n) const { return species == named[n]; }

    /// Whether advection must keep a uniform field uniform where the flow converges, rather than keep its mass.
    SIM_POINT bool is_advective() const { return pass.advective; }

    /// Writes a cell's result. The module must write every cell, including land.
    template <class Real> SIM_POINT void write(Cell at, Real value) const { result.write<Real>(at, value); }

    SIM_POINT Geometry geometry() const {
        return {domain, transport.volume, transport.inverse_volume, pass.inputs.mask};
    }

    /// Returns the volume that a cell's lower face exchanges in the step: dt × diffusivity × area / distance.
    template <class Real> SIM_POINT Real exchanged(int axis, Cell at) const {
        return static_cast<Real>(pass.clock.step()) * transport.conductance[axis].load<Real>(at);
    }

    /// Returns `exchanged` divided by the cell's volume, which is D dt / dx² on a uniform grid.
    template <class Real> SIM_POINT Real diffusion_number(int axis, Cell at) const {
        return exchanged<Real>(axis, at) * transport.inverse_volume.load<Real>(at);
    }

    /// Returns the diffusive exchange per second through the lower (0) or upper (1) face of a fluid cell. The face must
    /// be on a side of the grid or against land.
    template <class Real> SIM_POINT Exchange<double> boundary(Cell at, int axis, int end) const {
        return CellBoundary<Real>(pass, species, transport, at).exchange(axis, end);
    }

    /// Returns the volume that flows through a cell's lower face in the step.
    template <class Real> SIM_POINT Real moved(int axis, Cell at) const {
        if (transport.flow.start[axis].origin == nullptr) return 0;
        return moved_volume(transport.flow, axis, at, static_cast<Real>(pass.clock.blend()));
    }

    /// Returns the mass that the flow carries through a side of the grid into a cell of value `c`.
    template <class Real> SIM_POINT Real carried_in(Cell at, int axis, int end, Real c) const {
        return entering_mass<Carrier::advection>(pass, transport, pass.clock, axis, end, at, c);
    }

    // These functions are for use on the host.

    /// Calls `work(cell)` for each cell of a box. If each call processes a whole line of cells, give its length as
    /// `cells_in_a_call`, so that the work is divided well among threads.
    template <class Work> void launch(const Box& box, const Work& work, int cells_in_a_call = 1) const {
        sim::launch(services->device(), box, work, cells_in_a_call);
    }

    /// Calls `work(pass, species, cell, entries)` for each cell of the grid, and adds the entries to the budget.
    template <class Work> void launch_booking(const Work& work) const {
        sim::launch_booking(services->device(), domain.box(), pass, species, work);
    }

    /// Returns the largest of `value(cell)` over the fluid. It waits for the device, so it is only for `stability_now`.
    template <class Value> double largest(const Value& value) const {
        return reduce(services->device(), domain.box(), detail::Largest<Value>{value, geometry()}).value;
    }

    void copy(const Store& from, const Store& to) const { services->copy(from, to); }

    /// Fills the cells just outside `domain.box()`, beyond periodic sides and on other ranks, in some work arrays.
    void share(int first_array, int count = 1) const { services->share(first_array, count); }
    /// The same for `state`, unless that is a texture, and for the n-th of the module's `species`.
    void share_state() const { services->share_species(species); }
    void share_named(int n) const { services->share_species(named[n]); }

    /// Takes an explicit diffusion step from `arrays[from]` to `arrays[to]`.
    void diffuse(int from, int to, const ExplicitStep& how) const { services->diffuse(*this, from, to, how); }
    /// Takes such a step from `state` to `result`.
    void diffuse(const ExplicitStep& how) const { services->diffuse_state(*this, how); }

    /// Adds to the budget what the boundaries exchange in the whole step, given the concentrations in `arrays[array]`.
    /// `axes` has a bit for each axis to include.
    void book(int array, unsigned axes = 7) const { book(arrays[array], axes); }
    /// The same for the concentrations in `state` or `result`.
    void book(const Store& values, unsigned axes = 7) const { services->book(*this, values, axes); }
};

template <class Type> void describe_kernel_module(Module& entry) noexcept {
    entry.species = entry.species.first(named_by<Type>());
    entry.supports = Type::supports;
    entry.launch[0] = &Type::template launch<float>;
    entry.launch[1] = &Type::template launch<double>;
    if constexpr (requires(const KernelStep& step) { Type::template stability_now<double>(step); }) {
        entry.stability_now[0] = &Type::template stability_now<float>;
        entry.stability_now[1] = &Type::template stability_now<double>;
    }
}

} // namespace sim

#define SIM_KERNEL_MODULE(kind, name, Type, summary)                                                                   \
    static bool sim_##kind##_##name##_register() noexcept {                                                            \
        sim::Module entry = sim::describe_module<Type>(sim::ModuleKind::kind, #name, summary);                         \
        entry.runtime = SIM_RUNTIME;                                                                                   \
        sim::describe_kernel_module<Type>(entry);                                                                      \
        return sim::register_module(entry);                                                                            \
    }                                                                                                                  \
    [[maybe_unused]] static const bool sim_##kind##_##name##_registered = sim_##kind##_##name##_register()

#define SIM_ADVECTION_KERNEL_MODULE(name, Type, summary) SIM_KERNEL_MODULE(advection, name, Type, summary)
#define SIM_DIFFUSION_KERNEL_MODULE(name, Type, summary) SIM_KERNEL_MODULE(diffusion, name, Type, summary)
