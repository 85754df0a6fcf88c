#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim::app {
namespace {

/// Splits `key=a,b` at the commas that stand outside brackets and quotes.
Variation parse_variation(const std::string& text) {
    const std::size_t equals = text.find('=');
    Variation variation{text.substr(0, equals), {""}};
    int depth = 0;
    char quote = 0;
    for (const char c : equals == std::string::npos ? "" : text.substr(equals + 1)) {
        if (quote != 0 || c == '"' || c == '\'')
            quote = quote == 0 ? c : (c == quote ? '\0' : quote);
        else
            depth += static_cast<int>(std::ranges::count("([{", c) - std::ranges::count(")]}", c));
        if (c == ',' && depth == 0 && quote == 0)
            variation.values.emplace_back();
        else if (c != ' ' || !variation.values.back().empty())
            variation.values.back() += c;
    }
    if (std::ranges::any_of(variation.values, &std::string::empty))
        throw InputError(fmt::format("error: --vary {} lacks a value\n    write it as table.key=a,b", text));
    return variation;
}

} // namespace

std::vector<Variation> variations_of(const Arguments& arguments) {
    std::vector<Variation> variations;
    for (const std::string& text : arguments.variations) variations.push_back(parse_variation(text));
    return variations;
}

} // namespace sim::app
