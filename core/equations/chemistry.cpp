#include "core/equations/chemistry.hpp"

#include "core/kernels/gpu/sizes.hpp"
#include "core/scheme/time_fit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {

using formula::Context;
using formula::Id;

namespace {

/// A long function is not inlined, or an integrator would hold a copy of it for each of its stages.
std::string_view inlining(std::string_view statements) {
    return std::ranges::count(statements, '\n') > 300 ? "SIM_RARE" : "SIM_POINT";
}

/// Whether a formula only adds and multiplies the values that depend on `variables`.
bool is_polynomial(const formula::Graph& graph, Id root, unsigned variables) {
    const auto is_given = [&](const formula::Node& node) { return (node.dependence & variables) == 0; };
    return std::ranges::all_of(graph.needed({&root, 1}, is_given),
                               [&](Id id) { return is_given(graph[id]) || graph[id].op <= formula::Op::multiply; });
}

} // namespace

Chemistry::Chemistry(const Model& model, const Isotherms& isotherms, CoefficientTable& coefficients) {
    const std::vector<int>& roles = model.reaction_species;
    const std::vector<Id> given = isotherms.rates();
    std::vector<Id> rates;
    std::vector<formula::Result> results;
    std::string marks;
    for (int s = 0; const Species& species : model.species) {
        const bool by_module =
            !model.reaction.module->formulas_only && (roles.empty() || std::ranges::count(roles, s) > 0);
        marks += by_module || !model.graph.is(species.rate.id, 0) ? '1' : '0';
        rates.push_back(coefficients.for_kernel(given[s]));
        results.push_back({rates.back(), fmt::format("rate[{}] = {{}};", s++)});
    }
    reacts_ = marks.find('1') != std::string::npos;
    if (reacts_ && model.integrator == Integrator::automatic &&
        std::ranges::none_of(isotherms.all, &Isotherms::Sorbing::lags))
        linear_ = LinearKinetics::of(model, coefficients);
    adaptive_ = reacts_ && !linear_ &&
                (model.integrator == Integrator::automatic || model.integrator == Integrator::rosenbrock);

    const std::string statements = coefficients.print(results, Context::rates, adaptive_);
    length_ = static_cast<int>(std::ranges::count(statements, '\n'));
    functions_ = fmt::format(R"(template <class Number, class Time, class Where>
{} static void rates(const Pass& pass, Clock clock, Where at, Time time, int quarter,
const Number* __restrict__ c, Number* __restrict__ rate) {{
{}}}
)",
                             inlining(statements), statements);
    code_ = fmt::format(R"(SIM_POINT static constexpr bool has_rate(int s) {{ return "{}"[s] == '1'; }}
SIM_POINT static constexpr int role(int n) {{ constexpr int roles[] = {{{}}}; return roles[n]; }}
)",
                        marks, fmt::join(roles.empty() ? std::vector{0} : roles, ", "));

    const auto is_plain = [&](Id rate) { return is_polynomial(model.graph, rate, formula::on_species); };
    code_ += fmt::format("static constexpr bool is_polynomial = {};\n",
                         model.reaction.module->formulas_only && std::ranges::all_of(rates, is_plain));

    constexpr std::size_t vectors = 28; // the stages of both integrators, and the cell with its changes
    vector_bytes_ = vectors * rates.size() * sizeof(double);
    is_short_ = adaptive_ ? length_ <= 60 && model.integrator == Integrator::automatic : length_ <= 150;
    std::string_view integrator = reacts_ && model.integrator == Integrator::rk4 ? "RungeKutta4" : "Euler";
    if (adaptive_) {
        const bool asked = model.integrator == Integrator::rosenbrock;
        integrator = asked ? "Rosenbrock" : "Switching";
        if (!add_jacobian(model, coefficients, rates)) {
            constexpr std::string_view cause = "the factors of the reactions' Jacobian have more than 50,000 entries";
            if (asked) model.integrator_origin.reject(fmt::format("cannot be \"rosenbrock\": {}", cause));
            warning_ = model.integrator_origin.describe(
                "warning",
                fmt::format("{}, so they are integrated explicitly, which is slow where they are stiff", cause));
            integrator = "DormandPrince";
        }
    }
    const auto follows_a_species = [&](const Source& source) {
        return model.graph.depends(source.strength.id, formula::on_species);
    };
    if (has_a_large_matrix() && model.reaction.module->formulas_only && !model.has_a_hold() &&
        std::ranges::none_of(model.sources, follows_a_species))
        for_warps_ = WarpKinetics::of(model.graph, coefficients, rates);
    // A module's code may branch on a species. The values of each cell in a pack lie on the stack of one thread.
    constexpr std::size_t most_bytes_of_a_cell = 128 << 10;
    code_ += fmt::format("static constexpr bool goes_abreast = {};\n",
                         adaptive_ && model.reaction.module->formulas_only &&
                             vector_bytes_ + (lu_ ? lu_->count : 0) * sizeof(double) <= most_bytes_of_a_cell);
    code_ += linear_ ? linear_->code : "struct Propagator;\n";
    if (const auto parts = static_cast<int>(coefficients.parts_in_time().size()); parts > 0)
        first_fit_slot_ = coefficients.spare_slots(1 + parts * TimeFit::slots);
    code_ += fmt::format("static constexpr int first_fit_slot = {};\nusing Integrator = sim::{};\n", first_fit_slot_,
                         linear_ ? "Exponential" : integrator);
}

