#include "core/io/netcdf.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/session.hpp"
#include "core/view/live.hpp"

#include <sim/simulation.hpp>

#include <future>

namespace sim {

std::vector<std::filesystem::path> inputs_of(const Options& options) { return read_model(options)->inputs(); }

Simulation::Simulation(const Options& options) : session_(std::make_unique<Session>(options)) {}

Simulation::~Simulation() = default;

const Overview& Simulation::overview() const { return session_->overview(); }

// Windows belong on the program's first thread, so it is the run that moves to another.
Summary Simulation::run(const RunOptions& options) {
    if (overview().is_done) return {.finished = true};
    if (!options.view) return session_->run(options, nullptr);

    Engine& engine = session_->engine();
    checked_target(engine.model(), options.overwrite || !overview().resumption.empty());
    Live live(engine, [&](const graphics::Look& look) { return session_->save_config(look); });
    const std::unique_ptr<graphics::Window> window =
        graphics_module(live.scene().look.module).open_window(live.scene(), engine.workspace().device.is_gpu());
    using Guard = std::unique_ptr<Live, void (*)(Live*)>;
    std::future<Summary> running = std::async(std::launch::async, [&] {
        const Guard ender(&live, [](Live* self) { self->end(); });
        netcdf::prepare_thread();
        return session_->run(options, &live);
    });
    Guard closer(&live, [](Live* self) { self->close(); });
    const std::size_t pictures = window->show(live);
    closer.reset();
    Summary summary = running.get();
    summary.pictures += pictures;
    summary.used_interop = summary.used_interop || live.uses_interop();
    return summary;
}

} // namespace sim
