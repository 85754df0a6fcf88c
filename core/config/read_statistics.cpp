#include "core/base/text.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace sim {
namespace {

/// The last stands for all percentiles in a message.
constexpr std::string_view statistic_names[] = {"max", "mean", "arrival", "exposure", "p95"};
constexpr const char* meanings[] = {"largest ", "mean ", "first time above the threshold of ",
                                    "time above the threshold of "};

void keep(Model& model, const KeptStatistic& kept, const Origin& origin) {
    Output& output = model.output;
    const auto is_the_same = [&](const KeptStatistic& other) {
        return other.species == kept.species && other.name == kept.name;
    };
    if (std::ranges::any_of(output.statistics, is_the_same)) return;
    if (std::ranges::count(model.species, kept.name, &Species::name) +
            std::ranges::count(output.formulas, kept.name, &OutputFormula::name) >
        0)
        origin.fail(fmt::format("'{}' is defined twice in the output: this statistic has that name too", kept.name),
                    "rename the species or the formula");
    const bool comes_later = kept.kind == Statistic::percentile || kept.level > 0;
    model.species[kept.species].statistics |= bit_of(comes_later ? Statistic::latest : kept.kind);
    output.statistics.push_back(kept);
}

/// Returns false if the statistic needs a threshold, and the species has none.
bool keep_each_level(Model& model, int s, Statistic kind, const Origin& origin) {
    const Species& species = model.species[s];
    const bool by_level = has_threshold(bit_of(kind));
    const std::size_t levels = by_level ? species.thresholds.size() : 1;
    for (std::size_t level = 0; level < levels; ++level)
        keep(model,
             {s, kind,
              fmt::format("{}_{}{}", species.name, statistic_names[static_cast<int>(kind)], ending_of_level(level)),
              meanings[static_cast<int>(kind)] + species.long_name +
                  (levels > 1 ? fmt::format(" ({:g})", species.thresholds[level]) : ""),
              by_level ? "s" : species.units, level},
             origin);
    return levels > 0;
}

/// Reads the number in a name such as "p95" or "p99.9".
std::optional<double> percent_in(const Entry& item) {
    const std::string text = lower_case(item.text());
    if (text == "median") return 50;
    double percent = 0;
    const char* end = text.data() + text.size();
    if (!text.starts_with('p') || std::from_chars(text.data() + 1, end, percent).ptr != end || text.size() == 1)
        return {};
    if (!(percent > 0 && percent < 100))
        item.origin().reject("must be a percentile between 0 and 100", R"(the largest value is "max")");
    return percent;
}

void keep_percentile(Model& model, int s, double percent, const Origin& origin) {
    const Species& species = model.species[s];
    std::string number = fmt::format("{}", percent);
    const std::string meaning = fmt::format("percentile {} in time of {}", number, species.long_name);
    std::ranges::replace(number, '.', '_');
    keep(model, {s, Statistic::percentile, species.name + "_p" + number, meaning, species.units, 0, percent / 100},
         origin);
}

} // namespace

void keep_the_maximum(Model& model, int s) {
    keep_each_level(model, s, Statistic::max, model.output.statistics_origin);
}

void read_statistics(const Entry& output, Model& model, Values& values) {
    const Entry list = output["statistics"], from = output["statistics_from"];
    const Timing& timing = model.timing;
    model.output.statistics_origin = list.origin();
    model.output.statistics_from = from ? values.moment(from) : timing.start;
    if (from && (model.output.statistics_from < timing.start || model.output.statistics_from >= timing.end))
        from.origin().reject(fmt::format("must lie within the run, which goes from {} to {}",
                                         timing.describe(timing.start), timing.describe(timing.end)));

    const bool for_all = std::ranges::none_of(model.species, &Species::written);
    for (const Entry& item : list.texts()) {
        const std::optional<double> percent = percent_in(item);
        const auto kind = percent ? Statistic::percentile : static_cast<Statistic>(item.choice(statistic_names));
        bool any = percent.has_value();
        for (int s = 0; s < std::ssize(model.species); ++s) {
            if (!model.species[s].written && !for_all) continue;
            if (percent)
                keep_percentile(model, s, *percent, item.origin());
            else
                any |= keep_each_level(model, s, kind, item.origin());
        }
        if (!any)
            item.origin().reject("needs a threshold",
                                 "give one to a species that is written, as species.NAME.threshold");
    }
}

} // namespace sim
