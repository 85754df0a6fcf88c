#include "core/inverse/linear_config.hpp"

#include "core/base/text.hpp"
#include "core/config/document.hpp"
#include "core/config/read_config.hpp"
#include "core/inverse/adjoint_model.hpp"

#include <fmt/format.h>

namespace sim {

LinearConfig::LinearConfig(Options options, const std::filesystem::path& output, std::string_view ending)
    : options_(std::move(options)) {
    if (options_.ranks != nullptr)
        throw InputError("error: a backward run keeps to one process\n    run it without mpirun");
    if (options_.resume) throw InputError("error: a backward run has no checkpoint\n    run it without --resume");
    options_.text = Document(options_).source_text(); // the file may be edited meanwhile
    first_ = read_config(options_);
    refuse_unless_linear(first_->model);
    std::filesystem::path& file = first_->model.output.file;
    file = output.empty()
               ? file.parent_path() / fmt::format("{}{}{}", file.stem().string(), ending, file.extension().string())
               : output;
}

std::unique_ptr<Config> LinearConfig::copy() const { return read_config(options_); }

int number_of_name(const std::string& name, const std::vector<std::string>& names, std::string_view kind) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw InputError(
            with_hint(fmt::format("error: the config has no {} '{}'", kind, name), suggest_or_list(name, names)));
    return static_cast<int>(found - names.begin());
}

} // namespace sim
