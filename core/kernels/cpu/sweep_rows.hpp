// An advection sweep on the CPU: vectorised loops around the arithmetic of core/scheme/advect.hpp. Species that have
// the same flow and volumes go through a run together, so that the work on those is done once.
#pragma once

#include "core/kernels/cpu/rows.hpp"
#include "core/kernels/cpu/same_width.hpp"

namespace sim::cpu {

template <class Method, class Real> class SweepRows {
public:
    static void run(const Pass& pass, const Box& box, int slot) {
        const int axis = pass.sweep_axes[pass.sweep];
        for (int first = 0, count = 1; first < pass.species; first += std::exchange(count, 1)) {
            const Transport* transport = pass.transport + first;
            if (!transport->moves) continue;
            while (count < most_species && first + count < pass.species &&
                   are_alike(*transport, transport[count], axis))
                ++count;
            SweepRows(pass, first, count).sweep(box, slot);
        }
    }

private:
    static constexpr int most_species = 4, stretch = 32;

    struct Faces {
        alignas(64) Row<Real> flux[most_species], scratch;
        const Real* moved;
    };

    struct PseudoVolumes {
        alignas(64) Row<Real> volume, inverse;
        std::array<Real*, 2> source{}; ///< of true volumes, which many rows share
        int count = 0;
    };

    SweepRows(const Pass& pass, int first_species, int count)
        : pass_(pass), transport_(pass.transport[first_species]), first_species_(first_species),
          end_species_(first_species + count), axis_(pass.sweep_axes[pass.sweep]),
          blend_(static_cast<Real>(pass.clock.blend())) {}

    static bool are_alike(const Transport& a, const Transport& b, int axis) {
        const auto are_same = [](const Product& one, const Product& other) {
            return one.along.origin == other.along.origin && one.rest.origin == other.rest.origin;
        };
        return b.moves && a.flow.start[axis].origin == b.flow.start[axis].origin && are_same(a.volume, b.volume) &&
               are_same(a.inverse_volume, b.inverse_volume);
    }

    const Real* moved_volumes(int axis, Cell first, int count, Row<Real>& scratch) const {
        const Array &start = transport_.flow.start[axis], &end = transport_.flow.end[axis];
        if (end.origin == nullptr) return row_of(start, first, count, scratch);
        const Real *from = start.address<Real>(first), *to = end.address<Real>(first), blend = blend_;
        if (start.stride[0] == 0) {
            std::fill_n(scratch.data(), count, blended(*from, *to, blend));
            return scratch.data();
        }
        for (int i = 0; i < count; ++i) scratch[i] = blended(from[i], to[i], blend);
        // So short a loop would wait for the main memory. The next row can arrive during the work on this one.
        constexpr int line = 64 / sizeof(Real);
        const Index next = start.stride[std::max(axis, 1)];
        for (int i = 0; i < count; i += line) {
            __builtin_prefetch(from + next + i, 0, 2);
            __builtin_prefetch(to + next + i, 0, 2);
        }
        return scratch.data();
    }

    /// The volumes that cross a row of faces, at both ends of the blend.
    struct Crossing {
        const Real *start, *end;
    };

    Crossing crossing(int axis, Cell first, int count, Row<Real>& scratch) const {
        const Array &start = transport_.flow.start[axis], &end = transport_.flow.end[axis];
        if (start.stride[0] != 0 && end.origin != nullptr)
            return {start.address<Real>(first), end.address<Real>(first)};
        const Real* moved = moved_volumes(axis, first, count, scratch);
        return {moved, moved};
    }

    void load_true_volumes(Cell first, int count, PseudoVolumes& into) const {
        const std::array places{transport_.volume.along.address<Real>(first),
                                transport_.volume.rest.address<Real>(first)};
        if (std::exchange(into.source, places) == places && count <= into.count) return;
        into.count = count;
        load_row(transport_.volume, first, count, into.volume);
        load_row(transport_.inverse_volume, first, count, into.inverse);
    }

    /// Recomputes the pseudo-volumes that the step's earlier sweeps have left. They follow from the flow, so they are
    /// never stored.
    void load_held(Cell first, int count, PseudoVolumes& held) const {
        if (pass_.sweep == 0) return load_true_volumes(first, count, held);
        ProductRow<Real> before(transport_.volume, first, count, held.volume);
        for (int earlier = 0; earlier < pass_.sweep; earlier = opaque(earlier) + 1) {
            const int axis = pass_.sweep_axes[earlier];
            alignas(64) Row<Real> scratch[2];
            const Crossing lower = crossing(axis, first, count + (axis == 0 ? 1 : 0), scratch[0]);
            const Crossing upper = axis == 0 ? Crossing{lower.start + 1, lower.end + 1}
                                             : crossing(axis, first.moved(axis, 1), count, scratch[1]);
            const Real blend = blend_;
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) {
                const PseudoVolume<Real> after =
                    pseudo_volume_after(before[i], blended(lower.start[i], lower.end[i], blend),
                                        blended(upper.start[i], upper.end[i], blend));
                held.volume[i] = after.volume;
                held.inverse[i] = after.inverse;
            }
            before.before = before.after = 1;
            before.values = held.volume.data();
        }
    }

