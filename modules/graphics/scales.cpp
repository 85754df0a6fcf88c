#include "scales.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <regex>

namespace sim::graphics {
namespace {

std::string raised(std::string_view number) {
    constexpr const char* digits[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    std::string text;
    for (const char c : number) text += c == '-' ? "⁻" : digits[c - '0'];
    return text;
}

/// Also on a map projection, whose metres would have seven digits.
bool is_in_kilometres(const Axis& axis) {
    const auto [least, most] = axis.range();
    return !axis.in_degrees && (most - least >= 5000 || std::max(-least, most) >= 1e5);
}

std::string degrees_text(double value, const char* hemispheres, int digits) {
    if (hemispheres[0] == 'E') value = std::remainder(value, 360);
    const bool is_neither = value == 0 || std::abs(value) == 180;
    return fmt::format("{:.{}g}°{}", std::abs(value), digits,
                       is_neither ? "" : std::string(1, hemispheres[value > 0 ? 0 : 1]));
}

} // namespace

TimeUnit unit_for(double seconds) {
    constexpr double day = 86400, year = 31556925.9747; // as UDUNITS has it
    for (const TimeUnit unit : {TimeUnit{year, "years"}, {day, "days"}, {3600, "h"}, {60, "min"}})
        if (std::abs(seconds) >= 3 * unit.seconds) return unit;
    return {1, "s"};
}

double round_up(double value) {
    const double power = std::pow(10, std::floor(std::log10(value)));
    for (const double factor : {1, 2, 5})
        if (value <= factor * power * (1 + 1e-9)) return factor * power;
    return 10 * power;
}

Scale Scale::around(Range values, bool logarithmic) {
    constexpr double least_span = 1e-300, most_decades = 4, slack = 1e-6;
    auto [least, most] = values;
    if (logarithmic) {
        const double top = most > least_span ? std::ceil(std::log10(most) - slack) : 0;
        const double bottom = least > 0 ? std::floor(std::log10(least) + slack) : top - most_decades;
        return {{std::pow(10, std::clamp(bottom, top - most_decades, top - 1)), std::pow(10, top)}, true};
    }
    if (const double size = std::max(-least, most); size < least_span) {
        most = 1;
    } else if (most - least < 1e-5 * size) { // it is uniform but for rounding
        least = std::min(0.0, 2 * least);
        most = std::max(0.0, 2 * most);
    }
    const double step = round_up((most - least) / 12), overshoot = 1e-2;
    return {{step * std::floor(least / step + overshoot), step * std::ceil(most / step - overshoot)}};
}

double Scale::share(double value) const {
    if (!logarithmic) return (value - range[0]) / (range[1] - range[0]);
    return value > 0 ? std::log(value / range[0]) / std::log(range[1] / range[0]) : -1;
}

std::vector<Tick> Scale::ticks(int count) const {
    constexpr double slack = 1e-6;
    const bool by_decades = logarithmic && range[1] > 30 * range[0];
    const double from = by_decades ? std::log10(range[0]) : range[0], to = by_decades ? std::log10(range[1]) : range[1];
    const double step = std::max(round_up((to - from) / std::max(count, 2)), by_decades ? 1.0 : 0.0);
    const double first = std::ceil(from / step - slack);
    const int digits = by_decades ? 1 : 2 + static_cast<int>(std::log10(std::max(-from, to) / step));
    std::vector<Tick> all;
    for (int n = 0; n <= 2 * count + 2 && first + n <= to / step + slack; ++n) {
        const double value = by_decades ? std::pow(10, (first + n) * step) : (first + n) * step + 0.0;
        all.push_back({value, by_decades && (from < -3 || to > 4)
                                  ? "10" + raised(fmt::format("{}", std::lround((first + n) * step)))
                                  : number_text(value, digits)});
    }
    return all;
}

Ruler Ruler::along(const Axis& axis, Range window) {
    if (axis.name == "lon") return {{window}, "longitude", 1, "EW"};
    if (axis.name == "lat") return {{window}, "latitude", 1, "NS"};
    return {{window}, axis.name + (is_in_kilometres(axis) ? " (km)" : " (m)"), is_in_kilometres(axis) ? 1000.0 : 1.0};
}

Ruler Ruler::of_time(const Scene& scene, Range window) {
    const TimeUnit unit = unit_for(window[1] - window[0]);
    return {{window}, fmt::format("{} ({})", scene.epoch ? "time from the start" : "t", unit.name), unit.seconds};
}

std::vector<Tick> Ruler::ticks(int count) const {
    std::vector<Tick> all = Scale{{scale.range[0] / unit, scale.range[1] / unit}, scale.logarithmic}.ticks(count);
    for (Tick& tick : all) {
        if (hemispheres != nullptr) tick.text = degrees_text(tick.value, hemispheres, 9);
        tick.value *= unit;
    }
    return all;
}

std::string number_text(double value, int digits) {
    if (!std::isfinite(value)) return "none";
    const std::string scientific = fmt::format("{:.{}e}", std::abs(value), digits - 1), sign = value < 0 ? "−" : "";
    const std::size_t e = scientific.find('e');
    const int exponent = std::stoi(scientific.substr(e + 1));
    if (exponent >= -3 && exponent < std::max(5, digits)) return fmt::format("{}{:.15g}", sign, std::stod(scientific));
    return fmt::format("{}{}×10{}", sign, std::stod(scientific.substr(0, e)), raised(std::to_string(exponent)));
}

std::string units_text(const std::string& units) {
    const auto is_digit = [&](std::size_t at) { return at < units.size() && units[at] >= '0' && units[at] <= '9'; };
    std::string text;
    for (std::size_t at = 0; at < units.size(); ++at) {
        const std::size_t first = at + (units[at] == '^' ? 1 : 0), digit = first + (units[first] == '-' ? 1 : 0);
        // The 2 of m2 is a power, and that of CO2 is none.
        const bool follows_a_unit = at > 0 && ((units[at - 1] >= 'a' && units[at - 1] <= 'z') || units[at - 1] == 'L');
        if (follows_a_unit && is_digit(digit) && !is_digit(digit + 1)) {
            text += raised(units.substr(first, digit + 1 - first));
            at = digit;
        } else {
            text += units[at];
        }
    }
    static const std::regex micro(R"(\bu(g|mol|m|M|L)(?![a-zA-Z]))");
    return std::regex_replace(text, micro, "µ$1");
}

std::string label_of(const Quantity& quantity) {
    const std::string& name = quantity.long_name.empty() ? quantity.name : quantity.long_name;
    return quantity.units.empty() || quantity.units == "1" ? name
                                                           : fmt::format("{} ({})", name, units_text(quantity.units));
}

std::string duration_text(double seconds) {
    const TimeUnit unit = unit_for(seconds);
    return fmt::format("{} {}", number_text(seconds / unit.seconds, 3), unit.name);
}

std::string time_text(const Scene& scene, double time) {
    using namespace std::chrono;
    const double span = scene.span[1] - scene.span[0];
    if (!scene.epoch) {
        const int digits = span > 0 ? 5 + static_cast<int>(std::log10(std::max(1.0, std::abs(time) / span))) : 5;
        const TimeUnit unit = unit_for(std::max(-scene.span[0], scene.span[1]));
        return fmt::format("t = {} {}", number_text(time / unit.seconds, digits), unit.name);
    }
    const sys_seconds moment{seconds{std::llround(*scene.epoch + time)}};
    const year_month_day date(floor<days>(moment));
    const hh_mm_ss clock(moment - floor<days>(moment));
    return fmt::format("{}-{:02}-{:02} {:02}:{:02}{} UTC", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                       clock.minutes().count(), span < 3 * 3600 ? fmt::format(":{:02}", clock.seconds().count()) : "");
}

std::string coordinate_text(const Axis& axis, double value) {
    if (axis.in_degrees) return degrees_text(value, axis.name == "lon" ? "EW" : "NS", 6);
    const auto [least, most] = axis.range();
    if (std::abs(value) < 1e-9 * (most - least)) value = 0;
    const int digits = 3 + static_cast<int>(std::log10(std::max(-least, most) / (most - least) * axis.cells()));
    return fmt::format("{} = {} {}", axis.name, number_text(is_in_kilometres(axis) ? value / 1000 : value, digits),
                       is_in_kilometres(axis) ? "km" : "m");
}

std::string slice_text(const Scene& scene, int axis, Level level, double value) {
    const Axis& along = scene.axes[axis];
    if (axis < 2 || scene.layers == 0 || level == Level::z) {
        if (along.name == "layer") return fmt::format("layer {}", along.cell_at(value));
        return coordinate_text(along, scene.columns ? value : along.centre(along.cell_at(value)));
    }
    if (level == Level::layer) return fmt::format("layer {}", static_cast<int>(value));
    return fmt::format("{} = {} m", level_names[static_cast<int>(level)], number_text(value));
}

} // namespace sim::graphics
