// Data that a host program holds in place of a NetCDF file, with the same dimensions, coordinates and CF attributes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sim {

struct LabelledVariable {
    std::string name;
    std::vector<std::pair<std::string, std::size_t>> dimensions; ///< their names and sizes; the last runs fastest
    std::map<std::string, std::string> texts;                    ///< its attributes
    std::map<std::string, std::vector<double>> numbers;
    std::vector<double> values; ///< all those of a coordinate, and none of the data
    bool is_single = false;     ///< the values were rounded to single precision
};

struct LabelledData {
    using Counts = std::vector<std::size_t>;

    std::vector<LabelledVariable> variables;
    std::string variable; ///< the one that the field reads. If it is empty, the config's key of that name says which
    /// Copies a block of a variable, with NaN in its gaps. It is called from any thread, but from one at a time. What
    /// it throws ends the run.
    std::function<void(const std::string& variable, const Counts& start, const Counts& count, double* values)> read;
};

} // namespace sim
