#include "core/runtime/courant_limit_on_cpu.hpp"

#include "core/kernels/cpu/rows.hpp"

namespace sim {
namespace {

// The arithmetic asks of each face whether it lies on a side, and those branches keep a loop from being vectorised. So
// each cell's values are copied into the middle of a grid of 3 x 3 x 3, for which the compiler knows the answers.
template <class Real> struct InnerRates {
    const Discharge& flow;
    const Product& inverse_volume;
    double* rates;

    static void run(const InnerRates& own, const Box& cells, int /*slot*/) {
        const Discharge& flow = own.flow;
        const int count = cells.size(0);
        static constexpr cpu::Row<Real> zeros{};
        cpu::Row<Real> scratch[13], inverse;
        int used = 0;
        const auto row = [&](const Array& array, Cell first, bool is_needed) {
            return is_needed ? cpu::row_of(array, first, count, scratch[used++]) : zeros.data();
        };
        const Real *faces[3][2], *beside[3][2];
        const Real* divergences = row(flow.divergence, cells.begin, flow.divergence.origin != nullptr);
        for (int axis = 0; axis < 3; ++axis)
            for (const int end : {0, 1}) {
                const bool flows = flow.faces[axis].origin != nullptr;
                faces[axis][end] = row(flow.faces[axis], cells.begin.moved(axis, end), flows);
                beside[axis][end] = row(flow.divergence, cells.begin.moved(axis, 2 * end - 1),
                                        flows && flow.divergence.origin != nullptr);
            }
        cpu::load_row(own.inverse_volume, cells.begin, count, inverse);

        const auto rate_of = [&](int i) {
            constexpr Cell middle{1, 1, 1};
            Real through[3][3], divergence[27];
            Discharge near{.domain = {3, {3, 3, 3}}, .divergence = {divergence, {1, 3, 9}}};
            *near.divergence.address<Real>(middle) = divergences[i];
            SIM_UNROLL
            for (int face = 0; face < 6; ++face) {
                const int axis = face / 2, end = face % 2;
                near.faces[axis] = {through[axis], {axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0}};
                through[axis][1 + end] = faces[axis][end][i];
                *near.divergence.address<Real>(middle.moved(axis, 2 * end - 1)) = beside[axis][end][i];
            }
            return advection_rate<Real>(near, middle, inverse[i]);
        };
        double* rates = own.rates;
#pragma omp simd
        for (int i = 0; i < count; ++i) rates[i] = rate_of(i);
    }
};

template <class Real>
void add_rates(LimitingCell& fastest, const Discharge& flow, const Product& inverse_volume, Cell first, int count) {
    const auto is_on_a_side = [&](int axis, int index) {
        return flow.divergence.origin != nullptr && flow.faces[axis].origin != nullptr &&
               (index == 0 || index == flow.domain.cells[axis] - 1);
    };
    const bool is_all_on_a_side = is_on_a_side(1, first.y) || is_on_a_side(2, first.z);
    for (int x = first.x, end = first.x + count; x < end;) {
        const Cell at = first.with(0, x);
        if (is_all_on_a_side || is_on_a_side(0, x)) {
            fastest.merge({advection_rate<Real>(flow, at, inverse_volume.load<Real>(at)), at});
            ++x;
            continue;
        }
        const int inner = std::min(cpu::run_length, end - x - (is_on_a_side(0, end - 1) ? 1 : 0));
        cpu::Row<double> rates;
        const InnerRates<Real> work{flow, inverse_volume, rates.data()};
        cpu::run_vectorised<InnerRates<Real>, InnerRates<Real>>(&work, {at, {x + inner, at.y + 1, at.z + 1}}, 0);
        for (int i = 0; i < inner; ++i) fastest.merge({rates[i], at.moved(0, i)});
        x += inner;
    }
}

} // namespace

void add_advection_rates(LimitingCell& fastest, const Discharge& flow, const Product& inverse_volume, bool doubles,
                         Cell first, int count) {
    (doubles ? add_rates<double> : add_rates<float>)(fastest, flow, inverse_volume, first, count);
}

} // namespace sim
