// Carries samples back in time along the steps of a forward run.
#pragma once

#include "core/inverse/backward_step.hpp"
#include "core/inverse/forward_path.hpp"
#include "core/output/probe_weights.hpp"

namespace sim {

/// One term of a receptor, which is a weighted sum of concentrations.
struct Sample {
    std::size_t receptor;
    int species;
    Location at;
    double time, weight = 1; ///< the forward run has stopped at that time
};

class BackwardRun {
public:
    /// The config is a fresh copy of that of the path. Throws InputError.
    BackwardRun(std::unique_ptr<Config> config, const ForwardPath& path, std::vector<Sample> samples,
                const std::set<int>& released);

    Engine& engine() { return *engine_; }

    /// They get the time that the run has gone back to.
    struct Visits {
        std::function<void(double)> at_a_stop;     ///< at both ends of each leg
        std::function<void(double)> between_steps; ///< the reactions may be half a step off there
        GoesOn progress;
    };
    /// Goes from the end of the path to its start. It cuts automatic steps that exceed `longest_step`. Throws RunError
    /// and Stopped.
    void run(const Visits& visits, double longest_step = infinity);
    long long steps() const { return steps_; }

    /// What a release of a species in each cell adds to a receptor, once multiplied by `per_volume`.
    struct Footprint {
        Store sudden; ///< for one unit at the present time
        Store steady; ///< for one unit a second from now on
    };
    /// Returns nothing before the run has come to the receptor's last sample. It holds until the next step.
    std::optional<Footprint> footprint(std::size_t receptor, int species);
    double per_volume() const { return 1 / engine_->model().metrics->reference_volume(); }

private:
    void refuse_if_too_large() const;
    void return_to(std::size_t leg, double time);
    void arrive(double time);
    void narrow_the_region();
    void undo_leg(const ForwardPath::Leg& leg);
    /// Makes the flows ready for an interval, and returns the step that must take the place of its own, if any.
    std::optional<double> prepare(const StepInterval& interval, const ForwardPath::Leg& leg);
    void undo_steps(const StepInterval& interval, long long first, long long end);
    void undo_steps_with_a_depth(const StepInterval& interval, long long first, long long end, std::size_t first_slot);
    void undo_step(const StepInterval& interval, long long step);

    const ForwardPath& path_;
    std::vector<Sample> samples_; ///< those that are still to come, with the latest last
    Adjoint adjoint_;
    std::unique_ptr<Engine> engine_;
    Workspace& workspace_;
    ProbeWeights weights_;
    BackwardStep step_;
    std::map<std::size_t, std::size_t> sheets_;  ///< by receptor
    std::deque<std::vector<OwnedStore>> depths_; ///< at the starts of some steps
    const Visits* visits_ = nullptr;
    double last_sample_ = 0, longest_checked_step_ = 0, longest_step_ = infinity;
    long long steps_ = 0;
};

} // namespace sim
