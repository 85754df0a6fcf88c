#include "core/io/netcdf_dataset.hpp"

#include "core/io/conventions.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

using netcdf::Role;
using netcdf::Variable;

Variable find_variable(int file, const std::string& name) {
    if (const std::optional<Variable> variable = Variable::find(file, name)) return *variable;
    std::vector<std::string> names;
    for (const Variable& variable : Variable::all(file)) names.push_back(variable.name());
    throw DataError(fmt::format("it has no variable '{}'", name), suggest_or_list(name, names));
}

bool ascends(const std::vector<double>& values) {
    return std::ranges::adjacent_find(values, [](double a, double b) { return !(a < b); }) == values.end();
}

/// Positions in two-dimensional arrays mean a curvilinear grid, which must not be read as if it were straight.
void refuse_curvilinear(const Variable& variable, const netcdf::Dimension& dimension) {
    for (const Variable& other : Variable::all(variable.group)) {
        const std::vector<netcdf::Dimension> dimensions = other.dimensions();
        const Role role = netcdf::role_of(other);
        const bool locates = role == Role::longitude || role == Role::latitude || other.name().starts_with("lon_");
        if (locates && dimensions.size() == 2 &&
            std::ranges::count(dimensions, dimension.name, &netcdf::Dimension::name) > 0)
            throw DataError(
                fmt::format("'{}' lies on a curvilinear grid ({} has two dimensions), which is not supported",
                            variable.name(), other.name()),
                "regrid it to longitude and latitude first");
    }
}

/// Levels that follow the bed, or that are only numbered.
bool counts_layers(const Variable& coordinate) {
    const std::string name = lower_case(coordinate.name());
    return coordinate.text("standard_name").find("_coordinate") != std::string::npos
               ? !coordinate.text("standard_name").starts_with("projection_")
               : name.starts_with("lay") || name.starts_with("lev") || name.starts_with("s_") ||
                     name.starts_with("sig") || name == "k";
}

Conversion to_metres(const Variable& coordinate) {
    const std::string units = coordinate.text("units");
    if (units.empty() && counts_layers(coordinate))
        throw DataError(
            fmt::format("its axis '{}' has layers that are not in metres", coordinate.name()),
            fmt::format("fix it with select = {{ {} = ... }}, or regrid it to depths first", coordinate.name()),
            "select." + coordinate.dimensions()[0].name);
    if (units.empty()) return {};
    const std::optional<Unit> unit = Unit::parse(units);
    if (const auto conversion = unit ? unit->conversion_to(Unit::si({1, 0})) : std::nullopt) return *conversion;
    throw DataError(fmt::format("its axis '{}' is in '{}', which is not a length", coordinate.name(), units),
                    fmt::format("fix it with select = {{ {} = ... }}", coordinate.name()),
                    "select." + coordinate.dimensions()[0].name);
}

void read_times(Dataset& data, const Variable& coordinate, const Dataset::Request& request) {
    const std::string units = request.time_units.empty() ? coordinate.text("units") : request.time_units;
    const std::optional<Calendar> calendar = calendar_named(lower_case(coordinate.text("calendar")));
    if (!calendar && lower_case(units).find(" since ") != std::string::npos)
        throw DataError(fmt::format("its calendar '{}' is none of CF's", coordinate.text("calendar")),
                        "count its times from the start of the run with time_units = \"days\" or the like");
    std::vector<double> values = netcdf::read_coordinate(coordinate);
    if (!ascends(values) && !ascends({values.rbegin(), values.rend()}))
        throw DataError("its times neither rise nor fall throughout", "");
    settle_times(data, std::move(values), units, calendar.value_or(Calendar::gregorian));
}

/// By what a variable is called and by its `cell_methods`.
Dataset::Layer layer_named(const Variable& variable) {
    const std::string name = lower_case(variable.name());
    std::string words = lower_case(fmt::format("{} {} {}", variable.text("standard_name"), variable.text("long_name"),
                                               variable.text("cell_methods")));
    std::ranges::replace_if(words, [](char c) { return c == '_' || c == '-'; }, ' ');
    const auto says = [&](std::initializer_list<std::string_view> phrases) {
        return std::ranges::any_of(phrases, [&](auto phrase) { return words.find(phrase) != std::string::npos; });
    };
    if (name == "ubar" || name == "vbar" ||
        says({"barotropic", "depth averaged", "depth mean", "depth: mean", "vertically averaged", "vertical mean",
              "vertically integrated"}))
        return Dataset::Layer::average;
    return says({"surface", "wind"}) ? Dataset::Layer::one_level : Dataset::Layer::unknown;
}

class NetcdfDataset : public Dataset {
public:
    NetcdfDataset(const std::filesystem::path& path, const Request& request);
    std::vector<double> read(std::size_t record, const Region& region) override;

private:
    /// How an axis lies in the file.
    struct Stored {
        std::size_t dimension;
        bool reversed;
    };

