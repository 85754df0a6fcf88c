// Fick's law with a centred difference and a forward step: second order in space and first in time. It is positive
// while no cell exchanges more than its own volume in a step, so the step shrinks with the square of the cell size.
#include <sim/module/diffusion.hpp>

struct ExplicitDiffusion {
    static constexpr int radius = 1;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_flux(const Stencil<Real>& c, Real exchanged) {
        return exchanged * (c[0] - c[1]);
    }
};

SIM_DIFFUSION_MODULE(explicit, ExplicitDiffusion, "centred differences, positive");
