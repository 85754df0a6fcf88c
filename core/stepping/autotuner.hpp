// Implements `auto`: it times the strategies and launch modes that the config leaves open, on the run's own first
// steps, and remembers the fastest for the next run of the same kind.
#pragma once

#include "core/stepping/step_launcher.hpp"

#include <future>

namespace sim {

/// The text by which a choice is remembered.
std::string label_of(const Strategy& strategy, Launch launch);

class Autotuner {
public:
    /// Starts to compile what the candidates need. If the label `earlier` names a candidate, that one is taken without
    /// timing.
    Autotuner(const RunPlan& plan, Device& device, const std::string& earlier);

    /// Returns the largest number among the candidates.
    int most_steps_in_a_pass() const;
    std::unique_ptr<StepLauncher> choose(Workspace& workspace, const StepInterval& interval);
    /// Whether `choose` has taken steps, and so changed the state and the budget sums.
    bool took_steps() const { return took_steps_; }
    /// Says how the choice was made. It is empty if there was nothing to choose.
    std::string_view basis() const {
        if (left_open_) return "a run may choose another";
        return took_steps_ ? "timed" : (recalled_ ? "remembered" : "");
    }

private:
    void list_candidates(const RunPlan& plan);
    std::string key_of(const RunPlan& plan) const;
    double seconds_per_step(StepLauncher& launcher, const StepInterval& interval, double to_beat);

    Device& device_;
    const Communicator& communicator_;
    std::vector<std::shared_ptr<Strategy>> strategies_;
    std::vector<Launch> launches_;
    std::string key_;
    std::map<std::string, std::shared_future<std::shared_ptr<Program>>> programs_; ///< by their source text
    bool took_steps_ = false, recalled_ = false, left_open_ = false;
};

} // namespace sim
