#include "core/mechanisms/mechanism.hpp"

#include "core/base/files.hpp"
#include "core/base/text.hpp"

#include <cmath>

namespace sim {

void Mechanism::add(const std::shared_ptr<const SourceFile>& file) {
    constexpr std::size_t most_files = 200;
    files.push_back(file);
    std::size_t bytes = 0;
    for (const auto& each : files) bytes += each->text.size();
    if (bytes > most_bytes || files.size() > most_files)
        Origin{.file = file}.fail("a mechanism may have at most 200 files, and 16 MiB in all");
}

formula::Symbol falloff(formula::Symbol low, formula::Symbol high, formula::Symbol broadening,
                        formula::Symbol squared_width) {
    const formula::Symbol ratio = low / high, distance = ratio.apply(formula::Op::log10);
    return low / (1 + ratio) * power(broadening, 1 / (1 + distance * distance / squared_width));
}

int Mechanism::add(Species one) {
    if (species.size() == most_species)
        one.origin.fail("the mechanism has more than 1,000 species, which is the limit");
    species.push_back(std::move(one));
    return static_cast<int>(species.size()) - 1;
}

void Mechanism::add(Reaction one) {
    constexpr double highest_order = 16;
    if (reactions.size() == most_reactions)
        one.origin.fail("the mechanism has more than 10,000 reactions, which is the limit");
    for (const Part& reactant : one.reactants)
        if (!(reactant.coefficient >= 1 && reactant.coefficient <= highest_order) ||
            reactant.coefficient != std::trunc(reactant.coefficient))
            one.origin.fail("the coefficient of the reactant " + species[reactant.species].name +
                            " must be a whole number from 1 to 16");
    reactions.push_back(std::move(one));
}

std::optional<double> usual_share_of_air(std::string_view gas) {
    if (lower_case(gas) == "o2") return 0.20946;
    return lower_case(gas) == "n2" ? std::optional(0.78084) : std::nullopt;
}

std::shared_ptr<const SourceFile> source_from_disk(const std::filesystem::path& path) {
    std::error_code missing;
    const std::uintmax_t bytes = std::filesystem::file_size(path, missing);
    if (missing) return nullptr;
    auto file = std::make_shared<SourceFile>(SourceFile{path.string(), {}});
    if (bytes > Mechanism::most_bytes) Origin{.file = file}.fail("a mechanism may be at most 16 MiB");
    file->text = read_file(path);
    if (file->text.size() != bytes) Origin{.file = file}.fail("this file cannot be read");
    if (file->text.find('\0') != std::string::npos)
        Origin{.file = file}.fail("this is no plain text", "save it as UTF-8");
    if (file->text.starts_with("\xef\xbb\xbf")) file->text.erase(0, 3);
    return file;
}

} // namespace sim
