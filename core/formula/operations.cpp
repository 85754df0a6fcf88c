// The operators and functions of the formula language: name, C++ and value side by side.
#include "core/formula/functions.hpp"
#include "core/formula/graph.hpp"

#include <algorithm>

namespace sim::formula {
namespace {

template <auto Value>
void in_a_loop(const double* a, const double* b, const double* c, double* __restrict results, int count) {
    for (int n = 0; n < count; ++n) results[n] = Value(a[n], b[n], c[n]);
}

#ifdef __x86_64__
template <auto Value>
__attribute__((flatten, target("avx2"))) void with_avx2(const double* a, const double* b, const double* c,
                                                        double* __restrict results, int count) {
    in_a_loop<Value>(a, b, c, results, count);
}
#endif

template <auto Value> void apply_to_all(const double* a, const double* b, const double* c, double* results, int count) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return with_avx2<Value>(a, b, c, results, count);
#endif
    in_a_loop<Value>(a, b, c, results, count);
}

#define SIM_LAMBDA(expression)                                                                                         \
    [](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) { return static_cast<double>(expression); }
#define SIM_VALUE(expression) SIM_LAMBDA(expression), apply_to_all<SIM_LAMBDA(expression)>
#define SIM_UNARY(name) {Op::name, #name, 1, #name "({0})", SIM_VALUE(name(a))}
#define SIM_BINARY(name) {Op::name, #name, 2, #name "({0}, {1})", SIM_VALUE(name(a, b))}

constexpr Operation table[] = {
    {Op::negate, "", 1, "-{0}", SIM_VALUE(-a)},
    {Op::add, "", 2, "{0} + {1}", SIM_VALUE(a + b)},
    {Op::subtract, "", 2, "{0} - {1}", SIM_VALUE(a - b)},
    {Op::multiply, "", 2, "{0} * {1}", SIM_VALUE(a * b)},
    {Op::divide, "", 2, "{0} / {1}", SIM_VALUE(a / b)},
    {Op::less, "", 2, "{3}({0} < {1})", SIM_VALUE(a < b)},
    {Op::less_equal, "", 2, "{3}({0} <= {1})", SIM_VALUE(a <= b)},
    {Op::equal, "", 2, "{3}({0} == {1})", SIM_VALUE(a == b)},
    {Op::not_equal, "", 2, "{3}({0} != {1})", SIM_VALUE(a != b)},
    {Op::both, "", 2, "{3}(({0} != 0) & ({1} != 0))", SIM_VALUE(a != 0 && b != 0)},
    {Op::either, "", 2, "{3}(({0} != 0) | ({1} != 0))", SIM_VALUE(a != 0 || b != 0)},
    {Op::invert, "", 1, "{3}({0} == 0)", SIM_VALUE(a == 0)},
    {Op::select, "if", 3, "choose({0} != 0, {1}, {2})", SIM_VALUE(a != 0 ? b : c)},
    {Op::min, "min", 2, "least({0}, {1})", SIM_VALUE(least(a, b))},
    {Op::max, "max", 2, "greatest({0}, {1})", SIM_VALUE(greatest(a, b))},
    {Op::abs, "abs", 1, "fabs({0})", SIM_VALUE(fabs(a))},
    SIM_UNARY(sign),
    SIM_UNARY(floor),
    SIM_UNARY(ceil),
    SIM_BINARY(mod),
    SIM_UNARY(sqrt),
    SIM_UNARY(exp),
    SIM_UNARY(log),
    SIM_UNARY(log10),
    SIM_BINARY(pow),
    SIM_UNARY(sin),
    SIM_UNARY(cos),
    SIM_UNARY(tan),
    SIM_UNARY(asin),
    SIM_UNARY(acos),
    SIM_UNARY(atan),
    SIM_BINARY(atan2),
    SIM_UNARY(sinh),
    SIM_UNARY(cosh),
    SIM_UNARY(tanh),
    SIM_UNARY(erf),
    SIM_UNARY(erfc),
    {Op::day_of_year, "", 1, "day_of_year({0})", SIM_VALUE(day_of_year(a))},
    {Op::sum_above, "", 1, "", SIM_VALUE(a)}, // the host only samples how it changes
    {Op::along_0, "", 1, "", SIM_VALUE(0 * a)},
    {Op::along_1, "", 1, "", SIM_VALUE(0 * a)},
    {Op::along_2, "", 1, "", SIM_VALUE(0 * a)},
    {Op::laplacian, "", 1, "", SIM_VALUE(0 * a)},
};

} // namespace

std::span<const Operation> operations() { return table; }

const Operation& operation(Op op) { return *std::ranges::find(table, op, &Operation::op); }

} // namespace sim::formula
