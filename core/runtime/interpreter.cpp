#include "core/runtime/interpreter.hpp"

#include "core/base/cell_loops.hpp"
#include "core/scheme/integrators.hpp"

#include <algorithm>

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

    /// Calls `visit(n, first, count)` for each run, where `n` is the place of its first cell in the batch.
    template <class Visit> SIM_POINT void each_run(Visit visit) const {
        for (int run = 0, n = 0; run < run_count_; n += runs_[run++].count)
            visit(n, runs_[run].first, runs_[run].count);
    }

    /// Calls `visit(n, along_x, count, y, z)` for each run, with the points, in half cells, at which a leaf is taken.
    template <class Visit> SIM_POINT void each_run_at(const formula::Place& place, Visit visit) {
        const int* along_x = half_indices(place[0]);
        each_run([&](int n, Cell first, int count) SIM_INLINED {
            visit(n, along_x + n, count, half_index(domain_, 1, place[1], first),
                  half_index(domain_, 2, place[2], first));
        });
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
            each_run([&](int n, Cell first, int count) {
                for (int i = 0; i < count; ++i) indices[n + i] = half_index(domain_, 0, stagger, first.moved(0, i));
            });
        known_staggers_ |= 1U << number;
        return indices;
    }

    Domain domain_;
    Run runs_[most_cells];
    int run_count_ = 0, cells_ = 0;
    int half_indices_[static_cast<int>(Stagger::last_centre) + 1][most_cells];
    unsigned known_staggers_ = 0;
};

/// The values of a file that a point draws on along one axis.
struct Taps {
    int count;
    const int* index;
    const double* weight;
};

SIM_POINT Taps taps_of(const InterpolationWeights& along, int half) {
    static constexpr int only_index = 0;
    static constexpr double whole = 1;
    if (along.first == nullptr) return {1, &only_index, &whole};
    const int first = along.first[half];
    return {along.first[half + 1] - first, along.index + first, along.weight + first};
}

/// Returns the index of the one value of a file that a point takes along an axis, or -1 if it takes several or none.
SIM_POINT int sole_index(const InterpolationWeights& along, int half) {
    const Taps taps = taps_of(along, half);
    return taps.count == 1 && taps.weight[0] == 1 ? taps.index[0] : -1;
}

/// The valid values of a record that one row of the grid draws on, summed over y and z for each index along x. Points
/// that follow each other mostly share those, so the last two are kept.
class SumsAcross {
public:
    struct Sums {
        int x = -2;
        double values = 0, weights = 0;
    };

    SumsAcross(const Forcing& field, int record, int y, int z)
        : field_(field), record_(field.records[record].array), y_(taps_of(field.interpolation[1], y)),
          z_(taps_of(field.interpolation[2], z)) {}

    bool is_beyond() const { return y_.count == 0 || z_.count == 0; }

    SIM_POINT const Sums& at(int x) {
        Sums& sums = kept_[x & 1];
        if (sums.x == x) return sums;
        sums = {x};
        for (int k = 0; k < z_.count; ++k)
            for (int j = 0; j < y_.count; ++j) {
                const Cell tap{x, y_.index[j], z_.index[k]};
                const double value =
                    (tap.x | tap.y | tap.z) == InterpolationWeights::beyond ? field_.beyond : record_.load<double>(tap);
                if (!is_fluid(value)) continue;
                sums.values += y_.weight[j] * z_.weight[k] * value;
                sums.weights += y_.weight[j] * z_.weight[k];
            }
        return sums;
    }

private:
    const Forcing& field_;
    Array record_;
    Taps y_, z_;
    Sums kept_[2];
};

/// Returns what `interpolate` does, apart from round-off.
SIM_POINT double interpolate_along_x(const Forcing& field, SumsAcross& across, int half) {
    const Taps taps = taps_of(field.interpolation[0], half);
    if (taps.count == 0 || across.is_beyond()) return field.beyond;
    double values = 0, weights = 0;
    for (int i = 0; i < taps.count; ++i) {
        const SumsAcross::Sums& sums = across.at(taps.index[i]);
        values += taps.weight[i] * sums.values;
        weights += taps.weight[i] * sums.weights;
    }
    return weights > 0 ? values / weights : not_a_number<double>();
}

