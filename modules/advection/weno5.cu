// Weighted essentially non-oscillatory, of fifth order, in the form of Balsara, Garain and Shu (2016): the quartic
// through five cells where they are smooth, and the smoothest of three parabolas beside a front. Zhang and Shu's (2010)
// scaling keeps it from going below zero. It may overshoot a front a little. Stable to Courant 1.
//
// The weights do not depend on the Courant number, so both faces of a cell draw on one polynomial. Only that keeps a
// cell positive which gives through both.
#include <sim/module/advection.hpp>

struct Weno5 {
    static constexpr int radius = 3;

    /// The coefficients of the Legendre polynomials 1 to 4 on the cell.
    template <class Real> struct Shape {
        Real a1, a2, a3, a4;

        /// No value lies further below the mean. It is exact for a parabola.
        SIM_POINT Real depth() const {
            const bool dips_inside = 3 * a2 > fabs(a1);
            return (dips_inside ? a2 / 2 + a1 * a1 / (6 * a2) : fabs(a1) - a2) + fabs(a3) + fabs(a4);
        }

        /// Over the share `courant` of the cell that lies downstream.
        SIM_POINT Real mean(Real courant) const {
            const Real x = 1 - 2 * courant, square = x * x;
            return (1 - courant) * (a1 + a2 * x + (a3 * (5 * square - 1) + a4 * x * (7 * square - 3)) / 4);
        }
    };

    /// From the four differences, which are at most 1.
    template <class Real> SIM_POINT static Shape<Real> reconstruct(const Real (&d)[4]) {
        constexpr Real share[] = {0.0075, 0.085, 0.0075}, negligible = 1e-8;
        const Real bend[] = {d[1] - d[0], d[2] - d[1], d[3] - d[2]};
        const Real slope[] = {d[1] + bend[0] / 2, (d[1] + d[2]) / 2, d[2] - bend[2] / 2};
        Real roughness[3], weight[3];
        for (int k = 0; k < 3; ++k)
            roughness[k] = slope[k] * slope[k] + Real(13. / 12) * bend[k] * bend[k] + negligible;

        // The weights of Borges et al. (2008). The quartic is as rough as the roughest parabola.
        const Real contrast = roughness[0] - roughness[2];
        const auto favour = [&](Real own) { return 1 + contrast * contrast / (own * own); };
        const Real quartic = favour(max(roughness[0], max(roughness[1], roughness[2])));
        for (int k = 0; k < 3; ++k) weight[k] = share[k] * (favour(roughness[k]) - quartic);
        const Real per_total = 1 / (quartic + weight[0] + weight[1] + weight[2]);

        const Real third = (bend[2] - bend[0]) / 2, fourth = bend[0] - 2 * bend[1] + bend[2];
        const auto mixed = [&](Real of_quartic, const Real(&of)[3]) {
            return (quartic * of_quartic + weight[0] * of[0] + weight[1] * of[1] + weight[2] * of[2]) * per_total;
        };
        return {mixed(slope[1] - Real(11. / 60) * third, slope) / 2,
                mixed(bend[1] - Real(3. / 28) * fourth, bend) * Real(1. / 12),
                quartic * per_total * third * Real(1. / 120), quartic * per_total * fourth * Real(1. / 1680)};
    }

    template <class Real> SIM_POINT static Real face_value(const Upwind<Real>& c, Real courant) {
        // In units of the largest difference, so that a field moves alike at any scale.
        constexpr Real smallest = sizeof(Real) == 4 ? 1e-37 : 1e-307;
        Real d[] = {c[-1] - c[-2], c[0] - c[-1], c[1] - c[0], c[2] - c[1]};
        const Real scale = max(max(max(fabs(d[0]), fabs(d[1])), max(fabs(d[2]), fabs(d[3]))), smallest),
                   inverse = 1 / scale;
        for (Real& difference : d) difference *= inverse;
        const Shape<Real> shape = reconstruct(d);

        // A field that has both signs, by more than rounding, needs no floor.
        const bool has_floor = min(c[0], min(c[-1], c[1])) > Real(-1e-5) * scale;
        const Real room = max(c[0], Real(0)), depth = shape.depth();
        return fma(has_floor && depth * scale > room ? room / depth : scale, shape.mean(courant), c[0]);
    }
};

SIM_ADVECTION_MODULE(weno5, Weno5, "fifth order, and never negative");
