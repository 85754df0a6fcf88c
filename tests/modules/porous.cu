// A point module that is not linear. Its diffusivity is 2c times the config's.
#include <sim/module/diffusion.hpp>

struct Porous {
    static constexpr int radius = 1;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_flux(const Stencil<Real>& c, Real exchanged) {
        return exchanged * (c[0] * c[0] - c[1] * c[1]);
    }
};

SIM_DIFFUSION_MODULE(porous, Porous, "the porous-medium equation");
