#include "core/output/probes.hpp"
#include "core/simulation/overview.hpp"
#include "core/tools/grid_scaling.hpp"
#include "core/tools/richardson.hpp"
#include "core/tools/unwritten_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sim {
namespace {

using Series = std::vector<double>;
using Progress = std::function<void(const ScaledGrid&, double)>;

/// A value below this share of the most that its species has been is a trace, and is judged against that share.
constexpr double trace = 1e-6;
/// The order that three grids show is trusted down to cells that are so many times finer than the config's.
constexpr double within_sight = 8;
/// A plume that is three cells in standard deviation seems so much lower when its peak lies on the corners of cells.
constexpr double peak_between_centres = 0.03;
constexpr double finest = 1000; ///< no advice goes further

/// What a run has shown of one species, at each stop after the start.
struct Observed {
    Series peak, mass;
    std::vector<Series> probes;
    bool has_both_signs = false;
};

struct ObservedRun : GridRun {
    std::vector<Observed> species;
    StabilityLimit limit;
};

double largest_in_size(const Series& values) {
    return std::ranges::max(values, {}, [](double value) { return std::abs(value); });
}

ObservedRun observe_run(const Options& options, const Model& own, const ScaledGrid& grid, const Progress& progress) {
    const std::unique_ptr<Engine> engine =
        engine_for(config_with(options, grid.settings), {Communicator(options.ranks)});
    ObservedRun run{{grid, overview_of(*engine, engine->config().scene)}};
    run.limit = engine->controller().first_interval().limit;
    run.species.resize(own.species.size(), {.probes = std::vector<Series>(own.probes.size())});

    Probes probes(engine->workspace(), engine->model().probes);
    const auto observe = [&] {
        if (engine->now() == own.timing.start) return;
        const Series at_probes = probes.read(engine->now());
        const std::vector<Totals> all = engine->budget().measure();
        const std::vector<Budget> budgets = engine->budget().budgets(all);
        for (std::size_t s = 0; s < run.species.size(); ++s) {
            Observed& species = run.species[s];
            const Totals& totals = all[s];
            const double background = own.uniform_background(s);
            species.peak.push_back(std::max(totals.most - background, background - totals.least));
            species.mass.push_back(budgets[s].mass);
            species.has_both_signs = std::min(totals.most, -totals.least) > 0.01 * std::max(totals.most, -totals.least);
            for (std::size_t n = 0; n < own.probes.size(); ++n) {
                const double value = at_probes[n * run.species.size() + s];
                species.probes[n].push_back(std::isnan(value) ? 0 : value - background); // a probe may fall dry
            }
        }
    };
    run.summary = run_to_the_end(*engine, observe, [&](double share) {
        if (progress) progress(grid, share);
    });
    return run;
}

/// Returns the runs from the coarsest to the finest. Beside the config's grid and one twice as fine, the third is half
/// as fine if it can be.
std::vector<ObservedRun> three_runs(const Options& options, const Model& own, GridScaling& scaling,
                                    const Progress& progress) {
    std::vector<ObservedRun> runs;
    const auto add = [&](const ScaledGrid& grid) {
        const auto with_grid = [&](const std::exception& error) {
            return grid.fineness == 1 ? error.what()
                                      : fmt::format("{}\n    this was in the run with cells of {:.3g} m", error.what(),
                                                    grid.cell_size);
        };
        try {
            runs.push_back(observe_run(options, own, grid, progress));
        } catch (const InputError& error) {
            throw InputError(with_grid(error));
        } catch (const RunError& error) {
            throw RunError(with_grid(error));
        }
    };
    add(scaling.at_least(1));
    scaling.note_stability(runs[0].limit);
    add(scaling.at_least(2));
    try {
        if (const ScaledGrid coarse = scaling.at_least(0.5); coarse.fineness < 1) add(coarse);
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): on large cells, a source or a probe may fall on land
    }
    if (const ScaledGrid between = scaling.at_least(1.5); runs.size() < 3)
        add(between.fineness < 2 ? between : scaling.at_least(3));
    std::ranges::sort(runs, {}, [](const GridRun& run) { return run.grid.fineness; });
    return runs;
}

/// On two or three axes, the true value at a point that releases mass is infinite.
bool has_no_finite_peak(const Model& model, std::size_t species) {
    const auto releases_to_the_end = [&](const Source& source) {
        return std::cmp_equal(source.species, species) && source.kind == Source::Kind::rate && source.at &&
               source.end >= model.timing.end;
    };
    return model.grid.long_axes() > 1 && std::ranges::any_of(model.sources, releases_to_the_end);
}

