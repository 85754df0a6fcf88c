// Monotonised central (van Leer 1977): the central slope, cut back to twice the smaller one-sided slope. A good
// balance between smooth peaks and sharp fronts. Stable to Courant 1.
#include <sim/module/advection.hpp>

struct MonotonisedCentral {
    static constexpr int radius = 2;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        const Real behind = c[0] - c[-1], ahead = c[1] - c[0];
        const Real half_slope = minmod_of_three(behind, ahead, (behind + ahead) / 4);
        return fma(1 - courant, half_slope, c[0]);
    }
};

SIM_ADVECTION_MODULE(mc, MonotonisedCentral, "all-round, second order");
