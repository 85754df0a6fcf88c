#include "core/inverse/unknowns.hpp"

#include "core/base/dates.hpp"
#include "core/base/text.hpp"
#include "core/config/quantity.hpp"
#include "core/config/values.hpp"
#include "core/io/csv_cells.hpp"

#include <fmt/format.h>
#include <sim/format.hpp>

#include <algorithm>
#include <cmath>
#include <regex>

namespace sim {

FreeParameter FreeParameter::parse(const std::string& text) {
    const std::size_t equals = text.find('='), dots = text.find("..", equals);
    FreeParameter parameter{std::string(trimmed(text.substr(0, equals)))};
    if (equals == std::string::npos) return parameter;
    bool has_numbers = false;
    const auto read = [&](std::size_t first, std::size_t end, double& bound) {
        const std::string given(trimmed(text.substr(first, end - first)));
        const std::optional<double> number = csv::number_in(given, '.'), date = parse_date(given);
        bound = number.value_or(date.value_or(bound));
        has_numbers |= number.has_value();
        parameter.has_dates |= date.has_value();
        return number || date || given.empty();
    };
    if (dots == std::string::npos || !read(equals + 1, dots, parameter.least) ||
        !read(dots + 2, text.size(), parameter.most) || (has_numbers && parameter.has_dates))
        throw InputError(
            fmt::format("error: '{}' does not give the bounds of a parameter\n    write them like {}=0.1..10, "
                        "in the units that the config has, or with two dates like 2024-10-28T06:00Z..2024-10-29",
                        text, parameter.name));
    return parameter;
}

Unknown::Unknown(const FreeParameter& wanted, const Document& document, const Timing& timing, std::size_t number)
    : wanted_(wanted), key_(wanted.name) {
    if (key_.find_first_of(".[") == std::string::npos) key_ = "parameters." + key_;
    Entry entry = document.entry(key_);
    if (!entry) {
        std::vector<std::string> known;
        for (const Entry& each : document.root()["parameters"].members()) known.push_back(each.name());
        Origin{}.fail(fmt::format("the config does not give '{}', so a fit has no value to start from", wanted.name),
                      known.empty() || key_ == wanted.name ? "give it one, or name a key such as species.c.diffusivity"
                                                           : suggest_or_list(wanted.name, known));
    }
    if (!key_.starts_with("parameters.")) stand_in_ = fmt::format("fitted_value_{}", number);
    if (entry.is_table() && entry["value"]) {
        units_ = entry["units"].text_or("");
        key_ += ".value";
        entry = entry["value"];
    }
    if (!(wanted.least < wanted.most))
        Origin{}.fail(fmt::format("the lower bound of {} must lie below the upper one", wanted.name));
    if (const std::optional<double> date = Values::date(entry))
        take_a_date(*date, timing);
    else
        take_a_number(entry);
}

// A date has no size of its own, so its changes are measured against the length of the run.
void Unknown::take_a_date(double date, const Timing& timing) {
    if (!wanted_.has_dates && (std::isfinite(wanted_.least) || std::isfinite(wanted_.most)))
        Origin{}.fail(fmt::format("{} is a date, so its bounds must be dates too", wanted_.name),
                      fmt::format("write them like {}=2024-10-28T06:00Z..2024-10-29", wanted_.name));
    if (key_.starts_with("time."))
        Origin{}.fail(fmt::format("{} sets the span of the run, so it cannot be fitted", key_),
                      "fit the date of a source instead, as in sources[0].start");
    epoch_ = timing.epoch.value_or(0);
    units_ = "s";
    stand_in_.clear();
    wanted_.least = std::max(wanted_.least - *epoch_, 0.0);
    wanted_.most -= *epoch_;
    if (wanted_.most <= 0 || wanted_.least >= timing.end)
        Origin{}.fail(fmt::format("the bounds of {} lie outside the run, which goes from {} to {}", wanted_.name,
                                  instant_text(0, epoch_), instant_text(timing.end, epoch_)),
                      "a date without an offset such as +02:00 is in UTC");
    first_ = std::clamp(date - *epoch_, wanted_.least, wanted_.most);
    scale_ = timing.end - timing.start;
    zero_ = first_ - scale_;
}

void Unknown::take_a_number(const Entry& entry) {
    const std::optional<Quantity> quantity = entry.is_text() ? Quantity::split(entry.text()) : std::nullopt;
    if (const std::optional<double> plain = entry.is_text() ? csv::number_in(entry.text(), '.') : entry.as_number()) {
        first_ = *plain;
    } else if (quantity && Unit::parse(quantity->unit)) {
        first_ = quantity->number;
        units_ = quantity->unit;
        ending_ = " " + quantity->ending;
    } else {
        entry.origin().reject("is not a single number, so it cannot be fitted",
                              entry.is_list()
                                  ? fmt::format("name one of its items, as in {}[0]", wanted_.name)
                                  : "put a factor into it, give that the value 1 under [parameters], and fit it");
    }
    if (wanted_.has_dates) entry.origin().reject("is not a date, so its bounds must be numbers");
    first_ = std::clamp(first_, wanted_.least, wanted_.most);
    const double range = wanted_.most - wanted_.least;
    is_logarithmic_ = wanted_.least > 0 && std::isfinite(range) && wanted_.most >= 30 * wanted_.least;
    scale_ = first_ != 0 ? std::abs(first_) : (std::isfinite(range) ? range : 1);
}

bool Unknown::places_a_source() const {
    static const std::regex placing(R"(sources\[\d+\]\.(at|start|end)\b)");
    return std::regex_search(key_, placing);
}

double Unknown::coordinate_of(double value) const {
    return is_logarithmic_ ? 1 + std::log(value / scale_) : (value - zero_) / scale_;
}

double Unknown::value_at(double coordinate) const {
    if (coordinate <= least() || coordinate >= most()) return coordinate <= least() ? wanted_.least : wanted_.most;
    return zero_ + scale_ * (is_logarithmic_ ? std::exp(coordinate - 1) : coordinate);
}

double Unknown::slope_at(double coordinate) const { return is_logarithmic_ ? value_at(coordinate) : scale_; }

double Unknown::increment(double coordinate, double share) const {
    const double size = std::min(is_logarithmic_ ? 1 : std::max(std::abs(coordinate), 1e-3), most() - least());
    return (coordinate + share * size <= most() ? share : -share) * size;
}

Setting Unknown::setting(double value) const {
    if (epoch_) return {key_, date_text(*epoch_ + value) + "Z", true};
    return {key_, fmt::format("{}{}", value, ending_), !ending_.empty()};
}

std::vector<Setting> Unknown::settings_of_a_run(double value) const {
    Setting own = setting(value);
    if (stand_in_.empty()) return {own};
    own.key = "parameters." + stand_in_;
    return {own, {key_, stand_in_, true}};
}

} // namespace sim
