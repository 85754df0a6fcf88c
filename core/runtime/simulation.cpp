#include "core/runtime/overview.hpp"
#include "core/runtime/recorder.hpp"
#include "core/stopwatch.hpp"

#include <fmt/format.h>
#include <sim/simulation.hpp>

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
    checked_target(*model, true);
    if (options.resume) resumption_ = std::make_unique<Resumption>(*model);
    if (const std::optional<double> end = resumption_ ? resumption_->finished_at() : std::nullopt) {
        overview_ = {.output = model->output.file,
                     .inputs = model->inputs(),
                     .resumption = "it is finished, at " + model->timing.describe(*end),
                     .is_done = true};
        resumption_.reset();
        return;
    }
    const Checkpoint* checkpoint = resumption_ ? resumption_->checkpoint() : nullptr;
    std::string why_no_gpu;
    const Stopwatch opening;
    std::unique_ptr<Device> device = open_device(*model, why_no_gpu);
    device_seconds_ = opening.seconds();
    engine_ = std::make_unique<Engine>(std::move(model), std::move(device),
                                       checkpoint != nullptr ? checkpoint->position.choice : "");
    overview_ = overview_of(*engine_);
    overview_.why_no_gpu = why_no_gpu;
    if (checkpoint != nullptr) resumption_->restore(*engine_);
    if (resumption_)
        overview_.resumption = checkpoint != nullptr
                                   ? "from the checkpoint at " + engine_->model().timing.describe(engine_->now())
                                   : "from the start, since there is no checkpoint";
    setup_seconds_ = stopwatch.seconds();
}

Simulation::~Simulation() = default;

const Overview& Simulation::overview() const { return overview_; }

Summary Simulation::run(const RunOptions& options) {
    if (overview_.is_done) return {.finished = true};
    const Timing& timing = engine_->model().timing;
    const Stopwatch starting;
    Recorder recorder(*engine_, options, resumption_.get());
    Summary summary{.device_seconds = device_seconds_};
    bool wanted = true;
    const auto go_on = [&](double now) {
        wanted = wanted && (!options.progress || options.progress((now - timing.start) / (timing.end - timing.start)));
        recorder.attend(!wanted);
        return wanted;
    };
    try {
        recorder.begin();
        summary.startup_seconds = setup_seconds_ + starting.seconds();
        const Stopwatch stepping;
        for (bool arrived = true; arrived && recorder.next() != infinity;) {
            arrived = engine_->advance_to(recorder.next(), go_on);
            summary.stepping_seconds = stepping.seconds();
            if (arrived) recorder.write_what_is_due();
        }
        summary.finished = recorder.next() == infinity;
        summary.budget = recorder.finish(summary.finished);
        if (options.warn) warn_of_lost_mass(engine_->model(), summary.budget, options.warn);
        summary.closing_seconds = stepping.seconds() - summary.stepping_seconds;
    } catch (const DiskError& error) {
        throw RunError(
            fmt::format("error: cannot write {} at {}: {}\n    it keeps the records before that, and --resume goes on",
                        overview_.output.string(), timing.describe(engine_->now()), error.what()));
    }
    if (engine_->model().output.checkpoint_every < infinity) summary.checkpoint = checkpoint_path(overview_.output);
    summary.reached = timing.describe(engine_->now());
    summary.steps = engine_->steps();
    return summary;
}

} // namespace sim
