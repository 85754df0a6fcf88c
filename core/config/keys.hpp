// Every key of the config. Validation and `sim keys` read this one table, and a test holds the manual to it.
#pragma once

#include <span>
#include <string_view>

namespace sim {

struct ConfigKey {
    std::string_view table, name;
    std::string_view meaning; ///< empty for a key that is planned, and refused until it works
};

std::span<const ConfigKey> config_keys();

} // namespace sim
