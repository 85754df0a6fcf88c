// The subcommands. Each returns the program's exit status.
#pragma once

#include <sim/options.hpp>

namespace sim::app {

constexpr int exit_failure = 1, exit_bad_input = 2;

struct Arguments {
    Options options;
    std::filesystem::path summary;
    std::vector<std::string> variations; ///< each key=a,b
    std::string file;                    ///< what inspect, init and export work on
    std::string output;                  ///< of the last two; empty for standard output
    bool probes = false, budget = false;
    bool overwrite = false, quiet = false, json = false;
};

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int compare(const Arguments& arguments);
int inspect(const Arguments& arguments);
int init(const Arguments& arguments);
int export_series(const Arguments& arguments);
int list_modules();
int list_keys();

/// Writes what a subcommand has made to `arguments.output`.
void deliver(const Arguments& arguments, std::string_view text);

} // namespace sim::app
