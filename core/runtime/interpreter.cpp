#include "core/runtime/interpreter.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>

// Interpolation uses fma(), which is a call unless the processor is known to have the instruction.
#ifdef __x86_64__
#define SIM_WITH_FMA_WHERE_THERE_IS __attribute__((target_clones("fma", "default")))
#else
#define SIM_WITH_FMA_WHERE_THERE_IS
#endif

namespace sim {
namespace {

using formula::Op;
using formula::Tape;

/// Some cells, as runs along axis 0. There are so few that a formula's registers stay in the L1 cache.
class Batch {
public:
    static constexpr int most_cells = 128;

    explicit Batch(const Domain& domain) : domain_(domain) {}

    int cells() const { return cells_; }

    void add(Cell first, int count) {
        runs_[run_count_++] = {first, count};
        cells_ += count;
    }

    void clear() {
        run_count_ = cells_ = 0;
        known_staggers_ = 0;
    }

    /// Calls `visit(n, cell)` for each cell, where `n` counts the cells of the batch.
    template <class Visit> SIM_POINT void each_cell(Visit visit) const {
        for (int run = 0, n = 0; run < run_count_; n += runs_[run++].count) {
            const auto [first, count] = runs_[run];
            for (int i = 0; i < count; ++i) visit(n + i, Cell{first.x + i, first.y, first.z});
        }
    }

    /// Sets `values` to a function of the point, in half cells, at which a leaf is taken for each cell.
    template <class Leaf> SIM_POINT void read(const formula::Place& place, double* values, Leaf leaf) {
        const int* along_x = half_indices(place[0]);
        for (int run = 0, n = 0; run < run_count_; n += runs_[run++].count) {
            const auto [first, count] = runs_[run];
            const int y = half_index(domain_, 1, place[1], first), z = half_index(domain_, 2, place[2], first);
            for (int i = n; i < n + count; ++i) values[i] = leaf(Cell{along_x[i], y, z});
        }
    }

private:
    struct Run {
        Cell first;
        int count;
    };

    const int* half_indices(Stagger stagger) {
        const auto number = static_cast<unsigned>(stagger);
        int* indices = half_indices_[number];
        if ((known_staggers_ >> number & 1U) == 0)
            each_cell([&](int n, Cell at) { indices[n] = half_index(domain_, 0, stagger, at); });
        known_staggers_ |= 1U << number;
        return indices;
    }

    Domain domain_;
    Run runs_[most_cells];
    int run_count_ = 0, cells_ = 0;
    int half_indices_[static_cast<int>(Stagger::last_centre) + 1][most_cells];
    unsigned known_staggers_ = 0;
};

SIM_WITH_FMA_WHERE_THERE_IS void read_record(const Pass& pass, const formula::Node& leaf, Batch& batch,
                                             double* values) {
    batch.read(leaf.place, values, [&](Cell half) __attribute__((always_inline)) {
        return interpolated_record(pass, half, leaf.index, leaf.record);
    });
}

template <class Real> void read_array(const Array array, const Batch& batch, double* values) {
    batch.each_cell([&](int n, Cell at) { values[n] = array.load<Real>(at); });
}

__attribute__((flatten)) void read_leaf(const Pass& pass, bool doubles, const Tape::Instruction& instruction,
                                        Batch& batch, double* values) {
    const formula::Node& leaf = instruction.node;
    const int which = leaf.index;
    const auto read = [&](auto at_a_point) { batch.read(leaf.place, values, at_a_point); };
    switch (leaf.op) {
    case Op::position: return read([&](Cell half) { return pass.inputs.position[which][half[which]]; });
    case Op::size: return read([&](Cell half) { return pass.inputs.size[which][half[which]]; });
    case Op::mask: return read([&](Cell half) { return mask_at(pass, half); });
    case Op::kept: return read([&](Cell half) { return kept_at(pass, half, which); });
    case Op::random: return read([&](Cell half) { return random_at(pass, half, static_cast<unsigned>(which)); });
    case Op::record: return read_record(pass, leaf, batch, values);
    case Op::array:
        return (doubles || instruction.reads_doubles ? read_array<double>
                                                     : read_array<float>)(pass.inputs.arrays[which], batch, values);
    default:
        return read([&](Cell half) {
            return doubles ? species_at<double>(pass, half, which) : species_at<float>(pass, half, which);
        });
    }
}

struct Interpretation {
    const Fill& fill;
    const Tape* tape; ///< null for a formula that is the same in every cell
    bool doubles;

    void evaluate(Batch& batch, double* registers) const {
        const Pass& pass = fill.pass;
        const auto values = [&](int number) { return registers + number * Batch::most_cells; };
        for (const Tape::Instruction& next : tape->instructions) {
            const auto [a, b, c] = next.operands;
            const auto repeat = [&](double value) { std::fill_n(values(next.result), batch.cells(), value); };
            if (next.apply != nullptr)
                next.apply(values(a), values(b), values(c), values(next.result), batch.cells());
            else if (next.slot >= 0)
                repeat((next.node.dependence & formula::on_time) != 0 ? pass.clock[next.slot]
                                                                      : pass.clock.fixed(next.slot));
            else if (next.node.op == Op::constant)
                repeat(next.node.number);
            else
                read_leaf(pass, doubles, next, batch, values(next.result));
        }
        const double* results = values(tape->instructions.back().result);
        batch.each_cell([results, target = fill.target](int n, Cell at) { target.write(at, results[n]); });
        batch.clear();
    }

    template <class Visit> void each_run(const Box& box, Visit visit) const {
        if (fill.cells == nullptr) return cpu::each_row(box, visit);
        for (int n = box.begin.x; n < box.end.x; ++n) visit(fill.cells[n], 1);
    }

    void run(const Box& box) const {
        if (tape == nullptr)
            return each_run(box, [target = fill.target, value = fill.pass.clock[-fill.expression]](Cell at, int count) {
                for (int i = 0; i < count; ++i) target.write(at.moved(0, i), value);
            });
        std::vector<double> registers(static_cast<std::size_t>(tape->registers) * Batch::most_cells);
        Batch batch(fill.pass.domain);
        each_run(box, [&](Cell first, int count) {
            for (int done = 0; done < count;) {
                const int taken = std::min(count - done, Batch::most_cells - batch.cells());
                batch.add(first.moved(0, done), taken);
                done += taken;
                if (batch.cells() == Batch::most_cells) evaluate(batch, registers.data());
            }
        });
        if (batch.cells() > 0) evaluate(batch, registers.data());
    }
};

} // namespace

void interpret(Device& cpu, const Fill& fill, std::span<const Tape> tapes, bool doubles, const Box& box) {
    const Interpretation work{fill, fill.expression < 0 ? nullptr : &tapes[fill.expression], doubles};
    const auto kernel = [](const void* arguments, const Box& part, int /*slot*/) {
        static_cast<const Interpretation*>(arguments)->run(part);
    };
    cpu.launch({.cpu = kernel}, &work, box);
}

} // namespace sim
