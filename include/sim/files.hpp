// Looks into data files and results, without a run. These throw InputError.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace sim {

/// A variable of a NetCDF file or a column of a CSV file, as a field would have it. All is ready to print.
struct VariableReport {
    std::string name, meaning;
    std::vector<std::string> axes;
    std::string times, values;
    std::vector<std::string> notes; ///< what a field needs said, or why it cannot be one
};

std::vector<VariableReport> inspect(const std::filesystem::path& file);

/// A commented config: one that runs on a NetCDF file, an example by its name, or a small one where `what` is empty.
std::string starting_config(const std::string& what);

enum class SeriesKind : unsigned char { probes, budget, regions, observations };

/// Writes series of a result as CSV, with a row for each time, or for each observation.
void export_series(const std::filesystem::path& result, SeriesKind kind, std::ostream& out);

/// While the result lives, no run uses netCDF-C or HDF5, so that the calling thread may. That thread must free it, and
/// may not call the library meanwhile.
std::shared_ptr<void> hold_file_libraries();

} // namespace sim