// A compiled module may couple any species to any other, so its Jacobian is taken to be dense, and is computed with
// dual numbers.
bool Chemistry::add_jacobian(const Model& model, CoefficientTable& coefficients, std::span<const Id> rates) {
    const bool printed = model.reaction.module->formulas_only;
    const auto count = static_cast<int>(rates.size());
    const std::vector<formula::Derivatives> derivatives = formula::derivatives(model.graph, rates);
    std::vector<std::set<int>> pattern(rates.size());
    for (int row = 0; row < count; ++row)
        for (int column = 0; column < count; ++column)
            if (!printed || derivatives[row].contains(column)) pattern[row].insert(column);
    lu_ = lay_out_lu(pattern);
    if (!lu_) return false;

    drifts_ = !printed;
    std::vector<formula::Result> results;
    for (int row = 0; printed && row < count; ++row) {
        formula::Derivatives slopes = derivatives[row];
        slopes.try_emplace(row, model.graph.constant(0));
        for (const auto& [by, slope] : slopes) {
            drifts_ |= by == formula::by_time;
            const std::string target = by == formula::by_time
                                           ? fmt::format("drift[{}] = ", row)
                                           : fmt::format("matrix[{} * Matrix::stride] = -", lu_->entries[row].at(by));
            const bool is_plain = is_polynomial(model.graph, slope, formula::changing);
            results.push_back({slope, target + (is_plain ? "({});" : "usable_slope({});")});
        }
    }
    const std::string statements = coefficients.print(results, Context::rates, true);
    functions_ += fmt::format(R"(static constexpr bool has_jacobian = {};
template <class Number, class Where>
{} static void jacobian(const Pass& pass, Clock clock, Where at, Number time,
const Number* __restrict__ c, Number* __restrict__ matrix, Number* __restrict__ drift) {{
using Time = Number;
constexpr int quarter = -1;
for (int n = {}; n < Matrix::entries; ++n) matrix[n * Matrix::stride] = 0;
{}}}
)",
                              printed, inlining(statements), lu_->first_fill, statements);
    includes_ = "#include \"core/scheme/rosenbrock.hpp\"\n";
    if (!printed) {
        includes_ += "#include \"core/scheme/dual.hpp\"\n";
        code_ += "using Dual = sim::Dual;\n";
    }
    return true;
}

std::size_t Chemistry::operation_count() const { return lu_ ? lu_->elimination.size() + lu_->substitution.size() : 0; }

bool Chemistry::has_a_large_matrix() const { return operation_count() > 2000; }

std::vector<MatrixOperation> Chemistry::operations() const {
    if (!lu_ || !has_a_large_matrix()) return {};
    std::vector<MatrixOperation> all = lu_->elimination;
    all.insert(all.end(), lu_->substitution.begin(), lu_->substitution.end());
    return all;
}

// A GPU reads a large matrix from main memory, and does that four times as fast if the operations are written out.
std::string Chemistry::code(bool gpu) const {
    if (gpu && for_warps_) return code_ + for_warps_->tables.get().code;
    if (!lu_) return code_ + functions_ + "struct Matrix;\n";
    constexpr std::size_t most_written_out = 16'000;
    const bool is_large = has_a_large_matrix();
    const bool is_written_out = !is_large || (gpu && operation_count() <= most_written_out);
    const std::span<const MatrixOperation> elimination = lu_->elimination, substitution = lu_->substitution;
    const auto visits = [](std::span<const MatrixOperation> list, std::size_t first, bool writes_out) {
        if (!writes_out)
            return fmt::format("each_operation(pass.matrix_operations + {}, {}, visit);\n", first, list.size());
        std::string text;
        for (const auto& [a, b, c] : list) text += fmt::format("visit({}, {}, {});\n", a, b, c);
        return text;
    };
    return code_ + functions_ +
           fmt::format(R"(struct Matrix {{
static constexpr int entries = {}, stride = {};
static constexpr bool drifts = {}, is_large = {};
template <class Visit> SIM_POINT static void each_elimination(const Pass& pass, Visit visit) {{
{}}}
template <class Visit> SIM_POINT static void each_substitution(const Pass& pass, Visit visit) {{
{}}}
template <class Visit> SIM_POINT static void each_entry(const Pass& pass, Visit visit) {{
{}}}
}};
)",
                       lu_->count, gpu && is_large ? gpu::warp_size : 1, drifts_, is_large,
                       visits(elimination, 0, is_written_out), visits(substitution, elimination.size(), is_written_out),
                       visits(substitution, elimination.size(), !is_large));
}

} // namespace sim
