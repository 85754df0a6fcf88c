#include "core/simulation/session.hpp"

#include "core/base/text.hpp"
#include "core/config/changes.hpp"
#include "core/config/look.hpp"
#include "core/config/read_config.hpp"
#include "core/model/registry.hpp"
#include "core/output/negative_values.hpp"
#include "core/simulation/overview.hpp"
#include "core/stepping/device_choice.hpp"
#include "core/stepping/interventions.hpp"
#include "core/view/brush.hpp"
#include "core/view/frames.hpp"
#include "core/view/live.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

/// An error's cause, without its place in the config.
std::string cause_of(const std::exception& error) {
    constexpr std::string_view prefix = "error: ";
    std::string text = error.what();
    text = text.substr(0, text.find('\n'));
    return text.find(prefix) == std::string::npos ? text : text.substr(text.find(prefix) + prefix.size());
}

} // namespace

Session::Session(Options options)
    : options_(std::move(options)), context_{Communicator(options_.ranks), options_.only_checks} {
    const Stopwatch stopwatch;
    options_.text = Document(options_).source_text(); // the file may be edited while the run goes on
    std::unique_ptr<Config> config = read_config(options_);
    config_text_ = config->model.config_text;
    if (options_.resume) resumption_ = std::make_unique<Resumption>(config->model, context_.communicator);
    if (const std::optional<double> end = resumption_ ? resumption_->finished_at() : std::nullopt) {
        overview_ = {.output = config->model.output.file,
                     .inputs = config->model.inputs(),
                     .resumption = "it is finished, at " + config->model.timing.describe(*end),
                     .is_done = true};
        resumption_.reset();
        return;
    }
    const bool resumes = resumption_ && resumption_->checkpoint() != nullptr;
    if (resumes) steering_ = resumption_->checkpoint()->steering;
    if (resumes && resumption_->checkpoint()->version == 1)
        steering_.settings.merge(defaults_of_format_1(config->model));
    steering_.settings.erase("run.strategy"); // this may be another machine
    if (!steering_.settings.empty()) {
        config = steered_config();
        resumption_ = std::make_unique<Resumption>(config->model, context_.communicator);
    }
    start_engine(std::move(config));
    if (resumption_)
        overview_.resumption = resumes ? "from the checkpoint at " + engine_->model().timing.describe(engine_->now())
                                       : "from the start, since there is no checkpoint";
    for (const auto& [key, value, is_text] : steered_settings())
        overview_.resumption += fmt::format(", with {} = {} as it was steered", key, value);
    engine_->io().wait(); // the caller may use NetCDF itself
    setup_seconds_ = stopwatch.seconds();
}

std::vector<Setting> Session::steered_settings() const {
    std::vector<Setting> settings;
    for (const auto& [key, value] : steering_.settings) settings.push_back({key, value});
    for (const Parameter& parameter : engine_->model().parameters)
        if (steering_.parameters.contains(parameter.name))
            settings.push_back(parameter.setting(steering_.parameters.at(parameter.name)));
    return settings;
}

// The parameters keep the config's values here, since a value that was set later need not be valid at the start.
std::unique_ptr<Config> Session::steered_config() const {
    Options steered = options_;
    for (const auto& [key, value] : steering_.settings) steered.settings.push_back({key, value});
    std::unique_ptr<Config> config = read_config(steered);
    config->model.config_text = config_text_;
    return config;
}

void Session::start_engine(std::unique_ptr<Config> config) {
    const Checkpoint* checkpoint = resumption_ ? resumption_->checkpoint() : nullptr;
    std::string why_no_gpu;
    const Stopwatch opening;
    std::unique_ptr<Device> device = open_device(*config, context_.communicator, why_no_gpu);
    device_seconds_ += opening.seconds();
    engine_ = std::make_unique<Engine>(std::move(config), context_, std::move(device),
                                       checkpoint != nullptr ? checkpoint->position.choice : "");
    diagnostics_ = std::make_unique<Diagnostics>(*engine_);
    overview_ = overview_of(*engine_, diagnostics_->scene());
    overview_.why_no_gpu = why_no_gpu;
    if (checkpoint != nullptr) overview_.lack_of_room.clear(); // part of the result is written already
    for (const Parameter& parameter : engine_->model().parameters)
        if (steering_.parameters.contains(parameter.name))
            restore_parameter(*engine_, parameter, steering_.parameters.at(parameter.name));
    if (checkpoint != nullptr) resumption_->restore(*engine_);
}

