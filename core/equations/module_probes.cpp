#include "core/equations/module_probes.hpp"

#include "core/scheme/module_faces.hpp"

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

bool advects(const Method& method) { return method.module->kind == ModuleKind::advection; }

/// Returns the value on the face, or the flux for each volume that is exchanged.
double on_a_face(const Method& method, const Stencil<double>& c) {
    return method.module->at_face(c, short_step, method.keys.data()) / (advects(method) ? 1 : short_step);
}

} // namespace

bool has_a_nonlinear_flux(const Method& method) {
    if (method.module->at_face == nullptr) return false;
    return method.module->is_coupled() || std::ranges::any_of(std::array{1e-3, 0.3, 4.0, 1e3}, [&](double c) {
               const double found = on_a_face(method, straight_stencil(c, advects(method) ? c : 0.875 * c));
               return std::abs(found / (advects(method) ? c : 0.125 * c) - 1) > 1e-6;
           });
}

double stability_between(const Method& method, double least, double most) {
    constexpr int samples = 64;
    const double nudge = 1e-7 * std::max({most, -least, 1e-100});
    double steepest = 0;
    for (int n = 0; n <= samples; ++n) {
        const double c = std::lerp(least, most, 1.0 * n / samples);
        const Stencil<double> level = straight_stencil(c, c);
        steepest = std::fmax(
            steepest,
            std::abs(on_a_face(method, nudged(level, nudge, advects(method))) - on_a_face(method, level)) / nudge);
    }
    const double declared = method.module->stability;
    return std::min(declared, (advects(method) ? declared : 1) / steepest);
}

} // namespace sim