    /// Finds the pseudo-volumes on both sides of a row of faces. Those below are left in `held_[below_]`, and the
    /// result points to the inverse volumes above. Along axis 0 one row holds both.
    const Real* hold_around(Cell first, int count) {
        const int shift = axis_ == 0 ? 1 : 0;
        const bool has_below = axis_ != 0 && first == next_faces_;
        if (has_below) below_ = 1 - below_;
        next_faces_ = first.moved(axis_, 1);
        for (int side = has_below ? 1 : 0; side < 2 - shift; side = opaque(side) + 1)
            load_held(first.moved(axis_, side - 1), count + shift, held_[side == 0 ? below_ : 1 - below_]);
        return held_[axis_ == 0 ? below_ : 1 - below_].inverse.data() + shift;
    }

    /// Returns +1 or -1 if the flow has that direction at all the faces of a stretch, and else 0.
    static int direction_of(const Real* moved) {
        SameWidth<Real> forward = 0;
        for (int i = 0; i < stretch; ++i) forward += moved[i] >= 0 ? 1 : 0;
        return forward == stretch ? 1 : (forward == 0 ? -1 : 0);
    }

    /// Returns the first of the faces from `begin` to `count` whose stencil has land in it, or leaves the grid.
    int first_at_an_edge(Cell first, int begin, int count) const {
        const Box faces{first.moved(0, begin), {first.x + count, first.y + 1, first.z + 1}};
        const Box read = faces.with(axis_, faces.begin[axis_] - Method::radius, faces.end[axis_] + Method::radius - 1);
        return end_of_open_water(pass_, read) - first.x - (axis_ == 0 ? Method::radius - 1 : 0);
    }

    void compute_faces(Cell first, int count, Faces& faces) {
        faces.moved = moved_volumes(axis_, first, count, faces.scratch);
        const Real* inverse_above = hold_around(first, count);
        int edge = 0;
        const auto direction_from = [&](int begin) {
            if (begin + stretch > count) return 0;
            if (begin + stretch > edge) edge = first_at_an_edge(first, begin, count);
            return begin + stretch > edge ? 0 : direction_of(faces.moved + begin);
        };
        for (int begin = 0, direction = direction_from(0), next = 0; begin < count; direction = next) {
            int end = begin + stretch;
            while (end < count && (next = direction_from(end)) == direction) end += stretch;
            compute_stretch(first, std::exchange(begin, end), std::min(end, count), direction, inverse_above, faces);
        }
    }

