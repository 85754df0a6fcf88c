#include "core/equations/module_probes.hpp"

#include "core/scheme/boundary_conditions/own_flux.hpp"

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

/// It is so small that a module's corrections for the length of the step vanish.
constexpr double short_step = 1e-9;

bool advects(const Method& method) { return method.module->kind == ModuleKind::advection; }

/// Returns the value on the face, or the flux for each volume that is exchanged.
double on_a_face(const Method& method, const Stencil<double>& c) {
    return method.module->at_face(c, short_step, method.keys.data()) / (advects(method) ? 1 : short_step);
}

} // namespace

bool has_a_nonlinear_flux(const Method& method) {
    if (method.module->at_face == nullptr) return false;
    return std::ranges::any_of(std::array{1e-3, 0.3, 4.0, 1e3}, [&](double c) {
        const double found = on_a_face(method, straight_stencil(c, advects(method) ? c : 0.875 * c));
        return std::abs(found / (advects(method) ? c : 0.125 * c) - 1) > 1e-6;
    });
}

// A small uniform rise travels at the speed of the waves, and a small sawtooth decays at the fastest rate.
double stability_between(const Method& method, double least, double most) {
    constexpr int samples = 64;
    const double nudge = 1e-7 * std::max({most, -least, 1e-100});
    double steepest = 0;
    for (int n = 0; n <= samples; ++n) {
        const double c = std::lerp(least, most, 1.0 * n / samples);
        Stencil<double> nudged{};
        for (int k = 1 - max_radius; k <= max_radius; ++k) nudged[k] = advects(method) || k % 2 == 0 ? c + nudge : c;
        steepest = std::fmax(steepest,
                             std::abs(on_a_face(method, nudged) - on_a_face(method, straight_stencil(c, c))) / nudge);
    }
    const double declared = method.module->stability;
    return std::min(declared, (advects(method) ? declared : 1) / steepest);
}

} // namespace sim
