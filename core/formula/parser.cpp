// Recursive descent, from the loosest binding to the tightest:
//
//     or   and   not   < <= > >= == !=   + -   * /   unary + -   ^ **   numbers, names, calls, parentheses
#include "core/formula/parser.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace sim::formula {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || !is_ascii(c); }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }

// The depth is bounded by `deepest_formula`.
// NOLINTBEGIN(misc-no-recursion)
class Parser {
public:
    Parser(std::string_view text, Graph& graph, const Scope& scope) : text_(text), graph_(graph), scope_(scope) {}

    Sum whole() {
        if (text_.size() > longest_formula) throw SyntaxError("a formula may be at most 64 KiB long", {0, 1});
        if (scope_.defines("not") || next_word() != "not")
            if (Sum parts = addends(); at_end()) return parts;
        position_ = 0;
        random_calls_ = 0;
        const Term result = disjunction();
        if (!at_end()) unexpected();
        return {{result}};
    }

private:
    /// Reports wrong units at the text from `start` to here.
    template <class Work> std::invoke_result_t<Work> from(std::size_t start, Work work) {
        try {
            return work();
        } catch (const UnitError& error) {
            const std::string_view part = trimmed(text_.substr(start, position_ - start));
            throw WrongUnits(error.what(), {static_cast<std::size_t>(part.data() - text_.data()), part.size()},
                             error.hint);
        }
    }

    Term applied(std::size_t start, Op op, const Term& a, const Term& b = {}, const Term& c = {}) {
        return from(start, [&] { return apply(graph_, op, a, b, c); });
    }

    bool at_end() {
        position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
        return position_ == text_.size();
    }

    std::string_view next_word() {
        if (at_end() || !starts_name(text_[position_])) return {};
        const std::string_view rest = text_.substr(position_);
        return {rest.begin(), std::ranges::find_if_not(rest, continues_name)};
    }

    bool take(std::string_view token) {
        if (at_end()) return false;
        const bool found = starts_name(token[0]) ? next_word() == token : text_.substr(position_).starts_with(token);
        if (found) position_ += token.size();
        return found;
    }

    [[noreturn]] void unexpected() {
        if (at_end()) throw SyntaxError("the formula ends too soon", {position_, 1});
        const char found = text_[position_];
        const std::string_view token = starts_name(found) ? next_word() : text_.substr(position_, 1);
        std::string hint;
        if (continues_name(found) || found == '(') hint = "an operator such as * is missing before this";
        if (found == ',') hint = "write decimals with a point";
        if (found == '=') hint = "compare with ==";
        if (found == '&' || found == '|' || found == '!') hint = "write and, or, not";
        throw SyntaxError(fmt::format("unexpected '{}'", token), {position_, token.size()}, hint);
    }

    Term nested(Term (Parser::*rule)()) {
        if (++depth_ > deepest_formula) throw SyntaxError("a formula may be at most 200 levels deep", {position_, 1});
        Term result = (this->*rule)();
        --depth_;
        return result;
    }

    Term disjunction() {
        Term result = conjunction();
        while (take("or")) result = apply(graph_, Op::either, result, conjunction());
        return result;
    }

    Term conjunction() {
        Term result = negation();
        while (take("and")) result = apply(graph_, Op::both, result, negation());
        return result;
    }

    Term negation() {
        if (!scope_.defines("not") && take("not")) return apply(graph_, Op::invert, nested(&Parser::negation));
        return comparison();
    }

    /// `a < b < c` means `a < b and b < c`, as in mathematics.
    Term comparison() {
        struct Relation {
            std::string_view token;
            Op op;
            bool swapped;
        };
        static constexpr Relation relations[] = {{"<=", Op::less_equal, false}, {">=", Op::less_equal, true},
                                                 {"==", Op::equal, false},      {"!=", Op::not_equal, false},
                                                 {"<", Op::less, false},        {">", Op::less, true}};
        const std::size_t start = position_;
        Term left = sum(), result;
        while (true) {
            const auto* relation = std::ranges::find_if(relations, [&](const Relation& r) { return take(r.token); });
            if (relation == std::end(relations)) return result.id < 0 ? left : result;
            const Term right = sum();
            const Term holds =
                applied(start, relation->op, relation->swapped ? right : left, relation->swapped ? left : right);
            result = result.id < 0 ? holds : apply(graph_, Op::both, result, holds);
            left = right;
        }
    }

    Sum addends() {
        Sum parts{{product()}};
        for (bool adds = false; (adds = take("+")) || take("-");) parts.push_back({product(), !adds});
        return parts;
    }

