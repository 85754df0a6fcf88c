// MPDATA (Smolarkiewicz 1984), which is not split by axes. An upwind step along all of them is followed by a second one
// that takes back its numerical diffusion. This is the variant with an infinite gauge, which suits values of either
// sign, and with the limiter of Smolarkiewicz and Grabowski (1990), which makes no new extremes.
#include <sim/module/kernel.hpp>

namespace {

using sim::Beyond;
using sim::Cell;

/// The work arrays: the values after the upwind step, and the shares of the corrections that a cell can take and give.
enum : unsigned char { upwinded, may_gain, may_lose };

template <class Real> struct Cells {
    sim::KernelStep step;

    SIM_POINT int faces() const { return 2 * step.domain.dimensions; }
    SIM_POINT Beyond beyond(Cell at, int face) const { return step.geometry().beyond(at, face / 2, face % 2); }
    /// Returns the cell itself where there is no fluid beyond the face.
    SIM_POINT Cell neighbour(Cell at, int face) const {
        return beyond(at, face) == Beyond::fluid ? step.domain.wrapped(at.moved(face / 2, 2 * (face % 2) - 1)) : at;
    }
    SIM_POINT Real entering(Cell at, int face) const {
        return static_cast<Real>(1 - 2 * (face % 2)) * step.moved<Real>(face / 2, at.moved(face / 2, face % 2));
    }
    SIM_POINT Real work(int array, Cell at) const { return step.arrays[array].template read<Real>(at); }
    SIM_POINT Real volume(Cell at) const { return step.geometry().volume.template load<Real>(at); }

    /// Returns the mass that the second step moves from a cell to its upper neighbour along an axis.
    SIM_POINT Real correction(Cell below, Cell above, int axis) const {
        const Real moved = step.moved<Real>(axis, above), rise = work(upwinded, above) - work(upwinded, below);
        Real along_the_flow = moved * rise;
        for (int across = 0; across < step.domain.dimensions; ++across) {
            if (across == axis) continue;
            const auto drift = [&](Cell at) { return entering(at, 2 * across) - entering(at, 2 * across + 1); };
            const auto slope = [&](Cell at) {
                return work(upwinded, neighbour(at, 2 * across + 1)) - work(upwinded, neighbour(at, 2 * across));
            };
            along_the_flow += (drift(below) + drift(above)) * (slope(below) + slope(above)) / 16;
        }
        return fabs(moved) * rise / 2 - moved * along_the_flow / (volume(below) + volume(above));
    }

    SIM_POINT Real correction_into(Cell at, int face) const {
        if (beyond(at, face) != Beyond::fluid) return 0;
        const Cell other = neighbour(at, face);
        return face % 2 == 0 ? correction(other, at, face / 2) : -correction(at, other, face / 2);
    }
};

template <class Real> struct UpwindStep : Cells<Real> {
    SIM_POINT void operator()(const sim::Pass& /*pass*/, int /*species*/, Cell at, sim::Entries& entries) const {
        const sim::KernelStep& own = this->step;
        const Real c = own.read<Real>(at);
        Real gain = 0, swelling = 0;
        for (int face = 0; sim::is_fluid(c) && face < this->faces(); ++face) {
            const Real entering = this->entering(at, face);
            swelling += entering;
            if (this->beyond(at, face) == Beyond::side) {
                const Real mass = own.carried_in(at, face / 2, face % 2, c);
                entries.crossed.add(mass);
                gain += mass;
            } else {
                gain += entering * (entering > 0 ? own.read<Real>(this->neighbour(at, face)) : c);
            }
        }
        if (own.is_advective() && sim::is_fluid(c)) {
            gain -= swelling * c;
            entries.divergence -= swelling * c;
        }
        own.arrays[upwinded].write(at, c + gain / this->volume(at));
    }
};

template <class Real> struct FindShares : Cells<Real> {
    SIM_POINT void operator()(Cell at) const {
        const sim::KernelStep& own = this->step;
        const Real c = this->work(upwinded, at), before = own.read<Real>(at);
        Real least = sim::min(c, before), most = sim::max(c, before), gain = 0, loss = 0;
        for (int face = 0; sim::is_fluid(c) && face < this->faces(); ++face) {
            const Cell other = this->neighbour(at, face);
            least = sim::min(least, sim::min(own.read<Real>(other), this->work(upwinded, other)));
            most = sim::max(most, sim::max(own.read<Real>(other), this->work(upwinded, other)));
            const Real mass = this->correction_into(at, face);
            (mass > 0 ? gain : loss) += fabs(mass);
        }
        const Real room = (most - c) * this->volume(at), stock = (c - least) * this->volume(at);
        own.arrays[may_gain].write(at, gain > room ? room / gain : Real(1));
        own.arrays[may_lose].write(at, loss > stock ? stock / loss : Real(1));
    }
};

template <class Real> struct Correct : Cells<Real> {
    SIM_POINT void operator()(Cell at) const {
        const Real c = this->work(upwinded, at);
        Real gain = 0;
        for (int face = 0; sim::is_fluid(c) && face < this->faces(); ++face) {
            const Cell other = this->neighbour(at, face);
            const Real mass = this->correction_into(at, face);
            gain += mass *
                    sim::min(this->work(may_gain, mass > 0 ? at : other), this->work(may_lose, mass > 0 ? other : at));
        }
        this->step.write(at, c + gain / this->volume(at));
    }
};

} // namespace

struct Mpdata {
    static constexpr sim::Supports supports = sim::Supports::everything();
    static constexpr sim::Needs needs{.texture = false, .scratch = 0, .arrays = 3};
    static constexpr bool keeps_bounds = true;

    /// The Courant numbers of all axes may add up to 1 on a line, to 0.7 on a plane and to 0.5 in a solid.
    template <class Real> static double stability_now(const sim::KernelStep& step) {
        constexpr double sums[] = {1, 0.7, 0.5};
        return sums[step.domain.dimensions - 1] / step.domain.dimensions;
    }

    template <class Real> static void launch(const sim::KernelStep& step) {
        step.launch_booking(UpwindStep<Real>{{step}});
        step.launch(step.domain.box(), FindShares<Real>{{step}});
        step.launch(step.domain.box(), Correct<Real>{{step}});
    }
};

SIM_ADVECTION_KERNEL_MODULE(mpdata, Mpdata, "second order, and not split by axes");
