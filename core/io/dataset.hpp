// One variable of some data files, as records on ascending east, north and up axes.
#pragma once

#include "core/base/dates.hpp"
#include "core/base/units.hpp"
#include "core/grid/grid.hpp"

#include <sim/labelled_data.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

namespace sim {

/// What is wrong with a data file, and what the user can do about it.
struct DataError : std::runtime_error {
    DataError(const std::string& message, std::string help, std::string key = {}, double value = 0)
        : std::runtime_error(message), hint(std::move(help)), remedy(std::move(key)), selection(value) {}
    std::string hint;
    std::string remedy;         ///< the key of the field that would mend it, such as units or select.depth
    double selection;           ///< a value for such a `select`
    std::filesystem::path file; ///< the file at fault, if there are several
};

/// What the values are, apart from where and when.
struct Meaning {
    /// Which layer of the water a 2D flow describes.
    enum class Layer : unsigned char { unknown, one_level, average };

    /// Which way a field points, where it is a component of a vector.
    enum class Component : unsigned char { unknown, none, east, north, x, y };

    /// The units of the values that `read` returns.
    std::string units;
    bool dated = false;
    bool lacks_units = false;      ///< a column that is taken as it is
    bool lacks_time_units = false; ///< a column of times that is taken for seconds
    bool is_a_result = false;      ///< it is the output of an earlier run
    bool is_categorical = false;   ///< it holds flags or classes
    bool is_a_bearing = false;     ///< a direction, clockwise from north
    double converted_by = 1;       ///< the scale from the units of the file
    double full_turn = 0;          ///< for an angle, 360° in its units
    Layer layer = Layer::unknown;  ///< as far as the file says
    Component component = Component::unknown;
    std::string vector_name; ///< what its components have in common in their standard names
    std::shared_ptr<const Projection> projection;
    double resolution = 0; ///< the size in metres of the file's cells, if the axes are those of another map
};

/// Throws DataError.
class Dataset : public Meaning {
public:
    /// A coordinate in the file's own units, or a date in seconds since 1970.
    struct Selection {
        double value;
        bool is_date = false;
        bool operator==(const Selection&) const = default;
    };

    /// The config's keys for a field. A string is empty if its key is not given.
    struct Request {
        std::vector<std::filesystem::path> files;
        std::string variable; ///< or column
        std::string units, convert_to, time_units, axis_units;
        std::string attribute, crs; ///< of polygons
        std::map<std::string, Selection> select;
        std::string along, date_order, decimal, time_zone;
        std::optional<std::vector<double>> gaps;  ///< the numbers that mark a missing value in a CSV file
        bool reads_projection = true;             ///< false if a key gives the projection
        Component component = Component::unknown; ///< where a key gives it
        bool reads_bounds = true;
        /// The grid has its own axes, so a file whose axes only count cells would be noticed when it fails to cover
        /// them.
        bool must_cover_the_grid = false;
        bool keeps_gaps = false; ///< gaps in a CSV file are otherwise interpolated over
        /// The axes only count the values of a NetCDF variable, fastest dimension first, and no units are converted.
        bool by_index = false;
        bool reads_times = true;                   ///< if false, only the first record is read `by_index`
        std::shared_ptr<const LabelledData> given; ///< it stands for the only file

        bool operator==(const Request&) const = default;
    };

    /// Some cells of an axis. They may go on past the seam of a global file.
    struct Span {
        int first = 0, count = 1;
        bool operator==(const Span&) const = default;
    };
    using Region = std::array<Span, 3>; ///< by the dataset's own axes

    virtual ~Dataset() = default;

    /// The axes that have more than one point, in the order east, north, up. The file's points are the centres of their
    /// cells.
    std::vector<Axis> axes;
    /// The times of the records in seconds, since 1970 if `dated`. They ascend once the files are joined.
    std::vector<double> times;
    /// If the records are means or sums over spans of time, this has the end of each span, and `times` its start.
    std::vector<double> ends;
    std::optional<double> only_time; ///< the time of a file's single record, or the start of its span
    std::optional<double> interval;  ///< the time between the rows of a table in which some have no value
    std::vector<std::string> warnings;

    bool has_a_map() const { return axes.size() > 1 && axes[1].direction == Direction::north; }
    std::size_t records() const { return std::max<std::size_t>(1, times.size()); }
    Region whole() const;

    /// Part of a record with its first axis running fastest, unpacked and converted, and with NaN in the gaps.
    virtual std::vector<double> read(std::size_t record, const Region& region) = 0;
};

/// Opens NetCDF or CSV files and joins them along time. A time that several files hold is taken from the one that
/// starts last. A dataset with one record has no `times`.
std::shared_ptr<Dataset> open_dataset(const Dataset::Request& request);

bool is_csv(const std::filesystem::path& file);

/// Sets `data.units` to the units in which formulas see the values, and returns the conversion to those from `stored`.
Conversion settle_units(Dataset& data, const Dataset::Request& request, const std::string& stored);

/// Finds which component of a vector the values are. `standard_name` may be empty.
void settle_component(Dataset& data, const std::string& name, const std::string& standard_name,
                      const std::string& long_name);

/// Once the units are settled, finds whether the values are angles, and by these names whether they are bearings.
void settle_direction(Dataset& data, const std::string& names);

/// Sets the times from values in CF units such as "hours since 2024-01-01", or in a plain unit of time. Times that
/// were rounded, to `single` precision or to a few decimals, are put back on whole hours, minutes or seconds.
void settle_times(Dataset& data, std::vector<double> values, const std::string& units, Calendar calendar, bool single);

} // namespace sim
