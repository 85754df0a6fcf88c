// Sets up runs that step side by side on one device, each on a thread of its own.
#pragma once

#include "core/stepping/engine.hpp"
#include "core/strategies/batched_launcher.hpp"

#include <deque>

namespace sim {

/// It must outlive the engines that it makes.
class Wave {
public:
    /// At most `waiting` runs will join it, and at most `at_once` unless that is 0. They share the `cores` of a CPU.
    Wave(const Communicator& communicator, int cores, std::size_t waiting, int at_once = 0)
        : communicator_(communicator), cores_(cores), waiting_(waiting), at_once_(at_once) {}

    bool has_room() const { return count_ == 0 || (count_ < width_ && room_ >= 2 * last_bytes_); }

    /// `device` is the one that the config asks for, and `steps` says how the run is to take its steps. Throws
    /// InputError.
    std::unique_ptr<Engine> add(std::unique_ptr<Config> config, std::unique_ptr<Device> device, SharedSteps steps = {});

private:
    int width_for(const Device& device, const Model& model) const;

    const Communicator& communicator_;
    int cores_;
    std::size_t waiting_;
    int at_once_, width_ = 0, count_ = 0;
    std::size_t room_ = 0, last_bytes_ = 0; ///< of the device's memory
    std::deque<BatchedLauncher> launchers_;
};

/// Makes a run one of those that share their launches, if its strategy does so.
BatchedLauncher::Membership join_the_launches(Engine& engine);

} // namespace sim
