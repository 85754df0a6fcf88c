#include "core/flow_models/centred_fields.hpp"

#include "core/base/text.hpp"
#include "core/flow_models/flow_model.hpp"
#include "core/io/conventions.hpp"

#include <fmt/format.h>

#include <numeric>

namespace sim {
namespace {

/// Puts an error about a field's keys in terms of the keys that a flow has.
DataError centred_error(DataError error, const std::string& called, bool is_a_current) {
    if (error.remedy == "units" && is_a_current) {
        error.hint = R"(give them, as in velocity_units = "m/s")";
        error.remedy = "velocity_units";
    } else if (error.remedy == "units" || error.remedy == "axis_units") {
        error.hint = "add the attribute 'units' to the file, for example with ncatted";
        error.remedy.clear();
    } else if (error.remedy.starts_with("select.")) {
        error.hint = fmt::format("interpolate '{}' to fixed depths, or cut one index out of that dimension", called);
        error.remedy.clear();
    }
    return error;
}

} // namespace

CentredField::CentredField(const ModelFiles& files, const std::string& called, const std::string& units,
                           const std::string& wanted)
    : name_(called) {
    Dataset::Request request{.files = files.holding(called),
                             .variable = called,
                             .units = units,
                             .convert_to = wanted,
                             .time_units = files.keys.time_units,
                             .reads_projection = !files.keys.projection};
    // What does not change, such as the bed, is often repeated in every file.
    const netcdf::Variable header = files.header(called);
    const auto is_time = [&](const netcdf::Dimension& dimension) {
        const std::optional<netcdf::Variable> along = netcdf::coordinate_of(header.group, dimension);
        return lower_case(dimension.name).find("time") != std::string::npos ||
               (along && netcdf::role_of(*along) == netcdf::Role::time);
    };
    const std::vector<netcdf::Dimension> dimensions = header.dimensions();
    if (std::ranges::none_of(dimensions, is_time) && !netcdf::scalar_time(header.group)) request.files.resize(1);
    if (request.files.size() == 1 && (dimensions.size() < 3 || std::ranges::none_of(dimensions, is_time)) &&
        wanted != "m s-1")
        request.time_units.clear();
    try {
        data_ = open_dataset(request);
    } catch (const DataError& error) {
        throw centred_error(error, called, wanted == "m s-1");
    }
    if (!data_->has_a_map() || data_->axes[0].direction != Direction::east)
        throw DataError(fmt::format("its '{}' does not vary along two horizontal axes", called), "");
    is_upside_down_ = levels() > 1 && data_->axes[2].centre(0) >= 0;
}

double CentredField::centre(int level) const {
    return is_upside_down_ ? -data_->axes[2].centre(levels() - 1 - level) : data_->axes[2].centre(level);
}

double CentredField::edge(int index) const {
    return is_upside_down_ ? -data_->axes[2].edge(levels() - index) : data_->axes[2].edge(index);
}

void CentredField::take_cells_of(const CentredField& other) {
    for (int axis = 0; axis < 2; ++axis) {
        const Axis &own = data_->axes[axis], &wanted = other.data_->axes[axis];
        const int first = own.cell_holding(own.in_own_terms(wanted.centre(0))).value_or(0);
        bool fits =
            own.in_degrees == wanted.in_degrees && (first + wanted.cells() <= own.cells() || own.circles_the_globe());
        for (int n = 0; fits && n < wanted.cells(); ++n) {
            const double apart = own.centre(first + n) - wanted.centre(n);
            fits = std::abs(own.is_longitude() ? std::remainder(apart, 360) : apart) < 0.05 * wanted.size(2 * n + 1);
        }
        if (!fits)
            throw DataError(
                fmt::format("its '{}' does not lie at the points of '{}' along {}", name_, other.name_, wanted.name()),
                "interpolate them to one grid");
        first_ = first_.with(axis, first);
    }
}

bool CentredField::take_records_of(const CentredField& other) {
    const std::vector<double> own = moments_of(*data_), wanted = moments_of(*other.data_);
    if (own.empty()) return true;
    for (const double time : wanted) {
        const auto found = std::ranges::lower_bound(own, time - 1);
        if (found == own.end() || *found > time + 1) return false;
        records_.push_back(static_cast<std::size_t>(found - own.begin()));
    }
    return !wanted.empty() || own.size() == 1;
}

Block CentredField::read(std::size_t record, const Box& box) const {
    Dataset::Region region;
    Box held = box;
    for (int axis = 0; axis < 3; ++axis) {
        int from = box.begin[axis] + first_[axis], to = box.end[axis] - 1 + first_[axis];
        if (axis > 0 || !data_->axes[0].circles_the_globe()) {
            const int last = data_->whole()[axis].count - 1;
            from = std::clamp(from, 0, last);
            to = std::clamp(to, 0, last);
        }
        region[axis] = {axis == 2 && is_upside_down_ ? levels() - 1 - to : from, to - from + 1};
        held = held.with(axis, from - first_[axis], to + 1 - first_[axis]);
    }
    Block stored{held,
                 data_->read(records_.empty() ? std::min(record, data_->records() - 1) : records_[record], region)};
    if (!is_upside_down_) return stored;
    return Block::of(held, [&](Cell at) { return stored(at.with(2, held.begin.z + held.end.z - 1 - at.z)); });
}

// Without the bed, a file that was cut off shows in that its deepest level still has currents over much of the sea.
bool spans_the_column(const CentredField& current, const Block& depth, bool is_on_earth,
                      std::vector<std::string>& notes) {
    constexpr double abyss = 4000, near_the_surface = 5;
    const bool has_a_bed = !depth.values.empty();
    const Box cells{{0, 0, 0}, {current.data().axes[0].cells(), current.data().axes[1].cells(), 1}};
    const int last = current.levels() - 1;
    const double shallowest = -current.centre(last), deepest = -current.centre(0);
    if (shallowest > near_the_surface && -current.edge(last + 1) > shallowest / 3) {
        notes.push_back(fmt::format("Its levels start at a depth of {:g} m, so only that one is used.", shallowest));
        return false;
    }
    const double reach = deepest + std::max(current.centre(1) - current.centre(0), 0.25 * deepest);
    const bool may_be_cut = deepest < abyss && is_on_earth;
    const Block top = current.read(0, cells.moved(2, last)), bottom = current.read(0, cells);
    double sea = 0, deeper = 0;
    cpu::each_cell(cells, [&](Cell at) {
        sea += std::isnan(top(at)) ? 0 : 1;
        deeper += !std::isnan(bottom(at)) && (has_a_bed ? depth(at) > reach : may_be_cut) ? 1 : 0;
    });
    const double percent = std::ceil(100 * deeper / std::max(sea, 1.0));
    const bool spans = percent <= (has_a_bed ? 10 : 50);
    if (has_a_bed && deeper > 0)
        notes.push_back(
            fmt::format("Its levels end at {:g} m, far above the bed in {}% of the sea, so {}.", deepest, percent,
                        spans ? "the deepest current is carried on down to the bed" : "only the top one is used"));
    else if (!spans)
        notes.push_back(
            fmt::format("Its levels end at {:g} m with water in {}% of the sea, so they seem to stop short of the bed, "
                        "and only the top one is used. If they do reach it, list a file with the depth of the bed too.",
                        deepest, percent));
    else if (!has_a_bed)
        notes.push_back(
            "It lacks the depth of the bed, which is put under the deepest current of each column." +
            (deeper > 0
                 ? fmt::format(" In {}% of the sea that is the last level, and the water may be deeper.", percent)
                 : ""));
    return spans;
}

} // namespace sim
