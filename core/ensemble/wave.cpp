#include "core/ensemble/wave.hpp"

namespace sim {

// One run with `cells_that_fill_it` cells keeps an H100 busy by itself.
int Wave::width_for(const Device& device, const Model& model) const {
    constexpr Index most_on_a_gpu = 64, cells_that_fill_it = Index{1} << 23U;
    if (at_once_ > 0) return at_once_;
    if (!device.is_gpu()) return cores_;
    return static_cast<int>(
        std::clamp<Index>(cells_that_fill_it / model.grid.domain().box().count(), 1, most_on_a_gpu));
}

std::unique_ptr<Engine> Wave::add(std::unique_ptr<Config> config, std::unique_ptr<Device> device, SharedSteps steps) {
    constexpr int most_that_launch_alone = 16; // more would only queue
    if (count_ == 0) {
        width_ = static_cast<int>(std::min<std::size_t>(width_for(*device, config->model), waiting_));
        room_ = device->available_memory() / communicator_.size_on_machine(); // ranks may share a GPU too
        // With at least two groups, one can use the GPU while the host prepares the launches of another.
        launchers_ = std::deque<BatchedLauncher>(
            std::max(2, (width_ + BatchedLauncher::most_members - 1) / BatchedLauncher::most_members));
    }
    if (!device->is_gpu()) device = open_cpu(config->settings.threads = std::max(1, cores_ / width_));
    const RunContext context{.communicator = communicator_.apart(),
                             .runs_on_device = width_,
                             .launcher = width_ > 1 ? &launchers_[count_ % launchers_.size()] : nullptr,
                             .steps = steps};
    auto engine = std::make_unique<Engine>(std::move(config), context, std::move(device));
    ++count_;
    last_bytes_ = engine->memory_bytes();
    room_ -= std::min(room_, last_bytes_);
    if (at_once_ == 0 && engine->workspace().device.is_gpu() &&
        !engine->integrator().launcher().strategy().shares_launches())
        width_ = std::min(width_, most_that_launch_alone);
    return engine;
}

BatchedLauncher::Membership join_the_launches(Engine& engine) {
    if (!engine.integrator().launcher().strategy().shares_launches()) return nullptr;
    return engine.workspace().plan.context.launcher->join();
}

} // namespace sim
