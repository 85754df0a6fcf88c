// Van Leer (1974): the slope is the harmonic mean of the two one-sided slopes. It varies smoothly with the data, at
// the price of a little more smearing than `mc`. Stable to Courant 1.
#include <sim/module/advection.hpp>

struct VanLeer {
    static constexpr int radius = 2;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        const Real behind = c[0] - c[-1], ahead = c[1] - c[0];
        // The ratio comes first: the product of two small differences would underflow.
        const Real half_slope = minmod(behind, ahead) != 0 ? behind * (ahead / (behind + ahead)) : Real(0);
        return fma(1 - courant, half_slope, c[0]);
    }
};

SIM_ADVECTION_MODULE(van_leer, VanLeer, "smooth fields, second order");