void Session::refuse_unfed_fields() const {
    if (const Field* field = engine_->workspace().forcing.unfed_field())
        field->origin.reject("has no values yet", "it needs a host program, which calls feed() before the first step");
}

void Session::set_parameter(const Parameter& parameter, double value) {
    sim::set_parameter(*engine_, parameter, value);
    steering_.parameters[parameter.name] = value;
}

std::string Session::describe(const DiskError& error) const {
    return fmt::format("error: cannot write {} at {}: {}\n    it keeps the records before that, and --resume goes on",
                       overview_.output.string(), engine_->model().timing.describe(engine_->now()), error.what());
}

std::unique_ptr<OutputWriter> Session::make_writer(const RunOptions& options) {
    return std::make_unique<OutputWriter>(*diagnostics_, options, resumption_.get(), steering_);
}

void Session::start_writer(const RunOptions& options) {
    writer_ = make_writer(options);
    writer_->on_record = on_record_;
    writer_->begin();
}

void Session::note(std::string_view change) { steering_.log += fmt::format("t = {}: {}\n", engine_->now(), change); }

void Session::note(const Setting& setting) { note(fmt::format("{} = {}", setting.key, setting.value)); }

void Session::restart() {
    const DeviceChoice device = overview_.device == "gpu" ? DeviceChoice::gpu : DeviceChoice::cpu;
    writer_.reset();
    diagnostics_.reset();
    if (engine_) earlier_steps_ += std::exchange(engine_, {})->steps();
    std::unique_ptr<Config> config = steered_config();
    config->settings.device = device; // the pictures' memory is on that device
    resumption_ = std::make_unique<Resumption>(config->model, context_.communicator);
    start_engine(std::move(config));
}

// Another module or strategy may need other arrays, so the run moves to a new engine through a checkpoint.
std::string Session::swap(const Setting& setting, const RunOptions& options) {
    writer_->save(Checkpoint::Progress::running);
    const Steering before = steering_;
    steering_.settings[setting.key] = setting.value;
    note(setting);
    std::string message;
    try {
        restart();
    } catch (const InputError& error) {
        message = cause_of(error);
        steering_ = before;
        restart();
    }
    start_writer(options);
    return message;
}

void Session::undo_or_fail(const RunError& error, const RunOptions& options, Live* live) {
    if (steering_.log.empty()) throw RunError(error);
    const std::string_view lines = trimmed(steering_.log);
    if (live == nullptr || !writer_->has_changes_on_trial())
        throw RunError(fmt::format("{}\n    the last change in the window was at {}", error.what(),
                                   lines.substr(lines.rfind('\n') + 1)));
    steering_ = writer_->saved_steering();
    restart();
    start_writer(options);
    live->pause(true);
    live->report(*engine_, "The last changes are undone: " + cause_of(error));
}

std::string Session::carry_out(const Orders& orders, const RunOptions& options) {
    engine_->integrator().end_interval();
    if (orders.swaps.empty()) writer_->before_a_change(); // a swap writes its own checkpoint
    const Model& model = engine_->model();
    std::string message;
    for (const auto& [number, value] : orders.parameters) {
        try {
            set_parameter(model.parameters[number], value);
            note(model.parameters[number].setting(value));
        } catch (const InputError& error) {
            message = cause_of(error);
        }
    }
    for (const graphics::Dab& ordered : orders.dabs) {
        const std::optional<graphics::Dab> found = on_the_grid(*engine_, ordered);
        if (!found) continue;
        const graphics::Dab& dab = *found;
        const Species& species = model.species[dab.species];
        note(fmt::format("released {} {} of {} at {}", release(engine_->workspace(), dab), species.mass_units,
                         species.name, model.grid.describe(dab.at)));
        note_release(*engine_);
    }
    for (const auto& [key, name] : orders.swaps) message += swap({key, fmt::format("\"{}\"", name)}, options);
    return message;
}

