// What this build of the program offers.
#pragma once

#include <string>
#include <vector>

namespace sim {

struct KeyDescription {
    std::string name, meaning;
};

struct ModuleDescription {
    std::string kind, name, summary;
    bool is_default = false;
    std::string properties; ///< its radius, stability and bounds, in words
    std::vector<KeyDescription> keys;
};

struct TableDescription {
    std::string name;
    std::vector<KeyDescription> keys;
};

std::string version();
std::vector<ModuleDescription> modules();
std::vector<TableDescription> config_tables();

} // namespace sim
