// What a module's macro hands to the core when the program starts.
#pragma once

#include <sim/module/plugin.hpp>
#include <sim/module/point.hpp>

#include <limits>
#include <span>
#include <string_view>

namespace sim {

struct Box;
struct KernelStep;

/// One piece of work over a box of cells, for either device. Its arguments are one plain struct.
struct Kernel {
    void (*cpu)(const void* arguments, const Box& box, int slot) = nullptr;
    const void* gpu = nullptr;
    Runtime runtime{};       ///< that knows `gpu`; none stands for the core's
    int cells_in_a_call = 1; ///< more where each point of the box stands for a line
};

enum class ModuleKind : int { advection, diffusion, reaction };

/// What a kernel module can work with. A run that needs more is refused.
struct Supports {
    int dimensions = 3;
    bool land = false;
    bool periodic = false;
    bool uneven_cells = false;          ///< stretched axes, the sphere and a medium that varies
    bool variable_coefficients = false; ///< in space
    bool single_precision = true, double_precision = true;
    bool conditions = false;  ///< on the boundary, beside open sides and walls
    bool cross_terms = false; ///< of the dispersion tensor
    bool cpu = false;
    bool deposition_by_species = false; ///< a velocity of deposition that may grow with a species from step to step
    /// A grid that is cut among MPI ranks. It then launches over `domain.box()`, and reaches neighbours only through
    /// `KernelStep::diffuse`. One with `solves_z_alone` gets such a grid only where that holds, with whole columns.
    bool ranks = false;

    /// But for `ranks`.
    static constexpr Supports everything() { return {3, true, true, true, true, true, true, true, true, true, true}; }
};

/// What the core lends a kernel module.
struct Needs {
    static constexpr int most_arrays = 6;

    bool texture = true;                  ///< a copy of the state in a texture
    std::size_t scratch = sizeof(double); ///< bytes for each cell
    int arrays = 0;                       ///< with a value in each cell
};

struct Module {
    ModuleKind kind = ModuleKind::advection;
    const char* name = "";
    const char* summary = "";
    std::span<const Key> keys;
    Runtime runtime; ///< of its kernels; none where it was built without CUDA

    int radius = 0;
    double stability = 1; ///< the module's longest step, as a share of what first-order fluxes allow
    bool keeps_bounds = false;
    double (*at_face)(const Stencil<double>& c, double number, const double* keys) = nullptr; ///< for its test
    Kernel kernels[2][3]; ///< of a point module: [in double precision][Reading]

    void (*launch[2])(const KernelStep&) = {}; ///< of a kernel module: [in double precision]
    Supports supports;
    Needs needs;
    int order_in_time = 1;
    double most_explicit_steps = std::numeric_limits<double>::infinity(); ///< that one of its steps can span
    bool (*solves_z_alone)(const double* keys) = nullptr;                 ///< and so takes the other axes explicitly
    bool is_kernel_module() const { return launch[0] != nullptr; }

    /// What a run links or compiles into its own kernels: LTO IR for transport, and the file's text for reactions.
    std::string_view code;
    std::span<const char* const> species; ///< those that a reaction module changes; empty for all
    const char* units = nullptr;          ///< of those species, as the defaults of its keys assume them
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
    if constexpr (requires { Type::stability; }) entry.stability = Type::stability;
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
