#include "core/base/floating_point.hpp"
#include "core/config/readers.hpp"
#include "core/inverse/linear_config.hpp"
#include "core/inverse/source_place.hpp"
#include "core/inverse/source_search.hpp"
#include "core/inverse/stopped.hpp"
#include "core/model/schedule.hpp"
#include "core/output/map_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

namespace sim {
namespace {

constexpr std::size_t most_sites = 500;

/// Returns the one species that leads to all that were observed. A mobile one goes before those that only store it.
int released_species(const LocateOptions& how, const Model& model) {
    if (!how.species.empty()) return number_of_name(how.species, model.species_names(), "species");
    std::map<int, std::size_t> counts;
    const std::vector<std::span<const Observation>> observed = by_species(model.observations);
    for (const std::span<const Observation> part : observed)
        for (const int s : ancestors_of(part[0].species, model))
            if (model.species[s].mobile) ++counts[s];
    std::vector<std::string> names, leading;
    for (const auto& [s, count] : counts) {
        names.push_back(model.species[s].name);
        if (count == observed.size()) leading.push_back(names.back());
    }
    if (leading.size() == 1) return number_of_name(leading[0], model.species_names(), "species");
    throw InputError(
        fmt::format("error: the observations do not say which species was released\n    name it, as in --species {}",
                    fmt::join(names.empty() ? model.species_names() : names, " or ")));
}

bool adds_mass(const Source& source, const Model& model) {
    return !model.graph.is(source.strength.id, 0) && !model.graph.depends(source.strength.id, formula::on_species);
}

/// Returns the usual name of a unit of mass, such as "g" for "(mg/L) m3".
std::string plain_units(const std::string& units) {
    const std::optional<Unit> unit = Unit::parse(units);
    for (const char* name : {"t", "kg", "g", "mg", "ug", "ng", "kmol", "mol", "mmol", "umol", "kBq", "Bq"})
        if (const std::optional<Unit> plain = Unit::parse(name); unit && plain && !unit->counts_otherwise_than(*plain))
            if (const std::optional<Conversion> conversion = unit->conversion_to(*plain);
                conversion && std::abs(conversion->scale - 1) < 1e-9)
                return name;
    return units;
}

std::vector<Probe> sites_to_mark(const Model& model) {
    std::vector<Probe> marked;
    for (const Probe& site : model.sites)
        if (can_name_a_probe(site.name) && std::ranges::count(marked, site.name, &Probe::name) == 0)
            marked.push_back(site);
    return marked;
}

/// The grid makes a plume look older than it is. A source can make up for that, so the misfit does not show it.
double temperature_of_a_grid(double blur) { return std::min(1 + std::pow(blur / 0.1, 2), 10.0); }

class Locator {
public:
    Locator(const Options& options, const LocateOptions& how)
        : how_(how), config_(options, how.output, "_source"), model_(checked(config_)),
          released_(released_species(how, model_)), file_(model_, how.overwrite) {
        if (how.checking) how.checking(model_.inputs(), model_.output.file);
        found_.output = model_.output.file;
        found_.species = model_.species[released_].name;
        found_.epoch = model_.timing.epoch;
    }

    FoundSource run() {
        const Evidence evidence(model_, released_, baseline());
        std::unique_ptr<Config> forward = known_part();
        release_at(model_.sites, {released_}, forward->model);
        const ForwardPath path(std::move(forward), evidence.last_time(), progress(0.02, 0.04));
        std::unique_ptr<SourceSearch> search = search_along(path, evidence, 1, progress(0.04, 0.68));
        if (search->best_gain == 0)
            throw InputError(fmt::format(
                "error: no source explains the observations, since no release of {} reaches the places where it was found\n"
                "    check their coordinates and their times",
                found_.species));

        // The misfit or the grid may show that the errors are larger than they were taken to be. All ranges must then
        // widen.
        const double unknowns = model_.grid.long_axes() + 2, signals = static_cast<double>(evidence.signals());
        const double freedom = std::max(signals - unknowns, 0.0) + 4,
                     squares = std::max(evidence.squares() - search->best_gain, 0.0);
        const double expected = freedom + noise_of_blanks(evidence);
        found_.misfit = std::sqrt(squares / std::max(signals, 1.0));
        found_.explains = squares <= 4 * expected + 10;
        const auto [blur, most_missed] = check_forward(*search, evidence);
        if (const double temperature = std::max(squares / expected, temperature_of_a_grid(blur)); temperature > 1.5) {
            search.reset();
            search = search_along(path, evidence, temperature, progress(0.7, 1));
        }
        found_.observations = evidence.samples.size();
        describe(*search);
        if (found_.release == Release::sudden) allow_for_the_grid(blur, evidence);
        warn(signals <= unknowns - 1, blur, model_.observations[most_missed]);
        found_.finished = true;
        return found_;
    }

private:
    static const Model& checked(const LinearConfig& config) {
        const Model& model = config.model();
        if (model.observations.empty())
            throw InputError(
                "error: a source can only be found from observations\n    give --observations FILE.csv, or the key observations.file");
        if (model.sites.size() > most_sites)
            throw InputError(fmt::format("error: {} has {} places, and a source is found from at most {}",
                                         model.observations_file.string(), model.sites.size(), most_sites));
        return model;
    }

