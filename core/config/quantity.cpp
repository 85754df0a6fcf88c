#include "core/config/quantity.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>

namespace sim {
namespace {

Unit known_unit(const std::string& text, const Origin& origin) {
    // UDUNITS would read "1 h 30" as a product.
    for (std::size_t at = text.find(' '); at != std::string::npos && at + 1 < text.size(); at = text.find(' ', at + 1))
        if (std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0 && at > 0 &&
            std::isalpha(static_cast<unsigned char>(text[at - 1])) != 0)
            origin.reject("has a second number", "give one number and one unit, as in \"90 min\"");
    if (std::optional<Unit> unit = Unit::parse(text)) return *unit;
    const bool only_case = Unit::parse(lower_case(text)).has_value();
    origin.fail(fmt::format("unknown unit '{}' in {}", text, origin.key),
                only_case ? fmt::format("did you mean '{}'?", lower_case(text))
                          : "units are written like km, h, m/day or m2 s-1");
}

double in_species_units(const Quantity& quantity, const Measure& measure, const Origin& origin) {
    const Species& species = *measure.species;
    const Dimension first = measure.dimensions.front();
    if (first.length == 0 && first.time == 0 && quantity.unit == trimmed(species.units)) return quantity.number;

    const Unit unit = known_unit(quantity.unit, origin);
    const bool unitless = species.units.empty();
    const std::optional<Unit> own = Unit::parse(unitless ? "1" : species.units);
    if (!own || (unitless && !unit.length_and_time()))
        origin.reject(fmt::format("is in '{}', which cannot be converted: {}", quantity.unit,
                                  unitless ? species.name + " has no units"
                                           : fmt::format("'{}' is not a known unit", species.units)),
                      fmt::format("give a plain number, or set species.{}.units", species.name));
    for (const Dimension dimension : measure.dimensions)
        if (const auto conversion = unit.conversion_to(own->times(dimension))) return (*conversion)(quantity.number);
    origin.reject(
        fmt::format("must be {} of {}, and '{}' cannot be converted to one", measure.name, species.name, quantity.unit),
        unitless ? species.name + " has no units" : fmt::format("{} is in {}", species.name, species.units));
}

} // namespace

std::optional<Quantity> Quantity::split(std::string_view text) {
    text = trimmed(text);
    if (text.starts_with('+')) text.remove_prefix(1);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
    const std::string_view unit = trimmed({end, text.data() + text.size()});
    const bool inverse = unit.starts_with('/');
    const std::string_view name = inverse ? trimmed(unit.substr(1)) : unit;
    if (name.empty()) return std::nullopt;
    const auto first = static_cast<unsigned char>(name[0]);
    const bool spelt_inverse = !inverse && name.starts_with("1/");
    if (std::isalpha(first) == 0 && first < 0x80 && first != '%' && !spelt_inverse && !(inverse && first == '('))
        return std::nullopt;
    // UDUNITS would read "2 m - 1" and "2 m + 1" as products.
    if (name.find(" - ") != std::string_view::npos || name.find('+') != std::string_view::npos) return std::nullopt;
    return Quantity{number, (inverse ? "1/" : "") + std::string(name), std::string(unit)};
}

double Quantity::measured_as(const Measure& measure, const Origin& origin) const {
    if (measure.species != nullptr) return in_species_units(*this, measure, origin);
    const Unit parsed = known_unit(unit, origin);
    const std::optional<Dimension> dimension = parsed.length_and_time();
    std::optional<Conversion> conversion;
    if (measure.name.empty()) {
        if (!dimension)
            origin.reject(
                fmt::format("is in '{}', so it must say which unit formulas see it in", unit),
                fmt::format(R"(write {{ value = "{} {}", units = "..." }} under [parameters])", number, unit));
        conversion = parsed.conversion_to(Unit::si(*dimension));
    } else if (measure.dimensions.empty()) {
        if (unit.starts_with("deg") || unit.starts_with("°") || unit.starts_with("arc") || unit.starts_with("rad"))
            conversion = parsed.conversion_to(known_unit("degrees", origin));
    } else if (dimension) {
        conversion = parsed.conversion_to(Unit::si(measure.dimensions.front()));
    }
    if (!conversion)
        origin.reject(fmt::format("must be {}, and '{}' is not", measure.name, unit),
                      measure.dimensions.empty() ? "" : "a plain number is in " + si_text(measure.dimensions.front()));
    return (*conversion)(number);
}

double Quantity::converted_to(const std::string& units, const Origin& origin) const {
    if (unit == trimmed(units)) return number;
    const std::optional<Conversion> conversion = known_unit(unit, origin).conversion_to(known_unit(units, origin));
    if (!conversion) origin.reject(fmt::format("is in '{}', which cannot be converted to '{}'", unit, units));
    return (*conversion)(number);
}

} // namespace sim
