// The steps of a forward run, along which a backward run returns.
#pragma once

#include "core/stepping/engine.hpp"

#include <cstdio>

namespace sim {

/// It gets the share of the work that is done, and stops the work by returning false.
using GoesOn = std::function<bool(double)>;

/// If the grid causes more of the spreading than this, a user should hear of it.
inline constexpr double notable_share_of_the_grid = 0.2;

class ForwardPath {
public:
    /// An interval of steps, with what else its flow depends on.
    struct Leg {
        StepInterval interval;
        BalancingState water;
        Boxes region; ///< the steps are known to be stable there
    };

    enum class Trip : unsigned char { one_way, there_and_back };

    /// Runs a config up to a time at which it stops anyway. Throws InputError, RunError and Stopped.
    ForwardPath(std::unique_ptr<Config> config, double until, const GoesOn& progress, Trip trip = Trip::there_and_back);

    std::vector<Leg> legs;
    std::vector<double> modelled; ///< by observation
    std::vector<std::string> warnings;
    double forcing_step = infinity;
    double first_release = infinity; ///< before it, the error of the steps may have gone unseen
    bool was_on_a_gpu = false;

    /// Returns the share of a plume's spreading that the grid has caused, after some part of its life in this run.
    double share_of_the_grid(int species, double part = 1) const;
    /// If the depth changes, gives a workspace that at the start of a leg or, for the number of legs, at their end.
    void restore_depth(std::size_t leg, const Workspace& workspace) const;

private:
    /// The depths of a long run need not fit into memory, so they go to a file that has no name.
    void save_depth(const Workspace& workspace);

    std::vector<MixingSums> mixing_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> depths_{nullptr, &std::fclose};
};

/// Makes a model homogeneous, and releases some species at some places at its start. A model with no source of its own
/// then has a plume by which to choose its steps.
void release_at(std::span<const Probe> places, const std::set<int>& species, Model& model);

} // namespace sim
