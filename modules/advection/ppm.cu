// The piecewise parabolic method (Colella and Woodward 1984): a parabola in each cell, between values of fourth order
// on its faces, and bent back where it would leave their range. It keeps peaks better than the linear limiters, and
// makes no new extreme. Stable to Courant 1.
#include <sim/module/advection.hpp>

struct PiecewiseParabolic {
    static constexpr int radius = 3;
    static constexpr bool keeps_bounds = true;

    /// A sixth of the monotonised central slope.
    template <class Real> SIM_POINT static Real sixth_of_slope(Real behind, Real ahead) {
        return minmod((behind + ahead) / 4, minmod(behind, ahead)) * Real(1. / 3);
    }

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        const Real behind = c[0] - c[-1], ahead = c[1] - c[0], own = sixth_of_slope(behind, ahead);
        // The rises from the upstream face to the cell's mean, and from there to the downstream face.
        const Real to_mean = behind / 2 + (own - sixth_of_slope(c[-1] - c[-2], behind));
        const Real to_face = ahead / 2 + (own - sixth_of_slope(ahead, c[2] - c[1]));
        const Real first = minmod(to_mean, 2 * to_face), second = minmod(to_face, 2 * to_mean);
        return fma(1 - courant, fma(courant, first - second, second), c[0]);
    }
};

SIM_ADVECTION_MODULE(ppm, PiecewiseParabolic, "parabolas that keep peaks and bounds");
