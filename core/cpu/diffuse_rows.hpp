// Explicit diffusion on the CPU.
#pragma once

#include "core/cpu/cells.hpp"
#include "core/cpu/rows.hpp"
#include "core/scheme/diffuse.hpp"

namespace sim::cpu {

template <class Method, class Real> class DiffuseRows {
public:
    static void run(const Pass& pass, const Box& box, int slot) {
        bool edges = pass.inputs.mask != nullptr;
        unsigned touched = 0; // the axes on whose sides the box lies
        for (int axis = 0; axis < pass.domain.dimensions; ++axis)
            if (!pass.domain.wraps(axis) &&
                (box.begin[axis] < Method::radius || box.end[axis] > pass.domain.cells[axis] - Method::radius))
                touched |= 1U << axis;
        edges |= touched != 0;

        for (int species = 0; species < pass.species; ++species) {
            const Transport& transport = pass.transport[species];
            bool plain = (diffusion_shape(pass, transport) & 1U) == 0;
            for (int axis = 0; axis < 3; ++axis)
                plain &= (touched >> axis & 1U) == 0 || !diffuses_through(transport, axis);
            if (!plain)
                diffuse(pass, species, box, slot);
            else if (edges)
                diffuse_plainly<true>(pass, species, box);
            else
                diffuse_plainly<false>(pass, species, box);
        }
    }

private:
    /// Where no coefficient varies along a row and nothing comes through the sides, one loop does it all. Computing
    /// each face twice is then cheaper than storing it.
    template <bool Edges, int Dimensions = 1>
    static void diffuse_plainly(const Pass& pass, int species, const Box& box) {
        if constexpr (Dimensions < 3)
            if (pass.domain.dimensions > Dimensions) return diffuse_plainly<Edges, Dimensions + 1>(pass, species, box);
        constexpr int radius = Method::radius;
        const Array& state = pass.from[species].array;
        const Index stride[] = {1, state.stride[1], state.stride[2]};
        const Real step = static_cast<Real>(pass.clock.step());
        each_row(box, [&](Cell first, int count) {
            Real exchanged[Dimensions][2];
            for (int axis = 0; axis < Dimensions; ++axis)
                for (int end = 0; end < 2; ++end) {
                    const auto& [along, rest] = pass.transport[species].conductance[axis];
                    const Cell face = first.moved(axis, end);
                    exchanged[axis][end] = exchanged_volume(step, along.load<Real>(face), rest.load<Real>(face));
                }
            const Real inverse_volume = pass.inverse_volume.load<Real>(first);
            const Real* c = state.address<Real>(first);
            Real* result = pass.to[species].array.address<Real>(first);
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) {
                const auto flux = [&](int axis, int end) {
                    Real line[2 * radius];
                    for (int k = 0; k < 2 * radius; ++k) line[k] = c[i + (k + end - radius) * stride[axis]];
                    return diffusive_flux<Method, Edges>(line, exchanged[axis][end], pass.diffusion_keys);
                };
                Real gain = net_gain(0, Real(0), flux(0, 0), flux(0, 1));
                if constexpr (Dimensions > 1) gain = net_gain(1, gain, flux(1, 0), flux(1, 1));
                if constexpr (Dimensions > 2) gain = net_gain(2, gain, flux(2, 0), flux(2, 1));
                result[i] = diffused(c[i], gain, inverse_volume);
            }
        });
    }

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
            for (int axis = 0; axis < pass.domain.dimensions; axis = opaque(axis) + 1) {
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
