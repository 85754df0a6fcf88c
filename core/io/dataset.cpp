#include "core/io/dataset.hpp"

#include "core/config/dates.hpp"
#include "core/io/conventions.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

using netcdf::Role;
using netcdf::Variable;

namespace {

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

std::size_t nearest_index(const std::optional<Variable>& coordinate, const netcdf::Dimension& dimension,
                          double wanted) {
    if (!coordinate) {
        if (wanted < 0 || wanted >= static_cast<double>(dimension.size) || wanted != std::trunc(wanted))
            throw DataError(fmt::format("its dimension '{}' has no coordinates", dimension.name),
                            fmt::format("select an index from 0 to {}", dimension.size - 1));
        return static_cast<std::size_t>(wanted);
    }
    const std::vector<double> points = netcdf::read_coordinate(*coordinate);
    const auto distance = [&](double point) { return std::abs(point - wanted); };
    return static_cast<std::size_t>(std::ranges::min_element(points, {}, distance) - points.begin());
}

Conversion to_metres(const Variable& coordinate) {
    const std::string units = coordinate.text("units");
    if (units.empty()) return {};
    const std::optional<Unit> unit = Unit::parse(units);
    if (const auto conversion = unit ? unit->conversion_to(Unit::si({1, 0})) : std::nullopt) return *conversion;
    throw DataError(fmt::format("its axis '{}' is in '{}', which is not a length", coordinate.name(), units),
                    fmt::format("fix it with select = {{ {} = ... }}", coordinate.name()));
}

} // namespace

Dataset::Dataset(const Request& request)
    : file_(netcdf::File::open(request.file)), variable_(find_variable(file_.id(), request.variable)) {
    const std::vector<netcdf::Dimension> dimensions = variable_.dimensions();
    std::vector<std::string> names;
    for (const netcdf::Dimension& dimension : dimensions) names.push_back(dimension.name);
    for (const auto& [name, value] : request.select)
        if (std::ranges::count(names, name) == 0)
            throw DataError(fmt::format("'{}' has no dimension '{}' to select from", request.variable, name),
                            suggest_or_list(name, names));

    start_.assign(dimensions.size(), 0);
    count_.assign(dimensions.size(), 1);
    for (std::size_t number = dimensions.size(); number-- > 0;) read_dimension(number, dimensions[number], request);
    read_units(request);
}

void Dataset::read_units(const Request& request) {
    units_ = request.units.empty() ? variable_.text("units") : request.units;
    const std::string hint = "give its units with the key `units`; \"1\" takes the values as they are";
    if (units_.empty()) throw DataError(fmt::format("'{}' has no units", request.variable), hint);
    const std::optional<Unit> unit = Unit::parse(units_);
    if (!unit) throw DataError(fmt::format("the units '{}' of '{}' cannot be read", units_, request.variable), hint);

    std::string target = request.convert_to;
    if (const std::optional<Dimension> dimension = unit->length_and_time(); dimension && target.empty())
        target = si_text(*dimension);
    if (target.empty() && unit->mixes_time())
        throw DataError(fmt::format("the units '{}' of '{}' mix time with mass or amount", units_, request.variable),
                        "name the unit that formulas should see with `convert_to`");
    if (target.empty()) return;
    const std::optional<Unit> wanted = Unit::parse(target);
    const std::optional<Conversion> conversion = wanted ? unit->conversion_to(*wanted) : std::nullopt;
    if (!conversion) throw DataError(fmt::format("'{}' cannot be converted to '{}'", units_, target), "");
    conversion_ = *conversion;
    units_ = target;
}

