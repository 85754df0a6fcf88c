#pragma once

#include <sim/labelled_data.hpp>
#include <sim/ranks.hpp>
#include <sim/view.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sim {

/// Replaces or adds one value of the config.
struct Setting {
    std::string key;      ///< such as `time.duration` or `sources[0].rate`
    std::string value;    ///< TOML; anything else is taken as a string
    bool is_text = false; ///< take `value` as a string even where it is valid TOML

    /// From "table.key=value". Throws InputError.
    static Setting parse(const std::string& assignment);
};

/// What a config from a string is called, in messages and for its default output.
constexpr const char* unnamed_config = "run.toml";

struct Options {
    std::filesystem::path config;
    std::vector<Setting> settings;   ///< applied in order
    bool resume = false;             ///< go on from the output's checkpoint, or start afresh where there is none
    std::optional<std::string> text; ///< stands for the content of `config`
    std::vector<std::filesystem::path> plugins; ///< beside those of `run.plugins`
    /// The first values of fields with `host = true`. They are copied when the run is set up.
    std::map<std::string, ConstView> fields;
    /// Those that share the grid of `Simulation::run`, or the members of a sweep. Each must give the same options.
    Ranks* ranks = nullptr;
    /// Sets the run up only to report on it, as `sim check` does: no kernel is timed, so `auto` takes a plain strategy.
    bool only_checks = false;
    /// Fields that are read from these in place of a file. The config need not declare them.
    std::map<std::string, std::shared_ptr<const LabelledData>> data;
};

} // namespace sim
