// The sections of KPP's files: #DEFVAR, #DEFFIX, #SETVAR, #SETFIX, #EQUATIONS and #INITVALUES. Its other sections and
// commands only shape the code that KPP would write.
#include "core/base/text.hpp"
#include "core/formula/evaluator.hpp"
#include "core/mechanisms/kpp_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace sim {
namespace kpp {
namespace {

constexpr std::string_view without_effect[] = {
    "atoms",      "autoreduce", "check",     "checkall",  "declare",   "double",       "driver",       "dummyindex",
    "eqntags",    "families",   "flux",      "function",  "graph",     "hessian",      "integrator",   "intfile",
    "jacobian",   "language",   "lookat",    "lookatall", "mex",       "minversion",   "monitor",      "reorder",
    "sparsedata", "stochastic", "stoicmat",  "stoichmat", "transport", "transportall", "uppercasef90", "use",
    "uses",       "write_atm",  "write_mat", "write_opt", "write_spc", "xgrid",        "ygrid",        "zgrid"};

constexpr std::pair<std::string_view, double> atomic_weights[] = {
    {"h", 1.008}, {"c", 12.011}, {"n", 14.007},  {"o", 15.999}, {"f", 18.998}, {"na", 22.990},
    {"s", 32.06}, {"cl", 35.45}, {"br", 79.904}, {"i", 126.90}, {"hg", 200.59}};

/// Text between semicolons.
struct Statement : Expression {
    std::string section;

    Origin origin() const { return text->origin_of(code); }
    Statement part(std::string_view of) const { return {{text, trimmed(of)}, section}; }

    /// Returns what stands before and after the only `mark`.
    std::pair<Statement, Statement> split_at(char mark, std::string_view form) const {
        const std::size_t at = code.find(mark), second = code.find(mark, at + 1);
        if (at == std::string_view::npos) origin().fail(fmt::format("this has no '{}'", mark), form);
        if (second != std::string_view::npos)
            part(code.substr(second, 1))
                .origin()
                .fail(fmt::format("this is a second '{}'", mark), "a ; may be missing before it");
        return {part(code.substr(0, at)), part(code.substr(at + 1))};
    }
};

struct Counted {
    double count;
    Statement name;
};

/// In "2E-2B", E and B are species. "2.0E-2B" and "2E-2 B" have an exponent.
std::string_view leading_coefficient(std::string_view text) {
    static const std::regex with_exponent(
        R"((\d*\.\d*[dDeE][-+]\d+(?=[a-zA-Z]))|([\d.]+([eE][-+]?|[dD][-+])\d+(?=\s+[a-zA-Z])))");
    const std::string start(text.substr(0, 80));
    std::smatch found;
    if (std::regex_search(start, found, with_exponent, std::regex_constants::match_continuous))
        return text.substr(0, static_cast<std::size_t>(found.length()));
    return text.substr(0, text.find_first_not_of("0123456789."));
}

/// Reads a sum such as "0.5 HO2 + 2OH - O2".
std::vector<Counted> terms_of(const Statement& sum) {
    std::vector<Counted> terms;
    for (std::string_view rest = sum.code; !rest.empty();) {
        const bool is_signed = rest[0] == '+' || rest[0] == '-';
        if (!is_signed && !terms.empty()) sum.part(rest.substr(0, 1)).origin().fail("a + is missing before this");
        const double sign = rest[0] == '-' ? -1 : 1;
        rest = trimmed(rest.substr(is_signed ? 1 : 0));
        const std::string_view number = leading_coefficient(rest);
        double count = 1;
        std::string digits = lower_case(number);
        std::ranges::replace(digits, 'd', 'e');
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
        rest = trimmed(rest.substr(number.size()));
        const std::string_view name = leading_name(rest);
        if (name.empty() || (!number.empty() && (error != std::errc{} || end != digits.data() + digits.size())))
            sum.part(number.empty() ? rest.substr(0, 1) : number)
                .origin()
                .fail("a name is expected here, with or without a number");
        terms.push_back({sign * count, sum.part(name)});
        rest = trimmed(rest.substr(name.size()));
    }
    return terms;
}

std::optional<double> molar_mass_of(const Statement& composition) {
    double grams = 0;
    for (const auto& [count, atom] : terms_of(composition)) {
        const auto* known =
            std::ranges::find(atomic_weights, lower_case(atom.code), &std::pair<std::string_view, double>::first);
        if (known == std::end(atomic_weights)) return std::nullopt;
        grams += count * known->second;
    }
    return grams > 0 ? std::optional(grams / 1000) : std::nullopt;
}

class Reader {
public:
    Reader(const std::shared_ptr<const SourceFile>& file, const OpenSource& open) : open_(open) {
        mechanism_.is_of_kpp = true;
        gather(file, 0);
        if (!has("defvar") && !has("deffix"))
            if (const auto beside = open(std::filesystem::path(file->name).replace_extension(".spc")))
                gather(beside, 0);
        if (!has("equations"))
            Origin{.file = file}.fail("this mechanism has no #EQUATIONS", "name the .def, .kpp or .eqn file");

        each("defvar", &Reader::declare);
        each("deffix", &Reader::declare);
        is_declared_ = !mechanism_.species.empty();
        each("equations", &Reader::add_reaction);
        for (const Statement& statement : statements_)
            if (statement.section == "setvar" || statement.section == "setfix")
                for (const int s : species_meant_by(statement))
                    mechanism_.species[s].is_fixed = statement.section == "setfix";
        for (int s = 0; s < std::ssize(mechanism_.species); ++s)
            if (mechanism_.species[s].is_fixed) names_->fixed.insert(s);
        for (Mechanism::Species& species : mechanism_.species)
            if (has("initvalues") && !species.is_fixed)
                species.usual_initial = [](Surroundings& run) {
                    return formula::Symbol{run.graph(), run.graph().constant(0)};
                };
        each("initvalues", &Reader::set_initial_value);
        find_the_air();
        for (Mechanism::Species& species : mechanism_.species) ask_for_what_inline_code_sets(species);
    }