void Dataset::read_dimension(std::size_t number, const netcdf::Dimension& dimension, const Request& request) {
    if (dimension.size == 0) throw DataError(fmt::format("its dimension '{}' is empty", dimension.name), "");
    const std::optional<Variable> coordinate = netcdf::coordinate_of(file_.id(), dimension);
    if (const auto fixed = request.select.find(dimension.name); fixed != request.select.end()) {
        start_[number] = nearest_index(coordinate, dimension, fixed->second);
        return;
    }
    if (dimension.size == 1) return;

    const Role role = coordinate ? netcdf::role_of(*coordinate) : Role::unknown;
    if (!coordinate || role == Role::unknown || (role == Role::time && time_dimension_)) {
        refuse_curvilinear(variable_, dimension);
        throw DataError(fmt::format("the dimension '{}' of '{}' is neither time nor an axis in space", dimension.name,
                                    request.variable),
                        fmt::format("fix it with select = {{ {} = ... }}", dimension.name));
    }
    if (role == Role::time) {
        time_dimension_ = number;
        read_times(*coordinate, request.time_units.empty() ? coordinate->text("units") : request.time_units);
        return;
    }
    if ((role == Role::x || role == Role::y) && coordinate->text("units").empty())
        refuse_curvilinear(variable_, dimension);
    const bool east = role == Role::longitude || role == Role::x, north = role == Role::latitude || role == Role::y;
    add_axis(number, *coordinate, east ? Direction::east : (north ? Direction::north : Direction::up),
             role == Role::longitude || role == Role::latitude);
}

void Dataset::add_axis(std::size_t number, const Variable& coordinate, Direction direction, bool in_degrees) {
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

    const auto place = std::ranges::lower_bound(axes_, direction, {}, &Axis::direction);
    if (place != axes_.end() && place->direction == direction)
        throw DataError(fmt::format("'{}' has two dimensions along {}", variable_.name(), place->name()),
                        "fix one with `select`");
    stored_.insert(stored_.begin() + (place - axes_.begin()), {number, reversed});
    axes_.insert(place, Axis::around(direction, in_degrees, points));
    count_[number] = points.size();
}

void Dataset::read_times(const Variable& coordinate, const std::string& units) {
    constexpr std::string_view since = " since ";
    const std::size_t split = lower_case(units).find(since);
    dated_ = split != std::string::npos;

    const std::string calendar = lower_case(coordinate.text("calendar"));
    const bool mixed = calendar.empty() || calendar == "standard" || calendar == "gregorian";
    if (dated_ && !mixed && calendar != "proleptic_gregorian")
        throw DataError(fmt::format("its calendar '{}' is not supported yet", calendar), "");

    const std::optional<Unit> unit = Unit::parse(lower_case(units.substr(0, split)));
    const double seconds = unit ? unit->conversion_to(Unit::si({0, 1})).value_or(Conversion{0}).scale : 0;
    const std::optional<double> epoch =
        dated_ ? parse_date(units.substr(split + since.size()), mixed ? Calendar::mixed : Calendar::gregorian) : 0.0;
    if (seconds <= 0 || !epoch)
        throw DataError(fmt::format("the units '{}' of its times cannot be read", units),
                        "give them with the key `time_units`, as in \"hours since 2024-01-01\"");
    if (constexpr double four_weeks = 28 * 86400; dated_ && seconds >= four_weeks)
        throw DataError(fmt::format("its times are in '{}', and months and years differ in length", units),
                        "store them in days");

    times_ = netcdf::read_coordinate(coordinate);
    // A twenty-fourth of a day is no whole number of seconds in binary, and a step must not be spent on the rest.
    for (double& time : times_) time = *epoch + (dated_ ? std::round(seconds * time * 1e3) / 1e3 : seconds * time);
    if (!ascends(times_)) throw DataError("its times do not rise throughout", "");
}

std::vector<double> Dataset::read(std::size_t record) const {
    std::vector<std::size_t> start = start_;
    if (time_dimension_) start[*time_dimension_] = record;
    std::vector<double> stored = variable_.read(start, count_);
    netcdf::decode(variable_, stored);

    std::array<Index, 3> size{1, 1, 1}, stride{};
    Index first = 0;
    for (std::size_t n = 0; n < axes_.size(); ++n) {
        size[n] = axes_[n].cells();
        stride[n] = 1;
        for (std::size_t later = stored_[n].dimension + 1; later < count_.size(); ++later)
            stride[n] *= static_cast<Index>(count_[later]);
        if (!stored_[n].reversed) continue;
        first += (size[n] - 1) * stride[n];
        stride[n] = -stride[n];
    }
    std::vector<double> values;
    values.reserve(stored.size());
    for (Index k = 0; k < size[2]; ++k)
        for (Index j = 0; j < size[1]; ++j)
            for (Index i = 0; i < size[0]; ++i)
                values.push_back(conversion_(
                    stored[static_cast<std::size_t>(first + i * stride[0] + j * stride[1] + k * stride[2])]));
    return values;
}

} // namespace sim
