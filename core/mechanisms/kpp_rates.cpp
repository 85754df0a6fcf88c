#include "core/mechanisms/kpp_rates.hpp"

#include "core/base/text.hpp"
#include "core/formula/parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numbers>
#include <regex>

namespace sim::kpp {
namespace {

using formula::Op;
using formula::Span;
using formula::Symbol;
using formula::Term;

Symbol exponential(Symbol a) { return a.apply(Op::exp); }

/// The arguments of a rate law, and the air.
struct Call {
    std::span<const Symbol> arguments;
    Surroundings& surroundings;
    Origin origin;

    Symbol operator[](std::size_t n) const { return arguments[n]; }
    Symbol temperature() const { return surroundings.temperature(origin); }
    Symbol air() const { return surroundings.air(origin); }
    /// a exp(-b / T), from the argument `first` on.
    Symbol arrhenius(std::size_t first) const {
        return (*this)[first] * exponential(-(*this)[first + 1] / temperature());
    }
    /// The same times (T / 300)^c.
    Symbol with_power(std::size_t first) const {
        return arrhenius(first) * power(temperature() / 300, (*this)[first + 2]);
    }
    Symbol third_body(Symbol width) const {
        const Call& a = *this;
        return falloff(a[2] * power(300 / a[0], a[3]) * a[1], a[4] * power(300 / a[0], a[5]), a[6], width * width);
    }
};

struct Law {
    std::string_view name;
    std::size_t arguments;
    Symbol (*value)(const Call&);
};

/// The rate laws that come with KPP.
constexpr Law laws[] = {
    {"arr", 3, [](const Call& a) { return a.with_power(0); }},
    {"arr_abc", 3, [](const Call& a) { return a.with_power(0); }},
    {"arr_ab", 2, [](const Call& a) { return a.arrhenius(0); }},
    {"arr_ac", 2, [](const Call& a) { return a[0] * power(a.temperature() / 300, a[1]); }},
    {"arr2", 2, [](const Call& a) { return a[0] * exponential(a[1] / a.temperature()); }},
    {"ep2", 6,
     [](const Call& a) {
         const Symbol third = a.arrhenius(4) * a.air();
         return a.arrhenius(0) + third / (1 + third / a.arrhenius(2));
     }},
    {"ep3", 4, [](const Call& a) { return a.arrhenius(0) + a.arrhenius(2) * a.air(); }},
    {"fall", 7, [](const Call& a) { return falloff(a.with_power(0) * a.air(), a.with_power(3), a[6], a[6].of(1)); }},
    {"k_3rd", 7, [](const Call& a) { return a.third_body(a[6].of(1)); }},
    {"k_3rd_iupac", 7, [](const Call& a) { return a.third_body(0.75 - 1.27 * a[6].apply(Op::log10)); }},
    {"k_arr", 3, [](const Call& a) { return a[0] * exponential(a[1] * (1 / a[2] - 3.354e-3)); }},
};

/// The names that Fortran and C have for functions of formulas.
constexpr std::pair<std::string_view, Op> other_names[] = {
    {"dexp", Op::exp},     {"dlog", Op::log},   {"alog", Op::log},  {"dlog10", Op::log10},
    {"alog10", Op::log10}, {"dsqrt", Op::sqrt}, {"dabs", Op::abs},  {"fabs", Op::abs},
    {"dcos", Op::cos},     {"dsin", Op::sin},   {"dmax1", Op::max}, {"amax1", Op::max},
    {"fmax", Op::max},     {"dmin1", Op::min},  {"amin1", Op::min}, {"fmin", Op::min}};

/// Respells the number at `at`, such as 1.5d-3 or 2._dp, and returns its end.
std::size_t respell_number(std::string& code, std::size_t at) {
    const std::size_t mantissa = std::min(code.find_first_not_of("0123456789.", at), code.size());
    if (mantissa < code.size() && code[mantissa] == 'd') code[mantissa] = 'e';
    double value = 0;
    auto end = static_cast<std::size_t>(std::from_chars(&code[at], code.data() + code.size(), value).ptr - code.data());
    if (end < code.size() && code[end] == '_')
        for (std::size_t kind = leading_name(std::string_view(code).substr(end)).size(); kind > 0; --kind)
            code[end++] = ' ';
    return std::max(end, at + 1);
}

/// Both languages round a quotient of two whole numbers, as in T**(1/2), though its author seldom means that.
void refuse_rounded_quotient(std::string_view code, std::size_t at) {
    const auto whole_number = [](std::string_view& text) -> std::optional<long long> {
        text = trimmed(text);
        const std::string_view word = leading_name(text);
        long long value = 0;
        const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
        text = trimmed(text.substr(word.size()));
        return error == std::errc{} && end == word.data() + word.size() && !text.starts_with('.') ? std::optional(value)
                                                                                                  : std::nullopt;
    };
    const std::string_view before = trimmed(code.substr(0, at));
    std::string_view rest = code.substr(at);
    const std::optional<long long> above = whole_number(rest);
    static const std::regex whole_factors(R"((^|[-+(,])\s*(\d+\s*\*\s*)+$)");
    const std::string lead(before.substr(before.size() - std::min<std::size_t>(before.size(), 40)));
    const bool follows_a_real =
        (before.ends_with('*') || before.ends_with('/')) && !std::regex_search(lead, whole_factors);
    if (follows_a_real || !above || !rest.starts_with('/')) return;
    rest.remove_prefix(1);
    if (const long long below = whole_number(rest).value_or(0);
        below > 0 && *above % below != 0 && !rest.starts_with("**"))
        throw formula::SyntaxError("Fortran and C round this quotient of whole numbers", {at, 1},
                                   fmt::format("write {}.0 / {}, or {}", *above, below, *above / below));
}

/// Returns the expression in the language of formulas and in lower case, with each character in its place.
std::string as_a_formula(std::string_view expression) {
    std::string code = lower_case(expression);
    std::ranges::replace(code, '[', '(');
    std::ranges::replace(code, ']', ')');
    std::ranges::replace(code, '&', ' ');
    const std::string original = code;
    for (std::size_t at = 0; at < code.size();) {
        if (std::isdigit(static_cast<unsigned char>(code[at])) != 0 || code[at] == '.') {
            refuse_rounded_quotient(original, at);
            at = respell_number(code, at);
        } else {
            at += std::max<std::size_t>(1, leading_name(std::string_view(code).substr(at)).size());
        }
    }
    return code;
}

class Reading {
public:
    Reading(const Expression& expression, const Names& names, Surroundings& surroundings)
        : expression_(expression), names_(names), surroundings_(surroundings), graph_(surroundings.graph()) {}

