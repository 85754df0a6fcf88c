// Explicit diffusion on the CPU.
#pragma once

#include "core/cpu/rows.hpp"
#include "core/scheme/diffuse.hpp"

namespace sim::cpu {

template <class Method, class Real> class DiffuseRows {
public:
    static void run(const Pass& pass, const Box& box, int slot) {
        for (int species = 0; species < pass.species; ++species) diffuse(pass, species, box, slot);
    }

private:
    struct Faces {
        Row<Real> flux;
    };

    static void compute_faces(const Pass& pass, int species, int axis, Cell first, int count, Faces& faces) {
        constexpr int radius = Method::radius;
        const Product& conductance = pass.transport[species].conductance[axis];
        Row<Real> along_scratch, rest_scratch;
        const Real* along = row_of(conductance.along, first, count, along_scratch);
        const Real* rest = row_of(conductance.rest, first, count, rest_scratch);
        const Real step = static_cast<Real>(pass.clock.step());
        const Array& state = pass.from[species].array;
        const Real* c = state.address<Real>(first);
        const Index stride = state.stride[axis];
        SIM_INDEPENDENT
        for (int i = 0; i < count; ++i) {
            Real line[2 * radius];
            for (int k = 0; k < 2 * radius; ++k) line[k] = c[i + (k - radius) * stride];
            faces.flux[i] =
                diffusive_flux<Method, true>(line, exchanged_volume(step, along[i], rest[i]), pass.diffusion_keys);
        }
    }

    static void diffuse(const Pass& pass, int species, const Box& box, int slot) {
        FacesAround<Faces> around[3];
        Crossed crossed;
        each_run(box, 1, [&](Cell first, int count) {
            const Real* c = pass.from[species].array.address<Real>(first);
            Row<Real> gain{}, inverse_volume;
            for (int axis = 0; axis < pass.domain.dimensions; ++axis) {
                FacesAround<Faces>& faces = around[axis];
                faces.move_to(axis, first, count,
                              [&](Cell at, int n, Faces& row) { compute_faces(pass, species, axis, at, n, row); });
                Real *lower = faces.lower(&Faces::flux), *upper = faces.upper(&Faces::flux);
                apply_sides_to_run<Carrier::diffusion>(pass, species, axis, first, count, c, lower, upper, crossed);
                for (int i = 0; i < count; ++i) gain[i] = net_gain(axis, gain[i], lower[i], upper[i]);
            }
            load_row(pass.inverse_volume, first, count, inverse_volume);
            Real* result = pass.to[species].array.address<Real>(first);
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) result[i] = diffused(c[i], gain[i], inverse_volume[i]);
        });
        book(pass.tally(slot, species), crossed);
    }
};

} // namespace sim::cpu
