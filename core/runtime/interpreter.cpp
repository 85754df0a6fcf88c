#include "core/runtime/interpreter.hpp"

#include "core/base/cell_loops.hpp"
#include "core/scheme/integrators.hpp"

#include <algorithm>
#include <utility>

// Batches gain from wide vectors, and fma() is a call unless the processor is known to have the instruction.
#ifdef __x86_64__
#define SIM_WITH_AVX2_WHERE_THERE_IS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SIM_WITH_AVX2_WHERE_THERE_IS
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
    bool has_long_runs() const { return cells_ >= 16 * run_count_; }

    /// Returns the start of the row that holds all the cells, if one does.
    std::optional<Cell> row() const {
        return run_count_ == 1 ? std::optional(runs_[0].first.with(0, 0)) : std::nullopt;
    }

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
    template <class Visit> SIM_POINT void each_run_at(const formula::Node& leaf, Visit visit) {
        const int* along_x = half_indices(leaf.place[0]);
        int moved[most_cells];
        if (leaf.shift[0] != 0) {
            each_run([&](int n, Cell first, int count) {
                for (int i = 0; i < count; ++i)
                    moved[n + i] = shifted_half(domain_, 0, first.x + i, along_x[n + i], leaf.shift[0]);
            });
            along_x = moved;
        }
        each_run([&](int n, Cell first, int count) SIM_INLINED {
            const auto along = [&](int axis) {
                return shifted_half(domain_, axis, first[axis], half_index(domain_, axis, leaf.place[axis], first),
                                    leaf.shift[axis]);
            };
            visit(n, along_x + n, count, along(1), along(2));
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
                const auto half = [&](int i) { return half_index(domain_, 0, stagger, first.moved(0, i)); };
                const bool moves = stagger < Stagger::first_face;
                const int begin = std::clamp(1 - first.x, 0, count), // the cells that no side affects
                    end = moves ? std::clamp(domain_.cells.x - 1 - first.x, begin, count) : begin, start = half(begin);
                for (int i = 0; i < begin; ++i) indices[n + i] = half(i);
                for (int i = begin; i < end; ++i) indices[n + i] = start + 2 * (i - begin);
                for (int i = end; i < count; ++i) indices[n + i] = half(i);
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

/// Returns the index of the one value of a file that a point takes along an axis, or -1 if it takes several or none.
int sole_index(const InterpolationWeights& along, int half) {
    if (along.first == nullptr) return 0;
    const int first = along.first[half];
    return along.first[half + 1] == first + 1 && along.weight[first] == 1 ? along.index[first] : -1;
}

/// Interpolates a record of a field to some points of a row. On a refined grid they share a few columns of the file, so
/// the sums across the row are taken once for each of those.
SIM_POINT void interpolate_row(const Forcing& field, int record, Cell row, const int* along_x, int count,
                               double* values) {
    constexpr int entries_in_a_cell = 4; // two for its centre, and two for its face
    const InterpolationWeights along = field.interpolation[0];
    const auto across = [&](int x) SIM_INLINED { return sum_across<1>(field, record, x, row); };
    WeightedSums<1> columns[Batch::most_cells + 2];
    int first = 0, known = 0;
    const bool has_ends = count > 4 && along.first != nullptr && !lies_beyond(along, along_x[0]) &&
                          !lies_beyond(along, along_x[count - 1]);
    if (has_ends && !lies_beyond(field.interpolation[1], row.y) && !lies_beyond(field.interpolation[2], row.z)) {
        const auto [low, high] =
            std::minmax(along.index[along.first[along_x[0]]], along.index[along.first[along_x[count - 1] + 1] - 1]);
        first = std::max(low - 1, 0); // the entries of a point are in no order
        known = std::clamp(high + 1 - first, 0, count + 2);
        for (int n = 0; n < known; ++n) columns[n] = across(first + n);
    }
    const auto is_known = [&](int x) { return static_cast<unsigned>(x - first) < static_cast<unsigned>(known); };
    const auto column = [&](int x) SIM_INLINED { return is_known(x) ? columns[x - first] : across(x); };
    // Returns whether the points from `i` to `i + more` each take two known columns, and all take the same.
    const auto are_alike = [&](int i, int more) {
        const int entry = along.first[along_x[i]], last = entry + entries_in_a_cell * more;
        return along_x[i + more] == along_x[i] + 2 * more && along.first[along_x[i + more] + 1] == last + 2 &&
               along.first[along_x[i + more]] == last && along.index[last] == along.index[entry] &&
               along.index[last + 1] == along.index[entry + 1] && is_known(along.index[entry]) &&
               is_known(along.index[entry + 1]);
    };
    for (int i = 0, usual = 1; i < count;) {
        if (known == 0 || !are_alike(i, 0)) {
            values[i] = interpolate<1>(field, row.with(0, along_x[i]), column).values[0];
            ++i;
            continue;
        }
        int length = std::min(usual, count - i);
        while (!are_alike(i, length - 1)) --length;
        while (i + length < count && are_alike(i, length)) ++length;
        const int entry = along.first[along_x[i]];
        const WeightedSums<1> one = columns[along.index[entry] - first],
                              other = columns[along.index[entry + 1] - first];
        const double* weights = along.weight + entry;
        for (int k = 0; k < length; ++k, weights += entries_in_a_cell) {
            const WeightedSums<1> sums = WeightedSums<1>{}.plus(weights[0], one).plus(weights[1], other);
            values[i + k] = sums.values[0] / sums.weights[0]; // NaN in a gap
        }
        usual = length;
        i += length;
    }
}

// This gives the values of `records_at` a row at a time. On a file's own cells, most points need no interpolation.
SIM_WITH_AVX2_WHERE_THERE_IS void read_record(const Pass& pass, const formula::Node& leaf, Batch& batch,
                                              double* values) {
    const Forcing field = pass.inputs.fields[leaf.index];
    batch.each_run_at(leaf, [&](int n, const int* along_x, int count, int y, int z) SIM_INLINED {
        double* own = values + n;
        const Cell row{0, sole_index(field.interpolation[1], y), sole_index(field.interpolation[2], z)};
        const double* stored = (row.y | row.z) < 0 ? nullptr : field.records[leaf.record].array.address<double>(row);
        int done = 0;
        for (int x = 0;
             stored != nullptr && done < count && (x = sole_index(field.interpolation[0], along_x[done])) >= 0;)
            own[done++] = stored[x] + 0.0; // interpolation turns -0 into 0 too
        if (done < count) interpolate_row(field, leaf.record, {0, y, z}, along_x + done, count - done, own + done);

        int gaps = 0, centres[Batch::most_cells];
        for (int i = 0; i < count; ++i) gaps += is_fluid(own[i]) ? 0 : 1;
        if (gaps == 0) return;
        double at_centres[Batch::most_cells];
        for (int i = 0; i < count; ++i) centres[i] = centre_of(pass.domain, {along_x[i], y, z}).x;
        interpolate_row(field, leaf.record, centre_of(pass.domain, {0, y, z}), centres, count, at_centres);
        for (int i = 0; i < count; ++i) own[i] = is_fluid(own[i]) ? own[i] : at_centres[i];
    });
}

/// Reads a leaf that has a value in each cell. Most runs lie in one piece in memory.
template <class Address>
void read_cells(const Domain& domain, const formula::Node& leaf, Batch& batch, double* values, Address address) {
    batch.each_run_at(leaf, [&](int n, const int* along_x, int count, int y, int z) {
        const auto of = [&](int i) { return address(domain.place_of(cell_of(domain, {along_x[i], y, z}))); };
        const auto is_inside = [&](int i) { return along_x[i] > 1 && along_x[i] < 2 * domain.cells.x - 2; };
        for (int i = 0, end = 0; i < count; i = end) { // beside a side, the cells repeat or wrap
            for (end = is_inside(i) ? count : i + 1; along_x[end - 1] != along_x[i] + 2 * (end - 1 - i);) --end;
            while (end > i + 1 && !is_inside(end - 1)) --end;
            if (of(end - 1) - of(i) != end - 1 - i) end = i + 1;
            std::copy_n(of(i), end - i, values + n + i);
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
        if (array.stride[0] == 1)
            std::copy_n(values + n, count, row);
        else
            for (int i = 0; i < count; ++i) row[i * array.stride[0]] = static_cast<Real>(values[n + i]);
    });
}

__attribute__((flatten)) void read_leaf(const Pass& pass, bool doubles, const Tape::Instruction& instruction,
                                        Batch& batch, double* values) {
    const formula::Node& leaf = instruction.node;
    const int which = leaf.index;
    const auto read = [&](auto at_a_point) {
        batch.each_run_at(leaf, [&](int n, const int* along_x, int count, int y, int z) {
            const int different = varies_along_a_row(leaf) ? count : 1;
            for (int i = 0; i < different; ++i) values[n + i] = at_a_point(Cell{along_x[i], y, z});
            std::fill(values + n + different, values + n + count, values[n]);
        });
    };
    switch (leaf.op) {
    case Op::position: return read([&](Cell half) { return pass.inputs.position[which][half[which]]; });
    case Op::size: return read([&](Cell half) { return pass.inputs.size[which][half[which]]; });
    case Op::mask:
        return read_cells(pass.domain, leaf, batch, values,
                          [&](Cell at) { return pass.inputs.mask + pass.domain.held().rank(at); });
    case Op::kept:
        return read_cells(pass.domain, leaf, batch, values,
                          [&](Cell at) { return pass.inputs.arrays[which].address<double>(at); });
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

bool are_all_zero(const double* values, int count) {
    return std::all_of(values, values + count, [](double value) { return value == 0; });
}

/// The results that are the same along a row, by instruction, so that its later batches need not repeat them.
struct RowValues {
    std::optional<Cell> row;
    std::vector<double> values;
};

struct Interpretation {
    const Fill& fill;
    const Tape* tape; ///< null for a formula that is the same in every cell
    bool doubles;

    SIM_WITH_AVX2_WHERE_THERE_IS void evaluate(Batch& batch, double* registers, RowValues& known) const {
        const Pass& pass = fill.pass;
        const auto values = [&](int number) { return registers + number * Batch::most_cells; };
        const bool is_known = known.row && known.row == batch.row();
        known.row = batch.row();
        const double* results = values(tape->instructions.back().result);
        for (double* kept = known.values.data(); const Tape::Instruction& next : tape->instructions) {
            double& of_row = *kept++;
            if (is_known && !varies_along_a_row(next.node)) {
                if (!next.is_for_whole_rows) std::fill_n(values(next.result), batch.cells(), of_row);
                continue;
            }
            const auto [a, b, c] = next.operands;
            const bool once_a_run = next.is_for_whole_rows && batch.has_long_runs();
            const auto repeat = [&](double value) {
                if (once_a_run)
                    batch.each_run([&](int n, Cell /*first*/, int /*count*/) { values(next.result)[n] = value; });
                else
                    std::fill_n(values(next.result), batch.cells(), value);
            };
            const bool is_slow = next.node.op > Op::abs;
            if (next.apply != nullptr && !varies_along_a_row(next.node) && (is_slow || batch.has_long_runs()))
                batch.each_run([&, a = a, b = b, c = c](int n, Cell /*first*/, int count) {
                    double* result = values(next.result) + n;
                    next.apply(values(a) + n, values(b) + n, values(c) + n, result, 1);
                    if (!once_a_run) std::fill_n(result + 1, count - 1, *result);
                });
            else if (next.apply != nullptr)
                next.apply(values(a), values(b), values(c), values(next.result), batch.cells());
            else if (next.slot >= 0)
                repeat((next.node.dependence & formula::on_time) != 0 ? pass.clock[next.slot]
                                                                      : pass.clock.fixed(next.slot));
            else if (next.node.op == Op::constant)
                repeat(next.node.number);
            else
                read_leaf(pass, doubles, next, batch, values(next.result));
            of_row = *values(next.result);
            if (&next - tape->instructions.data() != tape->gate || !are_all_zero(values(next.result), batch.cells()))
                continue;
            results = values(next.result);
            std::fill_n(values(next.result), batch.cells(), tape->if_closed);
            if (!is_known) known.row.reset(); // the later instructions have not run in this row
            break;
        }
        (fill.target.store.doubles ? write_array<double> : write_array<float>)(fill.target.store.store.array, batch,
                                                                               results);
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
        RowValues known{{}, std::vector<double>(tape->instructions.size())};
        each_run(box, [&](Cell first, int count) {
            for (int done = 0; done < count;) {
                const int taken = std::min(count - done, Batch::most_cells - batch.cells());
                batch.add(first.moved(0, done), taken);
                done += taken;
                if (batch.cells() == Batch::most_cells) evaluate(batch, registers.data(), known);
            }
        });
        if (batch.cells() > 0) evaluate(batch, registers.data(), known);
    }
};

} // namespace

void interpret(Device& cpu, const Fill& fill, std::span<const Tape> tapes, bool doubles, const Box& box) {
    const Interpretation work{fill, fill.target.expression < 0 ? nullptr : &tapes[fill.target.expression], doubles};
    const auto kernel = [](const void* arguments, const Box& part, int /*slot*/) {
        static_cast<const Interpretation*>(arguments)->run(part);
    };
    cpu.launch({.cpu = kernel, .cells_in_a_call = fill.cells != nullptr ? Device::cost_of_a_listed_cell : 1}, &work,
               box);
}

} // namespace sim
