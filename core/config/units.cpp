#include "core/config/units.hpp"

#include "core/text.hpp"

#include <fmt/format.h>
#include <udunits2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace sim {
namespace {

const ut_system* unit_system() {
    static const std::unique_ptr<ut_system, void (*)(ut_system*)> system = [] {
        ut_set_error_message_handler(ut_ignore);
        ut_system* read = ut_read_xml(nullptr);
        if (read == nullptr)
            throw std::runtime_error("cannot read the UDUNITS-2 database; set UDUNITS2_XML_PATH to its udunits2.xml");
        return std::unique_ptr<ut_system, void (*)(ut_system*)>(read, ut_free_system);
    }();
    return system.get();
}

/// The names of units in a text: "mg/L/day" has three.
std::vector<std::string> words_of(std::string text) {
    for (const std::string_view mark : {"²", "³", "¹", "⁻", "·"})
        for (std::size_t at = 0; (at = text.find(mark)) != std::string::npos;) text.replace(at, mark.size(), 1, ' ');
    std::vector<std::string> words(1);
    for (const char c : text) {
        if (std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '%' ||
            static_cast<unsigned char>(c) >= 0x80)
            words.back() += c;
        else
            words.emplace_back();
    }
    std::erase_if(words,
                  [](const std::string& word) { return word.empty() || lower_case(word) == "per" || word == "rad"; });
    return words;
}

} // namespace

Unit::Unit(ut_unit* unit, std::string text) : unit_(unit, ut_free), text_(std::move(text)) {}

std::optional<Unit> Unit::parse(std::string_view text) {
    constexpr std::size_t longest = 200;
    const std::string tidy(trimmed(text));
    if (tidy.empty() || tidy.size() > longest || tidy.find('\n') != std::string::npos) return std::nullopt;
    ut_unit* unit = ut_parse(unit_system(), tidy.c_str(), UT_UTF8);
    if (unit == nullptr) return std::nullopt;
    return Unit(unit, tidy);
}

Unit Unit::si(Dimension dimension) {
    const std::string text = si_text(dimension);
    return {ut_parse(unit_system(), text.c_str(), UT_ASCII), text};
}

Unit Unit::times(Dimension dimension) const {
    if (dimension.length == 0 && dimension.time == 0) return *this; // a product would drop the offset of °C
    return {ut_multiply(unit_.get(), si(dimension).unit_.get()), text_ + " " + si_text(dimension)};
}

// UDUNITS calls a unit convertible to its reciprocal, so the test is whether the quotient has no dimension.
std::optional<Conversion> Unit::conversion_to(const Unit& target) const {
    const Unit quotient(ut_divide(unit_.get(), target.unit_.get()), {});
    if (!quotient.unit_ || ut_is_dimensionless(quotient.unit_.get()) == 0) return std::nullopt;
    const std::unique_ptr<cv_converter, void (*)(cv_converter*)> converter(
        ut_get_converter(unit_.get(), target.unit_.get()), cv_free);
    if (!converter) return std::nullopt;
    const auto convert = [&](double value) { return cv_convert_double(converter.get(), value); };
    constexpr double far = 1048576; // keeps the digits of a scale that comes with an offset
    const Conversion conversion{(convert(far) - convert(0)) / far, convert(0)};
    const bool linear = std::abs(conversion(2) - convert(2)) <= 1e-9 * std::abs(convert(2)); // a decibel is not
    return linear ? std::optional(conversion) : std::nullopt;
}

std::optional<Dimension> Unit::dimension() const {
    for (const int time : {0, -1, 1, -2, 2, -3, 3})
        for (const int length : {0, 1, 2, 3, -1, -2, -3, 4, -4})
            if (conversion_to(si({length, time}))) return Dimension{length, time};
    return std::nullopt;
}

std::optional<Dimension> Unit::length_and_time() const {
    const auto measures = [](const std::optional<Unit>& unit) {
        const std::optional<Dimension> found = unit ? unit->dimension() : std::nullopt;
        return found && (found->length != 0 || found->time != 0);
    };
    const auto word_measures = [&](const std::string& word) { return measures(parse(word)); };
    return measures(*this) && std::ranges::all_of(words_of(text_), word_measures) ? dimension() : std::nullopt;
}

bool Unit::mixes_time() const {
    return !length_and_time() && std::ranges::any_of(words_of(text_), [](const std::string& word) {
        const std::optional<Unit> unit = parse(word);
        return unit && unit->conversion_to(si({0, 1}));
    });
}

std::string si_text(Dimension dimension) {
    const auto power = [](std::string_view name, int exponent) {
        return exponent == 0 ? "" : (exponent == 1 ? std::string(name) : fmt::format("{}{}", name, exponent));
    };
    const std::string text(trimmed(power("m", dimension.length) + " " + power("s", dimension.time)));
    return text.empty() ? "1" : text;
}

} // namespace sim
