#include "core/mechanisms/kpp_text.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

namespace sim::kpp {
namespace {

/// Returns what closes the comment that some code begins with, if it does. `language` begins like "f90_init".
std::string_view end_of_a_comment(std::string_view language, std::string_view code) {
    if (language.starts_with("c_")) return code.starts_with("/*") ? "*/" : (code.starts_with("//") ? "\n" : "");
    if (language.starts_with("f77") && (code.starts_with("\nc") || code.starts_with("\n*"))) return "\n";
    return code.starts_with(language.starts_with("matlab") ? '%' : '!') ? "\n" : "";
}

/// Returns the index, if what follows the name of an array assigns to some of its elements.
std::optional<std::string_view> index_assigned(std::string_view rest) {
    const std::size_t end = rest.substr(0, 80).find_first_of(")]");
    if ((!rest.starts_with('(') && !rest.starts_with('[')) || end == std::string_view::npos) return {};
    const std::string_view after = trimmed(rest.substr(end + 1, 80));
    return after.starts_with('=') && !after.starts_with("==") ? std::optional(trimmed(rest.substr(1, end - 1)))
                                                              : std::nullopt;
}

/// Finds what Fortran, C or MATLAB assigns to, and the functions that they define.
void add_definitions(std::string_view code, std::set<std::string>& names) {
    const std::string_view language = trimmed(code.substr(std::size("#inline") - 1));
    for (std::string_view previous; !code.empty();) {
        if (const std::string_view closing = end_of_a_comment(language, code); !closing.empty()) {
            code.remove_prefix(std::min(code.find(closing, 1), code.size()));
            continue;
        }
        const std::string_view name = leading_name(code);
        code.remove_prefix(std::max<std::size_t>(name.size(), 1));
        if (name.empty()) continue;
        const std::string_view rest = code.substr(std::min(code.find_first_not_of(" \t"), code.size()));
        const bool is_a_function =
            rest.starts_with('(') && (previous == "function" || previous == "double" || previous == "float");
        if (is_a_function || previous == "interface" || (rest.starts_with('=') && !rest.starts_with("==")))
            names.emplace(name);
        if (const auto index = name == "c" || name == "var" || name == "fix" ? index_assigned(rest) : std::nullopt) {
            const bool is_named = index->starts_with("ind_") || index->starts_with("indf_");
            if (is_named || leading_name(language).ends_with("_init"))
                names.insert(concentration_of(is_named ? index->substr(index->find('_') + 1) : any_species));
        }
        previous = name;
    }
}

} // namespace

std::string concentration_of(std::string_view species) { return "c(" + lower_case(species) + ")"; }

std::string_view leading_name(std::string_view text) {
    return {text.begin(), std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; })};
}

Text::Text(std::shared_ptr<const SourceFile> file, std::set<std::string>& inlined)
    : file_(std::move(file)), code_(file_->text) {
    for (std::size_t at = 0; (at = code_.find('\n', at)) != std::string::npos;) line_starts_.push_back(++at);
    const std::string lowered = lower_case(code_) + '\n';
    for (std::size_t at = 0; (at = code_.find_first_of("{/#", at)) != std::string::npos;) {
        const std::string_view rest = std::string_view(lowered).substr(at);
        const std::size_t begin = at++;
        if (rest.starts_with('{')) at = blank_through(begin, "}", lowered);
        if (rest.starts_with("//")) at = blank_through(begin, "\n", lowered);
        if (!rest.starts_with("#inline")) continue;
        at = blank_through(begin, "#endinline", lowered);
        add_definitions(rest.substr(0, at - begin), inlined);
    }
}

std::size_t Text::blank_through(std::size_t begin, std::string_view closing, const std::string& lowered) {
    const std::size_t found = lowered.find(closing, begin);
    if (found == std::string::npos)
        origin_of(code().substr(begin, 1))
            .fail(closing == "}" ? "this comment is never closed by }" : "this code is never closed by #ENDINLINE");
    const std::size_t end = std::min(found + closing.size(), code_.size());
    for (std::size_t at = begin; at < end; ++at) code_[at] = code_[at] == '\n' ? '\n' : ' ';
    return end;
}

Origin Text::origin_of(std::string_view part) const {
    const auto offset = static_cast<std::size_t>(part.data() - code_.data());
    const auto next_line = std::ranges::upper_bound(line_starts_, offset);
    return {file_, static_cast<unsigned>(next_line - line_starts_.begin()),
            static_cast<unsigned>(offset - next_line[-1] + 1),
            static_cast<unsigned>(std::max<std::size_t>(1, std::min(part.size(), part.find('\n')))), "the mechanism"};
}

} // namespace sim::kpp
