// A point module that is not linear. It carries c²/2, for values that are not negative.
#include <sim/module/advection.hpp>

struct Burgers {
    static constexpr int radius = 1;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real /*courant*/) {
        return c[0] * c[0] / 2;
    }
};

SIM_ADVECTION_MODULE(burgers, Burgers, "the equation of Burgers");
