// One variable of some data files, as records on ascending east, north and up axes.
#pragma once

#include "core/config/dates.hpp"
#include "core/config/units.hpp"
#include "core/grid/grid.hpp"

#include <filesystem>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

namespace sim {

/// What is wrong with a data file, and what the user can do about it.
struct DataError : std::runtime_error {
    DataError(const std::string& message, std::string help, std::string key = {})
        : std::runtime_error(message), hint(std::move(help)), remedy(std::move(key)) {}
    std::string hint;
    std::string remedy;         ///< the key of the field that would mend it, such as units or select.depth
    std::filesystem::path file; ///< which of several
};

/// Throws DataError.
class Dataset {
public:
    /// A coordinate in the file's own units, or a date in seconds since 1970.
    struct Selection {
        double value;
        bool is_date = false;
    };

    /// The keys of a field. A text is empty where its key is not given.
    struct Request {
        std::vector<std::filesystem::path> files;
        std::string variable; ///< or column
        std::string units, convert_to, time_units;
        std::map<std::string, Selection> select;
        std::string along, date_order, decimal;
        std::optional<double> gap; ///< a number that marks one in a CSV file
        bool keeps_gaps = false;   ///< of a CSV file, which are otherwise interpolated over
    };

    /// Some cells of an axis. They may go on past the seam of a global file.
    struct Span {
        int first = 0, count = 1;
    };
    using Region = std::array<Span, 3>; ///< by the dataset's own axes

    /// What a flow on two axes stands for.
    enum class Layer : unsigned char { unknown, one_level, average };

    virtual ~Dataset() = default;

    /// Those of more than one point, in the order east, north, up. The file's points are their centres.
    std::vector<Axis> axes;
    /// Rising, in seconds, since 1970 where `dated`.
    std::vector<double> times;
    bool dated = false;
    /// Of the values that `read` gives.
    std::string units;
    std::vector<std::string> warnings;
    Layer layer = Layer::unknown; ///< as far as the file says
    bool is_a_result = false;     ///< of an earlier run

    std::size_t records() const { return std::max<std::size_t>(1, times.size()); }
    Region whole() const;

    /// Part of a record with its first axis running fastest, unpacked and converted, and with NaN in the gaps.
    virtual std::vector<double> read(std::size_t record, const Region& region) = 0;
};

/// Joins NetCDF or CSV files along time. A moment that several hold is taken from the one that starts last. With one
/// record there are no `times`.
std::unique_ptr<Dataset> open_dataset(const Dataset::Request& request);

bool is_csv(const std::filesystem::path& file);

/// Sets `data.units` to what formulas see of values in the units `stored`, and gives the way there.
Conversion settle_units(Dataset& data, const Dataset::Request& request, const std::string& stored);

/// Sets the times from values in CF units such as "hours since 2024-01-01", or in a plain unit of time. A date that the
/// real calendar lacks becomes NaN.
void settle_times(Dataset& data, std::vector<double> values, const std::string& units, Calendar calendar);

} // namespace sim
