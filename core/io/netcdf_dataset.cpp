#include "core/io/netcdf_dataset.hpp"

#include "core/base/text.hpp"
#include "core/io/coordinates.hpp"
#include "core/io/datum.hpp"
#include "core/io/grid_mapping.hpp"
#include "core/io/labelled_data.hpp"

#include <fmt/format.h>
#include <netcdf.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sim {
namespace {

using netcdf::Coordinate;
using netcdf::Role;
using netcdf::Variable;

Variable find_variable(int file, const std::string& name) {
    if (const std::optional<Variable> variable = Variable::find(file, name)) return *variable;
    std::vector<std::string> names;
    for (const Variable& variable : Variable::all(file)) names.push_back(variable.name());
    throw DataError(fmt::format("it has no variable '{}'", name), suggest_or_list(name, names));
}

void read_times(Dataset& data, std::vector<double> values, const Variable& coordinate,
                const Dataset::Request& request) {
    const std::string units = request.time_units.empty() ? coordinate.text("units") : request.time_units;
    const std::optional<Calendar> calendar = calendar_named(lower_case(coordinate.text("calendar")));
    if (!calendar && lower_case(units).find(" since ") != std::string::npos)
        throw DataError(fmt::format("its calendar '{}' is none of CF's", coordinate.text("calendar")),
                        "count its times from the start of the run with time_units = \"days\" or the like");
    settle_times(data, std::move(values), units, calendar.value_or(Calendar::gregorian), coordinate.type() == NC_FLOAT);
}

/// A record may stand twice where files were put together, but not because its time has too few digits.
void refuse_merged_times(const Coordinate& time) {
    const std::vector<double>& values = time.values;
    const auto twin = std::ranges::adjacent_find(values);
    if (twin == values.end()) return;
    const auto are_neighbours = [&](double a, double b) {
        return a != b && std::abs(a - b) <= std::abs(a) * std::numeric_limits<float>::epsilon();
    };
    const auto twins = std::inner_product(values.begin() + 1, values.end(), values.begin(), std::size_t{0}, std::plus(),
                                          std::equal_to());
    if (2 * twins >= values.size() - 1 ||
        (time.variable.type() == NC_FLOAT && std::ranges::adjacent_find(values, are_neighbours) != values.end()))
        throw DataError(fmt::format("several of its records have the same time, such as {:.10g}", *twin),
                        "store its times with more digits");
}

/// CF's `cell_methods` tell a mean or a sum from values at moments, whose bounds say nothing about them.
bool spans_its_bounds(const Variable& variable, const std::string& dimension) {
    const std::string methods = variable.text("cell_methods");
    return methods.find(dimension + ": point") == std::string::npos && methods.find("time: point") == std::string::npos;
}

/// What a forecast's reference times lack to be those for which it holds, where one step is given for all.
double lead_time(int file) {
    for (const Variable& step : Variable::all(file))
        if (const std::optional<Unit> unit = Unit::parse(step.text("units"));
            unit && step.text("standard_name") == "forecast_period")
            if (const std::vector<double> values = netcdf::read_coordinate(step); values.size() == 1)
                return unit->scale() * values[0];
    return 0;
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
    void count_cells(const std::vector<netcdf::Dimension>& dimensions, const Request& request);
    bool read_dates_as_text(const netcdf::Dimension& dimension);
    std::size_t nearest_index(const netcdf::Dimension& dimension, const Request& request);
    void read_records(const Coordinate& time, const std::string& dimension, const Request& request);
    void read_orientation(const Request& request);
    void add_axis(std::size_t number, netcdf::StoredAxis stored);
    std::vector<double> read_block(const std::vector<std::size_t>& start, const std::vector<std::size_t>& count) const;
    std::vector<double> read_values(std::vector<std::size_t> start, const std::vector<std::size_t>& count) const;
    /// Reads a region that does not cross the seam into rows that are `row_length` apart.
    void read_piece(std::size_t record, const Region& piece, double* values, int row_length) const;

    std::shared_ptr<const LabelledData> given_;
    netcdf::File file_;
    Variable variable_;
    std::vector<std::size_t> start_;
    std::map<std::string, std::size_t> selected_;
    std::optional<std::size_t> time_dimension_;
    std::optional<std::size_t> versions_; ///< ERA5's `expver`, of which one holds each record
    std::vector<Stored> stored_;
    Conversion conversion_;
    double metres_in_x_ = 1;
    bool has_a_rotated_pole_ = false;
};

NetcdfDataset::NetcdfDataset(const std::filesystem::path& path, const Request& request)
    : given_(request.given), file_(given_ ? netcdf::header_of(*given_) : netcdf::File::open(path)),
      variable_(find_variable(file_.id(), request.variable)) {
    const std::vector<netcdf::Dimension> dimensions = variable_.dimensions();
    std::vector<std::string> names;
    for (const netcdf::Dimension& dimension : dimensions) names.push_back(dimension.name);
    for (const auto& [name, value] : request.select)
        if (std::ranges::count(names, name) == 0)
            throw DataError(fmt::format("'{}' has no dimension '{}' to select from", request.variable, name),
                            suggest_or_list(name, names));

    start_.assign(dimensions.size(), 0);
    for (std::size_t number = 0; const netcdf::Dimension& dimension : dimensions) {
        if (dimension.size == 0) throw DataError(fmt::format("its dimension '{}' is empty", dimension.name), "");
        if (request.select.contains(dimension.name))
            start_[number] = selected_[dimension.name] = nearest_index(dimension, request);
        ++number;
    }
    if (request.by_index) {
        count_cells(dimensions, request);
        return;
    }
    for (std::size_t number = dimensions.size(); number-- > 0;) read_dimension(number, dimensions[number], request);
    if (request.files.size() > 1 && !time_dimension_)
        if (const std::optional<Variable> moment = netcdf::scalar_time(file_.id()))
            read_records({*moment, Role::time, netcdf::read_coordinate(*moment)}, "time", request);

    if (const Layer named = layer_named(variable_); named != Layer::unknown) layer = named;
    is_a_result = file_.is_a_result();
    is_categorical = !variable_.text("flag_meanings").empty() ||
                     variable_.text("standard_name").ends_with("_binary_mask") ||
                     variable_.text("standard_name") == "area_type";

    // A species' values go on in its own units, which need not be any that convert.
    const std::string stored = variable_.text("units");
    if (file_.is_a_result() && request.units.empty() && request.convert_to.empty())
        units = stored.empty() ? "1" : stored;
    else
        conversion_ = settle_units(*this, request, stored.empty() && is_categorical ? "1" : stored);
    settle_direction(*this,
                     variable_.name() + " " + variable_.text("standard_name") + " " + variable_.text("long_name"));
    read_orientation(request);
}

// WRF and FVCOM write each time as a text, which is exact where their numbers are rounded.
bool NetcdfDataset::read_dates_as_text(const netcdf::Dimension& dimension) {
    const std::optional<Variable> texts = Variable::find(file_.id(), "Times");
    const std::vector<netcdf::Dimension> shape = texts ? texts->dimensions() : std::vector<netcdf::Dimension>();
    if (!texts || texts->type() != NC_CHAR || shape.size() != 2 || shape[0].name != dimension.name) return false;
    std::string all(shape[0].size * shape[1].size, ' ');
    netcdf::check(nc_get_var_text(texts->group, texts->id, all.data()));
    std::ranges::replace_if(all, [](char c) { return c == '_' || c == '\0'; }, ' ');
    for (std::size_t record = 0; record < dimension.size; ++record) {
        const std::string_view text = trimmed(std::string_view(all).substr(record * shape[1].size, shape[1].size));
        const std::optional<double> date = parse_date(text);
        if (!date) throw DataError(fmt::format("its time '{}' is no date", text), "");
        times.push_back(*date);
    }
    return dated = true;
}

void NetcdfDataset::count_cells(const std::vector<netcdf::Dimension>& dimensions, const Request& request) {
    units = variable_.text("units");
    if (!dimensions.empty()) {
        const netcdf::Dimension& first = dimensions[0];
        std::optional<Variable> time = netcdf::coordinate_of(file_.id(), first);
        const bool is_time = lower_case(first.name).find("time") != std::string::npos || first.name == "t" ||
                             (time && netcdf::role_of(*time) == Role::time);
        if (is_time) time_dimension_ = 0;
        if (is_time && request.reads_times && !read_dates_as_text(first) && time)
            read_records({*time, Role::time, netcdf::read_coordinate(*time)}, first.name, request);
    }
    for (std::size_t number = dimensions.size(); number-- > (time_dimension_ ? 1 : 0);) {
        if (axes.size() == 3)
            throw DataError(fmt::format("'{}' has more than three dimensions besides time", request.variable), "");
        const auto cells = static_cast<int>(dimensions[number].size);
        axes.push_back(Axis::even(static_cast<Direction>(axes.size()), false, 0, cells, cells));
        stored_.push_back({number, false});
    }
}

void NetcdfDataset::read_orientation(const Request& request) {
    if (has_a_map() && request.reads_projection && (!axes[0].in_degrees || has_a_rotated_pole_))
        projection = netcdf::projection_of(variable_, metres_in_x_);
    else if (has_a_map() && request.reads_projection)
        move_to_wgs84(*this, netcdf::crs_of(variable_));
    if (has_a_rotated_pole_ && request.reads_projection && !(projection && projection->has_a_rotated_pole()))
        throw DataError("its axes have a rotated pole, and no grid_mapping says where that is",
                        "give a PROJ string with the key `crs`");
    settle_component(*this, variable_.name(), variable_.text("standard_name"), variable_.text("long_name"));
    if (component != Component::east && component != Component::north) return;
    if (variable_.numbers("GRIB_uvRelativeToGrid") == std::vector{1.0}) { // whatever its name says
        component = component == Component::east ? Component::x : Component::y;
    } else if (has_a_map() && !axes[0].in_degrees && !projection && request.reads_projection &&
               request.component == Component::unknown && netcdf::has_turned_rows(variable_)) {
        throw DataError(fmt::format("'{}' is relative to the Earth, and no grid_mapping says how x and y lie on that",
                                    variable_.name()),
                        R"(name the projection, as in crs = "EPSG:32633")", "crs");
    }
}

std::size_t NetcdfDataset::nearest_index(const netcdf::Dimension& dimension, const Request& request) {
    const std::optional<Coordinate> coordinate = netcdf::coordinate_along(variable_, dimension);
    const auto [wanted, is_date] = request.select.at(dimension.name);
    const Role role = coordinate ? coordinate->role : Role::unknown;
    if (is_date && role != Role::time)
        throw DataError(fmt::format("its dimension '{}' is not time, so no date selects from it", dimension.name), "");
    if (!coordinate) {
        if (wanted < 0 || wanted >= static_cast<double>(dimension.size) || wanted != std::trunc(wanted))
            throw DataError(fmt::format("its dimension '{}' has no coordinates", dimension.name),
                            fmt::format("select an index from 0 to {}", dimension.size - 1));
        return static_cast<std::size_t>(wanted);
    }
    std::vector<double> points = coordinate->values;
    if (is_date) {
        read_times(*this, points, coordinate->variable, request);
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
    std::optional<Coordinate> coordinate = netcdf::coordinate_along(variable_, dimension);
    const bool is_selected = selected_.contains(dimension.name),
               is_vertical = coordinate && netcdf::is_vertical(*coordinate);
    if (is_vertical && (dimension.size == 1 || is_selected)) layer = Layer::one_level;
    if (is_selected || (dimension.size == 1 && (time_dimension_ || request.files.size() == 1))) return;
    if (dimension.name == "expver" && dimension.size > 1) versions_ = number;
    if (versions_ == number) return;

    if (std::optional<Coordinate> valid = netcdf::valid_times_along(variable_, dimension, selected_))
        coordinate = std::move(valid);
    const Role role = coordinate ? coordinate->role : Role::unknown;
    const bool may_be_time =
        role == Role::unknown && !is_vertical && !time_dimension_ &&
        (lower_case(dimension.name).find("time") != std::string::npos || (number == 0 && !request.time_units.empty()));
    if (role == Role::time ? !time_dimension_ : (may_be_time && (dimension.size > 1 || coordinate))) {
        time_dimension_ = number;
        if (coordinate) return read_records(*coordinate, dimension.name, request);
        std::vector<double> numbers(dimension.size);
        std::iota(numbers.begin(), numbers.end(), 0);
        return settle_times(*this, std::move(numbers), request.time_units, Calendar::mixed, false);
    }
    if (dimension.size == 1) return;
    if (!coordinate || role == Role::unknown || role == Role::time) {
        netcdf::refuse_curvilinear(variable_, dimension);
        netcdf::ask_to_select(fmt::format("the dimension '{}' of '{}' is neither time nor an axis in space",
                                          dimension.name, request.variable),
                              dimension, is_vertical ? netcdf::surface_of(*coordinate) : 0);
    }
    if ((role == Role::x || role == Role::y) && coordinate->variable.text("units").empty() &&
        request.axis_units.empty())
        netcdf::refuse_curvilinear(variable_, dimension);
    has_a_rotated_pole_ |= role == Role::rotated_longitude || role == Role::rotated_latitude;
    add_axis(number, netcdf::axis_of(*coordinate, dimension, request, file_.is_a_result()));
}

void NetcdfDataset::read_records(const Coordinate& time, const std::string& dimension, const Request& request) {
    refuse_merged_times(time);
    const std::vector<double> bounds =
        request.reads_bounds && spans_its_bounds(variable_, dimension) ? time.bounds() : std::vector<double>();
    if (given_ && bounds.empty() && request.reads_bounds && spans_its_bounds(variable_, dimension) &&
        !time.variable.text("bounds").empty())
        throw DataError(
            fmt::format("it lacks '{}', which says when each record begins and ends", time.variable.text("bounds")),
            "pass the whole dataset and name the field's `variable`, or set bounds = false");
    std::vector<double> first, last;
    for (std::size_t n = 0; n < bounds.size(); n += 2) {
        first.push_back(std::min(bounds[n], bounds[n + 1]));
        last.push_back(std::max(bounds[n], bounds[n + 1]));
    }
    // Sums since the start of a forecast all begin together, and are values at their ends.
    const bool begin_together = std::ranges::adjacent_find(first) != first.end();
    if (begin_together && variable_.text("cell_methods").find(dimension + ": mean") != std::string::npos)
        throw DataError("its records are means since the same moment, and not over the time from one to the next",
                        "take their differences first, or take them as they are with bounds = false");
    if (first.empty() || begin_together || !std::ranges::equal(first, last, std::less())) {
        read_times(*this, time.values, time.variable, request);
    } else if (first.size() > 1 && std::abs(first[1] - first[0]) <
                                       0.9 * std::min(last[0] - first[0], last[1] - first[1])) { // running means
        std::ranges::transform(first, last, first.begin(), [](double a, double b) { return (a + b) / 2; });
        read_times(*this, std::move(first), time.variable, request);
    } else {
        read_times(*this, std::move(last), time.variable, request);
        ends = std::move(times);
        read_times(*this, std::move(first), time.variable, request);
    }
    if (time.variable.text("standard_name") != "forecast_reference_time") return;
    const double lead = lead_time(file_.id());
    for (std::vector<double>* moments : {&times, &ends})
        for (double& moment : *moments) moment += lead;
}

void NetcdfDataset::add_axis(std::size_t number, netcdf::StoredAxis stored) {
    const auto place = std::ranges::lower_bound(axes, stored.axis.direction, {}, &Axis::direction);
    if (place != axes.end() && place->direction == stored.axis.direction)
        throw DataError(fmt::format("'{}' has two dimensions along {}", variable_.name(), place->name()),
                        "fix one with `select`");
    if (stored.axis.direction == Direction::east) metres_in_x_ = stored.metres_in_a_unit;
    stored_.insert(stored_.begin() + (place - axes.begin()), {number, stored.reversed});
    axes.insert(place, std::move(stored.axis));
}

std::vector<double> NetcdfDataset::read_block(const std::vector<std::size_t>& start,
                                              const std::vector<std::size_t>& count) const {
    std::vector<double> values =
        given_ ? std::vector<double>(std::accumulate(count.begin(), count.end(), std::size_t{1}, std::multiplies()))
               : variable_.read(start, count);
    try {
        if (given_) given_->read(variable_.name(), start, count, values.data());
    } catch (const std::exception& error) {
        throw DataError(error.what(), "");
    }
    netcdf::decode(variable_, values);
    return values;
}

std::vector<double> NetcdfDataset::read_values(std::vector<std::size_t> start,
                                               const std::vector<std::size_t>& count) const {
    std::vector<double> values = read_block(start, count);
    while (versions_ && ++start[*versions_] < variable_.dimensions()[*versions_].size) {
        const std::vector<double> later = read_block(start, count);
        std::ranges::transform(values, later, values.begin(), [](double a, double b) { return std::isnan(a) ? b : a; });
    }
    return values;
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
    const std::vector<double> stored = read_values(start, count);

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
