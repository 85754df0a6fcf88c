#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sim {

/// Replaces or adds one value of the config.
struct Setting {
    std::string key;      ///< such as `time.duration` or `sources[0].rate`
    std::string value;    ///< TOML; anything else is taken as a string
    bool is_text = false; ///< take `value` as a string even where it is valid TOML
};

struct Options {
    std::filesystem::path config;
    std::vector<Setting> settings;   ///< applied in order
    bool resume = false;             ///< go on from the output's checkpoint, or start afresh where there is none
    std::optional<std::string> text; ///< stands for the content of `config`
};

} // namespace sim
