// A reaction module adds to dc/dt of the species of one cell. `rate` comes with what the config's formulas give:
//
//     struct Mine {
//         template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate);
//     };
//     SIM_REACTION_MODULE(mine, Mine, "what it is good for");
//
// `cell` has `species` (how many), `time`, `index(n)` and `key(n)`. `Real` may be a dual number, which gives the
// Jacobian. The integrator around the rates depends on the number of species, so the module's text is kept in the
// program and compiled when a run starts. It may include no other header than this one.
#pragma once

#include <sim/module/point.hpp>

using namespace sim::point; // NOLINT(google-global-names-in-headers): a module's file needs no prefixes

#if defined(SIM_AT_RUN_TIME) || defined(SIM_LINK_TIME_CODE)

#define SIM_REACTION_MODULE(name, Type, summary) using SimReactionModule = Type

#else

#include <sim/module/registry.hpp>

#ifndef SIM_MODULE_TEXT // that of a plug-in begins with the definitions of its command line
#define SIM_MODULE_TEXT __FILE__
#endif

#define SIM_REACTION_MODULE(name, Type, summary)                                                                       \
    SIM_EMBED(sim_reaction_##name##_code, SIM_MODULE_TEXT)                                                             \
    static bool sim_reaction_##name##_register() noexcept {                                                            \
        sim::Module entry = sim::describe_module<Type>(sim::ModuleKind::reaction, #name, summary);                     \
        entry.code = sim_reaction_##name##_code();                                                                     \
        return sim::register_module(entry);                                                                            \
    }                                                                                                                  \
    [[maybe_unused]] static const bool sim_reaction_##name##_registered = sim_reaction_##name##_register()

#endif
