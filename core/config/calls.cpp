// The part of `Values` that calls functions: those of [functions], and the built-in ones that need the grid or the
// clock.
#include "core/base/text.hpp"
#include "core/config/values.hpp"
#include "core/formula/addends.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

void Values::define_function(const Entry& entry) {
    check_name(entry.name(), entry.name_origin());
    if (!entry.is_table())
        entry.origin().reject("must be a table", R"(write it like { of = ["a", "b"], value = "a / b" })");
    entry.check_keys("functions.NAME");
    entry.required("value");
    std::vector<std::string> arguments;
    for (const Entry& argument : entry["of"].texts()) {
        const std::string name(trimmed(argument.text()));
        check_name(name, argument.origin());
        if (std::ranges::count(arguments, name) > 0) argument.origin().reject(fmt::format("repeats '{}'", name));
        arguments.push_back(name);
    }
    functions_.try_emplace(entry.name(), Function{entry, arguments});
}

std::vector<std::string> Values::function_names() const {
    std::vector<std::string> names{"solar_zenith", "cos_zenith", "ddx", "ddy", "ddz", "laplacian"};
    for (const auto& function : functions_) names.push_back(function.first);
    return names;
}

std::optional<std::string> Values::spelling_of_function(std::string_view name) const {
    if (functions_.contains(name)) return std::string(name);
    for (const auto& function : functions_)
        if (lower_case(function.first) == lower_case(name)) return function.first;
    return std::nullopt;
}

formula::Term Values::derivative(std::string_view name, const formula::Term& of, formula::Span span) {
    constexpr unsigned past_the_fourth_order = 1U << 5U;
    const auto refuse = [&](std::string_view cause) {
        throw formula::SyntaxError(fmt::format("{}() {}", name, cause), span);
    };
    if (!model_.metrics) refuse("cannot shape the grid");
    if (model_.has_layers()) refuse("is not for the layers of [flow]");
    if (graph_.depends(of.id, formula::on_column)) refuse("cannot hold integral_above()");
    const bool is_the_laplacian = name == "laplacian";
    const int axis = is_the_laplacian ? 0 : model_.grid.axis_towards(static_cast<Direction>(name[2] - 'x'));
    if (axis < 0) refuse("is along an axis that the grid lacks");
    const formula::Id value =
        graph_.apply(is_the_laplacian ? formula::Op::laplacian : formula::derivative_along(axis), of.id);
    if (orders_of_derivatives(graph_, value) >= past_the_fourth_order)
        refuse("makes a derivative of more than the fourth order");
    return {value, of.units.times({.length = is_the_laplacian ? -2.0 : -1.0}, 1)};
}

// A call reads the function's formula again, so the units of its arguments are followed through it.
std::optional<formula::Term> Values::call(std::string_view name, std::span<const formula::Term> given,
                                          formula::Span span) {
    constexpr int most_calls = 100'000;
    if (const auto found = functions_.find(name); found != functions_.end()) {
        Function& function = found->second;
        formula::expect_arguments(name, function.arguments.size(), given.size(), span);
        if (++calls_ > most_calls) function.entry.origin().reject("is past the limit of 100,000 calls of functions");
        Arguments arguments;
        for (std::size_t n = 0; n < given.size(); ++n) arguments[function.arguments[n]] = given[n];
        return within(function.entry.origin(), function.being_read, arguments,
                      [&] { return read_whole(function.entry["value"]); });
    }
    if (name == "ddx" || name == "ddy" || name == "ddz" || name == "laplacian") {
        formula::expect_arguments(name, 1, given.size(), span);
        return derivative(name, given[0], span);
    }
    if (name != "solar_zenith" && name != "cos_zenith") return std::nullopt;
    formula::expect_arguments(name, 2, given.size(), span);
    return zenith(name, given[0], given[1], span);
}

// So that a misspelling shows even in a function that nothing calls.
void Values::check_functions() {
    for (const auto& [name, function] : functions_)
        call(name, std::vector(function.arguments.size(), formula::Term{graph_.input(1)}), {});
}

} // namespace sim
