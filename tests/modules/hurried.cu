// A point module that reads a species `heat`, which multiplies the speed of the others. It is Fromm's scheme.
#include <sim/module/advection.hpp>

struct Hurried {
    static constexpr int radius = 2;
    static constexpr const char* species[] = {"heat"};

    template <class Real>
    SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant, const sim::Named<Real>& named) {
        const Real factor = named.is_for(0) ? 1 : (named[0][0] + named[0][1]) / 2;
        return factor * (c[0] + (1 - factor * courant) * (c[1] - c[-1]) / 4);
    }
};

SIM_ADVECTION_MODULE(hurried, Hurried, "advection that heat speeds up");