    void read_dimension(std::size_t number, const netcdf::Dimension& dimension, const Request& request);
    std::size_t nearest_index(const std::optional<Variable>& coordinate, const netcdf::Dimension& dimension,
                              const Request& request);
    void add_axis(std::size_t number, const Variable& coordinate, Direction direction, bool in_degrees);
    /// Reads a region that does not cross the seam into rows that are `row_length` apart.
    void read_piece(std::size_t record, const Region& piece, double* values, int row_length) const;

    netcdf::File file_;
    Variable variable_;
    std::vector<std::size_t> start_;
    std::optional<std::size_t> time_dimension_;
    std::vector<Stored> stored_;
    Conversion conversion_;
};

NetcdfDataset::NetcdfDataset(const std::filesystem::path& path, const Request& request)
    : file_(netcdf::File::open(path)), variable_(find_variable(file_.id(), request.variable)) {
    const std::vector<netcdf::Dimension> dimensions = variable_.dimensions();
    std::vector<std::string> names;
    for (const netcdf::Dimension& dimension : dimensions) names.push_back(dimension.name);
    for (const auto& [name, value] : request.select)
        if (std::ranges::count(names, name) == 0)
            throw DataError(fmt::format("'{}' has no dimension '{}' to select from", request.variable, name),
                            suggest_or_list(name, names));

    start_.assign(dimensions.size(), 0);
    for (std::size_t number = dimensions.size(); number-- > 0;) read_dimension(number, dimensions[number], request);
    if (request.files.size() > 1 && !time_dimension_)
        if (const std::optional<Variable> moment = netcdf::scalar_time(file_.id())) read_times(*this, *moment, request);

    if (const Layer named = layer_named(variable_); named != Layer::unknown) layer = named;
    is_a_result = file_.is_a_result();

    // A species' values go on in its own units, which need not be any that convert.
    const std::string stored = variable_.text("units");
    if (file_.is_a_result() && request.units.empty() && request.convert_to.empty())
        units = stored.empty() ? "1" : stored;
    else
        conversion_ = settle_units(*this, request, stored);
}

std::size_t NetcdfDataset::nearest_index(const std::optional<Variable>& coordinate, const netcdf::Dimension& dimension,
                                         const Request& request) {
    const auto [wanted, is_date] = request.select.at(dimension.name);
    const Role role = coordinate ? netcdf::role_of(*coordinate) : Role::unknown;
    if (is_date && role != Role::time)
        throw DataError(fmt::format("its dimension '{}' is not time, so no date selects from it", dimension.name), "");
    if (!coordinate) {
        if (wanted < 0 || wanted >= static_cast<double>(dimension.size) || wanted != std::trunc(wanted))
            throw DataError(fmt::format("its dimension '{}' has no coordinates", dimension.name),
                            fmt::format("select an index from 0 to {}", dimension.size - 1));
        return static_cast<std::size_t>(wanted);
    }
    std::vector<double> points = netcdf::read_coordinate(*coordinate);
    if (is_date) {
        read_times(*this, *coordinate, request);
        if (!std::exchange(dated, false)) throw DataError("its times have no dates to select by", "select by a number");
        points = std::exchange(times, {});
    }
    const auto distance = [&, to = wanted](double point) {
        return std::fmin(std::abs(role == Role::longitude ? std::remainder(point - to, 360) : point - to), infinity);
    };
    const auto nearest = std::ranges::min_element(points, {}, distance);
    if (points.size() > 1 && distance(*nearest) > std::abs(*nearest - nearest[nearest == points.begin() ? 1 : -1]) &&
        (nearest == points.begin() || nearest + 1 == points.end()))
        warnings.push_back(fmt::format("selects a {} far outside the file's, and takes the nearest{}", dimension.name,
                                       is_date ? "" : fmt::format(", {:g}", *nearest)));
    return static_cast<std::size_t>(nearest - points.begin());
}

void NetcdfDataset::read_dimension(std::size_t number, const netcdf::Dimension& dimension, const Request& request) {
    if (dimension.size == 0) throw DataError(fmt::format("its dimension '{}' is empty", dimension.name), "");
    const std::optional<Variable> coordinate = netcdf::coordinate_of(file_.id(), dimension);
    const Role role = coordinate ? netcdf::role_of(*coordinate) : Role::unknown;
    const bool is_vertical = role == Role::depth || role == Role::height ||
                             (role == Role::unknown && coordinate && counts_layers(*coordinate));
    if (is_vertical && (dimension.size == 1 || request.select.contains(dimension.name))) layer = Layer::one_level;
    if (request.select.contains(dimension.name)) {
        start_[number] = nearest_index(coordinate, dimension, request);
        return;
    }
    if (dimension.size == 1 && (role != Role::time || time_dimension_ || request.files.size() == 1)) return;
    if (!coordinate || role == Role::unknown || (role == Role::time && time_dimension_)) {
        refuse_curvilinear(variable_, dimension);
        throw DataError(fmt::format("the dimension '{}' of '{}' is neither time nor an axis in space", dimension.name,
                                    request.variable),
                        fmt::format("fix it with select = {{ {} = ... }}", dimension.name), "select." + dimension.name);
    }
    if (role == Role::time) {
        time_dimension_ = number;
        return read_times(*this, *coordinate, request);
    }
    if ((role == Role::x || role == Role::y) && coordinate->text("units").empty())
        refuse_curvilinear(variable_, dimension);
    const bool east = role == Role::longitude || role == Role::x, north = role == Role::latitude || role == Role::y;
    add_axis(number, *coordinate, east ? Direction::east : (north ? Direction::north : Direction::up),
             role == Role::longitude || role == Role::latitude);
}

