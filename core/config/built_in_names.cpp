// The part of `Values` that gives formulas the names which need no definition: the constants, the clock, the position
// and the sun.
#include "core/config/values.hpp"
#include "core/formula/sun.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace sim {

using formula::Id;
using formula::Op;
using formula::Span;
using formula::SyntaxError;
using formula::Units;

namespace {

struct Constant {
    std::string_view name;
    double value;
};
constexpr Constant constants[] = {
    {"pi", std::numbers::pi}, {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86400}};

std::string size_name(const std::string& axis) { return axis == "lon" ? "dx" : (axis == "lat" ? "dy" : "d" + axis); }

} // namespace

bool Values::knows_its_place() const {
    return model_.metrics &&
           (model_.grid.projection ? !model_.grid.projection->is_in_a_plane()
                                   : std::ranges::count(axes_, "lon") + std::ranges::count(axes_, "lat") == 2);
}

formula::Term Values::zenith(std::string_view name, const formula::Term& longitude, const formula::Term& latitude,
                             Span span) {
    if (!model_.timing.epoch)
        throw SyntaxError(fmt::format("{} needs the date", name), span,
                          "give time.start as a date-time, such as 2024-06-21T04:00:00Z");
    const auto in_degrees = [&](const formula::Term& angle) {
        return formula::Symbol{graph_, in_units(graph_, {{angle}}, measures::angle().units())};
    };
    const formula::Symbol cosine = formula::cosine_of_the_zenith_angle(in_degrees(longitude), in_degrees(latitude),
                                                                       {graph_, graph_.add(epoch_, graph_.time())});
    if (name == "cos_zenith") return {cosine.id(), {}};
    return {max(cosine.apply(Op::min, cosine.of(1)), -1).apply(Op::acos).id(), {}};
}

std::vector<std::string> Values::built_in_names() const {
    std::vector<std::string> names{"t", "hour_of_day", "day_of_year", "solar_zenith", "cos_zenith"};
    for (const Constant& constant : constants) names.emplace_back(constant.name);
    for (const std::string& axis : axes_) names.insert(names.end(), {axis, size_name(axis)});
    if (model_.grid.projection && !model_.grid.projection->is_in_a_plane()) names.insert(names.end(), {"lon", "lat"});
    if (model_.has_layers()) names.insert(names.end(), {"depth", "height", "flow_diffusivity"});
    return names;
}

// A key that cannot change in time, such as a region, takes the layers as they lie at the start.
std::optional<formula::Term> Values::of_the_layers(std::string_view name) const {
    const ModelFlow& flow = *model_.flow;
    const formula::Symbol z{graph_, is_steady_ ? flow.heights.at_start : flow.heights.now};
    const Units metres{.length = 1};
    if (name == "z") return formula::Term{z.id(), metres};
    if (name == "dz") return formula::Term{is_steady_ ? flow.thickness.at_start : flow.thickness.now, metres};
    if (name == "depth") return formula::Term{(z.at(2, Stagger::last_face) - z).id(), metres};
    if (name == "height") return formula::Term{(z - z.at(2, Stagger::first_face)).id(), metres};
    if (name == "flow_diffusivity") return formula::Term{flow.diffusivity, {.length = 2, .time = -1}};
    return std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion): the sun asks for the position
std::optional<formula::Term> Values::built_in(std::string_view name, Span span) {
    if (const auto* constant = std::ranges::find(constants, name, &Constant::name); constant != std::end(constants))
        return formula::Term{graph_.constant(constant->value),
                             name == "pi" ? Units::of_number(constant->value) : Units{.time = 1}};
    if (name == "t") return formula::Term{graph_.time(), {.time = 1}};
    if (name == "day_of_year") return formula::Term{graph_.apply(Op::day_of_year, graph_.add(epoch_, graph_.time()))};
    if (name == "hour_of_day") {
        const Id day = graph_.constant(86400);
        const Id seconds = graph_.add(graph_.apply(Op::mod, epoch_, day), graph_.time());
        return formula::Term{graph_.divide(graph_.apply(Op::mod, seconds, day), graph_.constant(3600))};
    }
    if (name == "solar_zenith" || name == "cos_zenith") {
        if (!knows_its_place())
            throw SyntaxError(
                fmt::format("{} needs a grid with longitudes and latitudes", name), span,
                fmt::format("or name the place, as in {}(5.3, 60.4) for 5.3° east and 60.4° north", name));
        return zenith(name, built_in("lon", span).value_or(formula::Term{}),
                      built_in("lat", span).value_or(formula::Term{}), span);
    }
    if (model_.has_layers())
        if (std::optional<formula::Term> term = of_the_layers(name)) return term;
    if (const auto& projection = model_.grid.projection; projection && model_.metrics) {
        if (projection->is_in_a_plane() && (name == "x" || name == "y"))
            return formula::Term{model_.metrics->on_earth(name == "x" ? 0 : 1), {.length = 1}};
        if (!projection->is_in_a_plane() && (name == "lon" || name == "lat"))
            return formula::Term{model_.metrics->on_earth(name == "lon" ? 0 : 1)};
    }
    for (std::size_t n = 0; n < axes_.size(); ++n) {
        if (name != axes_[n] && name != size_name(axes_[n])) continue;
        if (!model_.metrics) throw SyntaxError(fmt::format("the grid cannot depend on its own '{}'", name), span);
        const int axis = static_cast<int>(n);
        if (name != axes_[n]) return formula::Term{model_.metrics->length(axis), {.length = 1}};
        return formula::Term{model_.metrics->position(axis),
                             model_.grid.axis(axis).in_degrees ? Units::unknown() : Units{.length = 1}};
    }
    return std::nullopt;
}

} // namespace sim
