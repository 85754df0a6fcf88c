// What tells two configs apart, for a run that is to go on from a checkpoint.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace sim {

/// A line for each key that could change the results so far, with both its values. Left out are the end of the run,
/// `output.times` and the paths of fields, whose effect the caller can judge. Throws InputError for what is not TOML.
std::vector<std::string> changes_between(const std::string& earlier, const std::string& later);

/// Whether their tables [time] are equal. Call it after `changes_between`.
bool have_the_same_time(const std::string& earlier, const std::string& later);

struct Model;

/// Settings, as TOML by key, under which a run that was begun in format 1 goes on as it began.
std::map<std::string, std::string> defaults_of_format_1(const Model& model);

} // namespace sim
