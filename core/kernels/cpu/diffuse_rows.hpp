// Explicit diffusion on the CPU: vectorised loops around the arithmetic of core/scheme/diffuse.hpp.
#pragma once

#include "core/base/cell_loops.hpp"
#include "core/kernels/cpu/rows.hpp"
#include "core/scheme/diffuse.hpp"

namespace sim::cpu {

template <class Method, class Real> class DiffuseRows {
public:
    static void run(const Pass& pass, const Box& all, int slot) {
        // Both copies of the state keep the marks of the land. Only a kernel module's steps do not book, and its own
        // arrays may lack those marks.
        const Box box = pass.books ? without_land(pass, all) : all;
        // `inner` excludes the rim, where a stencil reaches outside the grid. Along axis 0 the rim is widened to whole
        // cache lines.
        Box inner = box;
        unsigned touched = 0;
        for (int axis = 0; axis < pass.domain.dimensions; ++axis) {
            if (pass.domain.wraps(axis)) continue;
            const int line = axis == 0 ? 16 : 1, end = (pass.domain.cells[axis] - Method::radius) / line * line;
            const int first = std::clamp(std::max(Method::radius, line), box.begin[axis], box.end[axis]);
            inner = inner.with(axis, first, std::clamp(end, first, box.end[axis]));
            if (inner.size(axis) != box.size(axis)) touched |= 1U << axis;
        }

        for (int species = 0; species < pass.species; ++species) {
            const Transport& transport = pass.transport[species];
            if (!transport.moves) continue;
            const bool plain = (diffusion_shape(transport) & 1U) == 0, has_land = pass.inputs.mask != nullptr;
            bool sides = false;
            for (int axis = 0; axis < 3; ++axis)
                sides |= (touched >> axis & 1U) != 0 && diffuses_through(transport, axis);
            // Part 0 is the inner box. Parts 1 to 6 are the rim, as two slabs for each axis.
            for (int n = 0; n < (plain ? 7 : 1); n = opaque(n) + 1) {
                const Box part = !plain ? box : (n == 0 ? inner : rim_slab(box, inner, (n - 1) / 2, n % 2 == 1));
                if (part.count() == 0) continue;
                if (!plain || (n > 0 && sides))
                    diffuse(pass, species, part, slot);
                else if (n > 0 || has_land)
                    diffuse_plainly<true>(pass, species, part);
                else
                    diffuse_plainly<false>(pass, species, part);
            }
        }
    }

private:
    static Box rim_slab(Box box, const Box& inner, int axis, bool lower) {
        for (int later = axis + 1; later < 3; ++later) box = box.with(later, inner.begin[later], inner.end[later]);
        return lower ? box.with(axis, box.begin[axis], inner.begin[axis])
                     : box.with(axis, inner.end[axis], box.end[axis]);
    }

    /// The fast path, for when no coefficient varies along a row and nothing diffuses through the sides. It is a single
    /// loop that computes each face twice, which is cheaper than storing the flux. With `Rows` = 2, a pair of rows
    /// shares its loads and the face between them.
    template <bool Edges, int Dimensions, int Rows>
    static void diffuse_rows(const Pass& pass, int species, const Box& box) {
        constexpr int radius = Method::radius;
        const Array &state = pass.from[species].array, &next = pass.to[species].array;
        const Index stride[] = {1, state.stride[1], state.stride[2]};
        const Real step = static_cast<Real>(pass.seconds(pass.clock));
        const bool uniform = diffusion_shape(pass.transport[species]) == 0;
        Real along_x[Rows] = {}, along_y[Rows + 1] = {}, along_z[Rows][2] = {}, inverse_volume[Rows] = {};
        const auto load_coefficients = [&](Cell first) {
            const auto exchanged = [&](int axis, Cell face) {
                const auto& [along, rest] = pass.transport[species].conductance[axis];
                return axis < Dimensions ? exchanged_volume(step, along.load<Real>(face), rest.load<Real>(face)) : 0;
            };
            along_y[0] = exchanged(1, first);
            for (int row = 0; row < Rows; ++row) {
                const Cell at = first.moved(1, row);
                along_x[row] = exchanged(0, at);
                along_y[row + 1] = exchanged(1, at.moved(1, 1));
                for (int end = 0; end < 2; ++end) along_z[row][end] = exchanged(2, at.moved(2, end));
                inverse_volume[row] = pass.transport[species].inverse_volume.load<Real>(at);
            }
        };

        each_block(box, {box.size(0), Rows, 1}, [&](const Box& rows) {
            if (!uniform || rows.begin == box.begin) load_coefficients(rows.begin);
            const Real* c = state.address<Real>(rows.begin);
            Real* result = next.address<Real>(rows.begin);
            const int count = rows.size(0);
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) {
                const auto flux = [&](int row, int axis, int end, Real exchanged) {
                    Real line[2 * radius];
                    for (int k = 0; k < 2 * radius; ++k)
                        line[k] = c[i + row * stride[1] + (k + end - radius) * stride[axis]];
                    return diffusive_flux<Method, Edges>(line, exchanged, pass.diffusion_keys);
                };
                const auto value = [&](int row) {
                    Real gain = net_gain(0, Real(0), flux(row, 0, 0, along_x[row]), flux(row, 0, 1, along_x[row]));
                    if constexpr (Dimensions > 1)
                        gain = net_gain(1, gain, flux(row, 1, 0, along_y[row]), flux(row + 1, 1, 0, along_y[row + 1]));
                    if constexpr (Dimensions > 2)
                        gain = net_gain(2, gain, flux(row, 2, 0, along_z[row][0]), flux(row, 2, 1, along_z[row][1]));
                    return diffused(c[i + row * stride[1]], gain, inverse_volume[row]);
                };
                const Real first = value(0), last = value(Rows - 1);
                result[i] = first;
                if constexpr (Rows == 2) result[i + stride[1]] = last;
            }
        });
    }

