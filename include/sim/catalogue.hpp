// What this build of the program offers.
#pragma once

#include <sim/options.hpp>

#include <functional>

namespace sim {

struct KeyDescription {
    std::string name, meaning;
};

struct ModuleDescription {
    std::string kind, name, summary;
    bool is_default = false;
    std::string properties; ///< its radius, stability and bounds, in words
    std::vector<KeyDescription> keys;
    std::filesystem::path plugin; ///< empty where it is built in
};

struct TableDescription {
    std::string name;
    std::vector<KeyDescription> keys;
};

struct ModuleCheck {
    enum class Verdict : unsigned char { passed, failed, noted, skipped };

    std::string module; ///< as "advection mc"
    std::string name;
    Verdict verdict = Verdict::passed;
    std::string finding;
};

std::string version();
/// With those of the options' plug-ins and of their config's, if they name one. Throws InputError.
std::vector<ModuleDescription> modules(const Options& options = {});
/// Puts each module of that name through cases with known answers, under the options' settings. Throws InputError.
void test_module(const std::string& name, const Options& options,
                 const std::function<void(const ModuleCheck&)>& report);
std::vector<TableDescription> config_tables();
/// A JSON Schema of the config.
std::string config_schema();

} // namespace sim
