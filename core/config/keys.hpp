// Every key of the config. Validation, `sim keys` and the JSON Schema read this one table, and a test holds the manual
// to it.
#pragma once

#include <span>
#include <string_view>

namespace sim {

struct ConfigKey {
    std::string_view table, name;
    /// Alternatives between bars: text, truth, integer, number, module, value (a number, quantity, formula or date),
    /// =word, @table, [a list's items] and {the members of a table of any names}.
    std::string_view form;
    std::string_view meaning;
};

std::span<const ConfigKey> config_keys();

} // namespace sim
