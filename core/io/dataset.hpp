// One variable of a NetCDF file, as records on ascending east, north and up axes.
#pragma once

#include "core/config/units.hpp"
#include "core/grid/grid.hpp"
#include "core/io/netcdf.hpp"

#include <map>

namespace sim {

/// What is wrong with a data file, and what the user can do about it.
struct DataError : std::runtime_error {
    DataError(const std::string& message, std::string help) : std::runtime_error(message), hint(std::move(help)) {}
    std::string hint;
};

/// Throws DataError and netcdf::Error.
class Dataset {
public:
    struct Request {
        std::filesystem::path file;
        std::string variable;
        std::string units, convert_to, time_units; ///< empty where not given
        std::map<std::string, double> select;
    };

    explicit Dataset(const Request& request);

    /// The axes of more than one point, in the order east, north, up. The file's points are their centres.
    const std::vector<Axis>& axes() const { return axes_; }
    /// In seconds, since 1970 where `dated`. Empty where the variable has one record.
    const std::vector<double>& times() const { return times_; }
    bool dated() const { return dated_; }
    std::size_t records() const { return std::max<std::size_t>(1, times_.size()); }
    /// Of the values that `read` gives.
    const std::string& units() const { return units_; }

    /// A record with its first axis running fastest, unpacked and converted, and with NaN in the gaps.
    std::vector<double> read(std::size_t record) const;

private:
    /// How an axis lies in the file.
    struct Stored {
        std::size_t dimension;
        bool reversed;
    };

    void read_units(const Request& request);
    void read_dimension(std::size_t number, const netcdf::Dimension& dimension, const Request& request);
    void add_axis(std::size_t number, const netcdf::Variable& coordinate, Direction direction, bool in_degrees);
    void read_times(const netcdf::Variable& coordinate, const std::string& units);

    netcdf::File file_;
    netcdf::Variable variable_;
    std::vector<std::size_t> start_, count_;
    std::optional<std::size_t> time_dimension_;
    std::vector<Axis> axes_;
    std::vector<Stored> stored_;
    std::vector<double> times_;
    bool dated_ = false;
    Conversion conversion_;
    std::string units_;
};

} // namespace sim
