// What the macros of advection and diffusion modules share. A module's file is compiled twice: to an object with the
// stage's CPU loop and GPU kernels, and, with SIM_LINK_TIME_CODE, to the LTO IR that `fused` links at run time.
#pragma once

#include <sim/module/point.hpp>

namespace sim::detail {

template <class Type>
constexpr bool limits_its_step = requires(const Stencil<double>& c, const Named<double>& named) {
    Type::stability_at(c, named);
} || requires(const Stencil<double>& c, const Named<double>& named, Keys<double> key) {
    Type::stability_at(c, named, key);
};

template <class Real> SIM_POINT Real first_order_advection(const Stencil<Real>& c, Real /*courant*/) { return c[0]; }
template <class Real> SIM_POINT Real first_order_diffusion(const Stencil<Real>& c, Real exchanged) {
    return exchanged * (c[0] - c[1]);
}

} // namespace sim::detail

// Returns what a function gives for some arguments, followed by the module's keys if it takes those.
#define SIM_RETURN_WITH_KEYS(function, ...)                                                                            \
    if constexpr (requires { function(__VA_ARGS__); })                                                                 \
        return function(__VA_ARGS__);                                                                                  \
    else                                                                                                               \
        return function(__VA_ARGS__, sim::Keys<Real>{keys})

