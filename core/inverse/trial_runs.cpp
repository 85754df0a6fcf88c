#include "core/inverse/trial_runs.hpp"

#include "core/base/threads.hpp"
#include "core/ensemble/wave.hpp"
#include "core/model/schedule.hpp"
#include "core/simulation/overview.hpp"
#include "core/stepping/device_choice.hpp"
#include "core/tools/unwritten_run.hpp"

#include <limits>

namespace sim {

struct TrialRuns::Running {
    std::size_t number;
    std::unique_ptr<Engine> engine;
    ObservationSampler sampler{engine->workspace()};
    BatchedLauncher::Membership membership = join_the_launches(*engine);
    std::atomic<double> share = 0;

    Running(std::size_t of_run, std::unique_ptr<Engine> with) : number(of_run), engine(std::move(with)) {}

    /// It stops wherever a run that writes its result would, but ends with the last observation.
    std::vector<double> sample(const std::atomic<bool>& stops, long long most_steps) {
        const BatchedLauncher::Membership own = std::move(membership);
        const Model& model = engine->model();
        const double last =
            std::min(model.timing.end, std::ranges::max(model.observations, {}, &Observation::time).time);
        const auto go_on = [&](double now) {
            if (engine->steps() > most_steps) throw RunError("error: it needs far more steps than the best run so far");
            share = (now - model.timing.start) / (last - model.timing.start);
            return !stops;
        };
        engine->workspace().device.enter();
        Modelled modelled(model);
        for (OutputSchedule schedule(model);;) {
            if (schedule.observations.take(engine->now())) modelled.take(sampler.sample(engine->now()));
            schedule.records.take(engine->now());
            schedule.probes.take(engine->now());
            if (has_come(last, engine->now()) || !engine->integrator().advance_to(schedule.next(), go_on)) break;
        }
        return modelled.values;
    }
};

TrialRuns::TrialRuns(Options options, std::function<bool(double)> progress)
    : options_(std::move(options)), communicator_(std::exchange(options_.ranks, nullptr)),
      progress_(std::move(progress)) {}

void TrialRuns::step(std::deque<Running>& wave, long long most_steps, std::vector<Outcome>& outcomes) {
    using namespace std::chrono_literals;
    std::vector<std::future<std::vector<double>>> samples;
    for (Running& run : wave)
        samples.push_back(std::async(std::launch::async, [&] { return run.sample(stops_, most_steps); }));
    for (std::size_t n = 0; n < wave.size(); ++n) {
        do {
            double done = 0;
            for (const Running& run : wave) done += run.share;
            try {
                if (progress_ && !progress_(done / static_cast<double>(wave.size()))) stops_ = true;
            } catch (...) { // the futures wait for their threads
                stops_ = true;
                throw;
            }
        } while (samples[n].wait_for(50ms) != std::future_status::ready);
        try {
            outcomes[wave[n].number].modelled = samples[n].get();
        } catch (const RunError& error) {
            outcomes[wave[n].number].failure = error.what();
        }
    }
}

void TrialRuns::run_a_wave(std::span<const std::vector<Setting>> runs, std::deque<std::size_t>& waiting,
                           SharedSteps steps, std::vector<Outcome>& outcomes) {
    const bool leads = steps.taken != nullptr;
    std::optional<Wave> room;
    std::deque<Running> wave;
    for (; !waiting.empty() && (!room || room->has_room()); waiting.pop_front()) {
        try {
            std::unique_ptr<Config> config = config_with(options_, runs[waiting.front()]);
            const int threads = config->settings.threads;
            if (!room)
                room.emplace(communicator_, cpu::thread_count(threads > 0 ? threads : communicator_.cores()),
                             waiting.size());
            std::string why_no_gpu;
            std::unique_ptr<Device> device = open_device(*config, communicator_.apart(), why_no_gpu);
            Engine& engine =
                *wave.emplace_back(waiting.front(), room->add(std::move(config), std::move(device), steps)).engine;
            if (leads) warnings = overview_of(engine, engine.config().scene).warnings;
        } catch (const InputError& error) {
            if (leads) throw;
            outcomes[waiting.front()].failure = error.what();
        }
    }
    long long usual = 0;
    for (const TakenSteps& each : steps.to_follow) usual += each.count;
    step(wave, leads ? std::numeric_limits<long long>::max() : 30 * usual + 1000, outcomes);
}

void TrialRuns::stop_if_asked() const {
    if (communicator_.any(stops_)) throw Stopped();
}

// Each rank finds the steps for itself, and all take the values of the first.
std::vector<double> TrialRuns::lead(const std::vector<Setting>& settings) {
    std::vector<Outcome> outcomes(1);
    std::deque<std::size_t> waiting{0};
    steps_.clear();
    ++count;
    run_a_wave({&settings, 1}, waiting, {.taken = &steps_}, outcomes);
    stop_if_asked();
    if (!outcomes[0].failure.empty()) throw RunError(outcomes[0].failure);
    std::vector<double>& modelled = outcomes[0].modelled;
    if (!communicator_.is_root()) std::ranges::fill(modelled, 0);
    return communicator_.sum(modelled);
}

std::vector<TrialRuns::Outcome> TrialRuns::follow(const std::vector<std::vector<Setting>>& runs) {
    std::vector<Outcome> outcomes(runs.size());
    std::deque<std::size_t> waiting;
    for (auto n = static_cast<std::size_t>(communicator_.rank()); n < runs.size(); n += communicator_.size())
        waiting.push_back(n);
    while (!waiting.empty() && !stops_) run_a_wave(runs, waiting, {.to_follow = steps_}, outcomes);
    stop_if_asked();
    for (auto& [modelled, failure] : outcomes) {
        failure = std::ranges::max(communicator_.all_gather(failure));
        modelled.resize(communicator_.max(modelled.size()));
        if (failure.empty()) modelled = communicator_.sum(modelled);
        ++count;
        failures += failure.empty() ? 0 : 1;
    }
    return outcomes;
}

} // namespace sim
