#include "core/equations/warp_kinetics.hpp"

#include "core/equations/lane_schedule.hpp"
#include "core/equations/mass_action.hpp"
#include "core/equations/memory_banks.hpp"
#include "core/equations/sparse_lu.hpp"
#include "core/formula/derivative.hpp"
#include "core/kernels/gpu/sizes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {
namespace {

using Sums = std::vector<SumOfProducts>;
constexpr int most_places = 47 * 1024 / sizeof(double); // of the 48 KiB that a block may declare

/// Gives each value of a cell its place, and writes the sums over them. The places are, in order: 0, 1 and a spare one,
/// the shift of the diagonal, a vector that goes in and one that comes out, the matrix, the constants, and scratch.
class CellLayout {
public:
    CellLayout(formula::Graph& graph, const MassAction& mechanism, const SparseLu& lu)
        : graph_(graph), mechanism_(mechanism), lu_(lu), count_(static_cast<int>(mechanism.yields.size())),
          matrix_(state + 2 * count_), scratch_(matrix_ + lu.count) {
        place_of(-1.0);
        for (const MassAction::Speed& speed : mechanism.speeds) place_of(speed.constant);
        for (const std::map<int, double>& yields : mechanism.yields)
            for (const auto& [n, yield] : yields) {
                place_of(yield);
                for (const int reactant : mechanism.speeds[n].reactants) place_of(yield * order_in(n, reactant));
            }
    }

    static constexpr int shift = LaneOperation::inverts + 1, state = shift + 1;
    int result() const { return state + count_; }
    int matrix() const { return matrix_; }
    const std::map<formula::Id, int>& constants() const { return constants_; }
    /// The scratch of one table after another begins here. `next_free` is where that of the latest has come to.
    int scratch() const { return scratch_; }
    int next_free = 0;

    /// From the concentrations in `state` to their rates in `result`. The speeds take their constants from `places`,
    /// and those that it lacks are left out.
    Sums rates(const std::map<formula::Id, int>& places) {
        Sums sums;
        std::map<int, int> speeds;
        for (int n = 0; const MassAction::Speed& speed : mechanism_.speeds) {
            if (places.contains(speed.constant)) speeds[n] = product(sums, places.at(speed.constant), speed.reactants);
            ++n;
        }
        for (int s = 0; s < count_; ++s) {
            SumOfProducts& sum = sums.emplace_back(SumOfProducts{result() + s});
            for (const auto& [n, yield] : mechanism_.yields[s])
                if (speeds.contains(n)) sum.products.push_back({place_of(yield), speeds[n]});
        }
        return sums;
    }

    /// From `state` to the derivatives of the speeds, and to the diagonal of the Jacobian in `result`.
    Sums slopes() {
        Sums sums;
        std::map<std::pair<int, int>, int> slopes;
        for (int row = 0; row < count_; ++row)
            for (const auto& [n, yield] : mechanism_.yields[row]) {
                const MassAction::Speed& speed = mechanism_.speeds[n];
                for (const int column : std::set(speed.reactants.begin(), speed.reactants.end())) {
                    std::vector<int> others = speed.reactants;
                    others.erase(std::ranges::find(others, column));
                    if (!slopes.contains({n, column}))
                        slopes[{n, column}] = product(sums, place_of(speed.constant), others);
                    jacobian_[{row, column}].push_back({place_of(yield * order_in(n, column)), slopes[{n, column}]});
                }
            }
        for (int s = 0; s < count_; ++s) sums.push_back({result() + s, jacobian_[{s, s}]});
        return sums;
    }

    /// From what `slopes` leaves to Crout's factors of J - shift I. The diagonal gets minus the inverse pivots, and the
    /// upper triangle is multiplied by those. Every operation is then an addition.
    Sums factors() {
        Sums sums;
        for (const int row : lu_.order) {
            std::map<int, std::vector<SumOfProducts::Product>> products;
            for (const auto& [column, entry] : lu_.entries[row]) products[column] = jacobian_[{row, column}];
            products[row] = {{result() + row, LaneOperation::one}, {shift, place_of(-1.0)}};
            for (const int column : lu_.order) {
                if (!products.contains(column)) continue;
                const bool is_lower = precedes(column, row);
                const int scale =
                    column == row ? LaneOperation::inverts : (is_lower ? LaneOperation::one : at(row, row));
                sums.push_back({at(row, column), products[column], scale});
                for (const auto& [later, entry] : lu_.entries[column])
                    if (is_lower && precedes(column, later))
                        products[later].push_back({at(row, column), at(column, later)});
            }
        }
        return sums;
    }

