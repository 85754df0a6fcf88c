#include "core/simulation/overview.hpp"

#include "core/base/text.hpp"
#include "core/model/schedule.hpp"
#include "core/output/result_size.hpp"
#include "core/stepping/nonlinear_limit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

#include <algorithm>
#include <numeric>

namespace sim {
namespace {

std::string describe_grid(const Grid& grid) {
    std::vector<std::string> axes;
    const std::string layers =
        grid.axes.back().counts_layers ? fmt::format("; {} layers", grid.axes.back().cells()) : "";
    if (grid.curvilinear)
        return fmt::format("curvilinear, {} by {}{}", grid.axis(0).cells(), grid.axis(1).cells(), layers);
    for (const Axis& axis : grid.axes)
        if (!axis.counts_layers)
            axes.push_back(fmt::format("{} {} from {:.7g} to {:.7g}{}{}", axis.name(), axis.cells(),
                                       axis.position.front(), axis.position.back(), axis.in_degrees ? "" : " m",
                                       axis.periodic ? ", periodic" : ""));
    return fmt::format("{}{}", fmt::join(axes, "; "), layers);
}

std::string describe_flow(Engine& engine) {
    const std::string treatment = engine.controller().balancing().describe();
    const ModelFlow* flow = engine.model().flow.get();
    return flow == nullptr ? treatment : flow->whole->name + (treatment.empty() ? "" : ", ") + treatment;
}

void note_what_the_flow_lacks(const Model& model, std::vector<std::string>& warnings) {
    for (const std::string& note : model.flow->whole->notes) warnings.push_back("note: flow.file: " + note);
    const auto is_unmixed = [&](const Species& species) {
        return species.mobile && model.graph.is(species.diffusivity[2].id, 0);
    };
    if (model.solves_columns() && model.graph.is(model.flow->diffusivity, 0) &&
        std::ranges::any_of(model.species, is_unmixed))
        warnings.emplace_back("note: flow.file has no vertical mixing; to add some, give diffusivity = [x, y, z]");
}

std::string describe_cut(const Workspace& workspace) {
    const Layout& layout = workspace.layout;
    const Communicator& communicator = workspace.communicator;
    if (communicator.is_alone()) return {};
    const auto [thinnest, thickest] =
        std::ranges::minmax(communicator.all_gather(layout.domain.box().size(layout.parts.axis)));
    return fmt::format("{}, each with {}{} cells along {} and a halo of {}", communicator.size(),
                       thinnest == thickest ? "" : fmt::format("{} to ", thinnest), thickest,
                       workspace.model.grid.axis(layout.parts.axis).name(), layout.domain.part.margin);
}

std::string name_of(const Method& method) {
    return method.module->name + (method.plugin.empty() ? "" : " from " + method.plugin.string());
}

std::string describe_methods(const Discretisation& equations) {
    constexpr std::string_view forms[] = {"", " (flux form)", " (advective form)"};
    constexpr std::string_view integrators[] = {"error-controlled", "euler", "rk4", "rosenbrock"};
    const Model& model = equations.model;
    std::vector<std::string> methods;
    if (!equations.sweep_axes.empty())
        methods.push_back(
            fmt::format("advection {}{}", name_of(model.advection), forms[static_cast<int>(model.treatment.form)]));
    if (equations.layers.mixes) methods.emplace_back("implicit vertical mixing");
    if (equations.diffuses) methods.push_back(fmt::format("diffusion {}", name_of(model.diffusion)));
    if (!equations.isotherms.all.empty()) methods.emplace_back("sorption in equilibrium");
    if (equations.has_stencils())
        methods.push_back(
            fmt::format("nonlinear transport ({})", equations.stencils.stages == 1 ? "forward Euler" : "Runge-Kutta"));
    if (equations.chemistry.reacts())
        methods.push_back(
            fmt::format("reaction {} ({})", name_of(model.reaction),
                        equations.chemistry.linear() ? "exact" : integrators[static_cast<int>(model.integrator)]));
    for (std::size_t n = 0; n < model.reaction_species.size(); ++n) {
        const std::string_view role = model.reaction.module->species[n];
        if (const std::string& name = model.species[model.reaction_species[n]].name;
            lower_case(name) != lower_case(role))
            methods.push_back(fmt::format("{} as its {}", name, role));
    }
    return methods.empty() ? "nothing moves or reacts" : fmt::format("{}", fmt::join(methods, ", "));
}

void warn_of_poles(Engine& engine, std::vector<std::string>& warnings, const StabilityLimit& limit) {
    constexpr double polar = 70, tenfold = 10;
    const Model& model = engine.model();
    if (!model.grid.spherical() || limit.step == infinity || is_of_nonlinear_terms(limit)) return;
    const Axis& latitude = model.grid.axis(1);
    if (std::abs(latitude.centre(limit.at.y)) <= polar) return;
    Box rest = model.grid.domain().box();
    while (rest.size(1) > 0 && latitude.centre(rest.begin.y) < -polar) ++rest.begin.y;
    while (rest.size(1) > 0 && latitude.centre(rest.end.y - 1) > polar) --rest.end.y;
    if (rest.size(1) == 0) return;
    const double elsewhere = engine.controller().limit_at(limit.time, rest).step;
    if (elsewhere >= tenfold * limit.step)
        warnings.push_back(model.grid_origin.describe(
            "warning",
            fmt::format("the rows near a pole shorten the step from {:.3g} s to {:.3g} s", elsewhere, limit.step),
            "leave them out with mask = \"abs(lat) < 70\""));
}

/// Warns if explicit diffusion makes the step over ten times shorter than it would otherwise be. If no flow limits the
/// step, the comparison is with a hundredth of the run.
void warn_of_slow_diffusion(Engine& engine, std::vector<std::string>& warnings, const StabilityLimit& limit,
                            double interval) {
    constexpr double tenfold = 10;
    const Model& model = engine.model();
    const double otherwise =
        std::min({limit.of_flow < infinity ? limit.of_flow : (model.timing.end - model.timing.start) / 100,
                  engine.controller().accuracy_limit().step, interval});
    if (model.timing.step || limit.species < 0 || engine.workspace().equations.is_nonlinear() ||
        model.diffusion.module->stability == infinity || otherwise <= tenfold * limit.step)
        return;
    std::vector<std::string> names;
    for (const ModuleEntry& entry : model.modules.of(ModuleKind::diffusion))
        if (entry.module->stability == infinity) names.push_back(fmt::format("\"{}\"", entry.module->name));
    warnings.push_back(model.species[limit.species].diffusivity[0].origin.describe(
        "warning", fmt::format("explicit diffusion shortens the step from {:.3g} s to {:.3g} s", otherwise, limit.step),
        fmt::format("diffusion.module = {} can take longer ones", fmt::join(names, " or "))));
}

void warn_of_fast_fronts(Engine& engine, std::vector<std::string>& warnings, const StabilityLimit& limit) {
    const Model& model = engine.model();
    for (int s = 0; s < std::ssize(model.species); ++s)
        if (const double growth = unresolved_growth(engine.workspace().equations, s, engine.workspace().ranges.initial,
                                                    engine.workspace().ranges.fields);
            growth * limit.of_flow > 2 && limit.of_flow < infinity)
            warnings.push_back(model.species[s].rate.origin.describe(
                "warning",
                fmt::format(
                    "{} can grow within {:.3g} s, and the flow takes {:.3g} s to cross a cell, so its fronts may move at the wrong speed",
                    model.species[s].name, 1 / growth, limit.of_flow),
                "refine the grid until the result stops changing"));
}

void describe_output(const Model& model, const graphics::Scene& scene, const Communicator& communicator,
                     Overview& overview) {
    overview.output = model.output.file;
    overview.records = OutputSchedule(model).records.count();
    overview.output_bytes = output_bytes(model, scene);
    overview.inputs = model.inputs();
    overview.lack_of_room = communicator.broadcast(communicator.is_root() ? lack_of_room(model, scene) : "");
}

void describe_step(Engine& engine, Overview& overview) {
    const Model& model = engine.model();
    const Timing& timing = model.timing;
    const auto [records, probes, observations] = OutputSchedule(model);
    const StepInterval& interval = engine.controller().first_interval();
    const StabilityControl& stability = engine.controller().stability();
    const double longest = stability.longest_step(interval.limit);
    overview.span = fmt::format("from {} to {}", timing.describe(timing.start), timing.describe(timing.end));
    overview.first_step = interval.step;
    const double usual = interval.steps > 2 ? interval.step : longest; // the first record or source may come early
    const std::size_t stops = std::max({records.count(), probes.count(), observations.count()});
    overview.estimated_steps = std::max(std::round((timing.end - timing.start) / usual),
                                        static_cast<double>((stops - 1) * std::min(interval.steps, 2LL)));
    const Discretisation& equations = engine.workspace().equations;
    const bool limit_changes = equations.flow_timing != FlowTiming::steady || equations.diffusion_changes;
    overview.step_cause = interval.limit.step == infinity
                              ? "no transport limits it"
                              : fmt::format("the limit {}is {:.4g} s, set by {}", limit_changes ? "at the start " : "",
                                            interval.limit.step, stability.describe(interval.limit));
    if (longest < stability.bounded_step(interval.limit))
        overview.step_cause = longest == stability.step_at_an_outfall(interval.limit)
                                  ? "a longer one would leave stripes below the sources"
                                  : "so few cells are flushed as stirred tanks";
    if (longest == stability.step_at_a_front(interval.limit) && longest < infinity)
        overview.step_cause = "a longer one would slow the reaction fronts";
    if (longest == engine.controller().accuracy_limit().step && longest < infinity)
        overview.step_cause =
            fmt::format("at most {:.4g} s follows {}", longest, engine.controller().accuracy_limit().cause);
    if (longest == stability.bounds.of_error && longest < infinity)
        overview.step_cause = "a longer one would be off by more than 1%; it is checked again as the run goes on";
    if (longest == stability.bounds.of_mixing && longest < infinity)
        overview.step_cause = "the vertical mixing needs 40 steps from a release to the next output";
    if (longest == stability.bounds.of_records && longest < infinity)
        overview.step_cause =
            fmt::format("the fields change too much between their records for more than {:.4g} s", longest);
    warn_of_poles(engine, overview.warnings, interval.limit);
    warn_of_slow_diffusion(engine, overview.warnings, interval.limit,
                           (timing.end - timing.start) /
                               static_cast<double>(std::max(records.count(), probes.count()) - 1));

    warn_of_fast_fronts(engine, overview.warnings, interval.limit);
}

} // namespace

Overview overview_of(Engine& engine, const graphics::Scene& scene) {
    const Model& model = engine.model();
    const Device& device = engine.workspace().device;
    const std::vector<Index>& parts = engine.workspace().coefficients.land().parts();
    Overview overview{
        .title = model.title,
        .grid = describe_grid(model.grid),
        .methods = describe_methods(engine.workspace().equations),
        .flow = describe_flow(engine),
        .cells = model.grid.domain().box().count(),
        .fluid_cells = std::reduce(parts.begin(), parts.end()),
        .fields = engine.workspace().ranges.fields,
        .device = device.is_gpu() ? "gpu" : "cpu",
        .processor = device.name(),
        .strategy = std::string(strategy_names[static_cast<int>(engine.integrator().launcher().strategy().kind())]),
        .shape = engine.integrator().launcher().strategy().shape(),
        .launch = std::string(launch_names[static_cast<int>(engine.integrator().launcher().launch())]),
        .precision = model.doubles ? "double" : "single",
        .choice = std::string(engine.basis_of_choice()),
        .memory_bytes = static_cast<double>(engine.communicator().max(engine.memory_bytes())),
        .parts = {parts.begin(), parts.end()},
        .cut = describe_cut(engine.workspace())};
    std::erase_if(overview.fields, [](const FieldRange& field) { return field.name.starts_with("flow."); });
    overview.warnings = model.warnings;
    if (model.flow) note_what_the_flow_lacks(model, overview.warnings);
    for (const std::vector<std::string>* more :
         {&engine.workspace().equations.warnings, &engine.controller().warnings()})
        std::ranges::copy(*more, std::back_inserter(overview.warnings));
    describe_step(engine, overview);
    describe_output(model, scene, engine.communicator(), overview);
    return overview;
}

} // namespace sim
