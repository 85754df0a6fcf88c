// The files of one run of a flow model. A NetCDF variable is found in whichever of them hold it, and is joined along
// time. Everything here throws DataError.
#pragma once

#include "core/flow_models/block.hpp"
#include "core/io/dataset.hpp"
#include "core/io/netcdf.hpp"

namespace sim {

/// A variable by its indices. Its fastest dimension is x, the next is y and the third is z; time is apart.
class ModelVariable {
public:
    explicit ModelVariable(std::shared_ptr<Dataset> data) : data_(std::move(data)) {}

    /// Its times, and its units as the file writes them.
    const Dataset& data() const { return *data_; }
    /// It has 1 for a dimension that the variable lacks.
    Cell shape() const;

    /// Returns the part of a record that a box covers, unpacked and with NaN in the gaps. `first` is the file's index
    /// of the caller's cell (0, 0, 0). The block is cut off where the variable ends, and so repeats the outermost
    /// values. A variable with one record gives that for any.
    Block read(std::size_t record, const Box& box, Cell first = {0, 0, 0}) const;
    Block read_all(std::size_t record = 0) const { return read(record, {{0, 0, 0}, shape()}); }

private:
    std::shared_ptr<Dataset> data_;
};

class ModelFiles {
public:
    /// The keys of [flow] and [grid] that a reader may need. Each is empty or 0 if the config lacks it.
    struct Keys {
        std::string time_units, velocity_units;
        std::shared_ptr<const Projection> projection;
        double resolution = 0; ///< in metres

        bool operator==(const Keys& other) const;
    };

    ModelFiles(std::vector<std::filesystem::path> all, Keys given);

    const std::vector<std::filesystem::path> paths; ///< NetCDF or not
    const Keys keys;

    bool has(const std::string& variable) const { return kinds_of_.contains(variable); }
    /// Returns the first of these variables that a file has, or an empty string.
    std::string first_of(std::initializer_list<std::string_view> variables) const;
    std::vector<std::string> names() const;
    std::vector<std::filesystem::path> holding(const std::string& variable) const;

    /// Gives the dimensions and the attributes of a variable, from the first file that has it.
    netcdf::Variable header(const std::string& variable) const;
    /// These return a global attribute from the first file that has it, or else an empty value.
    std::string text(const char* attribute) const;
    std::vector<double> numbers(const char* attribute) const;
    /// Returns a setting of the model, which its files may hold as a variable or as a global attribute.
    std::vector<double> setting(const char* name) const {
        return has(name) ? constant(name, "").values : numbers(name);
    }

    /// If no file has the variable, the message says that they lack it, and what it is: its `meaning`.
    ModelVariable open(const std::string& variable, std::string_view meaning) const;
    /// Reads a variable that does not change, from the first record of the first file that has it.
    Block constant(const std::string& variable, std::string_view meaning) const;

private:
    /// Files with the same variables. Only the first of them is kept open.
    struct Kind {
        netcdf::File first;
        std::vector<std::filesystem::path> paths;
    };

    void require(const std::string& variable, std::string_view meaning) const;

    std::vector<Kind> kinds_;
    std::map<std::string, std::vector<std::size_t>, std::less<>> kinds_of_; ///< by variable
};

} // namespace sim
