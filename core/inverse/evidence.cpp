#include "core/inverse/evidence.hpp"

#include "core/model/schedule.hpp"

#include <fmt/format.h>

#include <ranges>

namespace sim {
namespace {

constexpr std::size_t most_receptors = 64;
/// The error of a value that has no sigma, as a share of it.
constexpr double usual_noise = 0.1;
/// The error of the model, as shares of a value, of the largest at its place, and of the largest of its species. The
/// last two allow for a plume whose edge is a little off in time or in space.
constexpr double model_error = 0.05, error_at_a_place = 0.02, error_of_a_species = 0.005;

struct Excess {
    const Observation* of;
    double value, sigma;
    double doubt; ///< an error that is common to the values of a plume, and that their mean therefore keeps
    bool is_blank = false;
};

using Series = std::vector<Excess>; ///< of one species at one place, in time
using Group = std::span<const Excess>;

// A value below a limit of detection shows no excess, unless the baseline lies above that limit.
Excess excess_of(const Observation& own, double baseline) {
    const double excess = own.value - baseline;
    if (own.is_a_limit) return {&own, std::min(excess, 0.0), 0, std::abs(own.value) / 2};
    return {&own, excess, own.sigma > 0 ? own.sigma : usual_noise * std::abs(own.value), 0};
}

double largest_of(const Series& series) {
    return std::abs(std::ranges::max(series, {}, [](const Excess& each) { return std::abs(each.value); }).value);
}

/// Returns the longest time for which any place has seen the plume.
double longest_passage(const std::map<std::pair<int, int>, Series>& all) {
    double longest = 0;
    for (const auto& [key, series] : all) {
        const auto first = std::ranges::find(series, false, &Excess::is_blank);
        const auto last = std::ranges::find(std::views::reverse(series), false, &Excess::is_blank);
        if (first != series.end()) longest = std::max(longest, last->of->time - first->of->time);
    }
    return longest;
}

/// Cuts a series into runs of blanks, and into groups of up to `most` other values.
std::vector<Group> groups_of(const Series& series, std::size_t most) {
    std::vector<Group> groups;
    for (auto first = series.begin(); first != series.end();) {
        const auto end =
            std::find_if(first, series.end(), [&](const Excess& each) { return each.is_blank != first->is_blank; });
        const auto count = static_cast<std::size_t>(end - first),
                   parts = first->is_blank ? 1 : (count + most - 1) / most;
        for (std::size_t n = 0; n < parts; ++n)
            groups.push_back(Group(first, end).subspan(n * count / parts, (n + 1) * count / parts - n * count / parts));
        first = end;
    }
    return groups;
}

/// Noise may switch between blanks and other values at every sample. Then only the number of values in a group counts.
std::size_t size_of_a_group(std::map<std::pair<int, int>, Series>& all) {
    const std::size_t allowed = std::max(most_receptors, 3 * all.size());
    const auto fits = [&](std::size_t most) {
        std::size_t count = 0;
        for (const auto& [key, series] : all) count += groups_of(series, most).size();
        return count <= allowed;
    };
    if (!fits(std::numeric_limits<int>::max()))
        for (auto& [key, series] : all)
            for (Excess& each : series) each.is_blank = false;
    std::size_t most = 1;
    while (!fits(most)) most += 1 + most / 8;
    return most;
}

} // namespace

Evidence::Evidence(const Model& model, int released, std::span<const double> baseline) {
    std::map<std::pair<int, int>, Series> all;
    for (const std::span<const Observation> part : by_species(model.observations)) {
        if (!ancestors_of(part[0].species, model).contains(released)) continue;
        for (const Observation& each : part)
            if (const double without = baseline[&each - model.observations.data()];
                !std::isnan(without) && !has_come(each.time, model.timing.start))
                all[{each.species, each.site}].push_back(excess_of(each, without));
    }
    std::map<int, double> largest;
    for (const auto& [key, series] : all) largest[key.first] = std::max(largest[key.first], largest_of(series));
    for (auto& [key, series] : all)
        for (Excess& each : series) each.is_blank = std::abs(each.value) <= error_of_a_species * largest[key.first];

    const double passage = longest_passage(all);
    const std::size_t most = size_of_a_group(all);
    for (const auto& [key, series] : all) {
        const double floor = std::hypot(error_at_a_place * largest_of(series), error_of_a_species * largest[key.first]);
        for (const Group group : groups_of(series, most)) {
            const double share = 1 / static_cast<double>(group.size());
            const double span = group.back().of->time - group.front().of->time;
            const double covered = span > passage ? std::max(passage / span, std::sqrt(share)) : 1; // by such a plume
            double mean = 0, variance = 0, doubt = 0;
            for (const Excess& each : group) {
                mean += share * each.value;
                variance += share * share * each.sigma * each.sigma;
                doubt += share * covered * std::hypot(each.doubt, floor);
            }
            const double sigma = std::hypot(std::sqrt(variance), doubt, model_error * mean);
            if (sigma == 0) continue; // a species that was never found, with no limit of detection
            for (const Excess& each : group) {
                samples.push_back({receptors.size(), key.first, model.sites[key.second].at, each.of->time, share});
                observations.push_back(static_cast<std::size_t>(each.of - model.observations.data()));
            }
            receptors.push_back({mean, sigma, mean > 2 * sigma});
        }
    }
    if (std::ranges::none_of(receptors, [](const Receptor& each) { return each.excess > 3 * each.sigma; }))
        throw InputError(fmt::format(
            "error: no observation in {} shows a source of {}, since none is clearly above the run without one\n"
            "    check the background and the units; values with no `sigma` are taken to be good to 10%",
            model.observations_file.string(), model.species[released].name));
}

double Evidence::squares() const {
    double sum = 0;
    for (const Receptor& each : receptors) sum += std::pow(each.excess / each.sigma, 2);
    return sum;
}

double Evidence::time_of_the_signals() const {
    double sum = 0;
    for (const Sample& each : samples) sum += receptors[each.receptor].has_a_signal ? each.weight * each.time : 0;
    return sum / static_cast<double>(signals());
}

std::size_t Evidence::most_missed(std::span<const double> added, double size) const {
    std::vector<double> modelled(receptors.size());
    for (std::size_t n = 0; const Sample& each : samples)
        modelled[each.receptor] += each.weight * size * added[observations[n++]];
    const auto miss = [&](const Sample& each) {
        return std::abs(modelled[each.receptor] - receptors[each.receptor].excess) / receptors[each.receptor].sigma;
    };
    return observations[std::ranges::max_element(samples, {}, miss) - samples.begin()];
}

std::size_t Evidence::signals() const {
    return static_cast<std::size_t>(std::ranges::count_if(receptors, &Receptor::has_a_signal));
}

} // namespace sim
