#include "core/runtime/cross_terms_on_cpu.hpp"

#include "core/base/cell_loops.hpp"
#include "core/kernels/cpu/vector_widths.hpp"

namespace sim {
namespace {

template <CrossPart Part, bool Limited, class Real, int Axes> struct CrossRows {
    static void run(const CrossStep& arguments, const Box& box, int /*slot*/) {
        // No store can alias this copy. The loop has no branch once the compiler knows which of its arrays there are.
        CrossStep step = arguments;
        Real zero = 0;
        for (Array& cross : step.tensor.cross)
            if (cross.origin == nullptr) cross = {&zero, {}};
        if (!Limited) step.may_gain = {};
        if (Limited && step.may_gain.origin == nullptr) __builtin_unreachable();
        step.after.array.stride[0] = 1;

        // On most grids the faces are alike along a row, and the loop then need not gather their sizes.
        bool are_alike = true;
        each_size(step.tensor, [&](const Array& size) { are_alike &= size.stride[0] == 0; });
        if (!are_alike) return run_rows(step, box);
        each_size(step.tensor, [](Array& size) { size.stride[0] = 0; });
        run_rows(step, box);
    }

    template <class Visit> static void each_size(Tensor& tensor, Visit visit) {
        SIM_UNROLL
        for (int axis = 0; axis < Axes; ++axis) {
            visit(tensor.area[axis].along);
            visit(tensor.area[axis].rest);
            visit(tensor.per_distance[axis]);
        }
    }

    static void run_rows(const CrossStep& step, const Box& box) {
        cpu::each_row(box, [&](Cell first, int count) {
            SIM_INDEPENDENT
            for (int x = first.x; x < first.x + count; ++x) {
                const CrossCell<Real, Axes, false> cell(step, {x, first.y, first.z});
                if constexpr (Part == CrossPart::find_drive)
                    cell.template find_drive<false>();
                else if constexpr (Part == CrossPart::find_limits)
                    cell.find_limits();
                else
                    cell.apply();
            }
        });
    }
};

template <CrossPart Part, bool Limited> Kernel cross_kernel(int axes, bool doubles) {
    const auto of = []<class Real>(Real /*precision*/, bool is_solid) {
        return is_solid ? cpu::run_vectorised<CrossRows<Part, Limited, Real, 3>, CrossStep>
                        : cpu::run_vectorised<CrossRows<Part, Limited, Real, 2>, CrossStep>;
    };
    return {.cpu = doubles ? of(0.0, axes == 3) : of(0.0F, axes == 3)};
}

} // namespace

void run_on_cpu(Device& cpu, const Box& box, CrossPart part, const CrossStep& step, bool doubles) {
    auto* kernel =
        step.may_gain.origin != nullptr ? cross_kernel<CrossPart::apply, true> : cross_kernel<CrossPart::apply, false>;
    if (part == CrossPart::find_drive) kernel = cross_kernel<CrossPart::find_drive, false>;
    if (part == CrossPart::find_limits) kernel = cross_kernel<CrossPart::find_limits, true>;
    cpu.launch(kernel(step.dimensions, doubles), &step, box);
}

} // namespace sim
