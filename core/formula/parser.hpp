#pragma once

#include "core/formula/terms.hpp"

#include <stdexcept>
#include <string>

namespace sim::formula {

constexpr std::size_t longest_formula = std::size_t{64} * 1024;
constexpr int deepest_formula = 200;

/// A stretch of a formula's text, in bytes.
struct Span {
    std::size_t offset = 0, length = 0;
};

struct SyntaxError : std::runtime_error {
    SyntaxError(const std::string& message, Span where, std::string help = {})
        : std::runtime_error(message), span(where), hint(std::move(help)) {}

    Span span;
    std::string hint;
};

struct WrongUnits : SyntaxError {
    using SyntaxError::SyntaxError;
};

/// Gives a formula's names their meaning. Its functions may throw SyntaxError.
struct Scope {
    std::function<bool(std::string_view)> defines;
    std::function<Term(std::string_view, Span)> value_of;
    std::function<Id(int call)> random; ///< `call` counts the calls in the formula
    std::function<Id(Id, Span)> integral_above;
    /// Returns nothing unless the scope has a function of that name, which then goes before the language's own.
    std::function<std::optional<Term>(std::string_view, std::span<const Term>, Span)> call;
    std::vector<std::string> functions; ///< their names, for suggestions
};

/// Throws SyntaxError, which is a WrongUnits where the text is a formula but its units do not fit.
Sum parse(std::string_view text, Graph& graph, const Scope& scope);

/// Throws SyntaxError unless a function has been given as many arguments as it takes.
void expect_arguments(std::string_view function, std::size_t taken, std::size_t given, Span span);

/// Whether a formula can refer to something by this name.
bool is_name(std::string_view text);

} // namespace sim::formula
