#include "core/base/floating_point.hpp"
#include "core/config/read_config.hpp"
#include "core/config/readers.hpp"
#include "core/model/registry.hpp"
#include "core/simulation/coupling.hpp"
#include "core/stepping/interventions.hpp"
#include "core/view/live.hpp"

#include <fmt/format.h>
#include <sim/simulation.hpp>

#include <future>

namespace sim {

std::vector<std::filesystem::path> inputs_of(const Options& options) { return read_config(options)->model.inputs(); }

Simulation::Simulation(const Options& options) {
    const DefaultFloatingPoint plain;
    session_ = std::make_unique<Session>(options);
}

Simulation Simulation::from_file(const std::filesystem::path& config, std::vector<Setting> settings) {
    return Simulation({.config = config, .settings = std::move(settings)});
}

Simulation Simulation::from_text(std::string toml, std::vector<Setting> settings) {
    return Simulation({.config = unnamed_config, .settings = std::move(settings), .text = std::move(toml)});
}

Simulation::Simulation(Simulation&& other) noexcept = default;

Simulation& Simulation::operator=(Simulation&& other) noexcept {
    session_.swap(other.session_);
    coupling_.swap(other.coupling_);
    return *this;
}

Simulation::~Simulation() = default;

const Overview& Simulation::overview() const { return session_->overview(); }

void Simulation::check_output() const {
    if (!overview().is_done) checked_target(session_->engine().model(), session_->engine().communicator(), true);
}

// A window must be on the program's main thread, so the run moves to another thread.
Summary Simulation::run(const RunOptions& options) {
    const DefaultFloatingPoint plain;

    if (overview().is_done) return {.finished = true};
    if (overview().parts.size() > 1) {
        if (options.view || !options.frames.empty())
            throw InputError(
                "error: a run on several ranks has no window and draws no frames\n    sim view and sim render show its result, also while it runs");
        return session_->run(options, nullptr);
    }
    if (!coupling().is_fresh())
        throw InputError("error: run() needs a simulation that has taken no step and has no output open");
    session_->refuse_unfed_fields();
    if (options.view && std::ranges::any_of(coupling().model().fields, &Field::host))
        throw InputError("error: the window cannot show a run with a host's fields");
    coupling_.reset(); // steering may replace the engine
    take_up_fields(session_->engine(), true);
    if (!options.view) return session_->run(options, nullptr);

    Engine& engine = session_->engine();
    checked_target(engine.model(), engine.communicator(), options.overwrite || !overview().resumption.empty());
    Live live(session_->diagnostics(), [&](const graphics::Look& look) { return session_->save_config(look); });
    const std::unique_ptr<graphics::Window> window =
        graphics_module(live.scene().look.module).open_window(live.scene(), engine.workspace().device.is_gpu());
    using Guard = std::unique_ptr<Live, void (*)(Live*)>;
    std::future<Summary> running = std::async(std::launch::async, [&] {
        const Guard ender(&live, [](Live* self) { self->end(); });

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

Coupling& Simulation::coupling() const {
    if (overview().is_done)
        throw InputError(fmt::format("error: there is nothing to resume in {}: {}", overview().output.string(),
                                     overview().resumption));
    if (overview().parts.size() > 1) throw InputError("error: a simulation on several ranks can only run() as a whole");
    if (!coupling_) coupling_ = std::make_unique<Coupling>(*session_);
    return *coupling_;
}

std::vector<std::string> Simulation::species() const { return coupling().model().species_names(); }

std::vector<std::string> Simulation::host_fields() const {
    std::vector<std::string> names;
    for (const Field& field : coupling().model().fields)
        if (field.host) names.push_back(field.name);
    return names;
}

std::string Simulation::units(const std::string& name) const {
    const Model& model = coupling().model();
    const auto species = std::ranges::find(model.species, name, &Species::name);
    return species != model.species.end() ? species->units : model.fields[host_field_named(name, model)].request.units;
}

std::vector<std::string> Simulation::axes() const {
    std::vector<std::string> names;
    for (const Axis& axis : coupling().model().grid.axes) names.push_back(axis.name());
    return names;
}

Shape Simulation::shape() const { return shape_of(coupling().model().grid.domain().box()); }

Shape Simulation::shape(const std::string& name) const {
    const Model& model = coupling().model();
    if (std::ranges::count(model.species, name, &Species::name) > 0) return shape();
    return shape_of(model.fields[host_field_named(name, model)].box_of_host(model.grid.domain()));
}

std::vector<double> Simulation::edges(int axis) const {
    const std::vector<Axis>& axes = coupling().model().grid.axes;
    if (axis < 0 || axis >= std::ssize(axes))
        throw InputError(fmt::format("error: the grid has no axis {}; its own go from 0 to {}", axis, axes.size() - 1));
    return axes[static_cast<std::size_t>(axis)].edges();
}

double Simulation::time() const { return coupling().engine().now(); }

double Simulation::start_time() const { return coupling().model().timing.start; }

double Simulation::end_time() const { return coupling().model().timing.end; }

void Simulation::advance_to(double time) {
    advance_to(time, [] { return true; });
}

bool Simulation::advance_to(double time, const std::function<bool()>& go_on) {
    const DefaultFloatingPoint plain;
    return coupling().advance_to(time, go_on);
}

void Simulation::read(const std::string& species, View into) {
    const DefaultFloatingPoint plain;
    coupling().read(species, into);
}

std::vector<double> Simulation::read(const std::string& species) {
    std::vector<double> values(shape().count());
    read(species, values);
    return values;
}

void Simulation::write(const std::string& species, ConstView values) {
    const DefaultFloatingPoint plain;
    coupling().write(species, values);
}

void Simulation::feed(const std::string& field, ConstView values) {
    const DefaultFloatingPoint plain;
    coupling().feed(field, values);
}

double Simulation::parameter(const std::string& name) const {
    const Parameter& parameter = coupling().parameter_named(name);
    return coupling().model().graph.input_value(parameter.input) / parameter.scale;
}

void Simulation::set_parameter(const std::string& name, double value) {
    const DefaultFloatingPoint plain;
    coupling().set_parameter(name, value);
}

std::vector<Budget> Simulation::budget() {
    const DefaultFloatingPoint plain;
    return coupling().engine().budget().budgets();
}

Budget Simulation::budget(const std::string& species) {
    const int number = coupling().species_named(species);
    return budget()[static_cast<std::size_t>(number)];
}

void Simulation::open_output(bool overwrite, std::function<void(const std::string&)> warn) {
    const DefaultFloatingPoint plain;

    coupling().open_output(overwrite, std::move(warn));
}

void Simulation::close_output() {
    const DefaultFloatingPoint plain;
    coupling().close_output();
}

} // namespace sim
