#include "core/stepping/step_launcher.hpp"

#include "core/runtime/stages.hpp"

#include <algorithm>
#include <numeric>

namespace sim {

int StepLauncher::unit() const {
    return std::lcm(strategy_->steps_in_a_pass(), workspace_.plan.step.is_paired() ? 2 : 1);
}

int StepLauncher::batch(long long steps_left) const {
    const double work = static_cast<double>(cells_in(workspace_.active.boxes())) * workspace_.state.species() /
                        workspace_.communicator.size();
    const double affordable = (workspace_.device.is_gpu() ? 2e10 : 4e7) / work;
    // Runs that share their launches take longer batches, since they queue for the CUDA driver between two batches.
    const double wanted =
        strategy_->shares_launches()
            ? std::min<double>(affordable / workspace_.plan.context.runs_on_device, workspace_.clock.capacity())
            : std::min<double>(affordable, StepClock::most_steps);
    return static_cast<int>(std::min<long long>(steps_left, unit() * std::max(1, static_cast<int>(wanted) / unit())));
}

// Kernels read the time and the step from the clock's rows, so one graph serves every batch of its length.
const StepLauncher::Graph& StepLauncher::graph_for(const StepInterval& interval, int count) {
    constexpr std::size_t most_graphs = 64;
    const std::size_t present = workspace_.state.present_copy();
    const bool tells = !workspace_.equations.kernel_modules().empty();
    const std::tuple key(count, present, tells ? interval.step : 0, tells ? interval.limit.of_explicit_diffusion : 0);
    if (const auto known = graphs_.find(key); known != graphs_.end()) return known->second;
    if (graphs_.size() == most_graphs) graphs_.clear();
    Graph graph{workspace_.device.record([&] { strategy_->advance(workspace_, interval, count); }), false};
    graph.flips = workspace_.state.present_copy() != present;
    if (graph.flips) workspace_.state.flip();
    return graphs_[key] = std::move(graph);
}

void StepLauncher::follow_region() {
    if (region_ == workspace_.active.boxes()) return;
    region_ = workspace_.active.boxes();
    forget_graphs();
    strategy_->fit_to_region(workspace_);
}

void StepLauncher::take_steps(const StepInterval& interval, long long first, int count) {
    follow_region();
    if (first == 0) open_interval(workspace_, interval);
    workspace_.clock.set_steps(interval, first, count);
    if (workspace_.flows.throughflow && workspace_.equations.flow_timing != FlowTiming::each_step)
        workspace_.flows.throughflow->book(step_arguments(workspace_, 0), count);
    if (launch_ != Launch::graph) return strategy_->advance(workspace_, interval, count);
    const Graph& graph = graph_for(interval, count);
    graph.replay();
    if (graph.flips) workspace_.state.flip();
}

void StepLauncher::rehearse(const StepInterval& interval) {
    if (launch_ != Launch::graph) return;
    follow_region();
    const bool opening_flips = workspace_.state.is_textured() && workspace_.plan.step.is_staggered() &&
                               workspace_.equations.reacts_or_has_sources();
    if (opening_flips) workspace_.state.flip();
    graph_for(interval, batch(interval.steps));
    if (opening_flips) workspace_.state.flip();
}

} // namespace sim
