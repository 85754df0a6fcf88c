#include "core/equations/coefficient_table.hpp"

#include "core/scheme/pass.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

using formula::changing;
using formula::Context;
using formula::Id;

int CoefficientTable::slot(Id scalar) {
    const auto [entry, is_new] = slots_.try_emplace(scalar, Clock::first_scalar + static_cast<int>(scalars_.size()));
    if (is_new) scalars_.push_back(scalar);
    return entry->second;
}

int CoefficientTable::spare_slots(int count) {
    scalars_.insert(scalars_.end(), static_cast<std::size_t>(count), graph_.constant(0));
    return Clock::first_scalar + static_cast<int>(scalars_.size()) - count;
}

bool CoefficientTable::refreshes(Refresh when) const { return std::ranges::count(arrays_, when, &Stored::refresh) > 0; }

std::vector<int> CoefficientTable::arrays_behind(std::vector<int> expressions, const std::vector<int>& arrays) const {
    std::set<int> found;
    const auto add = [&](int array) {
        if (array >= 0 && arrays_[array].refresh != Refresh::never && found.insert(array).second)
            expressions.push_back(arrays_[array].expression);
    };
    std::ranges::for_each(arrays, add);
    for (std::size_t n = 0; n < expressions.size(); ++n)
        for (auto [next, end] = arrays_read_.equal_range(expressions[n]); next != end; ++next) add(next->second);
    return {found.begin(), found.end()};
}

std::vector<int> CoefficientTable::arrays_only_for_rates_and(std::vector<int> others) const {
    others.insert(others.end(), arrays_in_rates_.begin(), arrays_in_rates_.end());
    std::vector<int> found = arrays_behind({}, others), arrays;
    std::set<int> expressions;
    for (const auto& [expression, array] : arrays_read_) expressions.insert(expression);
    for (int number = 0; number < std::ssize(arrays_); ++number)
        if (std::ranges::binary_search(found, number) && !arrays_[number].summed) // a sum reads its whole column
            expressions.erase(arrays_[number].expression);
        else
            arrays.push_back(number);
    const std::vector<int> shared = arrays_behind({expressions.begin(), expressions.end()}, arrays);
    std::erase_if(found, [&](int number) { return std::ranges::binary_search(shared, number); });
    return found;
}

formula::Lookups CoefficientTable::lookups() {
    return {[this](Id id) { return slot(id); }, [this](int array) { return arrays_[array].doubles; }};
}

int CoefficientTable::part_in_time(Id part) {
    const auto [entry, is_new] = part_numbers_.try_emplace(part, static_cast<int>(parts_in_time_.size()));
    if (!is_new) return entry->second;
    parts_in_time_.push_back(part);
    const formula::Result result{part, "return {};"};
    part_cases_ += fmt::format("case {}: {{\n{}}}\n", entry->second,
                               formula::print(graph_, {&result, 1}, Context::rates, lookups()));
    return entry->second;
}

std::string CoefficientTable::print(std::span<const formula::Result> results, Context context, bool fits) {
    std::vector<Id> roots;
    for (const formula::Result& result : results) roots.push_back(result.value);
    for (const Id id : graph_.needed(roots))
        if (graph_[id].op == formula::Op::record) fields_.insert(graph_[id].index);
    formula::Lookups own = lookups();
    if (fits) own.part_in_time = [this](Id part) { return part_in_time(part); };
    return formula::print(graph_, results, context, own);
}

std::string CoefficientTable::switch_case(std::size_t number, Id value, Context context) {
    const formula::Result result{value, "return {};"};
    return fmt::format("case {}: {{\n{}}}\n", number, print({&result, 1}, context));
}

// The recursion ends because the parts that `with_arrays` stores are steady, and steady parts are not split again.
// NOLINTBEGIN(misc-no-recursion)
Id CoefficientTable::with_arrays(Id value, bool doubles) {
    const auto is_whole = [](const formula::Node& node) {
        return node.is_scalar() || (node.dependence & changing) == 0;
    };
    return graph_.rebuild(value, is_whole, [&](Id id) {
        const bool is_stored = graph_[id].op == formula::Op::array || graph_[id].op == formula::Op::kept;
        if (is_stored || graph_[id].is_scalar() || graph_.depends(id, changing)) return id;
        return graph_.array(store(id, graph_[id].dependence & formula::on_axes, doubles), id, 0);
    });
}

// Such parts are mostly the metrics of a map, which take many operations and little memory beside a field with layers.
Id CoefficientTable::with_fixed_planes(Id value) {
    const auto is_fixed = [](const formula::Node& node) { return (node.dependence & formula::on_interval) == 0; };
    constexpr unsigned along_x_and_y = 3;
    return graph_.rebuild(value, is_fixed, [&](Id id) {
        const unsigned shape = graph_[id].dependence & formula::on_axes;
        if (!is_fixed(graph_[id]) || graph_[id].is_leaf() || shape != along_x_and_y) return id;
        return graph_.array(store(id, shape, true), id, 0);
    });
}

Id CoefficientTable::with_columns(Id value, Refresh when) {
    const auto stops = [](const formula::Node& node) {
        return node.op == formula::Op::sum_above || (node.dependence & formula::on_column) == 0;
    };
    return graph_.rebuild(value, stops, [&](Id id) {
        if (graph_[id].op != formula::Op::sum_above) return id;
        const unsigned shape = land_shape_ | (graph_[id].dependence & formula::on_axes);
        if (!columns_.contains({id, when})) {
            const bool changes = graph_.depends(id, changing);
            const int terms = expression(with_columns(graph_[id].operands[0], when), changes);
            arrays_.push_back({terms, shape, true, changes ? when : Refresh::with_records, true});
            columns_[{id, when}] = static_cast<int>(arrays_.size()) - 1;
        }
        return graph_.array(columns_[{id, when}], id, shape);
    });
}

