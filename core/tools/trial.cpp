#include "core/tools/trial.hpp"

#include "core/base/text.hpp"
#include "core/config/read_config.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sim {

double relative_difference(const std::vector<double>& values, const std::vector<double>& reference) {
    double difference = 0, size = 0;
    for (std::size_t n = 0; n < reference.size(); ++n) {
        if (std::isnan(reference[n])) continue;
        difference += std::abs(values[n] - reference[n]);
        size += std::abs(reference[n]);
    }
    return difference == 0 ? 0 : difference / size;
}

Trial::Trial(const ModuleEntry& candidate, Options options, std::function<void(const ModuleCheck&)> report)
    : module(*candidate.module), round_off(module.supports.double_precision ? 1e-12 : 1e-5),
      options_(std::move(options)), report_(std::move(report)) {
    // Nothing here is large enough to repay the search for a quick strategy.
    options_.settings.insert(options_.settings.begin(),
                             {{fmt::format("{}.module", kind_name(module.kind)), module.name, true},
                              {"run.strategy", "global"},
                              {"run.precision", module.supports.double_precision ? "double" : "single"}});
}

Simulation Trial::start(const std::string& config, const std::vector<Setting>& settings) const {
    Options options = options_;
    options.text = config;
    std::ranges::copy(settings, std::back_inserter(options.settings));
    return Simulation(options);
}

Trial::Outcome Trial::run(const std::string& config, const std::vector<Setting>& settings) const {
    Simulation simulation = start(config, settings);
    const auto state = [&] {
        std::vector<double> all;
        for (const std::string& name : simulation.species())
            std::ranges::copy(simulation.read(name), std::back_inserter(all));
        return all;
    };
    std::vector<double> first = state();
    simulation.advance_to(simulation.end_time());
    return {std::move(first), state(), simulation.budget()};
}

void Trial::check(const char* name, const std::function<Finding()>& work) const {
    Finding finding;
    try {
        finding = work();
    } catch (const RunError& error) {
        finding = {Verdict::failed, error.what()};
    }
    report_({fmt::format("{} {}", kind_name(module.kind), module.name), name, finding.first, finding.second});
}

void Trial::check_radius() const {
    if (module.is_kernel_module()) return;
    check("radius", [&]() -> Finding {
        std::array<double, max_keys> keys{};
        std::ranges::transform(module.keys, keys.begin(), &Key::fallback);
        double scattered = 0;
        const auto any = [&] { return scattered = std::fmod(scattered * 997 + std::numbers::phi, 1); };
        for (int sample = 0; sample < 1000; ++sample) {
            Stencil<double> c{};
            std::ranges::generate(c.values, any);
            const double number = any(), result = module.at_face(c, number, keys.data());
            for (int offset = 1 - max_radius; offset <= max_radius; ++offset) {
                if (offset > -module.radius && offset <= module.radius) continue;
                c[offset] = any();
                if (std::abs(module.at_face(c, number, keys.data()) - result) > 0)
                    return {Verdict::failed,
                            fmt::format("it reads c[{}], past its radius of {}", offset, module.radius)};
            }
        }
        return {Verdict::passed, fmt::format("it keeps to c[{}] to c[{}]", 1 - module.radius, module.radius)};
    });
}

void Trial::check_conservation(const std::string& config) const {
    check("conservation", [&]() -> Finding {
        double mass = 0, residual = 0, admitted = 0, made = 0;
        for (const Budget& budget : run(config).budgets) {
            mass += budget.initial;
            residual += std::abs(budget.residual());
            admitted += budget.divergence;
            made += budget.reaction;
        }
        std::string text = fmt::format("the budget closes to {:.1e} of the mass", residual / mass);
        if (!(residual <= round_off * mass)) return {Verdict::failed, text};
        if (std::abs(admitted) > round_off * mass)
            return {Verdict::noted,
                    fmt::format("{}, with an error of {:.1e} that the module books", text, admitted / mass)};
        if (module.kind == ModuleKind::reaction)
            text += std::abs(made) <= round_off * mass
                        ? ", and the sum of the species is kept"
                        : fmt::format(", and the sum of the species changes by {:.2g}%", 100 * made / mass);
        return {Verdict::passed, text};
    });
}