// Wraps a module's `function` in the forms that the stages call. See `Module::is_coupled`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define SIM_TRANSPORT_METHOD(Method, kind, Type, function)                                                             \
    namespace {                                                                                                        \
    struct Method {                                                                                                    \
        [[maybe_unused]] static constexpr int radius = Type::radius, named = sim::named_by<Type>();                    \
        template <class Own = Type> SIM_POINT static constexpr double stability() {                                    \
            return sim::declared_stability<Own>();                                                                     \
        }                                                                                                              \
        static constexpr bool is_coupled = named > 0 || sim::detail::limits_its_step<Type>;                            \
        template <class Real, class Own = Type>                                                                        \
        SIM_POINT static Real own_flux(const sim::Stencil<Real>& c, Real number,                                       \
                                       [[maybe_unused]] const sim::Named<Real>& others,                                \
                                       [[maybe_unused]] const double* keys) {                                          \
            if constexpr (named > 0) {                                                                                 \
                SIM_RETURN_WITH_KEYS(Own::function, c, number, others);                                                \
            } else {                                                                                                   \
                SIM_RETURN_WITH_KEYS(Own::function, c, number);                                                        \
            }                                                                                                          \
        }                                                                                                              \
        template <class Real, class Own = Type>                                                                        \
        SIM_POINT static Real at_face(const sim::Stencil<Real>& c, Real number, [[maybe_unused]] const double* keys) { \
            if constexpr (is_coupled) {                                                                                \
                return sim::detail::first_order_##kind(c, number);                                                     \
            } else {                                                                                                   \
                SIM_RETURN_WITH_KEYS(Own::function, c, number);                                                        \
            }                                                                                                          \
        }                                                                                                              \
        template <class Real, class Own = Type>                                                                        \
        SIM_POINT static Real stability_at([[maybe_unused]] const sim::Stencil<Real>& c,                               \
                                           [[maybe_unused]] const sim::Named<Real>& others,                            \
                                           [[maybe_unused]] const double* keys) {                                      \
            if constexpr (sim::detail::limits_its_step<Own>) {                                                         \
                SIM_RETURN_WITH_KEYS(Own::stability_at, c, others);                                                    \
            } else {                                                                                                   \
                return static_cast<Real>(stability<Own>());                                                            \
            }                                                                                                          \
        }                                                                                                              \
    };                                                                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

#ifdef SIM_LINK_TIME_CODE

#define SIM_TRANSPORT_EXPORT(symbol, Method, Real)                                                                     \
    extern "C" __device__ Real symbol(const sim::Stencil<Real>& c, Real number, const double* keys) {                  \
        return Method::at_face(c, number, keys);                                                                       \
    }

#define SIM_TRANSPORT_MODULE(kind, name, Type, function, Rows, kernel, summary)                                        \
    SIM_TRANSPORT_METHOD(sim_##kind##_##name, kind, Type, function)                                                    \
    SIM_TRANSPORT_EXPORT(sim_##kind##_##name##_f32, sim_##kind##_##name, float)                                        \
    SIM_TRANSPORT_EXPORT(sim_##kind##_##name##_f64, sim_##kind##_##name, double)                                       \
    static_assert(sim_##kind##_##name::radius >= 1 && sim_##kind##_##name::radius <= sim::max_radius)

#else

#include "core/scheme/boundary_conditions/own_flux.hpp"

#include <sim/module/kernel.hpp>

namespace sim::detail {

template <class Method, class Real, ModuleKind Kind> void apply_own_flux(Device& device, const OwnFluxPass& own) {
    OwnFlux<Method, Real, Kind == ModuleKind::advection> work{{}, own.axis, {own.faces[0], own.faces[1]}};
    std::ranges::copy(own.named, work.faces.named);
    launch_booking(device, own.pass.domain.box(), own.pass, own.species, work);
}

template <class Method, class Real, ModuleKind Kind> struct Stiffness {
    KernelStep step;
    ModuleFaces<Method, Real, Kind == ModuleKind::advection> faces;

    SIM_POINT double operator()(Cell at) const { return faces.stiffness(step.pass, step.species, at); }
};

template <class Method, class Real, ModuleKind Kind> double stability_of_coupled(const KernelStep& step) {
    Stiffness<Method, Real, Kind> stiffness{step, {}};
    std::ranges::copy(step.named, stiffness.faces.named);
    step.share_state();
    for (int n = 0; n < Method::named; ++n) step.share_named(n);
    return 1 / point::max(step.largest(stiffness), 1e-30);
}

/// Gives the module's own flux where all the species are alike.
template <class Method> double flux_among_twins(const Stencil<double>& c, double number, const double* keys) {
    Named<double> twins{{}, -1};
    std::ranges::fill(twins.stencils, c);
    return Method::own_flux(c, number, twins, keys);
}

template <class Method, ModuleKind Kind> void describe_own_flux(Module& entry) noexcept {
    entry.at_face = &flux_among_twins<Method>;
    entry.apply_own_flux[0] = &apply_own_flux<Method, float, Kind>;
    entry.apply_own_flux[1] = &apply_own_flux<Method, double, Kind>;
    if constexpr (Method::is_coupled) {
        entry.stability_now[0] = &stability_of_coupled<Method, float, Kind>;
        entry.stability_now[1] = &stability_of_coupled<Method, double, Kind>;
    }
}

} // namespace sim::detail

#ifdef __CUDACC__
#include "core/kernels/gpu/stage_kernels.cuh"
#define SIM_GPU_KERNEL(kernel, ...) reinterpret_cast<const void*>(&sim::gpu::kernel<__VA_ARGS__>), SIM_RUNTIME
#define SIM_TRANSPORT_CODE(symbol) SIM_EMBED(symbol, SIM_MODULE_IR)
#else
#define SIM_GPU_KERNEL(kernel, ...) nullptr
#define SIM_TRANSPORT_CODE(symbol)                                                                                     \
    static std::string_view symbol() noexcept { return {}; }
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define SIM_TRANSPORT_KERNELS(row, Rows, kernel, Method, Real)                                                         \
    (row)[0] = {&sim::cpu::run_vectorised<sim::cpu::Rows<Method, Real>>,                                               \
                SIM_GPU_KERNEL(kernel, Method, Real, sim::Reading::linear)};                                           \
    (row)[1] = {nullptr, SIM_GPU_KERNEL(kernel, Method, Real, sim::Reading::texture)};                                 \
    (row)[2] = {nullptr, SIM_GPU_KERNEL(kernel, Method, Real, sim::Reading::tile)}
// NOLINTEND(bugprone-macro-parentheses)

#define SIM_TRANSPORT_MODULE(kind, name, Type, function, Rows, kernel, summary)                                        \
    SIM_TRANSPORT_METHOD(sim_##kind##_##name, kind, Type, function)                                                    \
    SIM_TRANSPORT_CODE(sim_##kind##_##name##_code)                                                                     \
    static bool sim_##kind##_##name##_register() noexcept {                                                            \
        sim::Module entry = sim::describe_module<Type>(sim::ModuleKind::kind, #name, summary);                         \
        SIM_TRANSPORT_KERNELS(entry.kernels[0], Rows, kernel, sim_##kind##_##name, float);                             \
        SIM_TRANSPORT_KERNELS(entry.kernels[1], Rows, kernel, sim_##kind##_##name, double);                            \
        sim::detail::describe_own_flux<sim_##kind##_##name, sim::ModuleKind::kind>(entry);                             \
        entry.runtime = SIM_RUNTIME;                                                                                   \
        entry.code = sim_##kind##_##name##_code();                                                                     \
        return sim::register_module(entry);                                                                            \
    }                                                                                                                  \
    [[maybe_unused]] static const bool sim_##kind##_##name##_registered = sim_##kind##_##name##_register()

#endif
