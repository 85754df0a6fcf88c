#include <sim/simulation.hpp>

#include "core/runtime/overview.hpp"
#include "core/runtime/recorder.hpp"
#include "core/stopwatch.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// Under the flux form, `divergence` is a module's error.
void warn_of_lost_mass(const Model& model, std::span<const Budget> budgets,
                       const std::function<void(const std::string&)>& warn) {
    for (const Budget& budget : budgets) {
        const double share = budget.divergence / (std::abs(budget.initial) + budget.inflow +
                                                  std::max(budget.sources, 0.0) + std::max(budget.reaction, 0.0));
        if (!model.advective && std::abs(share) > 0.01)
            warn(fmt::format("warning: \"{}\" has {} {:.0f}% of {}; a finer grid or another module would keep it",
                             model.advection.module->name, share < 0 ? "lost" : "added", 100 * std::abs(share),
                             budget.species));
    }
}

} // namespace

std::vector<std::filesystem::path> inputs_of(const Options& options) { return read_model(options)->inputs(); }

Simulation::Simulation(const Options& options) {
    const Stopwatch stopwatch;
    std::unique_ptr<Model> model = read_model(options);
    std::string why_no_gpu;
    const Stopwatch opening;
    std::unique_ptr<Device> device = open_device(*model, why_no_gpu);
    device_seconds_ = opening.seconds();
    engine_ = std::make_unique<Engine>(std::move(model), std::move(device));
    overview_ = overview_of(*engine_);
    overview_.why_no_gpu = why_no_gpu;
    checked_target(engine_->model(), true);
    setup_seconds_ = stopwatch.seconds();
}

Simulation::~Simulation() = default;

const Overview& Simulation::overview() const { return overview_; }

Summary Simulation::run(const RunOptions& options) {
    const Timing& timing = engine_->model().timing;
    const Stopwatch starting;
    Recorder recorder(*engine_, options);
    Summary summary{.finished = true, .device_seconds = device_seconds_};
    const auto go_on = [&](double now) {
        const bool wanted = !options.progress || options.progress((now - timing.start) / (timing.end - timing.start));
        return summary.finished = wanted || has_come(timing.end, now);
    };
    try {
        recorder.begin();
        summary.startup_seconds = setup_seconds_ + starting.seconds();
        const Stopwatch stepping;
        while (summary.finished && recorder.next() != infinity) {
            engine_->advance_to(recorder.next(), go_on);
            summary.stepping_seconds = stepping.seconds();
            recorder.write_what_is_due();
        }
        summary.budget = recorder.finish();
        if (options.warn) warn_of_lost_mass(engine_->model(), summary.budget, options.warn);
        summary.closing_seconds = stepping.seconds() - summary.stepping_seconds;
    } catch (const netcdf::Error& error) {
        throw RunError(fmt::format("error: cannot write {} at {}: {}", overview_.output.string(),
                                   timing.describe(engine_->now()), error.what()));
    }
    summary.reached = timing.describe(engine_->now());
    summary.steps = engine_->steps();
    return summary;
}

} // namespace sim
