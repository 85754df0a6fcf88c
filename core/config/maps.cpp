#include "core/config/maps.hpp"

#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

using Component = Dataset::Component;

bool spans_a_map(const std::vector<Axis>& axes) { return axes.size() > 1 && axes[1].direction == Direction::north; }

bool has_projected_axes(const Field& field) {
    return field.data->projection && !field.data->axes[0].in_degrees && !field.is_of_the_flow;
}

/// How many characters two names share at their starts and ends.
std::ptrdiff_t likeness(const std::string& a, const std::string& b) {
    return (std::ranges::mismatch(a, b).in1 - a.begin()) +
           (std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

const Field& partner_of(const Field& field, const Model& model) {
    const Dataset& own = *field.data;
    constexpr Component opposites[] = {Component::unknown, Component::none, Component::north,
                                       Component::east,    Component::y,    Component::x};
    const auto vertical = [](const Dataset& data) {
        return data.axes.empty() || data.axes.back().direction != Direction::up ? std::vector<double>()
                                                                                : data.axes.back().position;
    };
    std::multimap<std::pair<bool, std::ptrdiff_t>, const Field*, std::greater<>> candidates;
    for (const Field& other : model.fields) {
        const Dataset& data = *other.data;
        if (data.component == opposites[static_cast<int>(own.component)] && data.vector_name == own.vector_name &&
            data.units == own.units && data.times == own.times && data.has_a_map() == own.has_a_map() &&
            vertical(data) == vertical(own))
            candidates.emplace(std::pair(other.files == field.files, likeness(field.name, other.name)), &other);
    }
    if (candidates.empty())
        field.origin.reject(
            "is a component of a vector that must be turned to the grid's axes, and no field is the other one",
            R"(add that, with the same times and units, or set component = "none")");
    if (candidates.count(candidates.begin()->first) > 1)
        field.origin.reject(
            "is a component of a vector that must be turned to the grid's axes, and several fields may be the other one",
            "give each pair names that differ in one place, such as wind_u and wind_v");
    return *candidates.begin()->second;
}

/// A velocity that moves the species, and of which nothing says whether it points east or along x.
void refuse_unknown_components(const Entry& fields, const Model& model) {
    constexpr double negligible = 2 * radian;
    std::vector<Formula> flows{model.velocity[0], model.velocity[1]};
    for (const Species& species : model.species) flows.insert(flows.end(), {species.drift[0], species.drift[1]});
    for (const Formula& flow : flows) {
        const std::set<int> read = flow ? fields_in(model.graph, flow.id) : std::set<int>();
        if (std::ranges::any_of(read, [&](int number) { return model.fields[number].data->is_a_bearing; })) continue;
        for (const int number : read) {
            const Field& field = model.fields[number];
            const bool is_earths =
                field.data->component == Component::east || field.data->component == Component::north;
            if (field.is_of_the_flow && is_earths && largest_turn(*field.data, model.grid) > negligible)
                field.origin.reject(
                    "points east or north, and a variable of the flow's own files is not turned to the grid's axes",
                    "use the model's component along its axes, or the same from a file of its own");
            if (!field.host && !field.is_of_the_flow && field.data->component == Component::unknown &&
                field.data->units == "m s-1" && largest_turn(*field.data, model.grid) > negligible)
                fields[field.name].origin().reject(
                    fmt::format(
                        "may be relative to the Earth or to the axes of a map, which are turned by up to {:.0f} degrees here",
                        largest_turn(*field.data, model.grid) / radian),
                    R"(say which: component = "east", "north", "x" or "y")");
        }
    }
}

} // namespace

std::shared_ptr<const Projection> read_crs(const Entry& crs) {
    try {
        return crs.is_word("none") ? nullptr : Projection::defined_by(crs.text());
    } catch (const std::invalid_argument& error) {
        crs.origin().reject(fmt::format("cannot be used: {}", error.what()),
                            "write a code such as \"EPSG:32633\", a PROJ string or WKT");
    }
}

void choose_projection(const Entry& grid, const Field* like, const std::vector<Axis>& directions, Model& model) {
    std::shared_ptr<const Projection>& chosen = model.grid.projection;
    const Entry crs = grid["crs"];
    if (like != nullptr && like->data->projection && like->data->projection->has_a_rotated_pole())
        grid["like"].origin().reject("names a field with a rotated pole",
                                     "give the grid its own lon and lat, and the field is brought onto those");
    if (model.flow && model.flow->whole->projection) { // its reader has seen `crs`
        chosen = model.flow->whole->projection;
        model.grid.curvilinear = model.flow->whole->curvilinear;
        return;
    }
    if (crs) chosen = read_crs(crs);
    if (chosen && (!spans_a_map(directions) || directions[0].in_degrees || chosen->has_a_rotated_pole()))
        crs.origin().reject("is for a grid of x and y in metres");
    if (crs || !spans_a_map(directions) || directions[0].in_degrees) return;
    const auto first = std::ranges::find_if(model.fields, has_projected_axes);
    if (like != nullptr && like->data->projection)
        chosen = like->data->projection;
    else if (first != model.fields.end())
        chosen = first->data->projection;
}

void measure_the_map(const Entry& grid, Model& model) {
    constexpr double tolerance = 1e-5, roughest = 1e-3, most_skew = 10 * radian;
    Grid& own = model.grid;
    if (own.curvilinear && own.curvilinear->is_in_a_plane())
        for (const Field& field : model.fields)
            if (!field.host && field.data->has_a_map() && field.data->axes[0].in_degrees)
                field.origin.reject("is in longitude and latitude, and the grid of [flow] has no place on the Earth");
    if (!own.projection || own.curvilinear) return;
    double skew = 0, distortion = 0;
    for (const std::size_t axis : {0, 1}) {
        if (axis == 1 && distortion < tolerance / 2) break; // the map is conformal, as most are
        const auto stretch = [&](double x, double y) {
            const MapFrame frame = own.projection->frame_at({x, y});
            const Pair both{std::hypot(frame.x[0], frame.x[1]), std::hypot(frame.y[0], frame.y[1])};
            skew = std::max(skew, frame.skew());
            distortion = std::max(distortion, std::abs(both[0] - both[1]));
            return both[axis];
        };
        if (!(own.stretch.emplace_back(stretch, own.axis(0).range(), own.axis(1).range(), tolerance).error() <
              roughest))
            model.grid_origin.reject("reaches beyond where its projection is of use",
                                     "check its x and y, which are in metres, or crop it");
    }
    if (skew > most_skew)
        model.grid_origin.reject(
            fmt::format("has axes that miss a right angle on the ground by {:.0f} degrees", skew / radian),
            "give it lon and lat, or a conformal `crs`; the fields are brought onto those");
    for (const Field& field : model.fields) {
        if (!has_projected_axes(field)) continue;
        const bool is_like = grid["like"].text_or("") == field.name,
                   is_settled = grid["crs"] || grid["like"] || model.flow;
        if ((is_like || !is_settled) && is_on_another_map(*field.data, own))
            field.origin.reject("has another projection than the grid",
                                is_like ? "leave out grid.crs, or give the field that `crs` too"
                                        : "say which the grid's x and y are in with grid.crs");
    }
}

bool comes_onto_the_map(const Field& field, const std::vector<Axis>& directions, const Model& model) {
    const Dataset& data = *field.data;
    if (field.host || field.is_of_the_flow || !spans_a_map(directions)) return false;
    if (data.has_a_map()) return model.grid.projection || (directions[0].in_degrees && data.projection);
    const bool is_level = data.axes.empty() || data.axes[0].direction == Direction::up;
    return model.grid.projection && is_level &&
           (data.is_a_bearing || data.component == Component::east || data.component == Component::north);
}

std::vector<std::shared_ptr<Dataset>> partners_of_fields(const Entry& fields, const Model& model) {
    constexpr double none = 1e-6;
    if (spans_a_map(model.grid.axes)) refuse_unknown_components(fields, model);
    std::vector<std::shared_ptr<Dataset>> partners;
    for (const Field& field : model.fields) {
        const Dataset& data = *field.data;
        const bool may_turn = field.uses > 0 && data.component >= Component::east &&
                              comes_onto_the_map(field, model.grid.axes, model) &&
                              (data.component < Component::x || is_on_another_map(data, model.grid));
        partners.push_back(may_turn && largest_turn(data, model.grid) > none ? partner_of(field, model).data : nullptr);
    }
    return partners;
}

} // namespace sim
