// Superbee (Roe 1985): the steepest slope that a second-order scheme can take without a new extreme. Fronts stay a
// few cells wide, and smooth peaks turn square. Stable to Courant 1.
#include <sim/module/advection.hpp>

struct Superbee {
    static constexpr int radius = 2;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        const Real behind = c[0] - c[-1], ahead = c[1] - c[0];
        const Real half_slope = maxmod(minmod(behind, ahead / 2), minmod(behind / 2, ahead));
        return fma(1 - courant, half_slope, c[0]);
    }
};

SIM_ADVECTION_MODULE(superbee, Superbee, "sharp fronts, second order");
