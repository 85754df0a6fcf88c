#include <sim/simulation.hpp>

#include "core/runtime/overview.hpp"
#include "core/runtime/recorder.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace

Simulation::Simulation(const Options& options) {
    const Stopwatch stopwatch;
    std::unique_ptr<Model> model = read_model(options);
    std::string why_no_gpu;
    std::unique_ptr<Device> device = open_device(*model, why_no_gpu);
    engine_ = std::make_unique<Engine>(std::move(model), std::move(device));
    overview_ = overview_of(*engine_);
    overview_.why_no_gpu = why_no_gpu;
    setup_seconds_ = stopwatch.seconds();
}

Simulation::~Simulation() = default;

const Overview& Simulation::overview() const { return overview_; }

Summary Simulation::run(const RunOptions& options) {
    const Timing& timing = engine_->model().timing;
    const Stopwatch starting;
    Recorder recorder(*engine_, overview_, options);
    Summary summary{.finished = true};
    const auto go_on = [&](double now) {
        const bool wanted = !options.progress || options.progress((now - timing.start) / (timing.end - timing.start));
        return summary.finished = wanted || has_come(timing.end, now);
    };
    try {
        recorder.write_what_is_due();
        summary.startup_seconds = setup_seconds_ + starting.seconds();
        const Stopwatch stepping;
        while (summary.finished && recorder.next() != infinity) {
            engine_->advance_to(recorder.next(), go_on);
            recorder.write_what_is_due();
        }
        summary.stepping_seconds = stepping.seconds();
        summary.budget = recorder.finish();
    } catch (const netcdf::Error& error) {
        throw RunError(fmt::format("error: cannot write {} at {}: {}", overview_.output.string(),
                                   timing.describe(engine_->now()), error.what()));
    }
    summary.reached = timing.describe(engine_->now());
    summary.steps = engine_->steps();
    return summary;
}

} // namespace sim
