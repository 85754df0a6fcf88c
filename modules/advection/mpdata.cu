// MPDATA (Smolarkiewicz 1984), which is not split by axes. An upwind step along all of them is followed by a second one
// that takes back its numerical diffusion. This is the variant with an infinite gauge, which suits values of either
// sign, and with the limiter of Smolarkiewicz and Grabowski (1990), which makes no new extremes.
#include <sim/module/kernel.hpp>

namespace {

using sim::Cell;

/// The work arrays: the values after the upwind step, the shares of the corrections that a cell can take and give, and
/// the corrections through the lower faces along each axis.
enum : unsigned char { upwinded, may_gain, may_lose, corrections };

template <class Real> struct Cells {
    sim::KernelStep step;

    /// Calls `visit(axis, end)` for each face of a cell.
    template <class Visit> SIM_POINT void each_face(Visit visit) const {
        SIM_UNROLL
        for (int face = 0; face < 6; ++face)
            if (face / 2 < step.domain.dimensions) visit(face / 2, face % 2);
    }

    /// Returns the cell itself beyond a side of the grid.
    SIM_POINT Cell beyond(Cell at, int axis, int end) const {
        const bool is_a_side = !step.domain.wraps(axis) && at[axis] == end * (step.domain.cells[axis] - 1);
        return is_a_side ? at : at.moved(axis, 2 * end - 1);
    }
    /// The same, and also against land. It needs the upwind step to be done.
    SIM_POINT Cell neighbour(Cell at, int axis, int end) const {
        const Cell other = beyond(at, axis, end);
        return sim::is_fluid(work(upwinded, other)) ? other : at;
    }
    SIM_POINT Real work(int array, Cell at) const { return step.arrays[array].template read<Real>(at); }
    SIM_POINT Real volume(Cell at) const { return step.geometry().volume.template load<Real>(at); }

    SIM_POINT Real correction_into(Cell at, int axis, int end) const {
        if (end == 0) return work(corrections + axis, at);
        const Cell above = neighbour(at, axis, 1);
        return above == at ? 0 : -work(corrections + axis, above);
    }
};

template <class Real> struct UpwindStep : Cells<Real> {
    SIM_POINT void operator()(const sim::Pass& /*pass*/, int /*species*/, Cell at, sim::Entries& entries) const {
        const sim::KernelStep& own = this->step;
        const Real c = own.read<Real>(at);
        Real gain = 0, swelling = 0;
        if (sim::is_fluid(c))
            this->each_face([&](int axis, int end) {
                const Real entering = static_cast<Real>(1 - 2 * end) * own.moved<Real>(axis, at.moved(axis, end));
                const Cell other = this->beyond(at, axis, end);
                swelling += entering;
                if (other == at) {
                    const Real mass = own.carried_in(at, axis, end, c);
                    entries.crossed.add(mass);
                    gain += mass;
                } else {
                    gain += entering * (entering > 0 ? own.state.read<Real>(other) : c);
                }
            });
        if (own.is_advective() && sim::is_fluid(c)) {
            gain -= swelling * c;
            entries.divergence -= swelling * c;
        }
        own.arrays[upwinded].write(at, c + gain / this->volume(at));
    }
};

template <class Real> struct FindCorrections : Cells<Real> {
    /// Adds twice the volume that moves along an axis, and twice the rise along it, at the centre of a cell.
    SIM_POINT void across(Cell at, int axis, Real& moved, Real& rise) const {
        const sim::KernelStep& own = this->step;
        moved += own.moved<Real>(axis, at) + own.moved<Real>(axis, at.moved(axis, 1));
        rise += this->work(upwinded, this->neighbour(at, axis, 1)) - this->work(upwinded, this->neighbour(at, axis, 0));
    }

    /// Returns the mass that the second step moves into a cell through its lower face.
    SIM_POINT Real correction(Cell above, int axis) const {
        const sim::KernelStep& own = this->step;
        const Cell below = this->neighbour(above, axis, 0);
        if (below == above || !sim::is_fluid(this->work(upwinded, above))) return 0;
        const Real moved = own.moved<Real>(axis, above),
                   rise = this->work(upwinded, above) - this->work(upwinded, below);
        Real along_the_flow = moved * rise;
        this->each_face([&](int other, int end) {
            if (other == axis || end == 1) return;
            Real drift = 0, slope = 0;
            across(below, other, drift, slope);
            across(above, other, drift, slope);
            along_the_flow += drift * slope / 16;
        });
        return fabs(moved) * rise / 2 - moved * along_the_flow / (this->volume(below) + this->volume(above));
    }

    SIM_POINT void operator()(Cell at) const {
        this->each_face([&](int axis, int end) {
            if (end == 0) this->step.arrays[corrections + axis].write(at, correction(at, axis));
        });
    }
};

template <class Real> struct FindShares : Cells<Real> {
    SIM_POINT void operator()(Cell at) const {
        const sim::KernelStep& own = this->step;
        const Real c = this->work(upwinded, at), before = own.read<Real>(at);
        Real least = sim::min(c, before), most = sim::max(c, before), gain = 0, loss = 0;
        this->each_face([&](int axis, int end) {
            const Cell other = this->neighbour(at, axis, end);
            const Real earlier = own.state.read<Real>(other), now = this->work(upwinded, other),
                       mass = this->correction_into(at, axis, end);
            least = sim::min(least, sim::min(earlier, now));
            most = sim::max(most, sim::max(earlier, now));
            gain += sim::max(mass, Real(0));
            loss -= sim::min(mass, Real(0));
        });
        const Real room = (most - c) * this->volume(at), stock = (c - least) * this->volume(at);
        own.arrays[may_gain].write(at, gain > room ? room / gain : Real(1));
        own.arrays[may_lose].write(at, loss > stock ? stock / loss : Real(1));
    }
};

template <class Real> struct Correct : Cells<Real> {
    SIM_POINT void operator()(Cell at) const {
        Real gain = 0;
        this->each_face([&](int axis, int end) {
            const Cell other = this->neighbour(at, axis, end);
            const Real mass = this->correction_into(at, axis, end);
            gain += mass *
                    sim::min(this->work(may_gain, mass > 0 ? at : other), this->work(may_lose, mass > 0 ? other : at));
        });
        this->step.write(at, this->work(upwinded, at) + gain / this->volume(at));
    }
};

} // namespace

struct Mpdata {
    static constexpr sim::Supports supports = [] {
        sim::Supports all = sim::Supports::everything();
        all.ranks = true;
        return all;
    }();
    static constexpr sim::Needs needs{.texture = false, .scratch = 0, .arrays = 6};
    static constexpr bool keeps_bounds = true;

    /// The Courant numbers of all axes may add up to 1 on a line, to 0.7 on a plane and to 0.5 in a solid.
    template <class Real> static double stability_now(const sim::KernelStep& step) {
        constexpr double sums[] = {1, 0.7, 0.5};
        return sums[step.domain.dimensions - 1] / step.domain.dimensions;
    }

    template <class Real> static void launch(const sim::KernelStep& step) {
        step.share_state();
        step.launch_booking(UpwindStep<Real>{{step}});
        step.share(upwinded);
        step.launch(step.domain.box(), FindCorrections<Real>{{step}});
        step.share(corrections, step.domain.dimensions);
        step.launch(step.domain.box(), FindShares<Real>{{step}});
        step.share(may_gain, 2);
        step.launch(step.domain.box(), Correct<Real>{{step}});
    }
};

SIM_ADVECTION_KERNEL_MODULE(mpdata, Mpdata, "second order, and not split by axes");
