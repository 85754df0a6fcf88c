// The commands that run backward: footprint and locate.
#include "commands.hpp"
#include "interrupts.hpp"
#include "progress_bar.hpp"
#include "summary_file.hpp"
#include "table.hpp"

#include <fmt/format.h>
#include <sim/footprint.hpp>
#include <sim/format.hpp>
#include <sim/locate.hpp>

namespace sim::app {
namespace {

using Json = nlohmann::ordered_json;

/// Does the work under a progress bar, and prints what it has found. Returns the exit status.
template <class How, class Found>
int go_backward(const Arguments& arguments, How how, Found (*work)(const Options&, const How&),
                Json (*json_of)(const Found&), void (*print)(const Found&)) {
    ProgressBar bar(!arguments.quiet);
    how.output = arguments.output;
    how.overwrite = arguments.overwrite;
    how.checking = [&](const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output) {
        check_summary_path(arguments.summary, inputs, output);
        catch_interrupts();
    };
    how.progress = [&](double share) {
        bar.show(share);
        return caught_signal() == 0;
    };
    const Found found = work(arguments.options, how);
    bar.clear();
    if (!found.finished) {
        arguments.tell("interrupted; nothing is written");
        return 128 + caught_signal();
    }
    const Json json = json_of(found);
    if (arguments.json)
        fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
    else if (!arguments.quiet)
        print(found);
    std::fflush(stdout); // NOLINT(cert-err33-c): the warnings belong after the tables
    for (const std::string& warning : found.warnings) arguments.tell(warning);
    write_summary(arguments.summary, json);
    return 0;
}

Json footprints_json(const Footprints& found) {
    Json json{{"output", found.output.string()}};
    for (const auto& [name, by_record, probe, released, measured, units, largest] : found.maps)
        json["maps"][name] = {{"by_record", by_record}, {"probe", probe}, {"released", released},
                              {"measured", measured},   {"units", units}, {"largest", largest}};
    json.update({{"steps", found.steps},
                 {"forward_seconds", found.forward_seconds},
                 {"backward_seconds", found.backward_seconds},
                 {"warnings", found.warnings}});
    return json;
}

void print_footprints(const Footprints& found) {
    std::vector<std::vector<std::string>> rows{{"probe", "steady release", "sudden release", "units", "largest"}};
    for (const FootprintMap& map : found.maps)
        rows.push_back({map.probe, map.name, map.by_record, map.units, fmt::format("{:.4g}", map.largest)});
    print_table(rows, 4);
    fmt::print("\nWrote {} after {} backward, in {:.3g} s.\n", found.output.string(),
               counted(static_cast<std::size_t>(found.steps), "step"), found.forward_seconds + found.backward_seconds);
}

// A source that does not explain the data stands apart, so that no script takes it for the answer.
Json source_json(const FoundSource& found) {
    Json source{{"release", found.release == Release::steady ? "steady" : "sudden"}};
    std::vector<Ranged> all = found.place;
    for (const Ranged& each : all) {
        source["at"].push_back(each.best);
        source["axes"].push_back(each.name);
    }
    for (const Ranged& each : {found.start, found.size}) source[all.emplace_back(each).name] = each.best;
    source["units"] = found.size.units;
    if (found.epoch) source["start_date"] = instant_text(found.start.best, found.epoch);
    for (const Ranged& each : all) source["ranges"][each.name] = {each.least, each.most};
    source["probability_of_release"] = found.probability_of_release;

    Json json{{"explained", found.explains}, {"species", found.species}};
    json.update(found.explains ? source : Json{{"at", nullptr}, {"closest", source}});
    json.update({{"misfit", found.misfit},
                 {"observations", found.observations},
                 {"cells_in_the_region", found.cells_in_the_region},
                 {"output", found.output.string()},
                 {"warnings", found.warnings}});
    return json;
}

/// Returns the unit of mass in which a size has the fewest digits, and the factor that leads to it.
std::pair<std::string, double> handy_units(const Ranged& size) {
    constexpr std::array<std::string_view, 6> masses{"ng", "ug", "mg", "g", "kg", "t"};
    const std::string mass = size.units.substr(0, size.units.find('/'));
    const auto own = std::ranges::find(masses, mass) - masses.begin();
    if (own == std::ssize(masses)) return {size.units, 1};
    const auto best = std::clamp(own + std::lround(std::floor(std::log10(size.best) / 3)), 0L, std::ssize(masses) - 1);
    return {std::string(masses[best]) + size.units.substr(mass.size()), std::pow(1000, own - best)};
}

void print_source(const FoundSource& found) {
    fmt::print("{} a {} release of {}.\n\n",
               found.explains ? "The source is most probably"
                              : "No one source explains the observations. The closest is",
               found.release == Release::steady ? "steady" : "sudden", found.species);
    std::vector<std::vector<std::string>> rows{{"", "units", "best", "95% from", "to"}};
    const auto add = [&](const Ranged& each, const std::string& units, const auto& text) {
        rows.push_back({each.name, units, text(each.best), text(each.least), text(each.most)});
    };
    for (const Ranged& each : found.place) { // the digits resolve a fiftieth of the range
        const int digits = std::max(0, static_cast<int>(std::ceil(std::log10(50 / (each.most - each.least)))));
        add(each, each.units, [&](double value) { return fmt::format("{:.{}f}", value, digits); });
    }
    add(found.start, found.epoch ? "UTC" : "s", [&](double time) { return instant_text(time, found.epoch); });
    const auto [units, factor] = handy_units(found.size);
    add(found.size, units, [factor](double value) { return fmt::format("{:.4g}", factor * value); });
    print_table(rows, 2);
    if (found.explains && found.release == Release::sudden)
        fmt::print("\nIf the release was not all at once, it was later than this, and further downstream.");
    fmt::print("\nIt misses {} by {:.2g} times their errors. The 95% region has {}.\nWrote {}.\n",
               counted(found.observations, "observation"), found.misfit, counted(found.cells_in_the_region, "cell"),
               found.output.string());
}

} // namespace

int footprint(const Arguments& arguments) {
    return go_backward(arguments, FootprintOptions{.probes = arguments.receptors, .species = arguments.species},
                       &sim::footprint, &footprints_json, &print_footprints);
}

int locate(const Arguments& arguments) {
    LocateOptions how{.species = arguments.species.empty() ? "" : arguments.species[0],
                      .keeps_sources = arguments.keeps_sources};
    if (!arguments.release.empty()) how.release = arguments.release == "steady" ? Release::steady : Release::sudden;
    return go_backward(arguments, how, &sim::locate, &source_json, &print_source);
}

} // namespace sim::app