std::string Session::save_config(const graphics::Look& look) const {
    Options present = options_;
    std::ranges::copy(steered_settings(), std::back_inserter(present.settings));
    std::ranges::copy(settings_of(look, diagnostics_->scene()), std::back_inserter(present.settings));
    std::filesystem::path path;
    for (int n = 1; n == 1 || std::filesystem::exists(path); ++n)
        path = options_.config.parent_path() / fmt::format("{}_{}.toml", options_.config.stem().string(), n);
    present.settings.push_back({"output.file", path.stem().string() + ".h5", true});
    try {
        write_whole(path, Document(present).effective_text());
        return "Saved " + path.string();
    } catch (const std::runtime_error& error) {
        return cause_of(error);
    }
}

Summary Session::run(const RunOptions& options, Live* live) {
    const Stopwatch starting;
    const Timing timing = engine_->model().timing;
    Summary summary{.device_seconds = device_seconds_};
    const graphics::Scene scene = diagnostics_->scene();
    std::unique_ptr<graphics::Canvas> canvas;
    Snapshots snapshots(scene);
    if (!options.frames.empty()) {
        const Frames frames(options.frames, options.overwrite || options_.resume);
        canvas = graphics_module(scene.look.module).open_canvas(scene, engine_->workspace().device.is_gpu());
        on_record_ = [&, frames](std::size_t record) {
            const graphics::Picture picture = snapshots.take(*diagnostics_, canvas->wish());
            summary.used_interop = picture.planes[0].on_gpu != nullptr;
            ++summary.pictures;
            frames.write(record, canvas->png(picture));
        };
    }

    bool wanted = true;
    const auto is_wanted = [&] {
        const double share = (engine_->now() - timing.start) / (timing.end - timing.start);
        wanted = wanted && (!options.progress || options.progress(share)) && (live == nullptr || !live->is_closed());
        return wanted = !context_.communicator.any(!wanted);
    };
    const auto go_on = [&](double /*now*/) {
        const bool goes_on = live != nullptr ? live->attend(*diagnostics_, is_wanted) : is_wanted();
        if (!writer_->spares_the_earlier_result()) writer_->attend(!goes_on && !is_wanted());
        return goes_on;
    };
    const std::unique_ptr<Session, void (*)(Session*)> closer(this, [](Session* self) { self->writer_.reset(); });
    try {
        start_writer(options);
        summary.startup_seconds = setup_seconds_ + starting.seconds();
        engine_->workspace().subdomain.halos.traffic = {};
        const Stopwatch stepping;
        for (bool arrived = true; (arrived || wanted) && writer_->next() != infinity;) {
            try {
                arrived = engine_->integrator().advance_to(writer_->next(), go_on);
                summary.stepping_seconds = stepping.seconds();
                if (arrived) writer_->write_what_is_due();
            } catch (const RunError& error) {
                undo_or_fail(error, options, live);
                continue;
            }
            if (live == nullptr) continue;
            if (arrived) live->note_probes(*diagnostics_);
            if (arrived || !wanted) continue;
            const std::string message = carry_out(live->take_orders(), options);
            live->report(*engine_, message);
        }
        summary.finished = writer_->next() == infinity;
        summary.kept_the_earlier_result = !summary.finished && writer_->spares_the_earlier_result();
        summary.budget =
            summary.kept_the_earlier_result ? engine_->budget().budgets() : writer_->finish(summary.finished);
        if (!summary.kept_the_earlier_result) summary.misfits = writer_->misfits();
        writer_.reset();
        if (options.warn) warn_of_lost_mass(engine_->model(), summary.budget, options.warn);
        summary.closing_seconds = stepping.seconds() - summary.stepping_seconds;
    } catch (const DiskError& error) {
        throw RunError(describe(error));
    }
    if (engine_->model().output.checkpoint_every < infinity) summary.checkpoint = checkpoint_path(overview_.output);
    summary.halos = engine_->workspace().subdomain.halos.traffic;
    if (summary.finished) summary.mixing = engine_->integrator().mixing().verdicts();
    const std::unique_ptr<ModelFlow>& flow = engine_->model().flow;
    summary.reading_seconds = engine_->workspace().forcing.seconds_spent() + (flow ? flow->opening_seconds : 0);
    summary.balancing_seconds = engine_->controller().balancing().seconds_spent();
    summary.reached = timing.describe(engine_->now());
    summary.steps = earlier_steps_ + engine_->steps();
    if (live != nullptr && summary.finished) live->linger(*diagnostics_, is_wanted);
    return summary;
}

} // namespace sim
