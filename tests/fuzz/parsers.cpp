#include "tests/fuzz/parsers.hpp"

#include "core/config/equation.hpp"
#include "core/formula/derivative.hpp"
#include "core/formula/printer.hpp"
#include "core/io/csv_dataset.hpp"
#include "core/mechanisms/conditions.hpp"
#include "core/mechanisms/mechanism.hpp"

#include <sim/error.hpp>

#include <algorithm>
#include <cmath>

namespace sim::fuzz {
namespace {

using formula::Id;
using formula::Op;

void require(bool holds, const char* contract) {
    if (!holds) throw std::logic_error(contract);
}

bool lies_in(std::string_view text, formula::Span span) {
    return span.offset <= text.size() && span.length <= text.size() + 1 - span.offset;
}

void feed_formula(std::string_view text) {
    formula::Graph graph;
    const std::map<std::string_view, Id> names{{"x", graph.leaf(Op::position, 0, 1)},
                                               {"t", graph.time()},
                                               {"k", graph.input(2)},
                                               {"c", graph.leaf(Op::species, 0, 1)},
                                               {"zebra", graph.leaf(Op::species, 1, 1)}};
    const formula::Scope scope{
        .defines = [&](std::string_view name) { return names.contains(name); },
        .value_of =
            [&](std::string_view name, formula::Span span) {
                if (!names.contains(name)) throw formula::SyntaxError("unknown", span);
                return formula::Term{names.at(name),
                                     formula::Units::of({name == "c" ? "mg/L" : (name == "zebra" ? "ug/L" : "")})};
            },
        .random = [&](int call) { return graph.leaf(Op::random, call, 1); },
        .integral_above = [](Id value, formula::Span) { return value; }};
    const Id root = formula::total(graph, formula::parse(text, graph, scope)).id;
    std::vector<formula::Result> results{{root, "value = {};"}};
    const std::vector<formula::Derivatives> slopes = formula::derivatives(graph, std::span(&root, 1));
    for (const auto& [by, slope] : slopes[0]) results.push_back({slope, "slope = {};"});
    const std::string code = formula::print(graph, results, formula::Context::rates,
                                            {std::identity(), [](int) { return true; }, std::identity()});
    require(code.find("zebra") == std::string::npos && code.find_first_of("\"#\\") == std::string::npos,
            "no text of a formula goes into code");
}

void feed_equation(std::string_view text) {
    const Equation equation =
        parse_equation(text, [](std::string_view name) { return name.size() < 4 && formula::is_name(name); });
    for (const auto& side : {equation.reactants, equation.products})
        for (const Participant& each : side) {
            require(std::isfinite(each.coefficient) && each.coefficient > 0, "a coefficient is finite and positive");
            require(text.substr(each.span.offset, each.span.length) == each.name, "a name stands where its span says");
        }
}

void feed_table(std::string_view text, const std::string& along) {
    Dataset::Request request;
    request.variable = "q";
    request.along = along;
    const std::unique_ptr<Dataset> data = parse_csv(text, request);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    require(std::ranges::all_of(data->times, is_finite), "times are finite");
    require(std::ranges::adjacent_find(data->times, std::greater_equal()) == data->times.end(), "times rise");
    for (std::size_t record = 0; record < data->records(); ++record)
        require(std::ranges::all_of(data->read(record, data->whole()), is_finite), "values are finite");
}

/// Knows the air and the sun, and has one parameter and one function of its own.
class AnySurroundings : public Surroundings {
public:
    formula::Graph& graph() override { return graph_; }
    Symbol temperature(const Origin& /*needer*/) override { return any(); }
    Symbol pressure(const Origin& /*needer*/) override { return any(); }
    Symbol air(const Origin& /*needer*/) override { return any(); }
    std::optional<Symbol> sun(bool /*only_given*/, const Origin& /*needer*/) override { return any(); }
    Symbol concentration(int species, const Origin& /*needer*/) override {
        return {graph_, graph_.leaf(Op::species, species, 1)};
    }
    Symbol open_rate(const std::string& /*name*/, int /*order*/, const Origin& /*needer*/) override { return any(); }
    std::optional<Symbol> named(std::string_view name, const Origin& /*needer*/) override {
        return name == "k" ? std::optional(any()) : std::nullopt;
    }
    std::optional<Symbol> called(std::string_view name, std::span<const Symbol> /*arguments*/,
                                 const Origin& needer) override {
        return named(name, needer);
    }
    Symbol missing(Missing /*what*/) override { return any(); }

private:
    Symbol any() { return {graph_, graph_.time()}; }

    formula::Graph graph_;
};

/// The one file may include itself.
void feed_mechanism(std::string_view text, bool is_of_kpp) {
    const auto file = std::make_shared<const SourceFile>(SourceFile{"self", std::string(text)});
    const auto open = [&](const std::filesystem::path& path) { return path == "self" ? file : nullptr; };
    const Mechanism mechanism = (is_of_kpp ? read_kpp : read_micm)(file, open);
    AnySurroundings surroundings;
    mechanism.own_air(surroundings);
    for (const Mechanism::Species& species : mechanism.species)
        for (const Mechanism::Expression& value : {species.initial, species.usual_initial})
            if (value) value(surroundings);
    for (const Mechanism::Reaction& reaction : mechanism.reactions) {
        reaction.constant(surroundings);
        for (const auto& side : {reaction.reactants, reaction.products})
            for (const Mechanism::Part& part : side)
                require(part.species >= 0 && part.species < std::ssize(mechanism.species) &&
                            std::isfinite(part.coefficient),
                        "a reaction has finite amounts of the mechanism's species");
    }
}

void feed_conditions(std::string_view text) {
    for (const auto& [name, condition] :
         read_conditions(std::make_shared<const SourceFile>(SourceFile{"self", std::string(text)})))
        require(name.find('.') != std::string::npos && !std::isnan(condition.value),
                "a condition has a kind and a value");
}

} // namespace

bool feed(std::string_view input) {
    const std::string_view parser = input.substr(0, input.find('\n')),
                           text = input.substr(std::min(input.size(), parser.size() + 1));
    try {
        if (parser == "formula")
            feed_formula(text);
        else if (parser == "equation")
            feed_equation(text);
        else if (parser == "csv" || parser == "profile")
            feed_table(text, parser == "csv" ? "" : "z");
        else if (parser == "kpp" || parser == "micm")
            feed_mechanism(text, parser == "kpp");
        else if (parser == "conditions")
            feed_conditions(text);
        else
            return false;
        return true;
    } catch (const formula::SyntaxError& error) {
        require(lies_in(text, error.span), "an error points into the text");
    } catch (const formula::UnitError& error) {
        require(*error.what() != '\0', "an error has a message");
    } catch (const InputError& error) {
        require(std::string_view(error.what()).starts_with("self:"), "an error names its file");
    } catch (const DataError& error) {
        require(*error.what() != '\0', "an error has a message");
    }
    return false;
}

} // namespace sim::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    sim::fuzz::feed({bytes, size});
    return 0;
}

// UDUNITS loses a word of each unit that it cannot parse.
// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier): LeakSanitizer's name
extern "C" const char* __lsan_default_suppressions() { return "leak:libudunits2"; }