    // NOLINTBEGIN(misc-no-recursion): an expression may name CFACTOR, whose own cannot
    Symbol value() {
        const auto refuse = [](auto...) -> formula::Id {
            throw formula::SyntaxError("KPP has no such function", {0, 1});
        };
        try {
            const formula::Sum sum = formula::parse(
                as_a_formula(expression_.code), graph_,
                {.defines = [](std::string_view name) { return name == "not"; },
                 .value_of = [&](std::string_view name, Span span) { return Term{named(name, span).id()}; },
                 .random = refuse,
                 .integral_above = refuse,
                 .call = [&](std::string_view name, std::span<const Term> given, Span span) -> std::optional<Term> {
                     std::vector<Symbol> arguments;
                     for (const Term& each : given) arguments.emplace_back(graph_, each.id);
                     const std::optional<Symbol> result = called(name, arguments, span);
                     return result ? std::optional(Term{result->id()}) : std::nullopt;
                 }});
            const formula::Id result = total(graph_, sum).id;
            if (graph_[result].op == Op::constant && !std::isfinite(graph_[result].number))
                throw formula::SyntaxError("this is not a finite number", {0, expression_.code.size()});
            return {graph_, result};
        } catch (const formula::SyntaxError& error) {
            origin_of(error.span).fail(error.what(), error.hint);
        }
    }

private:
    std::string_view text_of(Span span) const {
        return expression_.code.substr(std::min(span.offset, expression_.code.size()), span.length);
    }
    Origin origin_of(Span span) const { return expression_.text->origin_of(text_of(span)); }

    std::string why_unknown(std::string_view name, Span span) const {
        return fmt::format(fmt::runtime(names_.inlined.contains(std::string(name))
                                            ? "'{}' is defined by inline code, which sim never runs"
                                            : "the mechanism does not define '{}'"),
                           text_of(span));
    }

