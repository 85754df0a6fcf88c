// Koren's limiter, on the third-order face value of one step (QUICKEST). It keeps bounds up to Courant 1.
#include <sim/module/advection.hpp>

struct Koren {
    static constexpr int radius = 2;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        const Real behind = c[0] - c[-1], ahead = c[1] - c[0];
        const Real third_order = ((2 - courant) * ahead + (1 + courant) * behind) / 3;
        return c[0] + (1 - courant) * minmod(third_order, 2 * minmod(behind, ahead)) / 2;
    }
};

SIM_ADVECTION_MODULE(koren, Koren, "third order where it is smooth");