    /// A receptor with no signal may be exactly zero, or may hold noise that no source could match.
    static double noise_of_blanks(const Evidence& evidence) {
        double sum = 0;
        for (const Evidence::Receptor& each : evidence.receptors)
            sum += each.has_a_signal ? 0 : std::min(std::pow(each.excess / each.sigma, 2), 4.0);
        return sum;
    }

    GoesOn progress(double first, double last) const {
        return [this, first, last](double share) {
            return !how_.progress || how_.progress(std::lerp(first, last, share));
        };
    }

    /// Returns a copy of the config without its guesses at the source.
    std::unique_ptr<Config> known_part() const {
        std::unique_ptr<Config> config = config_.copy();
        std::erase_if(config->model.sources, [&](const Source& source) {
            return !how_.keeps_sources && source.species == released_ && adds_mass(source, config->model);
        });
        return config;
    }

    /// Returns the modelled value of each observation without the source.
    std::vector<double> baseline() {
        std::unique_ptr<Config> config = known_part();
        const bool has_guesses = config->model.sources.size() < model_.sources.size();
        const double last =
            std::min(model_.timing.end, std::ranges::max(model_.observations, {}, &Observation::time).time);
        ForwardPath path(std::move(config), last, progress(0, 0.02), ForwardPath::Trip::one_way);
        found_.warnings = path.warnings;
        if (has_guesses)
            found_.warnings.push_back(fmt::format(
                "note: the config's own sources of {} are left out; if they are known ones, add --keep-sources",
                found_.species));
        return std::move(path.modelled);
    }

    std::unique_ptr<SourceSearch> search_along(const ForwardPath& path, const Evidence& evidence, double temperature,
                                               const GoesOn& goes_on) {
        backward_.reset();
        std::unique_ptr<Config> config = known_part();
        config->model.probes = sites_to_mark(config->model);
        backward_ = std::make_unique<BackwardRun>(std::move(config), path, evidence.samples, std::set{released_});
        return std::make_unique<SourceSearch>(*backward_, evidence, released_, how_.release, temperature, goes_on);
    }

    struct Check {
        double blur; ///< the share of the plume's spreading that the grid causes until it is sampled
        std::size_t most_missed;
    };

    /// Runs the best source forward.
    Check check_forward(const SourceSearch& search, const Evidence& evidence) const {
        std::unique_ptr<Config> config = known_part();
        Model& model = config->model;
        make_homogeneous(model);
        const Posterior& best = search.more_probable();
        const bool is_sudden = search.favours_sudden();
        model.sources.push_back({{.at = Location{point_of(best.best(), model.grid), model.grid_origin},
                                  .start = best.best_start(),
                                  .end = is_sudden ? best.best_start() : model.timing.end},
                                 released_,
                                 is_sudden ? Source::Kind::release : Source::Kind::rate,
                                 {model.graph.input(1), model.grid_origin}});
        const double start = best.best_start(), end = evidence.last_time();
        const ForwardPath path(std::move(config), end, progress(0.68, 0.7), ForwardPath::Trip::one_way);
        return {
            path.share_of_the_grid(released_, std::max(evidence.time_of_the_signals() - start, 0.0) / (end - start)),
            evidence.most_missed(path.modelled, best.best().size)};
    }