    Symbol named(std::string_view name, Span span) {
        const Origin origin = origin_of(span);
        const bool is_inlined = names_.inlined.contains(std::string(name));
        if (name == "temp") return surroundings_.temperature(origin);
        if (name == "press") return surroundings_.pressure(origin);
        if (const auto species = names_.species.find(name.substr(name.starts_with("ind_") ? 4 : 0));
            species != names_.species.end() && is_inlined && !names_.fixed.contains(species->second))
            origin.fail(
                fmt::format("'{}' is a species, but is also defined by inline code, which sim never runs",
                            text_of(span)),
                fmt::format("write C(ind_{}) for the species, or give the variable another name", text_of(span)));
        else if (species != names_.species.end())
            return surroundings_.concentration(species->second, origin);
        if (const std::optional<Symbol> sun = name == "sun" ? surroundings_.sun(is_inlined, origin) : std::nullopt)
            return *sun;
        if (name == "cfactor") return cfactor_of(names_, surroundings_).value_or(Symbol{graph_, graph_.constant(1)});
        if (const std::optional<Symbol> own = surroundings_.named(text_of(span), origin)) return *own;
        if (name == "time") return {graph_, graph_.time()};
        if (name == "pi") return {graph_, graph_.constant(std::numbers::pi)};
        if (name == "dp" || name == "sp") return {graph_, graph_.constant(0)}; // the kind in REAL(x, dp)
        if (!is_inlined && (name == "m" || name == "cair")) return surroundings_.air(origin);
        if (const std::optional<double> share = usual_share_of_air(name); share && !is_inlined)
            return *share * surroundings_.air(origin);
        return surroundings_.missing(
            {origin, why_unknown(name, span), "parameters", std::string(text_of(span)) + " = ..."});
    }
    // NOLINTEND(misc-no-recursion)

    std::optional<Symbol> called(std::string_view name, std::span<const Symbol> arguments, Span span) const {
        const Origin origin = origin_of(span);
        if (std::optional<Symbol> own = surroundings_.called(text_of(span), arguments, origin)) return own;
        const bool is_inlined = names_.inlined.contains(std::string(name));
        if (const Law* law = std::ranges::find(laws, name, &Law::name);
            law != std::end(laws) && law->arguments == arguments.size() && !is_inlined)
            return law->value({arguments, surroundings_, origin});
        // In C(ind_O3), the index has already become the concentration.
        const std::string opened = lower_case(trimmed(trimmed(text_of({span.offset + span.length, 64})).substr(1)));
        if ((name == "c" && opened.starts_with("ind_") && arguments.size() == 1) ||
            ((name == "dble" || name == "real") && !arguments.empty()))
            return arguments[0];
        if (const auto* other = std::ranges::find(other_names, name, &std::pair<std::string_view, Op>::first);
            other != std::end(other_names)) {
            formula::expect_arguments(name, formula::operation(other->second).arity, arguments.size(), span);
            return arguments.size() == 1 ? arguments[0].apply(other->second)
                                         : arguments[0].apply(other->second, arguments[1]);
        }
        if (std::ranges::count(formula::operations(), name, &formula::Operation::name) > 0) return std::nullopt;
        std::vector<std::string> letters;
        for (std::size_t n = 0; n < arguments.size(); ++n) letters.push_back(fmt::format("\"{:c}\"", 'a' + n % 26));
        return surroundings_.missing(
            {origin, why_unknown(name, span) + (is_inlined ? "" : " of " + counted(arguments.size(), "argument")),
             "functions",
             fmt::format(R"({} = {{ of = [{}], value = "..." }})", text_of(span), fmt::join(letters, ", "))});
    }

    const Expression& expression_;
    const Names& names_;
    Surroundings& surroundings_;
    formula::Graph& graph_;
};

} // namespace

// NOLINTBEGIN(misc-no-recursion)
Symbol value_of(const Expression& expression, const Names& names, Surroundings& surroundings) {
    return Reading(expression, names, surroundings).value();
}

std::optional<Symbol> cfactor_of(const Names& names, Surroundings& surroundings) {
    if (std::optional<Symbol> own = surroundings.named("CFACTOR", {})) return own;
    if (names.inlined.contains("cfactor"))
        return surroundings.missing(
            {{}, "CFACTOR is set by inline code, which sim never runs", "parameters", "CFACTOR = ..."});
    if (!names.cfactor) return std::nullopt;
    return value_of(*names.cfactor, Names{}, surroundings);
}
// NOLINTEND(misc-no-recursion)

} // namespace sim::kpp
