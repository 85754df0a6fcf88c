// Runs a config with several sets of values side by side, and samples each run at the observations.
#pragma once

#include "core/inverse/stopped.hpp"
#include "core/output/comparison.hpp"
#include "core/stepping/engine.hpp"

namespace sim {

class TrialRuns {
public:
    struct Outcome {
        std::vector<double> modelled; ///< by observation; empty if the run has failed
        std::string failure;
    };

    TrialRuns(Options options, std::function<bool(double)> progress);

    const Communicator& communicator() const { return communicator_; }

    /// Takes a run that chooses its own steps. The later ones take those too, as far as they are stable. Throws
    /// InputError and RunError.
    std::vector<double> lead(const std::vector<Setting>& settings);
    /// The ranks share the runs out, and all get every outcome.
    std::vector<Outcome> follow(const std::vector<std::vector<Setting>>& runs);

    int count = 0, failures = 0;
    std::vector<std::string> warnings; ///< of the last run that led

private:
    struct Running;

    /// Takes the first of the `waiting` runs, as many as the device holds.
    void run_a_wave(std::span<const std::vector<Setting>> runs, std::deque<std::size_t>& waiting, SharedSteps steps,
                    std::vector<Outcome>& outcomes);
    void step(std::deque<Running>& wave, long long most_steps, std::vector<Outcome>& outcomes);
    void stop_if_asked() const;

    Options options_;
    Communicator communicator_;
    std::function<bool(double)> progress_;
    std::vector<TakenSteps> steps_;
    std::atomic<bool> stops_ = false;
};

} // namespace sim