    Term sum() {
        const std::size_t start = position_;
        const Sum parts = addends();
        return from(start, [&] { return total(graph_, parts); });
    }

    Term product() {
        const std::size_t start = position_;
        Term result = signed_power();
        for (bool times = false; (times = take("*")) || take("/");)
            result = applied(start, times ? Op::multiply : Op::divide, result, signed_power());
        return result;
    }

    Term signed_power() {
        if (take("-")) return apply(graph_, Op::negate, nested(&Parser::signed_power));
        if (take("+")) return nested(&Parser::signed_power);
        const std::size_t start = position_;
        const Term base = operand();
        return take("^") || take("**") ? applied(start, Op::pow, base, nested(&Parser::signed_power)) : base;
    }

    Term operand() {
        if (take("(")) {
            const std::size_t opening = position_ - 1;
            Term inner = nested(&Parser::disjunction);
            close(opening);
            return inner;
        }
        if (!at_end() && (is_digit(text_[position_]) || text_[position_] == '.')) return number();
        const std::string_view name = next_word();
        if (name.empty()) unexpected();
        const Span span{position_, name.size()};
        position_ += name.size();
        return take("(") ? call(name, span) : scope_.value_of(name, span);
    }

    void close(std::size_t opening) {
        if (at_end()) throw SyntaxError("this '(' is never closed", {opening, 1});
        if (!take(")")) unexpected();
    }

    Term number() {
        double value = 0;
        const std::string_view rest = text_.substr(position_);
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
        const auto length = static_cast<std::size_t>(end - rest.data());
        if (error == std::errc::result_out_of_range)
            throw SyntaxError("this number is out of range", {position_, length});
        if (error != std::errc{}) unexpected();
        position_ += length;
        return {graph_.constant(value), Units::of_number(value)};
    }

    Term call(std::string_view name, Span span) {
        const std::size_t opening = position_ - 1;
        std::vector<Term> arguments;
        if (!take(")")) {
            arguments.push_back(nested(&Parser::disjunction));
            while (take(",")) arguments.push_back(nested(&Parser::disjunction));
            close(opening);
        }
        if (scope_.call)
            if (const auto value = from(span.offset, [&] { return scope_.call(name, arguments, span); })) return *value;
        const auto expect = [&](std::size_t count) { expect_arguments(name, count, arguments.size(), span); };
        if (name == "random") {
            expect(0);
            return {scope_.random(random_calls_++), {}};
        }
        if (name == "integral_above") {
            expect(1);
            return {scope_.integral_above(arguments[0].id, span), arguments[0].units.times({.length = 1}, 1)};
        }
        if (name == "clamp") {
            expect(3);
            return applied(span.offset, Op::min, applied(span.offset, Op::max, arguments[0], arguments[1]),
                           arguments[2]);
        }
        const Operation& function = find_function(name, span);
        while ((function.op == Op::min || function.op == Op::max) && arguments.size() > 2) {
            arguments[0] = applied(span.offset, function.op, arguments[0], arguments.back());
            arguments.pop_back();
        }
        expect(static_cast<std::size_t>(function.arity));
        arguments.resize(3);
        return applied(span.offset, function.op, arguments[0], arguments[1], arguments[2]);
    }

    const Operation& find_function(std::string_view name, Span span) const {
        std::vector<std::string> names = scope_.functions;
        names.insert(names.end(), {"random", "clamp", "integral_above"});
        for (const Operation& function : operations()) {
            if (function.name == name) return function;
            if (!function.name.empty()) names.emplace_back(function.name);
        }

        std::string hint = scope_.defines(name) ? "a * is missing after this" : did_you_mean(name, names);
        if (name == "ln") hint = "log() is the natural logarithm";
        throw SyntaxError(fmt::format("unknown function '{}'", name), span, hint);
    }

    std::string_view text_;
    Graph& graph_;
    const Scope& scope_;
    std::size_t position_ = 0;
    int depth_ = 0, random_calls_ = 0;
};
// NOLINTEND(misc-no-recursion)

} // namespace

Sum parse(std::string_view text, Graph& graph, const Scope& scope) { return Parser(text, graph, scope).whole(); }

void expect_arguments(std::string_view function, std::size_t taken, std::size_t given, Span span) {
    if (given != taken)
        throw SyntaxError(fmt::format("{}() takes {}, not {}", function, counted(taken, "argument"), given), span);
}

bool is_name(std::string_view text) {
    return !text.empty() && starts_name(text[0]) && std::ranges::all_of(text, continues_name);
}

} // namespace sim::formula
