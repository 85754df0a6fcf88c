// The text of one of KPP's files, without its comments and its inline code.
#pragma once

#include "core/base/origin.hpp"

#include <set>
#include <vector>

namespace sim::kpp {

class Text {
public:
    /// Adds the names that the inline code defines to `inlined`, in lower case.
    Text(std::shared_ptr<const SourceFile> file, std::set<std::string>& inlined);

    const SourceFile& file() const { return *file_; }
    /// What is left out has become spaces, so every character keeps its place.
    std::string_view code() const { return code_; }
    /// Returns the place of a part of `code`.
    Origin origin_of(std::string_view part) const;

private:
    /// Blanks the text from `begin` to the end of the next `closing`, and returns that end.
    std::size_t blank_through(std::size_t begin, std::string_view closing, const std::string& lowered);

    std::shared_ptr<const SourceFile> file_;
    std::string code_;
    std::vector<std::size_t> line_starts_{0};
};

/// Returns the name by which `inlined` shows that the code sets the concentration of a species.
std::string concentration_of(std::string_view species);
constexpr std::string_view any_species = "*"; ///< stands for those that the code picks by their numbers

/// Returns the letters, digits and underscores at the start of a text.
std::string_view leading_name(std::string_view text);

} // namespace sim::kpp
