// A config that a backward run needs several copies of.
#pragma once

#include "core/model/config.hpp"

#include <sim/options.hpp>

namespace sim {

class LinearConfig {
public:
    /// Without an `output`, that is the config's own with `ending` added to its name. Throws InputError.
    LinearConfig(Options options, const std::filesystem::path& output, std::string_view ending);

    const Model& model() const { return first_->model; }
    std::unique_ptr<Config> copy() const;

private:
    Options options_;
    std::unique_ptr<Config> first_;
};

/// Returns the number of the item with a name. `kind` is a word for such items. Throws InputError.
int number_of_name(const std::string& name, const std::vector<std::string>& names, std::string_view kind);

} // namespace sim