void NetcdfDataset::add_axis(std::size_t number, const Variable& coordinate, Direction direction, bool in_degrees) {
    std::vector<double> points = netcdf::read_coordinate(coordinate);
    const bool longitude = in_degrees && direction == Direction::east;
    if (!in_degrees) std::ranges::transform(points, points.begin(), to_metres(coordinate));
    if (netcdf::role_of(coordinate) == Role::depth) std::ranges::transform(points, points.begin(), std::negate());
    if (longitude) {
        for (std::size_t n = 1; n < points.size(); ++n)
            points[n] -= 360 * std::round((points[n] - points[n - 1]) / 360);
        const double span = std::abs(points.back() - points.front());
        if (points.size() > 2 && std::abs(span - 360) < 1e-3) points.pop_back(); // the seam is stored twice
    }
    const bool reversed = points.front() > points.back();
    if (reversed) std::ranges::reverse(points);
    if (!ascends(points) || !std::isfinite(points.back() - points.front()))
        throw DataError(fmt::format("its axis '{}' neither rises nor falls throughout", coordinate.name()), "");
    if (in_degrees && !longitude && std::max(-points.front(), points.back()) > 90.001)
        throw DataError(fmt::format("its latitudes '{}' pass a pole", coordinate.name()), "");

    const auto place = std::ranges::lower_bound(axes, direction, {}, &Axis::direction);
    if (place != axes.end() && place->direction == direction)
        throw DataError(fmt::format("'{}' has two dimensions along {}", variable_.name(), place->name()),
                        "fix one with `select`");
    stored_.insert(stored_.begin() + (place - axes.begin()), {number, reversed});
    const std::vector<double> edges = file_.is_a_result() ? coordinate.numbers("cell_edges") : std::vector<double>();
    const bool has_edges = edges.size() == points.size() + 1 && ascends(edges);
    axes.insert(place, has_edges ? Axis::from_edges(direction, in_degrees, edges)
                                 : Axis::around(direction, in_degrees, points));
}

void NetcdfDataset::read_piece(std::size_t record, const Region& piece, double* values, int row_length) const {
    std::vector<std::size_t> start = start_, count(start.size(), 1);
    if (time_dimension_) start[*time_dimension_] = record;
    for (std::size_t n = 0; n < axes.size(); ++n) {
        const auto [first, cells] = piece[n];
        start[stored_[n].dimension] =
            static_cast<std::size_t>(stored_[n].reversed ? axes[n].cells() - first - cells : first);
        count[stored_[n].dimension] = static_cast<std::size_t>(cells);
    }
    std::vector<double> stored = variable_.read(start, count);
    netcdf::decode(variable_, stored);

    std::array<Index, 3> stride{};
    Index first = 0;
    for (std::size_t n = 0; n < axes.size(); ++n) {
        stride[n] = 1;
        for (std::size_t later = stored_[n].dimension + 1; later < count.size(); ++later)
            stride[n] *= static_cast<Index>(count[later]);
        if (!stored_[n].reversed) continue;
        first += (piece[n].count - 1) * stride[n];
        stride[n] = -stride[n];
    }
    for (Index k = 0; k < piece[2].count; ++k)
        for (Index j = 0; j < piece[1].count; ++j, values += row_length)
            for (Index i = 0; i < piece[0].count; ++i)
                values[i] = conversion_(
                    stored[static_cast<std::size_t>(first + i * stride[0] + j * stride[1] + k * stride[2])]);
}

std::vector<double> NetcdfDataset::read(std::size_t record, const Region& region) {
    file_.check_length();
    std::vector<double> values(static_cast<std::size_t>(Index{region[0].count} * region[1].count * region[2].count));
    Region piece = region;
    for (int done = 0; done < region[0].count; done += piece[0].count) {
        if (!axes.empty()) {
            const int first = axes[0].stored(region[0].first + done);
            piece[0] = {first, std::min(region[0].count - done, axes[0].cells() - first)};
        }
        read_piece(record, piece, values.data() + done, region[0].count);
    }
    return values;
}

} // namespace

std::unique_ptr<Dataset> open_netcdf(const std::filesystem::path& file, const Dataset::Request& request) {
    return std::make_unique<NetcdfDataset>(file, request);
}

} // namespace sim