void Trial::check_bounds(const std::string& config, double least, double most) const {
    check("bounds", [&]() -> Finding {
        Simulation simulation = start(config);
        double low = least, high = least;
        constexpr int looks = 4;
        for (int look = 1; look <= looks; ++look) {
            simulation.advance_to(simulation.end_time() * look / looks);
            for (const std::string& name : simulation.species())
                for (const double value : simulation.read(name)) {
                    if (!std::isfinite(value)) return {Verdict::failed, "a value is not finite"};
                    low = std::min(low, value);
                    high = std::max(high, value);
                }
        }
        const std::string text = fmt::format("values stay between {:.6g} and {:.6g}", low, high);
        if (low >= least - round_off && high <= most + round_off) return {Verdict::passed, text};
        if (module.keeps_bounds) return {Verdict::failed, text + ", though the module declares keeps_bounds"};
        if (std::max(least - low, high - most) > most - least)
            return {Verdict::failed, text + "; it is unstable at the step that its `stability` allows"};
        return {Verdict::noted, text + "; the module does not declare keeps_bounds"};
    });
}

void Trial::check_order(const char* of_what, const std::function<double(int)>& error, const char* remark) const {
    constexpr double least_order = 0.7; // what first order shows before the limit
    check("order", [&]() -> Finding {
        const double coarse = error(1), fine = error(2), order = std::log2(coarse / fine);
        if (fine <= round_off) return {Verdict::passed, "exact to round-off"};
        return {passed_if(order >= least_order),
                fmt::format("{:.2f}: the error goes from {:.2e} to {:.2e} with {} of half the size{}", order, coarse,
                            fine, of_what, remark)};
    });
}

void Trial::check_agreement(const std::string& config) const {
    const Outcome plain = run(config);
    const bool on_gpu = start(config).overview().device == "gpu";
    check("strategies", [&]() -> Finding {
        const auto others = on_gpu ? std::vector{"texture", "shared", "fused"} : std::vector{"fused"};
        for (const char* other : others)
            if (const double difference = relative_difference(run(config, {{"run.strategy", other}}).last, plain.last);
                difference != 0)
                return {Verdict::failed, fmt::format("{} differs from global by {:.1e}", other, difference)};
        return {Verdict::passed, fmt::format("the same bits under global, {}", fmt::join(others, ", "))};
    });
    const auto beside = [&](const Setting& setting, double tolerance) -> Finding {
        const double difference = relative_difference(run(config, {setting}).last, plain.last);
        return {passed_if(difference <= tolerance), fmt::format("they differ by {:.1e}", difference)};
    };
    check("CPU and GPU", [&]() -> Finding {
        if (!runs_on_cpu()) return {Verdict::skipped, "the module is for a GPU alone"};
        if (on_gpu) return beside({"run.device", "cpu"}, 100 * round_off);
        const std::string why = start(config).overview().why_no_gpu;
        return {Verdict::skipped, why.empty() ? "run.device is \"cpu\"" : why};
    });
    check("precisions", [&]() -> Finding {
        if (!module.supports.single_precision || !module.supports.double_precision)
            return {Verdict::skipped, "the module has one"};
        return beside({"run.precision", "single"}, 1e-4);
    });
}

void test_module(const std::string& name, const Options& options,
                 const std::function<void(const ModuleCheck&)>& report) {
    const ModuleCatalogue catalogue = catalogue_for(options);
    Options own{.config = "the test", .plugins = catalogue.plugins()};
    std::ranges::copy_if(options.settings, std::back_inserter(own.settings),
                         [](const Setting& setting) { return setting.key != "run.plugins"; });
    std::vector<std::string> names;
    bool found = false;
    for (const ModuleKind kind : module_kinds)
        for (const ModuleEntry& candidate : catalogue.of(kind)) {
            names.emplace_back(candidate.module->name);
            if (lower_case(names.back()) != lower_case(name)) continue;
            found = true;
            const Trial trial(candidate, own, report);
            try {
                (kind == ModuleKind::advection
                     ? test_advection
                     : (kind == ModuleKind::diffusion ? test_diffusion : test_reaction))(trial);
            } catch (const InputError&) {
                throw;
            } catch (
                const std::runtime_error& error) { // code that does not compile, or a run that several checks share
                trial.check("a plain run", [&]() -> Trial::Finding { return {Trial::Verdict::failed, error.what()}; });
            }
        }
    if (!found)
        throw InputError(with_hint(fmt::format("error: unknown module '{}'", name), suggest_or_list(name, names)));
}

} // namespace sim
