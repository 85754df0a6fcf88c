// Donor cell (Courant, Isaacson and Rees 1952): a face carries the value of the cell upstream. First order, so it
// smears fronts, but it is the cheapest and never makes a new extreme. Stable to Courant 1.
#include <sim/module/advection.hpp>

struct DonorCell {
    static constexpr int radius = 1;
    static constexpr bool keeps_bounds = true;

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real /*courant*/) { return c[0]; }
};

SIM_ADVECTION_MODULE(upwind, DonorCell, "robust and diffusive, first order");
