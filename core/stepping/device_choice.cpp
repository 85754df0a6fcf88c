#include "core/stepping/device_choice.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// A choice that works only on a GPU.
struct Need {
    const Origin& origin;
    std::string_view word, hint;
};

std::optional<Need> need_of_a_gpu(const Model& model, const RunSettings& settings) {
    if (settings.strategy == StrategyChoice::texture || settings.strategy == StrategyChoice::shared)
        return Need{settings.strategy_origin, strategy_names[static_cast<int>(settings.strategy)],
                    R"(the CPU has "global" and "fused")"};
    if (settings.launch == Launch::graph)
        return Need{settings.launch_origin, "graph", R"(the CPU has "sync" and "async")"};
    for (const Method* method : {&model.advection, &model.diffusion})
        if (method->module->is_kernel_module() && !method->module->supports.cpu)
            return Need{method->origin, method->module->name, ""};
    return std::nullopt;
}

/// Returns a message if a plug-in module has no code for a GPU, and otherwise an empty string.
std::string built_without_cuda(const Model& model) {
    for (const Method* method : {&model.advection, &model.diffusion})
        if (!method->plugin.empty() && method->module->runtime.launch_kernel == nullptr)
            return fmt::format("{} was built without CUDA", method->plugin.string());
    return {};
}

} // namespace

// A large mechanism in few cells goes to the CPU, since a GPU takes many times as long as a core for one of them.
std::unique_ptr<Device> open_device(const Config& config, const Communicator& communicator, std::string& why_no_gpu) {
    const Model& model = config.model;
    const RunSettings& settings = config.settings;
    const std::optional<Need> need = need_of_a_gpu(model, settings);
    std::string why_not = "run.device is \"cpu\"";
    if (settings.device == DeviceChoice::automatic && !need && model.species.size() > 50 &&
        model.grid.domain().box().count() < 1000)
        why_not = "so many species in so few cells run faster on the CPU";
    else if (settings.device != DeviceChoice::cpu)
        why_not = built_without_cuda(model);
    std::unique_ptr<Device> gpu;
    if (why_not.empty())
        gpu = open_gpu(why_not, communicator.size_on_machine() > 1 ? communicator.rank_on_machine() : -1);
    if (!communicator.any(!gpu)) return gpu;
    if (gpu) why_not = "another rank has none";
    if (settings.device == DeviceChoice::gpu)
        settings.device_origin.reject(fmt::format("is \"gpu\", but no GPU can be used: {}", why_not));
    if (need) need->origin.reject(fmt::format("\"{}\" needs a GPU, and {}", need->word, why_not), need->hint);
    if (settings.device == DeviceChoice::automatic) why_no_gpu = why_not;
    return open_cpu(settings.threads);
}

} // namespace sim