    /// From a right-hand side in `result` to the solution in `state`.
    Sums solution() {
        Sums forward, back;
        const int halfway = next_free;
        next_free += count_;
        for (const int row : lu_.order) {
            forward.push_back({halfway + row, {{result() + row, LaneOperation::one}}, at(row, row)});
            back.push_back({state + row, {{halfway + row, LaneOperation::one}}});
            for (const auto& [column, entry] : lu_.entries[row]) {
                if (precedes(column, row)) forward.back().products.push_back({at(row, column), halfway + column});
                if (precedes(row, column)) back.back().products.push_back({at(row, column), state + column});
            }
        }
        forward.insert(forward.end(), back.rbegin(), back.rend());
        return forward;
    }

private:
    int place_of(double number) { return place_of(graph_.constant(number)); }
    int place_of(formula::Id constant) {
        if (graph_.is(constant, 1)) return constants_[constant] = LaneOperation::one;
        const auto [entry, is_new] = constants_.try_emplace(constant, scratch_);
        scratch_ += is_new ? 1 : 0;
        return entry->second;
    }

    int at(int row, int column) const { return matrix_ + lu_.entries[row].at(column); }
    bool precedes(int a, int b) const { return lu_.turns[a] < lu_.turns[b]; }
    double order_in(int speed, int species) const {
        return static_cast<double>(std::ranges::count(mechanism_.speeds[speed].reactants, species));
    }

    /// Returns the place of a value times some concentrations. One operation takes two of them.
    int product(Sums& sums, int value, const std::vector<int>& species) {
        for (std::size_t n = 0; n < species.size(); n += 2) {
            sums.push_back({next_free++,
                            {{value, state + species[n]}},
                            n + 1 < species.size() ? state + species[n + 1] : LaneOperation::one});
            value = sums.back().target;
        }
        return value;
    }

    formula::Graph& graph_;
    const MassAction& mechanism_;
    const SparseLu& lu_;
    int count_, matrix_, scratch_;
    std::map<formula::Id, int> constants_;
    std::map<std::pair<int, int>, std::vector<SumOfProducts::Product>> jacobian_; ///< by row and column
};

struct NamedSums {
    std::string_view name;
    Sums sums;
    int weight; ///< how often they run in a sub-step
};

/// A lane loads its operations of two rounds at once, and reads past the last.
std::vector<LaneOperation> in_pairs(const std::vector<LaneOperation>& operations) {
    constexpr std::size_t lanes = gpu::warp_size;
    std::vector<LaneOperation> all(operations.size() + LaneOperation::rounds_ahead * lanes);
    for (std::size_t n = 0; n < operations.size(); ++n)
        all[n / (2 * lanes) * 2 * lanes + n % lanes * 2 + n / lanes % 2] = operations[n];
    return all;
}

/// `members` are those of the struct `Mechanism` that do not depend on the schedule.
WarpKinetics::Tables tables_of(const std::vector<NamedSums>& all, int first_movable, int places,
                               const std::string& members) {
    std::string code = "struct Mechanism {\n";
    std::vector<LaneOperation> operations;
    std::vector<int> weights;
    for (const auto& [name, sums, weight] : all) {
        const std::vector<LaneOperation> own = schedule_on_lanes(sums);
        const std::size_t rounds = own.size() / gpu::warp_size;
        code += fmt::format("struct {} {{ static constexpr int first = {}, rounds = {}; }};\n", name, operations.size(),
                            rounds);
        operations.insert(operations.end(), own.begin(), own.end());
        weights.insert(weights.end(), rounds, weight);
    }
    const std::vector<int> moved = spread_over_banks(operations, weights, first_movable, places);
    code += fmt::format("static constexpr int places = {}, all_moved[] = {{{}}};\n"
                        "template <int Place> static constexpr int moved = all_moved[Place];\n",
                        std::ranges::max(moved) + 1, fmt::join(moved, ", "));
    return {code + members + "};\n", in_pairs(operations)};
}

std::optional<SparseLu> factors_of(const MassAction& mechanism) {
    constexpr std::size_t most_operations = 60'000;
    std::vector<std::set<int>> pattern;
    for (const std::map<int, double>& yields : mechanism.yields) {
        std::set<int>& columns = pattern.emplace_back();
        for (const auto& [n, yield] : yields)
            columns.insert(mechanism.speeds[n].reactants.begin(), mechanism.speeds[n].reactants.end());
    }
    const std::optional<SparseLu> lu = lay_out_lu(pattern);
    return lu && lu->count < most_places && lu->elimination.size() <= most_operations ? lu : std::nullopt;
}

/// Every lane evaluates all the constants that change in time, at each stage. That is too slow for many that also vary
/// from cell to cell.
bool are_quick_to_evaluate(const formula::Graph& graph, std::span<const formula::Id> timed) {
    const auto is_given = [](const formula::Node& node) {
        return node.is_scalar() || (node.dependence & formula::on_time) == 0;
    };
    return std::ranges::count_if(graph.needed(timed, is_given), [&](formula::Id id) { return !is_given(graph[id]); }) <=
           100;
}

/// Returns the code of a function that puts some values into their places.
std::string function_for(CoefficientTable& coefficients, std::string_view name,
                         const std::vector<formula::Result>& values) {
    return fmt::format(
        R"(SIM_POINT static void {}(const Pass& pass, Clock clock, Cell at, double time, int quarter, double* places) {{
using Number = double;
using Time = double;
{}}}
)",
        name, coefficients.print(values, formula::Context::rates, true));
}

} // namespace