    Mechanism take() { return std::move(mechanism_); }

private:
    bool has(std::string_view section) const {
        return std::ranges::count(statements_, section, &Statement::section) > 0;
    }

    void each(std::string_view section, void (Reader::*read)(const Statement&)) {
        for (const Statement& statement : statements_)
            if (statement.section == section) (this->*read)(statement);
    }

    // NOLINTBEGIN(misc-no-recursion): files lie at most 10 deep
    /// Adds the statements of a file, with those of the files that it includes in their places.
    void gather(const std::shared_ptr<const SourceFile>& file, int depth) {
        mechanism_.add(file);
        const auto text = std::make_shared<const Text>(file, names_->inlined);
        for (std::string_view rest = trimmed(text->code()); !rest.empty(); rest = trimmed(rest)) {
            const Statement here{{text, rest}, section_};
            if (rest[0] == '#') {
                rest = obey(here, depth);
            } else if (std::ranges::count(without_effect, section_) > 0) {
                const std::string_view passed = rest.substr(0, rest.find('#'));
                if (passed.find('=') != std::string_view::npos && section_ != "families")
                    here.origin().fail(fmt::format("this stands after #{}, which would pass over it", section_),
                                       "put #EQUATIONS or the like before it");
                rest.remove_prefix(passed.size());
            } else {
                if (section_.empty())
                    here.origin().fail("this stands outside any section", "put #EQUATIONS or the like before it");
                const std::size_t end = rest.find_first_of(";#");
                if (end == std::string_view::npos || rest[end] == '#') here.origin().fail("this does not end with a ;");
                if (end > 0) statements_.push_back(here.part(rest.substr(0, end)));
                rest.remove_prefix(end + 1);
            }
        }
    }

    /// Returns the text after the command.
    std::string_view obey(const Statement& command, int depth) {
        constexpr int deepest = 10;
        constexpr std::string_view sections[] = {"defvar", "deffix", "setvar", "setfix", "equations", "initvalues"};
        const std::string word = lower_case(leading_name(command.code.substr(1)));
        const std::string_view rest = trimmed(command.code.substr(1 + word.size()));
        if (word != "include" && word != "model") {
            section_ = word == "defrad" ? "defvar" : word;
            if (std::ranges::count(sections, section_) + std::ranges::count(without_effect, section_) == 0)
                command.part(command.code.substr(0, 1 + word.size())).origin().fail("KPP has no such command");
            return rest;
        }
        const Statement name = command.part(rest.substr(0, rest.find_first_of(" \t\r\n;")));
        const std::filesystem::path path = std::filesystem::path(command.text->file().name).parent_path() /
                                           (std::string(name.code) + (word == "model" ? ".def" : ""));
        const auto file = open_(path);
        if (file && depth == deepest) name.origin().fail("files include one another more than 10 deep");
        if (file)
            gather(file, depth + 1);
        else if (path.stem() != "atoms") // the periodic table, which comes with KPP
            name.origin().fail(fmt::format("there is no file {}", path.string()),
                               "put it beside the file that names it");
        return rest.substr(name.code.size());
    }
    // NOLINTEND(misc-no-recursion)

    int add_species(const Statement& name, bool is_fixed) {
        const int number = mechanism_.add(
            Mechanism::Species{.name = std::string(name.code), .origin = name.origin(), .is_fixed = is_fixed});
        if (!names_->species.try_emplace(lower_case(name.code), number).second)
            name.origin().fail(fmt::format("the species {} is defined twice", name.code));
        return number;
    }

    void declare(const Statement& statement) {
        const auto [name, composition] = statement.split_at('=', "write it like NO2 = N + 2O; or NO2 = IGNORE;");
        if (name.code.empty()) return; // the Master Chemical Mechanism writes such a line
        if (leading_name(name.code) != name.code) name.origin().fail("a name may have only letters, digits and _");
        mechanism_.species[add_species(name, statement.section == "deffix")].molar_mass = molar_mass_of(composition);
    }