// On a file's own cells, most points need no interpolation. A gap is treated as in `interpolated_records`.
void read_record(const Pass& pass, const formula::Node& leaf, Batch& batch, double* values) {
    const Forcing& field = pass.inputs.fields[leaf.index];
    const Array record = field.records[leaf.record].array;
    batch.each_run_at(leaf.place, [&](int n, const int* along_x, int count, int y, int z) SIM_INLINED {
        const Cell row{0, sole_index(field.interpolation[1], y), sole_index(field.interpolation[2], z)};
        const double* stored = (row.y | row.z) < 0 ? nullptr : record.address<double>(row);
        const Cell cell = cell_of(pass.domain, {0, y, z});
        SumsAcross at_the_points(field, leaf.record, y, z),
            at_the_centres(field, leaf.record, 2 * cell.y + 1, 2 * cell.z + 1);
        for (int i = 0; i < count; ++i) {
            const int x = stored != nullptr ? sole_index(field.interpolation[0], along_x[i]) : -1;
            // Adding 0 turns -0 into 0, as interpolation does.
            double value = x >= 0 ? stored[x] + 0.0 : interpolate_along_x(field, at_the_points, along_x[i]);
            if (!is_fluid(value))
                value = interpolate_along_x(field, at_the_centres, 2 * cell_of(pass.domain, {along_x[i], y, z}).x + 1);
            values[n + i] = value;
        }
    });
}

template <class Real> void read_array(const Array& array, const Batch& batch, double* values) {
    batch.each_run([&](int n, Cell first, int count) {
        if (array.stride[0] == 0)
            std::fill_n(values + n, count, array.load<Real>(first));
        else
            std::copy_n(array.address<Real>(first), count, values + n);
    });
}

template <class Real> void write_array(const Array& array, const Batch& batch, const double* values) {
    batch.each_run([&](int n, Cell first, int count) {
        Real* row = array.address<Real>(first);
        for (int i = 0; i < count; ++i) row[i * array.stride[0]] = static_cast<Real>(values[n + i]);
    });
}

__attribute__((flatten)) void read_leaf(const Pass& pass, bool doubles, const Tape::Instruction& instruction,
                                        Batch& batch, double* values) {
    const formula::Node& leaf = instruction.node;
    const int which = leaf.index;
    const auto read = [&](auto at_a_point) {
        batch.each_run_at(leaf.place, [&](int n, const int* along_x, int count, int y, int z) {
            for (int i = 0; i < count; ++i) values[n + i] = at_a_point(Cell{along_x[i], y, z});
        });
    };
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
        (fill.target.store.doubles
             ? write_array<double>
             : write_array<float>)(fill.target.store.store.array, batch, values(tape->instructions.back().result));
        batch.clear();
    }

    template <class Visit> void each_run(const Box& box, Visit visit) const {
        if (fill.cells == nullptr) return cpu::each_row(box, visit);
        for (int n = box.begin.x; n < box.end.x; ++n) visit(fill.cells[n], 1);
    }

    void run(const Box& box) const {
        if (tape == nullptr)
            return each_run(box, [target = fill.target.store,
                                  value = fill.pass.clock[-fill.target.expression]](Cell at, int count) {
                for (int i = 0; i < count; ++i) target.write(at.moved(0, i), value);
            });
        thread_local std::vector<double> registers;
        registers.resize(std::max(registers.size(), static_cast<std::size_t>(tape->registers) * Batch::most_cells));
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
    const Interpretation work{fill, fill.target.expression < 0 ? nullptr : &tapes[fill.target.expression], doubles};
    const auto kernel = [](const void* arguments, const Box& part, int /*slot*/) {
        static_cast<const Interpretation*>(arguments)->run(part);
    };
    cpu.launch({.cpu = kernel}, &work, box);
}

} // namespace sim