    /// Most faces lie in open water among others whose flow has the same direction, and their loop selects nothing.
    void compute_stretch(Cell first, int begin, int end, int direction, const Real* inverse_above, Faces& faces) {
        constexpr int radius = Method::radius;
        const Real *moved = faces.moved, *inverse_below = held_[below_].inverse.data();
        for (int species = first_species_; species < end_species_; species = opaque(species) + 1) {
            const Transport& transport = pass_.transport[species];
            const Array& state = pass_.from[species].array;
            const Real* c = state.address<Real>(first);
            const Index stride = state.stride[axis_];
            Real* flux = faces.flux[species - first_species_].data();
            if (direction != 0) {
                const Real *upwind = direction > 0 ? c - stride : c,
                           *inverse = direction > 0 ? inverse_below : inverse_above;
                SIM_INDEPENDENT
                for (int i = begin; i < end; ++i) {
                    Real line[2 * radius];
                    for (int k = 0; k < 2 * radius; ++k) line[k] = upwind[i + (k + 1 - radius) * direction * stride];
                    flux[i] = upwind_flux<Method>(stencil_of<radius, false>(line, true), moved[i], inverse[i],
                                                  pass_.advection_keys);
                }
                continue;
            }
            const auto compute = [&](int i, bool beside_a_side) {
                Real line[2 * radius];
                for (int k = 0; k < 2 * radius; ++k) line[k] = c[i + (k - radius) * stride];
                flux[i] = swept_mass<Method, true>(pass_, transport, pass_.clock, axis_, first.moved(0, i),
                                                   beside_a_side, line, moved[i], inverse_below[i], inverse_above[i]);
            };
            SIM_INDEPENDENT
            for (int i = begin; i < end; ++i) compute(i, false);

            for (int side = 0; radius > 1 && side < 2; side = opaque(side) + 1) {
                const int offset = (side == 0 ? 1 : pass_.domain.cells[axis_] - 1) - first[axis_];
                if (!transport.sides[axis_][side].is_inlet || (axis_ != 0 && offset != 0)) continue;
                const int from = axis_ == 0 ? std::max(offset, begin) : begin,
                          to = axis_ == 0 ? std::min(offset + 1, end) : end;
                for (int i = from; i < to; i = opaque(i) + 1) compute(i, true);
            }
        }
    }

    void update(Cell first, int count, FacesAround<Faces>& faces) {
        const int shift = faces.shift();
        const Real* held = held_[below_].volume.data() + shift;
        const bool last = pass_.is_last_sweep(), is_true = ends_in_true_volume(last, pass_.advective);
        const Real *entering = faces.lower().moved, *leaving = faces.upper().moved + shift;
        if (last) load_true_volumes(first, count, true_);
        const PseudoVolumes& target = is_true ? true_ : after_;

        for (int n = 0; n < end_species_ - first_species_; n = opaque(n) + 1) {
            const int species = first_species_ + n;
            const Real* c = pass_.from[species].array.template address<Real>(first);
            Real* result = pass_.to[species].array.template address<Real>(first);
            Real *lower = faces.lower().flux[n].data(), *upper = faces.upper().flux[n].data() + shift;
            apply_sides_to_run<Carrier::advection>(pass_, species, axis_, first, count, c, lower, upper, crossed_[n]);
            if (n == 0 && !is_true) { // the divisions take their time beside the other work
                SIM_INDEPENDENT
                for (int i = 0; i < count; ++i) {
                    const PseudoVolume<Real> after = pseudo_volume_after(held[i], entering[i], leaving[i]);
                    result[i] = swept(c[i], lower[i], upper[i], held[i], after);
                    after_.volume[i] = after.volume;
                    after_.inverse[i] = after.inverse;
                }
            } else {
                SIM_INDEPENDENT
                for (int i = 0; i < count; ++i)
                    result[i] = swept(c[i], lower[i], upper[i], held[i],
                                      PseudoVolume<Real>{target.volume[i], target.inverse[i]});
            }
            if (!last || is_true || !pass_.books) continue;
            double made = 0;
            for (int i = 0; i < count; ++i)
                made += divergence_gain_in_fluid<true>(result[i], after_.volume[i], true_.volume[i]);
            made_[n] += made;
        }
    }

    void sweep(const Box& box, int slot) {
        FacesAround<Faces> faces;
        each_run(without_land(pass_, box), axis_, [&](Cell first, int count) {
            if (pass_over_land<Real>(pass_, first_species_, end_species_, first, count)) return;
            faces.move_to(axis_, first, count, [&](Cell at, int n, Faces& row) { compute_faces(at, n, row); });
            update(first, count, faces);
        });
        for (int species = first_species_; species < end_species_; ++species) {
            double* sums = pass_.sums_of(slot, species);
            book(sums, crossed_[species - first_species_]);
            sums[term_divergence] += made_[species - first_species_];
        }
    }

    const Pass& pass_;
    const Transport& transport_; ///< of the first species, which has the flow and the volumes of all
    int first_species_, end_species_, axis_;
    Real blend_;
    PseudoVolumes held_[2], after_, true_;
    int below_ = 0;
    Cell next_faces_{0, 0, -(1 << 30)}; ///< the cells below these faces are the ones that were last above
    Crossed crossed_[most_species];
    double made_[most_species] = {}; ///< the mass that the advective form has created
};

} // namespace sim::cpu