    int number_of(const Statement& name) const {
        if (const auto found = names_->species.find(lower_case(name.code)); found != names_->species.end())
            return found->second;
        std::vector<std::string> known;
        for (const Mechanism::Species& species : mechanism_.species) known.push_back(species.name);
        const std::string hint = did_you_mean(name.code, known);
        name.origin().fail(fmt::format("the species '{}' is not defined", name.code),
                           hint.empty() ? "add it to #DEFVAR" : hint);
    }

    /// Without any #DEFVAR or #DEFFIX, the species are those that the equations name, and the air's own are fixed.
    std::vector<Mechanism::Part> parts_of(const Statement& side) {
        std::vector<Mechanism::Part> parts;
        for (const auto& [count, name] : terms_of(side)) {
            const std::string lowered = lower_case(name.code);
            const bool is_known = names_->species.contains(lowered);
            if (lowered == "hv" || (lowered == "prod" && !is_known)) continue;
            const bool is_of_the_air =
                lowered == "m" || lowered == "air" || lowered == "h2o" || usual_share_of_air(lowered);
            parts.push_back({is_known || is_declared_ ? number_of(name) : add_species(name, is_of_the_air), count});
        }
        return parts;
    }

    void add_reaction(const Statement& tagged) {
        constexpr std::string_view form = "write it like NO + O3 = NO2 : 1.8e-14;";
        const std::size_t tag = tagged.code.starts_with('<') ? tagged.code.find('>') + 1 : 0;
        const auto [equation, rate] = tagged.part(tagged.code.substr(tag)).split_at(':', form);
        const auto [left, right] = equation.split_at('=', form);
        mechanism_.add(Mechanism::Reaction{
            parts_of(left), parts_of(right),
            [rate = Expression(rate), names = names_](Surroundings& run) { return value_of(rate, *names, run); },
            equation.origin()});
    }

    std::vector<int> species_meant_by(const Statement& name) const {
        const std::string word = lower_case(name.code);
        if (word != "all_spec" && word != "var_spec" && word != "fix_spec") return {number_of(name)};
        std::vector<int> numbers;
        for (int s = 0; s < std::ssize(mechanism_.species); ++s)
            if (word == "all_spec" || mechanism_.species[s].is_fixed == (word == "fix_spec")) numbers.push_back(s);
        return numbers;
    }

    void set_initial_value(const Statement& statement) {
        const auto [name, given] = statement.split_at('=', "write it like NO2 = 0.05;");
        const std::string word = lower_case(name.code);
        if (word == "cfactor") {
            names_->cfactor = given;
            return;
        }
        const auto value = [given = Expression(given), names = names_](Surroundings& run) {
            const formula::Symbol number = value_of(given, {.inlined = names->inlined, .cfactor = names->cfactor}, run);
            return number * cfactor_of(*names, run).value_or(number.of(1));
        };
        for (const int s : species_meant_by(name))
            (names_->species.contains(word) ? mechanism_.species[s].initial : mechanism_.species[s].usual_initial) =
                value;
    }

    void ask_for_what_inline_code_sets(Mechanism::Species& species) const {
        const bool is_named = names_->inlined.contains(concentration_of(species.name));
        if (!is_named && !names_->inlined.contains(concentration_of(any_species))) return;
        const Surroundings::Missing lack{
            species.origin, species.name + (is_named ? " is" : " may be") + " set by inline code, which sim never runs",
            species.is_fixed ? "parameters" : "species",
            species.is_fixed ? species.name + " = ..." : (is_named ? species.name : R"("*")") + ".initial = ..."};
        species.initial = {};
        (is_named || species.is_fixed ? species.initial : species.usual_initial) = [lack](Surroundings& run) {
            return run.missing(lack);
        };
    }

    // KPP's rate laws take a million times CFACTOR for the air. That is meant only if the initial values are in ppm.
    void find_the_air() {
        Mechanism::Expression stated;
        for (Mechanism::Species& species : mechanism_.species) {
            species.is_the_air =
                species.is_fixed && (lower_case(species.name) == "m" || lower_case(species.name) == "air");
            if (species.is_the_air && species.initial) stated = species.initial;
        }
        mechanism_.own_air = [stated, names = names_](Surroundings& run) -> std::optional<formula::Symbol> {
            if (stated) return stated(run);
            const std::optional<formula::Symbol> factor = cfactor_of(*names, run);
            if (!factor) return std::nullopt;
            const formula::Id id = factor->id();
            double value = 2.5e13; // one that varies in space is taken to follow the air
            if (run.graph()[id].is_scalar()) formula::Evaluator(run.graph(), {&id, 1}, {}).evaluate(0, {&value, 1});
            const bool is_per_ppm = value > 1e12 && value < 1e14;
            return is_per_ppm ? std::optional(1e6 * *factor) : std::nullopt;
        };
    }

    const OpenSource& open_;
    Mechanism mechanism_;
    std::shared_ptr<Names> names_ = std::make_shared<Names>();
    std::vector<Statement> statements_;
    std::string section_;
    bool is_declared_ = false;
};

} // namespace
} // namespace kpp

Mechanism read_kpp(const std::shared_ptr<const SourceFile>& file, const OpenSource& open) {
    return kpp::Reader(file, open).take();
}

} // namespace sim