    void describe(const SourceSearch& search) {
        const double odds = std::exp(search.sudden.log_evidence() - search.steady.log_evidence());
        const Posterior& chosen = search.more_probable();
        const bool is_sudden = search.favours_sudden();
        found_.release = is_sudden ? Release::sudden : Release::steady;
        found_.probability_of_release = 1 / (1 + (is_sudden ? 1 / odds : odds));

        const auto [earliest, latest] = chosen.range_of_starts();
        found_.start = {"start", "s", chosen.best_start(), std::max(earliest - search.longest_gap, model_.timing.start),
                        std::min(latest + search.longest_gap, model_.timing.end)};
        if (is_sudden && has_come(earliest - search.longest_gap, model_.timing.start))
            found_.warnings.emplace_back(
                "warning: the release may be older than the run, and then lay elsewhere\n    give an earlier time.start");
        const auto [least, most] = chosen.range_of_sizes();
        const std::string units = plain_units(model_.species[released_].mass_units);
        found_.size = {is_sudden ? "amount" : "rate", is_sudden ? units : units + "/s", chosen.best().size, least,
                       most};

        Posterior both = search.steady;
        both.add(search.sudden);
        Workspace& workspace = backward_->engine().workspace();
        const Box whole = workspace.layout.domain.whole();
        std::vector<double> map = both.map(workspace.coefficients.land().cells());
        const std::vector<Cell> region = credible_region(map, whole);
        found_.cells_in_the_region = region.size();
        if (const std::optional<int> axis = axis_of_an_open_side(region, model_.species[released_], model_.grid))
            found_.warnings.push_back(fmt::format(
                "warning: the source may lie beyond the grid, since its region reaches an open side\n    extend the grid along {}",
                model_.grid.axis(*axis).name()));
        found_.place = coordinates_of(chosen.best(), region, workspace, model_.timing.start);

        const std::array variables{
            MapVariable{
                "source_probability",
                found_.explains ? "probability of the source" : "closest source, which does not explain the data", "1"},
            MapVariable{"source_region", "1 in the cells that hold 95% of that probability", "1", false, false}};
        file_.lay_out(backward_->engine(), {&model_.timing.start, 1}, variables);
        file_.write(variables[0].name, map);
        for (double& value : map) value *= 0;
        for (const Cell at : region) map[whole.rank(at)] = 1;
        file_.write(variables[1].name, map);
        file_.write_cells_of(0);
        file_.mark(point_of(chosen.best(), model_.grid));
        file_.finish();
    }

    /// A puff tells its age by its width, of which the grid has caused a share. The true one took longer to spread.
    void allow_for_the_grid(double blur, const Evidence& evidence) {
        const double age = std::max(evidence.time_of_the_signals() - found_.start.best, 0.0),
                     delay = age * blur / std::max(1 - blur, 1e-3);
        found_.start.least = std::max(found_.start.least - delay, model_.timing.start);
    }

    void warn(bool has_few_signals, double blur, const Observation& most_missed) {
        if (!found_.explains)
            found_.warnings.push_back(fmt::format(
                "warning: no one source explains the observations; the closest misses them by {:.2g} times their errors\n"
                "    it is furthest off at {}, around {}\n"
                "    there may be a wrong sample, several sources, one that has stopped, or an error in the flow; if the values are that uncertain, give their `sigma`",
                found_.misfit, model_.sites[most_missed.site].name, model_.timing.describe(most_missed.time)));
        else if (has_few_signals)
            found_.warnings.emplace_back(
                "warning: too few observations show the plume to single out a source, so many fit as well as this one\n"
                "    go by the map and the ranges");
        if (found_.explains && found_.probability_of_release < 0.95)
            found_.warnings.push_back(fmt::format(
                "note: a {} release would fit too, with a probability of {:.0f}%; --release chooses one kind",
                found_.release == Release::sudden ? "steady" : "sudden", 100 * (1 - found_.probability_of_release)));
        if (blur > notable_share_of_the_grid)
            found_.warnings.push_back(fmt::format(
                "note: the grid causes {:.0f}% of the spreading of this source's plume, which widens the ranges; try smaller cells",
                100 * blur));
    }

    const LocateOptions& how_;
    const LinearConfig config_;
    const Model& model_;
    int released_;
    std::unique_ptr<BackwardRun> backward_; ///< the file refers to it
    MapFile file_;
    FoundSource found_;
};

} // namespace

FoundSource locate(const Options& options, const LocateOptions& how) {
    const DefaultFloatingPoint plain;
    try {
        return Locator(options, how).run();
    } catch (const Stopped&) {
        return {};
    }
}

} // namespace sim
