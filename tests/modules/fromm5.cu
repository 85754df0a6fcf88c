// A linear five-point scheme with a key, for the parts of the module API that no shipped module uses.
#include <sim/module/advection.hpp>

struct WideFromm {
    static constexpr int radius = 3;
    static constexpr double stability = 0.5;
    static constexpr Key keys[] = {{"share", 1, "how much of the slope to use"}};

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant, Keys<Real> key) {
        const Real slope = (8 * (c[1] - c[-1]) - (c[2] - c[-2])) / 12;
        return c[0] + key[0] * (1 - courant) * slope / 2;
    }
};

SIM_ADVECTION_MODULE(fromm5, WideFromm, "for tests");
