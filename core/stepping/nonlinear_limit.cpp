#include "core/stepping/nonlinear_limit.hpp"

#include <Eigen/Eigenvalues>
#include <fmt/format.h>

namespace sim {
namespace {

double spectral_radius(const Eigen::MatrixXd& matrix) { return matrix.eigenvalues().cwiseAbs().maxCoeff(); }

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
        workspace.nonlinear.bounds(pass, workspace.coefficients.geometry(stencils.species[0]));

    std::map<int, Eigen::Index> rows;
    for (const Stencils::Bound& bound : stencils.bounds)
        for (const int s : {bound.species, bound.by}) rows.try_emplace(s, std::ssize(rows));
    Eigen::MatrixXd terms = Eigen::MatrixXd::Zero(std::ssize(rows), std::ssize(rows)), reactions = terms;
    StabilityLimit limit{.species = stencils.species[0], .at = {-1, 0, 0}, .time = time};
    double strongest = 0;
    for (std::size_t n = 0; n < largest.size(); ++n) {
        const auto [of, s, by] = stencils.bounds[n];
        if (of <= Of::reaction) (of == Of::terms ? terms : reactions)(rows[s], rows[by]) = largest[n];
        if (of == Of::terms && s == by && largest[n] > strongest) {
            strongest = largest[n];
            limit.species = s;
        }
        // A value that undershoots zero by a trace may make a diffusivity negative, which the flux takes for zero.
        if (checks_signs && of == Of::negative_diffusivity && largest[n] > 0.01 * largest[n - 1])
            throw StepError(fmt::format("the diffusivity of {} is negative or not finite at {}", model.species[s].name,
                                        model.timing.describe(time)),
                            model.species[s].diffusivity[0].origin);
    }
    if (rows.empty()) return limit;
    const bool are_finite = terms.allFinite() && reactions.allFinite();
    const double rate =
        are_finite ? std::max(spectral_radius(terms), spectral_radius(terms + reactions) - spectral_radius(reactions))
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
