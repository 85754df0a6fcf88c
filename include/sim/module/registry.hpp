// The description of a module, which its macro registers with the core when the program or plug-in is loaded.
#pragma once

#include <sim/module/plugin.hpp>
#include <sim/module/point.hpp>

#include <limits>
#include <span>
#include <string_view>

namespace sim {

struct Box;
class Device;
struct KernelStep;
struct OwnFluxPass;

/// A function over a box of cells, with an entry point for each device. Its arguments are one plain struct.
struct Kernel {
    void (*cpu)(const void* arguments, const Box& box, int slot) = nullptr;
    const void* gpu = nullptr;
    Runtime runtime{};       ///< the CUDA runtime with which `gpu` is registered; empty for the core's own
    int cells_in_a_call = 1; ///< more than 1 if each point of the box stands for a line of cells
    int blocks = 0;  ///< if it is set, a GPU launches one row of so many blocks, which share the box among themselves
    int threads = 0; ///< in each of those blocks
    int shared_bytes = 0; ///< the shared memory that each block of a GPU needs at its launch
};

enum class ModuleKind : int { advection, diffusion, reaction };

/// The features that a kernel module supports. A run that needs any other is refused.
struct Supports {
    int dimensions = 3;
    bool land = false;
    bool periodic = false;
    bool uneven_cells = false;          ///< stretched axes, spherical grids and a medium that varies in space
    bool variable_coefficients = false; ///< a diffusivity that varies in space
    bool single_precision = true, double_precision = true;
    bool conditions = false;  ///< boundary conditions other than open sides and walls
    bool cross_terms = false; ///< the off-diagonal terms of the dispersion tensor
    bool cpu = false;
    bool deposition_by_species = false; ///< a deposition velocity that depends on a species, and so may grow
    /// A grid that is decomposed among MPI ranks. The module must then launch over `domain.box()`, and reach neighbours
    /// only through `KernelStep::diffuse` or after `share`. A module that defines `solves_z_alone` gets such a grid
    /// only if that returns true, and each rank then has whole vertical columns.
    bool ranks = false;

    /// Returns every capability except MPI.
    static constexpr Supports everything() { return {3, true, true, true, true, true, true, true, true, true, true}; }
};

/// The memory that the core allocates for a kernel module.
struct Needs {
    static constexpr int most_arrays = 6;

    bool texture = true;                  ///< a copy of the state in a texture
    std::size_t scratch = sizeof(double); ///< bytes for each cell
    int arrays = 0;                       ///< how many work arrays, each with one value for each cell
};

/// Describes one module. A point module gives the flux at a face or the rates in a cell, and the core supplies the
/// loops. A kernel module runs a whole stage itself; see kernel.hpp.
struct Module {
    ModuleKind kind = ModuleKind::advection;
    const char* name = "";
    const char* summary = "";
    std::span<const Key> keys;
    Runtime runtime; ///< the CUDA runtime of its kernels; empty if it was built without CUDA

    int radius = 0;
    double stability = 1; ///< the module's longest step, as a share of what first-order fluxes allow
    bool keeps_bounds = false;
    /// A transport module's function at a face, on the host, for probing and testing the module.
    double (*at_face)(const Stencil<double>& c, double number, const double* keys) = nullptr;
    Kernel kernels[2][3]; ///< a point module's kernels, by [single, double precision][Reading]
    /// Puts a point module's own flux on the boundaries, in single and in double precision.
    void (*apply_own_flux[2])(Device&, const OwnFluxPass&) = {};

    void (*launch[2])(const KernelStep&) = {};          ///< a kernel module's entry, in single and in double precision
    double (*stability_now[2])(const KernelStep&) = {}; ///< its `stability` for the present state, if that varies
    Supports supports;
    Needs needs;
    int order_in_time = 1;
    /// The longest step that the module can take, as a multiple of the longest explicit step.
    double most_explicit_steps = std::numeric_limits<double>::infinity();
    /// Whether, with these keys, the module is implicit along z only, and explicit along the other axes.
    bool (*solves_z_alone)(const double* keys) = nullptr;
    bool is_kernel_module() const { return launch[0] != nullptr; }
    /// Whether it is a point module that reads other species or has a limit of its own. Its `kernels` are
    /// then of first order, and `apply_own_flux` puts its own flux on every face.
    bool is_coupled() const { return !is_kernel_module() && stability_now[0] != nullptr; }

    /// The code that a run builds into its own kernels: LTO IR for a transport module, and source text for a reaction
    /// module.
    std::string_view code;
    std::span<const char* const> species; ///< those that a transport module reads, or that a reaction module changes
    const char* units = nullptr;          ///< the units of those species that the defaults of its keys assume
    bool formulas_only = false;           ///< a reaction module that changes only the species that have a `rate`
};

/// Adds a module to the program's list or to its plug-in's, and returns true.
bool register_module(const Module& module) noexcept;

template <class Type> Module describe_module(ModuleKind kind, const char* name, const char* summary) noexcept {
    Module entry;
    entry.kind = kind;
    entry.name = name;
    entry.summary = summary;
    if constexpr (requires { Type::keys; }) {
        static_assert(std::size(Type::keys) <= max_keys, "a module has at most sim::max_keys keys");
        entry.keys = Type::keys;
    }
    if constexpr (requires { Type::radius; }) entry.radius = Type::radius;
    entry.stability = declared_stability<Type>();
    if constexpr (requires { Type::keeps_bounds; }) entry.keeps_bounds = Type::keeps_bounds;
    if constexpr (requires { Type::formulas_only; }) entry.formulas_only = Type::formulas_only;
    if constexpr (requires { Type::species; }) entry.species = Type::species;
    if constexpr (requires { Type::units; }) entry.units = Type::units;
    if constexpr (requires { Type::needs; }) {
        static_assert(Type::needs.arrays <= Needs::most_arrays);
        entry.needs = Type::needs;
    }
    if constexpr (requires { Type::order_in_time; }) entry.order_in_time = Type::order_in_time;
    if constexpr (requires { Type::most_explicit_steps; }) entry.most_explicit_steps = Type::most_explicit_steps;
    if constexpr (requires { Type::solves_z_alone; }) entry.solves_z_alone = &Type::solves_z_alone;
    return entry;
}

} // namespace sim

// Defines `symbol()`, which returns the bytes of a file as they were at build time, followed by a NUL.
#define SIM_EMBED(symbol, path)                                                                                        \
    SIM_EMBED_BYTES(symbol, path)                                                                                      \
    extern "C" __attribute__((visibility("hidden"))) const char symbol##_begin[], symbol##_end[];                      \
    static std::string_view symbol() noexcept {                                                                        \
        return {symbol##_begin, static_cast<std::size_t>(&symbol##_end[0] - &symbol##_begin[0])};                      \
    }

#ifdef __CUDA_ARCH__
#define SIM_EMBED_BYTES(symbol, path)
#else
#define SIM_EMBED_BYTES(symbol, path)                                                                                  \
    asm(".pushsection .rodata\n.balign 16\n" #symbol "_begin:\n.incbin \"" path "\"\n" #symbol                         \
        "_end:\n.byte 0\n.popsection");
#endif
