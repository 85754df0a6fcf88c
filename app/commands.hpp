// The subcommands. Each returns the program's exit status.
#pragma once

#include "job.hpp"

#include <sim/compare.hpp>

namespace sim::app {

constexpr int exit_failure = 1, exit_bad_input = 2;

struct Arguments {
    Options options;
    std::filesystem::path summary;
    std::vector<std::string> variations;         ///< each key=a,b
    std::vector<std::string> fitted;             ///< each NAME or NAME=LOW..HIGH
    std::vector<std::string> receptors, species; ///< the probes of a footprint; those measured, or the one released
    std::string release;                         ///< steady or sudden
    bool keeps_sources = false;
    std::string file;       ///< what inspect, init, export, view and render work on; a sweep's table
    std::string output;     ///< of those; empty for standard output
    std::string frames, at; ///< a folder; the moment of a picture
    std::string map;
    std::vector<double> levels;
    std::string module; ///< to test
    int frames_per_second = 10, at_once = 0;
    double tolerance = 0.05;
    bool view = false;
    std::string measurements; ///< the file of --observations
    bool probes = false, budget = false, regions = false, observations = false;
    bool overwrite = false, quiet = false, json = false;
    Job* job = nullptr; ///< null for a process that is alone

    bool is_first() const { return job == nullptr || job->number == 0; }
    /// Prints a warning or a note. Ranks that share a run all have the same ones, so only the first does.
    void tell(std::string_view text) const;
};

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int compare(const Arguments& arguments);
int converge(const Arguments& arguments);
int fit(const Arguments& arguments);
int footprint(const Arguments& arguments);
int locate(const Arguments& arguments);
int sweep(const Arguments& arguments);
int inspect(const Arguments& arguments);
int init(const Arguments& arguments);
int export_series(const Arguments& arguments);
int view(const Arguments& arguments);
int render(const Arguments& arguments);
int list_modules(const Arguments& arguments);
int test_module(const Arguments& arguments);
int list_keys(const Arguments& arguments);

std::vector<Variation> variations_of(const Arguments& arguments);
/// Writes what a subcommand has made to `arguments.output`.
void deliver(const Arguments& arguments, std::string_view text);

} // namespace sim::app
