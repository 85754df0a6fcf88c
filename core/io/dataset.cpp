#include "core/io/dataset.hpp"

#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {

namespace {

/// UDUNITS reads these as another unit than their writers mean: per millisecond, milliphot, sievert and kilotonne.
void refuse_false_friends(const std::string& units, const std::string& variable) {
    constexpr std::pair<std::string_view, std::string_view> meanings[] = {
        {"ms-1", "m/s"}, {"ms^-1", "m/s"}, {"ms**-1", "m/s"}, {"mph", "mi/h"}, {"Sv", "sverdrup"}, {"kt", "knot"}};
    for (const auto& [spelling, meaning] : meanings)
        if (units == spelling)
            throw DataError(fmt::format("the units '{}' of '{}' are ambiguous", units, variable),
                            fmt::format("spell them out with the key `units`, as in \"{}\"", meaning), "units");
}

} // namespace

Dataset::Region Dataset::whole() const {
    Region region;
    for (std::size_t n = 0; n < axes.size(); ++n) region[n].count = axes[n].cells();
    return region;
}

bool is_csv(const std::filesystem::path& file) {
    const std::string extension = lower_case(file.extension().string());
    return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

Conversion settle_units(Dataset& data, const Dataset::Request& request, const std::string& stored) {
    data.units = request.units.empty() ? stored : request.units;
    const std::string hint = "give its units with the key `units`; \"1\" takes the values as they are";
    if (data.units.empty()) throw DataError(fmt::format("'{}' has no units", request.variable), hint, "units");
    refuse_false_friends(data.units, request.variable);
    const std::optional<Unit> unit = Unit::parse(data.units);
    const bool is_ascii = std::ranges::all_of(data.units, [](unsigned char c) { return c < 0x80; });
    if (!unit)
        throw DataError(fmt::format("the units '{}' of '{}' cannot be read", data.units, request.variable),
                        is_ascii ? hint : "save the file in UTF-8, or " + hint, "units");

    std::string target = request.convert_to;
    if (const std::optional<Dimension> dimension = unit->length_and_time(); dimension && target.empty())
        target = si_text(*dimension);
    if (target.empty() && unit->mixes_time())
        throw DataError(
            fmt::format("the units '{}' of '{}' mix time with mass or amount", data.units, request.variable),
            "name the unit that formulas should see with `convert_to`", "convert_to");
    if (target.empty()) return {};
    const std::optional<Unit> wanted = Unit::parse(target);
    const std::optional<Conversion> conversion = wanted ? unit->conversion_to(*wanted) : std::nullopt;
    if (!conversion) throw DataError(fmt::format("'{}' cannot be converted to '{}'", data.units, target), "");
    data.units = target;
    return *conversion;
}

void settle_times(Dataset& data, std::vector<double> values, const std::string& units, Calendar calendar) {
    constexpr std::string_view since = " since ";
    constexpr double day = 86400, ten_thousand_years = 3.2e11;
    const std::size_t split = lower_case(units).find(since);
    data.dated = split != std::string::npos;

    const std::string name = lower_case(trimmed(units.substr(0, split)));
    const std::optional<Unit> unit = Unit::parse(name);
    double seconds = unit ? unit->conversion_to(Unit::si({0, 1})).value_or(Conversion{0}).scale : 0;
    const std::optional<double> epoch = data.dated ? parse_date(units.substr(split + since.size()), calendar) : 0.0;
    if (seconds <= 0 || !epoch)
        throw DataError(units.empty() ? "its times have no units"
                                      : fmt::format("the units '{}' of its times cannot be read", units),
                        "give them with the key `time_units`, as in \"hours since 2024-01-01\"", "time_units");
    if (calendar == Calendar::twelve_thirties && name.starts_with("month"))
        seconds = 30 * day;
    else if (data.dated && seconds >= 28 * day)
        throw DataError(fmt::format("its times are in '{}', and months and years differ in length", units),
                        "store them in days");

    for (double& time : values) {
        if (!(std::abs(seconds * time) < (data.dated ? ten_thousand_years : 1e30)))
            throw DataError(fmt::format("one of its times is {:g}", time),
                            "the file may not have been written to its end");
        // A twenty-fourth of a day is no whole number of seconds in binary, and a step must not be spent on the rest.
        time = data.dated ? real_date(*epoch + std::round(seconds * time * 1e3) / 1e3, calendar).value_or(std::nan(""))
                          : seconds * time;
    }
    data.times = std::move(values);
}

} // namespace sim
