#include "core/stepping/nonlinear_limit.hpp"

#include <fmt/format.h>

#include <cmath>
#include <valarray>

namespace sim {
namespace {

/// Returns a close upper bound for a square matrix without negative entries, as the root of the norm of a high power
/// (Gelfand's formula). It is infinite if an entry is not finite.
double spectral_radius(std::valarray<double> matrix, std::size_t size) {
    constexpr int squarings = 24;
    double logarithm = 0;
    for (int n = 0; n <= squarings; ++n) {
        const double norm = matrix.sum();
        if (norm == 0 || !std::isfinite(norm)) return norm == 0 ? 0 : infinity;
        logarithm += std::ldexp(std::log(norm), -n);
        const std::valarray<double> unit = matrix / norm;
        matrix = 0;
        for (std::size_t entry = 0; entry < unit.size(); ++entry)
            for (std::size_t column = 0; unit[entry] > 0 && column < size; ++column)
                matrix[entry - entry % size + column] += unit[entry] * unit[entry % size * size + column];
    }
    return std::exp(logarithm);
}

// The reactions see the dissolved share of a sorbing species as it was when they began, so a step may change that
// species by only a little. The floor lets a species grow from nothing.
StabilityLimit limit_of_sorption(Workspace& workspace, double time, bool checks_signs) {
    constexpr double most_change = 0.02, most_steps = 1e5, steps_of_a_box = 1000;
    const Model& model = workspace.model;
    const double duration = model.timing.end - model.timing.start;
    StabilityLimit limit;
    for (const Isotherms::Sorbing& own : workspace.equations.isotherms.all) {
        const Species& species = model.species[own.species];
        const Isotherm& isotherm = own.isotherm;
        const auto largest = [&](int expression) {
            return workspace.sorption.largest(expression, own.species, workspace.clock.at(time));
        };
        if (checks_signs && largest(own.bad_isotherm) > 0)
            throw StepError(
                fmt::format("{} must be 0 in clean water and must not fall as {} rises, but is otherwise at {}",
                            isotherm.sorbed.origin.key, species.name, model.timing.describe(time)),
                isotherm.sorbed.origin);
        if (checks_signs && !model.doubles && largest(own.too_steep) > 0)
            throw StepError(fmt::format("{} is so steep near zero that single precision would lose mass",
                                        isotherm.sorbed.origin.key),
                            isotherm.sorbed.origin, R"(set run.precision = "double")");
        if (checks_signs && largest(own.bad_rate) > 0)
            throw StepError(
                fmt::format(
                    "{0} acts on the sorbed mass too, so it must be 0 where {1} is 0; make {1} with [[reactions]] or [[sources]]",
                    isotherm.rate_when_clean.origin.key, species.name),
                isotherm.rate_when_clean.origin);
        if (!own.lags || model.timing.step) continue;
        const double peak = workspace.active.totals(own.species).most, rate = largest(own.rate);
        double step = rate > 0 && peak > 0 ? std::max(most_change * peak / rate, duration / most_steps) : infinity;
        if (!workspace.equations.transports()) step = std::min(step, duration / steps_of_a_box);
        if (step < limit.step) limit = {.step = step, .species = own.species, .at = {-1, 0, 0}, .time = time};
    }
    return limit;
}

// The bounds of all pairs of species form a matrix, whose spectral radius bounds that of the Jacobian whatever the
// units of the species. The reactions are stable by themselves, so only what the terms add to theirs counts.
StabilityLimit limit_of_stencils(Workspace& workspace, double time, bool checks_signs) {
    using Of = Stencils::Bound::Of;
    const Stencils& stencils = workspace.equations.stencils;
    const Model& model = workspace.model;
    Pass pass = workspace.arguments();
    pass.clock = workspace.clock.at(time);
    if (stencils.follows_time) workspace.coefficients.refill(CoefficientTable::Refresh::each_step, pass.clock);
    const std::vector<double> largest =
        workspace.nonlinear.bounds(pass, workspace.coefficients.geometry(stencils.species[0]), checks_signs);

    std::map<int, std::size_t> rows;
    for (const Stencils::Bound& bound : stencils.bounds)
        for (const int s : {bound.species, bound.by}) rows.try_emplace(s, rows.size());
    const std::size_t size = rows.size();
    std::valarray<double> terms(size * size), reactions(size * size);
    StabilityLimit limit{.species = stencils.species[0], .at = {-1, 0, 0}, .time = time};
    double strongest = 0;
    for (std::size_t n = 0; n < largest.size(); ++n) {
        const auto [of, s, by] = stencils.bounds[n];
        if (!stencils.bounds[n].checks_a_sign())
            (of == Of::terms ? terms : reactions)[rows[s] * size + rows[by]] = largest[n];
        if (of == Of::terms && s == by && largest[n] > strongest) {
            strongest = largest[n];
            limit.species = s;
        }
        // A value that undershoots zero by a trace may make a diffusivity negative, which the flux takes for zero.
        if (of == Of::negative_diffusivity && largest[n] > 0.01 * largest[n - 1])
            throw StepError(fmt::format("the diffusivity of {} is negative or not finite at {}", model.species[s].name,
                                        model.timing.describe(time)),
                            model.species[s].diffusivity[0].origin);
    }
    if (rows.empty()) return limit;
    const double together = spectral_radius(terms + reactions, size);
    const double rate = together < infinity
                            ? std::max(spectral_radius(terms, size), together - spectral_radius(reactions, size))
                            : infinity;
    // The region of stability reaches 2 along the real axis for one stage, and √3 along the imaginary one for three.
    limit.step = (stencils.stages == 1 ? 2 : 1.7) / rate;
    if (!workspace.equations.diffuses) limit.of_explicit_diffusion = limit.step;
    return limit;
}

} // namespace

StabilityLimit nonlinear_limit(Workspace& workspace, double time, bool checks_signs) {
    const StabilityLimit of_sorption = limit_of_sorption(workspace, time, checks_signs);
    if (!workspace.equations.has_stencils()) return of_sorption;
    const StabilityLimit of_stencils = limit_of_stencils(workspace, time, checks_signs);
    return of_sorption.step < of_stencils.step ? of_sorption : of_stencils;
}

} // namespace sim
