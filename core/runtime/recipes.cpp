#include "core/runtime/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

using formula::Context;
using formula::Id;

namespace {

constexpr unsigned changing = formula::on_time | formula::on_species;
constexpr int longest_inlined = 300; ///< longer rates are called, so that an integrator does not repeat them

} // namespace

int Recipes::slot(Id scalar) {
    const auto [entry, is_new] = slots_.try_emplace(scalar, Clock::first_scalar + static_cast<int>(scalars_.size()));
    if (is_new) scalars_.push_back(scalar);
    return entry->second;
}

formula::Printed Recipes::print(std::span<const Id> roots, Context context) {
    for (const Id id : graph_.needed(roots))
        if (graph_[id].op == formula::Op::record) fields_.insert(graph_[id].index);
    return formula::print(
        graph_, roots, context, [&](Id id) { return slot(id); }, [&](int array) { return arrays_[array].doubles; });
}

// What is stored here is steady, and so is not taken apart again.
// NOLINTBEGIN(misc-no-recursion)
Id Recipes::with_arrays(Id value, bool doubles) {
    const auto is_whole = [](const formula::Node& node) {
        return node.is_scalar() || (node.dependence & changing) == 0;
    };
    return graph_.rebuild(value, is_whole, [&](Id id) {
        if (graph_[id].is_scalar() || graph_.depends(id, changing)) return id;
        return graph_.array(store(id, graph_[id].dependence & formula::on_axes, doubles), id);
    });
}

int Recipes::recipe(Id value, bool repeated) {
    if (graph_[value].is_scalar()) return -slot(value);
    if (repeated) value = with_arrays(value, true);
    const auto [entry, is_new] = recipes_.try_emplace(value, static_cast<int>(recipes_.size()));
    if (is_new) {
        const formula::Printed code = print({&value, 1}, Context::array);
        array_cases_ += fmt::format("case {}: {{\n{}return {};\n}}\n", entry->second, code.statements, code.results[0]);
    }
    return entry->second;
}

int Recipes::store(Id value, unsigned shape, bool doubles) {
    const std::tuple key(value, shape, doubles);
    if (const auto known = stored_.find(key); known != stored_.end()) return known->second;
    const bool each_step = graph_.depends(value, changing);
    const Refresh refresh = each_step
                                ? Refresh::each_step
                                : (graph_.depends(value, formula::on_window) ? Refresh::with_records : Refresh::once);
    const int number = recipe(value, each_step);
    arrays_.push_back({number, shape, doubles, refresh});
    return stored_[key] = static_cast<int>(arrays_.size()) - 1;
}
// NOLINTEND(misc-no-recursion)

void Recipes::set_rates(std::vector<Id> rates) {
    for (Id& rate : rates) rate = with_arrays(rate, false);
    const formula::Printed code = print(rates, Context::rates);
    rates_body_ = code.statements;
    for (std::size_t s = 0; s < rates.size(); ++s) rates_body_ += fmt::format("rate[{}] = {};\n", s, code.results[s]);
    rates_length_ = static_cast<int>(std::ranges::count(rates_body_, '\n'));
}

// The strengths that are scalars take consecutive slots, so that any number of such sources needs one line of code.
void Recipes::set_sources(const std::vector<Id>& strengths) {
    const int first_slot = Clock::first_scalar + static_cast<int>(scalars_.size());
    for (const Id strength : strengths)
        scalars_.push_back(graph_[strength].is_scalar() ? strength : graph_.constant(0));
    for (std::size_t n = 0; n < strengths.size(); ++n) {
        if (graph_[strengths[n]].is_scalar()) continue;
        const formula::Printed code = print({&strengths[n], 1}, Context::source);
        source_cases_ += fmt::format("case {}: {{\n{}return {};\n}}\n", n, code.statements, code.results[0]);
    }
    source_cases_ += fmt::format("default: return clock[{} + which];\n", first_slot);
}

std::string Recipes::functions() const {
    return fmt::format(R"(SIM_POINT static double array(int which, const Pass& pass, Clock clock, Cell at) {{
switch (which) {{
{}default: return 0;
}}
}}

{} static void rates(const Pass& pass, Clock clock, Cell at, double time, const Real* c, Real* rate) {{
{}}}

SIM_POINT static double source(int which, const Pass& pass, Clock clock, Cell at, const Real* c) {{
switch (which) {{
{}}}
}}
)",
                       array_cases_, rates_length_ > longest_inlined ? "SIM_RARE" : "SIM_POINT", rates_body_,
                       source_cases_);
}

} // namespace sim