class Judge {
public:
    Judge(const std::vector<ObservedRun>& runs, double tolerance) : runs_(runs), tolerance_(tolerance) {
        for (std::size_t n = 0; n < 3; ++n) {
            sizes_[n] = 1 / runs[n].grid.fineness;
            if (sizes_[n] == 1) own_ = n;
        }
    }

    /// Fills in the figures of `error`. `series_of(run)` gives what is judged, and `floor` is the size of a trace.
    template <class SeriesOf> GridError operator()(GridError error, double floor, SeriesOf series_of) const {
        std::array<Series, 3> results;
        for (std::size_t n = 0; n < 3; ++n) {
            results[n] = series_of(runs_[n]);
            error.values.push_back(largest_in_size(results[n]));
        }
        // A peak falls as its plume widens, and the grid adds to that width. So its reciprocal is nearer to a power of
        // the cell size, by far where the plume is not resolved.
        const bool inverts = error.of == GridError::Of::peak && std::ranges::min(error.values) > floor;
        error.is_a_trace = std::abs(largest_in_size(error.values)) < floor;
        for (Series& result : results) result[0] = inverts ? 1 / result[0] : result[0];
        Extrapolation found(results, sizes_, inverts ? peak_between_centres * results[2][0] : 0);
        if (inverts && found.limit[0] < results[2][0] / finest) {
            found.limit = results[2];
            found.closes_in = false;
        }

        double misfit = 0;
        for (std::size_t n = 0; n < found.limit.size(); ++n)
            misfit = std::max(misfit, std::abs(results[own_][n] - found.limit[n]) + found.doubt);
        if (misfit > 0) misfit /= std::max(std::abs(largest_in_size(found.limit)), inverts ? 0 : floor);
        error.error = inverts ? misfit * found.limit[0] / results[own_][0] : misfit;
        error.order = found.order;
        const auto fineness_at = [&](double order) {
            return error.error <= tolerance_ ? 1 : std::pow(std::max(misfit, error.error) / tolerance_, 1 / order);
        };
        error.is_rough = error.error > tolerance_ &&
                         (!found.closes_in || error.error > 0.5 || fineness_at(found.order) > within_sight);
        const double fineness = error.is_rough ? std::clamp(fineness_at(Extrapolation::highest_order), 2.0, finest)
                                               : fineness_at(found.order);
        error.cell_size = runs_[own_].grid.cell_size / fineness;
        return error;
    }

private:
    const std::vector<ObservedRun>& runs_;
    double tolerance_;
    std::array<double, 3> sizes_{};
    std::size_t own_ = 0;
};

} // namespace

Convergence converge(const Options& options, double tolerance, const Progress& progress) {
    if (!(tolerance > 0 && tolerance < 1))
        throw InputError("error: the tolerance must lie between 0 and 1\n    for 5%, write 0.05");
    const std::unique_ptr<const Config> config = config_with(options, {});
    const Model& model = config->model;
    GridScaling scaling(options, model);
    const std::vector<ObservedRun> runs = three_runs(options, model, scaling, progress);

    Convergence convergence{{runs.begin(), runs.end()}};
    std::vector<GridError>& errors = convergence.errors;
    const Judge judge(runs, tolerance);
    for (std::size_t s = 0; s < model.species.size(); ++s) {
        const Species& species = model.species[s];
        const Observed& best = runs.back().species[s];
        const double background = model.uniform_background(s);
        const double least_value = trace * std::max(largest_in_size(best.peak), std::abs(background));
        errors.push_back(judge({GridError::Of::peak, species.name, "", species.units, background}, least_value,
                               [&](const ObservedRun& run) { return Series{run.species[s].peak.back()}; }));
        if (errors.back().error > tolerance && has_no_finite_peak(model, s)) errors.back().cell_size.reset();
        if (!best.has_both_signs) // its mass may then be no more than round-off
            errors.push_back(judge({GridError::Of::mass, species.name, "", species.mass_units},
                                   trace * std::abs(largest_in_size(best.mass)),
                                   [&](const ObservedRun& run) { return Series{run.species[s].mass.back()}; }));
        for (std::size_t n = 0; n < model.probes.size(); ++n)
            errors.push_back(
                judge({GridError::Of::probe, species.name, model.probes[n].name, species.units, background},
                      least_value, [&](const ObservedRun& run) { return run.species[s].probes[n]; }));
    }

    const double present = scaling.at_least(1).cell_size;
    double needed = present;
    for (const GridError& error : errors) needed = std::min(needed, error.cell_size.value_or(present));
    convergence.needed = scaling.at_least(present / needed);
    return convergence;
}

} // namespace sim