std::optional<WarpKinetics> WarpKinetics::of(formula::Graph& graph, CoefficientTable& coefficients,
                                             std::span<const formula::Id> rates) {
    const std::optional<MassAction> mechanism = MassAction::of(graph, rates);
    const std::optional<SparseLu> lu = mechanism ? factors_of(*mechanism) : std::nullopt;
    if (!mechanism || !lu) return std::nullopt;
    CellLayout layout(graph, *mechanism, *lu);

    std::vector<formula::Id> timed;
    std::map<formula::Id, int> places_of_slopes;
    for (const auto& [constant, place] : layout.constants()) {
        if (!graph.depends(constant, formula::on_time)) continue;
        places_of_slopes[constant] = layout.scratch() + static_cast<int>(timed.size());
        timed.push_back(constant);
    }
    if (!are_quick_to_evaluate(graph, timed)) return std::nullopt;

    std::vector<NamedSums> all;
    int places = 0;
    const auto add = [&](std::string_view name, Sums sums, int weight) {
        all.push_back({name, with_short_sums(std::move(sums), layout.next_free), weight});
        places = std::max(places, layout.next_free);
    };
    constexpr int stages = 6; // of Rodas4
    layout.next_free = layout.scratch();
    add("Rates", layout.rates(layout.constants()), stages);
    layout.next_free = layout.scratch();
    add("Solution", layout.solution(), stages);
    layout.next_free = layout.scratch() + static_cast<int>(timed.size());
    add("Drift", layout.rates(places_of_slopes), 1);
    layout.next_free = layout.scratch();
    add("Slopes", layout.slopes(), 1);
    add("Factors", layout.factors(), 1);
    if (places > most_places) return std::nullopt;

    std::vector<formula::Result> uniform, of_cell, in_time, slopes_in_time;
    for (const auto& [constant, place] : layout.constants())
        (places_of_slopes.contains(constant) ? in_time : (graph[constant].is_scalar() ? uniform : of_cell))
            .push_back({constant, fmt::format("places[moved<{}>] = {{}};", place)});
    for (std::size_t n = 0; const formula::Derivatives& slopes : formula::derivatives(graph, timed))
        slopes_in_time.push_back(
            {slopes.contains(formula::by_time) ? slopes.at(formula::by_time) : graph.constant(0),
             fmt::format("places[moved<{}>] = usable_slope({{}});", places_of_slopes[timed[n++]])});

    std::string code = fmt::format(
        "static constexpr int shift = {}, state = {}, result = {}, matrix = {};\nstatic constexpr bool drifts = {};\n",
        CellLayout::shift, CellLayout::state, layout.result(), layout.matrix(), !timed.empty());
    code += function_for(coefficients, "uniform_constants", uniform);
    code += function_for(coefficients, "constants_of_cell", of_cell);
    code += function_for(coefficients, "constants_in_time", in_time);
    code += function_for(coefficients, "slopes_in_time", slopes_in_time);
    const int after_the_diagonal = layout.matrix() + static_cast<int>(rates.size());
    return WarpKinetics{std::async(std::launch::deferred, tables_of, std::move(all), after_the_diagonal, places, code)};
}

} // namespace sim