    template <bool Edges> static void diffuse_plainly(const Pass& pass, int species, Box box) {
        if (pass.domain.dimensions == 1) return diffuse_rows<Edges, 1, 1>(pass, species, box);
        if (pass.domain.dimensions == 3) return diffuse_rows<Edges, 3, 1>(pass, species, box);
        if constexpr (!Edges) {
            const int paired_end = box.end.y - box.size(1) % 2;
            diffuse_rows<Edges, 2, 2>(pass, species, box.with(1, box.begin.y, paired_end));
            box.begin.y = paired_end;
        }
        diffuse_rows<Edges, 2, 1>(pass, species, box);
    }

    struct Faces {
        Row<Real> flux;
    };

    static ProductRow<Real> exchanged_volumes(const Pass& pass, int species, int axis, Cell first, int count,
                                              Row<Real>& scratch) {
        return {pass.transport[species].conductance[axis], first, count, scratch,
                static_cast<Real>(pass.seconds(pass.clock))};
    }

    /// Takes a run on two axes in a single loop. Nothing may diffuse through a side there.
    static void diffuse_in_a_plane(const Pass& pass, int species, Cell first, int count) {
        constexpr int radius = Method::radius;
        Row<Real> scratch[4];
        const ProductRow<Real> along_x = exchanged_volumes(pass, species, 0, first, count + 1, scratch[0]),
                               below = exchanged_volumes(pass, species, 1, first, count, scratch[1]),
                               above = exchanged_volumes(pass, species, 1, first.moved(1, 1), count, scratch[2]),
                               inverse_volume(pass.transport[species].inverse_volume, first, count, scratch[3]);
        const Index row = pass.from[species].array.stride[1];
        const Real* c = pass.from[species].array.address<Real>(first);
        Real* result = pass.to[species].array.address<Real>(first);
        SIM_INDEPENDENT
        for (int i = 0; i < count; ++i) {
            const auto flux = [&](Index stride, int end, Real exchanged) {
                Real line[2 * radius];
                for (int k = 0; k < 2 * radius; ++k) line[k] = c[i + (k + end - radius) * stride];
                return diffusive_flux<Method, true>(line, exchanged, pass.diffusion_keys);
            };
            const Real gain = net_gain(0, Real(0), flux(1, 0, along_x[i]), flux(1, 1, along_x[i + 1]));
            result[i] =
                diffused(c[i], net_gain(1, gain, flux(row, 0, below[i]), flux(row, 1, above[i])), inverse_volume[i]);
        }
    }

    static void compute_faces(const Pass& pass, int species, int axis, Cell first, int count, Faces& faces) {
        constexpr int radius = Method::radius;
        const ProductRow<Real> exchanged = exchanged_volumes(pass, species, axis, first, count, faces.flux);
        const Array& state = pass.from[species].array;
        const Real* c = state.address<Real>(first);
        const Index stride = state.stride[axis];
        SIM_INDEPENDENT
        for (int i = 0; i < count; ++i) {
            Real line[2 * radius];
            for (int k = 0; k < 2 * radius; ++k) line[k] = c[i + (k - radius) * stride];
            faces.flux[i] = diffusive_flux<Method, true>(line, exchanged[i], pass.diffusion_keys);
        }
    }

    static void diffuse(const Pass& pass, int species, const Box& box, int slot) {
        FacesAround<Faces> around[3];
        Crossed crossed;
        const Transport& transport = pass.transport[species];
        const bool is_a_closed_plane =
            pass.domain.dimensions == 2 && !diffuses_through(transport, 0) && !diffuses_through(transport, 1);
        each_run(box, is_a_closed_plane ? 0 : 1, [&](Cell first, int count) {
            if (pass_over_land<Real>(pass, species, species + 1, first, count)) return;
            if (is_a_closed_plane) return diffuse_in_a_plane(pass, species, first, count);
            const Real* c = pass.from[species].array.address<Real>(first);
            Row<Real> gain, scratch;
            for (int axis = 0; axis < pass.domain.dimensions; axis = opaque(axis) + 1) {
                FacesAround<Faces>& faces = around[axis];
                faces.move_to(axis, first, count,
                              [&](Cell at, int n, Faces& row) { compute_faces(pass, species, axis, at, n, row); });
                Real *lower = faces.lower().flux.data(), *upper = faces.upper().flux.data() + faces.shift();
                apply_sides_to_run<Carrier::diffusion>(pass, species, axis, first, count, c, lower, upper, crossed);
                for (int i = 0; i < count; ++i) gain[i] = net_gain(axis, axis == 0 ? 0 : gain[i], lower[i], upper[i]);
            }
            const ProductRow<Real> inverse_volume(transport.inverse_volume, first, count, scratch);
            Real* result = pass.to[species].array.address<Real>(first);
            SIM_INDEPENDENT
            for (int i = 0; i < count; ++i) result[i] = diffused(c[i], gain[i], inverse_volume[i]);
        });
        book(pass.sums_of(slot, species), crossed);
    }
};

} // namespace sim::cpu