int CoefficientTable::expression(Id value, bool repeated) {
    if (graph_[value].is_scalar()) return -slot(value);
    if (repeated) value = with_arrays(value, true);
    const auto [entry, is_new] = expressions_.try_emplace(value, static_cast<int>(expressions_.size()));
    if (!is_new) return entry->second;
    const bool changes = graph_.depends(value, changing | formula::on_interval);
    const std::size_t number = expressions_.size() - 1;
    if (repeated) {
        array_cases_ += switch_case(number, value, Context::array);
    } else { // functions of their own are compiled side by side
        const formula::Result result{value, "return {};"};
        std::string shortcut; // a closed face then interpolates no field
        if (const formula::Node& node = graph_[value];
            changes && node.op == formula::Op::select && graph_.is(node.operands[2], 0)) {
            const formula::Result test{node.operands[0], "if ({} == 0) return 0;"};
            shortcut = "{\n" + print({&test, 1}, Context::array) + "}\n";
        }
        (changes ? occasional_functions_ : seldom_functions_) +=
            fmt::format("SIM_RARE static double array_{}(const Pass& pass, Clock clock, Cell at) {{\n{}}}\n", number,
                        shortcut + print({&result, 1}, Context::array));
        array_cases_ += fmt::format("case {0}: return {1}::array_{0}(pass, clock, at);\n", number,
                                    changes ? "Occasional" : "Seldom");
    }
    tapes_.emplace_back(graph_, value, lookups());
    for (const Id id : graph_.needed({&value, 1}))
        if (graph_[id].op == formula::Op::array || graph_[id].op == formula::Op::kept)
            arrays_read_.emplace(entry->second, graph_[id].index);
    return entry->second;
}

int CoefficientTable::store(Id value, unsigned shape, bool doubles) {
    const std::tuple key(value, shape, doubles);
    if (const auto known = stored_.find(key); known != stored_.end()) return known->second;
    const bool has_planes =
        graph_.depends(value, formula::on_interval) && shape == formula::on_axes && !graph_.depends(value, changing);
    const int number = expression(has_planes ? with_fixed_planes(value) : value, graph_.depends(value, changing));
    return stored_[key] = add_array(value, number, shape, doubles);
}
// NOLINTEND(misc-no-recursion)

Id CoefficientTable::for_kernel(Id rate) {
    rate = with_arrays(with_columns(rate, Refresh::before_reactions), false);
    for (const Id id : graph_.needed({&rate, 1}))
        if (graph_[id].op == formula::Op::array) arrays_in_rates_.insert(graph_[id].index);
    return rate;
}

int CoefficientTable::add_array(Id value, int expression, unsigned shape, bool doubles) {
    const bool each_step = graph_.depends(value, formula::on_time | formula::on_species);
    const Refresh refresh = each_step
                                ? Refresh::each_step
                                : (graph_.depends(value, formula::on_interval) ? Refresh::with_records : Refresh::once);
    stores_species_ |= graph_.depends(value, formula::on_species);
    // An array that reads a species is not refilled within a step, because the species' halo between ranks is out of
    // date then.
    const bool follows_depth = graph_.depends(value, formula::on_depth) && !graph_.depends(value, formula::on_species);
    arrays_.push_back({expression, shape, doubles, refresh, false, follows_depth});
    return static_cast<int>(arrays_.size()) - 1;
}

int CoefficientTable::store_beside_land(Id value, int axis, int end) {
    const unsigned shape = graph_[value].dependence & formula::on_axes;
    if (shape != land_shape_ || shape == 0) return store(value, shape);
    if (!beside_land_.contains(value)) beside_land_[value] = add_array(value, expression(value, false), shape, false);
    arrays_[beside_land_[value]].beside_land |= face_bit(axis, end);
    return beside_land_[value];
}

int CoefficientTable::keep(unsigned shape) {
    arrays_.push_back({0, shape, true, Refresh::never});
    return static_cast<int>(arrays_.size()) - 1;
}

int CoefficientTable::source_formula(Id strength) {
    const auto [entry, is_new] = sources_.try_emplace(strength, static_cast<int>(sources_.size()));
    if (is_new) source_cases_ += switch_case(sources_.size() - 1, strength, Context::source);
    return entry->second;
}

std::string CoefficientTable::array_functions() const {
    return fmt::format(R"(struct Seldom : gpu::CalledFunctions {{
{}}};
struct Occasional {{
{}}};
struct Formulas {{
SIM_POINT static double array(int which, const Pass& pass, Clock clock, Cell at) {{
switch (which) {{
{}default: return 0;
}}
}}
}};
)",
                       seldom_functions_, occasional_functions_, array_cases_);
}

std::string CoefficientTable::functions() const {
    return fmt::format(
        R"(SIM_POINT static double source(int which, const Pass& pass, Clock clock, Cell at, const Real* c) {{
switch (which) {{
{}default: return 0;
}}
}}

template <class Time> SIM_RARE static Time exact_part_in_time(int which, Clock clock, Time time) {{
using Number = Time;
switch (which) {{
{}default: return 0;
}}
}}
)",
        source_cases_, part_cases_);
}

} // namespace sim
