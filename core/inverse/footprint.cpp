#include "core/base/floating_point.hpp"
#include "core/base/stopwatch.hpp"
#include "core/inverse/backward_run.hpp"
#include "core/inverse/linear_config.hpp"
#include "core/inverse/stopped.hpp"
#include "core/model/schedule.hpp"
#include "core/output/map_file.hpp"

#include <fmt/format.h>
#include <sim/footprint.hpp>

namespace sim {
namespace {

std::vector<Probe> chosen_probes(const FootprintOptions& how, const Model& model) {
    constexpr std::size_t most_probes = 200;
    if (model.probes.empty())
        throw InputError(
            "error: a footprint needs a probe\n    add [[probes]] with a `name` and an `at` to the config");
    std::vector<std::string> names;
    for (const Probe& probe : model.probes) names.push_back(probe.name);
    std::set<int> numbers;
    for (const std::string& name : how.probes.empty() ? names : how.probes)
        numbers.insert(number_of_name(name, names, "probe"));
    if (numbers.size() > most_probes)
        throw InputError("error: one run takes the footprints of at most 200 probes\n    name some with --probe");
    std::vector<Probe> probes;
    for (const int number : numbers) probes.push_back(model.probes[number]);
    return probes;
}

std::set<int> measured_species(const FootprintOptions& how, const Model& model) {
    std::set<int> numbers;
    for (const std::string& name : how.species) numbers.insert(number_of_name(name, model.species_names(), "species"));
    const bool any_moves = std::ranges::any_of(model.species, &Species::mobile);
    for (int s = 0; how.species.empty() && s < std::ssize(model.species); ++s)
        if (model.species[s].mobile || !any_moves) numbers.insert(s);
    return numbers;
}

/// Returns the units of a concentration for each unit of mass that is released.
std::string units_per_mass(const Species& measured, const Species& released) {
    if (&measured == &released && measured.units_in_air.empty()) return si_text(-measured.per_metres, 0);
    return fmt::format("({})/({})", measured.units.empty() ? "1" : measured.units, released.mass_units);
}

/// The maps of some probes and species, and the receptors behind them.
struct FootprintPlan {
    struct Source {
        std::size_t receptor;
        int released;
    };

    std::vector<Sample> samples;
    std::set<int> released;
    std::vector<FootprintMap> maps;
    std::vector<Source> sources; ///< by map
    std::vector<MapVariable> variables;

    // Species that have no ancestor in common do not meet on their way back, and so share a receptor.
    FootprintPlan(const std::vector<Probe>& probes, const std::set<int>& measured, const Model& model) {
        std::vector<std::set<int>> groups;
        for (const int s : measured) {
            const std::set<int> ancestors = ancestors_of(s, model);
            const auto is_apart = [&](const std::set<int>& group) {
                return std::ranges::none_of(ancestors, [&](int each) { return group.contains(each); });
            };
            const auto group = static_cast<std::size_t>(std::ranges::find_if(groups, is_apart) - groups.begin());
            groups.resize(std::max(groups.size(), group + 1));
            groups[group].insert(ancestors.begin(), ancestors.end());
            for (std::size_t n = 0; n < probes.size(); ++n) {
                samples.push_back({group * probes.size() + n, s, probes[n].at, model.timing.end});
                for (const int from : ancestors)
                    if (from == s || model.species[from].mobile)
                        add_map(from, probes[n].name, probes.size() > 1, model);
            }
        }
    }

    void add_map(int from, const std::string& probe, bool names_the_probe, const Model& model) {
        const Species &source = model.species[from], &target = model.species[samples.back().species];
        const std::string stem = &source == &target ? source.name : source.name + "_to_" + target.name,
                          ending = names_the_probe ? "_" + probe : "", units = units_per_mass(target, source);
        const FootprintMap& map = maps.emplace_back(FootprintMap{
            fmt::format("{}_footprint{}", stem, ending), stem + ending, probe, source.name, target.name, "s " + units});
        const std::string effect = fmt::format("{} at {}", target.name, probe);
        variables.push_back({map.name, fmt::format("{} per steady rate of {}", effect, source.name), map.units});
        variables.push_back({map.by_record, fmt::format("{} per amount of {}", effect, source.name), units, true});
        sources.push_back({samples.back().receptor, from});
        released.insert(from);
    }
};

} // namespace

Footprints footprint(const Options& options, const FootprintOptions& how) {
    const DefaultFloatingPoint plain;
    const LinearConfig config(options, how.output, "_footprint");
    const Model& model = config.model();
    const std::vector<Probe> probes = chosen_probes(how, model);
    FootprintPlan plan(probes, measured_species(how, model), model);
    if (how.checking) how.checking(model.inputs(), model.output.file);
    std::unique_ptr<BackwardRun> backward; // the file refers to it
    MapFile file(model, how.overwrite);
    Footprints found{.output = model.output.file};
    const double forward_share = 1 / (2.0 + static_cast<double>(plan.samples.back().receptor));
    const auto progress = [&](double first, double last) {
        return
            [&how, first, last](double share) { return !how.progress || how.progress(std::lerp(first, last, share)); };
    };

    try {
        const Stopwatch going_forward;
        std::unique_ptr<Config> forward = config.copy();
        if (std::ranges::none_of(model.sources, [&](const Source& each) {
                return each.kind != Source::Kind::hold && each.start < model.timing.end &&
                       plan.released.contains(each.species);
            }))
            release_at(probes, plan.released, forward->model);
        const ForwardPath path(std::move(forward), model.timing.end, progress(0, forward_share));
        found.warnings = path.warnings;
        for (const int s : plan.released)
            if (const double share = path.share_of_the_grid(s); share > notable_share_of_the_grid)
                found.warnings.push_back(fmt::format(
                    "note: the grid causes {:.0f}% of the spreading of {}, and so blurs its footprints; try smaller cells",
                    100 * share, model.species[s].name));
        found.forward_seconds = going_forward.seconds();

        const Stopwatch going_backward;
        std::unique_ptr<Config> adjoint = config.copy();
        adjoint->model.probes = probes;
        backward = std::make_unique<BackwardRun>(std::move(adjoint), path, plan.samples, plan.released);
        std::vector<double> times = OutputSchedule(model).records.all();
        file.lay_out(backward->engine(), times, plan.variables);
        const auto write = [&](std::optional<std::size_t> record) {
            for (std::size_t n = 0; const auto& [receptor, released] : plan.sources) {
                FootprintMap& map = plan.maps[n++];
                const auto [sudden, steady] =
                    backward->footprint(receptor, released).value_or(BackwardRun::Footprint{});
                map.largest = file.write(record ? map.by_record : map.name, record, record ? sudden : steady,
                                         backward->per_volume());
            }
        };
        const auto at_a_stop = [&](double time) {
            for (; !times.empty() && has_come(time, times.back()); times.pop_back()) {
                write(times.size() - 1);
                file.write_cells_of(times.size() - 1);
            }
        };
        backward->run({.at_a_stop = at_a_stop, .progress = progress(forward_share, 1)});
        write(std::nullopt);
        file.finish();
        found.backward_seconds = going_backward.seconds();
        found.steps = backward->steps();
        found.maps = plan.maps;
        found.finished = true;
    } catch (const Stopped&) {
        found.finished = false;
    }
    return found;
}

} // namespace sim
