// What the macros of advection and diffusion modules share. A module's file is compiled twice: to an object with the
// stage's CPU loop and GPU kernels, and, with SIM_LINK_TIME_CODE, to the LTO IR that `fused` links at run time.
#pragma once

#include <sim/module/point.hpp>

// Wraps a module's `function` in the form that the stages call, with or without its keys.
#define SIM_TRANSPORT_METHOD(Method, Type, function)                                                                   \
    namespace {                                                                                                        \
    struct Method {                                                                                                    \
        static constexpr int radius = Type::radius;                                                                    \
        template <class Real>                                                                                          \
        SIM_POINT static Real at_face(const sim::Stencil<Real>& c, Real number, [[maybe_unused]] const double* keys) { \
            if constexpr (requires { Type::function(c, number); })                                                     \
                return Type::function(c, number);                                                                      \
            else                                                                                                       \
                return Type::function(c, number, sim::Keys<Real>{keys});                                               \
        }                                                                                                              \
    };                                                                                                                 \
    }

#ifdef SIM_LINK_TIME_CODE

#define SIM_TRANSPORT_EXPORT(symbol, Method, Real)                                                                     \
    extern "C" __device__ Real symbol(const sim::Stencil<Real>& c, Real number, const double* keys) {                  \
        return Method::at_face(c, number, keys);                                                                       \
    }

#define SIM_TRANSPORT_MODULE(kind, name, Type, function, Rows, kernel, summary)                                        \
    SIM_TRANSPORT_METHOD(sim_##kind##_##name, Type, function)                                                          \
    SIM_TRANSPORT_EXPORT(sim_##kind##_##name##_f32, sim_##kind##_##name, float)                                        \
    SIM_TRANSPORT_EXPORT(sim_##kind##_##name##_f64, sim_##kind##_##name, double)                                       \
    static_assert(sim_##kind##_##name::radius >= 1 && sim_##kind##_##name::radius <= sim::max_radius)

#else

#include "core/device/launch.hpp"
#include "core/scheme/boundary_conditions/own_flux.hpp"

#include <sim/module/registry.hpp>

namespace sim::detail {

template <class Method, class Real, ModuleKind Kind> void apply_own_flux(Device& device, const OwnFluxPass& own) {
    launch_booking(device, own.pass.domain.box(), own.pass, own.species,
                   OwnFlux<Method, Real, Kind == ModuleKind::advection>{own.axis, {own.faces[0], own.faces[1]}});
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
    SIM_TRANSPORT_METHOD(sim_##kind##_##name, Type, function)                                                          \
    SIM_TRANSPORT_CODE(sim_##kind##_##name##_code)                                                                     \
    static bool sim_##kind##_##name##_register() noexcept {                                                            \
        sim::Module entry = sim::describe_module<Type>(sim::ModuleKind::kind, #name, summary);                         \
        SIM_TRANSPORT_KERNELS(entry.kernels[0], Rows, kernel, sim_##kind##_##name, float);                             \
        SIM_TRANSPORT_KERNELS(entry.kernels[1], Rows, kernel, sim_##kind##_##name, double);                            \
        entry.at_face = &sim_##kind##_##name::at_face<double>;                                                         \
        entry.apply_own_flux[0] = &sim::detail::apply_own_flux<sim_##kind##_##name, float, sim::ModuleKind::kind>;     \
        entry.apply_own_flux[1] = &sim::detail::apply_own_flux<sim_##kind##_##name, double, sim::ModuleKind::kind>;    \
        entry.runtime = SIM_RUNTIME;                                                                                   \
        entry.code = sim_##kind##_##name##_code();                                                                     \
        return sim::register_module(entry);                                                                            \
    }                                                                                                                  \
    [[maybe_unused]] static const bool sim_##kind##_##name##_registered = sim_##kind##_##name##_register()

#endif
