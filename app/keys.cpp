#include "commands.hpp"

#include <fmt/format.h>
#include <sim/catalogue.hpp>

namespace sim::app {

int list_keys(const Arguments& arguments) {
    if (arguments.json) {
        deliver(arguments, config_schema());
        return 0;
    }
    for (const TableDescription& table : config_tables()) {
        const bool is_list = table.name == "sources" || table.name == "probes" || table.name == "reactions";
        if (!table.name.empty()) fmt::print(fmt::runtime(is_list ? "\n[[{}]]\n" : "\n[{}]\n"), table.name);
        for (const KeyDescription& key : table.keys) fmt::print("  {:<20} {}\n", key.name, key.meaning);
    }
    return 0;
}

} // namespace sim::app
