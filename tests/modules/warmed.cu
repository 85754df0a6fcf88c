// A point module that reads a species `heat`, which multiplies the diffusivity of the others.
#include <sim/module/diffusion.hpp>

struct Warmed {
    static constexpr int radius = 1;
    static constexpr const char* species[] = {"heat"};
    static constexpr Key keys[] = {{"caution", 1, "the longest step, as a share of that of linear diffusion"}};

    template <class Real>
    SIM_POINT static Real face_flux(const Stencil<Real>& c, Real exchanged, const sim::Named<Real>& named) {
        return (named.is_for(0) ? 1 : (named[0][0] + named[0][1]) / 2) * exchanged * (c[0] - c[1]);
    }

    template <class Real>
    SIM_POINT static Real stability_at(const Stencil<Real>& /*c*/, const sim::Named<Real>& /*named*/, Keys<Real> key) {
        return key[0];
    }
};

SIM_DIFFUSION_MODULE(warmed, Warmed, "diffusion that heat speeds up");
