#include "core/stepping/autotuner.hpp"

#include "core/base/stopwatch.hpp"
#include "core/device/code_cache.hpp"
#include "core/equations/generated_code.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

std::string label_of(const Strategy& strategy, Launch launch) {
    return fmt::format("{} {} {}\n", strategy_names[static_cast<int>(strategy.kind())], strategy.shape(),
                       launch_names[static_cast<int>(launch)]);
}

// `texture` is no candidate, since it would need the state a second time; nor is `sync`, which only adds waits.
void Autotuner::list_candidates(const RunPlan& plan) {
    const RunSettings& settings = plan.settings;
    const bool gpu = device_.is_gpu();
    const bool open = settings.strategy == StrategyChoice::automatic && settings.shape == FusedShape{};
    if (settings.strategy == StrategyChoice::automatic || settings.strategy == StrategyChoice::fused)
        std::ranges::move(gpu ? gpu::fused_strategies(plan) : cpu::fused_strategies(plan),
                          std::back_inserter(strategies_));
    else
        strategies_.push_back(make_kernel_per_stage(settings.strategy));

    // If nothing moves, every strategy runs just the local stage. That may be slow, so it is not timed.
    const bool moves = plan.step.transport_stages() > 0;
    if (!moves) strategies_.resize(1);
    if (open && moves) strategies_.push_back(make_kernel_per_stage(StrategyChoice::global));
    if (open && moves && gpu) strategies_.push_back(make_kernel_per_stage(StrategyChoice::shared));

    launches_ = {settings.launch == Launch::automatic ? Launch::async : settings.launch};
    if (settings.launch == Launch::automatic && gpu && moves && communicator_.is_alone() &&
        !strategies_[0]->shares_launches())
        launches_.push_back(Launch::graph);
    if (!gpu || plan.context.runs_on_device == 1) return;
    // Runs that share a GPU are not timed, since each would choose what is fastest on an idle GPU.
    strategies_.resize(1);
    launches_ = {launches_.back()};
}

std::string Autotuner::key_of(const RunPlan& plan) const {
    const Model& model = plan.model;
    const Domain domain = model.grid.domain();
    const double duration = model.timing.end - model.timing.start;
    // Frequent output cuts passes short, so the key includes the order of magnitude of its interval.
    const double interval =
        std::min(model.output.every.value_or(duration), model.output.probes_every.value_or(duration));
    // The GPU's code for filling arrays stands for the formulas on either device, since the CPU compiles none.
    std::string key =
        fmt::format("{} {} {} {} {} {} {} {} {}", device_.name(), domain.cells.x, domain.cells.y, domain.cells.z,
                    domain.periodic, model.advection.module->name, model.diffusion.module->name, std::ilogb(interval),
                    fill_code(plan.equations).text + local_code(plan.equations, device_.is_gpu(), false).text);
    if (!communicator_.is_alone()) key += fmt::format("on {} ranks", communicator_.size());
    for (const std::shared_ptr<Strategy>& strategy : strategies_) {
        for (const Launch launch : launches_) key += label_of(*strategy, launch);
        for (const Code& code : strategy->code()) key += code.text;
    }
    return key;
}

Autotuner::Autotuner(const RunPlan& plan, Device& device, const std::string& earlier)
    : device_(device), communicator_(plan.context.communicator) {
    list_candidates(plan);
    key_ = key_of(plan);
    for (const std::string& remembered : {earlier, communicator_.broadcast(recall(key_))})
        for (const std::shared_ptr<Strategy>& strategy : std::vector(strategies_))
            for (const Launch launch : std::vector(launches_))
                if (label_of(*strategy, launch) == remembered) {
                    strategies_ = {strategy};
                    launches_ = {launch};
                    recalled_ = true;
                }

    if (plan.context.only_checks && strategies_.size() * launches_.size() > 1) {
        strategies_ = {strategies_.back()}; // `global` or `shared`, which need no compiling
        launches_.resize(1);
        left_open_ = true;
    }
    for (const std::shared_ptr<Strategy>& strategy : strategies_)
        for (const Code& code : strategy->code())
            if (!programs_.contains(code.text))
                programs_[code.text] = std::async(std::launch::async, [&device, code] { return device.compile(code); });
}

int Autotuner::most_steps_in_a_pass() const {
    return std::ranges::max(strategies_, {}, &Strategy::steps_in_a_pass)->steps_in_a_pass();
}

// A trial grows until it is long enough to time, and ends early if the candidate is clearly slower than `to_beat`.
double Autotuner::seconds_per_step(StepLauncher& launcher, const StepInterval& interval, double to_beat) {
    constexpr double long_enough = 2e-3, too_long_to_repeat = 0.05;
    const int first = interval.steps > 4LL * launcher.unit() ? 2 : 0; // skip the work that opens an interval
    const int most = launcher.batch(first == 0 ? interval.steps
                                               : interval.steps - first - (interval.steps - first) % launcher.unit());
    const auto time = [&](int count, int trials = 1) {
        return communicator_.max(least_seconds(trials, [&] {
            launcher.take_steps(interval, first, count);
            device_.fence()();
        }));
    };
    took_steps_ = true;
    int count = std::min(most, launcher.unit());
    double seconds = time(count);
    if (seconds > too_long_to_repeat) return seconds / count;
    seconds = time(count); // the first launch has also loaded the kernels
    if (seconds > long_enough / 4 && seconds / count > 2 * to_beat) return seconds / count;
    count = std::min(most, count * static_cast<int>(std::min(std::ceil(long_enough / seconds), 1e3)));
    return time(count, 4) / count;
}

std::unique_ptr<StepLauncher> Autotuner::choose(Workspace& workspace, const StepInterval& interval) {
    // A small active region would not show which is quickest once the plume has grown.
    if (!workspace.active.is_whole()) {
        strategies_.resize(1);
        launches_.resize(1);
    }
    for (const std::shared_ptr<Strategy>& strategy : strategies_) {
        Strategy::Programs programs;
        for (const Code& code : strategy->code()) programs.push_back(programs_.at(code.text).get());
        strategy->start(workspace, programs);
    }
    if (strategies_.size() * launches_.size() == 1)
        return std::make_unique<StepLauncher>(workspace, strategies_[0], launches_[0]);

    // A later candidate must win clearly, so that noise does not decide.
    constexpr double clear_win = 0.98;
    double best = infinity;
    std::pair chosen(strategies_[0], launches_[0]);
    for (const std::shared_ptr<Strategy>& strategy : strategies_)
        for (const Launch launch : launches_) {
            StepLauncher launcher(workspace, strategy, launch);
            const double seconds = seconds_per_step(launcher, interval, best);
            if (seconds < clear_win * best) {
                best = seconds;
                chosen = {strategy, launch};
            }
            if (seconds * launcher.unit() > 1e-3) break; // no launch mode matters to passes this long
        }
    if (communicator_.is_root()) remember(key_, label_of(*chosen.first, chosen.second));
    return std::make_unique<StepLauncher>(workspace, chosen.first, chosen.second);
}

} // namespace sim
