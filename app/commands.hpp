// The subcommands. Each returns the program's exit status.
#pragma once

#include <sim/options.hpp>

namespace sim::app {

constexpr int exit_failure = 1, exit_bad_input = 2;

struct Arguments {
    Options options;
    std::filesystem::path summary;
    std::vector<std::string> variations; ///< each key=a,b
    bool overwrite = false, quiet = false, json = false;
};

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int compare(const Arguments& arguments);
int list_modules();
int list_keys();

} // namespace sim::app
