// The cases of `sim modules --test`. They lie on the unit square, or on the unit line for a module of one axis, and
// need no more than open sides and walls.
#include "core/tools/trial.hpp"

#include <fmt/format.h>

#include <cmath>

namespace sim {
namespace {

using Finding = Trial::Finding;

constexpr const char* top_hat = "(abs(x - 0.35) < 0.15) * (abs(y - 0.4) < 0.2)";

bool is_flat(const Module& module) { return module.supports.dimensions > 1; }

/// A module that is stable at any step gets `long_step`, and any other its longest.
std::string grid_and_time(const Module& module, int cells, double duration, double long_step) {
    const std::string axis = fmt::format("{{ range = [0, 1], cells = {} }}", cells);
    return fmt::format("grid.x = {}\n{}\ntime.duration = {}\n{}\n", axis,
                       is_flat(module) ? "grid.y = " + axis : "parameters.y = 0.4", duration,
                       std::isinf(module.stability) ? fmt::format("time.step = {}", long_step) : "time.courant = 1");
}

std::string species(std::string_view initial, std::string_view more = "") {
    return fmt::format("[species.c]\ninitial = '{}'\n{}\n", initial, more);
}

/// The species that the module reads, within the bounds of the one that is tested.
std::string companions(const Module& module, std::string_view more = "") {
    std::string text;
    for (const std::string_view name : module.species)
        if (name != "c") text += fmt::format("[species.'{}']\ninitial = '0.5 + 0.25 * cos(pi * x)'\n{}\n", name, more);
    return text;
}

/// An island, where the module can have one.
std::string land(const Module& module) {
    return !module.is_kernel_module() || module.supports.land ? "grid.mask = '(x - 0.7)^2 + (y - 0.4)^2 > 0.01'\n" : "";
}

/// From a formula's values on the same grid.
double error_from(const Trial& trial, const std::string& setting, const std::string& initial,
                  const std::string& exact) {
    Simulation answer = trial.start(setting + exact);
    return relative_difference(trial.run(setting + initial).last, answer.read("c"));
}

/// Returns the means of the blocks of two cells along each axis, for the first species.
std::vector<double> coarsened(const std::vector<double>& fine, std::size_t cells, bool flat) {
    std::vector<double> coarse(flat ? cells * cells : cells);
    for (std::size_t n = 0; n < coarse.size() * (flat ? 4 : 2); ++n)
        coarse[n / (2 * cells) / 2 * cells + n % (2 * cells) / 2] += fine[n] / (flat ? 4 : 2);
    return coarse;
}

/// A module that solves another equation than the linear one has no known answer, so its grids are compared with one
/// another. `config` has a number of cells along each axis and a smooth start of a height. Returns false if it is
/// linear.
bool checks_order_if_nonlinear(const Trial& trial, const std::function<std::string(int, double)>& config) {
    constexpr int cells = 32;
    std::vector<double> doubled = trial.run(config(cells, 0.5)).last;
    for (double& value : doubled) value *= 2;
    if (trial.module.species.empty() && relative_difference(doubled, trial.run(config(cells, 1)).last) < 5e-3)
        return false;
    trial.check_order(
        "cells",
        [&](int fineness) {
            const int own = cells * fineness;
            return relative_difference(
                trial.run(config(own, 1)).last,
                coarsened(trial.run(config(2 * own, 1)).last, static_cast<std::size_t>(own), is_flat(trial.module)));
        },
        "; the module is not linear, so each grid is compared with a finer one");
    return true;
}

} // namespace

void test_advection(const Trial& trial) {
    const Module& module = trial.module;
    const auto setting = [&](int cells, const std::string& flow) {
        return grid_and_time(module, cells, 1, 2.5 / cells) + "advection." + flow + "\n";
    };
    const std::string straight = is_flat(module) ? "velocity = [0.3, 0.2]" : "velocity = [0.3]";
    const std::string swirl =
        setting(64, is_flat(module) ? "streamfunction = '(sin(pi * x) * sin(pi * y))^2 / pi'" : straight);
    const std::string patch = species(top_hat) + companions(module);

    trial.check_radius();
    trial.check_conservation(swirl + land(module) + patch);
    const bool is_nonlinear = checks_order_if_nonlinear(trial, [&](int cells, double height) {
        return setting(cells, straight) +
               species(fmt::format("{} * exp(-30 * ((x - 0.4)^2 + (y - 0.4)^2)) / 2", height)) + companions(module);
    });
    trial.check("uniform field", [&]() -> Finding {
        if (!module.species.empty()) return {Trial::Verdict::skipped, "the module reads other species"};
        const Trial::Outcome outcome =
            trial.run((is_nonlinear ? setting(64, straight) : swirl) + species("1", "background = 1"));
        const double change = relative_difference(outcome.last, outcome.first);
        if (change > trial.round_off && module.is_kernel_module() && change < 0.01)
            return {Trial::Verdict::noted, fmt::format("it changes by {:.1e} in a swirl", change)};
        return {Trial::passed_if(change <= trial.round_off),
                fmt::format("it changes by {:.1e}{}", change, is_nonlinear ? "" : " in a swirl")};
    });
    trial.check_bounds((is_nonlinear ? setting(64, straight) : swirl) + patch, 0, 1);
    const auto hill = [&](double time) {
        return species(fmt::format("exp(-200 * ((x - {})^2 + (y - {})^2))", 0.35 + 0.3 * time,
                                   is_flat(module) ? 0.4 + 0.2 * time : 0.4));
    };
    if (!is_nonlinear)
        trial.check_order("cells", [&](int fineness) {
            return error_from(trial, setting(256 * fineness, straight), hill(0), hill(1));
        });
    trial.check_agreement(swirl + land(module) + patch);
}

void test_diffusion(const Trial& trial) {
    constexpr double duration = 0.01;
    const Module& module = trial.module;
    const auto setting = [&](int cells) {
        return grid_and_time(module, cells, duration, 1.0 / (cells * cells)) + "boundary.all = 'wall'\n";
    };
    const std::string spreading = species(top_hat, "diffusivity = 1") + companions(module, "diffusivity = 1");

    trial.check_radius();
    trial.check_conservation(setting(64) + land(module) + spreading);
    trial.check_bounds(setting(64) + spreading, 0, 1);
    const auto wave = [&](double time) {
        return species(
            fmt::format("cos(pi * x) * cos(2 * pi * y) * exp(-{} * pi^2 * {})", is_flat(module) ? 5 : 1, time),
            "diffusivity = 1");
    };
    const bool is_nonlinear = checks_order_if_nonlinear(trial, [&](int cells, double height) {
        return setting(cells) +
               species(fmt::format("{} * (0.6 + 0.4 * cos(pi * x) * cos(2 * pi * y))", height), "diffusivity = 1") +
               companions(module, "diffusivity = 1");
    });
    if (!is_nonlinear)
        trial.check_order(
            "cells", [&](int fineness) { return error_from(trial, setting(32 * fineness), wave(0), wave(duration)); });
    trial.check_agreement(setting(64) + land(module) + spreading);
}

// Kinetics have no known answer, so the integrators are held against one another, over the time in which the quickest
// species changes by its own size.
void test_reaction(const Trial& trial) {
    const auto boxes = [&](std::string_view initial) {
        std::string text = "grid.x = { range = [0, 1], cells = 64 }\n";
        for (const char* name : trial.module.species)
            text += fmt::format("species.'{}'.initial = '{}'\n", name, initial);
        if (trial.module.species.empty())
            text += fmt::format(
                "species.a = {{ initial = '{0}', rate = '-a * b' }}\nspecies.b = {{ initial = '{0}', rate = 'a * b' }}\n",
                initial);
        return text;
    };
    const std::string mixed = boxes("0.5 + random()");
    const auto stepped = [&](const char* integrator, double duration, int steps) {
        return fmt::format(
            "{}reaction.integrator = '{}'\ntime = {{ duration = {}, step = {}, splitting = 'sequential' }}\n", mixed,
            integrator, duration, duration / steps);
    };
    const Trial::Outcome euler = trial.run(stepped("euler", 1, 1));
    double fastest = 0;
    for (std::size_t n = 0; n < euler.first.size(); ++n)
        fastest = std::max(fastest, std::abs(euler.last[n] / euler.first[n] - 1));
    const double span = fastest > 0 ? 1 / fastest : 1;
    const std::vector<double> exact = trial.run(stepped("rk4", span, 1024)).last;

    trial.check_conservation(stepped("auto", span, 1));
    trial.check_bounds(boxes("max(0, 3 * random() - 1)") + fmt::format("time.duration = {}\n", 4 * span), 0, HUGE_VAL);
    trial.check_order("steps of rk4", [&](int fineness) {
        return relative_difference(trial.run(stepped("rk4", span, 8 * fineness)).last, exact);
    });
    trial.check("Jacobian", [&]() -> Finding {
        const double difference = relative_difference(trial.run(stepped("rosenbrock", span, 1)).last, exact);
        return {Trial::passed_if(difference <= 1e-5), fmt::format("rosenbrock differs from rk4 by {:.1e}", difference)};
    });
    trial.check_agreement(stepped("rk4", span, 16));
}

} // namespace sim
